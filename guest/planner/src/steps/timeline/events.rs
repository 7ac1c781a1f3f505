//! Gathers all that is known of the batch's keys into the layer `events`.

use super::names::{
    Bit, END, IS_DELETE, IS_PINNED, ORIGIN, START, VERSION, differs, empty_mask, implied_mask, mask, mask_in_one_call,
    member_names, origin, over, place, same_key, same_moment, start, stored_mask,
};
use super::{TimelineInputs, snapshots, successors, truncations};
use crate::decide::batch::Batch;
use crate::decide::changes::timeline::{ColumnRole, Member, Period, Timeline};
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, all, any, case, clause, subquery};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::verdicts::change_state;
use crate::steps::{INCOMING, LIVE};
use crate::stored::change_state::{DELETE_ENTRY, KIND, MASK, REJECTED_ENTRY, SNAPSHOT_ENTRY};

/// The start of the next version of the key.
const NEXT: &str = "_snowplan_next";

/// One branch of the union.
pub(crate) struct Event {
    /// One for each member.
    pub(crate) values: Vec<String>,
    pub(crate) origin: String,
    pub(crate) is_delete: String,
    pub(crate) mask: String,
    pub(crate) is_pinned: String,
    pub(crate) from: String,
}

impl Event {
    /// A delete at `start`, of the key of `row`.
    pub(crate) fn delete(timeline: &Timeline, origin: u8, row: &str, start: &str, from: String) -> Self {
        let mut values = Vec::new();
        for member in &timeline.members {
            values.push(match member.role {
                _ if timeline.period.as_ref().is_some_and(|period| period.from == member.name.sql()) => start.into(),
                ColumnRole::Key { .. } => format!("{row}.{}", member.name.sql()),
                _ => null(timeline, member),
            });
        }
        let (origin, mask) = (origin.to_string(), empty_mask(timeline));
        Self { values, origin, is_delete: "TRUE".into(), mask, is_pinned: "FALSE".into(), from }
    }
}

pub(crate) fn null(timeline: &Timeline, member: &Member) -> String {
    format!("CAST(NULL AS {})", timeline.spec.sql.type_name(&member.data_type))
}

/// The layers that read a table come first, so that no layer's name hides one.
pub(crate) fn gather(inputs: &TimelineInputs, timeline: &Timeline) -> Layers {
    let mut query = Layers::starting_with("_snowplan_live", &live_rows(inputs, timeline));

    let entries =
        inputs.state.and_then(|state| change_state::rows(timeline.spec.sql, state)).filter(|_| timeline.has_entries());
    let is_snapshot = timeline.period.is_some() && timeline.spec.feed.snapshot.is_some();
    if is_snapshot {
        snapshots::add_keys(inputs, timeline, &mut query, &changes(inputs, timeline));
    } else if successors::are_set_apart(inputs, timeline) {
        successors::add_keys(inputs, timeline, &mut query, &changes(inputs, timeline), entries.as_deref());
    } else {
        query.then("changes", &changes(inputs, timeline));
        query.then("batch_keys", &distinct_keys(timeline, "changes"));
        query.then("touched", &of_batch_keys(timeline, "_snowplan_live"));
    }
    query.then("versions", &versions(inputs, timeline));
    if let Some(rows) = &entries {
        let entries = of_batch_keys(timeline, &subquery(rows));
        let mut entries = format!("{entries}\nWHERE known.{KIND} <> {SNAPSHOT_ENTRY}");
        if snapshots::has_rejects(inputs) {
            entries.push_str(&format!(" AND known.{KIND} <> {REJECTED_ENTRY}"));
        }
        query.then("entries", &truncations::among(inputs, timeline, rows, entries));
    }

    let mut events = vec![batch_event(timeline), live_event(timeline, entries.is_some())];
    let mut marks = if entries.is_some() { Some("entries") } else { None };
    if let Some(period) = timeline.period.as_ref().filter(|_| is_snapshot) {
        marks = snapshots::add_later_moments(inputs, timeline, &mut query, marks);
        events.push(snapshots::missing_event(timeline, period, &mut query, marks));
    }
    if let Some(period) = &timeline.period {
        events.push(end_event(timeline, period, entries.is_some()));
    }
    if let Some(marks) = marks {
        events.push(remembered_event(inputs, timeline, &mut query, marks));
    }
    query.then("events", &union(inputs, timeline, events));
    query
}

