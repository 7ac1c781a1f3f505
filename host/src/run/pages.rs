//! Fetches the rows of a listing, a page at a time, so that memory does not grow with their number.

use snowplan_model::plan::{Effect, Parameter, Statement};
use snowplan_model::protocol::commands::{PAGE_END, PAGE_START};

use super::Runner;
use crate::diff::Listed;
use crate::error::Error;
use crate::util::blocking;

/// Of each action, in one page.
const CELLS: u64 = 100_000;

impl Runner<'_> {
    pub(super) async fn fetch(&mut self, statement: &Statement, listed: &Listed) -> Result<(), Error> {
        let size = (CELLS / (listed.width() as u64 + 4)).max(1);
        let (mut start, last) = (0, self.control.limit().unwrap_or(u64::MAX).min(listed.total()));
        while start < last {
            let end = last.min(start + size);
            let bounds = [(PAGE_START, start), (PAGE_END, end)]
                .map(|(name, at)| (Parameter::Given(name.into()), at.to_string()));
            let bound = self.bind(&statement.parameters, bounds.into()).await?;
            let (page, listed) = (self.send_bound(statement, &bound, Effect::None, true).await?, listed.clone());
            if page.rows.is_empty() {
                break;
            }
            blocking(move || listed.add(page)).await??;
            start = end;
        }
        Ok(())
    }
}
