//! Writes what DuckDB reads in a file to a copy that another engine can load, so that both get the same rows.

use snowplan_model::plan::{FileCopies, Parameter};

use super::files::FileReader;
use super::records;
use crate::sources::file_set::FileSet;
use crate::sources::{Copier, RawValue, Reader, local};
use crate::sql::pretty::{aliased, finish, subquery};
use crate::sql::types::ColumnType;
use crate::sql::{DuckDb, Sql};
use crate::values::convert::Raw;

/// NULL is an empty field, and every value is quoted. The header keeps a copy of no rows from being empty.
const FORMAT: &str = "(FORMAT csv, HEADER true, FORCE_QUOTE *, COMPRESSION gzip, USE_TMP_FILE false)";

impl Copier for FileReader<'_> {
    fn reader(&self) -> &dyn Reader {
        self
    }

    fn without_keys(&self, record: &str, keys: &[&str]) -> String {
        let patch: serde_json::Value = keys.iter().map(|key| (*key, ())).collect();
        format!("json_merge_patch({record}, {})", DuckDb.literal(&patch.to_string()))
    }

    fn copying(&self, file_set: &FileSet, values: &[RawValue]) -> Vec<FileCopies> {
        // With no order given, the records are numbered as they are read.
        let mut columns: Vec<String> = values.iter().map(text).collect();
        columns.extend(["CAST($2 AS VARCHAR)".into(), "row_number() OVER ()".into()]);
        let items: Vec<String> =
            columns.iter().zip(1..).map(|(value, number)| aliased(value, &format!("_snowplan_{number}"))).collect();
        let mut copies: Vec<FileCopies> = Vec::new();
        for file in &file_set.files {
            let alone = FileSet { files: vec![file], ..*file_set };
            let own = self.named(&alone).1.pop().unwrap_or(Parameter::LocalPath(file_set.path(file)));
            if let Some(last) = copies.last_mut().filter(|_| !local::describes_files(self.spec)) {
                last.files.push(own);
                continue;
            }
            let records = records::scan(self.records(&alone, "$1".into()), "NULL").select(&items, None);
            let mut sql = format!("COPY {} TO $3\n{FORMAT}", subquery(&records));
            finish(&mut sql);
            copies.push(FileCopies { sql, files: vec![own] });
        }
        copies
    }
}

fn text(RawValue { sql, raw }: &RawValue) -> String {
    match raw {
        // Its own shortest text would be read as another double.
        Raw::Native(ColumnType::Float { single: true }) => {
            DuckDb.to_text(&format!("CAST({sql} AS DOUBLE)"), &ColumnType::DOUBLE)
        }
        Raw::Native(data_type) => DuckDb.to_text(sql, data_type),
        _ => sql.clone(),
    }
}
