//! Iteratively reweighted least squares.
//!
//! Far from the solution each step is the plain one, which never raises the loss. Near it, the step's
//! length is Newton's, and the factor of the weighted columns is kept, so a step costs O(np).

use rayon::prelude::*;
use regress_linalg::Qr;
use regress_linalg::vector::{product, sum, sum_of_products};

use super::loss::{Loss, Scale};
use crate::dense::Dense;

/// A fit has converged when a step moves it, and its scale, by this share of the scale.
pub(super) const SETTLED: f64 = 1e-12;

/// A step of this share of the scale is near enough for Newton's length, and for an old factor.
const NEAR: f64 = 0.05;

/// A column within this share of its length from the others has no weight left to move by.
const DEPENDENT: f64 = 1e-10;

#[derive(Clone)]
pub(super) struct Estimate {
    pub(super) coefficients: Vec<f64>,
    pub(super) residuals: Vec<f64>,
    pub(super) scale: f64,
    pub(super) has_converged: bool,
}

/// The factor of the weighted columns that the weights leave independent.
pub(super) struct Weighted {
    kept: Vec<usize>,
    factor: Qr,
}

impl Weighted {
    pub(super) fn new(dense: &Dense, weights: &[f64]) -> Self {
        /// The rows of a block, which stays in the cache, and of a thread's share.
        const BLOCK: usize = 512;
        const SHARE: usize = 16 * BLOCK;
        let width = dense.columns.len();
        let of_share = |(share, weights): (usize, &[f64])| {
            let (mut factor, mut block) = (Qr::new(width), vec![Vec::new(); width]);
            for (weights, start) in weights.chunks(BLOCK).zip((share * SHARE..).step_by(BLOCK)) {
                let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
                for (own, column) in block.iter_mut().zip(&dense.columns) {
                    own.clear();
                    own.extend(
                        column[start..].iter().zip(&roots).map(|(value, root)| value * root),
                    );
                }
                factor.add(&mut block);
            }
            factor
        };
        let mut factor = of_share((0, &weights[..weights.len().min(SHARE)]));
        if weights.len() > SHARE {
            let later: Vec<_> =
                weights.par_chunks(SHARE).enumerate().skip(1).map(of_share).collect();
            later.into_iter().for_each(|later| factor.merge(later));
        }
        if (0..width).all(|column| factor.pivot(column) > DEPENDENT * factor.length(column)) {
            return Self { kept: (0..width).collect(), factor };
        }
        let kept = factor.independent((0..width).collect(), DEPENDENT);
        Self { factor: factor.of_columns(kept.iter().copied()), kept }
    }

    /// (X′WX)⁻¹g, with zeros for the other columns.
    pub(super) fn solve(&self, gradient: &[f64]) -> Vec<f64> {
        let own =
            self.factor.solve_normal(self.kept.iter().map(|&column| gradient[column]).collect());
        let mut all = vec![0.0; gradient.len()];
        self.kept.iter().zip(own).for_each(|(&column, value)| all[column] = value);
        all
    }
}

impl Estimate {
    pub(super) fn at(dense: &Dense, coefficients: Vec<f64>, rule: Scale, guess: f64) -> Self {
        let residuals = dense.residuals(&coefficients);
        let scale = rule.of(dense, &residuals, guess);
        Self { coefficients, residuals, scale, has_converged: scale == 0.0 }
    }

    /// The fit after a least-squares step towards some values, under some weights.
    pub(super) fn moved(
        &self,
        dense: &Dense,
        (values, weights): (&[f64], &[f64]),
        rule: Scale,
    ) -> Self {
        let step = Weighted::new(dense, weights).solve(&dense.products(&product(values, weights)));
        Self::at(
            dense,
            self.coefficients.iter().zip(step).map(|(own, step)| own + step).collect(),
            rule,
            self.scale,
        )
    }

    /// Takes up to so many steps, until one is within a share of the scale.
    pub(super) fn reweighed(
        mut self,
        dense: &Dense,
        (loss, rule): (Loss, Scale),
        most: usize,
        settled: f64,
    ) -> Self {
        /// Steps between fresh factors, and between looks for an exact fit while the scale keeps falling.
        const PATIENCE: usize = 16;
        let (mut weighted, mut size, mut earlier_scale) = (None, f64::INFINITY, self.scale);
        for count in 1..=most {
            if self.scale == 0.0 {
                break;
            }
            let (scale, rate) = (self.scale, self.scale.recip());
            let factor = weighted
                .take()
                .filter(|_| size < NEAR && count % PATIENCE != 0)
                .unwrap_or_else(|| {
                    Weighted::new(
                        dense,
                        &dense.counted(&self.residuals, |own| loss.weight(own * rate)),
                    )
                });
            let gradient = dense
                .products(&dense.counted(&self.residuals, |own| own * loss.weight(own * rate)));
            let step = factor.solve(&gradient);
            let fall = sum_of_products(&step, &gradient);
            (weighted, size) = (Some(factor), (fall.abs() / dense.observations()).sqrt() * rate);
            let length = if size < NEAR {
                self.newtons_length(dense, loss, (&step, fall), size)
            } else {
                1.0
            };

            self.coefficients.iter_mut().zip(step).for_each(|(own, step)| *own += length * step);
            self = Self::at(dense, self.coefficients, rule, scale);
            let floor = settled.max(dense.rounding * rate / 16.0);
            if size <= floor && (self.scale * rate - 1.0).abs() <= 4.0 * floor {
                self.has_converged = true;
                break;
            }
            if count % PATIENCE == 0
                && self.scale < 0.999 * std::mem::replace(&mut earlier_scale, self.scale)
            {
                self = self.exact(dense, rule).unwrap_or(self);
            }
        }
        if self.scale == 0.0 { self.exact(dense, rule).unwrap_or(self) } else { self }
    }

    /// The multiple of a step at which the loss would be least if it were quadratic, unless it is higher there.
    fn newtons_length(
        &self,
        dense: &Dense,
        loss: Loss,
        (step, fall): (&[f64], f64),
        size: f64,
    ) -> f64 {
        /// Below this size the loss changes by less than its rounding, and is quadratic anyway.
        const UNSEEN: f64 = 1e-5;
        let (rate, moves) = (self.scale.recip(), dense.fitted(step));
        let mut curved = dense.counted(&self.residuals, |own| loss.slope(own * rate));
        curved.iter_mut().zip(&moves).for_each(|(slope, change)| *slope *= change);
        let length = fall / sum_of_products(&curved, &moves);
        if !(0.5..50.0).contains(&length) {
            return 1.0;
        }
        let value =
            |residuals: &[f64]| sum(&dense.counted(residuals, |own| loss.value(own * rate)));
        let after = || {
            self.residuals
                .iter()
                .zip(&moves)
                .map(|(own, change)| own - length * change)
                .collect::<Vec<_>>()
        };
        if size < UNSEEN || value(&after()) < value(&self.residuals) { length } else { 1.0 }
    }

    /// The fit to the nearer half of the rows, if it goes through them. A scale only tends to zero.
    fn exact(&self, dense: &Dense, rule: Scale) -> Option<Self> {
        /// A scale that one step cuts to this share of itself is rounding, even where the response is zero.
        const VANISHED: f64 = 1e-10;
        let reach = self.scale.max(dense.rounding);
        let weights = dense.counted(&self.residuals, |own| f64::from(own.abs() <= reach));
        let exact = self.moved(dense, (&self.residuals, &weights), rule);
        (exact.scale <= VANISHED * self.scale).then_some(Self {
            scale: 0.0,
            has_converged: true,
            ..exact
        })
    }
}
