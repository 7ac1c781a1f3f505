//! The examples under `examples/rules/`, and the plugin that is never rebuilt.

use std::fs;
use std::path::PathBuf;

use snowplan::{ErrorKind, Report};

use super::{counts, done, install, load};
use crate::support::loads::lines_of;
use crate::support::site::{Site, on_both_engines, repository};

on_both_engines!(source_priority, highest_version, most_complete, a_plugin_built_for_the_first_release_still_runs,);

const FROZEN: &[u8] = include_bytes!("../../plugins/frozen-1.0.0.wasm");
const FROZEN_SHA256: &str = "a2a93cdbb692e409969d0d6471c63c55f937d60fb6fef344a3d4d6c1f409f406";

struct Example<'a> {
    site: &'a Site,
    folder: PathBuf,
    request: String,
}

impl<'a> Example<'a> {
    fn new(site: &'a Site, name: &str) -> Self {
        let folder = repository().join("examples/rules").join(name);
        for entry in fs::read_dir(folder.join("data")).unwrap().map(Result::unwrap) {
            site.put(&format!("data/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
        }
        let plugin = format!("{}.wasm", name.replace('-', "_"));
        fs::copy(folder.join(&plugin), site.folder().join(plugin)).unwrap();
        let mut request: toml::Table = fs::read_to_string(folder.join("load.toml")).unwrap().parse().unwrap();
        request.remove("source");
        Self { site, folder, request: request.to_string() }
    }

    async fn load(&self, table: &str, file: &str) -> Report {
        let mut request = self.site.request(&self.request, &format!("data/{file}"));
        request.table = table.into();
        done(self.site.loader().load(&request).await)
    }

    /// The table must end the same from one load, from a repeat of it, and from each order of loading file by file.
    async fn ends_with(&self, orders: &[[&str; 2]], columns: &[&str], expected: &[&str]) {
        self.load("together", "").await;
        assert_eq!(lines_of(self.site, "together", columns).await, expected, "{}", self.folder.display());
        assert_eq!(counts(&self.load("together", "").await)[..3], [0, 0, 0]);
        for (n, files) in orders.iter().enumerate() {
            let table = format!("split_{n}");
            for file in files {
                self.load(&table, file).await;
            }
            assert_eq!(lines_of(self.site, &table, columns).await, expected, "{files:?}");
        }
    }
}

const EITHER_ORDER: &[[&str; 2]] = &[["1.csv", "2.csv"], ["2.csv", "1.csv"]];

async fn source_priority(site: Site) {
    let expected = ["1|erp|Ada Lovelace", "2|crm|Grace Hopper", "3|crm|Alan Turing", "4|web|Edsger Dijkstra"];
    Example::new(&site, "source-priority").ends_with(EITHER_ORDER, &["id", "source", "name"], &expected).await;
}

async fn highest_version(site: Site) {
    let expected =
        ["anvil|v1.10.0", "bellows|2.0.0+build-7", "chisel|1.0.0-beta.11", "drill|1.0.0-alpha.beta", "emery|0.1.0"];
    Example::new(&site, "highest-version").ends_with(EITHER_ORDER, &["name", "version"], &expected).await;
}

async fn most_complete(site: Site) {
    let expected =
        ["ada@example.com|Ada|London", "alan@example.com|NULL|Wilmslow", "grace@example.com|Grace|Arlington"];
    Example::new(&site, "most-complete").ends_with(EITHER_ORDER, &["email", "name", "city"], &expected).await;
}

async fn a_plugin_built_for_the_first_release_still_runs(site: Site) {
    install(&site, FROZEN);
    let options = "qualify.options = { column = 'source', order = 'erp,web' }";
    let settings = format!("{options}\nqualify.sha256 = '{}'", FROZEN_SHA256.to_uppercase());
    done(load(&site, &settings, "id,source\n1,erp\n1,web\n").await);
    assert_eq!(lines_of(&site, "t", &["id", "source"]).await, ["1|erp"]);

    let error = load(&site, "", "id,source\n2,erp\n").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadRequest);
    assert_eq!(error.message(), "the rule rule.wasm refuses the request: the option column is missing");
}

#[test]
fn the_manual_shows_the_first_example_as_it_is() {
    let read = |path| fs::read_to_string(repository().join(path)).unwrap();
    let (manual, source) = (read("docs/guides/rules.md"), read("guest/rules/source-priority/src/lib.rs"));
    assert!(manual.contains(&read("examples/rules/source-priority/load.toml")));
    assert!(manual.contains(source.split_once("\n#[cfg(test)]").unwrap().0));
}
