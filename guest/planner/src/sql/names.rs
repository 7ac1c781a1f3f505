//! Names of tables, columns, stages and tags.

use snowplan_model::protocol::Refusal;

use crate::base::checksum;

/// Snowflake's limit, kept on both engines so that a rehearsal tells the truth.
pub(crate) const MAX_NAME_CHARS: usize = 255;

/// Begins the names of the helper columns in staging, so no loaded column may use it.
pub(crate) const RESERVED_PREFIX: &str = "_snowplan_";

/// A name in the exact spelling that the engine stores. Any text is safe here: it only reaches SQL quoted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ident(String);

impl Ident {
    pub(crate) fn new(name: impl Into<String>) -> Result<Self, String> {
        let name = name.into();
        if name.trim().is_empty() {
            Err("a name is empty".into())
        } else if name.contains('\0') {
            Err(format!("the name {name:?} holds a NUL character"))
        } else if name.chars().count() > MAX_NAME_CHARS {
            let start: String = name.chars().take(40).collect();
            Err(format!("the name {start:?}… is longer than {MAX_NAME_CHARS} characters"))
        } else {
            Ok(Self(name))
        }
    }

    /// A name that snowplan chose.
    pub(crate) fn own(name: String) -> Self {
        Self(name)
    }

    /// This name, shortened if need be, followed by `suffix`.
    pub(crate) fn suffixed(&self, suffix: &str) -> Self {
        let room = MAX_NAME_CHARS.saturating_sub(suffix.chars().count());
        Self(self.0.chars().take(room).chain(suffix.chars()).collect())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Both engines delimit names alike.
    pub(crate) fn sql(&self) -> String {
        quote(&self.0)
    }
}

pub(crate) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// `[database.][schema.]name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ObjectName {
    /// Outermost first; at most two.
    namespace: Vec<Ident>,
    pub(crate) name: Ident,
}

impl ObjectName {
    /// Parts in double quotes keep their spelling; the others go through `spell`.
    pub(crate) fn parse(key: &str, text: &str, spell: impl Fn(&str) -> String) -> Result<Self, Refusal> {
        let refuse = |cause: String| {
            Refusal::request(
                format!("{key} = {text:?} is not a valid name: {cause}"),
                "write [database.][schema.]name, with double quotes around a part that holds a dot",
            )
        };
        let mut parts = split_parts(text)
            .map_err(|cause| refuse(cause.into()))?
            .into_iter()
            .map(|(part, quoted)| Ident::new(if quoted { part } else { spell(part.trim()) }))
            .collect::<Result<Vec<_>, _>>()
            .map_err(refuse)?;
        match parts.pop() {
            Some(name) if parts.len() <= 2 => Ok(Self { namespace: parts, name }),
            _ => Err(refuse("it has more than three parts".into())),
        }
    }

    pub(crate) fn new(database: Option<Ident>, schema: Option<Ident>, name: Ident) -> Self {
        Self { namespace: database.into_iter().chain(schema).collect(), name }
    }

    pub(crate) fn database(&self) -> Option<&Ident> {
        self.namespace.iter().rev().nth(1)
    }

    pub(crate) fn schema(&self) -> Option<&Ident> {
        self.namespace.last()
    }

    /// Another object in the same schema.
    pub(crate) fn sibling(&self, name: Ident) -> Self {
        Self { namespace: self.namespace.clone(), name }
    }

    /// [`ObjectName::sibling`], for a name that snowplan chose.
    pub(crate) fn named_sibling(&self, name: &str) -> Self {
        self.sibling(Ident(name.into()))
    }

    /// The table of snowplan's own that has this one's name after `prefix`. A checksum stands for what does not fit.
    pub(crate) fn side_table(&self, prefix: &str) -> Self {
        let name = Ident(format!("{prefix}{}", self.name.0));
        let is_long = name.0.chars().count() > MAX_NAME_CHARS;
        self.sibling(if is_long { name.suffixed(&checksum::of(&self.name.0)) } else { name })
    }

