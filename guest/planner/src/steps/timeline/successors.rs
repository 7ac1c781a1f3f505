//! Spares the commonest partial change every sort. A *successor* is its key's only change in the batch, is no delete,
//! and outranks a live row of which nothing is remembered, or finds none. One join gives its outcome.
//!
//! For example, the live row has `a = x, b = y` at rank 1, and the change sets `b = z` at 2. The outcome has the row
//! `x, z` at 2 with the mask `01`. That row also brings an entry at 1, whose `a` still holds an older change back.

use super::TimelineInputs;
use super::events::{distinct_keys, grouped_keys, of_batch_keys};
use super::names::{IS_DELETE, MEMO, bits, differs, implied_mask, member_names, place, same_key};
use crate::decide::changes::timeline::{ColumnRole, Timeline};
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, all, any, case, clause, coalesce, enclosed, subquery};
use crate::steps::verdicts::Verdict;
use crate::steps::{INCOMING, LIVE};
use crate::stored::change_state::{KIND, MASK};

const IS_LIVE: &str = "_snowplan_is_live";
/// The mask as bits, where finding one does not take longer in a wider table.
const BITS: &str = "_snowplan_bits";
/// Of the outcome: the entry for the live row that a successor follows, as a struct. A row of its own would take a
/// second join.
const FOLLOWED: &str = "_snowplan_followed";
/// A wider query takes long to plan again for each reader.
const MAX_INLINED_COLUMNS: usize = 50;

/// A snapshot's date alone is no change, and a remembered truncate is an event of every key.
pub(crate) fn are_set_apart(inputs: &TimelineInputs, timeline: &Timeline) -> bool {
    timeline.spec.abilities().has_bit_strings
        && timeline.period.is_none()
        && timeline.spec.feed.snapshot.is_none()
        && !timeline.places.is_empty()
        && !timeline.rank.is_empty()
        && !inputs.batch.facts.change_state.as_ref().is_some_and(|header| header.has_truncates)
}

/// Adds `arrived` and `reached`, and for the keys of all other changes `batch_keys`, `changes` and `touched`.
pub(crate) fn add_keys(
    inputs: &TimelineInputs,
    timeline: &Timeline,
    query: &mut Layers,
    batch: &str,
    memory: Option<&str>,
) {
    let same = |other: &str| all(&same_key(timeline, other, INCOMING));
    // Keeping a copy of a typed batch takes longer than reading it five times, and a third of the load's memory.
    let is_typed = inputs.batch.staged().all(|column| inputs.batch.sql_of(column).named.is_empty());
    if is_typed && place(timeline.spec).is_empty() && timeline.members.len() <= MAX_INLINED_COLUMNS {
        query.then_inline("arrived", batch);
    } else {
        query.then("arrived", batch);
    }
    let reached = format!("FROM _snowplan_live AS {LIVE}\nSEMI JOIN arrived AS {INCOMING} ON {}", same(LIVE));
    query.then("reached", &format!("SELECT {LIVE}.*, TRUE AS {IS_LIVE}\n{reached}"));

    let mut from = format!("FROM arrived AS {INCOMING}\nLEFT JOIN reached AS {LIVE} ON {}", same(LIVE));
    let mut reasons = vec![IS_DELETE.to_owned(), format!("NOT {}", differs(timeline, |role| role == ColumnRole::Rank))];
    reasons.extend(timeline.rank.at_least(LIVE, INCOMING));
    if let Some(rows) = memory {
        from.push_str(&format!("\nLEFT JOIN {} AS known ON {}", subquery(rows), same("known")));
        reasons.push(format!("known.{KIND} IS NOT NULL"));
    }
    let (items, groups) = grouped_keys(timeline, INCOMING);
    let repeated = format!(
        "{}\nFROM arrived AS {INCOMING}\n{}\nHAVING COUNT(*) > 1",
        clause("SELECT", &items),
        clause("GROUP BY", &groups)
    );
    let keys: Vec<String> = timeline.keys.iter().map(|key| format!("{INCOMING}.{}", key.name.sql())).collect();
    let others = format!("{repeated}\nUNION ALL\n{}\n{from}\nWHERE {}", clause("SELECT", &keys), any(&reasons));
    query.then("batch_keys", &distinct_keys(timeline, &subquery(&others)));
    query.then("changes", &of_batch_keys(timeline, "arrived"));
    query.then("touched", &of_batch_keys(timeline, "reached"));
}

