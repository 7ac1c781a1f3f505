//! Stage one: the request, validated into types that cannot be wrong.

pub(crate) mod changes;
pub(crate) mod checks;
pub(crate) mod children;
pub(crate) mod columns;
mod combinations;
pub(crate) mod deletes;
pub(crate) mod mode;
pub(crate) mod moment;
pub(crate) mod options;
pub(crate) mod plugin;
pub(crate) mod select;
pub(crate) mod slice;
pub(crate) mod source;
pub(crate) mod tools;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::protocol::{Context, Refusal};
use snowplan_model::request::{Changes, MatchBy, Metadata, NullKeys, Request, SchemaEvolution, TrackFiles};

use self::changes::FeedSpec;
use self::checks::BatchCheck;
use self::children::{ChildSpec, Parentage};
use self::columns::naming::Naming;
use self::columns::{Declared, Derived, Tags};
use self::deletes::DeleteMarker;
use self::mode::{KeyUse, ModeRules};
use self::plugin::Plugin;
use self::select::Select;
use self::slice::SliceSpec;
use self::source::SourceSpec;
use self::tools::Tool;
use crate::base::advice;
use crate::sql::names::{Ident, ObjectName};
use crate::sql::{self, Abilities, Sql};

pub(crate) struct Spec {
    pub(crate) sql: &'static dyn Sql,
    pub(crate) run_id: String,
    /// The session goes on after the load.
    pub(crate) borrowed: bool,
    /// The plan only counts what the load would do.
    pub(crate) dry_run: bool,
    /// The facts may be saved, and must then say what each file holds.
    pub(crate) pins_files: bool,
    pub(crate) records_runs: bool,
    /// 0 if the load is not journaled.
    pub(crate) journal_days: u32,
    /// The load goes by all of its files and by no live row, for `verify` to compare the table with.
    pub(crate) starts_over: bool,
    /// The tables that publish in one transaction, this one among them. Empty if it is alone.
    pub(crate) together: Vec<String>,
    /// For the record alone: their values are in the request already.
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) table: ObjectName,
    /// Loads that publish with this one find their tables by the session's current schema.
    pub(crate) keeps_current_schema: bool,
    pub(crate) mode: ModeRules,
    pub(crate) takes_turns: bool,
    pub(crate) shows_values: bool,
    /// Empty if the batch is not deduplicated.
    pub(crate) keys: Vec<String>,
    pub(crate) rank: Vec<String>,
    pub(crate) plugin: Option<Plugin>,
    pub(crate) deletes: Option<DeleteMarker>,
    pub(crate) feed: FeedSpec,
    pub(crate) slice: Option<SliceSpec>,
    pub(crate) checks: Vec<BatchCheck>,
    pub(crate) max_rejects: u64,
    pub(crate) tracking: Tracking,
    /// A recorded name and checksum skip a file, whatever the table and the request are like now.
    pub(crate) always_skips: bool,
    pub(crate) is_forced: bool,
    pub(crate) marks_loaded: bool,
    pub(crate) stable_columns: Vec<String>,
    pub(crate) target_columns: Option<Vec<String>>,
    pub(crate) null_keys: NullKeys,
    pub(crate) evolution: SchemaEvolution,
    pub(crate) require_columns: Option<bool>,
    pub(crate) allow_empty: bool,
    pub(crate) recreate: bool,
    pub(crate) create_table: bool,
    pub(crate) enable_schema_evolution: Option<bool>,
    pub(crate) role: Option<String>,
    pub(crate) warehouse: Option<String>,
    pub(crate) tag_sync: TagSync,
    pub(crate) source: SourceSpec,
    pub(crate) tool: Option<Tool>,
    /// Where a record has its op, once the records are known to be change events.
    pub(crate) event_op: Option<Select>,
    pub(crate) columns: Vec<Declared>,
    pub(crate) naming: Naming,
    pub(crate) tags: Tags,
    pub(crate) children: Vec<ChildSpec>,
    /// Set if the table is a child.
    pub(crate) parent: Option<Parentage>,
    /// Set if the files are uploaded: the request as the embedded engine sees it, which reads them.
    pub(crate) embedded: Option<Box<Spec>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TagSync {
    Off,
    Declared,
    Exact,
}

