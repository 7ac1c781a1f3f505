//! Reads a table's `CREATE` statement. On Snowflake it also shows the policies and tags that the role may not see, and on
//! DuckDB nothing else shows collations and generated columns.

use crate::sql::names::take_quoted;
use crate::sql::types::ColumnType;
use crate::stored::facts::LiveColumn;

const POLICY_KINDS: [&str; 7] = ["MASKING", "ACCESS", "PROJECTION", "AGGREGATION", "JOIN", "LIFECYCLE", "PRIVACY"];
/// The words that may begin a clause of a column.
const CLAUSES: [&str; 6] = ["NOT", "COLLATE", "DEFAULT", "AUTOINCREMENT", "WITH", "COMMENT"];

/// What `GET_DDL` says.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Definition {
    pub(crate) is_temporary: bool,
    pub(crate) columns: Vec<LiveColumn>,
    /// Some column has a type or a clause that is not known here, so only its name, policy and tags can be trusted.
    pub(crate) is_unusual: bool,
    pub(crate) primary_key: Vec<String>,
    pub(crate) policies: Vec<String>,
    pub(crate) has_row_policy: bool,
    pub(crate) row_policy: Option<String>,
    pub(crate) has_other_policies: bool,
    /// Of the table itself.
    pub(crate) has_unseen_tags: bool,
    /// Besides a primary key and `NOT NULL`.
    pub(crate) has_other_constraints: bool,
}

pub(crate) fn of_table(ddl: &str) -> Definition {
    let tokens = tokens(ddl, true);
    let mut found = Definition::default();
    for window in tokens.windows(3).filter(|window| is(window[1], "POLICY")) {
        if POLICY_KINDS.iter().any(|kind| is(window[0], kind)) {
            found.policies.push(window[2].into());
            found.has_row_policy |= is(window[0], "ACCESS");
            found.has_other_policies |= !["MASKING", "ACCESS", "LIFECYCLE"].iter().any(|kind| is(window[0], kind));
        }
    }
    found.policies.sort();
    found.policies.dedup();
    found.has_other_constraints =
        tokens.iter().any(|word| ["UNIQUE", "REFERENCES", "CHECK"].iter().any(|known| is(word, known)));

    let outer = items(ddl, &tokens);
    found.is_temporary = outer.iter().take_while(|word| !is(word, "TABLE")).any(|word| is(word, "TEMPORARY"));
    let is_named = |words: &&[&str]| is(words[0], "ACCESS") && is(words[1], "POLICY") && !words[2].starts_with('#');
    found.row_policy = outer.windows(5).find(is_named).map(|words| span(ddl, &words[2..]).into());
    // Clustering keys may come before the columns.
    let is_list = |pair: &[&str]| pair[1].starts_with('(') && !is(pair[0], "BY") && !is(pair[0], "LINEAR");
    let Some(at) = outer.windows(2).position(is_list) else { return Definition { is_unusual: true, ..found } };
    found.has_unseen_tags = has_unseen_tags(&outer[at + 2..]);
    for element in inside(outer[at + 1]).split(|item| *item == ",") {
        match element.iter().position(|word| is(word, "KEY")).filter(|at| *at > 0) {
            Some(at) if is(element[at - 1], "PRIMARY") && [1, 3].contains(&at) => {
                let names = inside(element.get(at + 1).unwrap_or(&""));
                found.primary_key = names.into_iter().filter(|name| *name != ",").map(unquoted).collect();
            }
            Some(at) if is(element[at - 1], "FOREIGN") => {}
            _ if element.iter().take(3).any(|word| is(word, "UNIQUE") || is(word, "CHECK")) => {}
            _ => {
                let (column, is_usual) = column(ddl, element);
                found.is_unusual |= !is_usual;
                found.columns.push(column);
            }
        }
    }
    found
}

