//! Special functions that likelihoods need with their derivatives.

/// δ(x) = ln Γ(x) − (x − ½)·ln x + x − ½·ln 2π for x > 0, and its first two derivatives.
///
/// Written with δ, differences of log-gammas do not cancel, however large their arguments are.
pub fn stirling_error(x: f64) -> [f64; 3] {
    /// From here on, the series below is exact.
    const LARGE: f64 = 16.0;
    /// B₂ₖ / (2k·(2k − 1)), the coefficient of x^(1 − 2k).
    const SERIES: [f64; 6] =
        [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360_360.0];
    if x.is_nan() || x <= 0.0 {
        return [f64::NAN; 3];
    }
    let ([mut value, mut slope, mut curve], mut x) = ([0.0; 3], x);
    // Γ(x + 1) = x·Γ(x) gives δ(x) = δ(x + 1) + (x + ½)·ln(1 + 1/x) − 1.
    while x < LARGE {
        let (logarithm, product) = (x.recip().ln_1p(), x * (x + 1.0));
        value += (x + 0.5) * logarithm - 1.0;
        slope += logarithm - (x + 0.5) / product;
        curve += 0.5 / (product * product);
        x += 1.0;
    }
    let (inverse, mut power) = (x.recip(), x.recip());
    for (coefficient, order) in SERIES.into_iter().zip([1.0, 3.0, 5.0, 7.0, 9.0, 11.0]) {
        value += coefficient * power;
        slope -= coefficient * power * order * inverse;
        curve += coefficient * power * order * (order + 1.0) * inverse * inverse;
        power *= inverse * inverse;
    }
    [value, slope, curve]
}
