//! Gives requests what the arguments and the environment say.

use std::collections::BTreeSet;
use std::path::Path;

use snowplan::request::Source;
use snowplan::{Error, Pipeline, Request, SessionError, SessionErrorKind};

use crate::setup::variable;
use crate::{paths, stdin};

#[derive(Clone, Copy, Default)]
pub struct Overrides<'a> {
    /// `--source`.
    pub source: Option<&'a str>,
    pub force: bool,
    pub mark_loaded: bool,
    /// The loads go to `snowplan.duckdb` only because no engine is named.
    pub is_default_engine: bool,
}

impl Overrides<'_> {
    pub fn complete(self, mut pipeline: Pipeline) -> Result<Pipeline, Error> {
        self.check_sources(pipeline.requests())?;
        pipeline.requests_mut().iter_mut().try_for_each(|request| self.complete_one(request))?;
        Ok(pipeline)
    }

    /// One `--source` cannot stand for several.
    pub(crate) fn check_sources<'r>(self, requests: impl IntoIterator<Item = &'r Request>) -> Result<(), Error> {
        let mut places = BTreeSet::new();
        for Request { source, folder, .. } in requests {
            let path = source
                .path
                .as_ref()
                .map(|path| paths::for_request(&folder.join(path).to_string_lossy(), Path::new(".")));
            places.insert((path, &source.stage, &source.url, &source.files, &source.pattern));
        }
        match self.source {
            Some(_) if places.len() > 1 => Err(refusal(
                "the loads name different sources, and --source would give every table the same rows".into(),
                "pick the load that it is for with --only TABLE, or name only its request",
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn complete_one(self, request: &mut Request) -> Result<(), Error> {
        let (database, schema) = (variable("GOVERNANCE_DATABASE"), variable("GOVERNANCE_SCHEMA"));
        if request.tag_schema.is_none() && (database.is_some() || schema.is_some()) {
            let (database, schema) =
                (database.as_deref().unwrap_or("governance"), schema.as_deref().unwrap_or("public"));
            request.tag_schema = Some(format!("{database}.{schema}"));
        }
        request.force |= self.force;
        request.mark_loaded |= self.mark_loaded;
        if let Some(local) = self.source {
            let source = &mut request.source;
            // Spelled as the request spells its own, since loaded files are recorded by name.
            let climbs = source.path.as_ref().is_some_and(|own| own.starts_with("../"));
            let path = match stdin::spooled() {
                Some(input) => input.path_for(source),
                None if climbs => paths::for_new_request(local, &request.folder),
                None => paths::for_request(local, &request.folder),
            };
            redirect(source, path, local == "-" || Path::new(local).is_file());
        } else if let Some(sign) = sign_of_snowflake(request).filter(|_| self.is_default_engine) {
            return Err(refusal(
                format!(
                    "the load into {} names {sign}, and with no engine named it would go into snowplan.duckdb",
                    request.table
                ),
                "add --snowflake; to rehearse it, add --duckdb snowplan.duckdb, or --source with local files (in Python, give snowflake= or duckdb=)",
            ));
        }
        Ok(())
    }
}

/// `files` and `pattern` go on picking among several files.
pub fn redirect(source: &mut Source, path: String, is_one_file: bool) {
    (source.stage, source.rows, source.storage_integration) = (None, None, None);
    if path.contains("://") {
        (source.path, source.url) = (None, Some(path));
    } else {
        (source.path, source.url, source.credentials) = (Some(path), None, None);
    }
    if is_one_file {
        (source.files, source.pattern) = (None, None);
    }
}

fn sign_of_snowflake(request: &Request) -> Option<&'static str> {
    let dots = request.table.split('"').step_by(2).flat_map(|bare| bare.matches('.')).count();
    let is_local = request.table.replace('"', "").trim().to_lowercase().starts_with("snowplan.");
    let signs = [
        (request.role.is_some(), "a role"),
        (request.warehouse.is_some(), "a warehouse"),
        (request.source.storage_integration.is_some(), "a storage integration"),
        (dots == 2 && !is_local, "a database"),
    ];
    signs.into_iter().find_map(|(is_named, sign)| is_named.then_some(sign))
}

pub(crate) fn refusal(message: String, advice: &str) -> Error {
    SessionError::new(SessionErrorKind::Settings, message).with_advice(advice).into()
}
