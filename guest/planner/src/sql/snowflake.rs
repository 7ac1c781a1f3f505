use snowplan_model::Dialect;

use super::date_format::DateFormat;
use super::names::ObjectName;
use super::pretty::{case, continued, subquery};
use super::types::{ColumnType, MAX_DIGITS, Shape, Zone};
use super::{Abilities, Precise, Sql, Write};

pub(crate) struct Snowflake;

const WALL_CLOCK: &str = "YYYY-MM-DD HH24:MI:SS.FF9";

const ABILITIES: Abilities = Abilities {
    ddl_commits: true,
    has_row_ids: false,
    has_bit_strings: false,
    has_enums: false,
    has_tags: true,
    has_backslash_escapes: true,
    writes_lock_tables: true,
    has_roles: true,
    has_evolution_option: true,
    prunes_by_range: true,
    overwrites: true,
    defines_while_selecting: true,
    retypes_columns: false,
    stores_lengths: true,
    inherits_collation: true,
    compares_any_type: false,
    ignores_case: false,
    is_embedded: false,
    keeps_temporaries_in_schemas: true,
    enters_new_schemas: true,
    fast_decimal_digits: None,
    keeps_json_numbers: false,
    has_far_nanoseconds: true,
    advised_bytes: 1_000_000,
    required_setting: None,
    missing_codes: &["002003", "002043"],
    // A table, and a column, that exists already; a column that is wider already.
    conflict_codes: &["002002", "001430", "002108"],
    unknown_column_codes: &["000904"],
    alter_advice: "the role must own the table, and any tag must exist and be one that the role may apply",
    reading_advice: "mend the file, or say how it is written with format, delimiter or skip_lines in [source]; if it is \
                     CSV that Excel wrote on a Western Windows, set `encoding = \"WINDOWS1252\"` under [source]; \
                     Snowflake reads JSON only as UTF-8",
};

/// Of ISO 8601's offsets, only `+01:00` with no space before it is in Snowflake's `AUTO` formats after every time.
fn with_full_offset(text: &str) -> String {
    let numeric = format!("REPLACE(REPLACE({text}, 'UTC', 'Z'), 'Z', '+00')");
    continued(
        &format!("REGEXP_REPLACE(REGEXP_REPLACE({numeric},"),
        r"'(:[0-9.]+) ?([-+]..):?', '\\1\\2:'), ':$', ':00')",
    )
}

impl Snowflake {
    /// `FROM … WHERE …`, for what the catalog knows of the tables in this one's schema.
    pub(crate) fn tables_beside(table: &ObjectName) -> String {
        let schema = table.schema().map_or("CURRENT_SCHEMA()".into(), |schema| Self.literal(schema.as_str()));
        format!("FROM {}\nWHERE table_schema = {schema}", table.information_schema("TABLES"))
    }

    /// A subquery for an aggregate over the table's entry in the catalog.
    fn of_table(value: &str, table: &ObjectName) -> String {
        subquery(&format!(
            "SELECT {value}\n{} AND table_name = {}",
            Self::tables_beside(table),
            Self.literal(table.name.as_str())
        ))
    }

    /// The text of a JSON double without its sixteenth digit, which may be the double's own and not the file's.
    pub(crate) fn fifteen_digits(json: &str) -> String {
        let [digits, exponent] = [1, 2].map(|part| format!("SPLIT_PART(TO_JSON({json}), 'e', {part})"));
        let rounded = format!("TO_VARCHAR(ROUND(TRY_CAST({digits} AS NUMBER(17,15)), 14))");
        continued(&rounded, &format!("|| 'e' || {exponent}"))
    }
}

impl Sql for Snowflake {
    fn dialect(&self) -> Dialect {
        Dialect::Snowflake
    }

