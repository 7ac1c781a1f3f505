//! Finds the files at a stage location.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;
use snowplan_model::plan::Statement;
use snowplan_model::protocol::Refusal;

use super::StageAccess;
use crate::ask::questions::{Asked, Questions, Reply, query};
use crate::sources::{Found, Listing, RecordedFile};
use crate::spec::source::{Selection, Stage};
use crate::stored::facts::{Facts, File};

impl StageAccess<'_> {
    /// The listing's folder is spelled as `METADATA$FILENAME` has it: from the root of the bucket or internal stage.
    pub(super) fn listing(&self, questions: &mut Questions) -> Asked<Listing> {
        if let Some(statements) = self.temporary_stage() {
            questions.ensure("stage", |_| statements);
        }
        let path = &self.location.path;
        let sql = format!("LIST {}", self.address(path));
        let pattern = self.pattern()?;
        let mut found = if pattern.is_some() { Found::Matched } else { Found::Folder };
        let advice = "check the stage's name, and that the role may read it";
        let reply = questions.ask(query("list", "list the files", Statement::from(sql).advising(advice)))?;
        let prefix = self.listed_prefix(questions, reply.rows().next().map_or("", |row| row.text("name")))?;
        let mut listed = BTreeMap::new();
        for row in reply.rows().filter(|row| !row.text("name").ends_with('/')) {
            let name = row.text("name").strip_prefix(&prefix).ok_or_else(|| {
                Refusal::data(
                    format!("{} is not under the stage's own location, {prefix}", row.text("name")),
                    "load it with url and storage_integration",
                )
            })?;
            let key = key_prefix(&prefix) + name.trim_start_matches('/');
            if pattern.as_ref().is_some_and(|pattern| !pattern.is_match(&key)) {
                continue;
            }
            // At the root of a stage whose URL has no final slash, Snowflake needs the names to start with one.
            listed.insert(if path.is_empty() { name } else { name.trim_start_matches('/') }, row);
        }
        if listed.keys().any(|name| name.starts_with('/')) {
            listed.retain(|name, _| name.starts_with('/'));
        }

        // To Snowflake a path is a bare prefix, so that orders would also take in orders_old/.
        let folder = if listed.contains_key(path.as_str()) {
            listed.retain(|name, _| name == path);
            found = Found::Named;
            parent(path).to_owned()
        } else if path.is_empty() || path.ends_with('/') {
            path.clone()
        } else {
            format!("{path}/")
        };
        let mut files = Vec::new();
        for (name, row) in listed {
            if let Some(name) = name.strip_prefix(&folder) {
                let version = row.get("md5").or(row.get("last_modified")).map(String::from);
                files.push(File { version, ..File::new(name, row.number("size")) });
            }
        }
        Ok(Listing { files, folder: key_prefix(&prefix) + &folder, found })
    }

    /// A folder above the stage's root is out of reach.
    pub(super) fn folder_holds(
        &self,
        questions: &mut Questions,
        listing: &Listing,
        folder: &str,
        part: &str,
    ) -> Asked<bool> {
        let own = format!("{}/", self.location.path.trim_end_matches('/'));
        let root = listing.folder.strip_suffix(own.trim_start_matches('/')).unwrap_or(&listing.folder);
        let Some(below) = folder.strip_prefix(root) else { return Ok(false) };
        let list = query(format!("holds {folder}"), "look for a table's log", format!("LIST {}", self.address(below)));
        Ok(questions.ask(list)?.rows().any(|row| row.text("name").contains(part)))
    }

    /// Lists the folders of those files that are in this stage, and not in the batch.
    pub(super) fn look_for(
        &self,
        questions: &mut Questions,
        facts: &Facts,
        files: &[RecordedFile],
    ) -> Asked<Vec<Option<String>>> {
        /// Each takes a statement. Files in so many folders have been moved.
        const MOST_FOLDERS: usize = 20;
        let root = facts.folder.strip_suffix(&self.folder(facts)).unwrap_or_default();
        let ours: BTreeSet<String> = facts.files.iter().map(|file| facts.path(file)).collect();
        let (mut folders, mut places) = (BTreeMap::new(), Vec::new());
        for file in files {
            let own = file.path.strip_prefix(root).filter(|_| file.origin.is_none() && !ours.contains(&file.path));
            if let Some(folder) =
                own.map(parent).filter(|folder| !folders.contains_key(folder) && folders.len() < MOST_FOLDERS)
            {
                let list = query(
                    format!("list-{}", folders.len()),
                    "see where the recorded files are",
                    format!("LIST {}", self.address(folder)),
                );
                folders.insert(folder, questions.ask(list)?);
            }
            let is_listed = |own: &str| {
                let mut rows = folders.get(parent(own)).into_iter().flat_map(Reply::rows);
                rows.any(|row| format!("/{}", row.text("name")).ends_with(&format!("/{own}")))
            };
            places.push(
                own.map_or(file.origin.is_none() && ours.contains(&file.path), is_listed).then(|| file.path.clone()),
            );
        }
        Ok(places)
    }

    /// Snowflake's own `PATTERN` sees a hidden prefix before the paths of an internal stage.
    fn pattern(&self) -> Result<Option<Regex>, Refusal> {
        let Selection::Pattern(pattern) = &self.spec.source.selection else { return Ok(None) };
        let whole = Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$")));
        whole.map(Some).map_err(|error| {
            let message = format!("source.pattern is not a regular expression: {error}");
            Refusal::request(message, "write one that matches a whole path, such as '.*[.]csv'")
                .at(&["source", "pattern"])
        })
    }

    /// What LIST puts before a path: the URL of an external stage, or the name of an internal one.
    fn listed_prefix(&self, questions: &mut Questions, example: &str) -> Asked<String> {
        Ok(match &self.location.stage {
            Stage::User => String::new(),
            Stage::External { url, .. } => url.clone(),
            Stage::Named(name) if example.contains("://") => {
                if let Some(url) = self.url.as_ref().filter(|url| example.starts_with(*url) && url.contains("://")) {
                    return Ok(url.clone());
                }
                let reply =
                    questions.ask(query("stage", "read the stage's URL", format!("DESC STAGE {}", name.sql())))?;
                let url =
                    reply.rows().find(|row| row.text("property") == "URL").map_or("", |row| row.text("property_value"));
                url.trim_start_matches("[\"").trim_end_matches("\"]").into()
            }
            Stage::Named(name) => {
                let slashes = name.name.as_str().matches('/').count();
                example.split_inclusive('/').take(slashes + 1).collect()
            }
        })
    }

    /// The files' folder, from the root of the stage.
    pub(crate) fn folder(&self, facts: &Facts) -> String {
        let path = &self.location.path;
        let as_folder = format!("{path}/");
        if !path.is_empty() && facts.folder.ends_with(&as_folder) && !path.ends_with('/') {
            as_folder
        } else {
            parent(path).into()
        }
    }
}

/// Up to and including the last slash.
fn parent(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The folder that a URL names within its bucket or container.
fn key_prefix(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return String::new() };
    let outer = if scheme.eq_ignore_ascii_case("azure") { 2 } else { 1 };
    match rest.splitn(outer + 1, '/').nth(outer) {
        Some(key) if !key.is_empty() && !key.ends_with('/') => format!("{key}/"),
        key => key.unwrap_or_default().into(),
    }
}
