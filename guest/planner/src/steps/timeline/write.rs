//! Sets moments against what is stored, and writes the difference to the table and to its memory.

use std::collections::BTreeSet;

use snowplan_model::plan::{Hazard, Phase, Step};

use super::names::{END, IS_DELETE, MEMO, START, member_names, place, same_key, same_moment, start, stored_mask};
use super::{TimelineInputs, events, snapshots, successors, truncations};
use crate::decide::changes::timeline::{ColumnRole, Period, Timeline};
use crate::decide::strategy::can_swap;
use crate::decide::target::Target;
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, all, any, case, clause, coalesce, indent, list, subquery};
use crate::steps::part::Part;
use crate::steps::verdicts::{ACTION, VERDICT, Verdict};
use crate::steps::{INCOMING, LIVE, writing};
use crate::stored::change_state::{
    DELETE_ENTRY, KIND, MASK, REJECTED_ENTRY, ROW_ENTRY, SNAPSHOT_ENTRY, TRUNCATE_ENTRY, Terms,
};

/// Of a judged moment: what its entry says so far.
const HAS_ENTRY: &str = "_snowplan_has_entry";
pub(crate) const WAS_DELETE: &str = "_snowplan_was_delete";
const OLD_MASK: &str = "_snowplan_old_set";

/// Adds the layer `judged`: the `moments` with `items` from their live rows, and with their entries.
pub(crate) fn judge(
    inputs: &TimelineInputs,
    timeline: &Timeline,
    query: &mut Layers,
    moments: &str,
    mut items: Vec<String>,
    live: &str,
) {
    items.insert(0, format!("{INCOMING}.*"));
    let mut from = format!("FROM {moments} AS {INCOMING}\n{live}");
    if events::reads_entries(inputs, timeline) {
        from.push_str(&format!("\nLEFT JOIN entries ON {}", all(&same_moment(timeline, "entries", INCOMING))));
        items.push(format!("entries.{KIND} IS NOT NULL AS {HAS_ENTRY}"));
        items.push(format!("COALESCE(entries.{KIND} = {DELETE_ENTRY}, FALSE) AS {WAS_DELETE}"));
        if !timeline.places.is_empty() {
            items.push(aliased(&stored_mask(timeline, "entries"), OLD_MASK));
        }
    }
    query.then("judged", &format!("{}\n{from}", clause("SELECT", &items)));
}

/// The moments that are written, forgotten or counted.
pub(crate) fn outcome(
    inputs: &TimelineInputs,
    timeline: &Timeline,
    mut query: Layers,
    is_remembered: &str,
    verdict: &str,
) -> String {
    let mut memo = "CAST(NULL AS VARCHAR)".to_owned();
    if events::reads_entries(inputs, timeline) {
        let mut is_news = vec![format!("NOT {HAS_ENTRY}"), format!("{WAS_DELETE} <> {IS_DELETE}")];
        if !timeline.places.is_empty() && timeline.remembers_masks {
            is_news.push(format!("({OLD_MASK} IS DISTINCT FROM {MASK})"));
        }
        let keep = format!("CASE WHEN {} THEN 'keep' END", any(&is_news));
        memo = case(None, &[(is_remembered.into(), keep), (HAS_ENTRY.into(), "'forget'".into())], None);
    } else if timeline.has_entries() {
        memo = case(None, &[(is_remembered.into(), "'keep'".into())], None);
    }
    query.add("decided", &[aliased(&memo, MEMO), aliased(verdict, VERDICT)]);
    query.keep(format!("COALESCE({ACTION}, {MEMO}, {VERDICT}) IS NOT NULL"));

    let mut items = member_names(timeline, "");
    items.extend([ACTION, MEMO, VERDICT, IS_DELETE].map(String::from));
    items.extend(place(timeline.spec).iter().map(|name| (*name).to_owned()));
    if let Some(period) = &timeline.period {
        items.extend(period.clock().map(|_| START.into()));
        items.push(END.into());
    }
    if !timeline.places.is_empty() {
        items.push(MASK.into());
    }
    let mut other = String::new();
    if snapshots::has_settled_keys(timeline) {
        let unchanged: Vec<String> =
            items.iter().map(|name| if name == VERDICT { Verdict::Unchanged.sql() } else { "NULL".into() }).collect();
        other = format!("UNION ALL\n{}\nFROM settled", clause("SELECT", &unchanged));
    } else if successors::are_set_apart(inputs, timeline) {
        other = format!("UNION ALL\n{}", successors::outcome(timeline, &mut items));
    }
    if !timeline.spec.abilities().has_enums {
        return query.select(&items, &other);
    }
    query.reduce("outcome", &items, &other);
    query.select(&[format!("* REPLACE {}", list(&as_enums()))], "")
}