/// Also says whether all of it was understood.
fn column(ddl: &str, items: &[&str]) -> (LiveColumn, bool) {
    let Some((name, mut rest)) = items.split_first() else { return (LiveColumn::default(), false) };
    let mut column =
        LiveColumn { name: unquoted(name), has_unseen_tags: has_unseen_tags(rest), ..LiveColumn::default() };
    if let Some(at) = rest.windows(3).position(|words| is(words[0], "MASKING") && is(words[1], "POLICY")) {
        let has_arguments = rest.get(at + 3).is_some_and(|word| is(word, "USING"));
        column.policy = rest.get(at + 2..at + if has_arguments { 5 } else { 3 }).map(|own| span(ddl, own).into());
    }
    let length =
        |items: &[&str]| 1 + items.iter().skip(1).take_while(|word| !CLAUSES.iter().any(|own| is(word, own))).count();
    let mut is_usual = !rest.is_empty();
    while !rest.is_empty() {
        let (clause, later) = rest.split_at(length(rest));
        match (clause[0].to_ascii_uppercase().as_str(), &clause[1..]) {
            (_, arguments) if column.data_type.is_empty() => {
                column.data_type = span(ddl, clause).into();
                is_usual &= arguments.len() < 2 && ColumnType::parse(&column.data_type).is_some();
            }
            ("COLLATE", [name]) => column.collation = Some(name.trim_matches('\'').into()),
            ("DEFAULT", value) if !value.iter().any(|word| is(word, "CASE") || is(word, "IS")) => {
                (column.has_default, column.default) = (true, Some(span(ddl, value).into()));
            }
            ("AUTOINCREMENT", _) => column.has_default = true,
            ("NOT" | "COMMENT", [_]) | ("WITH", _) => {}
            _ => is_usual = false,
        }
        rest = later;
    }
    (column, is_usual)
}

fn has_unseen_tags(items: &[&str]) -> bool {
    items.windows(2).any(|pair| is(pair[0], "TAG") && inside(pair[1]).contains(&"#UNKNOWN_TAG"))
}

fn is(token: &str, word: &str) -> bool {
    token.eq_ignore_ascii_case(word)
}

fn unquoted(name: &str) -> String {
    take_quoted(name, '"').map_or_else(|| name.to_uppercase(), |(name, _)| name)
}

