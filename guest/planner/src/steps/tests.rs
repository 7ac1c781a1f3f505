//! Runs loads of inline rows on DuckDB with no host, so that a test can look into a plan's temporary tables.

use serde_json::{Value, json};
use snowplan_model::Dialect;
use snowplan_model::plan::{Parameter, Plan, RowRange, Statement};
use snowplan_model::protocol::questions::{Answer, Ask, Failure, Pause, ResultRows, Resume, RowBatch, Tolerated};
use snowplan_model::protocol::{Context, SurveyMode, SurveyedLoad};

/// Loads into the table `t`, whose key is `id` and whose rank is `v`.
pub(super) struct Loads {
    connection: duckdb::Connection,
    request: Value,
    count: usize,
}

impl Loads {
    pub(super) fn new(mut request: Value) -> Self {
        request["table"] = "t".into();
        request["primary_keys"] = json!(["id"]);
        request["replication_keys"] = json!(["v"]);
        request["source"] = json!({ "rows": [] });
        let config = duckdb::Config::default().enable_autoload_extension(false).unwrap();
        Self { connection: duckdb::Connection::open_in_memory_with_flags(config).unwrap(), request, count: 0 }
    }

    pub(super) fn load(&mut self, rows: &[Value]) {
        for step in self.plan(rows, false).steps {
            self.run(&step.statement, rows);
        }
    }

    /// The result of a dry run's last step, as `column=value` where the value is not 0.
    pub(super) fn forecast(&mut self, rows: &[Value]) -> Vec<String> {
        let result = self.plan(rows, true).steps.iter().map(|step| self.run(&step.statement, rows)).last().unwrap();
        let pairs = result.columns.iter().zip(result.rows[0].iter().flatten());
        pairs.filter(|(_, value)| *value != "0").map(|(column, value)| format!("{column}={value}")).collect()
    }

    /// The rows of a query as lines. `{temp}` starts the names of the last load's temporary tables.
    pub(super) fn select(&self, sql: &str) -> Vec<String> {
        let rows = self.run(&sql.replace("{temp}", &format!("t_temp_r{}", self.count)).into(), &[]).rows;
        rows.iter()
            .map(|row| row.iter().map(|cell| cell.as_deref().unwrap_or("-")).collect::<Vec<_>>().join(" "))
            .collect()
    }

    fn plan(&mut self, rows: &[Value], dry_run: bool) -> Plan {
        self.count += 1;
        let context = Context { dry_run, ..Context::new(Dialect::DuckDb, format!("r{}", self.count)) };
        let (request, mut resume) = (self.request.to_string(), None);
        let facts = loop {
            let inquiry = match crate::survey(&context, &request, SurveyMode::Thorough, resume) {
                Ok(facts) => break facts,
                Err(Pause::Ask(inquiry)) => inquiry,
                Err(Pause::Refused(refusal)) => panic!("{refusal:?}"),
            };
            let answers = inquiry.questions.iter().map(|question| match &question.ask {
                Ask::Sql(statement) => match (self.connection.prepare(&statement.sql), question.tolerates.first()) {
                    // The table is not there yet.
                    (Err(error), Some(Tolerated::Code(code))) => {
                        Answer::Failed(Failure { code: code.clone(), is_bad_data: false, message: error.to_string() })
                    }
                    _ => Answer::Rows(self.run(statement, rows)),
                },
                Ask::ListRows => {
                    Answer::RowBatches(vec![RowBatch { rows: RowRange { start: 0, end: rows.len() }, size: 1 }])
                }
                other => panic!("{other:?}"),
            });
            resume = Some(Resume { notes: inquiry.notes, answers: answers.collect() });
        };
        crate::compile(&context, &[SurveyedLoad { request, facts }]).unwrap()
    }

    fn run(&self, Statement { sql, parameters, .. }: &Statement, rows: &[Value]) -> ResultRows {
        let values = parameters.iter().map(|parameter| match parameter {
            Parameter::Rows(_) => format!("[{}]", rows.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n")),
            other => panic!("{other:?}"),
        });
        let mut prepared = self.connection.prepare(sql).unwrap_or_else(|error| panic!("{error}\nin {sql}"));
        let batches: Vec<_> = prepared.query_arrow(duckdb::params_from_iter(values)).unwrap().collect();
        let mut result = ResultRows { columns: prepared.column_names(), rows: Vec::new() };
        for batch in batches {
            for at in 0..batch.num_rows() {
                let text = |column| duckdb::arrow::util::display::array_value_to_string(column, at).unwrap();
                result
                    .rows
                    .push(batch.columns().iter().map(|column| column.is_valid(at).then(|| text(column))).collect());
            }
        }
        result
    }
}
