//! Pairs signed rows by their key, and gives them to a command's caller as text: first their counts, then page by page.

use std::collections::BTreeSet;

use snowplan_model::plan::{ListedColumn, ListedTable, ListedType, Output, Parameter, Phase, Statement, Step};
use snowplan_model::protocol::commands::{PAGE_END, PAGE_START};

use crate::ask::scratch::Scratch;
use crate::decide::row_shape::{RowShape, TypedColumn};
use crate::decide::target::Target;
use crate::sql::layers::Layers;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, any, case, clause, filter, joined, subquery};
use crate::sql::types::{ColumnType, Zone};
use crate::sql::{FILE, RECORD};
use crate::steps::part::Part;
use crate::steps::verdicts::update;
use crate::steps::{INCOMING, LIVE};
use crate::stored::journal::{ENTRY, LINE, RUN, RUN_AT, RUN_ID, SIGN};
use crate::stored::secrets;

/// Of a row that is no change: its action.
pub(crate) const STATE: &str = "_snowplan_state";
/// The columns that a story's signed rows have too, each with its name in a page.
pub(crate) const ORIGINS: [(&str, &str); 6] = [
    (RUN_ID, "run_id"),
    (ENTRY, "run_kind"),
    (RUN_AT, "recorded_at"),
    (FILE, "file"),
    (RECORD, "record"),
    (LINE, "line"),
];
/// For a row that has only an after, both sides, and only a before.
pub(crate) const CHANGES: [&str; 3] = ["inserted", "updated", "deleted"];
pub(crate) const HIDDEN: &str = "'<hidden>'";

const KEY_NUMBER: &str = "_snowplan_key_number";
const ROW_NUMBER: &str = "_snowplan_row_number";

pub(crate) struct Listed<'l> {
    pub(crate) target: &'l Target<'l>,
    pub(crate) scratch: Scratch<'l>,
    /// The columns that are compared and shown.
    pub(crate) shape: RowShape<'l>,
    pub(crate) actions: [&'static str; 3],
    /// The columns that hold a hidden one's values.
    pub(crate) holders: BTreeSet<String>,
    pub(crate) run_ids: Vec<String>,
    /// The rows have a run, a [`STATE`] and [`ORIGINS`].
    pub(crate) is_story: bool,
    /// Over a pair: it is left out.
    pub(crate) passed: Option<String>,
}

impl<'l> Listed<'l> {
    pub(crate) fn changes(target: &'l Target, scratch: Scratch<'l>, shape: RowShape<'l>) -> Self {
        Self {
            target,
            scratch,
            shape,
            actions: CHANGES,
            holders: BTreeSet::new(),
            run_ids: Vec::new(),
            is_story: false,
            passed: None,
        }
    }

    pub(crate) fn hides(&self, column: &TypedColumn) -> bool {
        let (spec, name) = (self.target.spec, column.name.as_str());
        secrets::is_hidden(spec, self.target.live, &spec.fold(name))
            || (!spec.shows_values && self.holders.contains(name))
    }

