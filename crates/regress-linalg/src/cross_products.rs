//! Weighted sums of products of columns, which merge.

use crate::kernel::vector::add_multiple;
use crate::kernel::vectorized;
use crate::triangle::Triangle;
use crate::{Error, Extended, Layout};

/// Sums of squares between these leave room in `f64` for low-order parts and condition numbers.
const SQUARES: std::ops::RangeInclusive<f64> = 1e-240..=1e240;

/// Σ weight · (xᵢ − shiftᵢ)(xⱼ − shiftⱼ) for every pair of a matrix's columns.
///
/// Sums over separate rows [`merge`](Self::merge) in extended precision, whatever their shifts.
/// The default is the sums of no rows, which merges with any.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CrossProducts {
    pub(crate) constant: bool,
    pub(crate) rows: usize,
    /// How many accumulated pieces have been merged.
    pub(crate) pieces: usize,
    pub(crate) weight: Extended,
    /// The least positive weight among the first rows of each piece.
    pub(crate) lightest: f64,
    pub(crate) shifts: Vec<f64>,
    pub(crate) products: Triangle,
    /// Each column's sum of squares as it was summed, before any change of shift. The rounding
    /// errors in `products` are in proportion to it.
    pub(crate) summed: Vec<f64>,
    /// Whether each shifted column has a value other than zero, which tells zeros from underflow.
    pub(crate) nonzero: Vec<bool>,
}

impl CrossProducts {
    pub(crate) fn empty(layout: &Layout) -> Self {
        let width = layout.width();
        Self {
            constant: layout.constant,
            rows: 0,
            pieces: 1,
            weight: Extended::ZERO,
            lightest: 1.0,
            shifts: vec![0.0; width],
            products: Triangle::zeros(width),
            summed: vec![0.0; width],
            nonzero: vec![false; width],
        }
    }

    /// The number of rows summed.
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn width(&self) -> usize {
        self.shifts.len()
    }

    /// Adds the sums of other rows.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if those are sums of different columns.
    pub fn merge(&mut self, mut other: Self) -> Result<(), Error> {
        if self.rows == 0 {
            *self = other;
            return Ok(());
        }
        if other.rows == 0 {
            return Ok(());
        }
        if (self.constant, self.width()) != (other.constant, other.width()) {
            return Err(Error::Shape);
        }
        other.shift_to(&self.shifts);
        vectorized(
            #[inline(always)]
            || {
                for (sum, &more) in self.products.all_mut().iter_mut().zip(other.products.all()) {
                    *sum += more;
                }
            },
        );
        for column in 0..self.width() {
            self.summed[column] += other.summed[column];
            self.nonzero[column] |= other.nonzero[column];
        }
        self.rows += other.rows;
        self.pieces += other.pieces;
        self.weight += other.weight;
        self.lightest = self.lightest.min(other.lightest);
        Ok(())
    }

    /// Takes away the sums of other rows, as if their weights were negative.
    ///
    /// # Errors
    ///
    /// Those of [`Self::merge`].
    pub fn subtract(&mut self, mut other: Self) -> Result<(), Error> {
        other.products.all_mut().iter_mut().for_each(|product| *product = -*product);
        other.weight = -other.weight;
        self.merge(other)
    }

    /// Restates the sums about other shifts, which must be zero if there is no constant.
    ///
    /// With δ the change in each column and s its sum, the products gain δs′ + sδ′ + δδ′·Σweight.
    /// That is δu′ + uδ′ for u = s + δ·Σweight/2.
    pub(crate) fn shift_to(&mut self, shifts: &[f64]) {
        if self.shifts == shifts {
            return;
        }
        vectorized(
            #[inline(always)]
            || {
                let width = self.width();
                let half_weight = self.products.at(0, 0) * 0.5.into();
                let mut scratch = vec![Extended::ZERO; 2 * width];
                let (changes, midway) = scratch.split_at_mut(width);
                for i in 0..width {
                    changes[i] = Extended::exact_sum(self.shifts[i], -shifts[i]);
                    midway[i] = self.products.at(i, 0) + changes[i] * half_weight;
                    let row = self.products.row_mut(i);
                    add_multiple(row, changes[i], midway);
                    add_multiple(row, midway[i], changes);
                    self.nonzero[i] |= changes[i].high != 0.0;
                }
            },
        );
        self.shifts.copy_from_slice(shifts);
    }

    /// Checks that no sum has overflowed or underflowed.
    ///
    /// # Errors
    ///
    /// [`Error::Magnitude`], for the first column that is out of range.
    pub fn check_magnitudes(&self) -> Result<(), Error> {
        let in_range = |&column: &usize| {
            let squares = self.products.at(column, column).high;
            (!self.nonzero[column] || SQUARES.contains(&squares.abs()))
                && self.shifts[column].powi(2) <= *SQUARES.end()
        };
        match (0..self.width()).find(|column| !in_range(column)) {
            Some(column) => Err(Error::Magnitude { column }),
            None => Ok(()),
        }
    }

    /// The sum of the weights.
    pub fn total_weight(&self) -> f64 {
        self.weight.high
    }

    /// The weighted mean of a column: NaN unless the layout has a constant.
    pub fn mean(&self, column: usize) -> f64 {
        self.shifts.get(column).copied().unwrap_or_default()
            + self.with_constant(column).high / self.with_constant(0).high
    }

    /// Σ weight · (xᵢ − x̄ᵢ)(xⱼ − x̄ⱼ): NaN unless the layout has a constant.
    pub fn about_means(&self, i: usize, j: usize) -> Extended {
        let correction = self.with_constant(i) / self.with_constant(0) * self.with_constant(j);
        if correction.high.is_nan() { correction } else { self.products.at(i, j) - correction }
    }

    /// Σ weight · (x − shift)², which for a column of rare ones is about their number.
    pub fn squares(&self, column: usize) -> f64 {
        if column < self.width() { self.products.at(column, column).high } else { f64::NAN }
    }

    /// The norm that a column's rounding errors are in proportion to.
    pub(crate) fn scale(&self, column: usize) -> f64 {
        self.summed[column].max(self.products.at(column, column).high).sqrt()
    }

    /// The covariance of two columns, in `f64`, which is enough for shifts near the means.
    pub(crate) fn covariance(&self, i: usize, j: usize) -> f64 {
        let weight = self.with_constant(0).high;
        let correction = self.with_constant(i).high / weight * self.with_constant(j).high;
        if correction.is_nan() {
            correction
        } else {
            (self.products.at(i, j).high - correction) / weight
        }
    }

    /// Whether a column varies only in its last bit, if at all.
    pub fn is_constant(&self, column: usize) -> bool {
        self.covariance(column, column) <= (f64::EPSILON * self.mean(column)).powi(2)
    }

    fn with_constant(&self, column: usize) -> Extended {
        let exists = self.constant && column < self.width();
        if exists { self.products.at(column, 0) } else { f64::NAN.into() }
    }
}
