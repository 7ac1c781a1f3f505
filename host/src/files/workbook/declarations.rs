//! What a workbook says of a sheet's cells besides their values.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use regex_lite::Regex;
use zip::ZipArchive;

use super::{Workbook, WorkbookFault};

/// The opening of a part that holds what is looked for.
const MOST_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub(super) struct Declarations {
    /// Its writer could not calculate, and gave every formula the result 0.
    pub(super) asks_for_calculation: bool,
    /// The rows that its tables declare as their totals, from 0.
    pub(super) totals_rows: Vec<u32>,
    /// The cells whose format pads a number with zeros, and to how many digits.
    pub(super) padded: HashMap<(u32, u32), usize>,
}

pub(super) fn of_sheet(file: &Path, workbook: &mut Workbook, sheet: &str) -> Result<Declarations, WorkbookFault> {
    let mut archive = ZipArchive::new(File::open(file)?).map_err(|_| WorkbookFault::Damaged)?;
    let mut found = Declarations::default();
    for at in 0..archive.len() {
        let part = archive.by_index(at).map_err(|_| WorkbookFault::Damaged)?;
        let (name, mut bytes) = (String::from_utf8_lossy(part.name_raw()).to_lowercase(), Vec::new());
        if !name.ends_with("workbook.xml") && !name.starts_with("xl/tables/") {
            continue;
        }
        part.take(MOST_BYTES).read_to_end(&mut bytes)?;
        let xml = String::from_utf8_lossy(&bytes);
        found.asks_for_calculation |=
            attribute(&xml, "calcPr", "fullCalcOnLoad").is_some_and(|own| ["1", "true"].contains(&own));
        if attribute(&xml, "table", "totalsRowCount") == Some("1") {
            workbook.load_tables()?;
            let is_ours = workbook
                .table_names_in_sheet(sheet)
                .iter()
                .any(|own| Some(own.as_str()) == attribute(&xml, "table", "displayName"));
            let last = attribute(&xml, "table", "ref")
                .and_then(|range| range.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok());
            found.totals_rows.extend(last.filter(|_| is_ours).map(|row| row.saturating_sub(1)));
        }
    }
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let padding =
        |code: &str| (code.len() > 1 && code.len() < 40 && code.bytes().all(|byte| byte == b'0')).then_some(code.len());
    let widths: Vec<Option<usize>> =
        reader.styles().iter().map(|style| padding(&style.number_format.as_ref()?.format_code)).collect();
    while widths.iter().any(Option::is_some)
        && let Some((row, column, style)) = reader.next_style_id()?
    {
        found.padded.extend(widths.get(style).copied().flatten().map(|width| ((row, column), width)));
    }
    Ok(found)
}

fn attribute<'x>(xml: &'x str, element: &str, name: &str) -> Option<&'x str> {
    let pattern = Regex::new(&format!(r#"<(?:\w+:)?{element}(?:\s[^>]*)?\s{name}=["']([^"']*)"#)).ok()?;
    Some(pattern.captures(xml)?.get(1)?.as_str())
}
