//! Prints the median milliseconds to plan a Snowflake merge of 50 columns: through a warm loader, and natively.

use std::error::Error;
use std::time::Instant;

use serde_json::json;
use snowplan::{Dialect, Facts, Loader, PlanOptions};
use snowplan_model::protocol::{Context, SurveyedLoad};

const ROUNDS: usize = 1001;
const TYPES: [&str; 5] = ["NUMBER(38,0)", "TIMESTAMP_NTZ(9)", "VARCHAR", "NUMBER(38,9)", "BOOLEAN"];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let request = json!({
        "table": "t", "primary_keys": ["c0"], "replication_keys": ["c1"], "source": { "stage": "@landing/in/" },
    });
    let columns: Vec<_> = (0..50).map(|n| json!({ "name": format!("C{n}"), "type": TYPES[n % TYPES.len()] })).collect();
    let facts = json!({
        "format_version": 1, "dialect": "snowflake", "table": { "columns": columns }, "folder": "in/",
        "files": [{ "name": "a.parquet", "size": 1, "layout": 0 }],
        "layouts": [{ "format": "parquet", "options": {}, "fields": columns }],
        "profiles": {}, "outgrown": {}, "notes": [],
    });
    let (request, facts) = (request.to_string(), facts.to_string());
    let (loader, typed) = (Loader::builder().build(), snowplan::request::parse(&request)?);
    let options = PlanOptions::default().facts(Facts::from_json(&facts)?).run_id("a");
    let (context, loads) = (Context::new(Dialect::Snowflake, "a"), [SurveyedLoad { request, facts }]);

    let (mut hosted, mut native) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let started = Instant::now();
        let sandboxed = loader.plan(&typed, options.clone()).await?;
        hosted.push(started.elapsed());
        let started = Instant::now();
        let direct = snowplan_planner::compile(&context, &loads).map_err(|refusal| refusal.message)?;
        native.push(started.elapsed());
        if !sandboxed.steps().map(|step| step.sql()).eq(direct.steps.iter().map(|step| &step.statement.sql)) {
            return Err("the two plans differ".into());
        }
    }
    for mut times in [hosted, native] {
        times.sort();
        println!("{}", times[ROUNDS / 2].as_secs_f64() * 1000.0);
    }
    Ok(())
}
