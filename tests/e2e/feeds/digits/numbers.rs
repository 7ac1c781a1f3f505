//! Numbers on their way into text, floats and exact types.

use snowplan::Dialect;

use crate::support::advice::follow;
use crate::support::loads::{lines, lines_of, load, try_load};
use crate::support::site::{Site, on_every_site, parquet};

async fn json_numbers_in_text_are_as_written_or_refused(site: Site) {
    site.put(
        "a.jsonl",
        "{\"id\":1,\"v\":19.90,\"n\":2.50}\n{\"id\":2,\"v\":100.00}\n{\"id\":3,\"v\":-0,\"n\":0.0000010}",
    );
    let request = "columns.v.type = 'text'";
    if site.is_staged() {
        follow(&site, request, "a.jsonl", &["1.10 becomes 1.1"]).await;
        assert_eq!(lines(&site, &["v"]).await, ["0", "100", "19.9"]);
    } else {
        load(&site, request, "a.jsonl").await;
        assert_eq!(lines(&site, &["v"]).await, ["-0", "100.00", "19.90"]);
    }
    assert_eq!(lines(&site, &["n"]).await, ["0.000001", "2.5", "NULL"]);
}

async fn json_numbers_in_a_text_key_stay_apart_or_are_refused(site: Site) {
    site.put("a.jsonl", "{\"id\":1.10}\n{\"id\":1.1}");
    let request = "primary_keys = ['id']\ncolumns.id.type = 'text'";
    if !site.is_staged() {
        load(&site, request, "a.jsonl").await;
        assert_eq!(lines(&site, &["id"]).await, ["1.1", "1.10"]);
    } else {
        follow(&site, request, "a.jsonl", &["the key id is text"]).await;
        assert_eq!(lines(&site, &["id"]).await, ["1.1"]);
    }
}

async fn padded_json_numbers_load_into_a_decimal(site: Site) {
    site.put("a.jsonl", "{\"v\":19.90}\n{\"v\":0.0000010}\n{\"v\":123456789.0000010}\n{\"v\":-0}");
    load(&site, "", "a.jsonl").await;
    assert_eq!(lines(&site, &["v"]).await, ["0", "0.000001", "123456789.000001", "19.9"]);
}

async fn integers_beside_doubles_are_not_rounded(site: Site) {
    site.put("in/a.parquet", parquet("SELECT unnest([9007199254740993, 9007199254740992]) AS v").await);
    site.put("in/b.parquet", parquet("SELECT 1.5::DOUBLE AS v").await);
    if !site.is_staged() {
        follow(&site, "", "in/", &["9007199254740993"]).await;
    } else {
        load(&site, "columns.v.type = 'number(38,9)'", "in/").await;
    }
    assert_eq!(lines(&site, &["v"]).await, ["1.5", "9007199254740992", "9007199254740993"]);
}

async fn a_float_key_does_not_merge_two_numbers(site: Site) {
    let request = "primary_keys = ['id']\ncolumns.id.type = 'float'";
    site.put("a.csv", "id\n9007199254740993\n9007199254740992\n");
    site.put("a.jsonl", "{\"id\":0.10000000000000000001}\n{\"id\":0.1}");
    for path in ["a.csv", "a.jsonl"] {
        let error = try_load(&site, request, path).await.unwrap_err().to_string();
        assert!(error.contains("does not fit"), "{error}");
    }
}

async fn a_double_gives_an_exact_column_its_own_digits(site: Site) {
    site.put("a.parquet", parquet("SELECT pow(2, 60) AS n, unnest([123456789.1, 9.3, 8.2]::DOUBLE[]) AS v").await);
    load(&site, "columns = { n.type = 'bigint', v.type = 'number(38,18)' }", "a.parquet").await;
    assert_eq!(lines(&site, &["n"]).await, ["1152921504606846976"; 3]);
    assert_eq!(lines(&site, &["v"]).await, ["123456789.1", "8.2", "9.3"]);
}

async fn an_exponent_is_applied_before_the_digits_are_counted(site: Site) {
    site.put("a.csv", "v\n0.000002E6\n0.01234e3\n-1234e-2\n.5e1\n1e-3\n1e2\ne1\n");
    load(&site, "max_rejects = 3\ncolumns.v.type = 'number(4,2)'", "a.csv").await;
    assert_eq!(lines(&site, &["v"]).await, ["-12.34", "12.34", "2", "5"]);
    assert_eq!(lines_of(&site, "t_rejects", &["raw_value"]).await, ["1e-3", "1e2", "e1"]);
}

async fn an_inferred_type_holds_every_number(site: Site) {
    site.put("a.csv", "gaps,word,code,huge\n5,NaN,5,1e+400\nNaN,inf,0E8,1.5\n");
    load(&site, "", "a.csv").await;
    assert_eq!(lines(&site, &["gaps", "word", "code", "huge"]).await, ["5.0|NaN|5|1e+400", "NaN|inf|0E8|1.5"]);
}

async fn signed_and_unsigned_integers_share_a_column(site: Site) {
    site.put("in/a.parquet", parquet("SELECT 18446744073709551615::UBIGINT AS n").await);
    site.put("in/b.parquet", parquet("SELECT -1 AS n").await);
    load(&site, "", "in/").await;
    assert_eq!(lines(&site, &["n"]).await, ["-1", "18446744073709551615"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_decimal_that_duckdb_would_round_is_refused() {
    let site = Site::new(Dialect::DuckDb);
    let wide = "pa.array([Decimal('12345678901234567.89')], pa.decimal256(76, 38))";
    let columns = format!("{{'id': [1], 'v': {wide}, 's': pa.StructArray.from_arrays([{wide}], ['a'])}}");
    site.put("a.parquet", super::samples::by_arrow(&columns));
    for request in ["target_columns = ['s']", "target_columns = ['x']\ncolumns.x.select = '$1:s:a'"] {
        let error = try_load(&site, request, "a.parquet").await.unwrap_err().to_string();
        assert!(error.contains("more than 38 digits"), "{error}");
    }
    let request = "target_columns = ['id', 'v']\ncolumns.v.type = 'number(38,2)'";
    follow(&site, request, "a.parquet", &["more than 38 digits"]).await;
    assert_eq!(lines(&site, &["id", "v"]).await, ["1|1.2345678901234568e16"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn duckdb_does_not_quote_text_that_it_cannot_decode() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.parquet", super::samples::by_arrow(r"{'email': pa.array([b'jos\xe9@example.com']).view(pa.string())}"));
    let error = try_load(&site, "columns.email.tags = { pii = 'email' }", "a.parquet").await.unwrap_err().to_string();
    assert!(error.contains("a.parquet: a text value is not UTF-8") && !error.contains("example.com"), "{error}");
}

on_every_site!(
    json_numbers_in_text_are_as_written_or_refused,
    json_numbers_in_a_text_key_stay_apart_or_are_refused,
    padded_json_numbers_load_into_a_decimal,
    integers_beside_doubles_are_not_rounded,
    a_float_key_does_not_merge_two_numbers,
    a_double_gives_an_exact_column_its_own_digits,
    an_exponent_is_applied_before_the_digits_are_counted,
    an_inferred_type_holds_every_number,
    signed_and_unsigned_integers_share_a_column,
);
