//! The two commonest models as vector loops. They agree with [`Kernel::row`](super::kernel::Kernel::row).
//!
//! Each returns false if a row is beyond the range of the vector `exp`, and the caller then takes
//! the block row by row.

use regress_linalg::vector::{exp, ln_1p, sum, vectorized};

use super::kernel::entropy;
use crate::solver::Derivatives;

/// Fills a block in three short loops, which the processor overlaps better than one long one: an
/// exponential of η, then ln(1 + x) of something, then the value, the score and the curvature.
#[inline(always)]
fn fill(
    (responses, predictors): (&[f64], &[f64]),
    out: &mut Derivatives,
    exponent: impl Fn(f64) -> f64,
    excess: impl Fn(f64, f64) -> f64,
    finish: impl Fn([f64; 4]) -> [f64; 3],
) -> bool {
    let Derivatives { values, scores, curvatures } = out;
    vectorized(
        #[inline(always)]
        || {
            for (power, &eta) in curvatures.iter_mut().zip(predictors) {
                *power = exp(exponent(eta));
            }
            for ((logarithm, &power), &y) in values.iter_mut().zip(&*curvatures).zip(responses) {
                *logarithm = ln_1p(excess(y, power));
            }
            let outputs = values.iter_mut().zip(scores).zip(curvatures);
            for (((value, score), curvature), (&y, &eta)) in
                outputs.zip(responses.iter().zip(predictors))
            {
                [*value, *score, *curvature] = finish([y, eta, *curvature, *value]);
            }
            sum(values).is_finite()
        },
    )
}

pub(super) fn logit(responses: &[f64], predictors: &[f64], out: &mut Derivatives) -> bool {
    let is_done = fill(
        (responses, predictors),
        out,
        |eta| -eta.abs(),
        |_, small| small,
        #[inline(always)]
        |[y, eta, small, logarithm]| {
            let likelier = 1.0 / (1.0 + small);
            let rarer = small * likelier;
            // The share of the response that is on the unlikely side.
            let against = if eta < 0.0 { y } else { 1.0 - y };
            let pull = against * likelier - (1.0 - against) * rarer;
            [
                -against * eta.abs() - logarithm,
                if eta < 0.0 { pull } else { -pull },
                rarer * likelier,
            ]
        },
    );
    if responses.iter().fold(false, |any, &y| any | (y > 0.0) & (y < 1.0)) {
        out.values.iter_mut().zip(responses).for_each(|(value, &y)| *value += entropy(y));
    }
    is_done
}

pub(super) fn poisson(responses: &[f64], predictors: &[f64], out: &mut Derivatives) -> bool {
    fill(
        (responses, predictors),
        out,
        |eta| eta,
        |y, mean| if y > 0.0 { (y - mean) / mean } else { 0.0 },
        |[y, _, mean, log_ratio]| [(y - mean) - y * log_ratio, y - mean, mean],
    )
}
