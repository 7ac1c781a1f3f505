use proptest::prelude::*;
use snowplan_model::protocol::text::{MAX_NESTING, MAX_RECORD_BYTES, RowRules};

use super::*;
use crate::files::copy::clean;
use crate::files::scan::text::CHUNK_BYTES;

fn buffer(bytes: &[u8]) -> TextBuffer<'_> {
    TextBuffer::new(Box::new(bytes), encoding_rs::UTF_8)
}

pub(crate) fn dialect(width: usize) -> Delimited {
    let (quote, separator) = (Some('"'), ",".into());
    Delimited {
        separator,
        quote,
        escape: None,
        line_break: None,
        trim: false,
        skip_lines: 1,
        skip_records: 1,
        width,
        header: Vec::new(),
        rules: RowRules::default(),
    }
}

pub(crate) fn report(text: &str, csv: Option<&Delimited>) -> FileReport {
    take(&mut buffer(text.as_bytes()), csv, &[]).unwrap()
}

fn copy(text: &str, csv: Option<&Delimited>) -> String {
    let mut copy = Vec::new();
    clean::write(&mut buffer(text.as_bytes()), csv, &[], &mut copy).unwrap();
    String::from_utf8(copy).unwrap()
}

#[test]
fn a_flaw_comes_with_its_line() {
    let csv = dialect(2);
    for (rows, flaw, line) in [
        ("1,\"a\r\nb\"\n\n2,\"b\"c\n", Flaw::TextAfterQuote, 5),
        ("1,a\n2,\"b\n3,c\n", Flaw::OpenQuote, 3),
        ("1,\"a\" \"b\"\n", Flaw::TextAfterQuote, 2),
    ] {
        assert_eq!(report(&format!("a,b\n{rows}"), Some(&csv)).flaw, Some((flaw, line)), "{rows}");
    }
    assert_eq!(take(&mut buffer(b"a,b\n1,2\n3,\xe9\n"), Some(&csv), &[]).unwrap().flaw, Some((Flaw::Encoding, 3)));
    let nested = |depth: usize| format!("\n{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    assert_eq!(report(&nested(MAX_NESTING), None).flaw, None);
    for (text, flaw) in [
        (&nested(MAX_NESTING + 1)[..], Flaw::TooDeep),
        ("{}\n{\"a\":1,\"\\u0061\":2}", Flaw::RepeatedKey),
        ("[{}\n{}]", Flaw::NotJson),
        ("\"\\ud83d\\ude00\"\n\"\\ud83d\"", Flaw::LoneSurrogate),
        ("{}\n\"\\ude00\"", Flaw::LoneSurrogate),
        ("{}\n\"\\x\"", Flaw::NotJson),
        ("[{},\n{}", Flaw::NotJson),
        ("{}\n{\"a\":None}", Flaw::NotJson),
    ] {
        assert_eq!(report(text, None).flaw, Some((flaw, 2)), "{text}");
    }
}

#[test]
fn a_record_that_never_ends_is_not_read_to_the_end_of_the_file() {
    let endless = std::io::Read::chain(&b"a\n"[..], std::io::repeat(b'x'));
    let limited = std::io::Read::take(endless, 4 * MAX_RECORD_BYTES as u64);
    let found = take(&mut TextBuffer::new(Box::new(limited), encoding_rs::UTF_8), Some(&dialect(1)), &[]).unwrap();
    assert_eq!(found.flaw, Some((Flaw::TooLong, 2)));
}

#[test]
fn a_record_may_be_cut_anywhere_by_the_end_of_a_chunk() {
    let (rows, json) = ("\"é\"\"\r\n\",1\r\n2,3\r\n", "\r\n{\"é\":\"\\\"\\ud83d\\ude00\"}\r\n{\"é\":12.5}");
    for cut in 0..rows.len().max(json.len()) {
        let padding = " ".repeat(CHUNK_BYTES as usize - cut);
        let text = format!("{}\r\n{rows}", &padding[2..]);
        assert_eq!(line_of(&mut buffer(text.as_bytes()), Some(&dialect(2)), &[], 2), Some(4), "{cut}");
        assert_eq!(line_of(&mut buffer(format!("{padding}{json}").as_bytes()), None, &[], 2), Some(3), "{cut}");
    }
}

#[test]
fn a_line_break_of_several_characters_may_be_cut_too() {
    let csv = Delimited { line_break: Some("~~".into()), escape: Some('\\'), ..dialect(2) };
    let rows = "1,\"a\\\"~~\"\"\\d\"~~2,b\n~c~~";
    for cut in 0..rows.len() {
        let text = format!("{}~~{rows}", " ".repeat(CHUNK_BYTES as usize - cut - 2));
        assert_eq!(copy(&text, Some(&csv)), "skipped\n1,\"a\\\"~~\\\"\\\\d\"\n2,\"b\n~c\"\n", "{cut}");
    }
}

#[test]
fn only_numbers_that_a_double_would_change_are_long() {
    let is_long = |number: &str| report(&format!("{{\"a\":[{number}]}}"), None).field_stats[0].long_numbers;
    assert!(!["0.30000000000000004", "-1.5", "12345678901234567890123"].into_iter().any(is_long));
    assert!(["0.30000000000000005", "-1.50", "1e2", "0.00001", "1234567890123456789.5"].into_iter().all(is_long));
}

#[test]
fn lines_are_short_only_if_they_hold_a_record_each_and_nothing_else() {
    let are_short = |text: &str| report(text, None).short_lines;
    assert!(["{}\n{ }\nnull", "{}\r\n{}\r\n"].into_iter().all(are_short));
    let long = format!("{{}}\n\"{}\"", "x".repeat(SHORT_LINE_BYTES));
    for text in
        ["{}\n\n{}", "{} \n{}", "{}\n {}", "{}\n{}\r\n", "{}\r{}", "[{},\n{}]", "{\n}", "{}{}", "{},\n{}", &long]
    {
        assert!(!are_short(text), "{text:.20}");
    }
}

#[cfg(feature = "duckdb")]
#[test]
fn a_bare_value_has_a_flaw_just_where_duckdb_would_refuse_it() {
    let duckdb = duckdb::Connection::open_in_memory().unwrap();
    duckdb.execute_batch("SET autoinstall_known_extensions = false").unwrap();
    let pieces = ["", "-", "+", "0", "12", ".", "e", "E-", "true", "Null", "NaN", "inf", "inity"].map(String::from);
    let longer =
        |starts: Vec<String>| starts.iter().flat_map(|start| pieces.clone().map(|own| start.clone() + &own)).collect();
    let values: Vec<String> = (0..3).fold(pieces.to_vec(), |values, _| longer(values));
    let query = "SELECT value, json_valid('[' || value || ']') FROM unnest(string_split(?, ' ')) AS given (value)";
    let mut query = duckdb.prepare(query).unwrap();
    let verdicts = query.query_map([values.join(" ")], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    let verdicts: Vec<(String, bool)> = verdicts.map(Result::unwrap).collect();
    assert_eq!(verdicts.len(), values.len());
    for (value, is_valid) in verdicts {
        assert_eq!(report(&format!("[{value}]"), None).flaw.is_none(), is_valid, "{value}");
    }
}

proptest! {
    #[test]
    fn a_footer_is_left_out_and_a_ragged_row_is_marked(
        rows in prop::collection::vec(prop::sample::select(&["1,a", "1,a,", "1", "1,a,b", ",,9", ",", ""][..]), 0..8),
        skip_footer in 0..3_u32,
    ) {
        let rules = RowRules { spare_fields: 1, skip_footer, marks_ragged: true, doubts_quotes: false };
        let (text, csv) = (format!("a,b\n{}", rows.join("\n")), Delimited { rules, ..dialect(2) });
        let mut expected = Vec::new();
        for row in rows.into_iter().filter(|row| !["", ","].contains(row)) {
            expected.push(if ["1,a", "1,a,"].contains(&row) { "1,a," } else { ",,ragged" });
        }
        expected.truncate(expected.len().saturating_sub(skip_footer as usize));
        let (found, copied) = (report(&text, Some(&csv)), copy(&text, Some(&csv)));
        prop_assert_eq!(found.rows, expected.len() as u64);
        prop_assert_eq!(found.ragged.map_or(0, |ragged| ragged.count), copied.matches("ragged").count() as u64);
        prop_assert_eq!(copied.lines().skip(1).filter(|line| *line != ",,").collect::<Vec<_>>(), expected);
    }

    #[test]
    fn rows_are_found_on_their_lines_and_copied_unchanged(
        rows in prop::collection::vec(("[a,\"\r\n é]{0,4}", "(\n|\r\n|\r)", "( \n|,,,\n| ,\r\n)?"), 1..6),
    ) {
        let (mut text, mut clean, mut lines) = (String::from("a,b\n"), String::from("skipped\n"), Vec::new());
        for (value, line_break, blank) in &rows {
            let row = format!("1,\"{}\"", value.replace('"', "\"\""));
            for written in [blank.clone(), format!("{row}{line_break}")].into_iter().filter(|own| !own.is_empty()) {
                lines.push(1 + text.replace("\r\n", "\n").matches(['\r', '\n']).count() as u64);
                text.push_str(&written);
            }
            clean.push_str(&format!("{}{row}\n", if blank.is_empty() { "" } else { ",\n" }));
        }
        let csv = dialect(2);
        prop_assert_eq!(report(&text, Some(&csv)).rows, rows.len() as u64);
        prop_assert_eq!(copy(&text, Some(&csv)), clean);
        for (line, record) in lines.into_iter().zip(1..) {
            prop_assert_eq!(line_of(&mut buffer(text.as_bytes()), Some(&csv), &[], record), Some(line));
        }
    }

    #[test]
    fn any_csv_has_a_flaw_or_a_regular_copy_with_the_same_rows(rows in "[a1,,\"\r\n é]{0,16}", width in 1..3_usize) {
        let (text, csv) = (format!("h\n{rows}"), dialect(width));
        let found = report(&text, Some(&csv));
        if found.flaw.is_none() && found.ragged.is_none() { // A copy has no empty lines, so its records may stand on others.
            let copied = report(&copy(&text, Some(&csv)), Some(&csv));
            prop_assert_eq!(&copied, &FileReport { irregular: false, first_line: copied.first_line, ..found });
        }
    }

    #[test]
    fn json_that_is_valid_is_read_and_any_other_does_not_panic(text in r#"(\{"a":|\{|\}|\[|\]|,|"b":|"é\\""|"(\\ud83d|\\ude00|\\u00e9|\\u0|\\x){1,2}"|1|1\.5|null| |\n){0,10}"#) {
        let found = report(&text, None);
        if let Ok(value) = serde_json::from_str::<serde_json::Value>(&text) {
            let rows = value.as_array().map_or(1, Vec::len) as u64;
            prop_assert!(found.rows == rows || matches!(found.flaw, Some((Flaw::RepeatedKey, _))));
        }
        if found.flaw.is_none() {
            prop_assert_eq!(report(&copy(&text, None), None).field_stats, found.field_stats);
        }
    }
}
