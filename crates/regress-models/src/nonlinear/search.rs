//! Finding starting values: many seeded guesses, and a descent from each of the best.

use regress_formula::{Curve, Workspace};
use serde::{Deserialize, Serialize};

use super::descent::{Outcome, Problem};
use super::rows::Subset;
use crate::Error;

/// The guesses in a round, for each parameter that is not linear, and the descents from them.
const GUESSES: usize = 48;
const DESCENTS: usize = 3;

/// The further guesses at a wave for each distinct value of a column, which is four for each cycle.
const PER_PLACE: usize = 2;

/// The search ends once so many descents have reached the least sum of squares, or after so many rounds.
const ENOUGH: usize = 3;
const MOST_ROUNDS: usize = 6;

/// A search grows with the parameters that are not linear only up to so many.
const MOST_DIMENSIONS: usize = 8;

/// Descents to one minimum differ by less than this share of the length of its residuals.
const SAME: f64 = 1e-9;

/// What a search for starting values did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Search {
    /// Its seed.
    pub seed: u64,
    /// The number of rows that it used, which is a sample if there are many.
    pub rows: usize,
    /// The number of random guesses.
    pub guesses: usize,
    /// The number of those, the best, from which it descended.
    pub descents: usize,
    /// The number of those that reached the least sum of squares.
    pub agreeing: usize,
}

