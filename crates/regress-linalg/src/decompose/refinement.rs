//! Replacing nearly dependent columns by their residuals on the earlier ones.

use std::collections::BTreeMap;

use super::Factors;
use crate::kernel::vector::add_multiple;
use crate::kernel::vectorized;
use crate::{Block, Error, Extended, Indicator, Layout, Precision, Values};

/// A change of basis that keeps the span of every run of leading columns. The relations in it need
/// only be close: what they leave is summed, and solved for, like any other column.
pub(crate) struct Refinement {
    original: Layout,
    original_shifts: Vec<f64>,
    /// For each replaced column, the combination of shifted columns that replaces it.
    relations: BTreeMap<usize, Vec<Extended>>,
    /// The layout afterwards, in which replaced columns are dense.
    pub(crate) layout: Layout,
    /// The shifts afterwards, which are zero for replaced columns.
    pub(super) shifts: Vec<f64>,
}

impl Refinement {
    /// Extends an earlier refinement to replace `columns` by their latest residuals.
    pub(super) fn new(
        original: &Layout,
        original_shifts: &[f64],
        earlier: Option<Self>,
        columns: &[usize],
        factors: &Factors,
    ) -> Self {
        let mut relations = earlier.map(|earlier| earlier.relations).unwrap_or_default();
        relations
            .extend(columns.iter().map(|&column| (column, factors.relations.row(column).to_vec())));

        let (mut layout, mut shifts) = (original.clone(), original_shifts.to_vec());
        for &column in relations.keys() {
            shifts[column] = 0.0;
            if let Err(place) = layout.dense.binary_search(&column) {
                layout.dense.insert(place, column);
            }
        }
        Self {
            original: original.clone(),
            original_shifts: original_shifts.to_vec(),
            relations,
            layout,
            shifts,
        }
    }

    /// Restates a combination of refined columns in terms of the original ones. `whole` starts as a
    /// copy of `refined`.
    pub(super) fn expand(&self, refined: &[Extended], whole: &mut [Extended]) {
        vectorized(
            #[inline(always)]
            || {
                for (&column, relation) in self.relations.range(..refined.len()) {
                    add_multiple(&mut whole[..column], refined[column], relation);
                }
            },
        );
    }

    /// Makes the replacements in a block of the original layout.
    pub(crate) fn apply<'a>(&self, block: &'a Block<'_>) -> Result<Block<'a>, Error> {
        self.original.check(block)?;
        let dense =
            self.layout.dense.iter().filter_map(|column| match self.relations.get(column) {
                Some(relation) => Some(block.combine(
                    &self.original,
                    &self.original_shifts,
                    relation,
                    Precision::Extended,
                )),
                None => Some(block.dense[self.original.dense_place(*column)?].borrowed()),
            });
        let unless_replaced = |&column: &u32| {
            if self.relations.contains_key(&(column as usize)) { Indicator::ABSENT } else { column }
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
}
