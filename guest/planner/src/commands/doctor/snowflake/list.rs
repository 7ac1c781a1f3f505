//! Everything that loads rely on and no account has confirmed. A test holds tests/standin/assumptions.md to this list.

use snowplan_model::checkup::Standing::{self, Fails, Unsafe, Warning};

use super::probe_context::{ProbeContext, Tried};
use super::{account, files, grants, loads, tables, values};

pub(super) struct Examination {
    pub(super) id: &'static str,
    pub(super) claim: &'static str,
    pub(super) consequence: &'static str,
    pub(super) method: Method,
}

#[derive(Clone, Copy)]
pub(super) enum Method {
    Tried {
        /// The earlier probes that must hold.
        after: &'static [&'static str],
        harm: Standing,
        attempt: fn(&mut ProbeContext) -> Tried,
    },
    /// Why temporary objects cannot tell.
    Untried(&'static str),
}

const fn tried(after: &'static [&'static str], harm: Standing, attempt: fn(&mut ProbeContext) -> Tried) -> Method {
    Method::Tried { after, harm, attempt }
}

const READS_FILES: &[&str] = &["temporary-table", "temporary-format", "upload"];

pub(super) const PROBES: &[Examination] = &[
    Examination {
        id: "session",
        claim: "Queries are answered in JSON to a client named snowplan, and the session has a schema to work in",
        consequence: "No load can run",
        method: tried(&[], Fails, account::session),
    },
    Examination {
        id: "warehouse",
        claim: "The session has a warehouse",
        consequence: "No load can run",
        method: tried(&["session"], Fails, account::warehouse),
    },
    Examination {
        id: "privileges",
        claim: "The role has the privileges that the request needs",
        consequence: "A load that needs one fails, with no row changed",
        method: tried(&["session"], Fails, grants::privileges),
    },
    Examination {
        id: "temporary-table",
        claim: "A temporary table needs only `USAGE` on its schema",
        consequence: "No load can run",
        method: tried(&["session", "warehouse"], Fails, account::temporary_table),
    },
    Examination {
        id: "rollback",
        claim: "`ROLLBACK` undoes an `INSERT OVERWRITE`",
        consequence: "A load that fails can leave part of its changes",
        method: tried(&["temporary-table"], Unsafe, account::rollback),
    },
    Examination {
        id: "definition",
        claim: "`GET_DDL` gives the columns that `DESC TABLE` gives, and the primary key",
        consequence: "Values are proved against the wrong types",
        method: tried(&["temporary-table"], Unsafe, tables::definition),
    },
    Examination {
        id: "listed-tables",
        claim: "`INFORMATION_SCHEMA.TABLES` lists a new table at once, with its kind and its number of rows",
        consequence: "A load overlooks the table's memory or a row access policy",
        method: tried(&["temporary-table"], Unsafe, tables::listed),
    },
    Examination {
        id: "standard-tables",
        claim: "`CREATE TABLE` makes a standard table in the schema, and no Iceberg table",
        consequence: "The first load may round floats, and later ones are refused",
        method: tried(&["session"], Unsafe, tables::standard),
    },
    Examination {
        id: "digests",
        claim: "`MD5_NUMBER_LOWER64` is the end of the MD5, and `HASH_AGG` sees every row, in any order",
        consequence: "A file loads twice, or a change of type misses a write",
        method: tried(&["warehouse"], Unsafe, tables::digests),
    },
    Examination {
        id: "journal",
        claim: "The catalog gives a table's long comment whole, `SHA2` is SHA-256 in hex, and `DATEDIFF` counts seconds",
        consequence: "A journaled load is refused, a journal is not pruned, or an erased key comes back",
        method: tried(&["temporary-table"], Unsafe, tables::journal),
    },
    Examination {
        id: "copies",
        claim: "Tables can be made with `LIKE` and `CLONE`, and swap their names",
        consequence: "`recreate`, a change of type and a load of a table with policies fail",
        method: tried(&["rollback"], Fails, tables::copies),
    },
    Examination {
        id: "large-values",
        claim: "This client may store a value of more than 16 MB",
        consequence: "A load with such a value fails, with no row changed",
        method: tried(&["temporary-table"], Warning, tables::large_values),
    },
    Examination {
        id: "temporary-format",
        claim: "The role may create a temporary file format, which may take `CREATE FILE FORMAT`",
        consequence: "Staged files cannot be surveyed",
        method: tried(&["session"], Fails, account::temporary_format),
    },
    Examination {
        id: "described-format",
        claim: "`DESC FILE FORMAT` escapes with a backslash, and separates `NULL_IF` items with a comma and a space",
        consequence: "A named file format is misread; give its options inline",
        method: tried(&["temporary-format"], Unsafe, account::described_format),
    },
    Examination {
        id: "temporary-stage",
        claim: "The role may create a temporary stage, which may take `CREATE STAGE`",
        consequence: "Neither local files nor a `url` can be loaded",
        method: tried(&["session"], Fails, files::temporary_stage),
    },
    Examination {
        id: "upload",
        claim: "`PUT` to a temporary stage works for this client, and its storage can be reached",
        consequence: "Local files cannot be loaded; stage them with another tool",
        method: tried(&["temporary-stage"], Fails, files::upload),
    },
    Examination {
        id: "file-names",
        claim: "`METADATA$FILENAME` is the path from the root of the stage, and `PATTERN` can pick one file by it",
        consequence: "The survey sees other files than `COPY`, or none",
        method: tried(READS_FILES, Unsafe, files::names),
    },
    Examination {
        id: "row-numbers",
        claim: "`METADATA$FILE_ROW_NUMBER` counts records from 1, after a skipped header",
        consequence: "Ties, footers and rejects go by the wrong row",
        method: tried(READS_FILES, Unsafe, files::row_numbers),
    },
    Examination {
        id: "absent-fields",
        claim: "Under `EMPTY_FIELD_AS_NULL = FALSE` an absent CSV field is NULL, and an empty one is not",
        consequence: "A thorough survey takes sound rows for ragged, or short rows load",
        method: tried(READS_FILES, Unsafe, files::absent_fields),
    },
    Examination {
        id: "text-numbers",
        claim: "Text becomes a number exactly, or is refused",
        consequence: "Numbers from CSV are changed",
        method: tried(&["warehouse"], Unsafe, values::text_numbers),
    },
    Examination {
        id: "json-numbers",
        claim: "A JSON number keeps its digits, and with an exponent its first 15",
        consequence: "Numbers from JSON lose digits",
        method: tried(&["warehouse"], Unsafe, values::json_numbers),
    },
    Examination {
        id: "doubles",
        claim: "A double becomes a decimal with no binary noise",
        consequence: "Doubles from Parquet are stored with other digits",
        method: tried(&["warehouse"], Unsafe, values::doubles),
    },
    Examination {
        id: "timestamps",
        claim: "ISO 8601 text keeps its instant and its nanoseconds, and is in UTC if it has no offset",
        consequence: "Times shift, and an older row can win",
        method: tried(&["warehouse"], Unsafe, values::timestamps),
    },
    Examination {
        id: "csv-merge",
        claim: "A merge of staged CSV gives the right rows and counts, whatever the schema's default collation",
        consequence: "CSV loads fail, or store wrong rows",
        method: tried(READS_FILES, Unsafe, loads::csv),
    },
    Examination {
        id: "json-merge",
        claim: "A merge of staged JSON gives the right rows and counts",
        consequence: "JSON loads fail, or store wrong rows",
        method: tried(READS_FILES, Unsafe, loads::json),
    },
    Examination {
        id: "short-row",
        claim: "A staged CSV file with a short row is refused",
        consequence: "A file that was cut off loads, with NULL for what it lacks",
        method: tried(&["csv-merge"], Unsafe, loads::short_row),
    },
    Examination {
        id: "long-number",
        claim: "A staged JSON number with more digits than a double keeps is refused",
        consequence: "It loads rounded",
        method: tried(&["json-merge"], Unsafe, loads::long_number),
    },
    Examination {
        id: "local-merge",
        claim: "A merge of a local file, through its uploaded copy, gives the right rows and counts",
        consequence: "Loads of local files fail, or store wrong rows",
        method: tried(&["temporary-table", "upload"], Unsafe, loads::local),
    },
    Examination {
        id: "recreate-with-tags",
        claim: "`CREATE OR REPLACE TABLE … AS` takes tags and options in the order of `CREATE TABLE`",
        consequence: "`recreate` and a change of type fail, and the table stays",
        method: Method::Untried("a tag cannot be temporary"),
    },
    Examination {
        id: "turns",
        claim: "An `UPDATE` waits for any open transaction that has changed a row of its table, and then sees its commit",
        consequence: "Two loads at once can both publish",
        method: Method::Untried(
            "it takes two sessions, and only one can see a temporary table; results recorded on another account agree with it",
        ),
    },
    Examination {
        id: "parquet-types",
        claim: "`INFER_SCHEMA` honours `USE_LOGICAL_TYPE`, and gives `TIMESTAMP_LTZ` for an instant",
        consequence: "A staged Parquet file's times make a column of another type, or the load fails",
        method: Method::Untried("the samples are text; results recorded on other accounts agree with it"),
    },
    Examination {
        id: "pruning",
        claim: "A bound range of keys prunes as constants do, and `LIMIT` ends the reading of a staged file",
        consequence: "A load reads more than it needs",
        method: Method::Untried("it shows only on large tables and files"),
    },
    Examination {
        id: "overwrite-keeps-tags",
        claim: "`INSERT OVERWRITE` leaves tags and policies, as it leaves the table object",
        consequence: "They are lost in a replace",
        method: Method::Untried("neither a tag nor a policy can be temporary"),
    },
    Examination {
        id: "policies",
        claim: "A copy by `LIKE` has the table's tags and masking policies, and one by `CLONE` its row access policy too",
        consequence: "A masked role is not noticed, and inserts duplicates or stores masks",
        method: Method::Untried("neither a tag nor a policy can be temporary"),
    },
];
