//! The formats of what users keep. The survey reads them, and the plan writes them.

pub(crate) mod change_state;
pub(crate) mod erased;
pub(crate) mod facts;
pub(crate) mod journal;
pub(crate) mod ledger;
pub(crate) mod runs;
pub(crate) mod secrets;
pub(crate) mod turn;