/// The text from the first of these pieces of `sql` to the last.
fn span<'s>(sql: &'s str, pieces: &[&'s str]) -> &'s str {
    let start = |piece: &str| piece.as_ptr().addr() - sql.as_ptr().addr();
    pieces.first().zip(pieces.last()).map_or("", |(first, last)| &sql[start(first)..start(last) + last.len()])
}

/// The tokens, with whatever stands in brackets as one.
fn items<'s>(sql: &'s str, tokens: &[&'s str]) -> Vec<&'s str> {
    let mut depth = 0;
    let ends_item = |token: &&str| {
        depth += i32::from(*token == "(") - i32::from(*token == ")");
        depth <= 0
    };
    tokens.split_inclusive(ends_item).map(|item| span(sql, item)).collect()
}

/// The items between a pair of brackets.
fn inside(group: &str) -> Vec<&str> {
    let text = group.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or_default();
    items(text, &tokens(text, true))
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct ColumnClauses {
    pub(crate) collation: Option<String>,
    pub(crate) generated: bool,
}

/// In order, and followed by one item for each constraint of the table.
pub(crate) fn columns(ddl: &str) -> Vec<ColumnClauses> {
    let mut depth = 0;
    let is_outermost = |token: &&str| {
        depth += i32::from(*token == "(") - i32::from(*token == ")");
        depth == 1
    };
    let tokens: Vec<&str> = tokens(ddl, false).into_iter().filter(is_outermost).collect();
    let column = |definition: &[&str]| {
        let after = |word: &str| definition.windows(2).find(|pair| pair[0] == word).map(|pair| pair[1]);
        let collation = after("COLLATE").map(|name| name.replace('"', ""));
        ColumnClauses { collation, generated: after("GENERATED") == Some("ALWAYS") }
    };
    tokens.split(|token| *token == ",").map(column).collect()
}

/// Splits at spaces and punctuation, but not inside a quoted name or a string.
fn tokens(sql: &str, backslash_escapes: bool) -> Vec<&str> {
    let (mut tokens, mut start, mut quote, mut escaped) = (Vec::new(), 0, None, false);
    for (at, c) in sql.char_indices() {
        match (quote, c) {
            _ if escaped => escaped = false,
            (Some('\''), '\\') => escaped = backslash_escapes,
            (Some(open), _) if open == c => quote = None,
            (None, '\'' | '"') => quote = Some(c),
            (None, _) if c.is_ascii_whitespace() || "(),=;".contains(c) => {
                tokens.extend([&sql[start..at], &sql[at..=at]]);
                start = at + 1;
            }
            _ => {}
        }
    }
    tokens.push(&sql[start..]);
    tokens.retain(|token| !token.trim().is_empty());
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_comments_are_not_taken_for_clauses() {
        let ddl = r#"create or replace TABLE T cluster by (POLICY)(
            POLICY VARCHAR(9) COLLATE 'en-ci' COMMENT 'it\'s a MASKING POLICY x, it''s TAG (a=1)',
            "ROW ACCESS POLICY y\" DATE WITH MASKING POLICY D.S."a b" WITH TAG (D.S.A='=)', #UNKNOWN_TAG='#UNKNOWN_VALUE'),
            PRIMARY NUMBER(9,2) NOT NULL DEFAULT ROUND(1.5, 1) COMMENT 'x',
            N NUMBER(38,0) autoincrement start 1 increment 1 noorder,
            constraint PK primary key (N, "ROW ACCESS POLICY y\")
        ) WITH ROW ACCESS POLICY #UNKNOWN_POLICY ON (POLICY) COMMENT='z';"#;
        let (long, mask) = (r"ROW ACCESS POLICY y\", r#"D.S."a b""#);
        let column =
            |name: &str, own: &str| LiveColumn { name: name.into(), data_type: own.into(), ..LiveColumn::default() };
        let columns = vec![
            LiveColumn { collation: Some("en-ci".into()), ..column("POLICY", "VARCHAR(9)") },
            LiveColumn { policy: Some(mask.into()), has_unseen_tags: true, ..column(long, "DATE") },
            LiveColumn { has_default: true, default: Some("ROUND(1.5, 1)".into()), ..column("PRIMARY", "NUMBER(9,2)") },
            LiveColumn { has_default: true, ..column("N", "NUMBER(38,0)") },
        ];
        let (primary_key, policies) = (vec!["N".into(), long.into()], vec!["#UNKNOWN_POLICY".into(), mask.into()]);
        assert_eq!(
            of_table(ddl),
            Definition { columns, primary_key, policies, has_row_policy: true, ..Definition::default() }
        );
    }

    #[test]
    fn what_is_not_understood_is_said_to_be_unusual() {
        for columns in
            ["(A NUMBER(38,0) AS (B + 1))", "(A VECTOR(INT, 3))", "(A OBJECT(B VARCHAR))", "(A)", "(,)", "(", ""]
        {
            assert!(of_table(&format!("create or replace TABLE T {columns};")).is_unusual, "{columns}");
        }
    }

    #[test]
    fn only_a_columns_own_clauses_count() {
        let ddl = r#"CREATE TABLE "a(b"."t"("x,y" DECIMAL(9,2) DEFAULT('\'), s STRUCT(a INTEGER, b INTEGER),
            "COLLATE" VARCHAR COLLATE noaccent.nocase, g INTEGER GENERATED ALWAYS AS((s COLLATE de)));"#;
        let found: Vec<_> = columns(ddl).into_iter().map(|column| (column.collation, column.generated)).collect();
        assert_eq!(found, [(None, false), (None, false), (Some("noaccent.nocase".into()), false), (None, true)]);
    }
}
