//! Finds out what a plan depends on, by asking the host, and reduces the answers to facts.

mod assumed;
mod embedded;
pub(crate) mod files;
mod items;
pub(crate) mod layout;
mod ledger;
pub(crate) mod rule;
pub(crate) mod sampling;
pub(crate) mod shape;
pub(crate) mod table;
pub(crate) mod values;

use serde::{Deserialize, Serialize};
use snowplan_model::plan::Note;
use snowplan_model::protocol::questions::{Ask, Pause, Resume};
use snowplan_model::protocol::{Refusal, SurveyMode};
use snowplan_model::request::Format;

use self::items::ParentColumn;
use self::layout::{breadth, odd_rows};
use self::shape::members;
use self::shape::{envelopes, events, partitions, selects};
use self::table::catalog::Catalogued;
use self::table::catalog::has_rows;
use self::table::renamings;
use self::table::{catalog, change_state, retyping};
use self::values::{profile, written_numbers};
use crate::ask::questions::{Asked, Questions, Stop, converse, damaged};
use crate::sources;
use crate::spec::Spec;
use crate::spec::children::of_child;
use crate::spec::options::Options;
use crate::stored::facts::Facts;
use crate::stored::secrets;

#[derive(Serialize, Deserialize)]
struct Survey {
    stage: SurveyStage,
    facts: Facts,
    catalogued: Catalogued,
    /// The request's file format, named or inline.
    options: Options,
    /// One for each file.
    formats: Vec<Format>,
    /// While the facts are sampled: what they were before anything was assumed.
    known: Option<String>,
    /// Nothing could be looked at.
    is_assumed: bool,
    /// Of a child: its items come from live rows, which only the session can read.
    is_on_session: bool,
    /// Of a child: no row of it can be relied on.
    is_unfilled: bool,
    /// That of the next child. Where there are two, the first is done, and the second is of the live rows.
    child: Vec<Survey>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum SurveyStage {
    Table,
    Files,
    Loaded,
    Renamings,
    Watch,
    /// In place of the last four, for a child.
    Items,
    Sample,
    /// The files before this index have their layouts.
    Layouts(usize),
    Footers,
    Events,
    /// The fields so many keys from the record are next.
    Members(usize),
    Shape,
    Vacant,
    Profile,
    Respelled,
    WrittenNumbers,
    Retyping,
    Rule,
    Children,
    DropArrays,
    /// The survey forgets what it has assumed.
    Thorough,
    Done,
}

impl SurveyStage {
    /// Whether its questions are for the engine that reads the files, and not for the one that has the table.
    fn reads_files(self, mode: SurveyMode) -> bool {
        match self {
            Self::Sample | Self::Layouts(_) | Self::Footers | Self::Events | Self::Shape => true,
            Self::Items
            | Self::Members(_)
            | Self::Profile
            | Self::Respelled
            | Self::WrittenNumbers
            | Self::DropArrays => true,
            // Only a session can look up a named file format.
            Self::Files => matches!(mode, SurveyMode::LocalFiles | SurveyMode::Nothing),
            Self::Table | Self::Loaded | Self::Vacant | Self::Retyping | Self::Rule | Self::Children => false,
            Self::Renamings | Self::Watch | Self::Thorough | Self::Done => false,
        }
    }
}

pub(crate) fn advance(mut spec: Spec, mode: SurveyMode, resume: Option<Resume>) -> Result<String, Pause> {
    converse(resume, |survey: &mut Option<Survey>, questions| {
        let survey = match survey {
            Some(survey) => survey,
            None => survey.insert(Survey::new(&spec, mode)?),
        };
        survey.go_on(&mut spec, None, mode, questions)?;
        Ok(serde_json::to_string_pretty(&survey.facts).map_err(damaged)?)
    })
}

impl Survey {
    fn new(spec: &Spec, mode: SurveyMode) -> Result<Self, Refusal> {
        let mut facts = Facts::new(spec.sql.dialect());
        let stage = match mode {
            SurveyMode::Thorough | SurveyMode::Sampled => SurveyStage::Table,
            SurveyMode::LocalFiles => {
                facts.note(Note::assumption(assumed::NO_TABLE));
                facts.table.schema_missing = spec.table.schema().is_some();
                if spec.parent.is_some() { SurveyStage::Items } else { SurveyStage::Files }
            }
            SurveyMode::Nothing => {
                facts = assumed::facts(spec)?;
                SurveyStage::Rule
            }
        };
        Ok(Self {
            stage,
            facts,
            catalogued: Catalogued::default(),
            options: Options::default(),
            formats: Vec::new(),
            known: None,
            is_assumed: mode == SurveyMode::Nothing,
            is_on_session: false,
            is_unfilled: false,
            child: Vec::new(),
        })
    }

