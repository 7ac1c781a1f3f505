//! One feed for each way that a load has of changing a table, and what must hold of all.

use std::collections::BTreeSet;

use serde_json::Value;
use snowplan::{Command, Diff};

use super::{cells, json, state, try_command, undo};
use crate::support::dice::Dice;
use crate::support::loads::load;
use crate::support::site::Site;

const KEY: &str = "primary_keys = ['id']";
const RANK: &str = "replication_keys = ['v']";
const HARD: &str = "deletes = { column = 'op', values = ['d'] }";
const SOFT: &str = "deletes = { column = 'op', values = ['d'], mode = 'soft' }";
const HISTORY: &str = "mode = 'history'";
const REPLACE: &str = "mode = 'replace'\nrequire_columns = false";
const DATED: &str = "snapshot.as_of = { column = 'day' }";

/// The files that say what the table should hold.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Evidence {
    AllFiles,
    LastFile,
    /// Of the slices in it.
    LastFileAlone,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Feed {
    settings: &'static [&'static str],
    evidence: Evidence,
    /// Some of its files have a further column.
    drifts: bool,
}

const fn feed(settings: &'static [&'static str], evidence: Evidence, drifts: bool) -> Feed {
    Feed { settings, evidence, drifts }
}

macro_rules! feeds {
    ($($name:ident: $settings:expr, $evidence:ident, $drifts:literal;)+) => {
        pub(crate) const FEEDS: &[Feed] = &[$(feed(&$settings, Evidence::$evidence, $drifts)),+];
        $(
            async fn $name(site: Site) {
                sees_proves_and_undoes(&site, feed(&$settings, Evidence::$evidence, $drifts)).await;
            }
            crate::support::site::on_both_engines!($name);
        )+
    };
}

feeds! {
    append: [], AllFiles, true;
    merge: [KEY], AllFiles, true;
    tracked_merge: [KEY, RANK, "track_files = true"], AllFiles, false;
    hard_deletes: [KEY, RANK, HARD], AllFiles, false;
    soft_deletes: [KEY, RANK, SOFT], AllFiles, false;
    partial_rows: [KEY, RANK, HARD, "unchanged.null = true"], AllFiles, true;
    insert_new: [KEY, RANK, "mode = 'insert-new'"], AllFiles, false;
    history: [KEY, RANK, HISTORY, HARD], AllFiles, true;
    open_ended_history: [KEY, "replication_keys = ['day', 'v']", HISTORY, "history.open_end = '9999-12-31'"], AllFiles, false;
    replace: [REPLACE], LastFile, true;
    keyed_replace: [KEY, RANK, REPLACE], LastFile, true;
    slices: [REPLACE, "replace_by = ['a']"], LastFileAlone, false;
    keyed_slices: [KEY, REPLACE, "replace_by = ['a']"], LastFileAlone, false;
    snapshots: [KEY, DATED], AllFiles, false;
    flagged_snapshots: [KEY, "snapshot = {}", "deletes = { column = 'gone', mode = 'soft' }", "columns.gone.type = 'boolean'"], LastFile, false;
    snapshot_history: [KEY, HISTORY, DATED], AllFiles, false;
    daily_history: [KEY, HISTORY, "snapshot.as_of = 'DAY'"], LastFile, false;
}

impl Feed {
    /// Without a journal, for the file of this number.
    pub(crate) fn plain(self, number: u64) -> String {
        self.settings.join("\n").replace("DAY", &day(number)) + "\n"
    }

    pub(crate) fn journaled(self, number: u64) -> String {
        self.plain(number) + "journal_days = 30\n"
    }

    /// Writes the file of this number, and gives its path. No two rows have one rank, and ranks come in any order.
    pub(crate) fn put(self, site: &Site, dice: &mut Dice, number: u64) -> String {
        let has = |setting: &str| self.settings.iter().any(|own| own.contains(setting));
        let has_more = self.drifts && dice.one_in(2);
        let (mut text, mut seen) = (format!("id,v,op,day,a{}\n", if has_more { ",b" } else { "" }), BTreeSet::new());
        for row in 0..3 + dice.below(4) {
            let id = dice.below(5);
            if !seen.insert(id) && has("snapshot") {
                continue;
            }
            let v = if has(RANK) || has("'v']") { dice.below(9) * 1000 + number * 10 + row } else { 0 };
            let op = if has("'op'") && row > 0 && dice.one_in(3) { "d" } else { "u" };
            // No file of an append may pass for another.
            let day = day(if has("day") || (self.settings.is_empty() && row == 0) { number } else { 0 });
            let mut value = || if row > 0 && dice.one_in(5) { String::new() } else { dice.below(3).to_string() };
            let (a, b) = (value(), if has_more { format!(",{}", value()) } else { String::new() });
            text.push_str(&format!("{id},{v},{op},{day},{a}{b}\n"));
        }
        site.put(&path(number), text);
        path(number)
    }

