//! Values that come from a file's path. The planner works them out, so they mean the same on every engine.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::Reader;
use super::file_set::FileSet;
use crate::base::limits::FILES_PER_STATEMENT;
use crate::spec::Spec;
use crate::spec::columns::Preset;
use crate::sql::Sql;
use crate::sql::pretty::case;

/// A statement compares each record's path with this many at most.
const PATHS_PER_STATEMENT: usize = 200;

/// What a row gets if the engine calls its file by a name that the plan does not know. A step then refuses the load.
pub(crate) const UNKNOWN_FILE: &str = "_snowplan_unknown_file";

const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// By the file's name. A file that is not listed has NULL.
#[derive(Clone, Default)]
pub(crate) struct PathValues(pub(crate) BTreeMap<String, String>);

impl PathValues {
    /// The value for a record of the batch.
    pub(crate) fn sql(&self, sql: &dyn Sql, reader: &dyn Reader, file_set: &FileSet) -> String {
        let literal = |value: Option<&String>| value.map_or("CAST(NULL AS VARCHAR)".into(), |text| sql.literal(text));
        if !self.vary_in(file_set) {
            return literal(file_set.files.first().and_then(|file| self.0.get(&file.name)));
        }
        let mut branches = Vec::new();
        for file in &file_set.files {
            branches.push((sql.literal(&file_set.path(file)), literal(self.0.get(&file.name))));
        }
        case(Some(&reader.file(file_set)), &branches, Some(&sql.literal(UNKNOWN_FILE)))
    }

    pub(crate) fn vary_in(&self, file_set: &FileSet) -> bool {
        file_set.files.windows(2).any(|pair| self.0.get(&pair[0].name) != self.0.get(&pair[1].name))
    }
}

/// How many files of the batch one statement may read.
pub(super) fn files_per_statement(spec: &Spec, file_set: &FileSet) -> usize {
    let is_captured = spec.columns.iter().any(|column| matches!(column.preset, Some(Preset::FromPath(_))));
    if is_captured || file_set.files.iter().any(|file| file.name.contains('=')) {
        PATHS_PER_STATEMENT
    } else {
        FILES_PER_STATEMENT
    }
}

/// The `name=value` folders of a path, with the values still encoded.
pub(crate) fn partitions(path: &str) -> Vec<(String, &str)> {
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders);
    let mut found = Vec::new();
    for folder in folders.split('/') {
        if let Some((name, value)) = folder.split_once('=')
            && !name.trim().is_empty()
        {
            found.push((percent_decode_str(name).decode_utf8_lossy().into_owned(), value));
        }
    }
    found
}

/// A folder's value. None is NULL.
pub(crate) fn decode(value: &str) -> Result<Option<String>, std::str::Utf8Error> {
    if value.is_empty() || value == HIVE_NULL {
        return Ok(None);
    }
    Ok(Some(percent_decode_str(value).decode_utf8()?.into_owned()))
}

/// A folder such as `day=1` stands for a column, so only files with the same of those can share a layout.
pub(crate) fn are_partitioned_alike(one: &str, other: &str) -> bool {
    let names = |path| partitions(path).into_iter().map(|(name, _)| name);
    names(one).eq(names(other))
}
