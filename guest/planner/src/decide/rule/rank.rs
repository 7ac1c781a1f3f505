//! The one definition of which of two rows wins. The batch's QUALIFY and the guard against live rows both come from
//! it, so the table ends the same however rows are split into loads.

use crate::decide::expression::Expr;
use crate::sql::pretty::{all, any};

/// Compared in order. NULL loses.
#[derive(Clone, Default)]
pub(crate) struct Rank(pub(crate) Vec<RankTerm>);

#[derive(Clone)]
pub(crate) struct RankTerm {
    pub(crate) value: Expr,
    pub(crate) highest_wins: bool,
}

impl Rank {
    /// `ORDER BY` terms that put the winner first.
    pub(crate) fn order(&self) -> Vec<String> {
        let term = |term: &RankTerm| {
            format!("{} {} NULLS LAST", term.value.plain(), if term.highest_wins { "DESC" } else { "ASC" })
        };
        self.0.iter().map(term).collect()
    }

    /// `ORDER BY` terms that put the winner last.
    pub(crate) fn chronological(&self) -> Vec<String> {
        let term = |term: &RankTerm| {
            format!("{} {} NULLS FIRST", term.value.plain(), if term.highest_wins { "ASC" } else { "DESC" })
        };
        self.0.iter().map(term).collect()
    }

    /// The conditions under which two rows tie.
    pub(crate) fn equal(&self, one: &str, other: &str) -> Vec<String> {
        self.0
            .iter()
            .map(|term| format!("({} IS NOT DISTINCT FROM {})", term.value.of(one), term.value.of(other)))
            .collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// True if the row `challenger` ranks at least as high as the row `holder`; None if every row does.
    pub(crate) fn at_least(&self, challenger: &str, holder: &str) -> Option<String> {
        self.0.iter().rev().fold(None, |later_terms, term| {
            let (new, old) = (term.value.of(challenger), term.value.of(holder));
            let beats = if term.highest_wins { ">" } else { "<" };
            Some(match later_terms {
                None => any(&[format!("{old} IS NULL"), format!("{new} {beats}= {old}")]),
                Some(later_terms) => any(&[
                    format!("{new} {beats} {old}"),
                    all(&[format!("{old} IS NULL"), format!("{new} IS NOT NULL")]),
                    all(&[format!("({new} IS NOT DISTINCT FROM {old})"), later_terms]),
                ]),
            })
        })
    }

    /// The quoted names of the columns that it reads.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|term| term.value.columns())
    }
}
