pub(crate) mod numbers;

use snowplan_model::Dialect;

use super::date_format::DateFormat;
use super::names::{ObjectName, quote};
use super::pretty::{case, continued, subquery};
use super::types::{ColumnType, Shape, Zone};
use super::{Abilities, FALSE_WORDS, Precise, Sql, TRUE_WORDS, Write, escape_regex};

pub(crate) struct DuckDb;

const INTEGERS: [(u8, &str); 5] = [(8, "TINYINT"), (16, "SMALLINT"), (32, "INTEGER"), (64, "BIGINT"), (128, "HUGEINT")];

const ABILITIES: Abilities = Abilities {
    ddl_commits: false,
    has_row_ids: true,
    has_bit_strings: true,
    has_enums: true,
    has_tags: false,
    has_backslash_escapes: false,
    writes_lock_tables: false,
    has_roles: false,
    has_evolution_option: false,
    prunes_by_range: false,
    overwrites: false,
    defines_while_selecting: false,
    retypes_columns: true,
    stores_lengths: false,
    inherits_collation: false,
    compares_any_type: true,
    ignores_case: true,
    is_embedded: true,
    keeps_temporaries_in_schemas: false,
    enters_new_schemas: false,
    fast_decimal_digits: Some(18),
    keeps_json_numbers: true,
    has_far_nanoseconds: false,
    advised_bytes: usize::MAX,
    // Row ids break ties, so they must follow the order of the records.
    required_setting: Some("current_setting('preserve_insertion_order')"),
    missing_codes: &["Catalog"],
    // Only a load into another table can get in the way, by creating the same thing.
    conflict_codes: &["TransactionContext"],
    unknown_column_codes: &[],
    alter_advice: "DuckDB cannot alter a column that an index, a constraint or another table depends on; alter it by \
                   hand",
    reading_advice: "mend the file, or say how it is written with format, delimiter, encoding or skip_lines in [source]",
};

impl Sql for DuckDb {
    fn dialect(&self) -> Dialect {
        Dialect::DuckDb
    }

