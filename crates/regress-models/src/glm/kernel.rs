//! One row's part in a generalized linear model: minus half its deviance, and the derivatives.

use super::Link;
use super::family::Variance;
use super::vector;
use crate::solver::Derivatives;

/// Which second derivative to use. For a canonical link they are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Information {
    /// The actual one, which Newton's method converges fastest with.
    Observed,
    /// Its expectation, which standard errors come from.
    Expected,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel {
    pub(super) variance: Variance,
    pub(super) link: Link,
}

/// The terms of one row. The value is NaN where the mean is not one that the family can have.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// −deviance / 2.
    pub(super) value: f64,
    pub(super) score: f64,
    pub(super) observed: f64,
    pub(super) expected: f64,
}

impl Kernel {
    pub(super) fn is_canonical(self) -> bool {
        matches!(
            (self.variance, self.link),
            (Variance::Binomial, Link::Logit)
                | (Variance::Power(0.0), Link::Identity)
                | (Variance::Power(1.0), Link::Log)
                | (Variance::Power(2.0), Link::Inverse)
                | (Variance::Power(3.0), Link::InverseSquare)
        )
    }

    /// Whether some linear predictors give no valid mean, so that a search can run into a wall.
    pub(super) fn is_bounded(self) -> bool {
        match (self.variance, self.link) {
            (Variance::Power(0.0), link) => matches!(link, Link::Sqrt | Link::InverseSquare),
            (variance, Link::Log) => variance == Variance::Binomial,
            (_, link) => !link.is_sigmoid(),
        }
    }

    /// The way in which a row's linear predictor can go to infinity while its likelihood rises, or 0.
    pub(super) fn open_side(self, response: f64) -> f64 {
        match self.variance {
            Variance::Power(0.0) => 0.0,
            _ if response == 0.0 => self.link.towards_zero(),
            Variance::Binomial if response == 1.0 && self.link.is_sigmoid() => 1.0,
            _ => 0.0,
        }
    }

    /// Fills in the derivatives of a block.
    pub(super) fn derive(
        self,
        responses: &[f64],
        predictors: &[f64],
        information: Information,
        out: &mut Derivatives,
    ) {
        /// A row with no curvature still gets this share of its expected one, so that steps are finite.
        const LEAST_SHARE: f64 = 1e-9;
        let is_done = match (self.variance, self.link) {
            (Variance::Binomial, Link::Logit) => vector::logit(responses, predictors, out),
            (Variance::Power(1.0), Link::Log) => vector::poisson(responses, predictors, out),
            _ => false,
        };
        for (row, (&response, &predictor)) in
            responses.iter().zip(predictors).enumerate().take_while(|_| !is_done)
        {
            let terms = self.row(response, predictor);
            (out.values[row], out.scores[row]) = (terms.value, terms.score);
            out.curvatures[row] = match information {
                Information::Expected => terms.expected,
                Information::Observed if terms.observed.abs() < LEAST_SHARE * terms.expected => {
                    LEAST_SHARE * terms.expected
                }
                Information::Observed => terms.observed,
            };
        }
    }

    pub(super) fn row(self, y: f64, eta: f64) -> Terms {
        let (power, theta) = match self.variance {
            Variance::Binomial => return self.binomial(y, eta),
            Variance::Power(power) => (power, f64::INFINITY),
            Variance::NegativeBinomial(theta) => (1.0, theta),
        };
        let [mean, slope, curve] = self.link.curve(eta);
        let error = y - mean;
        if power == 0.0 {
            return Terms {
                value: -error * error / 2.0,
                score: error * slope,
                observed: slope * slope - error * curve,
                expected: slope * slope,
            };
        }

        // In terms of μ′/μ, μ″/μ, μ/V and μV′/V, nothing overflows, and under the log link a mean
        // may underflow without harm.
        let is_log = self.link == Link::Log;
        if is_log && y == 0.0 && power > 1.0 {
            let expected = ((2.0 - power) * eta).exp();
            return Terms {
                value: -expected / (2.0 - power),
                score: -expected,
                observed: (2.0 - power) * expected,
                expected,
            };
        }
        let (slope, curve) = if is_log { (1.0, 1.0) } else { (slope / mean, curve / mean) };
        let (precision, elasticity) = match power {
            1.0 => ((1.0 + mean / theta).recip(), 1.0 + mean / (mean + theta)),
            2.0 => (mean.recip(), 2.0),
            _ => (mean.powf(1.0 - power), power),
        };
        let expected = mean * precision * slope * slope;
        let log_ratio = || match error / mean {
            excess if excess.abs() < 0.5 => excess.ln_1p(),
            _ => y.ln() - if is_log { eta } else { mean.ln() },
        };
        let half_deviance = match power {
            _ if !is_log && mean <= 0.0 => f64::NAN,
            1.0 if theta.is_finite() => negative_binomial_half_deviance(y, mean, theta, log_ratio),
            1.0 if y == 0.0 => mean,
            1.0 => y * log_ratio() - error,
            2.0 => error / mean - log_ratio(),
            3.0 => (error / mean).powi(2) / (2.0 * y),
            _ if y == 0.0 => mean * precision / (2.0 - power),
            _ => {
                let integral = |exponent: f64| (exponent * log_ratio()).exp_m1() / exponent;
                precision * (y * integral(1.0 - power) - mean * integral(2.0 - power))
            }
        };
        Terms {
            value: -half_deviance,
            score: error * precision * slope,
            observed: match self.variance {
                // The general form cancels when the mean is far above the count.
                Variance::NegativeBinomial(_) if is_log => {
                    expected * ((y + theta) / (mean + theta))
                }
                Variance::Power(_) if is_log => {
                    precision * ((power - 1.0) * y + (2.0 - power) * mean)
                }
                _ => expected - error * precision * (curve - slope * slope * elasticity),
            },
            expected,
        }
    }

