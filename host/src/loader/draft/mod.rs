//! Drafts a first request, from the plans that would load its files into a new DuckDB table.

mod nesting;
mod text;

use std::path::{Path, PathBuf};

use self::text::{Draft, DraftKey};
use super::Loader;
use crate::engines::offline::Offline;
use crate::error::Error;
use crate::options::{LoadOptions, PlanOptions};
use crate::plan::Plan;
use crate::request::Request;

impl Loader {
    /// Writes the TOML of a first request for the file, folder, glob or URL at `path`, which is relative to `folder`: the
    /// settings that it needs, its columns, their inferred types, its children and, in comments, its likely keys and any
    /// choice that the files leave open. The request belongs in `folder`.
    pub async fn draft(&self, table: &str, folder: impl Into<PathBuf>, path: &str) -> Result<String, Error> {
        let (mut draft, folder) = (Draft::new(table, path), folder.into());
        let Some(plan) = self.settle(&mut draft, &folder).await? else { return Ok(draft.write(None)) };
        // Whatever stands in the way, the values load as JSON.
        let nested = if text::has_json(&plan.0) { self.draft_nested(draft.clone(), &folder).await } else { None };
        Ok(nested.unwrap_or_else(|| draft.write(Some(&plan.0))))
    }

    /// Adopts the settings that the files call for. None if they leave a choice open without which there is no plan.
    async fn settle(&self, draft: &mut Draft<'_>, folder: &Path) -> Result<Option<Plan>, Error> {
        loop {
            match self.plan(&as_request(draft, folder)?, PlanOptions::default()).await {
                Ok(plan) if draft.adopt(text::suggestions(&plan.0)) => {}
                Ok(plan) => return Ok(Some(plan)),
                Err(error) if draft.adopt(error.suggestions()) => {}
                Err(_) if draft.has_choices() => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    /// Each plan looks into one more generation of children.
    async fn draft_nested(&self, mut draft: Draft<'_>, folder: &Path) -> Option<String> {
        draft.nesting = nesting::DraftNesting::trial();
        let mut plan = self.settle(&mut draft, folder).await.ok()??;
        while draft.nesting.add_children(text::suggestions(&plan.0)) && draft.take_key(&plan.0) {
            plan = self.settle(&mut draft, folder).await.ok()??;
        }
        draft.nesting.settle_levels(text::suggestions(&plan.0));
        if let DraftKey::Linking(name) = draft.key.clone() {
            let merging = Draft { key: DraftKey::Unique(name), ..draft.clone() };
            let (request, options) = (as_request(&merging, folder).ok()?, LoadOptions::default().dry_run(true));
            let report = self.load_on(&mut Offline::default(), &request, options).await;
            draft = if report.is_ok_and(|report| report.duplicates == 0) { merging } else { draft };
        }
        let plan = self.settle(&mut draft, folder).await.ok()??;
        Some(draft.write(Some(&plan.0)))
    }
}

fn as_request(draft: &Draft, folder: &Path) -> Result<Request, Error> {
    let mut request = crate::request::parse(&draft.write(None))?;
    (request.folder, request.written) = (folder.into(), Default::default());
    Ok(request)
}
