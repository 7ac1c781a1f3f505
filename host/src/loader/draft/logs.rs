//! Recognises the logs of Debezium, by their events, and those of DMS, by their files' names.

use snowplan_model::suggestion::{SuggestedValue, Suggestion};

use super::grouping::FileGroup;
use super::keys::{DraftKey, KeyRole, likely_keys};
use super::trial::Trials;
use super::{Draft, DraftKind};
use crate::error::Error;

/// A log cannot be read with no key, and its columns suggest none until it has been.
const ANY_KEY: &str = "snowplan_any_key";

impl Trials<'_> {
    /// None if the files are no such log.
    pub(super) async fn as_log(&mut self, plain: &Draft) -> Result<Option<Draft>, Error> {
        let names = &plain.files.names;
        let mut log = Draft { kind: DraftKind::Log, ..plain.clone() };
        if !names.is_empty() && names.iter().all(|name| is_of_dms(name)) {
            log.suggestions.push(setting(
                &["source", "changes"],
                "\"dms\"",
                "the files are named as AWS DMS names them",
            ));
            self.read_dms_header(plain, &mut log).await;
        } else if names.iter().any(|name| name.to_lowercase().contains("json")) {
            log.suggestions.push(setting(&["source", "changes"], "\"debezium\"", "the files hold its events"));
            if !self.read_events(&mut log).await? {
                return Ok(None);
            }
        } else {
            return Ok(None);
        }
        self.find_key(&mut log).await;
        if !log.key.columns.is_empty() {
            log.key.role = KeyRole::Merging;
            self.settle(&mut log).await?;
        }
        Ok(Some(log))
    }

    /// False if the files hold other records.
    async fn read_events(&mut self, log: &mut Draft) -> Result<bool, Error> {
        log.key = DraftKey { columns: vec![ANY_KEY.into()], role: KeyRole::Merging, ..DraftKey::default() };
        log.assumed.push(setting(&["columns", ANY_KEY, "metadata"], "\"row_number\"", ""));
        let trial = self.run(log).await;
        let are_events = match (&trial.plan, &trial.outcome) {
            (Some(plan), _) => {
                plan.0.outline.iter().flat_map(|own| &own.columns).any(|own| own.name.eq_ignore_ascii_case("_op"))
            }
            (None, Err(error)) => error.suggestions().iter().any(|own| own.key == ["source", "changes"]),
            (None, Ok(_)) => false,
        };
        match trial.plan {
            _ if !are_events => return Ok(false),
            Some(plan) => log.describe(&plan),
            None => drop(self.settle(log).await?),
        }
        log.key = DraftKey::default();
        log.assumed.remove(0);
        log.notes.clear();
        log.columns.retain(|column| !column.name.eq_ignore_ascii_case(ANY_KEY));
        Ok(true)
    }

    /// Files have a header only if the endpoint asks for one.
    async fn read_dms_header(&mut self, plain: &Draft, log: &mut Draft) {
        let sample = plain.files.names.get(..1).filter(|_| plain.files.names.len() > 1).map(Vec::from);
        let mut first = Draft { files: FileGroup { sample, ..plain.files.clone() }, ..plain.clone() };
        let is_read = self.settle(&mut first).await.is_ok();
        if is_read && !first.suggestions.iter().any(|own| own.key == ["source", "header"]) {
            log.columns = first.columns;
        }
        if likely_keys(&log.table, &log.columns).is_empty() {
            log.notes
                .push("if the files have no header, list the source's columns, in order, in target_columns".into());
        }
    }
}

/// `LOAD00000001.csv`, or `20260102-093000123.parquet`.
fn is_of_dms(path: &str) -> bool {
    let stem = path.rsplit('/').next().unwrap_or(path).split('.').next().unwrap_or_default();
    let is_number =
        |text: &str, digits: usize| text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_full_load = stem.split_once("LOAD").is_some_and(|(_, counter)| is_number(counter, 8));
    is_full_load || stem.split_once('-').is_some_and(|(day, time)| is_number(day, 8) && is_number(time, 9))
}

pub(super) fn setting(key: &[&str], value: &str, reason: &str) -> Suggestion {
    let key = key.iter().map(|part| (*part).into()).collect();
    Suggestion { key, value: SuggestedValue::Settled(value.into()), reason: reason.into(), columns: Vec::new() }
}