    fn abilities(&self) -> &'static Abilities {
        &ABILITIES
    }

    fn count_column(&self, write: Write) -> &'static str {
        match write {
            Write::Insert => "number of rows inserted",
            Write::Update => "number of rows updated",
            Write::Delete => "number of rows deleted",
        }
    }

    fn creation_time(&self, table: &ObjectName) -> Option<String> {
        Some(Self::of_table(&self.utc_text("MAX(created)"), table))
    }

    fn stored_rows(&self, table: &ObjectName) -> Option<String> {
        Some(Self::of_table("MAX(row_count)", table))
    }

    fn digest(&self, text: &str) -> String {
        format!("MD5_NUMBER_LOWER64({text})")
    }

    fn replace_all(&self, text: &str, pattern: &str, replacement: &str) -> String {
        format!("REGEXP_REPLACE({text}, {}, {})", self.literal(pattern), self.literal(replacement))
    }

    fn json_differs(&self, _values: &[String; 2]) -> Option<String> {
        None
    }

    fn epoch_text(&self, nanos: &str) -> String {
        format!("TO_VARCHAR(TO_TIMESTAMP_NTZ({nanos}, 9), '{WALL_CLOCK}')")
    }

    fn utc_text(&self, value: &str) -> String {
        format!("TO_VARCHAR(CONVERT_TIMEZONE('UTC', {value}), 'YYYY-MM-DD HH24:MI:SS.FF3')")
    }

    fn spell(&self, name: &str) -> String {
        name.to_uppercase()
    }

    /// The backslash is an escape here, so doubling quotes alone would let a value break out.
    fn literal(&self, content: &str) -> String {
        let escape = |c: char| match c {
            '\'' => "''".into(),
            '\\' => r"\\".into(),
            '\n' => r"\n".into(),
            '\r' => r"\r".into(),
            '\t' => r"\t".into(),
            c if c.is_ascii_control() => format!(r"\x{:02x}", u32::from(c)),
            c => c.to_string(),
        };
        format!("'{}'", content.chars().map(escape).collect::<String>())
    }

    fn parse_type(&self, name: &str) -> ColumnType {
        ColumnType::parse(name).map_or_else(|| ColumnType::Other(name.into()), |known| self.adopt(known))
    }

    fn type_name(&self, data_type: &ColumnType) -> String {
        data_type.to_string()
    }

    fn adopt(&self, data_type: ColumnType) -> ColumnType {
        match data_type {
            ColumnType::Integer { .. } => ColumnType::Number { precision: MAX_DIGITS, scale: 0 },
            ColumnType::Float { .. } => ColumnType::DOUBLE,
            ColumnType::Time { precision } => ColumnType::Time { precision: precision.or(Some(9)) },
            ColumnType::Timestamp { zone, precision } => {
                ColumnType::Timestamp { zone, precision: precision.or(Some(9)) }
            }
            other => other,
        }
    }

    fn collation(&self, name: &str) -> String {
        self.literal(name)
    }

    fn collate(&self, text: &str, collation: Option<&str>) -> String {
        format!("COLLATE({text}, {})", self.collation(collation.unwrap_or_default()))
    }

    fn matches(&self, text: &str, pattern: &str) -> String {
        continued(&format!("REGEXP_LIKE({text},"), &format!("{})", self.literal(pattern)))
    }

    fn by_word(&self, text: &str, words: &[String], listed: &str, other: &str) -> String {
        let branches: Vec<(String, String)> = words.iter().map(|word| (self.literal(word), listed.into())).collect();
        case(Some(&format!("TRIM({text})")), &branches, Some(other))
    }

    fn extract(&self, text: &str, pattern: &str) -> String {
        format!("REGEXP_SUBSTR({text}, {})", self.literal(pattern))
    }

    fn skipping_nulls(&self, function: &str, value: &str) -> String {
        format!("{function}({value}) IGNORE NULLS")
    }

    fn bit_or(&self, value: &str) -> String {
        format!("BITOR_AGG({value})")
    }

    fn try_parse(&self, text: &str, target: &ColumnType) -> String {
        match target {
            // Parsed as an instant first, since a cast to NTZ would drop an offset without converting.
            ColumnType::Timestamp { zone, .. } => {
                let instant = format!("TRY_TO_TIMESTAMP_TZ({})", with_full_offset(text));
                let instant = if *zone == Zone::None { format!("CONVERT_TIMEZONE('UTC', {instant})") } else { instant };
                if *target == (ColumnType::Timestamp { zone: Zone::Offset, precision: Some(9) }) {
                    return instant;
                }
                continued(&format!("CAST({instant}"), &format!("AS {target})"))
            }
            ColumnType::Binary { .. } => format!("TRY_TO_BINARY({text}, 'HEX')"),
            ColumnType::Other(name) if name == "GEOGRAPHY" || name == "GEOMETRY" => format!("TRY_TO_{name}({text})"),
            _ => format!("TRY_CAST({text} AS {target})"),
        }
    }

    fn reformat_date(&self, text: &str, format: &DateFormat) -> String {
        let iso = if format.has_time() { "YYYY-MM-DD HH24:MI:SS" } else { "YYYY-MM-DD" };
        format!("TO_VARCHAR(TRY_TO_TIMESTAMP_NTZ({text}, {}), '{iso}')", self.literal(&format.model()))
    }

    /// The default output formats cut fractions of a second, and most digits of a double.
    fn to_text(&self, value: &str, data_type: &ColumnType) -> String {
        match data_type {
            ColumnType::Text { .. } => value.into(),
            ColumnType::Float { .. } => format!("TO_JSON(TO_VARIANT({value}))"),
            ColumnType::Date => format!("TO_VARCHAR({value}, 'YYYY-MM-DD')"),
            ColumnType::Time { .. } => format!("TO_VARCHAR({value}, 'HH24:MI:SS.FF9')"),
            ColumnType::Timestamp { zone: Zone::None, .. } => format!("TO_VARCHAR({value}, '{WALL_CLOCK}')"),
            ColumnType::Timestamp { .. } => format!("TO_VARCHAR({value}, '{WALL_CLOCK}TZH:TZM')"),
            ColumnType::Binary { .. } => format!("HEX_ENCODE({value})"),
            ColumnType::Other(name) if name == "GEOGRAPHY" || name == "GEOMETRY" => format!("ST_ASEWKT({value})"),
            _ => format!("TO_VARCHAR({value})"),
        }
    }

    fn to_json(&self, value: &str) -> String {
        format!("TO_VARIANT({value})")
    }

    fn serialized(&self, json: &str) -> String {
        format!("TO_JSON({json})")
    }

    fn sha256(&self, text: &str) -> String {
        format!("SHA2({text})")
    }

    fn json_type(&self) -> &'static str {
        "VARIANT"
    }

    fn json_text(&self, json: &str, precise: Precise) -> String {
        let (mut branches, plain) = (Vec::new(), format!("{json}::VARCHAR"));
        if precise.doubles {
            branches.push(("'DOUBLE'".into(), format!("TO_JSON({json})")));
        }
        if precise.moments {
            for name in ["DATE", "TIME", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ"] {
                branches.push((self.literal(name), self.to_text(&format!("{json}::{name}"), &self.parse_type(name))));
            }
        }
        match &branches[..] {
            [] => plain,
            [(kind, text)] => format!("IFF(TYPEOF({json}) = {kind}, {text}, {plain})"),
            _ => case(Some(&format!("TYPEOF({json})")), &branches, Some(&plain)),
        }
    }

    fn json_decimal(&self, json: &str) -> String {
        case(
            None,
            &[(format!("TYPEOF({json}) = 'DOUBLE'"), Self::fifteen_digits(json))],
            Some(&format!("{json}::VARCHAR")),
        )
    }

    fn unquoted(&self, text: &str) -> String {
        format!("IFF(STARTSWITH({text}, '\"'), PARSE_JSON({text})::VARCHAR, NULLIF({text}, 'null'))")
    }

    fn json_is_string(&self, json: &str) -> String {
        format!("TYPEOF({json}) NOT IN ('INTEGER', 'DECIMAL', 'DOUBLE', 'BOOLEAN', 'OBJECT', 'ARRAY')")
    }

    fn json_is(&self, json: &str, shape: Shape) -> String {
        match shape {
            Shape::Any => format!("TYPEOF({json}) IN ('OBJECT', 'ARRAY')"),
            Shape::Object => format!("IS_OBJECT({json})"),
            Shape::Array => format!("IS_ARRAY({json})"),
        }
    }

    fn json_keys(&self, json: &str) -> String {
        format!("TO_JSON(OBJECT_KEYS(AS_OBJECT({json})))")
    }

    fn json_value(&self, json: &str, shape: Shape) -> String {
        match shape {
            Shape::Any => format!("STRIP_NULL_VALUE({json})"),
            Shape::Object => format!("AS_OBJECT({json})"),
            Shape::Array => format!("AS_ARRAY({json})"),
        }
    }

    fn staged_json(&self, column: &str) -> String {
        self.to_json(column)
    }

    fn json_null(&self) -> &'static str {
        "PARSE_JSON('null')"
    }

    fn try_parse_json(&self, text: &str) -> String {
        format!("TRY_PARSE_JSON({text})")
    }
}
