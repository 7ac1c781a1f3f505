//! Paths to open files, which need have no name in any folder.

use std::fs::File;
use std::io::Seek;

use super::unreadable;
use crate::error::Error;

/// It holds while the file is open. Messages call the file `name`.
pub(super) fn path_to(mut file: &File, name: &str) -> Result<String, Error> {
    // On some systems whoever opens the path shares this position.
    file.rewind().map_err(|error| unreadable(name, &error))?;
    #[cfg(unix)]
    return Ok(format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)));
    #[cfg(not(unix))]
    Err(Error::refused(format!("{name} cannot be read on this system"), "save it as a UTF-8 CSV file"))
}

pub(super) fn no_room(path: &str, error: &std::io::Error) -> Error {
    Error::refused(
        format!("cannot write a temporary copy of {path} in {}: {error}", std::env::temp_dir().display()),
        "make room there, or name another folder in the environment variable TMPDIR",
    )
}
