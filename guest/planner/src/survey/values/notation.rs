//! Judges how each column of one file is written. A column's own values decide, then the request, then the file's other
//! columns.

use crate::sql::date_format::Order;
use crate::values::forms::{Form, Forms};
use crate::values::notation::{Mark, Notation, NotationGroup};

/// One column of the file.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub(crate) forms: Forms,
    /// Of the column's type; None if that is still to be inferred.
    pub(crate) family: Option<NotationGroup>,
    /// If its type is inferred, what looks like a grouped number in it is more likely a code.
    pub(crate) holds_codes: bool,
    /// Its type has no decimals.
    pub(crate) is_whole: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Given<'a> {
    pub(crate) decimal: Option<Mark>,
    pub(crate) order: Option<Order>,
    /// Another file of the batch, with the same separator, has decimal commas.
    pub(crate) commas_nearby: bool,
    /// None for JSON.
    pub(crate) separator: Option<&'a str>,
}

/// What a set of values says about a choice of two.
#[derive(Clone, Copy, PartialEq)]
enum Evidence<T> {
    Nothing,
    For(T),
    Both,
}

impl<T: Copy + PartialEq> Evidence<T> {
    fn of(found: impl IntoIterator<Item = T>) -> Self {
        found.into_iter().fold(Self::Nothing, |so_far, next| match so_far {
            Self::Nothing => Self::For(next),
            Self::For(first) if first == next => so_far,
            _ => Self::Both,
        })
    }
}

impl Seen {
    pub(crate) fn has_decimal_commas(&self) -> bool {
        self.marks().any(|mark| mark == Mark::Comma)
    }

    fn is(&self, family: NotationGroup) -> bool {
        let forms = self.forms;
        if let Some(known) = self.family {
            return known == family;
        }
        let is_sure = match family {
            // Whole numbers in these groups or in brackets could be codes, unless they keep the company of plainer numbers.
            NotationGroup::Numbers => {
                let company = [Form::Small, Form::Comma, Form::Gapped];
                !self.holds_codes
                    && (!forms.has(&[Form::Dotted]) || forms.has(&company))
                    && (!forms.has(&[Form::Spaced, Form::Negative])
                        || forms.has(&company)
                        || forms.has(&[Form::Point, Form::GroupedPoint]))
            }
            NotationGroup::Moments => !forms.has(&[Form::YearDotted]),
        };
        is_sure && forms.family() == Some(family)
    }

    fn marks(&self) -> impl Iterator<Item = Mark> + use<> {
        let has = |forms: &[Form]| self.is(NotationGroup::Numbers) && self.forms.has(forms);
        let point = has(&[Form::Point, Form::GroupedPoint]).then_some(Mark::Point);
        point.into_iter().chain(has(&[Form::Comma, Form::Dotted]).then_some(Mark::Comma))
    }

    fn orders(&self) -> impl Iterator<Item = Order> + use<> {
        let has = |form: Form| self.is(NotationGroup::Moments) && self.forms.has(&[form]);
        has(Form::DayFirst)
            .then_some(Order::DayFirst)
            .into_iter()
            .chain(has(Form::MonthFirst).then_some(Order::MonthFirst))
    }
}

/// One style for each column.
pub(crate) fn judge(columns: &[Seen], given: Given) -> Vec<Notation> {
    let marks = Evidence::of(columns.iter().flat_map(Seen::marks));
    let orders = Evidence::of(columns.iter().flat_map(Seen::orders));
    let style = |column: &Seen| match (column.is(NotationGroup::Numbers), column.is(NotationGroup::Moments)) {
        (true, _) if column.family.is_none() && given.decimal.is_none() && column.forms.may_be_lists() => {
            Notation::default()
        }
        (true, _) => {
            let style = of_numbers(column, given, marks);
            Notation { signs: style.decimal.is_some() && column.forms.has(&[Form::Negative]), ..style }
        }
        (_, true) => of_moments(column, given, orders),
        _ => Notation::default(),
    };
    columns.iter().map(style).collect()
}

fn of_numbers(column: &Seen, given: Given, in_file: Evidence<Mark>) -> Notation {
    let has = |forms: &[Form]| column.forms.has(forms);
    let with = |mark| Notation { decimal: Some(mark), ..Notation::default() };
    let unsettled = Notation { unsettled: true, ..with(Mark::Point) };
    let is_plain = !has(&[
        Form::CommaOrThousands,
        Form::GroupedPoint,
        Form::Comma,
        Form::Dotted,
        Form::Spaced,
        Form::Gapped,
        Form::Negative,
    ]);
    let is_open = has(&[Form::PointOrThousands, Form::CommaOrThousands]);
    // Between commas, "1,2" may be a list: too little to go on for making 1.234 a thousand times larger.
    let commas_are_sure = given.separator.is_some_and(|separator| separator.trim() != ",");
    let may_be_thousands = commas_are_sure || (has(&[Form::RoundThousands]) && has(&[Form::Small]));
    match (Evidence::of(column.marks()), given.decimal, in_file) {
        (Evidence::For(Mark::Point), ..) | (_, Some(Mark::Point), _) if is_plain => Notation::default(),
        (Evidence::For(mark), ..) | (_, Some(mark), _) if is_open || !is_plain => with(mark),
        (Evidence::Both, ..) => Notation::default(),
        _ if !is_open => {
            if is_plain {
                Notation::default()
            } else {
                with(Mark::Point)
            }
        }
        (.., Evidence::For(Mark::Comma)) if commas_are_sure || !has(&[Form::PointOrThousands]) => with(Mark::Comma),
        (.., Evidence::For(Mark::Point)) if !is_plain => with(Mark::Point),
        (.., Evidence::For(Mark::Comma) | Evidence::Both) => unsettled,
        _ if has(&[Form::CommaOrThousands]) => unsettled,
        // Dropping `.000` would make a whole number a thousand times smaller.
        (.., Evidence::Nothing) if given.commas_nearby || (column.is_whole && may_be_thousands) => unsettled,
        // Those who write semicolons mostly write decimal commas.
        (.., Evidence::Nothing) if given.separator == Some(";") => unsettled,
        (.., Evidence::Nothing) if !is_plain => with(Mark::Point),
        _ => Notation::default(),
    }
}

fn of_moments(column: &Seen, given: Given, in_file: Evidence<Order>) -> Notation {
    let has = |forms: &[Form]| column.forms.has(forms);
    let (order, unsettled) = match (given.order, Evidence::of(column.orders()), in_file) {
        _ if !has(&[Form::DayFirst, Form::MonthFirst, Form::SameEitherWay, Form::EitherFirst]) => (None, false),
        (Some(order), ..) | (_, Evidence::For(order), _) | (_, Evidence::Nothing, Evidence::For(order)) => {
            (Some(order), false)
        }
        _ => (Some(Order::DayFirst), has(&[Form::DayFirst, Form::EitherFirst])),
    };
    Notation {
        decimal: None,
        signs: false,
        order,
        year_first: has(&[Form::YearFirst, Form::YearDotted]),
        month_names: has(&[Form::MonthName]),
        twelve_hour: has(&[Form::TwelveHour]),
        unsettled,
    }
}
