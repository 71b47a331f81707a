//! The cache-sized copy of a block's dense columns that the products are formed from.

use std::cell::Cell;
use std::mem::take;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

use super::{LINE, Line, prefetch};
use crate::{Block, Extended, Precision};

/// The most rows in a panel. Seven such columns, which a tile reads, fit the first-level cache.
pub(crate) const PANEL_ROWS: usize = 256;

/// The spare line keeps neighbouring columns from falling in the same sets of the cache.
pub(super) const STRIDE: usize = PANEL_ROWS + LINE;

/// One column. Its size is fixed, so a tile addresses all of its columns from one register.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Column([Line; STRIDE / LINE]);

impl Column {
    /// The column as numbers or as vectors of them.
    #[inline(always)]
    pub(super) fn of<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline(always)]
    fn of_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Columns of √weight · (value − shift), padded with zeros to a whole line. Column 0 is √weight
/// itself: the weighted constant.
///
/// Rounding √weight changes a weight in its last bit, for all columns alike, which moves the
/// estimates by about 10⁻¹⁶ of a standard error however ill-conditioned the problem is.
pub(crate) struct Panel {
    pub(super) high: Vec<Column>,
    /// The low parts, in extended precision.
    pub(super) low: Vec<Column>,
    pub(super) rows: usize,
    /// Whether column 0 is all ones.
    has_ones: bool,
}

thread_local! {
    /// The columns of the last narrow panel. Allocating and zeroing them is a tenth of a small fit.
    static SPARE: Cell<(Vec<Column>, Vec<Column>)> = Cell::default();
}

impl Drop for Panel {
    fn drop(&mut self) {
        const MOST_KEPT: usize = 32;
        if self.high.capacity() <= MOST_KEPT {
            // The thread may be ending, and then has no use for them.
            let _ = SPARE.try_with(|spare| spare.set((take(&mut self.high), take(&mut self.low))));
        }
    }
}

impl Panel {
    pub(crate) fn new(width: usize, precision: Precision) -> Self {
        // Old contents do no harm: each fill rewrites all that is read, but for the zeros of `low[0]`.
        let (mut high, mut low) = SPARE.try_with(Cell::take).unwrap_or_default();
        high.resize_with(width, Column::zeroed);
        low.resize_with(if precision == Precision::Extended { width } else { 0 }, Column::zeroed);
        Self { high, low, rows: 0, has_ones: false }
    }

    /// The number of vectors in a column, with its padding.
    #[inline(always)]
    pub(super) fn vectors<S: Simd>(&self) -> usize {
        self.rows.next_multiple_of(LINE).min(PANEL_ROWS) / S::F64_LANES
    }

    /// Copies rows of a block, and marks in `nonzero` the columns that have a value other than zero.
    #[inline(always)]
    pub(crate) fn fill<S: Simd>(
        &mut self,
        simd: S,
        block: &Block<'_>,
        rows: Range<usize>,
        shifts: &[f64],
        nonzero: &mut [bool],
    ) {
        let keeps_ones = self.has_ones && self.rows == rows.len() && block.weights.is_none();
        (self.rows, self.has_ones) = (rows.len(), block.weights.is_none());
        let (count, padded) = (self.rows, self.vectors::<S>() * S::F64_LANES);
        let Some((roots, columns)) = self.high.split_first_mut() else { return };
        let roots = &mut roots.of_mut()[..padded];
        if !keeps_ones {
            roots[count..].fill(0.0);
            match block.weights {
                None => roots[..count].fill(1.0),
                Some(weights) => {
                    for (root, weight) in roots.iter_mut().zip(&weights[rows.clone()]) {
                        *root = weight.sqrt();
                    }
                }
            }
        }

        let roots = (!self.has_ones).then_some(&*roots);
        for (place, (values, &shift)) in block.dense.iter().zip(shifts).enumerate() {
            let (high, given) =
                (&mut columns[place].of_mut()[..padded], &values.rounded()[rows.clone()]);
            match self.low.get_mut(place + 1) {
                None => stage(simd, given, shift, roots, high, block.rows),
                Some(low) => {
                    let given_low = values.low().map(|low| &low[rows.clone()]);
                    stage_extended(
                        (given, given_low),
                        shift,
                        roots,
                        high,
                        &mut low.of_mut()[..padded],
                    );
                }
            }
        }
        for (nonzero, column) in
            nonzero.iter_mut().zip(&self.high).filter(|(nonzero, _)| !**nonzero)
        {
            *nonzero =
                column.of::<f64>()[..count].iter().fold(false, |any, &value| any | (value != 0.0));
        }
    }
}

/// Writes (value − shift) · root. Meanwhile it asks for the values `ahead` rows on, which for a
/// borrowed column are those of the next block.
#[inline(always)]
fn stage<S: Simd>(
    simd: S,
    given: &[f64],
    shift: f64,
    roots: Option<&[f64]>,
    staged: &mut [f64],
    ahead: usize,
) {
    let shifts = simd.splat_f64s(shift);
    for (staged, given) in staged.chunks_exact_mut(LINE).zip(given.chunks_exact(LINE)) {
        prefetch(given.as_ptr().wrapping_add(ahead));
        for (staged, &values) in
            S::as_mut_simd_f64s(staged).0.iter_mut().zip(S::as_simd_f64s(given).0)
        {
            *staged = simd.sub_f64s(values, shifts);
        }
    }
    for (row, staged) in staged.iter_mut().enumerate().skip(given.len() / LINE * LINE) {
        *staged = given.get(row).map_or(0.0, |value| value - shift);
    }
    for (staged, root) in staged.iter_mut().zip(roots.unwrap_or_default()) {
        *staged *= root;
    }
}

/// Writes (value − shift) · root in extended precision.
#[inline(always)]
fn stage_extended(
    (given, given_low): (&[f64], Option<&[f64]>),
    shift: f64,
    roots: Option<&[f64]>,
    high: &mut [f64],
    low: &mut [f64],
) {
    high[given.len()..].fill(0.0);
    low[given.len()..].fill(0.0);
    for ((high, low), &value) in high.iter_mut().zip(&mut *low).zip(given) {
        Extended { high: *high, low: *low } = Extended::exact_sum(value, -shift);
    }
    for ((high, low), &more) in high.iter_mut().zip(&mut *low).zip(given_low.unwrap_or_default()) {
        Extended { high: *high, low: *low } = Extended::exact_sum(*high, *low + more);
    }
    for ((high, low), &root) in high.iter_mut().zip(low).zip(roots.unwrap_or_default()) {
        Extended { high: *high, low: *low } = Extended::new(*high, *low) * root.into();
    }
}
