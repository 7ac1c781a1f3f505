//! Says how a number or a date is written, so that a column's spelling can be judged from all of a file.

use serde::{Deserialize, Serialize};
use snowplan_model::protocol::text::NULL_WORDS;

use super::convert::text::NOT_FINITE;
use super::iso::{DATE, OFFSET};
use super::notation::{
    DATE_END, GAPS, HALF_DAY, NEGATIVE, NotationGroup, SAME_EITHER_WAY, WEEKDAY, grouped, month_name,
};
use super::zones::LIKELY_ZONES;
use crate::sql::pretty::case;
use crate::sql::{Sql, escape_regex};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// `12`.
    Small,
    /// Any other number with no mark in it.
    Bare,
    /// `1.234`.
    PointOrThousands,
    /// `1,234`.
    CommaOrThousands,
    /// `1.5`.
    Point,
    /// `1,234.5` or `1,234,567`.
    GroupedPoint,
    /// `1,5` or `1.234,5`.
    Comma,
    /// `1.234.567`, which may be a version or an address.
    Dotted,
    /// `123 456 789`, which may be a phone number.
    Spaced,
    /// `1 234` or `1'234'567`.
    Gapped,
    /// `(12)`, `12-` or `−12`. Comes with one of the forms above.
    Negative,
    /// `12,345` or `123,456.5`: commas that no list of codes would have. Comes with one of the forms above.
    SurelyGrouped,
    /// `12.000`. Comes with `PointOrThousands`.
    RoundThousands,
    Iso,
    DayFirst,
    MonthFirst,
    /// `05/05/2025`.
    SameEitherWay,
    EitherFirst,
    YearFirst,
    /// `2025.12.25`, which may be a version.
    YearDotted,
    MonthName,
    /// A time of day alone.
    Clock,
    /// Comes with a date's form, or with `Clock`.
    TwelveHour,
    Other,
    /// These three would be `Other` but for an option that the request lacks.
    NullWord,
    Money,
    ShortYear,
    /// `CEST` or `[Europe/Berlin]` after a time. Comes with a date's form.
    NamedZone,
}

/// What keeps a column from being numbers or dates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Hindrance {
    NullWords,
    Currency,
    ShortYears,
    Lists,
    NamedZones,
}

/// In upper case too.
pub(crate) const CURRENCY: &str = "[A-Z]{0,2}[$]|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN";

/// The forms seen in a column. They travel through SQL as bits of one aggregate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Forms(pub(crate) u64);

impl Form {
    const fn bit(self) -> u64 {
        1 << self as u64
    }
}

impl Forms {
    pub(crate) fn of(forms: &[Form]) -> Self {
        Self(forms.iter().fold(0, |bits, form| bits | form.bit()))
    }

    pub(crate) fn has(self, forms: &[Form]) -> bool {
        forms.iter().any(|form| self.0 & form.bit() != 0)
    }

    /// Whether every comma stands between groups of exactly three digits, in values of several lengths.
    pub(crate) fn may_be_lists(self) -> bool {
        let has_shorter = self.has(&[Form::CommaOrThousands, Form::Small]);
        has_shorter && self.has(&[Form::GroupedPoint]) && !self.has(&[Form::SurelyGrouped, Form::Point, Form::Negative])
    }

    pub(crate) fn hindrance(self) -> Option<Hindrance> {
        let hinted = Form::NullWord.bit() | Form::Money.bit() | Form::ShortYear.bit();
        if self.has(&[Form::Other]) {
            None
        } else if self.has(&[Form::Money]) {
            Some(Hindrance::Currency)
        } else if self.has(&[Form::ShortYear]) {
            Some(Hindrance::ShortYears)
        } else if self.has(&[Form::NullWord]) && Self(self.0 & !hinted).family().is_some() {
            Some(Hindrance::NullWords)
        } else if self.may_be_lists() {
            Some(Hindrance::Lists)
        } else if self.has(&[Form::NamedZone]) && !self.has(&[Form::Clock]) && self.family().is_some() {
            Some(Hindrance::NamedZones)
        } else {
            None
        }
    }

    /// The family that every value belongs to.
    pub(crate) fn family(self) -> Option<NotationGroup> {
        let numbers = Form::Iso.bit() - 1;
        match (self.0 & numbers, self.0 & !numbers) {
            (1.., 0) => Some(NotationGroup::Numbers),
            (0, 1..) if !self.has(&[Form::Other, Form::NullWord, Form::Money, Form::ShortYear]) => {
                Some(NotationGroup::Moments)
            }
            _ => None,
        }
    }
}

