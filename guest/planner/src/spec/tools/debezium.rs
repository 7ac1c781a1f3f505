//! The settings for Debezium's change events. Most wait for the survey to say what the events hold.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Format, MatchBy, Request, Truncates};

use super::Tool;
use super::events::{Connector, EventField, EventShape, FieldForm};
use crate::base::advice::set;
use crate::spec::Spec;
use crate::spec::columns::{Declared, Derived, Tags};
use crate::spec::select::{Formula, Select};
use crate::sql::types::{ColumnType, MAX_DIGITS, Zone};
use crate::values::unit::{Tick, Unit};

pub(crate) const OP: &str = "_op";
pub(crate) const ROW_OPS: [&str; 4] = ["c", "r", "u", "d"];
pub(crate) const SOURCE_TIME: &str = "_source_time";
pub(crate) const STREAMED: &str = "_streamed";
pub(crate) const WAL_POSITION: &str = "_wal_position";
pub(crate) const LSN: &str = "_lsn";
/// The file, the position and the row.
pub(crate) const BINLOG: [&str; 3] = ["_binlog_file", "_binlog_pos", "_binlog_row"];

/// What stands for a large value that an update left alone: as text and as bytes, in an array of each and of UUIDs, and
/// in an hstore.
pub(crate) const UNAVAILABLE: [&str; 6] = [
    "__debezium_unavailable_value",
    "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
    r#"["__debezium_unavailable_value"]"#,
    r#"["X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="]"#,
    r#"["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]"#,
    r#"{"__debezium_unavailable_value":"__debezium_unavailable_value"}"#,
];

pub(super) fn expand(request: &mut Request) -> Result<(), Refusal> {
    let source = &mut request.source;
    if !matches!(source.match_by, MatchBy::Name | MatchBy::None) {
        let refusal = Refusal::request("an event's fields are matched by name", set(&["source"], "match_by", "name"));
        return Err(refusal.at(&["source", "match_by"]));
    }
    if *source.format.get_or_insert(Format::Json) != Format::Json {
        let refusal = Refusal::request("Debezium's events are read as JSON", set(&["source"], "format", "json"));
        return Err(refusal.at(&["source", "format"]));
    }
    source.match_by = MatchBy::None;
    source.decimal_separator.get_or_insert(".".into());
    super::remember_deletes(request, OP, "d");
    if request.source.truncates == Some(Truncates::Apply) && request.deletes.iter().any(|own| own.column != OP) {
        let message = format!("a truncate is applied through {OP}, and [deletes] names another column");
        return Err(Refusal::request(message, "remove column from [deletes]").at(&["deletes", "column"]));
    }
    if request.replication_keys.is_empty() && request.qualify.is_none() {
        request.replication_keys.push(SOURCE_TIME.into());
    }
    let placeholders = &mut request.unchanged.get_or_insert_default().values;
    placeholders.extend(UNAVAILABLE.map(String::from));
    // An array of numbers gets the text's bytes.
    for fraction in ["", ".0"] {
        let numbers: Vec<String> = UNAVAILABLE[0].bytes().map(|byte| format!("{byte}{fraction}")).collect();
        placeholders.push(format!("[{}]", numbers.join(",")));
    }
    Ok(())
}

impl Connector {
    pub(crate) const ALL: [Self; 3] = [Self::SqlServer, Self::MySql, Self::Postgres];

    /// The keys of `source` that tell it from the others.
    pub(crate) fn marks(self) -> &'static [&'static str] {
        match self {
            Self::Postgres => &["lsn"],
            Self::MySql => &["file", "pos"],
            Self::SqlServer => &["commit_lsn", "change_lsn"],
        }
    }

    /// The columns that say where in the log an event is, in the order that they rank.
    pub(crate) fn ranks(self, shape: &EventShape) -> Vec<Declared> {
        let source = |key| shape.path(&["source", key]);
        let number = |name, select| implied(name, select, Some(ColumnType::BIGINT), None);
        let text = |name, select| implied(name, select, Some(ColumnType::TEXT), None);
        let streamed = number(STREAMED, shape.path(&["op"]).through(Formula::IsStreamed));
        match self {
            Self::Postgres => {
                let position = Formula::NotBeforeLastCommit {
                    sequence: Box::new(source("sequence")),
                    marks_first: shape.has_first_transaction || shape.has_first_snapshot,
                };
                vec![number(WAL_POSITION, source("lsn").through(position)), streamed, number(LSN, source("lsn"))]
            }
            Self::MySql => vec![
                number(BINLOG[0], source("file").through(Formula::Extension)),
                number(BINLOG[1], source("pos")),
                streamed,
                number(BINLOG[2], source("row")),
            ],
            // An LSN is hexadecimal of one width, so it sorts as text.
            Self::SqlServer => vec![
                text("_commit_lsn", source("commit_lsn")),
                streamed,
                text("_change_lsn", source("change_lsn")),
                number("_event_serial_no", source("event_serial_no")),
            ],
        }
    }
}

