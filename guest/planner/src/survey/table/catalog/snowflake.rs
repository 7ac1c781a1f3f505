//! What Snowflake's catalog says of the table. Once it has been loaded, that takes one query.

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::questions::{Question, Tolerated};

use super::Catalogued;
use super::definition::{self, Definition};
use crate::ask::questions::{Asked, Questions, Reply, ReplyRow, probe, query};
use crate::decide::guards::preconditions::only_rows;
use crate::spec::Spec;
use crate::spec::source::Stage;
use crate::sql::names::{ObjectName, quote};
use crate::sql::pretty::{aliased, any, case, clause, list};
use crate::sql::{Snowflake, Sql};
use crate::stored::facts::{Facts, LiveColumn, LiveTag, TableFacts};
use crate::stored::journal::{self, HeldJournal};
use crate::stored::turn::{self, Turn};
use crate::stored::{change_state, erased, ledger};

const LACKS_PRIVILEGE: &str = "003001";

/// A query whose rows are stacked with those of others. Each gives its kind as `item`, and text in these columns.
struct Items {
    kind: &'static str,
    values: Vec<(&'static str, String)>,
    from: String,
}

const COLUMNS: [&str; 7] = ["name", "kind", "id", "content", "tag_database", "tag_schema", "tag_name"];

pub(crate) fn survey(spec: &Spec, questions: &mut Questions, facts: &mut Facts) -> Asked<Catalogued> {
    let turns = spec.takes_turns.then(|| turn_items(spec));
    let (tables, details) = (table_items(spec), detail_items(spec));
    let all: Vec<&Items> = turns.iter().chain([&tables]).chain(&details).collect();
    let mut replies = vec![questions.ask(stacked(spec, "table", "read the table's definition", &all))?];
    let lists_turns =
        |replies: &[Reply]| items(replies, "table").any(|row| row.text("name") == turn::table(spec).name.as_str());
    let mut is_whole = !replies[0].failed();
    if !is_whole && turns.is_some() {
        // Before its first load a table has no turn, which is as good as the turn 0.
        replies = vec![questions.ask(stacked(spec, "turnless", "read the table's definition", &all[1..]))?];
        is_whole = !replies[0].failed() && !lists_turns(&replies);
    }
    if !is_whole {
        // The turn comes first, so that whatever changes after it has been read makes this load lose it. Another load may
        // create it between the two.
        for round in 1..=2 {
            replies.clear();
            replies.extend(
                turns
                    .as_ref()
                    .map(|own| questions.ask(stacked(spec, &format!("turn-{round}"), "read the table's turn", &[own])))
                    .transpose()?,
            );
            replies.push(questions.ask(stacked(spec, &format!("tables-{round}"), "look for the table", &[&tables]))?);
            if !(replies[0].failed() && lists_turns(&replies)) {
                break;
            }
        }
    }
    let listed = |replies: &[Reply], name: &ObjectName| {
        // A temporary table hides another of its name.
        let own = items(replies, "table").filter(|row| row.text("name") == name.name.as_str());
        let row = own.max_by_key(|row| row.text("kind") == "temporary table")?;
        Some(["kind", "id", "content"].map(|column| row.text(column).to_owned()))
    };
    let own = listed(&replies, &spec.table);
    if let Some([kind, ..]) =
        own.as_ref().filter(|[kind, ..]| !["base table", "temporary table"].contains(&kind.as_str()))
    {
        let message = format!("{} is not a standard table: it is of the kind \"{kind}\"", spec.table);
        return Err(Refusal::data(message, "load into a standard table, and fill this one from that")
            .at(&["table"])
            .into());
    }
    let describe = probe(spec.sql, "columns", "read the table's columns", format!("DESC TABLE {}", spec.table.sql()));
    let mut table = TableFacts::default();
    if own.is_none() && questions.ask(describe.clone())?.failed() {
        table = locate(spec, questions)?;
        table.inherits_tags = !table.schema_missing && schema_has_tags(spec, questions)?;
    } else {
        if !is_whole {
            let details: Vec<&Items> = details.iter().collect();
            replies.push(questions.ask(stacked(spec, "details", "read the table's tags and policies", &details))?);
        }
        let ddl = items(&replies, "ddl").next().map(|row| row.text("content"));
        let defined = definition::of_table(ddl.unwrap_or_default());
        let described = if defined.is_unusual { Some(questions.ask(describe)?) } else { None };
        if spec.recreate && (defined.has_unseen_tags || defined.columns.iter().any(|own| own.has_unseen_tags)) {
            let message = format!("creating {} anew would drop tags that this role may not see", spec.table);
            let advice = format!("load with a role that may apply every tag, or {}", only_rows());
            return Err(Refusal::data(message, advice).at(&["recreate"]).into());
        }
        table.tags = tags_in(items(&replies, "tag"));
        table.inherits_tags = ddl.is_none() || defined.has_unseen_tags || items(&replies, "inherited").next().is_some();
        table.is_temporary = defined.is_temporary || own.as_ref().is_some_and(|[kind, ..]| kind == "temporary table");
        table.comment = own.as_ref().map(|[.., comment]| comment.clone()).filter(|comment| !comment.is_empty());
        add_definition(&mut table, defined, described.as_ref());
        if spec.enable_schema_evolution.is_some() || spec.recreate {
            table.enable_schema_evolution = evolution_option(spec, questions)?;
        }
    }
    let created = own.map(|[_, id, _]| id);
    if spec.takes_turns && !table.is_temporary && lists_turns(&replies) {
        facts.turn = Some(read_turn(spec, &replies, created.as_deref())?);
    }
    facts.remembered.has_table =
        !table.is_temporary && listed(&replies, &change_state::table(spec, &spec.table)).is_some();
    let has_ledger = listed(&replies, &ledger::table(spec, &table)).is_some();
    let has_erased = listed(&replies, &erased::table(spec, &spec.table)).is_some();
    if !table.is_temporary {
        facts.journal = HeldJournal::find(spec, |own| listed(&replies, own).map(|[.., comment]| comment))?;
    }
    if let [stage] = items(&replies, "stage").collect::<Vec<_>>()[..] {
        facts.stage_url = stage.get("content").map(String::from);
    }
    facts.table = table;
    Ok(Catalogued { created, has_ledger, has_erased })
}

pub(crate) fn locate(spec: &Spec, questions: &mut Questions) -> Asked<TableFacts> {
    let mut table = TableFacts::default();
    if let Some(schema) = spec.table.schema_sql() {
        let question = probe(spec.sql, "schema", "look for the schema", format!("DESC SCHEMA {schema}"));
        table.schema_missing = questions.ask(question)?.failed();
    }
    Ok(table)
}

fn stacked(spec: &Spec, id: &str, purpose: &str, all: &[&Items]) -> Question {
    let mut question = probe(spec.sql, id, purpose, stack(all));
    question.tolerates.push(Tolerated::Code(LACKS_PRIVILEGE.into()));
    question
}

fn stack(all: &[&Items]) -> String {
    let select = |Items { kind, values, from }: &&Items| {
        let mut items = vec![format!("'{kind}' AS item")];
        for column in COLUMNS {
            let value = values.iter().find(|(name, _)| *name == column).map_or("NULL", |(_, value)| value);
            items.push(aliased(value, column));
        }
        format!("{}\n{from}", clause("SELECT", &items)).trim_end().to_owned()
    };
    all.iter().map(select).collect::<Vec<_>>().join("\nUNION ALL\n")
}

fn items<'r>(replies: &'r [Reply], kind: &'r str) -> impl Iterator<Item = ReplyRow<'r>> {
    replies.iter().flat_map(Reply::rows).filter(move |row| row.text("item") == kind)
}

fn turn_items(spec: &Spec) -> Items {
    let values = [("name", "TO_VARCHAR(turn)"), ("kind", "TO_VARCHAR(format_version)"), ("id", "plain_table")];
    Items {
        kind: "turn",
        values: values.map(|(name, value)| (name, value.into())).into(),
        from: format!("FROM {}", turn::table(spec).sql()),
    }
}

fn read_turn(spec: &Spec, replies: &[Reply], created: Option<&str>) -> Result<Turn, Refusal> {
    let (table, rows) = (turn::table(spec), items(replies, "turn").collect::<Vec<_>>());
    let [row] = rows[..] else {
        let advice = format!("let the role read and update it; if it has been edited, run DROP TABLE {}", table.sql());
        return Err(Refusal::data(format!("{table} does not show this role its one row"), advice));
    };
    if row.number("kind") != turn::FORMAT_VERSION {
        let message = format!("{table} was written in a format that this snowplan does not know, or is masked");
        return Err(Refusal::data(message, "upgrade snowplan, or exempt the role from the schema's masking policies"));
    }
    let is_copy = |row: &ReplyRow| row.text("name").starts_with(&turn::copy_prefix(spec));
    let mut copies: Vec<String> = items(replies, "table").filter(is_copy).map(|row| row.text("name").into()).collect();
    copies.sort();
    Ok(Turn { number: row.number("name"), is_plain: created.is_some() && row.get("id") == created, copies })
}

/// The table, and those of snowplan's own that concern it.
fn table_items(spec: &Spec) -> Items {
    let [rows, undo] = journal::tables(spec, &spec.table);
    let (memory, erased) = (change_state::table(spec, &spec.table), erased::table(spec, &spec.table));
    let side_tables = [turn::table(spec), memory, ledger::table(spec, &TableFacts::default()), rows, undo, erased];
    let names: Vec<String> =
        side_tables.iter().chain([&spec.table]).map(|own| Snowflake.literal(own.name.as_str())).collect();
    let is_copy = format!("STARTSWITH(table_name, {})", Snowflake.literal(&turn::copy_prefix(spec)));
    let kinds = ["iceberg", "hybrid", "dynamic"].map(|kind| (format!("is_{kind} = 'YES'"), format!("'{kind} table'")));
    let values = vec![
        ("name", "table_name".into()),
        ("kind", case(None, &kinds, Some("LOWER(table_type)"))),
        ("id", Snowflake.utc_text("created")),
        ("content", "comment".into()),
    ];
    let wanted = any(&[format!("table_name IN {}", list(&names)), is_copy]);
    Items { kind: "table", values, from: format!("{} AND {wanted}", Snowflake::tables_beside(&spec.table)) }
}

fn detail_items(spec: &Spec) -> Vec<Items> {
    let ddl = format!("GET_DDL('TABLE', {})", Snowflake.literal(&spec.table.sql()));
    let inherited = tags_of(spec, "TAG_REFERENCES", "level <> 'TABLE'");
    let mut all = vec![
        Items { kind: "ddl", values: vec![("content", ddl)], from: String::new() },
        Items { kind: "inherited", values: Vec::new(), from: inherited },
    ];
    all.extend(tag_items(spec));
    if let Some(Stage::Named(stage)) = spec.source.stage() {
        let schema = stage.schema().map_or("CURRENT_SCHEMA()".into(), |schema| Snowflake.literal(schema.as_str()));
        let (view, name) = (stage.information_schema("STAGES"), Snowflake.literal(stage.name.as_str()));
        let from = format!("FROM {view}\nWHERE stage_schema = {schema} AND stage_name = {name}");
        all.push(Items { kind: "stage", values: vec![("content", "stage_url".into())], from });
    }
    all
}

/// Both functions also list inherited tags, which belong to the schema or database.
fn tag_items(spec: &Spec) -> [Items; 2] {
    [("column_name", "TAG_REFERENCES_ALL_COLUMNS", "COLUMN"), ("NULL", "TAG_REFERENCES", "TABLE")].map(
        |(column, function, level)| {
            let mut values =
                vec![("name", column.into()), ("kind", "apply_method".into()), ("content", "tag_value".into())];
            values.extend(COLUMNS[4..].iter().map(|name| (*name, (*name).to_owned())));
            Items { kind: "tag", values, from: tags_of(spec, function, &format!("level = '{level}'")) }
        },
    )
}

fn tags_of(spec: &Spec, function: &str, condition: &str) -> String {
    let (function, table) = (spec.table.information_schema(function), Snowflake.literal(&spec.table.sql()));
    format!("FROM TABLE({function}({table}, 'table'))\nWHERE {condition}")
}

pub(crate) fn tags(spec: &Spec, questions: &mut Questions) -> Asked<Vec<LiveTag>> {
    let sql = stack(&tag_items(spec).each_ref());
    Ok(tags_in(questions.ask(query("tags", "read the table's tags", sql))?.rows()))
}

fn tags_in<'r>(rows: impl Iterator<Item = ReplyRow<'r>>) -> Vec<LiveTag> {
    let tag = |row: ReplyRow| LiveTag {
        column: row.get("name").map(String::from),
        tag: ["tag_database", "tag_schema", "tag_name"].map(|part| row.text(part).into()),
        value: row.text("content").into(),
        manual: matches!(row.text("kind"), "MANUAL" | "NONE" | ""),
    };
    let mut tags: Vec<LiveTag> = rows.map(tag).collect();
    tags.sort();
    tags
}

