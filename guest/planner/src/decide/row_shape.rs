//! The columns of a table's rows, and when two of its rows are the same or are of one key. The journal and the commands
//! handle every table through this, whatever its mode.

use super::rule::MatchKey;
use super::target::Target;
use crate::spec::Spec;
use crate::sql::Sql;
use crate::sql::names::Ident;
use crate::sql::pretty::aliased;
use crate::sql::types::{ColumnType, Zone};
use crate::stored::facts::TableFacts;
use crate::values::retype::Retype;

#[derive(Clone)]
pub(crate) struct TypedColumn {
    pub(crate) name: Ident,
    pub(crate) data_type: ColumnType,
    pub(crate) collation: Option<String>,
}

impl TypedColumn {
    /// One of snowplan's own, whose name needs no quotes.
    pub(crate) fn own(sql: &dyn Sql, name: &str, data_type: ColumnType) -> Self {
        Self { name: Ident::own(sql.spell(name)), data_type: sql.adopt(data_type), collation: None }
    }

    pub(crate) fn definition(&self, sql: &dyn Sql) -> String {
        let collation =
            self.collation.as_ref().map_or(String::new(), |name| format!(" COLLATE {}", sql.collation(name)));
        format!("{} {}{collation}", self.name.sql(), sql.type_name(&self.data_type))
    }

    /// Its value as text that shows all of it. `row` ends in a dot, or is empty.
    pub(crate) fn text(&self, sql: &dyn Sql, row: &str) -> String {
        let value = format!("{row}{}", self.name.sql());
        match self.data_type {
            _ if self.collation.is_some() => sql.collate(&value, None),
            ColumnType::Json(_) => sql.serialized(&value),
            _ => sql.to_text(&value, &self.data_type),
        }
    }

    /// Something that can be sorted, and is equal only for the very same value.
    fn exact(&self, sql: &dyn Sql, row: &str) -> String {
        let is_loose = matches!(
            self.data_type,
            ColumnType::Float { .. }
                | ColumnType::Json(_)
                | ColumnType::Other(_)
                | ColumnType::Timestamp { zone: Zone::Offset, .. }
        );
        if is_loose || self.collation.is_some() { self.text(sql, row) } else { format!("{row}{}", self.name.sql()) }
    }

    /// How it is read from a relation that holds it in the type `held`. None if it need not be converted.
    pub(crate) fn retype<'c>(&'c self, sql: &'c dyn Sql, held: &'c ColumnType) -> Option<Retype<'c>> {
        let column = if self.collation.is_some() { self.text(sql, "") } else { self.name.sql() };
        (sql.type_name(held) != sql.type_name(&self.data_type)).then_some(Retype {
            sql,
            column,
            from: held,
            to: &self.data_type,
        })
    }
}

/// The names and types of the columns that some relation has.
pub(crate) type HeldColumns = Vec<(String, ColumnType)>;

pub(crate) fn live_columns(spec: &Spec, live: &TableFacts) -> HeldColumns {
    live.live_columns().iter().map(|own| (own.name.clone(), unbounded(spec.sql.parse_type(&own.data_type)))).collect()
}

/// So that a column which only gets room does not change the journal.
fn unbounded(data_type: ColumnType) -> ColumnType {
    match data_type {
        ColumnType::Text { .. } => ColumnType::TEXT,
        ColumnType::Binary { .. } => ColumnType::Binary { length: None },
        other => other,
    }
}

#[derive(Clone)]
pub(crate) struct RowShape<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) columns: Vec<TypedColumn>,
    /// Empty if rows are known only by their values.
    pub(crate) keys: Vec<MatchKey>,
    /// In history, the column that tells a key's versions apart.
    pub(crate) start: Option<Ident>,
}

