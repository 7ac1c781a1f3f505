//! Puts awkward values through the conversions that loads use.

use snowplan_model::checkup::Standing;

use super::probe_context::{ProbeContext, Symptom, Tried};
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, case};
use crate::sql::types::ColumnType;
use crate::sql::{Snowflake, Sql};
use crate::values::convert::{Cast, Raw, convert};
use crate::values::derivation::{Layer, Named, Role, Stems, add_layers};
use crate::values::notation::Spelling;

const REFUSED: &str = "refused";
const JSON: Raw = Raw::Json { typed: false };

/// A value as a file writes it, a column's type, and what may become of it.
type Specimen = (&'static str, &'static str, &'static [&'static str]);

pub(super) fn text_numbers(context: &mut ProbeContext) -> Tried {
    let specimens: [Specimen; 4] = [
        ("12.5", "NUMBER(9,2)", &["12.50"]),
        ("99999999999999999999999999999999999999", "NUMBER(38,0)", &["99999999999999999999999999999999999999"]),
        ("1.005", "NUMBER(9,2)", &[REFUSED]),
        (".", "NUMBER(9,2)", &[REFUSED]),
    ];
    examine(context, &Raw::Text, &specimens)
}

pub(super) fn json_numbers(context: &mut ProbeContext) -> Tried {
    let specimens: [Specimen; 4] = [
        ("9e-05", "NUMBER(38,9)", &["0.000090000"]),
        ("9007199254740993", "NUMBER(38,0)", &["9007199254740993"]),
        ("1.23456789012345e5", "NUMBER(38,12)", &["123456.789012345000"]),
        ("\"none\"", "FLOAT", &[REFUSED]),
    ];
    examine(context, &JSON, &specimens)
}

pub(super) fn doubles(context: &mut ProbeContext) -> Tried {
    let specimens: [Specimen; 3] = [
        ("1.1", "NUMBER(38,18)", &["1.100000000000000000"]),
        ("123456789.1", "NUMBER(38,9)", &["123456789.100000000"]),
        ("0.30000000000000004", "NUMBER(38,18)", &["0.300000000000000040", REFUSED]),
    ];
    examine(context, &Raw::Native(ColumnType::DOUBLE), &specimens)
}

pub(super) fn timestamps(context: &mut ProbeContext) -> Tried {
    let specimens: [Specimen; 5] = [
        ("2021-04-04T22:54:29+0000", "TIMESTAMP_NTZ", &["2021-04-04 22:54:29.000000000"]),
        ("2021-04-04T22:54:29Z", "TIMESTAMP_NTZ", &["2021-04-04 22:54:29.000000000"]),
        ("2021-04-04 22:54:29.123456789+02:00", "TIMESTAMP_NTZ", &["2021-04-04 20:54:29.123456789"]),
        (
            "2021-04-04 22:54:29",
            "TIMESTAMP_TZ",
            &["2021-04-04 22:54:29.000000000+00:00", "2021-04-04 22:54:29.000000000Z"],
        ),
        ("2021-02-30", "DATE", &[REFUSED]),
    ];
    examine(context, &Raw::Text, &specimens)
}

fn examine(context: &mut ProbeContext, raw: &Raw, specimens: &[Specimen]) -> Tried {
    let reply = context.run("convert sample values", conversions(raw, specimens))?;
    let (mut symptom, mut only_refuses) = (Symptom::default(), true);
    for (at, (written, to, allowed)) in specimens.iter().enumerate() {
        let found = reply.rows().next().and_then(|row| row.at(at)).unwrap_or("NULL");
        if !allowed.contains(&found) {
            symptom.details.push(format!("{written} into {to}: expected {}, found {found}", allowed.join(" or ")));
            only_refuses &= found == REFUSED;
        }
    }
    if symptom.details.is_empty() {
        return Ok(());
    }
    if only_refuses {
        symptom.outcome = Some(Standing::Warning);
        symptom.details.push("such values are refused, and none is changed".into());
    }
    Err(symptom.into())
}

/// One row, with what becomes of each specimen.
fn conversions(raw: &Raw, specimens: &[Specimen]) -> String {
    let (mut stems, spelling) = (Stems::avoiding(&[]), Spelling { has_short_doubles: true, ..Spelling::default() });
    let (mut staged_values, mut named, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for (written, to, _) in specimens {
        let (mut derivation, to) = (stems.derive("sample"), &Snowflake.parse_type(to));
        let (staged, result) = (&derivation.name(Role::Raw), &derivation.name(Role::Value));
        let literal = Snowflake.literal(written);
        let value = match raw {
            Raw::Json { .. } => format!("PARSE_JSON({literal})"),
            _ => format!("CAST({literal} AS {})", raw.type_name(&Snowflake)),
        };
        staged_values.push(aliased(&value, staged));
        let cast =
            Cast { sql: &Snowflake, staged, raw, spelling: &spelling, to, is_declared: true, may_round: true, result };
        let conversion = convert(&cast, &mut derivation);
        derivation.named.push(Named::new(Layer::Typed, &conversion.value, result));
        let misfit = derivation.add(Layer::Proofs, Role::Misfit, &conversion.proof.misfit().unwrap_or("FALSE".into()));
        results.push(case(None, &[(misfit, Snowflake.literal(REFUSED))], Some(&Snowflake.to_text(result, to))));
        named.extend(derivation.named);
    }
    let mut query = Layers::starting_with("samples", &crate::sql::pretty::clause("SELECT", &staged_values));
    add_layers(&mut query, &named);
    query.select(&results, "")
}
