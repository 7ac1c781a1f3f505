//! The `flatten` and the `[[children]]` of a draft.

use snowplan_model::suggestion::{SuggestedValue, Suggestion};

use super::Draft;
use super::keys::{KeyRole, has_type};
use super::text::quoted;
use super::trial::Trials;

/// Deeper objects stay JSON, unless someone asks.
const MOST_LEVELS: u32 = 3;
const MOST_GENERATIONS: usize = 3;

#[derive(Clone, Default)]
pub(super) struct DraftNesting {
    pub(super) flatten: u32,
    /// Each under its parent's column.
    pub(super) children: Vec<(String, DraftNesting)>,
}

impl Trials<'_> {
    /// Each trial looks into one more generation of children. One that does not load stays JSON. None if there is no
    /// object or array.
    pub(super) async fn nested(&mut self, flat: &Draft) -> Option<Draft> {
        if !flat.columns.iter().any(|column| has_type(column, "VARIANT")) {
            return None;
        }
        let mut draft = Draft { nesting: DraftNesting::trial(), ..flat.clone() };
        let mut found = self.settle(&mut draft).await.ok()?;
        self.find_key(&mut draft).await;
        loop {
            let mut deeper = draft.clone();
            if !deeper.nesting.add_children(&found) {
                break;
            } else if draft.key.columns.is_empty() {
                draft = deeper;
                break;
            }
            // The key is a guess, so it must not merge rows until someone says so.
            deeper.key.role = KeyRole::Linking;
            match self.settle(&mut deeper).await {
                Ok(more) if draft.is_refused || !deeper.is_refused => (draft, found) = (deeper, more),
                _ => break,
            }
        }
        draft.nesting.settle_levels(&found);
        self.settle(&mut draft).await.ok()?;
        Some(draft)
    }
}

impl DraftNesting {
    /// One whose plan says what the objects and arrays are.
    fn trial() -> Self {
        Self { flatten: MOST_LEVELS, children: Vec::new() }
    }

    /// Says whether any is new.
    fn add_children(&mut self, suggestions: &[Suggestion]) -> bool {
        let mut has_grown = false;
        for Suggestion { key, .. } in suggestions.iter().filter(|own| own.key.len() <= 2 * MOST_GENERATIONS) {
            if let [parent @ .., word, column] = &key[..]
                && word == "children"
                && let Some(parent) =
                    self.at(parent).filter(|own| own.children.iter().all(|(known, _)| known != column))
            {
                parent.children.push((column.clone(), Self::trial()));
                has_grown = true;
            }
        }
        has_grown
    }

    /// Flattens no deeper than the objects go.
    fn settle_levels(&mut self, suggestions: &[Suggestion]) {
        self.clear_levels();
        for Suggestion { key, value, .. } in suggestions {
            if let ([owner @ .., word], SuggestedValue::Settled(levels)) = (&key[..], value)
                && let Some(owner) = self.at(owner).filter(|_| word == "flatten")
            {
                owner.flatten = levels.parse().unwrap_or(0);
            }
        }
    }

    fn clear_levels(&mut self) {
        self.flatten = 0;
        self.children.iter_mut().for_each(|(_, child)| child.clear_levels());
    }

    fn at(&mut self, key: &[String]) -> Option<&mut Self> {
        match key {
            [] => Some(self),
            [word, column, rest @ ..] if word == "children" => {
                self.children.iter_mut().find(|(own, _)| own == column)?.1.at(rest)
            }
            _ => None,
        }
    }

    pub(super) fn flatten_line(&self) -> Option<String> {
        (self.flatten > 0).then(|| format!("flatten = {}  # objects become columns, to this depth", self.flatten))
    }

    /// `section` is that of each child.
    pub(super) fn children_lines(&self, table: &str, section: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for (column, child) in &self.children {
            let name = format!("{table}_{}", column.trim_matches('_')).replace(|c: char| !c.is_alphanumeric(), "_");
            lines.extend([String::new(), format!("[[{section}]]"), format!("table = {}", quoted(&name))]);
            lines.push(format!("from = {}  # a row for each item of this array", quoted(column)));
            lines.extend(child.flatten_line());
            lines.extend(child.children_lines(&name, &format!("{section}.children")));
        }
        lines
    }
}
