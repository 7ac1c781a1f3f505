//! Reads staged text files line by line, whatever their format.

use snowplan_model::request::Format;

use super::StageAccess;
use super::heads::whole_lines;
use crate::ask::questions::Questions;
use crate::sources::file_set::FileSet;
use crate::sources::scan::Scan;
use crate::stored::facts::Layout;

impl StageAccess<'_> {
    pub(crate) fn lines(&self, questions: &mut Questions, file_set: &FileSet) -> Scan {
        let layout = Layout { format: Format::Csv, ..file_set.layout.clone() };
        let as_text = FileSet { facts: file_set.facts, layout: &layout, files: file_set.files.clone() };
        self.select_from(questions, &as_text, &whole_lines(&layout.options, "\n"))
    }
}
