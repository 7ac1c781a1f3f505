use proptest::prelude::*;
use serde_json::{Value, json};
use snowplan_model::Dialect;
use snowplan_model::protocol::{Context, SurveyedLoad};

fn facts() -> Value {
    let tally = json!({"looks": ["integer"], "digits": 2, "scale": 0});
    json!({
        "format_version": 1, "dialect": "duckdb", "folder": "data/", "rows": 2, "notes": [],
        "table": {"columns": [{"name": "id", "type": "DECIMAL(9,2)"}]},
        "files": [{"name": "a.csv", "size": 9, "rows": 1, "layout": 0}, {"name": "b.json", "size": 9, "layout": 1}],
        "layouts": [
            {"format": "csv", "width": 2, "skip_records": 1, "options": {"FIELD_DELIMITER": ";", "SKIP_HEADER": 1},
             "fields": [{"name": "id", "tally": tally}, {"name": "n"}], "styles": {"N": {"decimal": "comma"}}},
            {"format": "json", "options": {}, "objects_only": true, "fields": [{"name": "id", "tally": tally}]},
        ],
        "profiles": {"N": {"kinds": ["decimal"], "digits": 3, "scale": 1}},
        "outgrown": {"ID": 12},
    })
}

fn pointers(value: &Value, own: String) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    inner.into_iter().flat_map(|(step, value)| pointers(value, format!("{own}/{step}"))).chain([own.clone()]).collect()
}

fn compiles(facts: &Value) -> bool {
    let request = json!({"table": "t", "primary_keys": ["id"], "source": {"path": "data"}}).to_string();
    let (context, load) = (Context::new(Dialect::DuckDb, "a"), SurveyedLoad { request, facts: facts.to_string() });
    crate::compile(&context, &[load]).inspect_err(|refusal| assert!(refusal.advice.is_some())).is_ok()
}

#[test]
fn saved_facts_compile() {
    assert!(compiles(&facts()));
}

proptest! {
    #[test]
    fn damaged_facts_give_a_plan_or_a_refusal(edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..4)) {
        let values = json!([null, 0, 1, 7, u32::MAX, u64::MAX, "", "é\0", "parquet", "json", "DECIMAL(1,1)", [], {}, true]);
        let (mut facts, values) = (facts(), values.as_array().unwrap());
        for [place, value] in edits {
            let pointer = place.get(&pointers(&facts, String::new())).clone();
            *facts.pointer_mut(&pointer).unwrap() = value.get(values).clone();
        }
        compiles(&facts);
    }
}
