//! The distributions of responses, for prediction intervals and quantile residuals.

use super::tails::Tails;
use super::{Distribution, log_normal_tail, stirling_error};
use crate::{Interval, Level};

/// The distribution of one observation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the variants' own lines describe their fields")]
pub enum Outcome {
    /// A count of successes in so many trials, each with a probability.
    Binomial { trials: f64, probability: f64 },
    /// A count with the variance mean + mean²/θ: Poisson if θ is infinite, else negative binomial.
    Count { mean: f64, theta: f64 },
    /// An amount with the variance dispersion · mean^power: normal at 0, a Poisson sum of gammas
    /// between 1 and 2, gamma at 2 and inverse Gaussian at 3. At other powers results are NaN.
    Amount { mean: f64, dispersion: f64, power: f64 },
}

fn gamma(shape: f64, x: f64) -> Tails {
    Distribution::ChiSquared { df: 2.0 * shape }.tails(2.0 * x)
}

/// The tails of the beta distribution at the point that has these odds.
fn beta(a: f64, b: f64, odds: f64) -> Tails {
    Distribution::F { df1: 2.0 * a, df2: 2.0 * b }.tails(odds * b / a)
}

impl Outcome {
    fn is_count(self) -> bool {
        !matches!(self, Self::Amount { .. })
    }

    /// P(Y ≤ y) and P(Y > y).
    fn tails(self, y: f64) -> Tails {
        match self {
            Self::Amount { mean, dispersion, power: 0.0 } => {
                Distribution::Normal.tails((y - mean) / dispersion.sqrt())
            }
            _ if y < 0.0 => Tails::from_lower(0.0),
            Self::Binomial { trials, .. } if y >= trials => Tails::from_lower(1.0),
            Self::Binomial { trials, probability } => {
                beta(y + 1.0, trials - y, probability / (1.0 - probability)).reversed()
            }
            Self::Count { mean, theta: f64::INFINITY } => gamma(y + 1.0, mean).reversed(),
            Self::Count { mean, theta } => beta(y + 1.0, theta, mean / theta).reversed(),
            Self::Amount { mean, dispersion, power: 2.0 } => {
                gamma(dispersion.recip(), y / mean / dispersion)
            }
            Self::Amount { mean, dispersion, power: 3.0 } => {
                let root = (dispersion * y).sqrt().recip();
                let main = Distribution::Normal.tails(root * (y / mean - 1.0));
                let mirrored =
                    (2.0 / (dispersion * mean) + log_normal_tail(-root * (y / mean + 1.0)).0).exp();
                Tails { lower: main.lower + mirrored, upper: (main.upper - mirrored).max(0.0) }
            }
            Self::Amount { mean, dispersion, power } if power > 1.0 && power < 2.0 => {
                compound(y, mean, dispersion, power)
            }
            Self::Amount { .. } => Tails::UNDEFINED,
        }
    }

    /// The standard normal score of an observation. Where the observation has a probability of its
    /// own, `uniform` in (0, 1) picks a place within it (Dunn and Smyth's randomization).
    pub fn normal_score(self, y: f64, uniform: f64) -> f64 {
        let through = self.tails(y);
        let before = match self {
            _ if self.is_count() => self.tails(y - 1.0),
            Self::Amount { power, .. } if y == 0.0 && power > 0.0 => Tails::from_lower(0.0),
            _ => through,
        };
        let between = |before: f64, through: f64| (1.0 - uniform) * before + uniform * through;
        let (lower, upper) =
            (between(before.lower, through.lower), between(before.upper, through.upper));
        if lower < upper {
            Distribution::Normal.lower_quantile(lower)
        } else {
            Distribution::Normal.upper_quantile(upper)
        }
    }

    /// The interval that leaves at most half of 1 − level on each side. The outcome must not be negative.
    pub fn central_interval(self, level: Level) -> Interval {
        let tail = (1.0 - level.fraction()) / 2.0;
        Interval {
            lower: self.least(|tails| tails.lower >= tail),
            upper: self.least(|tails| tails.upper <= tail),
        }
    }

    /// The least value at which the tails pass a test that they keep passing, by bisection.
    fn least(self, passes: impl Fn(Tails) -> bool) -> f64 {
        let start = match self {
            Self::Binomial { trials, .. } => trials,
            Self::Count { mean, .. } => mean.ceil().max(1.0),
            Self::Amount { mean, .. } => mean,
        };
        if passes(self.tails(0.0)) {
            return 0.0;
        }
        if self.tails(start).lower.is_nan() {
            return f64::NAN;
        }
        let (mut fails, mut holds) = (0.0, start.max(f64::MIN_POSITIVE));
        while holds.is_finite() && !passes(self.tails(holds)) {
            (fails, holds) = (holds, 2.0 * holds);
        }
        loop {
            let middle = if self.is_count() {
                f64::midpoint(fails, holds).floor()
            } else {
                f64::midpoint(fails, holds)
            };
            if middle <= fails || middle >= holds {
                return holds;
            }
            *(if passes(self.tails(middle)) { &mut holds } else { &mut fails }) = middle;
        }
    }
}

/// The tails of a Poisson number of gamma amounts, which is Tweedie's distribution.
fn compound(y: f64, mean: f64, dispersion: f64, power: f64) -> Tails {
    /// Standard deviations of the Poisson count on each side. The rest weigh under 10⁻¹⁸.
    const REACH: f64 = 9.0;
    let rate = mean.powf(2.0 - power) / (dispersion * (2.0 - power));
    let (shape, scale) =
        ((2.0 - power) / (power - 1.0), dispersion * (power - 1.0) * mean.powf(power - 1.0));
    if !(rate > 0.0 && rate < 1e15) {
        return Tails::UNDEFINED;
    }
    // Where the terms change slowly with the count, a few of them give the sum exactly.
    let step = ((rate / (1.0 + shape)).sqrt() / 2.0).floor().max(1.0);
    let (first, last) =
        ((rate - REACH * rate.sqrt()).ceil().max(1.0), rate + REACH * (rate.sqrt() + 3.0));
    let mut sum = Tails { lower: (-rate).exp(), upper: 0.0 };
    for count in
        (0..).map(|place| first + f64::from(place) * step).take_while(|&count| count <= last)
    {
        let log_chance =
            count - rate - count * ((count - rate) / rate).ln_1p() - stirling_error(count)[0];
        let (chance, tails) = (
            step * log_chance.exp() / (std::f64::consts::TAU * count).sqrt(),
            gamma(count * shape, y / scale),
        );
        sum = Tails {
            lower: sum.lower + chance * tails.lower,
            upper: sum.upper + chance * tails.upper,
        };
    }
    sum
}