fn implied(name: &str, select: Select, data_type: Option<ColumnType>, unit: Option<Unit>) -> Declared {
    let derived = Some(Derived::Select(Select { is_implied: true, ..select }));
    Declared {
        name: name.into(),
        data_type,
        unit,
        tags: Tags::new(),
        from: None,
        was: None,
        items_at: None,
        derived,
        preset: None,
    }
}

impl Declared {
    /// Whether the events declare it, and the request does not say where its values are.
    pub(crate) fn is_of_events(&self) -> bool {
        matches!(&self.derived, Some(Derived::Select(select)) if select.is_implied)
    }
}

impl Spec {
    pub(crate) fn reads_events(&self) -> bool {
        matches!(self.tool, Some(Tool::Debezium(_)))
    }

    /// Whether the request leaves the rank to the connector, and it is still to be filled in.
    pub(crate) fn ranks_by_log(&self) -> bool {
        self.rank == [SOURCE_TIME]
    }

    /// Whether the events fill this column with their place in the log, and it ranks.
    pub(crate) fn ranks_by_position(&self, name: &str) -> bool {
        let key = self.fold(name);
        self.lists(&self.rank, &key) && self.declared(&key).is_some_and(Declared::is_of_events)
    }

    /// Gives the events' columns their paths and types, where the request does not.
    pub(crate) fn complete(&mut self, shape: &EventShape) -> Result<(), Refusal> {
        if let Some(embedded) = &mut self.embedded {
            embedded.complete(shape)?;
        }
        self.event_op = Some(shape.path(&["op"]));
        let mut own = Vec::new();
        if let Some(connector) = shape.connector.filter(|_| self.ranks_by_log()) {
            own = connector.ranks(shape);
            // The clock may step back, so it dates a version and the log orders it.
            self.rank.splice(0..0, own.iter().map(|column| column.name.clone()));
            self.feed.periods.iter_mut().for_each(|periods| periods.start = Some(SOURCE_TIME.into()));
        }
        if shape.fields.is_empty() && own.is_empty() {
            return Ok(());
        }
        if !self.lists(&self.rank, &self.fold(SOURCE_TIME)) {
            self.feed.periods.iter_mut().for_each(|periods| periods.ignored.push(SOURCE_TIME.into()));
        }
        let millis = Unit::Epoch(tick(3));
        own.insert(0, implied(OP, shape.path(&["op"]), Some(ColumnType::TEXT), None));
        own.push(implied(SOURCE_TIME, shape.path(&["source", "ts_ms"]), None, Some(millis)));

        let mut columns = Vec::new();
        for field in &shape.fields {
            let mut names: Vec<String> = self.takers(&field.name).iter().map(|column| column.name.clone()).collect();
            let namesake = self.declared(&self.fold(&field.name));
            if names.is_empty() && namesake.is_none_or(Declared::takes_a_field) {
                names.push(field.name.clone());
            }
            for name in names {
                columns.push(self.of_field(shape, field, &name)?);
            }
        }
        for column in own {
            if self.declared(&self.fold(&column.name)).is_none_or(Declared::takes_a_field) {
                columns.push(column);
            }
        }
        self.adopt(columns)
    }