/// Whether [`gather`] made the layer `entries`.
pub(crate) fn reads_entries(inputs: &TimelineInputs, timeline: &Timeline) -> bool {
    inputs.batch.facts.change_state.is_some() && timeline.has_entries()
}

fn live_rows(inputs: &TimelineInputs, timeline: &Timeline) -> String {
    let mut items: Vec<String> =
        timeline.members.iter().map(|member| aliased(&member.in_table, &member.name.sql())).collect();
    items.extend(timeline.period.iter().map(|period| aliased(&period.live_to, END)));
    items.extend(timeline.period.iter().filter(|own| own.clock().is_some()).map(|own| aliased(&own.live_from, START)));
    let TimelineInputs { batch, target, .. } = inputs;
    let table = if target.live.columns.is_some() { target.name.sql() } else { batch.scratch.staging().sql() };
    format!("{}\nFROM {table}{}", clause("SELECT", &items), if target.is_kept() { "" } else { "\nWHERE FALSE" })
}

/// What says where a row of the batch is.
pub(crate) fn positions(batch: &Batch, timeline: &Timeline) -> Vec<&'static str> {
    let mut names = staged_rows::arrival(batch).to_vec();
    names.extend(place(timeline.spec).iter().filter(|name| !staged_rows::arrival(batch).contains(name)));
    names
}

fn changes(inputs: &TimelineInputs, timeline: &Timeline) -> String {
    let mut items: Vec<String> =
        timeline.members.iter().map(|member| aliased(&member.in_batch, &member.name.sql())).collect();
    let is_delete = inputs.batch.rule.delete.as_ref().map_or("FALSE".into(), |delete| delete.plain());
    items.push(aliased(&is_delete, IS_DELETE));
    if !timeline.places.is_empty() {
        let mut bits = Vec::new();
        for place in &timeline.places {
            bits.push(match place.member.and_then(|at| timeline.members[at].is_unchanged.as_ref()) {
                Some(is_unchanged) => Bit::When(format!("NOT {is_unchanged}")),
                None => Bit::Fixed(true),
            });
        }
        let set = if timeline.spec.abilities().has_bit_strings { mask_in_one_call(bits) } else { mask(bits) };
        items.push(aliased(&case(None, &[(is_delete, empty_mask(timeline))], Some(&set)), MASK));
    }
    items.extend(positions(inputs.batch, timeline).into_iter().map(String::from));
    let position = if place(timeline.spec).is_empty() { Position::Order } else { Position::Record };
    staged_rows::accepted(inputs.batch, position, &inputs.batch.staged().collect::<Vec<_>>()).select(&items, "")
}

/// One row for each key of `rows`, in one of its spellings.
pub(crate) fn distinct_keys(timeline: &Timeline, rows: &str) -> String {
    let (items, groups) = grouped_keys(timeline, "keyed");
    format!("{}\nFROM {rows} AS keyed\n{}", clause("SELECT", &items), clause("GROUP BY", &groups))
}

/// The select list and the groups for that.
pub(crate) fn grouped_keys(timeline: &Timeline, row: &str) -> (Vec<String>, Vec<String>) {
    let (mut items, mut groups) = (Vec::new(), Vec::new());
    for key in &timeline.keys {
        let (name, value) = (key.name.sql(), format!("{row}.{}", key.name.sql()));
        items.push(if key.is_normalised { format!("MIN({value}) AS {name}") } else { value });
        groups.push(key.value.of(row));
    }
    (items, groups)
}

pub(crate) fn of_batch_keys(timeline: &Timeline, rows: &str) -> String {
    format!(
        "SELECT known.*\nFROM {rows} AS known\nJOIN batch_keys ON {}",
        all(&same_key(timeline, "known", "batch_keys"))
    )
}

