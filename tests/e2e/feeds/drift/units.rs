//! `epoch`, `currency` and `null_values`.

use super::family;
use crate::support::advice::follow;
use crate::support::loads::{lines, lines_of, load};
use crate::support::site::{Site, on_both_engines, parquet};

async fn epochs_are_exact_in_every_format(site: Site) {
    site.put(
        "in/a.csv",
        "id,s,ms,ns,d\n1,1741082400.5,-1,1741082400123456789,20151\n2,999999999999,1,1,1\n3,1,1,1.5,1\n",
    );
    site.put("in/b.jsonl", r#"{"id":4,"s":0,"ms":"1741082400123","ns":null,"d":-1}"#);
    site.put(
        "in/c.parquet",
        parquet("SELECT 5 AS id, -86400 AS s, 253402300799999 AS ms, 1::BIGINT AS ns, 0 AS d").await,
    );
    let request =
        "max_rejects = 2\ncolumns = { s.epoch = 'seconds', ms.epoch = 'millis', ns.epoch = 'nanos', d.epoch = 'days' }";
    load(&site, request, "in/").await;
    assert_eq!(
        lines(&site, &["id", "s", "ms", "ns", "d"]).await,
        [
            "1|2025-03-04 10:00:00.5|1969-12-31 23:59:59.999|2025-03-04 10:00:00.123456789|2025-03-04",
            "4|1970-01-01 00:00:00|2025-03-04 10:00:00.123|NULL|1969-12-31",
            "5|1969-12-31 00:00:00|9999-12-31 23:59:59.999|1970-01-01 00:00:00.000000001|1970-01-01",
        ]
    );
    assert_eq!(lines_of(&site, "t_rejects", &["raw_value"]).await, ["1.5", "999999999999"]);
}

async fn only_the_named_currency_fits(site: Site) {
    site.put("in/a.csv", "id,v\n1,\"$1,200.50\"\n2,-$3\n3,($4.25)\n4,5 $\n5,6\n6,€7\n7,$\n8,$8$\n");
    site.put("in/b.jsonl", "{\"id\":9,\"v\":\"$ 9.10\"}\n{\"id\":10,\"v\":10.5}");
    load(&site, "max_rejects = 3\ncolumns.v.currency = '$'", "in/").await;
    assert_eq!(lines(&site, &["id", "v"]).await, ["10|10.5", "1|1200.5", "2|-3", "3|-4.25", "4|5", "5|6", "9|9.1"]);
    assert_eq!(lines_of(&site, "t_rejects", &["raw_value"]).await, ["$", "$8$", "€7"]);
}

async fn a_unit_is_not_passed_over_in_a_column_of_another_type(site: Site) {
    site.sql("CREATE TABLE t AS SELECT '1741082400' AS v").await;
    site.put("1.csv", "v\n1741082400\n");
    follow(&site, "columns.v.epoch = 'seconds'", "1.csv", &["epoch does not suit"]).await;
    assert_eq!(lines(&site, &["v"]).await, ["2025-03-04 10:00:00"]);
}

async fn null_words_are_null_before_a_type_is_inferred(site: Site) {
    site.put("in/a.csv", "id,n,day,name\n1,5,2025-03-04,NAN\n2, NA ,\\N,NA\n");
    site.put("in/b.jsonl", r#"{"id":3,"n":-999,"day":"NA","name":"na"}"#);
    load(&site, r"source.null_values = ['NA', '\N', '-999']", "in/").await;
    assert_eq!(
        lines(&site, &["id", "n", "day", "name"]).await,
        ["1|5|2025-03-04|NAN", "2|NULL|NULL|NULL", "3|NULL|NULL|na"]
    );
    assert_eq!([family(&site, "n").await, family(&site, "day").await], ["integer", "date"]);
}

on_both_engines!(
    a_column_that_becomes_a_number_reads_its_spellings,
    epochs_are_exact_in_every_format,
    only_the_named_currency_fits,
    a_unit_is_not_passed_over_in_a_column_of_another_type,
    null_words_are_null_before_a_type_is_inferred,
);

async fn a_column_that_becomes_a_number_reads_its_spellings(site: Site) {
    site.sql("CREATE TABLE t AS SELECT 0 AS id, CAST(NULL AS VARCHAR) AS v").await;
    site.put("1.csv", "id,v\n1,1.50\n2,\"1,200.00\"\n");
    load(&site, "primary_keys = ['id']\nschema_evolution = 'widen'\ncolumns.v.type = 'number(38,9)'", "1.csv").await;
    assert_eq!(lines(&site, &["v"]).await, ["1.5", "1200", "NULL"]);
}
