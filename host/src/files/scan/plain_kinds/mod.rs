//! Recognises values that are written as programs print them. This runs on every value, so it allocates nothing.

mod others;

use chrono::NaiveDate;
use snowplan_model::protocol::text::{EnumSet, FieldStats, NANOSECOND_YEARS, NULL_MARK, NULL_WORDS, PlainKind};

use self::others::OtherCounter;

/// How a boolean, a number that is not finite, or a date with names in it can start.
const STEMS: [&[u8; 3]; 24] = [
    b"tru", b"fal", b"yes", b"nan", b"inf", b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep",
    b"oct", b"nov", b"dec", b"mon", b"tue", b"wed", b"thu", b"fri", b"sat", b"sun",
];

#[derive(Clone, Default)]
pub(crate) struct KindCounter {
    kinds: EnumSet<PlainKind>,
    digits: usize,
    scale: usize,
    pub(crate) long_numbers: bool,
    far_years: bool,
    has_null_mark: bool,
    pub(crate) has_empty_quotes: bool,
    others: OtherCounter,
}

impl KindCounter {
    #[inline]
    pub(crate) fn add_csv(&mut self, value: &[u8]) {
        if !value.is_empty() {
            let kind = self.bare(value).unwrap_or_else(|| self.text(value));
            self.kinds |= kind;
            if kind == PlainKind::Other {
                self.has_null_mark |= value == NULL_MARK.as_bytes();
                self.others.add(value);
            }
        }
    }

    #[inline]
    pub(crate) fn add_json(&mut self, value: &[u8]) {
        let kind = match value {
            b"null" => return,
            [b'{' | b'[', ..] => PlainKind::Nested,
            [b'"', text @ .., _] => self.text(text),
            _ => self.bare(value).unwrap_or_else(|| {
                self.kinds |= PlainKind::Float;
                PlainKind::Other
            }),
        };
        self.kinds |= kind;
    }

    pub(crate) fn stats(&self) -> FieldStats {
        let size = |n: usize| u32::try_from(n).unwrap_or(u32::MAX);
        FieldStats {
            kinds: self.kinds,
            digits: size(self.digits),
            scale: size(self.scale),
            long_numbers: self.long_numbers,
            far_years: self.far_years || self.others.far_years,
            has_null_mark: self.has_null_mark,
            has_empty_quotes: self.has_empty_quotes,
            others: self.others.stats().filter(|_| !self.kinds.contains(PlainKind::Word)),
        }
    }

    /// A number or a boolean.
    fn bare(&mut self, value: &[u8]) -> Option<PlainKind> {
        let unsigned = value.strip_prefix(b"-").unwrap_or(value);
        let (whole, rest) = split_digits(unsigned);
        let digits = match whole {
            [] => {
                return [&b"true"[..], b"false"]
                    .iter()
                    .any(|word| value.eq_ignore_ascii_case(word))
                    .then_some(PlainKind::Boolean);
            }
            [b'0'] => 0,
            [b'0', ..] if whole.len() == value.len() => {
                self.digits = self.digits.max(whole.len());
                return Some(PlainKind::Word);
            }
            [b'0', ..] => return None,
            _ => whole.len(),
        };
        let (fraction, rest) = split_fraction(rest)?;
        let kind = match (rest, fraction.len()) {
            ([], 0) => PlainKind::Integer,
            ([], 3) if (1..=3).contains(&digits) => PlainKind::Thousandths,
            ([], _) => PlainKind::Decimal,
            ([b'e' | b'E', b'-' | b'+', exponent @ ..], _) if digits <= 1 => {
                let is_small = matches!(exponent, [b'0'..=b'9'] | [b'0'..=b'9', b'0'..=b'9']);
                return is_small.then_some(PlainKind::Float);
            }
            _ => return None,
        };
        self.digits = self.digits.max(digits);
        self.scale = self.scale.max(significant(fraction));
        Some(kind)
    }

