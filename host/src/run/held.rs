//! The session that a runner works on, and how it is readied and given back.

use std::ops::{Deref, DerefMut};

use snowplan_model::plan::Effect;

use super::Runner;
use crate::engines::parameters;
use crate::error::Error;
use crate::session::Session;

pub(crate) enum HeldSession<'a> {
    Own(Box<dyn Session>),
    /// It goes on afterwards, and must be left as it was.
    Lent(&'a mut dyn Session),
}

impl<'a> Deref for HeldSession<'a> {
    type Target = dyn Session + 'a;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Own(session) => session.as_ref(),
            Self::Lent(session) => &**session,
        }
    }
}

impl DerefMut for HeldSession<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Own(session) => session.as_mut(),
            Self::Lent(session) => &mut **session,
        }
    }
}

impl Runner<'_> {
    /// Gives a lent session the parameters that a load needs. An engine has opened its own with them.
    pub(crate) async fn pin_parameters(&mut self) -> Result<(), Error> {
        let HeldSession::Lent(session) = &self.session else { return Ok(()) };
        let Some(pinning) = parameters::pinning(session.dialect()) else { return Ok(()) };
        let placed = |error: Error| error.at_step("survey: Set the borrowed session's parameters".to_owned());
        let shown = self.send(&pinning.question.to_owned().into(), Effect::None).await.map_err(placed)?;
        if let Some(change) = (pinning.change)(&shown)? {
            self.undo.push(change.restore);
            self.send(&change.set.into(), Effect::None).await.map_err(placed)?;
        }
        Ok(())
    }

    /// Ends a session of its own, or removes what the questions left in a lent one. Gives a warning for what fails.
    pub(crate) async fn finish(mut self) -> Vec<String> {
        if let HeldSession::Own(session) = &mut self.session {
            let failure = session.close().await.err();
            return failure
                .iter()
                .map(|error| format!("the session could not be ended, and is left to expire: {error}"))
                .collect();
        }
        let mut warnings = Vec::new();
        while let Some(sql) = self.undo.pop() {
            warnings.extend(self.tidy(&sql).await);
        }
        warnings
    }
}
