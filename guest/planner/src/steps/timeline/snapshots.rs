//! The events that snapshots imply in history. Only their moments are remembered: each says of every key what the
//! table then shows.

use snowplan_model::plan::{Phase, Step};

use super::TimelineInputs;
use super::events::{Event, distinct_keys, grouped_keys, null};
use super::names::{END, IS_DELETE, differs, origin, same_key, same_moment};
use crate::decide::changes::timeline::{ColumnRole, Period, Timeline};
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, all, clause, count_where, list, subquery};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::batch::{faults, snapshots as batch_snapshots};
use crate::steps::verdicts::change_state;
use crate::steps::{INCOMING, LIVE};
use crate::stored::change_state::{AS_OF, KIND, MASK, REJECTED_ENTRY, SNAPSHOT_ENTRY};

const IS_SETTLED: &str = "_snowplan_is_settled";
const SEEN: &str = "_snowplan_seen";

/// Whether [`add_keys`] makes the layer `settled`. An unchanged cell has its value from any earlier version.
pub(crate) fn has_settled_keys(timeline: &Timeline) -> bool {
    timeline.period.is_some() && timeline.spec.feed.snapshot.is_some() && timeline.places.is_empty()
}

/// Adds `batch_moments` and `listed`, and for the keys that may change `changes`, `touched` and `batch_keys`.
pub(crate) fn add_keys(inputs: &TimelineInputs, timeline: &Timeline, query: &mut Layers, batch: &str) {
    query.then("batch_moments", &batch_snapshots::moments(inputs.batch));
    query.then("listed", &batch_snapshots::listed(inputs.batch));
    match &timeline.period {
        Some(period) if has_settled_keys(timeline) => {
            query.then("arrived", batch);
            let is_recent = format!("{END} IS NULL OR {END} >= (SELECT MIN({AS_OF}) FROM batch_moments)");
            query.then("recent", &format!("SELECT *\nFROM _snowplan_live\nWHERE {is_recent}"));
            query.then("settled", &settled(timeline, period));
            for (name, rows) in [("changes", "arrived"), ("touched", "recent")] {
                let same = all(&same_key(timeline, "settled", rows));
                query.then(
                    name,
                    &format!("SELECT {rows}.*\nFROM {rows}\nLEFT JOIN settled ON {same}\nWHERE {IS_SETTLED} IS NULL"),
                );
            }
        }
        _ => {
            query.then("changes", batch);
            query.then("touched", "SELECT *\nFROM _snowplan_live");
        }
    }
    let keys: Vec<String> = timeline.keys.iter().map(|key| key.name.sql()).collect();
    let both = format!("{0} FROM changes\nUNION ALL\n{0} FROM touched", clause("SELECT", &keys));
    query.then("batch_keys", &distinct_keys(timeline, &subquery(&both)));
}

/// Most keys of a lone snapshot only repeat their current version. One join finds them, and spares them every sort.
fn settled(timeline: &Timeline, period: &Period) -> String {
    let from = &period.from;
    let repeats = all(&[
        format!("{LIVE}.{END} IS NULL"),
        format!("{LIVE}.{from} < {INCOMING}.{from}"),
        format!("NOT {INCOMING}.{IS_DELETE}"),
        format!("NOT {}", differs(timeline, |role| role == ColumnRole::Cell)),
    ]);
    let (mut items, groups) = grouped_keys(timeline, INCOMING);
    items.push(format!("TRUE AS {IS_SETTLED}"));
    format!(
        "{}\nFROM arrived AS {INCOMING}\nJOIN recent AS {LIVE} ON {}\nWHERE (SELECT COUNT(*) FROM batch_moments) = 1\n{}\n\
         HAVING {} = COUNT(*)",
        clause("SELECT", &items),
        all(&same_key(timeline, LIVE, INCOMING)),
        clause("GROUP BY", &groups),
        count_where(&repeats),
    )
}

