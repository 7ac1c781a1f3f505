//! Checks a plugin's decision, which nothing vouches for, and turns it into expressions.

use snowplan_model::plan::{Note, NoteKind};
use snowplan_model::protocol::Refusal;
use snowplan_model::rule::{self, Decision, FunctionCall, Input, Node};

use super::Rule;
use super::rank::RankTerm;
use crate::base::limits::{RULE_DEPTH, RULE_SQL_BYTES, RULE_TERMS};
use crate::base::words;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::expression::{Expr, Family, functions};
use crate::spec::Spec;
use crate::spec::plugin::Plugin;
use crate::stored::facts::Facts;

/// A rule sees only the columns that are written, since its rank must hold for live rows too. Without a batch, it sees the
/// table's.
fn visible<'c, 'a>(columns: &'c [LoadColumn<'a>]) -> impl Iterator<Item = &'c LoadColumn<'a>> {
    let has_batch = columns.iter().any(|column| !column.slots.is_empty());
    columns.iter().filter(move |column| !(has_batch && column.slots.is_empty()) && column.state != State::Transient)
}

pub(crate) fn input(spec: &Spec, plugin: &Plugin, columns: &[LoadColumn]) -> Input {
    let column = |own: &LoadColumn| rule::InputColumn {
        name: own.name.as_str().into(),
        kind: Family::of(&own.data_type).name(),
    };
    Input { columns: visible(columns).map(column).collect(), keys: spec.keys.clone(), options: plugin.options.clone() }
}

/// Puts the saved decision into `rule`, and gives the notes that show it.
pub(crate) fn apply(
    spec: &Spec,
    plugin: &Plugin,
    facts: &Facts,
    columns: &[LoadColumn],
    rule: &mut Rule,
) -> Result<Vec<Note>, Refusal> {
    let asked = input(spec, plugin, columns);
    let names = |input: &Input| input.columns.iter().map(|column| spec.fold(&column.name)).collect::<Vec<_>>();
    let found = facts.rule.as_ref().filter(|found| {
        (&found.plugin, &found.input.keys, &found.input.options) == (&plugin.path, &asked.keys, &asked.options)
            && names(&found.input) == names(&asked)
            && plugin.sha256.as_ref().is_none_or(|pin| *pin == found.sha256)
    });
    let found = found.ok_or_else(|| {
        Refusal::request("the facts hold no decision for this plugin, pin, options and columns", "save them again")
    })?;
    let mut checker = Checker { spec, columns, decision: &found.decision, path: Vec::new(), budget: RULE_SQL_BYTES };
    let parts = checker.fill(rule).map_err(|cause| {
        Refusal::plugin(
            format!("the rule {} {cause}", plugin.path),
            "check qualify.options and the columns' types, or correct the rule",
        )
    })?;
    let identity = format!("{}, sha256 {}", plugin.path, found.sha256);
    Ok([identity].into_iter().chain(parts).map(|text| Note::new(NoteKind::Rule, text)).collect())
}

/// Its errors complete the sentence "the rule …".
struct Checker<'c, 'a> {
    spec: &'c Spec,
    columns: &'c [LoadColumn<'a>],
    decision: &'c Decision,
    /// The nodes above the current one.
    path: Vec<u32>,
    /// Charged at every use of a node, so that a shared one cannot make the SQL grow unseen.
    budget: usize,
}

