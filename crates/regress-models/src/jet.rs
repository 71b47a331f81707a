//! Numbers that carry their first and second derivatives.

use std::array::from_fn;
use std::ops::{Add, Div, Mul, Neg, Sub};

use regress_inference::{log_normal_tail, stirling_error};

/// A value with its exact gradient and Hessian in `N` parameters.
///
/// Write a log-density with jets as you would with `f64`, which mixes with them freely, and its
/// derivatives follow by the chain rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Jet<const N: usize> {
    pub(crate) value: f64,
    pub(crate) gradient: [f64; N],
    pub(crate) hessian: [[f64; N]; N],
}

impl<const N: usize> From<f64> for Jet<N> {
    fn from(value: f64) -> Self {
        Self { value, gradient: [0.0; N], hessian: [[0.0; N]; N] }
    }
}

impl<const N: usize> Jet<N> {
    pub(crate) fn parameter(place: usize, value: f64) -> Self {
        Self { gradient: from_fn(|i| f64::from(i == place)), ..value.into() }
    }

    /// The value, for deciding between branches.
    pub fn value(self) -> f64 {
        self.value
    }

    /// Applies any function, given its value and first two derivatives at [`Self::value`].
    pub fn apply(self, value: f64, slope: f64, curve: f64) -> Self {
        let Self { gradient, hessian, .. } = self;
        Self {
            value,
            gradient: gradient.map(|entry| slope * entry),
            hessian: from_fn(|i| {
                from_fn(|j| slope * hessian[i][j] + curve * gradient[i] * gradient[j])
            }),
        }
    }

    /// eˣ.
    pub fn exp(self) -> Self {
        let value = self.value.exp();
        self.apply(value, value, value)
    }

    /// ln x.
    pub fn ln(self) -> Self {
        self.apply(self.value.ln(), self.value.recip(), -self.value.powi(-2))
    }

    /// ln(1 + x).
    pub fn ln_1p(self) -> Self {
        let slope = (1.0 + self.value).recip();
        self.apply(self.value.ln_1p(), slope, -slope * slope)
    }

    /// x to a whole power.
    pub fn powi(self, power: i32) -> Self {
        let term = |factor: f64, lower: i32| {
            if factor == 0.0 { 0.0 } else { factor * self.value.powi(power.saturating_sub(lower)) }
        };
        let n = f64::from(power);
        self.apply(term(1.0, 0), term(n, 1), term(n * (n - 1.0), 2))
    }

    /// A positive x to any power.
    pub fn powf(self, power: f64) -> Self {
        (self.ln() * power).exp()
    }

    /// √x.
    pub fn sqrt(self) -> Self {
        let root = self.value.sqrt();
        self.apply(root, 0.5 / root, -0.25 / (root * self.value))
    }

    /// ln Γ(x), for positive x.
    pub fn ln_gamma(self) -> Self {
        let [value, slope, curve] = stirling_error(self.value);
        (self - 0.5) * self.ln() - self
            + std::f64::consts::TAU.ln() / 2.0
            + self.apply(value, slope, curve)
    }

    /// ln Φ(x) for the standard normal, which does not underflow in the tail.
    pub fn ln_normal_cdf(self) -> Self {
        let (value, slope) = log_normal_tail(self.value);
        self.apply(value, slope, -slope * (slope + self.value))
    }
}

impl<const N: usize> Neg for Jet<N> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(-self.value, -1.0, 0.0)
    }
}

impl<const N: usize> Add for Jet<N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            gradient: from_fn(|i| self.gradient[i] + other.gradient[i]),
            hessian: from_fn(|i| from_fn(|j| self.hessian[i][j] + other.hessian[i][j])),
        }
    }
}

impl<const N: usize> Sub for Jet<N> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<const N: usize> Mul for Jet<N> {
    type Output = Self;

    #[allow(clippy::suspicious_arithmetic_impl, reason = "the product rule adds")]
    fn mul(self, other: Self) -> Self {
        let (a, b) = (self, other);
        let second = |i: usize, j: usize| {
            a.value * b.hessian[i][j]
                + b.value * a.hessian[i][j]
                + a.gradient[i] * b.gradient[j]
                + b.gradient[i] * a.gradient[j]
        };
        Self {
            value: a.value * b.value,
            gradient: from_fn(|i| a.value * b.gradient[i] + b.value * a.gradient[i]),
            hessian: from_fn(|i| from_fn(|j| second(i, j))),
        }
    }
}

impl<const N: usize> Div for Jet<N> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        self * other.powi(-1)
    }
}

/// Lets an `f64` stand on either side of an operator.
macro_rules! with_numbers {
    ($($operator:ident $method:ident),*) => {$(
        impl<const N: usize> $operator<f64> for Jet<N> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(Self::from(other))
            }
        }

        impl<const N: usize> $operator<Jet<N>> for f64 {
            type Output = Jet<N>;

            fn $method(self, other: Jet<N>) -> Jet<N> {
                Jet::from(self).$method(other)
            }
        }
    )*};
}
with_numbers!(Add add, Sub sub, Mul mul, Div div);
