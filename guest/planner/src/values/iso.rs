//! Patterns for the parts of ISO 8601 that every conversion reads.

pub(crate) const DATE: &str = "[0-9]{4}(-[0-9]{1,2}){2}";
pub(crate) const OFFSET: &str = "( ?Z| UTC| ?[-+](0[0-9]|1[0-5])(:?[0-5][0-9])?)";

/// A time of day with at most `precision` significant digits in its fraction.
pub(crate) fn time(precision: u8) -> String {
    format!("([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{{0,{precision}}}0*)?)?")
}
