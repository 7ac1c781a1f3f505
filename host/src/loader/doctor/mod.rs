//! `snowplan doctor`: does what the planner asks, and hands failures back to it as answers.

mod checkup;

use std::collections::BTreeMap;

use snowplan_model::checkup::{Checked, Standing};
use snowplan_model::protocol::Context;
use snowplan_model::protocol::questions::{Answer, Ask, Question, SampleCounts, SampleLoad};
use snowplan_model::request::Request;

pub use self::checkup::Checkup;
use super::Loader;
use super::group::Group;
use super::job::Job;
use super::sessions::{SessionSource, session_options};
use crate::error::{Error, ErrorKind};
use crate::options::{Event, LoadOptions};
use crate::planner::Answerer;
use crate::policy::Policy;
use crate::request::{Pipeline, placed};
use crate::run::{Control, HeldSession, Runner, tolerate};
use crate::session::Session;
use crate::util::blocking;

impl Loader {
    /// Checks the login, the privileges that `request` needs, an upload, and what loads assume of Snowflake. It makes
    /// only temporary objects, and reads no row of any table or file of the caller's.
    ///
    /// A check that fails, even the login, is part of the [`Checkup`] and no error.
    pub async fn doctor(&self, request: Option<&Request>, options: LoadOptions) -> Result<Checkup, Error> {
        self.check_account(SessionSource::Engine, request.into_iter().collect(), &Control::start(options)).await
    }

    /// [`Loader::doctor`] on the caller's session, on the terms of [`Loader::load_on`].
    pub async fn doctor_on(
        &self,
        session: &mut dyn Session,
        request: Option<&Request>,
        options: LoadOptions,
    ) -> Result<Checkup, Error> {
        self.check_account(SessionSource::Lent(session), request.into_iter().collect(), &Control::start(options)).await
    }

    /// [`Loader::doctor`] with the privileges of every load. It logs in once for each role and warehouse that they name.
    pub async fn doctor_pipeline(&self, pipeline: &Pipeline, options: LoadOptions) -> Result<Checkup, Error> {
        let (control, mut logins, mut checks) = (Control::start(options), BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for request in pipeline.requests() {
            logins.entry((&request.role, &request.warehouse)).or_default().push(request);
        }
        for requests in logins.into_values() {
            let Checkup(mut own) = self.check_account(SessionSource::Engine, requests, &control).await?;
            own.retain(|check| !checks.contains(check));
            checks.extend(own);
        }
        Ok(Checkup(checks))
    }

    async fn check_account(
        &self,
        source: SessionSource<'_>,
        requests: Vec<&Request>,
        control: &Control,
    ) -> Result<Checkup, Error> {
        let (context, planner) = (self.context(&source)?, self.planner().await?);
        let (mut needs, mut json) = (planner.prepare(&context, Vec::new()).await?, Vec::new());
        for request in requests {
            let validate = async {
                let job = self.job(request).await?;
                needs = job.prepare(&context).await?;
                Ok(job.request)
            };
            json.push(placed(request, validate).await?);
        }
        let probes = planner.doctor(&context, json);
        // Before any connection, since it may refuse the engine.
        let _first = probes.advance(None).await?;
        let mut runner = match self.open(source, &session_options(&context, &needs)?, control).await {
            Ok(runner) => runner,
            Err(error) if matches!(error.kind(), ErrorKind::BadRequest | ErrorKind::Cancelled) => return Err(error),
            Err(error) => {
                let (code, message) = (error.code().map(String::from), Some(error.to_string()));
                return Ok(Checkup(vec![Checked { outcome: Standing::Fails, code, message, ..Checked::login() }]));
            }
        };
        // The probes must meet the session as a load would.
        let checks = match runner.pin_parameters().await {
            Ok(()) => {
                probes
                    .finish(&mut Prober { loader: self, runner: &mut runner, control, borrowed: context.borrowed })
                    .await
            }
            Err(error) => Err(error),
        };
        runner.finish().await;
        Ok(Checkup([vec![Checked::login()], checks?].concat()))
    }

    /// The request is the planner's own, so the loader's policy is not asked.
    async fn load_samples(
        &self,
        session: &mut dyn Session,
        SampleLoad { request, files }: SampleLoad,
        control: &Control,
        borrowed: bool,
    ) -> Result<Answer, Error> {
        let mut request: Request = serde_json::from_str(&request).map_err(Error::internal)?;
        let (planner, rules) = (self.planner().await?, self.rules().clone());
        let prepare = move || -> Result<_, Error> {
            let unwritable = |error| Error::new(ErrorKind::Unavailable, format!("cannot write a sample file: {error}"));
            let folder = tempfile::tempdir().map_err(unwritable)?;
            for (name, text) in files {
                std::fs::write(folder.path().join(name), text).map_err(unwritable)?;
            }
            request.folder = folder.path().into();
            Ok((Group::new(vec![Job::new(planner, request, Policy::default(), rules, None)?])?, folder))
        };
        let (group, _folder) = blocking(prepare).await??;
        let context = Context { borrowed, ..self.context(&SessionSource::Lent(session))? };
        let mut runner = Runner::new(HeldSession::Lent(session), control);
        let reports = group.survey_and_run(&mut runner, &context, control, &mut [None]).await;
        if borrowed {
            runner.finish().await;
        }
        let report = super::only(reports?.into_iter().map(Ok).collect())?;
        Ok(Answer::Loaded(SampleCounts {
            rows_read: report.rows_read,
            inserted: report.inserted,
            updated: report.updated,
        }))
    }
}

/// A runner that can also load samples.
struct Prober<'a, 'session> {
    loader: &'a Loader,
    runner: &'a mut Runner<'session>,
    control: &'a Control,
    borrowed: bool,
}

impl Answerer for Prober<'_, '_> {
    async fn answer(&mut self, question: Question) -> Result<Answer, Error> {
        let Ask::LoadSamples(samples) = question.ask else { return self.runner.answer(question).await };
        self.control.emit(Event::Surveying { purpose: question.purpose });
        let loaded = self.loader.load_samples(self.runner.session(), samples, self.control, self.borrowed).await;
        loaded.or_else(|error| tolerate(&question.tolerates, error))
    }
}
