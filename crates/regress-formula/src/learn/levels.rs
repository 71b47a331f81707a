//! The levels of a factor: their names, their order, and finding a row's level.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use regress_data::{Kind, number_label};
use regress_linalg::Precision;

use crate::error::{list, suggest};
use crate::plan::{Factor, Node, Plan, Shape, Variable};
use crate::rows::{Cells, Evaluator};
use crate::{Error, MOST_CATEGORIES, MOST_COLUMNS};

/// A factor's levels in order. The first is the reference.
#[derive(Clone, Debug)]
pub(crate) struct Levels {
    pub(crate) names: Vec<String>,
    codes: HashMap<String, u32>,
}

impl Levels {
    pub(crate) fn new(names: Vec<String>) -> Self {
        Self { codes: names.iter().cloned().zip(0..).collect(), names }
    }

    pub(super) fn check_count(variable: &Variable, count: usize) -> Result<(), Error> {
        if count > MOST_CATEGORIES && is_outcome(variable) {
            Err(Error::TooManyCategories { term: variable.value.label.clone() })
        } else if count > MOST_COLUMNS {
            Err(Error::TooManyLevels { term: variable.value.label.clone() })
        } else {
            Ok(())
        }
    }

    /// Refuses a column of text that has a label for nearly every row, unless it is called a factor.
    pub(super) fn check_not_identifier(
        plan: &Plan,
        variable: &Variable,
        count: usize,
        observations: f64,
    ) -> Result<(), Error> {
        /// A table of a few groups may well have one row for each.
        const FEWEST_IDENTIFIERS: usize = 20;
        match variable.value.node {
            Node::Input(input)
                if !plan.inputs[input].is_declared_factor
                    && !is_outcome(variable)
                    && count >= FEWEST_IDENTIFIERS
                    && count as f64 > 0.9 * observations =>
            {
                Err(Error::Identifier {
                    term: variable.value.label.clone(),
                    levels: count,
                    observations,
                })
            }
            _ => Ok(()),
        }
    }

    /// Whether the order was stated or is that of numbers, and so owes nothing to the alphabet.
    pub(crate) fn is_ordered(&self, variable: &Variable) -> bool {
        matches!(&variable.shape, Shape::Factor(Factor { kind, order, reference: None, .. })
            if order.is_some() || *kind != Kind::Label || self.names.iter().all(|name| number(name).is_some()))
    }

    /// Puts the levels that occur in the order that the formula asks for, or else sorts them.
    pub(super) fn arrange(
        plan: &Plan,
        variable: &Variable,
        found: HashSet<String>,
    ) -> Result<Self, Error> {
        let (label, span) = (&variable.value.label, &variable.value.span);
        let mut names = sorted(found);
        if let Shape::Factor(Factor { kind, order, reference, .. }) = &variable.shape {
            if let Some(order) = order {
                let places: HashMap<_, _> = order
                    .iter()
                    .map(|level| canonical(level, *kind))
                    .zip(0..order.len())
                    .rev()
                    .collect();
                if let Some(unlisted) =
                    names.iter().find(|name| !places.contains_key(name.as_str()))
                {
                    return Err(plan.invalid(
                        span,
                        format!("the data have the level {unlisted:?}, which `levels` lacks"),
                        "list every level",
                    ));
                }
                names.sort_by_cached_key(|name| places[name.as_str()]);
            }
            if let Some(reference) = reference {
                let place = names
                    .iter()
                    .position(|name| *name == canonical(reference, *kind))
                    .ok_or_else(|| {
                        let help = suggest(reference, names.iter().map(String::as_str), "levels");
                        plan.invalid(
                            span,
                            format!("no row in use has the level {reference:?}"),
                            help,
                        )
                    })?;
                names[..=place].rotate_right(1);
            }
        }
        if let [only] = &names[..] {
            return Err(plan.invalid(
                span,
                format!("`{label}` has only the level {only:?} in the rows used"),
                if is_outcome(variable) {
                    "an outcome needs at least two; check the column, and which rows were left out"
                } else {
                    "leave it out of the formula"
                },
            ));
        }
        Ok(Self::new(names))
    }
}

fn is_outcome(variable: &Variable) -> bool {
    matches!(variable.shape, Shape::Factor(Factor { is_outcome: true, .. }))
}

