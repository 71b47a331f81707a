//! The LDL′ factorization in extended precision, and the rank decision.

use super::{Columns, Factors, Pass, Refinement};
use crate::kernel::vector::{add_multiple, dot};
use crate::kernel::vectorized;
use crate::triangle::Triangle;
use crate::{CrossProducts, Extended};

/// The error of an extended cross-product, relative to the two columns' norms, with a margin.
const SUM_ERROR: f64 = 1e-29;

/// A residual sum of squares with a larger relative error than this is refined.
const ACCURATE: f64 = 1e-14;

/// One with a larger relative error than this is too rough to orthogonalize later columns with.
const USABLE: f64 = 1e-2;

/// Computed columns are good to 10⁻³², so a residual below this share of its terms has fewer than
/// five digits of its own. It counts as zero.
const UNRESOLVABLE: f64 = 1e-27;

/// A residual within this factor of the rounding that computed columns inherit may be all rounding.
/// The margin is wide because that rounding is estimated from a few rows.
const DOUBTFUL: f64 = 1e5;

/// Computed columns below this share of a relation's terms play no part in it.
const NEGLIGIBLE: f64 = 1e-3;

/// The columns that need another pass.
#[derive(Default)]
pub(crate) struct Unsettled {
    /// Those to replace by their residuals.
    pub(super) columns: Vec<usize>,
    /// Those whose replacement leans on a column that has since been left out.
    pub(super) stale: Vec<usize>,
    /// Whether judging some column takes a perturbed pass.
    pub(super) in_doubt: bool,
}

/// Factors sums, which are of the refined columns if there is a refinement.
///
/// Columns keep their order, so of several dependent columns it is always the last that goes.
pub(super) fn factor(
    columns: &Columns<'_>,
    sums: &CrossProducts,
    refinement: Option<&Refinement>,
    perturbed: Option<&CrossProducts>,
) -> (Factors, Unsettled) {
    let width = sums.width();
    let mut factors = Factors {
        relations: Triangle::zeros(width),
        squares: Vec::with_capacity(width),
        aliased: Vec::with_capacity(width),
    };
    let mut unsettled = Unsettled::default();
    let mut elimination =
        Elimination::new(&sums.products, (0..width).map(|k| sums.scale(k)).collect());
    let mut relation = Vec::with_capacity(width);

    for j in 0..width {
        if columns.excludes(j) {
            elimination.reciprocals.push(Extended::ZERO);
            factors.squares.push(0.0);
            factors.aliased.push(true);
            continue;
        }
        let squares = elimination.eliminate(j, &mut relation);
        let whole = factors.relations.row_mut(j);
        whole.copy_from_slice(&relation);
        if let Some(refinement) = refinement {
            refinement.expand(&relation, whole);
        }

        let error = elimination.error(&relation);
        let terms = columns.terms(whole);
        let is_within = |bound: f64| squares.high + error <= bound * bound;
        let in_doubt = !columns.is_response(j)
            && terms.computed > NEGLIGIBLE * terms.all
            && squares.high <= (DOUBTFUL * Pass::ROUNDING * terms.all.max(terms.computed)).powi(2);
        let rounding = columns.rounding(j, whole);

        // `None` means that this round cannot tell.
        let aliased = if is_within(UNRESOLVABLE * terms.all) {
            Some(true)
        } else if in_doubt {
            // The rounding of t cancels between t, t² and t³, but not between a², a·b and
            // a·(a + b). Perturbing the data shows how much of it reaches the residual.
            perturbed
                .map(|sums| quadratic_form(sums, &relation) > 2.0 * (squares.high.max(0.0) + error))
        } else if !is_within(rounding) {
            Some(false)
        } else if squares.high <= error && !columns.has_extreme_weights {
            Some(true)
        } else {
            // A residual that is small over all rows may still be real in a few of them.
            refinement.and_then(|refinement| refinement.every_row_is_rounding(j))
        };

        let is_stale =
            refinement.is_some_and(|refinement| refinement.leans_on(j, &factors.aliased));
        if is_stale {
            unsettled.stale.push(j);
        } else if aliased.is_none_or(|aliased| !aliased && error > ACCURATE * squares.high) {
            unsettled.columns.push(j);
        }
        unsettled.in_doubt |= in_doubt;
        let kept = !is_stale && aliased == Some(false) && error < USABLE * squares.high;
        elimination.reciprocals.push(if kept { Extended::ONE / squares } else { Extended::ZERO });
        factors.squares.push(squares.high);
        factors.aliased.push(!kept);
    }
    (factors, unsettled)
}

/// L and D of the columns so far.
pub(super) struct Elimination<'a> {
    products: &'a Triangle,
    lower: Triangle,
    /// 1/D, or zero for a column that was left out.
    pub(super) reciprocals: Vec<Extended>,
    /// The norm that each column's rounding errors are in proportion to.
    scales: Vec<f64>,
}

impl<'a> Elimination<'a> {
    pub(super) fn new(products: &'a Triangle, scales: Vec<f64>) -> Self {
        let width = scales.len();
        Self {
            products,
            lower: Triangle::zeros(width),
            reciprocals: Vec::with_capacity(width),
            scales,
        }
    }

    /// Regresses column j on the kept columns before it. Returns the residual sum of squares, and
    /// leaves in `relation` the combination of columns that gives the residual.
    pub(super) fn eliminate(&mut self, j: usize, relation: &mut Vec<Extended>) -> Extended {
        relation.clear();
        relation.extend_from_slice(self.products.row(j));
        vectorized(
            #[inline(always)]
            || {
                for k in 0..j {
                    relation[k] = if self.reciprocals[k].high == 0.0 {
                        Extended::ZERO
                    } else {
                        relation[k] - dot(self.lower.row(k), &relation[..k])
                    };
                }
                let row = &mut self.lower.row_mut(j)[..j];
                for ((entry, &product), &reciprocal) in
                    row.iter_mut().zip(&*relation).zip(&self.reciprocals)
                {
                    *entry = product * reciprocal;
                }
                let squares = relation[j] - dot(row, relation);

                relation.fill(Extended::ZERO);
                relation[j] = Extended::ONE;
                for k in (1..=j).rev() {
                    let (earlier, later) = relation.split_at_mut(k);
                    add_multiple(earlier, -later[0], self.lower.row(k));
                }
                squares
            },
        )
    }

    /// A bound on the error of the residual sum of squares of a relation.
    pub(super) fn error(&self, relation: &[Extended]) -> f64 {
        let terms =
            relation.iter().zip(&self.scales).map(|(entry, scale)| entry.high.abs() * scale);
        SUM_ERROR * terms.sum::<f64>().powi(2)
    }
}

/// The sum of squares of a combination of columns.
fn quadratic_form(sums: &CrossProducts, combination: &[Extended]) -> f64 {
    vectorized(
        #[inline(always)]
        || {
            let mut sum = Extended::ZERO;
            for (i, &coefficient) in combination.iter().enumerate() {
                let row = sums.products.row(i);
                sum +=
                    coefficient * (dot(&row[..i], combination) * 2.0.into() + row[i] * coefficient);
            }
            sum.high
        },
    )
}
