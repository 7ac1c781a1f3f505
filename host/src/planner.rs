//! Calls the planner component. `wit/planner/planner.wit` documents each function.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use snowplan_model::checkup::Checked;
use snowplan_model::plan::Plan;
use snowplan_model::protocol::commands::TableCommand;
use snowplan_model::protocol::questions::{Answer, Inquiry, Pause, Question, Resume};
use snowplan_model::protocol::runs::{FailedRun, Run};
use snowplan_model::protocol::{Context, NamesOf, Refusal, SessionNeeds, SurveyMode, SurveyedLoad};
use wasmtime::Store;
use wasmtime::component::Linker;

use self::bindings::exports::snowplan::planner::planner as wit;
use self::conversions::Convert;
use crate::error::Error;
use crate::sandbox::Sandbox;
use crate::util::blocking;

mod bindings {
    wasmtime::component::bindgen!({ path: "wit/planner", world: "planner-component" });
}

snowplan_model::wit_conversions!(wit);

/// Committed, so that building snowplan needs no WebAssembly toolchain. `./dev component` rebuilds it.
const COMPONENT: &[u8] = include_bytes!("../planner.wasm");

#[derive(Clone)]
pub(crate) struct Planner {
    linked: Arc<bindings::PlannerComponentPre<()>>,
    pub(crate) sha256: String,
}

type Called<T, E> = wasmtime::Result<Result<T, E>>;
type Round<T> = dyn Fn(&wit::Guest, &mut Store<()>, Option<&wit::Resume>) -> Called<T, Pause> + Send + Sync;

/// A call of a function that asks questions on its way to a `T`.
pub(crate) struct Conversation<T> {
    planner: Planner,
    round: Arc<Round<T>>,
}

/// Answers the planner's questions.
pub(crate) trait Answerer {
    fn answer(&mut self, question: Question) -> impl Future<Output = Result<Answer, Error>> + Send;
}

impl<T: Send + 'static> Conversation<T> {
    pub(crate) async fn finish(&self, answerer: &mut impl Answerer) -> Result<T, Error> {
        let mut resume = None;
        loop {
            let Inquiry { notes, questions } = match self.advance(resume).await? {
                Ok(result) => return Ok(result),
                Err(inquiry) => inquiry,
            };
            let mut answers = Vec::new();
            for question in questions {
                answers.push(answerer.answer(question).await?);
            }
            resume = Some(Resume { notes, answers });
        }
    }

    /// Gives the result, or what the planner must know first.
    pub(crate) async fn advance(&self, resume: Option<Resume>) -> Result<Result<T, Inquiry>, Error> {
        let round = Arc::clone(&self.round);
        match self.planner.call(move |guest, store| round(guest, store, resume.map(Convert::convert).as_ref())).await? {
            Ok(result) => Ok(Ok(result)),
            Err(Pause::Refused(refusal)) => Err(refusal.into()),
            Err(Pause::Ask(inquiry)) if inquiry.questions.is_empty() => {
                Err(Error::internal("the planner is waiting, and has asked nothing"))
            }
            Err(Pause::Ask(inquiry)) => Ok(Err(inquiry)),
        }
    }
}

impl Planner {
    /// Compiles to machine code, which blocks.
    pub(crate) fn new(sandbox: &Sandbox) -> wasmtime::Result<Self> {
        let sha256 = hex::encode(Sha256::digest(COMPONENT));
        let linked = Linker::new(sandbox.engine()).instantiate_pre(&sandbox.compile(COMPONENT, &sha256)?)?;
        let linked = Arc::new(bindings::PlannerComponentPre::new(linked)?);
        Ok(Self { linked, sha256 })
    }

    pub(crate) async fn prepare(&self, context: &Context, requests: Vec<String>) -> Result<SessionNeeds, Error> {
        let context = context.clone().convert();
        let needs = self.call(move |guest, store| Ok(guest.call_prepare(store, &context, &requests)?.convert()));
        needs.await?.map_err(|refusal: Refusal| refusal.into())
    }

