//! The privileges that a load of the request needs, given what exists.

use snowplan_model::request::{DeleteMode, SchemaEvolution};

use super::probe_context::{ProbeContext, Symptom, Tried};
use crate::spec::source::Stage;
use crate::spec::{TagSync, Tracking};
use crate::sql::names::ObjectName;
use crate::stored::facts::TableFacts;
use crate::stored::{change_state, erased, journal, ledger, turn};
use crate::survey::table::catalog::snowflake::{column, tags};

/// A privilege on an object, in the words of `GRANT`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Privilege {
    pub(super) action: String,
    pub(super) kind: String,
    /// Empty for the account.
    pub(super) object: Vec<String>,
}

impl Privilege {
    pub(super) fn new(action: &str, kind: &str, object: &[String]) -> Self {
        Self { action: action.into(), kind: kind.into(), object: object.into() }
    }
}

pub(super) struct Requisite {
    pub(super) privilege: Privilege,
    pub(super) purpose: &'static str,
    /// Only some batches need it.
    pub(super) is_occasional: bool,
    /// `APPLY TAG` on the account does as well.
    pub(super) is_for_tags: bool,
}

#[derive(Default)]
pub(super) struct Needs {
    pub(super) all: Vec<Requisite>,
    /// Objects that a load reads and the role cannot see, so that no `GRANT` is sure to work.
    pub(super) unseen: Vec<String>,
    /// What was taken not to exist, though it may only be hidden.
    pub(super) absent: Vec<String>,
}

impl Needs {
    pub(super) fn add_request(&mut self, context: &mut ProbeContext) -> Tried {
        let spec = context.spec;
        let table = in_full(context, &spec.table)?;
        self.reach(&in_full(context, &context.object("table"))?, "to stage the batch");
        self.add("USAGE", "DATABASE", &table[..1], "to reach the table");
        let exists = !context.whereabouts.schema_missing && exists(context, "TABLE", &spec.table)?;
        if !exists && !spec.create_table {
            self.unseen
                .push(format!("the table {} does not exist or is hidden, and create_table is false", spec.table));
        } else if context.whereabouts.schema_missing {
            self.absent.push(format!("the schema {}", table[..2].join(".")));
            self.add("CREATE SCHEMA", "DATABASE", &table[..1], "to create the schema");
        } else {
            self.reach(&table, "to reach the table");
            if exists {
                self.write(context, &table);
                self.masks(context)?;
            } else {
                self.absent.push(format!("the table {}", table.join(".")));
                self.add("CREATE TABLE", "SCHEMA", &table[..2], "to create the table");
            }
            self.side_tables(context, &table)?;
            self.children(context, &table)?;
        }
        self.source(context)?;
        self.tags(context, &table, exists)
    }

    fn children(&mut self, context: &mut ProbeContext, parent: &[String]) -> Tried {
        for child in context.spec.family().into_iter().skip(1) {
            let table = in_full(context, &child.table)?;
            if !exists(context, "TABLE", &child.table)? {
                self.absent.push(format!("the table {}", table.join(".")));
                self.add("CREATE TABLE", "SCHEMA", &parent[..2], "to create a child");
                continue;
            }
            for action in ["SELECT", "INSERT", "DELETE"] {
                self.add(action, "TABLE", &table, "to keep a child up");
            }
            self.add("OWNERSHIP", "TABLE", &table, "only if a load must alter the table").is_occasional = true;
        }
        Ok(())
    }

    fn add(&mut self, action: &str, kind: &str, object: &[String], purpose: &'static str) -> &mut Requisite {
        let (privilege, at) = (Privilege::new(action, kind, object), self.all.len());
        self.all.push(Requisite { privilege, purpose, is_occasional: false, is_for_tags: false });
        &mut self.all[at]
    }

    fn reach(&mut self, object: &[String], purpose: &'static str) {
        self.add("USAGE", "DATABASE", &object[..1], purpose);
        self.add("USAGE", "SCHEMA", &object[..2], purpose);
    }

