//! Local .xlsx workbooks.

use snowplan::{Dialect, ErrorKind};

use super::xlsx::{RELATIONS, ledger, sheet, with_parts, workbook};
use crate::support::advice::follow;
use crate::support::loads::{lines, load, snowflake, try_load};
use crate::support::site::Site;
use crate::support::table::Table;

fn site_with(content: impl AsRef<[u8]>) -> Site {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.xlsx", content);
    site
}

async fn refusal(site: &Site, toml: &str, path: &str) -> String {
    let error = try_load(site, toml, path).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DataRefused, "{error}");
    error.to_string()
}

async fn families(site: &Site) -> String {
    let columns = Table::read(site, "t").await.unwrap().columns;
    columns.iter().map(|(name, family)| format!("{name} {family}")).collect::<Vec<_>>().join(", ")
}

#[tokio::test]
async fn each_cell_keeps_its_type() {
    let site = site_with(ledger(
        "id|code|digits|day|at|clock|span|ok|sum|note\n\
         n:1|007|12|d:45322|d:45322.5|d:0.25|h:1.5|b:1|f:0.30000000000000004|a&#9;\"b\"&#10;c\\\n\
         n:2|010|13|d:59|d:45322.999999999|d:0.000005787|h:0.5|b:0|f:1234567.1234567891| é ",
    ));
    load(&site, "", "a.xlsx").await;
    assert_eq!(
        families(&site).await,
        "at timestamp, clock time, code text, day date, digits integer, id integer, note text, ok boolean, span text, \
         sum decimal"
    );
    assert_eq!(
        lines(&site, &["id", "code", "digits", "day", "at", "clock", "span", "ok", "sum", "note"]).await,
        [
            "1|007|12|2024-01-31|2024-01-31 12:00:00|06:00:00|36:00:00|true|0.3|a\t\"b\"\nc\\",
            "2|010|13|1900-02-28|2024-02-01 00:00:00|00:00:00.5|12:00:00|false|1234567.12345679| é ",
        ]
    );
}

#[tokio::test]
async fn dates_count_from_1904_where_the_workbook_says_so() {
    let site = site_with(workbook(&[("Mac", &sheet("day\nd:43860\nd:59"))], true));
    load(&site, "", "a.xlsx").await;
    assert_eq!(lines(&site, &["day"]).await, ["1904-02-29", "2024-01-31"]);
}

#[tokio::test]
async fn how_text_is_written_does_not_touch_a_number() {
    let site = site_with(ledger("id|price\nn:1|n:1.234\nn:2|1.234,5"));
    let request = "source = { decimal_separator = ',', delimiter = ';', encoding = 'WINDOWS1252' }\n\
                   columns.price.type = 'number(10,3)'";
    load(&site, request, "a.xlsx").await;
    assert_eq!(lines(&site, &["id", "price"]).await, ["1|1.234", "2|1234.5"]);
}

#[tokio::test]
async fn an_error_fits_no_type_and_decides_none() {
    let rows = "Report\n\nid|rate|note\nn:1|n:0.5|two&#10;lines\n\nn:2|e:#DIV/0!|x\nn:3|n:2|e:#N/A";
    let site = site_with(ledger(rows));
    follow(&site, "", "a.xlsx", &["a.xlsx, sheet \"Ledger\", row 6", "#DIV/0!", "row 7", "#N/A"]).await;
    assert_eq!(families(&site).await, "id integer, note text, rate decimal");
    assert_eq!(lines(&site, &["id", "rate", "note"]).await, ["1|0.5|two\nlines", "2|NULL|x", "3|2|NULL"]);

    let report = load(&site_with(ledger(rows)), "max_rejects = 2", "a.xlsx").await;
    assert_eq!((report.inserted, report.rejected), (1, 2));
}

#[tokio::test]
async fn a_cell_with_no_true_value_is_not_loaded() {
    for (cell, phrase) in [
        ("f:", "without its result"),
        ("d:60", "no day of the calendar"),
        ("d:-1", "no day of the calendar"),
        ("d:2958466", "no day of the calendar"),
        ("n:1234567890123456", "15 digits"),
    ] {
        let text = refusal(&site_with(ledger(&format!("id|v\nn:1|{cell}"))), "", "a.xlsx").await;
        assert!(text.contains(phrase) && text.contains("row 2"), "{text}");
    }
}

#[tokio::test]
async fn the_options_of_a_layout_hold_as_for_csv() {
    let site = site_with(ledger("Stock|as of today\nid|Net&#10;qty\nn:1|NA\nn:2|n:5\nTotal|f:\n|"));
    load(&site, "source = { skip_lines = 1, skip_footer = 1, null_values = ['NA'] }", "a.xlsx").await;
    assert_eq!(lines(&site, &["id", "net qty"]).await, ["1|NULL", "2|5"]);

    site.put("b.xlsx", ledger("n:3|n:6\nn:4"));
    load(&site, "source.header = false", "b.xlsx").await;
    assert_eq!(lines(&site, &["id", "net qty"]).await, ["1|NULL", "2|5", "3|6", "4|NULL"]);
}

