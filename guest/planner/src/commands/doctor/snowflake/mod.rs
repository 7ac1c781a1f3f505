//! Takes the list of probes one at a time.

mod account;
mod files;
mod grants;
mod list;
mod loads;
mod needs;
pub(crate) mod probe_context;
mod tables;
mod values;

use serde::{Deserialize, Serialize};
use snowplan_model::checkup::{Checked, Standing};
use snowplan_model::protocol::questions::{Pause, Resume};

use self::list::{Examination, Method, PROBES};
use self::probe_context::{Halt, ProbeContext, Whereabouts};
use crate::ask::questions::{Asked, Questions, converse};
use crate::spec::Spec;

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// One for each probe that is over.
    checks: Vec<Checked>,
    whereabouts: Whereabouts,
}

pub(super) fn advance(spec: &Spec, requests: &[Spec], resume: Option<Resume>) -> Result<Vec<Checked>, Pause> {
    converse(resume, |progress: &mut Progress, questions| {
        while let Some(probe) = PROBES.get(progress.checks.len()) {
            let checked = progress.examine(spec, requests, probe, questions)?;
            progress.checks.push(checked);
            questions.forget();
        }
        Ok(std::mem::take(&mut progress.checks))
    })
}

impl Progress {
    fn examine(
        &mut self,
        spec: &Spec,
        requests: &[Spec],
        probe: &Examination,
        questions: &mut Questions,
    ) -> Asked<Checked> {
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
        let mut context = ProbeContext::new(spec, requests, probe.id, &mut self.whereabouts, questions);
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
