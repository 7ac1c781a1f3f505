//! Where a job's session comes from.

use snowplan_model::Dialect;
use snowplan_model::protocol::{Context, SessionNeeds};

use super::Loader;
use crate::engines;
use crate::error::Error;
use crate::run::{Control, HeldSession, Runner};
use crate::session::{Session, SessionOptions};

pub(super) enum SessionSource<'a> {
    Engine,
    Lent(&'a mut dyn Session),
}

impl SessionSource<'_> {
    pub(super) fn is_lent(&self) -> bool {
        matches!(self, Self::Lent(_))
    }

    /// For one of several jobs in turn.
    pub(super) fn again(&mut self) -> SessionSource<'_> {
        match self {
            Self::Engine => SessionSource::Engine,
            Self::Lent(session) => SessionSource::Lent(&mut **session),
        }
    }
}

impl Loader {
    /// With a new run id.
    pub(super) fn context(&self, source: &SessionSource) -> Result<Context, Error> {
        let dialect = match source {
            SessionSource::Engine => self.engine()?.dialect(),
            SessionSource::Lent(session) => session.dialect(),
        };
        Ok(Context { borrowed: source.is_lent(), ..Context::new(dialect, uuid::Uuid::new_v4().simple().to_string()) })
    }

    /// The caller ends with [`Runner::finish`].
    pub(super) async fn open<'a, 'lent: 'a>(
        &self,
        source: SessionSource<'lent>,
        options: &SessionOptions,
        control: &'a Control,
    ) -> Result<Runner<'a>, Error> {
        let session = match source {
            SessionSource::Engine => HeldSession::Own(control.unless_stopped(self.engine()?.connect(options)).await??),
            SessionSource::Lent(session) => HeldSession::Lent(session),
        };
        Ok(Runner::new(session, control))
    }
}

pub(super) fn session_options(context: &Context, needs: &SessionNeeds) -> Result<SessionOptions, Error> {
    let SessionNeeds { role, warehouse, query_tag, .. } = needs.clone();
    if context.borrowed {
        refuse_own_role(context.dialect, needs)?;
    }
    Ok(SessionOptions { role, warehouse, query_tag: Some(query_tag), saves_nothing: context.dry_run })
}

fn refuse_own_role(dialect: Dialect, needs: &SessionNeeds) -> Result<(), Error> {
    if engines::has_roles(dialect) && (needs.role.is_some() || needs.warehouse.is_some()) {
        let message = "the request names a role or warehouse, and a borrowed session keeps its own";
        let key = if needs.role.is_some() { "role" } else { "warehouse" };
        return Err(Error::bad_request(message, "remove them, or let the loader open the session")
            .at_key([key])
            .in_load(0));
    }
    Ok(())
}