    fn text(&mut self, value: &[u8]) -> PlainKind {
        if !value.first().is_some_and(u8::is_ascii_alphabetic) {
            let Some((kind, fraction)) = moment(value) else { return PlainKind::Other };
            self.scale = self.scale.max(significant(fraction));
            self.far_years |= year(value).is_some_and(|year| !NANOSECOND_YEARS.contains(&year));
            return kind;
        }
        // One word settles the field, so the rest need no closer look.
        let is_word = self.kinds.contains(PlainKind::Word)
            || !(NULL_WORDS.iter().any(|word| word.as_bytes() == value)
                || value.trim_ascii_end().eq_ignore_ascii_case(b"no")
                || matches!(value.trim_ascii_end(), b"t" | b"f")
                || value
                    .first_chunk::<3>()
                    .is_some_and(|start| STEMS.iter().any(|stem| start.eq_ignore_ascii_case(*stem))));
        if is_word { PlainKind::Word } else { PlainKind::Other }
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    let mut end = 0;
    while end < text.len() && text[end].is_ascii_digit() {
        end += 1;
    }
    text.split_at(end)
}

/// The digits after a leading point, if there is one, and what follows.
fn split_fraction(text: &[u8]) -> Option<(&[u8], &[u8])> {
    match text {
        [b'.', rest @ ..] => Some(split_digits(rest)).filter(|(digits, _)| !digits.is_empty()),
        _ => Some((&[], text)),
    }
}

fn significant(fraction: &[u8]) -> usize {
    fraction.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1)
}

fn pair(tens: u8, ones: u8, most: u32) -> Option<u32> {
    Some(char::from(tens).to_digit(10)? * 10 + char::from(ones).to_digit(10)?).filter(|number| *number <= most)
}

fn year(date: &[u8]) -> Option<u32> {
    let [y1, y2, y3, y4] = *date.first_chunk()?;
    Some(pair(y1, y2, 99)? * 100 + pair(y3, y4, 99)?)
}

fn is_day(year: u32, month: u32, day: u32) -> bool {
    matches!((month, day), (1..=12, 1..=28)) || NaiveDate::from_ymd_opt(year.cast_signed(), month, day).is_some()
}

/// A date, a time or both, with its fraction of a second.
fn moment(value: &[u8]) -> Option<(PlainKind, &[u8])> {
    let [b'1'..=b'9', _, _, _, b'-', m1, m2, b'-', d1, d2, ref rest @ ..] = *value else {
        return clock(value).filter(|(_, rest)| rest.is_empty()).map(|(fraction, _)| (PlainKind::Time, fraction));
    };
    if !is_day(year(value)?, pair(m1, m2, 12)?, pair(d1, d2, 31)?) {
        return None;
    }
    let (fraction, offset) = match rest {
        [] => return Some((PlainKind::Date, &[])),
        [b'T' | b' ', time @ ..] => clock(time)?,
        _ => return None,
    };
    match *offset {
        [] => return Some((PlainKind::Timestamp, fraction)),
        [b'Z'] => 0,
        [b'+' | b'-', h1, h2] => pair(h1, h2, 14)?,
        [b'+' | b'-', h1, h2, b':', m1, m2] => pair(h1, h2, 14).and(pair(m1, m2, 59))?,
        _ => return None,
    };
    Some((PlainKind::Instant, fraction))
}

/// The fraction of a leading time of day, and what follows it.
fn clock(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let [h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..] = *text else { return None };
    pair(h1, h2, 23).and(pair(m1, m2, 59)).and(pair(s1, s2, 59))?;
    split_fraction(rest).filter(|(fraction, _)| fraction.len() <= 9)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_valid_and_plain_is_recognised() {
        for (kind, values) in [
            (PlainKind::Integer, "0|-12|12345678901234567890"),
            (PlainKind::Decimal, "0.125|-1.5|1234.567"),
            (PlainKind::Thousandths, "1.234|-999.000"),
            (PlainKind::Float, "1e-05|1.5E+3"),
            (PlainKind::Boolean, "true|FALSE"),
            (PlainKind::Date, "2024-02-29|2000-02-29"),
            (PlainKind::Timestamp, "2024-01-31T23:59:59|2024-01-31 00:00:00.123456789"),
            (PlainKind::Instant, "2024-01-31T00:00:00Z|2024-01-31 00:00:00-05:30|2024-01-31 00:00:00+00"),
            (PlainKind::Time, "09:05:00.5"),
            (PlainKind::Word, "Ana|y|north|007"),
            (
                PlainKind::Other,
                "-07|01.5|+1| 1|1.|.5|1,5|0E8|-|-true|NA|null|NO|yes|NaN|Dec 25, 2025|1900-02-29|2024-04-31|24:00:00",
            ),
        ] {
            for value in values.split('|') {
                let mut counter = KindCounter::default();
                counter.add_csv(value.as_bytes());
                assert_eq!(counter.stats().kinds, kind, "{value}");
            }
        }
    }
}
