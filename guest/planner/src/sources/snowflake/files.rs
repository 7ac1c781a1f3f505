//! Reads staged files: by query for the survey, and by `COPY` for the load.

use snowplan_model::plan::{Expectation, Phase, Statement, Step};
use snowplan_model::request::{Format, FormatOption};

use super::unpacking::{self, Packing};
use super::{delimited, envelopes, records, schemas};
use crate::ask::questions::{Asked, Questions};
use crate::base::words;
use crate::sources::file_set::{FileSet, StagedCopy};
use crate::sources::scan::{Scan, reading};
use crate::sources::stage::{PATH, ROW_NUMBER, StageAccess, format};
use crate::sources::{Feed, LoadedFeeds, RawValue, Reader, Unpacking, events, paths};
use crate::spec::columns::Derived;
use crate::spec::options::Options;
use crate::spec::source::Location;
use crate::sql::names::ObjectName;
use crate::sql::pretty::{clause, list, subquery};
use crate::sql::{FILE, Snowflake, Sql};
use crate::stored::facts::{Facts, Field, Layout};

/// How many JSON values a sampled survey takes the keys from.
const SAMPLED_RECORDS: usize = 10_000;

pub(crate) struct StageReader<'a> {
    pub(crate) stage: StageAccess<'a>,
    /// The engine that spelled the layouts' types.
    pub(crate) surveyed_on: &'static dyn Sql,
}

impl Reader for StageReader<'_> {
    fn origin(&self, _facts: &Facts) -> Statement {
        Snowflake.literal(&Location { path: String::new(), ..self.stage.location.clone() }.to_string()).into()
    }

    fn named_format(&self, questions: &mut Questions) -> Asked<Option<(Format, Options)>> {
        match &self.stage.spec.source.named_format {
            Some(name) => schemas::named_format(questions, name).map(Some),
            None => Ok(None),
        }
    }

    fn typed_fields(&self, questions: &mut Questions, file_set: &FileSet) -> Asked<Vec<Vec<Field>>> {
        schemas::infer(&self.stage, questions, file_set)
    }

    fn json_keys(&self, scan: &Scan) -> String {
        records::json_keys(scan)
    }

    fn lines(&self, questions: &mut Questions, file_set: &FileSet) -> Option<Scan> {
        if file_set.layout.format.is_text() { Some(self.stage.lines(questions, file_set)) } else { None }
    }

    fn lacking_records(&self, questions: &mut Questions, file_set: &FileSet) -> Option<Statement> {
        if file_set.layout.records.is_empty() {
            return None;
        }
        let values = self.stage.select_from(questions, file_set, &file_set.layout.options);
        Some(values.statement(self.stage.spec, envelopes::lacking(&values, file_set.layout)))
    }

    fn split<'f>(&self, file_set: FileSet<'f>) -> Vec<FileSet<'f>> {
        file_set.chunks(paths::files_per_statement(self.stage.spec, &file_set))
    }

    fn file(&self, file_set: &FileSet) -> String {
        if file_set.layout.records.is_empty() { PATH.into() } else { FILE.into() }
    }

    /// The tie-break sorts by name, so files of one layout go together wherever they fall.
    fn file_sets<'f>(&self, facts: &'f Facts) -> Vec<FileSet<'f>> {
        FileSet::by_layout(facts).into_iter().flat_map(|file_set| self.split(file_set)).collect()
    }

    fn scan(&self, questions: &mut Questions, file_set: &FileSet) -> Scan {
        let layout = file_set.layout;
        if !layout.records.is_empty() {
            return envelopes::scan(
                self.stage.spec,
                &self.stage.select_from(questions, file_set, &layout.options),
                layout,
            );
        }
        if file_set.facts.sampled && layout.format == Format::Json && layout.fields.is_empty() {
            return self.stage.select_from(questions, file_set, &layout.options).limited(SAMPLED_RECORDS);
        }
        // After a sampled survey it is the check that counts fields.
        if !self.must_scan(layout) || file_set.facts.sampled {
            return self.stage.select_from(questions, file_set, &layout.options);
        }
        // With empty fields read as empty text, NULL can only mean that a field is missing.
        let mut options = format::options(layout);
        options.set("EMPTY_FIELD_AS_NULL", FormatOption::Flag(false));
        let mut scan = self.stage.select_from(questions, file_set, &options);
        delimited::restrict(&mut scan, layout);
        scan
    }

    /// A COPY with a transform does not count fields.
    fn must_scan(&self, layout: &Layout) -> bool {
        layout.format == Format::Csv
    }

    fn values(&self, layout: &Layout, feeds: &[Feed]) -> Vec<RawValue> {
        let mut values = Vec::new();
        for feed in feeds {
            let mut value = records::value(self.stage.spec, layout, self.surveyed_on, *feed);
            if let Feed::Derived(Derived::Metadata(provenance)) = feed
                && let Some(carrier) = envelopes::carrier(*provenance).filter(|_| !layout.records.is_empty())
            {
                value.sql = carrier.into();
            }
            values.push(value);
        }
        values
    }

    fn blank(&self, layout: &Layout) -> Option<String> {
        if layout.format != Format::Csv {
            return events::no_row(self.stage.spec, self, layout);
        }
        Some(delimited::blank(layout))
    }

    fn framing_records(&self, facts: &Facts) -> Option<u64> {
        let of_file = |layout: &Layout| {
            let header = if facts.sampled { 1 } else { format::header_records(layout) as u64 };
            let footer = if layout.footer.is_some() { layout.row_rules.skip_footer } else { 0 };
            (layout.format == Format::Csv).then_some(header + u64::from(footer))
        };
        facts.files.iter().filter_map(|file| facts.layouts.get(file.layout?)).map(of_file).sum()
    }

    fn ragged(&self, layout: &Layout) -> Option<String> {
        delimited::listed_as_ragged(layout, &format::record_number(layout, ROW_NUMBER))
    }

    fn can_verify(&self, layout: &Layout) -> bool {
        unpacking::can_verify(layout)
    }

    fn doubts(&self, facts: &Facts, staging: &ObjectName) -> Option<String> {
        Packing::of(facts).doubts(facts, staging)
    }

    fn unpacking(&self, facts: &Facts) -> Option<Unpacking> {
        Packing::of(facts).unpacking(facts)
    }

    fn prepare(&self, facts: &Facts, _loaded: &LoadedFeeds) -> Vec<Step> {
        let (spec, mut steps) = (self.stage.spec, Vec::new());
        if let Some((create, drop)) = self.stage.temporary_stage() {
            steps.push(Step::new(Phase::Prepare, "Open the URL as a temporary stage", create));
            steps.push(Step::new(Phase::CleanUp, "Drop the temporary stage", drop));
        }
        if let Some(layout) = facts.layouts.iter().find(|layout| !layout.records.is_empty()) {
            let table = self.stage.scratch.envelopes();
            steps.extend(envelopes::create(spec, &table, layout));
            for file_set in self.file_sets(facts) {
                let (columns, values) = envelopes::filling(spec, &file_set);
                steps.push(self.copy_files(&table, &StagedCopy { file_set, types: Vec::new(), columns, values }));
            }
        }
        steps
    }

    fn copy(&self, staging: &ObjectName, copy: &StagedCopy) -> Step {
        if copy.file_set.layout.records.is_empty() {
            return self.copy_files(staging, copy);
        }
        let rows = envelopes::copied(self.stage.spec, &self.stage.scratch.envelopes(), &copy.file_set);
        Step::new(Phase::Stage, "Take the rows out of their arrays", rows.insert(self.stage.spec, staging, copy))
    }
}

