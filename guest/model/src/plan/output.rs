//! The rows that a command gives its caller. `wit/planner/planner.wit` documents each field.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    Counts(ListedTable),
    Pages,
    Warnings,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ListedTable {
    pub table: String,
    pub run_ids: Vec<String>,
    pub columns: Vec<ListedColumn>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedColumn {
    pub name: String,
    pub data_type: ListedType,
    pub is_key: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListedType {
    Boolean,
    /// Exact, with so many digits after the point.
    Number(u32),
    Float,
    Text,
    Binary,
    Date,
    Time,
    Timestamp,
    Instant,
    Json,
}
