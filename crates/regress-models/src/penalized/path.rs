//! The path of the coefficients over the penalties, and the choice among those by cross-validation.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::descent::{Descent, Loss};
use super::{Penalized, Step};
use crate::{Error, Family};

/// The penalties of a path, in equal ratios.
const PENALTIES: usize = 100;

/// The most excess that is left at a minimum, as a share of the penalty or of the response's deviation,
/// whichever is less: in a fold, along the path, and at the chosen penalty.
const TOLERANCES: [f64; 3] = [1e-3, 1e-6, 1e-12];

/// The least of those, as shares of that deviation. With more columns than rows the last fits are nearly
/// singular, and slow to settle by amounts that change no prediction. glmnet stops at 3·10⁻⁴.
const WIDE_FLOORS: [f64; 3] = [1e-4, 1e-7, 1e-13];

/// Deals the rows into folds. Each run of so many rows has one in each.
#[derive(Clone, Copy)]
pub(super) struct Folds {
    pub(super) count: usize,
    pub(super) seed: u64,
}

impl Folds {
    pub(super) fn of(self, index: usize) -> usize {
        let turn = xxh3_64_with_seed(&((index / self.count) as u64).to_le_bytes(), self.seed)
            % self.count as u64;
        (index + turn as usize) % self.count
    }
}

/// What standardizes the columns, and then the response: (value − centre) · rate.
pub(super) struct Standard {
    pub(super) centres: Vec<f64>,
    /// It is zero for a column that does not vary.
    pub(super) rates: Vec<f64>,
}

impl Standard {
    /// From the means and the standard deviations.
    pub(super) fn new(mut moments: Vec<[f64; 2]>, has_constant: bool) -> Self {
        if let (false, Some([mean, deviation])) = (has_constant, moments.last_mut()) {
            *deviation = deviation.hypot(*mean);
        }
        let rate = |&[mean, deviation]: &[f64; 2]| {
            if deviation > f64::EPSILON * mean.abs() { deviation.recip() } else { 0.0 }
        };
        let mut own = Self {
            centres: moments.iter().map(|own| own[0] * f64::from(has_constant)).collect(),
            rates: moments.iter().map(rate).collect(),
        };
        if has_constant {
            (own.centres[0], own.rates[0]) = (0.0, 1.0);
        }
        own
    }
}

/// The standard deviation of a standardized column in some rows, from its mean and its mean square there.
pub(super) fn deviation(mean: f64, square: f64) -> Option<f64> {
    /// A variance below this share of that in all the rows is the rounding of a constant.
    const CONSTANT: f64 = 1e-10;
    Some(square - mean * mean).filter(|&variance| variance > CONSTANT).map(f64::sqrt)
}

/// The problem on all the rows but a fold's. Each standardizes anew, through its `scales`.
pub(super) struct Training<L> {
    pub(super) loss: L,
    pub(super) scales: Vec<Option<f64>>,
    /// The deviation of a linear model's standardized response, and else 1.
    pub(super) response: Option<f64>,
    /// A start for the intercept.
    pub(super) intercept: f64,
}

/// The steps, in the standardized units, and the place of the chosen one.
pub(super) struct Path {
    pub(super) steps: Vec<Step>,
    pub(super) chosen: usize,
}

