//! Answers the planner's questions on the runner's session.

use std::io::Cursor;

use snowplan_model::plan::Effect;
use snowplan_model::protocol::questions::{Answer, Ask, Failure, Question, ResultRows, SampleUpload, Tolerated};

use super::Runner;
use crate::error::{Error, ErrorKind};
use crate::options::Event;
use crate::planner::Answerer;
use crate::session::{Rows, Upload};

impl Answerer for Runner<'_> {
    async fn answer(&mut self, Question { purpose, ask, tolerates, undo, .. }: Question) -> Result<Answer, Error> {
        tracing::debug!(purpose, "survey");
        self.control.emit(Event::Surveying { purpose: purpose.clone() });
        self.undo.extend(undo);
        let as_answer = |Rows { columns, rows }| Answer::Rows(ResultRows { columns, rows });
        let outcome = match ask {
            Ask::Sql(statement) => self.send(&statement, Effect::None).await.map(as_answer),
            Ask::EmbeddedSql(statement) => self.on_embedded().send(&statement, Effect::None).await.map(as_answer),
            Ask::UploadSamples(samples) => self.upload_samples(samples).await,
            // Its error names the file, and needs no step.
            ask => return self.control.unless_stopped(self.lookups()?.look_up(ask, self.control)).await?,
        };
        outcome
            .or_else(|error| tolerate(&tolerates, error))
            .map_err(|error| error.at_step(format!("survey: {purpose}")))
    }
}

impl Runner<'_> {
    async fn upload_samples(&mut self, SampleUpload { sql, files }: SampleUpload) -> Result<Answer, Error> {
        let upload =
            |(name, text): (String, String)| Upload::new(name, move || Ok(Box::new(Cursor::new(text.clone()))));
        self.control.unless_stopped(self.session.upload(&sql, files.into_iter().map(upload).collect())).await??;
        Ok(Answer::Done)
    }
}

/// Makes an answer of the error, if its question takes it for one.
pub(crate) fn tolerate(tolerates: &[Tolerated], error: Error) -> Result<Answer, Error> {
    let is_bad_data = error.kind() == ErrorKind::DataRefused;
    let is_tolerated = tolerates.iter().any(|tolerated| match tolerated {
        Tolerated::Code(code) => error.code() == Some(code),
        Tolerated::BadData => is_bad_data,
        // With the session gone, every later question would fail for that reason alone.
        Tolerated::Any => {
            error.restart().is_none() && !matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Internal)
        }
    });
    if !is_tolerated {
        return Err(error);
    }
    let code = error.code().unwrap_or(error.kind().name()).into();
    Ok(Answer::Failed(Failure { code, is_bad_data, message: error.to_string() }))
}
