//! How the probability of a row's category depends on the indices.
//!
//! It depends only on *margins*, each the difference of two indices, and it rises with every one.
//! A multinomial row has a margin against each other category: ηᵧ − ηₖ. An ordered row has two:
//! thresholdᵧ − η, and η − thresholdᵧ₋₁. Here index 0 is always zero, which is the baseline's η or
//! the first threshold, and index j + 1 is the solver's index j.

use serde::{Deserialize, Serialize};

use super::kernel;
use crate::equations::Indices;
use crate::solver::Sink;
use crate::{Error, Link};

/// Stands for a margin that a row does not have, or that is infinite. Its square is still finite.
pub(super) const NO_MARGIN: f64 = 1e100;

/// Margins of some rows, or anything else that there is one of for each: a column for each slot.
pub(crate) type Slots = Vec<Vec<f64>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Multinomial,
    OrderedLogit,
    OrderedProbit,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Structure {
    pub(crate) kind: Kind,
    pub(crate) categories: usize,
}

/// The log-probabilities of some rows, with their derivatives in the margins.
pub(crate) struct Terms {
    pub(crate) values: Vec<f64>,
    /// The first derivatives, which are positive.
    pub(crate) pulls: Slots,
    /// In an ordered model, minus the second derivatives: upper, mixed and lower. In a multinomial
    /// model, the probability of the row's own category and that of the rest, which give them.
    pub(crate) details: Vec<Vec<f64>>,
}

impl Structure {
    pub(super) fn equations(self) -> usize {
        if self.kind == Kind::Multinomial { self.categories - 1 } else { 1 }
    }

    /// The number of thresholds that are estimated beside the intercept.
    pub(super) fn thresholds(self) -> usize {
        self.categories - 1 - self.equations()
    }

    pub(super) fn link(self) -> Link {
        if self.kind == Kind::OrderedProbit { Link::Probit } else { Link::Logit }
    }

    pub(super) fn slots(self) -> usize {
        if self.kind == Kind::Multinomial { self.categories } else { 2 }
    }

    /// The index that raises a margin, and the one that lowers it.
    pub(super) fn pair(self, slot: usize, category: usize) -> Option<(usize, usize)> {
        const PREDICTOR: usize = 1;
        let threshold = |place: usize| place + usize::from(place > 0);
        match (self.kind, slot) {
            (Kind::Multinomial, other) => (other != category).then_some((category, other)),
            (_, 0) => (category + 1 < self.categories).then(|| (threshold(category), PREDICTOR)),
            _ => category.checked_sub(1).map(|below| (PREDICTOR, threshold(below))),
        }
    }

    /// The margins of rows that have some categories.
    pub(crate) fn margins(
        self,
        predictors: &[Vec<f64>],
        further: &[f64],
        categories: &[f64],
    ) -> Slots {
        // With a mask of zero, every row reads a constant's one value, and no row branches.
        let column = |index: usize| match index.checked_sub(1) {
            None => (&[0.0][..], 0),
            Some(equation) if equation < predictors.len() => {
                (&predictors[equation][..], usize::MAX)
            }
            Some(index) => (&further[index - predictors.len()..], 0),
        };
        let slot = |slot: usize| {
            let sides = |category| match self.pair(slot, category) {
                Some((high, low)) => [column(high), column(low)],
                None => [(&[NO_MARGIN][..], 0), column(0)],
            };
            let sides: Vec<_> = (0..self.categories).map(sides).collect();
            let margin = |(row, &category): (usize, &f64)| {
                let [(high, high_mask), (low, low_mask)] = sides[category as u8 as usize];
                high[row & high_mask] - low[row & low_mask]
            };
            categories.iter().enumerate().map(margin).collect()
        };
        (0..self.slots()).map(slot).collect()
    }

    pub(super) fn margins_of(self, indices: &Indices, categories: &[f64]) -> Slots {
        self.margins(&indices.predictors, &indices.further, categories)
    }

    pub(crate) fn terms(self, margins: Slots) -> Terms {
        match self.kind {
            Kind::Multinomial => kernel::multinomial(margins),
            Kind::OrderedLogit => kernel::logit(&margins[0], &margins[1]),
            Kind::OrderedProbit => kernel::probit(&margins[0], &margins[1]),
        }
    }