    pub(crate) async fn compile(&self, context: &Context, loads: Vec<SurveyedLoad>) -> Result<Plan, Error> {
        let (context, loads): (_, Vec<_>) = (context.clone().convert(), loads.convert());
        let plan = self.call(move |guest, store| Ok(guest.call_compile(store, &context, &loads)?.convert()));
        plan.await?.map_err(|refusal: Refusal| refusal.into())
    }

    pub(crate) fn survey(&self, context: &Context, request: &str, mode: SurveyMode) -> Conversation<String> {
        let (context, request) = (context.clone().convert(), request.to_owned());
        self.converse(move |guest, store, resume| guest.call_survey(store, &context, &request, mode.convert(), resume))
    }

    pub(crate) fn command(
        &self,
        context: &Context,
        requests: Vec<String>,
        command: TableCommand,
    ) -> Conversation<Plan> {
        let (context, command) = (context.clone().convert(), command.convert());
        self.converse(move |guest, store, resume| guest.call_command(store, &context, &requests, &command, resume))
    }

    pub(crate) fn doctor(&self, context: &Context, requests: Vec<String>) -> Conversation<Vec<Checked>> {
        let context = context.clone().convert();
        self.converse(move |guest, store, resume| guest.call_doctor(store, &context, &requests, resume))
    }

    pub(crate) fn list_runs(
        &self,
        context: &Context,
        table: Option<&str>,
        limit: Option<u64>,
    ) -> Conversation<Vec<Run>> {
        let (context, table) = (context.clone().convert(), table.map(String::from));
        self.converse(move |guest, store, resume| {
            guest.call_list_runs(store, &context, table.as_deref(), limit, resume)
        })
    }

    pub(crate) fn names(&self, context: &Context, request: &str, of: NamesOf) -> Conversation<Vec<String>> {
        let (context, request) = (context.clone().convert(), request.to_owned());
        self.converse(move |guest, store, resume| guest.call_names(store, &context, &request, of.convert(), resume))
    }

    pub(crate) fn record_failure(&self, context: &Context, request: &str, failure: FailedRun) -> Conversation<()> {
        let (context, request, failure) = (context.clone().convert(), request.to_owned(), failure.convert());
        self.converse(move |guest, store, resume| {
            guest.call_record_failure(store, &context, &request, &failure, resume)
        })
    }

    pub(crate) fn was_published(&self, context: &Context, request: &str) -> Conversation<Option<bool>> {
        let (context, request) = (context.clone().convert(), request.to_owned());
        self.converse(move |guest, store, resume| guest.call_was_published(store, &context, &request, resume))
    }

    fn converse<W: Convert<T>, T>(
        &self,
        round: impl Fn(&wit::Guest, &mut Store<()>, Option<&wit::Resume>) -> Called<W, wit::Pause> + Send + Sync + 'static,
    ) -> Conversation<T> {
        let round: Arc<Round<T>> = Arc::new(move |guest, store, resume| Ok(round(guest, store, resume)?.convert()));
        Conversation { planner: self.clone(), round }
    }

    /// Every call gets a fresh instance, so no request can leave anything behind for the next.
    async fn call<T: Send + 'static, E: Send + 'static>(
        &self,
        function: impl FnOnce(&wit::Guest, &mut Store<()>) -> Called<T, E> + Send + 'static,
    ) -> Result<Result<T, E>, Error> {
        let linked = Arc::clone(&self.linked);
        let outcome = blocking(move || {
            let mut store = Store::new(linked.engine(), ());
            let instance = linked.instantiate(&mut store)?;
            function(instance.snowplan_planner_planner(), &mut store)
        });
        outcome.await?.map_err(|trap| Error::internal(format!("the planner stopped: {}", trap.root_cause())))
    }
}
