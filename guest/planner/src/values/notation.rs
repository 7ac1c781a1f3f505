//! Rewrites numbers and dates, as a file spells them, into the one form that the conversions read.

use serde::{Deserialize, Serialize};
use snowplan_model::protocol::text::FieldStats;

use super::derivation::Derivation;
use super::unit::Unit;
use super::zones::Zoning;
use crate::base::advice;
use crate::sql::Sql;
use crate::sql::date_format::{DateFormat, Order};
use crate::sql::pretty::{all, case, continued, joined};
use crate::sql::types::ColumnType;

/// What groups digits beside either decimal mark: a space of any width, or an apostrophe.
pub(super) const GAPS: &str = " \u{a0}\u{202f}\u{2009}'’";
/// With a typographic minus, in brackets, or with the minus last.
pub(super) const NEGATIVE: &str = "−[0-9][^-()]*|[(][0-9][^-()]*[)]|[0-9][^-()]*-";
/// Patterns with letters are for text in upper case.
pub(super) const WEEKDAY: &str = "(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[.]?,? ";
pub(super) const HALF_DAY: &str = "[ \u{a0}\u{202f}]?([AP])[.]?M[.]?";
/// Ends a date, so that no digit of a longer number is taken for what follows it.
pub(super) const DATE_END: &str = "(,? +|T|$)";
/// A day of the month that is also its month, so that their order does not matter.
pub(super) const SAME_EITHER_WAY: &str = "(0?1[-/.]0?1|0?2[-/.]0?2|0?3[-/.]0?3|0?4[-/.]0?4|0?5[-/.]0?5|0?6[-/.]0?6|\
                                          0?7[-/.]0?7|0?8[-/.]0?8|0?9[-/.]0?9|10[-/.]10|11[-/.]11|12[-/.]12)";
const MONTHS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const NUMERIC_DATE: &str = "([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})";

/// Two groups: the month's first three letters, and the rest.
pub(super) fn month_name() -> String {
    format!("({})(UARY|RUARY|CH|IL|E|Y|UST|T|TEMBER|OBER|EMBER)?", MONTHS.join("|"))
}

/// Digits in groups of three, or as in India, with one of `marks` between them.
pub(super) fn grouped(marks: &str) -> String {
    format!("([1-9][0-9]{{0,2}}([{marks}][0-9]{{3}})+{})", if marks.contains(',') { INDIAN } else { "" })
}

const INDIAN: &str = "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}";

/// What stands before a number's decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mark {
    Point,
    Comma,
}

/// How the survey found one column of a file to be written. The default is how programs write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notation {
    /// With a mark, digits may be grouped.
    pub(crate) decimal: Option<Mark>,
    /// With `decimal`: some negative number is written as [`NEGATIVE`] describes.
    pub(crate) signs: bool,
    pub(crate) order: Option<Order>,
    pub(crate) year_first: bool,
    pub(crate) month_names: bool,
    pub(crate) twelve_hour: bool,
    /// Nothing settled `decimal` or `order`, which then serves only to find the column's type.
    pub(crate) unsettled: bool,
}

impl Notation {
    /// Whether this says anything about values of the type.
    pub(crate) fn concerns(&self, data_type: &ColumnType) -> bool {
        match NotationGroup::of(data_type) {
            Some(NotationGroup::Numbers) => self.decimal.is_some(),
            Some(NotationGroup::Moments) => {
                self.order.is_some() || self.year_first || self.month_names || self.twelve_hour
            }
            None => false,
        }
    }

    /// What is not known of an unsettled style, and what would settle it.
    pub(crate) fn question(&self) -> (&'static str, String) {
        if self.decimal.is_some() {
            let [point, comma] = [".", ","].map(|mark| advice::set(&["source"], "decimal_separator", mark));
            (
                "whether a mark before three digits starts decimals or groups thousands",
                format!("if decimals follow a point, {point}; if they follow a comma, {comma}"),
            )
        } else {
            let [day, month] = ["%d/%m/%Y", "%m/%d/%Y"].map(|format| advice::set(&["source"], "date_format", format));
            (
                "whether the day or the month comes first",
                format!("if it is the day, {day}; if it is the month, {month}"),
            )
        }
    }
}

