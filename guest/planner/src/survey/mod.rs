//! Finds out what a plan depends on, by asking the host, and reduces the answers to facts.

mod assumed;
mod embedded;
mod files;
pub(crate) mod layout;
mod ledger;
mod rule;
pub(crate) mod sampling;
pub(crate) mod shape;
pub(crate) mod table;
pub(crate) mod values;

use serde::{Deserialize, Serialize};
use snowplan_model::plan::Note;
use snowplan_model::protocol::{Answer, Finding, Reach, Refusal};

use self::layout::{breadth, odd_rows};
use self::shape::{events, partitions, selects};
use self::table::{catalog, change_state, retyping};
use self::values::{profile, written_numbers};
use crate::ask::questions::{Asked, Questions, Stop};
use crate::sources;
use crate::spec::Spec;
use crate::spec::choices::FileType;
use crate::spec::options::Options;
use crate::stored::facts::Facts;

#[derive(Serialize, Deserialize)]
struct Survey {
    stage: SurveyStage,
    facts: Facts,
    questions: Questions,
    /// The request's file format, named or inline.
    options: Options,
    /// One for each file.
    formats: Vec<FileType>,
    /// While the facts are hopeful: what they were before anything was assumed.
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
    fn reads_files(self, reach: Reach) -> bool {
        match self {
            Self::Sample | Self::Layouts(_) | Self::Footers | Self::Events | Self::Shape => true,
            Self::Profile | Self::Respelled | Self::WrittenNumbers => true,
            // Only a session can look up a named file format.
            Self::Files => matches!(reach, Reach::LocalFiles | Reach::Nothing),
            Self::Table | Self::Loaded | Self::Vacant | Self::Retyping | Self::Rule | Self::Thorough | Self::Done => {
                false
            }
        }
    }
}

pub(crate) fn advance(
    mut spec: Spec,
    reach: Reach,
    notes: Option<&str>,
    answers: Vec<Answer>,
) -> Result<Finding, Refusal> {
    let mut survey = match notes {
        Some(notes) => serde_json::from_str(notes).map_err(internal)?,
        None => Survey::new(&spec, reach)?,
    };
    if sampling::sample_failed(&answers) {
        survey.stage = SurveyStage::Thorough;
    }
    survey.questions.receive(answers);
    let mut is_complete = false;
    loop {
        if let Some(shape) = survey.facts.events.as_ref().filter(|_| !is_complete) {
            spec.complete(shape)?;
            is_complete = true;
        }
        let outcome = match survey.step(&spec, reach) {
            Ok(SurveyStage::Done) if survey.facts.sampled && !sampling::holds(&spec, &survey.facts) => {
                Ok(SurveyStage::Thorough)
            }
            Err(Stop::Refused(_)) if survey.facts.sampled => Ok(SurveyStage::Thorough),
            outcome => outcome,
        };
        match outcome {
            Ok(SurveyStage::Done) => return finish(&survey.facts),
            Ok(stage) => {
                survey.stage = stage;
                survey.questions.forget();
            }
            Err(Stop::Refused(refusal)) => return Err(refusal),
            Err(Stop::Waiting) => {
                let mut questions = survey.questions.take_questions();
                if survey.facts.sampled {
                    sampling::tolerate_refusals(&mut questions);
                }
                if spec.embedded.is_some() && survey.stage.reads_files(reach) {
                    let redirected: Result<_, _> = questions.into_iter().map(embedded::redirected).collect();
                    questions = redirected.map_err(internal)?;
                }
                return Ok(Finding::Ask { notes: serde_json::to_string(&survey).map_err(internal)?, questions });
            }
        }
    }
}

impl Survey {
    fn new(spec: &Spec, reach: Reach) -> Result<Self, Refusal> {
        let mut facts = Facts::new(spec.sql.dialect());
        let stage = match reach {
            Reach::Session | Reach::Hopeful | Reach::Checkup | Reach::Runs => SurveyStage::Table,
            Reach::LocalFiles => {
                facts.note(Note::assumption(assumed::NO_TABLE));
                facts.table.schema_missing = spec.table.schema().is_some();
                SurveyStage::Files
            }
            Reach::Nothing => {
                facts = assumed::facts(spec)?;
                SurveyStage::Rule
            }
        };
        Ok(Self {
            stage,
            facts,
            questions: Questions::default(),
            options: Options::default(),
            formats: Vec::new(),
            known: None,
        })
    }