/// A key that a merged table holds twice counts once. Beside successors all keys are the batch's, and a check refuses that.
fn versions(inputs: &TimelineInputs, timeline: &Timeline) -> String {
    if successors::are_set_apart(inputs, timeline) {
        return format!("SELECT *, 1 AS {VERSION}\nFROM touched");
    }
    let Some(period) = &timeline.period else {
        let mut order = timeline.rank.order();
        if order.is_empty() {
            order.extend(timeline.keys.iter().map(|key| key.value.plain()));
        }
        return format!(
            "SELECT *, 1 AS {VERSION}\nFROM touched\nQUALIFY ROW_NUMBER() {} = 1",
            over(timeline, &order, "")
        );
    };
    let window = over(timeline, &timeline.rank.chronological(), "");
    let items = [
        "*".into(),
        format!("ROW_NUMBER() {window} AS {VERSION}"),
        format!("LEAD({}) {window} AS {NEXT}", start(period)),
    ];
    format!("{}\nFROM touched", clause("SELECT", &items))
}

fn batch_event(timeline: &Timeline) -> Event {
    Event {
        values: member_names(timeline, ""),
        origin: origin::BATCH.to_string(),
        is_delete: IS_DELETE.into(),
        mask: MASK.into(),
        is_pinned: "FALSE".into(),
        from: "FROM changes".into(),
    }
}

fn live_event(timeline: &Timeline, has_entries: bool) -> Event {
    let (mut from, mut mask) = (format!("FROM versions AS {INCOMING}"), implied_mask(timeline, INCOMING));
    if has_entries && !timeline.places.is_empty() {
        from.push_str(&format!("\nLEFT JOIN entries ON {}", all(&same_moment(timeline, "entries", INCOMING))));
        mask = format!("COALESCE({}, {mask})", stored_mask(timeline, "entries"));
    }
    let mut is_pinned = "FALSE".to_owned();
    if let Some(period) = &timeline.period {
        let mut adjoins = same_key(timeline, LIVE, INCOMING);
        adjoins.push(format!("{LIVE}.{VERSION} = {INCOMING}.{VERSION} - 1"));
        adjoins.push(format!("{LIVE}.{END} = {INCOMING}.{}", start(period)));
        from.push_str(&format!("\nLEFT JOIN versions AS {LIVE} ON {}", all(&adjoins)));
        let differs = differs(timeline, |role| role == ColumnRole::Cell);
        is_pinned = all(&[format!("{LIVE}.{VERSION} IS NOT NULL"), format!("NOT {differs}")]);
    }
    let (values, origin) = (member_names(timeline, INCOMING), origin::LIVE_ROW.to_string());
    Event { values, origin, is_delete: "FALSE".into(), mask, is_pinned, from }
}

/// A gap needs no memory, so a table stays right if that is pruned. A remembered delete knows its whole rank.
fn end_event(timeline: &Timeline, period: &Period, has_entries: bool) -> Event {
    let mut from = "FROM versions".to_owned();
    let mut conditions =
        vec![format!("versions.{END} IS NOT NULL"), format!("(versions.{END} IS DISTINCT FROM versions.{NEXT})")];
    if has_entries {
        let mut closes = same_key(timeline, "entries", "versions");
        closes
            .extend([format!("entries.{KIND} = {DELETE_ENTRY}"), format!("entries.{} = versions.{END}", period.from)]);
        from.push_str(&format!("\nLEFT JOIN entries ON {}", all(&closes)));
        conditions.push(format!("entries.{KIND} IS NULL"));
    }
    from.push_str(&format!("\nWHERE {}", all(&conditions)));
    let mut event = Event::delete(timeline, origin::LIVE_END, "versions", &format!("versions.{END}"), from);
    for (member, value) in timeline.members.iter().zip(&mut event.values) {
        if member.role == ColumnRole::Rank && member.name.sql() != period.from {
            *value = format!("versions.{}", member.name.sql());
        }
    }
    event
}

