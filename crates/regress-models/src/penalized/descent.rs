//! The elastic net's minimum at each penalty in turn, each from the one before.
//!
//! A sweep of coordinate descent decides which coefficients are zero. Conjugate gradients then solve
//! for the others, which coordinates alone do slowly where columns are correlated. Only the columns that
//! the strong rule admits are swept (Tibshirani and others, 2012), and the rest are checked at the
//! end, unless a bound shows that their slopes cannot have grown enough.

use regress_linalg::vector::sum_of_products as dot;

use crate::Error;

/// Half of a mean deviance, as a quadratic around the latest coefficients that it was given.
pub(super) trait Loss {
    /// Whether that quadratic is the loss itself.
    fn is_quadratic(&self) -> bool;

    /// Moves the quadratic to some coefficients. Returns the loss on the training rows and on the others.
    fn expand(&mut self, coefficients: &[f64]) -> [f64; 2];

    /// The rate at which it falls as a coefficient grows.
    fn slope(&self, column: usize) -> f64;

    /// How the slopes have changed since the last call: each is within the second number of the first
    /// times what it was. Where slopes cost nothing, there is no need to know.
    fn drift(&mut self) -> [f64; 2] {
        [0.0, f64::INFINITY]
    }

    fn curvature(&mut self, column: usize) -> f64;

    /// Follows a change in a coefficient.
    fn shift(&mut self, column: usize, change: f64);

    /// The curvature among some columns, times a direction in them.
    fn times(&self, columns: &[usize], direction: &[f64]) -> Vec<f64>;
}

/// One set of training rows on its way along the penalties.
pub(super) struct Descent<L> {
    loss: L,
    /// Each column's standard deviation in these rows: 0 for the intercept, and none if it is constant.
    scales: Vec<Option<f64>>,
    /// The factors of the penalty on the absolute values, and on half the squares.
    shares: [f64; 2],
    pub(super) coefficients: Vec<f64>,
    /// The losses at those.
    pub(super) losses: [f64; 2],
    penalty: f64,
    /// The slopes at the last minimum, and by how much each may be off.
    slopes: Vec<f64>,
    doubts: Vec<f64>,
}

impl<L: Loss> Descent<L> {
    /// Starts at the minimum over the intercept alone.
    pub(super) fn new(
        mut loss: L,
        (scales, shares): (Vec<Option<f64>>, [f64; 2]),
        coefficients: Vec<f64>,
        tolerance: f64,
    ) -> Result<Self, Error> {
        let (losses, slopes) = (loss.expand(&coefficients), vec![0.0; scales.len()]);
        let mut own = Self {
            loss,
            scales,
            shares: [1.0, 0.0],
            coefficients,
            losses,
            penalty: 1e300,
            doubts: vec![f64::INFINITY; slopes.len()],
            slopes,
        };
        own.minimize(own.penalty, tolerance)?;
        Ok(Self { shares, penalty: own.steepest(), ..own })
    }

    /// Goes back to some earlier coefficients.
    pub(super) fn restart(&mut self, coefficients: &[f64]) {
        self.coefficients.copy_from_slice(coefficients);
        self.losses = self.loss.expand(coefficients);
    }

    /// The least penalty on the absolute values that keeps every coefficient at zero.
    pub(super) fn steepest(&self) -> f64 {
        let ratio = |(slope, scale): (&f64, &Option<f64>)| {
            scale.filter(|&scale| scale > 0.0).map(|scale| slope.abs() / scale)
        };
        self.slopes.iter().zip(&self.scales).filter_map(ratio).fold(0.0, f64::max)
    }

    /// A column's factors in the penalty.
    fn factors(&self, column: usize) -> [f64; 2] {
        let scale = self.scales[column].unwrap_or(0.0);
        [self.penalty * self.shares[0] * scale, self.penalty * self.shares[1] * scale * scale]
    }

    fn objective(&self, working: &[usize]) -> f64 {
        let penalty = |&column: &usize| {
            let ([absolute, square], own) = (self.factors(column), self.coefficients[column]);
            absolute * own.abs() + square * own * own / 2.0
        };
        self.losses[0] + working.iter().map(penalty).sum::<f64>()
    }

    /// The rate at which the objective can fall along a column, given the loss's slope.
    fn excess(&self, column: usize, slope: f64) -> f64 {
        let ([absolute, square], own) = (self.factors(column), self.coefficients[column]);
        if own == 0.0 {
            (slope.abs() - absolute).max(0.0).copysign(slope)
        } else {
            slope - absolute.copysign(own) - square * own
        }
    }

