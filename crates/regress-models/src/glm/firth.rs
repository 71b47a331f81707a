//! Firth's correction: the likelihood times Jeffreys's prior, det(X′WX)^½.
//!
//! Under a canonical link it removes the leading bias of the estimates, and keeps them finite when
//! the data are separated (Firth 1993; Heinze and Schemper 2002).

use regress_linalg::Extended;

use super::Link;
use super::kernel::Information;
use super::maximize::Likelihood;
use crate::Error;
use crate::solver::{Evaluation, Quality, Request, Sweep};

/// The penalized log-likelihood. It takes two passes: one for X′WX, and one for the leverages.
pub(super) fn penalized(
    likelihood: &Likelihood<'_>,
    sweep: &Sweep<'_>,
    point: &[Extended],
    request: Request,
) -> Result<Option<Evaluation>, Error> {
    let (kernel, problem) = (likelihood.kernel, likelihood.problem);
    // A model with fewer terms keeps the penalty of the whole, so that the two can be compared.
    let whole = sweep.including(&problem.aliased);
    let plain = likelihood.plain(&whole, point, Request::CURVATURE, Information::Expected)?;
    let Some(information) =
        plain.and_then(|plain| plain.curvature).filter(|found| found.quality == Quality::Exact)
    else {
        return Ok(None);
    };
    let penalty = information.basis.log_determinant() / 2.0;

    let request = Request { floor: request.floor - penalty, curvature: true };
    let evaluation = sweep.evaluate(point, request, &|rows, predictors, out| {
        kernel.derive(&rows.response, predictors, Information::Expected, out);
        let variances = information.basis.leverage(problem.design.layout(), &rows.block)?;
        for (row, (variance, &predictor)) in variances.into_iter().zip(predictors).enumerate() {
            // The leverage of one unit of the row's weight, and d ln w / dη.
            let leverage = variance * out.curvatures[row];
            let growth = if kernel.link == Link::Logit { -(predictor / 2.0).tanh() } else { 1.0 };
            out.scores[row] += leverage * growth / 2.0;
            if kernel.link == Link::Logit {
                out.curvatures[row] *= 1.0 + leverage;
            }
        }
        Ok(())
    })?;
    Ok(evaluation.map(|mut evaluation| {
        evaluation.value += penalty;
        evaluation
            .curvature
            .iter_mut()
            .for_each(|curvature| curvature.quality = Quality::Approximate);
        evaluation
    }))
}
