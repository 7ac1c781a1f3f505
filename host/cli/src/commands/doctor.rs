//! `snowplan doctor`.

use snowplan::{Error, LoadOptions};

use crate::args::{DoctorArgs, SourceArgs};
use crate::output::{self, Status};
use crate::{setup, signals};

pub(crate) async fn run(args: DoctorArgs) -> Result<Status, Error> {
    let Some(engine) = args.engine() else {
        output::message(
            "error: doctor checks a Snowflake account, and DuckDB has no login, privilege or setting to check\n  \
             help: add --snowflake, after the request if there is one",
        );
        return Ok(Status::BadRequest);
    };
    let request = args.request.map(|path| setup::request(&path, &SourceArgs { path: None })).transpose()?;
    let options = LoadOptions::default().cancel_with(&signals::cancel_on_signal());
    let checkup = setup::connected(&engine, None)?.doctor(request.as_ref(), options).await?;
    let printed = output::result(if args.json { checkup.to_json() } else { checkup.to_string() });
    Ok(if checkup.passed() { printed } else { Status::Failed })
}
