//! What a plugin may use. `docs/guides/rules.md` states these.

use wasmtime::{Config, OperatorCost, OptLevel, ResourceLimiter};

use super::fault::RuleFault;

/// About one for each instruction, and for each byte copied.
pub(super) const FUEL: u64 = 50_000_000;
/// Over all of a plugin's memories, as is `TABLE_ELEMENTS` over its tables.
pub(super) const MEMORY_BYTES: usize = 16 << 20;
pub(super) const TABLE_ELEMENTS: usize = 10_000;
pub(super) const INSTANCES: usize = 16;
pub(super) const STACK_BYTES: usize = 512 << 10;
/// The plugin's stack, and ample room for the compiler's and the runtime's own frames.
pub(super) const THREAD_STACK_BYTES: usize = 8 << 20;
pub(super) const OUTPUT_BYTES: usize = 1 << 20;

/// Fuel does not cover compiling, so these bound it.
pub(super) const FILE_BYTES: usize = 256 << 10;
pub(super) const FUNCTIONS: usize = 2000;
/// Types, globals, segments, exports and the like, many of which are compiled to a little code.
pub(super) const DEFINITIONS: usize = 1000;
pub(super) const FUNCTION_BYTES: usize = 64 << 10;
/// The sum, over all functions, of their bytes times their variables: each block may need its own copy of each.
pub(super) const WEIGHT: usize = 5_000_000;

pub(super) fn config() -> Config {
    // These call into the host, which takes far longer than an instruction.
    let mut cost = OperatorCost::new();
    (cost.MemoryGrow, cost.TableGrow, cost.RefFunc, cost.ElemDrop) = (u8::MAX, u8::MAX, u8::MAX, u8::MAX);
    (cost.MemoryInit, cost.TableInit, cost.TableCopy, cost.TableFill) = (u8::MAX, u8::MAX, u8::MAX, u8::MAX);
    (cost.MemoryCopy, cost.MemoryFill) = (20, 20);
    let mut config = Config::new();
    config.consume_fuel(true).operator_cost(cost).max_wasm_stack(STACK_BYTES);
    // A rule runs once, so optimising it would cost more than it saves.
    config.cranelift_opt_level(OptLevel::None);
    // With copy-on-write, the fuel that starting takes varies by platform.
    config.memory_init_cow(false);
    config.wasm_backtrace_max_frames(None);
    config
}

/// Counts what an instance has taken, and stops it at a limit: a mere refusal would let it go on.
#[derive(Default)]
pub(super) struct Meter {
    pub(super) memory_bytes: usize,
    table_elements: usize,
}

impl ResourceLimiter for Meter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        grow(&mut self.memory_bytes, current, desired, maximum, MEMORY_BYTES).ok_or_else(|| RuleFault::Memory.into())
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        grow(&mut self.table_elements, current, desired, maximum, TABLE_ELEMENTS).ok_or_else(|| RuleFault::Table.into())
    }

    fn instances(&self) -> usize {
        INSTANCES
    }

    fn tables(&self) -> usize {
        INSTANCES
    }

    fn memories(&self) -> usize {
        INSTANCES
    }
}

/// None if the total would pass our limit, or the plugin's own `maximum`.
fn grow(total: &mut usize, current: usize, desired: usize, maximum: Option<usize>, limit: usize) -> Option<bool> {
    *total = total.saturating_add(desired.saturating_sub(current));
    (*total <= limit && maximum.is_none_or(|maximum| desired <= maximum)).then_some(true)
}
