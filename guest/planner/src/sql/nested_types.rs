//! Takes apart a nested type, as the facts of a local typed file name it.

/// Of a list.
pub(crate) fn item(name: &str) -> Option<&str> {
    Some(name.strip_suffix(']')?.rsplit_once('[')?.0)
}

pub(crate) fn map_value(name: &str) -> Option<&str> {
    if let [_, value] = arguments(name, "MAP(")?[..] { Some(value.trim()) } else { None }
}

/// The name and the type of each of a struct's.
pub(crate) fn members(name: &str) -> Option<Vec<(String, &str)>> {
    let member = |written: &'_ str| {
        let key = split(written.trim(), ' ')[0];
        let unquoted = key.strip_prefix('"').and_then(|key| key.strip_suffix('"')).unwrap_or(key);
        (unquoted.replace("\"\"", "\""), key.len())
    };
    let typed = arguments(name, "STRUCT(")?.into_iter().map(|written| (member(written), written.trim()));
    Some(typed.map(|((key, length), written)| (key, written[length..].trim())).collect())
}

/// The type that these keys lead to, through structs.
pub(crate) fn at<'n>(name: &'n str, keys: &[String]) -> Option<&'n str> {
    keys.iter().try_fold(name, |name, key| Some(members(name)?.into_iter().find(|(own, _)| own == key)?.1))
}

fn arguments<'n>(name: &'n str, start: &str) -> Option<Vec<&'n str>> {
    Some(split(name.strip_prefix(start)?.strip_suffix(')')?, ','))
}

/// Splits outside quotes and brackets, into at least one piece.
fn split(text: &str, separator: char) -> Vec<&str> {
    let (mut depth, mut quote) = (0, None);
    let is_separator = |c: char| {
        match (quote, c) {
            (Some(open), _) if open == c => quote = None,
            (None, '"' | '\'') => quote = Some(c),
            (None, '(') => depth += 1,
            (None, ')') => depth -= 1,
            _ => {}
        }
        c == separator && depth == 0 && quote.is_none()
    };
    text.split(is_separator).collect()
}