/// The types that have more than one spelling to choose from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NotationGroup {
    Numbers,
    Moments,
}

impl NotationGroup {
    pub(crate) fn of(data_type: &ColumnType) -> Option<Self> {
        match data_type {
            ColumnType::Integer { .. } | ColumnType::Number { .. } | ColumnType::Float { .. } => Some(Self::Numbers),
            ColumnType::Date | ColumnType::Time { .. } | ColumnType::Timestamp { .. } => Some(Self::Moments),
            _ => None,
        }
    }
}

/// How the values of a staging column are written: as the request says, and as the survey found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Spelling {
    pub(crate) dates: Vec<DateFormat>,
    pub(crate) notation: Notation,
    pub(crate) unit: Option<Unit>,
    pub(crate) zoning: Zoning,
    /// They are a workbook's cells, so some may be errors.
    pub(crate) are_cells: bool,
    /// Some JSON numbers are read as doubles, and none of them is written with more digits than a double keeps.
    pub(crate) has_short_doubles: bool,
    /// They are text keys, and nothing has shown that JSON numbers among them would keep their spelling.
    pub(crate) takes_no_numbers: bool,
    /// What the host saw, if that is null words among values that it knows.
    pub(crate) among_null_words: Option<FieldStats>,
}

impl Spelling {
    /// Names the trimmed text of a value, without its unit.
    pub(crate) fn bare(&self, sql: &dyn Sql, steps: &mut Derivation, trimmed: &str) -> String {
        self.unit.as_ref().map_or(trimmed.into(), |unit| unit.removed(sql, steps, trimmed))
    }

    /// Names trimmed `text` with no grouping and a decimal point. `is_string` is given for JSON, whose numbers have one
    /// spelling.
    pub(crate) fn plain_number(
        &self,
        sql: &dyn Sql,
        steps: &mut Derivation,
        text: &str,
        is_string: Option<String>,
    ) -> String {
        let (pattern, from, to) = match self.notation.decimal {
            None => return text.into(),
            Some(Mark::Point) => (format!("{}([.][0-9]+)?", grouped(&format!(",{GAPS}"))), ",", ""),
            Some(Mark::Comma) => {
                (format!("{}(,[0-9]+)?|[0-9]*,[0-9]+([eE][-+]?[0-9]+)?", grouped(&format!(".{GAPS}"))), ",.", ".")
            }
        };
        let mut text = text.to_owned();
        if self.notation.signs {
            let negative = (sql.matches(&text, NEGATIVE), format!("'-' || TRIM({text}, '−()-')"));
            text = steps.respelled(&case(None, &[negative], Some(&text)));
        }
        let mut is_spelled: Vec<String> = is_string.into_iter().collect();
        is_spelled.push(sql.matches(&text, &format!("[-+]?({pattern})")));
        let plain = format!("TRANSLATE({text}, {}, '{to}')", sql.literal(&format!("{from}{GAPS}")));
        steps.respelled(&case(None, &[(all(&is_spelled), plain)], Some(&text)))
    }

    /// Names trimmed `text` as ISO 8601, if it is a date or a time in this spelling.
    pub(crate) fn iso_date(&self, sql: &dyn Sql, steps: &mut Derivation, text: &str) -> String {
        let mut text = text.to_owned();
        if !self.dates.is_empty() {
            let branches: Vec<_> = self.dates.iter().map(|format| reformatted(sql, &text, format)).collect();
            text = steps.respelled(&case(None, &branches, Some(&text)));
        }
        if let Some(order) = self.notation.order {
            let iso = if order == Order::DayFirst { r"\3-\2-\1 " } else { r"\3-\1-\2 " };
            text = steps.respelled(&reordered(sql, &text, NUMERIC_DATE, iso));
        }
        if self.notation.year_first {
            text = steps.respelled(&reordered(sql, &text, "([0-9]{4})[/.]([0-9]{1,2})[/.]([0-9]{1,2})", r"\1-\2-\3 "));
        }
        if self.notation.month_names {
            text = numbered_month(sql, steps, &text);
        }
        if self.notation.twelve_hour { full_day_clock(sql, steps, &text) } else { text }
    }

