//! Buckets. Credentials come from the environment, so these run the program.

use std::process::Command;

use axum::response::IntoResponse;
use snowplan::Dialect;

use super::archives::zip;
use super::delta::{CURRENT, WRITE_TABLE};
use super::server::{FileServer, cut_short, status};
use crate::support::loads::lines;
use crate::support::object_server::ObjectServer;
use crate::support::site::{Site, parquet};
use crate::support::standin::run_python;

/// Any look for this machine's credentials goes to `metadata`.
fn load(site: &Site, metadata: &FileServer, toml: &str) -> Command {
    std::fs::write(site.folder().join("load.toml"), format!("table = 't'\n{toml}")).unwrap();
    let mut command = site.program(&["load", "load.toml", "--verbose"]);
    let (origin, host) = (&metadata.origin, metadata.origin.trim_start_matches("http://"));
    command.env("AWS_METADATA_ENDPOINT", origin).env("AZURE_MSI_ENDPOINT", origin);
    command.env("GCE_METADATA_HOST", host).env("GCE_METADATA_IP", host);
    command
}

fn from_mock(site: &Site, server: &FileServer, toml: &str) -> Command {
    let mut command = load(site, server, toml);
    command.env("AWS_ENDPOINT_URL", &server.origin).env("STORAGE_EMULATOR_HOST", &server.origin);
    command
}

fn signed(mut command: Command) -> Command {
    command.env("AWS_ACCESS_KEY_ID", "id").env("AWS_SECRET_ACCESS_KEY", "secret");
    command
}

#[track_caller]
fn ends(command: &mut Command, is_success: bool, phrase: &str) {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() == is_success && text.contains(phrase), "{text}");
    assert!(!text.contains("secret") && !text.contains("sig="), "{text}");
}