    /// The first derivatives in each of the solver's indices.
    pub(super) fn scores(self, pulls: &Slots, categories: &[f64]) -> Vec<Vec<f64>> {
        let mut scores = vec![vec![0.0; categories.len()]; self.categories];
        for (slot, pulls) in pulls.iter().enumerate() {
            for (row, (pull, &category)) in pulls.iter().zip(categories).enumerate() {
                if let Some((high, low)) = self.pair(slot, category as usize) {
                    scores[high][row] += pull;
                    scores[low][row] -= pull;
                }
            }
        }
        scores.split_off(1)
    }

    /// Gives a sink the derivatives in the indices.
    pub(super) fn emit(
        self,
        mut terms: Terms,
        categories: &[f64],
        sink: &mut Sink<'_, '_>,
    ) -> Result<(), Error> {
        sink.value(&mut terms.values);
        match self.kind {
            Kind::Multinomial => emit_multinomial(&terms, categories, sink),
            _ => self.emit_ordered(&terms, categories, sink),
        }
    }

    /// Gives a sink an ordered model's first derivatives.
    pub(super) fn emit_scores(
        self,
        terms: &Terms,
        categories: &[f64],
        sink: &mut Sink<'_, '_>,
    ) -> Result<(), Error> {
        let (up, down) = (&terms.pulls[0], &terms.pulls[1]);
        sink.score(0, &mut kernel::combined([up, down], |[up, down]| down - up))?;
        (1..self.categories - 1).try_for_each(|j| {
            sink.score(
                j,
                &mut kernel::combined([categories, up, down], |[y, up, down]| {
                    pick(j, y, up, -down)
                }),
            )
        })
    }

    fn emit_ordered(
        self,
        terms: &Terms,
        categories: &[f64],
        sink: &mut Sink<'_, '_>,
    ) -> Result<(), Error> {
        self.emit_scores(terms, categories, sink)?;
        if !sink.wants_curvature() {
            return Ok(());
        }
        let all = [categories, &terms.details[0], &terms.details[1], &terms.details[2]];
        sink.curvature(
            0,
            0,
            &mut kernel::combined(all, |[_, upper, mixed, lower]| {
                (upper - mixed) + (lower - mixed)
            }),
        )?;
        for j in 1..self.categories - 1 {
            sink.curvature(
                j,
                0,
                &mut kernel::combined(all, |[y, upper, mixed, lower]| {
                    pick(j, y, mixed - upper, mixed - lower)
                }),
            )?;
            sink.curvature(
                j,
                j,
                &mut kernel::combined(all, |[y, upper, _, lower]| pick(j, y, upper, lower)),
            )?;
            if j > 1 {
                sink.curvature(
                    j,
                    j - 1,
                    &mut kernel::combined(all, |[y, _, mixed, _]| pick(j, y, -mixed, 0.0)),
                )?;
            }
        }
        Ok(())
    }
}

/// A threshold bounds its own category from above, and the next from below.
#[inline(always)]
fn pick(threshold: usize, category: f64, as_upper: f64, as_lower: f64) -> f64 {
    let above = category - threshold as f64;
    (if above == 0.0 { as_upper } else { 0.0 }) + if above == 1.0 { as_lower } else { 0.0 }
}

/// The score of ηⱼ is [y = j] − pⱼ, and the curvature is diag(p) − pp′.
fn emit_multinomial(
    terms: &Terms,
    categories: &[f64],
    sink: &mut Sink<'_, '_>,
) -> Result<(), Error> {
    let (own, rest) = (&terms.details[0], &terms.details[1]);
    let mut earlier: Vec<Vec<f64>> = Vec::new();
    for (j, pulls) in terms.pulls[1..].iter().enumerate() {
        let category = j as f64 + 1.0;
        let mut scores =
            kernel::combined(
                [categories, pulls, rest],
                |[y, pull, rest]| if y == category { rest } else { -pull },
            );
        if sink.wants_curvature() {
            let chances =
                kernel::combined(
                    [categories, pulls, own],
                    |[y, pull, own]| if y == category { own } else { pull },
                );
            sink.curvature(
                j,
                j,
                &mut kernel::combined([categories, &chances, rest], |[y, chance, rest]| {
                    chance * if y == category { rest } else { 1.0 - chance }
                }),
            )?;
            for (k, other) in earlier.iter().enumerate() {
                sink.curvature(j, k, &mut kernel::combined([&chances, other], |[a, b]| -a * b))?;
            }
            earlier.push(chances);
        }
        sink.score(j, &mut scores)?;
    }
    Ok(())
}
