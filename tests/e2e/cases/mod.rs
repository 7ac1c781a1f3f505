//! Makes each folder under `tests/cases` a test on each engine. `tests/cases/README.md` describes a case.

mod run;
mod surveys;

use std::sync::Arc;

use snowplan::Dialect;

use crate::support::grammar::{assert_parses, assert_sent_parses, sqlfluff};
use crate::support::site::{Site, repository};

/// A module of tests, each of which runs the folder of its name through `$runner`.
macro_rules! tests {
    ($module:ident, $runner:ident, $($name:ident)*) => {
        mod $module {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $name() {
                super::$runner(&stringify!($name).replace('_', "-")).await;
            }
        )*}
    };
}

macro_rules! cases {
    (anywhere: [$($any:ident,)*] not_live: [$($local:ident,)*] stand_in_only: [$($only:ident,)*]) => {
        const LISTED: &[&str] = &[$(stringify!($any),)* $(stringify!($local),)* $(stringify!($only),)*];
        tests!(duckdb, on_duckdb, $($any)* $($local)*);
        tests!(snowflake, on_snowflake, $($any)*);
        tests!(stand_in, on_stand_in, $($local)* $($only)*);
        tests!(snowflake_upload, uploaded, $($any)*);
        tests!(stand_in_upload, uploaded_to_stand_in, $($local)*);
    };
}

cases! {
    anywhere: [
        any_column_name,
        append,
        borrowed_session,
        checks,
        checks_on_a_replace,
        collation,
        csv_as_people_save_it,
        csv_values,
        date_format,
        debezium,
        declared_types,
        default_collation,
        deletes_hard,
        deletes_remembered,
        deletes_soft,
        deletes_with_an_unstored_marker,
        doubles_as_javascript_prints_them,
        formats_mixed_in_a_batch,
        history,
        inferred_types,
        inline_rows,
        insert_new,
        json,
        key_twice_in_the_table,
        last_load_wins_and_unchanged_rows_stay,
        late_older_row,
        merge_first_incremental_repeated,
        new_column,
        no_files_and_no_rows,
        null_keys,
        numbers_at_the_edges,
        offsets_in_every_spelling,
        offsets_rank_as_instants,
        parquet,
        partial_rows,
        plugin,
        rank_by_file_name,
        rank_in_order_with_null_lowest,
        rejects,
        replace,
        replace_with_new_types,
        select_and_metadata,
        slices,
        snapshots,
        spellings,
        target_columns_and_defaults,
        ties,
        values_that_do_not_fit,
        widening,
    ]
    // These reach outside the one schema that a live run has.
    not_live: [
        new_schema,
        tags,
    ]
    stand_in_only: [
        url,
    ]
}

async fn on_duckdb(name: &str) {
    let history = run::case(&Site::new(Dialect::DuckDb), name).await;
    history.surveys.assert_stored(name);
}

async fn on_stand_in(name: &str) {
    let site = Site::new(Dialect::Snowflake);
    let history = run::case(&site, name).await;
    history.surveys.assert_stored(name);
    assert_sent_parses(&site);
    assert_parses(&history.explanations);
}

async fn on_snowflake(name: &str) {
    if std::env::var_os("SNOWPLAN_TEST_LIVE").is_none() {
        return on_stand_in(name).await;
    }
    on_account(Site::live().await, name).await;
}

async fn uploaded_to_stand_in(name: &str) {
    run::case(&Site::new(Dialect::Snowflake).uploading(), name).await;
}

async fn uploaded(name: &str) {
    if std::env::var_os("SNOWPLAN_TEST_LIVE").is_none() {
        return uploaded_to_stand_in(name).await;
    }
    on_account(Site::live().await.uploading(), name).await;
}

async fn on_account(site: Site, name: &str) {
    let site = Arc::new(site);
    let (own_site, name) = (Arc::clone(&site), name.to_owned());
    // On a task of its own, so that the schema is dropped after a failure too.
    let outcome = tokio::spawn(async move { run::case(&own_site, &name).await }).await;
    site.remove().await;
    outcome.unwrap();
}

#[test]
fn every_folder_is_listed() {
    for entry in run::entries(&repository().join("tests/cases")) {
        let name = run::file_name(&entry).replace('-', "_");
        assert!(!entry.is_dir() || LISTED.contains(&name.as_str()), "add {name} to the list in {}", file!());
    }
}

#[test]
fn sqlfluff_rejects_a_misspelt_option() {
    assert!(!sqlfluff(&["COPY INTO t FROM @s ON_EROR = ABORT_STATEMENT".into()]).0);
}
