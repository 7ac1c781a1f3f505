//! What settles the spelling of a number or a date, and what happens when nothing does.

use super::{assert_says, load, notes, table};
use crate::support::site::{Site, on_every_site};

const TYPED: &str = "CREATE TABLE t (n DECIMAL(18,3), m DECIMAL(18,3), d DATE, e DATE, s VARCHAR)";

async fn ambiguity_is_refused_until_an_option_settles_it(site: Site) {
    let _session = site.session().await;
    site.sql(TYPED).await;
    let files = [("a.csv", &b"n;d\n1,234;03/04/2025\n5;\n;05/06/2025\n"[..]), ("b.csv", b"n;d\n1,5;25/12/2025\n")];
    for name in ["t", "absent"] {
        let refusal = load(&site, name, "", &files).await.unwrap_err();
        assert_says(&refusal, &["a.csv", "\"1,234\" is ambiguous in n", "`decimal_separator = "]);
        assert_says(&refusal, &["\"05/06/2025\" is ambiguous in d"]);
    }
    assert_says(&load(&site, "t", "max_rejects = 9", &files).await.unwrap_err(), &["a.csv: n is ambiguous"]);
    assert_eq!(site.tables().await, ["t"]);

    let settled = "source.decimal_separator = '.'\nsource.date_format = '%d/%m/%Y'";
    load(&site, "t", settled, &files).await.unwrap();
    let rows = ["1.5|2025-12-25", "1234|2025-04-03", "5|NULL", "NULL|2025-06-05"];
    assert_eq!(table(&site, "t").await.lines(&["n", "d"]), rows);
}

async fn a_typed_column_is_settled_by_its_own_file(site: Site) {
    let _session = site.session().await;
    site.sql(TYPED).await;
    let files = [
        ("de.csv", &b"n;m;d;e;s\n1.234;0,5;03.04.2025;25.12.2025;1,5\n"[..]),
        ("us.csv", b"n,m,d,e,s\n\"1,234\",\"12,34,567.5\",3/4/2025,12/25/2025 0:00,3/4/2025\n"),
        ("x.jsonl", br#"{"n": 1.234, "m": "1.000,5", "d": "5/5/2025", "e": "2025.12.25", "s": "Dec 25, 2025"}"#),
    ];
    let report = load(&site, "t", "", &files).await.unwrap();
    let rows = [
        "1.234|1000.5|2025-05-05|2025-12-25|Dec 25, 2025",
        "1234|0.5|2025-04-03|2025-12-25|1,5",
        "1234|1234567.5|2025-03-04|2025-12-25|3/4/2025",
    ];
    assert_eq!(table(&site, "t").await.lines(&["n", "m", "d", "e", "s"]), rows);
    assert_says(&notes(&report), &["de.csv: read n as numbers with a decimal comma", "us.csv: read d as dates"]);

    for (content, phrase) in [
        ("n;s\n1,2345;x\n", "\"1,2345\" does not fit n"),
        ("n;s\n1,5;x\n2.5;x\n", "\"1,5\" does not fit n"),
        ("d,s\n25/12/2025,x\n12/25/2025,x\n", "is ambiguous in d"),
        ("d,s\n31/02/2025,x\n", "\"31/02/2025\" does not fit d"),
    ] {
        assert_says(&load(&site, "t", "", &[("a.csv", content.as_bytes())]).await.unwrap_err(), &[phrase]);
    }
}

async fn codes_stay_text(site: Site) {
    let names = ["country", "ip", "version", "calver", "phone", "part", "note", "price"];
    let rows = [
        "NO|192.168.100.200|1.2.10|2024.1.3|912 345 678|12-10-3456|03/04/2025|1,5",
        "NO|10.100.100.100|2.10.1|2025.10.12|913 345 678|11-10-3456|soon|2,5",
    ];
    let content = format!("{}\n{}\n", names.join("|"), rows.join("\n"));
    load(&site, "t", "", &[("a.csv", content.as_bytes())]).await.unwrap();
    let found = table(&site, "t").await;
    assert_eq!(found.lines(&names), [rows[1], rows[0]].map(|row| row.replace(",5", ".5")));
    assert_eq!(found.columns.iter().filter(|(_, family)| *family != "text").count(), 1);
}

async fn the_last_line_of_a_large_file_counts_like_the_first(site: Site) {
    let _session = site.session().await;
    let count = if site.account().is_some() { 200 } else { 50_000 };
    let content = format!("n;m;d\n{}0,5;x;25/12/2025\n", "1.234;7;03/04/2025\n".repeat(count));
    let report = load(&site, "t", "", &[("a.csv", content.as_bytes())]).await.unwrap();
    assert_says(&notes(&report), &["m is created as text"]);
    site.sql("CREATE TABLE few AS SELECT DISTINCT n, m, d FROM t").await;
    assert_eq!(table(&site, "few").await.lines(&["n", "m", "d"]), ["0.5|x|2025-12-25", "1234|7|2025-04-03"]);

    let refusal = load(&site, "u", "columns.m.type = 'int'", &[("a.csv", content.as_bytes())]).await.unwrap_err();
    let place = if site.is_staged() { format!("record {}", count + 1) } else { format!("line {}", count + 2) };
    assert_says(&refusal, &[&format!("a.csv, {place}: \"x\" does not fit m")]);
}

on_every_site!(
    ambiguity_is_refused_until_an_option_settles_it,
    a_typed_column_is_settled_by_its_own_file,
    codes_stay_text,
    the_last_line_of_a_large_file_counts_like_the_first,
);