/// Every later statement filters by these columns, which takes twice as long if they are text.
fn as_enums() -> [String; 3] {
    let verdicts: Vec<String> = Verdict::COUNTED.iter().chain(&[Verdict::Unchanged]).map(|own| own.sql()).collect();
    [(ACTION, "'insert', 'update', 'delete'"), (MEMO, "'keep', 'forget'"), (VERDICT, &verdicts.join(", "))]
        .map(|(name, words)| aliased(&format!("CAST({name} AS ENUM({words}))"), name))
}

pub(crate) fn publish(inputs: &TimelineInputs, timeline: &Timeline, part: &mut Part) {
    if let Some(period) = &timeline.period
        && let Some(rank) = &period.copied
        && inputs.target.is_kept()
        && !inputs.batch.facts.change_state.iter().flat_map(|held| &held.terms).any(Terms::keeps_versions)
    {
        let sql = format!(
            "UPDATE {0}\nSET {1} = {rank}\nWHERE {1} IS NULL AND {rank} IS NOT NULL",
            inputs.target.name.sql(),
            period.from
        );
        part.push(writing(inputs.target, "Start each row that has no history yet at its rank", sql));
    }
    if let Some(Period { to, open_end: Some(end), .. }) = timeline.period.as_ref().filter(|_| inputs.target.is_kept()) {
        let sql = format!("UPDATE {}\nSET {to} = {end}\nWHERE {to} IS NULL", inputs.target.name.sql());
        part.push(writing(inputs.target, "Give every current version the open end", sql));
    }
    part.extend(rows(inputs, timeline));
}

pub(crate) fn remember(inputs: &TimelineInputs, timeline: &Timeline, part: &mut Part) {
    part.extend(snapshots::remember_rejects(inputs, timeline));
    if timeline.has_entries() {
        part.extend(entries(inputs, timeline));
        part.extend(truncations::remember(inputs, timeline));
    }
}

fn rows(inputs: &TimelineInputs, timeline: &Timeline) -> Vec<Step> {
    let mut written = Vec::new();
    for member in &timeline.members {
        let is_fixed = member.role == ColumnRole::Key { is_normalised: false };
        let name = member.name.sql();
        let value = timeline.period.as_ref().filter(|period| period.from == name).map_or(name.as_str(), start);
        written.push((name.clone(), format!("{INCOMING}.{value}"), is_fixed));
    }
    let mut matches = same_key(timeline, LIVE, INCOMING);
    if let Some(period) = &timeline.period {
        let ends: Vec<String> = [format!("{INCOMING}.{END}")].into_iter().chain(period.open_end.clone()).collect();
        written.push((period.to.clone(), coalesce(&ends), false));
        let mut same_rank = timeline.rank.equal(LIVE, INCOMING);
        if let (Some(rank), Some(first)) = (&period.copied, same_rank.get_mut(period.place)) {
            let from = &period.from;
            let [one, other] = if period.clock().is_some() { [rank, from] } else { [from, rank] };
            *first = format!("(COALESCE({LIVE}.{one}, {LIVE}.{other}) IS NOT DISTINCT FROM {INCOMING}.{from})");
        }
        matches.extend(same_rank);
    }
    let merge = Difference { table: inputs.target.name.sql(), action: ACTION, removal: "'delete'", matches, written };
    let purpose =
        if timeline.period.is_some() { "Open, close and correct versions" } else { "Write the rows that differ" };
    let (step, insertion) = if is_swapped(inputs.target, timeline) {
        let [removal, insertion] = merge.swap(inputs, timeline);
        (
            writing(inputs.target, "Take out the rows that change", removal),
            Some(writing(inputs.target, "Put in their new versions, and the new keys", insertion)),
        )
    } else {
        (writing(inputs.target, purpose, merge.sql(inputs, "")), None)
    };
    let step = if !inputs.target.is_kept() {
        step
    } else if timeline.period.is_some() {
        step.hazard(Hazard::RewritesHistory)
    } else if inputs.batch.rule.deletes_hard()
        || !timeline.is_soft && events::reads_entries(inputs, timeline) && timeline.spec.deletes.is_some()
    {
        step.hazard(Hazard::DeletesRows)
    } else {
        step
    };
    [step].into_iter().chain(insertion).collect()
}

/// As [`Strategy::Swap`](crate::decide::strategy::Strategy::Swap) does, where the outcome has whole rows.
fn is_swapped(target: &Target, timeline: &Timeline) -> bool {
    let members: BTreeSet<&str> = timeline.members.iter().map(|member| member.name.as_str()).collect();
    let is_whole = target.live.live_columns().iter().all(|own| own.generated || members.contains(own.name.as_str()));
    timeline.period.is_none() && target.is_kept() && can_swap(target) && is_whole
}

