//! Uploads the sample files, and probes how Snowflake names and reads them.

use snowplan_model::protocol::questions::{Answer, Ask, SampleUpload};

use super::loads;
use super::probe_context::{ProbeContext, Symptom, Tried, same};
use crate::spec::source::Stage;
use crate::sql::{Snowflake, Sql};

const FOLDER: &str = "samples/";
/// A full record, one with an empty field, and a short one.
const FIELDS: (&str, &str) = ("fields.csv", "a,b\n1,x\n2,\n3\n");
const SAMPLES: [(&str, &str); 5] = [FIELDS, loads::CSV, loads::JSON, loads::SHORT_ROW, loads::LONG_NUMBER];

/// As a request's `source.stage` has it.
pub(super) fn address(context: &ProbeContext, file: &str) -> String {
    format!("@{}/{FOLDER}{file}", context.object("stage").sql())
}

pub(super) fn temporary_stage(context: &mut ProbeContext) -> Tried {
    let created = context.create("STAGE", &context.object("stage"), "");
    context.unless_spared(
        |spec| spec.source.is_local() || matches!(spec.source.stage(), Some(Stage::External { .. })),
        created,
    )
}

pub(super) fn upload(context: &mut ProbeContext) -> Tried {
    let uploaded = put_and_list(context);
    context.unless_spared(|spec| spec.source.is_local(), uploaded)
}

fn put_and_list(context: &mut ProbeContext) -> Tried {
    let folder = Snowflake.literal(&address(context, ""));
    let sql =
        format!("PUT 'file://sample.csv' {folder} AUTO_COMPRESS = FALSE SOURCE_COMPRESSION = NONE OVERWRITE = TRUE");
    let files = SAMPLES.map(|(name, text)| (name.into(), text.into())).into();
    let purpose = "upload the sample files";
    if let Answer::Failed(failure) = context.delegate(purpose, Ask::UploadSamples(SampleUpload { sql, files }))? {
        return Err(Symptom::of_failure(purpose, failure).into());
    }
    let listed = context.run("list them", format!("LIST {folder}"))?;
    let mut found: Vec<&str> = listed.rows().filter_map(|row| row.text("name").rsplit('/').next()).collect();
    let mut expected = SAMPLES.map(|(name, _)| name);
    found.sort_unstable();
    expected.sort_unstable();
    same(&found, &expected)
}

pub(super) fn names(context: &mut ProbeContext) -> Tried {
    let sql = select(context, "names", "DISTINCT METADATA$FILENAME")?;
    context.expect("query a staged file", sql, &[&format!("{FOLDER}{}", FIELDS.0)])
}

pub(super) fn row_numbers(context: &mut ProbeContext) -> Tried {
    let sql = select(context, "numbers", "$1 || ':' || METADATA$FILE_ROW_NUMBER")?;
    context.expect("query a staged file", format!("{sql}\nORDER BY 1"), &["1:1", "2:2", "3:3"])
}

pub(super) fn absent_fields(context: &mut ProbeContext) -> Tried {
    let sql = select(context, "fields", "$1 || ':' || NVL($2, 'absent')")?;
    context.expect("query a staged file", format!("{sql}\nORDER BY 1"), &["1:x", "2:", "3:absent"])
}

/// A query on one file of the folder, which it picks as a survey does.
fn select(context: &mut ProbeContext, role: &str, item: &str) -> Tried<String> {
    let format = context.object(role);
    context.create("FILE FORMAT", &format, "TYPE = CSV SKIP_HEADER = 1 EMPTY_FIELD_AS_NULL = FALSE NULL_IF = ()")?;
    let pattern = format!("(.*/)?{FOLDER}({})", crate::sql::escape_regex(FIELDS.0));
    let [folder, format, pattern] = [address(context, ""), format.sql(), pattern].map(|text| Snowflake.literal(&text));
    Ok(format!("SELECT {item}\nFROM {folder} (FILE_FORMAT => {format}, PATTERN => {pattern})"))
}
