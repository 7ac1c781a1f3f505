//! A plan as Markdown for a pull request. Its only SQL is the request's own.

mod escape;
#[cfg(test)]
mod tests;

use snowplan_model::outline::{NO_EFFECT, Outline, OutlineCheck, OutlineColumn};
use snowplan_model::plan::{Action, Change, NoteKind, Plan};

use self::escape::{code, prose, row};
use super::{hazards, notes};

/// `cautions` are about the plan's file, and come first.
pub(super) fn write(plan: &Plan, cautions: &[String]) -> String {
    let mut lines = vec![format!("## {}", prose(&plan.summary))];
    for caution in cautions {
        lines.extend([String::new(), format!("> **Warning:** {}", prose(caution))]);
    }
    if let Some(outline) = &plan.outline {
        section(&mut lines, "Rows", bullets(&outline.rows));
        section(&mut lines, "Source", source(outline));
        section(&mut lines, "Columns", columns(&outline.columns));
        section(&mut lines, "Checks", checks(&outline.checks));
    }
    // The first note names the plugin, and the others are SQL.
    section(&mut lines, "Rule", bullets(notes(plan, NoteKind::Rule).first()));
    let mut found = Vec::new();
    for (hazard, _steps) in hazards::with_steps(plan) {
        found.push(format!("- **{hazard}**: {}", prose(hazards::meaning(hazard).unwrap_or_default())));
    }
    if found.is_empty() {
        found.push("None.".into());
    }
    section(&mut lines, "Hazards", found);
    section(&mut lines, "Assumptions", bullets(notes(plan, NoteKind::Assumption)));
    section(&mut lines, "Warnings", bullets(notes(plan, NoteKind::Warning)));
    let mut details = bullets(notes(plan, NoteKind::Detail));
    for skipped in notes(plan, NoteKind::Skipped) {
        details.push(format!("- skipped {}", prose(skipped)));
    }
    section(&mut lines, "Notes", details);
    lines.join("\n") + "\n"
}

/// What several loads change, a line for each. Those that change nothing are only named.
pub(super) fn overview(plans: &[&Plan]) -> String {
    let writes = |plan: &Plan| plan.steps.iter().any(|step| step.effect.is_visible());
    let (changing, idle): (Vec<&Plan>, Vec<&Plan>) = plans.iter().partition(|plan| {
        !plan.changes.is_empty() || (writes(plan) && plan.outline.as_ref().is_none_or(|own| own.effect != NO_EFFECT))
    });
    let mut lines = vec!["## What changes".to_owned(), String::new()];
    if !changing.is_empty() {
        lines.extend(["| Table | Rows | Definition | Hazards |".into(), "|---|---|---|---|".into()]);
    }
    for plan in changing {
        let effect = plan.outline.as_ref().map_or(&plan.summary, |outline| &outline.effect);
        let hazards: Vec<String> = hazards::with_steps(plan).into_keys().map(|own| format!("**{own}**")).collect();
        lines.push(row(&[code(&plan.table), prose(effect), definition(plan), hazards.join(", ")]));
    }
    if !idle.is_empty() {
        let tables: Vec<String> = idle.iter().map(|plan| plan.table.clone()).collect();
        lines.extend(lines.last().is_some_and(|last| !last.is_empty()).then(String::new));
        lines.push(format!("Nothing changes in {}.", codes(&tables)));
    }
    lines.join("\n") + "\n"
}

fn definition(plan: &Plan) -> String {
    if plan
        .changes
        .iter()
        .any(|change| change.action == Action::Add && change.subject == format!("table {}", plan.table))
    {
        return "new table".into();
    }
    let said = |change: &Change| {
        let verb = match change.action {
            Action::Add => "adds",
            Action::Change => "changes",
            Action::Remove => "removes",
        };
        format!("{verb} {}", prose(&change.subject))
    };
    plan.changes.iter().map(said).collect::<Vec<_>>().join(", ")
}

fn section(lines: &mut Vec<String>, title: &str, body: Vec<String>) {
    if !body.is_empty() {
        lines.extend([String::new(), format!("### {title}")]);
        lines.extend(body);
    }
}

fn bullets(sentences: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    sentences.into_iter().map(|sentence| format!("- {}", prose(sentence.as_ref()))).collect()
}

fn source(outline: &Outline) -> Vec<String> {
    let mut lines = bullets([&outline.source]);
    if !outline.files.is_empty() {
        let mut files = format!("- {}", codes(&outline.files));
        if outline.more_files > 0 {
            files.push_str(&format!(" and {} more", outline.more_files));
        }
        lines.push(files);
    }
    lines
}

fn columns(columns: &[OutlineColumn]) -> Vec<String> {
    if columns.is_empty() {
        return Vec::new();
    }
    let mut lines = vec!["| Column | Source | Type | Change | Tags |".into(), "|---|---|---|---|---|".into()];
    for OutlineColumn { name, source, source_text, data_type, change, tags } in columns {
        let source = format!("{} {}", prose(source), code(source_text));
        lines.push(row(&[code(name), source.trim_end().into(), code(data_type), prose(change), codes(tags)]));
    }
    lines
}

fn checks(checks: &[OutlineCheck]) -> Vec<String> {
    let mut lines = Vec::new();
    for OutlineCheck { text, condition } in checks {
        lines.push(match condition {
            Some(sql) => format!("- {}: {}", prose(text.trim_end_matches(['.', ':'])), code(sql)),
            None => format!("- {}", prose(text)),
        });
    }
    lines
}

fn codes(texts: &[String]) -> String {
    texts.iter().map(|text| code(text)).collect::<Vec<_>>().join(", ")
}
