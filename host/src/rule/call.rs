//! Calls a plugin, in a fresh instance and under its limits.

use snowplan_model::rule::{Decision, FunctionCall, Input, InputColumn, Key, Node, Term};
use wasmtime::{Store, Trap};

use self::bindings::exports::snowplan::rule::rule as wit;
use super::fault::RuleFault;
use super::limits::{self, Meter};

mod bindings {
    wasmtime::component::bindgen!({ path: "wit/rule", world: "rule-plugin" });
}

pub(super) type Plugin = bindings::RulePluginPre<Meter>;

#[derive(Clone, Debug)]
pub(super) struct CallOutcome {
    /// Unchecked: that is the planner's job.
    pub(super) decision: Decision,
    pub(super) fuel: u64,
    pub(super) memory_bytes: usize,
}

pub(super) fn decide(plugin: &Plugin, input: &Input) -> Result<CallOutcome, RuleFault> {
    let host = |error: wasmtime::Error| RuleFault::Host(error.to_string());
    let mut store = Store::new(plugin.engine(), Meter::default());
    store.limiter(|meter| meter);
    store.set_hostcall_fuel(limits::OUTPUT_BYTES);
    store.set_max_component_handles(0);
    // Before instantiating, since a start function runs then.
    store.set_fuel(limits::FUEL).map_err(host)?;
    let instance =
        plugin.instantiate(&mut store).map_err(|error| stopped(&error).unwrap_or_else(|| RuleFault::invalid(error)))?;
    let answer = instance.snowplan_rule_rule().call_decide(&mut store, &question(input));
    let answer =
        answer.map_err(|error| stopped(&error).unwrap_or_else(|| RuleFault::Crash(error.root_cause().to_string())))?;
    Ok(CallOutcome {
        decision: decision(answer.map_err(RuleFault::Refused)?),
        fuel: limits::FUEL - store.get_fuel().map_err(host)?,
        memory_bytes: store.data().memory_bytes,
    })
}

/// The limit or the trap that stopped the plugin, if it was one.
fn stopped(error: &wasmtime::Error) -> Option<RuleFault> {
    match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => Some(RuleFault::Fuel),
        Some(Trap::StackOverflow) => Some(RuleFault::Stack),
        Some(trap) => Some(RuleFault::Crash(trap.to_string())),
        // This error's type is private to wasmtime.
        None if error.root_cause().to_string().contains("fuel allocated for hostcalls") => Some(RuleFault::Output),
        None => error.downcast_ref::<RuleFault>().cloned(),
    }
}

fn question(input: &Input) -> wit::Input {
    let Input { columns, keys, options } = input.clone();
    let columns = columns.into_iter().map(|InputColumn { name, kind }| wit::Column { name, kind }).collect();
    wit::Input { columns, keys, options: options.into_iter().collect() }
}

fn decision(wit::Decision { nodes, rank, keys, keep, delete }: wit::Decision) -> Decision {
    let node = |node| match node {
        wit::Node::Column(name) => Node::Column(name),
        wit::Node::Text(text) => Node::Text(text),
        wit::Node::Number(digits) => Node::Number(digits),
        wit::Node::Boolean(flag) => Node::Boolean(flag),
        wit::Node::Call(wit::Call { function, arguments }) => Node::Call(FunctionCall { function, arguments }),
    };
    Decision {
        nodes: nodes.into_iter().map(node).collect(),
        rank: rank.into_iter().map(|wit::Term { value, highest_wins }| Term { value, highest_wins }).collect(),
        keys: keys.into_iter().map(|wit::Key { column, value }| Key { column, value }).collect(),
        keep,
        delete,
    }
}