/// A new table would inherit them.
fn schema_has_tags(spec: &Spec, questions: &mut Questions) -> Asked<bool> {
    let mut schema = spec.table.schema_sql();
    if schema.is_none() {
        let current =
            questions.ask(query("current", "note the current schema", "SELECT CURRENT_SCHEMA()".to_owned()))?;
        schema = current.rows().next().and_then(|row| row.at(0)).map(quote);
    }
    let Some(schema) = schema else { return Ok(false) };
    let function = spec.table.information_schema("TAG_REFERENCES");
    let from = format!("FROM TABLE({function}({}, 'schema'))", Snowflake.literal(&schema));
    let tags = Items { kind: "inherited", values: Vec::new(), from };
    Ok(questions.ask(stacked(spec, "schema-tags", "read the schema's tags", &[&tags]))?.rows().next().is_some())
}

/// `described` is the answer to `DESC TABLE`, if the definition alone does not do.
fn add_definition(table: &mut TableFacts, defined: Definition, described: Option<&Reply>) {
    let Definition { mut columns, primary_key, policies, has_row_policy, row_policy, has_other_policies, .. } = defined;
    if let Some(described) = described {
        let protected = std::mem::take(&mut columns);
        for column in described.rows().map(column) {
            let own = protected.iter().find(|own| own.name == column.name);
            let policy = own.and_then(|own| own.policy.clone()).or(column.policy.clone());
            columns.push(LiveColumn { policy, has_unseen_tags: own.is_some_and(|own| own.has_unseen_tags), ..column });
        }
    }
    (table.columns, table.primary_key, table.policies) = (Some(columns), primary_key, policies);
    (table.has_row_policy, table.row_policy, table.has_other_policies) =
        (has_row_policy, row_policy, has_other_policies);
}

