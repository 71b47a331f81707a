//! The tails of χ², F and |t|, as incomplete gamma and beta functions.

use cdflib::special::{beta_log, cumnor, try_beta_inc, try_gamma_inc};
use statrs::function::gamma::ln_gamma;

use super::concentrated::{self, LEAST_SHAPE};

/// The probabilities below and above a point.
#[derive(Clone, Copy)]
pub(super) struct Tails {
    pub(super) lower: f64,
    pub(super) upper: f64,
}

impl Tails {
    pub(super) const UNDEFINED: Self = Self { lower: f64::NAN, upper: f64::NAN };

    pub(super) fn from_lower(lower: f64) -> Self {
        Self { lower, upper: 1.0 - lower }
    }

    pub(super) fn reversed(self) -> Self {
        Self { lower: self.upper, upper: self.lower }
    }
}

impl<E> From<Result<(f64, f64), E>> for Tails {
    fn from(tails: Result<(f64, f64), E>) -> Self {
        tails.map_or(Self::UNDEFINED, |(lower, upper)| Self { lower, upper })
    }
}

pub(super) fn normal_upper(z: f64) -> f64 {
    /// The tail has underflowed by here, and `cumnor` overflows further out.
    const REACH: f64 = 40.0;
    cumnor(z.min(REACH)).1
}

/// A distribution on the positive numbers whose logarithm has a log-concave density.
pub(super) trait Positive {
    /// The tails at a positive, finite point.
    fn inner_tails(&self, x: f64) -> Tails;

    /// The log of the density of ln X at ln x. It only steers a search, so six digits are enough.
    fn log_density_of_log(&self, x: f64) -> f64;

    /// A rough quantile, from the standard normal quantile of the same tail.
    fn guess(&self, normal: f64) -> f64;

    fn tails(&self, x: f64) -> Tails {
        match x {
            ..=0.0 => Tails::from_lower(0.0),
            f64::INFINITY => Tails::from_lower(1.0),
            _ => self.inner_tails(x),
        }
    }
}

pub(super) struct ChiSquared {
    pub(super) df: f64,
}

impl Positive for ChiSquared {
    fn inner_tails(&self, x: f64) -> Tails {
        if self.df / 2.0 >= LEAST_SHAPE {
            return concentrated::tails(
                self.df / 2.0,
                f64::INFINITY,
                ((x - self.df) / self.df).ln_1p(),
            );
        }
        try_gamma_inc(self.df / 2.0, x / 2.0).into()
    }

    fn log_density_of_log(&self, x: f64) -> f64 {
        self.df / 2.0 * (x / 2.0).ln() - x / 2.0 - ln_gamma(self.df / 2.0)
    }

    /// Wilson and Hilferty's cube of a normal.
    fn guess(&self, normal: f64) -> f64 {
        let variance = 2.0 / (9.0 * self.df);
        self.df * (1.0 - variance + normal * variance.sqrt()).max(0.1).powi(3)
    }
}

pub(super) struct FisherF {
    pub(super) df1: f64,
    pub(super) df2: f64,
}

impl FisherF {
    /// The log of the odds u/(1 − u) of the beta variable u that corresponds to ln F.
    fn log_odds(&self, log_f: f64) -> f64 {
        log_f + (self.df1 / self.df2).ln()
    }

    /// The tails at `f`, which may have overflowed or underflowed where `log_f` has not.
    fn tails_at(&self, f: f64, log_f: f64) -> Tails {
        /// Beyond odds of e⁴⁰⁰, the first term of the series for a tail is exact.
        const FAR: f64 = 400.0;
        let (a, b, log_odds) = (self.df1 / 2.0, self.df2 / 2.0, self.log_odds(log_f));
        let first_term = |shape: f64| {
            Tails::from_lower((-shape * log_odds.abs() - beta_log(a, b)).exp() / shape)
        };
        if a.min(b) >= LEAST_SHAPE {
            concentrated::tails(a, b, log_f)
        } else if log_odds < -FAR {
            first_term(a)
        } else if log_odds > FAR {
            first_term(b).reversed()
        } else {
            let total = a * f + b;
            try_beta_inc(a, b, a * f / total, b / total).into()
        }
    }

    fn log_density_at(&self, log_f: f64) -> f64 {
        let softplus = |x: f64| x.max(0.0) + (-x.abs()).exp().ln_1p();
        let (a, b, log_odds) = (self.df1 / 2.0, self.df2 / 2.0, self.log_odds(log_f));
        -a * softplus(-log_odds) - b * softplus(log_odds) - beta_log(a, b)
    }
}

impl Positive for FisherF {
    fn inner_tails(&self, f: f64) -> Tails {
        self.tails_at(f, f.ln())
    }

    fn log_density_of_log(&self, f: f64) -> f64 {
        self.log_density_at(f.ln())
    }

    /// Fisher's normal approximation to ln F.
    fn guess(&self, normal: f64) -> f64 {
        (normal * (2.0 / self.df1 + 2.0 / self.df2).sqrt()).exp()
    }
}

/// The magnitude of Student's t, whose square is F with one degree of freedom above.
pub(super) struct AbsoluteT {
    pub(super) df: f64,
}

impl AbsoluteT {
    fn squared(&self) -> FisherF {
        FisherF { df1: 1.0, df2: self.df }
    }
}

impl Positive for AbsoluteT {
    fn inner_tails(&self, t: f64) -> Tails {
        self.squared().tails_at(t * t, 2.0 * t.ln())
    }

    fn log_density_of_log(&self, t: f64) -> f64 {
        self.squared().log_density_at(2.0 * t.ln()) + std::f64::consts::LN_2
    }

    fn guess(&self, normal: f64) -> f64 {
        (normal + 0.4).max(0.1)
    }
}
