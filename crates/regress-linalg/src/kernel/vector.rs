//! Sums, dot products and updates of vectors. Call them inside [`super::vectorized`].

use crate::Extended;

/// Independent sums hide the latency of an addition.
const LANES: usize = 8;

/// Σ xᵢ.
#[inline(always)]
pub(crate) fn sum(values: &[f64]) -> f64 {
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for group in groups {
        for (sum, value) in sums.iter_mut().zip(group) {
            *sum += value;
        }
    }
    sums.iter().chain(rest).sum()
}

/// Σ aᵢ·bᵢ, over the shorter of the two.
#[inline(always)]
pub(crate) fn dot(a: &[Extended], b: &[Extended]) -> Extended {
    let length = a.len().min(b.len());
    let (a_groups, a_rest) = a[..length].as_chunks::<LANES>();
    let (b_groups, b_rest) = b[..length].as_chunks::<LANES>();
    let mut sum = Extended::ZERO;
    if !a_groups.is_empty() {
        let (mut high, mut low) = ([0.0; LANES], [0.0; LANES]);
        for (a, b) in a_groups.iter().zip(b_groups) {
            for lane in 0..LANES {
                let next = Extended::new(high[lane], low[lane]) + a[lane] * b[lane];
                (high[lane], low[lane]) = (next.high, next.low);
            }
        }
        for (high, low) in high.into_iter().zip(low) {
            sum += Extended::new(high, low);
        }
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        sum += a * b;
    }
    sum
}

/// targetᵢ += factor · sourceᵢ, over the shorter of the two.
#[inline(always)]
pub(crate) fn add_multiple(target: &mut [Extended], factor: Extended, source: &[Extended]) {
    if factor.high != 0.0 {
        for (target, &source) in target.iter_mut().zip(source) {
            *target += factor * source;
        }
    }
}