impl<'a> RowShape<'a> {
    /// The stored columns, as the load leaves them.
    pub(crate) fn of(target: &Target<'a>, keys: &[MatchKey]) -> Self {
        let spec = target.spec;
        let mut columns = Vec::new();
        for live in target.live.live_columns().iter().filter(|live| !live.generated) {
            let (data_type, collation) = (unbounded(spec.sql.parse_type(&live.data_type)), live.collation.clone());
            columns.extend(Ident::new(&live.name).map(|name| TypedColumn { name, data_type, collation }));
        }
        for own in target.columns.iter() {
            let (name, collation) = (own.name.clone(), own.collation.map(String::from));
            let column = TypedColumn { name, data_type: unbounded(own.data_type.clone()), collation };
            match columns.iter_mut().find(|live| live.name == own.name) {
                Some(live) => *live = column,
                None => columns.push(column),
            }
        }
        let mut shape = Self { spec, columns, keys: keys.to_vec(), start: None };
        shape.start =
            spec.feed.periods.as_ref().and_then(|periods| shape.find(&periods.from)).map(|own| own.name.clone());
        shape
    }

    pub(crate) fn keyless(spec: &'a Spec, columns: Vec<TypedColumn>) -> Self {
        Self { spec, columns, keys: Vec::new(), start: None }
    }

    /// Its keys stay in any case.
    pub(crate) fn only(&self, is_kept: impl Fn(&TypedColumn) -> bool) -> Self {
        let columns = self.columns.iter().filter(|column| self.identifies(column) || is_kept(column));
        Self {
            columns: columns.cloned().collect(),
            keys: self.keys.clone(),
            start: self.start.clone(),
            spec: self.spec,
        }
    }

    /// By a name as a request writes it.
    pub(crate) fn find(&self, name: &str) -> Option<&TypedColumn> {
        self.columns.iter().find(|column| self.spec.fold(column.name.as_str()) == self.spec.fold(name))
    }

    pub(crate) fn identifies(&self, column: &TypedColumn) -> bool {
        self.keys.iter().map(|key| &key.name).chain(&self.start).any(|name| *name == column.name)
    }

    /// Whether a table with these columns has all of its own.
    pub(crate) fn is_within(&self, names: &[String]) -> bool {
        self.columns.iter().all(|column| names.iter().any(|name| name == column.name.as_str()))
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.sql()).collect()
    }

    pub(crate) fn definitions(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.definition(self.spec.sql)).collect()
    }

    pub(crate) fn held(&self) -> HeldColumns {
        self.columns.iter().map(|column| (column.name.as_str().into(), column.data_type.clone())).collect()
    }

    /// Select items that give its columns from a relation that has the `held` ones. The others are NULL.
    pub(crate) fn read(&self, held: &HeldColumns) -> Vec<String> {
        let sql = self.spec.sql;
        let item = |column: &TypedColumn| {
            let value = match held.iter().find(|(name, _)| name == column.name.as_str()) {
                Some((_, held)) => column.retype(sql, held).map_or(column.name.sql(), |retype| retype.value()),
                None => format!("CAST(NULL AS {})", sql.type_name(&column.data_type)),
            };
            aliased(&value, &column.name.sql())
        };
        self.columns.iter().map(item).collect()
    }

    /// What is equal only in two rows that are the very same. `row` ends in a dot, or is empty.
    pub(crate) fn exact(&self, row: &str) -> Vec<String> {
        self.columns.iter().map(|column| column.exact(self.spec.sql, row)).collect()
    }

    /// What stays when a row is updated: its key, and its version's start. Without a key, all of it.
    pub(crate) fn identity(&self, row: &str) -> Vec<String> {
        if self.keys.is_empty() {
            return self.exact(row);
        }
        let keys = self.keys.iter().map(|key| key.value.over(|name| format!("{row}{name}")));
        keys.chain(self.start.iter().map(|start| format!("{row}{}", start.sql()))).collect()
    }

    /// The conditions under which two rows have one identity. NULL equals NULL only where it may, which is slower.
    pub(crate) fn same(&self, one: &str, other: &str) -> Vec<String> {
        let never_null =
            if self.spec.null_keys == snowplan_model::request::NullKeys::Match { 0 } else { self.keys.len() };
        let pairs = self.identity(&format!("{one}.")).into_iter().zip(self.identity(&format!("{other}.")));
        let equals = |at| if at < never_null { "=" } else { "IS NOT DISTINCT FROM" };
        pairs.enumerate().map(|(at, (one, other))| format!("({one} {} {other})", equals(at))).collect()
    }
}
