//! Makes fields of the members of objects, one level at a time: all of them for `flatten`, and those that hold a child's
//! arrays.

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::PlainKind;
use snowplan_model::request::Format;

use crate::ask::questions::{Asked, Questions, query};
use crate::base::advice;
use crate::base::limits::MEMBER_COLUMNS;
use crate::sources::{self, BatchSource, Feed};
use crate::spec::Spec;
use crate::sql::nested_types;
use crate::stored::facts::{Facts, Field, Storage};
use crate::values::convert::Raw;

/// What one field of a layout holds.
#[derive(Default)]
struct Contents {
    members: Vec<Field>,
    /// Values that are neither objects nor null.
    has_others: bool,
}

/// Unpacks the fields that are `level` keys from the record. False if there were none to unpack.
pub(crate) fn flatten(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &mut Facts,
    level: usize,
) -> Asked<bool> {
    let mut found = look_into(spec, source, questions, facts, level)?;
    let name = |(layout, at): &(usize, usize)| spec.fold(&facts.layouts[*layout].fields[*at].name);
    let are_mixed: BTreeSet<String> =
        found.iter().filter(|(_, own)| own.has_others).map(|(place, _)| name(place)).collect();
    let known = known_names(spec, facts);
    let live: BTreeSet<String> = facts.table.column_names().into_iter().map(|name| spec.fold(name)).collect();
    for (number, layout) in facts.layouts.iter_mut().enumerate() {
        let names: BTreeSet<String> = layout.fields.iter().map(|field| spec.key_of_field(&field.name)).collect();
        let mut fields = Vec::new();
        for (at, mut field) in std::mem::take(&mut layout.fields).into_iter().enumerate() {
            let Some(Contents { mut members, has_others }) = found.remove(&(number, at)) else {
                fields.push(field);
                continue;
            };
            let key = spec.key_of_field(&field.name);
            field.has_objects = !members.is_empty();
            field.is_flattened = !are_mixed.contains(&spec.fold(&field.name)) && !known.contains(&key);
            if field.has_objects || (field.is_flattened && !has_others) {
                members.extend(unseen_members(spec, &live, &names, &field, &members));
            }
            layout.is_dense &= members.is_empty();
            fields.push(field);
            fields.extend(members);
        }
        layout.fields = fields;
    }
    refuse_too_many(spec, facts)?;
    Ok(facts.layouts.iter().flat_map(|layout| &layout.fields).any(|field| field.path.len() > level))
}

/// Adds the members that `[[children]]` name.
pub(crate) fn add_arrays(spec: &Spec, facts: &mut Facts) {
    for path in spec.columns.iter().filter_map(|column| column.items_at.as_ref()) {
        let Some((first, rest)) = path.split_first() else { continue };
        for layout in facts.layouts.iter_mut().filter(|layout| layout.format != Format::Csv) {
            if let Some(object) = layout.fields.iter().find(|field| field.keys() == [first.clone()])
                && layout.fields.iter().all(|field| field.path != *path)
            {
                layout.fields.push(member(object, rest));
                layout.is_dense = false;
            }
        }
    }
}

/// By the number of each layout and field that may hold objects.
fn look_into(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &Facts,
    level: usize,
) -> Asked<BTreeMap<(usize, usize), Contents>> {
    let (mut found, mut asked, mut places) = (BTreeMap::new(), Vec::new(), Vec::new());
    for file_set in source.reader.file_sets(facts).iter().filter(|own| own.layout.format != Format::Csv) {
        let (layout, mut values, mut own) = (file_set.layout, Vec::new(), Vec::new());
        let is_open = |at: &usize| layout.fields[*at].keys().len() == level && !stays_whole(spec, &layout.fields[*at]);
        let open: Vec<usize> = (0..layout.fields.len()).filter(is_open).collect();
        for (at, value) in
            open.iter().zip(source.reader.values(layout, &open.iter().map(|at| Feed::Field(*at)).collect::<Vec<_>>()))
        {
            let (field, place) = (&layout.fields[*at], (file_set.layout_index(), *at));
            let kinds = field.stats.as_ref().map(|stats| &stats.kinds);
            let contents = match field.data_type.as_deref().and_then(nested_types::members) {
                Some(members) => Contents {
                    members: members.into_iter().map(|(key, _)| member(field, &[key])).collect(),
                    has_others: false,
                },
                None if kinds.is_some_and(|kinds| !kinds.contains(PlainKind::Nested)) => {
                    Contents { members: Vec::new(), has_others: kinds.is_some_and(|kinds| !kinds.is_empty()) }
                }
                None if matches!(value.raw, Raw::Json { .. }) => {
                    values.push(value.sql);
                    own.push(place);
                    Contents::default()
                }
                None => Contents { members: Vec::new(), has_others: !has_no_type(field) },
            };
            found.insert(place, contents);
        }
        if !values.is_empty() {
            let scan = source.reader.scan(questions, file_set);
            let statement = scan.statement(spec, sources::keys_of(spec, &scan, &values));
            asked.push(query(format!("members-{}", asked.len()), "find the members of the objects", statement));
            places.push(own);
        }
    }
    let mut seen = BTreeSet::new();
    for (reply, places) in questions.ask_all(asked)?.iter().zip(places) {
        for row in reply.rows() {
            let place = places.get(usize::try_from(row.number("path")).unwrap_or(usize::MAX));
            let Some((place, contents)) = place.and_then(|place| Some((place, found.get_mut(place)?))) else {
                continue;
            };
            let object = &facts.layouts[place.0].fields[place.1];
            if row.number("repeated_keys") > 0 {
                let message = format!("an object in {} has the same key twice", object.name);
                return Err(Refusal::data(message, "keep one of the two values").into());
            }
            contents.has_others |= row.number("not_objects") > 0;
            let key = row.get("field").map(String::from).filter(|key| seen.insert((*place, key.clone())));
            contents.members.extend(key.map(|key| member(object, &[key])));
        }
    }
    Ok(found)
}

