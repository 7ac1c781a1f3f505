//! Finds the settings that the files need. The planner and the advice of a refusal only offer them: each is tried.
//!
//! For `id,day` and `1,25/12/25`, the load is refused, and three formats are offered. Only `%d/%m/%y` loads, so it is
//! settled. For `1,03/04/25` two do, and both are written as comments.

use snowplan_model::suggestion::{SuggestedValue, Suggestion};

use super::Draft;
use super::trial::{Trial, Trials};
use crate::error::Error;

/// More than any batch calls for.
const MOST_ROUNDS: usize = 20;
/// `nesting` tries the first two. The last would hide a mistyped path.
const NOT_SETTLED_HERE: [&[&str]; 3] = [&["flatten"], &["children"], &["source", "allow_no_files"]];
/// Their abbreviations, such as IST, stand for other zones too.
const DOUBTFUL_ZONES: [&str; 4] = ["Asia/Kolkata", "America/Chicago", "Europe/London", "UTC"];

impl Trials<'_> {
    /// Adopts what the files settle, and lists what they leave open. Gives the suggestions of the last plan.
    pub(super) async fn settle(&mut self, draft: &mut Draft) -> Result<Vec<Suggestion>, Error> {
        let mut trial = self.run(draft).await;
        for _ in 0..MOST_ROUNDS {
            let mut new = offers(&trial);
            new.retain(|own| {
                !NOT_SETTLED_HERE.iter().any(|start| own.key.iter().zip(*start).all(|(a, b)| a == b))
                    && !draft.knows(&own.key)
            });
            if new.iter().any(is_settled) {
                draft.suggestions.extend(new.into_iter().filter(is_settled));
            } else if let Some(choice) = new.into_iter().next() {
                if !self.weigh(draft, choice, &trial).await {
                    continue;
                }
            } else {
                break;
            }
            trial = self.run(draft).await;
        }
        // No zone reads these times, so they stay text.
        let is_zoned = |own: &Suggestion| {
            own.key.first().is_some_and(|key| key == "columns") && own.key.ends_with(&["type".into()])
        };
        if trial.outcome.is_err() && draft.suggestions.iter().any(is_zoned) {
            let zoned = draft.suggestions.iter_mut().filter(|own| is_zoned(own));
            zoned.for_each(|own| own.value = SuggestedValue::Choices(Vec::new()));
            trial = self.run(draft).await;
        }
        let Some(plan) = &trial.plan else { return trial.outcome.map(|_| Vec::new()) };
        draft.describe(plan);
        draft.is_refused = trial.outcome.is_err();
        if let Err(error) = &trial.outcome {
            draft.note_refusal(error);
        }
        Ok(plan.0.outline.as_ref().map_or(Vec::new(), |outline| outline.suggestions.clone()))
    }

    /// Keeps the values that work. Says whether that changes what the next trial does.
    async fn weigh(&mut self, draft: &mut Draft, choice: Suggestion, before: &Trial) -> bool {
        let mut kept = Vec::new();
        for value in values(&choice) {
            kept.extend(self.working(draft, &choice, value.clone(), before).await);
        }
        kept.dedup();
        let settled = |value: &String| Suggestion { value: SuggestedValue::Settled(value.clone()), ..choice.clone() };
        let is_needed = before.outcome.is_err();
        match &kept[..] {
            [first, ..] if is_evident(&choice, &kept) => {
                draft.suggestions.push(settled(first));
                return true;
            }
            _ => {
                draft.assumed.extend(kept.first().filter(|_| is_needed).map(settled));
                draft.suggestions.push(Suggestion { value: SuggestedValue::Choices(kept.clone()), ..choice.clone() });
            }
        }
        is_needed && !kept.is_empty()
    }

    /// `value`, if the files then load or meet another fault that a setting mends. A list may have to grow first.
    async fn working(
        &mut self,
        draft: &Draft,
        choice: &Suggestion,
        mut value: String,
        before: &Trial,
    ) -> Option<String> {
        for _ in 0..MOST_ROUNDS {
            let mut tried = draft.clone();
            tried.assumed.push(Suggestion { value: SuggestedValue::Settled(value.clone()), ..choice.clone() });
            let trial = self.run(&tried).await;
            let Err(error) = &trial.outcome else { return Some(value) };
            if before.outcome.as_ref().err().is_none_or(|first| first.to_string() == error.to_string()) {
                return None;
            }
            let offered = of_refusal(error);
            match offered.iter().find(|own| own.key == choice.key).map(values) {
                None => return (!offered.is_empty()).then_some(value),
                Some([longer]) if longer.starts_with('[') && longer.len() > value.len() => value = longer.clone(),
                Some(_) => return None,
            }
        }
        None
    }
}

