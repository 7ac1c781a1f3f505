//! What the surveys of a case found. It is stored, so that `guest/planner/tests` can plan with no engine.

use serde_json::{Value, json};
use snowplan::{Dialect, Error, Facts, Plan, Request};
use snowplan_model::plan as model;
use snowplan_model::protocol::{Context, Refusal, SurveyedLoad};

use crate::support::site::{Site, repository};

pub(super) struct Surveys {
    dialect: Dialect,
    loads: Vec<Value>,
    /// Text that differs from run to run, and what is stored in its place.
    varying: Vec<(String, String)>,
}

/// What the planner was given for one load.
pub(super) struct Survey {
    pub(super) context: Context,
    request: String,
    /// None if the survey itself refused the load.
    facts: Option<Value>,
}

impl Surveys {
    pub(super) fn new(site: &Site) -> Self {
        let mut varying = vec![(site.folder().display().to_string(), "FOLDER".into())];
        if let Some(account) = site.account() {
            varying.push((account.database().into(), "CASES".into()));
        }
        Self { dialect: site.dialect(), loads: Vec::new(), varying }
    }

    pub(super) fn start(&self, request: &Request) -> Survey {
        let mut request = request.clone();
        // The planner never sees inline rows.
        if let Some(rows) = &mut request.source.rows {
            rows.clear();
        }
        let request = serde_json::to_string(&request).unwrap();
        let run_id = uuid::Uuid::new_v4().simple().to_string();
        Survey { context: Context::new(self.dialect, run_id), request, facts: None }
    }

    pub(super) fn add(&mut self, Survey { context, request, facts }: Survey, error: Option<Error>) {
        let number = self.loads.len() + 1;
        self.varying.push((context.run_id.to_uppercase(), format!("{number:032}")));
        self.varying.push((context.run_id, format!("{number:032}")));
        let mut load = json!({ "load": number, "request": serde_json::from_str::<Value>(&request).unwrap() });
        if context.borrowed {
            load["borrowed"] = true.into();
        }
        if let Some(facts) = facts {
            load["facts"] = facts;
        }
        if let Some(error) = error {
            load["error"] = json!({
                "kind": error.kind().name(),
                "message": error.message(),
                "details": error.details(),
                "advice": error.advice(),
            });
        }
        self.loads.push(load);
    }

    pub(super) fn assert_stored(&self, case: &str) {
        let mut text = String::new();
        write_json(&Value::from(self.loads.clone()), "", &mut text);
        for (found, stored) in &self.varying {
            text = text.replace(found, stored);
        }
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(repository().join("tests/cases").join(case));
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(format!("{}-facts", self.dialect), text));
    }
}

impl Survey {
    fn compile(&self, facts: String) -> Result<model::Plan, Refusal> {
        snowplan_planner::compile(&self.context, &[SurveyedLoad { request: self.request.clone(), facts }])
    }

    /// Takes the facts from the component's plan, which must be the native planner's too.
    pub(super) fn planned(&mut self, plan: &Plan, place: &str) -> model::Plan {
        let saved: Value = serde_json::from_str(&plan.to_json()).unwrap();
        self.context.run_id = plan.run_id().into();
        self.facts = Some(saved["facts"].clone());
        let native = self.compile(saved["facts"].to_string());
        let component: model::Plan = serde_json::from_value(saved).unwrap();
        assert_eq!(Ok(&component), native.as_ref(), "{place}: if the planner was edited, run ./dev component");
        component
    }

    /// The component gave no plan for these facts, so the native planner must refuse them in the same words.
    pub(super) fn refused_by_planner(&mut self, facts: &Facts, error: &Error, place: &str) {
        self.facts = Some(serde_json::from_str(facts.as_json()).unwrap());
        let native = self.compile(facts.as_json().into()).expect_err(place);
        assert_eq!(error.message(), native.message, "{place}");
    }
}

/// JSON in which whatever is short stays on one line.
fn write_json(value: &Value, indent: &str, text: &mut String) {
    let compact = value.to_string();
    let mut members = Vec::new();
    match value {
        // A layout's options are nearly always the same.
        _ if compact.len() <= 160 || value.get("SKIP_BLANK_LINES").is_some() => {}
        Value::Array(items) => members.extend(items.iter().map(|item| (String::new(), item))),
        Value::Object(fields) => members.extend(fields.iter().map(|(key, item)| (format!("{}: ", json!(key)), item))),
        _ => {}
    }
    if members.is_empty() {
        return text.push_str(&compact);
    }
    let (inner, mut separator) = (format!("{indent}  "), &compact[..1]);
    for (label, member) in members {
        text.push_str(&format!("{separator}\n{inner}{label}"));
        write_json(member, &inner, text);
        separator = ",";
    }
    text.push_str(&format!("\n{indent}{}", &compact[compact.len() - 1..]));
}
