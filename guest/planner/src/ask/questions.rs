//! Lets survey code read as if it could call the database. A stage runs until it lacks an answer, and runs again from
//! its start once the host has supplied it.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use snowplan_model::plan::Statement;
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::questions::{
    Answer, Ask, Failure, Inquiry, Pause, Question, ResultRows, Resume, Tolerated,
};

use crate::sql::names::ObjectName;
use crate::sql::{Sql, pretty};

pub(crate) enum Stop {
    Waiting,
    Refused(Refusal),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Stop {
    /// Says which of a call's requests is refused.
    pub(crate) fn blaming(self, at: usize) -> Self {
        match self {
            Self::Refused(refusal) => Self::Refused(Refusal { load: Some(at), ..refusal }),
            Self::Waiting => self,
        }
    }
}

pub(crate) type Asked<T> = Result<T, Stop>;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Questions {
    answers: BTreeMap<String, Answer>,
    /// The ids of the questions that the host is answering.
    awaited: Vec<String>,
    /// The definitions of the session-scoped objects made so far.
    made: Vec<String>,
    /// What the stage has made of its first answers, as JSON.
    kept: Option<String>,
    #[serde(skip)]
    pub(crate) pending: Vec<Question>,
}

/// Runs `work` until it has its result or lacks an answer. Between calls its state travels in the notes.
pub(crate) fn converse<S: Default + Serialize + DeserializeOwned, T>(
    resume: Option<Resume>,
    work: impl FnOnce(&mut S, &mut Questions) -> Asked<T>,
) -> Result<T, Pause> {
    let (mut state, mut questions) = match resume {
        None => (S::default(), Questions::default()),
        Some(Resume { notes, answers }) => {
            let (state, mut questions): (S, Questions) = serde_json::from_str(&notes).map_err(damaged)?;
            if answers.len() != questions.awaited.len() {
                return Err(misanswered().into());
            }
            questions.answers.extend(questions.awaited.drain(..).zip(answers));
            (state, questions)
        }
    };
    match work(&mut state, &mut questions) {
        Ok(result) => Ok(result),
        Err(Stop::Refused(refusal)) => Err(refusal.into()),
        Err(Stop::Waiting) => {
            questions.awaited = questions.pending.iter().map(|question| question.id.clone()).collect();
            let notes = serde_json::to_string(&(&state, &questions)).map_err(damaged)?;
            Err(Pause::Ask(Inquiry { notes, questions: questions.pending }))
        }
    }
}

pub(crate) fn damaged(error: serde_json::Error) -> Refusal {
    Refusal::request(format!("the planner's notes are damaged: {error}"), "pass them back unchanged")
}

pub(crate) fn misanswered() -> Refusal {
    Refusal::request("the host's answers do not match the questions", "wit/planner/planner.wit says which each takes")
}

pub(crate) fn question(id: impl Into<String>, purpose: impl Into<String>, ask: Ask) -> Question {
    Question { id: id.into(), purpose: purpose.into(), ask, tolerates: Vec::new(), undo: None }
}

pub(crate) fn query(id: impl Into<String>, purpose: impl Into<String>, statement: impl Into<Statement>) -> Question {
    let mut statement = statement.into();
    pretty::finish(&mut statement.sql);
    question(id, purpose, Ask::Sql(statement))
}

/// A query about an object that may not be there, which then counts as an answer.
pub(crate) fn probe(sql: &dyn Sql, id: &str, purpose: &str, statement: impl Into<Statement>) -> Question {
    tolerating(sql.abilities().missing_codes, query(id, purpose, statement))
}

/// A query whose reply says which columns a table has.
pub(crate) fn no_rows(table: &ObjectName) -> String {
    format!("SELECT *\nFROM {}\nLIMIT 0", table.sql())
}

pub(crate) fn tolerating(codes: &[&str], question: Question) -> Question {
    Question { tolerates: codes.iter().map(|code| Tolerated::Code((*code).into())).collect(), ..question }
}

impl Questions {
    /// For SQL.
    pub(crate) fn ask(&mut self, question: Question) -> Asked<Reply> {
        self.ask_all(vec![question])?.pop().ok_or(Stop::Waiting)
    }

    /// Asks independent queries in one round.
    pub(crate) fn ask_all(&mut self, questions: Vec<Question>) -> Asked<Vec<Reply>> {
        self.answers_to(questions)?.into_iter().map(|answer| Ok(Reply::new(answer)?)).collect()
    }