    /// A view or function in the information schema of this object's database.
    pub(crate) fn information_schema(&self, member: &str) -> String {
        let database = self.database().map_or(String::new(), |database| format!("{}.", database.sql()));
        format!("{database}INFORMATION_SCHEMA.{member}")
    }

    /// The schema itself, if one is named.
    pub(crate) fn schema_sql(&self) -> Option<String> {
        self.schema().map(|_| self.namespace.iter().map(Ident::sql).collect::<Vec<_>>().join("."))
    }

    pub(crate) fn sql(&self) -> String {
        self.parts().map(Ident::sql).collect::<Vec<_>>().join(".")
    }

    fn parts(&self) -> impl Iterator<Item = &Ident> {
        self.namespace.iter().chain([&self.name])
    }
}

impl std::fmt::Display for ObjectName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.parts().map(Ident::as_str).collect::<Vec<_>>().join("."))
    }
}

fn split_parts(text: &str) -> Result<Vec<(String, bool)>, &'static str> {
    let mut parts = Vec::new();
    let mut rest = text.trim();
    loop {
        let after = if rest.starts_with('"') {
            let (part, tail) = take_quoted(rest, '"').ok_or("a double quote is not closed")?;
            parts.push((part, true));
            tail
        } else {
            let end = rest.find('.').unwrap_or(rest.len());
            parts.push((rest[..end].to_owned(), false));
            &rest[end..]
        };
        match after.strip_prefix('.') {
            Some(tail) => rest = tail,
            None if after.is_empty() => return Ok(parts),
            None => return Err("text follows a closing double quote"),
        }
    }
}

/// Splits a leading quoted token, in which the quote is doubled, from what follows it.
pub(crate) fn take_quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let mut token = String::new();
    let mut rest = text.strip_prefix(quote)?;
    loop {
        let (piece, tail) = rest.split_once(quote)?;
        token.push_str(piece);
        match tail.strip_prefix(quote) {
            Some(tail) => {
                token.push(quote);
                rest = tail;
            }
            None => return Some((token, tail)),
        }
    }
}

/// Hands out column names that differ from each other even to an engine that ignores case.
pub(crate) struct Aliases(std::collections::BTreeSet<String>);

impl Aliases {
    pub(crate) fn new() -> Self {
        // A column of this name would hide DuckDB's row id, which orders the staged records.
        Self(["ROWID".to_owned()].into())
    }

    /// A quoted name that is `wanted` or starts like it.
    pub(crate) fn claim(&mut self, wanted: &str) -> String {
        let stem: String = wanted.trim().chars().take(MAX_NAME_CHARS - 15).collect();
        let mut name = stem.clone();
        let mut attempt = 1;
        while !self.0.insert(name.to_uppercase()) {
            attempt += 1;
            name = format!("{stem}_{attempt}");
        }
        quote(&name)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Result<String, Refusal> {
        ObjectName::parse("table", text, str::to_uppercase).map(|name| name.sql())
    }

    #[test]
    fn quoted_parts_keep_their_spelling() {
        assert_eq!(parse(r#"db."My.Schema".order items"#).unwrap(), r#""DB"."My.Schema"."ORDER ITEMS""#);
        assert_eq!(parse(r#""a""b""#).unwrap(), r#""a""b""#);
    }

    #[test]
    fn malformed_names_are_refused() {
        for text in ["", "a..b", "a.", "a.b.c.d", "\"a", "\"a\"b", "a\0", &"x".repeat(256)] {
            assert!(parse(text).is_err(), "{text:?}");
        }
    }

    #[test]
    fn a_suffix_always_fits() {
        let name = Ident::new("é".repeat(255)).unwrap().suffixed("_temp_1");
        assert_eq!(name.as_str().chars().count(), 255);
        assert!(name.as_str().ends_with("é_temp_1"));
    }

    proptest! {
        #[test]
        fn a_name_reads_back_from_its_sql(text in "[a.\" ßé\0]{0,10}") {
            if let Ok(sql) = parse(&text) {
                prop_assert_eq!(parse(&sql), Ok(sql));
            }
        }
    }
}