/// A remembered row counts only while a live row has its values.
fn remembered_event(inputs: &TimelineInputs, timeline: &Timeline, query: &mut Layers, marks: &str) -> Event {
    let mut from = format!("FROM {marks} AS mark");
    let mut covers = same_key(timeline, "cover", "mark");
    let is_implied = format!("mark.{KIND} = {SNAPSHOT_ENTRY}");
    if let Some(period) = &timeline.period {
        query.then("in_force", &in_force(timeline, marks));
        from.push_str(&format!("\nJOIN in_force ON {}", all(&same_moment(timeline, "in_force", "mark"))));
        covers.push(format!("cover.{VERSION} = in_force.{VERSION}"));
        // With several replication keys, a change may share its version's last instant.
        let ends_later = if timeline.rank.len() > 1 { ">=" } else { ">" };
        if period.place == 0 {
            covers
                .push(any(&[format!("cover.{END} IS NULL"), format!("cover.{END} {ends_later} mark.{}", period.from)]));
        }
    } else {
        covers.extend(timeline.rank.at_least("cover", "mark"));
    }
    let is_delete = format!("mark.{KIND} = {DELETE_ENTRY}");
    let is_uncovered = format!("cover.{VERSION} IS NULL");
    from.push_str(&format!("\nLEFT JOIN versions AS cover ON {}", all(&covers)));
    let mut is_covered = vec![format!("NOT ({is_uncovered})")];
    if timeline.period.is_none() && !timeline.places.is_empty() {
        // The live row's event has the mask of its own entry already.
        is_covered.push(format!("NOT {}", all(&timeline.rank.equal("cover", "mark"))));
    }
    from.push_str(&format!("\nWHERE {}", any(&[is_delete.clone(), is_implied, all(&is_covered)])));

    let mut values = Vec::new();
    for member in &timeline.members {
        let [own, borrowed] = ["mark", "cover"].map(|row| format!("{row}.{}", member.name.sql()));
        let is_held = inputs.state.is_some_and(|state| state.holds(&member.name));
        values.push(match member.role {
            ColumnRole::Marker | ColumnRole::Metadata if is_held && timeline.spec.feed.snapshot.is_some() => {
                format!("COALESCE({own}, {borrowed})")
            }
            _ if is_held && !member.is_cell() => own,
            _ => borrowed,
        });
    }
    let origin = case(
        None,
        &[(is_delete.clone(), origin::REMEMBERED_DELETE.to_string())],
        Some(&origin::REMEMBERED_ROW.to_string()),
    );
    let is_delete = any(&[is_delete, is_uncovered]);
    let stored = format!("COALESCE({}, {})", stored_mask(timeline, "mark"), implied_mask(timeline, "cover"));
    let mask = case(None, &[(is_delete.clone(), empty_mask(timeline))], Some(&stored));
    Event { values, origin, is_delete, mask, is_pinned: "FALSE".into(), from }
}

/// The last version that began no later than each mark, by one sort, since a key may have very many of both.
fn in_force(timeline: &Timeline, marks: &str) -> String {
    let mut columns: Vec<String> = timeline.keys.iter().map(|key| key.name.sql()).collect();
    for name in timeline.rank.columns() {
        if !columns.iter().any(|known| known == name) {
            columns.push(name.into());
        }
    }
    let listed = columns.join(", ");
    let both = format!(
        "SELECT {listed}, {VERSION} AS _snowplan_own FROM versions\nUNION ALL\nSELECT {listed}, 0 FROM {marks}"
    );
    let latest = format!("MAX(_snowplan_own) {}", over(timeline, &timeline.rank.chronological(), ""));
    columns.push(aliased(&latest, VERSION));
    format!("{}\nFROM {} AS merged\nQUALIFY _snowplan_own = 0", clause("SELECT", &columns), subquery(&both))
}

/// The batch's branch is the first, and names the columns.
fn union(inputs: &TimelineInputs, timeline: &Timeline, events: Vec<Event>) -> String {
    let mut branches = Vec::new();
    for Event { values: mut items, origin, is_delete, mask, is_pinned, from } in events {
        items.extend([aliased(&origin, ORIGIN), aliased(&is_delete, IS_DELETE)]);
        if !timeline.places.is_empty() {
            items.push(aliased(&mask, MASK));
        }
        if timeline.period.is_some() {
            items.push(aliased(&is_pinned, IS_PINNED));
        }
        for name in positions(inputs.batch, timeline) {
            items.push(if branches.is_empty() { name.into() } else { "NULL".into() });
        }
        branches.push(format!("{}\n{from}", clause("SELECT", &items)));
    }
    branches.join("\nUNION ALL\n")
}
