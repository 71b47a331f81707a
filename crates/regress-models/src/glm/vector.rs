//! The two commonest models as vector loops. They agree with [`Kernel::row`](super::kernel::Kernel::row).
//!
//! Each returns false if a row is beyond the range of the vector `exp`, and the caller then takes
//! the block row by row.

use regress_linalg::vector::{exp, ln_1p, sum, vectorized};

use super::kernel::entropy;
use crate::solver::Derivatives;

/// Runs `row(y, η)`, which gives a value, a score and a curvature, over a block.
#[inline(always)]
fn fill(
    responses: &[f64],
    predictors: &[f64],
    out: &mut Derivatives,
    row: impl Fn(f64, f64) -> [f64; 3],
) -> bool {
    vectorized(
        #[inline(always)]
        || {
            let outputs = out.values.iter_mut().zip(&mut out.scores).zip(&mut out.curvatures);
            for (((value, score), curvature), (&y, &eta)) in
                outputs.zip(responses.iter().zip(predictors))
            {
                [*value, *score, *curvature] = row(y, eta);
            }
            sum(&out.values).is_finite()
        },
    )
}

pub(super) fn logit(responses: &[f64], predictors: &[f64], out: &mut Derivatives) -> bool {
    let is_done = fill(
        responses,
        predictors,
        out,
        #[inline(always)]
        |y, eta| {
            let small = exp(-eta.abs());
            let likelier = 1.0 / (1.0 + small);
            let rarer = small * likelier;
            // The share of the response that is on the unlikely side.
            let against = if eta < 0.0 { y } else { 1.0 - y };
            let pull = against * likelier - (1.0 - against) * rarer;
            [
                -against * eta.abs() - ln_1p(small),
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
        responses,
        predictors,
        out,
        #[inline(always)]
        |y, eta| {
            let mean = exp(eta);
            let error = y - mean;
            [error - y * ln_1p(if y > 0.0 { error / mean } else { 0.0 }), error, mean]
        },
    )
}
