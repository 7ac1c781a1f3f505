//! Bounds that keep a refusal quick. `docs/reference/limits.md` states them.

pub(crate) const MAX_COLUMNS: usize = snowplan_model::protocol::text::MAX_FIELDS;

/// JSON may bring more new columns than this only if its records hold one in so many of them, on average.
pub(crate) const MAX_SPARSE_COLUMNS: usize = 1000;
pub(crate) const SPARSENESS: u64 = 100;

/// How many levels of objects `flatten` may unpack, and how many columns that may make.
pub(crate) const FLATTEN_LEVELS: u32 = 10;
pub(crate) const MEMBER_COLUMNS: usize = 1000;

/// How many generations of children a table may have, and how many children in each `[[children]]`.
pub(crate) const CHILD_LEVELS: usize = 4;
pub(crate) const CHILDREN: usize = 20;

/// Snowflake's limit on a `FILES` list.
pub(crate) const FILES_PER_STATEMENT: usize = 1000;

/// How many rows of a failed check are shown.
pub(crate) const EXAMPLES: usize = 5;

/// A rule's decision: how deep an expression goes, how many rank terms there are, and how much SQL it all makes.
pub(crate) const RULE_DEPTH: usize = 32;
pub(crate) const RULE_TERMS: usize = 32;
pub(crate) const RULE_SQL_BYTES: usize = 200_000;

/// A plan names so many of the recorded files that are still there. With more, it takes all to be.
pub(crate) const LISTED_FILES: usize = 2000;

/// How many of a run's files are named in its record.
pub(crate) const RECORDED_FILES: usize = 1000;

/// A date from this one on stands for "never".
pub(crate) const FAR_DATE: &str = "2900-01-01";
