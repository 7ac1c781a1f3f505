//! Finds out what a plan depends on, by asking the host, and reduces the answers to facts.

mod assumed;
mod embedded;
mod files;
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

use self::layout::{breadth, odd_rows};
use self::shape::{envelopes, events, partitions, selects};
use self::table::catalog::Catalogued;
use self::table::{catalog, change_state, retyping};
use self::values::{profile, written_numbers};
use crate::ask::questions::{Asked, Questions, Stop, converse, damaged};
use crate::sources;
use crate::spec::Spec;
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
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum SurveyStage {
    Table,
    Files,
    Loaded,
    Sample,
    /// The files before this index have their layouts.
    Layouts(usize),
    Footers,
    Events,
    Shape,
    Vacant,
    Profile,
    Respelled,
    WrittenNumbers,
    Retyping,
    Rule,
    /// The survey forgets what it has assumed.
    Thorough,
    Done,
}

impl SurveyStage {
    /// Whether its questions are for the engine that reads the files, and not for the one that has the table.
    fn reads_files(self, mode: SurveyMode) -> bool {
        match self {
            Self::Sample | Self::Layouts(_) | Self::Footers | Self::Events | Self::Shape => true,
            Self::Profile | Self::Respelled | Self::WrittenNumbers => true,
            // Only a session can look up a named file format.
            Self::Files => matches!(mode, SurveyMode::LocalFiles | SurveyMode::Nothing),
            Self::Table | Self::Loaded | Self::Vacant | Self::Retyping | Self::Rule | Self::Thorough | Self::Done => {
                false
            }
        }
    }
}

pub(crate) fn advance(spec: Spec, mode: SurveyMode, resume: Option<Resume>) -> Result<String, Pause> {
    converse(resume, |survey: &mut Option<Survey>, questions| {
        let survey = match survey {
            Some(survey) => survey,
            None => survey.insert(Survey::new(&spec, mode)?),
        };
        survey.go_on(spec, mode, questions)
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
                SurveyStage::Files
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
        })
    }

    /// Gives the facts, as JSON.
    fn go_on(&mut self, mut spec: Spec, mode: SurveyMode, questions: &mut Questions) -> Asked<String> {
        if self.facts.sampled && questions.met_bad_data() {
            self.stage = SurveyStage::Thorough;
        }
        let mut is_complete = false;
        loop {
            if let Some(shape) = self.facts.events.as_ref().filter(|_| !is_complete) {
                spec.complete(shape)?;
                is_complete = true;
            }
            self.stage = match self.step(&spec, mode, questions) {
                Ok(SurveyStage::Done) if self.facts.sampled && !sampling::holds(&spec, &self.facts) => {
                    SurveyStage::Thorough
                }
                Ok(SurveyStage::Done) => return Ok(serde_json::to_string_pretty(&self.facts).map_err(damaged)?),
                Ok(stage) => stage,
                Err(Stop::Refused(_)) if self.facts.sampled => SurveyStage::Thorough,
                Err(Stop::Refused(refusal)) => return Err(secrets::in_refusal(&spec, &self.facts, refusal).into()),
                Err(stop) => {
                    if self.facts.sampled {
                        sampling::tolerate_bad_data(&mut questions.pending);
                    }
                    for question in questions.pending.iter_mut().filter(|_| self.stage.reads_files(mode)) {
                        if let Ask::Sql(statement) = &mut question.ask {
                            statement.confidential = self.facts.table.hides_values(&spec);
                        }
                    }
                    if spec.embedded.is_some() && self.stage.reads_files(mode) {
                        questions.pending.iter_mut().for_each(embedded::redirect);
                    }
                    return Err(stop);
                }
            };
            questions.forget();
        }
    }

    /// Runs the current stage, and gives the next.
    fn step(&mut self, loading: &Spec, mode: SurveyMode, questions: &mut Questions) -> Asked<SurveyStage> {
        let spec = if self.stage.reads_files(mode) { loading.for_reading() } else { loading };
        let source = sources::of(spec, &self.facts)?;
        let has_session = matches!(mode, SurveyMode::Thorough | SurveyMode::Sampled);
        match self.stage {
            SurveyStage::Table => {
                self.catalogued = catalog::survey(spec, questions, &mut self.facts)?;
                Ok(SurveyStage::Files)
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
                    self.facts = assumed::facts(loading)?;
                    return Ok(SurveyStage::Rule);
                }
                self.facts.stage_url = None;
                (self.options, self.formats) = (chosen.options, chosen.formats);
                Ok(if has_session { SurveyStage::Loaded } else { SurveyStage::Layouts(0) })
            }
            SurveyStage::Loaded => {
                table::erased::survey(spec, questions, &mut self.facts, &self.catalogued)?;
                if !spec.starts_over {
                    change_state::survey(spec, questions, &mut self.facts, &self.catalogued)?;
                    ledger::survey(spec, &source, questions, &mut self.facts, &mut self.formats, &self.catalogued)?;
                }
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
                if has_session {
                    source.files.watch(questions, &self.facts)?;
                }
                Ok(SurveyStage::Footers)
            }
            SurveyStage::Footers => {
                odd_rows::find_footers(spec, &source, questions, &mut self.facts)?;
                self.facts.earlier_file = None;
                Ok(SurveyStage::Events)
            }
            SurveyStage::Events => {
                events::survey(spec, &source, questions, &mut self.facts)?;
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
                Ok(SurveyStage::Done)
            }
            SurveyStage::Done => Ok(SurveyStage::Done),
        }
    }
}
