//! Casts and type names.

use crate::support::loads::{lines, lines_of, load, sent, snowflake};
use crate::support::site::{Site, on_both_engines, parquet};

async fn every_spelling_of_an_offset_is_the_same_instant(site: Site) {
    let mut file = String::from("at\n");
    for separator in ["T", " "] {
        for seconds in ["", ":00", ":00.000"] {
            for gap in ["", " "] {
                for (clock, offset) in [("10:00", "Z"), ("11:00", "+01"), ("15:30", "+0530"), ("06:30", "-03:30")] {
                    file.push_str(&format!("2021-04-04{separator}{clock}{seconds}{gap}{offset}\n"));
                }
            }
            file.push_str(&format!("2021-04-04{separator}10:00{seconds} UTC\n"));
        }
    }
    site.put("a.csv", file);
    assert_eq!(load(&site, "", "a.csv").await.inserted, 54);
    let same = site.sql("SELECT COUNT(*) FROM t WHERE t.at = '2021-04-04 10:00:00+00:00'::TIMESTAMPTZ").await;
    assert_eq!(same.rows, [[Some("54".into())]]);
}

async fn a_number_needs_a_digit(site: Site) {
    site.put("a.csv", "n,f,i\n.,1,1\n-.,1,1\n.e1,1,1\n1,.,1\n1,+.e1,1\n1,1,.\n.5,.5,.0\n5.,5.e0,5.\n");
    let types = "columns = { n.type = 'number(9,2)', f.type = 'float', i.type = 'integer' }";
    load(&site, &format!("max_rejects = 6\n{types}"), "a.csv").await;
    assert_eq!(lines(&site, &["n", "f", "i"]).await, ["0.5|0.5|0", "5|5.0|5"]);
    assert_eq!(lines_of(&site, "t_rejects", &["raw_value"]).await, ["+.e1", "-.", ".", ".", ".", ".e1"]);
    assert_eq!(load(&site, "max_rejects = 6\ntrack_files = false", "a.csv").await.rejected, 6);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_parquet_instant_makes_a_column_of_instants() {
    let site = snowflake();
    let query = "SELECT TIMESTAMPTZ '2021-04-04 12:00:00+02' AS a, TIMESTAMP '2021-04-04 12:00:00' AS b";
    site.put("a.parquet", parquet(query).await);
    load(&site, "", "a.parquet").await;
    let described = site.sql("DESC TABLE t").await.rows;
    let types: Vec<_> = described.iter().map(|row| row[1].as_deref().unwrap()).collect();
    assert_eq!(types, ["TIMESTAMP_LTZ(9)", "TIMESTAMP_NTZ(9)"]);
    let same = site.sql("SELECT COUNT(*) FROM t WHERE a = '2021-04-04 10:00:00+00:00'::TIMESTAMPTZ").await;
    assert_eq!(same.rows, [[Some("1".into())]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_longest_text_type_costs_no_read_for_lengths() {
    let site = snowflake();
    site.sql("CREATE TABLE t (v VARCHAR(134217728), b BINARY(67108864))").await;
    site.put("a.parquet", parquet("SELECT 'x' AS v, 'y'::BLOB AS b").await);
    load(&site, "", "a.parquet").await;
    assert_eq!(lines(&site, &["v"]).await, ["x"]);
    assert_eq!(sent(&site).iter().find(|sql| sql.contains("LENGTH(")), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_offset_is_cast_away_since_only_a_zoned_column_takes_one() {
    let site = snowflake();
    site.sql("CREATE TABLE t (a TIMESTAMP_LTZ, b TIMESTAMP_NTZ)").await;
    for column in ["a", "b"] {
        let insert = format!("INSERT INTO t ({column}) SELECT '2021-04-04 12:00:00+02:00'::TIMESTAMP_TZ");
        assert!(site.try_sql(&insert).await.unwrap_err().contains("does not match column data type"));
    }
    site.put("a.csv", "a,b\n2021-04-04T12:00:00+0200,2021-04-04T12:00:00+0200\n");
    load(&site, "source.timezone = 'UTC'", "a.csv").await;
    let same = site.sql("SELECT COUNT(*) FROM t WHERE a = '2021-04-04 10:00:00Z' AND b = '2021-04-04 10:00:00'").await;
    assert_eq!(same.rows, [[Some("1".into())]]);
}

on_both_engines!(every_spelling_of_an_offset_is_the_same_instant, a_number_needs_a_digit);
