//! A child's source: the items in a temporary table of its parent's arrays.

use super::{Files, Found, Listing, Place};
use crate::ask::questions::{Asked, Questions};
use crate::stored::facts::{Facts, File};

/// The one file that they stand as.
pub(crate) const FILE_NAME: &str = "items";

/// The field of an item that is no object.
pub(crate) const VALUE: &str = "value";

pub(super) struct ArrayItems;

impl Files for ArrayItems {
    fn list(&self, _questions: &mut Questions) -> Asked<Listing> {
        Ok(Listing { folder: String::new(), files: vec![File::new(FILE_NAME, 1)], found: Found::Rows })
    }

    fn assumed_path(&self) -> &str {
        "items.json"
    }

    fn assumed_name(&self) -> Option<&str> {
        Some(FILE_NAME)
    }

    fn place(&self) -> Option<Place> {
        None
    }

    fn label(&self, _facts: &Facts) -> String {
        "the items".into()
    }
}
