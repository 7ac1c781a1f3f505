//! Gives a child's survey its items: its parent's arrays go into a temporary table, as they will in the load.

use snowplan_model::request::Format;

use crate::ask::questions::{Asked, Questions, query};
use crate::ask::scratch::Scratch;
use crate::decide::fields::incoming::{self, Slot};
use crate::sources::{self, items};
use crate::spec::Spec;
use crate::sql::names::quote;
use crate::sql::nested_types;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, subquery};
use crate::sql::types::Shape;
use crate::sql::{FILE, ITEMS};
use crate::stored::facts::{Facts, LiveColumn};
use crate::values::convert::Raw;
use crate::values::unit::Unit;

/// A parent's column of arrays.
#[derive(Clone, Copy)]
pub(super) struct ParentColumn<'p> {
    /// For the engine that reads the arrays.
    pub(super) spec: &'p Spec,
    pub(super) facts: &'p Facts,
    pub(super) name: &'p str,
}

impl ParentColumn<'_> {
    pub(super) fn live(&self) -> Option<&LiveColumn> {
        self.facts.table.live_columns().iter().find(|own| self.spec.fold(&own.name) == self.spec.fold(self.name))
    }

    fn slots(&self) -> Asked<Vec<Slot>> {
        let columns = incoming::resolve(self.spec, self.facts, sources::of(self.spec, self.facts)?.reader.as_ref())?;
        Ok(columns.into_iter().filter(|own| own.key == self.spec.fold(self.name)).flat_map(|own| own.slots).collect())
    }
}

/// Takes the arrays of the parent's live rows if the child's facts say so, and otherwise those of its batch.
pub(super) fn gather(spec: &Spec, parent: ParentColumn, questions: &mut Questions, facts: &Facts) -> Asked<()> {
    let (sql, table) = (spec.sql, Scratch::new(spec, facts).arrays());
    let columns = vec![format!("{FILE} VARCHAR"), format!("{ITEMS} {}", sql.json_type())];
    let mut create =
        query("arrays", "prepare to read the items", NewTable::new(Creation::Temporary, &table, columns).empty(sql));
    create.undo = Some(format!("DROP TABLE IF EXISTS {}", table.sql()));
    let insert = |arrays: String| {
        let (name, is_array) = (sql.literal(items::FILE_NAME), sql.json_is(ITEMS, Shape::Array));
        format!(
            "INSERT INTO {}\nSELECT {name}, {ITEMS}\nFROM {} AS arrays\nWHERE {is_array}",
            table.sql(),
            subquery(&arrays)
        )
    };
    let mut statements = Vec::new();
    if let Some(live) = parent.live().filter(|_| facts.reads_live_rows) {
        let held = quote(parent.facts.table.held_name(&live.name));
        let array = aliased(&Raw::Native(sql.parse_type(&live.data_type)).as_json(sql, &held), ITEMS);
        statements.push(insert(format!("SELECT {array}\nFROM {}", parent.facts.table.name(parent.spec).sql())).into());
    } else if !spec.starts_over {
        let (reader, slots) = (sources::of(parent.spec, parent.facts)?.reader, parent.slots()?);
        for file_set in reader.file_sets(parent.facts) {
            for (slot, value) in
                slots.iter().filter_map(|slot| Some((slot, slot.value(parent.spec, reader.as_ref(), &file_set)?)))
            {
                let is_quoted = slot.spelling.unit == Some(Unit::JsonText) || slot.spelling.are_cells;
                let json = if is_quoted {
                    Raw::Text.as_json(sql, &slot.raw.text(sql, &value))
                } else {
                    slot.raw.as_json(sql, &value)
                };
                let scan = reader.scan(questions, &file_set);
                statements.push(scan.statement(parent.spec, insert(scan.select(&[aliased(&json, ITEMS)], None))));
            }
        }
    }
    let fills =
        statements.into_iter().zip(0..).map(|(own, number)| query(format!("arrays-{number}"), "read the arrays", own));
    questions.ask_all([create].into_iter().chain(fills).collect()).map(drop)
}

/// Keeps what the parent's files know of the items' types.
pub(super) fn note_types(spec: &Spec, parent: ParentColumn, facts: &mut Facts) -> Asked<()> {
    let fields =
        parent.slots()?.into_iter().flat_map(|slot| slot.fields).map(|(at, field)| (&parent.facts.layouts[at], field));
    let (mut types, mut is_typed) = (Vec::new(), false);
    for (layout, field) in fields {
        is_typed |= !layout.format.is_text();
        types.push(
            layout.fields[field].data_type.as_ref().or(parent.facts.stored_types.get(&parent.spec.fold(parent.name))),
        );
    }
    types.dedup();
    for layout in &mut facts.layouts {
        // A stage's reader keeps dates and times inside a value.
        if is_typed && !spec.abilities().is_embedded {
            layout.format = Format::Parquet;
        }
        let [Some(array)] = types[..] else { continue };
        for (field, item) in layout.fields.iter().zip(nested_types::item(array).into_iter().cycle()) {
            let stored = nested_types::at(item, field.keys()).or((field.name == items::VALUE).then_some(item));
            facts.stored_types.extend(stored.map(|own| (spec.key_of_field(&field.name), own.into())));
        }
    }
    Ok(())
}

pub(super) fn drop_arrays(spec: &Spec, questions: &mut Questions, facts: &Facts) -> Asked<()> {
    let sql = format!("DROP TABLE IF EXISTS {}", Scratch::new(spec, facts).arrays().sql());
    questions.ask(query("drop", "finish reading the items", sql)).map(drop)
}

/// Adds to the facts of a child's batch those of its parent's live rows, so that one reading suits the items of both.
pub(super) fn absorb(facts: &mut Facts, live: Facts) {
    facts.reads_live_rows |= live.reads_live_rows;
    match (facts.layouts.first_mut(), live.layouts.into_iter().next()) {
        (Some(layout), Some(other)) => {
            for field in other.fields {
                match layout.fields.iter_mut().find(|own| own.keys() == field.keys()) {
                    Some(own) => own.is_flattened &= field.is_flattened,
                    None => layout.fields.push(field),
                }
            }
            layout.long_numbers |= other.long_numbers;
            layout.notations.extend(other.notations);
            facts.stored_types.clear();
        }
        (None, Some(other)) => (facts.layouts, facts.files) = (vec![other], live.files),
        (_, None) => {}
    }
    for (key, profile) in live.profiles {
        facts.profiles.entry(key).or_default().absorb(profile);
    }
    for (key, needed) in live.outgrown {
        facts.outgrown.entry(key).and_modify(|own| *own = needed.max(*own)).or_insert(needed);
    }
    for (key, seen) in live.json_numbers {
        facts.json_numbers.entry(key).and_modify(|own| *own = seen.max(*own)).or_insert(seen);
    }
    for (key, needed) in live.finer {
        let own = facts.finer.entry(key).or_default();
        (own.scale, own.has_offset) = (own.scale.max(needed.scale), own.has_offset || needed.has_offset);
    }
    facts.hindrances.extend(live.hindrances);
    facts.table.pinned.extend(live.table.pinned);
    facts.table.rebuild = facts.table.rebuild.take().or(live.table.rebuild);
    facts.children.iter_mut().zip(live.children).for_each(|(own, live)| absorb(own, live));
}
