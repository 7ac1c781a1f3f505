//! Nested values of Parquet and Avro keep their types.

use super::{LINES, columns, rows};
use crate::safety::KEYED;
use crate::support::loads::load;
use crate::support::site::{Site, on_every_site};
use crate::support::standin::run_python;

on_every_site!(members_and_items_keep_their_types);

const WRITE: &str = r#"
import datetime, decimal, fastavro, pyarrow as pa, pyarrow.parquet
at = datetime.datetime(2026, 7, 1, 12, 0, 0, 123456, datetime.UTC)
part = {"at": at, "code": "12", "day": at.date(), "price": decimal.Decimal("12345678901234567.89"), "ratio": 0.1}
rows = [{"id": 1, "box": part, "items": [part, None]}, {"id": 2, "box": None, "items": []}]
pa.parquet.write_table(pa.Table.from_pylist(rows), "a.parquet")
def record(name, names, types):
    return {"type": "record", "name": name, "fields": [{"name": own, "type": kind} for own, kind in zip(names, types)]}
types = [{"type": "long", "logicalType": "timestamp-micros"}, "string", {"type": "int", "logicalType": "date"},
         {"type": "bytes", "logicalType": "decimal", "precision": 19, "scale": 2}, "double"]
types = ["long", ["null", record("part", part, types)], {"type": "array", "items": ["null", "part"]}]
with open("a.avro", "wb") as file:
    fastavro.writer(file, record("order", rows[0], types), rows)
"#;

async fn members_and_items_keep_their_types(site: Site) {
    const PART: &str = "2026-07-01 12:00:00.123456|12|2026-07-01|12345678901234567.89|0.1";
    const NONE: &str = "NULL|NULL|NULL|NULL|NULL";
    run_python(site.folder(), WRITE);
    for name in ["a.parquet", "a.avro"] {
        site.put(name, std::fs::read(site.folder().join(name)).unwrap());
        load(&site, &format!("{KEYED}source.flatten = 1\n{LINES}"), name).await;
        assert_eq!(
            rows(&site, "t", "id box_at box_code box_day box_price box_ratio").await,
            format!("1|{PART} 2|{NONE}"),
            "{name}"
        );
        assert_eq!(
            rows(&site, "lines", "_index at code day price ratio").await,
            format!("0|{PART} 1|{NONE}"),
            "{name}"
        );
        for table in ["t", "lines"] {
            let mut found = columns(&site, table).await.replace("box_", "");
            // Snowflake's own reader of Avro does not say that a time is an instant.
            if site.is_staged() && name == "a.avro" {
                found = found.replace("at:timestamp", "at:instant");
            }
            assert!(found.contains("at:instant code:text day:date price:decimal ratio:float"), "{name}: {found}");
            site.sql(&format!("DROP TABLE {table}")).await;
        }
    }
}