    fn go_on(
        &mut self,
        spec: &mut Spec,
        parent: Option<ParentColumn>,
        mode: SurveyMode,
        questions: &mut Questions,
    ) -> Asked<()> {
        if self.facts.sampled && questions.met_bad_data() {
            self.stage = SurveyStage::Thorough;
        }
        let mut is_complete = false;
        loop {
            if let Some(shape) = self.facts.events.as_ref().filter(|_| !is_complete) {
                spec.complete(shape)?;
                is_complete = true;
            }
            spec.meet_columns(&self.facts.table.column_names());
            let next = match self.stage {
                SurveyStage::Children => self.survey_children(spec, mode, questions),
                _ => self.step(spec, parent, mode, questions),
            };
            self.stage = match next {
                Ok(SurveyStage::Done) if self.facts.sampled && !sampling::holds(spec, &self.facts) => {
                    SurveyStage::Thorough
                }
                Ok(SurveyStage::Done) => break,
                Ok(stage) => stage,
                Err(Stop::Refused(_)) if self.facts.sampled => SurveyStage::Thorough,
                Err(Stop::Refused(refusal)) => return Err(secrets::in_refusal(spec, &self.facts, refusal).into()),
                Err(stop) => {
                    if self.facts.sampled {
                        sampling::tolerate_bad_data(&mut questions.pending);
                    }
                    for question in questions.pending.iter_mut().filter(|_| self.stage.reads_files(mode)) {
                        if let Ask::Sql(statement) = &mut question.ask {
                            statement.confidential = self.facts.table.hides_values(spec)
                                || parent.is_some_and(|own| own.facts.table.hides_values(own.spec));
                        }
                    }
                    if spec.embedded.is_some() && !self.is_on_session && self.stage.reads_files(mode) {
                        questions.pending.iter_mut().for_each(embedded::redirect);
                    }
                    return Err(stop);
                }
            };
            questions.forget();
        }
        self.stage = SurveyStage::Done;
        questions.forget();
        Ok(())
    }

