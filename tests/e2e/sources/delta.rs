//! Delta tables, as the `deltalake` package writes them.

use snowplan::Dialect;

use super::read_by_the_host;
use super::server::FileServer;
use crate::safety::{KEYED, refused, taken};
use crate::support::advice::follow;
use crate::support::loads::{lines, load};
use crate::support::site::Site;
use crate::support::standin::run_python;

read_by_the_host!(only_the_current_rows_load);

pub(super) const WRITE_TABLE: &str = r#"
import decimal, deltalake, pyarrow as pa
def rows(ids, **more):
    prices = pa.array([decimal.Decimal("1.25")] * len(ids), pa.decimal128(20, 2))
    return pa.table({"id": ids, "part": ["a b" if id % 2 else None for id in ids], "price": prices, **more})
deltalake.write_deltalake("delta", rows([1, 2, 3]), partition_by=["part"])
table = deltalake.DeltaTable("delta")
table.update({"price": "9.5"}, predicate="id = 1")
table.create_checkpoint()
table.delete("id = 3")
deltalake.write_deltalake("delta", rows([5], note=["new"]), mode="append", schema_mode="merge")
"#;

pub(super) const CURRENT: &[&str] = &["1|a b|9.5|NULL", "2|NULL|1.25|NULL", "5|a b|1.25|new"];

async fn only_the_current_rows_load(site: Site) {
    run_python(site.folder(), WRITE_TABLE);
    // What the checkpoint holds is read from there.
    site.remove_file("delta/_delta_log/00000000000000000000.json");
    for inserted in [3, 0] {
        let report = load(&site, "", "delta").await;
        assert_eq!((report.inserted, &report.warnings[..]), (inserted, &[][..]));
        assert_eq!(lines(&site, &["id", "part", "price", "note"]).await, CURRENT);
    }
    run_python(site.folder(), "import deltalake; deltalake.DeltaTable('delta').delete('id = 2')");
    follow(&site, "", "delta", &["delta"]).await;
    assert_eq!(taken(&site, "id").await, "1 5");
    refused(&site, KEYED, "delta/**/*.snappy.parquet", &["old and deleted rows", "set `path = \"delta\"`"]).await;
}

/// The package writes no deletion vector, so that follows the protocol by hand. It deletes the second row.
const WRITE_FEATURES: &str = r#"
import deltalake, json, pathlib, pyarrow as pa, struct, zlib
def write(name, **settings):
    deltalake.write_deltalake(name, pa.table({"id": [1, 2, 3], "a b": ["x", "y", "z"]}), configuration=settings)
    lines = pathlib.Path(name, "_delta_log", f"{0:020}.json").read_text().splitlines()
    return {key: value for line in lines for key, value in json.loads(line).items()}
def commit(name, *actions):
    pathlib.Path(name, "_delta_log", f"{1:020}.json").write_text("\n".join(map(json.dumps, actions)))

first = write("mapped", **{"delta.columnMapping.mode": "name"})["metaData"]
commit("mapped", {"metaData": first | {"schemaString": first["schemaString"].replace("a b", "renamed")}})

add = write("vectors", **{"delta.enableDeletionVectors": "true"})["add"]
bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 1)
stored = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
pathlib.Path("vectors/deletion_vector_00000000-0000-0000-0000-000000000000.bin").write_bytes(stored)
vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "sizeInBytes": len(bitmap), "cardinality": 1}
commit("vectors", {"remove": {"path": add["path"], "dataChange": True}}, {"add": add | {"deletionVector": vector}})

elsewhere = vector | {"storageType": "p", "pathOrInlineDv": "ORIGIN/vector.bin?X-Amz-Signature=1"}
own = write("signed", **{"delta.enableDeletionVectors": "true"})["add"]
commit("signed", {"remove": {"path": own["path"], "dataChange": True}}, {"add": own | {"deletionVector": elsewhere}})

write("unknown")
features = {"readerFeatures": ["ofTomorrow"], "writerFeatures": ["ofTomorrow"]}
commit("unknown", {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})

outside = pathlib.Path("vectors", add["path"]).resolve()
for name, path in [("absolute", outside.as_uri()), ("relative", f"../vectors/{outside.name}"), ("web", "ORIGIN/a?sp=r")]:
    write(name)
    commit(name, {"add": add | {"path": path}})

pathlib.Path("vacuumed", write("vacuumed")["add"]["path"]).unlink()
"#;

#[tokio::test(flavor = "multi_thread")]
async fn a_feature_is_honoured_or_refused() {
    let (site, server) = (Site::new(Dialect::DuckDb), FileServer::start().await);
    run_python(site.folder(), &WRITE_FEATURES.replace("ORIGIN", &server.origin));
    load(&site, "", "mapped").await;
    assert_eq!(taken(&site, "id renamed").await, "1|x 2|y 3|z");
    load(&site, "", "vectors").await;
    assert_eq!(taken(&site, "id").await, "1 3");
    refused(&site, "", "unknown", &["ofTomorrow", "export"]).await;
    for table in ["absolute", "relative", "web", "signed", "vacuumed"] {
        refused(&site, "", table, &["cannot read", table]).await;
    }
    assert_eq!(server.served().requests, [""; 0]);
}
