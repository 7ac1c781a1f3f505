//! The functions that a rule may call. Each means the same on both engines, NULLs included. Only a sum of more
//! than 38 digits can fail.

use std::ops::RangeInclusive;

use snowplan_model::suggest::nearest;

use super::{Expr, Family};
use crate::base::words;
use crate::sql::Sql;
use crate::sql::pretty::{all, any, case, joined, list};
use crate::sql::types::{ColumnType, MAX_DIGITS};

const MANY: usize = usize::MAX;

const FUNCTIONS: &[(&str, RangeInclusive<usize>)] = &[
    ("add", 1..=MANY),
    ("after", 2..=2),
    ("and", 1..=MANY),
    ("coalesce", 2..=MANY),
    ("concat", 1..=MANY),
    ("contains", 2..=2),
    ("equals", 2..=2),
    ("if", 3..=3),
    ("in", 2..=MANY),
    ("is-null", 1..=1),
    ("length", 1..=1),
    ("less-than", 2..=2),
    ("lower", 1..=1),
    ("not", 1..=1),
    ("or", 1..=MANY),
    ("position-in", 2..=MANY),
    ("replace", 3..=3),
    ("split-part", 3..=3),
    ("starts-with", 2..=2),
    ("to-integer", 1..=1),
    ("to-text", 1..=1),
    ("trim", 1..=1),
];

/// The error completes the sentence "the rule …".
pub(crate) fn call(sql: &dyn Sql, name: &str, arguments: &[Expr]) -> Result<Expr, String> {
    let Some((name, count)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
        let near = nearest(name, FUNCTIONS.iter().map(|(known, _)| *known));
        let name: String = name.chars().take(60).collect();
        let hint = near.map_or(String::new(), |near| format!(" (the nearest is {near})"));
        return Err(format!("calls the unknown function {name:?}{hint}"));
    };
    if !count.contains(&arguments.len()) {
        let wanted = format!("{}{}", count.start(), if *count.end() == MANY { " or more" } else { "" });
        return Err(format!("calls {name} with {}, and it takes {wanted}", words::count(arguments.len(), "argument")));
    }
    apply(sql, name, arguments).map_err(|cause| format!("calls {name} wrongly: {cause}"))
}