#[tokio::test]
async fn one_of_several_sheets_must_be_named() {
    let site = site_with(workbook(&[("First", &sheet("id\nn:1")), ("Second", &sheet("id\nn:2"))], false));
    let draft = site.shared_loader().draft("t", site.folder(), "a.xlsx").await.unwrap();
    assert!(draft.matches("\n# sheet = ").count() > 1, "{draft}");
    assert!(
        refusal(&site, "", "a.xlsx")
            .await
            .contains("2 sheets with cells, and the request names none: \"First\", \"Second\"")
    );
    follow(&site, "source.sheet = 'Secnd'", "a.xlsx", &["no sheet \"Secnd\""]).await;
    // Each sheet is tracked by itself.
    load(&site, "source.sheet = 'FIRST'", "a.xlsx").await;
    assert_eq!(lines(&site, &["id"]).await, ["1", "2"]);
}

#[tokio::test]
async fn a_folder_gives_its_workbooks_unless_it_has_other_data() {
    let site = Site::new(Dialect::DuckDb);
    site.put("in/a.xlsx", ledger("id|v\nn:1|x"));
    site.put("in/b.XLSM", workbook(&[("Other", &sheet("v|id\ny|n:2"))], false));
    site.put("in/~$a.xlsx", "the owner's name");
    for path in ["in", "in/*"] {
        load(&site, "mode = 'replace'", path).await;
        assert_eq!(lines(&site, &["id", "v"]).await, ["1|x", "2|y"]);
    }
    site.put("in/c.csv", "id,v\n3,z\n");
    assert_eq!(follow(&site, "mode = 'replace'", "in", &["a.xlsx"]).await.inserted, 1);
    load(&site, "mode = 'replace'", "in/*").await;
    assert_eq!(lines(&site, &["id", "v"]).await, ["1|x", "2|y", "3|z"]);
}

#[tokio::test]
async fn what_cannot_be_read_is_refused_with_its_cause() {
    let whole = ledger("id\nn:1");
    let mut inflated = whole.clone();
    let entry = inflated.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    inflated[entry + 24..entry + 28].copy_from_slice(&0xF000_0000_u32.to_le_bytes());
    let cells = |xml: &str| workbook(&[("Ledger", xml)], false);
    for (content, phrase) in [
        (whole[..whole.len() / 2].to_vec(), "damaged"),
        (cells("<row><c r='A2'><v>1</v></c><c r='A1'><v>1</v></c></row>"), "damaged"),
        (b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1".to_vec(), "encrypted"),
        (inflated, "limit of 2048 MiB"),
        (cells("<row><c r='ZZ1000000'><v>1</v></c></row>"), "limit of 50000000 cells"),
    ] {
        let text = refusal(&site_with(content), "", "a.xlsx").await;
        assert!(text.contains(phrase) && text.contains("a.xlsx"), "{text}");
    }
    let site = site_with("id\n1\n");
    follow(&site, "", "a.xlsx", &["not an .xlsx workbook"]).await;
    site.put("b.xls", "id\n2\n");
    follow(&site, "", "b.xls", &["save it as .xlsx"]).await;
}

#[tokio::test]
async fn a_staged_workbook_is_refused() {
    let site = snowflake();
    site.put("in/a.xlsx", ledger("id\nn:1"));
    assert!(refusal(&site, "", "in/").await.contains("save the sheet as CSV"));
}

#[tokio::test]
async fn what_a_workbook_declares_is_read() {
    let link = format!(
        "<Relationships><Relationship Id='t' Type='{RELATIONS}/table' Target='../tables/table1.xml'/></Relationships>"
    );
    let parts = [
        ("xl/worksheets/_rels/1.xml.rels", link),
        ("xl/tables/table1.xml", "<table displayName='Parts' ref='A1:C4' totalsRowCount='1'/>".into()),
    ];
    let rows = sheet("item|zip|n\nnut|z:2134|n:10\nbolt|z:90210|n:20\nMean||f:15");
    let site = site_with(with_parts(&[("Empty", ""), ("Ledger", &rows)], false, "", &parts));
    assert_eq!(load(&site, "", "a.xlsx").await.warnings, [""; 0]);
    assert_eq!(lines(&site, &["item", "zip", "n"]).await, ["bolt|90210|20", "nut|02134|10"]);
}

#[tokio::test]
async fn values_that_a_sheet_has_lost_are_refused() {
    let uncalculated = with_parts(&[("Ledger", &sheet("id|sum\nn:1|f:0"))], false, "<calcPr fullCalcOnLoad='1'/>", &[]);
    assert!(refusal(&site_with(uncalculated), "", "a.xlsx").await.contains("#UNCALCULATED"));
    let site = site_with(ledger("id|a\nn:1234567890123450000|x"));
    assert!(refusal(&site, "primary_keys = ['id']", "a.xlsx").await.contains("lost its last digits"));
}
