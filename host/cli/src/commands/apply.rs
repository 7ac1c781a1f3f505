//! `snowplan apply`.

use snowplan::{PipelinePlan, Plan};

use super::load;
use crate::args::ApplyArgs;
use crate::outcome::Subject;
use crate::output::{self, Status};
use crate::{outcome, progress, setup, stdin};

pub(crate) async fn run(args: ApplyArgs) -> Status {
    let file = Subject { path: &args.plan, names_file: false, table: None };
    let plan = match PipelinePlan::read(&args.plan, args.request.as_deref()) {
        Ok(plan) => plan,
        Err(error) => return outcome::show(&file, &args.run, &Err(error)),
    };
    if plan.plans().iter().any(Plan::reads_input)
        && let Err(status) = stdin::take()
    {
        return status;
    }
    let options = progress::following(load::options(&args.run), String::new(), args.run.verbose);
    let outcomes = match setup::connected(&args.engine, args.run.memory_limit) {
        Ok(loader) => loader.apply_pipeline(&plan, options).await,
        Err(error) => return outcome::show(&file, &args.run, &Err(error)),
    };
    // A report has them among its own.
    if outcomes.iter().all(Result::is_err) {
        for warning in plan.warnings() {
            output::message(format!("warning: {warning}"));
        }
    }
    let mut worst = Status::Done;
    for (own, ended) in plan.plans().iter().zip(&outcomes) {
        let table = (!plan.is_lone()).then(|| own.table().to_owned());
        worst = worst.max(outcome::show(&Subject { table, ..file }, &args.run, ended));
    }
    worst
}
