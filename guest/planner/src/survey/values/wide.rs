//! The profile of many columns. A query that spelled out each one's patterns would pass the size that Snowflake
//! advises for a statement, so this one gives each value a row, and measures alike the columns that are alike.

use super::probes::{ColumnProbe, Measures};
use crate::sources::scan::Scan;
use crate::spec::Spec;
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, clause, count_where, list, subquery};
use crate::values::convert::Raw;

/// Up to this many columns, each is measured by itself, which is quicker.
const MOST_SPELLED_OUT: usize = 100;

/// Gives what [`super::probes::query`] does. None if that one will do.
pub(crate) fn query(spec: &Spec, scan: &Scan, is_filled: Option<String>, probes: &[ColumnProbe]) -> Option<String> {
    let is_written = |probe: &ColumnProbe| matches!(probe.slot.raw, Raw::Text | Raw::Json { .. });
    if spec.abilities().is_embedded || probes.len() <= MOST_SPELLED_OUT || !probes.iter().all(is_written) {
        return None;
    }
    // Each kind of column: its SQL under a neutral name, and the probes that have it.
    let mut kinds: Vec<(String, Vec<usize>)> = Vec::new();
    for (number, probe) in probes.iter().enumerate() {
        let mut alone = Measures::avoiding(&[]);
        alone.add(spec.sql, probe, "alike", &format!("{:?}", probe.slot.raw), 0);
        let shape = alone.select(|raws| Layers::over(raws.concat()), Vec::new(), "");
        match kinds.iter_mut().find(|(known, _)| *known == shape) {
            Some((_, members)) => members.push(number),
            None => kinds.push((shape, vec![number])),
        }
    }

    let mut measures = Measures::avoiding(&[]);
    let mut results = vec!["path".into(), "MAX(records) AS records".into(), "MAX(ragged) AS ragged".to_owned()];
    for (kind, (_, members)) in kinds.iter().enumerate() {
        let probe = &probes[members[0]];
        let places: Vec<String> = members.iter().map(|number| (number + 1).to_string()).collect();
        let cast = if probe.slot.raw == Raw::Text { "::VARCHAR" } else { "" };
        let value = format!("CASE WHEN cells.index IN {} THEN cells.value{cast} END", list(&places));
        for name in measures.add(spec.sql, probe, "alike", &value, kind) {
            for number in members {
                results.push(format!("MAX(IFF(place = {}, {name}_{kind}, NULL)) AS {name}_{number}", number + 1));
            }
        }
    }
    // A missing value may get no row, so a constant stands for the record.
    let values: Vec<String> = ["0".into()].into_iter().chain(probes.iter().map(|probe| probe.value.clone())).collect();
    let items = [
        aliased(&scan.file, "path"),
        aliased(&scan.flawed(), "is_ragged"),
        aliased(&format!("ARRAY_CONSTRUCT{}", list(&values)), "row_values"),
    ];
    let rows = subquery(&scan.select(&items, is_filled));
    let start = |raws: Vec<String>| {
        let own = ["lines.path", "lines.is_ragged", "cells.index AS place"].map(String::from);
        let select = clause("SELECT", &[own.to_vec(), raws].concat());
        let cells = format!("{select}\nFROM {rows} AS lines, LATERAL FLATTEN(INPUT => lines.row_values) AS cells");
        Layers::starting_with("raws", &cells)
    };
    let counts = vec!["path, place, COUNT(*) AS records".into(), aliased(&count_where("is_ragged"), "ragged")];
    let by_place = measures.select(start, counts, "GROUP BY path, place");
    Some(format!("{}\nFROM {}\nGROUP BY path", clause("SELECT", &results), subquery(&by_place)))
}
