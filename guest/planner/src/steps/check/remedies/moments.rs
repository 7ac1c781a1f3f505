//! The remedies for dates and times.

use super::{HOLE, Remedies};
use crate::base::advice;
use crate::decide::columns::{LoadColumn, State};
use crate::sql::pretty::case;
use crate::sql::types::{ColumnType, Zone};
use crate::values::convert::Ambiguity;
use crate::values::iso::DATE;
use crate::values::zones::LIKELY_ZONES;

/// As Debezium writes it: in microseconds, milliseconds or days, or as a word.
const INFINITY: &str = "-?(92233720368[0-9]{8}|21474[0-9]{5}|infinity)";

/// Spellings that are never guessed, with the likeliest format. The first that matches counts.
const DATE_FORMATS: [(&str, &str); 7] = [
    ("(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]", "%Y%m%d"),
    ("[0-9]{1,2}-[A-Za-z]{3}-[0-9]{2}( .*)?", "%d-%b-%y"),
    ("[0-9]{1,2} [A-Za-z]{3} [0-9]{2}( .*)?", "%d %b %y"),
    ("(1[3-9]|[23][0-9])/[0-9]{1,2}/[0-9]{2}( .*)?", "%d/%m/%y"),
    ("[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}( .*)?", "%m/%d/%y"),
    ("[0-9]{1,2}[.][0-9]{1,2}[.][0-9]{2}( .*)?", "%d.%m.%y"),
    ("[0-9]{1,2}-[0-9]{1,2}-[0-9]{2}( .*)?", "%d-%m-%y"),
];

impl Remedies<'_> {
    pub(super) fn for_moment(&self, column: &LoadColumn) -> Vec<(String, String)> {
        let mut branches = Vec::new();
        let is_date = column.data_type == ColumnType::Date;
        if let ColumnType::Time { .. } = column.data_type {
            let finer = self.widened(column).or(self.retyped(column, "\"time(9)\""));
            branches.extend(finer.map(|finer| (self.is("[0-9:]+[.][0-9]{1,9}"), self.sentence(&finer, &[]))));
            return branches;
        }
        branches = self.for_spelled_moment("");
        if self.batch.spec.reads_events() {
            let as_null = self.with_null_word(&format!("\"{HOLE}\""));
            let remedy = format!("that is the source's infinity, which no date holds; to load it as NULL {as_null}");
            branches.push((self.is(INFINITY), self.sentence(&remedy, &[&self.value])));
        }
        if column.declared.is_none_or(|declared| declared.unit.is_none()) {
            for (digits, unit) in
                [("9,11", "seconds"), ("12,14", "millis"), ("15,17", "micros"), ("18,19", "nanos"), ("1,5", "days")]
            {
                let remedy = format!("if it counts {unit} from 1970, {}", self.set("epoch", &advice::written(unit)));
                branches.push((self.is(&format!("-?[0-9]{{{digits}}}([.][0-9]+)?")), self.sentence(&remedy, &[])));
            }
        }
        let is_zoned = matches!(column.data_type, ColumnType::Timestamp { zone, .. } if zone != Zone::None);
        let finest = if is_zoned { "\"timestamp_tz(9)\"" } else { "\"timestamp_ntz(9)\"" };
        if let Some(finer) = self.widened(column).or(self.retyped(column, finest)) {
            let fraction = if is_date { "([.][0-9]{1,9})?" } else { "[.][0-9]{1,9}" };
            let is_finer = self.is(&format!(
                "{DATE}[T ][0-2]?[0-9]:[0-5][0-9](:[0-5][0-9]{fraction}){}([^0-9].*)?",
                if is_date { "?" } else { "" }
            ));
            branches.push((is_finer, self.sentence(&finer, &[])));
        }
        branches
    }

    /// For a spelling that a setting of the source reads. Each remedy ends with `others`.
    pub(super) fn for_spelled_moment(&self, others: &str) -> Vec<(String, String)> {
        let spec = self.batch.spec;
        let formats = DATE_FORMATS.map(|(pattern, format)| (pattern.into(), spec.sql.literal(format)));
        let offer = || self.offer("if that is how its dates are written", "date_format", &formats, others);
        spec.source.date_format.is_none().then(offer).into_iter().chain(self.for_named_zone(others)).collect()
    }

    fn for_named_zone(&self, others: &str) -> Option<(String, String)> {
        let spec = self.batch.spec;
        let mut zones =
            LIKELY_ZONES.map(|(short, name)| (format!(".*[0-9] ({short})"), spec.sql.literal(name))).to_vec();
        zones.push((r".*:.*\[.+\]".into(), format!("RTRIM(SPLIT_PART({}, '[', 2), ']')", self.value)));
        spec.source.zone.is_none().then(|| self.offer("if that is the zone of the times", "timezone", &zones, others))
    }

    /// `choices` pairs a pattern with the SQL for the value of the source's `key` that reads it.
    fn offer(&self, start: &str, key: &str, choices: &[(String, String)], others: &str) -> (String, String) {
        let setting = advice::set_written(&["source"], key, &format!("\"{HOLE}\""));
        let is_any = self.is(&choices.iter().map(|(pattern, _)| pattern.as_str()).collect::<Vec<_>>().join("|"));
        let tests: Vec<_> = choices.iter().map(|(pattern, value)| (self.is(pattern), value.clone())).collect();
        (is_any, self.sentence(&format!("{start}, {setting}{others}"), &[&case(None, &tests, None)]))
    }

    pub(super) fn for_ambiguity(&self, column: &LoadColumn, ambiguity: Ambiguity) -> Option<String> {
        let utc = advice::set(&["source"], "timezone", "UTC");
        let zoned = format!(
            "if any times with no offset are UTC, {utc}; otherwise name their zone there, as in \"Europe/Berlin\""
        );
        let remedy = match ambiguity {
            Ambiguity::Unsettled(notation) => notation.question().1,
            Ambiguity::Offset if column.state != State::New => format!("{zoned}, and {}", advice::reload()),
            Ambiguity::Offset => zoned,
            // An engine may read `IST` by a zone of its own choice.
            Ambiguity::LocalTime => {
                let named: Vec<_> = self.for_named_zone("").into_iter().collect();
                let otherwise = self.sentence(&zoned, &[]);
                return Some(if named.is_empty() { otherwise } else { case(None, &named, Some(&otherwise)) });
            }
            Ambiguity::RepeatedHour => {
                let [first, second] = ["first", "second"].map(|hour| advice::set(&["source"], "repeated_hour", hour));
                format!(
                    "if every such time is from before the clocks went back, {first}; if from after, {second}; if the file has both, write their offsets"
                )
            }
            Ambiguity::SkippedHour => {
                return Some(
                    self.sentence(&format!("check source.timezone; otherwise {HOLE}"), &[&self.for_anything()]),
                );
            }
        };
        Some(self.sentence(&remedy, &[]))
    }
}
