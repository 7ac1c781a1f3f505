//! Probes of what the catalog says of a table, and of the statements that copy and compare one.

use super::probe_context::{ProbeContext, Symptom, Tried, same};
use crate::sql::new_table::{Likeness, modelled_on};
use crate::sql::{Snowflake, Sql};
use crate::stored::facts::LiveColumn;
use crate::survey::table::catalog::{definition, snowflake};

pub(super) fn definition(context: &mut ProbeContext) -> Tried {
    let table = context.object("defined");
    let columns = "(\"a b\" VARCHAR(9) COLLATE 'en-ci' COMMENT 'it''s, (', n NUMBER(9,2) NOT NULL DEFAULT 1, \
                   seen TIMESTAMP_TZ, doc VARIANT, PRIMARY KEY (n))";
    context.create("TABLE", &table, columns)?;
    let printed =
        context.run("read its definition", format!("SELECT GET_DDL('TABLE', {})", Snowflake.literal(&table.sql())))?;
    let defined = definition::of_table(printed.rows().next().and_then(|row| row.at(0)).unwrap_or_default());
    let described = context.run("describe it", format!("DESC TABLE {}", table.sql()))?;
    let line = |column: &LiveColumn| {
        let LiveColumn { name, data_type, collation, has_default, .. } = column;
        format!("{name} {} {collation:?} {has_default}", Snowflake.parse_type(data_type))
    };
    let described: Vec<String> = described.rows().map(|row| line(&snowflake::column(row))).collect();
    let printed: Vec<String> = defined.columns.iter().map(line).collect();
    // A load falls back on `DESC` for what it does not understand.
    if !defined.is_unusual {
        same(&[&printed.join(", ")], &[&described.join(", ")])?;
    }
    same(&[&defined.primary_key.join(", ")], &["N"])
}

pub(super) fn listed(context: &mut ProbeContext) -> Tried {
    let table = context.object("listed");
    context.create("TABLE", &table, "(n NUMBER(38,0))")?;
    context.run("write to it", format!("INSERT INTO {} VALUES (1), (2)", table.sql()))?;
    let sql = format!(
        "SELECT LOWER(table_type) || ' ' || row_count || ' ' || COALESCE(is_iceberg, 'NO') || COALESCE(is_hybrid, 'NO') \
         || COALESCE(is_dynamic, 'NO')\n{} AND table_name = {}",
        Snowflake::tables_beside(&table),
        Snowflake.literal(table.name.as_str()),
    );
    context.expect("look for it in the catalog", sql, &["temporary table 2 NONONO"])
}

pub(super) fn standard(context: &mut ProbeContext) -> Tried {
    let schema = context.object("table").schema_sql().unwrap_or_default();
    let sql = format!("SHOW PARAMETERS LIKE 'DEFAULT_METADATA_WRITE_FORMAT' IN SCHEMA {schema}");
    let shown = context.run("read the schema's parameters", sql.trim_end())?;
    if shown.rows().any(|row| row.text("value").eq_ignore_ascii_case("iceberg")) {
        return Err(Symptom::new("DEFAULT_METADATA_WRITE_FORMAT is ICEBERG: load into another schema").into());
    }
    Ok(())
}

pub(super) fn digests(context: &mut ProbeContext) -> Tried {
    let of_rows = |rows: &str| format!("(SELECT HASH_AGG(*) FROM (VALUES {rows}))");
    let (one, reordered, repeated) = (of_rows("(1), (2)"), of_rows("(2), (1)"), of_rows("(1), (2), (2), (2)"));
    let sql = format!(
        "SELECT CASE WHEN {one} = {reordered} AND {one} <> {repeated} THEN TO_VARCHAR({}) END",
        Snowflake.digest("'a'")
    );
    context.expect("take digests", sql, &[&0x31c3_99e2_6977_2661_u64.to_string()])
}

pub(super) fn journal(context: &mut ProbeContext) -> Tried {
    let (table, comment) = (context.object("commented"), r#"["C","VARCHAR"],"#.repeat(2000));
    context.create("TABLE", &table, &format!("(n NUMBER(38,0)) COMMENT = '{comment}'"))?;
    let seconds = "DATEDIFF('second', CAST('2026-01-01 00:00:00Z' AS TIMESTAMP_LTZ), CAST('2026-01-02 00:00:00Z' AS TIMESTAMP_LTZ))";
    let sql = format!(
        "SELECT LENGTH(comment) || ' ' || LEFT({}, 16) || ' ' || {seconds}\n{} AND table_name = {}",
        Snowflake.sha256("'a'"),
        Snowflake::tables_beside(&table),
        Snowflake.literal(table.name.as_str()),
    );
    context.expect("read its comment", sql, &[&format!("{} ca978112ca1bbdca 86400", comment.len())])
}

pub(super) fn copies(context: &mut ProbeContext) -> Tried {
    let [table, clone, empty] = ["table", "clone", "like"].map(|role| context.object(role));
    for (copy, likeness) in [(&clone, Likeness::TemporaryClone), (&empty, Likeness::Temporary)] {
        context.create_by("TABLE", copy, modelled_on(copy, &table, likeness))?;
    }
    context.run("swap two tables", format!("ALTER TABLE {} SWAP WITH {}", clone.sql(), empty.sql()))?;
    let counts =
        format!("SELECT (SELECT COUNT(*) FROM {}) || ' ' || (SELECT COUNT(*) FROM {})", clone.sql(), empty.sql());
    context.expect("count their rows", counts, &["0 1"])
}

pub(super) fn large_values(context: &mut ProbeContext) -> Tried {
    let (table, length) = (context.object("large"), (16 << 20) + 1);
    context.create("TABLE", &table, &format!("(v VARCHAR({length})) AS SELECT REPEAT('x', {length})"))?;
    context.expect("measure the value", format!("SELECT LENGTH(v) FROM {}", table.sql()), &[&length.to_string()])
}
