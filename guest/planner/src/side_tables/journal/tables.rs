//! Creates the journal's two tables, and keeps their types, tags and policies those of the table's columns.

use snowplan_model::plan::{Expectation, Phase, Step};

use crate::ask::scratch::Scratch;
use crate::base::checksum;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::row_shape::{HeldColumns, RowShape, TypedColumn};
use crate::decide::target::{TableAction, Target};
use crate::spec::Spec;
use crate::sql::names::{ObjectName, RESERVED_PREFIX};
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::clause;
use crate::sql::types::ColumnType;
use crate::sql::{FILE, RECORD};
use crate::steps::alter::copies::Replaced;
use crate::steps::alter::{evolve, retype};
use crate::steps::part::Part;
use crate::stored::change_state::{AS_OF, KIND, MASK};
use crate::stored::facts::Facts;
use crate::stored::journal::{self, DAYS, ENTRY, FORMAT_VERSION, JournalHeader, LINE, PREFIX, RUN, SIGN};
use crate::stored::ledger;

pub(crate) struct Journal<'l> {
    pub(crate) target: &'l Target<'l>,
    pub(crate) scratch: Scratch<'l>,
    facts: &'l Facts,
    /// Of the live table.
    pub(crate) shape: RowShape<'l>,
    pub(crate) rows: JournalTable<'l>,
    pub(crate) undo: JournalTable<'l>,
    /// The second table's columns for an entry of the record of files, and for one of the memory.
    pub(crate) files: RowShape<'l>,
    pub(crate) memory: RowShape<'l>,
}

pub(crate) struct JournalTable<'l> {
    pub(crate) name: ObjectName,
    shape: RowShape<'l>,
    /// None if it starts empty.
    held: Option<&'l JournalHeader>,
}

impl JournalTable<'_> {
    fn held_columns(&self) -> HeldColumns {
        columns_of(self.shape.spec, self.held)
    }

    /// Its rows as they are now, in the types that it is to have.
    pub(crate) fn select(&self) -> String {
        format!("{}\nFROM {}", clause("SELECT", &self.shape.read(&self.held_columns())), self.name.sql())
    }
}

fn columns_of(spec: &Spec, header: Option<&JournalHeader>) -> HeldColumns {
    header.iter().flat_map(|own| &own.columns).map(|(name, own)| (name.clone(), spec.sql.parse_type(own))).collect()
}

impl<'l> Journal<'l> {
    pub(crate) fn new(target: &'l Target, facts: &'l Facts, shape: RowShape<'l>, state: Option<&ChangeState>) -> Self {
        let spec = target.spec;
        let own = |name: &str, data_type| TypedColumn::own(spec.sql, name, data_type);
        let [run, sign, record, line, days] = [RUN, SIGN, RECORD, LINE, DAYS].map(|name| own(name, ColumnType::BIGINT));
        // What is under its name is of an earlier table.
        let (held_rows, held_undo) = facts.journal.whole().filter(|_| target.is_kept()).unzip();
        let held = columns_of(spec, held_undo);

        let mut memory = vec![own(KIND, ColumnType::TEXT), own(MASK, ColumnType::TEXT)];
        let remembered = facts.change_state.as_ref();
        let as_of = state.and_then(|state| state.as_of.clone());
        let as_of = as_of.or_else(|| ColumnType::parse(remembered?.as_of.as_deref()?));
        let as_of = as_of.or_else(|| Some(held.iter().find(|(name, _)| name.eq_ignore_ascii_case(AS_OF))?.1.clone()));
        memory.extend(as_of.map(|data_type| own(AS_OF, data_type)));
        let headers = remembered.into_iter().chain(state.map(|state| &state.header));
        let names: Vec<&String> =
            headers.flat_map(|header| &header.columns).chain(held.iter().map(|(name, _)| name)).collect();
        memory.extend(
            shape.columns.iter().filter(|column| names.iter().any(|name| *name == column.name.as_str())).cloned(),
        );
        let files = ledger::COLUMNS.map(|(name, data_type)| own(&format!("{PREFIX}{name}"), data_type));

        let [rows, undo] = journal::tables(spec, &target.name);
        let table = |name, held, columns: &[&[TypedColumn]]| JournalTable {
            name,
            shape: RowShape::keyless(spec, columns.concat()),
            held,
        };
        Self {
            rows: table(
                rows,
                held_rows,
                &[&[run.clone(), sign.clone(), own(FILE, ColumnType::TEXT), record, line], &shape.columns],
            ),
            undo: table(undo, held_undo, &[&[run, sign, own(ENTRY, ColumnType::TEXT), days], &files, &memory]),
            files: RowShape::keyless(spec, files.into()),
            memory: RowShape::keyless(spec, memory),
            scratch: Scratch::new(spec, facts),
            target,
            facts,
            shape,
        }
    }

    /// Whether a load has to do with it. One that is not journaled still keeps a journal protected, and prunes it.
    pub(crate) fn is_kept(target: &Target, facts: &Facts) -> bool {
        let is_held = target.is_kept() && facts.journal.whole().is_some();
        target.action != TableAction::StaysAbsent && (is_held || target.spec.journal_days > 0)
    }

