//! One column of a block, and arithmetic on such columns.

use std::borrow::Cow;
use std::ops::{Add, Div, Mul, Sub};

use crate::kernel::vectorized;
use crate::{Extended, Precision};

/// A column of numbers, borrowed or owned, which may carry the parts that `f64` rounds away.
///
/// Those parts matter for powers and products: rounding x¹⁰ to `f64` alone costs NIST's Filip
/// problem half of its digits. Arithmetic on columns of different lengths stops at the shorter.
#[derive(Clone, Debug)]
pub struct Values<'a> {
    high: Cow<'a, [f64]>,
    low: Option<Cow<'a, [f64]>>,
}

impl<'a> From<&'a [f64]> for Values<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self { high: values.into(), low: None }
    }
}

impl From<Vec<f64>> for Values<'_> {
    fn from(values: Vec<f64>) -> Self {
        Self { high: values.into(), low: None }
    }
}

impl<'a> Values<'a> {
    pub(crate) fn from_parts(high: Vec<f64>, low: Vec<f64>) -> Self {
        Self { high: high.into(), low: Some(low.into()) }
    }

    /// The numbers, each rounded to `f64`.
    #[inline(always)]
    pub fn rounded(&self) -> &[f64] {
        &self.high
    }

    /// The numbers, each rounded to `f64`, without a copy where they are owned.
    pub fn into_rounded(self) -> Vec<f64> {
        self.high.into_owned()
    }

    /// The numbers, each rounded to `f64`, without a copy.
    pub fn into_cow(self) -> Cow<'a, [f64]> {
        self.high
    }

    /// The same numbers, owned.
    pub fn into_owned(self) -> Values<'static> {
        let owned = |part: Cow<'_, [f64]>| Cow::from(part.into_owned());
        Values { high: owned(self.high), low: self.low.map(owned) }
    }

    /// The same numbers, without a copy.
    pub fn borrowed(&self) -> Values<'_> {
        Values { high: self.rounded().into(), low: self.low().map(Cow::from) }
    }

    #[inline(always)]
    pub(crate) fn low(&self) -> Option<&[f64]> {
        self.low.as_deref()
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.high.len()
    }

    #[inline(always)]
    pub(crate) fn at(&self, row: usize) -> Extended {
        Extended::new(self.high[row], self.low().map_or(0.0, |low| low[row]))
    }

    /// The sum, row by row.
    pub fn plus(&self, other: &Values<'_>, precision: Precision) -> Values<'static> {
        self.zip(other, precision, Add::add, Add::add)
    }

    /// The difference, row by row.
    pub fn minus(&self, other: &Values<'_>, precision: Precision) -> Values<'static> {
        self.zip(other, precision, Sub::sub, Sub::sub)
    }

    /// The product, row by row.
    pub fn times(&self, other: &Values<'_>, precision: Precision) -> Values<'static> {
        self.zip(other, precision, Mul::mul, Mul::mul)
    }

    /// The quotient, row by row.
    pub fn over(&self, other: &Values<'_>, precision: Precision) -> Values<'static> {
        self.zip(other, precision, Div::div, Div::div)
    }

    /// Each number to a whole power, by repeated squaring.
    pub fn power(&self, exponent: i32, precision: Precision) -> Values<'static> {
        let ones = || Values::from(vec![1.0; self.len()]);
        let magnitude = exponent.unsigned_abs();
        let Some(leading_bit) = magnitude.checked_ilog2() else { return ones() };
        let mut power = self.borrowed();
        for bit in (0..leading_bit).rev() {
            power = power.times(&power, precision);
            if magnitude >> bit & 1 == 1 {
                power = power.times(self, precision);
            }
        }
        if exponent < 0 {
            return ones().over(&power, precision);
        }
        power.into_owned()
    }

    #[inline(always)]
    fn zip(
        &self,
        other: &Values<'_>,
        precision: Precision,
        standard: impl Fn(f64, f64) -> f64,
        extended: impl Fn(Extended, Extended) -> Extended,
    ) -> Values<'static> {
        if precision == Precision::Standard {
            let pairs = self.high.iter().zip(other.rounded());
            return pairs.map(|(&a, &b)| standard(a, b)).collect::<Vec<_>>().into();
        }
        let rows = self.len().min(other.len());
        let (mut high, mut low) = (vec![0.0; rows], vec![0.0; rows]);
        vectorized(
            #[inline(always)]
            || {
                for (row, (high, low)) in high.iter_mut().zip(&mut low).enumerate() {
                    let (a, b) = (self.at(row), other.at(row));
                    let exact = extended(a, b);
                    // Error terms of infinities are NaN, but 1/∞ must be 0 at either precision.
                    let finite = exact.high.is_finite();
                    *high = if finite { exact.high } else { standard(a.high, b.high) };
                    *low = if finite { exact.low } else { 0.0 };
                }
            },
        );
        Values::from_parts(high, low)
    }
}