/// In numerical order if all are numbers, else in alphabetical order ignoring case.
fn sorted(names: HashSet<String>) -> Vec<String> {
    let mut names: Vec<String> = names.into_iter().collect();
    // Of two names that differ only in case, the lower case comes first, as in R.
    names.sort_by_cached_key(|name| (name.to_lowercase(), std::cmp::Reverse(name.clone())));
    if names.iter().all(|name| number(name).is_some()) {
        names.sort_by(|a, b| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
    }
    names
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

/// The level that some text stands for. In a column of numbers, `1.0` and `1` are one level, but
/// identifiers too long for `f64` stay apart.
fn canonical(text: &str, kind: Kind) -> Cow<'_, str> {
    /// The first whole number that shares its `f64` with another.
    const INEXACT: f64 = (1_u64 << 53) as f64;
    match number(text) {
        Some(value) if kind == Kind::Number && value.abs() < INEXACT => number_label(value).into(),
        _ => text.into(),
    }
}

/// Remembers, for one factor and one segment, the level of each value that it has met.
#[derive(Default)]
pub(crate) struct Recoder {
    /// By the code of a label, with `UNKNOWN` for those not yet met.
    labels: Vec<u32>,
    /// By the bits of a number.
    numbers: HashMap<u64, u32>,
}

const UNKNOWN: u32 = u32::MAX;

impl Recoder {
    /// Each row's level.
    pub(crate) fn codes(
        &mut self,
        evaluator: &Evaluator<'_>,
        variable: &Variable,
        levels: &Levels,
    ) -> Result<Vec<u32>, Error> {
        self.recode(evaluator, variable, |name, row| {
            levels.codes.get(name).copied().ok_or_else(|| Error::UnseenLevel {
                term: variable.value.label.clone(),
                level: name.to_owned(),
                place: evaluator.frame.place(row),
                known: list(levels.names.iter().map(|name| format!("{name:?}"))),
            })
        })
    }

    /// Adds the names of the levels that occur to a set.
    pub(super) fn collect(
        &mut self,
        evaluator: &Evaluator<'_>,
        variable: &Variable,
        names: &mut HashSet<String>,
    ) -> Result<(), Error> {
        let note = |name: &str, _| {
            names.insert(name.to_owned());
            Levels::check_count(variable, names.len()).map(|()| 0)
        };
        self.recode(evaluator, variable, note).map(drop)
    }

    /// Calls `code` with the name and the row of each value that is new in this segment.
    fn recode(
        &mut self,
        evaluator: &Evaluator<'_>,
        variable: &Variable,
        mut code: impl FnMut(&str, usize) -> Result<u32, Error>,
    ) -> Result<Vec<u32>, Error> {
        let kind =
            if let Shape::Factor(factor) = &variable.shape { factor.kind } else { Kind::Number };
        if let Node::Input(input) = variable.value.node
            && let Cells::Labels { codes, names } = &evaluator.frame.cells[input]
        {
            self.labels.resize(names.len(), UNKNOWN);
            let known = &self.labels[..];
            let mut levels: Vec<u32> = codes
                .iter()
                .map(move |&label| known.get(label as usize).copied().unwrap_or(UNKNOWN))
                .collect();
            if levels.contains(&UNKNOWN) {
                for (row, (level, label)) in
                    levels.iter_mut().zip(codes.iter().map(|&label| label as usize)).enumerate()
                {
                    if self.labels[label] == UNKNOWN {
                        self.labels[label] = code(&canonical(&names[label], kind), row)?;
                    }
                    *level = self.labels[label];
                }
            }
            return Ok(levels);
        }

        // Levels must be the same in every pass, so they are always computed in one way.
        let values =
            Evaluator { mode: Precision::Standard.into(), ..*evaluator }.finite(&variable.value)?;
        let mut levels = vec![0; evaluator.frame.rows];
        for (row, (level, &value)) in levels.iter_mut().zip(values.rounded()).enumerate() {
            *level = match self.numbers.get(&value.to_bits()) {
                Some(&known) => known,
                None => {
                    *self.numbers.entry(value.to_bits()).or_insert(code(&kind.label(value), row)?)
                }
            };
        }
        Ok(levels)
    }
}