/// An aggregate for the [`Forms`] of `text`, which is trimmed and in upper case. With no `family`, any may be meant.
pub(crate) fn measure(sql: &dyn Sql, text: &str, family: Option<NotationGroup>) -> String {
    let mut patterns = Vec::new();
    if family.is_none() {
        patterns.push((Form::NullWord, "0000-00-00( 00:00:00)?".into()));
    }
    if family != Some(NotationGroup::Moments) {
        patterns.extend(numbers());
    }
    if family != Some(NotationGroup::Numbers) {
        patterns.extend(moments());
    }
    if family.is_none() {
        patterns.extend(hindrances());
    }
    let mut branches = vec![(format!("COALESCE({text}, '') = ''"), "0".to_owned())];
    branches.extend(patterns.iter().map(|(form, pattern)| (sql.matches(text, pattern), form.bit().to_string())));
    let flag =
        |pattern: &str, form: Form| case(None, &[(sql.matches(text, pattern), form.bit().to_string())], Some("0"));
    let mut bits = case(None, &branches, Some(&Form::Other.bit().to_string()));
    if family != Some(NotationGroup::Numbers) {
        bits = format!("{bits} + {}", flag(&format!(".*:[0-9.]+{HALF_DAY}{OFFSET}?"), Form::TwelveHour));
    }
    if family != Some(NotationGroup::Moments) {
        bits = format!("{bits} + {}", flag(NEGATIVE, Form::Negative));
        bits = format!("{bits} + {}", flag("[-+]?[1-9][0-9]{0,2}[.]000", Form::RoundThousands));
    }
    if family.is_none() {
        bits = format!("{bits} + {}", flag("[-+]?([0-9]{1,2},.*|[0-9]{3},.*[.].*)", Form::SurelyGrouped));
        let abbreviations = LIKELY_ZONES.map(|(short, _)| short).join("|");
        bits = format!("{bits} + {}", flag(&format!(r".*:[0-9.]+( ({abbreviations})|.*\[.+/.+\])"), Form::NamedZone));
    }
    sql.bit_or(&bits)
}

/// The first that matches counts.
fn numbers() -> Vec<(Form, String)> {
    const WHOLE: &str = "(0|[1-9][0-9]*)";
    const EXPONENT: &str = "(E[-+]?[0-9]+)?";
    let (by_comma, by_point) = (grouped(&format!(",{GAPS}")), grouped(&format!(".{GAPS}")));
    [
        (Form::Small, "0|[1-9][0-9]{0,2}".into()),
        (Form::Bare, format!("{WHOLE}{EXPONENT}|{NOT_FINITE}")),
        (Form::PointOrThousands, "[1-9][0-9]{0,2}[.][0-9]{3}".into()),
        (Form::Point, format!("{WHOLE}?[.][0-9]+{EXPONENT}")),
        (Form::CommaOrThousands, "[1-9][0-9]{0,2},[0-9]{3}".into()),
        (Form::Spaced, "[1-9][0-9]{2} [0-9]{3}|[1-9][0-9]{0,2}( [0-9]{3}){2,}".into()),
        (Form::Gapped, grouped(GAPS)),
        (Form::Dotted, grouped(".")),
        (Form::Comma, format!("{WHOLE},[0-9]+{EXPONENT}|{by_point},[0-9]+")),
        (Form::GroupedPoint, format!("{by_comma}([.][0-9]+)?")),
    ]
    .map(|(form, pattern): (Form, String)| match form {
        Form::Small => (form, format!("[-+]?({pattern})")),
        _ => (form, format!("[-+−(]?({pattern})[-)]?")),
    })
    .into()
}

fn hindrances() -> [(Form, String); 3] {
    const AMOUNT: &str = "[-+−(]?[0-9][0-9.,'’ ]*[-)]?";
    let words: Vec<String> = NULL_WORDS.iter().map(|word| escape_regex(&word.to_uppercase())).collect();
    [
        (Form::NullWord, words.join("|")),
        (Form::Money, format!("[-+−(]?({CURRENCY}) ?{AMOUNT}|{AMOUNT} ?({CURRENCY})[)]?")),
        (
            Form::ShortYear,
            format!(
                "([0-9]{{1,2}}(/[0-9]{{1,2}}/|[- ]{}[- ])|[0-3][0-9][.](0[1-9]|1[0-2])[.])[0-9]{{2}}( .*)?",
                month_name()
            ),
        ),
    ]
}

fn moments() -> Vec<(Form, String)> {
    const MONTH: &str = "(0?[1-9]|1[0-2])";
    const LATE_DAY: &str = "(1[3-9]|2[0-9]|3[01])";
    const DAY: &str = "[0-9]{1,2}(ST|ND|RD|TH|[.])?";
    // Other years belong to part numbers.
    const YEAR: &str = "((1[6-9]|2[01]|99)[0-9]{2}|2999)";
    const CLOCK: &str = "[0-9]{1,2}:[0-9]{2}.*";
    let name = month_name();
    [
        (Form::Iso, DATE.into()),
        (Form::DayFirst, format!("{LATE_DAY}[-/.]{MONTH}[-/.]{YEAR}")),
        (Form::MonthFirst, format!("{MONTH}[-/.]{LATE_DAY}[-/.]{YEAR}")),
        (Form::SameEitherWay, format!("{SAME_EITHER_WAY}[-/.]{YEAR}")),
        (Form::EitherFirst, format!("{MONTH}[-/.]{MONTH}[-/.]{YEAR}")),
        (Form::YearFirst, format!("{YEAR}/{MONTH}/[0-9]{{1,2}}")),
        (Form::YearDotted, format!("{YEAR}[.]{MONTH}[.][0-9]{{1,2}}")),
        (Form::MonthName, format!("({WEEKDAY})?({DAY}[- /]{name}|{name}[.]?[- /]{DAY})[.,]?[- /][0-9]{{4}}")),
    ]
    .map(|(form, date): (Form, String)| (form, format!("{date}{DATE_END}({CLOCK})?")))
    .into_iter()
    .chain([(Form::Clock, CLOCK.into())])
    .collect()
}
