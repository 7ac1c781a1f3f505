//! How often a load starts again, and after how long.

use std::time::Duration;

use crate::error::{Error, Restart};

/// Those of one load so far.
pub(super) struct Restarts {
    causes: Vec<Restart>,
    /// A session that is lent cannot be replaced.
    is_lent: bool,
    is_repeatable: bool,
}

impl Restarts {
    pub(super) fn new(is_lent: bool, is_repeatable: bool) -> Self {
        Self { causes: Vec::new(), is_lent, is_repeatable }
    }

    pub(super) fn allows(&self, error: &Error) -> bool {
        let most = match error.restart() {
            None => 0,
            Some(_) if !self.is_repeatable => 0,
            Some(Restart::LostSession) if self.is_lent => 0,
            Some(Restart::LostSession) => 2,
            Some(Restart::StaleFacts) => 5,
            // Each time some other load has got through, so this many can run at once.
            Some(Restart::Overtaken) => 50,
        };
        self.causes.iter().filter(|cause| Some(**cause) == error.restart()).count() < most
    }

    /// Counts one, and gives the pause before it. That is random, so that loads which meet again and again come apart.
    pub(super) fn note(&mut self, error: &Error) -> Duration {
        let longest = Duration::from_millis(200) * self.causes.len().min(25) as u32;
        self.causes.extend(error.restart());
        longest * u32::from(uuid::Uuid::new_v4().as_bytes()[0]) / 256
    }
}
