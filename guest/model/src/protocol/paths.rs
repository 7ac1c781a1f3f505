//! The paths that lead to no file on disk, and that only the host can open.

/// The path of the host's input stream. An extension may follow.
pub const PIPED: &str = "<stdin>";

pub fn is_piped(path: &str) -> bool {
    path.strip_prefix(PIPED).is_some_and(|rest| rest.is_empty() || (rest.starts_with('.') && !rest.contains('/')))
}

pub fn is_url(path: &str) -> bool {
    path.contains("://")
}

pub fn is_archive(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("zip"))
}

/// Whether it leads through a zip archive, as `orders.zip/a.csv` does.
pub fn is_member(path: &str) -> bool {
    path.split('/').rev().skip(1).any(is_archive)
}
