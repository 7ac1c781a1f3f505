//! A line for the user to paste into the request. Tests take it from the advice, and require it to work.

use snowplan_model::suggestion::{SuggestedValue, Suggestion};
use toml_writer::{ToTomlKey, ToTomlValue};

/// Reads "set `key = value` under [section]".
pub(crate) fn set(section: &[&str], key: &str, value: impl ToTomlValue) -> String {
    set_written(section, key, &value.to_toml_value())
}

/// A value as TOML.
pub(crate) fn written(value: impl ToTomlValue) -> String {
    value.to_toml_value()
}

/// [`set`], for a value that is TOML already.
pub(crate) fn set_written(section: &[&str], key: &str, value: &str) -> String {
    if section.is_empty() {
        return format!("set `{key} = {value}` at the top of the request");
    }
    let parts: Vec<String> = section.iter().map(|part| part.to_toml_key()).collect();
    format!("set `{key} = {value}` under [{}]", parts.join("."))
}

/// For a type that live values cannot take.
pub(crate) fn reload() -> String {
    let (mode, recreate) = (set(&[], "mode", "replace"), set(&[], "recreate", true));
    format!("to load the whole table again from all of its files {mode}, and {recreate}")
}

/// A key of `[source]` whose value the files settle, for `init` to write.
pub(crate) fn settled(key: &str, value: impl ToTomlValue, reason: &str) -> Suggestion {
    suggestion(key, SuggestedValue::Settled(value.to_toml_value()), reason)
}

/// One whose value they leave open.
pub(crate) fn choice<T: ToTomlValue>(key: &str, values: impl IntoIterator<Item = T>, reason: &str) -> Suggestion {
    suggestion(key, SuggestedValue::Choices(values.into_iter().map(written).collect()), reason)
}

fn suggestion(key: &str, value: SuggestedValue, reason: &str) -> Suggestion {
    Suggestion { key: vec!["source".into(), key.into()], value, reason: reason.into(), columns: Vec::new() }
}
