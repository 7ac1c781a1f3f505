//! What the tests share.

pub(crate) mod advice;
pub(crate) mod dice;
pub(crate) mod grammar;
pub(crate) mod loads;
pub(crate) mod object_server;
pub(crate) mod scene;
pub(crate) mod site;
pub(crate) mod standin;
pub(crate) mod table;
pub(crate) mod tap;
