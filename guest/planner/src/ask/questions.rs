//! Lets survey code read as if it could call the database. A stage runs until it lacks an answer, and runs again from
//! its start once the host has supplied it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use snowplan_model::plan::Statement;
use snowplan_model::protocol::{Answer, Ask, Lookup, Question, Refusal};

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

pub(crate) type Asked<T> = Result<T, Stop>;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Questions {
    answers: BTreeMap<String, Answer>,
    /// The definitions of the session-scoped objects made so far.
    made: Vec<String>,
    #[serde(skip)]
    pending: Vec<Question>,
}

pub(crate) fn query(id: impl Into<String>, purpose: impl Into<String>, statement: impl Into<Statement>) -> Question {
    let mut statement = statement.into();
    pretty::finish(&mut statement.sql);
    question(id.into(), purpose.into(), Ask::Sql(statement))
}

/// A query about an object that may not be there, which then counts as an answer.
pub(crate) fn probe(sql: &dyn Sql, id: &str, purpose: &str, statement: impl Into<Statement>) -> Question {
    let tolerates = sql.abilities().missing_codes.iter().map(|code| (*code).to_owned()).collect();
    Question { tolerates, ..query(id, purpose, statement) }
}

pub(crate) fn lookup(lookup: Lookup, purpose: &str, arguments: Vec<String>) -> Question {
    question(lookup.name().into(), purpose.into(), Ask::Host(lookup, arguments))
}

fn question(id: String, purpose: String, ask: Ask) -> Question {
    Question { id, purpose, ask, tolerates: Vec::new(), undo: None }
}

impl Questions {
    pub(crate) fn receive(&mut self, answers: Vec<Answer>) {
        self.answers.extend(answers.into_iter().map(|answer| (answer.id.clone(), answer)));
    }

    pub(crate) fn ask(&mut self, question: Question) -> Asked<Reply> {
        self.ask_all(vec![question])?.pop().ok_or(Stop::Waiting)
    }

    /// Asks independent questions in one round.
    pub(crate) fn ask_all(&mut self, questions: Vec<Question>) -> Asked<Vec<Reply>> {
        if questions.iter().all(|question| self.answers.contains_key(&question.id)) {
            return Ok(questions.iter().filter_map(|q| self.answers.get(&q.id).cloned().map(Reply::new)).collect());
        }
        self.pending.extend(questions.into_iter().filter(|question| !self.answers.contains_key(&question.id)));
        Err(Stop::Waiting)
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
        self.answers.clear();
    }

    pub(crate) fn take_questions(&mut self) -> Vec<Question> {
        std::mem::take(&mut self.pending)
    }
}

/// An answer, and the place of each column by its name in lower case: a profile has thousands.
pub(crate) struct Reply(Answer, BTreeMap<String, usize>);

impl Reply {
    fn new(answer: Answer) -> Self {
        let mut places = BTreeMap::new();
        for (at, name) in answer.columns.iter().enumerate() {
            places.entry(name.to_ascii_lowercase()).or_insert(at);
        }
        Self(answer, places)
    }

    pub(crate) fn error_code(&self) -> Option<&str> {
        self.0.error_code.as_deref()
    }

    pub(crate) fn failed(&self) -> bool {
        self.0.error_code.is_some()
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = ReplyRow<'_>> {
        self.0.rows.iter().map(|cells| ReplyRow { columns: &self.1, cells })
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
