//! Rule plugins: WebAssembly files that decide how rows rank. A request names one in `qualify.plugin`, and
//! [`Loader::check_rule`](crate::Loader::check_rule) tries one out.

mod call;
mod check;
mod compiled;
mod fault;
mod limits;
mod screen;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};
use snowplan_model::protocol::questions::{RuleAnswer, RuleCall};
use snowplan_model::rule::Input;

use self::call::CallOutcome;
pub use self::check::{Budget, RuleCheck};
use self::compiled::Compiled;
use self::fault::RuleFault;
use crate::error::Error;
use crate::util::one_line;

/// Runs plugins in the sandbox. Clones share compiled code.
#[derive(Clone)]
pub(crate) struct Rules {
    compiled: Arc<Compiled>,
    /// Where a check wants the run to be recorded.
    witness: Option<Arc<OnceLock<RuleRun>>>,
}

/// One call of a plugin.
#[derive(Clone, Debug)]
pub(crate) struct RuleRun {
    sha256: String,
    file_bytes: usize,
    input: Input,
    outcome: CallOutcome,
}

impl Rules {
    pub(crate) fn new(cache: Option<PathBuf>) -> Self {
        Self { compiled: Arc::new(Compiled::new(cache)), witness: None }
    }

    /// The same rules, which record their first run in `witness`.
    pub(crate) fn witnessed_by(&self, witness: &Arc<OnceLock<RuleRun>>) -> Self {
        Self { witness: Some(Arc::clone(witness)), ..self.clone() }
    }

    /// This blocks.
    pub(crate) fn answer(
        &self,
        folder: &Path,
        RuleCall { path, sha256, input }: RuleCall,
    ) -> Result<RuleAnswer, Error> {
        let (path, pin) = (path.as_str(), sha256.as_deref());
        let wasm = read(&folder.join(path)).map_err(|error| {
            Error::bad_request(
                format!("cannot read the rule {}: {error}", one_line(path)),
                "name a built .wasm file; in a request, its path starts at the request's folder",
            )
            .at_key(["qualify", "plugin"])
        })?;
        let run = self.run(&wasm, pin, input).map_err(|fault| fault.of(path))?;
        let answer = RuleAnswer { sha256: run.sha256.clone(), decision: run.outcome.decision.clone() };
        if let Some(witness) = &self.witness {
            witness.get_or_init(|| run);
        }
        Ok(answer)
    }

    /// The bytes are read once, so what is hashed is what runs.
    fn run(&self, wasm: &[u8], pin: Option<&str>, input: Input) -> Result<RuleRun, RuleFault> {
        if wasm.len() > limits::FILE_BYTES {
            return Err(RuleFault::FileSize);
        }
        let sha256 = hex::encode(Sha256::digest(wasm));
        if pin.is_some_and(|pin| pin != sha256) {
            return Err(RuleFault::Pin { found: sha256 });
        }
        let outcome = on_own_stack(|| call::decide(&self.compiled.get(&sha256, wasm)?, &input))?;
        Ok(RuleRun { sha256, file_bytes: wasm.len(), input, outcome })
    }
}

/// Reads one byte beyond the limit at most.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut wasm = Vec::new();
    File::open(path)?.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut wasm)?;
    Ok(wasm)
}

/// A guest uses its caller's stack, and to overrun that would abort the process. An embedder's threads may be small.
fn on_own_stack<T: Send>(work: impl FnOnce() -> Result<T, RuleFault> + Send) -> Result<T, RuleFault> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("snowplan-rule".into()).stack_size(limits::THREAD_STACK_BYTES);
        let running = thread.spawn_scoped(scope, work).map_err(|error| RuleFault::Host(error.to_string()))?;
        running.join().unwrap_or_else(|_| Err(RuleFault::Invalid("the compiler gave up on it".into())))
    })
}
