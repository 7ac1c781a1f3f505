//! The tables that a command concerns: those of its requests, and their children.

use snowplan_model::protocol::{Context, Refusal};

use super::Subject;
use crate::plan::group::{self, blame};
use crate::spec::Spec;
use crate::steps::part::Part;

/// Where a table stands among them.
#[derive(Clone)]
pub(super) struct FamilyPlace {
    /// The index of its first request, and how many requests load it.
    pub(super) request: usize,
    pub(super) loads: usize,
    /// The names of its descendants, whether or not they exist.
    pub(super) children: Vec<String>,
    /// Of a child: the number of the request's own table.
    pub(super) root: Option<usize>,
    /// Of a child: each key of that table, and its own column that repeats it.
    pub(super) links: Vec<(String, String)>,
}

/// The requests' own come first.
pub(super) fn tables(context: &Context, requests: &[String]) -> Result<Vec<(FamilyPlace, Spec)>, Refusal> {
    let (mut tables, mut children): (Vec<(FamilyPlace, Spec)>, _) = (Vec::new(), Vec::new());
    for (at, request) in requests.iter().enumerate() {
        let mut spec = Spec::parse(&context.of_load(at, requests.len()), request).map_err(blame(at))?;
        let known = tables.iter().position(|(_, own)| group::may_be_one(&own.table, &spec.table));
        let names: Vec<String> = spec.family().iter().skip(1).map(|own| own.table.to_string()).collect();
        children.extend(spec.children.drain(..).map(|child| (known.unwrap_or(tables.len()), child.spec)));
        match known {
            Some(known) => {
                tables[known].0.loads += 1;
                tables[known].0.children.extend(names);
            }
            None => tables
                .push((FamilyPlace { request: at, loads: 1, children: names, root: None, links: Vec::new() }, spec)),
        }
    }
    children.reverse();
    while let Some((parent, mut spec)) = children.pop() {
        let Some(own) = spec.parent.clone().filter(|_| tables.iter().all(|(_, own)| own.table != spec.table)) else {
            continue;
        };
        let above = &tables[parent].0;
        let of_root = |name: &String| match above.root {
            None => Some(name.clone()),
            Some(_) => above.links.iter().find(|(_, own)| own == name).map(|(key, _)| key.clone()),
        };
        let links = own.links.iter().filter_map(|link| Some((of_root(&link.of)?, link.name.clone()))).collect();
        let place = FamilyPlace { root: above.root.or(Some(parent)), links, ..above.clone() };
        children.extend(spec.children.drain(..).rev().map(|child| (tables.len(), child.spec)));
        spec.keys = if own.is_keyed { spec.own_columns() } else { Vec::new() };
        tables.push((place, spec));
    }
    // What a request says of its one load must not refuse the survey.
    Ok(tables
        .into_iter()
        .map(|(place, spec)| (place, Spec { create_table: true, marks_loaded: false, recreate: false, ..spec }))
        .collect())
}

pub(super) fn roots<'t>(tables: &'t [Subject<'t>]) -> &'t [Subject<'t>] {
    &tables[..tables.iter().take_while(|own| own.place.root.is_none()).count()]
}

pub(super) fn descendants<'t>(tables: &'t [Subject<'t>], root: &Subject) -> Vec<&'t Subject<'t>> {
    tables.iter().filter(|own| own.place.root == Some(root.number)).collect()
}

/// Puts each child's steps after those of its request's own table, as a load has them, so that the two never wait for each other.
pub(super) fn join<'t>(parts: Vec<(&'t Subject<'t>, Part)>) -> Vec<(&'t Subject<'t>, Part)> {
    let mut joined: Vec<(&Subject, Part)> = Vec::new();
    for (table, part) in parts {
        match joined.iter_mut().find(|(own, _)| table.place.root == Some(own.number)) {
            Some((_, root)) => root.adopt(&table.table.target.name, part),
            None => joined.push((table, part)),
        }
    }
    joined
}
