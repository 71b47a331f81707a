//! Link functions, with their derivatives.

use std::fmt;

use regress_inference::{Distribution, log_normal_tail};
use serde::{Deserialize, Serialize};

/// The function g for which g(mean) is the linear predictor η.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// μ.
    Identity,
    /// ln μ.
    Log,
    /// ln(μ / (1 − μ)).
    Logit,
    /// Φ⁻¹(μ).
    Probit,
    /// ln(−ln(1 − μ)).
    Cloglog,
    /// 1/μ.
    Inverse,
    /// 1/μ².
    InverseSquare,
    /// √μ.
    Sqrt,
}

/// A value with its first two derivatives in η.
pub(crate) type Curve = [f64; 3];

impl Link {
    /// The linear predictor of a mean.
    pub fn predictor(self, mean: f64) -> f64 {
        match self {
            Self::Identity => mean,
            Self::Log => mean.ln(),
            Self::Logit => mean.ln() - (-mean).ln_1p(),
            Self::Probit => Distribution::Normal.lower_quantile(mean),
            Self::Cloglog => (-(-mean).ln_1p()).ln(),
            Self::Inverse => mean.recip(),
            Self::InverseSquare => (mean * mean).recip(),
            Self::Sqrt => mean.sqrt(),
        }
    }

    /// The mean of a linear predictor: NaN if there is none.
    pub fn mean(self, predictor: f64) -> f64 {
        self.curve(predictor)[0]
    }

    pub(crate) fn curve(self, eta: f64) -> Curve {
        match self {
            Self::Identity => [eta, 1.0, 0.0],
            Self::Log => [eta.exp(); 3],
            Self::Inverse => [eta.recip(), -eta.powi(-2), 2.0 * eta.powi(-3)],
            Self::InverseSquare => {
                let mean = eta.sqrt().recip();
                [mean, -0.5 * mean / eta, 0.75 * mean / (eta * eta)]
            }
            Self::Sqrt => [if eta >= 0.0 { eta * eta } else { f64::NAN }, 2.0 * eta, 2.0],
            Self::Logit | Self::Probit | Self::Cloglog => {
                let ([log, slope, curve], _) = self.log_chances(eta);
                let mean = log.exp();
                [mean, mean * slope, mean * (curve + slope * slope)]
            }
        }
    }

    /// ln μ and ln(1 − μ). The links made for probabilities never form μ, so rows far in a tail keep
    /// their true likelihood where clipping μ would falsify it.
    pub(super) fn log_chances(self, eta: f64) -> (Curve, Curve) {
        match self {
            Self::Logit => {
                let small = (-eta.abs()).exp();
                let (log, likelier) = (small.ln_1p(), (1.0 + small).recip());
                let (success, failure) = if eta < 0.0 {
                    (small * likelier, likelier)
                } else {
                    (likelier, small * likelier)
                };
                (
                    [eta.min(0.0) - log, failure, -success * failure],
                    [-eta.max(0.0) - log, -success, -success * failure],
                )
            }
            Self::Probit => {
                let ((success, rise), (failure, fall)) =
                    (log_normal_tail(eta), log_normal_tail(-eta));
                ([success, rise, -rise * (rise + eta)], [failure, -fall, -fall * (fall - eta)])
            }
            Self::Cloglog => {
                // Past this the hazard overflows, and success is certain to every digit.
                let hazard = eta.min(700.0).exp();
                let success = match hazard {
                    ..1e-9 => [eta - hazard / 2.0, 1.0 - hazard / 2.0, -hazard / 2.0],
                    _ => {
                        let slope = hazard / hazard.exp_m1();
                        let log = if hazard < 1.0 {
                            (-(-hazard).exp_m1()).ln()
                        } else {
                            (-(-hazard).exp()).ln_1p()
                        };
                        [log, slope, slope * (1.0 - hazard - slope)]
                    }
                };
                (success, [-hazard; 3])
            }
            _ => {
                let [mean, slope, curve] = self.curve(eta);
                let logarithm = |chance: f64, sign: f64| {
                    [
                        chance.ln(),
                        sign * slope / chance,
                        sign * curve / chance - (slope / chance).powi(2),
                    ]
                };
                match self {
                    Self::Log if eta < 0.0 => ([eta, 1.0, 0.0], logarithm(-eta.exp_m1(), -1.0)),
                    _ if mean > 0.0 && mean < 1.0 => {
                        (logarithm(mean, 1.0), logarithm(1.0 - mean, -1.0))
                    }
                    _ => ([f64::NAN; 3], [f64::NAN; 3]),
                }
            }
        }
    }

    /// Whether its means lie between 0 and 1 for every linear predictor.
    pub(super) fn is_sigmoid(self) -> bool {
        matches!(self, Self::Logit | Self::Probit | Self::Cloglog)
    }

    /// The way in which η goes to infinity as the mean goes to zero, or 0 if it stays finite.
    pub(super) fn towards_zero(self) -> f64 {
        match self {
            Self::Identity | Self::Sqrt => 0.0,
            Self::Inverse | Self::InverseSquare => 1.0,
            Self::Log | Self::Logit | Self::Probit | Self::Cloglog => -1.0,
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Identity => "identity",
            Self::Log => "log",
            Self::Logit => "logit",
            Self::Probit => "probit",
            Self::Cloglog => "cloglog",
            Self::Inverse => "inverse",
            Self::InverseSquare => "inverse-square",
            Self::Sqrt => "sqrt",
        })
    }
}
