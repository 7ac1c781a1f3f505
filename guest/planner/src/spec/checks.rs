//! The request's `[[checks]]`, validated.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Check, Request};

use super::mode::ModeRules;

pub(crate) struct BatchCheck {
    pub(crate) name: String,
    /// Otherwise the name only repeats the test.
    pub(crate) is_named: bool,
    pub(crate) test: Test,
}

impl BatchCheck {
    /// Begins the message of a load that it refuses.
    pub(crate) fn failed(&self) -> String {
        format!("the check \"{}\" failed", self.name.replace("{actual}", "{ actual }"))
    }
}

pub(crate) enum Test {
    /// SQL that the request asks for by name.
    Condition(String),
    /// Likewise, over all rows at once.
    Aggregate(String),
    MinRows(u64),
    /// In millionths of the live rows, so that the plan holds no fraction.
    MaxShrink(u32),
    /// [`DEFAULT_SHRINK`], where the request has no `max_shrink`. It spares a small table.
    DefaultShrink,
    /// Likewise.
    MaxChanged(u32),
}

pub(crate) const WHOLE: u32 = 1_000_000;

pub(crate) const DEFAULT_SHRINK: u32 = WHOLE / 2;
/// A share of fewer rows than this says little.
pub(crate) const TELLING_ROWS: u32 = 20;

pub(super) fn all(request: &Request, mode: ModeRules, is_sliced: bool) -> Result<Vec<BatchCheck>, Refusal> {
    let mut valid = Vec::new();
    for (index, check) in request.checks.iter().enumerate() {
        valid.push(validate(check, mode, is_sliced).map_err(|refusal| refusal.at(&["checks", &index.to_string()]))?);
    }
    if mode.removes_absent_rows && request.checks.iter().all(|check| check.max_shrink.is_none()) {
        valid.push(BatchCheck { name: "max_shrink = 0.5".into(), is_named: false, test: Test::DefaultShrink });
    }
    valid.retain(|_| !request.mark_loaded);
    Ok(valid)
}

fn validate(check: &Check, mode: ModeRules, is_sliced: bool) -> Result<BatchCheck, Refusal> {
    let (test, label) = match (&check.condition, &check.aggregate, check.min_rows, check.max_shrink, check.max_changed)
    {
        (None, Some(sql), None, None, None) if !sql.trim().is_empty() => {
            (Test::Aggregate(super::own_sql(sql, "aggregate")?), sql.trim().into())
        }
        (Some(sql), None, None, None, None) if !sql.trim().is_empty() => {
            (Test::Condition(super::own_sql(sql, "condition")?), sql.trim().into())
        }
        (None, None, Some(rows), None, None) => (Test::MinRows(rows), format!("min_rows = {rows}")),
        (None, None, None, Some(share), None) => {
            let millionths = max_shrink(share, mode).map_err(|refusal| refusal.at(&["max_shrink"]))?;
            (Test::MaxShrink(millionths), format!("max_shrink = {share}"))
        }
        (None, None, None, None, Some(share)) => {
            let millionths = max_changed(share, mode, is_sliced).map_err(|refusal| refusal.at(&["max_changed"]))?;
            (Test::MaxChanged(millionths), format!("max_changed = {share}"))
        }
        _ => {
            return Err(Refusal::request(
                "a check needs exactly one of condition, aggregate, min_rows, max_shrink and max_changed",
                "give each its own [[checks]]",
            ));
        }
    };
    Ok(BatchCheck { name: check.name.clone().unwrap_or(label), is_named: check.name.is_some(), test })
}

fn max_shrink(share: f64, mode: ModeRules) -> Result<u32, Refusal> {
    if !mode.removes_absent_rows {
        return Err(Refusal::request("max_shrink only applies to a replace or a snapshot", "remove that check"));
    }
    millionths("max_shrink", share)
}

fn max_changed(share: f64, mode: ModeRules, is_sliced: bool) -> Result<u32, Refusal> {
    if mode.replaces_table && !is_sliced {
        let message = "a replace of the whole table changes every live row, so max_changed would always refuse it";
        return Err(Refusal::request(message, "write max_shrink in its place"));
    }
    millionths("max_changed", share)
}

fn millionths(key: &str, share: f64) -> Result<u32, Refusal> {
    if !(0.0..=1.0).contains(&share) {
        let message = format!("{key} = {share} is not a share from 0 to 1");
        return Err(Refusal::request(message, "write 0.1 for a tenth of the rows"));
    }
    Ok((share * f64::from(WHOLE)).round() as u32)
}
