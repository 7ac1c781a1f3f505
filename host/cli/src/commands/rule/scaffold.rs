//! `snowplan rule new`. The project holds its own copy of the SDK, so it needs neither this repository nor a release.

use std::path::Path;
use std::{fs, io};

use crate::output::{self, Status};

/// `rule-sdk` and `wit` are links in this crate, so that they are packaged with it.
macro_rules! packaged {
    ($path:literal) => {
        include_str!(concat!("../../../", $path))
    };
}

/// No template is called Cargo.toml, since cargo would then leave the folder out of the package.
const FILES: &[(&str, &str)] = &[
    (".gitignore", "/target\n*.duckdb\n*.duckdb.wal\n"),
    ("Cargo.toml", include_str!("template/manifest.toml")),
    ("README.md", include_str!("template/README.md")),
    ("load.toml", include_str!("template/load.toml")),
    ("orders.csv", include_str!("template/orders.csv")),
    ("src/lib.rs", include_str!("template/lib.rs")),
    ("sdk/Cargo.toml", include_str!("template/sdk-manifest.toml")),
    ("sdk/src/abi.rs", packaged!("rule-sdk/abi.rs")),
    ("sdk/src/decision.rs", packaged!("rule-sdk/decision.rs")),
    ("sdk/src/expr.rs", packaged!("rule-sdk/expr.rs")),
    ("sdk/src/input.rs", packaged!("rule-sdk/input.rs")),
    ("sdk/src/lib.rs", packaged!("rule-sdk/lib.rs")),
    ("sdk/src/testing.rs", packaged!("rule-sdk/testing.rs")),
    ("sdk/wit/rule.wit", packaged!("wit/rule/rule.wit")),
];

/// Crates that the project uses, or that cargo keeps for itself.
const TAKEN: [&str; 7] = ["alloc", "core", "proc_macro", "snowplan_rule", "std", "test", "wit_bindgen"];

pub(super) fn create(folder: &Path) -> Status {
    let shown = folder.display();
    let fail = |status, cause: String, help: &str| {
        output::message(format!("error: {cause}\n  help: {help}"));
        status
    };
    let Some(name) = folder.file_name().and_then(|name| name.to_str()).filter(|name| is_package_name(name)) else {
        let help = "start with a letter, go on with letters, digits, - and _, and avoid a crate's name such as test";
        return fail(Status::BadRequest, format!("{folder:?} cannot name a rule"), help);
    };
    if folder.symlink_metadata().is_ok() && !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
        return fail(Status::BadRequest, format!("{shown} already exists"), "choose another name, or remove it");
    }
    let module = name.replace('-', "_");
    if let Err(error) = write(folder, name, &module) {
        return fail(Status::Failed, format!("cannot write {shown}: {error}"), "choose a folder that you may write to");
    }
    output::result(format!(
        "Created {shown}; the rule is in src/lib.rs. In that folder:\n  \
         cargo test\n  \
         rustup target add wasm32-unknown-unknown\n  \
         cargo build --release --target wasm32-unknown-unknown\n  \
         snowplan rule check target/wasm32-unknown-unknown/release/{module}.wasm load.toml\n  \
         snowplan load load.toml"
    ))
}

fn is_package_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
        && !TAKEN.contains(&name.replace('-', "_").as_str())
}

fn write(folder: &Path, name: &str, module: &str) -> io::Result<()> {
    FILES.iter().try_for_each(|(path, text)| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let text = text.replace("@name@", name).replace("@module@", module);
        fs::write(path, text.replace("@version@", env!("CARGO_PKG_VERSION")))
    })
}
