//! Copies an Avro file to Parquet, with its logical types.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::IntervalMonthDayNanoType;
use arrow_array::{
    Array, ArrayRef, Int64Array, ListArray, MapArray, RecordBatch, StringArray, StructArray, UnionArray,
};
use arrow_avro::reader::ReaderBuilder;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};

use super::parquet::{self, damaged};
use crate::error::Error;
use crate::files::transfers::Transfers;

/// The bytes that end the header and each block.
const MARKER: usize = 16;

pub(crate) fn copy(mut file: File, path: &str, transfers: &Transfers) -> Result<File, Error> {
    // The cause of a fault in a block may quote a value.
    let converted = |batch: Result<RecordBatch, ArrowError>| {
        let rows = batch.and_then(|batch| members(&batch.into()));
        rows.map(RecordBatch::from).map_err(|_| damaged(path))
    };
    parquet::copy(path, transfers, || {
        let mut end = [0; MARKER];
        file.seek(SeekFrom::End(-(MARKER as i64)))
            .and_then(|_| file.read_exact(&mut end))
            .and_then(|()| file.rewind())
            .map_err(|_| damaged(path))?;
        let reader = ReaderBuilder::new().build(BufReader::new(file)).map_err(|error| {
            let advice = "it must be a file of records that do not hold themselves, plain or in deflate, snappy, zstandard or bzip2";
            Error::refused(format!("cannot read {path} as Avro: {error}"), advice)
        })?;
        // The reader would take a file that was cut short for one of fewer blocks.
        if reader.avro_header().sync() != end {
            return Err(damaged(path));
        }
        Ok((converted(Ok(RecordBatch::new_empty(reader.schema())))?.schema(), reader.map(converted)))
    })
}

fn members(record: &StructArray) -> Result<StructArray, ArrowError> {
    let each = record.fields().iter().zip(record.columns()).map(|(field, values)| storable(field, values));
    let (fields, columns): (Vec<_>, Vec<_>) = each.collect::<Result<_, _>>()?;
    StructArray::try_new_with_length(fields.into(), columns, record.nulls().cloned(), record.len())
}

/// The same values, in types that Parquet can name.
fn storable(field: &Field, values: &ArrayRef) -> Result<(FieldRef, ArrayRef), ArrowError> {
    let is_uuid = field.metadata().get("logicalType").is_some_and(|name| name == "uuid");
    let values: ArrayRef = match values.data_type() {
        DataType::FixedSizeBinary(16) if is_uuid => {
            let text = |bytes: &[u8]| uuid::Uuid::from_slice(bytes).unwrap_or_default().to_string();
            Arc::new(values.as_fixed_size_binary().iter().map(|bytes| bytes.map(text)).collect::<StringArray>())
        }
        DataType::Interval(_) => Arc::new(duration(values)?),
        DataType::Union(..) => union(values.as_union())?,
        DataType::Struct(_) => Arc::new(members(values.as_struct())?),
        DataType::List(item) => {
            let (list, (item, items)) = (values.as_list::<i32>(), storable(item, values.as_list::<i32>().values())?);
            Arc::new(ListArray::try_new(item, list.offsets().clone(), items, list.nulls().cloned())?)
        }
        DataType::Map(entry, is_sorted) => {
            let (map, entries) = (values.as_map(), members(values.as_map().entries())?);
            let entry = Arc::new(Field::new(entry.name(), entries.data_type().clone(), false));
            Arc::new(MapArray::try_new(entry, map.offsets().clone(), entries, map.nulls().cloned(), *is_sorted)?)
        }
        _ => Arc::clone(values),
    };
    let is_nullable = field.is_nullable() || matches!(field.data_type(), DataType::Union(..) | DataType::Null);
    Ok((Arc::new(Field::new(field.name(), values.data_type().clone(), is_nullable)), values))
}

/// No one unit holds all three parts.
fn duration(values: &ArrayRef) -> Result<StructArray, ArrowError> {
    let values = values.as_primitive::<IntervalMonthDayNanoType>();
    let parts: [Int64Array; 3] = [
        values.unary(|own| own.months.into()),
        values.unary(|own| own.days.into()),
        values.unary(|own| own.nanoseconds / 1_000_000),
    ];
    let fields = ["months", "days", "milliseconds"].map(|name| Field::new(name, DataType::Int64, true));
    StructArray::try_new(
        Vec::from(fields).into(),
        parts.map(|part| Arc::new(part) as ArrayRef).into(),
        values.nulls().cloned(),
    )
}

/// Text, if each branch is a single value. Otherwise a record with a member for each branch, of which one is set.
fn union(values: &UnionArray) -> Result<ArrayRef, ArrowError> {
    let mut branches = Vec::new();
    for (_, field) in values.fields().iter().filter(|(_, field)| *field.data_type() != DataType::Null) {
        branches.push(storable(field, &arrow_select::union_extract::union_extract(values, field.name())?)?);
    }
    let (fields, columns): (Vec<_>, Vec<_>) =
        branches.into_iter().map(|(field, own)| (Field::clone(&field).with_nullable(true), own)).unzip();
    if fields.iter().any(|field| field.data_type().is_nested()) {
        return Ok(Arc::new(StructArray::try_new_with_length(
            fields.into(),
            columns,
            values.logical_nulls(),
            values.len(),
        )?));
    }
    let options = FormatOptions::new().with_display_error(false);
    let formatters = columns.iter().map(|own| ArrayFormatter::try_new(own, &options)).collect::<Result<Vec<_>, _>>()?;
    let text = |row: usize| {
        columns
            .iter()
            .zip(&formatters)
            .find(|(own, _)| own.is_valid(row))
            .map(|(_, own)| own.value(row).try_to_string())
    };
    Ok(Arc::new((0..values.len()).map(|row| text(row).transpose()).collect::<Result<StringArray, _>>()?))
}
