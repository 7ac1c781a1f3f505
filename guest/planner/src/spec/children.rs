//! The request's `[[children]]`. Each is a load of its own, which appends the items of arrays.

use std::collections::BTreeSet;

use snowplan_model::protocol::{Context, Refusal};
use snowplan_model::request::{Child, Column, Request, Source};

use super::Spec;
use super::columns::Tags;
use super::select::{Segment, Select};
use crate::base::advice;
use crate::base::limits::{CHILD_LEVELS, CHILDREN};
use crate::sql::names::ObjectName;

/// The column that has an item's place in its array, from 0.
pub(crate) const INDEX: &str = "_index";

pub(crate) struct ChildSpec {
    /// The parent's column that holds the arrays.
    pub(crate) column: String,
    /// The way to them from a record, unless they are a field or the request says what fills that column.
    pub(super) path: Vec<String>,
    pub(crate) spec: Spec,
}

/// What a child takes from its parent.
#[derive(Clone)]
pub(crate) struct Parentage {
    /// The parent's keys, and then the start of its version if it has one.
    pub(crate) links: Vec<Link>,
    /// No two of the parent's rows have the same links.
    pub(crate) is_keyed: bool,
    /// Those of the array, which every column that an item fills gets.
    pub(crate) tags: Tags,
    /// Of the first parent's source.
    pub(crate) is_local: bool,
    pub(super) stage: Option<ObjectName>,
    /// 1 for a child of the request's own table.
    pub(crate) level: usize,
}

/// A child's column that repeats one of its parent's.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) name: String,
    pub(crate) of: String,
}

impl Spec {
    /// Validates the children, and declares their arrays in `request`, with the tags of all that those hold.
    pub(super) fn take_children(&self, context: &Context, request: &mut Request) -> Result<Vec<ChildSpec>, Refusal> {
        let given = std::mem::take(&mut request.children);
        self.check_parenthood(request, &given).map_err(|refusal| refusal.at(&["children"]))?;
        let mut children = Vec::new();
        for (at, child) in given.iter().enumerate() {
            children.push(self.child(context, request, child).map_err(|refusal| of_child(refusal, at))?);
        }
        let mut names = BTreeSet::new();
        let family = [self].into_iter().chain(children.iter().flat_map(|child| child.spec.family()));
        if let Some(twice) = family.into_iter().find(|own| !names.insert(own.table.name.as_str().to_lowercase())) {
            let message = format!("{} is named twice among a table and its children", twice.table);
            return Err(Refusal::request(message, "give each a name of its own").at(&["children"]));
        }
        for (child, given) in children.iter().zip(&given) {
            let is_its = |name: &&String| self.fold(name) == self.fold(&child.column);
            let name = request.columns.keys().find(is_its).unwrap_or(&child.column).clone();
            let column = request.columns.entry(name).or_default();
            for (tag, value) in tags_within(given) {
                column.tags.entry(tag.clone()).or_insert_with(|| value.clone());
            }
        }
        Ok(children)
    }

    pub(super) fn mark_arrays(&mut self, children: &[ChildSpec]) {
        for child in children {
            let at = self.columns.iter().position(|own| self.fold(&own.name) == self.fold(&child.column));
            at.into_iter().for_each(|at| self.columns[at].items_at = Some(child.path.clone()));
        }
        self.embedded.iter_mut().for_each(|embedded| embedded.mark_arrays(children));
    }

    fn check_parenthood(&self, request: &Request, children: &[Child]) -> Result<(), Refusal> {
        let refuse = |message: String, advice: String| Err(Refusal::request(message, advice));
        match &self.parent {
            _ if children.is_empty() => Ok(()),
            _ if children.len() > CHILDREN => {
                refuse(format!("a table has at most {CHILDREN} children"), "leave some arrays as JSON".into())
            }
            Some(own) if own.level == CHILD_LEVELS => {
                refuse(format!("children go at most {CHILD_LEVELS} levels deep"), "leave the deeper arrays as JSON".into())
            }
            None if request.primary_keys.is_empty() => refuse(
                "a child's rows name their parent by its key, and there is none".into(),
                format!("list its columns in primary_keys; to keep every row all the same, also {}", advice::set(&[], "mode", "append")),
            ),
            None if self.recreate => refuse(
                "recreate cannot share a transaction with children".into(),
                "for the one load that changes the types remove [[children]] and drop their tables, which the next load fills again".into(),
            ),
            Some(_) | None => Ok(()),
        }
    }

