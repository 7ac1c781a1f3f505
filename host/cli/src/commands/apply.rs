//! `snowplan apply`.

use snowplan::{PipelinePlan, Plan};

use super::load;
use crate::args::ApplyArgs;
use crate::outcome::{Outcomes, Subject};
use crate::output::{self, Status};
use crate::{progress, setup, stdin};

pub(crate) async fn run(args: ApplyArgs) -> Status {
    let file = Subject { path: &args.plan, names_file: false, table: None };
    let fail = |error| {
        let mut shown = Outcomes::new(&args.run);
        shown.add(&file, &Err(error));
        shown.finish()
    };
    let plan = match PipelinePlan::read(&args.plan, args.request.as_deref()) {
        Ok(plan) => plan,
        Err(error) => return fail(error),
    };
    if plan.plans().iter().any(Plan::reads_input)
        && let Err(status) = stdin::take()
    {
        return status;
    }
    let options = progress::following(load::options(&args.run), String::new(), args.run.verbose);
    let outcomes = match setup::connected(&args.engine, args.run.memory_limit) {
        Ok(loader) => loader.apply_pipeline(&plan, options).await,
        Err(error) => return fail(error),
    };
    // A report has them among its own.
    if outcomes.iter().all(Result::is_err) {
        for warning in plan.warnings() {
            output::message(format!("warning: {warning}"));
        }
    }
    let mut shown = Outcomes::new(&args.run);
    for (own, ended) in plan.plans().iter().zip(&outcomes) {
        let table = (!plan.is_lone()).then(|| own.table().to_owned());
        shown.add(&Subject { table, ..file }, ended);
    }
    shown.finish()
}
