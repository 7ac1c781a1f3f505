//! Compiles each plugin once, and keeps those used last.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use wasmtime::component::Linker;

use super::call::Plugin;
use super::fault::RuleFault;
use super::limits;
use super::screen::{Form, screen};
use crate::sandbox::Sandbox;

const KEPT: usize = 32;
const INTERFACE: &str = "snowplan:rule/rule";

/// Loads that want the same plugin wait here for the first to compile it. No other load does.
type Slot = Arc<OnceLock<Result<Plugin, RuleFault>>>;

pub(super) struct Compiled {
    cache: Option<PathBuf>,
    sandbox: OnceLock<Result<Sandbox, RuleFault>>,
    /// By digest, the last used at the back.
    slots: Mutex<VecDeque<(String, Slot)>>,
}

impl Compiled {
    pub(super) fn new(cache: Option<PathBuf>) -> Self {
        Self { cache, sandbox: OnceLock::new(), slots: Mutex::default() }
    }

    pub(super) fn get(&self, sha256: &str, wasm: &[u8]) -> Result<Plugin, RuleFault> {
        let start = || Sandbox::configured(limits::config(), self.cache.clone());
        let sandbox = self.sandbox.get_or_init(|| start().map_err(|error| RuleFault::Host(format!("{error:#}"))));
        let sandbox = sandbox.as_ref().map_err(RuleFault::clone)?;
        self.slot(sha256).get_or_init(|| compile(sandbox, wasm, sha256)).clone()
    }

    fn slot(&self, sha256: &str) -> Slot {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let known = slots.iter().position(|(own, _)| own == sha256).and_then(|at| slots.remove(at));
        let slot = known.map_or_else(Slot::default, |(_, slot)| slot);
        if slots.len() == KEPT {
            slots.pop_front();
        }
        slots.push_back((sha256.into(), Arc::clone(&slot)));
        slot
    }
}

fn compile(sandbox: &Sandbox, wasm: &[u8], sha256: &str) -> Result<Plugin, RuleFault> {
    let component = match screen(wasm)? {
        Form::Component => sandbox.compile(wasm, sha256),
        Form::Module => sandbox.compile(&wrap(wasm)?, sha256),
    };
    let (component, engine) = (component.map_err(RuleFault::invalid)?, sandbox.engine());
    let world = component.component_type();
    if let Some((name, _)) = world.imports(engine).next() {
        return Err(RuleFault::Import(name.into()));
    }
    let linked = Linker::new(engine).instantiate_pre(&component).map_err(RuleFault::invalid)?;
    Plugin::new(linked).map_err(|error| {
        match world.exports(engine).map(|(name, _)| name).find(|name| name.split('@').next() == Some(INTERFACE)) {
            Some(name) if name.contains("@1.") && !name.contains('-') => RuleFault::invalid(error),
            Some(name) => RuleFault::Version(name.into()),
            None => RuleFault::NoRule,
        }
    })
}

/// Cargo builds a core module that describes its interface in a custom section.
fn wrap(module: &[u8]) -> Result<Vec<u8>, RuleFault> {
    wit_component::ComponentEncoder::default()
        .module(module)
        .and_then(|mut own| own.encode())
        .map_err(RuleFault::invalid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plugin_unused_for_longest_is_dropped() {
        let compiled = Compiled::new(None);
        let (busy, idle) = (compiled.slot("busy"), compiled.slot("idle"));
        for other in 0..KEPT {
            compiled.slot(&other.to_string());
            assert!(Arc::ptr_eq(&busy, &compiled.slot("busy")));
        }
        assert!(!Arc::ptr_eq(&idle, &compiled.slot("idle")));
        assert_eq!(compiled.slots.lock().unwrap().len(), KEPT);
    }
}
