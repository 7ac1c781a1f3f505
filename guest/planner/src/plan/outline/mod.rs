//! Says what a decided load does in plain words, for a reader who will not read its SQL.

mod modes;
mod nesting;
mod suggestions;

use snowplan_model::outline::{NO_EFFECT, Outline, OutlineCheck, OutlineColumn};
use snowplan_model::request::NullKeys;

use crate::base::words;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::target::TableAction;
use crate::decide::{Load, differences};
use crate::spec::Tracking;
use crate::spec::checks::{TELLING_ROWS, Test, WHOLE};
use crate::spec::columns::{Derived, Preset};
use crate::sql::names::Ident;

const FILES_SHOWN: usize = 3;

pub(crate) fn of(load: &Load) -> Outline {
    let facts = load.batch.facts;
    let files = if load.batch.spec.source.is_inline() { &[] } else { &facts.files[..] };
    let (effect, mut rows) = if load.strategy.publishes() {
        (modes::effect(load), rows(load))
    } else {
        (NO_EFFECT.into(), vec!["There is nothing to load, so no row changes.".into()])
    };
    rows.extend(table(load));
    rows.extend(children(load));
    Outline {
        effect,
        rows,
        source: source(load),
        files: files.iter().take(FILES_SHOWN).map(|file| facts.path(file)).collect(),
        more_files: files.len().saturating_sub(FILES_SHOWN),
        columns: columns(load),
        checks: checks(load),
        suggestions: [nesting::names(load).into_iter().collect(), suggestions::of(&load.batch), nesting::of(load)]
            .concat(),
        differences: differences::of(load),
    }
}

pub(super) fn summary(load: &Load) -> String {
    let spec = load.batch.spec;
    let mut summary =
        modes::summary(spec.mode.kind, &load.batch.source.files.label(load.batch.facts), &load.target.name);
    if !spec.keys.is_empty() {
        summary.push_str(&format!(", keyed by {}", spec.keys.join(", ")));
    }
    if let Some(plugin) = &spec.plugin {
        summary.push_str(&format!(", ranked by {}", plugin.path));
    } else if !spec.rank.is_empty() {
        summary.push_str(&format!(", ranked by {}", spec.rank.join(", ")));
    }
    summary
}

fn rows(load: &Load) -> Vec<String> {
    let spec = load.batch.spec;
    let mut sentences = Vec::new();
    if load.strategy.timeline().is_some() {
        let order = match (&spec.plugin, &spec.rank[..]) {
            (Some(plugin), _) => format!("the rank that the rule {} gives them", plugin.path),
            (None, []) if spec.mode.keeps_versions => "their snapshots".into(),
            (None, []) => "their arrival".into(),
            (None, rank) => rank.join(", then "),
        };
        sentences.push(format!("The changes of one {} apply in the order of {order}.", spec.keys.join(" and ")));
        if spec.feed.partial.is_some() {
            sentences.push("A cell that a row leaves unchanged keeps the value of the change before it.".into());
        }
    } else if !load.batch.rule.keys.is_empty() {
        let winner = match &spec.plugin {
            Some(plugin) => format!("the one that the rule {} ranks first wins, and the later on a tie", plugin.path),
            None if spec.rank.is_empty() => "the last one in the files wins".into(),
            None => format!("the one with the highest {} wins, and the later on a tie", spec.rank.join(", then ")),
        };
        let dropped = if load.batch.rule.keep.is_some() { " The rule may also drop rows." } else { "" };
        sentences.push(format!("Of the rows that share one {}, {winner}.{dropped}", spec.keys.join(" and ")));
    }
    sentences.extend(modes::account(load));
    let faults = if load.batch.rule.keys.is_empty() || spec.null_keys == NullKeys::Match {
        "a value that does not fit its column"
    } else {
        "a NULL key, or a value that does not fit its column,"
    };
    sentences.push(match spec.max_rejects {
        0 => format!("A row with {faults} refuses the whole load."),
        most => {
            format!("A row with {faults} is set aside in {}; more than {most} refuse the load.", load.target.rejects())
        }
    });
    sentences
}

fn children(parent: &Load) -> Vec<String> {
    let mut sentences = Vec::new();
    for (lineage, child) in &parent.children {
        let (table, array) = (&child.target.name, lineage.array.name.as_str());
        let all = if child.batch.facts.reads_live_rows { " It is filled for the live rows too." } else { "" };
        sentences
            .push(format!("{table} has a row for each item of {array}, and changes in the same transaction.{all}"));
        let changes = child.target.columns.iter().map(|column| (column.name.as_str(), change(child, column)));
        let changes: Vec<String> =
            changes.filter(|(_, own)| !own.is_empty()).map(|(name, own)| format!("{name} is {own}")).collect();
        sentences.extend((!changes.is_empty()).then(|| format!("In {table}, {}.", changes.join(", "))));
        sentences.extend(children(child));
    }
    sentences
}

