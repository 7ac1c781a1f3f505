//! Names every temporary object and session variable of a load, so that no two share a name.

use crate::spec::Spec;
use crate::sql::names::{Ident, ObjectName};
use crate::stored::facts::Facts;

#[derive(Clone, Copy)]
pub(crate) struct Scratch<'a> {
    spec: &'a Spec,
    schema_missing: bool,
}

impl<'a> Scratch<'a> {
    pub(crate) fn new(spec: &'a Spec, facts: &Facts) -> Self {
        Self { spec, schema_missing: facts.table.schema_missing }
    }

    /// An object of `snowplan doctor`, in the schema that a load would use.
    pub(crate) fn for_checkup(spec: &'a Spec, schema_missing: bool, role: &str) -> ObjectName {
        Self { spec, schema_missing }.object(&format!("_doctor_{role}"))
    }

    pub(crate) fn staging(self) -> ObjectName {
        self.object("")
    }

    /// The row that wins for each key.
    pub(crate) fn winners(self) -> ObjectName {
        self.object("_winners")
    }

    /// What becomes of each winner.
    pub(crate) fn verdicts(self) -> ObjectName {
        self.object("_verdicts")
    }

    /// The JSON arrays that hold the rows.
    pub(crate) fn envelopes(self) -> ObjectName {
        self.object("_arrays")
    }

    /// Of a child: its parent's arrays.
    pub(crate) fn arrays(self) -> ObjectName {
        self.object("_items")
    }

    /// What a timeline has worked out.
    pub(crate) fn outcome(self) -> ObjectName {
        self.object("_outcome")
    }

    /// The digests of each file, and how many of its rows were loaded before.
    pub(crate) fn files(self) -> ObjectName {
        self.object("_files")
    }

    /// A table that the journal or a command works in.
    pub(crate) fn work_table(self, role: &str) -> ObjectName {
        self.object(&format!("_{role}"))
    }

    /// A table with the live one's policies.
    pub(crate) fn policy_probe(self) -> ObjectName {
        self.object("_policies")
    }

    /// Holds a digest of the live rows, while a column changes its type.
    pub(crate) fn rows_variable(self) -> String {
        format!("snowplan_rows_{}", self.spec.run_id.replace('-', "_"))
    }

    pub(crate) fn stage(self) -> ObjectName {
        self.object("_stage")
    }

    pub(crate) fn file_format(self, number: usize) -> ObjectName {
        self.object(&format!("_format_{number}"))
    }

    /// Holds the request's folder, so that paths stay relative and the plan is the same on every machine.
    pub(crate) fn folder_variable(self) -> &'static str {
        "snowplan_folder"
    }

    /// Holds the schema that was current before the load created one.
    pub(crate) fn schema_variable(self) -> &'static str {
        "snowplan_schema"
    }

    fn object(self, role: &str) -> ObjectName {
        let spec = self.spec;
        let name = spec.table.name.suffixed(&spec.sql.spell(&format!("_temp_{}{role}", spec.run_id.replace('-', ""))));
        if !spec.abilities().keeps_temporaries_in_schemas {
            return ObjectName::new(None, None, name);
        }
        if !self.schema_missing {
            return spec.table.sibling(name);
        }
        // The schema is not created until the batch has passed its checks, so until then another one must serve.
        if let Some(stage) = spec.source.named_stage() {
            return stage.sibling(name);
        }
        match spec.table.database() {
            Some(database) => ObjectName::new(Some(database.clone()), Ident::new("PUBLIC").ok(), name),
            None => ObjectName::new(None, None, name),
        }
    }
}