    /// `last` is the number of the last file that was loaded.
    pub(crate) async fn verify(self, site: &Site, last: u64) -> Diff {
        let files = if self.evidence == Evidence::AllFiles { "in/".into() } else { path(last) };
        let command = Command::Verify { allow_extra: self.evidence == Evidence::LastFileAlone };
        try_command(site, &self.journaled(last), &files, command)
            .await
            .unwrap_or_else(|error| panic!("{error}\n{self:?}"))
    }

    /// Changes a row that `verify` answers for, requires it to name that row, and changes it back.
    pub(crate) async fn tamper(self, site: &Site, dice: &mut Dice, last: u64) {
        let is_current = match self.settings.last() {
            Some(&"snapshot.as_of = 'DAY'") => "valid_to IS NULL",
            Some(&"columns.gone.type = 'boolean'") => "NOT COALESCE(gone, FALSE)",
            _ => "TRUE",
        };
        let ids = site.sql(&format!("SELECT DISTINCT id FROM t WHERE {is_current} ORDER BY id")).await.rows.concat();
        if ids.is_empty() || self.evidence == Evidence::LastFileAlone {
            return;
        }
        let id = dice.pick(&ids).unwrap();
        site.sql(&format!("UPDATE t SET a = COALESCE(a, 50) + 100 WHERE id = {id}")).await;
        let found = json(&self.verify(site, last).await);
        let is_it = |row: &Value| {
            [&row["before"], &row["after"]]
                .iter()
                .all(|side| side.is_null() || side["id"] == id.parse::<i64>().unwrap())
        };
        assert!(!found.is_empty() && found.iter().all(is_it), "{id} in {found:?}\n{self:?}");
        site.sql(&format!("UPDATE t SET a = NULLIF(a - 100, 50) WHERE id = {id}")).await;
    }
}

pub(crate) fn path(number: u64) -> String {
    format!("in/{number}.csv")
}

fn day(number: u64) -> String {
    format!("2026-01-{:02}", number + 1)
}

/// The rows of a table, as [`cells`] gives them, once the diff is applied to them.
pub(crate) fn applied(mut rows: Vec<String>, diff: &[Value]) -> Vec<String> {
    let line = |side: &Value| {
        let filled = side.as_object()?.iter().filter(|(_, value)| !value.is_null());
        let mut cells: Vec<_> = filled.map(|(name, value)| (name, value.to_string().replace('"', ""))).collect();
        cells.sort();
        Some(cells.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" "))
    };
    for row in diff {
        assert_ne!(row["before"], row["after"]);
        if let Some(before) = line(&row["before"]) {
            rows.remove(
                rows.iter().position(|own| *own == before).unwrap_or_else(|| panic!("no {before} in {rows:?}")),
            );
        }
        rows.extend(line(&row["after"]));
    }
    rows.sort();
    rows
}

async fn sees_proves_and_undoes(site: &Site, feed: Feed) {
    let (mut dice, mut states) = (Dice(7), Vec::new());
    for number in 0..2 {
        let (toml, path) = (feed.journaled(number), feed.put(site, &mut dice, number));
        let (before, tables) = (state(site).await, site.tables().await);
        let foreseen = json(&try_command(site, &toml, &path, Command::Diff).await.unwrap());
        assert_eq!((state(site).await, site.tables().await), (before.clone(), tables));
        load(site, &toml, &path).await;
        assert_eq!(json(&try_command(site, &toml, &path, Command::DiffRun("last".into())).await.unwrap()), foreseen);
        assert!(!foreseen.is_empty());
        assert_eq!(applied(before[0].clone(), &foreseen), cells(site, "t").await);
        states.push(before);
    }
    assert_eq!(json(&feed.verify(site, 1).await), [Value::Null; 0]);
    feed.tamper(site, &mut dice, 1).await;
    for before in states.iter().rev() {
        try_command(site, &feed.journaled(1), "in/", undo("last")).await.unwrap();
        assert_eq!(state(site).await, *before);
    }
}