/// A key that is gone stays so, and every key with every moment would be far too many. So a key is looked for only in the
/// snapshots at and just after a time when something is known of it. `marks` is the layer of what is remembered.
pub(crate) fn missing_event(timeline: &Timeline, period: &Period, query: &mut Layers, marks: Option<&str>) -> Event {
    let keys: Vec<String> = timeline.keys.iter().map(|key| key.name.sql()).collect();
    let times =
        [("listed", AS_OF), ("versions", &period.from)].into_iter().chain(marks.map(|own| (own, &*period.from)));
    let known = |(rows, time): (&str, &str)| {
        format!("{} FROM {rows}", clause("SELECT", &[&keys[..], &[aliased(time, SEEN)]].concat()))
    };
    query.then("sightings", &times.map(known).collect::<Vec<_>>().join("\nUNION ALL\n"));

    let both =
        format!("SELECT {SEEN}, NULL AS {AS_OF} FROM sightings\nUNION\nSELECT {AS_OF}, {AS_OF} FROM batch_moments");
    let times =
        format!("SELECT {SEEN}, MAX({AS_OF}) AS {AS_OF}\nFROM {} AS both_kinds\nGROUP BY {SEEN}", subquery(&both));
    let next = timeline.spec.sql.skipping_nulls("LEAD", AS_OF);
    let next = format!(
        "SELECT {SEEN}, {next} OVER (ORDER BY {SEEN} NULLS FIRST) AS {AS_OF}\nFROM {} AS times",
        subquery(&times)
    );
    query.then("to_look_in", &format!("{next}\nUNION ALL\nSELECT {AS_OF}, {AS_OF} FROM batch_moments"));

    let mut is_listed = same_key(timeline, "listed", "sightings");
    is_listed.push(format!("listed.{AS_OF} = to_look_in.{AS_OF}"));
    let items: Vec<String> =
        keys.iter().map(|key| format!("batch_keys.{key}")).chain([format!("to_look_in.{AS_OF}")]).collect();
    let lacking = format!(
        "{}\nFROM sightings\nJOIN batch_keys ON {}\nJOIN to_look_in ON to_look_in.{SEEN} IS NOT DISTINCT FROM sightings.{SEEN}\n\
         LEFT JOIN listed ON {}\nWHERE to_look_in.{AS_OF} IS NOT NULL AND listed.{AS_OF} IS NULL",
        clause("SELECT DISTINCT", &items),
        all(&same_key(timeline, "batch_keys", "sightings")),
        all(&is_listed)
    );
    query.then("lacking", &lacking);
    Event::delete(timeline, origin::MISSING, "lacking", &format!("lacking.{AS_OF}"), "FROM lacking".into())
}

