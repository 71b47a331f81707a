//! Cholesky's method in `f64`, and the test of whether its result can be trusted.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, Par};

use super::{Columns, Factors, Pass};
use crate::triangle::Triangle;
use crate::{CrossProducts, Layout};

/// Errors of 2·10⁻¹⁶ in the sums may grow by this factor and leave twelve digits.
const MOST_AMPLIFICATION: f64 = 4e3;

/// L⁻¹, where LL′ has the given lower triangle, or `None` if that is not positive definite.
pub(crate) fn inverse_cholesky(
    width: usize,
    entry: impl Fn(usize, usize) -> f64,
) -> Option<Mat<f64>> {
    let mut lower = Mat::from_fn(width, width, |i, j| if j <= i { entry(i, j) } else { 0.0 });
    // One thread, so that the result does not depend on how many there are.
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(width, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut scratch);
    cholesky_in_place(lower.as_mut(), Default::default(), Par::Seq, stack, Default::default())
        .ok()?;
    let mut inverse = Mat::zeros(width, width);
    invert_lower_triangular(inverse.as_mut(), lower.as_ref(), Par::Seq);
    Some(inverse)
}

/// The same for the products of some columns, each divided by a scale.
fn scaled_inverse(products: &Triangle, columns: &[(usize, f64)]) -> Option<Mat<f64>> {
    let entry = |i: usize, j: usize| {
        products.at(columns[i].0, columns[j].0).high / (columns[i].1 * columns[j].1)
    };
    columns.iter().all(|&(_, scale)| scale > 0.0).then(|| inverse_cholesky(columns.len(), entry))?
}

/// Factors the sums, or returns `None` if the problem needs extended precision.
pub(super) fn factor(columns: &Columns<'_>, sums: &CrossProducts) -> Option<Factors> {
    cholesky(&sums.products, sums.width(), columns.excluded)
        .filter(|factors| suffices(columns, factors, sums))
}

/// Factors the products of the columns that are not excluded, if those are positive definite.
pub(super) fn cholesky(products: &Triangle, width: usize, excluded: &[bool]) -> Option<Factors> {
    let kept = (0..width).filter(|&column| excluded.get(column) != Some(&true));
    let kept: Vec<_> =
        kept.map(|column| (column, products.at(column, column).high.sqrt())).collect();
    let inverse = scaled_inverse(products, &kept)?;

    let mut factors = Factors {
        relations: Triangle::zeros(width),
        squares: vec![0.0; width],
        aliased: vec![true; width],
    };
    for (j, &(column, scale)) in kept.iter().enumerate() {
        let (relation, length) = (factors.relations.row_mut(column), scale / inverse[(j, j)]);
        for (k, &(earlier, scale)) in kept[..j].iter().enumerate() {
            relation[earlier] = (inverse[(j, k)] * length / scale).into();
        }
        relation[column] = 1.0.into();
        (factors.squares[column], factors.aliased[column]) = (length * length, false);
    }
    Some(factors)
}

/// Whether the first rows are so ill-conditioned that a pass in `f64` is not worth finishing.
///
/// Either answer is safe. Columns that are still constant, and sparse ones, are passed over,
/// because later rows usually set them right. The margin is for data that are sorted.
pub(super) fn is_hopeless(layout: &Layout, first: &CrossProducts) -> bool {
    const HOPELESS: f64 = 1e3 * MOST_AMPLIFICATION;
    let constant = layout.constant.then_some(0);
    let varying = constant
        .into_iter()
        .chain(layout.dense.iter().copied())
        .filter(|&column| first.summed[column] > 0.0);
    let columns: Vec<_> = varying.map(|column| (column, first.summed[column].sqrt())).collect();
    // Factoring takes less time than summing these rows did, but not for only a few of them.
    first.rows > 10 * columns.len()
        && scaled_inverse(&first.products, &columns)
            .is_none_or(|inverse| inverse.norm_max().powi(2) > HOPELESS)
}

/// Whether `f64` gives twelve digits for the columns that are not aliased.
///
/// Rounding errors grow with the inverse of the scaled cross-products. Two views of that inverse
/// are at hand: how far each column cancels against the earlier ones, and each column's variance
/// inflation. The response is among the columns, so a nearly exact fit counts too.
pub(super) fn suffices(columns: &Columns<'_>, factors: &Factors, sums: &CrossProducts) -> bool {
    let mut inflation = vec![0.0; sums.width()];
    for (j, &squares) in factors.squares.iter().enumerate() {
        if factors.aliased[j] {
            continue;
        }
        let (relation, length) = (factors.relations.row(j), squares.sqrt());
        let mut cancellation = 0.0;
        for (k, coefficient) in relation.iter().enumerate() {
            let scale = sums.summed[k].max(sums.products.at(k, k).high);
            let share = (coefficient.high / length).powi(2) * scale;
            cancellation += share;
            inflation[k] += share;
        }
        // A column computed in `f64` is rounded before it is shifted, and centring cannot undo that.
        // A column near the rounding of its terms may be aliased, however well it is conditioned.
        let terms = columns.terms(relation);
        let trusted = cancellation <= MOST_AMPLIFICATION
            && terms.computed <= MOST_AMPLIFICATION * length
            && 2.0 * Pass::ROUNDING * terms.all < length;
        if !trusted {
            return false;
        }
    }
    inflation.iter().all(|&inflation| inflation <= MOST_AMPLIFICATION)
}
