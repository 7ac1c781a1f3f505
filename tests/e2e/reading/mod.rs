//! Files as people save them: the right rows, or a refusal that names the cause and what settles it.

mod encodings;
mod flaws;
mod quoting;
mod spellings;
mod variations;

use snowplan::Report;

use crate::support::site::Site;
use crate::support::table::Table;

/// Puts `files` in a folder of their own and loads it into `table`. `more` is TOML for the request.
async fn load(site: &Site, table: &str, more: &str, files: &[(&str, &[u8])]) -> Result<Report, String> {
    let folder = uuid::Uuid::new_v4().simple().to_string();
    for (name, content) in files {
        site.put(&format!("{folder}/{name}"), content);
    }
    let request = site.request(&format!("table = '{table}'\ntrack_files = false\n{more}"), &format!("{folder}/"));
    site.shared_loader().load(&request).await.map_err(|error| error.to_string())
}

async fn table(site: &Site, name: &str) -> Table {
    Table::read(site, name).await.unwrap()
}

/// A file that loads has no warning.
fn notes(report: &Report) -> String {
    assert_eq!(report.warnings, [""; 0]);
    report.notes.join("\n")
}

/// The engines spell names in different cases.
#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.to_lowercase().contains(&phrase.to_lowercase()), "no {phrase:?} in:\n{text}");
    }
}