/// A row of `DESC TABLE`.
pub(crate) fn column(row: ReplyRow) -> LiveColumn {
    let (data_type, collation) = match row.text("type").split_once(" COLLATE ") {
        Some((data_type, collation)) => (data_type, Some(collation.trim_matches('\'').to_owned())),
        None => (row.text("type"), None),
    };
    let filled = |column: &str| row.get(column).filter(|text| !text.is_empty());
    LiveColumn {
        name: row.text("name").into(),
        data_type: data_type.into(),
        collation,
        generated: filled("expression").is_some(),
        has_default: filled("default").or(filled("expression")).is_some(),
        default: filled("default").filter(|default| !default.starts_with("IDENTITY")).map(String::from),
        policy: filled("policy name").map(String::from),
        ..LiveColumn::default()
    }
}

fn evolution_option(spec: &Spec, questions: &mut Questions) -> Asked<Option<bool>> {
    let shown = show_table(spec, questions)?;
    let row = shown.rows().find(|row| row.text("name") == spec.table.name.as_str());
    Ok(row.map(|row| matches!(row.text("enable_schema_evolution"), "Y" | "true")))
}

/// May list other tables too.
pub(crate) fn show_table(spec: &Spec, questions: &mut Questions) -> Asked<Reply> {
    let name = spec.table.name.as_str();
    // LIKE ignores case and has wildcards, so it only narrows the list.
    let like = Snowflake.literal(&name.replace('\\', "_"));
    let schema = spec.table.schema_sql().map_or(String::new(), |schema| format!(" {schema}"));
    let sql = format!("SHOW TABLES LIKE {like} IN SCHEMA{schema}");
    questions.ask(query("options", "read the table's options", sql))
}
