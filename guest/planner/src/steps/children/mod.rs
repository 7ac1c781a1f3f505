//! Keeps a child table a function of its parent's rows. It has no code for a mode: it looks at the parent's rows before and
//! after they change, and an array's items are the same wherever it stands.
//!
//! | The row's links | Before | After | Its children                                                                |
//! |-----------------|--------|-------|-----------------------------------------------------------------------------|
//! | 1               | a      | a     | Stay                                                                        |
//! | 2               | a      | b     | Are replaced by the staged items of `b`                                     |
//! | 3               | c      |       | Go                                                                          |
//! | 4               |        | c     | Are copied from those of 3, if the batch lacks `c`, as a new version's may  |

pub(crate) mod arrays;

use snowplan_model::plan::{Count, Expectation, Phase, Step};

use crate::decide::batch::Batch;
use crate::decide::children::Lineage;
use crate::decide::columns::names;
use crate::decide::row_shape::RowShape;
use crate::decide::target::Target;
use crate::sql::names::{Ident, quote};
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, all, clause, exists, filter, list, subquery};
use crate::sql::{FILE, ITEMS, RECORD, Write};
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::{INCOMING, LIVE, writing};
use crate::stored::journal::SIGN;

/// Queries for a parent's rows that may change.
#[derive(Clone)]
pub(crate) struct ParentRows {
    /// None if rows are only added.
    pub(crate) before: Option<String>,
    pub(crate) after: String,
}

pub(crate) struct ChildRows<'l> {
    pub(crate) parent: &'l Target<'l>,
    pub(crate) lineage: &'l Lineage,
    pub(crate) rows: ParentRows,
    pub(crate) batch: &'l Batch<'l>,
    pub(crate) target: &'l Target<'l>,
    /// Of the steps that work out the rows.
    pub(crate) phase: Phase,
}

