//! The exponential and the logarithm without branches, so that loops over them become vector code.
//!
//! They are good to two units in the last place. Call them inside [`super::vectorized`].

/// ln 2 in two parts. The first ends in zeros, so that its multiples are exact.
const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !0xffff_ffff);
const LN_2_LOW: f64 = (std::f64::consts::LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;

/// Adding this leaves a number's nearest integer in the low bits of the sum.
const ROUNDER: f64 = (3_u64 << 51) as f64;

/// eˣ, or NaN if |x| > 700.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    /// 1/k! for k = 0 to 13. The next term is below 10⁻¹⁷ for |r| ≤ ln(2)/2.
    const SERIES: [f64; 14] = {
        let (mut terms, mut k) = ([1.0; 14], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let rounded = x.mul_add(std::f64::consts::LOG2_E, ROUNDER);
    let twos = rounded - ROUNDER;
    let r = twos.mul_add(-LN_2_LOW, twos.mul_add(-LN_2_HIGH, x));
    let power =
        f64::from_bits(polynomial(&SERIES, r).to_bits().wrapping_add(rounded.to_bits() << 52));
    if x.abs() <= 700.0 { power } else { f64::NAN }
}

/// eˣ for x ≤ 700, which is 0 below −700.
#[inline(always)]
pub fn exp_or_zero(x: f64) -> f64 {
    let power = exp(x);
    if x < -700.0 { 0.0 } else { power }
}

/// ln(1 + x), or NaN unless 1 + x is positive and finite.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    logarithm(sum, x - (sum - 1.0))
}

/// ln x, or NaN unless x is finite and at least 10⁻³⁰⁷.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    logarithm(x, 0.0)
}

/// ln(sum + lost), where `lost` is what `sum` rounded away.
#[inline(always)]
fn logarithm(sum: f64, lost: f64) -> f64 {
    /// 2/3, 2/5, …: the series of 2·atanh(f) after its first term, in f² ≤ 0.03.
    const SERIES: [f64; 10] = {
        let (mut terms, mut k) = ([0.0; 10], 0);
        while k < terms.len() {
            terms[k] = 2.0 / (2 * k + 3) as f64;
            k += 1;
        }
        terms
    };
    const ONE: u64 = 1_f64.to_bits();
    const ROOT_HALF: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();

    // The sum is 2ᵏ·m, with m between √½ and √2.
    let exponent = sum.to_bits().wrapping_add(ONE - ROOT_HALF) >> 52;
    let twos = f64::from_bits(ROUNDER.to_bits() + exponent) - (ROUNDER + 1023.0);
    let m = f64::from_bits(sum.to_bits().wrapping_sub(exponent << 52).wrapping_add(ONE));
    let f = (m - 1.0) / (m + 1.0);
    let small = (f * f * f).mul_add(polynomial(&SERIES, f * f), twos.mul_add(LN_2_LOW, lost / sum));
    let logarithm = twos.mul_add(LN_2_HIGH, f.mul_add(2.0, small));
    if (f64::MIN_POSITIVE..f64::INFINITY).contains(&sum) { logarithm } else { f64::NAN }
}

/// A polynomial of an even number of terms, as two chains that run side by side.
#[inline(always)]
pub fn polynomial<const N: usize>(terms: &[f64; N], x: f64) -> f64 {
    let (square, mut even, mut odd) = (x * x, terms[N - 2], terms[N - 1]);
    for pair in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, terms[2 * pair]);
        odd = odd.mul_add(square, terms[2 * pair + 1]);
    }
    odd.mul_add(x, even)
}
