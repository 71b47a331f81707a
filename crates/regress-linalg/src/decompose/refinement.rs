//! Replacing nearly dependent columns by their residuals on the earlier ones.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use super::extended::Unsettled;
use super::{Columns, Factors, Pass};
use crate::kernel::vector::add_multiple;
use crate::kernel::vectorized;
use crate::{Block, CrossProducts, Error, Extended, Indicator, Layout, Precision, Values};

/// A change of basis that keeps the span of every run of leading columns. The relations in it need
/// only be close: what they leave is summed, and solved for, like any other column.
pub(crate) struct Refinement {
    original: Layout,
    original_shifts: Vec<f64>,
    replacements: BTreeMap<usize, Replacement>,
    /// The layout afterwards, in which replaced columns are dense.
    pub(crate) layout: Layout,
    /// The shifts afterwards, which are zero for replaced columns.
    pub(crate) shifts: Vec<f64>,
}

struct Replacement {
    /// The combination of shifted columns that takes the column's place.
    relation: Vec<Extended>,
    /// What rounding may leave of it in a typical row.
    rounding: f64,
    /// Whether a row has been seen to leave more than rounding can.
    is_real: AtomicBool,
}

impl Refinement {
    /// Extends an earlier refinement to replace the unsettled columns by their latest residuals.
    pub(super) fn new(
        columns: &Columns<'_>,
        sums: &CrossProducts,
        earlier: Option<Self>,
        unsettled: &Unsettled,
        factors: &Factors,
    ) -> Self {
        let mut replacements = earlier.map(|earlier| earlier.replacements).unwrap_or_default();
        replacements.retain(|column, _| !unsettled.stale.contains(column));
        replacements.extend(unsettled.columns.iter().map(|&column| {
            let relation = factors.relations.row(column).to_vec();
            let rounding = columns.rounding(column, &relation) / sums.total_weight().sqrt();
            (column, Replacement { relation, rounding, is_real: AtomicBool::new(false) })
        }));

        let (mut layout, mut shifts) = (columns.layout.clone(), sums.shifts.clone());
        for &column in replacements.keys() {
            shifts[column] = 0.0;
            if let Err(place) = layout.dense.binary_search(&column) {
                layout.dense.insert(place, column);
            }
        }
        Self {
            original: columns.layout.clone(),
            original_shifts: sums.shifts.clone(),
            replacements,
            layout,
            shifts,
        }
    }

    /// Whether a column's replacement uses one of the columns marked in `left_out`.
    pub(super) fn leans_on(&self, column: usize, left_out: &[bool]) -> bool {
        let relation =
            self.replacements.get(&column).map_or(&[][..], |replacement| &replacement.relation);
        relation
            .iter()
            .zip(left_out)
            .any(|(coefficient, &left_out)| left_out && coefficient.high != 0.0)
    }

    /// Whether a column's residual was within rounding in each row, if it is a replaced column.
    pub(super) fn every_row_is_rounding(&self, column: usize) -> Option<bool> {
        Some(!self.replacements.get(&column)?.is_real.load(Ordering::Relaxed))
    }

    /// Restates a combination of refined columns in terms of the original ones. `whole` starts as a
    /// copy of `refined`.
    pub(super) fn expand(&self, refined: &[Extended], whole: &mut [Extended]) {
        vectorized(
            #[inline(always)]
            || {
                for (&column, replacement) in self.replacements.range(..refined.len()) {
                    add_multiple(&mut whole[..column], refined[column], &replacement.relation);
                }
            },
        );
    }

    /// Makes the replacements in a block of the original layout. With `inspect`, it also notes the
    /// residuals that are more than rounding.
    pub(crate) fn apply<'a>(
        &self,
        block: &'a Block<'_>,
        inspect: bool,
    ) -> Result<Block<'a>, Error> {
        self.original.check(block)?;
        let dense =
            self.layout.dense.iter().filter_map(|column| match self.replacements.get(column) {
                Some(replacement) => Some(self.residuals(block, replacement, inspect)),
                None => Some(block.dense[self.original.dense_place(*column)?].borrowed()),
            });
        let unless_replaced = |&column: &u32| {
            if self.replacements.contains_key(&(column as usize)) {
                Indicator::ABSENT
            } else {
                column
            }
        };
        let sparse = block.sparse.iter().map(|indicator| Indicator {
            columns: indicator.columns.iter().map(unless_replaced).collect(),
            values: indicator.values.as_ref().map(Values::borrowed),
        });
        Ok(Block {
            rows: block.rows,
            dense: dense.collect(),
            sparse: sparse.collect(),
            weights: block.weights,
        })
    }

    fn residuals(
        &self,
        block: &Block<'_>,
        replacement: &Replacement,
        inspect: bool,
    ) -> Values<'static> {
        /// The relation is fitted to rounded rows, which spreads their errors a little.
        const SPREAD: f64 = 4.0;
        let Replacement { relation, rounding, is_real } = replacement;
        let residuals =
            block.combine(&self.original, &self.original_shifts, relation, Precision::Extended);
        let is_beyond_rounding = |(row, residual): (usize, &f64)| {
            residual.abs() > SPREAD * rounding
                && block.weights.is_none_or(|weights| weights[row] > 0.0)
                && residual.abs()
                    > SPREAD * Pass::ROUNDING * block.term_sizes(&self.original, relation, row)
        };
        if inspect
            && !is_real.load(Ordering::Relaxed)
            && residuals.rounded().iter().enumerate().any(is_beyond_rounding)
        {
            is_real.store(true, Ordering::Relaxed);
        }
        residuals
    }
}
