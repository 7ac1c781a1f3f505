//! When two rows are of one key, and when one may take the other's place.

use snowplan_model::request::NullKeys;

use crate::decide::batch::Batch;
use crate::decide::rule::MatchKey;
use crate::spec::Spec;
use crate::steps::{INCOMING, LIVE};

pub(crate) fn matching(spec: &Spec, keys: &[MatchKey], one: &str, other: &str) -> Vec<String> {
    let equals = match spec.null_keys {
        NullKeys::Match => "IS NOT DISTINCT FROM",
        NullKeys::Refuse => "=",
    };
    keys.iter().map(|key| format!("({} {equals} {})", key.value.of(one), key.value.of(other))).collect()
}

/// Of the live and the incoming row.
pub(crate) fn same_key(batch: &Batch) -> Vec<String> {
    matching(batch.spec, &batch.rule.keys, LIVE, INCOMING)
}

/// Whether the incoming row ranks at least as high as the live one. None if it always does.
pub(crate) fn guard(batch: &Batch) -> Option<String> {
    batch.rule.rank.at_least(INCOMING, LIVE)
}

/// Both.
pub(crate) fn overrides(batch: &Batch) -> Vec<String> {
    same_key(batch).into_iter().chain(guard(batch)).collect()
}
