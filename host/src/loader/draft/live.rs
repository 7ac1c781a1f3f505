//! Drafts loads into tables that exist, from their columns and declared keys.

use snowplan_model::protocol::NamesOf;

use super::grouping::{FileGroup, tables_in};
use super::keys::{DraftKey, KeyRole, likely_keys, likely_rank, squeezed};
use super::logs::setting;
use super::trial::Trials;
use super::{Draft, DraftKind};
use crate::error::{Error, ErrorKind};
use crate::request::{Request, Source, table_for};

impl Trials<'_> {
    pub(super) async fn of_live_tables(&mut self, source: Option<&str>, named: &[String]) -> Result<Vec<Draft>, Error> {
        let mut tables = Vec::new();
        for name in named {
            let Some(schema) = name.strip_suffix('*').filter(|own| own.is_empty() || own.ends_with('.')) else {
                tables.push(name.clone());
                continue;
            };
            let found = self.names(&of_no_rows(&format!("{schema}any")), NamesOf::Tables).await?;
            if found.is_empty() {
                return Err(Error::refused(
                    format!("no table matches {name}"),
                    "check the schema's name, and the engine's",
                ));
            }
            tables.extend(found.iter().map(|table| format!("{schema}{table}")));
        }
        let whole = match (source, tables.first()) {
            (Some(source), Some(first)) => self.list(first, source).await?,
            _ => FileGroup { source: ".".into(), ..FileGroup::default() },
        };
        let (groups, is_alone) = (tables_in(&whole), tables.len() == 1 && source.is_some());
        let mut drafts = Vec::new();
        for table in tables {
            let own = table.rsplit('.').next().unwrap_or_default().trim_matches('"').to_owned();
            let files = match groups.iter().find(|(name, _)| squeezed(name) == squeezed(&table_for(&own))) {
                Some((_, files)) => files.clone(),
                None if is_alone => whole.clone(),
                None => whole.below(&own),
            };
            drafts.push(self.of_live_table(table, files).await?);
        }
        Ok(drafts)
    }

    async fn of_live_table(&mut self, table: String, files: FileGroup) -> Result<Draft, Error> {
        let columns = self.names(&of_no_rows(&table), NamesOf::PrimaryKey).await?;
        let key =
            DraftKey { columns, role: KeyRole::Merging, reason: "the table declares it".into(), ..DraftKey::default() };
        let mut draft = Draft { table, files, kind: DraftKind::Live, key, ..Draft::default() };
        let mut empty = Draft { files: FileGroup::default(), ..draft.clone() };
        // One table that needs more, such as a history, must not cost the drafts of the others.
        let refusal = match self.settle(&mut empty).await {
            Err(error) if error.kind() != ErrorKind::DataRefused => return Err(error),
            outcome => outcome.err(),
        };
        if let Some(error) = refusal {
            draft.note_refusal(&error);
        } else if let Some(last) = draft.files.names.iter().max().cloned() {
            // Its files may be those of many years.
            draft.files.sample = (draft.files.names.len() > 1).then(|| vec![last]);
            if let Err(error) = self.settle(&mut draft).await {
                draft.note_refusal(&error);
            }
        } else {
            let reason = "none was found there: check the place, and then remove this line";
            draft.suggestions.push(setting(&["source", "allow_no_files"], "true", reason));
        }
        draft.columns = empty.columns;
        draft.key.rank = likely_rank(&draft);
        if draft.key.columns.is_empty() {
            let own = likely_keys(&draft.table, &draft.columns).into_iter().find(|(_, is_own)| *is_own);
            draft.key.columns.extend(own.map(|(name, _)| name));
            (draft.key.role, draft.key.reason) =
                (KeyRole::Offered, "the table declares none, so this goes by the name".into());
        }
        Ok(draft)
    }
}

fn of_no_rows(table: &str) -> Request {
    Request::new(table, Source::rows([]))
}
