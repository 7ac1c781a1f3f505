//! Shows what the loads are doing: on a terminal as a line for each that is redrawn, and on a pipe as plain lines.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{DecimalBytes, HumanCount, ProgressBar, ProgressStyle};
use snowplan::{Event, LoadOptions};
use tokio::task::JoinHandle;

use crate::output;

const TICK: Duration = Duration::from_millis(100);
/// A pipe hears of a step that has taken this long, and again each time that its time has doubled.
const SLOW: Duration = Duration::from_secs(10);

/// Has a load report what it does. `prefix` tells its lines from those of others.
pub(crate) fn following(options: LoadOptions, prefix: String, verbose: bool) -> LoadOptions {
    // It is dropped with the load's options, so however the load ends.
    let state: Mutex<(Option<Activity>, Option<u64>)> = Mutex::default();
    options.on_event(move |event| {
        let (current, batch_bytes) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        let (text, is_step) = match event {
            Event::Surveying { purpose, .. } => (format!("{prefix}survey: {purpose}"), false),
            Event::StepStarted { number, of, purpose, .. } => (format!("{prefix}[{number}/{of}] {purpose}"), true),
            Event::Uploading { sent: done, total, .. } | Event::Reading { read: done, total, .. } => {
                *batch_bytes = Some(total);
                return current.iter().for_each(|own| own.advance(done, total, bytes(done, total)));
            }
            Event::Fetching { received, total, .. } => {
                let total = total.unwrap_or(received);
                return current.iter().for_each(|own| own.advance(received, total, bytes(received, total)));
            }
            Event::Working { percent, rows, .. } => {
                let rows = rows.map(|rows| format!(" of {} rows", HumanCount(rows)));
                let whole =
                    rows.or(batch_bytes.map(|bytes| format!(" of {}", DecimalBytes(bytes)))).unwrap_or_default();
                return current.iter().for_each(|own| own.advance(percent, 100, format!("{percent}%{whole}")));
            }
            Event::Restarting { cause, .. } if verbose => {
                return output::message(format!("note: {prefix}starting the load again: {cause}"));
            }
            _ => return,
        };
        let text = output::printable(&text).replace(['\n', '\t'], " ");
        *current = None;
        if is_step && verbose {
            output::message(&text);
        }
        *current = Some(Activity::start(text));
    })
}

struct Activity {
    bar: ProgressBar,
    watcher: JoinHandle<()>,
}

impl Activity {
    fn start(text: String) -> Self {
        let bar = output::STATUS_LINES.add(ProgressBar::no_length().with_message(text));
        bar.set_style(style("{elapsed:>3} {wide_msg}"));
        bar.tick();
        Self { watcher: tokio::spawn(watch(bar.clone())), bar }
    }

    fn advance(&self, done: u64, total: u64, amount: String) {
        self.bar.set_prefix(amount);
        if self.bar.length().is_none() {
            self.bar.set_style(style("{elapsed:>3} [{bar:12}] {prefix} {wide_msg}"));
        }
        self.bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
        if done == total {
            self.bar.force_draw();
        }
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        self.watcher.abort();
        self.bar.finish_and_clear();
        output::STATUS_LINES.remove(&self.bar);
    }
}

async fn watch(bar: ProgressBar) {
    let mut report_after = SLOW;
    loop {
        tokio::time::sleep(TICK).await;
        bar.tick();
        if bar.is_hidden() && bar.elapsed() >= report_after {
            let done = bar.length().map(|_| format!(" ({})", bar.prefix()));
            let (seconds, text) = (bar.elapsed().as_secs(), bar.message());
            output::message(format!("still running after {seconds}s: {text}{}", done.unwrap_or_default()));
            report_after *= 2;
        }
    }
}

fn bytes(done: u64, total: u64) -> String {
    format!("{}/{}", DecimalBytes(done), DecimalBytes(total))
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("#-")
}
