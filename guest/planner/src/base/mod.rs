//! What every part uses: the bounds on input, and the wording of messages.

pub(crate) mod advice;
pub(crate) mod checksum;
pub(crate) mod file_names;
pub(crate) mod limits;
pub(crate) mod words;