fn apply(sql: &dyn Sql, name: &str, arguments: &[Expr]) -> Result<Expr, String> {
    use Family::{Boolean, Integer, Text};
    let only = |family| each(arguments, family);
    let (value, family) = match name {
        "and" => (all(&only(Boolean)?), Boolean),
        "or" => (any(&only(Boolean)?), Boolean),
        "not" => (format!("(NOT {})", only(Boolean)?[0]), Boolean),
        "is-null" => (format!("({} IS NULL)", arguments[0].sql), Boolean),
        "equals" => (format!("({})", alike(sql, arguments)?.0.join(" = ")), Boolean),
        "less-than" => (format!("({})", alike(sql, arguments)?.0.join(" < ")), Boolean),
        "in" => {
            let (values, _) = alike(sql, arguments)?;
            (format!("({} IN {})", values[0], list(&values[1..])), Boolean)
        }
        "position-in" => {
            let (values, _) = alike(sql, arguments)?;
            let places: Vec<_> = values[1..].iter().zip(1..).map(|(own, n)| (own.clone(), format!("{n}"))).collect();
            (case(Some(&values[0]), &places, None), Integer)
        }
        "if" => {
            let (condition, (values, family)) = (each(&arguments[..1], Boolean)?, alike(sql, &arguments[1..])?);
            (case(None, &[(condition[0].clone(), values[0].clone())], Some(&values[1])), family)
        }
        "coalesce" => {
            let (values, family) = alike(sql, arguments)?;
            (format!("COALESCE{}", list(&values)), family)
        }
        // As wide as Snowflake's integers, so that DuckDB's cannot overflow first.
        "add" => {
            let wide = sql.type_name(&ColumnType::Number { precision: MAX_DIGITS, scale: 0 });
            let widen = |(value, own): (String, &Expr)| match own.literal {
                Some(_) if value.len() < 6 => value,
                _ => format!("CAST({value} AS {wide})"),
            };
            (joined("+", &only(Integer)?.into_iter().zip(arguments).map(widen).collect::<Vec<_>>()), Integer)
        }
        "concat" => (joined("||", &only(Text)?), Text),
        "length" => (format!("LENGTH({})", only(Text)?[0]), Integer),
        "lower" => (format!("LOWER({})", only(Text)?[0]), Text),
        "trim" => (format!("TRIM({}, ' ')", only(Text)?[0]), Text),
        "contains" => (format!("CONTAINS{}", list(&only(Text)?)), Boolean),
        "starts-with" => {
            let values = only(Text)?;
            (format!("(LEFT({0}, LENGTH({1})) = {1})", values[0], values[1]), Boolean)
        }
        "replace" => {
            not_empty(&arguments[1])?;
            (format!("REPLACE{}", list(&only(Text)?)), Text)
        }
        "split-part" => {
            not_empty(&arguments[1])?;
            let number = arguments[2].literal.as_ref().and_then(|text| text.parse::<u16>().ok()).filter(|n| *n > 0);
            let number = number.ok_or("the part must be a constant from 1 up")?;
            (format!("SPLIT_PART({}, {number})", each(&arguments[..2], Text)?.join(", ")), Text)
        }
        "after" => {
            not_empty(&arguments[1])?;
            let values = only(Text)?;
            let start = 1 + arguments[1].literal.iter().flat_map(|separator| separator.chars()).count();
            (format!("SUBSTR({0}, LENGTH(SPLIT_PART({0}, {1}, 1)) + {start})", values[0], values[1]), Text)
        }
        "to-integer" if arguments[0].family == Integer => (arguments[0].sql.clone(), Integer),
        "to-integer" => {
            let text = &only(Text)?[0];
            let parsed = sql.try_parse(text, &sql.adopt(ColumnType::BIGINT));
            (case(None, &[(sql.matches(text, "-?[0-9]{1,18}"), parsed)], None), Integer)
        }
        _ => match arguments[0].family {
            Text => (arguments[0].sql.clone(), Text),
            Integer | Boolean => (sql.to_text(&arguments[0].sql, &ColumnType::BIGINT), Text),
            Family::Date => (sql.to_text(&arguments[0].sql, &ColumnType::Date), Text),
            other => return Err(format!("the engines write a {} value differently", other.name())),
        },
    };
    Ok(Expr::new(value, family))
}

fn each(arguments: &[Expr], family: Family) -> Result<Vec<String>, String> {
    match arguments.iter().find(|argument| argument.family != family) {
        Some(other) => Err(format!("it takes {}, and was given {}", family.name(), other.family.name())),
        None => Ok(arguments.iter().map(|argument| argument.sql.clone()).collect()),
    }
}

/// Brings values to one family. A constant takes that of the others, since a rule's options are all text.
fn alike(sql: &dyn Sql, arguments: &[Expr]) -> Result<(Vec<String>, Family), String> {
    let leader = arguments.iter().find(|argument| argument.literal.is_none()).unwrap_or(&arguments[0]).family;
    if !leader.is_comparable() {
        return Err(format!("{} values can only be tested with is-null", leader.name()));
    }
    let (mut values, mut family) = (Vec::new(), leader);
    for argument in arguments {
        let argument = match &argument.literal {
            Some(text) => Expr::constant(sql, text, leader).ok_or_else(|| {
                format!("{:?} is no {} value", text.chars().take(60).collect::<String>(), leader.name())
            })?,
            None => argument.clone(),
        };
        let mismatch = || format!("{} and {} values do not go together", family.name(), argument.family.name());
        family = family.with(argument.family).ok_or_else(mismatch)?;
        values.push(argument.sql);
    }
    Ok((values, family))
}

fn not_empty(argument: &Expr) -> Result<(), String> {
    let is_given = argument.literal.as_ref().is_some_and(|text| !text.is_empty());
    if is_given { Ok(()) } else { Err("the text to look for must be a constant that is not empty".into()) }
}