/// A late snapshot ends where the next loaded one starts. Gives the layer that has those moments and the `entries`.
pub(crate) fn add_later_moments(
    inputs: &TimelineInputs,
    timeline: &Timeline,
    query: &mut Layers,
    entries: Option<&'static str>,
) -> Option<&'static str> {
    let (Some(loaded), Some(state), Some(period)) =
        (batch_snapshots::loaded(inputs.batch), inputs.state, &timeline.period)
    else {
        return entries;
    };
    let later =
        format!("FROM {} AS loaded\nJOIN batch_moments ON loaded.{AS_OF} > batch_moments.{AS_OF}", subquery(&loaded));
    let later = match timeline.places.is_empty() && !has_rejects(inputs) {
        true => format!("SELECT MIN(loaded.{AS_OF}) AS {AS_OF}\n{later}\nGROUP BY batch_moments.{AS_OF}"),
        false => format!("SELECT loaded.{AS_OF}\n{later}"),
    };
    query.then("later_moments", &format!("SELECT DISTINCT {AS_OF}\nFROM {} AS later", subquery(&later)));

    let mut names = vec![KIND.to_owned(), MASK.to_owned()];
    let mut items = vec![format!("{SNAPSHOT_ENTRY} AS {KIND}"), format!("CAST(NULL AS VARCHAR) AS {MASK}")];
    for member in timeline.members.iter().filter(|member| state.holds(&member.name)) {
        let name = member.name.sql();
        let value = match member.role {
            ColumnRole::Key { .. } => format!("batch_keys.{name}"),
            _ if name == period.from || period.copied.as_ref() == Some(&name) => {
                format!("CAST(later_moments.{AS_OF} AS {})", timeline.spec.sql.type_name(&member.data_type))
            }
            _ => null(timeline, member),
        };
        items.push(aliased(&value, &name));
        names.push(name);
    }
    let mut implied = format!("{}\nFROM batch_keys\nCROSS JOIN later_moments", clause("SELECT", &items));
    if let Some(rows) = change_state::rows(timeline.spec.sql, state).filter(|_| has_rejects(inputs)) {
        let mut is_rejected = same_key(timeline, "rejected", "batch_keys");
        is_rejected.push(format!("rejected.{KIND} = {REJECTED_ENTRY} AND rejected.{AS_OF} = later_moments.{AS_OF}"));
        let join = format!("LEFT JOIN {} AS rejected ON {}", subquery(&rows), all(&is_rejected));
        implied.push_str(&format!("\n{join}\nWHERE rejected.{KIND} IS NULL"));
    }
    query.then("implied", &implied);
    if entries.is_none() {
        return Some("implied");
    }
    let marks = format!(
        "SELECT implied.*\nFROM implied\nLEFT JOIN entries ON {}\nWHERE entries.{KIND} IS NULL\nUNION ALL\n{}\nFROM entries",
        all(&same_moment(timeline, "entries", "implied")),
        clause("SELECT", &names),
    );
    query.then("marks", &marks);
    Some("marks")
}

/// Whether an earlier snapshot may have had a key only in a row that was rejected.
pub(crate) fn has_rejects(inputs: &TimelineInputs) -> bool {
    inputs.batch.facts.change_state.as_ref().is_some_and(|header| header.has_rejects)
}

/// A snapshot says nothing of such a key, so the values of one that comes late must last beyond it.
pub(crate) fn remember_rejects(inputs: &TimelineInputs, timeline: &Timeline) -> Vec<Step> {
    let (batch, mut steps) = (inputs.batch, Vec::new());
    let (Some(state), Some(moment)) =
        (inputs.state.filter(|state| state.header.has_rejects), batch_snapshots::moment(batch))
    else {
        return steps;
    };
    let table = state.table.sql();
    let mut push = |purpose: &str, sql| {
        steps.push(Step::new(Phase::Publish, purpose, batch.statement(sql).advising(state.advice())))
    };
    if has_rejects(inputs) {
        let moments = subquery(&batch_snapshots::moments(batch));
        let sql = format!("DELETE FROM {table}\nWHERE {KIND} = {REJECTED_ENTRY} AND {AS_OF} IN {moments}");
        push("Forget the rejects of the snapshots that are loaded again", sql);
    }
    if let Some(is_rejected) = faults::any_of(&faults::rejected(batch)) {
        let keys: Vec<String> = timeline.keys.iter().map(|key| key.name.sql()).collect();
        let mut rows = staged_rows::proved(batch, Position::Unneeded, &[]);
        let items = [vec![aliased(&moment, AS_OF)], keys.clone()].concat();
        rows.add("judged", &[aliased(&format!("COALESCE({is_rejected}, FALSE)"), "_snowplan_is_rejected")]);
        rows.reduce("dated", &[items, vec!["_snowplan_is_rejected".into()]].concat(), "");
        let names = [vec![AS_OF.to_owned()], keys].concat();
        let all_rejected =
            format!("{}\nHAVING {} = COUNT(*)", clause("GROUP BY", &names), count_where("_snowplan_is_rejected"));
        let rows = rows.select(&[vec![REJECTED_ENTRY.to_owned()], names.clone()].concat(), &all_rejected);
        push(
            "Remember the keys that were rejected",
            format!("INSERT INTO {table} {}\n{rows}", list(&[vec![KIND.to_owned()], names].concat())),
        );
    }
    steps
}
