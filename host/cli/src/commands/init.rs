//! `snowplan init`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use snowplan::request::table_for;
use snowplan::{DraftOptions, Error};

use crate::args::InitArgs;
use crate::output::{self, Status};
use crate::overrides::refusal;
use crate::{paths, setup};

pub(crate) async fn run(args: InitArgs) -> Result<Status, Error> {
    let name = match (&args.table, &args.live_tables[..], &args.file) {
        (Some(table), ..) | (_, [table], _) if !table.ends_with('*') => table_for(&table.replace('.', "_")),
        (None, [], Some(file)) => table_for(file),
        _ => "tables".into(),
    };
    let target = args.output.unwrap_or_else(|| PathBuf::from(format!("{name}.toml")));
    let folder = paths::folder_of(&target);
    let to_stdout = target == Path::new("-");
    // Before the files are read, which may take long.
    if !to_stdout && target.symlink_metadata().is_ok() {
        return Ok(refuse(&target, &io::ErrorKind::AlreadyExists.into()));
    } else if target.extension().is_some_and(|own| own.eq_ignore_ascii_case("json")) {
        return Ok(refuse(&target, &io::Error::other("a draft is TOML, for the sake of its comments")));
    } else if !folder.is_dir() {
        return Ok(refuse(&target, &io::Error::other("its folder does not exist")));
    }
    let mut options = args.table.into_iter().fold(DraftOptions::new(folder), DraftOptions::table);
    if let Some(file) = args.file {
        let is_stage = file.starts_with('@') && !Path::new(&file).exists();
        if is_stage && args.engine.snowflake.is_none() {
            return Err(refusal(format!("{file} is a stage, which only Snowflake can read"), "add --snowflake"));
        }
        options = options.source(if is_stage { file } else { paths::for_new_request(&file, folder) });
    }
    let flag = if args.live_tables.is_empty() { "" } else { " --mark-loaded" };
    let options = args.live_tables.into_iter().fold(options, DraftOptions::live_table);
    let text = setup::connected(&args.engine, None)?.draft_with(options).await?;
    if to_stdout {
        return Ok(output::result(text));
    }
    Ok(match create(&target, &text) {
        Ok(()) => output::result(format!(
            "wrote {0}; check its keys and any choices in it, then run: snowplan load {0}{flag}{1}",
            target.display(),
            args.engine.flag()
        )),
        Err(error) => refuse(&target, &error),
    })
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    // Half a request might still load, and would stand in the way of the next try.
    std::fs::File::create_new(path)?.write_all(text.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(path)))
}

fn refuse(target: &Path, error: &io::Error) -> Status {
    let cause =
        if error.kind() == io::ErrorKind::AlreadyExists { "it exists already".into() } else { error.to_string() };
    output::message(format!(
        "error: cannot create {}: {cause}\n  help: name another file with --output",
        target.display()
    ));
    Status::BadRequest
}
