//! Runs a step that uploads: has the embedded engine copy each file, and the session store the copies.

use snowplan_model::plan::{Effect, Parameter, Statement};
use tokio::sync::watch;

use super::{Runner, describe};
use crate::error::Error;
use crate::files::UploadCopy;
use crate::options::Event;
use crate::session::{Rows, SessionErrorKind, Upload};

/// Copies are sent once there are so many, or they are so large. That bounds the open files and the room that they take.
const FILES_AT_ONCE: usize = 32;
const BYTES_AT_ONCE: u64 = 256 << 20;

/// How far a step is.
#[derive(Default)]
struct Transfer {
    files: u64,
    copied_files: u64,
    copied_bytes: u64,
    sent_bytes: u64,
}

impl Transfer {
    /// The files that are not yet copied are taken to be like the others.
    fn event(&self, more: u64) -> Event {
        let to_come = (self.copied_bytes / self.copied_files.max(1)).saturating_mul(self.files - self.copied_files);
        Event::Uploading { sent: self.sent_bytes + more, total: self.copied_bytes.saturating_add(to_come) }
    }
}

impl Runner<'_> {
    pub(super) async fn upload(&mut self, statement: &Statement) -> Result<Rows, Error> {
        let each = statement.uploads.iter().flat_map(|copies| copies.files.iter().map(move |file| (&copies.sql, file)));
        let files: Vec<_> = each.collect();
        let (mut transfer, mut copies) = (Transfer { files: files.len() as u64, ..Transfer::default() }, Vec::new());
        for (copying, file) in files {
            let copying = Statement { confidential: statement.confidential, ..copying.clone().into() };
            transfer.copied_files += 1;
            let (copy, length) =
                self.copy(&copying, file).await?.finish(format!("{}.csv.gz", transfer.copied_files))?;
            transfer.copied_bytes += length;
            copies.push(copy);
            if transfer.copied_files == transfer.files
                || copies.len() == FILES_AT_ONCE
                || transfer.copied_bytes - transfer.sent_bytes >= BYTES_AT_ONCE
            {
                self.control.unless_stopped(self.lookups()?.confirm_files()).await??;
                self.store(statement, std::mem::take(&mut copies), &transfer).await?;
                transfer.sent_bytes = transfer.copied_bytes;
            }
        }
        Ok(Rows::default())
    }

    async fn copy(&mut self, copying: &Statement, file: &Parameter) -> Result<UploadCopy, Error> {
        let path = file.path().ok_or_else(|| Error::internal("the planner named no file to upload"))?;
        let mut bound = self.bind(std::slice::from_ref(file), Vec::new()).await?;
        let copy = UploadCopy::new(path)?;
        bound.values.extend([path.into(), copy.way.clone()]);
        bound.names.push((copy.way.clone(), format!("a copy of {path} in {}", std::env::temp_dir().display())));
        if let Err(error) = self.on_embedded().send_bound(copying, &bound, Effect::None, true).await {
            // That would be the cause, whatever the engine made of it.
            self.lookups()?.confirm_files().await?;
            return Err(error);
        }
        Ok(copy)
    }

    async fn store(&mut self, statement: &Statement, copies: Vec<Upload>, transfer: &Transfer) -> Result<(), Error> {
        self.control.check()?;
        let (counter, mut sent) = watch::channel(0);
        let mut counted = Vec::new();
        for copy in copies {
            let counter = counter.clone();
            counted.push(copy.with_progress(move |bytes| counter.send_modify(|sent| *sent += bytes)));
        }
        let control = self.control;
        control.emit(transfer.event(0));
        let outcome = {
            let mut upload = std::pin::pin!(control.unless_stopped(self.session.upload(&statement.sql, counted)));
            loop {
                tokio::select! {
                    outcome = &mut upload => break outcome?,
                    Ok(()) = sent.changed() => control.emit(transfer.event(*sent.borrow_and_update())),
                }
            }
        };
        if let Err(failure) = outcome {
            self.broken = matches!(failure.kind, SessionErrorKind::Lost | SessionErrorKind::Unresolved);
            // The copies' content is not parsed on the way, so no failure can quote it.
            return Err(describe(failure, self.session.dialect(), &Statement::default(), &[]));
        }
        control.emit(transfer.event(transfer.copied_bytes - transfer.sent_bytes));
        Ok(())
    }
}