impl<'l> ChildRows<'l> {
    pub(crate) fn shape(&self) -> RowShape<'l> {
        RowShape::of(self.target, &self.lineage.row_keys(self.target.spec))
    }

    /// Lists the parent's rows that have changed, and copies the rows of `live` that move. It gives the step that must come
    /// before the parent changes.
    pub(crate) fn work_out(&self, live: &str, part: &mut Part) -> Option<Step> {
        let (sql, links) = (self.target.spec.sql, self.lineage.link_shape(self.target.spec));
        let columns =
            [vec![format!("{SIGN} BIGINT")], links.definitions(), vec![format!("{ITEMS} {}", sql.json_type())]]
                .concat();
        let [changed, before, moved] = ["changed", "parents", "moved"].map(|role| self.table(role));
        self.create("changed", "its parent's changes", columns.clone(), part);
        let after = self.signed(1, &self.rows.after);
        let Some(earlier) = &self.rows.before else {
            part.push(self.step("List its parent's new rows", format!("INSERT INTO {changed}\n{after}")));
            part.push(self.check(None));
            return None;
        };
        self.create("parents", "its parent's rows", columns, part);
        self.create("moved", "its rows that move", self.shape().definitions(), part);
        let alike =
            format!("OVER {}", subquery(&clause("PARTITION BY", &[links.names(), vec![ITEMS.into()]].concat())));
        let both = subquery(&format!("SELECT *\nFROM {before}\nUNION ALL\n{after}"));
        let differing = format!("SELECT *\nFROM {both} AS parents\nQUALIFY MIN({SIGN}) {alike} = MAX({SIGN}) {alike}");
        part.push(
            self.step("List its parent's rows whose array has changed", format!("INSERT INTO {changed}\n{differing}")),
        );
        part.push(self.check(Some(&before)));
        let first = format!(
            "SELECT *\nFROM {before}\nQUALIFY ROW_NUMBER() OVER (PARTITION BY {ITEMS} ORDER BY {}) = 1",
            links.names().join(", ")
        );
        let value = |name: String| format!("{}.{name}", if links.names().contains(&name) { "changed" } else { LIVE });
        let copy = format!(
            "INSERT INTO {moved}\n{}\nFROM {changed} AS changed\nJOIN {} AS {INCOMING} ON {INCOMING}.{ITEMS} = changed.{ITEMS}\n\
             JOIN {live} AS {LIVE} ON {}{}",
            clause("SELECT", &self.shape().names().into_iter().map(value).collect::<Vec<_>>()),
            subquery(&first),
            all(&links.same(LIVE, INCOMING)),
            filter(&[format!("changed.{SIGN} > 0"), self.is_not_in(&self.batch.scratch.arrays().sql())]),
        );
        part.push(self.step("Copy the rows of arrays that the batch lacks", copy));
        Some(
            self.step(
                "Keep a copy of its parent's arrays",
                format!("INSERT INTO {before}\n{}", self.signed(-1, earlier)),
            ),
        )
    }

    /// Over a row of the child, as `live`: its parent's row has changed.
    pub(crate) fn is_touched(&self) -> String {
        let same = self.lineage.link_shape(self.target.spec).same(LIVE, INCOMING);
        if self.lineage.starts_anew {
            "TRUE".into()
        } else {
            exists(&format!("{} AS {INCOMING}", self.table("changed")), &same)
        }
    }

    /// The same, unless rows are only added.
    pub(crate) fn is_replaced(&self) -> Option<String> {
        (self.lineage.starts_anew || self.rows.before.is_some()).then(|| self.is_touched())
    }

    /// A query for all rows that come, with every column.
    pub(crate) fn coming(&self) -> String {
        let shape = self.shape();
        let staged = self.staged().map(|(names, rows)| {
            let held = shape.held().into_iter().filter(|(name, _)| names.contains(&quote(name))).collect();
            format!("{}\nFROM {} AS staged", clause("SELECT", &shape.read(&held)), subquery(&rows))
        });
        let moved = self.rows.before.as_ref().map(|_| format!("SELECT *\nFROM {}", self.table("moved")));
        let none = || format!("{}\nWHERE FALSE", clause("SELECT", &shape.read(&Vec::new())));
        staged.into_iter().chain(moved).reduce(|one, other| format!("{one}\nUNION ALL\n{other}")).unwrap_or_else(none)
    }

    pub(crate) fn write(&self, part: &mut Part) {
        let (sql, table) = (self.target.spec.sql, self.target.name.sql());
        if let Some(is_replaced) = self.is_replaced().filter(|_| self.target.is_kept()) {
            let remove = writing(
                self.target,
                "Remove the rows of the arrays that go",
                format!("DELETE FROM {table} AS {LIVE}\nWHERE {is_replaced}"),
            );
            part.push(remove.adds(sql.count_column(Write::Delete), Count::ChildrenDeleted));
        }
        let staged = self.staged().map(|rows| ("Add the items of the arrays that come", rows));
        let moved = (self.shape().names(), format!("SELECT *\nFROM {}", self.table("moved")));
        for (purpose, (names, rows)) in
            staged.into_iter().chain(self.rows.before.as_ref().map(|_| ("Add the copied rows", moved)))
        {
            let add = writing(self.target, purpose, format!("INSERT INTO {table} {}\n{rows}", list(&names)));
            part.push(add.adds(sql.count_column(Write::Insert), Count::ChildrenInserted));
        }
    }

    /// The names and the rows that staging gives. None if no array has an item.
    fn staged(&self) -> Option<(Vec<String>, String)> {
        let (columns, index) = (self.batch.supplied().collect::<Vec<_>>(), self.lineage.index.name.sql());
        let links = self.lineage.link_shape(self.target.spec).names();
        let mut values: Vec<String> = links.iter().map(|name| format!("changed.{name}")).collect();
        values.push(format!("items.{RECORD} - 1 AS {index}"));
        values.extend(names(&columns).iter().map(|name| format!("items.{name}")));
        let rows = format!(
            "{}\nFROM {} AS changed\nJOIN {} AS arrays ON arrays.{ITEMS} = changed.{ITEMS}\nJOIN {} AS items ON items.{FILE} = arrays.{FILE}\n\
             WHERE changed.{SIGN} > 0",
            clause("SELECT", &values),
            self.table("changed"),
            self.batch.scratch.arrays().sql(),
            subquery(&winners::placed(self.batch, &columns, Which::Rows)),
        );
        (!self.batch.facts.is_empty()).then(|| ([links, vec![index], names(&columns)].concat(), rows))
    }

    /// An array that is neither staged nor live would lose its items without a word.
    fn check(&self, before: Option<&str>) -> Step {
        let mut conditions = vec![
            format!("{SIGN} > 0"),
            arrays::has_value(self.target),
            self.is_not_in(&self.batch.scratch.arrays().sql()),
        ];
        conditions.extend(before.map(|table| self.is_not_in(table)));
        let count = format!(
            "SELECT COUNT(*) AS unknown_arrays\nFROM {} AS changed{}",
            self.table("changed"),
            filter(&conditions)
        );
        let message =
            format!("rows of {} whose array is neither the batch's nor one that it had: {{actual}}", self.parent.name);
        let advice = format!("run DROP TABLE {}, and the next load fills it again", self.target.name.sql());
        self.step("Check that each array is known", count).expecting(Expectation::equals(
            "unknown_arrays",
            0,
            message,
            advice,
        ))
    }

    fn is_not_in(&self, table: &str) -> String {
        format!("NOT {}", exists(&format!("{table} AS known"), &[format!("known.{ITEMS} = changed.{ITEMS}")]))
    }

    fn signed(&self, sign: i8, rows: &str) -> String {
        let links = self
            .lineage
            .keys
            .iter()
            .zip(&self.lineage.links)
            .map(|(key, link)| aliased(&key.name.sql(), &link.name.sql()));
        let array = aliased(&arrays::json(self.parent, self.lineage), ITEMS);
        let items: Vec<String> = [format!("{sign} AS {SIGN}")].into_iter().chain(links).chain([array]).collect();
        let has_lasted = |[from, to]: &[Ident; 2]| format!("COALESCE({} <> {}, TRUE)", from.sql(), to.sql());
        let conditions: Vec<String> = self.lineage.period.iter().map(has_lasted).collect();
        format!("{}\nFROM {} AS parent_rows{}", clause("SELECT", &items), subquery(rows), filter(&conditions))
    }

    fn table(&self, role: &str) -> String {
        self.batch.scratch.work_table(role).sql()
    }

    /// Apart from its filling, since it may commit.
    fn create(&self, role: &str, what: &str, columns: Vec<String>, part: &mut Part) {
        let table = self.batch.scratch.work_table(role);
        let sql = NewTable::new(Creation::Temporary, &table, columns).empty(self.target.spec.sql);
        part.push(Step::new(Phase::Prepare, format!("Create a temporary table for {what}"), sql));
        part.drop_later("that table", &table);
    }

    fn step(&self, purpose: &str, sql: String) -> Step {
        Step::new(self.phase, purpose, self.parent.statement(sql))
    }
}
