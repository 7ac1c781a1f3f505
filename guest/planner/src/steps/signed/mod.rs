//! Relations of signed rows: -1 for a row that is removed, and 1 for one that is added. A journal is one, and so is the
//! difference between any two tables. An update is a row of each sign.

pub(crate) mod listing;

use crate::decide::row_shape::RowShape;
use crate::sql::pretty::{aliased, clause, subquery};
use crate::stored::journal::SIGN;

const NET: &str = "_snowplan_net";
const SO_FAR: &str = "_snowplan_so_far";

/// The rows of two queries, signed as those `before` and `after` a change.
pub(crate) fn between(before: &str, after: &str) -> String {
    let side = |sign: i8, rows: &str| format!("SELECT {sign} AS {SIGN}, *\nFROM {} AS side", subquery(rows));
    format!("{}\nUNION ALL\n{}", side(-1, before), side(1, after))
}

/// `signed` without the rows that cancel, each against one equal row of the other sign and the same `apart`. It has
/// the columns `kept`, and those of the shape. Say that one row is there five times:
///
/// | Sign     | -1 | -1 | 1  | 1 | 1   |
/// |----------|----|----|----|---|-----|
/// | So far   | -1 | -2 | -1 | 0 | 1   |
/// | It stays |    |    |    |   | Yes |
///
/// A removed row stays until the sum so far has reached the net sum, and an added one once that is above 0.
pub(crate) fn net(shape: &RowShape, signed: &str, apart: &[&str], kept: &[&str]) -> String {
    let equal: Vec<String> = apart.iter().map(|name| (*name).to_owned()).chain(shape.exact("")).collect();
    let sum = |end: &str| {
        let window =
            format!("{}\nORDER BY {SIGN} ROWS BETWEEN UNBOUNDED PRECEDING AND {end}", clause("PARTITION BY", &equal));
        format!("SUM({SIGN}) OVER {}", subquery(&window))
    };
    let sums = ["*".into(), aliased(&sum("UNBOUNDED FOLLOWING"), NET), aliased(&sum("CURRENT ROW"), SO_FAR)];
    let stays = format!("WHERE CASE WHEN {SIGN} < 0 THEN {SO_FAR} >= {NET} ELSE {SO_FAR} > 0 END");
    select(shape, signed, &sums, kept, &stays)
}

/// [`net`], but a key's rows cancel only if all do. An undo can then tell the rows that a key should have.
pub(crate) fn changed(shape: &RowShape, signed: &str) -> String {
    if shape.keys.is_empty() {
        return net(shape, signed, &[], &[SIGN]);
    }
    let sum = format!("SUM({SIGN}) OVER {}", subquery(&clause("PARTITION BY", &shape.exact(""))));
    let stays = format!("QUALIFY MAX(ABS({NET})) OVER {} > 0", subquery(&clause("PARTITION BY", &shape.identity(""))));
    select(shape, signed, &["*".into(), aliased(&sum, NET)], &[SIGN], &stays)
}

fn select(shape: &RowShape, signed: &str, sums: &[String], kept: &[&str], stays: &str) -> String {
    let summed = format!("{}\nFROM {} AS signed", clause("SELECT", sums), subquery(signed));
    let items: Vec<String> = kept.iter().map(|name| (*name).to_owned()).chain(shape.names()).collect();
    format!("{}\nFROM {} AS summed\n{stays}", clause("SELECT", &items), subquery(&summed))
}
