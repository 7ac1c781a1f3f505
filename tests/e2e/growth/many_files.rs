//! Many small files, and many that were loaded before.

use snowplan::Dialect;

use super::{reads_of_csv, row, watched};
use crate::support::loads::{lines, lines_of, load};
use crate::support::site::{Site, on_every_site};

on_every_site!(the_record_is_asked_only_about_the_batch);

#[tokio::test]
async fn files_that_need_a_copy_share_one_and_keep_their_places() {
    let site = Site::new(Dialect::DuckDb);
    site.sql("CREATE TABLE t (id BIGINT, name VARCHAR)").await;
    for n in 10..40 {
        let name: &[u8] = if n % 3 == 0 { b"\"Ann\nLee\"" } else { b"Caf\xe9 M\xfcller" };
        let odd = match n {
            21 => "x,bad\r\n",
            22 => ",\r\n",
            _ => "",
        };
        let rest = format!("\r\n{odd}0,from {n}");
        site.put(&format!("in/it's {n}.csv"), [format!("id,name\r\n{n},").as_bytes(), name, rest.as_bytes()].concat());
    }
    let toml = "primary_keys = ['id']\ncolumns.file.metadata = 'file_name'\ncolumns.n.metadata = 'row_number'\n\
                source.encoding = 'WINDOWS1252'";
    let error = watched(&site, toml).await.0.unwrap_err();
    assert!(error.to_string().contains("in/it's 21.csv, line 4: \"x\""), "{error}");

    let (outcome, statements) = watched(&site, &format!("{toml}\nmax_rejects = 1")).await;
    assert_eq!((outcome.unwrap().inserted, reads_of_csv(&statements)), (31, 1));
    let rows = lines(&site, &["id", "name", "file", "n"]).await;
    let first = ["0|from 39|in/it's 39.csv|2", "10|Café Müller|in/it's 10.csv|1", "11|Café Müller|in/it's 11.csv|1"];
    assert_eq!(rows[..3], first);
    assert_eq!(rows[30], "39|Ann\nLee|in/it's 39.csv|1");
    assert_eq!(lines_of(&site, "t_rejects", &["file_name", "row_number"]).await, ["in/it's 21.csv|2"]);
}

#[tokio::test]
async fn small_files_of_many_columns_are_read_as_one() {
    let site = Site::new(Dialect::DuckDb);
    for file in 100..200 {
        site.put(
            &format!("in/{file}.csv"),
            [row(100, |n| format!("c{n}")), row(100, |n| (file * n).to_string())].join("\n"),
        );
    }
    let (outcome, statements) = watched(&site, "columns.file.metadata = 'file_name'").await;
    outcome.unwrap();
    assert!(
        reads_of_csv(&statements) == 1 && statements.iter().any(|sql| sql.contains("read_csv(\n") && sql.contains('?'))
    );
    let expected: Vec<String> = (100..200).map(|file| format!("in/{file}.csv|{}", file * 99)).collect();
    assert_eq!(lines(&site, &["file", "c99"]).await, expected);
}

#[tokio::test]
async fn a_file_among_alike_ones_keeps_what_sets_it_apart() {
    let site = Site::new(Dialect::DuckDb);
    site.put("in/0.csv", "id,amount,code\n");
    for n in 1..8 {
        let rows = match n {
            3 => "3,123456.789,3\n".to_owned(),
            4 => "4,4,007\n".to_owned(),
            6 => ",,\n6,6,6\n".to_owned(),
            _ => format!("{n},{n},{n}\n"),
        };
        site.put(&format!("in/{n}.csv"), format!("id,amount,code\n{rows}"));
    }
    assert_eq!(watched(&site, "columns.file.metadata = 'file_name'").await.0.unwrap().inserted, 7);
    let rows = lines(&site, &["file", "amount", "code"]).await;
    assert_eq!(rows[2..4], ["in/3.csv|123456.789|3", "in/4.csv|4|007"]);
    assert_eq!(rows[5], "in/6.csv|6|6");
}

#[tokio::test]
async fn small_documents_of_many_keys_are_read_as_one() {
    let site = Site::new(Dialect::DuckDb);
    for file in 100..200 {
        let record = format!("{{{}}}", row(100, |n| format!("\"c{n}\": {}", file * n)));
        site.put(&format!("in/{file}.json"), if file % 2 == 0 { format!("[ {record},\n{{ }} ]") } else { record });
    }
    let (outcome, statements) =
        watched(&site, "columns.file.metadata = 'file_name'\ncolumns.n.metadata = 'row_number'").await;
    assert_eq!(outcome.unwrap().inserted, 150);
    assert_eq!(statements.iter().filter(|sql| sql.contains("read_json") && sql.contains("'array'")).count(), 1);
    let rows = lines(&site, &["file", "n", "c99"]).await;
    assert_eq!(rows[..3], ["in/100.json|1|9900", "in/100.json|2|NULL", "in/101.json|1|9999"]);
    assert_eq!(rows[149], "in/199.json|1|19701");
}

async fn the_record_is_asked_only_about_the_batch(site: Site) {
    for n in 0..20 {
        site.put(&format!("in/{n}.csv"), format!("id\n{n}\n"));
    }
    load(&site, "", "in/").await;
    (1..20).for_each(|n| site.remove_file(&format!("in/{n}.csv")));
    site.put("in/new.csv", "id\n20\n");
    let (outcome, statements) = watched(&site, "").await;
    assert_eq!(outcome.unwrap().inserted, 1);
    assert_eq!(site.sql("SELECT file_name FROM _snowplan_files").await.rows.len(), 21);
    // Asked again, it gives the entries of the two files, and one row for all the others.
    let question = statements.iter().find(|sql| sql.contains("AS is_wanted")).unwrap();
    assert_eq!(site.sql(&question.replace("origin = ?", "origin = ''")).await.rows.len(), 3);

    let (outcome, statements) = watched(&site, "mode = 'replace'\nchecks = [{ max_shrink = 1 }]").await;
    assert_eq!(outcome.unwrap().inserted, 2);
    assert!(!statements.iter().find(|sql| sql.contains("AS is_wanted")).unwrap().contains(".csv"));
    assert_eq!(site.sql("SELECT file_name FROM _snowplan_files").await.rows.len(), 2);
}
