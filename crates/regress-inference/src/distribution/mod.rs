//! The reference distributions of test statistics.
//!
//! Each tail is computed directly, never as one minus the other, and is good to eleven digits down
//! to 10⁻³⁰⁰ for 1 to 10⁹ degrees of freedom.

mod concentrated;
mod multivariate;
mod normal;
mod outcome;
mod quadratic_form;
mod quantile;
mod special;
mod tails;

pub use multivariate::{Bound, MultivariateNormal, OrthantDerivatives};
pub use normal::{log_normal_tail, log_normal_tail_inline};
pub use outcome::Outcome;
pub use quadratic_form::negative_probability;
use quantile::{Side, invert};
pub use special::stirling_error;
use tails::{AbsoluteT, ChiSquared, FisherF, Positive, Tails};

/// A distribution that statistics are compared with. Degrees of freedom need not be whole. If they
/// are not positive and finite, or an argument is NaN or out of range, the result is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    /// The standard normal.
    Normal,
    /// Student's t.
    StudentT {
        /// The degrees of freedom.
        df: f64,
    },
    /// χ².
    ChiSquared {
        /// The degrees of freedom.
        df: f64,
    },
    /// Fisher's F.
    F {
        /// The numerator's degrees of freedom.
        df1: f64,
        /// The denominator's degrees of freedom.
        df2: f64,
    },
}

impl Distribution {
    /// P(X ≤ x).
    pub fn lower_tail(self, x: f64) -> f64 {
        self.tails(x).lower
    }

    /// P(X > x).
    pub fn upper_tail(self, x: f64) -> f64 {
        self.tails(x).upper
    }

    /// The x at which [`Self::lower_tail`] is `tail`.
    pub fn lower_quantile(self, tail: f64) -> f64 {
        self.quantile(Side::Lower, tail)
    }

    /// The x at which [`Self::upper_tail`] is `tail`.
    pub fn upper_quantile(self, tail: f64) -> f64 {
        self.quantile(Side::Upper, tail)
    }

    /// Whether the distribution is symmetric about zero, so that its tests are two-sided.
    pub fn is_symmetric(self) -> bool {
        matches!(self, Self::Normal | Self::StudentT { .. })
    }

    fn is_valid(self) -> bool {
        let is_valid = |df: f64| df > 0.0 && df.is_finite();
        match self {
            Self::Normal => true,
            Self::StudentT { df } | Self::ChiSquared { df } => is_valid(df),
            Self::F { df1, df2 } => is_valid(df1) && is_valid(df2),
        }
    }

    fn tails(self, x: f64) -> Tails {
        if !self.is_valid() || x.is_nan() {
            return Tails::UNDEFINED;
        }
        let beyond = match self {
            Self::ChiSquared { df } => return ChiSquared { df }.tails(x),
            Self::F { df1, df2 } => return FisherF { df1, df2 }.tails(x),
            Self::StudentT { df } => AbsoluteT { df }.tails(x.abs()).upper / 2.0,
            Self::Normal => tails::normal_upper(x.abs()),
        };
        if x < 0.0 {
            Tails { lower: beyond, upper: 1.0 - beyond }
        } else {
            Tails { lower: 1.0 - beyond, upper: beyond }
        }
    }

    fn quantile(self, side: Side, tail: f64) -> f64 {
        if !self.is_valid() || !(0.0..=1.0).contains(&tail) {
            return f64::NAN;
        }
        let smaller = tail.min(1.0 - tail);
        let magnitude = match self {
            Self::ChiSquared { df } => return invert(&ChiSquared { df }, side, tail),
            Self::F { df1, df2 } => return invert(&FisherF { df1, df2 }, side, tail),
            Self::StudentT { df } => invert(&AbsoluteT { df }, Side::Upper, 2.0 * smaller),
            Self::Normal => quantile::normal_upper(smaller),
        };
        if (side == Side::Upper) == (tail <= 0.5) { magnitude } else { -magnitude }
    }
}
