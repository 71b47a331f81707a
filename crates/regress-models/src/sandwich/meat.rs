//! The covariance of the sum of the scores, for rows that are independent or are a series.

use std::collections::VecDeque;

use regress_data::Source;
use regress_linalg::Gram;
use regress_linalg::vector::vectorized;

use crate::{Error, Examined, Fit, Fitted};

/// 1 − leverage is rounding below this, and the row's residual is then rounding too.
pub const LEVERAGE_ONE: f64 = 1e-10;

/// Σ uu′ / (1 − leverage)^power.
pub(super) fn independent<T: Fitted>(
    fit: &Fit<T>,
    data: &dyn Source,
    power: i32,
) -> Result<Vec<Vec<f64>>, Error> {
    let of_block = |examined: Examined<'_>| {
        let frequencies = examined.rows.frequencies();
        let [scores] = &examined.scores.scores[..] else {
            return Ok(Gram::of(
                &examined.whitened_scores()?,
                factors(&examined, None, power)?.as_deref().or(frequencies),
            ));
        };
        // With one score for each row, it can be a weight.
        let columns = examined.whitened(0)?;
        let factors = factors(&examined, Some(&columns), power)?;
        let weight = |(row, score): (usize, &f64)| {
            score * score * factors.as_deref().or(frequencies).map_or(1.0, |factors| factors[row])
        };
        Ok(Gram::of(&columns, Some(&scores.iter().enumerate().map(weight).collect::<Vec<_>>())))
    };
    let mut total = Gram::default();
    fit.examine(data, of_block, |more| Ok(total.merge(&more)?))?;
    Ok(total.into_rows())
}

/// Each row's frequency over (1 − leverage)^power, unless the power is zero.
fn factors(
    examined: &Examined<'_>,
    whitened: Option<&[Vec<f64>]>,
    power: i32,
) -> Result<Option<Vec<f64>>, Error> {
    if power == 0 {
        return Ok(None);
    }
    let mean = examined.scores.mean.as_ref().ok_or(Error::Unsupported(
        "HC2 and HC3 need leverages, which only linear and generalized linear models have\n  help: use HC1",
    ))?;
    let own = if whitened.is_none() { examined.whitened(0)? } else { Vec::new() };
    let mut factors = vec![0.0; examined.rows.block.rows];
    vectorized(
        #[inline(always)]
        || {
            for column in whitened.unwrap_or(&own) {
                factors.iter_mut().zip(column).for_each(|(sum, value)| *sum += value * value);
            }
        },
    );
    for (row, factor) in factors.iter_mut().enumerate() {
        let room =
            1.0 - *factor * mean.root_weights.as_ref().map_or(1.0, |roots| roots[row] * roots[row]);
        if room < LEVERAGE_ONE {
            return Err(Error::LeverageOne { place: examined.rows.place(row) });
        }
        *factor = examined.rows.frequencies().map_or(1.0, |counts| counts[row])
            / if power == 1 { room } else { room * room };
    }
    Ok(Some(factors))
}

/// Σ (1 − |s − t| / (lags + 1))·uₛuₜ′ over the rows up to `lags` apart. Two rows share that many of
/// the windows of lags + 1 rows, so it is the mean square of the windows' sums, whatever the lag.
pub(super) fn serial<T: Fitted>(
    fit: &Fit<T>,
    data: &dyn Source,
    lags: usize,
) -> Result<Vec<Vec<f64>>, Error> {
    let size = fit.information()?.basis.rank();
    let (mut windows, mut total) =
        (vec![(0.0, VecDeque::from(vec![0.0; lags + 1])); size], Gram::default());
    let mut slide = |mut columns: Vec<Vec<f64>>| {
        for (column, (sum, window)) in columns.iter_mut().zip(&mut windows) {
            for value in column {
                *sum += *value - window.pop_front().unwrap_or(0.0);
                window.push_back(std::mem::replace(value, *sum));
            }
        }
        Ok(total.merge(&Gram::of(&columns, None))?)
    };
    fit.examine(data, |examined| examined.whitened_scores(), &mut slide)?;
    slide(vec![vec![0.0; lags]; size])?;
    let mut meat = total.into_rows();
    meat.iter_mut().flatten().for_each(|entry| *entry /= lags as f64 + 1.0);
    Ok(meat)
}