    fn child(&self, context: &Context, request: &Request, child: &Child) -> Result<ChildSpec, Refusal> {
        let (column, path) = self.array(&child.from).map_err(|refusal| refusal.at(&["from"]))?;
        let links = self.links(request);
        let mut own = as_request(request, child);
        own.table = self.child_table(&child.table).map_err(|refusal| refusal.at(&["table"]))?.sql();
        for (name, column) in &child.columns {
            let is_own =
                links.iter().map(|link| link.name.as_str()).chain([INDEX]).any(|own| self.fold(own) == self.fold(name));
            check_column(name, column, is_own).map_err(|refusal| refusal.at(&["columns", name]))?;
        }
        for link in &links {
            let key = request.columns.iter().find(|(name, _)| self.fold(name) == self.fold(&link.of));
            let mut column = Column::default();
            column.was = key.and_then(|(_, key)| Some(self.link_name(key.was.as_ref()?)));
            column.tags = key.map(|(_, key)| key.tags.clone()).unwrap_or_default();
            own.columns.insert(link.name.clone(), column);
        }
        let declared = self.declared(&self.fold(&column)).map(|own| own.tags.clone());
        let inherited = self.parent.iter().flat_map(|own| own.tags.clone());
        let parent = Parentage {
            links,
            is_keyed: self.parent.as_ref().map_or(!self.keys.is_empty(), |own| own.is_keyed),
            tags: inherited.chain(declared.unwrap_or_default()).collect(),
            is_local: self.parent.as_ref().map_or(self.source.is_local(), |own| own.is_local),
            stage: self.source.named_stage().cloned(),
            level: self.parent.as_ref().map_or(1, |own| own.level + 1),
        };
        Ok(ChildSpec { column, path, spec: Self::of_request(context, own, Some(&parent))? })
    }

    /// The column for `from`, and the path that fills it if nothing else does.
    fn array(&self, from: &str) -> Result<(String, Vec<String>), Refusal> {
        let (mut name, mut path) = (from.to_owned(), Vec::new());
        if from.starts_with("$1") {
            let select =
                Select::parse(from).ok().filter(|own| own.field == 1 && own.cast.is_none() && !own.path.is_empty());
            let key = |segment| if let Segment::Key(key) = segment { Some(key) } else { None };
            path = select.and_then(|own| own.path.into_iter().map(key).collect()).ok_or_else(|| {
                let advice =
                    "write a path of keys such as $1:cart:items; or give a column any select, and name that column";
                Refusal::request(format!("from = {from:?} is not a path of keys"), advice)
            })?;
            name = path.join("_");
        }
        let name = self.takers(&name).first().map_or(name.clone(), |own| own.name.clone());
        match self.declared(&self.fold(&name)).and_then(|own| own.derived.as_ref()) {
            Some(super::columns::Derived::Expression(_)) => Err(Refusal::request(
                format!("{name} is an expression, whose items cannot be surveyed"),
                "give it a select",
            )),
            None if path.len() > 1 => Ok((name, path)),
            Some(_) | None => Ok((name, Vec::new())),
        }
    }

    fn child_table(&self, name: &str) -> Result<ObjectName, Refusal> {
        let named = ObjectName::parse("table", name, |name| self.sql.spell(name))?;
        let table = self.table.sibling(named.name.clone());
        let differs = |own: Option<_>, theirs| own.is_some() && own != theirs;
        if differs(named.schema(), table.schema()) || differs(named.database(), table.database()) {
            let message = format!("a child is in its parent's schema, and {named} is not");
            return Err(Refusal::request(message, "write only the table's own name"));
        }
        Ok(table)
    }