impl<'c, 'a> Checker<'c, 'a> {
    /// Gives each part of the decision as a line of text.
    fn fill(&mut self, rule: &mut Rule) -> Result<Vec<String>, String> {
        let decision = self.decision;
        if decision.rank.len() > RULE_TERMS {
            return Err(format!("ranks by more than {RULE_TERMS} terms"));
        }
        for term in &decision.rank {
            let value = self.comparable(term.value)?;
            // A constant ranks nothing, and in ORDER BY a number could be taken for a position.
            let varies = value.columns().next().is_some();
            rule.rank.0.extend(varies.then_some(RankTerm { value, highest_wins: term.highest_wins }));
        }
        let mut parts: Vec<String> = rule.rank.order().iter().map(|term| format!("rank by {term}")).collect();
        for given in &decision.keys {
            let (name, value) = (&self.column(&given.column)?.name, self.comparable(given.value)?);
            let key = rule.keys.iter_mut().find(|key| key.name == *name && !key.is_normalised);
            let key =
                key.ok_or(format!("normalises {}, which is not a primary key, or does so twice", name.as_str()))?;
            if value.columns().next().is_none() || value.columns().any(|column| column != name.sql()) {
                return Err(format!(
                    "normalises the key {} to a value that is not of that column alone",
                    name.as_str()
                ));
            }
            parts.push(format!("match {} by {}", name.sql(), value.plain()));
            (key.value, key.is_normalised) = (value, true);
        }
        rule.keep = decision.keep.map(|node| self.condition(node)).transpose()?;
        rule.delete = decision.delete.map(|node| self.condition(node)).transpose()?;
        parts.extend(rule.keep.iter().map(|keep| format!("keep where {}", keep.plain())));
        parts.extend(rule.delete.iter().map(|delete| format!("delete where {}", delete.plain())));
        Ok(parts)
    }

    fn comparable(&mut self, node: u32) -> Result<Expr, String> {
        let value = self.expression(node)?;
        if !value.family.is_comparable() {
            return Err(format!("compares {} values, which the engines order differently", value.family.name()));
        }
        Ok(value)
    }

    fn condition(&mut self, node: u32) -> Result<Expr, String> {
        let value = self.expression(node)?;
        if value.family != Family::Boolean {
            return Err(format!("gives {} where a condition is needed", value.family.name()));
        }
        Ok(value.or_false())
    }

    fn expression(&mut self, index: u32) -> Result<Expr, String> {
        if self.path.contains(&index) {
            return Err("gives an expression that contains itself".into());
        }
        if self.path.len() == RULE_DEPTH {
            return Err(format!("gives an expression more than {RULE_DEPTH} levels deep"));
        }
        let (sql, decision) = (self.spec.sql, self.decision);
        let constant = |text: &str, family| Expr::constant(sql, text, family).ok_or("gives a malformed number");
        let mut paid = 0;
        let node = decision.nodes.get(index as usize).ok_or_else(|| format!("refers to a missing node, {index}"))?;
        let value = match node {
            // A collation would give each function a meaning of its own.
            Node::Column(name) => match (self.column(name)?, self.path.is_empty()) {
                (column @ LoadColumn { collation: Some(_), .. }, false) => {
                    Expr::new(sql.collate(&column.expr().sql, None), Family::Text)
                }
                (column, _) => column.expr(),
            },
            Node::Text(text) => constant(text, Family::Text)?,
            Node::Number(text) => constant(text, Family::Decimal)?,
            Node::Boolean(flag) => constant(&flag.to_string(), Family::Boolean)?,
            Node::Call(FunctionCall { function, arguments }) => {
                self.path.push(index);
                let arguments = arguments.iter().map(|node| self.expression(*node)).collect::<Result<Vec<_>, _>>()?;
                self.path.pop();
                paid = arguments.iter().map(|argument| argument.sql.len()).sum();
                functions::call(sql, function, &arguments)?
            }
        };
        // Padding makes a name long to look up, and its SQL no longer.
        let effort = if let Node::Column(name) = node { name.len() } else { 1 };
        let cost = value.sql.len().saturating_sub(paid).max(effort);
        let too_large = || format!("gives expressions that make more than {RULE_SQL_BYTES} bytes of SQL");
        self.budget = self.budget.checked_sub(cost).ok_or_else(too_large)?;
        Ok(value)
    }

    fn column(&self, name: &str) -> Result<&'c LoadColumn<'a>, String> {
        let key = self.spec.fold(name);
        visible(self.columns).find(|column| column.key == key).ok_or_else(|| {
            let known = words::some(visible(self.columns).map(|column| column.name.as_str()));
            format!("names the unknown column {:?}; the load writes {known}", words::some([name]))
        })
    }
}