async fn loads_every_kind_of_source(server: &mut ObjectServer, root: &str, metadata: &FileServer) {
    let maker = Site::new(Dialect::DuckDb);
    maker.put("data/in/day=1/é a+b.csv", "id\n1\n");
    maker.put("data/in/day=2/b.parquet", parquet("SELECT 2 AS id").await);
    maker.put("data/in_old/c.csv", "id\n9\n");
    maker.put("data/a.zip", zip(&[("x.csv", "id\n3\n"), ("y.csv", "id\n4\n")]));
    run_python(&maker.folder().join("data"), WRITE_TABLE);
    server.store(&maker.folder().join("data"));
    for site in [Site::new(Dialect::DuckDb), Site::new(Dialect::Snowflake).uploading()] {
        for (place, more, columns, expected) in [
            ("in", "", &["id", "day"][..], &["1|1", "2|2"][..]),
            ("", "source.pattern = '.*/c[.]csv'", &["id"], &["9"]),
            ("in/*/*.csv", "", &["id"], &["1"]),
            ("a.zip", "", &["id"], &["3", "4"]),
            ("delta", "", &["id", "part", "price", "note"], CURRENT),
        ] {
            let toml = format!("source.url = '{root}/data/{place}'\n{more}");
            ends(load(&site, metadata, &toml).envs(server.variables()), true, "inserted");
            assert_eq!(lines(&site, columns).await, expected, "{place}");
            site.sql("DROP TABLE t").await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn minio_is_read_with_variables_or_a_profile() {
    let (mut server, metadata, site) = (ObjectServer::minio(), FileServer::start().await, Site::new(Dialect::DuckDb));
    loads_every_kind_of_source(&mut server, "s3://lake", &metadata).await;

    let command = || load(&site, &metadata, "source.url = 's3://lake/data/in/'");
    ends(command().envs(server.variables()).env("AWS_SECRET_ACCESS_KEY", "secret"), false, "SignatureDoesNotMatch");
    let value = |name: &str| server.greeting["variables"][name].as_str().unwrap();
    ends(command().env("AWS_ENDPOINT_URL", value("AWS_ENDPOINT_URL")), false, "no credentials were found");
    site.put(
        ".aws/config",
        format!("[profile own]\nregion = {}\nendpoint_url = {}", value("AWS_REGION"), value("AWS_ENDPOINT_URL")),
    );
    site.put(
        ".aws/credentials",
        format!("[own]\naws_access_key_id = root\naws_secret_access_key = {}", value("AWS_SECRET_ACCESS_KEY")),
    );
    ends(command().env("AWS_PROFILE", "own"), true, "2 inserted");
    assert_eq!(metadata.served().requests, [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn azurite_is_read_with_a_key_or_a_signature() {
    const ROOT: &str = "azure://account.blob.core.windows.net/lake";
    let (mut server, metadata, site) = (ObjectServer::azurite(), FileServer::start().await, Site::new(Dialect::DuckDb));
    loads_every_kind_of_source(&mut server, ROOT, &metadata).await;

    let info = &server.greeting["stage_info"];
    let (signature, endpoint) =
        (info["creds"]["AZURE_SAS_TOKEN"].as_str().unwrap(), info["endPoint"].as_str().unwrap());
    for (query, is_success, phrase) in [
        (&*signature.replace("2999", "2998"), false, "HTTP 403"),
        ("", false, "no credentials"),
        (signature, true, "2 inserted"),
    ] {
        let mut command = load(&site, &metadata, &format!("source.url = '{ROOT}/data/in/{query}'"));
        ends(command.env("AZURE_STORAGE_ENDPOINT", format!("{endpoint}/account")), is_success, phrase);
    }
    assert_eq!(metadata.served().requests, [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_page_is_listed_and_only_what_is_new_is_fetched_once() {
    for scheme in ["s3", "gcs"] {
        let (site, server) = (Site::new(Dialect::DuckDb), FileServer::start().await);
        (1..6).for_each(|id| server.put(&format!("/b/in/{id}.csv"), format!("id\n{id}\n")));
        server.put("/b/in/README.md", "words");
        let run = |phrase| {
            ends(&mut signed(from_mock(&site, &server, &format!("source.url = '{scheme}://b/in/'"))), true, phrase)
        };
        run("5 inserted");
        assert_eq!(server.fetched().len(), 5);
        server.put("/b/in/6.csv", "id\n6\n");
        run("1 inserted");
        assert_eq!(server.fetched().concat().replace("%2F", "/").replace("%2E", "."), "/b/in/6.csv");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_broken_transfer_goes_on_and_a_changed_object_is_refused() {
    let (site, server, mut tries) = (Site::new(Dialect::DuckDb), FileServer::start().await, 0);
    let command = || signed(from_mock(&site, &server, "source.url = 's3://b/in/'"));
    server.put("/b/in/a.csv", "id\n1\n2\n3\n");
    server.meddle(move |request, files| {
        tries += u8::from(request == "GET /b/in/a.csv");
        [(1, status(503)), (2, cut_short(&files["/b/in/a.csv"], false))]
            .into_iter()
            .find(|(at, _)| *at == tries)
            .map(|(_, own)| own)
    });
    ends(&mut command(), true, "3 inserted");

    server.put("/b/in/b.csv", "id\n4\n5\n6\n");
    server.meddle(|request, files| {
        let was = files.insert(
            "/b/in/b.csv".into(),
            if request == "GET /b/in/b.csv" { b"id\n7\n8\n9\n".into() } else { return None },
        )?;
        was.starts_with(b"id\n4").then(|| cut_short(&was, false))
    });
    ends(&mut command(), false, "changed during the load");
    assert_eq!(lines(&site, &["id"]).await, ["1", "2", "3"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn several_objects_are_fetched_at_a_time() {
    let (site, server) = (Site::new(Dialect::DuckDb), FileServer::start().await);
    (10..30).for_each(|id| server.put(&format!("/b/in/{id}.csv"), format!("id\n{id}\n")));
    server.meddle(|request, files| files.get(request.strip_prefix("GET ")?).map(|content| cut_short(content, true)));
    let mut process = signed(from_mock(&site, &server, "source.url = 's3://b/in/'"))
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let open = || server.served().requests.iter().filter(|request| request.ends_with(".csv")).count();
    for _ in 0..1200 {
        tokio::time::sleep(std::time::Duration::from_millis(if open() < 8 { 50 } else { 0 })).await;
    }
    process.kill().and_then(|()| process.wait()).unwrap();
    assert_eq!(open(), 8);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_request_allows_a_metadata_service() {
    let (site, server) = (Site::new(Dialect::DuckDb), FileServer::start().await);
    let was_asked = || server.served().requests.iter().any(|request| request.contains("/latest/"));
    server.put("/b/a.csv", "id\n1\n");
    server.meddle(|request, _| {
        let role =
            r#"{"AccessKeyId":"id","SecretAccessKey":"secret","Token":"secret","Expiration":"2999-01-01T00:00:00Z"}"#;
        request.contains("/latest/").then(|| if request.ends_with("/role") { role } else { "role" }.into_response())
    });
    let toml = "mode = 'replace'\nsource.url = 's3://b/a.csv'";
    ends(&mut from_mock(&site, &server, toml), true, "1 inserted");
    assert!(!was_asked());
    ends(&mut from_mock(&site, &server, &format!("{toml}\nsource.credentials = 'machine'")), true, "1 inserted");
    assert!(was_asked());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_for_snowflake_is_rehearsed_on_its_own_files() {
    let (site, server) = (Site::new(Dialect::DuckDb), FileServer::start().await);
    server.put("/b/in/a.csv", "id\n1\n");
    let command = || from_mock(&site, &server, "source.url = 's3://b/in/'\nsource.storage_integration = 'lake'");
    ends(&mut signed(command()), false, "--duckdb");
    ends(command().args(["--duckdb", "snowplan.duckdb"]), false, "AWS_ACCESS_KEY_ID");
    ends(signed(command()).args(["--duckdb", "snowplan.duckdb"]), true, "1 inserted");
}