    fn links(&self, request: &Request) -> Vec<Link> {
        let mut keys = self.parent.as_ref().map_or(request.primary_keys.clone(), |_| self.own_columns());
        keys.extend(self.feed.periods.as_ref().map(|periods| periods.from.clone()));
        keys.into_iter().map(|of| Link { name: self.link_name(&of), of }).collect()
    }

    fn link_name(&self, key: &str) -> String {
        format!("{}_{}", self.table.name.as_str(), self.spell(key))
    }

    /// Of a child: its links and its index, which no item fills.
    pub(crate) fn own_columns(&self) -> Vec<String> {
        let links = |own: &Parentage| own.links.iter().map(|link| link.name.clone()).chain([INDEX.into()]).collect();
        self.parent.as_ref().map_or(Vec::new(), links)
    }

    /// Whether the load works this column out: a period, a link or an index.
    pub(crate) fn works_out(&self, key: &str) -> bool {
        self.is_period(key) || self.lists(&self.own_columns(), key)
    }

    pub(crate) fn publish_with(&mut self, tables: &[String]) {
        self.together = tables.into();
        self.children.iter_mut().for_each(|child| child.spec.publish_with(tables));
    }

    /// Itself, and then all of its descendants.
    pub(crate) fn family(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children.iter().flat_map(|child| child.spec.family())).collect()
    }
}

/// An append of JSON records, which reads and guards values as the parent does.
fn as_request(parent: &Request, child: &Child) -> Request {
    let (mut source, given) = (Source::rows([]), &parent.source);
    source.flatten = child.flatten;
    source.match_by =
        if given.match_by == snowplan_model::request::MatchBy::ExactName { given.match_by } else { source.match_by };
    (source.timezone, source.repeated_hour) = (given.timezone.clone(), given.repeated_hour);
    (source.date_format, source.decimal_separator) = (given.date_format.clone(), given.decimal_separator.clone());
    source.null_values.clone_from(&given.null_values);
    let mut own = Request::new("", source);
    super::mode::append_to(&mut own);
    (own.columns, own.children) = (child.columns.clone(), child.children.clone());
    (own.column_names, own.null_keys, own.schema_evolution) =
        (parent.column_names, parent.null_keys, parent.schema_evolution);
    (own.take_turns, own.show_values, own.journal_days) = (parent.take_turns, parent.show_values, parent.journal_days);
    (own.sync_tags, own.exact_tags, own.tag_schema) = (parent.sync_tags, parent.exact_tags, parent.tag_schema.clone());
    own.create_table = parent.create_table;
    own.tags = parent.tags.clone().into_iter().chain(child.tags.clone()).collect();
    own
}

fn check_column(name: &str, column: &Column, is_own: bool) -> Result<(), Refusal> {
    if is_own {
        let advice = "it has the type and the tags of its parent's key; another column's from can name a field that is called so";
        return Err(Refusal::request(format!("the load fills {name} by itself"), advice));
    }
    if column.expression.is_some() || column.metadata.is_some() || column.from_path.is_some() {
        let message =
            format!("{name} has an expression, metadata or from_path, and a child's values come from its items alone");
        return Err(Refusal::request(message, "use select or from; or put the column into the parent"));
    }
    Ok(())
}

/// The tags of a child's table and columns, and of its descendants'.
fn tags_within(child: &Child) -> Vec<(&String, &String)> {
    let own = child.columns.values().flat_map(|column| &column.tags).chain(&child.tags);
    own.chain(child.children.iter().flat_map(tags_within)).collect()
}

/// A child's refusal, in the terms of its parent's request.
pub(crate) fn of_child(mut refusal: Refusal, at: usize) -> Refusal {
    refusal.advice = refusal.advice.as_deref().map(within_child);
    refusal.suggestions.clear();
    if refusal.key.first().is_some_and(|key| key == "source") {
        refusal.key.remove(0);
    }
    refusal.at(&["children", &at.to_string()])
}

/// Advice for a request, as advice for one of its children.
pub(crate) fn within_child(advice: &str) -> String {
    advice.replace("under [children", "under [children.children").replace("under [columns", "under [children.columns")
}
