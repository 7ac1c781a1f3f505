//! Local Avro files, as fastavro writes them.

use super::read_by_the_host;
use crate::safety::{refused, taken};
use crate::support::loads::load;
use crate::support::site::Site;
use crate::support::standin::run_python;

read_by_the_host!(logical_types_keep_their_values_and_a_cut_file_is_refused);

const WRITE: &str = r#"
import datetime, decimal, fastavro, uuid
at = datetime.datetime(2026, 7, 1, 12, 0, 0, 123456)
def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}
cells = {
    "amount": (logical("bytes", "decimal", precision=38, scale=9), decimal.Decimal("12345678901234567890.123456789")),
    "day": (logical("int", "date"), at.date()),
    "clock": (logical("long", "time-micros"), at.time()),
    "instant": (logical("long", "timestamp-millis"), at.replace(microsecond=0, tzinfo=datetime.UTC)),
    "wall": (logical("long", "local-timestamp-micros"), at),
    "uid": (logical("string", "uuid"), uuid.UUID(int=1)),
    "state": ({"type": "enum", "name": "state", "symbols": ["NEW", "PAID"]}, "PAID"),
    "either": (["null", "long", "string"], 7),
    "raw": ("bytes", b"\xff\x00"),
    "pairs": ({"type": "map", "values": "long"}, {"k": 1}),
}
def write(name, cells, count, **options):
    schema = {"type": "record", "name": "r", "fields": [{"name": own, "type": kind} for own, (kind, _) in cells.items()]}
    with open(name, "wb") as file:
        fastavro.writer(file, schema, [{own: value for own, (_, value) in cells.items()}] * count, **options)
for codec in ["null", "deflate", "bzip2"]:
    write(f"{codec}.avro", cells, 1, codec=codec)
write("blocks", {"id": ("long", 1)}, 500, sync_interval=100)
"#;

async fn logical_types_keep_their_values_and_a_cut_file_is_refused(site: Site) {
    const ROW: &str = "12345678901234567890.123456789|2026-07-01|12:00:00.123456|2026-07-01 12:00:00|2026-07-01 12:00:00.123456|\
                       00000000-0000-0000-0000-000000000001|PAID|7|FF00|{\"k\":1}";
    run_python(site.folder(), WRITE);
    assert_eq!(load(&site, "track_files = false", "*.avro").await.warnings, [""; 0]);
    assert_eq!(taken(&site, "amount day clock instant wall uid state either raw pairs").await, [ROW; 3].join(" "));

    let whole = std::fs::read(site.folder().join("blocks")).unwrap();
    assert_eq!(load(&site, "source.format = 'avro'", "blocks").await.inserted, 500);
    for length in [3, 40, whole.len() / 2, whole.len() - 1] {
        site.put("cut.avro", &whole[..length]);
        refused(&site, "", "cut.avro", &["cut.avro"]).await;
    }
}
