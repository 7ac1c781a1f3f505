//! Files in a stage: a named one, or a temporary one on a cloud storage URL.

pub(super) mod format;
mod heads;
mod lines;
mod listing;

use snowplan_model::plan::Statement;
use snowplan_model::request::Format;

use super::file_set::FileSet;
use super::scan::Scan;
use super::{Files, Head, Listing, Place, RecordedFile};
use crate::ask::questions::{Asked, Questions};
use crate::ask::scratch::Scratch;
use crate::spec::Spec;
use crate::spec::options::Options;
use crate::spec::source::{Location, Stage};
use crate::sql::escape_regex;
use crate::sql::pretty::{any, indent, list};
use crate::stored::facts::Facts;

pub(super) const PATH: &str = "METADATA$FILENAME";
pub(super) const ROW_NUMBER: &str = "METADATA$FILE_ROW_NUMBER";

/// How statements reach the files at one location.
pub(crate) struct StageAccess<'a> {
    pub(super) spec: &'a Spec,
    pub(super) location: Location,
    pub(super) url: Option<String>,
    pub(super) scratch: Scratch<'a>,
}

impl Files for StageAccess<'_> {
    fn list(&self, questions: &mut Questions) -> Asked<Listing> {
        self.listing(questions)
    }

    fn holds(&self, questions: &mut Questions, listing: &Listing, folder: &str, part: &str) -> Asked<bool> {
        self.folder_holds(questions, listing, folder, part)
    }

    fn locate(&self, questions: &mut Questions, facts: &Facts, files: &[RecordedFile]) -> Asked<Vec<Option<String>>> {
        self.look_for(questions, facts, files)
    }

    fn heads(&self, questions: &mut Questions, file_set: &FileSet) -> Asked<Vec<Head>> {
        heads::read(self, questions, file_set)
    }

    fn assumed_path(&self) -> &str {
        &self.location.path
    }

    fn place(&self) -> Option<Place> {
        Some(Place { name: self.location.to_string(), hint: "it must name a whole folder or file, and case matters" })
    }
}

impl<'a> StageAccess<'a> {
    pub(super) fn new(spec: &'a Spec, facts: &Facts, location: &Location) -> Self {
        Self { spec, location: location.clone(), url: facts.stage_url.clone(), scratch: Scratch::new(spec, facts) }
    }

    pub(super) fn address(&self, path: &str) -> String {
        let stage = match &self.location.stage {
            Stage::Named(name) => name.sql(),
            Stage::User => "~".into(),
            Stage::External { .. } => self.scratch.stage().sql(),
        };
        self.spec.sql.literal(&if path.is_empty() { format!("@{stage}") } else { format!("@{stage}/{path}") })
    }

    /// The statements that create and drop the temporary stage, if there is one.
    pub(super) fn temporary_stage(&self) -> Option<(Statement, String)> {
        let Stage::External { url, integration } = &self.location.stage else { return None };
        let name = self.scratch.stage().sql();
        let create = format!(
            "CREATE OR REPLACE TEMPORARY STAGE {name}\nURL = {}\nSTORAGE_INTEGRATION = {}",
            self.spec.sql.literal(url),
            integration.sql()
        );
        let advice = "the role needs CREATE STAGE on the schema, and USAGE on the storage integration, which must allow this URL";
        Some((Statement::from(create).advising(advice), format!("DROP STAGE IF EXISTS {name}")))
    }

    /// A query on a stage takes only a named file format.
    pub(super) fn temporary_format(&self, questions: &mut Questions, format: Format, options: &Options) -> String {
        let definition = format::clauses(self.spec.sql, format, options).join("\n");
        let number = questions.ensure(&definition, |number| {
            let name = self.scratch.file_format(number).sql();
            let create = format!("CREATE OR REPLACE TEMPORARY FILE FORMAT {name}\n{}", indent(&definition));
            let advice =
                "check the file format options, and that the role has USAGE and CREATE FILE FORMAT on the schema";
            (Statement::from(create).advising(advice), format!("DROP FILE FORMAT IF EXISTS {name}"))
        });
        self.spec.sql.literal(&self.scratch.file_format(number).sql())
    }

    /// A query on a stage takes no list of files, so a pattern spells them out.
    pub(super) fn select_from(&self, questions: &mut Questions, file_set: &FileSet, options: &Options) -> Scan {
        let sql = self.spec.sql;
        let format = self.temporary_format(questions, file_set.layout.format, options);
        let names: Vec<String> =
            file_set.files.iter().map(|file| escape_regex(file.name.trim_start_matches('/'))).collect();
        let folder = self.folder(file_set.facts);
        let pattern = sql.literal(&format!("(.*/)?{}({})", escape_regex(&folder), names.join("|")));
        let from = format!("{} (FILE_FORMAT => {format}, PATTERN => {pattern})", self.address(&folder));
        // The pattern also matches a file of the same name in a deeper or a neighbouring folder.
        let ours: Vec<String> = file_set.files.iter().map(|file| sql.literal(&file_set.path(file))).collect();
        let filter = vec![any(&[
            format!("{PATH} IN {}", list(&ours)),
            format!("NOT STARTSWITH({PATH}, {})", sql.literal(file_set.facts.folder.trim_end_matches('/'))),
        ])];
        Scan { filter, ..Scan::new(from, PATH, ROW_NUMBER) }
    }

    pub(super) fn file_list(&self, file_set: &FileSet) -> String {
        list(&file_set.files.iter().map(|file| self.spec.sql.literal(&file.name)).collect::<Vec<_>>())
    }
}
