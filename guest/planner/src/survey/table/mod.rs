//! What the live table is like.

pub(crate) mod catalog;
pub(crate) mod change_state;
pub(crate) mod erased;
pub(crate) mod renamings;
pub(crate) mod retyping;
