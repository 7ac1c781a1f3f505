//! Proves a list, a struct or a map against the JSON that it came from, member by member.

use super::super::{Cast, text};
use crate::sql::duckdb::numbers::{guard_numbers, json_text, parsing_rounds};
use crate::sql::nested_types;
use crate::sql::pretty::{any, case, enclosed};
use crate::sql::types::ColumnType;
use crate::sql::{DuckDb, Precise, Sql};

/// Deeper types are compared as a whole.
const MAX_DEPTH: usize = 16;

pub(super) enum Nesting {
    List(Box<Nesting>),
    Map(Box<Nesting>),
    Struct(Vec<(String, Nesting)>),
    Leaf(ColumnType),
}

impl Nesting {
    /// Reads a type as the catalog prints it.
    pub(super) fn of(name: &str) -> Self {
        Self::parse(name, 0)
    }

    fn parse(name: &str, depth: usize) -> Self {
        let inner = |name: &str| Self::parse(name.trim(), depth + 1);
        if depth < MAX_DEPTH {
            if let Some(item) = nested_types::item(name) {
                return Self::List(inner(item).into());
            }
            if let Some(value) = nested_types::map_value(name) {
                return Self::Map(inner(value).into());
            }
            if let Some(members) = nested_types::members(name) {
                return Self::Struct(members.into_iter().map(|(key, member)| (key, inner(member))).collect());
            }
        }
        Self::Leaf(DuckDb.parse_type(name))
    }

    /// True if the cast's result does not hold just what the JSON text says.
    pub(super) fn misfit(&self, cast: &Cast, json: &str) -> String {
        self.differs(cast, &format!("CAST({} AS JSON)", guard_numbers(json)), cast.result, 0)
    }

    /// The numbers in `json` are guarded.
    fn differs(&self, cast: &Cast, json: &str, value: &str, depth: usize) -> String {
        let some_pair = |item: &Self, jsons: String, values: &str| {
            let pair = format!("_snowplan_pair{depth}");
            let differs = item.differs(cast, &format!("{pair}[1]"), &format!("{pair}[2]"), depth + 1);
            format!("list_contains([{differs}\nFOR {pair} IN list_zip({jsons}, {values})], TRUE)")
        };
        let is_not = |kind: &str| format!("json_type({json}) <> '{kind}'");
        let verdict = match self {
            Self::List(item) => {
                any(&[is_not("ARRAY"), some_pair(item, format!("json_extract({json}, '$[*]')"), value)])
            }
            Self::Map(item) => any(&[
                is_not("OBJECT"),
                format!("json_keys({json}) <> CAST(map_keys({value}) AS VARCHAR[])"),
                some_pair(item, format!("json_extract({json}, '$.*')"), &format!("map_values({value})")),
            ]),
            Self::Struct(members) => {
                let keys: Vec<String> = members.iter().map(|(key, _)| DuckDb.literal(key)).collect();
                let has_others = format!("NOT list_has_all({}, json_keys({json}))", enclosed('[', &keys, ']'));
                let mut faults = vec![is_not("OBJECT"), has_others];
                for ((key, member), literal) in members.iter().zip(&keys) {
                    let pointer = DuckDb.literal(&format!("/{}", key.replace('~', "~0").replace('/', "~1")));
                    let (json, value) = (format!("json_extract({json}, {pointer})"), format!("{value}[{literal}]"));
                    faults.push(member.differs(cast, &json, &value, depth));
                }
                any(&faults)
            }
            Self::Leaf(to) => leaf_differs(&Cast { to, result: value, ..*cast }, &json_text(json, true)),
        };
        let is_null = format!("COALESCE(json_type({json}), 'NULL') = 'NULL'");
        case(None, &[(is_null, "FALSE".into()), (format!("{value} IS NULL"), "TRUE".into())], Some(&verdict))
    }
}

fn leaf_differs(cast: &Cast, json: &str) -> String {
    let Cast { to, result, .. } = *cast;
    let written = DuckDb.json_text(json, Precise::EVERYTHING);
    match to {
        ColumnType::Text { .. } => format!("{result} <> {written}"),
        ColumnType::Json(_) => parsing_rounds(json),
        ColumnType::Other(name) if name == "VARIANT" => parsing_rounds(json),
        ColumnType::Other(_) | ColumnType::Binary { .. } => {
            any(&[parsing_rounds(json), format!("json({json}) IS DISTINCT FROM to_json({result})")])
        }
        _ => {
            let mut faults = vec![format!("{result} IS DISTINCT FROM {}", text::value(&DuckDb, &written, to))];
            faults.extend(text::proof(cast, &written).misfit());
            any(&faults)
        }
    }
}
