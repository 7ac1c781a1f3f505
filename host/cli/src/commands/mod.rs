//! A file for each command.

pub(crate) mod apply;
pub(crate) mod doctor;
pub(crate) mod init;
pub(crate) mod inspect;
pub(crate) mod load;
pub(crate) mod rule;
pub(crate) mod runs;
pub(crate) mod tables;
