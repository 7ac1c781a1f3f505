//! Which files are workbooks, and which sheet of each is read. From there on a sheet is surveyed as CSV.

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::questions::{Answer, Ask, Sheet, SheetName};
use snowplan_model::request::FormatOption;
use snowplan_model::suggest::nearest;

use crate::ask::questions::{Asked, Questions, misanswered, question};
use crate::base::{advice, words};
use crate::sources::Head;
use crate::spec::options::Options;
use crate::spec::{Spec, Tracking};
use crate::stored::facts::File;

/// The options that mean something for cells. The others say how text is written.
const OF_CELLS: [&str; 5] = ["DATE_FORMAT", "NULL_IF", "PARSE_HEADER", "SKIP_HEADER", "TIMESTAMP_FORMAT"];

/// `source.format` overrides this extension, as it does any other.
pub(crate) fn is_workbook(spec: &Spec, name: &str) -> bool {
    spec.source.format.is_none() && has_extension(name, &["xlsx", "xlsm"])
}

/// Excel keeps one beside a workbook while that is open.
pub(crate) fn is_lock_file(spec: &Spec, name: &str) -> bool {
    is_workbook(spec, name) && name.rsplit('/').next().is_some_and(|name| name.starts_with("~$"))
}

/// Refuses a spreadsheet that cannot be read, by its kind or by where it is.
pub(crate) fn check_readable(spec: &Spec, path: &str) -> Result<(), Refusal> {
    if spec.source.format.is_none() && has_extension(path, &["xls", "xlsb", "ods", "numbers"]) {
        let as_text = advice::set(&["source"], "format", "csv");
        return Err(Refusal::data(
            format!("{path} is a kind of spreadsheet that snowplan does not read"),
            format!("save it as .xlsx or CSV; if it is really text, {as_text}"),
        ));
    }
    if is_workbook(spec, path) && spec.source.needs_session() {
        return Err(Refusal::data(
            format!("{path} is a workbook in a stage, and only local workbooks can be read"),
            "save the sheet as CSV and stage that; or download the workbook, and name it in source.path",
        ));
    }
    Ok(())
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, own)| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

/// Tells apart the sheets of a tracked workbook. An only sheet is the file itself, whether or not the request names it.
pub(crate) fn identify(spec: &Spec, questions: &mut Questions, folder: &str, files: &mut [File]) -> Asked<()> {
    let Some(sheet) = spec.source.sheet.as_ref().filter(|_| spec.tracking != Tracking::Off) else { return Ok(()) };
    let workbooks: Vec<&mut File> =
        files.iter_mut().filter(|file| file.size > 0 && is_workbook(spec, &file.name)).collect();
    let paths: Vec<String> = workbooks.iter().map(|file| format!("{folder}{}", file.name)).collect();
    for (file, sheets) in workbooks.into_iter().zip(list_sheets(questions, &paths)?) {
        if sheets.len() > 1 {
            file.sheet = Some(sheet.to_lowercase());
        }
    }
    Ok(())
}

fn list_sheets(questions: &mut Questions, paths: &[String]) -> Asked<Vec<Vec<Sheet>>> {
    let asked = |path: &String| {
        question(format!("sheets of {path}"), "list the workbook's sheets", Ask::ListSheets(path.clone()))
    };
    let mut each = Vec::new();
    for answer in questions.answers_to(paths.iter().map(asked).collect())? {
        let Answer::Sheets(sheets) = answer else { return Err(misanswered().into()) };
        each.push(sheets);
    }
    Ok(each)
}

/// The sheet to read, and its first rows.
pub(crate) fn open(spec: &Spec, questions: &mut Questions, path: &str) -> Asked<(String, Head)> {
    let sheet = choose(spec, path, &list_sheets(questions, &[path.into()])?.concat())?;
    let name = SheetName { path: path.into(), sheet: sheet.clone() };
    let Answer::Heads(mut heads) = questions.look_up("read the sheet", Ask::SheetHead(name))? else {
        return Err(misanswered().into());
    };
    Ok((sheet, Head::new(heads.pop().ok_or_else(misanswered)?, true)))
}

fn choose(spec: &Spec, path: &str, sheets: &[Sheet]) -> Result<String, Refusal> {
    let names: Vec<&str> = sheets.iter().map(|sheet| sheet.name.as_str()).collect();
    let filled: Vec<&str> = sheets.iter().filter(|sheet| sheet.has_cells).map(|sheet| sheet.name.as_str()).collect();
    let Some(first) = filled.first().or(names.first()) else {
        return Err(Refusal::data(
            format!("{path} has no sheet of cells"),
            "save it as .xlsx, with the rows in a sheet",
        ));
    };
    let choices = if filled.is_empty() { &names } else { &filled };
    let all = choices.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
    let Some(wanted) = &spec.source.sheet else {
        if filled.len() < 2 {
            return Ok((*first).into());
        }
        return Err(Refusal::data(
            format!("{path} has {} with cells, and the request names none: {all}", words::count(filled.len(), "sheet")),
            "name the one that has the rows as the sheet of [source]",
        )
        .suggesting(advice::choice("sheet", &filled, "the workbook has several sheets")));
    };
    // No two sheets of a workbook differ only in case.
    if let Some(found) = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase()) {
        return Ok((*found).into());
    }
    let likely = nearest(wanted, names.iter().copied()).unwrap_or(first);
    Err(Refusal::data(
        format!("{path} has no sheet {wanted:?}; it has {all}"),
        format!("{}, or name another", advice::set(&["source"], "sheet", likely)),
    )
    .at(&["source", "sheet"]))
}

/// How the host writes a sheet's text, with what the request says of its cells.
pub(crate) fn options(given: &Options) -> Options {
    let mut options = given.clone();
    for name in given.names().filter(|name| !OF_CELLS.contains(name)) {
        options.remove(name);
    }
    options.set_text("FIELD_DELIMITER", "\t");
    options.set_text("FIELD_OPTIONALLY_ENCLOSED_BY", "NONE");
    options.set("TRIM_SPACE", FormatOption::Flag(false));
    options
}
