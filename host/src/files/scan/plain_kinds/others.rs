//! Recognises the commonest values that are not plain: decimal commas, dates that end with their year, and null words.

use snowplan_model::protocol::text::{EnumSet, NANOSECOND_YEARS, NULL_WORDS, OtherKind, OtherStats};

use super::{pair, significant, split_digits, year};

#[derive(Clone, Default)]
pub(crate) struct OtherCounter {
    kinds: EnumSet<OtherKind>,
    digits: usize,
    scale: usize,
    pub(crate) far_years: bool,
    has_unknown: bool,
}

impl OtherCounter {
    pub(crate) fn add(&mut self, value: &[u8]) {
        self.has_unknown =
            self.has_unknown || self.number(value).or_else(|| self.date(value)).or_else(|| self.word(value)).is_none();
    }

    /// None unless there are some, and all are known.
    pub(crate) fn stats(&self) -> Option<OtherStats> {
        (!self.kinds.is_empty() && !self.has_unknown).then_some(OtherStats {
            kinds: self.kinds,
            digits: self.digits.try_into().ok()?,
            scale: self.scale.try_into().ok()?,
        })
    }

    fn number(&mut self, value: &[u8]) -> Option<()> {
        let (first, mut rest) = split_digits(value.strip_prefix(b"-").unwrap_or(value));
        let mut digits = match first {
            [] | [b'0', _, ..] => return None,
            [b'0'] => 0,
            _ => first.len(),
        };
        let may_be_group = (1..=3).contains(&digits);
        while may_be_group && let [b'.', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', after @ ..] = rest {
            (digits, rest) = (digits + 3, after);
        }
        let (fraction @ [_, ..], []) = split_digits(rest.strip_prefix(b",")?) else { return None };
        let is_open = (1..=3).contains(&digits) && fraction.len() == 3;
        self.kinds |= if is_open { OtherKind::CommaOrThousands } else { OtherKind::Comma };
        (self.digits, self.scale) = (self.digits.max(digits), self.scale.max(significant(fraction)));
        Some(())
    }

    fn date(&mut self, value: &[u8]) -> Option<()> {
        let (first, rest) = short_number(value)?;
        let (mark, rest) = rest.split_first()?;
        let (second, rest) = short_number(rest)?;
        let rest = rest.strip_prefix(&[*mark])?;
        // The planner takes most other years for parts of codes.
        let year = year(rest).filter(|year| matches!(year, 1600..2200 | 9999))?;
        let marks = match mark {
            b'/' => OtherKind::Slashes,
            b'.' => OtherKind::Points,
            b'-' => OtherKind::Hyphens,
            _ => return None,
        };
        let is_day = |day: u32, month: u32| super::is_day(year, month, day);
        let order = match (is_day(first, second), is_day(second, first)) {
            (true, true) if first == second => OtherKind::SameEitherWay,
            (true, true) => OtherKind::EitherFirst,
            (true, false) => OtherKind::DayFirst,
            (false, true) => OtherKind::MonthFirst,
            (false, false) => return None,
        };
        for kind in [last_part(rest.get(4..)?)?, marks, order] {
            self.kinds |= kind;
        }
        self.far_years |= !NANOSECOND_YEARS.contains(&year);
        Some(())
    }

    fn word(&mut self, value: &[u8]) -> Option<()> {
        let is_null = NULL_WORDS.iter().any(|word| word.as_bytes() == value) && !value.eq_ignore_ascii_case(b"nan");
        is_null.then(|| self.kinds |= OtherKind::NullWord)
    }
}

/// One or two leading digits, and what follows them.
fn short_number(text: &[u8]) -> Option<(u32, &[u8])> {
    match split_digits(text) {
        (&[ones], rest) => Some((pair(b'0', ones, 9)?, rest)),
        (&[tens, ones], rest) => Some((pair(tens, ones, 99)?, rest)),
        _ => None,
    }
}

/// Of what follows a date.
fn last_part(time: &[u8]) -> Option<OtherKind> {
    if time.is_empty() {
        return Some(OtherKind::ToDays);
    }
    match short_number(time.strip_prefix(b" ")?)? {
        (..24, &[b':', m1, m2]) => pair(m1, m2, 59).and(Some(OtherKind::ToMinutes)),
        (..24, &[b':', m1, m2, b':', s1, s2]) => pair(m1, m2, 59).and(pair(s1, s2, 59)).and(Some(OtherKind::ToSeconds)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::OtherKind::*;
    use super::*;

    fn stats(value: &str) -> Option<OtherStats> {
        let mut counter = OtherCounter::default();
        counter.add(value.as_bytes());
        counter.stats()
    }

    #[test]
    fn only_what_is_valid_is_recognised() {
        for (value, kinds, digits, scale) in [
            ("-0,250", &[Comma][..], 0, 2),
            ("12.345.678,123", &[Comma], 8, 3),
            ("1234,567", &[Comma], 4, 3),
            ("-12,340", &[CommaOrThousands], 2, 2),
            ("29.02.2024", &[DayFirst, Points, ToDays], 0, 0),
            ("2/13/2024 9:05", &[MonthFirst, Slashes, ToMinutes], 0, 0),
            ("01-1-2024 23:59:59", &[SameEitherWay, Hyphens, ToSeconds], 0, 0),
            ("01/02/9999", &[EitherFirst, Slashes, ToDays], 0, 0),
            ("N/A", &[NullWord], 0, 0),
        ] {
            let kinds = kinds.iter().copied().collect();
            assert_eq!(stats(value), Some(OtherStats { kinds, digits, scale }), "{value}");
        }
        let unknown = "01,5|,5|1,|+1,5|1,5 |1,5e3|1,2,3|0.123,4|1234.567,8|1.23,4|1.2345,6|1.234.567|NaN|na|29.02.2023|\
                       0/1/2024|13/13/2024|1/2-2024|1/2/24|1/2/20245|1/2/3024|1/2/2024 24:00|1/2/2024 1:60|1/2/2024 1:00 PM";
        for value in unknown.split('|') {
            assert_eq!(stats(value), None, "{value}");
        }
    }
}