    /// Runs the current stage, and gives the next.
    fn step(&mut self, loading: &Spec, reach: Reach) -> Asked<SurveyStage> {
        let spec = if self.stage.reads_files(reach) { loading.for_reading() } else { loading };
        let source = sources::of(spec, &self.facts)?;
        let has_session = matches!(reach, Reach::Session | Reach::Hopeful);
        match self.stage {
            SurveyStage::Table => {
                catalog::survey(spec, &mut self.questions, &mut self.facts)?;
                Ok(SurveyStage::Files)
            }
            SurveyStage::Files => {
                let chosen = files::survey(spec, &source, &mut self.questions, &mut self.facts)?;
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
                (self.options, self.formats) = (chosen.options, chosen.formats);
                Ok(if has_session { SurveyStage::Loaded } else { SurveyStage::Layouts(0) })
            }
            SurveyStage::Loaded => {
                change_state::survey(spec, &mut self.questions, &mut self.facts)?;
                ledger::survey(spec, &source, &mut self.questions, &mut self.facts, &mut self.formats)?;
                if reach != Reach::Hopeful || !sampling::is_reasonable(spec, &self.formats) {
                    return Ok(SurveyStage::Layouts(0));
                }
                self.known = Some(serde_json::to_string(&self.facts).map_err(internal)?);
                self.facts.sampled = true;
                Ok(if self.formats[0].is_text() { SurveyStage::Sample } else { SurveyStage::Layouts(0) })
            }
            SurveyStage::Sample => {
                let pending = layout::Pending { start: 0, formats: &self.formats, options: &self.options };
                let is_shared = sampling::share_layout(spec, &source, &mut self.questions, &mut self.facts, &pending)?;
                Ok(if is_shared { SurveyStage::Layouts(self.formats.len()) } else { SurveyStage::Thorough })
            }
            SurveyStage::Thorough => {
                self.facts.sampled = false;
                self.facts = Facts::parse(&self.known.take().unwrap_or_default())?;
                Ok(SurveyStage::Layouts(0))
            }
            SurveyStage::Layouts(done) if done < self.formats.len() => {
                let pending = layout::Pending { start: done, formats: &self.formats, options: &self.options };
                layout::survey(spec, &source, &mut self.questions, &mut self.facts, &pending).map(SurveyStage::Layouts)
            }
            SurveyStage::Layouts(_) => {
                breadth::refuse_sparse(spec, &mut self.facts)?;
                if has_session {
                    source.files.watch(&mut self.questions, &self.facts)?;
                }
                Ok(SurveyStage::Footers)
            }
            SurveyStage::Footers => {
                odd_rows::find_footers(spec, &source, &mut self.questions, &mut self.facts)?;
                Ok(SurveyStage::Events)
            }
            SurveyStage::Events => {
                events::survey(spec, &source, &mut self.questions, &mut self.facts)?;
                Ok(SurveyStage::Shape)
            }
            SurveyStage::Shape => {
                partitions::survey(spec, &source, &mut self.questions, &self.facts)?;
                selects::survey(spec, &source, &mut self.questions, &mut self.facts)?;
                Ok(SurveyStage::Vacant)
            }
            SurveyStage::Vacant => {
                retyping::find_vacant(spec, &mut self.questions, &mut self.facts)?;
                embedded::refuse_untyped_expressions(spec, &self.facts)?;
                Ok(SurveyStage::Profile)
            }
            SurveyStage::Profile if self.facts.sampled && !sampling::needs_values(spec, &source, &self.facts)? => {
                Ok(SurveyStage::Retyping)
            }
            SurveyStage::Profile => {
                let is_done = profile::survey(spec, &source, &mut self.questions, &mut self.facts)?;
                Ok(if is_done { SurveyStage::Respelled } else { SurveyStage::Profile })
            }
            SurveyStage::Respelled => {
                profile::respelled(spec, &source, &mut self.questions, &mut self.facts)?;
                Ok(SurveyStage::WrittenNumbers)
            }
            SurveyStage::WrittenNumbers => {
                written_numbers::survey(spec, &source, &mut self.questions, &mut self.facts)?;
                Ok(SurveyStage::Retyping)
            }
            SurveyStage::Retyping => {
                retyping::survey(spec, &source, &mut self.questions, &mut self.facts)?;
                Ok(SurveyStage::Rule)
            }
            SurveyStage::Rule => {
                rule::survey(spec, &source, &mut self.questions, &mut self.facts)?;
                Ok(SurveyStage::Done)
            }
            SurveyStage::Done => Ok(SurveyStage::Done),
        }
    }
}

fn finish(facts: &Facts) -> Result<Finding, Refusal> {
    serde_json::to_string_pretty(facts).map(Finding::Facts).map_err(internal)
}

fn internal(error: serde_json::Error) -> Refusal {
    Refusal::request(format!("the survey's notes are damaged: {error}"), "pass them back unchanged")
}