fn entries(inputs: &TimelineInputs, timeline: &Timeline) -> Option<Step> {
    let state = inputs.state?;
    let kind = case(None, &[(format!("{INCOMING}.{IS_DELETE}"), DELETE_ENTRY.into())], Some(ROW_ENTRY));
    let mask = if timeline.places.is_empty() || !timeline.remembers_masks {
        "NULL".into()
    } else {
        format!("{INCOMING}.{MASK}")
    };
    let mut written = vec![(KIND.to_owned(), kind, false), (MASK.to_owned(), mask, false)];
    for member in timeline.members.iter().filter(|member| state.holds(&member.name) && !member.is_cell()) {
        let is_fixed = matches!(member.role, ColumnRole::Key { .. });
        written.push((member.name.sql(), format!("{INCOMING}.{}", member.name.sql()), is_fixed));
    }
    let mut matches = same_moment(timeline, LIVE, INCOMING);
    matches.push(format!("{LIVE}.{KIND} <> {SNAPSHOT_ENTRY}"));
    if state.header.has_rejects {
        matches.push(format!("{LIVE}.{KIND} <> {REJECTED_ENTRY}"));
    }
    if state.header.has_truncates {
        matches.push(format!("{LIVE}.{KIND} <> {TRUNCATE_ENTRY}"));
    }
    let merge = Difference { table: state.table.sql(), action: MEMO, removal: "'forget'", matches, written };
    let followed = successors::followed_entries(inputs, timeline).unwrap_or_default();
    let statement = inputs.batch.statement(merge.sql(inputs, &followed)).advising(state.advice());
    Some(Step::new(Phase::Publish, "Remember the changes that the table does not show", statement))
}

/// Carries out one of the outcome's two columns of actions.
struct Difference {
    table: String,
    action: &'static str,
    removal: &'static str,
    matches: Vec<String>,
    /// Each column, its value, and whether a match has that already.
    written: Vec<(String, String, bool)>,
}

impl Difference {
    /// For a merge's rows. They go in by key, since in the outcome's order they make the file up to two fifths larger.
    fn swap(&self, inputs: &TimelineInputs, timeline: &Timeline) -> [String; 2] {
        let Self { table, action, removal, matches, written } = self;
        let keys: Vec<String> = timeline.keys.iter().map(|key| format!("{INCOMING}.{}", key.name.sql())).collect();
        let outcome = format!("{} AS {INCOMING}", inputs.batch.scratch.outcome().sql());
        let (names, values): (Vec<_>, Vec<_>) =
            written.iter().map(|(name, value, _)| (name.clone(), value.clone())).unzip();
        let goes = [&matches[..], &[format!("{INCOMING}.{action} <> 'insert'")]].concat();
        [
            format!("DELETE FROM {table} AS {LIVE}\nUSING {outcome}\nWHERE {}", all(&goes)),
            format!(
                "INSERT INTO {table} {}\n{}\nFROM {outcome}\nWHERE {action} <> {removal}\n{}",
                list(&names),
                clause("SELECT", &values),
                clause("ORDER BY", &keys)
            ),
        ]
    }

    /// `others` continues the query for the rows.
    fn sql(&self, inputs: &TimelineInputs, others: &str) -> String {
        let Self { table, action, removal, matches, written } = self;
        let rows =
            format!("SELECT *\nFROM {}\nWHERE {action} IS NOT NULL{others}", inputs.batch.scratch.outcome().sql());
        let (mut names, mut values, mut assignments) = (Vec::new(), Vec::new(), Vec::new());
        for (name, value, is_fixed) in written {
            names.push(name.clone());
            values.push(value.clone());
            if !is_fixed {
                assignments.push(format!("{name} = {value}"));
            }
        }
        let mut lines = vec![
            format!("MERGE INTO {table} AS {LIVE}\nUSING {} AS {INCOMING}\nON {}", subquery(&rows), all(matches)),
            format!("WHEN MATCHED AND {INCOMING}.{action} = {removal} THEN\n  DELETE"),
        ];
        if !assignments.is_empty() {
            lines.push(format!("WHEN MATCHED THEN\n{}", indent(&clause("UPDATE SET", &assignments))));
        }
        let insert = indent(&format!("INSERT {}\nVALUES {}", list(&names), list(&values)));
        lines.push(format!("WHEN NOT MATCHED AND {INCOMING}.{action} <> {removal} THEN\n{insert}"));
        lines.join("\n")
    }
}
