//! What a plugin decided when it was tried out.

use std::fmt;

use snowplan_model::Dialect;
use snowplan_model::plan::{NoteKind, Plan};
use snowplan_model::rule::{Decision, FunctionCall, Node};

use super::{RuleRun, limits};
use crate::util::one_line;

/// What a rule decided for a request, and what that took. It displays as text for people to read.
#[derive(Clone, Debug)]
pub struct RuleCheck {
    run: RuleRun,
    dialect: Dialect,
    sql: Vec<String>,
}

/// How much of something a plugin used, and how much it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// What it used.
    pub used: u64,
    /// Beyond this it is stopped.
    pub limit: u64,
}

impl RuleCheck {
    pub(crate) fn new(run: RuleRun, plan: &Plan) -> Self {
        // The first note names the plugin.
        let parts = plan.notes.iter().filter(|note| note.kind == NoteKind::Rule).skip(1);
        Self { run, dialect: plan.dialect, sql: parts.map(|note| note.text.clone()).collect() }
    }

    /// The digest of the plugin's file, for `qualify.sha256`.
    pub fn sha256(&self) -> &str {
        &self.run.sha256
    }

    /// Each part of the decision with its SQL, such as `rank by "at" DESC NULLS LAST`.
    pub fn sql(&self) -> &[String] {
        &self.sql
    }

    /// About one unit for each instruction.
    pub fn fuel(&self) -> Budget {
        Budget { used: self.run.outcome.fuel, limit: limits::FUEL }
    }

    /// The most memory that it held, in bytes.
    pub fn memory(&self) -> Budget {
        Budget { used: self.run.outcome.memory_bytes as u64, limit: limits::MEMORY_BYTES as u64 }
    }

    /// The size of its file, in bytes.
    pub fn file_size(&self) -> Budget {
        Budget { used: self.run.file_bytes as u64, limit: limits::FILE_BYTES as u64 }
    }
}

impl fmt::Display for RuleCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let input = &self.run.input;
        let list = |label: &str, items: Vec<String>| {
            one_line(&format!("{label:9}{}", if items.is_empty() { "none".into() } else { items.join(", ") }))
        };
        let given = vec![
            list("columns", input.columns.iter().map(|column| format!("{} ({})", column.name, column.kind)).collect()),
            list("keys", input.keys.clone()),
            list("options", input.options.iter().map(|(name, value)| format!("{name} = {value:?}")).collect()),
        ];
        let budget = |label: &str, Budget { used, limit }, size: u64, unit: &str| {
            let share = used as f64 * 100.0 / limit as f64;
            format!("{label:9}{} of {} {unit} ({share:.1}%)", used.div_ceil(size), limit / size)
        };
        let budgets = vec![
            budget("fuel", self.fuel(), 1, "units"),
            budget("memory", self.memory(), 1024, "KiB"),
            budget("file", self.file_size(), 1024, "KiB"),
        ];
        let sections = [
            ("Input".into(), given),
            ("Decision".into(), describe(&self.run.outcome.decision)),
            (
                format!("SQL for {}", self.dialect),
                self.sql.iter().flat_map(|part| part.lines()).map(one_line).collect(),
            ),
            ("Budgets".into(), budgets),
        ];
        for (title, lines) in sections.iter().filter(|(_, lines): &&(String, Vec<String>)| !lines.is_empty()) {
            writeln!(f, "{title}\n  {}\n", lines.join("\n  "))?;
        }
        write!(f, "To pin this file, add to [qualify]\n  sha256 = \"{}\"", self.sha256())
    }
}

fn describe(decision: &Decision) -> Vec<String> {
    let show = |node| expression(&decision.nodes, node);
    let mut lines: Vec<String> = (decision.rank.iter().zip(1..))
        .map(|(term, n)| format!("{n}. {} {}", if term.highest_wins { "highest" } else { "lowest" }, show(term.value)))
        .collect();
    lines.push("a tie goes to the later row".into());
    lines.extend(decision.keys.iter().map(|key| format!("match {} by {}", one_line(&key.column), show(key.value))));
    lines.extend(decision.keep.map(|node| format!("keep where {}", show(node))));
    lines.extend(decision.delete.map(|node| format!("delete where {}", show(node))));
    lines
}

/// The planner has accepted the decision, so it is neither cyclic nor huge.
fn expression(nodes: &[Node], index: u32) -> String {
    nodes.get(index as usize).map_or(String::new(), |node| match node {
        Node::Column(name) | Node::Number(name) => one_line(name),
        Node::Text(text) => format!("{text:?}"),
        Node::Boolean(flag) => flag.to_string(),
        Node::Call(FunctionCall { function, arguments }) => {
            let arguments: Vec<String> = arguments.iter().map(|node| expression(nodes, *node)).collect();
            format!("{function}({})", arguments.join(", "))
        }
    })
}
