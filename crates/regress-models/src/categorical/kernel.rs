//! Log-probabilities and their derivatives in the margins, as vector loops.
//!
//! No probability is formed before its logarithm, so a row far in a tail keeps its likelihood.

use std::array::from_fn;

use regress_inference::log_normal_tail_inline;
use regress_linalg::vector::{exp_or_zero, ln_1p, vectorized};

use super::structure::{Slots, Terms};

/// A function of some columns, row by row.
#[inline(always)]
pub(super) fn combined<const N: usize>(
    columns: [&[f64]; N],
    function: impl Fn([f64; N]) -> f64,
) -> Vec<f64> {
    let [column] = each(
        columns,
        #[inline(always)]
        |values| [function(values)],
    );
    column
}

/// The same with several results. Short loops of these overlap better than one long one.
#[inline(always)]
fn each<const N: usize, const M: usize>(
    columns: [&[f64]; N],
    function: impl Fn([f64; N]) -> [f64; M],
) -> [Vec<f64>; M] {
    let rows = columns[0].len();
    let mut results: [Vec<f64>; M] = from_fn(|_| vec![0.0; rows]);
    vectorized(
        #[inline(always)]
        || {
            let (columns, mut results) = (
                columns.map(|column| &column[..rows]),
                results.each_mut().map(|result| &mut result[..rows]),
            );
            for row in 0..rows {
                let values = function(from_fn(
                    #[inline(always)]
                    |place| columns[place][row],
                ));
                for (result, value) in results.iter_mut().zip(values) {
                    result[row] = value;
                }
            }
        },
    );
    results
}

/// P = 1 / (1 + Σ exp(−margin)), with every term divided by the largest.
pub(super) fn multinomial(mut margins: Slots) -> Terms {
    let rows = margins[0].len();
    let (mut least, mut others) = (vec![0.0; rows], vec![0.0; rows]);
    vectorized(
        #[inline(always)]
        || {
            for column in &margins {
                for (least, &margin) in least.iter_mut().zip(column) {
                    *least = if margin < *least { margin } else { *least };
                }
            }
            for column in &mut margins {
                for ((entry, least), others) in column.iter_mut().zip(&least).zip(&mut others) {
                    *entry = exp_or_zero(least - *entry);
                    *others += *entry;
                }
            }
        },
    );
    let own = combined(
        [&least],
        #[inline(always)]
        |[least]| exp_or_zero(least),
    );
    let values = combined(
        [&least, &own, &others],
        #[inline(always)]
        |[least, own, others]| least - ln_1p((own - 1.0) + others),
    );
    let [share, own, rest] = each(
        [&own, &others],
        #[inline(always)]
        |[own, others]| {
            let share = (own + others).recip();
            [share, own * share, others * share]
        },
    );
    for column in &mut margins {
        column.iter_mut().zip(&share).for_each(|(entry, share)| *entry *= share);
    }
    Terms { values, pulls: margins, details: vec![own, rest] }
}

/// For the logistic F, P = F(u) − F(−v) = F(u)·F(v)·(1 − exp(−u − v)), in which nothing cancels.
pub(super) fn logit(upper: &[f64], lower: &[f64]) -> Terms {
    let [small_u, small_v] = [upper, lower].map(|margins| {
        combined(
            [margins],
            #[inline(always)]
            |[margin]| exp_or_zero(-margin.abs()),
        )
    });
    let decay = combined(
        [upper, lower],
        #[inline(always)]
        |[u, v]| exp_or_zero(-u - v),
    );
    let values = combined(
        [upper, lower, &small_u, &small_v, &decay],
        #[inline(always)]
        |[u, v, small_u, small_v, decay]| {
            let excess = small_u + small_v + small_u * small_v;
            let logarithm =
                if decay < 1.0 { ln_1p((excess + decay) / (1.0 - decay)) } else { f64::NAN };
            (if u < 0.0 { u } else { 0.0 }) + (if v < 0.0 { v } else { 0.0 }) - logarithm
        },
    );
    let [up, down, upper, mixed, lower] = each(
        [upper, lower, &small_u, &small_v, &decay],
        #[inline(always)]
        |[u, v, small_u, small_v, decay]| {
            let (share_u, share_v, odds) =
                ((1.0 + small_u).recip(), (1.0 + small_v).recip(), decay / (1.0 - decay));
            let mixed = odds * (1.0 + odds);
            [
                odds + if u < 0.0 { share_u } else { small_u * share_u },
                odds + if v < 0.0 { share_v } else { small_v * share_v },
                mixed + small_u * share_u * share_u,
                mixed,
                mixed + small_v * share_v * share_v,
            ]
        },
    );
    Terms { values, pulls: vec![up, down], details: vec![upper, mixed, lower] }
}

/// With a the lesser margin and b the greater, P = Φ(a)·(1 − Φ(−b)/Φ(a)).
pub(super) fn probit(upper: &[f64], lower: &[f64]) -> Terms {
    let [within, near] = each(
        [upper, lower],
        #[inline(always)]
        |[u, v]| log_normal_tail_inline(if u < v { u } else { v }).into(),
    );
    let [beyond, far] = each(
        [upper, lower],
        #[inline(always)]
        |[u, v]| log_normal_tail_inline(if u < v { -v } else { -u }).into(),
    );
    let ratio = combined(
        [&within, &beyond],
        #[inline(always)]
        |[within, beyond]| exp_or_zero(beyond - within),
    );
    let values = combined(
        [&within, &ratio],
        #[inline(always)]
        |[within, ratio]| within + ln_1p(-ratio),
    );
    let [up, down, upper, mixed, lower] = each(
        [upper, lower, &near, &far, &ratio],
        #[inline(always)]
        |[u, v, near, far, ratio]| {
            let share = (1.0 - ratio).recip();
            let (near, far) = (near * share, far * ratio * share);
            let (up, down) = if u < v { (near, far) } else { (far, near) };
            [up, down, up * (up + u), up * down, down * (down + v)]
        },
    );
    Terms { values, pulls: vec![up, down], details: vec![upper, mixed, lower] }
}

#[cfg(test)]
mod tests {
    use super::super::structure::{Kind, NO_MARGIN, Structure};

    #[test]
    fn derivatives_match_finite_differences_even_far_in_the_tails() {
        const STEP: f64 = 1e-5;
        for kind in [Kind::Multinomial, Kind::OrderedLogit, Kind::OrderedProbit] {
            for margins in [
                [0.3, 0.9],
                [2.0, -1.5],
                [-30.0, 31.0],
                [800.5, -800.0],
                [NO_MARGIN, -2.0],
                [9.0, NO_MARGIN],
            ] {
                let at = |slot: usize, step: f64| {
                    let mut margins = margins.map(|margin| vec![margin]);
                    margins[slot][0] += step;
                    Structure { kind, categories: 3 }.terms(margins.into())
                };
                let check = |found: f64, change: f64| {
                    let expected = change / (2.0 * STEP);
                    assert!(
                        (found - expected).abs() < 1e-5 * (1.0 + expected.abs()),
                        "{kind:?} at {margins:?}: {found}, expected {expected}"
                    );
                };
                let centre = at(0, 0.0);
                for slot in 0..2 {
                    let (below, above) = (at(slot, -STEP), at(slot, STEP));
                    check(centre.pulls[slot][0], above.values[0] - below.values[0]);
                    for other in (0..2).filter(|_| kind != Kind::Multinomial) {
                        check(
                            centre.details[slot + other][0],
                            below.pulls[other][0] - above.pulls[other][0],
                        );
                    }
                }
            }
        }
    }
}
