//! Converts a value by way of its text, and proves the result by that text.

use super::{Ambiguity, Cast, Conversion, Proof, Raw};
use crate::sql::pretty::{all, any, continued};
use crate::sql::types::{ColumnType, Zone};
use crate::sql::{Precise, Sql};
use crate::values::derivation::Derivation;
use crate::values::iso::{DATE, OFFSET, time};
use crate::values::notation::NotationGroup;
use crate::values::unit::Unit;
use crate::values::zones::{REPEATED, SKIPPED, Zoning};

pub(crate) const NOT_FINITE: &str = "[-+]?([Nn][Aa][Nn]|[Ii][Nn][Ff]([Ii][Nn][Ii][Tt][Yy])?)";
/// Whole numbers that are more likely a phone number, or an id that a spreadsheet has cut to a few digits.
pub(crate) const PHONE: &str = "[+][0-9]{8,}";
pub(crate) const CUT_ID: &str = "[0-9][.,][0-9]+[eE][+]?0?(1[1-9]|[2-9][0-9])";
const EXPONENT: &str = "[eE][-+]?[0-9]{1,4}";

/// Also gives the name of the text.
pub(super) fn convert(cast: &Cast, derivation: &mut Derivation) -> (Conversion, String) {
    convert_written(cast, derivation, cast.raw.text_with(cast.sql, cast.staged, precision(cast)))
}

/// [`convert`], for a value whose text is `written`.
pub(super) fn convert_written(cast: &Cast, derivation: &mut Derivation, written: String) -> (Conversion, String) {
    let Cast { sql, staged, raw, spelling, to, result, .. } = *cast;
    if let ColumnType::Text { length } = to {
        let mut proof =
            Proof { otherwise: length.map(|most| format!("LENGTH({result}) > {most}")), ..Proof::default() };
        if let Some(Unit::Base64Decimal(_)) = spelling.unit {
            proof.tests.push((format!("LEFT({result}, 1) = '?'"), "TRUE".into()));
            let encoded = derivation.text(&written);
            return (Conversion::proved(spelling.bare(sql, derivation, &encoded), proof), result.into());
        }
        return (Conversion::proved(written, proof), result.into());
    }
    let trimmed = derivation.text(&format!("TRIM({written})"));
    let bare = spelling.bare(sql, derivation, &trimmed);
    let mut text = match NotationGroup::of(to) {
        Some(NotationGroup::Numbers) => spelling.plain_number(sql, derivation, &bare, raw.is_string(sql, staged)),
        Some(NotationGroup::Moments) => spelling.iso_date(sql, derivation, &bare),
        None => trimmed.clone(),
    };
    if let (Zoning::Local(zone), ColumnType::Timestamp { .. }) = (&spelling.zoning, to) {
        text = zone.with_offset(sql, derivation, &text);
    }
    let mut proof = proof(cast, &text);
    // Blank text is NULL in a column that is not text.
    proof.tests.insert(0, (format!("{result} IS NULL"), format!("{trimmed} <> ''")));
    let mut conversion = Conversion::proved(value(sql, &text, to), proof);
    if spelling.notation.concerns(to) {
        let test = spelling.is_ambiguous(sql, &bare, raw.is_string(sql, staged));
        conversion.ambiguities.extend(test.map(|test| (test, Ambiguity::Unsettled(spelling.notation))));
    }
    conversion.ambiguities.extend(of_zones(cast, &text));
    (conversion, trimmed)
}

/// The times that name no one instant, or that would be set against local times.
fn of_zones(&Cast { sql, raw, spelling, to, result, .. }: &Cast, text: &str) -> Vec<(String, Ambiguity)> {
    let ColumnType::Timestamp { zone, .. } = to else { return Vec::new() };
    match spelling.zoning {
        Zoning::Local(_) => [(REPEATED, Ambiguity::RepeatedHour), (SKIPPED, Ambiguity::SkippedHour)]
            .map(|(mark, ambiguity)| (format!("{text} LIKE '%{mark}'"), ambiguity))
            .into(),
        // Snowflake may hand over a typed file's instant as a time with no zone.
        Zoning::Unknown
            if matches!(
                raw,
                Raw::Json { typed: true } | Raw::Native(ColumnType::Timestamp { zone: Zone::Offset | Zone::Local, .. })
            ) =>
        {
            Vec::new()
        }
        Zoning::Unknown if *zone == Zone::None => {
            vec![(sql.matches(text, ".*:.*[-+].*[1-9].*"), Ambiguity::Offset)]
        }
        Zoning::Unknown => {
            vec![(all(&[format!("{result} IS NOT NULL"), differs(sql, text, ".*:.*[-+ZU].*")]), Ambiguity::LocalTime)]
        }
        Zoning::Utc => Vec::new(),
    }
}

/// A JSON value of a kind that cannot fit needs no exact text.
fn precision(cast: &Cast) -> Precise {
    match NotationGroup::of(cast.to) {
        // A floating-point column takes a double as it is.
        Some(NotationGroup::Numbers) => Precise { doubles: cast.to.digits().is_some(), moments: false },
        Some(NotationGroup::Moments) => {
            Precise { doubles: !cast.spelling.dates.is_empty() || cast.spelling.unit.is_some(), moments: true }
        }
        None => Precise { doubles: true, moments: *cast.to != ColumnType::Boolean },
    }
}

