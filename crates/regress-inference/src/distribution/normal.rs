//! The standard normal distribution function without branches, so that loops over it become vector
//! code. Call these inside [`vectorized`].

use regress_linalg::vector::{exp_or_zero, ln_1p, polynomial, vectorized};

/// φ(0).
pub(super) const DENSITY_AT_ZERO: f64 =
    std::f64::consts::FRAC_1_SQRT_2 * std::f64::consts::FRAC_2_SQRT_PI / 2.0;

/// Φ(−x)·exp(x²/2), for finite x ≥ 0.
#[inline(always)]
fn scaled_tail(x: f64) -> f64 {
    /// (x + 5) times the result is smooth in t = (x − 5)/(x + 5) from −1 to 1. This polynomial in t
    /// meets it at Chebyshev's 24 nodes, and is within 2·10⁻¹⁷ of it everywhere.
    const TERMS: [f64; 24] = [
        0.769193049750063,
        -0.6653825028900568,
        0.49530561596998063,
        -0.31353315667128584,
        0.16502036617018967,
        -0.06911863870695671,
        0.02079506680331947,
        -0.002993376760347635,
        -0.0007978694284287862,
        0.0005448989774454366,
        -5.937558516344092e-05,
        -4.9762364675076814e-05,
        1.66808435196405e-05,
        3.979457180792064e-06,
        -2.768861633372952e-06,
        -3.337060350836233e-07,
        4.334561019475896e-07,
        3.875330922438858e-08,
        -6.740161179773142e-08,
        -7.068045654003209e-09,
        9.268659037032018e-09,
        1.3221029627910637e-09,
        -7.842796363645234e-10,
        -1.4191921893751352e-10,
    ];
    let share = (x + 5.0).recip();
    polynomial(&TERMS, (x - 5.0) * share) * share
}

/// Φ(z), for finite z.
#[inline(always)]
pub(super) fn normal_cdf(z: f64) -> f64 {
    let beyond = scaled_tail(z.abs()) * exp_or_zero(-z * z / 2.0);
    if z < 0.0 { beyond } else { 1.0 - beyond }
}

/// As [`log_normal_tail`] for finite z, to be inlined in a loop inside [`vectorized`].
#[inline(always)]
pub fn log_normal_tail_inline(z: f64) -> (f64, f64) {
    let (scaled, exponent) = (scaled_tail(z.abs()), -z * z / 2.0);
    let power = exp_or_zero(exponent);
    let reciprocal = if z < 0.0 { scaled } else { 1.0 - scaled * power }.recip();
    let logarithm = ln_1p(if z < 0.0 { reciprocal - 1.0 } else { -scaled * power });
    if z < 0.0 {
        (exponent - logarithm, DENSITY_AT_ZERO * reciprocal)
    } else {
        (logarithm, DENSITY_AT_ZERO * power * reciprocal)
    }
}

/// ln Φ(z) for the standard normal, and its derivative φ(z)/Φ(z). Neither underflows in the tail.
pub fn log_normal_tail(z: f64) -> (f64, f64) {
    vectorized(
        #[inline(always)]
        || log_normal_tail_inline(z.clamp(-1e300, 1e300)),
    )
}
