//! Runs the loads of one case, and holds each to what `case.toml` expects.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use snowplan::{Error, Event, LoadOptions, Report, Request};

use super::surveys::Surveys;
use crate::support::loads::{assert_foretold, dry_run};
use crate::support::site::{Site, parquet, repository};
use crate::support::table::Table;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    #[serde(default)]
    setup: Vec<String>,
    /// By the engine's name.
    #[serde(default)]
    setup_on: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    borrowed: bool,
    load: Vec<Load>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Load {
    request: Option<String>,
    files: Option<String>,
    /// Counts that are left out are zero.
    counts: Option<BTreeMap<String, u64>>,
    refused: Option<Vec<String>>,
    #[serde(default)]
    warns: Vec<String>,
    #[serde(default)]
    notes: Vec<String>,
    rows: Option<String>,
    #[serde(default)]
    types: BTreeMap<String, String>,
}

pub(super) struct History {
    pub(super) surveys: Surveys,
    /// The statements that the plans hold in reserve to explain a failure.
    pub(super) explanations: Vec<String>,
}

pub(super) async fn case(site: &Site, name: &str) -> History {
    let folder = repository().join("tests/cases").join(name);
    let case: Case = toml::from_str(&fs::read_to_string(folder.join("case.toml")).unwrap()).unwrap();
    let loader = site.loader();
    let mut session = site.session().await;
    let own_setup = case.setup_on.get(site.dialect().name());
    for sql in case.setup.iter().chain(own_setup.into_iter().flatten()) {
        site.sql(&sql.replace("{database}", site.database()).replace("{schema}", site.schema())).await;
    }
    let mut history = History { surveys: Surveys::new(site), explanations: Vec::new() };
    for (load, number) in case.load.iter().zip(1..) {
        let place = format!("{name}, load {number}, on {}", site.dialect());
        let request = prepare(site, &folder, load, number).await;
        let before = Table::read(site, &request.table).await;

        // The stand-in is slow, and `runs::dry` tries each mode on it.
        let dry = if site.account().is_none() { Some(dry_run(site, &request).await) } else { None };

        let planned = Arc::new(Mutex::new(None));
        let keep = Arc::clone(&planned);
        let options = LoadOptions::default().on_event(move |event| {
            if let Event::Planned { plan, .. } = event {
                *keep.lock().unwrap() = Some(plan);
            }
        });
        let outcome = if case.borrowed {
            loader.load_on(session.as_mut(), &request, options).await
        } else {
            loader.load_with(&request, options).await
        };
        let after = Table::read(site, &request.table).await;
        check_outcome(&outcome, load, &place);
        dry.iter().for_each(|dry| assert_foretold(dry, &outcome));
        match outcome {
            Ok(_) => check_table(after, load, &place),
            Err(_) => assert_eq!(after, before, "{place}: a refusal changed the table"),
        }
        assert!(site.tables().await.iter().all(|table| !table.contains("_temp_")), "{place}: staging is left");

        let plan = planned.lock().unwrap().take();
        let mut survey = history.surveys.start(&request);
        survey.context.borrowed = case.borrowed;
        if let Some(plan) = plan {
            for step in survey.planned(&plan, &place).steps {
                for expectation in step.expectations {
                    history.explanations.extend(expectation.explanation.map(|explanation| explanation.sql));
                }
            }
        } else if let (Err(error), Ok(facts)) = (&outcome, loader.facts(&request).await) {
            survey.refused_by_planner(&facts, error, &place);
        }
        history.surveys.add(survey, outcome.err());
    }
    history
}

/// Puts a load's files where its request reads them.
async fn prepare(site: &Site, case: &Path, load: &Load, number: usize) -> Request {
    let files = load.files.clone().unwrap_or(number.to_string());
    let text = fs::read_to_string(case.join(load.request.as_deref().unwrap_or("request.toml"))).unwrap();
    let text = text.replace("{database}", site.database()).replace("{files}", &files);
    let request = site.request(&text, &format!("{files}/"));
    for file in entries(&case.join(&files)) {
        let (mut name, mut content) = (file_name(&file), fs::read(&file).unwrap());
        if let Some(stem) = name.strip_suffix(".sql") {
            (name, content) = (stem, parquet(&String::from_utf8(content).unwrap()).await);
        }
        if let Some(url) = &request.source.url {
            let bucket = site.account().unwrap().root().join(url.replace("://", "/"));
            fs::create_dir_all(&bucket).unwrap();
            fs::write(bucket.join(name), content).unwrap();
        } else {
            site.put(&format!("{files}/{name}"), content);
        }
    }
    let plugin = "frozen-1.0.0.wasm";
    if text.contains(plugin) {
        fs::copy(repository().join("tests/plugins").join(plugin), site.folder().join(plugin)).unwrap();
    }
    request
}

fn check_outcome(outcome: &Result<Report, Error>, load: &Load, place: &str) {
    match (outcome, &load.counts, &load.refused) {
        (Ok(report), Some(expected), None) => {
            let report = serde_json::to_value(report).unwrap();
            let mut counts = BTreeMap::new();
            for (name, value) in report.as_object().unwrap() {
                if let Some(count @ 1..) = value.as_u64() {
                    counts.insert(name.clone(), count);
                }
            }
            assert_eq!(&counts, expected, "{place}");
            assert_mentions(&report["warnings"].to_string(), &load.warns, place);
            assert!(!load.warns.is_empty() || report["warnings"].as_array().unwrap().is_empty(), "{place}: {report}");
            assert_mentions(&report["notes"].to_string(), &load.notes, place);
        }
        (Err(error), None, Some(phrases)) => {
            assert_mentions(&error.to_string(), phrases, place);
            assert!(error.advice().is_some(), "{place}: no remedy in {error}");
        }
        (Err(error), ..) => panic!("{place}: {error}"),
        (Ok(report), ..) => panic!("{place}: should be refused, and gave {report:?}"),
    }
}

fn check_table(table: Option<Table>, load: &Load, place: &str) {
    let Some(expected) = &load.rows else { return assert_eq!(table, None, "{place}") };
    let table = table.unwrap_or_else(|| panic!("{place}: there is no table"));
    let mut lines = expected.lines();
    let header: Vec<&str> = lines.next().unwrap().split('|').collect();
    let mut rows: Vec<String> = lines.map(|line| line.replace('↵', "\n").replace('·', " ")).collect();
    rows.sort();
    assert_eq!(table.lines(&header), rows, "{place}");
    assert_eq!(table.columns.len(), header.len(), "{place}: {:?}", table.columns);
    for (column, family) in &load.types {
        assert!(
            table.columns.contains(&(column.clone(), family)),
            "{place}: {column} is not {family}: {:?}",
            table.columns
        );
    }
}

/// The engines spell names in different cases.
fn assert_mentions(text: &str, phrases: &[String], place: &str) {
    for phrase in phrases {
        assert!(text.to_lowercase().contains(&phrase.to_lowercase()), "{place}: no {phrase:?} in:\n{text}");
    }
}

pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

pub(super) fn file_name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}
