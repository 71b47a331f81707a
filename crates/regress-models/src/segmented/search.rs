//! Placing several breaks, and profiling them.
//!
//! Each break in turn moves to its exact best place given the others. That alone stops at local
//! minima, so pairs and triples move too: one over a grid, and for each of its places the rest to
//! their best.

use rayon::prelude::*;
use regress_inference::Interval;
use regress_linalg::Qr;

use super::line::{Bent, Line};

/// A change in the sum of squares below this share of it is rounding.
const ROUNDING: f64 = 1e-13;

/// Each round of moves lowers the sum of squares, and a handful is usual.
const MOST_ROUNDS: usize = 50;

fn without(breaks: &[f64], removed: &[usize]) -> Vec<f64> {
    (0..breaks.len()).filter(|place| !removed.contains(place)).map(|place| breaks[place]).collect()
}

impl<'a> Bent<'a> {
    /// Takes the place of another fit, if that one is better by more than rounding.
    fn improve(&mut self, other: Option<Self>) -> bool {
        let better = other.filter(|other| other.squares() < (1.0 - ROUNDING) * self.squares());
        better.map(|better| *self = better).is_some()
    }

    fn with_best(self) -> Option<Self> {
        let [at, _] = self.best()?;
        Some(self.with(at))
    }

    /// The best fit that has one break more than this, if there is room.
    pub(super) fn extended(&self) -> Option<Self> {
        let (line, count) = (self.line(), self.breaks.len() + 1);
        if count == 1 {
            return self.clone().with_best();
        }
        // Earlier breaks can leave no room where evenly spaced ones would.
        let even =
            (1..=count).map(|place| line.values[place * (line.values.len() - 1) / (count + 1)]);
        let even = Some(even.collect::<Vec<_>>()).filter(|breaks| line.allows(breaks));
        let mut best = self.clone().with_best().or_else(|| Some(line.bent(&even?)))?.polished(None);

        // Pairs that are at most one apart, and runs of three.
        let near = (0..count).flat_map(|first| {
            [vec![first, first + 1], vec![first, first + 2], vec![first, first + 1, first + 2]]
        });
        let groups: Vec<_> = near.filter(|group| group[group.len() - 1] < count).collect();
        let mut idle = 0;
        for group in groups.iter().cycle().take(MOST_ROUNDS * groups.len()) {
            let has_moved =
                best.improve(line.bent(&without(&best.breaks, group)).with_best_group(group.len()));
            idle = if has_moved { 1 } else { idle + 1 };
            if idle == groups.len() {
                break;
            }
        }
        Some(best)
    }

    /// The best fit with two or three more breaks: the first over a grid, and the rest at their best.
    fn with_best_group(self, size: usize) -> Option<Self> {
        /// A pair's grid has every value and every midpoint up to a thousand rows. Beyond, it thins
        /// so that the sweeps cover so many rows in all, down to so many places.
        const SWEPT_ROWS: usize = 2_000_000;
        const FEWEST_PLACES: usize = 48;
        /// A triple may take the work of so many such pairs. Its grid is whole up to 130 rows.
        const PAIRS: usize = 4;
        /// The grid's best local minima are each followed to the bottom.
        const FOLLOWED: usize = 6;

        let line = self.line();
        let halves: Vec<usize> =
            self.openings().iter().flat_map(|run| 2 * run.start()..=2 * run.end()).collect();
        let of_pair = (SWEPT_ROWS / line.rows()).max(FEWEST_PLACES).min(halves.len());
        let of_triple = (PAIRS * SWEPT_ROWS / line.rows() / of_pair.max(1)).min(halves.len());
        let places = if size == 2 { of_pair } else { of_triple };
        let sweep = |place: usize| {
            let half = halves[(2 * place + 1) * halves.len() / (2 * places)];
            let bent = self
                .clone()
                .with(f64::midpoint(line.values[half / 2], line.values[half.div_ceil(2)]));
            if size > 2 {
                return bent.with_best_group(size - 1).map(|own| (own.squares(), own.breaks));
            }
            bent.best()
                .map(|[last, gain]| (bent.squares() - gain, [&bent.breaks[..], &[last]].concat()))
        };
        let grid: Vec<_> = (0..places).into_par_iter().filter_map(sweep).collect();
        let is_least = |&place: &usize| {
            let near = &grid[place.saturating_sub(1)..grid.len().min(place + 2)];
            near.iter().all(|other| grid[place].0 <= other.0)
        };
        let mut minima: Vec<_> =
            (0..grid.len()).filter(is_least).map(|place| &grid[place]).collect();
        minima.sort_by(|a, b| a.0.total_cmp(&b.0));
        minima.truncate(FOLLOWED);
        let followed: Vec<_> =
            minima.into_par_iter().map(|(_, breaks)| line.bent(breaks).polished(None)).collect();
        followed.into_iter().min_by(|a, b| a.squares().total_cmp(&b.squares()))
    }