    fn reading<'s>(&self, spec: &'s Spec) -> &'s Spec {
        if self.is_on_session { spec } else { spec.for_reading() }
    }

    /// A child that has no rows yet, while its parent has, is surveyed a second time: for the items of those.
    fn survey_children(&mut self, spec: &mut Spec, mode: SurveyMode, questions: &mut Questions) -> Asked<SurveyStage> {
        let mut children = std::mem::take(&mut spec.children);
        let mode = if self.is_assumed { SurveyMode::Nothing } else { mode };
        while let Some(child) = children.get_mut(self.facts.children.len()) {
            let (at, is_on_session) = (self.facts.children.len(), self.is_on_session);
            let blame = |stop| if let Stop::Refused(refusal) = stop { of_child(refusal, at).into() } else { stop };
            let parent = ParentColumn { spec: self.reading(spec), facts: &self.facts, name: &child.column };
            if self.child.is_empty() {
                self.child.push(Self { is_on_session, ..Self::new(&child.spec, mode)? });
            }
            if !matches!(self.child[0].stage, SurveyStage::Done) {
                self.child[0].go_on(&mut child.spec, Some(parent), mode, questions).map_err(blame)?;
            }
            let parent = ParentColumn { spec, ..parent };
            if self.child.len() == 1
                && parent.live().is_some()
                && self.child[0].is_unfilled
                && has_rows(spec, questions, &self.facts.table)?
            {
                let mut live = Self { is_on_session: true, ..Self::new(&child.spec, mode)? };
                live.facts.reads_live_rows = true;
                self.child.push(live);
                questions.forget();
            }
            if let Some(live) = self.child.get_mut(1) {
                live.go_on(&mut child.spec, Some(parent), mode, questions).map_err(blame)?;
            }
            let surveys = self.child.drain(..).map(|own| own.facts);
            self.facts.children.extend(surveys.reduce(|mut facts, live| {
                items::absorb(&mut facts, live);
                facts
            }));
            questions.forget();
        }
        Ok(if spec.parent.is_some() && !self.is_assumed { SurveyStage::DropArrays } else { SurveyStage::Done })
    }

    /// Runs the current stage, and gives the next.
    fn step(
        &mut self,
        loading: &Spec,
        parent: Option<ParentColumn>,
        mode: SurveyMode,
        questions: &mut Questions,
    ) -> Asked<SurveyStage> {
        let spec = if self.stage.reads_files(mode) { self.reading(loading) } else { loading };
        let source = sources::of(spec, &self.facts)?;
        let has_session = matches!(mode, SurveyMode::Thorough | SurveyMode::Sampled);
        match self.stage {
            SurveyStage::Table => {
                self.catalogued = catalog::survey(spec, questions, &mut self.facts)?;
                renamings::of_table(spec, &mut self.facts)?;
                if parent.is_none() {
                    return Ok(SurveyStage::Files);
                }
                self.is_unfilled = spec.starts_over || !has_rows(spec, questions, &self.facts.table)?;
                renamings::of_side_tables(spec, questions, &mut self.facts)?;
                Ok(SurveyStage::Items)
            }
            SurveyStage::Items => {
                parent.into_iter().try_for_each(|parent| items::gather(spec, parent, questions, &self.facts))?;
                (self.facts.files, self.formats) = (source.files.list(questions)?.files, vec![Format::Json]);
                Ok(SurveyStage::Layouts(0))
            }
            SurveyStage::Files => {
                let chosen = files::survey(spec, &source, questions, &mut self.facts)?;
                if self.facts.files.is_empty()
                    && !spec.source.allow_no_files
                    && let Some(place) = source.files.place()
                {
                    if has_session || spec.columns.is_empty() {
                        return Err(files::none_found(&place, &chosen).into());
                    }
                    (self.facts, self.is_assumed) = (assumed::facts(loading)?, true);
                    return Ok(SurveyStage::Rule);
                }
                self.facts.stage_url = None;
                (self.options, self.formats) = (chosen.options, chosen.formats);
                Ok(if has_session { SurveyStage::Loaded } else { SurveyStage::Watch })
            }
            SurveyStage::Loaded => {
                table::erased::survey(spec, questions, &mut self.facts, &self.catalogued)?;
                if !spec.starts_over {
                    change_state::survey(spec, questions, &mut self.facts, &self.catalogued)?;
                    ledger::survey(spec, &source, questions, &mut self.facts, &mut self.formats, &self.catalogued)?;
                }
                Ok(SurveyStage::Renamings)
            }
            SurveyStage::Renamings => {
                renamings::of_side_tables(spec, questions, &mut self.facts)?;
                Ok(SurveyStage::Watch)
            }
            SurveyStage::Watch => {
                source.files.watch(questions, &self.facts)?;
                if mode != SurveyMode::Sampled || !sampling::is_reasonable(spec, &self.formats) {
                    return Ok(SurveyStage::Layouts(0));
                }
                self.known = Some(serde_json::to_string(&self.facts).map_err(damaged)?);
                self.facts.sampled = true;
                Ok(if self.formats[0].is_text() { SurveyStage::Sample } else { SurveyStage::Layouts(0) })
            }
            SurveyStage::Sample => {
                let pending = layout::Pending { start: 0, formats: &self.formats, options: &self.options };
                let is_shared = sampling::share_layout(spec, &source, questions, &mut self.facts, &pending)?;
                Ok(if is_shared { SurveyStage::Layouts(self.formats.len()) } else { SurveyStage::Thorough })
            }
            SurveyStage::Thorough => {
                self.facts.sampled = false;
                self.facts = Facts::parse(&self.known.take().unwrap_or_default())?;
                Ok(SurveyStage::Layouts(0))
            }
            SurveyStage::Layouts(done) if done < self.formats.len() => {
                let pending = layout::Pending { start: done, formats: &self.formats, options: &self.options };
                layout::survey(spec, &source, questions, &mut self.facts, &pending).map(SurveyStage::Layouts)
            }
            SurveyStage::Layouts(_) => {
                breadth::survey(spec, &mut self.facts)?;
                Ok(SurveyStage::Footers)
            }
            SurveyStage::Footers => {
                odd_rows::find_footers(spec, &source, questions, &mut self.facts)?;
                self.facts.earlier_file = None;
                Ok(SurveyStage::Events)
            }
            SurveyStage::Events => {
                events::survey(spec, &source, questions, &mut self.facts)?;
                Ok(SurveyStage::Members(1))
            }
            SurveyStage::Members(level) => {
                if level <= spec.source.flatten as usize
                    && members::flatten(spec, &source, questions, &mut self.facts, level)?
                {
                    return Ok(SurveyStage::Members(level + 1));
                }
                members::add_arrays(spec, &mut self.facts);
                if let Some(parent) = parent.filter(|_| !self.facts.reads_live_rows) {
                    items::note_types(spec, parent, &mut self.facts)?;
                }
                Ok(SurveyStage::Shape)
            }
            SurveyStage::Shape => {
                envelopes::survey(spec, &source, questions, &self.facts)?;
                partitions::survey(spec, &source, questions, &self.facts)?;
                selects::survey(spec, &source, questions, &mut self.facts)?;
                Ok(SurveyStage::Vacant)
            }
            SurveyStage::Vacant => {
                retyping::find_vacant(spec, questions, &mut self.facts)?;
                embedded::refuse_untyped_expressions(spec, &self.facts)?;
                Ok(SurveyStage::Profile)
            }
            SurveyStage::Profile if self.facts.sampled && !sampling::needs_values(spec, &source, &self.facts)? => {
                Ok(SurveyStage::Retyping)
            }
            SurveyStage::Profile => {
                let is_done = profile::survey(spec, &source, questions, &mut self.facts)?;
                Ok(if is_done { SurveyStage::Respelled } else { SurveyStage::Profile })
            }
            SurveyStage::Respelled => {
                profile::respelled(spec, &source, questions, &mut self.facts)?;
                Ok(SurveyStage::WrittenNumbers)
            }
            SurveyStage::WrittenNumbers => {
                written_numbers::survey(spec, &source, questions, &mut self.facts)?;
                Ok(SurveyStage::Retyping)
            }
            SurveyStage::Retyping => {
                retyping::survey(spec, &source, questions, &mut self.facts, &self.catalogued)?;
                Ok(SurveyStage::Rule)
            }
            SurveyStage::Rule => {
                rule::survey(spec, &source, questions, &mut self.facts)?;
                Ok(if spec.children.is_empty() && parent.is_none() { SurveyStage::Done } else { SurveyStage::Children })
            }
            SurveyStage::DropArrays => {
                items::drop_arrays(spec, questions, &self.facts)?;
                // The load reads each array once, however many rows have it.
                self.facts.rows = None;
                Ok(SurveyStage::Done)
            }
            SurveyStage::Children | SurveyStage::Done => Ok(self.stage),
        }
    }
}
