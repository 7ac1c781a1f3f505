//! The rows as an Arrow stream. They are read twice: the first time settles the types.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, RecordBatch, RecordBatchIterator, RecordBatchReader, StringArray, StructArray,
};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema, TimeUnit};
use snowplan_model::plan::{ListedColumn, ListedType};

use super::Diff;
use super::listed::{ListedRow, ORIGINS};
use crate::error::Error;

type Side = fn(&ListedRow) -> Option<&[Option<String>]>;
const SIDES: [(&str, Side); 3] =
    [("key", |row| Some(row.either())), ("before", |row| row.before.as_deref()), ("after", |row| row.after.as_deref())];

pub(super) fn reader(diff: &Diff) -> Result<Box<dyn RecordBatchReader + Send>, Error> {
    let columns = &diff.listed.listing().columns;
    let mut fitting: Vec<Vec<DataType>> = columns.iter().map(|column| candidates(column.data_type)).collect();
    for page in diff.listed.read_pages() {
        let page = page?;
        for (at, types) in fitting.iter_mut().enumerate() {
            let cells = || SIDES[1..].iter().flat_map(|(_, side)| cells(&page, *side, at));
            types.retain(|to| cells().flatten().all(|text| keeps_digits(text, to)) && typed(cells(), to).is_ok());
        }
    }
    let types: Vec<DataType> =
        fitting.into_iter().map(|types| types.into_iter().next().unwrap_or(DataType::Utf8)).collect();
    let (schema, pages, diff) =
        (batch(diff, &types, &[]).map_err(Error::internal)?.schema(), diff.listed.read_pages(), diff.clone());
    let batches =
        pages.map(move |page| batch(&diff, &types, &page.map_err(|error| ArrowError::ExternalError(error.into()))?));
    Ok(Box::new(RecordBatchIterator::new(batches, schema)))
}

/// Narrowest first. Text is the last resort.
fn candidates(data_type: ListedType) -> Vec<DataType> {
    let units = [TimeUnit::Microsecond, TimeUnit::Nanosecond];
    match data_type {
        ListedType::Boolean => vec![DataType::Boolean],
        ListedType::Number(0) => vec![DataType::Int64, DataType::Decimal128(38, 0)],
        ListedType::Number(scale) => {
            i8::try_from(scale).map(|scale| DataType::Decimal128(38, scale)).into_iter().collect()
        }
        ListedType::Float => vec![DataType::Float64],
        ListedType::Binary => vec![DataType::Binary],
        ListedType::Date => vec![DataType::Date32],
        ListedType::Time => units.map(DataType::Time64).into(),
        ListedType::Timestamp => units.map(|unit| DataType::Timestamp(unit, None)).into(),
        ListedType::Instant => units.map(|unit| DataType::Timestamp(unit, Some("+00:00".into()))).into(),
        ListedType::Text | ListedType::Json => Vec::new(),
    }
}

pub(super) fn origin_type(name: &str) -> ListedType {
    if ["record", "line"].contains(&name) { ListedType::Number(0) } else { ListedType::Text }
}

/// Arrow's cast would cut a fraction of a second short.
fn keeps_digits(text: &str, to: &DataType) -> bool {
    let digits = || text.split_once('.').map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
    !matches!(to, DataType::Time64(TimeUnit::Microsecond) | DataType::Timestamp(TimeUnit::Microsecond, _))
        || digits() <= 6
}

fn cells(page: &[ListedRow], side: Side, at: usize) -> impl Iterator<Item = Option<&str>> {
    page.iter().map(move |row| side(row)?.get(at)?.as_deref())
}

fn typed<'c>(cells: impl Iterator<Item = Option<&'c str>>, to: &DataType) -> Result<ArrayRef, ArrowError> {
    if *to == DataType::Binary {
        let bytes = cells.map(|cell| cell.map(hex::decode).transpose()).collect::<Result<BinaryArray, _>>();
        return Ok(Arc::new(bytes.map_err(|error| ArrowError::CastError(error.to_string()))?));
    }
    cast_with_options(&cells.collect::<StringArray>(), to, &CastOptions { safe: false, ..CastOptions::default() })
}

fn batch(diff: &Diff, types: &[DataType], page: &[ListedRow]) -> Result<RecordBatch, ArrowError> {
    let mut arrays = vec![
        ("table", typed(page.iter().map(|_| Some(diff.table.as_str())), &DataType::Utf8)?),
        ("action", typed(page.iter().map(|row| Some(row.action.as_str())), &DataType::Utf8)?),
    ];
    for (name, side) in SIDES {
        let is_wanted = |(_, (column, _)): &(usize, (&ListedColumn, &DataType))| name != "key" || column.is_key;
        let (mut fields, mut children) = (Vec::new(), Vec::new());
        for (at, (column, to)) in diff.listed.listing().columns.iter().zip(types).enumerate().filter(is_wanted) {
            fields.push(Field::new(&column.name, to.clone(), true));
            children.push(typed(cells(page, side, at), to)?);
        }
        // Not every reader takes a struct of no fields.
        if fields.is_empty() {
            arrays.push((name, typed(page.iter().map(|_| None), &DataType::Utf8)?));
            continue;
        }
        let present = page.iter().map(|row| side(row).is_some()).collect();
        arrays.push((name, Arc::new(StructArray::try_new(Fields::from(fields), children, Some(present))?)));
    }
    for (at, name) in ORIGINS.into_iter().enumerate().filter(|_| diff.is_story()) {
        let to = candidates(origin_type(name)).into_iter().next().unwrap_or(DataType::Utf8);
        arrays.push((name, typed(page.iter().map(|row| row.origin[at].as_deref()), &to)?));
    }
    let fields: Vec<Field> =
        arrays.iter().map(|(name, array)| Field::new(*name, array.data_type().clone(), true)).collect();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays.into_iter().map(|(_, array)| array).collect())
}