/// As a frame's column of nothing but None has.
fn has_no_type(field: &Field) -> bool {
    field.data_type.as_deref() == Some("\"NULL\"")
}

fn stays_whole(spec: &Spec, field: &Field) -> bool {
    spec.declared(&spec.key_of_field(&field.name)).is_some_and(|own| own.data_type.is_some() || own.items_at.is_some())
}

fn member(object: &Field, keys: &[String]) -> Field {
    let path = [object.keys(), keys].concat();
    // Read in parts, a timestamp is not of the type that the schema names.
    let is_as_named = !matches!(object.storage, Some(Storage::Int96 { has_nanos: true, .. }));
    let data_type = object.data_type.as_deref().and_then(|own| nested_types::at(own, keys)).filter(|_| is_as_named);
    let may_be = |name: &str| data_type.is_none_or(|own| own.contains(name));
    let storage = object.storage.filter(|own| match own {
        Storage::WideDecimal => may_be("DOUBLE"),
        Storage::Count => may_be("BIGINT"),
        Storage::Int96 { .. } => false,
    });
    Field {
        name: path.join("_"),
        path,
        data_type: data_type.map(String::from),
        storage,
        partial: object.partial,
        ..Field::default()
    }
}

/// The folded names of the columns that the table has or the request names. Such a field is loaded whole in any case.
fn known_names(spec: &Spec, facts: &Facts) -> BTreeSet<String> {
    let named = spec.keys.iter().chain(&spec.rank).chain(spec.target_columns.iter().flatten());
    let named = named.chain(spec.deletes.iter().map(|own| &own.column)).chain(spec.columns.iter().map(|own| &own.name));
    named.map(String::as_str).chain(facts.table.column_names()).map(|name| spec.fold(name)).collect()
}

/// A null object has no members to find, and must empty the columns that earlier ones have filled.
fn unseen_members(
    spec: &Spec,
    live: &BTreeSet<String>,
    fields: &BTreeSet<String>,
    object: &Field,
    found: &[Field],
) -> Vec<Field> {
    let start = |field: &Field| format!("{}_", spec.fold(&field.name).trim_end_matches('_'));
    let is_another = |key: &&String| {
        let is_its_own =
            spec.declared(key).is_some_and(|own| !own.takes_a_field() || own.from.is_some() || own.items_at.is_some());
        let longer = fields.iter().filter(|own| own.len() >= start(object).len());
        is_its_own
            || spec.works_out(key)
            || longer.into_iter().any(|own| *own == **key || key.starts_with(&format!("{own}_")))
            || found.iter().any(|own| spec.key_of_field(&own.name) == **key || key.starts_with(&start(own)))
    };
    let keys = live.iter().filter(|key| key.starts_with(&start(object))).filter(|key| !is_another(key));
    keys.map(|key| Field { name: key.clone(), ..member(object, &[key[start(object).len()..].into()]) }).collect()
}

fn refuse_too_many(spec: &Spec, facts: &Facts) -> Result<(), Refusal> {
    let members = facts.layouts.iter().flat_map(|layout| &layout.fields).filter(|field| field.is_member());
    let mut objects: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for field in members {
        objects.entry(field.path[..field.path.len() - 1].join("_")).or_default().insert(&field.name);
    }
    let Some((widest, _)) = objects.iter().max_by_key(|(_, members)| members.len()) else { return Ok(()) };
    if objects.values().map(BTreeSet::len).sum::<usize>() <= MEMBER_COLUMNS {
        return Ok(());
    }
    let message = format!("flatten would make more than {MEMBER_COLUMNS} columns, the most of them of {widest}");
    Err(Refusal::data(
        message,
        format!("to keep it whole {}", advice::set(&["columns", spec.written_name(widest)], "type", "variant")),
    ))
}
