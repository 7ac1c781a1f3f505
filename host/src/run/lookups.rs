//! Sends each of the planner's look-ups, and each parameter of a statement, to the part of the host that has its value.

use std::fs::File;
use std::sync::Arc;

use snowplan_model::plan::Parameter;
use snowplan_model::protocol::questions::{Answer, Ask};
use snowplan_model::protocol::text::TextFile;
use snowplan_model::request::{Request, Row};

use super::Control;
use crate::error::Error;
use crate::files::{Input, JOINED, LocalFiles, rows};
use crate::options::Event;
use crate::policy::Policy;
use crate::request::secrets;
use crate::rule::Rules;
use crate::util::blocking;

/// What only the host can reach: local files, inline rows and rule plugins.
#[derive(Clone)]
pub(crate) struct Lookups {
    files: LocalFiles,
    rows: Arc<[Row]>,
    rules: Rules,
}

/// The values for a statement's `?` marks, which hold for as long as this lives.
#[derive(Default)]
pub(super) struct Bound {
    pub(super) values: Vec<String>,
    /// The path of each clean copy, and of its original.
    pub(super) names: Vec<(String, String)>,
    copies: Vec<File>,
}

impl Bound {
    /// Keeps open the file that stands for `original`, and gives the path to it.
    fn hold(&mut self, original: &str, (file, path): (File, String)) -> String {
        self.copies.push(file);
        self.names.push((path.clone(), original.into()));
        path
    }
}

impl Lookups {
    /// Splits a request into the JSON that the planner sees, and what stays here. This blocks.
    pub(crate) fn split(
        mut request: Request,
        policy: Policy,
        rules: Rules,
        input: Option<Input>,
    ) -> Result<(String, Self), Error> {
        policy.admit(&request)?;
        let rows = request.source.rows.as_mut().map(std::mem::take).unwrap_or_default();
        let files = LocalFiles::new(&request.folder, policy, input, &request.source)?;
        secrets::take(&mut request);
        let json = serde_json::to_string(&request).map_err(Error::internal)?;
        Ok((json, Self { files, rows: rows.into(), rules }))
    }

    pub(super) async fn look_up(&self, ask: Ask, control: &Control) -> Result<Answer, Error> {
        let mut progress = self.files.transfers().progress.subscribe();
        let (meter, reads) =
            (&self.files.transfers().meter, matches!(ask, Ask::FileReports(_) | Ask::SummedReports(_)));
        let answer = self.blocking(move |lookups| lookups.answer(ask));
        let reading = || reads.then(|| meter.get());
        let mut answer =
            std::pin::pin!(control.reporting(answer, reading, |read, total| Event::Reading { read, total }));
        loop {
            tokio::select! {
                biased;
                Ok(()) = progress.changed() => {
                    let (received, total) = *progress.borrow_and_update();
                    control.emit(Event::Fetching { received, total });
                }
                answer = &mut answer => return answer?,
            }
        }
    }

    /// If the future is dropped, the work stops fetching and copying.
    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce(Self) -> T + Send + 'static) -> Result<T, Error> {
        let (lookups, stop) = (self.clone(), self.files.transfers().stop.clone().drop_guard());
        let outcome = blocking(move || work(lookups)).await;
        stop.disarm();
        outcome
    }

    /// Where a file's record starts, as in "line 3", if the file can still be read.
    pub(super) async fn place_of(&self, file: TextFile, record: u64) -> Option<String> {
        self.blocking(move |lookups| lookups.files.place_of(&file, record)).await.ok()?
    }

    /// Refuses if a file of the batch is no longer the one that was listed.
    pub(super) async fn confirm_files(&self) -> Result<(), Error> {
        self.blocking(|lookups| lookups.files.confirm()).await?
    }

    pub(super) async fn bind(&self, parameters: &[Parameter], known: Vec<(Parameter, String)>) -> Result<Bound, Error> {
        let parameters = parameters.to_vec();
        self.blocking(move |lookups| {
            let mut bound = Bound::default();
            for parameter in &parameters {
                let value = match known.iter().find(|(own, _)| own == parameter) {
                    Some((_, value)) => value.clone(),
                    None => lookups.value(parameter, &mut bound)?,
                };
                bound.values.push(value);
            }
            Ok(bound)
        })
        .await?
    }

    fn answer(&self, ask: Ask) -> Result<Answer, Error> {
        Ok(match ask {
            Ask::ListFiles(search) => Answer::Files(self.files.list(&search)?),
            Ask::ListMembers(archives) => Answer::Files(self.files.members(&archives)?),
            Ask::FileHeads(wanted) => Answer::Heads(self.files.heads(&wanted)?),
            Ask::FileReports(files) => Answer::Reports(self.files.reports(&files, false)?),
            Ask::SummedReports(files) => Answer::Reports(self.files.reports(&files, true)?),
            Ask::FileVersions(paths) => Answer::Versions(self.files.versions(&paths)?),
            Ask::ListSheets(path) => Answer::Sheets(self.files.sheets(&path)?),
            Ask::SheetHead(name) => Answer::Heads(vec![self.files.sheet_head(&name)?]),
            Ask::RealPaths(paths) => Answer::Paths(self.files.real_paths(&paths)),
            Ask::FolderHolds(search) => Answer::Paths(self.files.folder_holds(&search)),
            Ask::WatchFiles(paths) => {
                self.files.watch(&paths)?;
                Answer::Done
            }
            Ask::ListRows => Answer::RowBatches(rows::batches(&self.rows)),
            Ask::Rule(call) => Answer::Decided(self.rules.answer(self.files.folder(), call)?),
            Ask::Sql(_) | Ask::EmbeddedSql(_) | Ask::UploadSamples(_) | Ask::LoadSamples(_) => {
                return Err(Error::internal("that question needs a session"));
            }
        })
    }

    fn value(&self, parameter: &Parameter, bound: &mut Bound) -> Result<String, Error> {
        Ok(match parameter {
            Parameter::Folder => self.files.folder_glob()?,
            Parameter::Rows(range) => rows::json(&self.rows, *range)?,
            Parameter::CleanCopy(file) => bound.hold(&file.path, self.files.clean_copy(file)?),
            Parameter::JoinedCopy(files) => bound.hold(JOINED, self.files.joined_copy(files)?),
            Parameter::AvroCopy(path) => bound.hold(path, self.files.avro_copy(path)?),
            Parameter::DeltaCopy(path) => bound.hold(path, self.files.delta_copy(path)?),
            Parameter::LocalPath(path) => self.files.file_glob(path)?,
            Parameter::OpenFile(path) => bound.hold(path, self.files.open(path)?),
            Parameter::Checked(_) | Parameter::Count(_) | Parameter::ElapsedMs | Parameter::Given(_) => {
                return Err(Error::internal(format!("no earlier step gives {parameter:?}")));
            }
        })
    }
}
