//! A column's `epoch` and `currency`, validated.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Column, Epoch};

use super::Declared;
use crate::base::advice;
use crate::sql::types::ColumnType;
use crate::values::unit::{Tick, Unit};

pub(crate) fn of(name: &str, column: &Column, data_type: Option<&ColumnType>) -> Result<Option<Unit>, Refusal> {
    match (column.epoch, &column.currency) {
        (None, None) => Ok(None),
        (Some(epoch), None) if matches!(data_type, Some(ColumnType::Time { .. })) => {
            Ok(Some(Unit::TimeOfDay(tick(epoch))))
        }
        (Some(epoch), None) => Ok(Some(Unit::Epoch(tick(epoch)))),
        (None, Some(sign))
            if !sign.trim().is_empty()
                && !sign.contains(|c: char| c.is_ascii_digit() || "-+()".contains(c))
                && sign.contains(|c| !".,".contains(c)) =>
        {
            Ok(Some(Unit::Currency(sign.trim().into())))
        }
        (None, Some(sign)) => {
            let message = format!("the currency of column {name}, {sign:?}, could be part of a number");
            Err(Refusal::request(message, "give the sign alone, such as \"$\" or \"EUR\"")
                .at(&["columns", name, "currency"]))
        }
        (Some(_), Some(_)) => {
            let message = format!("column {name} has both epoch and currency");
            Err(Refusal::request(message, "keep one of them").at(&["columns", name, "epoch"]))
        }
    }
}

fn tick(epoch: Epoch) -> Tick {
    match epoch {
        Epoch::Days => Tick::Days,
        Epoch::Seconds => Tick::Decimal(9),
        Epoch::Millis => Tick::Decimal(6),
        Epoch::Micros => Tick::Decimal(3),
        Epoch::Nanos => Tick::Decimal(0),
    }
}

impl Declared {
    /// In a column of another type the unit would be passed over in silence.
    pub(crate) fn check_unit(&self, data_type: &ColumnType) -> Result<(), Refusal> {
        let Some(unit) = &self.unit else { return Ok(()) };
        if unit.suits(data_type) {
            return Ok(());
        }
        let key = match unit {
            Unit::Epoch(_) => "epoch",
            Unit::Currency(_) => "currency",
            Unit::TimeOfDay(_) if !self.is_of_events() => "epoch",
            Unit::TimeOfDay(_) | Unit::Base64Decimal(_) | Unit::FalseUtc(_) | Unit::JsonText => {
                let message =
                    format!("column {} has the type {data_type}, which the events' schema does not suit", self.name);
                let as_written = advice::set(&["columns", &self.name], "type", data_type.to_string().to_lowercase());
                return Err(Refusal::data(message, format!("to load its values as they are written {as_written}")));
            }
        };
        let retype = advice::set(&["columns", &self.name], "type", unit.usual_type().to_string().to_lowercase());
        // A change of type knows no unit, so it could not read the live text.
        let remedy = if self.data_type.is_none() && matches!(data_type, ColumnType::Text { .. }) {
            advice::reload()
        } else {
            format!("{retype}, and {}", advice::set(&[], "schema_evolution", "widen"))
        };
        let message = format!("column {} has the type {data_type}, which its {key} does not suit", self.name);
        let refusal = Refusal::data(message, format!("{remedy}; or remove {key}"));
        Err(refusal.at(&["columns", &self.name, key]))
    }
}
