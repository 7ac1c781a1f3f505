//! The commands that only print: `plan`, `facts`, `schema` and `completions`.

use clap::CommandFactory;
use snowplan::{Error, Facts, LoadOptions, Pipeline, PipelinePlan, Plan, PlanInput, PlanOptions};

use super::tables::SAMPLE_ROWS;
use crate::args::{Cli, Document, FactsArgs, PlanArgs, PlanFormat};
use crate::output::{self, Status};
use crate::overrides::Overrides;
use crate::{paths, setup};

pub(crate) async fn plan(args: PlanArgs) -> Result<Status, Error> {
    let options = PlanOptions::default().deny(args.deny.hazards.clone());
    let input = match args.short.pipeline(std::slice::from_ref(&args.file), &args.pipeline.options()) {
        Some(pipeline) => PlanInput::Request(pipeline?),
        None => PlanInput::read_pipeline(&args.file, args.request.as_deref(), &args.pipeline.options())?,
    };
    if let Some(complaint) = misplaced_flag(&args, &input) {
        output::message(format!("error: {complaint}"));
        return Ok(Status::BadRequest);
    }
    let mut changes = String::new();
    let plan = match input {
        PlanInput::Request(pipeline) if args.diff => {
            let pipeline = Overrides { is_default_engine: !args.engine.is_named(), ..args.force.with(&args.source) }
                .complete(pipeline)?;
            let loader = setup::connected(&args.engine, None)?;
            for diff in
                loader.command(&pipeline, &snowplan::Command::Diff, LoadOptions::default().limit(SAMPLE_ROWS)).await?
            {
                let refusals =
                    diff.warnings.iter().zip(&diff.warning_codes).filter(|(_, code)| **code == "check-fails");
                refusals.for_each(|(warning, _)| output::message(format!("warning: {}: {warning}", diff.table)));
                changes.push_str(&format!("\n{}", diff.to_markdown()));
            }
            changes.insert_str(0, "## Rows that change\n");
            // So that the summary is of the table that the diff has seen.
            let options =
                if args.facts.is_some() { options } else { options.facts(loader.pipeline_facts(&pipeline).await?) };
            plan_pipeline(pipeline, &args, options).await?
        }
        PlanInput::Request(pipeline) => {
            plan_pipeline(args.force.with(&args.source).complete(pipeline)?, &args, options).await?
        }
        PlanInput::Saved(saved) => setup::offline().build().review_pipeline(&saved, options).await?,
    };
    let status = match args.format {
        PlanFormat::Text => output::coloured_result(plan.to_ansi()),
        PlanFormat::Summary if changes.is_empty() => output::result(plan.to_markdown()),
        PlanFormat::Summary if plan.is_lone() => output::result(format!("{}\n{changes}", plan.to_markdown())),
        PlanFormat::Summary => output::result(format!("{changes}\n{}", plan.to_markdown())),
        PlanFormat::Sql => output::result(plan.to_sql()),
        PlanFormat::Json => output::result(plan.to_json()),
    };
    // Last, where a terminal leaves them in sight.
    for warning in plan.warnings() {
        output::message(format!("warning: {warning}"));
    }
    if let Some(refusal) = plan.supersedes() {
        let mut lines = vec![format!("warning: {}: {}", args.file.display(), refusal.message())];
        lines.extend_from_slice(refusal.details());
        lines.push("help: what is shown is its request, planned again from its facts; --format json saves that".into());
        output::message(lines.join("\n  "));
    }
    Ok(status)
}

fn misplaced_flag(args: &PlanArgs, input: &PlanInput<Pipeline, PipelinePlan>) -> Option<String> {
    if args.diff && !matches!(args.format, PlanFormat::Summary) {
        return Some("--diff is a part of the summary\n  help: add --format summary, or run snowplan diff".into());
    }
    if args.engine.is_named() && !args.diff {
        return Some(
            "plan connects to no engine\n  help: name the SQL with --dialect, or add --format summary --diff".into(),
        );
    }
    let (flags, kind, advice) = match input {
        PlanInput::Request(_) => (vec![("--request", args.request.is_some())], "a request", "leave it out"),
        PlanInput::Saved(_) => (
            vec![
                ("--diff", args.diff),
                ("--dialect", args.dialect.is_some()),
                ("--facts", args.facts.is_some()),
                ("--run-id", args.run_id.is_some()),
                ("--source", args.source.path.is_some()),
                ("--force", args.force.is_set),
                ("--mark-loaded", args.force.mark_loaded),
                ("--var", !args.pipeline.variables.is_empty()),
                ("--only", !args.pipeline.only.is_empty()),
            ],
            "a saved plan",
            "leave it out, or plan from the request's file",
        ),
    };
    let (flag, _) = flags.into_iter().find(|(_, is_set)| *is_set)?;
    Some(format!("{flag} cannot be used with {}, which is {kind}\n  help: {advice}", args.file.display()))
}

async fn plan_pipeline(pipeline: Pipeline, args: &PlanArgs, options: PlanOptions) -> Result<PipelinePlan, Error> {
    let mut options =
        if args.short.table.is_some() { options } else { options.request_file(paths::for_plan(&args.file)) };
    if let Some(dialect) = args.dialect {
        options = options.dialect(dialect);
    }
    if let Some(run_id) = &args.run_id {
        options = options.run_id(run_id);
    }
    if let Some(path) = &args.facts {
        options = options.facts(Facts::read(path)?);
    }
    setup::offline().build().plan_pipeline(&pipeline, options).await
}

pub(crate) async fn facts(args: FactsArgs) -> Result<Status, Error> {
    let overrides = Overrides { is_default_engine: !args.engine.is_named(), ..args.force.with(&args.source) };
    let pipeline = overrides.complete(args.short.read(&args.request, &args.pipeline.options())?)?;
    Ok(output::result(setup::connected(&args.engine, None)?.pipeline_facts(&pipeline).await?.as_json()))
}

pub(crate) fn schema(of: Document) -> Status {
    output::result(match of {
        Document::Request => snowplan::request::json_schema(),
        Document::Plan => Plan::json_schema(),
    })
}

pub(crate) fn completions(shell: clap_complete::Shell) -> Status {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "snowplan", &mut script);
    output::result(String::from_utf8_lossy(&script))
}
