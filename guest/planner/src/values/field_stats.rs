//! What the host's stats of a field say of its values, once their spelling is settled.

use snowplan_model::protocol::text::{FieldStats, OtherKind, OtherStats, PlainKind};

use super::notation::{Mark, Notation};
use crate::sql::date_format::Order;

/// The stats of the same values, had they been written plainly. Null words are left out. None unless the host knows
/// that the notation reads every other value.
pub(crate) fn as_plain(stats: &FieldStats, notation: Notation) -> Option<FieldStats> {
    if stats.has_unknown_values() {
        return None;
    }
    let OtherStats { kinds: mut others, digits, scale } = stats.others.clone().unwrap_or_default();
    let mut plain = FieldStats { others: None, ..stats.clone() };
    others.remove(OtherKind::NullWord);
    plain.kinds.remove(PlainKind::Other);
    let mut take = |kinds: &[OtherKind]| kinds.iter().filter(|kind| others.remove(**kind)).count() > 0;

    if notation == (Notation { decimal: Some(Mark::Comma), ..Notation::default() }) {
        if plain.kinds.remove(PlainKind::Thousandths) {
            plain.kinds.insert(PlainKind::Integer);
            plain.digits = plain.digits.max(6);
        }
        if plain.kinds.iter().any(|kind| kind != PlainKind::Integer) {
            return None;
        }
        plain.kinds.extend(take(&[OtherKind::Comma, OtherKind::CommaOrThousands]).then_some(PlainKind::Decimal));
        (plain.digits, plain.scale) = (plain.digits.max(digits), scale);
    } else if notation.order.is_some() && notation == (Notation { order: notation.order, ..Notation::default() }) {
        if !plain.kinds.is_empty() {
            return None;
        }
        let own = if notation.order == Some(Order::DayFirst) { OtherKind::DayFirst } else { OtherKind::MonthFirst };
        take(&[own, OtherKind::SameEitherWay, OtherKind::EitherFirst]);
        take(&[OtherKind::Slashes, OtherKind::Points, OtherKind::Hyphens]);
        plain.kinds.extend(take(&[OtherKind::ToDays]).then_some(PlainKind::Date));
        plain.kinds.extend(take(&[OtherKind::ToMinutes, OtherKind::ToSeconds]).then_some(PlainKind::Timestamp));
    } else if notation != Notation::default() {
        return None;
    }
    others.is_empty().then_some(plain)
}
