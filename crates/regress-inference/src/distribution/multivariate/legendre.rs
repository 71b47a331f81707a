//! Gauss–Legendre quadrature.

use std::sync::OnceLock;

pub(super) const MOST_NODES: usize = 256;

/// The nodes and weights on the interval from 0 to 1, for a count from 1 to [`MOST_NODES`].
pub(super) fn rule(count: usize) -> &'static [(f64, f64)] {
    static RULES: [OnceLock<Vec<(f64, f64)>>; MOST_NODES] = [const { OnceLock::new() }; MOST_NODES];
    RULES[count - 1].get_or_init(|| (0..count).map(|place| node(count, place)).collect())
}

/// A root of Legendre's polynomial, by Newton's method from the root of its cosine approximation.
fn node(count: usize, place: usize) -> (f64, f64) {
    /// The start has two digits, and each step doubles them.
    const STEPS: usize = 6;
    let n = count as f64;
    let (mut x, mut slope) =
        ((std::f64::consts::PI * (place as f64 + 0.75) / (n + 0.5)).cos(), 0.0);
    for _ in 0..STEPS {
        let (mut before, mut value) = (1.0, x);
        for k in (1..count).map(|k| k as f64) {
            (before, value) = (value, ((2.0 * k + 1.0) * x * value - k * before) / (k + 1.0));
        }
        slope = n * (before - x * value) / ((1.0 - x) * (1.0 + x));
        x -= value / slope;
    }
    ((1.0 - x) / 2.0, ((1.0 - x) * (1.0 + x) * slope * slope).recip())
}
