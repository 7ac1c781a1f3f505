//! Lays SQL out over lines, for the people who review plans.

const WIDTH: usize = 110;
/// Items that are no longer than this share their lines.
const SHORT: usize = 48;
/// Brackets the request's own SQL until [`finish`]. No name and no literal holds one.
const VERBATIM: char = '\0';

/// The request's own SQL, in brackets, kept from any layout. The line break ends a comment in it.
pub(crate) fn verbatim(sql: &str) -> String {
    format!("({VERBATIM}{sql}{VERBATIM}\n)")
}

/// Makes a whole statement ready to be sent.
pub(crate) fn finish(sql: &mut String) {
    if sql.contains(VERBATIM) {
        *sql = sql.replace(VERBATIM, "");
    }
}

/// Indents every line but those that continue a quoted name, a value or the request's SQL, which must not change.
pub(crate) fn indent(sql: &str) -> String {
    let mut indented = String::with_capacity(sql.len() + sql.len() / 8);
    indented.push_str("  ");
    let mut quote = None;
    for c in sql.chars() {
        indented.push(c);
        match (quote, c) {
            (None, '\'' | '"' | VERBATIM) => quote = Some(c),
            (None, '\n') => indented.push_str("  "),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
    }
    indented
}

/// `head a, b` if that fits a line, and otherwise with the items below it.
pub(crate) fn clause(head: &str, items: &[String]) -> String {
    match one_line(items, ", ") {
        Some(line) => format!("{head} {line}"),
        None => format!("{head}\n{}", indent(&lines(items, ", ", ",\n"))),
    }
}

/// `head`, and one item to a line.
pub(crate) fn stacked(head: &str, items: &[String]) -> String {
    format!("{head}\n{}", indent(&items.join(",\n")))
}

/// The columns of a table, one to a line.
pub(crate) fn definitions(columns: &[String]) -> String {
    subquery(&columns.join(",\n"))
}

/// Items between `open` and `close`.
pub(crate) fn enclosed(open: char, items: &[String], close: char) -> String {
    match one_line(items, ", ") {
        Some(line) => format!("{open}{line}{close}"),
        None => format!("{open}\n{}\n{close}", indent(&lines(items, ", ", ",\n"))),
    }
}

pub(crate) fn list(items: &[String]) -> String {
    enclosed('(', items, ')')
}

pub(crate) fn subquery(sql: &str) -> String {
    format!("(\n{}\n)", indent(sql))
}

/// `start end`, with `end` on a line of its own if the line that they would share is too long.
pub(crate) fn continued(start: &str, end: &str) -> String {
    let last_line = start.rsplit('\n').next().unwrap_or_default();
    let first_line = end.split('\n').next().unwrap_or_default();
    if last_line.len() + first_line.len() < WIDTH {
        format!("{start} {end}")
    } else {
        format!("{start}\n{}", indent(end))
    }
}

/// `WHERE …` on a new line, or nothing.
pub(crate) fn filter(conditions: &[String]) -> String {
    if conditions.is_empty() { String::new() } else { format!("\nWHERE {}", all(conditions)) }
}

pub(crate) fn all(conditions: &[String]) -> String {
    joined("AND", conditions)
}

pub(crate) fn any(conditions: &[String]) -> String {
    joined("OR", conditions)
}

/// Long chains are grouped, since engines limit the depth of an expression.
pub(crate) fn joined(operator: &str, conditions: &[String]) -> String {
    const GROUP: usize = 50;
    if let [only] = conditions {
        return only.clone();
    }
    if conditions.len() > GROUP {
        let groups: Vec<String> = conditions.chunks(GROUP).map(|group| joined(operator, group)).collect();
        return joined(operator, &groups);
    }
    let between = format!(" {operator} ");
    match one_line(conditions, &between) {
        Some(line) => format!("({line})"),
        None => subquery(&lines(conditions, &between, &format!("\n{operator} "))),
    }
}

/// `CASE`, with one `WHEN` to a line unless it is short.
pub(crate) fn case(subject: Option<&str>, branches: &[(String, String)], otherwise: Option<&str>) -> String {
    let head = subject.map_or("CASE".into(), |subject| format!("CASE {subject}"));
    let mut lines = Vec::new();
    for (when, then) in branches {
        lines.push(continued(&format!("WHEN {when}"), &format!("THEN {then}")));
    }
    if let Some(value) = otherwise {
        lines.push(format!("ELSE {value}"));
    }
    match one_line(&lines, " ") {
        Some(line) if head.len() + line.len() < WIDTH => format!("{head} {line} END"),
        _ if subject.is_some() => format!("{head}\n{} END", indent(&lines.join("\n"))),
        _ => format!("{head} {} END", indent(&lines.join("\n")).trim_start()),
    }
}

/// Whether `from` has a row that meets the conditions.
pub(crate) fn exists(from: &str, conditions: &[String]) -> String {
    format!("EXISTS {}", subquery(&format!("SELECT 1\nFROM {from}{}", filter(conditions))))
}

/// Counts rows; unlike `COUNT_IF`, it is never NULL.
pub(crate) fn count_where(condition: &str) -> String {
    format!("COUNT(CASE WHEN {condition} THEN 1 END)")
}

pub(crate) fn coalesce(values: &[String]) -> String {
    match values {
        [] => "NULL".into(),
        [only] => only.clone(),
        _ => format!("COALESCE{}", list(values)),
    }
}

pub(crate) fn aliased(value: &str, alias: &str) -> String {
    if value == alias { alias.into() } else { continued(value, &format!("AS {alias}")) }
}

fn one_line(items: &[String], separator: &str) -> Option<String> {
    let length: usize = items.iter().map(|item| item.len() + separator.len()).sum();
    if length > WIDTH || items.iter().any(|item| item.contains('\n')) { None } else { Some(items.join(separator)) }
}

/// Short items fill each line, and any others get a line each.
fn lines(items: &[String], between: &str, line_break: &str) -> String {
    if items.iter().any(|item| item.len() > SHORT || item.contains('\n')) {
        return items.join(line_break);
    }
    let (mut text, mut width) = (String::new(), 0);
    for item in items {
        if width + item.len() > WIDTH {
            text.push_str(line_break);
            width = 0;
        } else if width > 0 {
            text.push_str(between);
        }
        text.push_str(item);
        width += item.len() + between.len();
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn indenting_leaves_quoted_line_breaks_alone() {
        assert_eq!(indent("a,\n\"b'\nc\",\n'd''\n\"e'\nf"), "  a,\n  \"b'\nc\",\n  'd''\n\"e'\n  f");
    }

    proptest! {
        #[test]
        fn no_layout_changes_the_requests_sql_or_a_value_after_it(own in "([a'\"\n ]|[$]{2}|--){1,12}") {
            let mut sql = subquery(&clause("SELECT", &[verbatim(&own), "'x\ny'".into()]));
            finish(&mut sql);
            prop_assert_eq!(sql, format!("(\n  SELECT\n    ({own}\n    ),\n    'x\ny'\n)"));
        }
    }
}