    /// Whether the table has lost a column and gained another since the last load. That may be a rename, whose values the
    /// journal would no longer give back.
    pub(crate) fn may_be_renamed(&self) -> bool {
        let (held, live) = (self.rows.held_columns(), self.target.live.live_columns());
        let is_own = |name: &str| name.to_lowercase().starts_with(RESERVED_PREFIX);
        held.iter().any(|(name, _)| !is_own(name) && live.iter().all(|own| own.name != *name))
            && live.iter().any(|own| !own.generated && held.iter().all(|(name, _)| own.name != *name))
    }

    /// Refuses types that would change a value which it holds.
    pub(crate) fn prove(&self, part: &mut Part) {
        let spec = self.target.spec;
        for table in [&self.rows, &self.undo] {
            let held = table.held_columns();
            let retype = |(name, held): &'_ (String, ColumnType)| {
                table.shape.columns.iter().find(|own| own.name.as_str() == name).map(|own| (own, held.clone()))
            };
            let pairs: Vec<_> = held.iter().filter_map(retype).collect();
            let retypes: Vec<_> = pairs.iter().filter_map(|(column, held)| column.retype(spec.sql, held)).collect();
            let names: Vec<&str> = held.iter().map(|(name, _)| name.as_str()).collect();
            let Some(sql) = retype::count_unfit(&retypes, &names, &table.name.sql()) else { continue };
            let message = format!(
                "earlier values in the journal of {} that its new types would change: {{actual}}",
                self.target.name
            );
            let advice =
                format!("give the columns types that hold them; or {}", journal::giving_up(spec, &self.target.name));
            let step = Step::new(
                Phase::Check,
                "Check that the new types keep every value of the journal",
                self.target.statement(sql),
            );
            part.push(step.expecting(Expectation::equals("unfit", 0, message, advice)));
        }
    }

    /// Gives both tables their definitions, where they have others.
    pub(crate) fn prepare(&self, part: &mut Part) {
        let (target, found) = (self.target, &self.facts.journal);
        let row_policy = target.live.row_policy.as_ref().map(|policy| format!("WITH ROW ACCESS POLICY {policy}"));
        self.define(&self.rows, row_policy, found.rows.as_ref().map(|_| Replaced::Journal), part);
        self.define(&self.undo, None, found.undo.as_ref().map(|_| Replaced::Undo), part);
    }

    fn define(&self, table: &JournalTable, row_policy: Option<String>, replaced: Option<Replaced>, part: &mut Part) {
        let (target, sql) = (self.target, self.target.spec.sql);
        let columns =
            table.shape.columns.iter().map(|column| self.definition(column, table.name == self.rows.name)).collect();
        let mut new = NewTable::new(Creation::Replacing, &table.name, columns);
        new.governance.extend(row_policy.into_iter().chain(evolve::with_tags(target, None)));
        let header = JournalHeader {
            format_version: FORMAT_VERSION,
            columns: table.shape.held().into_iter().map(|(name, own)| (name, sql.type_name(&own))).collect(),
            definition: checksum::of(&[&new.columns[..], &new.governance].concat().join(", ")),
        };
        if table.held == Some(&header) {
            return;
        }
        let comment = sql.literal(&header.comment());
        if sql.abilities().ddl_commits {
            new.governance.insert(0, format!("COMMENT = {comment}"));
        }
        let purpose = match table.held {
            Some(_) => format!("Give {} the table's columns, types and tags", table.name.name.as_str()),
            None => format!("Create {}, for the journal", table.name.name.as_str()),
        };
        let advice = "the role must be able to create tables in the schema, to apply the table's tags and policies, and own its journal";
        let mut step = evolve::ddl(target, purpose, String::new(), advice);
        step.statement.confidential = target.live.hides_values(target.spec);
        crate::side_tables::create_anew(
            target,
            self.scratch,
            replaced,
            new,
            table.held.map(|_| table.select()),
            step,
            part,
        );
        if !sql.abilities().ddl_commits {
            let sql = format!("COMMENT ON TABLE {} IS {comment}", table.name.sql());
            part.push(Step::new(Phase::Evolve, "Note its format", sql));
        }
    }

    /// A mask that reads other columns suits only a table that `has_all` of them.
    pub(crate) fn definition(&self, column: &TypedColumn, has_all: bool) -> String {
        let (target, spec) = (self.target, self.target.spec);
        let dated = spec.feed.snapshot_column().and_then(|name| self.shape.find(name));
        let source = dated.filter(|_| column.name.as_str().eq_ignore_ascii_case(AS_OF)).unwrap_or(column);
        let mut parts = vec![column.definition(spec.sql)];
        let policy = target.live_column(&source.name).and_then(|live| live.policy.as_ref());
        let conditional = policy.filter(|policy| has_all && policy.ends_with(')') && !policy.starts_with('#'));
        parts.extend(conditional.map(|policy| format!("WITH MASKING POLICY {policy}")));
        parts.extend(evolve::protection(target, &source.name));
        parts.join(" ")
    }
}

/// A table that is created anew has no use for the old one's journal, which would keep its values for ever.
pub(crate) fn end(target: &Target, facts: &Facts, part: &mut Part) {
    let found = [&facts.journal.rows, &facts.journal.undo];
    for (table, _) in journal::tables(target.spec, &target.name).iter().zip(found).filter(|(_, own)| own.is_some()) {
        let sql = format!("DROP TABLE IF EXISTS {}", table.sql());
        part.push(evolve::ddl(target, "Drop the journal of the earlier table", sql, "the role must own it"));
    }
}
