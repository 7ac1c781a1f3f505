//! One file over HTTP.

use std::sync::{Arc, Mutex};

use axum::response::{IntoResponse, Redirect};
use snowplan::{CancelToken, Dialect, DuckDb, ErrorKind, Event, LoadOptions, Policy};

use super::read_by_the_host;
use super::server::{FileServer, cut_short, status};
use crate::safety::refused;
use crate::support::loads::{lines, load, sent, try_load};
use crate::support::site::{Site, builder, parquet, program};
use crate::undo::cells;

read_by_the_host!(a_recorded_file_is_not_fetched_again, a_signed_query_reaches_no_message_plan_or_record);

fn from(server: &FileServer, path: &str) -> String {
    format!("source.url = '{}{path}'\n", server.origin)
}

async fn a_recorded_file_is_not_fetched_again(site: Site) {
    let server = FileServer::start().await;
    for (content, fetches, inserted) in [("id\n1\n", 1, 1), ("id\n1\n", 0, 0), ("id\n1\n2\n", 1, 1)] {
        server.put("/a.csv", content);
        let report = load(&site, &from(&server, "/a.csv"), "").await;
        assert_eq!((server.fetched().len(), report.inserted), (fetches, inserted), "{content}");
    }
    server.put("/b.parquet", parquet("SELECT 3 AS id").await);
    load(&site, &from(&server, "/b.parquet"), "").await;
    assert_eq!(lines(&site, &["id"]).await, ["1", "2", "3"]);
    refused(&site, &from(&server, "/gone.csv"), "", &["/gone.csv", "404"]).await;
}

async fn a_signed_query_reaches_no_message_plan_or_record(site: Site) {
    let server = FileServer::start().await;
    server
        .meddle(|request, _| (request.starts_with("HEAD") || !request.ends_with("?sig=secret1")).then(|| status(403)));
    let url = server.origin.replace("//", "//ann:secret2@");
    let toml = format!(
        "table = 't'\njournal_days = 1\ncolumns.file.metadata = 'file_name'\nsource.url = '{url}/a.csv?sig=${{sig}}'"
    );
    std::fs::write(site.folder().join("load.toml"), toml).unwrap();
    let run = |args: &str, status: i32| {
        let args = format!("{args} --var sig=secret1");
        let args: Vec<&str> = args.split(' ').collect();
        let output =
            if args[0] == "plan" { program(site.folder()).args(&args).output() } else { site.program(&args).output() };
        let output = output.unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(status) && !text.contains("secret"), "{args:?}: {text}");
        text
    };
    assert!(run("load load.toml --verbose", 1).contains("404"));
    server.put("/a.csv", "id\n1\n");
    std::fs::write(site.folder().join("facts.json"), run("facts load.toml", 0)).unwrap();
    std::fs::write(site.folder().join("plan.json"), run("plan load.toml --facts facts.json --format json", 0)).unwrap();
    run("load load.toml --verbose --json", 0);
    server.put("/a.csv", "id\nx\n");
    run("load load.toml --force", 1);
    assert_eq!(lines(&site, &["id"]).await, ["1"]);
    for table in site.tables().await {
        assert!(!cells(&site, &table).await.concat().contains("secret"), "{table}");
    }
    assert!(site.account().is_none() || !sent(&site).concat().contains("secret"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_broken_transfer_is_tried_again_and_a_changed_file_is_refused() {
    let (site, server, mut tries) = (Site::new(Dialect::DuckDb), FileServer::start().await, 0);
    server.put("/a.csv", "id\n1\n2\n3\n");
    server.meddle(move |request, files| {
        tries += u8::from(request.starts_with("GET"));
        [(1, status(503)), (2, cut_short(&files["/a.csv"], false))]
            .into_iter()
            .find(|(at, _)| *at == tries)
            .map(|(_, own)| own)
    });
    assert_eq!(load(&site, &from(&server, "/a.csv"), "").await.inserted, 3);

    server.put("/b.csv", "id\n4\n");
    server.meddle(|request, files| {
        files.extend(request.starts_with("GET").then(|| ("/b.csv".into(), b"id\n5\n".into())));
        None
    });
    refused(&site, &from(&server, "/b.csv"), "", &["changed during the load"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stalled_transfer_shows_its_progress_and_can_be_cancelled() {
    let (site, server, token) = (Site::new(Dialect::DuckDb), FileServer::start().await, CancelToken::default());
    server.put("/a.csv", "id\n1\n2\n3\n4");
    server.meddle(|request, files| request.starts_with("GET").then(|| cut_short(&files["/a.csv"], true)));
    let (seen, own) = (Arc::new(Mutex::new(None)), token.clone());
    let keep = Arc::clone(&seen);
    let options = LoadOptions::default().cancel_with(&token).on_event(move |event| {
        if let Event::Fetching { received: received @ 1.., total, .. } = event {
            *keep.lock().unwrap() = Some((received, total));
            own.cancel();
        }
    });
    let request = site.request(&format!("table = 't'\n{}", from(&server, "/a.csv")), "");
    let error = site.loader().load_with(&request, options).await.unwrap_err();
    assert_eq!((error.kind(), *seen.lock().unwrap()), (ErrorKind::Cancelled, Some((5, Some(10)))));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_allows_only_its_prefixes_also_after_a_redirect() {
    let (site, server) = (Site::new(Dialect::DuckDb), FileServer::start().await);
    for path in ["/open/a.csv", "/open-not/a.csv", "/private/a.csv"] {
        server.put(path, "id\n1\n");
    }
    server.meddle(|request, _| {
        let (_, folder) = request.strip_suffix(".csv")?.split_once("/to-")?;
        Some(Redirect::temporary(&format!("/{folder}/a.csv")).into_response())
    });
    let open = Policy::restricted().url_prefix(format!("{}/open", server.origin));
    let load = async |policy: &Policy, path: &str| {
        let request = site.request(&format!("table = 't'\n{}", from(&server, path)), "");
        builder().engine(DuckDb::in_memory()).policy(policy.clone()).build().load(&request).await
    };
    for path in ["/open/a.csv", "/open/to-open.csv"] {
        assert_eq!(load(&open, path).await.unwrap().inserted, 1);
    }
    assert!(load(&Policy::restricted(), "/open/a.csv").await.unwrap_err().message().contains("policy"));
    for path in ["/open-not/a.csv", "/open/../private/a.csv", "/open/%2e%2e/private/a.csv", "/open/to-private.csv"] {
        let error = load(&open, path).await.unwrap_err();
        assert!(error.message().contains("policy"), "{path}: {error}");
    }
    assert!(server.served().requests.iter().all(|request| request.contains(" /open/")));

    // It is refused before any look-up, and the name is one that cannot exist.
    let error = try_load(&site, "source.url = 'http://files.invalid/a.csv'", "").await.unwrap_err();
    assert!(error.to_string().contains("use https"), "{error}");
}
