//! Makes one statement of the check and of the other queries on staging that give one row each.

use snowplan_model::plan::Phase;

use super::part::Part;
use crate::sql::pretty::subquery;

pub(crate) fn finish(part: &mut Part) {
    let extra_checks = std::mem::take(&mut part.extra_checks);
    let Some((check, _)) = part.steps.iter_mut().find(|(step, _)| step.phase == Phase::Check) else { return };
    if extra_checks.is_empty() {
        return;
    }
    // Not indented, since that would add a twentieth to a wide plan.
    let mut sql = format!("SELECT * FROM (\n{}\n) AS proved", check.statement.sql);
    for (rider, number) in extra_checks.into_iter().zip(1..) {
        sql.push_str(&format!(", {} AS also_{number}", subquery(&rider.statement.sql)));
        let (first, rest) = rider.purpose.split_at_checked(1).unwrap_or_default();
        check.purpose.push_str(&format!("; {}{rest}", first.to_lowercase()));
        check.statement.advice = check.statement.advice.take().or(rider.statement.advice);
        check.expectations.extend(rider.expectations);
        check.counters.extend(rider.counters);
        check.hazards.extend(rider.hazards);
    }
    check.statement.sql = sql;
}
