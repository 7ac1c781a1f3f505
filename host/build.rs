//! Lets a program that links a prebuilt DuckDB find it again with no library path set.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=DUCKDB_LIB_DIR");
    let is_linked = env::var_os("CARGO_FEATURE_DUCKDB_BUNDLED").is_none() && env::var_os("CARGO_CFG_UNIX").is_some();
    if let (true, Ok(folder)) = (is_linked, env::var("DUCKDB_LIB_DIR")) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
}
