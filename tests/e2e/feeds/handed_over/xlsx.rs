//! Writes small workbooks.

use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub(super) const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// Rows are lines, and cells are separated by `|`. A cell is text unless it starts with one of these:
///
/// `n:` a number; `d:` a date's serial; `h:` a duration's; `b:` a boolean; `e:` an error; `f:` a formula's result;
/// `z:` a number that is shown with five digits.
pub(super) fn sheet(rows: &str) -> String {
    let mut xml = String::new();
    for (at, row) in rows.lines().enumerate() {
        xml.push_str(&format!("<row r='{}'>", at + 1));
        for cell in row.split('|') {
            xml.push_str(&match cell.split_once(':') {
                Some(("n", value)) => format!("<c><v>{value}</v></c>"),
                Some(("d", value)) => format!("<c s='1'><v>{value}</v></c>"),
                Some(("h", value)) => format!("<c s='2'><v>{value}</v></c>"),
                Some(("z", value)) => format!("<c s='3'><v>{value}</v></c>"),
                Some((kind @ ("b" | "e"), value)) => format!("<c t='{kind}'><v>{value}</v></c>"),
                Some(("f", value)) => format!("<c><f>A1+1</f><v>{value}</v></c>"),
                _ if cell.is_empty() => "<c/>".into(),
                _ => format!("<c t='inlineStr'><is><t xml:space='preserve'>{cell}</t></is></c>"),
            });
        }
        xml.push_str("</row>");
    }
    xml
}

/// One sheet, called Ledger.
pub(crate) fn ledger(rows: &str) -> Vec<u8> {
    workbook(&[("Ledger", &sheet(rows))], false)
}

pub(super) fn workbook(sheets: &[(&str, &str)], is_1904: bool) -> Vec<u8> {
    with_parts(sheets, is_1904, "", &[])
}

/// With more XML at the end of the workbook's own part, and more parts.
pub(super) fn with_parts(sheets: &[(&str, &str)], is_1904: bool, more: &str, parts: &[(&str, String)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let (mut listed, mut related) = (String::new(), String::new());
    for (at, (name, rows)) in sheets.iter().enumerate() {
        add(&format!("xl/worksheets/{at}.xml"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"));
        listed.push_str(&format!("<sheet name='{name}' sheetId='{at}' r:id='s{at}'/>"));
        related
            .push_str(&format!("<Relationship Id='s{at}' Type='{RELATIONS}/worksheet' Target='worksheets/{at}.xml'/>"));
    }
    let main = format!("<Relationship Id='w' Type='{RELATIONS}/officeDocument' Target='xl/workbook.xml'/>");
    add("_rels/.rels", format!("<Relationships>{main}</Relationships>"));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{related}</Relationships>"));
    let settings = format!("<workbookPr date1904='{}'/>", u8::from(is_1904));
    add(
        "xl/workbook.xml",
        format!("<workbook xmlns:r='{RELATIONS}'>{settings}<sheets>{listed}</sheets>{more}</workbook>"),
    );
    let formats = "<xf numFmtId='0'/><xf numFmtId='22'/><xf numFmtId='46'/><xf numFmtId='164'/>";
    let padded = "<numFmts><numFmt numFmtId='164' formatCode='00000'/></numFmts>";
    add("xl/styles.xml", format!("<styleSheet>{padded}<cellXfs>{formats}</cellXfs></styleSheet>"));
    parts.iter().for_each(|(name, xml)| add(name, xml.clone()));
    zip.finish().unwrap().into_inner()
}
