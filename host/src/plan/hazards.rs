//! What each hazard means, and refusing those that a caller denies.

use std::collections::BTreeMap;

use snowplan_model::plan::{Hazard, Plan};

use crate::error::{Error, ErrorKind};
use crate::request::{Request, sql};
use crate::util::one_line;

pub(super) fn meaning(hazard: Hazard) -> Option<&'static str> {
    Some(match hazard {
        Hazard::ReplacesRows => "every live row is removed, and the batch takes their place",
        Hazard::DeletesRows => "live rows are deleted: by a delete in the batch, an undo or an erase",
        Hazard::DeletesMissingRows => "live rows are deleted, or flagged, where the snapshot lacks their key",
        Hazard::RewritesHistory => "versions are closed, and a late change may move, rewrite or merge earlier ones",
        Hazard::ReplacesSlice => "the live rows of a slice are removed, and the batch takes their place",
        Hazard::UndoesRun => "the rows that a run wrote are removed, and those that it removed come back",
        Hazard::ErasesKey => "a key's rows, versions and earlier values are removed for good, and later loads skip it",
        Hazard::AltersTable => "the columns, tags or options of an existing table change",
        Hazard::RecreatesTable => {
            "the table is created anew, so its history ends; recreate also drops its defaults, constraints and comments"
        }
        Hazard::ChangesTypes => "a live column gets another type, and its values are rewritten in it",
        Hazard::RunsRequestSql => "SQL written in the request runs with the loader's privileges",
        Hazard::TrustsStableColumns => "if one of the stable_columns does change for a key, that key is duplicated",
        _ => return None,
    })
}

/// Each hazard that the plan has, with the numbers of the steps that have it.
pub(super) fn with_steps(plan: &Plan) -> BTreeMap<Hazard, Vec<usize>> {
    let mut found: BTreeMap<Hazard, Vec<usize>> = BTreeMap::new();
    for (at, step) in plan.steps.iter().enumerate() {
        for hazard in &step.hazards {
            found.entry(*hazard).or_default().push(at + 1);
        }
    }
    found
}

/// Every compiled plan passes through here, so none is shown or run with a hazard that cannot be explained.
pub(crate) fn check_plan(plan: &Plan, denied: &[Hazard]) -> Result<(), Error> {
    let mut found = Vec::new();
    for (step, number) in plan.steps.iter().zip(1..) {
        for hazard in &step.hazards {
            let Some(meaning) = meaning(*hazard) else {
                return Err(Error::internal(format!("the host knows nothing of the hazard {hazard}")));
            };
            if denied.contains(hazard) {
                let purpose = one_line(&step.purpose);
                found.push(format!("step {number} ({purpose}) has the denied hazard {hazard}: {meaning}"));
            }
        }
    }
    if found.is_empty() {
        return Ok(());
    }
    Err(denial(found.remove(0)).with_details(found))
}

/// SQL that a survey runs cannot wait for the plan to be denied.
pub(crate) fn check_request(request: &Request, denied: &[Hazard]) -> Result<(), Error> {
    let hazard = Hazard::RunsRequestSql;
    if !denied.contains(&hazard) {
        return Ok(());
    }
    for key in sql::keys(request) {
        if let Some(reason) = key.surveyed_because {
            let message = format!("the step that copies rows into staging has the denied hazard {hazard}: {reason}");
            return Err(denial(message).at_key(key.path));
        }
    }
    Ok(())
}

fn denial(message: String) -> Error {
    Error::new(ErrorKind::Denied, message)
        .advising("nothing was changed; review the plan, then change the request or stop denying the hazard")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_hazard_has_a_meaning() {
        for hazard in Hazard::ALL {
            assert!(meaning(*hazard).is_some(), "{hazard}");
        }
    }
}