/// What the load does with the record of loaded files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tracking {
    Off,
    /// Loads every file, and records it.
    Record,
    /// Loads and records only the files that are new or changed.
    Skip,
}

impl Spec {
    pub(crate) fn parse(context: &Context, json: &str) -> Result<Self, Refusal> {
        let mut request: Request = serde_json::from_str(json).map_err(|error| {
            Refusal::request(format!("the request is malformed: {error}"), "docs/reference/keys.md lists the keys")
        })?;
        variables::bind(&mut request, sql::of(context.dialect))?;
        let mode = ModeRules::of(&request);
        tools::expand(&mut request, mode)?;
        Self::of_request(context, request, None)
    }

    fn of_request(context: &Context, mut request: Request, parent: Option<&Parentage>) -> Result<Self, Refusal> {
        let mode = ModeRules::of(&request);
        let mut spec = Self::validated(context, &request, mode, parent)?;
        let children = spec.take_children(context, &mut request)?;
        let request = &request;
        // Their arrays are now among its columns.
        if !children.is_empty() {
            spec = Self::validated(context, request, mode, parent)?;
        }
        if parent.map_or(spec.source.is_local(), |own| own.is_local) && !spec.abilities().is_embedded {
            let mut embedded = Self { sql: sql::of(sql::EMBEDDED), ..Self::validated(context, request, mode, parent)? };

            for column in &mut embedded.columns {
                // It is written for the other engine.
                if let Some(Derived::Expression(sql)) = &mut column.derived {
                    *sql = "NULL".into();
                }
            }
            spec.embedded = Some(Box::new(embedded));
        }
        spec.mark_arrays(&children);
        Ok(Self { children, ..spec })
    }

    /// For a job that has no request. Its table is never made, and only places temporary objects.
    pub(crate) fn of_table(context: &Context, table: Option<&str>) -> Result<Self, Refusal> {
        let request = serde_json::json!({ "table": table.unwrap_or("snowplan_doctor"), "source": { "rows": [] } });
        Self::parse(context, &request.to_string())
    }

    /// Checks and limits are for one night's files, and say nothing of all files at once.
    pub(crate) fn starting_over(self) -> Self {
        Self {
            starts_over: true,
            checks: Vec::new(),
            max_rejects: if self.max_rejects > 0 { u32::MAX.into() } else { 0 },
            embedded: self.embedded.map(|own| Box::new(own.starting_over())),
            children: self
                .children
                .into_iter()
                .map(|own| ChildSpec { spec: own.spec.starting_over(), ..own })
                .collect(),
            ..self
        }
    }

    /// The request for the engine that reads the files.
    pub(crate) fn for_reading(&self) -> &Self {
        self.embedded.as_deref().unwrap_or(self)
    }

