//! Reads values out of records on Snowflake, with only the functions that a COPY transform allows.

use snowplan_model::request::{Format, Metadata};

use crate::base::limits::MAX_COLUMNS;
use crate::sources::member;
use crate::sources::scan::Scan;
use crate::sources::{Feed, RawValue, first_present, null_if};
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::spec::select::Segment;
use crate::sql::pretty::{subquery, verbatim};
use crate::sql::types::{ColumnType, Zone};
use crate::sql::{Snowflake, Sql};
use crate::stored::facts::Layout;
use crate::values::convert::Raw;

/// `surveyed_on` is the engine that spelled the layout's types.
pub(super) fn value(spec: &Spec, layout: &Layout, surveyed_on: &dyn Sql, feed: Feed) -> RawValue {
    let native = |sql: &str, data_type| RawValue { sql: sql.into(), raw: Raw::Native(Snowflake.adopt(data_type)) };
    let variant = |sql: String| RawValue { sql, raw: Raw::Json { typed: !layout.format.is_text() } };
    let csv_field = |number: usize| null_if(spec, layout, format!("${number}"));
    match feed {
        Feed::Field(at) if layout.format == Format::Csv => RawValue { sql: csv_field(at + 1), raw: Raw::Text },
        Feed::Field(at) => {
            let field = &layout.fields[at];
            let json_at = |path: &[Segment]| follow("$1".into(), path);
            let found = member(spec, layout, field, json_at(&field.segments()), json_at);
            match field.data_type.as_deref().map(|name| Snowflake.adopt(surveyed_on.parse_type(name))) {
                None | Some(ColumnType::Json(_) | ColumnType::Other(_)) => variant(found),
                Some(data_type) => native(&format!("{found}::{data_type}"), data_type),
            }
        }
        Feed::Derived(Derived::Select(select)) => {
            first_present::of(spec, select, |own| match (layout.format, &own.path[..]) {
                (Format::Csv, []) => RawValue { sql: csv_field(own.field), raw: Raw::Text },
                (Format::Csv, path) => variant(follow(format!("PARSE_JSON({})", csv_field(own.field)), path)),
                (_, path) => variant(follow("$1".into(), path)),
            })
        }
        Feed::Derived(Derived::Expression(sql)) => {
            RawValue { sql: Snowflake.to_json(&verbatim(sql)), raw: Raw::Json { typed: true } }
        }
        Feed::Derived(Derived::Metadata(Metadata::ModifiedTime)) => {
            native("METADATA$FILE_LAST_MODIFIED", ColumnType::Timestamp { zone: Zone::None, precision: None })
        }
        Feed::Derived(Derived::Metadata(Metadata::ContentKey)) => native("METADATA$FILE_CONTENT_KEY", ColumnType::TEXT),
        Feed::Derived(Derived::Metadata(Metadata::ScanTime)) => native("METADATA$START_SCAN_TIME", ColumnType::INSTANT),
        Feed::Derived(Derived::Metadata(Metadata::RunId)) => native(&Snowflake.literal(&spec.run_id), ColumnType::TEXT),
        // Staging has these in columns of its own.
        Feed::Derived(Derived::Metadata(Metadata::FileName | Metadata::RowNumber)) => native("NULL", ColumnType::TEXT),
    }
}

/// `GET` takes any key as a plain string, where the `:` notation would need quoting rules of its own.
pub(super) fn follow(start: String, path: &[Segment]) -> String {
    path.iter().fold(start, |value, segment| match segment {
        Segment::Key(key) => format!("GET({value}, {})", Snowflake.literal(key)),
        Segment::Index(index) => format!("GET({value}, {index})"),
    })
}

/// A row for each file and key.
pub(super) fn json_keys(scan: &Scan) -> String {
    let items = [format!("{} AS path", scan.file), "$1 AS record".into(), format!("{} AS place", scan.record)];
    let records = scan.select(&items, None);
    format!(
        "SELECT\n  records.path AS path,\n  entries.key AS field,\n  \
         COUNT(CASE WHEN NOT IS_OBJECT(records.record) THEN 1 END) AS not_objects,\n  \
         COUNT(CASE WHEN IS_ARRAY(entries.value) OR IS_OBJECT(entries.value) THEN 1 END) AS arrays,\n  \
         MAX(records.place) AS last_record\n\
         FROM {} AS records, LATERAL FLATTEN(INPUT => records.record, OUTER => TRUE) AS entries\n\
         GROUP BY records.path, entries.key\n\
         QUALIFY ROW_NUMBER() OVER (PARTITION BY records.path ORDER BY entries.key) <= {}\nORDER BY 1, 2",
        subquery(&records),
        MAX_COLUMNS + 2,
    )
}
