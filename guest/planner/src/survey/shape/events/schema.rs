//! The types in the Kafka Connect schema that an event may carry.

use serde_json::Value;

use crate::spec::select::Segment;
use crate::spec::tools::events::{EventField, FieldForm};
use crate::sql::types::MAX_DIGITS;

/// The fields of `after`, in the table's order. None if `text` is no schema of an event.
pub(crate) fn fields(text: &str, is_flat: bool) -> Option<Vec<EventField>> {
    let schema: Value = serde_json::from_str(text).ok()?;
    let (mut holder, mut path) = (&schema, vec![Segment::Key("fields".into())]);
    if !is_flat {
        let (at, after) = (0..).zip(schema["fields"].as_array()?).find(|(_, part)| part["field"] == "after")?;
        path.extend([Segment::Index(at), Segment::Key("fields".into())]);
        holder = after;
    }
    let mut fields = Vec::new();
    for (at, field) in (0..).zip(holder["fields"].as_array()?) {
        let entries = vec![[&path[..], &[Segment::Index(at)]].concat()];
        fields.push(EventField { name: field["field"].as_str()?.into(), form: form(field), entries });
    }
    Some(fields)
}

fn form(field: &Value) -> Option<FieldForm> {
    let logical = field["name"].as_str().unwrap_or_default();
    let plain = |data_type: &str| Some(FieldForm::Plain(data_type.into()));
    let opaque = Some(FieldForm::Opaque(logical.into()));
    let short = logical.trim_start_matches("io.debezium.time.").trim_start_matches("org.apache.kafka.connect.data.");
    match (short, field["type"].as_str()?) {
        ("Date", _) => Some(FieldForm::Days),
        ("Timestamp", _) => Some(FieldForm::Timestamp(3)),
        ("MicroTimestamp", _) => Some(FieldForm::Timestamp(6)),
        ("NanoTimestamp", _) => Some(FieldForm::Timestamp(9)),
        ("Time", _) => Some(FieldForm::Time(3)),
        ("MicroTime", _) => Some(FieldForm::Time(6)),
        ("NanoTime", _) => Some(FieldForm::Time(9)),
        ("ZonedTimestamp", _) => plain("timestamp_tz"),
        ("Decimal", _) => {
            let scale = &field["parameters"]["scale"];
            match scale.as_str().map_or(scale.to_string(), String::from).parse() {
                Ok(scale) if scale < MAX_DIGITS => Some(FieldForm::Decimal { scale, is_base64: true }),
                _ => opaque,
            }
        }
        ("IsoDate", _) => Some(FieldForm::IsoDate),
        ("IsoTime", _) => Some(FieldForm::IsoTime),
        ("IsoTimestamp", _) => Some(FieldForm::IsoTimestamp),
        ("io.debezium.data.VariableScaleDecimal", _) => Some(FieldForm::ScaledDecimal),
        ("io.debezium.data.Json", _) => Some(FieldForm::Json),
        (_, "string" | "bytes") => plain("text"),
        // A duration, or a count that came after this list.
        _ if logical.starts_with("io.debezium.time.") && short != "Year" => opaque,
        (_, "int8" | "int16" | "int32" | "int64") => plain("integer"),
        (_, "float" | "double" | "float32" | "float64") => plain("float"),
        (_, "boolean") => plain("boolean"),
        (_, "array") => match form(&field["items"]) {
            None
            | Some(
                FieldForm::Plain(_)
                | FieldForm::Json
                | FieldForm::IsoDate
                | FieldForm::IsoTime
                | FieldForm::IsoTimestamp,
            ) => plain("variant"),
            Some(_) => Some(FieldForm::Opaque(format!("an array of {}", field["items"]["name"].as_str()?))),
        },
        _ => plain("variant"),
    }
}
