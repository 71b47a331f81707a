//! The distribution of a weighted sum of squares of independent standard normal variables.

/// P(Σ weightⱼ·Zⱼ² < 0), to about twelve digits however small it is.
///
/// It is the integral of M(s) / −s along a vertical line left of zero, where M is the moment
/// generating function. Through the saddle point, nothing in it cancels.
pub fn negative_probability(weights: &[f64]) -> f64 {
    /// The error of the trapezoid rule falls as exp(−5 / step) here.
    const STEP: f64 = 0.1;
    const NEGLIGIBLE: f64 = 1e-17;
    let (least, greatest) =
        weights.iter().fold((0.0_f64, 0.0_f64), |(least, greatest), &weight| {
            (least.min(weight), greatest.max(weight))
        });
    if weights.iter().any(|weight| !weight.is_finite()) || least == greatest {
        return f64::NAN;
    }
    if weights.iter().sum::<f64>() < 0.0 {
        return 1.0
            - negative_probability(&weights.iter().map(|weight| -weight).collect::<Vec<_>>());
    }
    if least == 0.0 {
        return 0.0;
    }
    let pulls = |s: f64| weights.iter().map(move |weight| weight / (1.0 - 2.0 * s * weight));
    let (mut left, mut right) = (0.5 / least, 0.0_f64);
    for _ in 0..50 {
        let middle = left.midpoint(right);
        *(if pulls(middle).sum::<f64>() < middle.recip() { &mut left } else { &mut right }) =
            middle;
    }
    let (centre, pulls) = (left.midpoint(right), pulls(left.midpoint(right)).collect::<Vec<_>>());
    let width =
        (2.0 * pulls.iter().map(|pull| pull * pull).sum::<f64>() + centre.powi(-2)).sqrt().recip();

    // With t = width·sinh(u), the integrand falls exponentially in u.
    let mut sum = 0.5;
    for u in (1..).map(|step| f64::from(step) * STEP) {
        let t = width * u.sinh();
        let parts = pulls.iter().map(|pull| (2.0 * t * pull, 0.5)).chain([(-t / centre, 1.0)]);
        let (log_size, angle) = parts.fold((0.0, 0.0), |(size, angle), (x, power)| {
            (size - power * (x * x).ln_1p() / 2.0, angle + power * x.atan())
        });
        let size = log_size.exp() * u.cosh();
        sum += size * angle.cos();
        if size < NEGLIGIBLE || size.is_nan() {
            break;
        }
    }
    let log_peak =
        -weights.iter().map(|weight| (-2.0 * centre * weight).ln_1p()).sum::<f64>() / 2.0;
    log_peak.exp() * sum * STEP * width / (-centre * std::f64::consts::PI)
}
