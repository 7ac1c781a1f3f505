//! Respells paths that were typed at the shell, and so start at the working directory.

use std::path::{self, Component, Path, PathBuf};

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// As a request in `folder` would name it. A file inside is relative, since loaded files are recorded by that name.
pub(crate) fn for_request(typed: &str, folder: &Path) -> String {
    let path = Path::new(typed);
    match inside(path, folder) {
        // The planner refuses the first, and can say why.
        _ if typed.is_empty() || typed.contains("://") => typed.into(),
        Some(relative) => spelled(&relative),
        None => resolved(path).map_or_else(|| typed.into(), |path| path.to_string_lossy().into()),
    }
}

/// [`for_request`], but a relative path stays one, so that the request and its data can move together.
pub(crate) fn for_new_request(typed: &str, folder: &Path) -> String {
    let climbing = || {
        let (path, folder) = (resolved(Path::new(typed))?, folder.canonicalize().ok()?);
        let (up, rest) =
            folder.ancestors().enumerate().find_map(|(up, top)| Some((up, path.strip_prefix(top).ok()?)))?;
        Some(spelled(&Path::new(&"../".repeat(up)).join(rest)))
    };
    let named = for_request(typed, folder);
    if Path::new(&named).is_absolute() && Path::new(typed).is_relative() { climbing().unwrap_or(named) } else { named }
}

/// As a plan records its request: never by a folder that only this machine has.
pub fn for_plan(request: &Path) -> String {
    let name = || request.file_name().unwrap_or_default().into();
    spelled(&if request.is_relative() { request.into() } else { inside(request, Path::new(".")).unwrap_or_else(name) })
}

/// The part of `path` below `folder`, as they are spelled or else with links and `..` resolved.
fn inside(path: &Path, folder: &Path) -> Option<PathBuf> {
    let below = |path: PathBuf, folder: PathBuf| {
        let rest = path.strip_prefix(folder).ok()?;
        rest.components().all(|part| part != Component::ParentDir).then(|| rest.to_owned())
    };
    let folder = folder.join(".");
    below(path::absolute(path).ok()?, path::absolute(&folder).ok()?)
        .or_else(|| below(resolved(path)?, folder.canonicalize().ok()?))
}

/// Absolute, with its leading folders resolved. The rest may be a glob, or a link whose name counts.
fn resolved(path: &Path) -> Option<PathBuf> {
    let path = path::absolute(path).ok()?;
    let folder = path.ancestors().find(|folder| folder.is_dir())?;
    let mut resolved = folder.canonicalize().ok()?;
    resolved.extend(path.strip_prefix(folder).ok()?);
    Some(resolved)
}

/// A relative path in one spelling on every system.
fn spelled(path: &Path) -> String {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    let text = parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/");
    match text.chars().next() {
        None => ".".into(),
        // It would be taken for a stage.
        Some('@') => format!("./{text}"),
        Some(_) => text,
    }
}
