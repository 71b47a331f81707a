//! Cross-products that involve sparse columns: sums by level.
//!
//! These sums run one row at a time, where rounding errors on repeated values pile up instead of
//! cancelling, so they are compensated at either precision. Memory traffic hides most of the cost.

use std::ops::Range;

use super::panel::Panel;
use crate::triangle::Triangle;
use crate::{Block, Extended, Indicator, Precision};

const LANES: usize = 4;

/// A few neighbouring extended numbers, arranged for vector arithmetic.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Group {
    high: [f64; LANES],
    low: [f64; LANES],
}

/// The products of sparse columns with a panel's columns.
#[derive(Default)]
pub(crate) struct Scatter {
    /// For each column of the layout, its products with the panel's columns.
    sums: Vec<Group>,
    /// The panel, row by row.
    transposed: Vec<Group>,
    /// For each indicator, its values times √weight.
    values: Vec<Extended>,
}

impl Scatter {
    /// Adds the rows of a block that the panel holds. Products of two sparse columns go straight
    /// into `sums`, and `nonzero` marks the sparse columns that have a value other than zero.
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        block: &Block<'_>,
        rows: Range<usize>,
        panel: &Panel,
        precision: Precision,
        sums: &mut Triangle,
        nonzero: &mut [bool],
    ) {
        let groups = panel.high.len().div_ceil(LANES);
        self.sums.resize(nonzero.len() * groups, Group::default());
        self.transpose(panel, groups, precision);
        self.values.clear();

        for (place, indicator) in block.sparse.iter().enumerate() {
            let roots =
                panel.high[0].of::<f64>()[..panel.rows].iter().map(|&root| Extended::from(root));
            match &indicator.values {
                None => self.values.extend(roots),
                Some(values) => {
                    for (row, root) in rows.clone().zip(roots) {
                        self.values.push(values.at(row) * root);
                    }
                }
            }
            let columns = &indicator.columns[rows.clone()];
            let values = &self.values[place * panel.rows..];
            let panel_rows = self.transposed.chunks_exact(groups);
            for ((&column, &value), row) in columns.iter().zip(values).zip(panel_rows) {
                if column != Indicator::ABSENT {
                    let column = column as usize;
                    nonzero[column] |= value.high != 0.0;
                    for (sum, group) in self.sums[column * groups..].iter_mut().zip(row) {
                        add_group(sum, value, group, precision);
                    }
                }
            }

            let earlier = block.sparse[..=place].iter().zip(self.values.chunks_exact(panel.rows));
            for (other, other_values) in earlier {
                let counts =
                    block.weights.is_none() && indicator.values.is_none() && other.values.is_none();
                let pairs = columns.iter().zip(&other.columns[rows.clone()]);
                for ((&i, &j), (&a, &b)) in pairs.zip(values.iter().zip(other_values)) {
                    if i.max(j) != Indicator::ABSENT {
                        let sum = sums.at_mut(i as usize, j as usize);
                        if counts {
                            sum.high += 1.0;
                        } else {
                            *sum = add_product(*sum, a, b, precision);
                        }
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn transpose(&mut self, panel: &Panel, groups: usize, precision: Precision) {
        self.transposed.resize(panel.rows * groups, Group::default());
        for column in 0..panel.high.len() {
            let (group, lane) = (column / LANES, column % LANES);
            for (row, &value) in
                self.transposed.chunks_exact_mut(groups).zip(panel.high[column].of())
            {
                row[group].high[lane] = value;
            }
            if precision == Precision::Extended {
                for (row, &value) in
                    self.transposed.chunks_exact_mut(groups).zip(panel.low[column].of())
                {
                    row[group].low[lane] = value;
                }
            }
        }
    }

    /// Moves the sums into a triangle. `positions` maps the panel's columns to the triangle's.
    pub(crate) fn drain_into(
        &mut self,
        sums: &mut Triangle,
        panel_width: usize,
        positions: impl Iterator<Item = (usize, usize)> + Clone,
    ) {
        for (column, groups) in self.sums.chunks_exact(panel_width.div_ceil(LANES)).enumerate() {
            for (place, position) in positions.clone() {
                let (group, lane) = (&groups[place / LANES], place % LANES);
                *sums.at_mut(column, position) +=
                    Extended::exact_sum(group.high[lane], group.low[lane]);
            }
        }
        self.sums.clear();
    }
}

#[inline(always)]
fn add_group(sum: &mut Group, value: Extended, group: &Group, precision: Precision) {
    let mut next = *sum;
    let mut add = |precision| {
        for lane in 0..LANES {
            let (old, other) = (
                Extended::new(sum.high[lane], sum.low[lane]),
                Extended::new(group.high[lane], group.low[lane]),
            );
            Extended { high: next.high[lane], low: next.low[lane] } =
                add_product(old, value, other, precision);
        }
    };
    // Deciding outside the loop over lanes lets that loop become vector instructions.
    match precision {
        Precision::Standard => add(Precision::Standard),
        Precision::Extended => add(Precision::Extended),
    }
    *sum = next;
}

/// sum + a·b. In standard precision the product is rounded, and the result is not normalized.
#[inline(always)]
fn add_product(sum: Extended, a: Extended, b: Extended, precision: Precision) -> Extended {
    match precision {
        Precision::Extended => sum + a * b,
        Precision::Standard => {
            let next = Extended::exact_sum(sum.high, a.high * b.high);
            Extended::new(next.high, sum.low + next.low)
        }
    }
}
