//! Turns a sheet of an .xlsx workbook into text that the rest of a load can read.
//!
//! The text has a line for each row from the first, and a field for each column from A, separated by tabs. A field is
//! empty or one JSON value, so it keeps its cell's type and needs no quoting.

mod archive;
mod cells;
mod declarations;
mod sheet_text;

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use calamine::{Reader, SheetType, Xlsx};
use snowplan_model::protocol::questions::Sheet;

use super::unnamed::no_room;
use super::unreadable;
use crate::error::Error;

const HEAD_LINES: usize = 1000;
const HEAD_BYTES: usize = 1024 * 1024;

type Workbook = Xlsx<BufReader<File>>;

/// Why a workbook was not read.
enum WorkbookFault {
    Io(io::Error),
    /// Its text could not be written.
    NoRoom(io::Error),
    Damaged,
    /// Encrypted, or in the format before .xlsx: the two share a container.
    Sealed,
    /// Says what it has too much of.
    TooLarge(String),
}

impl From<io::Error> for WorkbookFault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// The library's own words may quote a cell, which could be tagged.
impl From<calamine::XlsxError> for WorkbookFault {
    fn from(_: calamine::XlsxError) -> Self {
        Self::Damaged
    }
}

/// Charts aside. Messages call the file `name`.
pub(super) fn sheets(file: &Path, name: &str) -> Result<Vec<Sheet>, Error> {
    read(file, name, |workbook| {
        let mut sheets = Vec::new();
        for sheet in workbook.sheets_metadata().to_vec().into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
            let (mut reader, mut has_cells) = (workbook.worksheet_cells_reader(&sheet.name)?, false);
            while !has_cells && let Some(cell) = reader.next_cell_with_formula_metadata()? {
                has_cells = cells::field(&cell.value, cell.formula.is_some()).is_some();
            }
            sheets.push(Sheet { name: sheet.name, has_cells });
        }
        Ok(sheets)
    })
}

/// The sheet's text, in a file that has no name and so cannot outlive the process.
pub(super) fn text(file: &Path, name: &str, sheet: &str) -> Result<File, Error> {
    // The library has its own error for what it cannot read.
    let of_writing = |fault| if let WorkbookFault::Io(error) = fault { WorkbookFault::NoRoom(error) } else { fault };
    read(file, name, |workbook| {
        let declared = declarations::of_sheet(file, workbook, sheet)?;
        sheet_text::write(workbook, sheet, &declared).map_err(of_writing)
    })
}

/// The first rows of a sheet's text as people see them, and whether that is all.
pub(super) fn head(text: &Path) -> io::Result<(String, bool)> {
    let mut head = String::new();
    for (at, line) in BufReader::new(File::open(text)?).lines().enumerate() {
        if at == HEAD_LINES || head.len() > HEAD_BYTES {
            return Ok((head, false));
        }
        head.push_str(&line?.split('\t').map(cells::shown).collect::<Vec<_>>().join("\t"));
        head.push('\n');
    }
    Ok((head, true))
}

fn read<T>(file: &Path, name: &str, work: impl FnOnce(&mut Workbook) -> Result<T, WorkbookFault>) -> Result<T, Error> {
    let attempt = || work(&mut Xlsx::new(archive::open(file)?)?);
    // The library does not promise never to panic on a damaged file.
    let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or(Err(WorkbookFault::Damaged));
    outcome.map_err(|fault| match fault {
        WorkbookFault::Io(error) => unreadable(name, &error),
        WorkbookFault::NoRoom(error) => no_room(name, &error),
        WorkbookFault::Damaged => Error::refused(
            format!("{name} is damaged, or is not an .xlsx workbook"),
            "open it in a spreadsheet program and save it as .xlsx; if it is really text, set `format = \"csv\"` \
             under [source]",
        ),
        WorkbookFault::Sealed => Error::refused(
            format!("{name} is encrypted, or is an .xls workbook under another name"),
            "save it as .xlsx, with no password",
        ),
        WorkbookFault::TooLarge(excess) => {
            Error::refused(format!("{name} is too large: {excess}"), "save the sheet as CSV, which has no such limit")
        }
    })
}
