//! What the command line must not take for granted.

use std::process::Stdio;

use snowplan::Dialect;

use crate::support::loads::lines;
use crate::support::site::Site;

/// Gives the exit status and the messages.
fn run(site: &Site, args: &[&str]) -> (i32, String) {
    let output = site.program(&[&["load", "load.toml"], args].concat()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn site_with(request: &str) -> Site {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "id\n1\n");
    site.put("load.toml", request);
    site
}

#[test]
fn what_was_meant_for_something_else_is_refused_until_a_flag_says_otherwise() {
    let two = "loads = [{ table = 't', source.path = 'a.csv' }, { table = 'u', source.path = 'b.csv' }]";
    let rehearse = ["--duckdb", "snowplan.duckdb"];
    for (request, args, cause, remedy) in [
        ("table = 't'\nrole = 'loader'", &[][..], "names a role", &rehearse[..]),
        ("table = 't'\nwarehouse = 'big'", &[], "names a warehouse", &["--source", "a.csv"]),
        ("table = 'prod.raw.t'", &[], "names a database", &rehearse),
        ("table = 't'\ncolumns.day.value = '${ds}'", &[], "ds has no value", &["--var", "ds=1"]),
        (two, &["--source", "a.csv"], "different sources", &["--only", "u"]),
    ] {
        let site = site_with(&if request == two { two.into() } else { format!("{request}\nsource.path = 'a.csv'") });
        let (status, message) = run(&site, args);
        assert!(status == 2 && message.contains(cause) && message.contains(remedy[0]), "{message}");
        assert!(!site.folder().join("snowplan.duckdb").exists());
        assert_eq!(run(&site, &[args, remedy].concat()).0, 0, "{request}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn another_folder_keeps_the_pattern_and_files_can_be_marked_as_loaded() {
    let site = site_with("table = 't'\nsource = { path = 'old/', pattern = '.*orders.*' }");
    for (name, id) in [("old/orders.csv", 1), ("new/orders.csv", 2), ("new/refunds.csv", 3)] {
        site.put(name, format!("id\n{id}\n"));
    }
    for args in [&["--source", "new"][..], &["--mark-loaded"], &[]] {
        assert_eq!(run(&site, args).0, 0, "{args:?}");
    }
    assert_eq!(lines(&site, &["id"]).await, ["2"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_database_file_is_a_new_one_and_of_two_who_find_it_one_may_be_told_to_wait() {
    let site = site_with("table = 't'\nprimary_keys = ['id']\nsource.path = 'a.csv'");
    site.put("snowplan.duckdb", "");
    let start = |()| site.program(&["load", "load.toml"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    for output in [(); 2].map(start).map(|child| child.wait_with_output().unwrap()) {
        assert!(
            output.status.success() || String::from_utf8_lossy(&output.stderr).contains("locked by another"),
            "{output:?}"
        );
    }
    assert_eq!(lines(&site, &["id"]).await, ["1"]);
}
