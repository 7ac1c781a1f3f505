//! For each Arrow type, one that has the same values and that Parquet can name.
//!
//! Left to itself, the Parquet writer stores seconds, durations and the like as bare integers.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{LogicalType, Repetition};
use parquet::errors::ParquetError;
use parquet::schema::types::{SchemaDescriptor, Type};

use crate::failure::Failure;

const EXTENSION_KEY: &str = "ARROW:extension:name";

pub(crate) fn schema(given: &Schema) -> Result<SchemaRef, Failure> {
    if given.fields().is_empty() {
        return Err(Failure::refused("the data has no columns", "give it its columns, even if it has no rows"));
    }
    let fields: Result<Vec<Field>, Failure> = given.fields().iter().map(|field| column(field)).collect();
    Ok(Arc::new(Schema::new(fields?)))
}

/// The schema of the file, with the extension types that Parquet has too.
pub(crate) fn in_parquet(schema: &Schema) -> Result<SchemaDescriptor, ParquetError> {
    let plain = ArrowSchemaConverter::new().convert(schema)?;
    let mut columns = plain.root_schema().get_fields().to_vec();
    for (column, field) in columns.iter_mut().zip(schema.fields()) {
        if let (Some(logical), Type::PrimitiveType { physical_type, type_length, .. }) = (extension(field), &**column) {
            let builder = Type::primitive_type_builder(field.name(), *physical_type).with_length(*type_length);
            *column = Arc::new(builder.with_repetition(Repetition::OPTIONAL).with_logical_type(Some(logical)).build()?);
        }
    }
    Ok(SchemaDescriptor::new(Arc::new(Type::group_type_builder("schema").with_fields(columns).build()?)))
}

fn extension(field: &Field) -> Option<LogicalType> {
    match field.extension_type_name()? {
        "arrow.json" => Some(LogicalType::Json),
        "arrow.uuid" => Some(LogicalType::Uuid),
        _ => None,
    }
}

fn column(field: &Field) -> Result<Field, Failure> {
    let stored = match (field.extension_type_name(), extension(field)) {
        (Some(name), Some(_)) => data_type(field.data_type()).map(|stored| {
            Field::new(field.name(), stored, true)
                .with_metadata(HashMap::from([(EXTENSION_KEY.to_owned(), name.to_owned())]))
        }),
        _ => member(field).map(|stored| Field::new(field.name(), stored.data_type().clone(), true)),
    };
    stored.map_err(|name| {
        Failure::refused(
            format!("the column {} holds the type {name}, which a table cannot keep", field.name()),
            "convert it to a number or to text, such as a duration to its seconds; or leave it out of the data",
        )
    })
}

/// The error is the name of a type that cannot be stored.
fn member(field: &Field) -> Result<FieldRef, String> {
    match field.extension_type_name() {
        // What it is stored as may mean something else: a pandas period is a count of months, say.
        Some(name) => Err(name.into()),
        None => Ok(Arc::new(field.clone().with_data_type(data_type(field.data_type())?))),
    }
}

fn data_type(given: &DataType) -> Result<DataType, String> {
    use DataType as Arrow;
    Ok(match given {
        Arrow::Duration(_) | Arrow::Interval(_) | Arrow::Union(..) => return Err(given.to_string()),
        Arrow::Struct(members) if members.is_empty() => return Err(given.to_string()),
        Arrow::Timestamp(TimeUnit::Second, zone) => Arrow::Timestamp(TimeUnit::Millisecond, zone.clone()),
        Arrow::Time32(_) => Arrow::Time32(TimeUnit::Millisecond),
        Arrow::Date64 => Arrow::Date32,
        Arrow::Float16 => Arrow::Float32,
        Arrow::Decimal32(digits, scale)
        | Arrow::Decimal64(digits, scale)
        | Arrow::Decimal128(digits, scale)
        | Arrow::Decimal256(digits, scale) => decimal(*digits, *scale),
        Arrow::Dictionary(_, values) => data_type(values)?,
        Arrow::RunEndEncoded(_, values) => member(values)?.data_type().clone(),
        Arrow::List(item) => Arrow::List(member(item)?),
        Arrow::LargeList(item) | Arrow::ListView(item) | Arrow::LargeListView(item) => Arrow::LargeList(member(item)?),
        Arrow::FixedSizeList(item, length) => Arrow::FixedSizeList(member(item)?, *length),
        Arrow::Map(entries, is_sorted) => Arrow::Map(member(entries)?, *is_sorted),
        Arrow::Struct(members) => Arrow::Struct(members.iter().map(|own| member(own)).collect::<Result<_, _>>()?),
        other => other.clone(),
    })
}

/// Parquet's scale is between zero and the precision.
fn decimal(digits: u8, scale: i8) -> DataType {
    let digits = if scale < 0 { digits.saturating_add(scale.unsigned_abs()) } else { digits.max(scale.unsigned_abs()) };
    if digits <= DECIMAL128_MAX_PRECISION {
        DataType::Decimal128(digits, scale.max(0))
    } else {
        DataType::Decimal256(digits, scale.max(0))
    }
}
