//! The exact quantile fit of many rows, and of rows with ties.
//!
//! Most rows are plainly above or below a fit to a sample, and can be summed into one pull, which
//! leaves a small problem. The others' signs are then checked (Portnoy and Koenker, 1997).
//!
//! Ties are broken by moving each response a little. The vertex that this finds is then taken through
//! the true responses, and it is their minimum too if no residual has changed its sign.

use regress_linalg::vector::sum_of_products;

use super::simplex::{Edge, Goal, Vertex};
use crate::Error;
use crate::dense::Dense;
use crate::order::{median, spread};

/// The moves in each round, as shares of a typical residual. The first nearly always serves.
const MOVES: [f64; 3] = [1e-7, 1e-10, 1e-13];

/// What rounding leaves of a residual, as a share of the response and of the fit.
const ROUNDING: f64 = 1e-13;

pub(super) struct Minimum {
    pub(super) coefficients: Vec<f64>,
    /// Those that are rounding are zero.
    pub(super) residuals: Vec<f64>,
    pub(super) is_unique: bool,
}

/// Rows, with each one's length.
pub(super) struct Rows<'a> {
    pub(super) dense: &'a Dense,
    lengths: Vec<f64>,
    /// As in [`Goal`].
    total: Vec<f64>,
    steepest: f64,
}

impl<'a> Rows<'a> {
    pub(super) fn new(dense: &'a Dense) -> Self {
        let mut lengths = vec![0.0; dense.rows()];
        for column in &dense.columns {
            lengths.iter_mut().zip(column).for_each(|(sum, value)| *sum += value * value);
        }
        lengths.iter_mut().for_each(|sum| *sum = sum.sqrt());
        let ones = dense.counted(&lengths, |_| 1.0);
        let steepest = sum_of_products(&ones, &lengths) / (dense.columns.len() as f64).sqrt();
        Self { dense, lengths, total: dense.products(&ones), steepest }
    }

    pub(super) fn minimum(&self, tau: f64) -> Result<Minimum, Error> {
        let (dense, width) = (self.dense, self.dense.columns.len());
        let goal = Goal { tau, total: self.total.clone(), steepest: self.steepest };
        let mut best = Minimum {
            coefficients: vec![0.0; width],
            residuals: dense.responses.clone(),
            is_unique: true,
        };
        let mut random = fastrand::Rng::with_seed(0);
        let mut spread_of_responses = 0.0;

        for (round, share) in MOVES.into_iter().enumerate() {
            // Each stretch of rows gives its first residual that is not zero.
            let stretches = best.residuals.chunks(dense.rows().div_ceil(500));
            let sizes: Vec<f64> = stretches
                .filter_map(|own| Some(own.iter().find(|own| **own != 0.0)?.abs()))
                .collect();
            if sizes.is_empty() {
                break;
            }
            let typical = median(sizes, None);
            spread_of_responses = if round == 0 { typical } else { spread_of_responses };
            let mut moved = std::mem::take(&mut best.residuals);
            moved.iter_mut().for_each(|own| *own += share * typical * (random.f64() - 0.5));
            let vertex = self.vertex(&goal, &mut moved, round > 0).ok_or(Error::NotConverged {
                reason: "the simplex method found no least vertex\n  help: look for columns that are nearly dependent, or extreme weights",
            })?;

            best.coefficients
                .iter_mut()
                .zip(&vertex.coefficients)
                .for_each(|(own, more)| *own += more);
            // The second time removes the rounding of the edges.
            for Edge { row, direction } in vertex.edges.iter().chain(&vertex.edges) {
                let Some(row) = *row else { continue };
                let miss =
                    dense.responses[row] - sum_of_products(&dense.row(row), &best.coefficients);
                best.coefficients
                    .iter_mut()
                    .zip(direction)
                    .for_each(|(own, change)| *own += miss * change);
            }
            (best.residuals, best.is_unique) =
                (dense.residuals(&best.coefficients), vertex.is_unique);
            for (residual, response) in best.residuals.iter_mut().zip(&dense.responses) {
                if residual.abs()
                    <= dense.rounding + ROUNDING * (response.abs() + spread_of_responses)
                {
                    *residual = 0.0;
                }
            }
            vertex
                .edges
                .iter()
                .filter_map(|edge| edge.row)
                .for_each(|row| best.residuals[row] = 0.0);
            if best.residuals.iter().zip(&moved).all(|(own, moved)| own * moved.signum() >= 0.0) {
                break;
            }
        }
        Ok(best)
    }

    /// The least vertex for some residuals, which become those from it. They may be `near` it already.
    fn vertex(&self, goal: &Goal, residuals: &mut Vec<f64>, is_near: bool) -> Option<Vertex> {
        let (dense, count, width) = (self.dense, residuals.len(), self.dense.columns.len());
        let part = |rows: &[usize], residuals: &[f64]| dense.take_with(rows, residuals);
        // The size at which the sample's error and the band of doubtful rows balance.
        let mut size = (((width + 1) * count) as f64).powf(2.0 / 3.0) as usize;
        let mut start = vec![0.0; width];
        if 3 * size >= count {
            size = count;
        } else if !is_near {
            let sample = part(&spread(count, size), residuals);
            let guide = Rows::new(&sample).vertex(goal, &mut sample.responses.clone(), false);
            start = guide.map_or(start, |own| own.coefficients);
            dense.add(residuals, -1.0, &start);
        }

        let mut is_kept = vec![false; count];
        let distance = |row: usize| (residuals[row] / self.lengths[row]).abs();
        loop {
            let mut distances: Vec<f64> = spread(count, 4096).into_iter().map(distance).collect();
            let rank = distances.len() * size / count;
            let band = if size < count {
                *distances.select_nth_unstable_by(rank, f64::total_cmp).1
            } else {
                f64::INFINITY
            };
            for ((is_kept, residual), length) in
                is_kept.iter_mut().zip(&*residuals).zip(&self.lengths)
            {
                *is_kept |= residual.abs() <= band * length || size >= count;
            }
            let kept: Vec<usize> = (0..count).filter(|&row| is_kept[row]).collect();
            let mut pulls = dense.counted(residuals, |residual| goal.pull(residual.signum()));
            kept.iter().for_each(|&row| pulls[row] = 0.0);
            let vertex = goal.descend(&part(&kept, residuals), &dense.products(&pulls));
            let Some(mut vertex) = vertex
                .filter(|own| size >= count || own.edges.iter().all(|edge| edge.row.is_some()))
            else {
                (size < count).then(|| size *= 2)?;
                continue;
            };

            let mut after = residuals.clone();
            dense.add(&mut after, -1.0, &vertex.coefficients);
            let crossed: Vec<_> = (0..count)
                .filter(|&row| (after[row] < 0.0) != (residuals[row] < 0.0) && !is_kept[row])
                .collect();
            if crossed.is_empty() {
                vertex.coefficients.iter_mut().zip(&start).for_each(|(own, start)| *own += start);
                vertex.edges.iter_mut().for_each(|edge| edge.row = edge.row.map(|row| kept[row]));
                *residuals = after;
                return Some(vertex);
            }
            if crossed.len() > size / 4 {
                size *= 2;
            } else {
                crossed.into_iter().for_each(|row| is_kept[row] = true);
            }
        }
    }
}