    fn binomial(self, y: f64, eta: f64) -> Terms {
        let (success, failure) = self.link.log_chances(eta);
        let mixed = |order: usize| match y {
            0.0 => failure[order],
            1.0 => success[order],
            _ => y * success[order] + (1.0 - y) * failure[order],
        };
        Terms {
            value: mixed(0) + entropy(y),
            score: mixed(1),
            observed: -mixed(2),
            expected: -success[1] * failure[1],
        }
    }
}

/// −y·ln y − (1 − y)·ln(1 − y).
pub(super) fn entropy(y: f64) -> f64 {
    if y > 0.0 && y < 1.0 { -y * y.ln() - (1.0 - y) * (-y).ln_1p() } else { 0.0 }
}

/// y·ln(y/μ) − (y + θ)·ln((y + θ)/(μ + θ)), arranged not to cancel when y or θ is large.
fn negative_binomial_half_deviance(
    y: f64,
    mean: f64,
    theta: f64,
    log_ratio: impl Fn() -> f64,
) -> f64 {
    let shifted = shifted_log_ratio(y, mean, theta);
    let own = match theta / (y + theta) * (y - mean) / mean {
        _ if y == 0.0 => 0.0,
        excess if excess.abs() < 0.5 => excess.ln_1p(),
        _ => log_ratio() - shifted,
    };
    y * own - theta * shifted
}

/// ln((y + θ)/(μ + θ)).
pub(super) fn shifted_log_ratio(y: f64, mean: f64, theta: f64) -> f64 {
    match (y - mean) / (mean + theta) {
        excess if excess > -0.5 => excess.ln_1p(),
        _ => ((y + theta) / (mean + theta)).ln(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each kernel, with responses and linear predictors that suit it.
    fn cases() -> impl Iterator<Item = (Kernel, f64, f64)> {
        use Link::{Cloglog, Identity, Inverse, InverseSquare, Log, Logit, Probit, Sqrt};
        let powers = [0.0, 1.0, 1.4, 2.0, 2.5, 3.0].map(Variance::Power);
        let variances =
            powers.into_iter().chain([Variance::Binomial, Variance::NegativeBinomial(1.7)]);
        let links = [Identity, Log, Logit, Probit, Cloglog, Inverse, InverseSquare, Sqrt];
        let kernels =
            variances.flat_map(move |variance| links.map(|link| Kernel { variance, link }));
        let cases = kernels.flat_map(|kernel| {
            [(0.0, 0.3), (0.4, 0.8), (1.0, 0.1)]
                .map(|(y, mean)| (kernel, y, kernel.link.predictor(mean)))
        });
        cases
            .filter(|&(kernel, y, _)| y > 0.0 || !matches!(kernel.variance, Variance::Power(2.0..)))
    }

    #[track_caller]
    fn assert_close(found: f64, expected: f64, tolerance: f64, case: impl std::fmt::Debug) {
        assert!(
            (found - expected).abs() <= tolerance * (1.0 + expected.abs()),
            "{case:?}: {found}, expected {expected}"
        );
    }

    #[test]
    fn scores_and_curvatures_match_finite_differences() {
        const STEP: f64 = 1e-6;
        for case @ (kernel, y, eta) in cases() {
            let [below, at, above] = [eta - STEP, eta, eta + STEP].map(|eta| kernel.row(y, eta));
            assert_close(at.score, (above.value - below.value) / (2.0 * STEP), 1e-6, case);
            assert_close(at.observed, (below.score - above.score) / (2.0 * STEP), 1e-6, case);
            // At its own mean, a response has no deviance, and the curvature that is expected.
            let typical = kernel.row(kernel.link.mean(eta), eta);
            assert_close(typical.value, 0.0, 1e-14, case);
            assert_close(typical.observed, at.expected, 1e-12, case);
        }
    }

    #[test]
    fn vector_loops_agree_with_single_rows_even_far_in_the_tails() {
        for (variance, link, responses) in [
            (Variance::Binomial, Link::Logit, [0.0, 0.25, 1.0]),
            (Variance::Power(1.0), Link::Log, [0.0, 3.0, 1e9]),
        ] {
            for eta in [-900.0, -40.0, -0.7, 0.0, 2.0, 35.0, 650.0] {
                let (kernel, mut out) = (Kernel { variance, link }, Derivatives::default());
                out.resize(responses.len());
                kernel.derive(&responses, &[eta; 3], Information::Observed, &mut out);
                for (row, terms) in responses.map(|y| kernel.row(y, eta)).into_iter().enumerate() {
                    assert_close(out.values[row], terms.value, 1e-14, (link, eta, row));
                    assert_close(out.scores[row], terms.score, 1e-14, (link, eta, row));
                    assert_close(out.curvatures[row], terms.observed, 1e-14, (link, eta, row));
                }
            }
        }
    }
}
