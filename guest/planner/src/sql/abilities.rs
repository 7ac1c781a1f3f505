//! What an engine can do. Code outside an engine's own files asks for one of these, and never which engine it is.

pub(crate) struct Abilities {
    /// DDL ends the open transaction, so it must come before the one that publishes.
    pub(crate) ddl_commits: bool,
    /// Every stored row has a `rowid`, which counts up as rows are inserted.
    pub(crate) has_row_ids: bool,
    /// It has the type `BIT`, and `bit_or` over any frame of a window.
    pub(crate) has_bit_strings: bool,
    /// A column can be an `ENUM` that is listed in its definition.
    pub(crate) has_enums: bool,
    pub(crate) has_tags: bool,
    /// A backslash in a quoted literal escapes the next character.
    pub(crate) has_backslash_escapes: bool,
    /// A write waits for any other open transaction that has written to the table.
    pub(crate) writes_lock_tables: bool,
    /// A session has a role and a warehouse.
    pub(crate) has_roles: bool,
    /// Tables have the option `ENABLE_SCHEMA_EVOLUTION`.
    pub(crate) has_evolution_option: bool,
    /// A join leaves most of a table unread if it is given the range of the keys.
    pub(crate) prunes_by_range: bool,
    /// It has `INSERT OVERWRITE`.
    pub(crate) overwrites: bool,
    /// `CREATE TABLE … AS` takes a list of column definitions, and `COPY GRANTS`.
    pub(crate) defines_while_selecting: bool,
    /// `ALTER TABLE` can give a column any type. Otherwise that takes a new table.
    pub(crate) retypes_columns: bool,
    /// A text column keeps the length that it was declared with.
    pub(crate) stores_lengths: bool,
    /// A new text column takes a default collation from its table, schema, database or account.
    pub(crate) inherits_collation: bool,
    /// Values of every type can be compared, also those that snowplan does not know.
    pub(crate) compares_any_type: bool,
    /// Two spellings of a quoted name that differ in the case of ASCII letters name one object.
    pub(crate) ignores_case: bool,
    /// It keeps one database to a file, so a request's database may not be there.
    pub(crate) is_embedded: bool,
    /// A temporary object is created in a schema, which must exist.
    pub(crate) keeps_temporaries_in_schemas: bool,
    /// A schema that is created becomes the session's current one.
    pub(crate) enters_new_schemas: bool,
    /// Decimals of up to this many digits are much faster than wider ones.
    pub(crate) fast_decimal_digits: Option<u8>,
    /// A JSON number can be read as it is written, trailing zeros and all.
    pub(crate) keeps_json_numbers: bool,
    /// A timestamp with nanoseconds can be of any year, and not only of those that 64 bits reach.
    pub(crate) has_far_nanoseconds: bool,
    /// A longer statement is advised against.
    pub(crate) advised_bytes: usize,
    /// A condition that the session must meet, besides its time zone.
    pub(crate) required_setting: Option<&'static str>,
    /// The error codes for an object that is not there, or that the role may not see.
    pub(crate) missing_codes: &'static [&'static str],
    /// The error codes for DDL that another load got in ahead of.
    pub(crate) conflict_codes: &'static [&'static str],
    /// Those for a column that a query names and its tables lack, where a sampled survey may be the cause.
    pub(crate) unknown_column_codes: &'static [&'static str],
    /// What to do when `ALTER TABLE` fails.
    pub(crate) alter_advice: &'static str,
    /// What to do when a file cannot be read.
    pub(crate) reading_advice: &'static str,
}
