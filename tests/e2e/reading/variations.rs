//! One small table, written in many ways, must always load as the same rows.

use std::io::Write;

use snowplan::Dialect;

use super::{assert_says, load, notes, table};
use crate::support::site::{Site, on_both_engines};

const HEADER: [&str; 5] = ["id", "name", "amount", "at", "paid"];
const ROWS: [[&str; 5]; 2] = [
    ["1", " Zoë, \"Z\"\nNA ", "1234.5", "2025-12-25 00:30:00", "true"],
    ["2", "null", "-0.25", "2025-03-04 13:05:09", "false"],
];
const TYPES: [(&str, &str); 5] =
    [("amount", "decimal"), ("at", "timestamp"), ("id", "integer"), ("name", "text"), ("paid", "boolean")];

/// The amounts, the times and the booleans of the two rows.
const SPELLINGS: [[&str; 6]; 8] = [
    ["1234,5", "-0,25", "25.12.2025 00:30", "04.03.2025 13:05:09", "TRUE", "False"],
    ["1,234.50", "-.25", "12/25/2025 12:30 AM", "3/4/2025 1:05:09 pm", "yes", "NO"],
    ["1.234,50", "0,250-", "25/12/2025 0:30:00", "04/03/2025, 13:05:09", "true", "false"],
    ["1\u{a0}234,5", "−0,25", "2025/12/25 00:30:00", "2025/3/4 13:05:09", "true", "false"],
    ["1'234.5", "-0.25", "25 Dec 2025 00:30", "Tue, 4 March 2025 13:05:09", "true", "false"],
    ["1 234.5", "(0.25)", "Dec 25, 2025 12:30:00 AM", "March 4th, 2025 1:05:09 PM", "true", "false"],
    [" 1234.5 ", "-0.25", "25-DEC-2025 00:30:00", "04-Mar-2025 13:05:09", "true", "false"],
    ["1234.5", "-0.25", "2025-12-25T00:30:00", "2025-03-04 01:05:09 PM", "true", "false"],
];

fn records() -> Vec<[&'static str; 5]> {
    vec![HEADER, ROWS[0], ROWS[1]]
}

fn csv(records: &[[&str; 5]], separator: &str, line_break: &str) -> String {
    let field = |text: &&str| {
        let needs_quotes = text.contains(['"', '\n']) || text.contains(separator.trim_end_matches(' '));
        if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.to_string() }
    };
    records.iter().map(|record| record.iter().map(field).collect::<Vec<_>>().join(separator) + line_break).collect()
}

fn objects(times: [&str; 2]) -> [String; 2] {
    [0, 1].map(|n| {
        let ([id, name, amount, _, paid], at) = (ROWS[n], times[n]);
        format!(r#"{{"id": {id}, "name": {name:?}, "amount": {amount}, "at": "{at}", "paid": {paid}}}"#)
    })
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

fn variations(dialect: Dialect) -> Vec<(String, Vec<u8>)> {
    let clean = csv(&records(), ",", "\n");
    let reversed = records().into_iter().map(|mut record| {
        record.reverse();
        record
    });
    let [first, second] = objects([ROWS[0][3], ROWS[1][3]]);
    let lines = format!("{first}\n{second}\n");
    let mut texts = vec![
        ("clean.csv", clean.clone()),
        ("it's [1] é*.csv", clean.trim_end().into()),
        ("bom.csv", format!("\u{feff}{}", csv(&records(), ",", "\r\n"))),
        ("gaps.csv", clean.replace("\n2,", "\n\n   \n,,,,\n,\n , ,,,,,\n2,") + "\n \n"),
        ("cr.csv", csv(&records(), "|", "\r")),
        ("padded.csv", csv(&records(), ", ", "\n").replace(", null", ",\"null\"")),
        ("title.tsv", format!("Orders \"Q4\"\t\t\t\t\n\t\t\t\t\n{}", csv(&records(), "\t", "\n"))),
        ("header.csv", csv(&reversed.collect::<Vec<_>>(), ";", "\n").replace("at;amount", " AT ;Amount ")),
        ("lines.jsonl", lines.clone()),
        ("bom.jsonl", format!("\u{feff}{first}\r\n  \r\n{second}")),
        ("array.json", format!("[\n{first},\n{second}\n]")),
        ("pretty.json", lines.replace(", \"a", ",\n  \"a")),
        ("dates.jsonl", objects(["25/12/2025 00:30", "04/03/2025 13:05:09"]).join("\n")),
    ];
    let mut files = vec![
        ("utf16le.csv", utf16(&csv(&records(), "\t", "\r\n"), u16::to_le_bytes)),
        ("utf16be.csv", utf16(&clean, u16::to_be_bytes)),
        ("packed.csv.gz", gzip(&clean)),
        ("packed.jsonl.gz", gzip(&lines)),
    ];
    if dialect == Dialect::DuckDb {
        texts.push(("mixed-breaks.csv", clean.replacen('\n', "\r", 1).replace("false\n", "false\r\n")));
        texts.push(("cr.jsonl", lines.replace('\n', "\r")));
        files.push(("utf16.jsonl", utf16(&lines, u16::to_be_bytes)));
    }
    files.extend(texts.into_iter().map(|(name, text)| (name, text.into_bytes())));
    let spelled = SPELLINGS.iter().enumerate().map(|(n, spelling)| {
        let mut records = records();
        spelling.iter().enumerate().for_each(|(at, value)| records[1 + at % 2][2 + at / 2] = value);
        (format!("spelled-{n}.csv"), csv(&records, if n % 2 == 0 { ";" } else { "," }, "\n").into_bytes())
    });
    files.into_iter().map(|(name, content)| (name.to_owned(), content)).chain(spelled).collect()
}

async fn assert_holds(site: &Site, name: &str, copies: usize, what: &str) {
    let found = table(site, name).await;
    assert_eq!(found.columns, TYPES.map(|(name, family)| (name.to_owned(), family)), "{what}");
    assert_eq!(found.lines(&HEADER), ROWS.map(|row| vec![row.join("|"); copies]).concat(), "{what}");
}

async fn one_batch_may_mix_them_all(site: Site) {
    let _session = site.session().await;
    let all = variations(site.dialect());
    let files: Vec<(&str, &[u8])> = all.iter().map(|(name, content)| (name.as_str(), &content[..])).collect();
    let report = load(&site, "t", "", &files).await.unwrap_or_else(|error| panic!("{error}"));
    assert_holds(&site, "t", files.len(), "inferred").await;
    let readings = ["decimal comma", "the day first", "the month first", "yes and no", "title", "the spaces around"];
    assert_says(&notes(&report), &readings);
}

on_both_engines!(one_batch_may_mix_them_all);

#[tokio::test(flavor = "multi_thread")]
async fn each_gives_the_same_table_alone_whether_that_exists_or_not() {
    let site = Site::new(Dialect::DuckDb);
    let _session = site.session().await;
    for (n, (name, content)) in variations(Dialect::DuckDb).iter().enumerate() {
        for copies in [1, 2] {
            load(&site, &format!("t{n}"), "", &[(name, content)])
                .await
                .unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_holds(&site, &format!("t{n}"), copies, name).await;
        }
    }
}
