//! Lists the arrays that a load may publish, each once and under the place where it first stands. The child stages their items.

use snowplan_model::plan::{Expectation, Explanation, Phase, Step};

use crate::base::limits::EXAMPLES;
use crate::decide::batch::Batch;
use crate::decide::children::Lineage;
use crate::decide::row_shape::{self, RowShape};
use crate::decide::target::Target;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, clause, subquery};
use crate::sql::types::Shape;
use crate::sql::{FILE, ITEMS, Precise, RECORD};
use crate::steps::batch::faults;
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::part::Part;
use crate::values::convert::Raw;

pub(crate) fn list(parent: &Batch, table: &Target, lineage: &Lineage, child: &Batch, part: &mut Part) {
    let (sql, arrays, name) = (parent.spec.sql, child.scratch.arrays(), lineage.array.name.as_str());
    let items = |place: String| {
        [
            aliased(&format!("{place} || {}", sql.literal(&format!(", {name}"))), FILE),
            aliased(&json(table, lineage), ITEMS),
        ]
    };
    let mut queries = Vec::new();
    if let Some(column) = parent.supplied().find(|own| own.name == lineage.array.name && !parent.spec.starts_over) {
        let word = if parent.spec.parent.is_some() { "item" } else { "record" };
        let place = format!("{} || ', {word} ' || {RECORD}", faults::shown_file(parent, FILE));
        let rows = staged_rows::accepted(parent, Position::Record, &[column]).select(&items(place), "");
        queries.push(format!("SELECT *\nFROM {} AS batch", subquery(&rows)));
    }
    if child.facts.reads_live_rows {
        let shape = RowShape::keyless(parent.spec, [&lineage.keys[..], std::slice::from_ref(&lineage.array)].concat());
        let live = format!(
            "{}\nFROM {}",
            clause("SELECT", &shape.read(&row_shape::live_columns(parent.spec, table.live))),
            table.name.sql()
        );
        let order: Vec<String> = lineage.keys.iter().map(|key| key.name.sql()).collect();
        let place = format!(
            "{} || ROW_NUMBER() OVER (ORDER BY {})",
            sql.literal(&format!("{}, row ", table.name)),
            order.join(", ")
        );
        queries.push(format!("{}\nFROM {} AS live", clause("SELECT", &items(place)), subquery(&live)));
    }
    let columns = vec![format!("{FILE} VARCHAR"), format!("{ITEMS} {}", sql.json_type())];
    part.push(Step::new(
        Phase::Prepare,
        "Create a temporary table for its arrays",
        NewTable::new(Creation::Temporary, &arrays, columns).empty(sql),
    ));
    part.drop_later("those arrays", &arrays);
    if queries.is_empty() {
        return;
    }
    let fill = format!(
        "INSERT INTO {}\nSELECT MIN({FILE}), {ITEMS}\nFROM {} AS arrays\nWHERE {}\nGROUP BY {ITEMS}",
        arrays.sql(),
        subquery(&queries.join("\nUNION ALL\n")),
        has_value(table),
    );
    part.push(Step::new(Phase::Check, format!("List the arrays of {name}"), parent.statement(fill)));
    let others = format!("FROM {}\nWHERE NOT {}", arrays.sql(), sql.json_is(ITEMS, Shape::Array));
    let explanation = Explanation {
        sql: format!("SELECT {FILE} AS \"file\"\n{others}\nORDER BY 1\nLIMIT {EXAMPLES}"),
        template: "{file}".into(),
    };
    let message = format!("values of {name} that are no arrays: {{actual}}");
    let none =
        Expectation::equals("others", 0, message, "write a lone item in an array too; or correct the child's from");
    let check = Step::new(Phase::Check, "Check that each is an array", format!("SELECT COUNT(*) AS others\n{others}"));
    part.push(check.expecting(Expectation { explanation: Some(explanation), ..none }));
}

/// Over a row of the parent.
pub(super) fn json(parent: &Target, lineage: &Lineage) -> String {
    Raw::Native(lineage.array.data_type.clone()).as_json(parent.spec.sql, &lineage.array.name.sql())
}

pub(super) fn has_value(table: &Target) -> String {
    format!("{} IS NOT NULL", table.spec.sql.json_text(ITEMS, Precise { doubles: false, moments: false }))
}
