//! Reads what only a table's `CREATE` statement shows: on Snowflake, the policies and tags that the role may not see,
//! and on DuckDB, collations and generated columns.

const POLICY_KINDS: [&str; 7] = ["MASKING", "ACCESS", "PROJECTION", "AGGREGATION", "JOIN", "LIFECYCLE", "PRIVACY"];

#[derive(Debug, PartialEq)]
pub(crate) struct Protection {
    pub(crate) policies: Vec<String>,
    /// How many tags are set on the table and its columns.
    pub(crate) tags: usize,
    /// Besides a primary key and `NOT NULL`.
    pub(crate) has_other_constraints: bool,
}

pub(crate) fn protection(ddl: &str) -> Protection {
    let tokens = tokens(ddl, true);
    let is = |token: &str, word: &str| token.eq_ignore_ascii_case(word);
    let mut found = Protection { policies: Vec::new(), tags: 0, has_other_constraints: false };
    for at in 0..tokens.len() {
        match tokens[at..] {
            [kind, word, name, ..] if is(word, "POLICY") && POLICY_KINDS.iter().any(|known| is(kind, known)) => {
                found.policies.push(name.into());
            }
            [word, ..] if ["UNIQUE", "REFERENCES", "CHECK"].iter().any(|known| is(word, known)) => {
                found.has_other_constraints = true
            }
            [word, "(", ref rest @ ..] if is(word, "TAG") => {
                found.tags += rest.iter().take_while(|token| **token != ")").filter(|token| **token == "=").count();
            }
            _ => {}
        }
    }
    found.policies.sort();
    found.policies.dedup();
    found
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
        let ddl = r#"create or replace TABLE T (
            POLICY VARCHAR(9) COMMENT 'it\'s a MASKING POLICY x, it''s TAG (a=1)',
            "ROW ACCESS POLICY y\" DATE WITH MASKING POLICY D.S."a b" WITH TAG (D.S.A='=)', #UNKNOWN_TAG='#UNKNOWN_VALUE')
        ) WITH ROW ACCESS POLICY #UNKNOWN_POLICY ON (POLICY) COMMENT='z';"#;
        let policies = vec!["#UNKNOWN_POLICY".into(), r#"D.S."a b""#.into()];
        assert_eq!(protection(ddl), Protection { policies, tags: 2, has_other_constraints: false });
    }

    #[test]
    fn only_a_columns_own_clauses_count() {
        let ddl = r#"CREATE TABLE "a(b"."t"("x,y" DECIMAL(9,2) DEFAULT('\'), s STRUCT(a INTEGER, b INTEGER),
            "COLLATE" VARCHAR COLLATE noaccent.nocase, g INTEGER GENERATED ALWAYS AS((s COLLATE de)));"#;
        let found: Vec<_> = columns(ddl).into_iter().map(|column| (column.collation, column.generated)).collect();
        assert_eq!(found, [(None, false), (None, false), (Some("noaccent.nocase".into()), false), (None, true)]);
    }
}
