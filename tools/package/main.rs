//! Wraps the built planner and example rules as components, stamps each with a digest of its sources, and writes it
//! where it is committed. `./dev component` runs this.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use sha2::{Digest, Sha256};

const SECTION_NAME: &str = "snowplan:sources";
const PLANNER: &str = "host/planner.wasm";

struct Artifact {
    /// The name of the core module that cargo builds.
    module: String,
    component: String,
    sources: Vec<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let built = PathBuf::from(env::args_os().nth(1).ok_or("usage: snowplan-package FOLDER_OF_MODULES")?);
    for artifact in artifacts()? {
        let module = fs::read(built.join(&artifact.module))?;
        let mut component = wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()?;
        // One that was built in haste has no stamp, so that the tests keep it from being committed.
        if built.ends_with("guest") {
            component.extend(stamp(&artifact)?);
        } else if artifact.component != PLANNER {
            continue;
        }
        let path = root().join(&artifact.component);
        // Touching the planner would make cargo build the host again.
        if fs::read(&path).ok().as_ref() != Some(&component) {
            fs::write(path, component)?;
        }
    }
    Ok(())
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn artifacts() -> io::Result<Vec<Artifact>> {
    let planner = Artifact {
        module: "snowplan_component.wasm".into(),
        component: PLANNER.into(),
        sources: ["guest/component", "guest/model", "guest/planner/Cargo.toml", "guest/planner/src", "wit/planner"]
            .map(String::from)
            .into(),
    };
    let rule = |name: String| {
        let module = format!("{}.wasm", name.replace('-', "_"));
        let sources = [&format!("guest/rules/{name}"), "guest/rule-sdk/Cargo.toml", "guest/rule-sdk/src", "wit/rule"];
        Artifact {
            component: format!("examples/rules/{name}/{module}"),
            module,
            sources: sources.map(String::from).into(),
        }
    };
    Ok([planner].into_iter().chain(entries("guest/rules")?.into_iter().map(rule)).collect())
}

/// Sorted, and without hidden files.
fn entries(folder: &str) -> io::Result<Vec<String>> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    let mut names = fs::read_dir(root().join(folder))?.map(name).collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

/// A custom section with the digest of the sources. Compilers differ, so the built bytes cannot be compared.
fn stamp(artifact: &Artifact) -> io::Result<Vec<u8>> {
    let mut digest = Sha256::new();
    artifact.sources.iter().try_for_each(|path| absorb(path, &mut digest))?;
    let content = [&[SECTION_NAME.len() as u8], SECTION_NAME.as_bytes(), &digest.finalize()].concat();
    Ok([&[0, content.len() as u8], &content[..]].concat())
}

fn absorb(path: &str, digest: &mut Sha256) -> io::Result<()> {
    if root().join(path).is_dir() {
        return entries(path)?.iter().try_for_each(|name| absorb(&format!("{path}/{name}"), digest));
    }
    if [".rs", ".toml", ".wit"].iter().any(|extension| path.ends_with(extension)) {
        let text = fs::read_to_string(root().join(path))?.replace("\r\n", "\n");
        digest.update(format!("{path}\0{text}\0"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn committed() -> impl Iterator<Item = (Artifact, Vec<u8>)> {
        artifacts().unwrap().into_iter().map(|artifact| {
            let bytes = fs::read(root().join(&artifact.component)).unwrap();
            (artifact, bytes)
        })
    }

    #[test]
    fn the_committed_components_were_built_from_these_sources() {
        for (artifact, bytes) in committed() {
            assert!(
                bytes.ends_with(&stamp(&artifact).unwrap()),
                "{} is stale: run ./dev component",
                artifact.component
            );
        }
    }

    #[test]
    fn the_components_import_nothing() {
        for (artifact, bytes) in committed() {
            let wit_component::DecodedWasm::Component(resolve, world) = wit_component::decode(&bytes).unwrap() else {
                panic!("{} is not a component", artifact.component);
            };
            assert!(resolve.worlds[world].imports.is_empty());
            assert_eq!(resolve.worlds[world].exports.len(), 1);
        }
    }

    #[test]
    fn the_components_do_not_name_the_machine_that_built_them() {
        for (artifact, bytes) in committed() {
            let text = String::from_utf8_lossy(&bytes);
            for path in ["/home/", "/root/", "/Users/", "/tmp/", ".cargo"] {
                assert!(!text.contains(path), "{} holds {path}", artifact.component);
            }
        }
    }
}
