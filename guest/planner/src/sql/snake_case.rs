//! Names that need no quotes on either engine.

use heck::ToSnakeCase;

/// The words that Snowflake or DuckDB does not take for a column's name, or reads as something else.
const RESERVED: &str = "all alter analyse analyze and anti any array as asc asof asymmetric at authorization between binary both \
    by case cast check collate collation column concurrently connect constraint create cross current current_catalog \
    current_date current_role current_schema current_time current_timestamp current_user default deferrable delete desc \
    describe distinct do drop else end except exists false fetch following for foreign freeze from full glob grant group \
    having ilike in increment initially inner insert intersect into is isnull join lambda lateral leading left like limit \
    localtime localtimestamp minus natural not notnull null of offset on only or order outer overlaps pivot pivot_longer \
    pivot_wider placing positional primary qualify references regexp returning revoke right rlike row rows sample select \
    semi set show similar some start summarize symmetric table tablesample then to trailing trigger true try_cast union \
    unique unpack unpivot update using values variadic verbose when whenever where window with";

/// `Order Date` and `orderDate` give `order_date`, `Größe` gives `grosse`, `2024` gives `_2024`, and `Order` gives `order_`.
/// A result gives itself.
pub(crate) fn snake_case(name: &str) -> String {
    let name = name.trim();
    let ascii = deunicode::deunicode(name).replace('\'', "");
    let mut words = ascii.to_snake_case();
    // `_id` and `id` are two fields.
    let mut lead = name.len() - name.trim_start_matches('_').len();
    if words.is_empty() && lead < name.len() {
        words = match name {
            "#" => "number".into(),
            "%" => "percent".into(),
            _ => format!("column_{}", crate::base::checksum::of(name)),
        };
    }
    if words.starts_with(|c: char| c.is_ascii_digit()) {
        lead = lead.max(1);
    }
    let is_reserved = lead == 0 && RESERVED.split_ascii_whitespace().any(|word| word == words);
    format!("{}{words}{}", "_".repeat(lead), if is_reserved { "_" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::snake_case;

    #[test]
    fn names_as_people_write_them() {
        let names = [
            ("Order Date", "order_date"),
            ("orderDate", "order_date"),
            ("HTTPStatus", "http_status"),
            ("Customer's ID", "customers_id"),
            (" Price ($) ", "price"),
            ("Größe", "grosse"),
            ("Имя", "imia"),
            ("2024 Sales", "_2024_sales"),
            ("_id", "_id"),
            ("ship_to.city", "ship_to_city"),
            ("Order", "order_"),
            ("#", "number"),
        ];
        assert_eq!(names.map(|(name, _)| snake_case(name)), names.map(|(_, spelled)| spelled));
    }

    #[test]
    fn duckdb_takes_each_of_its_keywords_bare_once_it_is_spelled() {
        let duckdb = duckdb::Connection::open_in_memory().unwrap();
        let mut listing = duckdb.prepare("SELECT keyword_name FROM duckdb_keywords()").unwrap();
        let names =
            listing.query_map([], |row| row.get::<_, String>(0)).unwrap().map(|word| snake_case(&word.unwrap()));
        let is_refused = |name: &String| {
            let sql = format!("CREATE OR REPLACE TABLE t ({name} INT); INSERT INTO t VALUES (7)");
            let read = || duckdb.query_row(&format!("SELECT {name} FROM t"), [], |row| row.get::<_, i32>(0));
            duckdb.execute_batch(&sql).and_then(|()| read()).ok() != Some(7)
        };
        assert_eq!(names.filter(is_refused).collect::<Vec<_>>(), [""; 0]);
    }

    proptest::proptest! {
        #[test]
        fn a_result_is_bare_and_gives_itself(name in "\\PC{1,12}") {
            proptest::prop_assume!(!name.trim().is_empty());
            let spelled = snake_case(&name);
            assert!(regex_lite::Regex::new("^[a-z_][a-z0-9_]*$").unwrap().is_match(&spelled), "{spelled}");
            assert_eq!([snake_case(&spelled), snake_case(&spelled.to_uppercase())], [spelled.as_str(); 2]);
        }
    }
}
