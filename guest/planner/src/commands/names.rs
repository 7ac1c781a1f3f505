//! The names that `init` starts from: of a source's files, of a schema's tables, and of a table's declared key.

use snowplan_model::plan::Statement;
use snowplan_model::protocol::questions::{Pause, Resume};
use snowplan_model::protocol::{Context, NamesOf};

use crate::ask::questions::{Asked, Questions, converse, query};
use crate::sources;
use crate::spec::Spec;
use crate::sql::names::{RESERVED_PREFIX, quote};
use crate::stored::facts::Facts;
use crate::survey::files;
use crate::survey::table::catalog;

/// A table of another's name and one of these holds its rejects, or is the staging that snowflake-utils leaves.
const SIDE_SUFFIXES: [&str; 2] = ["_rejects", "_temp"];

pub fn names(context: &Context, request: &str, of: NamesOf, resume: Option<Resume>) -> Result<Vec<String>, Pause> {
    let spec = Spec::parse(context, request)?;
    converse(resume, |(), questions| match of {
        NamesOf::Files => data_files(&spec, questions),
        NamesOf::Tables => tables(&spec, questions),
        NamesOf::PrimaryKey => catalog::primary_key(&spec, questions),
    })
}

fn data_files(spec: &Spec, questions: &mut Questions) -> Asked<Vec<String>> {
    sources::check_reachable(spec)?;
    let listing = sources::files(spec, &Facts::new(spec.sql.dialect())).list(questions)?;
    let names = listing.files.into_iter().map(|file| file.name);
    Ok(names.filter(|name| files::may_hold_rows(spec, name)).collect())
}

fn tables(spec: &Spec, questions: &mut Questions) -> Asked<Vec<String>> {
    let sql = catalog::tables_beside(spec);
    let statement = Statement::from(sql).advising("name a database and a schema that the role may use");
    let reply = questions.ask(query("tables", "list the schema's tables", statement))?;
    let all: Vec<&str> = reply.rows().filter_map(|row| row.at(0)).collect();
    let is_side_table = |name: &str| {
        let name = name.to_lowercase();
        let mut owners = SIDE_SUFFIXES.iter().filter_map(|suffix| name.strip_suffix(suffix));
        name.starts_with(RESERVED_PREFIX) || owners.any(|owner| all.iter().any(|other| other.to_lowercase() == owner))
    };
    Ok(all.iter().filter(|name| !is_side_table(name)).map(|name| as_written(spec, name)).collect())
}

fn as_written(spec: &Spec, name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let lower = name.to_lowercase();
    if is_plain && spec.sql.spell(&lower) == name { lower } else { quote(name) }
}
