//! Values that were damaged on the way, or that a type would damage.

use super::{KEYED, RANKED, cured, feed, file, quietly, refused, taken};
use crate::support::loads::load;
use crate::support::site::{Site, on_both_engines, on_every_site, parquet};

on_every_site!(words_for_null_are_asked_about, the_escapes_of_a_dump_are_read, a_key_that_stands_for_none_is_refused);
on_both_engines!(
    a_number_that_may_have_lost_digits_fits_no_key_or_integer,
    a_code_keeps_its_characters,
    a_rank_of_text_must_be_in_its_numbers_order,
    spellings_that_the_values_leave_open_are_asked_about,
    an_index_with_no_name_is_a_column_unless_it_numbers_the_rows,
);

async fn words_for_null_are_asked_about(site: Site) {
    assert_eq!(cured(&site, "", "id,n\n1,1.50\n2,NULL\n3,NA\n", "null_values", "n").await, "1.5 NULL NULL");
    assert_eq!(cured(&site, "", "id,a\n1,hi\n2,\\N\n", "null_values", "a").await, "NULL hi");
    assert_eq!(cured(&site, "", "n,a\n1,hi\n\\N,\\N\nNULL,x\n", "null_values", "n a").await, "1|hi NULL|NULL NULL|x");
    assert_eq!(cured(&site, "", "{\"n\":1.5}\n{\"n\":\"n/a\"}", "null_values", "n").await, "1.5 NULL");
    let zero = "id,day\n1,2026-01-02\n2,0000-00-00\n";
    assert_eq!(cured(&site, "", zero, "null_values", "day").await, "2026-01-02 NULL");
    feed(&site, "", "id,day\n0,2026-01-01\n").await;
    assert_eq!(cured(&site, "", zero, "null_values", "day").await, "2026-01-01 2026-01-02 NULL");
    assert_eq!(quietly(&site, "", "id,land\n1,NA\n2,ZA\n", "land").await, "NA ZA");
    assert_eq!(quietly(&site, "columns.n.type = 'text'", "id,n\n1,1.50\n2,\\N\n", "n").await, "1.50 \\N");
}

async fn the_escapes_of_a_dump_are_read(site: Site) {
    let rows = "id\ta\tn\n1\t\\N\t5\n2\ttwo\\nlines\t\\N\n3\tC:\\\\new\t6\n4\t\"hi\"\t7\n5\t\t8\n6\t\\\\N\t9\n";
    let read = "1|NULL|5 2|two\nlines|NULL 3|C:\\new|6 4|\"hi\"|7 5||8 6|\\N|9";
    assert_eq!(cured(&site, "", rows, "escapes", "id a n").await, read);
}

async fn a_key_that_stands_for_none_is_refused(site: Site) {
    for key in ["\"\"", "NULL", "None", "1.23457E+15"] {
        let rows = format!("id,a\nA7,x\n{key},y\n{key},z\n");
        refused(&site, KEYED, file(&site, &rows), &["hardly a key", "type = \"text\""]).await;
    }
    assert_eq!(quietly(&site, &format!("{KEYED}columns.id.type = 'text'"), "id,a\nNULL,x\n", "id a").await, "NULL|x");
    assert_eq!(quietly(&site, "primary_keys = ['id', 'a']", "id,a\n1,\"\"\n1,None\n1,NA\n", "a").await, " NA None");
}

async fn a_number_that_may_have_lost_digits_fits_no_key_or_integer(site: Site) {
    feed(&site, KEYED, "id,ref\n1.0,1234567890123456789\n2.0,5\n").await;
    feed(&site, KEYED, "id,ref\n2,6\n").await;
    for rows in ["id,ref\n1.23457E+15,1\n", "id,ref\n3,1.23457E+15\n"] {
        refused(&site, KEYED, file(&site, rows), &["1.23457E+15", "lost its last digits"]).await;
    }
    site.put("a.parquet", parquet("SELECT 1 AS id, 1234567890123456789::DOUBLE AS ref").await);
    refused(&site, KEYED, "a.parquet", &["does not fit"]).await;
    assert_eq!(taken(&site, "id ref").await, "1|1234567890123456789 2|6");

    feed(&site, "", "id,ref\n1,1.5e+3\n").await;
    let whole = "id,ref\n2,1234567890123456789\n";
    assert_eq!(cured(&site, "", whole, "every digit", "ref").await, "1234567890123456789 1500");
}

