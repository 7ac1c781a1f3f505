//! Has the host ask the request's rule plugin for its decision.

use snowplan_model::protocol::{Lookup, Refusal};

use crate::ask::questions::{Asked, Questions, lookup};
use crate::decide::columns;
use crate::decide::fields::incoming;
use crate::decide::rule::plugin;
use crate::sources::BatchSource;
use crate::spec::Spec;
use crate::stored::facts::{Facts, RuleFacts};

pub(super) fn survey(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    let Some(plugin) = spec.plugin.as_ref().filter(|_| !facts.is_empty()) else { return Ok(()) };
    let columns =
        columns::decide(spec, facts, incoming::resolve(spec, facts, source.reader.as_ref())?, &mut Vec::new())?;
    let input = plugin::input(spec, plugin, &columns);
    let unreadable = |error: serde_json::Error| {
        Refusal::plugin(format!("the decision of {} cannot be read: {error}", plugin.path), "rebuild the plugin")
    };
    let question = serde_json::to_string(&input).map_err(unreadable)?;
    let arguments = vec![plugin.path.clone(), plugin.sha256.clone().unwrap_or_default(), question];
    let reply = questions.ask(lookup(Lookup::Rule, "ask the rule how rows rank", arguments))?;
    let cell = |name| reply.rows().next().map_or("", |row| row.text(name));
    let decision = serde_json::from_str(cell("decision")).map_err(unreadable)?;
    facts.rule = Some(RuleFacts { plugin: plugin.path.clone(), sha256: cell("sha256").into(), input, decision });
    Ok(())
}