    fn of_field(&self, shape: &EventShape, field: &EventField, name: &str) -> Result<Declared, Refusal> {
        let key = self.fold(name);
        let mut select = shape.path(&["after", &field.name]);
        if self.lists(&self.rank, &key) && !self.lists(&self.keys, &key) {
            return Err(ranked_by_field(name, [&select, &shape.path(&["before", &field.name])]));
        }
        if self.lists(&self.keys, &key) && !shape.is_flat {
            select.fallbacks.push(shape.path(&["before", &field.name]));
        }
        let is_wanted = self.lists(&self.keys, &key) || self.target_columns.iter().all(|own| self.lists(own, &key));
        let is_typed = self.declared(&key).is_some_and(|own| own.data_type.is_some() || own.unit.is_some());
        let (data_type, unit) = match &field.form {
            Some(FieldForm::Opaque(logical)) if is_wanted && !is_typed => return Err(opaque(name, logical)),
            None | Some(FieldForm::Opaque(_)) => (None, None),
            Some(FieldForm::Plain(data_type)) => (ColumnType::parse(data_type), None),
            Some(FieldForm::IsoDate) => (None, Some(Unit::FalseUtc(&ColumnType::Date))),
            Some(FieldForm::IsoTime) => (None, Some(Unit::FalseUtc(&ColumnType::Time { precision: None }))),
            Some(FieldForm::IsoTimestamp) => {
                (None, Some(Unit::FalseUtc(&ColumnType::Timestamp { zone: Zone::None, precision: None })))
            }
            Some(FieldForm::Json) => (None, Some(Unit::JsonText)),
            Some(FieldForm::ScaledDecimal) => (None, Some(Unit::Base64Decimal(None))),
            Some(FieldForm::Days) => (None, Some(Unit::Epoch(Tick::Days))),
            Some(FieldForm::Timestamp(digits)) => (None, Some(Unit::Epoch(tick(*digits)))),
            Some(FieldForm::Time(digits)) => {
                let finer = (*digits > 6).then_some(ColumnType::Time { precision: Some(9) });
                (finer, Some(Unit::TimeOfDay(tick(*digits))))
            }
            Some(FieldForm::Decimal { scale, is_base64 }) => {
                let scale = MAX_DIGITS.min(*scale);
                let entries: Vec<Select> = field.entries.iter().filter_map(|entry| shape.in_schema(entry)).collect();
                let unit = is_base64.then_some(Unit::Base64Decimal(entries.is_empty().then_some(scale)));
                if *is_base64 && !entries.is_empty() {
                    select = select.through(Formula::WithScale(field.name.clone(), entries));
                }
                (Some(ColumnType::Number { precision: MAX_DIGITS, scale }), unit)
            }
        };
        Ok(implied(name, select, data_type, unit))
    }

    /// Puts these columns first, with whatever the request says of them.
    fn adopt(&mut self, mut columns: Vec<Declared>) -> Result<(), Refusal> {
        let mut keys = std::collections::BTreeSet::new();
        for column in &mut columns {
            let key = self.fold(&column.name);
            if !keys.insert(key.clone()) {
                let message = format!("the events give the column {:?} twice, ignoring letter case", column.name);
                return Err(Refusal::data(message, "rename one in the source, or have the connector leave it out"));
            }
            let Some(at) = self.columns.iter().position(|own| self.fold(&own.name) == key) else { continue };
            let written = self.columns.remove(at);
            if written.data_type.is_some() || written.unit.is_some() {
                // A type that the encoding does not suit asks for the value as it is written.
                let unit = column.unit.take().filter(|unit| written.data_type.iter().all(|own| unit.suits(own)));
                (column.data_type, column.unit) = (written.data_type, written.unit.or(unit));
            }
            (column.name, column.tags, column.was, column.items_at) =
                (written.name, written.tags, written.was, written.items_at);
        }
        self.columns.splice(0..0, columns);
        Ok(())
    }
}

/// The unit that has this many digits after the point of a second.
fn tick(digits: u8) -> Tick {
    Tick::Decimal(9_u8.saturating_sub(digits))
}

fn opaque(name: &str, logical: &str) -> Refusal {
    let mut advice = format!("to keep it as it is written {}", set(&["columns", name], "type", "variant"));
    if logical.ends_with("Decimal") {
        advice.push_str("; for numbers, run the connector with decimal.handling.mode=string");
    }
    Refusal::data(format!("column {name} is encoded as {logical}, which has no exact column type"), advice)
}

/// Unless the source logs whole rows, a delete has only its key, and would lose to the row that it deletes.
fn ranked_by_field(name: &str, paths: [&Select; 2]) -> Refusal {
    let whole = set(&["columns", name], "select", paths.map(|path| path.written.clone()).to_vec());
    Refusal::data(
        format!("the rank {name} is a field of the row, which a delete's event need not have"),
        format!("remove replication_keys, to rank by the log; if every delete has the whole row under before, {whole}"),
    )
    .at(&["replication_keys"])
}
