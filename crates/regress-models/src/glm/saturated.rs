//! The log-likelihood of a mean that equals the response. Less half the deviance, it is the fit's.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use regress_inference::stirling_error;

use super::Family;

/// Counts below this are looked up.
pub(super) const TABULATED: usize = 128;

fn stirling(x: f64) -> f64 {
    stirling_error(x)[0]
}

/// ln P(Y = y) for a Poisson count whose mean is y.
fn poisson(y: f64) -> f64 {
    fn compute(y: f64) -> f64 {
        if y > 0.0 { -(TAU * y).ln() / 2.0 - stirling(y) } else { 0.0 }
    }
    static TABLE: LazyLock<[f64; TABULATED]> =
        LazyLock::new(|| std::array::from_fn(|y| compute(y as f64)));
    TABLE.get(y as usize).copied().filter(|_| y as usize as f64 == y).unwrap_or_else(|| compute(y))
}

/// The same for a negative binomial count, with its first two derivatives in ln θ.
pub(super) fn negative_binomial(y: f64, theta: f64) -> [f64; 3] {
    if y == 0.0 {
        return [0.0; 3];
    }
    let (after, before, share) =
        (stirling_error(y + theta), stirling_error(theta), y / (y + theta));
    let slope = theta * (after[1] - before[1]);
    [
        poisson(y) - (y / theta).ln_1p() / 2.0 + after[0] - before[0],
        share / 2.0 + slope,
        -share * (1.0 - share) / 2.0 + slope + theta * theta * (after[2] - before[2]),
    ]
}

impl Family {
    /// Whether the family has a likelihood that can be written down.
    pub(super) fn has_likelihood(self) -> bool {
        !matches!(self, Self::Tweedie(_) | Self::QuasiBinomial | Self::QuasiPoisson)
    }

    /// One observation's saturated log-likelihood. `size` is its precision or its trials, and
    /// `parameter` is the dispersion or θ. A weight on a count multiplies its log-likelihood.
    pub(super) fn saturated(self, y: f64, size: f64, parameter: f64) -> f64 {
        match self {
            Self::Gaussian => -(TAU * parameter / size).ln() / 2.0,
            Self::InverseGaussian => -(TAU * parameter / size).ln() / 2.0 - 1.5 * y.ln(),
            Self::Gamma => {
                -(TAU * parameter / size).ln() / 2.0 - y.ln() - stirling(size / parameter)
            }
            // Two Poisson counts, given their sum, are binomial.
            Self::Binomial if y > 0.0 && y < 1.0 => {
                poisson(size * y) + poisson(size * (1.0 - y)) - poisson(size)
            }
            Self::Binomial => 0.0,
            Self::NegativeBinomial if parameter.is_finite() => {
                size * negative_binomial(y, parameter)[0]
            }
            Self::Poisson | Self::NegativeBinomial => size * poisson(y),
            Self::Tweedie(_) | Self::QuasiBinomial | Self::QuasiPoisson => f64::NAN,
        }
    }
}
