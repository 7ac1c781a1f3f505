//! The temporary files that are read in place of a stream and of a workbook.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use snowplan_model::protocol::stdin::is_piped;

use super::{Input, unnamed, workbook};
use crate::error::Error;

pub(super) struct TempSources {
    folder: PathBuf,
    input: Option<Input>,
    /// A load reads a sheet several times. Only the last is kept, so that many workbooks take no more room than one.
    last_sheet: Mutex<Option<KeptSheet>>,
}

struct KeptSheet {
    path: String,
    sheet: String,
    text: Arc<File>,
}

impl TempSources {
    pub(super) fn new(folder: PathBuf, input: Option<Input>) -> Self {
        Self { folder, input, last_sheet: Mutex::default() }
    }

    /// Gives `work` the path at which `path`, or this sheet of it, can be read.
    pub(super) fn read<T>(
        &self,
        path: &str,
        sheet: Option<&str>,
        work: impl FnOnce(&str) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let file = match sheet {
            Some(sheet) => self.sheet(path, sheet)?,
            None if is_piped(path) => self.stream(path)?,
            None => return work(path),
        };
        let way = unnamed::path_to(&file, path)?;
        work(&way).map_err(|error| error.renaming(&way, path))
    }

    /// For a load that starts again, and may find another workbook of the same name.
    pub(super) fn forget_sheet(&self) {
        *self.last_sheet.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn stream(&self, path: &str) -> Result<Arc<File>, Error> {
        let missing = || {
            Error::bad_request(
                format!("{path} stands for standard input, and this load was given none"),
                "give the load its input, as with --source -",
            )
        };
        self.input.as_ref().map(|input| Arc::clone(&input.file)).ok_or_else(missing)
    }

    fn sheet(&self, path: &str, sheet: &str) -> Result<Arc<File>, Error> {
        let mut last = self.last_sheet.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kept) = last.as_ref().filter(|kept| kept.path == path && kept.sheet == sheet) {
            return Ok(Arc::clone(&kept.text));
        }
        *last = None;
        let text = Arc::new(self.read(path, None, |file| workbook::text(&self.folder.join(file), path, sheet))?);
        *last = Some(KeptSheet { path: path.into(), sheet: sheet.into(), text: Arc::clone(&text) });
        Ok(text)
    }
}
