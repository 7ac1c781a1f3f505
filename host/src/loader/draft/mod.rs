//! Drafts a first request. Whatever it says has been tried on the files, by a dry run.
//!
//! | File       | Finds                                                 |
//! |------------|-------------------------------------------------------|
//! | `grouping` | Which files of a folder are one table's               |
//! | `settings` | What the files need, and the choices that they leave  |
//! | `keys`     | The key, the rank and the marker of deletes           |
//! | `nesting`  | The objects to flatten, and the arrays that are tables |
//! | `logs`     | The logs of Debezium and DMS                          |
//! | `live`     | What a table that exists says                         |

mod grouping;
mod keys;
mod live;
mod logs;
mod nesting;
mod settings;
mod text;
mod trial;

use std::path::PathBuf;

use snowplan_model::outline::OutlineColumn;
use snowplan_model::plan::NoteKind;
use snowplan_model::suggestion::Suggestion;

use self::grouping::FileGroup;
use self::keys::DraftKey;
use self::nesting::DraftNesting;
use self::trial::Trials;
use super::Loader;
use crate::error::Error;
use crate::plan::Plan;
use crate::request::table_for;

/// What [`Loader::draft_with`] starts from: files, tables that exist, or both.
#[derive(Clone, Debug, Default)]
pub struct DraftOptions {
    folder: PathBuf,
    source: Option<String>,
    table: Option<String>,
    live_tables: Vec<String>,
}

impl DraftOptions {
    /// For a request that will be saved in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// A file, folder or glob, relative to the request's folder; a URL; or a stage, which the loader's engine reads.
    #[must_use]
    pub fn source(mut self, source: impl Into<String>) -> Self {
        self.source = Some(source.into());
        self
    }

    /// Loads all of the files into this table. Without it, tables are named after their files.
    #[must_use]
    pub fn table(mut self, table: impl Into<String>) -> Self {
        self.table = Some(table.into());
        self
    }

    /// Adds a load for a table that the loader's engine has, or with `schema.*` for each in that schema.
    #[must_use]
    pub fn live_table(mut self, table: impl Into<String>) -> Self {
        self.live_tables.push(table.into());
        self
    }
}

/// One load, as far as it is known.
#[derive(Clone, Default)]
struct Draft {
    table: String,
    files: FileGroup,
    kind: DraftKind,
    key: DraftKey,
    nesting: DraftNesting,
    /// Those that are settled, and the choices that are open.
    suggestions: Vec<Suggestion>,
    /// For each choice without which nothing loads, the value that later trials go by.
    assumed: Vec<Suggestion>,
    columns: Vec<OutlineColumn>,
    notes: Vec<String>,
    /// Its last trial was.
    is_refused: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum DraftKind {
    #[default]
    Rows,
    /// A log of changes, which brings its own rank, deletes and types.
    Log,
    /// For a table that exists.
    Live,
}

impl Draft {
    fn describe(&mut self, plan: &Plan) {
        self.columns = plan.0.outline.as_ref().map_or(Vec::new(), |outline| outline.columns.clone());
        let notes = plan.0.notes.iter().filter(|note| [NoteKind::Warning, NoteKind::Detail].contains(&note.kind));
        self.notes = notes.map(|note| note.text.clone()).collect();
    }
}

impl Loader {
    /// [`Loader::draft_with`], for the files at `path` and one table.
    pub async fn draft(&self, table: &str, folder: impl Into<PathBuf>, path: &str) -> Result<String, Error> {
        self.draft_with(DraftOptions::new(folder).source(path).table(table)).await
    }

    /// Writes the TOML of a first request, or of a pipeline if there are several tables: the settings that the files
    /// need, their columns and children and, in comments, the keys and choices that they bear out. It changes nothing,
    /// and connects only for a stage or a live table.
    pub async fn draft_with(&self, options: DraftOptions) -> Result<String, Error> {
        let DraftOptions { folder, source, table, live_tables } = options;
        let connects = !live_tables.is_empty() || source.as_deref().is_some_and(|own| own.starts_with('@'));
        let mut trials = Trials::start(self, folder, connects).await?;
        let drafts = match (source, &live_tables[..]) {
            (Some(source), []) => trials.of_files(&source, table).await,
            (None, []) => Err(Error::bad_request("there is nothing to draft from", "name some files, or a table")),
            (source, _) => trials.of_live_tables(source.as_deref(), &live_tables).await,
        };
        trials.finish().await;
        Ok(text::document(&drafts?))
    }
}

impl Trials<'_> {
    async fn of_files(&mut self, source: &str, table: Option<String>) -> Result<Vec<Draft>, Error> {
        let name = table.clone().unwrap_or_else(|| table_for(source));
        let whole = self.list(&name, source).await?;
        let groups = if table.is_none() { grouping::tables_in(&whole) } else { Vec::new() };
        if groups.len() < 2 || self.are_alike(&groups).await {
            return Ok(vec![self.of_group(name, whole).await?]);
        }
        let mut drafts = Vec::new();
        for (table, files) in groups {
            drafts.push(self.of_group(table.clone(), files).await.map_err(|error| error.about(&table))?);
        }
        Ok(drafts)
    }

    async fn of_group(&mut self, table: String, files: FileGroup) -> Result<Draft, Error> {
        let mut draft = Draft { table, files, ..Draft::default() };
        if let Some(log) = self.as_log(&draft).await? {
            return Ok(log);
        }
        self.settle(&mut draft).await?;
        // Whatever stands in the way, the values load as JSON.
        let mut draft = self.nested(&draft).await.unwrap_or(draft);
        if draft.key.columns.is_empty() {
            self.find_key(&mut draft).await;
        }
        Ok(draft)
    }
}