pub(super) fn value(sql: &dyn Sql, text: &str, to: &ColumnType) -> String {
    match to {
        ColumnType::Date => sql.try_parse(&sql.extract(text, &format!("^{DATE}")), to),
        ColumnType::Binary { .. } => format!("CASE WHEN {text} <> '' THEN {} END", sql.try_parse(text, to)),
        _ => sql.try_parse(text, to),
    }
}

/// For a value that the engine could parse.
pub(super) fn proof(cast: &Cast, text: &str) -> Proof {
    let sql = cast.sql;
    let may_lead_with_zeros = cast.is_declared;
    match *cast.to {
        ColumnType::Integer { .. } => exact_number(sql, text, may_lead_with_zeros, 0),
        ColumnType::Number { scale, .. } => exact_number(sql, text, may_lead_with_zeros, scale),
        ColumnType::Float { single } => {
            let is_finite = format!("ABS({}) < CAST('inf' AS DOUBLE)", cast.result);
            let number = format!("{}({EXPONENT})?", mantissa(may_lead_with_zeros));
            let mut faults = vec![differs(sql, text, &number)];
            if !cast.may_round {
                faults.push(is_rounded(cast, text, single));
            } else if !cast.is_declared {
                let is_large = format!("ABS({}) >= {}", cast.result, 1_u64 << f64::MANTISSA_DIGITS);
                faults.push(all(&[is_large, sql.matches(text, "[-+]?[0-9]+")]));
            }
            Proof { tests: vec![(is_finite, any(&faults))], ..unless(sql, text, NOT_FINITE) }
        }
        ColumnType::Date => unless(sql, text, &format!("{DATE}([T ]0?0:00(:00([.]0+)?)?( ?Z|[+]00(:?00)?)?)?")),
        ColumnType::Time { precision } => unless(sql, text, &time(precision.unwrap_or(0))),
        ColumnType::Timestamp { precision, .. } => {
            unless(sql, text, &format!("{DATE}([T ]{}{OFFSET}?)?", time(precision.unwrap_or(0))))
        }
        ColumnType::Binary { length } => {
            let mut faults = vec![differs(sql, text, "([0-9A-Fa-f]{2})*")];
            if let Some(most) = length {
                faults.push(format!("LENGTH({text}) > {}", u64::from(most) * 2));
            }
            Proof::misfit_if(any(&faults))
        }
        ColumnType::Boolean | ColumnType::Other(_) | ColumnType::Text { .. } | ColumnType::Json(_) => Proof::default(),
    }
}

/// True for a whole number so large that floats skip some, and for more digits than any float is printed with.
fn is_rounded(cast: &Cast, text: &str, single: bool) -> String {
    let (bits, digits) = if single { (f32::MANTISSA_DIGITS, 9) } else { (f64::MANTISSA_DIGITS, 17) };
    let is_large = format!("ABS({}) >= {}", cast.result, 1_u64 << bits);
    let significant = format!("TRIM(TRANSLATE(SPLIT_PART(LOWER({text}), 'e', 1), '-+.', ''), '0')");
    any(&[all(&[is_large, cast.sql.matches(text, "[-+0-9.]+")]), format!("LENGTH({significant}) > {digits}")])
}

fn differs(sql: &dyn Sql, text: &str, pattern: &str) -> String {
    format!("NOT {}", sql.matches(text, pattern))
}

fn unless(sql: &dyn Sql, text: &str, pattern: &str) -> Proof {
    Proof::misfit_if(differs(sql, text, pattern))
}

/// For a number that the engine could parse, and so has one point at most. Like every pattern for a number it needs a
/// digit, since Snowflake may read a bare point as 0.
fn mantissa(may_lead_with_zeros: bool) -> &'static str {
    if may_lead_with_zeros { "[-+.]*[0-9][0-9.]*" } else { "[-+]?(0[.]?|(0?[.][0-9]|[1-9])[0-9.]*)" }
}

/// A number fits if it has at most `scale` significant decimals.
fn exact_number(sql: &dyn Sql, text: &str, may_lead_with_zeros: bool, scale: u8) -> Proof {
    // One that starts with its point is measured, like one with an exponent.
    let is_id = scale == 0 && !may_lead_with_zeros;
    let whole = if may_lead_with_zeros { "[0-9]+" } else { "(0|[1-9][0-9]*)" };
    let sign = if is_id { "-?" } else { "[-+]?" };
    let decimals = if scale == 0 { String::new() } else { format!("[0-9]{{0,{scale}}}") };
    let is_plain = sql.matches(text, &format!("{sign}{whole}([.]{decimals}0*)?"));
    let is_number = sql.matches(text, &format!("{}({EXPONENT})?", mantissa(may_lead_with_zeros)));
    let [digits, exponent] = [1, 2].map(|part| format!("SPLIT_PART(LOWER({text}), 'e', {part})"));
    let is_too_fine =
        continued(&significant_decimals(&digits), &format!("- COALESCE(TRY_CAST({exponent} AS INT), 0) > {scale}"));
    let mut tests = vec![(is_plain, "FALSE".into()), (is_number, is_too_fine)];
    if is_id {
        tests.insert(1, (sql.matches(text, &format!("{PHONE}|{CUT_ID}")), "TRUE".into()));
    }
    Proof { tests, otherwise: Some("TRUE".into()) }
}

pub(crate) fn significant_decimals(number: &str) -> String {
    format!("LENGTH(RTRIM(SPLIT_PART({number}, '.', 2), '0'))")
}

pub(crate) fn whole_digits(number: &str) -> String {
    format!("LENGTH(LTRIM(SPLIT_PART({number}, '.', 1), '-+0'))")
}
