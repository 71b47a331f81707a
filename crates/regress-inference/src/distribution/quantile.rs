//! Quantiles, as roots of the tails.

use statrs::function::erf::erfc_inv;

use super::tails::Positive;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Lower,
    Upper,
}

/// The standard normal quantile of an upper tail.
pub(super) fn normal_upper(tail: f64) -> f64 {
    std::f64::consts::SQRT_2 * erfc_inv(2.0 * tail)
}

/// Solves ln tail(x) = ln `tail` for ln x, by Newton's method inside a shrinking bracket.
///
/// That function is concave, so Newton's method converges from anywhere. The bracket is for steps
/// to where the tail underflows.
pub(super) fn invert(distribution: &impl Positive, side: Side, tail: f64) -> f64 {
    /// Bisection alone narrows the whole range of `f64` to one number in 64 steps.
    const MOST_STEPS: usize = 200;
    /// Below this error in the log of the tail, the next step leaves only rounding.
    const CLOSE: f64 = 1e-9;

    // One minus a number above a half is exact, and the smaller tail is the better conditioned.
    let (is_upper, tail) =
        if tail <= 0.5 { (side == Side::Upper, tail) } else { (side == Side::Lower, 1.0 - tail) };
    let tail_at = |x: f64| {
        let tails = distribution.tails(x);
        if is_upper { tails.upper } else { tails.lower }
    };
    let outwards = if is_upper { 1.0 } else { -1.0 };
    let (mut below, mut above) = (f64::MIN_POSITIVE, f64::MAX);
    if tail == 0.0 || tail_at(if is_upper { above } else { below }) > tail {
        return if is_upper { f64::INFINITY } else { 0.0 };
    }

    let mut x = distribution.guess(outwards * normal_upper(tail)).clamp(below, above);
    for _ in 0..MOST_STEPS {
        let found = tail_at(x);
        if found.is_nan() {
            break;
        }
        let excess = (found / tail).ln();
        *(if (found > tail) == is_upper { &mut below } else { &mut above }) = x;
        let step = outwards * excess * (found.ln() - distribution.log_density_of_log(x)).exp();
        let next = x * step.exp();
        if excess.abs() < CLOSE || next == x && found > 0.0 {
            return next;
        }
        x = if below < next && next < above { next } else { below.sqrt() * above.sqrt() };
        if x <= below || x >= above {
            return x;
        }
    }
    f64::NAN
}
