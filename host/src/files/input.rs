//! A stream such as standard input, kept so that a load can read it more than once.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;

use snowplan_model::protocol::paths::PIPED;
use snowplan_model::request::Source;

use crate::error::Error;

const COMPRESSIONS: [&str; 4] = ["gz", "gzip", "zst", "zstd"];

/// The whole of a stream, in a temporary file that has no name and so cannot outlive the process.
///
/// Give it to [`LoaderBuilder::input`](crate::LoaderBuilder::input), and make [`Input::path_for`] a request's
/// `source.path`.
#[derive(Clone, Debug)]
pub struct Input {
    pub(super) file: Arc<File>,
    /// What its first bytes say, if they say anything.
    extension: Option<&'static str>,
}

impl Input {
    /// The most that a stream may hold.
    pub const MAX_BYTES: u64 = 4 << 30;

    /// Reads `stream` to its end. One whose `length` is known to be too great is refused unread. This blocks.
    pub fn spool(mut stream: impl Read, length: Option<u64>) -> Result<Self, Error> {
        let too_long = || {
            let message = format!("the input is longer than the limit of {} GiB", Self::MAX_BYTES >> 30);
            Error::refused(message, "save it to a file, and load that")
        };
        if length.is_some_and(|length| length > Self::MAX_BYTES) {
            return Err(too_long());
        }
        let mut start = Vec::new();
        let mut copy = || -> io::Result<(File, u64)> {
            let mut file = tempfile::tempfile()?;
            let started = stream.by_ref().take(5).read_to_end(&mut start)? as u64;
            file.write_all(&start)?;
            let rest = io::copy(&mut stream.by_ref().take(Self::MAX_BYTES), &mut file)?;
            Ok((file, started + rest))
        };
        let (file, length) = copy().map_err(|error| {
            Error::refused(
                format!("cannot copy the input to a temporary file: {error}"),
                "check that it can be read, and that TMPDIR names a folder with room for it",
            )
        })?;
        if length > Self::MAX_BYTES {
            return Err(too_long());
        }
        let extension = match start[..] {
            [b'P', b'A', b'R', b'1', 0x15] => Some("parquet"),
            [b'P', b'K', 3, 4, _] => Some("xlsx"),
            _ => None,
        };
        Ok(Self { file: Arc::new(file), extension })
    }

    /// The path that reads this in place of `source`, such as `<stdin>.csv`. Its extension comes from the first bytes,
    /// or else from what `source` names.
    pub fn path_for(&self, source: &Source) -> String {
        let first_file = source.files.as_ref().and_then(|files| files.first());
        let places =
            [first_file, source.pattern.as_ref(), source.path.as_ref(), source.stage.as_ref(), source.url.as_ref()];
        let named = places.into_iter().flatten().find_map(|place| extension_of(place));
        match self.extension.map(String::from).or(named) {
            Some(extension) => format!("{PIPED}.{extension}"),
            None => PIPED.into(),
        }
    }
}

fn extension_of(place: &str) -> Option<String> {
    let name = place.rsplit('/').next()?.replace("[.]", ".").to_lowercase();
    let (_, extensions) = name.split_once('.')?;
    let extension = extensions.rsplit('.').find(|extension| !COMPRESSIONS.contains(extension))?;
    // A stage's own name has dots too, and no slash.
    let is_stage = place.starts_with('@') && !place.contains('/');
    let is_word = !extension.is_empty() && extension.chars().all(|c| c.is_ascii_alphanumeric());
    if is_word && !is_stage { Some(extension.into()) } else { None }
}
