//! Holds the manual to the product.

mod keys;
mod sessions;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use snowplan::Hazard;

use crate::support::site::repository;

fn read(page: &str) -> String {
    fs::read_to_string(repository().join(page)).unwrap()
}

fn pages_in(folder: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|own| own == "md")).collect()
}

fn manual() -> Vec<PathBuf> {
    ["docs", "docs/guides", "docs/reference"].into_iter().flat_map(pages_in).collect()
}

/// As GitHub names them.
fn anchors(text: &str) -> BTreeSet<String> {
    let prose = text.split("```").step_by(2).flat_map(str::lines);
    let headings = prose.filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    headings.map(|own| own.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let (mut followed, mut broken) = (0, Vec::new());
    for page in [manual(), pages_in(""), pages_in("tests")].concat() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.starts_with("https://")) {
            let (path, anchor) = target.split_once('#').map_or((target, None), |(path, anchor)| (path, Some(anchor)));
            let file = if path.is_empty() { page.clone() } else { page.parent().unwrap().join(path) };
            let has = |anchor| anchors(&fs::read_to_string(&file).unwrap()).contains(anchor);
            broken.extend((!file.exists() || !anchor.is_none_or(has)).then(|| format!("{}: {target}", page.display())));
            followed += 1;
        }
    }
    assert!(followed > 100 && broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = read("README.md");
    for page in manual() {
        let link = format!("]({})", page.strip_prefix(repository()).unwrap().display());
        assert!(readme.contains(&link), "no {link}");
    }
}

#[test]
fn every_hazard_is_explained() {
    let page = read("docs/guides/plans.md");
    Hazard::ALL.iter().for_each(|hazard| assert!(page.contains(&format!("| `{hazard}` |")), "no {hazard}"));
}
