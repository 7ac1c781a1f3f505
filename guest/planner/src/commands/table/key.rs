//! The key that `why` or `erase` is given. Its values are bound, and proved to fit their columns as a file's would be.

use snowplan_model::plan::{Expectation, Parameter, Phase, Statement, Step};
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::commands::key_value;

use super::Subject;
use super::family;
use crate::base::words;
use crate::decide::row_shape::{RowShape, TypedColumn};
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, clause, count_where, subquery};
use crate::sql::types::ColumnType;
use crate::steps::alter::retype;
use crate::steps::part::Part;
use crate::values::retype::{Retype, has_text};

pub(super) struct GivenKey<'t> {
    /// Its columns, in order of name.
    pub(super) shape: RowShape<'t>,
    /// As the caller spells each.
    names: Vec<String>,
    /// Has its one row, once that is staged.
    pub(super) table: String,
}

impl<'t> GivenKey<'t> {
    /// Of a table with a key, some or all of its columns. Of another, any columns.
    pub(super) fn of(table: &'t Subject, names: &[String]) -> Result<Self, Refusal> {
        let (whole, name) = (&table.table.shape, &table.table.target.name);
        let is_usable = |own: &&TypedColumn| match &whole.keys[..] {
            [] => !matches!(own.data_type, ColumnType::Json(_)),
            keys => keys.iter().any(|key| key.name == own.name),
        };
        let usable = || whole.columns.iter().filter(is_usable).map(|own| own.name.as_str());
        let advice = match whole.keys.is_empty() {
            true => format!("write COLUMN=VALUE, for one or more of {}", words::some(usable())),
            false => format!("write {}", usable().map(|name| format!("{name}=VALUE")).collect::<Vec<_>>().join(" ")),
        };
        let mut columns: Vec<(&String, &TypedColumn)> = Vec::new();
        for given in names {
            let what = if whole.keys.is_empty() { "a column to find rows by" } else { "a column of the key" };
            let column = table
                .column_for(given)
                .and_then(|name| whole.find(name))
                .filter(is_usable)
                .ok_or_else(|| Refusal::request(format!("{given} is not {what} of {name}"), &advice))?;
            if columns.iter().any(|(_, own)| own.name == column.name) {
                return Err(Refusal::request(format!("{given} is given twice"), "give one key at a time"));
            }
            columns.push((given, column));
        }
        if columns.is_empty() {
            return Err(Refusal::request("no key is given", advice));
        }
        columns.sort_by_key(|(_, column)| &column.name);
        let keys =
            whole.keys.iter().filter(|key| columns.iter().any(|(_, own)| own.name == key.name)).cloned().collect();
        let (names, columns) = columns.into_iter().map(|(name, column)| (name.clone(), column.clone())).unzip();
        Ok(Self {
            shape: RowShape { spec: whole.spec, columns, keys, start: None },
            names,
            table: table.table.scratch.work_table("key").sql(),
        })
    }

    pub(super) fn stage(&self, table: &Subject, part: &mut Part) {
        let (sql, target, scratch) = (self.shape.spec.sql, &table.table.target, table.table.scratch);
        let (raw, typed) = (scratch.work_table("given"), scratch.work_table("key"));
        let texts = self.shape.names().iter().map(|name| format!("{name} VARCHAR")).collect();
        part.push(Step::new(
            Phase::Prepare,
            "Create a temporary table for the key",
            NewTable::new(Creation::Temporary, &raw, texts).empty(sql),
        ));
        part.drop_later("that table", &raw);
        let insert = format!("INSERT INTO {}\nSELECT {}", raw.sql(), vec!["?"; self.names.len()].join(", "));
        let parameters = self.names.iter().map(|name| Parameter::Given(key_value(name))).collect();
        part.push(Step::new(Phase::Stage, "Put the key into it", Statement { parameters, ..target.statement(insert) }));

        let (text, mut items) = (ColumnType::TEXT, Vec::new());
        let held: Vec<&str> = self.shape.columns.iter().map(|own| own.name.as_str()).collect();
        for column in &self.shape.columns {
            let (name, to) = (column.name.sql(), &column.data_type);
            let retype = Retype { sql, column: name.clone(), from: &text, to };
            let (value, proof) = match to {
                ColumnType::Text { .. } => {
                    (column.collation.iter().fold(name.clone(), |name, own| sql.collate(&name, Some(own))), None)
                }
                _ if has_text(to) => (retype.value(), retype::count_unfit(&[retype], &held, &raw.sql())),
                _ => {
                    let value = sql.try_parse(&name, to);
                    let unfit = count_where(&format!("{value} IS NULL"));
                    (value, Some(format!("SELECT {unfit} AS unfit\nFROM {}", raw.sql())))
                }
            };
            items.push(aliased(&value, &name));
            let message = format!("the value for {} is no {}", column.name.as_str(), sql.type_name(to));
            let fits = Expectation::equals("unfit", 0, message, "write it as the table shows it");
            part.extend(proof.map(|proof| {
                Step::new(Phase::Check, "Check that the value fits its column exactly", target.statement(proof))
                    .expecting(fits)
            }));
        }
        let rows = format!("{}\nFROM {}", clause("SELECT", &items), raw.sql());
        part.push(Step::new(
            Phase::Check,
            "Give the key its types",
            target.statement(NewTable::new(Creation::Temporary, &typed, Vec::new()).filled(sql, &rows)),
        ));
        part.drop_later("the key", &typed);
    }

    /// Over a row that has its columns.
    pub(super) fn conditions(&self) -> Vec<String> {
        let values = if self.shape.keys.is_empty() { self.shape.names() } else { self.shape.identity("") };
        values.iter().map(|value| format!("{value} = (SELECT {value} FROM {})", self.table)).collect()
    }

    /// `FROM … WHERE …`, for its rows of a query.
    pub(super) fn among(&self, rows: &str) -> String {
        format!("FROM {} AS candidates\nWHERE {}", subquery(rows), self.conditions().join(" AND "))
    }
}

type KeyedTables<'t> = Vec<(&'t Subject<'t>, GivenKey<'t>)>;

/// The tables that have such a key, and why the others do not. It is refused if none has.
pub(super) fn among<'t>(
    tables: &'t [Subject<'t>],
    names: &[String],
) -> Result<(KeyedTables<'t>, Vec<Refusal>), Refusal> {
    let (mut found, mut refusals) = (Vec::new(), Vec::new());
    for table in family::roots(tables) {
        match GivenKey::of(table, names) {
            Ok(key) => found.push((table, key)),
            Err(refusal) => refusals.push(refusal),
        }
    }
    if found.is_empty() && !refusals.is_empty() { Err(refusals.remove(0)) } else { Ok((found, refusals)) }
}

/// The children of those tables, each with the key as it has it. None for one that cannot be searched by these columns.
pub(super) fn of_children<'t>(
    tables: &'t [Subject<'t>],
    found: &KeyedTables,
    names: &[String],
) -> Vec<(&'t Subject<'t>, Option<GivenKey<'t>>)> {
    let children = found.iter().flat_map(|(root, _)| family::descendants(tables, root));
    children.map(|child| (child, GivenKey::of(child, names).ok())).collect()
}
