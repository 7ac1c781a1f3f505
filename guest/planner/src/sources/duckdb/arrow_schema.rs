//! What pandas and Arrow say of a Parquet file in its metadata, where Parquet's own types cannot.

use base64::Engine;
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{Field, Message, MessageHeader, MessageRef, Type};

/// A row for each different Arrow schema, and for each named index that is only a range, and so has no column.
pub(super) fn query(file: &str, paths: &str) -> String {
    format!(
        "SELECT CASE WHEN key = 'ARROW:schema' THEN decode(value) END AS arrow,\n  \
         CASE WHEN key = 'pandas' THEN regexp_extract(decode(value), '\"kind\": \"range\", \"name\": \"([^\"]+)\"', 1) END AS range_index,\n  \
         min({file}) AS path\nFROM parquet_kv_metadata({paths})\nGROUP BY ALL\nORDER BY ALL"
    )
}

/// The fields that hold a duration or a period, of which the file has only a count with no unit.
pub(super) fn counts(encoded: &str) -> Vec<String> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).unwrap_or_default();
    // The message follows a marker and its length.
    let message = bytes.get(8..).and_then(|message| Message::try_from(MessageRef::read_as_root(message).ok()?).ok());
    let Some(MessageHeader::Schema(schema)) = message.and_then(|message| message.header) else { return Vec::new() };
    schema.fields.into_iter().flatten().filter(is_count).filter_map(|field| field.name).collect()
}

fn is_count(field: &Field) -> bool {
    let is_period = field.custom_metadata.iter().flatten().any(|pair| pair.value.as_deref() == Some("pandas.period"));
    is_period || matches!(field.type_, Some(Type::Duration(_))) || field.children.iter().flatten().any(is_count)
}
