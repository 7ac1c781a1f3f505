//! Has the host ask the request's rule plugin for its decision.

use snowplan_model::protocol::questions::{Answer, Ask, RuleAnswer, RuleCall};

use crate::ask::questions::{Asked, Questions, misanswered};
use crate::decide::columns;
use crate::decide::columns::LoadColumn;
use crate::decide::fields::incoming;
use crate::decide::rule::plugin;
use crate::sources::BatchSource;
use crate::spec::Spec;
use crate::spec::plugin::Plugin;
use crate::stored::facts::{Facts, RuleFacts};

pub(super) fn survey(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    let Some(plugin) = spec.plugin.as_ref().filter(|_| !facts.is_empty()) else { return Ok(()) };
    let columns =
        columns::decide(spec, facts, incoming::resolve(spec, facts, source.reader.as_ref())?, &mut Vec::new())?;
    facts.rule = Some(ask(spec, plugin, &columns, questions)?);
    Ok(())
}

pub(crate) fn ask(spec: &Spec, plugin: &Plugin, columns: &[LoadColumn], questions: &mut Questions) -> Asked<RuleFacts> {
    let input = plugin::input(spec, plugin, columns);
    let call = RuleCall { path: plugin.path.clone(), sha256: plugin.sha256.clone(), input: input.clone() };
    let Answer::Decided(RuleAnswer { sha256, decision }) =
        questions.look_up("ask the rule how rows rank", Ask::Rule(call))?
    else {
        return Err(misanswered().into());
    };
    Ok(RuleFacts { plugin: plugin.path.clone(), sha256, input, decision })
}
