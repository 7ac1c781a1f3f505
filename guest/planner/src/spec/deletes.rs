//! The request's `[deletes]`, validated.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{DeleteMode, Request, Scalar};

use crate::sql::types::ColumnType;

pub(crate) struct DeleteMarker {
    pub(crate) column: String,
    /// Empty if the column's type says what a delete is.
    pub(crate) values: Vec<MarkerValue>,
    pub(crate) deletion: DeleteMode,
}

pub(crate) struct MarkerValue {
    pub(crate) text: String,
    /// The type that the request wrote it in.
    pub(crate) data_type: ColumnType,
}

impl DeleteMarker {
    /// None also if a rule says which rows are deletes, and `[deletes]` only has them remembered.
    pub(super) fn of(request: &Request) -> Result<Option<Self>, Refusal> {
        let Some(deletes) = &request.deletes else { return Ok(None) };
        if deletes.column.is_empty() {
            let is_hard = deletes.mode == DeleteMode::Hard;
            if request.qualify.is_some() && is_hard && deletes.values.is_empty() {
                return Ok(None);
            }
            let advice = "name it, as in column = \"op\"";
            return Err(Refusal::request("[deletes] does not say which column marks a delete", advice).at(&["deletes"]));
        }
        let value = |value: &Scalar| MarkerValue { text: value.to_string(), data_type: super::columns::type_of(value) };
        let values = deletes.values.iter().map(value).collect();
        Ok(Some(Self { column: deletes.column.clone(), values, deletion: deletes.mode }))
    }
}
