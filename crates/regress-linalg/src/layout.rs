//! The description of a matrix's columns that all of its blocks share.

use crate::kernel::vectorized;
use crate::triangle::entries;
use crate::{Block, Error, Indicator};

/// How a column is held in a [`Block`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// One number per row.
    Dense,
    /// As one of the columns that an [`Indicator`] points at.
    Sparse,
}

/// Where a column's numbers come from, which decides how the rank decision treats their rounding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// Data as given, each value rounded on its own.
    Given,
    /// Computed from data, as a power or a logarithm is. It inherits the rounding of that data.
    Computed {
        /// The column's relative error over that of the data: at least 1, and far more where
        /// terms cancel, as they do in a timestamp less its mean.
        growth: f64,
    },
}

/// The columns of a matrix: how many, how each is stored, and whether the first is a constant.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub(crate) constant: bool,
    pub(crate) origins: Vec<Origin>,
    /// The position of each dense column, ascending.
    pub(crate) dense: Vec<usize>,
    /// The number of indicators in a block.
    indicators: usize,
}

impl Layout {
    /// Starts a layout. With `constant`, column 0 is all ones, and blocks leave it out.
    pub fn new(constant: bool) -> Self {
        let mut origins = Vec::with_capacity(8);
        origins.extend(constant.then_some(Origin::Given));
        Self { constant, origins, dense: Vec::with_capacity(8), indicators: 0 }
    }

    /// Adds a column after the others.
    pub fn push(&mut self, storage: Storage, origin: Origin) {
        if storage == Storage::Dense {
            self.dense.push(self.width());
        }
        self.origins.push(origin);
    }

    /// Declares that each block carries `count` more indicators.
    pub fn add_indicators(&mut self, count: usize) {
        self.indicators += count;
    }

    /// The number of columns, with the constant.
    pub fn width(&self) -> usize {
        self.origins.len()
    }

    /// Whether column 0 is all ones.
    pub fn has_constant(&self) -> bool {
        self.constant
    }

    /// The place of a column among a block's dense columns, if it is dense.
    pub fn dense_place(&self, column: usize) -> Option<usize> {
        self.dense.binary_search(&column).ok()
    }

    /// The most numbers in a row that are not zero.
    fn row_length(&self) -> usize {
        usize::from(self.constant) + self.dense.len() + self.indicators
    }

    /// The number of products that one row adds to the sums.
    pub(crate) fn products_per_row(&self) -> usize {
        entries(self.row_length())
    }

    /// A number of rows per block at which a block stays in the processor's cache.
    pub fn block_rows(&self) -> usize {
        const VALUES_PER_BLOCK: usize = 1 << 13;
        (VALUES_PER_BLOCK / self.row_length().max(1)).next_power_of_two().clamp(256, 2048)
    }

    /// A number of rows per block for passes that do little arithmetic. Memory is then the limit, and
    /// it delivers long runs faster than short ones.
    pub fn long_block_rows(&self) -> usize {
        const VALUES_PER_BLOCK: usize = 1 << 17;
        (VALUES_PER_BLOCK / self.row_length().max(1)).next_power_of_two().clamp(256, 2048)
    }

    /// A number of rows that is worth a thread, and worth a merge of its sums with the others.
    pub fn segment_rows(&self) -> usize {
        /// About 0.5 ms of work, against the 0.05 ms that it takes to wake a thread.
        const VALUES_PER_SEGMENT: usize = 1 << 19;
        /// 32 MB, which a streamed segment may have to hold.
        const MOST_VALUES: usize = 1 << 22;
        /// Enough products for each sum that merging the sum adds only a few percent.
        const PRODUCTS_PER_SUM: usize = 4096;
        /// A product that is summed by level takes as long as this many in a tile.
        const SPARSE_COST: usize = 24;

        let length = self.row_length().max(1);
        let dense = entries(length.saturating_sub(self.indicators));
        let cost = dense + SPARSE_COST * (entries(length) - dense);
        let per_merge = PRODUCTS_PER_SUM.saturating_mul(entries(self.width())) / cost;
        (VALUES_PER_SEGMENT / length)
            .max(per_merge)
            .min(MOST_VALUES / length)
            .next_multiple_of(self.long_block_rows())
    }

    /// Checks that a block has these columns.
    pub(crate) fn check(&self, block: &Block<'_>) -> Result<(), Error> {
        let fits = |indicator: &Indicator<'_>| {
            // `ABSENT` wraps to zero, which makes the search for the largest column branch-free.
            let end = vectorized(
                #[inline(always)]
                || indicator.columns.iter().fold(0, |end, column| column.wrapping_add(1).max(end)),
            );
            indicator.columns.len() == block.rows
                && end as usize <= self.width()
                && indicator.values.as_ref().is_none_or(|values| values.len() == block.rows)
        };
        let agrees = block.dense.len() == self.dense.len()
            && block.dense.iter().all(|values| values.len() == block.rows)
            && block.weights.is_none_or(|weights| weights.len() == block.rows)
            && block.sparse.len() == self.indicators
            && block.sparse.iter().all(fits);
        if agrees { Ok(()) } else { Err(Error::Shape) }
    }
}
