//! Numbers of about 32 digits, held as the unevaluated sum of two `f64` values.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use serde::{Deserialize, Serialize};

/// The arithmetic that a computation uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// `f64`: about 16 digits.
    Standard,
    /// [`Extended`]: about 32 digits.
    Extended,
}

/// A double-double number: `high + low`, where `low` is below the last bit of `high`.
///
/// The error of a sum is about 10⁻³² of its operands, not of its result. That is the bound that
/// the error analyses of dot products and of Cholesky's method rely on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written", into = "Written")]
pub struct Extended {
    /// The nearest `f64`.
    pub high: f64,
    /// What rounding to `high` left out.
    pub low: f64,
}

impl Extended {
    pub(crate) const ZERO: Self = Self::new(0.0, 0.0);
    pub(crate) const ONE: Self = Self::new(1.0, 0.0);

    #[inline(always)]
    pub(crate) const fn new(high: f64, low: f64) -> Self {
        Self { high, low }
    }

    /// The sum of two numbers, without rounding (Knuth's two-sum).
    #[inline(always)]
    pub fn exact_sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self::new(high, (a - (high - from_b)) + (b - from_b))
    }

    /// Moves into `high` whatever part of a small correction it can hold.
    #[inline(always)]
    fn normalized(high: f64, correction: f64) -> Self {
        let sum = high + correction;
        Self::new(sum, correction - (sum - high))
    }
}

impl From<f64> for Extended {
    #[inline(always)]
    fn from(high: f64) -> Self {
        Self::new(high, 0.0)
    }
}

impl Neg for Extended {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.high, -self.low)
    }
}

impl Add for Extended {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let sum = Self::exact_sum(self.high, other.high);
        Self::normalized(sum.high, sum.low + (self.low + other.low))
    }
}

impl AddAssign for Extended {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Extended {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Extended {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        let rounding = self.high.mul_add(other.high, -high);
        let low = self.high.mul_add(other.low, self.low.mul_add(other.high, rounding));
        Self::normalized(high, low)
    }
}

impl Div for Extended {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let quotient = self.high / other.high;
        let remainder = self - other * quotient.into();
        Self::normalized(quotient, remainder.high / other.high)
    }
}

/// The saved form: one number where that is exact, else both parts.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Written {
    One(f64),
    Two(f64, f64),
}

impl From<Extended> for Written {
    fn from(number: Extended) -> Self {
        if number.low == 0.0 { Self::One(number.high) } else { Self::Two(number.high, number.low) }
    }
}

impl From<Written> for Extended {
    fn from(written: Written) -> Self {
        match written {
            Written::One(high) => high.into(),
            Written::Two(high, low) => Self::new(high, low),
        }
    }
}