/// Adds their branch to the outcome, whose first branch selects `items`.
pub(crate) fn outcome(timeline: &Timeline, items: &mut Vec<String>) -> String {
    let mut own = member_names(timeline, "");
    let either = |live: String, new: String| case(None, &[(IS_LIVE.into(), live)], Some(&new));
    let memo = format!("CASE WHEN {MASK} <> {} THEN 'keep' END", implied_mask(timeline, "carried"));
    own.extend([
        either("'update'".into(), "'insert'".into()),
        if are_remembered(timeline) { memo } else { "NULL".into() },
        either(Verdict::Updated.sql(), Verdict::Inserted.sql()),
        "FALSE".into(),
    ]);
    own.extend(place(timeline.spec).iter().chain(&[MASK]).map(|name| (*name).to_owned()));
    if are_remembered(timeline) {
        own.push(FOLLOWED.into());
        items.push(aliased("NULL", FOLLOWED));
    }
    format!("{}\nFROM {} AS carried", clause("SELECT", &own), subquery(&carried(timeline)))
}

/// The entries for the rows that they follow, to go after a query for the outcome's other entries.
pub(crate) fn followed_entries(inputs: &TimelineInputs, timeline: &Timeline) -> Option<String> {
    (are_set_apart(inputs, timeline) && are_remembered(timeline)).then(|| {
        let outcome = inputs.batch.scratch.outcome().sql();
        let items = format!("UNNEST({FOLLOWED}), 'keep' AS {MEMO}, FALSE AS {IS_DELETE}");
        format!("\nUNION ALL BY NAME\nSELECT {items}\nFROM {outcome}\nWHERE {FOLLOWED} IS NOT NULL")
    })
}

fn are_remembered(timeline: &Timeline) -> bool {
    timeline.has_entries() && timeline.remembers_masks
}

/// Each successor, with the cells that it leaves alone filled in.
fn carried(timeline: &Timeline) -> String {
    let mut items = Vec::new();
    items.extend(
        timeline.members.iter().filter(|own| !own.is_cell()).map(|own| format!("{INCOMING}.{}", own.name.sql())),
    );
    for (place, member) in timeline.masked_cells() {
        let name = member.name.sql();
        let (new, mut old) = (format!("{INCOMING}.{name}"), format!("{LIVE}.{name}"));
        if let Some(default) = &member.default {
            old = case(None, &[(IS_LIVE.into(), old)], Some(default));
        }
        let value = if member.is_kept_by_null_alone() {
            coalesce(&[new, old])
        } else {
            case(None, &[(format!("get_bit({BITS}, {}) = 1", place - 1), new)], Some(&old))
        };
        items.push(aliased(&value, &name));
    }
    items.extend([IS_LIVE, MASK].iter().chain(place(timeline.spec)).map(|name| (*name).to_owned()));
    items.extend(are_remembered(timeline).then(|| aliased(&followed(timeline), FOLLOWED)));
    format!(
        "{}\nFROM (SELECT *, {} AS {BITS} FROM arrived) AS {INCOMING}\nANTI JOIN batch_keys ON {}\n\
         LEFT JOIN reached AS {LIVE} ON {}",
        clause("SELECT", &items),
        bits(MASK),
        all(&same_key(timeline, "batch_keys", INCOMING)),
        all(&same_key(timeline, LIVE, INCOMING))
    )
}

/// An entry has no cells. NULL unless the live row still owns one.
fn followed(timeline: &Timeline) -> String {
    let implied = implied_mask(timeline, LIVE);
    let owns_cells = format!("{IS_LIVE} AND bit_count({} & ~{}) > 0", bits(&implied), bits(MASK));
    let names = timeline.members.iter().filter(|member| !member.is_cell()).map(|member| member.name.sql());
    let mut fields: Vec<String> = names.map(|name| format!("{name}: {LIVE}.{name}")).collect();
    fields.push(format!("{MASK}: {implied}"));
    case(None, &[(owns_cells, enclosed('{', &fields, '}'))], None)
}