/// What becomes of the table itself, if anything.
fn table(load: &Load) -> Option<String> {
    let mut deeds = Vec::new();
    match load.target.action {
        TableAction::Created if load.batch.facts.table.schema_missing => {
            deeds.push("is created, with its schema".to_owned())
        }
        TableAction::Created => deeds.push("is created".into()),
        TableAction::Recreated => deeds.push("is created anew".into()),
        TableAction::Kept => {}
        TableAction::StaysAbsent => return None,
    }
    for (owner, change) in &load.target.tags {
        let place = owner.as_ref().map_or(String::new(), |column| format!(" on {}", column.as_str()));
        if owner.is_none() {
            deeds.extend(change.set.iter().map(|(tag, value)| format!("gets the tag {tag} = {value}")));
        }
        deeds.extend(change.unset.iter().map(|tag| format!("loses the tag {tag}{place}")));
    }
    if deeds.is_empty() { None } else { Some(format!("The table {}.", deeds.join(", and "))) }
}

fn source(load: &Load) -> String {
    let (facts, files) = (load.batch.facts, &load.batch.source.files);
    let mut text = format!("The rows come from {}", files.label(facts));
    if let Some(place) = files.place() {
        text.push_str(&format!(" at {}", place.name));
    }
    if let Some(rows) = facts.rows {
        text.push_str(&format!(" ({})", words::count(usize::try_from(rows).unwrap_or(usize::MAX), "row")));
    }
    text.push_str(match load.batch.spec.tracking {
        Tracking::Off => ".",
        Tracking::Record => ". Each file is recorded as loaded.",
        Tracking::Skip => ". Each file is recorded, and is not loaded again.",
    });
    text
}

fn columns(load: &Load) -> Vec<OutlineColumn> {
    let sql = load.batch.spec.sql;
    let mut columns = Vec::new();
    for column in load.target.columns.iter().chain(&load.batch.transient) {
        let (source, source_text) = filled_by(load, column);
        columns.push(OutlineColumn {
            name: column.name.as_str().into(),
            source: source.into(),
            source_text,
            data_type: column.type_label(sql),
            change: change(load, column),
            tags: tags(load, column.name.as_str()),
        });
    }
    let listed: std::collections::BTreeSet<String> = columns.iter().map(|column| column.name.clone()).collect();
    for live in load.batch.facts.table.live_columns() {
        if !listed.contains(&live.name) {
            columns.push(OutlineColumn {
                name: live.name.clone(),
                source: "none".into(),
                data_type: live.data_type.clone(),
                tags: tags(load, &live.name),
                ..OutlineColumn::default()
            });
        }
    }
    columns
}

fn filled_by(load: &Load, column: &LoadColumn) -> (&'static str, String) {
    match column.derived() {
        _ if column.slots.is_empty() && load.batch.spec.is_period(&column.key) => ("period", String::new()),
        _ if column.slots.is_empty() || load.batch.facts.is_empty() => ("none", String::new()),
        None => match column.declared.and_then(|declared| declared.preset.as_ref()) {
            Some(Preset::Constant { text, .. }) => ("value", text.clone()),
            Some(Preset::FromPath(regex)) => ("from_path", regex.as_str().into()),
            None if column.slots.iter().all(|slot| slot.preset.is_some()) => ("folder", column.field.clone()),
            None => ("field", column.field.clone()),
        },
        Some(Derived::Select(select)) => ("select", select.written.clone()),
        Some(Derived::Expression(sql)) => ("expression", sql.clone()),
        Some(Derived::Metadata(provenance)) => ("metadata", provenance.to_string()),
    }
}

fn change(load: &Load, column: &LoadColumn) -> String {
    let live = load.batch.facts.table.live_columns();
    match &column.state {
        State::Existing => String::new(),
        State::Widened { from } => format!("widened from {}", load.batch.spec.sql.type_name(from)),
        State::Transient => "marks deletes, and is not stored".into(),
        State::New if load.target.action != TableAction::Recreated => "new".into(),
        State::New => match live.iter().find(|live| live.name == column.name.as_str()) {
            None => "new".into(),
            Some(old) if load.batch.spec.sql.parse_type(&old.data_type) == column.data_type => String::new(),
            Some(old) => format!("changed from {}", old.data_type),
        },
    }
}

fn tags(load: &Load, column: &str) -> Vec<String> {
    let Ok(name) = Ident::new(column) else { return Vec::new() };
    let Some(change) = load.target.tags.get(&Some(name)) else { return Vec::new() };
    change.all.iter().map(|(tag, value)| format!("{tag} = {value}")).collect()
}

fn checks(load: &Load) -> Vec<OutlineCheck> {
    let mut checks = Vec::new();
    for check in &load.batch.spec.checks {
        let (mut text, mut condition) = (String::new(), None);
        if check.is_named {
            text = format!("{}: ", check.name);
        }
        match &check.test {
            Test::Condition(sql) => {
                text.push_str("no row may break this condition");
                condition = Some(sql.clone());
            }
            Test::Aggregate(sql) => {
                text.push_str("this must be true of all rows, before deduplication");
                condition = Some(sql.clone());
            }
            Test::MinRows(least) => text.push_str(&format!("the batch has at least {least} rows")),
            Test::MaxChanged(share) => {
                let percent = f64::from(*share) / f64::from(WHOLE / 100);
                text.push_str(&format!("at most {percent}% of the live rows are updated or deleted"));
            }
            Test::DefaultShrink => {
                text.push_str(&format!(
                    "the table, and any slice, loses at most half of its rows, if it has {TELLING_ROWS} or more"
                ));
            }
            Test::MaxShrink(share) => {
                let percent = f64::from(*share) / f64::from(WHOLE / 100);
                text.push_str(&format!("the table loses at most {percent}% of its rows"));
            }
        }
        checks.push(OutlineCheck { text, condition });
    }
    checks
}
