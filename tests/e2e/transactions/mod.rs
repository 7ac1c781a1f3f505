//! A load is all or nothing, on one session, whatever fails or runs beside it.

mod atomicity;
mod cancellation;
mod concurrency;
mod faults;
mod kill;
mod one_session;
mod turns;
