//! `snowplan load`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use snowplan::{Error, LoadOptions, Loader, Pipeline, Report};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinHandle;

use crate::args::{LoadArgs, RunArgs};
use crate::outcome::{Outcomes, Subject};
use crate::output::Status;
use crate::overrides::Overrides;
use crate::{progress, setup, signals};

type LoadTask = JoinHandle<Vec<Result<Report, Error>>>;

pub(crate) async fn run(args: LoadArgs) -> Status {
    let options = options(&args.run);
    let loader = setup::connected(&args.engine, args.run.memory_limit);
    let mut queues = Queues::new(args.jobs.get().into());
    let short = args.short.pipeline(&args.requests, &args.pipeline.options());
    let pipelines =
        short.map_or_else(|| Pipeline::read_all(&args.requests, &args.pipeline.options()), |only| vec![only]);
    let names_file = pipelines.len() > 1;
    let overrides = Overrides { is_default_engine: !args.engine.is_named(), ..args.force.with(&args.source) };
    let loader = overrides.check_sources(pipelines.iter().flatten().flat_map(Pipeline::requests)).and(loader);
    let mut started = Vec::new();
    for (path, pipeline) in args.requests.iter().zip(pipelines) {
        let subject = |table| Subject { path, names_file, table };
        let (pipeline, loader) =
            match pipeline.and_then(|pipeline| Ok((overrides.complete(pipeline)?, loader.clone()?))) {
                Ok(ready) => ready,
                Err(error) => {
                    started.push((vec![subject(None)], Err(error)));
                    continue;
                }
            };
        let (is_lone, is_together) = (pipeline.is_lone(), pipeline.is_together());
        for unit in units(pipeline, args.run.dry_run) {
            let tables = unit.requests().iter().map(|request| (!is_lone).then(|| request.table.clone()));
            let subjects: Vec<Subject> = tables.map(subject).collect();
            // Steps that run together name their tables.
            let prefix =
                subjects.first().filter(|_| !is_together && subjects.len() == 1).unwrap_or(&subject(None)).prefix();
            let task =
                queues.add(loader.clone(), unit, progress::following(options.clone(), prefix, args.run.verbose)).await;
            started.push((subjects, Ok(task)));
        }
    }
    let mut shown = Outcomes::new(&args.run);
    for (subjects, task) in started {
        let outcomes = match task {
            Ok(task) => task.await.unwrap_or_else(|crash| std::panic::resume_unwind(crash.into_panic())),
            Err(error) => vec![Err(error)],
        };
        for (subject, ended) in subjects.iter().zip(&outcomes) {
            shown.add(subject, ended);
        }
    }
    shown.finish()
}

/// What takes one job: loads that publish together or are tried in turn, or else each load.
fn units(mut pipeline: Pipeline, is_dry: bool) -> Vec<Pipeline> {
    if pipeline.is_together() || is_dry {
        return vec![pipeline];
    }
    pipeline.requests_mut().iter_mut().map(|request| std::mem::take(request).into()).collect()
}

/// What `load` and `apply` share. From here on a signal cancels the loads, in place of ending the program.
pub(crate) fn options(args: &RunArgs) -> LoadOptions {
    let options = LoadOptions::default().cancel_with(&signals::cancel_on_signal()).deny(args.deny.hazards.clone());
    args.timeout.map(Duration::from_secs).into_iter().fold(options.dry_run(args.dry_run), LoadOptions::timeout)
}

/// A queue of loads for each table. A load takes a slot only at the head of its queue, so that waiting holds up no
/// other table and uses none of its time limit.
struct Queues {
    jobs: usize,
    slots: Arc<Semaphore>,
    /// Each closes when the last load of its queue ends.
    tails: BTreeMap<String, oneshot::Receiver<()>>,
}

impl Queues {
    fn new(jobs: usize) -> Self {
        Self { jobs, slots: Arc::new(Semaphore::new(jobs)), tails: BTreeMap::new() }
    }

    async fn add(&mut self, loader: Loader, unit: Pipeline, options: LoadOptions) -> LoadTask {
        let mut queues = BTreeSet::new();
        for request in unit.requests() {
            // One at a time, all loads keep their order. A request that has no lock fails when it is loaded.
            queues.extend(if self.jobs == 1 { Some(String::new()) } else { loader.lock_name(request).await.ok() });
        }
        let (mut running, mut ahead) = (Vec::new(), Vec::new());
        for queue in queues {
            let (own, tail) = oneshot::channel();
            running.push(own);
            ahead.extend(self.tails.insert(queue, tail));
        }
        let slots = Arc::clone(&self.slots);
        tokio::spawn(async move {
            let _running = running;
            for ahead in ahead {
                let _ended = ahead.await;
            }
            let _slot = slots.acquire().await;
            loader.load_pipeline(&unit, options).await
        })
    }
}
