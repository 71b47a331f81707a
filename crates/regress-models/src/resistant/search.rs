//! The S-estimate: the fit whose residuals have the least robust scale, by the search of
//! Salibián-Barrera and Yohai (2006).
//!
//! Many fits through as few rows as possible each take two reweighted steps, and the best few go on.
//! Rows are drawn until they span the columns, so a rare level costs no failed draws (Koller and
//! Stahel, 2017). With many levels some drawn row is always an outlier, so levels are also moved alone.

use rayon::prelude::*;
use regress_linalg::vector::sum_of_products;

use super::loss::{Loss, Psi, Scale};
use super::reweigh::{Estimate, SETTLED};
use crate::cells::Cells;
use crate::dense::Dense;
use crate::order::{select, spread};

const S: (Loss, Scale) = (Loss::OF_S, Scale::S);

/// The number of draws. With ten columns and a third of the rows bad, all fail once in 6,000 fits.
const DRAWS: usize = 500;

/// How many of them go on to their minimum on the sample, and then on all the rows.
const FOLLOWED: [usize; 2] = [10, 2];

/// A row within this share of its length from those drawn before adds nothing to them.
const DEPENDENT: f64 = 1e-8;

pub(super) fn s_estimate(dense: &Dense, cells: &Cells, seed: u64) -> Estimate {
    let width = dense.columns.len();
    // The draws and their first steps use a sample, and cost at most about a second in all.
    let rows = spread(
        dense.rows(),
        if dense.rows() > 2000 { (20 * width).max(1000) } else { dense.rows() },
    );
    let draws = (2_000_000_000 / (rows.len() * width * width)).clamp(20, DRAWS);
    let sample = &dense.take(&rows);
    let sample_cells =
        &cells.iter().map(|cells| rows.iter().map(|&row| cells[row]).collect()).collect();

    // Huber's fit settles what the sample does not span, and is itself a good start with many levels.
    let is_spanned = through(sample, &vec![0.0; width], seed).1 == width;
    let base = huber(if is_spanned { sample } else { dense }).coefficients;
    let start = |draw: usize| {
        let seed = seed.wrapping_mul(DRAWS as u64).wrapping_add(draw as u64);
        let coefficients = if draw == 0 { base.clone() } else { through(sample, &base, seed).0 };
        let estimate =
            Estimate::at(sample, coefficients, Scale::S, f64::NAN).releveled(sample, sample_cells);
        Estimate { residuals: Vec::new(), ..estimate.reweighed(sample, S, 2, SETTLED) }
    };
    let mut best: Vec<_> = (0..draws + 1).into_par_iter().map(start).collect();
    let stages = [(sample, sample_cells, 1e-4), (dense, cells, SETTLED)];
    for ((rows, cells, settled), count) in stages.into_iter().zip(FOLLOWED) {
        best.sort_by(|a, b| a.scale.total_cmp(&b.scale));
        best.dedup_by(|a, b| a.scale <= (1.0 + 1e-6) * b.scale);
        // A sample can rank two minima wrongly only if they are close.
        let limit = best[0].scale * if rows.rows() > sample.rows() { 1.2 } else { f64::INFINITY };
        best.truncate(best.iter().take(count).filter(|own| own.scale <= limit).count().max(1));
        let follow = |own: Estimate| {
            Estimate::at(rows, own.coefficients, Scale::S, own.scale)
                .minimized(rows, cells, settled)
        };
        best = best.into_par_iter().map(follow).collect();
    }
    best.sort_by(|a, b| a.scale.total_cmp(&b.scale));
    best.swap_remove(0)
}

fn huber(dense: &Dense) -> Estimate {
    let zero = Estimate::at(dense, vec![0.0; dense.columns.len()], Scale::Fixed(1.0), f64::NAN);
    let ones = dense.counted(&dense.responses, |_| 1.0);
    let least_squares = zero.moved(dense, (&dense.responses, &ones), Scale::Median);
    least_squares.reweighed(dense, (Loss::of(Psi::Huber), Scale::Median), 50, 1e-3)
}

/// The fit through rows drawn at random that is nearest to some coefficients, and how many rows it took.
fn through(dense: &Dense, base: &[f64], seed: u64) -> (Vec<f64>, usize) {
    let (mut random, mut order) =
        (fastrand::Rng::with_seed(seed), (0..dense.rows()).collect::<Vec<_>>());
    let (mut coefficients, mut units) = (base.to_vec(), Vec::<Vec<f64>>::new());
    while units.len() < base.len() && !order.is_empty() {
        let drawn = order.swap_remove(random.usize(..order.len()));
        let (row, mut rest) = (dense.row(drawn), dense.row(drawn));
        for unit in &units {
            let share = sum_of_products(&rest, unit);
            rest.iter_mut().zip(unit).for_each(|(entry, other)| *entry -= share * other);
        }
        let length = sum_of_products(&rest, &rest).sqrt();
        if length > DEPENDENT * sum_of_products(&row, &row).sqrt() {
            // A move along what is new in this row keeps the fit through the earlier ones.
            let step = (dense.responses[drawn] - sum_of_products(&row, &coefficients)) / length;
            rest.iter_mut().for_each(|entry| *entry /= length);
            coefficients.iter_mut().zip(&rest).for_each(|(own, change)| *own += step * change);
            units.push(rest);
        }
    }
    (coefficients, units.len())
}

impl Estimate {
    fn minimized(mut self, dense: &Dense, cells: &Cells, settled: f64) -> Self {
        const MOST_ROUNDS: usize = 5;
        for round in 0..MOST_ROUNDS {
            let before = self.scale;
            self = self.releveled(dense, cells);
            if round > 0 && self.scale == before {
                break;
            }
            self = self.reweighed(dense, S, super::MOST_STEPS, settled);
        }
        self
    }

    /// Moves each cell of each term to the median of its rows, where that lowers their loss by more than
    /// reweighting would find: the cell has then been fitted to its outliers.
    fn releveled(mut self, dense: &Dense, cells: &Cells) -> Self {
        /// The loss of half an outlier.
        const PLAIN: f64 = 0.5;
        for cells in cells {
            let factor = |row: usize| dense.factors.as_ref().map_or(1.0, |factors| factors[row]);
            let mut members = vec![Vec::new(); cells.iter().max().map_or(0, |&last| last + 1)];
            cells.iter().enumerate().for_each(|(row, &cell)| members[cell].push(row));
            let (mut shifts, mut has_moved) = (vec![0.0; dense.rows()], false);
            for rows in members.iter_mut().filter(|_| self.scale > 0.0) {
                let (own, half) = (
                    |&row: &usize| self.residuals[row] / factor(row),
                    rows.iter().map(|&row| dense.count(row)).sum::<f64>() / 2.0,
                );
                let Some(middle) = select(rows, half, own, |&row| dense.count(row)) else {
                    continue;
                };
                let shift = own(&rows[middle]);
                let share = |row: usize, shift: f64| {
                    Loss::OF_S.share((self.residuals[row] - shift * factor(row)) / self.scale)
                };
                if rows
                    .iter()
                    .map(|&row| dense.count(row) * (share(row, 0.0) - share(row, shift)))
                    .sum::<f64>()
                    > PLAIN
                {
                    rows.iter().for_each(|&row| shifts[row] = shift * factor(row));
                    has_moved = true;
                }
            }
            if has_moved {
                let moved =
                    self.moved(dense, (&shifts, &dense.counted(&shifts, |_| 1.0)), Scale::S);
                self = if moved.scale < self.scale { moved } else { self };
            }
        }
        self
    }
}
