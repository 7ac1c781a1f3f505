//! What can be done with a request's table besides loading it. `wit/planner/planner.wit` documents each field.

/// The names of the two parameters of a step that gives pages.
pub const PAGE_START: &str = "page_start";
pub const PAGE_END: &str = "page_end";

/// The name of the parameter that has the value of a key's column.
pub fn key_value(column: &str) -> String {
    format!("value of {column}")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TableCommand {
    DiffLoad,
    DiffRun(Option<String>),
    Verify(bool),
    Undo(UndoRuns),
    Why(Vec<String>),
    Erase(EraseKey),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UndoRuns {
    pub run: Option<String>,
    pub and_later: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EraseKey {
    pub columns: Vec<String>,
    pub in_every_table: bool,
}
