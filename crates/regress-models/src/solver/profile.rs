//! Maxima under constraints, and profile-likelihood intervals.

use regress_inference::Interval;
use regress_linalg::{Extended, add_scaled, inner_product};

use super::newton::Evaluate;
use super::{Objective, Search, Stop, Sweep};
use crate::Error;

/// The greatest value among the points that agree with `start` in some combinations of the
/// coefficients of every equation, or NaN if it was not found.
pub(crate) fn constrained_maximum(
    sweep: &Sweep<'_>,
    objective: Objective<'_>,
    (start, equations): (Vec<Extended>, usize),
    contrasts: &[Vec<(usize, f64)>],
) -> Result<f64, Error> {
    /// A decrement that leaves the value as it is, even if some parameter is still drifting away.
    const SETTLED: f64 = 1e-10;
    let mut selectors = Vec::new();
    for (equation, contrast) in (0..equations)
        .flat_map(|equation| contrasts.iter().map(move |contrast| (equation, contrast)))
    {
        let mut selector = vec![Extended::default(); start.len()];
        contrast.iter().for_each(|&(column, factor)| {
            selector[equation * sweep.problem.origin.width() + column] = factor.into()
        });
        selectors.push(selector);
    }
    let evaluate = |point: &[Extended], request| objective(sweep, point, request);
    let Some(mut search) =
        Search::new(&evaluate, start, None)?.map(|search| search.constrained(selectors))
    else {
        return Ok(f64::NAN);
    };
    Ok(if search.finish(&evaluate, SETTLED)? == Stop::Failed {
        f64::NAN
    } else {
        search.next_value()
    })
}

/// The values of one parameter at which the objective, maximized over the others, has fallen by
/// `fall` from the maximum that `best` found. An end that cannot be reached is NaN.
pub(crate) fn profile_interval(
    sweep: &Sweep<'_>,
    objective: Objective<'_>,
    best: &Search,
    parameter: usize,
    fall: f64,
) -> Result<Interval, Error> {
    let selector = best.curvature.basis.selector(parameter);
    let end = |side| {
        end(
            &|point, request| objective(sweep, point, request),
            best,
            &selector,
            side,
            (2.0 * fall).sqrt(),
        )
    };
    Ok(Interval { lower: end(-1.0)?, upper: end(1.0)? })
}

/// One end, by maxima under the constraint that `selector` picks out.
fn end(
    evaluate: Evaluate<'_>,
    best: &Search,
    selector: &[Extended],
    side: f64,
    target: f64,
) -> Result<f64, Error> {
    const SETTLED: f64 = 1e-12;

    let (mut point, mut reached) = (best.next_point(), 0.0);
    let centre = inner_product(selector, &point);
    // The other parameters follow this one along the ridge of the latest quadratic model.
    let mut ridge = best.curvature.basis.solve(selector);
    let first = target * inner_product(selector, &ridge).sqrt();
    let distance = profile_end([first, f64::INFINITY], target, |next| {
        let mut start = point.clone();
        add_scaled(&mut start, side * (next - reached) / inner_product(selector, &ridge), &ridge);
        let mut search = Search::new(evaluate, start, None)?
            .map(|search| search.constrained(vec![selector.to_vec()]));
        let stop = search.as_mut().map(|search| search.finish(evaluate, 0.0)).transpose()?;
        // The value has settled even where some other parameter is still drifting away.
        let Some(search) = search.filter(|search| {
            stop == Some(Stop::Converged) || search.decrement < SETTLED * target * target
        }) else {
            return Ok(None);
        };
        (point, reached, ridge) =
            (search.next_point(), next, search.curvature.basis.solve(selector));
        let root = (2.0 * (best.next_value() - search.next_value())).max(0.0).sqrt();
        // At a constrained maximum the gradient is a multiple of the selector: the profile's slope.
        let slope =
            -side * inner_product(&search.at.gradient, &ridge) / inner_product(selector, &ridge);
        Ok(Some([root, slope]))
    })?;
    Ok(centre + side * distance)
}

/// The distance from an estimate at which the root √(2·fall) of a profile reaches a target, by
/// Newton's method, since that root is nearly linear. It is at most a limit, and NaN if none is found.
///
/// `profile` gives the root at a distance and the slope of the fall there, unless it fails.
pub(crate) fn profile_end(
    [first, limit]: [f64; 2],
    target: f64,
    mut profile: impl FnMut(f64) -> Result<Option<[f64; 2]>, Error>,
) -> Result<f64, Error> {
    const MOST_STEPS: usize = 100;
    /// The relative error in the root from which one more step leaves only rounding.
    const CLOSE: f64 = 1e-6;

    // The latest distance that was reached, the next to try, and a bracket for the end.
    let (mut reached, mut next) = (0.0, first);
    let (mut inside, mut outside) = (0.0, f64::INFINITY);
    for _ in 0..MOST_STEPS {
        next = next.min(limit);
        let Some([root, slope]) = profile(next)? else {
            next = reached + (next - reached) / 4.0;
            continue;
        };
        if next == limit && root < target {
            return Ok(limit);
        }
        (reached, next) = (next, next + (target - root) * root / slope);
        if (root - target).abs() <= CLOSE * target {
            return Ok(if (next - reached).abs() < 1e-3 * reached { next } else { reached });
        }
        *(if root < target { &mut inside } else { &mut outside }) = reached;
        if !(inside < next && next < outside.min(4.0 * reached)) {
            next = if outside.is_finite() { f64::midpoint(inside, outside) } else { 4.0 * reached };
        }
    }
    Ok(f64::NAN)
}