    /// Goes on to another penalty, until no column's excess is above a tolerance.
    pub(super) fn minimize(&mut self, penalty: f64, tolerance: f64) -> Result<(), Error> {
        const MOST_ROUNDS: usize = 200;
        let strong = self.shares[0]
            * (2.0 * penalty - std::mem::replace(&mut self.penalty, penalty).max(penalty));
        let is_admitted = |column: usize| {
            self.scales[column].is_some_and(|scale| {
                self.coefficients[column] != 0.0 || self.slopes[column].abs() >= strong * scale
            })
        };
        let mut is_working: Vec<bool> = (0..self.scales.len()).map(is_admitted).collect();
        let mut worst = f64::INFINITY;

        for _ in 0..MOST_ROUNDS {
            let working: Vec<usize> =
                (0..is_working.len()).filter(|&column| is_working[column]).collect();
            let (before, value) = (self.coefficients.clone(), self.objective(&working));
            // Rounding grows with the coefficients.
            let tolerance = tolerance.max(1e-14 * before.iter().map(|own| own.abs()).sum::<f64>());
            // A quadratic that only approximates the loss is not worth solving well.
            let rough =
                if self.loss.is_quadratic() { 0.0 } else { worst.min(penalty).min(1.0) / 100.0 };
            self.descend(&working, rough.max(tolerance / 2.0));
            self.losses = self.loss.expand(&self.coefficients);
            for _ in 0..f64::MANTISSA_DIGITS {
                if self.loss.is_quadratic()
                    || self.objective(&working) <= value + 1e-12 * value.abs()
                {
                    break;
                }
                self.coefficients
                    .iter_mut()
                    .zip(&before)
                    .for_each(|(own, before)| *own = f64::midpoint(*own, *before));
                self.losses = self.loss.expand(&self.coefficients);
            }

            working.iter().for_each(|&column| self.slopes[column] = self.loss.slope(column));
            worst = working
                .iter()
                .map(|&column| self.excess(column, self.slopes[column]).abs())
                .fold(0.0, f64::max);
            if worst > tolerance {
                continue;
            }
            let ([ratio, drift], edge) = (self.loss.drift(), penalty * self.shares[0]);
            for (column, is_working) in is_working.iter_mut().enumerate() {
                let (Some(scale), false) = (self.scales[column], *is_working) else {
                    self.doubts[column] = 0.0;
                    continue;
                };
                let (slope, doubt) =
                    (ratio * self.slopes[column], ratio.abs() * self.doubts[column] + drift);
                (self.slopes[column], self.doubts[column]) = if slope.abs() + doubt < edge * scale {
                    (slope, doubt)
                } else {
                    (self.loss.slope(column), 0.0)
                };
                let excess = self.slopes[column].abs() - edge * scale;
                (*is_working, worst) = (excess > tolerance, worst.max(excess));
            }
            if worst <= tolerance && self.losses[0].is_finite() {
                return Ok(());
            }
        }
        Err(Error::NotConverged {
            reason: "the penalized fit found no minimum\n  help: use a larger penalty",
        })
    }

    /// Minimizes the penalized quadratic over some columns.
    fn descend(&mut self, working: &[usize], tolerance: f64) {
        const MOST_SWEEPS: usize = 200;
        for _ in 0..MOST_SWEEPS {
            let mut worst = 0.0_f64;
            for &column in working {
                let ([absolute, square], own, slope) =
                    (self.factors(column), self.coefficients[column], self.loss.slope(column));
                let excess = self.excess(column, slope).abs();
                if excess > tolerance / 4.0 {
                    let curvature = self.loss.curvature(column);
                    let free = slope + curvature * own;
                    self.coefficients[column] = (free.abs() - absolute).max(0.0).copysign(free)
                        / (curvature + square)
                        + 0.0;
                    self.loss.shift(column, self.coefficients[column] - own);
                    worst = worst.max(excess);
                }
            }
            if worst <= tolerance {
                return;
            }
            let active: Vec<usize> = working
                .iter()
                .copied()
                .filter(|&column| self.coefficients[column] != 0.0)
                .collect();
            self.conjugate_gradients(&active, tolerance / 2.0);
        }
    }

    /// Solves for the coefficients that are not zero, but stops where one would change its sign.
    fn conjugate_gradients(&mut self, active: &[usize], tolerance: f64) {
        let factors: Vec<[f64; 2]> = active.iter().map(|&column| self.factors(column)).collect();
        let mut values: Vec<f64> = active.iter().map(|&column| self.coefficients[column]).collect();
        let mut residuals: Vec<f64> =
            active.iter().map(|&column| self.excess(column, self.loss.slope(column))).collect();
        let (mut direction, mut squares) = (residuals.clone(), dot(&residuals, &residuals));
        for _ in 0..2 * active.len() + 10 {
            if residuals.iter().all(|own| own.abs() <= tolerance) {
                break;
            }
            let mut curved = self.loss.times(active, &direction);
            curved
                .iter_mut()
                .zip(&direction)
                .zip(&factors)
                .for_each(|((sum, own), factors)| *sum += factors[1] * own);
            let length = squares / dot(&direction, &curved).max(0.0);
            let walls = (0..values.len())
                .filter(|&own| factors[own][0] > 0.0 && values[own] * direction[own] < 0.0);
            let wall = walls
                .map(|own| (-values[own] / direction[own], own))
                .filter(|wall| wall.0 <= length)
                .min_by(|a, b| a.0.total_cmp(&b.0));
            let length = wall.map_or(length, |wall| wall.0);
            if !length.is_finite() {
                break;
            }
            values.iter_mut().zip(&direction).for_each(|(value, change)| *value += length * change);
            residuals
                .iter_mut()
                .zip(&curved)
                .for_each(|(residual, change)| *residual -= length * change);
            if let Some((_, own)) = wall {
                values[own] = 0.0;
                break;
            }
            let ratio = dot(&residuals, &residuals)
                / std::mem::replace(&mut squares, dot(&residuals, &residuals));
            direction
                .iter_mut()
                .zip(&residuals)
                .for_each(|(own, residual)| *own = residual + ratio * *own);
        }
        for (&column, value) in active.iter().zip(values) {
            self.loss
                .shift(column, value - std::mem::replace(&mut self.coefficients[column], value));
        }
    }
}