    fn write(&mut self, context: &ProbeContext, table: &[String]) {
        let (spec, mode) = (context.spec, context.spec.mode);
        self.add("SELECT", "TABLE", table, "to compare the batch with the live rows");
        if spec.recreate {
            self.add("OWNERSHIP", "TABLE", table, "to create the table anew");
            self.add("CREATE TABLE", "SCHEMA", &table[..2], "to create the table anew");
            return;
        }
        self.add("INSERT", "TABLE", table, "to add rows");
        if mode.applies_changes {
            self.add("UPDATE", "TABLE", table, "to update rows");
        }
        let deletes_hard = spec.deletes.as_ref().is_some_and(|marker| matches!(marker.deletion, DeleteMode::Hard));
        let removes = deletes_hard || spec.feed.takes_any_order() || spec.feed.snapshot.is_some();
        if mode.removes_absent_rows || (mode.applies_changes && removes) {
            self.add("DELETE", "TABLE", table, "to remove rows");
        }
        for action in ["INSERT", "DELETE"].into_iter().filter(|_| spec.journal_days > 0) {
            self.add(action, "TABLE", table, "only for an undo or an erase").is_occasional = true;
        }
        if matches!(spec.evolution, SchemaEvolution::Add | SchemaEvolution::Widen)
            || spec.enable_schema_evolution.is_some()
        {
            self.add("OWNERSHIP", "TABLE", table, "only if a load must alter the table").is_occasional = true;
        }
        if spec.evolution == SchemaEvolution::Widen {
            self.add("CREATE TABLE", "SCHEMA", &table[..2], "only if a load must change a type").is_occasional = true;
        }
    }

    fn side_tables(&mut self, context: &mut ProbeContext, table: &[String]) -> Tried {
        const ALL: [&str; 4] = ["SELECT", "DELETE", "INSERT", "UPDATE"];
        let spec = context.spec;
        let (remembers, memory) = (spec.has_change_state(), change_state::table(spec, &spec.table));
        let records = spec.tracking != Tracking::Off || remembers;
        let of_ledger = if records {
            4
        } else if spec.mode.resets_ledger {
            2
        } else {
            1
        };
        let ([rows, undo], journals) = (journal::tables(spec, &spec.table), spec.journal_days > 0);
        // Any load reads those that exist, to honour what earlier ones have recorded.
        let side_tables = [
            (
                turn::table(spec),
                spec.takes_turns,
                if spec.takes_turns { &["SELECT", "UPDATE"][..] } else { &[] },
                "to take turns with other loads",
            ),
            (ledger::table(spec, &TableFacts::default()), records, &ALL[..of_ledger], "to record the loaded files"),
            (memory, remembers, &ALL[..], "to remember changes"),
            (rows, journals, &ALL[..3], "to keep the journal"),
            (undo, journals, &ALL[..3], "to keep the journal"),
            (erased::table(spec, &spec.table), false, &ALL[..1], "to keep erased keys out"),
        ];
        for (name, is_created, actions, purpose) in side_tables {
            if exists(context, "TABLE", &name)? {
                for action in actions {
                    self.add(action, "TABLE", &in_full(context, &name)?, purpose);
                }
            } else if is_created {
                self.add("CREATE TABLE", "SCHEMA", &table[..2], purpose);
            }
        }
        if spec.records_runs {
            self.add("CREATE TABLE", "SCHEMA", &table[..2], "to record the run");
            let record = crate::stored::runs::table(spec, &spec.table);
            if exists(context, "TABLE", &record)? {
                let record = in_full(context, &record)?;
                self.add("INSERT", "TABLE", &record, "to record the run");
                self.add("SELECT", "TABLE", &record, "to settle an unknown outcome");
            }
        }
        if spec.max_rejects > 0 {
            self.add("CREATE TABLE", "SCHEMA", &table[..2], "to set rows aside");
            let rejects = spec.table.sibling(spec.table.name.suffixed(&spec.sql.spell("_rejects")));
            if exists(context, "TABLE", &rejects)? {
                self.add("INSERT", "TABLE", &in_full(context, &rejects)?, "to set rows aside");
            }
        }
        Ok(())
    }

