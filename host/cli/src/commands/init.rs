//! `snowplan init`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use snowplan::Error;

use crate::args::InitArgs;
use crate::output::{self, Status};
use crate::{paths, setup};

pub(crate) async fn run(args: InitArgs) -> Result<Status, Error> {
    let table = args.table.unwrap_or_else(|| table_for(Path::new(&args.file)));
    let target = args.output.unwrap_or_else(|| PathBuf::from(format!("{}.toml", simplified(&table))));
    let folder = paths::folder_of(&target);
    let to_stdout = target == Path::new("-");
    // Before the files are read, which may take long.
    if !to_stdout && target.symlink_metadata().is_ok() {
        return Ok(refuse(&target, &io::ErrorKind::AlreadyExists.into()));
    } else if !folder.is_dir() {
        return Ok(refuse(&target, &io::Error::other("its folder does not exist")));
    }
    let text = setup::offline().build().draft(&table, folder, &paths::for_new_request(&args.file, folder)).await?;
    if to_stdout {
        return Ok(output::result(text));
    }
    Ok(match create(&target, &text) {
        Ok(()) => output::result(format!(
            "wrote {0}; check its keys and any choices in it, then run: snowplan load {0}",
            target.display()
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

/// The file's name, or its folder's where the name is only a date or a wildcard.
fn table_for(file: &Path) -> String {
    let stems = file.iter().rev().take(2).filter_map(|part| part.to_str()?.split('.').next());
    stems.map(simplified).find(|name| name.starts_with(char::is_alphabetic)).unwrap_or_else(|| "data".into())
}

fn simplified(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}
