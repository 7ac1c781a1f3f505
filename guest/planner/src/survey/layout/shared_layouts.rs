//! Gives files that are read alike one layout.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use snowplan_model::protocol::text::FieldStats;
use snowplan_model::request::Format;

use crate::base::limits::MAX_COLUMNS;
use crate::spec::Spec;
use crate::stored::facts::{Field, Layout, TableFacts};

/// Files that follow each other and have one layout, which may have thousands of fields. None if they hold no record.
#[derive(Serialize, Deserialize)]
pub(crate) struct Neighbours {
    pub(crate) layout: Option<Layout>,
    pub(crate) files: usize,
}

impl Neighbours {
    pub(crate) fn one(layout: Option<Layout>) -> Self {
        Self { layout, files: 1 }
    }

    pub(crate) fn push(all: &mut Vec<Self>, layout: Option<Layout>) {
        match all.last_mut() {
            Some(last) if last.layout == layout => last.files += 1,
            _ => all.push(Self::one(layout)),
        }
    }
}

/// Finds or adds the layout. JSON files whose keys differ can still be read by one statement, so they share one.
pub(crate) fn intern(spec: &Spec, table: &TableFacts, layouts: &mut Vec<Layout>, layout: Layout) -> usize {
    let last = layouts.len().saturating_sub(1);
    if let Some(known) =
        layouts.last_mut().filter(|known| known.format == Format::Json && layout.format == Format::Json)
    {
        let names = |layout: &Layout| layout.fields.iter().map(|field| field.name.clone()).collect::<BTreeSet<_>>();
        let (ours, theirs) = (names(known), names(&layout));
        let folded: BTreeSet<String> = ours.union(&theirs).map(|name| spec.key_of_field(name)).collect();
        if folded.len() == ours.union(&theirs).count()
            && folded.len() <= MAX_COLUMNS
            && are_akin(spec, table, &ours, &theirs)
            && (&known.options, known.needs_copy) == (&layout.options, layout.needs_copy)
        {
            known.fields.iter_mut().for_each(|field| field.partial |= !theirs.contains(&field.name));
            let stats: BTreeMap<&String, &FieldStats> =
                layout.fields.iter().filter_map(|field| Some((&field.name, field.stats.as_ref()?))).collect();
            known.fields.iter_mut().for_each(|field| absorb(&mut field.stats, stats.get(&field.name).copied()));
            known.objects_only &= layout.objects_only;
            known.arrays.extend(layout.arrays);
            let added = layout.fields.into_iter().filter(|field| !ours.contains(&field.name));
            known.fields.extend(added.map(|field| Field { partial: true, ..field }));
            known.long_numbers |= layout.long_numbers;
            return last;
        }
    }
    let Some(at) = layouts.iter().rposition(|known| is_read_alike(known, &layout)) else {
        layouts.push(layout);
        return layouts.len() - 1;
    };
    let known = &mut layouts[at];
    known.gapless &= layout.gapless;
    known
        .fields
        .iter_mut()
        .zip(&layout.fields)
        .for_each(|(field, other)| absorb(&mut field.stats, other.stats.as_ref()));
    at
}

/// A file that is foreign to the table, or to the files before it, keeps its own layout, by which it is refused.
fn are_akin(spec: &Spec, table: &TableFacts, ours: &BTreeSet<String>, theirs: &BTreeSet<String>) -> bool {
    if ours == theirs {
        return true;
    }
    let live: BTreeSet<String> = table.live_columns().iter().map(|column| spec.fold(&column.name)).collect();
    match [ours, theirs].map(|names| names.iter().any(|name| live.contains(&spec.fold(name)))) {
        [true, true] => true,
        [false, false] => !ours.is_disjoint(theirs) || ours.is_empty() || theirs.is_empty(),
        _ => false,
    }
}

pub(super) fn is_read_alike(a: &Layout, b: &Layout) -> bool {
    let reading =
        |own: &Layout| (own.format, own.width, own.skip_records, own.long_numbers, own.needs_copy, own.objects_only);
    let is_same = |(a, b): (&Field, &Field)| {
        (&a.name, &a.column, &a.data_type, a.storage, a.partial)
            == (&b.name, &b.column, &b.data_type, b.storage, b.partial)
    };
    (reading(a), a.row_rules, &a.options, a.fields.len()) == (reading(b), b.row_rules, &b.options, b.fields.len())
        && a.sheet == b.sheet
        && a.fields.iter().zip(&b.fields).all(is_same)
}

fn absorb(stats: &mut Option<FieldStats>, other: Option<&FieldStats>) {
    if let (Some(stats), Some(other)) = (stats, other) {
        stats.absorb(other);
    }
}
