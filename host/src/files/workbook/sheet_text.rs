//! Writes a sheet's text, one cell at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use calamine::DataRef;
use snowplan_model::protocol::text::{MAX_FIELDS, MAX_RECORD_BYTES};

use super::archive::within;
use super::declarations::Declarations;
use super::{Workbook, WorkbookFault, cells};

/// Counted from A1 to the last row and column that hold a value.
const MAX_CELLS: u64 = 50_000_000;
/// Any number of cells may repeat one long text, so the archive's size does not bound this.
const MAX_TEXT_BYTES: u64 = 2048 << 20;

pub(super) fn write(workbook: &mut Workbook, sheet: &str, declared: &Declarations) -> Result<File, WorkbookFault> {
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let mut out = BufWriter::new(tempfile::tempfile()?);
    let (mut last, mut width, mut row_bytes, mut bytes) = (None, 0, 0, 0);
    while let Some(cell) = reader.next_cell_with_formula_metadata()? {
        let is_formula = cell.formula.is_some();
        let field = match (&cell.value, declared.padded.get(&cell.pos)) {
            _ if declared.totals_rows.contains(&cell.pos.0) => None,
            (DataRef::Float(0.0), _) if is_formula && declared.asks_for_calculation => {
                cells::field(&DataRef::Empty, true)
            }
            (DataRef::Float(code @ 0.0..1e15), Some(&width)) if code.fract() == 0.0 => {
                Some(format!("\"{code:0width$}\""))
            }
            (value, _) => cells::field(value, is_formula),
        };
        let Some(field) = field else { continue };
        if last.is_some_and(|last| cell.pos <= last) {
            return Err(WorkbookFault::Damaged);
        }
        let ((row, column), (last_row, mut last_column)) = (cell.pos, last.unwrap_or_default());
        width = width.max(u64::from(column) + 1);
        if width > MAX_FIELDS as u64 || (u64::from(row) + 1) * width > MAX_CELLS {
            return Err(WorkbookFault::TooLarge(format!(
                "its sheet {sheet:?} spans more than the limit of {MAX_CELLS} cells or {MAX_FIELDS} columns"
            )));
        }
        if row > last_row {
            repeat(b'\n', (row - last_row).into(), &mut out)?;
            (last_column, row_bytes) = (0, 0);
        }
        row_bytes += field.len() as u64;
        bytes += field.len() as u64;
        within("one of its rows holds", row_bytes, MAX_RECORD_BYTES as u64)?;
        within("its cells hold", bytes, MAX_TEXT_BYTES)?;
        repeat(b'\t', (column - last_column).into(), &mut out)?;
        out.write_all(field.as_bytes())?;
        last = Some(cell.pos);
    }
    Ok(padded(finish(out)?, width)?)
}

/// Gives every row the same number of fields, which is known only after the last.
fn padded(ragged: File, width: u64) -> io::Result<File> {
    let mut out = BufWriter::new(tempfile::tempfile()?);
    for line in BufReader::new(ragged).lines() {
        let line = line?;
        out.write_all(line.as_bytes())?;
        repeat(b'\t', width.saturating_sub(line.split('\t').count() as u64), &mut out)?;
        out.write_all(b"\n")?;
    }
    finish(out)
}

fn repeat(byte: u8, times: u64, out: &mut impl Write) -> io::Result<()> {
    (0..times).try_for_each(|_| out.write_all(&[byte]))
}

fn finish(out: BufWriter<File>) -> io::Result<File> {
    let mut file = out.into_inner().map_err(io::IntoInnerError::into_error)?;
    file.rewind()?;
    Ok(file)
}
