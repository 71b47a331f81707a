//! Sums, dot products and updates of vectors. Call them inside [`super::vectorized`].

use pulp::{Simd, WithSimd};

use crate::Extended;

/// Independent sums hide the latency of an addition.
const LANES: usize = 8;

/// Σ xᵢ.
#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for group in groups {
        for (sum, value) in sums.iter_mut().zip(group) {
            *sum += value;
        }
    }
    sums.iter().chain(rest).sum()
}

/// Σ aᵢ·bᵢ in `f64`, over the shorter of the two.
pub fn sum_of_products(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    if length < LANES {
        return a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b);
    }
    shifted_dot(&a[..length], 0.0, &b[..length])
}

/// aᵢ·bᵢ, row by row.
pub fn product(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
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

/// targetᵢ += Σ coefficient · (valueᵢ − shift), over columns given as (values, shift, coefficient).
///
/// Four columns at a time keep four streams coming from memory.
pub fn add_combination(target: &mut [f64], columns: &[(&[f64], f64, f64)]) {
    super::vectorized(
        #[inline(always)]
        || {
            let (groups, rest) = columns.as_chunks::<4>();
            for &[a, b, c, d] in groups {
                for ((((sum, w), x), y), z) in target.iter_mut().zip(a.0).zip(b.0).zip(c.0).zip(d.0)
                {
                    *sum += a.2.mul_add(w - a.1, b.2 * (x - b.1))
                        + c.2.mul_add(y - c.1, d.2 * (z - d.1));
                }
            }
            for &(values, shift, coefficient) in rest {
                for (sum, value) in target.iter_mut().zip(values) {
                    *sum += coefficient * (value - shift);
                }
            }
        },
    );
}

/// Σ factorᵢ · (valueᵢ − shift).
pub(crate) fn shifted_dot(values: &[f64], shift: f64, factors: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], f64, &'a [f64]);

    impl WithSimd for Dot<'_> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let Self(values, shift, factors) = self;
            let (groups, factor_groups) = (
                S::as_simd_f64s(values).0.as_chunks::<4>().0,
                S::as_simd_f64s(factors).0.as_chunks::<4>().0,
            );
            let (shifts, mut sums) = (simd.splat_f64s(shift), [simd.splat_f64s(0.0); 4]);
            for (group, factors) in groups.iter().zip(factor_groups) {
                for (place, sum) in sums.iter_mut().enumerate() {
                    *sum = simd.mul_add_e_f64s(
                        simd.sub_f64s(group[place], shifts),
                        factors[place],
                        *sum,
                    );
                }
            }
            let rest = values.iter().zip(factors).skip(4 * groups.len() * S::F64_LANES);
            let whole =
                simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
            rest.fold(simd.reduce_sum_f64s(whole), |sum, (value, factor)| {
                sum + (value - shift) * factor
            })
        }
    }

    pulp::Arch::new().dispatch(Dot(values, shift, factors))
}
