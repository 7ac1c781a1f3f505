//! Takes the list of probes one at a time.

mod account;
mod files;
mod grants;
mod list;
mod loads;
mod needs;
pub(crate) mod probe_context;
mod values;

use serde::{Deserialize, Serialize};
use snowplan_model::checkup::{Checked, Standing};
use snowplan_model::protocol::{Answer, Finding, Refusal};

use self::list::{Examination, Method, PROBES};
use self::probe_context::{Halt, ProbeContext, Whereabouts};
use crate::ask::questions::{Asked, Questions, Stop};
use crate::spec::Spec;

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// One for each probe that is over.
    checks: Vec<Checked>,
    whereabouts: Whereabouts,
    questions: Questions,
}

pub(crate) fn advance(
    spec: &Spec,
    has_request: bool,
    notes: Option<&str>,
    answers: Vec<Answer>,
) -> Result<Finding, Refusal> {
    let mut progress: Progress = match notes {
        Some(notes) => serde_json::from_str(notes).map_err(damaged)?,
        None => Progress::default(),
    };
    progress.questions.receive(answers);
    while let Some(probe) = PROBES.get(progress.checks.len()) {
        match progress.examine(spec, has_request, probe) {
            Ok(checked) => progress.checks.push(checked),
            Err(Stop::Refused(refusal)) => return Err(refusal),
            Err(Stop::Waiting) => {
                let questions = progress.questions.take_questions();
                return Ok(Finding::Ask { notes: serde_json::to_string(&progress).map_err(damaged)?, questions });
            }
        }
        progress.questions.forget();
    }
    serde_json::to_string(&progress.checks).map(Finding::Facts).map_err(damaged)
}

impl Progress {
    fn examine(&mut self, spec: &Spec, has_request: bool, probe: &Examination) -> Asked<Checked> {
        let checked = Checked::holding(probe.id, probe.claim, probe.consequence);
        let unchecked = |why: String| Checked { outcome: Standing::NotChecked, details: vec![why], ..checked.clone() };
        let (after, harm, attempt) = match probe.method {
            Method::Tried { after, harm, attempt } => (after, harm, attempt),
            Method::Untried(why) => return Ok(unchecked(why.into())),
        };
        for earlier in &self.checks {
            if after.contains(&earlier.id.as_str()) && earlier.outcome != Standing::Holds {
                return Ok(unchecked(format!("it needs {} to hold", earlier.id)));
            }
        }
        let mut context = ProbeContext::new(spec, has_request, probe.id, &mut self.whereabouts, &mut self.questions);
        match attempt(&mut context) {
            Ok(()) => Ok(checked),
            Err(Halt::Asking(stop)) => Err(stop),
            Err(Halt::Found(found)) => Ok(Checked {
                outcome: found.outcome.unwrap_or(harm),
                details: found.details,
                grants: found.grants,
                code: found.code,
                message: found.message,
                ..checked
            }),
        }
    }
}

fn damaged(error: serde_json::Error) -> Refusal {
    Refusal::request(format!("the checkup's notes are damaged: {error}"), "pass them back unchanged")
}
