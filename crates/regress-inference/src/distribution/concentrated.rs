//! Tails of χ² and F when the degrees of freedom are all very large.
//!
//! Such a distribution is so narrow that rounding x / df, as routines for the incomplete gamma and
//! beta functions do, moves a far tail in its tenth digit. Here the distance from the mode is
//! taken without that rounding, and the density is integrated from there.

use super::tails::Tails;

/// From this shape on, two terms of Stirling's series are exact. Below it, the rounding described
/// above costs at most 2·10⁻¹².
pub(super) const LEAST_SHAPE: f64 = 2e4;

/// The tails of F with 2a and 2b degrees of freedom at eˢ. An infinite b gives χ² / 2a.
pub(super) fn tails(a: f64, b: f64, s: f64) -> Tails {
    /// Even at the least shape, the density has underflowed this far from the mode.
    const REACH: f64 = 0.5;
    /// The step and the range of the double-exponential rule, for an error of 10⁻¹⁵.
    const STEP: f64 = 0.1;
    const NODES: std::ops::RangeInclusive<i32> = -36..=40;

    // The density of ln F is its height at the mode, zero, times exp(−fall).
    let (p, q) = (1.0 / (1.0 + b / a), 1.0 / (1.0 + a / b));
    let curvature = 1.0 / (1.0 / a + 1.0 / b);
    let height = (curvature / std::f64::consts::TAU).sqrt()
        * ((1.0 / (a + b) - 1.0 / a - 1.0 / b) / 12.0).exp();
    let fall = |s: f64| {
        if b.is_infinite() {
            a * beyond_linear(s)
        } else {
            (a + b) * (p * beyond_linear(q * s) + q * beyond_linear(-p * s)).ln_1p()
        }
    };

    let mut beyond = 0.0;
    if s.abs() < REACH {
        let scale = 1.0 / (curvature * s.abs() + curvature.sqrt());
        for t in NODES.map(|node| f64::from(node) * STEP) {
            let distance = scale * (t - (-t).exp()).exp();
            beyond +=
                distance * (1.0 + (-t).exp()) * (fall(s) - fall(s + distance.copysign(s))).exp();
        }
        beyond *= STEP * height;
        beyond *= (-fall(s)).exp();
    }
    if s.is_sign_negative() {
        Tails::from_lower(beyond)
    } else {
        Tails::from_lower(beyond).reversed()
    }
}

/// eˣ − 1 − x for |x| < 1, by its series, which does not cancel.
fn beyond_linear(x: f64) -> f64 {
    (3..=19).rev().fold(1.0, |sum, order| 1.0 + sum * x / f64::from(order)) * x * x / 2.0
}