    fn abilities(&self) -> &'static Abilities {
        &ABILITIES
    }

    fn count_column(&self, _write: Write) -> &'static str {
        "Count"
    }

    fn creation_time(&self, _table: &ObjectName) -> Option<String> {
        None
    }

    fn stored_rows(&self, _table: &ObjectName) -> Option<String> {
        None
    }

    fn digest(&self, text: &str) -> String {
        format!("CAST('0x' || left(md5({text}), 15) AS BIGINT)")
    }

    fn replace_all(&self, text: &str, pattern: &str, replacement: &str) -> String {
        format!("regexp_replace({text}, {}, {}, 'g')", self.literal(pattern), self.literal(replacement))
    }

    /// Only texts that differ are taken apart. That reads numbers as doubles, so long ones are compared as written.
    fn json_differs(&self, [one, other]: &[String; 2]) -> Option<String> {
        let [nodes, other_nodes] = [one, other].map(|value| {
            let tree = format!("json_tree(CASE WHEN {one} <> {other} THEN {value} END)");
            subquery(&format!("SELECT list_sort(list([fullkey, type, CAST(atom AS VARCHAR)]))\nFROM {tree}"))
        });
        let [long, other_long] =
            [one, other].map(|value| format!("list_sort(regexp_extract_all({value}, '[0-9.]{{16,}}'))"));
        let branches = [
            (format!("{one} IS NOT DISTINCT FROM {other}"), "FALSE".into()),
            (continued(&long, &format!("IS DISTINCT FROM {other_long}")), "TRUE".into()),
        ];
        Some(case(None, &branches, Some(&format!("{nodes} IS DISTINCT FROM {other_nodes}"))))
    }

    fn epoch_text(&self, nanos: &str) -> String {
        let (nanos, second) = (format!("CAST({nanos} AS HUGEINT)"), 1_000_000_000);
        let fraction = format!("({nanos} % {second} + {second}) % {second}");
        let whole = format!("make_timestamp(CAST(({nanos} - {fraction}) // 1000 AS BIGINT))");
        continued(
            &format!("strftime({whole}, '%Y-%m-%d %H:%M:%S.')"),
            &format!("|| lpad(CAST({fraction} AS VARCHAR), 9, '0')"),
        )
    }

    fn utc_text(&self, value: &str) -> String {
        format!("strftime(make_timestamp(epoch_us({value})), '%Y-%m-%d %H:%M:%S.%g')")
    }

    fn spell(&self, name: &str) -> String {
        name.into()
    }

    fn literal(&self, content: &str) -> String {
        let quoted = format!("'{}'", content.replace('\'', "''"));
        // A NUL would end the statement early.
        if content.contains('\0') { format!("({})", quoted.replace('\0', "' || chr(0) || '")) } else { quoted }
    }

    fn parse_type(&self, name: &str) -> ColumnType {
        let unsigned = name.strip_prefix('U');
        if let Some((bits, _)) = INTEGERS.iter().find(|(_, integer)| *integer == unsigned.unwrap_or(name)) {
            return ColumnType::Integer { bits: *bits, signed: unsigned.is_none() };
        }
        let timestamp = |zone, precision| ColumnType::Timestamp { zone, precision: Some(precision) };
        match name {
            "BOOLEAN" => ColumnType::Boolean,
            "FLOAT" => ColumnType::Float { single: true },
            "DOUBLE" => ColumnType::DOUBLE,
            "VARCHAR" => ColumnType::TEXT,
            "BLOB" => ColumnType::Binary { length: None },
            "DATE" => ColumnType::Date,
            "TIME" => ColumnType::Time { precision: Some(6) },
            "TIME_NS" => ColumnType::Time { precision: Some(9) },
            "TIMESTAMP_S" => timestamp(Zone::None, 0),
            "TIMESTAMP_MS" => timestamp(Zone::None, 3),
            "TIMESTAMP" => timestamp(Zone::None, 6),
            "TIMESTAMP_NS" => timestamp(Zone::None, 9),
            "TIMESTAMP WITH TIME ZONE" => timestamp(Zone::Local, 6),
            "TIMESTAMPTZ_NS" => timestamp(Zone::Local, 9),
            "JSON" => ColumnType::Json(Shape::Any),
            _ => ColumnType::parse(name)
                .filter(|_| name.starts_with("DECIMAL("))
                .unwrap_or_else(|| ColumnType::Other(name.into())),
        }
    }

    fn type_name(&self, data_type: &ColumnType) -> String {
        match *data_type {
            ColumnType::Integer { bits, signed } => {
                let name = INTEGERS.iter().find(|integer| integer.0 == bits).map_or("HUGEINT", |integer| integer.1);
                return format!("{}{name}", if signed { "" } else { "U" });
            }
            ColumnType::Number { precision, scale } => return format!("DECIMAL({precision},{scale})"),
            ColumnType::Other(ref name) => name,
            ColumnType::Boolean => "BOOLEAN",
            ColumnType::Float { single: true } => "FLOAT",
            ColumnType::Float { single: false } => "DOUBLE",
            ColumnType::Text { .. } => "VARCHAR",
            ColumnType::Binary { .. } => "BLOB",
            ColumnType::Date => "DATE",
            ColumnType::Time { precision: Some(7..) } => "TIME_NS",
            ColumnType::Time { .. } => "TIME",
            ColumnType::Timestamp { zone: Zone::None, precision: Some(0) } => "TIMESTAMP_S",
            ColumnType::Timestamp { zone: Zone::None, precision: Some(1..=3) } => "TIMESTAMP_MS",
            ColumnType::Timestamp { zone: Zone::None, precision: Some(7..) } => "TIMESTAMP_NS",
            ColumnType::Timestamp { zone: Zone::None, .. } => "TIMESTAMP",
            ColumnType::Timestamp { precision: Some(7..), .. } => "TIMESTAMPTZ_NS",
            ColumnType::Timestamp { .. } => "TIMESTAMPTZ",
            ColumnType::Json(_) => "JSON",
        }
        .into()
    }

    fn adopt(&self, data_type: ColumnType) -> ColumnType {
        match data_type {
            ColumnType::Time { precision } => ColumnType::Time { precision: precision.or(Some(6)) },
            ColumnType::Timestamp { zone, precision } => ColumnType::Timestamp {
                zone: if zone == Zone::Offset { Zone::Local } else { zone },
                precision: precision.or(Some(6)),
            },
            other => other,
        }
    }

    fn collation(&self, name: &str) -> String {
        quote(name)
    }

    fn collate(&self, text: &str, collation: Option<&str>) -> String {
        format!("(({text}) COLLATE {})", self.collation(collation.unwrap_or("binary")))
    }

    fn matches(&self, text: &str, pattern: &str) -> String {
        continued(&format!("regexp_full_match({text},"), &format!("{})", self.literal(pattern)))
    }

    /// `TRIM` takes several times as long as this pattern, which allows the same spaces. A long `IN` list would become a
    /// join, after which the staged rows are no longer in order.
    fn by_word(&self, text: &str, words: &[String], listed: &str, other: &str) -> String {
        let words: Vec<String> = words.iter().map(|word| escape_regex(word)).collect();
        let is_listed = self.matches(text, &format!(r"\p{{Zs}}*({})\p{{Zs}}*", words.join("|")));
        case(None, &[(is_listed, listed.into())], Some(other))
    }

    fn extract(&self, text: &str, pattern: &str) -> String {
        format!("regexp_extract({text}, {})", self.literal(pattern))
    }

    fn skipping_nulls(&self, function: &str, value: &str) -> String {
        format!("{function}({value} IGNORE NULLS)")
    }

    fn bit_or(&self, value: &str) -> String {
        format!("bit_or({value})")
    }

    fn try_parse(&self, text: &str, target: &ColumnType) -> String {
        let name = self.type_name(target);
        match *target {
            // Parsed as an instant first, since a cast to TIMESTAMP would drop an offset without converting.
            ColumnType::Timestamp { zone, precision } => {
                let instant = self.type_name(&ColumnType::Timestamp { zone: Zone::Local, precision });
                let joined = format!("replace(replace(replace({text}, ' +', '+'), ' -', '-'), ' Z', 'Z')");
                let parsed = format!("TRY_CAST({joined} AS {instant})");
                if zone == Zone::None { format!("TRY_CAST({parsed} AS {name})") } else { parsed }
            }
            ColumnType::Boolean => {
                let branches = [(TRUE_WORDS, "TRUE"), (FALSE_WORDS, "FALSE")].map(|(words, truth)| {
                    (format!("LOWER({text}) IN ({})", words.map(|word| self.literal(word)).join(", ")), truth.into())
                });
                case(None, &branches, None)
            }
            ColumnType::Binary { .. } => format!("TRY(unhex({text}))"),
            ColumnType::Number { .. } | ColumnType::Integer { .. } => numbers::parse_exact(text, &name),
            _ => format!("TRY_CAST({text} AS {name})"),
        }
    }

    fn reformat_date(&self, text: &str, format: &DateFormat) -> String {
        let iso = if format.has_time() { "%Y-%m-%d %H:%M:%S" } else { "%Y-%m-%d" };
        format!("strftime(try_strptime({text}, {}), '{iso}')", self.literal(&format.strftime()))
    }

    fn to_text(&self, value: &str, data_type: &ColumnType) -> String {
        match data_type {
            ColumnType::Text { .. } => value.into(),
            ColumnType::Binary { .. } => format!("hex({value})"),
            _ => format!("CAST({value} AS VARCHAR)"),
        }
    }

    fn to_json(&self, value: &str) -> String {
        format!("CAST(to_json({value}) AS VARCHAR)")
    }

    fn serialized(&self, json: &str) -> String {
        format!("CAST({json} AS VARCHAR)")
    }

    fn sha256(&self, text: &str) -> String {
        format!("sha256({text})")
    }

    /// JSON stays text, because DuckDB's JSON functions round long numbers whenever they parse it.
    fn json_type(&self) -> &'static str {
        "VARCHAR"
    }

    fn json_text(&self, json: &str, _precise: Precise) -> String {
        let unquoted = (self.json_is_string(json), format!("json_extract_string({json}, '$')"));
        case(None, &[unquoted], Some(&format!("NULLIF({json}, 'null')")))
    }

    fn json_decimal(&self, json: &str) -> String {
        self.json_text(json, Precise::EVERYTHING)
    }

    fn unquoted(&self, text: &str) -> String {
        self.json_text(text, Precise::EVERYTHING)
    }

    fn json_is_string(&self, json: &str) -> String {
        format!("starts_with({json}, '\"')")
    }

    fn json_is(&self, json: &str, shape: Shape) -> String {
        match shape {
            Shape::Any => format!("left({json}, 1) IN ('{{', '[')"),
            Shape::Object => format!("starts_with({json}, '{{')"),
            Shape::Array => format!("starts_with({json}, '[')"),
        }
    }

    fn json_keys(&self, json: &str) -> String {
        case(None, &[(self.json_is(json, Shape::Object), self.to_json(&format!("json_keys({json})")))], None)
    }

    fn json_value(&self, json: &str, _shape: Shape) -> String {
        format!("CAST(NULLIF({json}, 'null') AS JSON)")
    }

    fn staged_json(&self, column: &str) -> String {
        format!("ltrim({}, ' ' || chr(9) || chr(10) || chr(13))", self.serialized(column))
    }

    fn json_null(&self) -> &'static str {
        "'null'"
    }

    fn try_parse_json(&self, text: &str) -> String {
        format!("CASE WHEN json_valid({text}) THEN {text} END")
    }
}