    fn validated(
        context: &Context,
        request: &Request,
        mode: ModeRules,
        parent: Option<&Parentage>,
    ) -> Result<Self, Refusal> {
        let sql = sql::of(context.dialect);
        combinations::check(request, mode)?;
        let feed = FeedSpec::new(request, mode)?;
        let slice = SliceSpec::of(request, mode)?;
        let mode = ModeRules {
            removes_absent_rows: mode.removes_absent_rows || feed.snapshot.is_some(),
            resets_ledger: mode.resets_ledger && slice.is_none() && !request.mark_loaded,
            ..mode
        };
        let mut source = SourceSpec::new(&request.source, sql).map_err(|refusal| refusal.at(&["source"]))?;
        if let Some(parent) = parent {
            source.take_items(parent.stage.clone());
        }
        let uses_keys = mode.keys != KeyUse::Ignored;
        let rank = match feed.snapshot_column() {
            Some(column) if mode.keeps_versions => vec![column.clone()],
            _ if uses_keys => request.replication_keys.clone(),
            _ => Vec::new(),
        };
        let spec = Self {
            sql,
            run_id: run_id(&context.run_id)?,
            borrowed: context.borrowed,
            dry_run: context.dry_run,
            pins_files: context.pins_files,
            records_runs: request.records_runs(),
            journal_days: request.journal_days,
            starts_over: false,
            together: Vec::new(),
            variables: request.variables.clone(),
            table: ObjectName::parse("table", &request.table, |name| sql.spell(name))
                .map_err(|refusal| refusal.at(&["table"]))?,
            keeps_current_schema: false,
            mode,
            takes_turns: sql.abilities().writes_lock_tables && request.take_turns != Some(false),
            shows_values: request.show_values,
            keys: if uses_keys { request.primary_keys.clone() } else { Vec::new() },
            rank,
            plugin: request.qualify.as_ref().map(Plugin::new).transpose()?,
            deletes: DeleteMarker::of(request)?,
            feed,
            checks: checks::all(request, mode, slice.is_some())?,
            slice,
            max_rejects: request.max_rejects,
            tracking: tracking(request, mode),
            always_skips: request.track_files == Some(TrackFiles::Always),
            is_forced: request.force,
            marks_loaded: request.mark_loaded,
            stable_columns: request.stable_columns.clone(),
            target_columns: request.target_columns.clone(),
            null_keys: request.null_keys,
            evolution: request.schema_evolution,
            require_columns: request.require_columns,
            allow_empty: request.allow_empty,
            recreate: request.recreate && !request.mark_loaded,
            create_table: request.create_table.unwrap_or(true),
            enable_schema_evolution: request.enable_schema_evolution,
            role: request.role.clone(),
            warehouse: request.warehouse.clone(),
            tag_sync: match (request.sync_tags, request.exact_tags) {
                (Some(false), _) => TagSync::Off,
                (_, true) => TagSync::Exact,
                (_, false) => TagSync::Declared,
            },
            source,
            tool: Tool::of(request)?,
            event_op: None,
            columns: columns::all(request)?,
            tags: columns::tags(request, &request.tags, &["tags"])?,
            naming: Naming::of(request)?,
            children: Vec::new(),
            parent: parent.cloned(),
            embedded: None,
        };
        spec.check_names(request)?;
        spec.check_feed_names()?;
        spec.check_columns_against_source()?;
        spec.check_shaping()?;
        Ok(spec)
    }

