//! The functions that bound a residual's pull, and the scales that residuals are measured in.

use regress_linalg::vector::sum;
use serde::{Deserialize, Serialize};

use crate::dense::Dense;
use crate::order::median;

/// How a residual's pull on an M-estimate is bounded. Both are 95% efficient for normal errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Psi {
    /// Huber's: the pull stops growing at 1.345 scales.
    Huber,
    /// Tukey's bisquare: the pull falls to zero at 4.685 scales.
    Bisquare,
}

/// A function ρ of a residual over its scale, with its tuning constant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Loss(Psi, f64);

impl Loss {
    /// That of the S-estimate, which gives it a breakdown point of a half.
    pub(super) const OF_S: Self = Self(Psi::Bisquare, 1.54764);

    /// That of the last step of an MM-estimate, to the digits that robustbase uses.
    pub(super) const OF_MM: Self = Self(Psi::Bisquare, 4.685_061);

    pub(super) fn of(psi: Psi) -> Self {
        Self(psi, if psi == Psi::Huber { 1.345 } else { 4.685 })
    }

    #[inline(always)]
    fn inside(self, u: f64) -> f64 {
        let share = u * self.1.recip();
        (1.0 - share * share).max(0.0)
    }

    /// ρ.
    #[inline(always)]
    pub(super) fn value(self, u: f64) -> f64 {
        let clipped = u.abs().min(self.1);
        match self.0 {
            Psi::Huber => clipped * (u.abs() - clipped / 2.0),
            Psi::Bisquare => self.share(u) * self.1 * self.1 / 6.0,
        }
    }

    /// The bisquare's ρ over its greatest value.
    #[inline(always)]
    pub(super) fn share(self, u: f64) -> f64 {
        let inside = self.inside(u);
        1.0 - inside * inside * inside
    }

    /// u times the derivative of that.
    #[inline(always)]
    pub(super) fn share_slope(self, u: f64) -> f64 {
        let inside = self.inside(u);
        6.0 * (1.0 - inside) * inside * inside
    }

    /// ψ(u) / u, for ψ = ρ′.
    #[inline(always)]
    pub(super) fn weight(self, u: f64) -> f64 {
        match self.0 {
            Psi::Huber => self.1 / u.abs().max(self.1),
            Psi::Bisquare => self.inside(u) * self.inside(u),
        }
    }

    /// ψ′.
    #[inline(always)]
    pub(super) fn slope(self, u: f64) -> f64 {
        match self.0 {
            Psi::Huber => f64::from(u.abs() <= self.1),
            Psi::Bisquare => self.inside(u) * (5.0 * self.inside(u) - 4.0),
        }
    }
}

/// How the scale follows the residuals.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    /// The median absolute residual, over what it is for a standard normal.
    Median,
    /// The scale at which the shares of [`Loss::OF_S`] add up to half of the degrees of freedom.
    S,
    Fixed(f64),
}

impl Scale {
    /// It is zero if most residuals are. `last` is a guess, or NaN.
    pub(super) fn of(self, dense: &Dense, residuals: &[f64], last: f64) -> f64 {
        /// The upper quartile of a standard normal, to the digits that MASS uses.
        const QUARTILE: f64 = 0.6745;
        let scale = match self {
            Self::Fixed(scale) => scale,
            Self::Median => {
                median(residuals.iter().map(|own| own.abs()).collect(), dense.counts.as_deref())
                    / QUARTILE
            }
            Self::S if last > 0.0 => m_scale(dense, residuals, last),
            Self::S => m_scale(dense, residuals, Self::Median.of(dense, residuals, last)),
        };
        if scale > dense.rounding { scale } else { 0.0 }
    }
}

/// Half of the degrees of freedom.
pub(super) fn half_df(dense: &Dense) -> f64 {
    (dense.observations() - dense.columns.len() as f64) / 2.0
}

/// Newton's method on the logarithm of the scale, within a bracket.
fn m_scale(dense: &Dense, residuals: &[f64], guess: f64) -> f64 {
    const MOST_STEPS: usize = 200;
    /// The step from which Newton's method leaves only rounding.
    const CLOSE: f64 = 1e-7;
    let target = half_df(dense);
    if sum(&dense.counted(residuals, |own| f64::from(own.abs() > dense.rounding))) <= target {
        return 0.0;
    }
    let greatest = || residuals.iter().fold(0.0, |most: f64, own| most.max(own.abs()));
    let (mut scale, mut bracket) =
        (if guess > 0.0 { guess } else { greatest() }, [0.0, f64::INFINITY]);
    for _ in 0..MOST_STEPS {
        let rate = scale.recip();
        let excess = sum(&dense.counted(residuals, |own| Loss::OF_S.share(own * rate))) - target;
        let step =
            excess / sum(&dense.counted(residuals, |own| Loss::OF_S.share_slope(own * rate)));
        if step.abs() < CLOSE || excess == 0.0 {
            return if excess == 0.0 { scale } else { scale * step.exp() };
        }
        bracket[usize::from(excess < 0.0)] = scale;
        scale *= step.clamp(-3.0, 3.0).exp();
        if !(bracket[0] < scale && scale < bracket[1]) {
            scale = bracket[0].sqrt() * bracket[1].sqrt();
        }
    }
    scale
}
