//! What a probe works with. It reads as if it could call the database, and ends at the first thing that is wrong.

use serde::{Deserialize, Serialize};
use snowplan_model::checkup::Standing;
use snowplan_model::protocol::questions::{Answer, Ask, Failure, Question, Tolerated};

use crate::ask::questions::{Asked, Questions, Reply, Stop, query, question};
use crate::spec::Spec;
use crate::sql::names::{ObjectName, quote};

const LACKS_PRIVILEGE: &str = "003001";

/// What the first probe learns for the others. Names are as Snowflake stores them.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Whereabouts {
    pub(super) role: String,
    pub(super) secondary_roles: Vec<String>,
    pub(super) has_warehouse: bool,
    /// The session's database and schema, as far as it has them.
    pub(super) namespace: Vec<String>,
    /// The table's schema does not exist, or the role may not see it.
    pub(super) schema_missing: bool,
}

pub(super) enum Halt {
    Asking(Stop),
    Found(Box<Symptom>),
}

/// Why a probe does not hold.
#[derive(Default)]
pub(super) struct Symptom {
    /// In place of the probe's usual harm.
    pub(super) outcome: Option<Standing>,
    pub(super) details: Vec<String>,
    pub(super) grants: Vec<String>,
    pub(super) code: Option<String>,
    pub(super) message: Option<String>,
}

pub(super) type Tried<T = ()> = Result<T, Halt>;

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Asking(stop)
    }
}

impl From<Symptom> for Halt {
    fn from(symptom: Symptom) -> Self {
        Self::Found(Box::new(symptom))
    }
}

impl Symptom {
    pub(super) fn new(detail: impl Into<String>) -> Self {
        Self { details: vec![detail.into()], ..Self::default() }
    }

    pub(super) fn of_failure(purpose: &str, failure: Failure) -> Self {
        Self { code: Some(failure.code), message: Some(failure.message), ..Self::new(format!("could not {purpose}")) }
    }
}

pub(super) struct ProbeContext<'a> {
    /// The request in whose schema the temporary objects go.
    pub(super) spec: &'a Spec,
    pub(super) requests: &'a [Spec],
    pub(super) whereabouts: &'a mut Whereabouts,
    pub(super) questions: &'a mut Questions,
    probe: &'a str,
    asked: usize,
}

impl<'a> ProbeContext<'a> {
    pub(super) fn new(
        spec: &'a Spec,
        requests: &'a [Spec],
        probe: &'a str,
        whereabouts: &'a mut Whereabouts,
        questions: &'a mut Questions,
    ) -> Self {
        Self { spec, requests, whereabouts, questions, probe, asked: 0 }
    }

    /// A temporary object, in the schema where a load of the request would put its own.
    pub(super) fn object(&self, role: &str) -> ObjectName {
        crate::ask::scratch::Scratch::for_checkup(self.spec, self.whereabouts.schema_missing, role)
    }

    /// The database, schema and name. None if the session lacks a part that the name leaves out.
    pub(super) fn in_full(&self, name: &ObjectName) -> Option<Vec<String>> {
        let mut parts = Vec::new();
        for (at, own) in [name.database(), name.schema()].into_iter().enumerate() {
            parts.push(match own {
                Some(own) => own.as_str().to_owned(),
                None => self.whereabouts.namespace.get(at)?.clone(),
            });
        }
        parts.push(name.name.as_str().into());
        Some(parts)
    }

    /// Makes a failure only a warning, if there are requests and none relies on what was tried.
    pub(super) fn unless_spared(&self, is_needed: fn(&Spec) -> bool, mut tried: Tried) -> Tried {
        if let Err(Halt::Found(symptom)) = &mut tried
            && !self.requests.is_empty()
            && !self.requests.iter().any(is_needed)
        {
            symptom.outcome = Some(Standing::Warning);
            symptom.details.push("this request does not need it".into());
        }
        tried
    }

    /// Goes on with another request.
    pub(super) fn turn_to(&mut self, spec: &'a Spec) -> Asked<()> {
        self.spec = spec;
        self.whereabouts.schema_missing = match spec.table.schema_sql() {
            Some(schema) => self.attempt("look for the schema", format!("DESC SCHEMA {schema}"))?.failed(),
            None => false,
        };
        Ok(())
    }

    /// Sends a statement that may fail.
    pub(super) fn attempt(&mut self, purpose: &str, sql: impl Into<String>) -> Asked<Reply> {
        Ok(Reply::new(self.ask(query("", purpose, sql.into()))?)?)
    }

    pub(super) fn run(&mut self, purpose: &str, sql: impl Into<String>) -> Tried<Reply> {
        succeeded(purpose, self.attempt(purpose, sql)?)
    }

    /// `kind` is as SQL names it, and `definition` follows the name.
    pub(super) fn create(&mut self, kind: &str, name: &ObjectName, definition: &str) -> Tried {
        self.create_by(kind, name, format!("CREATE TEMPORARY {kind} {} {definition}", name.sql()).trim_end().into())
    }

    pub(super) fn create_by(&mut self, kind: &str, name: &ObjectName, sql: String) -> Tried {
        let (purpose, quoted) = (format!("create a temporary {}", kind.to_lowercase()), name.sql());
        let create = query("", &purpose, sql);
        let undo = Some(format!("DROP {kind} IF EXISTS {quoted}"));
        let Answer::Failed(failure) = self.ask(Question { undo, ..create })? else { return Ok(()) };
        let mut symptom = Symptom::of_failure(&purpose, failure);
        if symptom.code.as_deref() == Some(LACKS_PRIVILEGE)
            && let Some(name) = self.in_full(name)
        {
            let (schema, role) = (dotted(&name[..2]), quote(&self.whereabouts.role));
            symptom.grants.push(format!("GRANT CREATE {kind} ON SCHEMA {schema} TO ROLE {role};"));
        }
        Err(symptom.into())
    }

    /// Has the host do something that may fail.
    pub(super) fn delegate(&mut self, purpose: &str, ask: Ask) -> Asked<Answer> {
        self.ask(question("", purpose, ask))
    }

    /// The query's first column must be `expected`, row by row.
    pub(super) fn expect(&mut self, purpose: &str, sql: String, expected: &[&str]) -> Tried {
        let reply = self.run(purpose, sql)?;
        let found: Vec<&str> = reply.rows().map(|row| row.at(0).unwrap_or("NULL")).collect();
        same(&found, expected)
    }

    fn ask(&mut self, question: Question) -> Asked<Answer> {
        self.asked += 1;
        let (id, tolerates) = (format!("{}-{}", self.probe, self.asked), vec![Tolerated::Any]);
        self.questions.answers_to(vec![Question { id, tolerates, ..question }])?.pop().ok_or(Stop::Waiting)
    }
}

pub(super) fn succeeded(purpose: &str, mut reply: Reply) -> Tried<Reply> {
    match reply.failure.take() {
        Some(failure) => Err(Symptom::of_failure(purpose, failure).into()),
        None => Ok(reply),
    }
}

pub(super) fn same(found: &[&str], expected: &[&str]) -> Tried {
    if found == expected { Ok(()) } else { Err(Symptom::new(format!("expected {expected:?}, found {found:?}")).into()) }
}

pub(super) fn dotted(parts: &[String]) -> String {
    parts.iter().map(|part| quote(part)).collect::<Vec<_>>().join(".")
}