    /// True for trimmed `text` that an unsettled style leaves with two readings.
    pub(crate) fn is_ambiguous(&self, sql: &dyn Sql, text: &str, is_string: Option<String>) -> Option<String> {
        let tests = match self.notation {
            Notation { unsettled: false, .. } => return None,
            Notation { decimal: Some(_), .. } => vec![sql.matches(text, "[-+−(]?[1-9][0-9]{0,2}[.,][0-9]{3}[-)]?")],
            _ => vec![
                sql.matches(text, &format!("{NUMERIC_DATE}.*")),
                format!("NOT {}", sql.matches(text, &format!("{SAME_EITHER_WAY}[-/.].*"))),
            ],
        };
        Some(all(&is_string.into_iter().chain(tests).collect::<Vec<_>>()))
    }
}

fn replace(sql: &dyn Sql, text: &str, pattern: &str, by: &str) -> String {
    continued(&format!("REGEXP_REPLACE({text},"), &format!("{}, {})", sql.literal(pattern), sql.literal(by)))
}

/// Whether `text` starts with a date in `format`, and the text with that date in ISO 8601.
fn reformatted(sql: &dyn Sql, text: &str, format: &DateFormat) -> (String, String) {
    let start = format!("^{}", format.pattern());
    let date = sql.reformat_date(&sql.extract(text, &start), format);
    let iso = continued(&date, &format!("|| {}", replace(sql, text, &start, "")));
    (sql.matches(text, &format!("{}([^0-9].*)?", format.pattern())), iso)
}

fn reordered(sql: &dyn Sql, text: &str, date: &str, iso: &str) -> String {
    format!("RTRIM({})", replace(sql, text, &format!("^{date}{DATE_END}"), iso))
}

/// The two digits that follow `key` in `table`. Neither engine's own parser of names and clocks is strict enough.
fn look_up(table: &str, key: &str) -> String {
    continued(&format!("LEFT(SPLIT_PART('{table}',"), &format!("{key}, 2), 2)"))
}

fn numbered_month(sql: &dyn Sql, steps: &mut Derivation, text: &str) -> String {
    let upper = format!("REPLACE(UPPER({text}), ' GMT', ' UTC')");
    let bare = steps.respelled(&replace(sql, &upper, &format!("^{WEEKDAY}"), ""));
    let month_first = "^([A-Z]{3,9})[.]?[- /]([0-9]{1,2})(ST|ND|RD|TH)?,?[- /]";
    let day_first = steps.respelled(&replace(sql, &bare, month_first, r"\2 \1 "));
    let pattern =
        format!("^([0-9]{{1,2}})(ST|ND|RD|TH|[.])?[- /]{}[.,]?[- /]([0-9]{{4}}){DATE_END}(.*)$", month_name());
    let [year, month, rest] = [r"\5-", r"\3", r"-\1 \7"].map(|part| replace(sql, &day_first, &pattern, part));
    let table: String = MONTHS.iter().zip(1..).map(|(name, number)| format!("{name}{number:02}")).collect();
    let iso = format!("RTRIM({})", joined("||", &[year, look_up(&table, &month), rest]));
    steps.respelled(&case(None, &[(sql.matches(&day_first, &pattern), iso)], Some(text)))
}

fn full_day_clock(sql: &dyn Sql, steps: &mut Derivation, text: &str) -> String {
    let upper = steps.respelled(&format!("UPPER({text})"));
    let pattern = format!("^((.*[ T])?)0?(1[0-2]|[1-9])(:[0-9]{{2}}(:[0-9]{{2}}([.][0-9]+)?)?){HALF_DAY}(.*)$");
    let [date, hour, rest] = [r"\1", r"<\3\7", r"\4\8"].map(|part| replace(sql, &upper, &pattern, part));
    let mut table = String::new();
    for hour in 0..24 {
        table.push_str(&format!("<{}{}{hour:02}", (hour + 11) % 12 + 1, if hour < 12 { 'A' } else { 'P' }));
    }
    let iso = joined("||", &[date, look_up(&table, &hour), rest]);
    // With its seconds, a time alone is not taken for a score.
    let iso = replace(sql, &iso, "^([0-9]{2}:[0-9]{2})$", r"\1:00");
    steps.respelled(&case(None, &[(sql.matches(&upper, &pattern), iso)], Some(text)))
}