    /// Moves the breaks, but for one at a `held` place, until none can gain alone or with the others.
    fn polished(mut self, held: Option<f64>) -> Self {
        for _ in 0..MOST_ROUNDS {
            let mut has_moved = false;
            for place in 0..self.breaks.len() {
                if Some(self.breaks[place]) != held {
                    has_moved |= self
                        .improve(self.line().bent(&without(&self.breaks, &[place])).with_best());
                }
            }
            // This step is exact once the breaks are in their gaps, where the sum of squares is too flat to judge it.
            let before = self.squares();
            if let Some(next) =
                self.stepped(held).filter(|next| next.squares() <= (1.0 + ROUNDING) * before)
            {
                self = next;
            }
            if !has_moved && self.squares() >= (1.0 - ROUNDING) * before {
                break;
            }
        }
        self
    }

    /// A Gauss–Newton step in all the breaks that lie between values. While each stays in its gap,
    /// the model is linear in a change of slope and in that times the break (Hudson, 1966).
    fn stepped(&self, held: Option<f64>) -> Option<Self> {
        let (line, count) = (self.line(), self.breaks.len());
        let is_free = |&place: &usize| {
            let at = self.breaks[place];
            Some(at) != held && line.values.binary_search_by(|value| value.total_cmp(&at)).is_err()
        };
        let (free, straight): (Vec<usize>, _) =
            ((0..count).filter(is_free).collect(), line.bent(&[]));
        let (hinges, slopes): (Vec<_>, Vec<_>) =
            self.breaks.iter().map(|&at| line.hinge(at).into()).unzip();
        let slopes = slopes.into_iter().enumerate().filter(|(place, _)| free.contains(place));
        let columns = hinges.into_iter().chain(slopes.map(|(_, slope)| slope));
        let mut columns: Vec<_> = columns.map(|column| straight.residual_of(column)).collect();
        columns.push(straight.residuals().to_vec());
        let mut factor = Qr::new(columns.len());
        factor.add(&mut columns);
        let (solution, mut breaks) = (factor.solve(), self.breaks.clone());
        free.iter()
            .zip(&solution[count..])
            .for_each(|(&place, moved)| breaks[place] += moved / solution[place]);
        line.allows(&breaks).then(|| line.bent(&breaks))
    }
}

impl Line {
    /// For each of the best breaks, the span of its places at which the sum of squares can be within a
    /// limit. It goes as far as the others allow, they adapt to that, and it goes on.
    pub(super) fn profile(&self, best: &[f64], limit: f64) -> Vec<Interval> {
        if let [only] = *best {
            return vec![self.bent(&[]).reach(only, limit)];
        }
        let end = |place: usize, side: fn(Interval) -> f64| {
            let (mut at, mut others) = (best[place], self.bent(&without(best, &[place])));
            for _ in 0..MOST_ROUNDS {
                let last = at;
                at = side(others.reach(last, limit));
                if (at - last).abs() <= 1e-9 * (at - best[place]).abs() {
                    break;
                }
                let adapted = others.clone().with(at).polished(Some(at)).breaks;
                if adapted[place] != at {
                    break;
                }
                others = self.bent(&without(&adapted, &[place]));
            }
            at
        };
        let interval = |place| Interval {
            lower: end(place, |reach| reach.lower),
            upper: end(place, |reach| reach.upper),
        };
        (0..best.len()).map(interval).collect()
    }
}