    /// A new memory gets the masking policies of the keys and ranks.
    fn masks(&mut self, context: &mut ProbeContext) -> Tried {
        let (spec, purpose) = (context.spec, "to mask the memory's keys and ranks");
        if !spec.has_change_state() || exists(context, "TABLE", &change_state::table(spec, &spec.table))? {
            return Ok(());
        }
        let described = context.run("read the table's columns", format!("DESC TABLE {}", spec.table.sql()))?;
        for column in described.rows().map(column) {
            let is_held = [&spec.keys, &spec.rank].iter().any(|names| spec.lists(names, &spec.fold(&column.name)));
            if let Some(Ok(policy)) =
                column.policy.filter(|_| is_held).map(|name| ObjectName::parse("policy", &name, str::to_owned))
            {
                let policy = in_full(context, &policy)?;
                self.reach(&policy, purpose);
                self.add("APPLY", "MASKING POLICY", &policy, purpose);
            }
        }
        Ok(())
    }

    fn source(&mut self, context: &mut ProbeContext) -> Tried {
        let (source, purpose) = (&context.spec.source, "to read the files");
        match source.stage() {
            Some(Stage::Named(name)) => {
                let stage = in_full(context, name)?;
                self.reach(&stage, purpose);
                let described = context.attempt("look for the stage", format!("DESC STAGE {}", name.sql()))?;
                let has_url = described
                    .rows()
                    .any(|row| row.text("property") == "URL" && row.text("property_value").contains("://"));
                if described.failed() {
                    self.unseen.push(format!(
                        "the stage {name} does not exist or is hidden: grant READ on it if it is internal, and USAGE if \
                         it is external"
                    ));
                } else {
                    self.add(if has_url { "USAGE" } else { "READ" }, "STAGE", &stage, purpose);
                }
            }
            Some(Stage::External { integration, .. }) => {
                self.add("USAGE", "INTEGRATION", &[integration.as_str().into()], purpose);
            }
            _ => {}
        }
        if let Some(format) = &source.named_format {
            let format = in_full(context, format)?;
            self.reach(&format, purpose);
            self.add("USAGE", "FILE FORMAT", &format, purpose);
        }
        Ok(())
    }

    /// A load sends only differences, so a tag that is in force takes no privilege.
    fn tags(&mut self, context: &mut ProbeContext, table: &[String], exists: bool) -> Tried {
        let (spec, purpose) = (context.spec, "to set tags");
        if spec.tag_sync == TagSync::Off || !spec.declares_tags() {
            return Ok(());
        }
        let live = if exists && !spec.recreate { tags(spec, context.questions)? } else { Vec::new() };
        let mut owners = vec![(None, &spec.tags)];
        owners.extend(spec.columns.iter().map(|column| (Some(spec.fold(&column.name)), &column.tags)));
        for (column, tags) in owners {
            for (tag, value) in tags {
                let tag = in_full(context, tag)?;
                let mut on_column = live.iter().filter(|own| own.column.as_ref().map(|name| spec.fold(name)) == column);
                if on_column.any(|own| own.tag[..] == tag[..] && own.value == *value) {
                    continue;
                }
                self.reach(&tag, purpose);
                self.add("APPLY", "TAG", &tag, purpose).is_for_tags = true;
                if exists {
                    self.add("OWNERSHIP", "TABLE", table, purpose).is_for_tags = true;
                }
            }
        }
        Ok(())
    }
}

fn exists(context: &mut ProbeContext, kind: &str, name: &ObjectName) -> Tried<bool> {
    Ok(!context.attempt(&format!("look for {name}"), format!("DESC {kind} {}", name.sql()))?.failed())
}

fn in_full(context: &ProbeContext, name: &ObjectName) -> Tried<Vec<String>> {
    let lacking =
        || Symptom::new(format!("the session has no current schema to find {name} in: write its name in full"));
    Ok(context.in_full(name).ok_or_else(lacking)?)
}