impl Draft {
    pub(super) fn note_refusal(&mut self, error: &Error) {
        let advice = error.advice().map_or(String::new(), |advice| format!("; {advice}"));
        self.notes.push(format!("as it stands, the load is refused: {}{advice}", error.message()));
    }

    fn knows(&self, key: &[String]) -> bool {
        self.suggestions.iter().any(|known| known.key == key)
    }
}

/// Whether the first of the values that work needs no one's word.
fn is_evident(choice: &Suggestion, kept: &[String]) -> bool {
    match choice.key.last().map(String::as_str) {
        // Only a row of totals offers both to drop a row and to keep it.
        Some("skip_footer") => kept == ["1", "0"],
        Some("timezone") => kept.len() == 1 && !DOUBTFUL_ZONES.contains(&kept[0].trim_matches('"')),
        _ => kept.len() == 1 && values(choice).len() > 1,
    }
}

fn is_settled(suggestion: &Suggestion) -> bool {
    matches!(suggestion.value, SuggestedValue::Settled(_))
}

fn values(suggestion: &Suggestion) -> &[String] {
    match &suggestion.value {
        SuggestedValue::Settled(value) => std::slice::from_ref(value),
        SuggestedValue::Choices(values) => values,
    }
}

/// One for each key, those of a refusal first.
fn offers(trial: &Trial) -> Vec<Suggestion> {
    let mut all = trial.outcome.as_ref().err().map_or(Vec::new(), of_refusal);
    let outline = trial.plan.as_ref().and_then(|plan| plan.0.outline.as_ref());
    for own in outline.iter().flat_map(|outline| &outline.suggestions) {
        match all.iter_mut().find(|known| known.key == own.key) {
            Some(known) => *known = joined(own, known),
            None => all.push(own.clone()),
        }
    }
    all
}

/// The values of both, for the reason of the first.
fn joined(first: &Suggestion, other: &Suggestion) -> Suggestion {
    let mut all = values(first).to_vec();
    all.extend(values(other).iter().filter(|value| !values(first).contains(value)).cloned());
    Suggestion { value: SuggestedValue::Choices(all), ..first.clone() }
}

/// A check finds its advice in the values, so that has the settings only as lines to paste.
fn of_refusal(error: &Error) -> Vec<Suggestion> {
    let mut found = error.suggestions().to_vec();
    if !found.is_empty() && !found.iter().all(|own| own.key == ["source", "changes"]) {
        return found;
    }
    let reason = error.details().first().map_or(error.message().into(), |example| format!("see {}", example.trim()));
    for remedy in error.advice().unwrap_or_default().split("; ").filter(|own| own.matches("set `").count() == 1) {
        let line = remedy.split_once("set `").and_then(|(_, rest)| rest.split_once("` under [source]"));
        let Some((key, value)) = line.and_then(|(line, _)| line.split_once(" = ")) else { continue };
        let own = Suggestion {
            key: vec!["source".into(), key.into()],
            value: SuggestedValue::Choices(vec![value.into()]),
            reason: reason.clone(),
            columns: Vec::new(),
        };
        match found.iter_mut().find(|known| known.key == own.key) {
            Some(known) => *known = joined(known, &own),
            None => found.push(own),
        }
    }
    found
}
