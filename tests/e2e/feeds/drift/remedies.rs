//! A value that does not fit is refused with the one setting that loads it.

use crate::support::advice::{applied, follow};
use crate::support::loads::{lines, load, try_load};
use crate::support::site::{Site, on_both_engines};

/// The live column's type, more of the request, the values, the setting that must be named, and the rows that follow.
const CASES: [(&str, &str, &str, &str, &[&str]); 20] = [
    ("BIGINT", "", "2.5", "schema_evolution = \"widen\"", &["2.5"]),
    ("BIGINT", "schema_evolution = 'freeze'", "2.5|1e-05", "schema_evolution = \"widen\"", &["0.00001", "2.5"]),
    ("BIGINT", "columns.v.type = 'int'", "2.5", "type = \"number(38,9)\"", &["2.5"]),
    ("BIGINT", "schema_evolution = 'widen'", "1e50", "type = \"float\"", &["1e50"]),
    ("BIGINT", "", "007", "type = \"text\"", &["007"]),
    (
        "BIGINT",
        "source.null_values = ['?']",
        "5|NULL|\\N|NA|?",
        "null_values = [\"?\"",
        &["5", "NULL", "NULL", "NULL", "NULL"],
    ),
    ("BIGINT", "", "five|5", "type = \"text\"", &["5", "five"]),
    ("BIGINT", "columns.v.type = 'int'", "five|5", "max_rejects = 1", &["5"]),
    ("DECIMAL(9,2)", "", "$1.50|-$2.00", "currency = \"$\"", &["-2", "1.5"]),
    ("DECIMAL(9,2)", "", "1.50 EUR", "currency = \"EUR\"", &["1.5"]),
    ("DECIMAL(9,2)", "", "\"1,250\"", "decimal_separator = \".\"", &["1250"]),
    ("DATE", "", "2025-03-04 10:00:00", "schema_evolution = \"widen\"", &["2025-03-04 10:00:00"]),
    ("DATE", "", "03/04/2025", "date_format = \"%d/%m/%Y\"", &["2025-04-03"]),
    ("DATE", "", "13-Feb-25", "date_format = \"%d-%b-%y\"", &["2025-02-13"]),
    ("DATE", "", "12/30/24", "date_format = \"%m/%d/%y\"", &["2024-12-30"]),
    ("DATE", "", "20250304", "date_format = \"%Y%m%d\"", &["2025-03-04"]),
    ("TIMESTAMP", "", "1741082400", "epoch = \"seconds\"", &["2025-03-04 10:00:00"]),
    ("TIMESTAMP", "", "1741082400250", "epoch = \"millis\"", &["2025-03-04 10:00:00.25"]),
    ("VARCHAR(2)", "columns.v.type = 'varchar(2)'", "abc", "type = \"text\"", &["abc"]),
    ("BIGINT", "primary_keys = ['v']", "|1", "null_keys = \"match\"", &["1", "NULL"]),
];

async fn each_cause_names_its_own_remedy(site: Site) {
    for (number, (data_type, request, values, setting, rows)) in CASES.into_iter().enumerate() {
        site.sql(&format!("CREATE OR REPLACE TABLE t (id BIGINT, v {data_type})")).await;
        let body: String = values.split('|').map(|value| format!("1,{value}\n")).collect();
        site.put(&format!("{number}.csv"), format!("id,v\n{body}"));
        follow(&site, &format!("track_files = false\n{request}"), &format!("{number}.csv"), &[setting]).await;
        let mut found = lines(&site, &["v"]).await;
        found.iter_mut().for_each(|value| *value = value.replace("e+", "e"));
        assert_eq!(found, rows, "{values} into {data_type}");
    }
}

async fn a_point_before_three_digits_is_not_dropped_in_silence(site: Site) {
    site.put("whole.tsv", "id\tn\n1\t2.000\n2\t12.000\n3\t950\n");
    site.put("in/a.csv", "id;n\n1;1.234,50\n");
    site.put("in/b.csv", "id;n\n2;2.500\n");
    for (request, path, rows) in
        [("columns.n.type = 'int'", "whole.tsv", &["12000", "2000", "950"][..]), ("", "in/", &["1234.5", "2500"])]
    {
        let error = try_load(&site, request, path).await.unwrap_err();
        let (_, for_commas) = error.advice().unwrap().split_once("; ").unwrap();
        load(&site, &applied(request, for_commas), path).await;
        assert_eq!(lines(&site, &["n"]).await, rows);
        site.sql("DROP TABLE t").await;
    }
}

async fn a_column_that_stays_text_says_which_option_it_lacks(site: Site) {
    let rows = "13/02/2025,\"1,200.50\",13-Feb-25,$1.50,\"101,102\",\"1,234,567\",Ann\nNA,NA,14-Feb-25,$2.50,\"103,104,105\",106,NA\n";
    site.put("1.csv", format!("day,n,short,price,refs,big,name\n{rows}"));
    let dated = applied("", try_load(&site, "", "1.csv").await.unwrap_err().advice().unwrap());
    let notes = follow(&site, &dated, "1.csv", &["null_values"]).await.notes.join("\n").to_lowercase();
    for (column, option) in [("price", "currency"), ("refs", "decimal_separator")] {
        let start = format!("{column} is created as text");
        assert!(notes.lines().any(|line| line.starts_with(&start) && line.contains(option)), "{column}: {notes}");
    }
    assert!(notes.contains("dropping any commas") && !notes.contains("name is created"), "{notes}");
    assert_eq!(lines(&site, &["day", "n", "short"]).await, ["2025-02-13|1200.5|2025-02-13", "NULL|NULL|2025-02-14"]);
    assert_eq!(lines(&site, &["refs", "big"]).await, ["101,102|1234567", "103,104,105|106"]);
}

on_both_engines!(
    each_cause_names_its_own_remedy,
    a_point_before_three_digits_is_not_dropped_in_silence,
    a_column_that_stays_text_says_which_option_it_lacks,
);
