//! The cache-sized copy of a block's dense columns that the products are formed from.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

use crate::{Block, Extended, Precision};

/// The most rows in a panel. Seven such columns, which a tile reads, fit the first-level cache.
pub(crate) const PANEL_ROWS: usize = 256;

const LINE: usize = 8;

/// A cache line. Columns start on one, and are padded with zeros to whole vectors.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f64; LINE]);

/// Columns of √weight · (value − shift). Column 0 is √weight itself: the weighted constant.
///
/// Rounding √weight changes a weight in its last bit, for all columns alike, which moves the
/// estimates by about 10⁻¹⁶ of a standard error however ill-conditioned the problem is.
#[derive(Default)]
pub(crate) struct Panel {
    lines: Vec<Line>,
    /// Lines from one column to the next.
    stride: usize,
    /// The number of columns. In extended precision their low parts follow as further columns.
    pub(crate) width: usize,
    pub(crate) rows: usize,
}

impl Panel {
    /// Copies rows of a block, and raises `largest` to the largest magnitude in each column.
    #[inline(always)]
    pub(crate) fn fill<S: Simd>(
        &mut self,
        simd: S,
        block: &Block<'_>,
        rows: Range<usize>,
        shifts: &[f64],
        precision: Precision,
        largest: &mut [f64],
    ) {
        self.resize(rows.len(), block.dense.len() + 1, precision);
        let (count, padded) = (self.rows, self.rows.next_multiple_of(LINE));
        let stride = self.stride * LINE;
        let (high, low) =
            bytemuck::cast_slice_mut(&mut self.lines).split_at_mut(self.width * stride);
        let (roots, high): (&mut [f64], _) = high.split_at_mut(stride);

        roots[count..padded].fill(0.0);
        match block.weights {
            None => {
                roots[..count].fill(1.0);
                largest[0] = 1.0;
            }
            Some(weights) => {
                for (root, weight) in roots.iter_mut().zip(&weights[rows.clone()]) {
                    *root = weight.sqrt();
                }
                largest[0] = largest[0].max(largest_magnitude(simd, &roots[..padded]));
            }
        }

        for (place, (values, &shift)) in block.dense.iter().zip(shifts).enumerate() {
            let high = &mut high[place * stride..][..padded];
            let given = &values.rounded()[rows.clone()];
            high[count..].fill(0.0);
            if precision == Precision::Standard {
                for ((staged, value), root) in high.iter_mut().zip(given).zip(&*roots) {
                    *staged = (value - shift) * root;
                }
            } else {
                let low = &mut low[(place + 1) * stride..][..padded];
                low.fill(0.0);
                if let Some(parts) = values.low() {
                    low[..count].copy_from_slice(&parts[rows.clone()]);
                }
                for (((high, low), &value), &root) in
                    high.iter_mut().zip(low).zip(given).zip(&*roots)
                {
                    let staged = (Extended::new(value, *low) - shift.into()) * root.into();
                    (*high, *low) = (staged.high, staged.low);
                }
            }
            largest[place + 1] = largest[place + 1].max(largest_magnitude(simd, high));
        }
    }

    #[inline(always)]
    fn resize(&mut self, rows: usize, width: usize, precision: Precision) {
        // The spare line keeps columns from falling in the same sets of the cache.
        let stride = rows.div_ceil(LINE) + 1;
        if stride > self.stride {
            let parts = if precision == Precision::Extended { 2 } else { 1 };
            self.lines = vec![Line::zeroed(); stride * width * parts];
            self.stride = stride;
        }
        (self.rows, self.width) = (rows, width);
    }

    /// A column, with its padding.
    #[inline(always)]
    pub(crate) fn high<T: Pod>(&self, column: usize) -> &[T] {
        bytemuck::cast_slice(&self.lines[column * self.stride..][..self.rows.div_ceil(LINE)])
    }

    /// The low parts of a column, in extended precision.
    #[inline(always)]
    pub(crate) fn low<T: Pod>(&self, column: usize) -> &[T] {
        self.high(self.width + column)
    }
}

#[inline(always)]
fn largest_magnitude<S: Simd>(simd: S, padded: &[f64]) -> f64 {
    let mut largest = simd.splat_f64s(0.0);
    for &values in S::as_simd_f64s(padded).0 {
        largest = simd.max_f64s(largest, simd.abs_f64s(values));
    }
    simd.reduce_max_f64s(largest)
}
