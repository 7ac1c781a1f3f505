//! `snowplan doctor`.

use snowplan::{Error, LoadOptions, Pipeline};

use crate::args::DoctorArgs;
use crate::output::{self, Status};
use crate::overrides::Overrides;
use crate::{setup, signals};

pub(crate) async fn run(args: DoctorArgs) -> Result<Status, Error> {
    let Some(engine) = args.engine() else {
        output::message(
            "error: doctor checks a Snowflake account, and DuckDB has no login, privilege or setting to check\n  \
             help: add --snowflake, after the request if there is one",
        );
        return Ok(Status::BadRequest);
    };
    let read = |path| Overrides::default().complete(Pipeline::read(path, &args.pipeline.options())?);
    let pipeline = args.request.as_ref().map(read).transpose()?;
    let (loader, options) =
        (setup::connected(&engine, None)?, LoadOptions::default().cancel_with(&signals::cancel_on_signal()));
    let checkup = match pipeline {
        Some(pipeline) => loader.doctor_pipeline(&pipeline, options).await?,
        None => loader.doctor(None, options).await?,
    };
    let printed = output::result(if args.json { checkup.to_json() } else { checkup.to_string() });
    Ok(if checkup.passed() { printed } else { Status::Failed })
}