    pub(crate) fn abilities(&self) -> &'static Abilities {
        self.sql.abilities()
    }

    /// The advice that gives a column another type, whether or not it is live.
    pub(crate) fn retyping(&self, name: &str, data_type: &str) -> String {
        let declaration = advice::set(&["columns", self.written_name(name)], "type", data_type);
        if self.evolution == SchemaEvolution::Widen {
            return declaration;
        }
        format!("{declaration}, and if the table has the column {}", advice::set(&[], "schema_evolution", "widen"))
    }

    /// By its folded name.
    pub(crate) fn declared(&self, key: &str) -> Option<&Declared> {
        self.columns.iter().find(|column| self.fold(&column.name) == key)
    }

    pub(crate) fn refuses_empty(&self) -> bool {
        self.mode.removes_absent_rows && !self.allow_empty && !self.marks_loaded && !self.slices_by_values()
    }

    /// Whether only its rows say which slices a batch replaces, so that an empty one replaces none.
    pub(crate) fn slices_by_values(&self) -> bool {
        self.slice.as_ref().is_some_and(|slice| !slice.by.is_empty())
    }

    /// The columns besides keys and ranks that say where a row belongs, each with the key that names it.
    pub(crate) fn placing_columns(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let sliced = self.slice.iter().flat_map(|slice| {
            slice.columns().map(|name| (if slice.by.contains(name) { "replace_by" } else { "replace_where" }, name))
        });
        sliced.chain(self.feed.snapshot_column().map(|name| ("snapshot", name)))
    }

    pub(crate) fn declares_tags(&self) -> bool {
        self.parent.as_ref().is_some_and(|own| !own.tags.is_empty())
            || !self.tags.is_empty()
            || self.columns.iter().any(|column| !column.tags.is_empty())
    }

    pub(crate) fn wants(&self, wanted: Metadata) -> bool {
        self.columns.iter().any(|column| matches!(column.derived, Some(Derived::Metadata(own)) if own == wanted))
    }

    pub(crate) fn reads_derived_columns(&self) -> bool {
        self.columns.iter().any(|column| matches!(column.derived, Some(Derived::Select(_) | Derived::Expression(_))))
    }

    fn check_names(&self, request: &Request) -> Result<(), Refusal> {
        let lists = [
            ("primary_keys", &request.primary_keys[..]),
            ("replication_keys", &request.replication_keys),
            ("target_columns", request.target_columns.as_deref().unwrap_or_default()),
            ("stable_columns", &request.stable_columns),
            ("replace_by", &request.replace_by),
        ];
        for (key, names) in lists {
            let mut seen = BTreeSet::new();
            for (index, name) in names.iter().enumerate() {
                self.check_name(key, name, &mut seen).map_err(|refusal| refusal.at(&[key, &index.to_string()]))?;
            }
        }
        if let Some(deletes) = &self.deletes {
            self.check_name("deletes.column", &deletes.column, &mut BTreeSet::new())
                .map_err(|refusal| refusal.at(&["deletes", "column"]))?;
        }
        let mut seen = BTreeSet::new();
        for name in request.columns.keys() {
            self.check_name("[columns]", name, &mut seen).map_err(|refusal| refusal.at(&["columns", name]))?;
        }
        Ok(())
    }

    fn check_name(&self, label: &str, name: &str, seen: &mut BTreeSet<String>) -> Result<(), Refusal> {
        Ident::new(name).map_err(|cause| Refusal::request(format!("{label}: {cause}"), "correct the name"))?;
        if !seen.insert(self.fold(name)) {
            return Err(Refusal::request(
                format!("{label} names the column {name:?} twice"),
                "names match ignoring letter case and surrounding spaces; keep one",
            ));
        }
        Ok(())
    }

    fn check_columns_against_source(&self) -> Result<(), Refusal> {
        if self.source.match_by == MatchBy::None && !self.reads_derived_columns() && !self.reads_events() {
            let message = "match_by = \"none\" loads no field by itself";
            let by_name = advice::set(&["source"], "match_by", "name");
            let refusal =
                Refusal::request(message, format!("give each column a select or an expression, or {by_name}"));
            return Err(refusal.at(&["source", "match_by"]));
        }
        for column in &self.columns {
            let is_run_id = matches!(column.derived, Some(Derived::Metadata(Metadata::RunId)));
            if is_run_id && self.lists(&self.rank, &self.fold(&column.name)) {
                let advice = advice::set(&["columns", &column.name], "metadata", "scan_time");
                let refusal = Refusal::request("run ids are random, so they cannot rank rows", advice);
                return Err(refusal.at(&["columns", &column.name, "metadata"]));
            }
            let needs_file =
                matches!(column.derived, Some(Derived::Metadata(Metadata::ModifiedTime | Metadata::ContentKey)));
            if needs_file && self.source.is_inline() {
                let advice = advice::set(&["columns", &column.name], "metadata", "scan_time");
                let refusal = Refusal::request("inline rows have no modified time or content key", advice);
                return Err(refusal.at(&["columns", &column.name, "metadata"]));
            }
        }
        Ok(())
    }
}

fn tracking(request: &Request, mode: ModeRules) -> Tracking {
    let skips = match request.track_files {
        _ if request.source.rows.is_some() => return Tracking::Off,
        _ if request.mark_loaded => true,
        Some(TrackFiles::Enabled(false)) => return Tracking::Off,
        Some(TrackFiles::Enabled(true) | TrackFiles::Always) => true,
        None if mode.tracks_by_default => true,
        // A later append must know a replace's files, and DMS's second full load has the first one's names.
        None if mode.replaces_table && !request.recreate => false,
        None if request.source.changes == Some(Changes::Dms) => false,
        None => return Tracking::Off,
    };
    if skips && !request.force && !mode.resets_ledger { Tracking::Skip } else { Tracking::Record }
}

/// SQL that the request holds under `key`.
fn own_sql(sql: &str, key: &str) -> Result<String, Refusal> {
    if sql.contains('\0') {
        return Err(Refusal::request(format!("the {key} holds a NUL character"), "write chr(0) for it").at(&[key]));
    }
    Ok(sql.into())
}

fn run_id(id: &str) -> Result<String, Refusal> {
    if (1..=64).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
        return Ok(id.into());
    }
    Err(Refusal::request(format!("{id:?} is not a valid run id"), "use up to 64 letters, digits, - and _"))
}