impl Problem<'_> {
    /// The parameters that others can stand in for at a point.
    pub(super) fn dependent(&self, outcome: &Outcome) -> Vec<usize> {
        let kept =
            outcome.at.factor.independent(self.estimated().collect(), self.function.accuracy());
        self.estimated().filter(|place| !kept.contains(place)).collect()
    }

    pub(super) fn is_sound(&self, outcome: &Outcome) -> bool {
        outcome.has_converged && self.dependent(outcome).is_empty()
    }

    /// Whether a fit gains no more over a constant, which leaves a `total`, than a search can find in noise.
    pub(super) fn is_faint(&self, outcome: &Outcome, total: f64) -> bool {
        let (count, squares) = (self.estimated().count() as f64, outcome.at.squares());
        let gain = (total - squares) / squares * (self.observations - count);
        (0.0..3.0 * (self.observations.ln() + count)).contains(&gain)
            && self.observations > 3.0 * count
    }

    /// The best of some outcomes, and how many are as good. Among those, a sound one comes first, and
    /// then one with small and positive parameters, as a wave is before its aliases.
    pub(super) fn best<'o>(&self, outcomes: &'o [Outcome]) -> Option<(&'o Outcome, usize)> {
        let least = outcomes.iter().min_by(|a, b| a.at.squares().total_cmp(&b.at.squares()))?;
        let most =
            ((1.0 + SAME) * least.at.squares().sqrt() + 16.0 * self.rounding(&least.at)).powi(2);
        let ties = || outcomes.iter().filter(|outcome| outcome.at.squares() <= most);
        let size = |outcome: &Outcome| {
            outcome
                .at
                .values
                .iter()
                .map(|value| value.abs().max(f64::MIN_POSITIVE).ln())
                .sum::<f64>()
        };
        let negatives =
            |outcome: &Outcome| outcome.at.values.iter().filter(|value| **value < 0.0).count();
        let cost = |outcome: &Outcome| size(outcome) + 0.1 * negatives(outcome) as f64;
        let order = |a: &&Outcome, b: &&Outcome| {
            self.is_sound(b).cmp(&self.is_sound(a)).then(cost(a).total_cmp(&cost(b)))
        };
        let best = ties().min_by(order)?;
        Some((best, ties().count()))
    }

    /// Makes positive each parameter whose sign does not matter, as a width's does not.
    pub(super) fn with_plain_signs(&self, mut outcome: Outcome) -> Result<Outcome, Error> {
        for place in self.estimated() {
            let mut values = outcome.at.values.clone();
            values[place] = -values[place];
            let is_allowed = values[place] > 0.0 && self.limits[place].contains(values[place]);
            if is_allowed
                && let Some(other) = self.at(values)?
                && other.squares() == outcome.at.squares()
            {
                outcome.at = other;
            }
        }
        Ok(outcome)
    }

    /// Adds the outcomes of descents from guesses at the parameters that are NaN in `known`. Returns
    /// what it did, and the last guess.
    pub(super) fn search(
        &self,
        (curve, subset): (&Curve, &Subset),
        (known, seed, total): (&[f64], u64, f64),
        outcomes: &mut Vec<Outcome>,
    ) -> Result<(Search, Vec<f64>), Error> {
        let linear = self.linear(|_| true);
        let open =
            (0..known.len()).filter(|place| known[*place].is_nan() && !linear.contains(place));
        let dimensions = open.count().min(MOST_DIMENSIONS);
        let (mut random, mut workspace) = (fastrand::Rng::with_seed(seed), Workspace::default());
        let (columns, rows) = spread_rows(subset, &mut random);
        let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        let mut search = Search { seed, rows: subset.rows, guesses: 0, descents: 0, agreeing: 0 };
        let mut guess = known.to_vec();

        let places = subset.columns.iter().map(|column| distinct(column)).max().unwrap_or(0);
        let guesses = GUESSES * dimensions
            + if curve.is_periodic() && dimensions > 0 { PER_PLACE * places } else { 0 };

        for _ in 0..MOST_ROUNDS {
            let mut ranked = Vec::new();
            for _ in 0..guesses.max(1) {
                guess.copy_from_slice(known);
                // These are solved for below. Meanwhile they must not cancel, as in (top - bottom).
                linear.iter().for_each(|&place| guess[place] = 1.0 + random.f64());
                curve.guess(&mut guess, (&columns, rows), places, &mut workspace, &mut || {
                    random.f64()
                });
                for (value, limits) in guess.iter_mut().zip(self.limits) {
                    *value = match (limits.lower.is_finite(), limits.upper.is_finite()) {
                        _ if limits.contains(*value) => *value,
                        (true, true) => limits.lower + random.f64() * (limits.upper - limits.lower),
                        (true, false) => 2.0 * limits.lower - *value,
                        _ => 2.0 * limits.upper - *value,
                    };
                }
                ranked.extend(self.projected(guess.clone(), &linear)?);
                search.guesses += 1;
            }
            ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
            for (values, _) in ranked.into_iter().take(DESCENTS * (dimensions + 1)) {
                if let Some(start) = self.at(values)? {
                    outcomes.push(self.descend(start, [0, 100])?);
                    search.descents += 1;
                }
            }
            let best = self.best(outcomes);
            search.agreeing = best.map_or(0, |(_, agreeing)| agreeing.min(search.descents));
            // Descents agree on a broad fit to noise as readily as on a true one.
            let is_found =
                |(best, _): (&Outcome, _)| self.is_sound(best) && !self.is_faint(best, total);
            if dimensions == 0 || search.agreeing >= ENOUGH && best.is_some_and(is_found) {
                break;
            }
        }
        Ok((search, guess))
    }
}

fn distinct(column: &[f64]) -> usize {
    column.iter().map(|value| value.to_bits()).collect::<foldhash::HashSet<_>>().len()
}

/// The columns at a few rows: first those whose responses are furthest from the mean, and then others
/// at random.
fn spread_rows(subset: &Subset, random: &mut fastrand::Rng) -> (Vec<Vec<f64>>, usize) {
    let centre = subset.mean_response();
    let distance = |&row: &usize| (subset.responses[row] - centre).abs();
    let mut peaks: Vec<usize> = (0..subset.responses.len()).collect();
    peaks.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
    peaks.truncate(Curve::PEAK_ROWS);
    let others = random.choose_multiple(0..subset.responses.len(), Curve::GUESS_ROWS - peaks.len());
    let rows: Vec<usize> = peaks.into_iter().chain(others).collect();
    let taken = |column: &Vec<f64>| rows.iter().map(|&row| column[row]).collect();
    (subset.columns.iter().map(taken).collect(), rows.len())
}