    /// `count` may add counters to the step that counts, whose result has a column for each of the actions.
    pub(crate) fn give(&self, signed: &str, count: impl FnOnce(Step) -> Step, part: &mut Part) {
        let table = self.scratch.work_table("listing");
        let sql =
            NewTable::new(Creation::Temporary, &table, Vec::new()).filled(self.target.spec.sql, &self.pairs(signed));
        part.push(Step::new(Phase::Check, "Pair the rows that differ", self.target.statement(sql)));
        part.drop_later("the pairs", &table);

        let mut items = vec![r#""action", "changed", COUNT(*) AS total"#.to_owned()];
        items.extend(
            self.actions.map(|action| format!(r#"COUNT(CASE WHEN "action" = '{action}' THEN 1 END) AS "{action}""#)),
        );
        part.push(count(
            self.counts("Count them", format!("{}\nFROM {}\nGROUP BY 1, 2", clause("SELECT", &items), table.sql())),
        ));

        let sql = format!(
            "SELECT *\nFROM {}\nWHERE place > CAST(? AS BIGINT) AND place <= CAST(? AS BIGINT)\nORDER BY sequence_number",
            table.sql()
        );
        let parameters = [PAGE_START, PAGE_END].map(|name| Parameter::Given(name.into())).into();
        let step = Step::new(Phase::Check, "Read them, a page at a time", Statement { parameters, ..sql.into() });
        part.push(Step { output: Some(Output::Pages), ..step });
    }

    /// For a table that is not there, and would not be.
    pub(crate) fn give_none(&self, part: &mut Part) {
        part.push(self.counts(
            "Count no row",
            format!(r#"SELECT '{}' AS "action", NULL AS "changed", 0 AS total"#, self.actions[0]),
        ));
    }

    pub(crate) fn counts(&self, purpose: &str, sql: String) -> Step {
        let column = |own: &TypedColumn| ListedColumn {
            name: own.name.as_str().into(),
            data_type: if self.hides(own) { ListedType::Text } else { listed_type(&own.data_type) },
            is_key: self.shape.identifies(own),
        };
        let columns = self.shape.columns.iter().map(column).collect();
        let listing = ListedTable { table: self.target.name.to_string(), run_ids: self.run_ids.clone(), columns };
        Step { output: Some(Output::Counts(listing)), ..Step::new(Phase::Check, purpose, sql) }
    }

    fn pairs(&self, signed: &str) -> String {
        let (shape, sql) = (&self.shape, self.target.spec.sql);
        let apart: &[&str] = if self.is_story { &[RUN] } else { &[] };
        let mut kept = vec![SIGN];
        if self.is_story {
            kept.extend([RUN, STATE].into_iter().chain(ORIGINS.map(|(name, _)| name)));
        }
        let key: Vec<String> = apart.iter().map(|name| (*name).to_owned()).chain(shape.identity("")).collect();
        let mut query = Layers::starting_with("_snowplan_netted", &super::net(shape, signed, apart, &kept));
        query.add(
            "keyed",
            &[aliased(&format!("DENSE_RANK() OVER {}", subquery(&clause("ORDER BY", &key))), KEY_NUMBER)],
        );
        // A table may have several rows of a key.
        let window = subquery(&format!("PARTITION BY {KEY_NUMBER}, {SIGN}\n{}", clause("ORDER BY", &shape.exact(""))));
        query.add("numbered", &[aliased(&format!("ROW_NUMBER() OVER {window}"), ROW_NUMBER)]);

        let either = |name: &str| format!("COALESCE({INCOMING}.{name}, {LIVE}.{name})");
        let [only_after, both, only_before] = self.actions.map(|action| format!("'{action}'"));
        let sides =
            [(format!("{LIVE}.{SIGN} IS NULL"), only_after), (format!("{INCOMING}.{SIGN} IS NULL"), only_before)];
        let mut action = case(None, &sides, Some(&both));
        if self.is_story {
            action = format!("COALESCE({INCOMING}.{STATE}, {action})");
        }
        let bit = |own: &TypedColumn| {
            let differs = any(&update::changes(sql, &own.name, &own.data_type, own.collation.is_some()));
            case(None, &[(differs, "'1'".into())], Some("'0'"))
        };
        let bits = joined("||", &shape.columns.iter().map(bit).collect::<Vec<_>>());
        let mut items = vec![
            aliased(&action, r#""action""#),
            aliased(&case(None, &[(format!("{LIVE}.{SIGN} < {INCOMING}.{SIGN}"), bits)], None), r#""changed""#),
        ];
        for (name, shown) in ORIGINS {
            let value = if self.is_story { either(name) } else { "NULL".into() };
            items.push(format!(r#"CAST({value} AS VARCHAR) AS "{shown}""#));
        }
        for (column, number) in shape.columns.iter().zip(1..) {
            for (row, side) in [(LIVE, "before"), (INCOMING, "after")] {
                let text = if self.hides(column) { HIDDEN.into() } else { column.text(sql, &format!("{row}.")) };
                items.push(aliased(&text, &format!("{side}_{number}")));
            }
        }
        items.extend([KEY_NUMBER, ROW_NUMBER].map(|name| aliased(&either(name), name)));
        let [before, after] = ["<", ">"].map(|sign| format!("(SELECT * FROM numbered WHERE {SIGN} {sign} 0)"));
        let same = [KEY_NUMBER, ROW_NUMBER].map(|name| format!("{LIVE}.{name} = {INCOMING}.{name}")).join(" AND ");
        let wanted =
            filter(&self.passed.iter().map(|passed| format!("NOT COALESCE({passed}, FALSE)")).collect::<Vec<_>>());
        query.then(
            "paired",
            &format!(
                "{}\nFROM {before} AS {LIVE}\nFULL JOIN {after} AS {INCOMING} ON {same}{wanted}",
                clause("SELECT", &items)
            ),
        );

        // JSON may differ in nothing but the order of its keys.
        query.keep(r#"COALESCE(CONTAINS("changed", '1'), TRUE)"#.into());
        let order = format!("ORDER BY {KEY_NUMBER}, {ROW_NUMBER}");
        let places = [
            "*".into(),
            format!(
                r#"ROW_NUMBER() OVER ({}{order}) AS place"#,
                if self.is_story { "" } else { r#"PARTITION BY "action" "# }
            ),
            format!("ROW_NUMBER() OVER ({order}) AS sequence_number"),
        ];
        query.select(&places, "")
    }
}

fn listed_type(data_type: &ColumnType) -> ListedType {
    match data_type {
        ColumnType::Boolean => ListedType::Boolean,
        ColumnType::Integer { .. } => ListedType::Number(0),
        ColumnType::Number { scale, .. } => ListedType::Number((*scale).into()),
        ColumnType::Float { .. } => ListedType::Float,
        ColumnType::Text { .. } | ColumnType::Other(_) => ListedType::Text,
        ColumnType::Binary { .. } => ListedType::Binary,
        ColumnType::Date => ListedType::Date,
        ColumnType::Time { .. } => ListedType::Time,
        ColumnType::Timestamp { zone: Zone::None, .. } => ListedType::Timestamp,
        ColumnType::Timestamp { .. } => ListedType::Instant,
        ColumnType::Json(_) => ListedType::Json,
    }
}