    /// Asks about the host's own data. `purpose` tells it from the stage's other questions.
    pub(crate) fn look_up(&mut self, purpose: &str, ask: Ask) -> Asked<Answer> {
        self.answers_to(vec![question(purpose, purpose, ask)])?.pop().ok_or(Stop::Waiting)
    }

    pub(crate) fn answers_to(&mut self, questions: Vec<Question>) -> Asked<Vec<Answer>> {
        if questions.iter().all(|question| self.answers.contains_key(&question.id)) {
            return Ok(questions.iter().filter_map(|question| self.answers.get(&question.id).cloned()).collect());
        }
        self.pending.extend(questions.into_iter().filter(|question| !self.answers.contains_key(&question.id)));
        Err(Stop::Waiting)
    }

    /// For a stage that starts with costly `work`: its result takes the place of its answers, so it is done once.
    pub(crate) fn once<T: Serialize + DeserializeOwned>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Asked<T>,
    ) -> Asked<T> {
        if let Some(kept) = &self.kept {
            return Ok(serde_json::from_str(kept).map_err(damaged)?);
        }
        let result = work(self)?;
        self.answers.clear();
        self.kept = Some(serde_json::to_string(&result).map_err(damaged)?);
        Ok(result)
    }

    /// Whether the data has made one of the stage's queries fail.
    pub(crate) fn met_bad_data(&self) -> bool {
        self.answers.values().any(|answer| matches!(answer, Answer::Failed(failure) if failure.is_bad_data))
    }

    /// Has a session-scoped object made before the next question, once. `make` gets the object's number and gives the
    /// statements that create and remove it.
    pub(crate) fn ensure(&mut self, definition: &str, make: impl FnOnce(usize) -> (Statement, String)) -> usize {
        if let Some(number) = self.made.iter().position(|made| made == definition) {
            return number;
        }
        let number = self.made.len();
        self.made.push(definition.into());
        let (create, undo) = make(number);
        let question = query(format!("make-{number}"), "prepare to read the files", create);
        self.pending.push(Question { undo: Some(undo), ..question });
        number
    }

    /// Drops the answers of a finished stage: they may hold samples, and they may be large.
    pub(crate) fn forget(&mut self) {
        self.kept = None;
        self.answers.clear();
    }
}

/// The answer to a query. One that failed has no rows.
pub(crate) struct Reply {
    rows: Vec<Vec<Option<String>>>,
    /// The place of each column by its name in lower case: a profile has thousands.
    places: BTreeMap<String, usize>,
    pub(crate) failure: Option<Failure>,
}

impl Reply {
    pub(crate) fn new(answer: Answer) -> Result<Self, Refusal> {
        let (ResultRows { columns, rows }, failure) = match answer {
            Answer::Rows(rows) => (rows, None),
            Answer::Failed(failure) => (ResultRows::default(), Some(failure)),
            _ => return Err(misanswered()),
        };
        let mut places = BTreeMap::new();
        for (at, name) in columns.iter().enumerate() {
            places.entry(name.to_ascii_lowercase()).or_insert(at);
        }
        Ok(Self { rows, places, failure })
    }

    pub(crate) fn has_column(&self, name: &str) -> bool {
        self.places.contains_key(&name.to_ascii_lowercase())
    }

    pub(crate) fn failed(&self) -> bool {
        self.failure.is_some()
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = ReplyRow<'_>> {
        self.rows.iter().map(|cells| ReplyRow { columns: &self.places, cells })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ReplyRow<'a> {
    columns: &'a BTreeMap<String, usize>,
    cells: &'a [Option<String>],
}

impl<'a> ReplyRow<'a> {
    pub(crate) fn get(self, column: &str) -> Option<&'a str> {
        self.at(*self.columns.get(&column.to_ascii_lowercase())?)
    }

    pub(crate) fn at(self, index: usize) -> Option<&'a str> {
        self.cells.get(index)?.as_deref()
    }

    /// NULL reads as empty.
    pub(crate) fn text(self, column: &str) -> &'a str {
        self.get(column).unwrap_or_default()
    }

    /// NULL reads as 0.
    pub(crate) fn number(self, column: &str) -> u64 {
        self.text(column).parse().unwrap_or(0)
    }
}
