//! Separation: directions that raise some margins and lower none, so that the likelihood rises for
//! ever. It is never guessed from the size of a coefficient: a pass checks the direction.

use regress_linalg::{Extended, Precision, add_scaled};
use serde::{Deserialize, Serialize};

use super::maximize::Restricted;
use super::structure::{NO_MARGIN, Slots};
use crate::Error;
use crate::solver::{Rows, Search};

/// A movement below this share of a direction's greatest is rounding.
const ROUNDING: f64 = 1e-9;

pub(super) enum Finding {
    /// Every row can be predicted perfectly.
    Complete,
    Partial(Direction),
}

/// A way to infinity, scaled so that a margin which moves by less than 1 does not move.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Direction {
    pub(super) vector: Vec<Extended>,
    /// The least movement among the margins that it takes to infinity. A new row that moves less
    /// lies in the gap between the categories.
    pub(super) least: f64,
}

/// Makes infinite the margins that a direction raises.
pub(super) fn follow(margins: &mut Slots, movements: &Slots) {
    for (margin, &movement) in margins.iter_mut().flatten().zip(movements.iter().flatten()) {
        *margin = if movement > 1.0 { NO_MARGIN } else { *margin };
    }
}

/// The least and the greatest of some numbers.
#[derive(Clone, Copy)]
struct Span(f64, f64);

impl Span {
    const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY);

    fn add(&mut self, Self(least, greatest): Self) {
        *self = Self(self.0.min(least), self.1.max(greatest));
    }
}

impl Restricted<'_> {
    fn margins_at(&self, rows: &Rows<'_>, point: &[Extended]) -> Result<Slots, Error> {
        self.margins(rows, &self.sweep.equations(rows, point, self.sweep.precision())?, point)
    }

    /// The span of a function of each finite margin and of its movement under a change.
    fn span(
        &self,
        (point, change): (&[Extended], &[Extended]),
        precision: Precision,
        function: impl Fn(f64, f64) -> f64 + Sync,
    ) -> Result<Span, Error> {
        let add = |span: &mut Span, rows: &Rows<'_>| {
            for (margins, movements) in
                self.margins_at(rows, point)?.iter().zip(self.movements(rows, change, precision)?)
            {
                for (&margin, movement) in margins.iter().zip(movements) {
                    let value =
                        if margin < NO_MARGIN { function(margin, movement) } else { f64::NAN };
                    *span = Span(
                        if value < span.0 { value } else { span.0 },
                        if value > span.1 { value } else { span.1 },
                    );
                }
            }
            Ok(())
        };
        self.likelihood.problem.reduce(precision, Span::EMPTY, add, Span::add)
    }

    /// Whether Newton's next step leaves every margin where it is.
    ///
    /// The gradient is a sum over the margins with positive pulls. After a step that changes no pull
    /// by much, the pulls are still positive and that sum is zero, which rules out separation by
    /// Stiemke's lemma. Under separation each step moves some margin by about 1, or by 1/margin.
    pub(super) fn is_at_rest(&self, search: &Search) -> Result<bool, Error> {
        const STILL: f64 = 1e-5;
        let excess = |margin: f64, movement: f64| movement.abs() - STILL * (1.0 + margin.abs());
        Ok(self.span((&search.point, &search.step), self.sweep.precision(), excess)?.1 <= 0.0)
    }

    /// The changes in the point that move no finite margin, but for those that are faded: those
    /// whose pull, times their row's weight, is below a bound.
    pub(super) fn null_directions(
        &self,
        point: &[Extended],
        faded: Option<f64>,
    ) -> Result<Vec<Vec<Extended>>, Error> {
        let (structure, outcome) = (self.likelihood.structure, self.likelihood.outcome);
        self.sweep.null_directions(point, &|rows, predictors, sink| {
            let margins = self.margins(rows, predictors, point)?;
            let pulls = faded.map(|bound| (structure.terms(margins.clone()).pulls, bound));
            let counts = |slot: usize, row: usize| {
                margins[slot][row] < NO_MARGIN
                    && pulls
                        .as_ref()
                        .is_none_or(|(pulls, bound)| rows.weight(row) * pulls[slot][row] > *bound)
            };
            // This sums aa′ over the margins, where a is 1 at one index and −1 at another.
            sink.ignore_weights();
            for (slot, category) in (0..structure.slots())
                .flat_map(|slot| (0..structure.categories).map(move |category| (slot, category)))
            {
                let Some((high, low)) = structure.pair(slot, category) else { continue };
                let has =
                    |(row, &y): (usize, &f64)| f64::from(y == category as f64 && counts(slot, row));
                let mut ones: Vec<f64> =
                    rows.outcome(outcome).iter().enumerate().map(has).collect();
                let (later, earlier) = (high.max(low) - 1, high.min(low).checked_sub(1));
                sink.curvature(later, later, &mut ones)?;
                if let Some(earlier) = earlier {
                    sink.curvature(earlier, earlier, &mut ones)?;
                    ones.iter_mut().for_each(|one| *one = -*one);
                    sink.curvature(later, earlier, &mut ones)?;
                }
            }
            Ok(())
        })
    }

    /// Tries to prove separation, from a search that has gone far towards infinity.
    ///
    /// The margins that it has all but satisfied are set aside. Of the directions that move none of
    /// the others, those nearest to its step and to its point are the candidates.
    pub(super) fn find_separation(&self, search: &Search) -> Result<Option<Finding>, Error> {
        /// The pulls of separated margins add up to about the decrement, or ten times it for a probit.
        const FADED: f64 = 100.0;
        let point = &search.point;
        let null = self
            .null_directions(point, Some(FADED * search.decrement.max(1e-20 * search.at.unit)))?;
        for guide in [&search.step, point].into_iter().filter(|_| !null.is_empty()) {
            let mut vector = vec![Extended::default(); point.len()];
            null.iter().for_each(|direction| {
                add_scaled(&mut vector, guide[direction.len() - 1].high, direction)
            });
            let Span(least, greatest) =
                self.span((point, &vector), Precision::Extended, |_, movement| movement)?;
            if least > ROUNDING * greatest && greatest > 0.0 {
                return Ok(Some(Finding::Complete));
            }
            if least > -ROUNDING * greatest && greatest > 0.0 {
                let scale = Extended::from((ROUNDING * greatest).recip());
                vector.iter_mut().for_each(|entry| *entry = *entry * scale);
                let moving = |_, movement: f64| if movement > 1.0 { movement } else { f64::NAN };
                let Span(least, _) = self.span((point, &vector), Precision::Extended, moving)?;
                return Ok(Some(Finding::Partial(Direction { vector, least })));
            }
        }
        Ok(None)
    }

    /// Counts the rows that have a margin which the directions make infinite.
    pub(super) fn separated_rows(&self, point: &[Extended]) -> Result<usize, Error> {
        let [count] = self.likelihood.problem.sum(Precision::Extended, |rows| {
            let (all, left) = (
                self.movements(rows, point, self.sweep.precision())?,
                self.margins_at(rows, point)?,
            );
            let has_gone = |&row: &usize| {
                all.iter()
                    .zip(&left)
                    .any(|(all, left)| all[row] < NO_MARGIN && left[row] >= NO_MARGIN)
            };
            Ok([(0..rows.len()).filter(has_gone).count() as f64])
        })?;
        Ok(count as usize)
    }
}
