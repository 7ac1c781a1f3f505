//! How the text of a sheet writes a cell that has no value to load.

/// An error such as `#N/A` in a sheet's text. No other cell is a JSON object.
pub fn error_cell(error: &str) -> String {
    serde_json::json!({ "error": error }).to_string()
}

/// A formula that was saved without its result.
pub const UNCALCULATED: &str = "#UNCALCULATED";
/// A number that is formatted as a date, and is none.
pub const NO_DATE: &str = "#DATE";
/// A number as long as an id, which showing 15 digits would make equal to its neighbours.
pub const TOO_PRECISE: &str = "#DIGITS";
