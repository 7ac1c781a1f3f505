//! Runs components that have no imports, so nothing in them can reach a clock, a file or the network.

// Elsewhere there is no check of who can write to a file, and so no cache.
#[cfg(unix)]
mod cache;

use std::path::PathBuf;

use wasmtime::component::Component;
use wasmtime::{Config, Engine};

/// Under a cap on the address space. A memory that outgrows its reservation is moved.
const RESERVED_BYTES: u64 = 32 << 20;
const GUARD_BYTES: u64 = 64 << 10;

pub(crate) struct Sandbox {
    engine: Engine,
    cache: Option<PathBuf>,
}

impl Sandbox {
    pub(crate) fn new(cache: Option<PathBuf>) -> wasmtime::Result<Self> {
        Self::configured(Config::new(), cache)
    }

    /// Adds the settings that hold for every guest.
    pub(crate) fn configured(mut config: Config, cache: Option<PathBuf>) -> wasmtime::Result<Self> {
        // The same input must give the same output on every processor.
        config.cranelift_nan_canonicalization(true).wasm_relaxed_simd(false);
        config.wasm_multi_memory(false).wasm_memory64(false);
        if crate::util::address_space().is_some() {
            // By default each memory reserves over 4 GiB, which spares the code its bounds checks.
            config.memory_reservation(RESERVED_BYTES).memory_reservation_for_growth(RESERVED_BYTES);
            config.memory_guard_size(GUARD_BYTES);
            // The allocator reserves room for each thread, and there would be one for each core.
            config.parallel_compilation(false);
        }
        Ok(Self { engine: Engine::new(&config)?, cache })
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The cache knows `wasm` by the digest of the file that it comes from.
    pub(crate) fn compile(&self, wasm: &[u8], sha256: &str) -> wasmtime::Result<Component> {
        match &self.cache {
            #[cfg(unix)]
            Some(folder) => cache::compile(&self.engine, folder, wasm, sha256),
            _ => compile_afresh(&self.engine, wasm),
        }
    }
}

/// On threads that end with it. After a `fork`, rayon's global pool has none, and would wait for them for ever.
fn compile_afresh(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Component> {
    rayon::ThreadPoolBuilder::new().build()?.install(|| Component::from_binary(engine, wasm))
}
