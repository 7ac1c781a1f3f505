//! Holds a file that has a partition's column to what its folder says.

use snowplan_model::protocol::Refusal;

use crate::ask::questions::{Asked, Questions, query};
use crate::decide::fields::presets::{self, Fill};
use crate::sources::{BatchSource, Feed};
use crate::spec::Spec;
use crate::sql::Sql;
use crate::sql::pretty::{aliased, all, any, subquery};
use crate::sql::types::{ColumnType, MAX_DIGITS};
use crate::stored::facts::Facts;

pub(crate) fn survey(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &Facts) -> Asked<()> {
    if !spec.source.partitioned {
        return Ok(());
    }
    let (sql, reader) = (spec.sql, source.reader.as_ref());
    let (mut asked, mut folders) = (Vec::new(), Vec::new());
    let file_sets = reader.file_sets(facts);
    for column in presets::all(spec, facts)? {
        let Fill::ByFile(values) = &column.fill else { continue };
        for file_set in file_sets.iter().filter(|_| !column.folder.is_empty()) {
            let Some(at) = file_set.layout.position(spec, &column.folder) else { continue };
            let Some(field) = reader.values(file_set.layout, &[Feed::Field(at)]).pop() else { continue };
            let own = field.raw.text(sql, &field.raw.unless_null_word(sql, field.sql, &spec.source.null_values));
            let scan = reader.scan(questions, file_set);
            let items = [
                aliased(&scan.file, "path"),
                aliased(&own, "own"),
                aliased(&values.sql(sql, reader, file_set), "named"),
            ];
            let differing = format!(
                "SELECT MIN(path) AS path\nFROM {}\nWHERE own <> '' AND NOT COALESCE({}, FALSE)",
                subquery(&scan.select(&items, None)),
                agree(sql)
            );
            let id = format!("partition-{}", asked.len());
            asked.push(query(id, "compare the files with their folders", scan.statement(spec, differing)));
            folders.push(column.folder.clone());
        }
    }
    for (folder, reply) in folders.iter().zip(questions.ask_all(asked)?) {
        if let Some(path) = reply.rows().find_map(|row| row.get("path")) {
            let message = format!("{path} holds a value of {folder} that disagrees with its folder");
            let refusal = Refusal::data(message, "move those rows, or remove partitions to load the files' own values");
            return Err(refusal.at(&["source", "partitions"]).into());
        }
    }
    Ok(())
}

/// Writers spell one value differently in a path and in a file: `month=01` holds 1.
fn agree(sql: &dyn Sql) -> String {
    let equal = |data_type: ColumnType| {
        let data_type = sql.adopt(data_type);
        format!("{} = {}", sql.try_parse("own", &data_type), sql.try_parse("named", &data_type))
    };
    let is_number = sql.matches("own", "-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][-+]?[0-9]+)?");
    any(&[
        "own = named".into(),
        "(own IN ('true', 'false') AND own = LOWER(named))".into(),
        all(&[is_number, equal(ColumnType::Number { precision: MAX_DIGITS, scale: 18 })]),
        all(&[sql.matches("own", "[0-9]{4}-.*"), equal(ColumnType::INSTANT)]),
    ])
}