impl Penalized {
    /// `unit` is the response's standard deviation, `weights` are those of the folds, and `train` sets
    /// up the rows without one.
    pub(super) fn path<L: Loss + Send>(
        &self,
        (unit, is_wide): (f64, bool),
        weights: &[f64],
        train: impl Fn(Option<usize>) -> Training<L> + Sync,
    ) -> Result<Path, Error> {
        // A linear model's response is standardized, and its penalty with it.
        let (unit, size) = if self.family == Family::Gaussian { (1.0, unit) } else { (unit, 1.0) };
        let floors = if is_wide { WIDE_FLOORS } else { [WIDE_FLOORS[2]; 3] };
        let tolerance = |kind: usize, penalty: f64| {
            (TOLERANCES[kind] * penalty.min(unit / 10.0)).max(floors[kind] * unit)
        };
        let start = |fold: Option<usize>| {
            let Training { loss, scales, response, intercept } = train(fold);
            let mut coefficients = vec![0.0; scales.len()];
            coefficients[0] = intercept;
            let shares = [self.alpha, (1.0 - self.alpha) / response.unwrap_or(1.0)];
            Descent::new(loss, (scales, shares), coefficients, tolerance(2, unit))
        };
        let mut whole = start(None)?;
        let (null, penalties) = (whole.losses[0], self.penalties(whole.steepest(), size, is_wide));

        let of_fold = |fold: usize| {
            let mut descent = start(Some(fold))?;
            let loss = |&penalty: &f64| {
                descent.minimize(penalty, tolerance(0, penalty)).map(|()| 2.0 * descent.losses[1])
            };
            penalties.iter().map(loss).collect::<Result<Vec<f64>, Error>>()
        };
        let step = |descent: &mut Descent<L>, penalty: f64, kind: usize| {
            descent.minimize(penalty, tolerance(kind, penalty))?;
            let (coefficients, explained) =
                (descent.coefficients.clone(), 1.0 - descent.losses[0] / null);
            Ok::<_, Error>(Step { penalty, coefficients, explained, validation: None })
        };
        let mut along = || {
            penalties
                .iter()
                .map(|&penalty| step(&mut whole, penalty, 1))
                .collect::<Result<Vec<_>, _>>()
        };
        let (steps, losses) = match self.penalty {
            Some(_) => (along(), Ok(Vec::new())),
            None => rayon::join(along, || {
                (0..weights.len()).into_par_iter().map(of_fold).collect::<Result<Vec<_>, _>>()
            }),
        };
        let (mut steps, losses) = (steps?, losses?);
        for (place, step) in steps.iter_mut().enumerate().filter(|_| !losses.is_empty()) {
            let mean = |of: &dyn Fn(f64) -> f64| {
                losses.iter().zip(weights).map(|(own, weight)| weight * of(own[place])).sum::<f64>()
                    / weights.iter().sum::<f64>()
            };
            let loss = mean(&|own| own);
            let error = (mean(&|own| (own - loss).powi(2)) / (weights.len() as f64 - 1.0)).sqrt();
            step.validation = error.is_finite().then_some([loss, error]);
        }

        let chosen = self.choose(&steps);
        whole.restart(&steps[chosen].coefficients);
        steps[chosen] = Step {
            validation: steps[chosen].validation,
            ..step(&mut whole, penalties[chosen], 2)?
        };
        Ok(Path { steps, chosen })
    }

    /// From where the first coefficient leaves zero down to where the fit is nearly unpenalized or, with
    /// more columns than rows, nearly exact. Ridge has no such start, and takes that of α = 0.001.
    fn penalties(&self, steepest: f64, size: f64, is_wide: bool) -> Vec<f64> {
        let first = (1.0 + 1e-12) * steepest.max(f64::EPSILON) / self.alpha.max(1e-3);
        let (last, count) = match self.penalty {
            Some(penalty) => (
                penalty / size,
                1 + (4.0 * (first * size / penalty).ln()).clamp(0.0, PENALTIES as f64) as usize,
            ),
            None => (steepest.max(f64::EPSILON) * if is_wide { 1e-2 } else { 1e-4 }, PENALTIES),
        };
        (0..count)
            .rev()
            .map(|left| last * (first / last).powf(left as f64 / (count - 1).max(1) as f64))
            .collect()
    }

    /// The least loss or, on request, the greatest penalty within a standard error of it.
    fn choose(&self, steps: &[Step]) -> usize {
        let least =
            steps.iter().filter_map(|step| step.validation).min_by(|a, b| a[0].total_cmp(&b[0]));
        let limit = least.map(|[loss, error]| loss + if self.is_cautious { error } else { 0.0 });
        let is_within = |step: &Step| {
            step.validation.zip(limit).is_some_and(|([loss, _], limit)| loss <= limit)
        };
        steps.iter().position(is_within).unwrap_or(steps.len() - 1)
    }
}
