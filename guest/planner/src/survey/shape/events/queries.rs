//! The questions about a batch of events. Each gives the distinct combinations of a few things that are no cell.

use snowplan_model::protocol::Refusal;

use crate::ask::questions::{Asked, Questions, Reply, query};
use crate::sources::BatchSource;
use crate::sources::events::{json_at, text_of};
use crate::spec::Spec;
use crate::spec::select::{Segment, Select};
use crate::spec::tools::events::{EventShape, FLAT};
use crate::sql::pretty::{aliased, all, any, case, clause, count_where, subquery};
use crate::sql::types::Shape;
use crate::stored::facts::{Facts, Layout};

/// Innermost first: a record of Kafka may hold an event with its schema.
pub(crate) const WRAPPERS: [&[&str]; 4] = [&["value", "payload"], &["value"], &["payload"], &[]];
pub(crate) const TOMBSTONE: &str = "tombstone";
/// The keys of `source` that name the table.
pub(crate) const NAME_PARTS: [&str; 3] = ["db", "schema", "table"];
const MAX_VARIETIES: usize = 1000;

pub(crate) struct EventQueries<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) source: &'a BatchSource<'a>,
    pub(crate) facts: &'a Facts,
}

fn path(keys: &[&str]) -> Select {
    Select::of_path(keys.iter().map(|key| Segment::Key((*key).into())).collect())
}

/// No question here depends on a number's digits, which are dear to keep.
fn roughly(layout: &Layout) -> Layout {
    Layout { long_numbers: false, ..layout.clone() }
}

impl EventQueries<'_> {
    /// `kind` is an index into [`WRAPPERS`], after [`FLAT`] if the event is flattened; [`TOMBSTONE`], or NULL for any other record.
    pub(crate) fn wrappers(&self, questions: &mut Questions) -> Asked<Vec<Reply>> {
        self.distinct(questions, "wrappers", |json| {
            let mut kinds = Vec::new();
            for (at, wrapper) in WRAPPERS.iter().enumerate() {
                let [op, source] = ["op", "source"].map(|key| json(path(&[wrapper, &[key][..]].concat())));
                let has_op = format!("{} IS NOT NULL", text_of(self.spec, &op));
                kinds.push((all(&[has_op, self.spec.sql.json_is(&source, Shape::Object)]), format!("'{at}'")));
            }
            for (at, wrapper) in WRAPPERS.iter().enumerate() {
                let marks = ["op", "deleted"]
                    .map(|key| json(path(&[wrapper, &[format!("{FLAT}{key}").as_str()][..]].concat())));
                kinds.push((any(&marks.map(|mark| format!("{mark} IS NOT NULL"))), format!("'{FLAT}{at}'")));
            }
            for wrapper in WRAPPERS {
                let value = json(path(wrapper));
                let mut tests = vec![format!("{} IS NULL", text_of(self.spec, &value))];
                if !wrapper.is_empty() {
                    tests.push(format!("{value} IS NOT NULL"));
                }
                kinds.push((all(&tests), format!("'{TOMBSTONE}'")));
            }
            vec![("kind".into(), case(None, &kinds, None))]
        })
    }

    pub(crate) fn varieties(&self, questions: &mut Questions, shape: &EventShape) -> Asked<Vec<Reply>> {
        self.distinct(questions, "varieties", |json| {
            let text = |select| text_of(self.spec, &json(select));
            let keys = |part| self.spec.sql.json_keys(&json(shape.path(&[part])));
            let mut items = vec![
                ("op".into(), text(shape.path(&["op"]))),
                ("after_keys".into(), keys("after")),
                ("before_keys".into(), keys("before")),
                ("source_keys".into(), keys("source")),
            ];
            for part in NAME_PARTS {
                items.push((format!("source_{part}"), text(shape.path(&["source", part]))));
            }
            items.push(("first_sequence".into(), format!("LEFT({}, 2)", text(shape.path(&["source", "sequence"])))));
            items.extend(shape.in_schema(&[]).map(|schema| ("embedded".into(), text(schema))));
            items
        })
    }

    /// For each field, whether some value is a string, and whether some is not: a decimal may be written as either.
    pub(crate) fn spellings(
        &self,
        questions: &mut Questions,
        shape: &EventShape,
        names: &[&str],
    ) -> Asked<Vec<[bool; 2]>> {
        let (reader, mut asked) = (self.source.reader.as_ref(), Vec::new());
        for (number, file_set) in reader.file_sets(self.facts).iter().enumerate() {
            let (scan, mut counts) = (reader.scan(questions, file_set), Vec::new());
            for (at, name) in names.iter().enumerate() {
                let fallbacks = vec![shape.path(&["before", name])];
                let value =
                    json_at(reader, &roughly(file_set.layout), Select { fallbacks, ..shape.path(&["after", name]) });
                let is_string = self.spec.sql.json_is_string(&value);
                counts.push(aliased(&count_where(&is_string), &format!("strings_{at}")));
                counts.push(aliased(&count_where(&format!("NOT ({is_string})")), &format!("numbers_{at}")));
            }
            let statement = scan.statement(self.spec, scan.select(&counts, None));
            asked.push(query(format!("decimals-{number}"), "see how the events write decimals", statement));
        }
        let replies = questions.ask_all(asked)?;
        let is_seen = |column: String| replies.iter().flat_map(Reply::rows).any(|row| row.number(&column) > 0);
        Ok((0..names.len()).map(|at| [is_seen(format!("strings_{at}")), is_seen(format!("numbers_{at}"))]).collect())
    }

    /// Each row also has the `path` of a file that shows it.
    fn distinct(
        &self,
        questions: &mut Questions,
        id: &str,
        items: impl Fn(&dyn Fn(Select) -> String) -> Vec<(String, String)>,
    ) -> Asked<Vec<Reply>> {
        let (reader, mut asked) = (self.source.reader.as_ref(), Vec::new());
        for (number, file_set) in reader.file_sets(self.facts).iter().enumerate() {
            let (scan, layout) = (reader.scan(questions, file_set), roughly(file_set.layout));
            let (mut inner, mut names) = (vec![aliased(&scan.file, "in_file")], Vec::new());
            for (name, value) in items(&|select| json_at(reader, &layout, select)) {
                inner.push(aliased(&value, &name));
                names.push(name);
            }
            let sql = format!(
                "{}\nFROM {}\n{}\n{}\nLIMIT {}",
                clause("SELECT", &[&names[..], &["MIN(in_file) AS path".into()]].concat()),
                subquery(&scan.select(&inner, None)),
                clause("GROUP BY", &names),
                clause("ORDER BY", &names),
                MAX_VARIETIES + 1
            );
            asked.push(query(format!("{id}-{number}"), "see what the events hold", scan.statement(self.spec, sql)));
        }
        let replies = questions.ask_all(asked)?;
        if replies.iter().any(|reply| reply.rows().count() > MAX_VARIETIES) {
            let message = format!("the events have more than {MAX_VARIETIES} different shapes");
            return Err(Refusal::data(message, "load fewer files at a time, and of one table").into());
        }
        Ok(replies)
    }
}
