//! The commands in a shell.

use serde_json::Value;

use super::{BATCH, KEYED, feed};
use crate::inspection::terminal::on_terminal;
use crate::support::loads::lines;
use crate::support::site::{Site, on_both_engines};

async fn loaded(site: &Site) {
    feed(site, KEYED, "id,a\n1,a\n2,a\n").await;
    std::fs::write(site.folder().join("load.toml"), site.request_text(&format!("table = 't'\n{KEYED}"), BATCH))
        .unwrap();
}

async fn each_prints_text_or_json_and_exits_as_it_should(site: Site) {
    loaded(&site).await;
    let run = |line: &str, status| {
        let output = site.program(&line.split(' ').collect::<Vec<_>>()).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(run("verify load.toml", 0).contains("as its files say") && run("verify load.toml --json", 0).is_empty());
    site.put(BATCH, "id,a\n1,b\n2,a\n");
    assert!(run("verify load.toml", 1).contains("a -> b"));
    let summary = run("plan load.toml --format summary --diff", 0);
    assert!(summary.contains("## Rows that change\n\n```text\n") && summary.contains("a -> b"), "{summary}");
    run("plan load.toml --diff", 2);
    let foreseen = run("diff load.toml --json", 0);
    run("load load.toml", 0);
    assert!(foreseen.lines().count() == 1 && run("diff load.toml --run last --json", 0) == foreseen);
    assert!(run("why load.toml id=1", 0).contains("is in the table; 2 changes"));
    assert!(run("undo load.toml --plan", 0).contains("! undoes-run"));
    run("undo load.toml --deny undoes-run", 1);
    assert!(run("undo load.toml --dry-run", 0).contains("b -> a"));
    assert_eq!(serde_json::from_str::<Value>(&run("undo load.toml --json", 0)).unwrap()["counts"]["updated"], 1);
    run("erase load.toml id", 2);
    assert!(run("erase load.toml id=2", 0).contains("1 deleted from the table"));
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|a"]);

    let listed = run("runs", 0);
    let column = listed.find("outcome").unwrap();
    assert!(
        listed.lines().count() == 5 && listed.lines().skip(1).all(|line| line[column..].starts_with("loaded")),
        "{listed}"
    );
}

async fn erase_asks_on_a_terminal(site: Site) {
    loaded(&site).await;
    for (args, typed, left) in [(&["id=1"][..], "\n", "1 2"), (&["id=1"], "y\n", "2"), (&["id=2", "--yes"], "", "")] {
        let output =
            on_terminal(&site.program(&[&["erase", "load.toml"], args].concat())).env("TYPED", typed).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap().contains("Erase it? [y/N]"), !typed.is_empty());
        assert_eq!((lines(&site, &["id"]).await.join(" "), output.status.success()), (left.into(), typed != "\n"));
    }
}

on_both_engines!(each_prints_text_or_json_and_exits_as_it_should, erase_asks_on_a_terminal);
