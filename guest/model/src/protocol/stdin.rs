//! The path by which a request names the host's input stream.

/// The path of the host's input stream. An extension may follow.
pub const PIPED: &str = "<stdin>";

pub fn is_piped(path: &str) -> bool {
    path.strip_prefix(PIPED).is_some_and(|rest| rest.is_empty() || (rest.starts_with('.') && !rest.contains('/')))
}