impl StageReader<'_> {
    fn copy_files(&self, staging: &ObjectName, copy: &StagedCopy) -> Step {
        let (stage, file_set) = (&self.stage, &copy.file_set);
        let (packing, mut columns, mut values) =
            (Packing::of(file_set.facts), vec![FILE.to_owned()], vec![PATH.to_owned()]);
        for (column, value) in packing.copied(file_set) {
            columns.push(column.into());
            values.push(value);
        }
        columns.extend_from_slice(&copy.columns);
        values.extend_from_slice(&copy.values);
        let options = format::clauses(&Snowflake, file_set.layout.format, &packing.options(file_set.layout));
        let sql = format!(
            "COPY INTO {} {}\nFROM {}\nFILES = {}\nFILE_FORMAT = {}\nON_ERROR = ABORT_STATEMENT\nFORCE = TRUE\nPURGE = FALSE\n\
             RETURN_FAILED_ONLY = FALSE\nTRUNCATECOLUMNS = FALSE",
            staging.sql(),
            list(&columns),
            subquery(&format!("{}\nFROM {}", clause("SELECT", &values), stage.address(&stage.folder(file_set.facts)))),
            stage.file_list(file_set),
            subquery(&options.join("\n")),
        );
        let files = words::count(file_set.files.len(), "file");
        let advice = "check that the files are still there, and load again";
        let loaded = Expectation::equals("status", "LOADED", "COPY did not load every file: {actual}", advice);
        let message = format!("COPY was given {files}, and read {{actual}}");
        let all_files = Expectation { column: None, ..Expectation::equals("", file_set.files.len(), message, advice) };
        let step = Step::new(Phase::Stage, format!("Copy {files} into staging"), reading(stage.spec, sql));
        step.expecting(loaded).expecting(all_files)
    }
}
