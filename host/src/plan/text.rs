//! A plan as text for people. What needs a decision comes last, where a terminal leaves it in sight.

use std::fmt::{self, Formatter};

use anstyle::{AnsiColor, Style};
use snowplan_model::plan::{Action, NoteKind, Plan, Step};

use super::{conditions, hazards, notes};
use crate::util::one_line;

const BOLD: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

/// Details line up after subjects that are no longer than this.
const SUBJECT_WIDTH: usize = 40;

pub(super) struct Text<'a> {
    pub(super) plan: &'a Plan,
    pub(super) coloured: bool,
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let plan = self.plan;
        writeln!(f, "{}", self.paint(BOLD, &plan.summary))?;
        write!(f, "{} on one {} session. ", count(plan.steps.len(), "step"), plan.dialect)?;
        match plan.steps.iter().position(|step| step.effect.is_visible()) {
            Some(at) => writeln!(f, "Readers see the change at step {}, all at once.", at + 1)?,
            None => writeln!(f, "No step changes live rows.")?,
        }
        self.changes(f)?;
        self.notes(f, "Rule", NoteKind::Rule, CYAN)?;
        let mut phase = None;
        for (step, number) in plan.steps.iter().zip(1..) {
            if phase.replace(step.phase) != Some(step.phase) {
                self.heading(f, &format!("Phase: {}", step.phase))?;
            }
            self.step(f, step, number)?;
        }
        self.hazards(f)?;
        self.notes(f, "Assumptions", NoteKind::Assumption, YELLOW)?;
        self.notes(f, "Warnings", NoteKind::Warning, YELLOW)?;
        self.notes(f, "Notes", NoteKind::Detail, FAINT)?;
        self.notes(f, "Skipped", NoteKind::Skipped, FAINT)?;
        self.totals(f)
    }
}

impl Text<'_> {
    fn changes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.heading(f, "Changes")?;
        if self.plan.changes.is_empty() {
            return writeln!(f, "  No column or tag changes.");
        }
        let detailed = self.plan.changes.iter().filter(|change| !change.detail.is_empty());
        let widths = detailed.map(|change| change.subject.chars().count());
        let width = widths.filter(|width| *width <= SUBJECT_WIDTH).max().unwrap_or(0);
        for change in &self.plan.changes {
            let sign = match change.action {
                Action::Add => self.paint(GREEN, "+"),
                Action::Change => self.paint(YELLOW, "~"),
                Action::Remove => self.paint(RED, "-"),
            };
            let line = format!("{:width$}  {}", change.subject, change.detail);
            writeln!(f, "  {sign} {}", one_line(line.trim_end()))?;
        }
        Ok(())
    }

    fn step(&self, f: &mut Formatter<'_>, step: &Step, number: usize) -> fmt::Result {
        writeln!(f, "{}", self.paint(BOLD, &format!("{number:>2}. {}", step.purpose)))?;
        for line in step.statement.sql.split('\n') {
            writeln!(f, "    {}", self.paint(FAINT, line))?;
        }
        for condition in conditions(step) {
            writeln!(f, "  {}", self.paint(CYAN, &format!("> {condition}")))?;
        }
        for hazard in &step.hazards {
            writeln!(f, "  {}", self.paint(RED, &format!("! hazard: {hazard}")))?;
        }
        if step.effect.is_visible() {
            writeln!(f, "  {}", self.paint(GREEN, "* readers see the change here"))?;
        }
        Ok(())
    }

    fn hazards(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let found = hazards::with_steps(self.plan);
        if !found.is_empty() {
            self.heading(f, "Hazards")?;
        }
        for (hazard, steps) in found {
            let numbers: Vec<String> = steps.iter().map(usize::to_string).collect();
            let place = format!("{} {}", if steps.len() == 1 { "step" } else { "steps" }, numbers.join(", "));
            let meaning = hazards::meaning(hazard).unwrap_or_default();
            writeln!(f, "  {} ({place}): {meaning}", self.paint(RED, &format!("! {hazard}")))?;
        }
        Ok(())
    }

    fn notes(&self, f: &mut Formatter<'_>, title: &str, kind: NoteKind, colour: Style) -> fmt::Result {
        let texts = notes(self.plan, kind);
        if !texts.is_empty() {
            self.heading(f, title)?;
        }
        for text in texts {
            writeln!(f, "  {}", self.paint(colour, text))?;
        }
        Ok(())
    }

    fn totals(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "\n{} {} to add, {} to change, {} to remove; {}, {}.",
            self.paint(BOLD, "Plan:"),
            self.count_changes(Action::Add),
            self.count_changes(Action::Change),
            self.count_changes(Action::Remove),
            count(hazards::with_steps(self.plan).len(), "hazard"),
            count(notes(self.plan, NoteKind::Assumption).len(), "assumption"),
        )?;
        if let Some(outline) = &self.plan.outline {
            write!(f, " {} {}.", self.paint(BOLD, "Rows:"), one_line(&outline.effect))?;
        }
        writeln!(f)
    }

    fn count_changes(&self, action: Action) -> usize {
        self.plan.changes.iter().filter(|change| change.action == action).count()
    }

    fn heading(&self, f: &mut Formatter<'_>, title: &str) -> fmt::Result {
        writeln!(f, "\n{}", self.paint(BOLD, title))
    }

    fn paint(&self, style: Style, text: &str) -> String {
        let text = one_line(text);
        if self.coloured { format!("{style}{text}{style:#}") } else { text }
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