async fn a_code_keeps_its_characters(site: Site) {
    for code in ["02134", "+15551230001", "SW1A 1AA"] {
        feed(&site, KEYED, "id,zip\n1,90210\n").await;
        let rows = format!("id,zip\n2,{code}\n");
        assert_eq!(cured(&site, KEYED, &rows, "type = \"text\"", "id zip").await, format!("1|90210 2|{code}"));
    }
    feed(&site, KEYED, "id,release\n1,1.5\n").await;
    let declared = format!("{KEYED}columns.release.type = 'text'");
    assert_eq!(cured(&site, &declared, "id,release\n2,1.10\n", "widen", "release").await, "1.10 1.5");

    site.sql("CREATE TABLE t (id BIGINT, release TEXT)").await;
    assert_eq!(feed(&site, KEYED, r#"{"id":1,"release":1.5}"#).await.warnings, [""; 0]);
    if site.is_staged() {
        refused(&site, KEYED, file(&site, r#"{"id":2,"release":1.10}"#), &["1.10 becomes 1.1"]).await;
    } else {
        assert_eq!(quietly(&site, KEYED, r#"{"id":2,"release":1.10}"#, "release").await, "1.10 1.5");
    }
}

async fn a_rank_of_text_must_be_in_its_numbers_order(site: Site) {
    for (old, new) in [("1.9.0", "1.10.0"), ("r9", "r10")] {
        let rows = format!("id,v,a\n1,{old},old\n1,{new},new\n2,x,x\n3,y,y\n");
        refused(&site, RANKED, file(&site, &rows), &[old, new, "type = \"text\""]).await;
    }
    feed(&site, RANKED, "id,v,a\n1,r9,old\n").await;
    refused(&site, RANKED, file(&site, "id,v,a\n1,r10,new\n"), &["r9", "r10"]).await;
    refused(&site, RANKED, file(&site, "id,v,a\n2,12/30/2025,old\n2,01/02/2026,new\n"), &["12/30/2025"]).await;
    assert_eq!(quietly(&site, RANKED, "id,v,a\n2,x1F,old\n2,x9A,new\n2,x10,old\n", "id a").await, "1|old 2|new");
}

async fn spellings_that_the_values_leave_open_are_asked_about(site: Site) {
    assert_eq!(cured(&site, "", "a;n\nx;1.250\ny;500\n", "decimal_separator", "n").await, "1.25 500");
    assert_eq!(
        cured(&site, "", "a;day\nx;28.04.26\ny;02.04.26\n", "date_format", "day").await,
        "2026-04-02 2026-04-28"
    );
    assert_eq!(quietly(&site, "", "id,ok\n1,t\n2,f\n", "ok").await, "false true");
    if !site.is_staged() {
        let unnested = "columns.n.expression = 'unnest([1, 2])'";
        refused(&site, unnested, file(&site, "id\n1\n"), &["one value for each row"]).await;
    }
}

async fn an_index_with_no_name_is_a_column_unless_it_numbers_the_rows(site: Site) {
    site.put("numbered.parquet", parquet("SELECT 5 AS n, 3::BIGINT AS __index_level_0__").await);
    load(&site, "", "numbered.parquet").await;
    assert_eq!(site.sql("SELECT * FROM t").await.rows[0].len(), 1);
    site.put("dated.parquet", parquet("SELECT 6 AS n, DATE '2026-01-02' AS __index_level_0__").await);
    load(&site, "", "dated.parquet").await;
    assert_eq!(taken(&site, "n index").await, "5|NULL 6|2026-01-02");
}
