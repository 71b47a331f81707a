//! Plain sums of products of columns that are already well conditioned.

use crate::{Accumulator, Block, Error, Layout, Origin, Precision, Storage};

/// Σ weight · xᵢxⱼ in `f64`, with no shifts. The default is the sums of no rows, which merges with any.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gram {
    size: usize,
    /// The lower triangle, row after row.
    products: Vec<f64>,
}

impl Gram {
    /// The sums of some columns. Weights must not be negative. All are NaN if the lengths differ.
    pub fn of(columns: &[Vec<f64>], weights: Option<&[f64]>) -> Self {
        let mut layout = Layout::new(false);
        columns.iter().for_each(|_| layout.push(Storage::Dense, Origin::Given));
        let dense = columns.iter().map(|column| column[..].into()).collect();
        let mut accumulator = Accumulator::new(&layout, Precision::Standard);
        let is_added = accumulator
            .add(&Block { dense, weights, ..Block::new(columns.first().map_or(0, Vec::len)) })
            .is_ok();
        let sums = accumulator.finish();
        Self {
            size: columns.len(),
            products: sums
                .products
                .all()
                .iter()
                .map(|sum| if is_added { sum.high } else { f64::NAN })
                .collect(),
        }
    }

    /// Adds the sums of other rows.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if those are of another number of columns.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        match (self.size, other.size) {
            (0, _) => self.clone_from(other),
            (own, theirs) if own == theirs || theirs == 0 => {
                self.products.iter_mut().zip(&other.products).for_each(|(sum, more)| *sum += more)
            }
            _ => return Err(Error::Shape),
        }
        Ok(())
    }

    /// The whole matrix, row by row.
    pub fn into_rows(self) -> Vec<Vec<f64>> {
        let entry =
            |i: usize, j: usize| self.products[crate::triangle::entries(i.max(j)) + i.min(j)];
        (0..self.size).map(|i| (0..self.size).map(|j| entry(i, j)).collect()).collect()
    }
}
