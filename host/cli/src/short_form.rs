//! Makes a request of a data file and `--table`, for a load that has no request's file.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use regex_lite::{Captures, Regex};
use snowplan::request::{Source, table_for};
use snowplan::{Error, Pipeline, PipelineOptions};

use crate::args::ShortArgs;
use crate::overrides::{redirect, refusal};
use crate::{paths, stdin};

/// Advice is then worded for flags.
static IS_USED: AtomicBool = AtomicBool::new(false);

impl ShortArgs {
    /// The request or pipeline in a file; or with `--table`, the request for that data.
    pub(crate) fn read(&self, path: &PathBuf, options: &PipelineOptions) -> Result<Pipeline, Error> {
        self.pipeline(std::slice::from_ref(path), options).unwrap_or_else(|| Pipeline::read(path, options))
    }

    /// None without `--table`. A shell makes several `files` of a glob.
    pub(crate) fn pipeline(&self, files: &[PathBuf], options: &PipelineOptions) -> Option<Result<Pipeline, Error>> {
        let Some(table) = &self.table else {
            let is_begun = self.keys.len() + self.rank.len() + self.settings.len() > 0 || self.mode.is_some();
            let name = files.first().map_or("NAME".into(), |file| table_for(&file.to_string_lossy()));
            let advice = format!("for a data file, add --table {name}; a request has these settings in its own file");
            return is_begun.then(|| Err(refusal("--key, --rank, --mode and --set need --table".into(), &advice)));
        };
        IS_USED.store(true, Ordering::Relaxed);
        Some(self.build(table, files, options))
    }

    fn build(&self, table: &str, files: &[PathBuf], options: &PipelineOptions) -> Result<Pipeline, Error> {
        if let Some(request) = files.iter().find(|file| file.extension().is_some_and(|own| own == "toml")) {
            let message = format!("{} is a request, and --table is for data", request.display());
            return Err(refusal(message, "leave --table out; --only picks a pipeline's table"));
        }
        let mut lines = vec!["table = ''\nsource.path = ''".to_owned()];
        lines.extend(self.mode.iter().map(|mode| format!("mode = '{mode}'")));
        lines.extend(self.settings.iter().map(|(key, value)| format!("{key} = {}", as_toml(value))));
        let mut pipeline = Pipeline::parse(&lines.join("\n"), options)
            .map_err(|error| refusal(format!("--set: {}", error.message()), error.advice().unwrap_or_default()))?;
        for request in pipeline.requests_mut() {
            (request.table, request.written) = (table.into(), Default::default());
            request.primary_keys.extend_from_slice(&self.keys);
            request.replication_keys.extend_from_slice(&self.rank);
            locate(&mut request.source, files)?;
        }
        Ok(pipeline)
    }
}

/// A shell takes the quotes off text, so what is no other value is text.
fn as_toml(value: &str) -> String {
    if toml::de::DeValue::parse(value).is_ok() { value.into() } else { toml::Value::from(value).to_string() }
}

fn locate(source: &mut Source, files: &[PathBuf]) -> Result<(), Error> {
    let spelled = |path: &Path| paths::for_request(&path.to_string_lossy(), Path::new("."));
    let [only] = files else {
        let holds_all = |folder: &&Path| files.iter().all(|file| file.starts_with(folder) && file.is_file());
        let folder = files.first().into_iter().flat_map(|first| first.ancestors().skip(1)).find(holds_all);
        let folder = folder.ok_or_else(|| {
            refusal("with --table, several arguments must be local files".into(), "name one folder, URL or quoted glob")
        })?;
        let names = files.iter().filter_map(|file| Some(file.strip_prefix(folder).ok()?.to_string_lossy().into()));
        (source.path, source.files) = (Some(spelled(&folder.join("."))), Some(names.collect()));
        return Ok(());
    };
    let (typed, integration) = (only.to_string_lossy(), source.storage_integration.take());
    source.path = None;
    match stdin::spooled() {
        Some(input) => redirect(source, input.path_for(source), true),
        None if typed.starts_with('@') && !only.exists() => source.stage = Some(typed.into()),
        None => redirect(source, spelled(only), false),
    }
    source.storage_integration = integration;
    Ok(())
}

/// Turns "set `skip_footer = 1` under [source]" into a flag, if there is no request to paste it into.
pub(crate) fn reworded(text: &str) -> String {
    let setting = r#"set `([^` ]+) = ([^`]+)` (?:at the top of the request|under \[((?:"[^"]*"|'[^']*'|[^\]])+)\])"#;
    let Some(setting) = IS_USED.load(Ordering::Relaxed).then(|| Regex::new(setting).ok()).flatten() else {
        return text.into();
    };
    let as_flag = |found: &Captures| {
        let section = found.get(3).map_or(String::new(), |section| format!("{}.", section.as_str()));
        format!("add `--set '{}'`", format!("{section}{}={}", &found[1], &found[2]).replace('\'', r"'\''"))
    };
    setting.replace_all(text, as_flag).into()
}
