//! Builds plugins from WebAssembly text, so that they can do what the SDK would never.

use serde_json::Value;
use snowplan_model::rule::{Decision, FunctionCall, Key, Node, Term};

const COMPONENT: &str = include_str!("../../plugins/rule.wat");
/// Where the template puts `@data@`.
const BASE: u32 = 1 << 16;

/// A plugin whose `decide` runs `body`, in a module that has `fields` too.
pub(super) fn running(body: &str, fields: &str) -> Vec<u8> {
    wat::parse_str(text(body, fields, &[])).unwrap()
}

pub(super) fn text(body: &str, fields: &str, data: &[u8]) -> String {
    let data: String = data.iter().map(|byte| format!("\\{byte:02x}")).collect();
    COMPONENT.replace("@body@", body).replace("@fields@", fields).replace("@data@", &data)
}

/// A plugin that gives this decision.
pub(super) fn deciding(decision: &Decision) -> Vec<u8> {
    let mut memory = Memory::default();
    let node = |node: &Node| match node {
        Node::Column(name) => [&[0], &memory.text(name)[..], &[0, 0]].concat(),
        Node::Text(text) => [&[1], &memory.text(text)[..], &[0, 0]].concat(),
        Node::Number(digits) => [&[2], &memory.text(digits)[..], &[0, 0]].concat(),
        Node::Boolean(flag) => vec![3, u32::from(*flag), 0, 0, 0],
        Node::Call(FunctionCall { function, arguments }) => {
            [&[4], &memory.text(function)[..], &memory.list(arguments, 1)].concat()
        }
    };
    let nodes: Vec<u32> = decision.nodes.iter().flat_map(node).collect();
    let rank: Vec<u32> = decision.rank.iter().flat_map(|term| [term.value, term.highest_wins.into()]).collect();
    let key = |key: &Key| [&memory.text(&key.column)[..], &[key.value]].concat();
    let keys: Vec<u32> = decision.keys.iter().flat_map(key).collect();
    let option = |node: Option<u32>| [node.is_some().into(), node.unwrap_or(0)];
    let lists = [memory.list(&nodes, 5), memory.list(&rank, 2), memory.list(&keys, 3)].concat();
    memory.answering(&[&[0], &lists[..], &option(decision.keep), &option(decision.delete)].concat())
}

/// A plugin that gives this error.
pub(super) fn refusing(message: &str) -> Vec<u8> {
    let mut memory = Memory::default();
    let [at, length] = memory.text(message);
    memory.answering(&[1, at, length])
}

/// Values as the canonical ABI lays them out. A string or a list is its address and its length.
#[derive(Default)]
struct Memory(Vec<u8>);

impl Memory {
    fn place(&mut self, bytes: &[u8], length: usize) -> [u32; 2] {
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        let at = BASE + self.0.len() as u32;
        self.0.extend(bytes);
        [at, length as u32]
    }

    fn text(&mut self, text: &str) -> [u32; 2] {
        self.place(text.as_bytes(), text.len())
    }

    fn list(&mut self, words: &[u32], words_each: usize) -> [u32; 2] {
        self.place(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), words.len() / words_each)
    }

    fn answering(mut self, result: &[u32]) -> Vec<u8> {
        let [at, _] = self.list(result, 1);
        wat::parse_str(text(&format!("(i32.const {at})"), "", &self.0)).unwrap()
    }
}

/// A decision from `rank` (highest wins), `keys`, `keep` and `delete`. In an expression, an array is a call, and text
/// that starts with `$` is a column.
pub(super) fn decision(parts: &Value) -> Decision {
    let mut nodes = Vec::new();
    let mut add = |expression: &Value| add(&mut nodes, expression);
    let rank = parts["rank"].as_array().into_iter().flatten();
    let rank = rank.map(|term| Term { value: add(term), highest_wins: true }).collect();
    let keys = parts["keys"].as_object().into_iter().flatten();
    let keys = keys.map(|(column, value)| Key { column: column.clone(), value: add(value) }).collect();
    let (keep, delete) = (parts.get("keep").map(&mut add), parts.get("delete").map(&mut add));
    Decision { nodes, rank, keys, keep, delete }
}

pub(crate) fn saying(parts: Value) -> Vec<u8> {
    deciding(&decision(&parts))
}

fn add(nodes: &mut Vec<Node>, expression: &Value) -> u32 {
    let node = match expression {
        Value::String(text) => {
            text.strip_prefix('$').map_or(Node::Text(text.clone()), |name| Node::Column(name.into()))
        }
        Value::Number(number) => Node::Number(number.to_string()),
        Value::Bool(flag) => Node::Boolean(*flag),
        call => {
            let (function, arguments) = call.as_array().unwrap().split_first().unwrap();
            let arguments = arguments.iter().map(|argument| add(nodes, argument)).collect();
            Node::Call(FunctionCall { function: function.as_str().unwrap().into(), arguments })
        }
    };
    nodes.push(node);
    nodes.len() as u32 - 1
}
