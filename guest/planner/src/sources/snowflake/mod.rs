//! How Snowflake reads staged files, uploads and inline rows.

mod delimited;
mod envelopes;
mod files;
mod items;
mod records;
mod rows;
mod schemas;
mod unpacking;
mod uploads;

pub(super) use self::files::StageReader;
pub(super) use self::items::{FlattenedItems, keys_of};
pub(super) use self::rows::FlattenedRows;
pub(super) use self::uploads::UploadReader;
