//! Packed storage for triangular and symmetric matrices.

use serde::{Deserialize, Serialize};

use crate::Extended;

/// The lower triangle of a square matrix, row after row. Row `i` has `i + 1` entries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Triangle(Vec<Extended>);

/// The number of entries before row `i`.
#[inline(always)]
pub(crate) const fn entries(i: usize) -> usize {
    i * (i + 1) / 2
}

impl Triangle {
    pub(crate) fn zeros(size: usize) -> Self {
        Self(vec![Extended::ZERO; entries(size)])
    }

    pub(crate) fn has_size(&self, size: usize) -> bool {
        self.0.len() == entries(size)
    }

    pub(crate) fn push(&mut self, row: &[Extended]) {
        self.0.extend_from_slice(row);
    }

    /// Keeps the leading `size` rows.
    pub(crate) fn truncate(&mut self, size: usize) {
        self.0.truncate(entries(size));
    }

    #[inline(always)]
    pub(crate) fn row(&self, i: usize) -> &[Extended] {
        &self.0[entries(i)..entries(i + 1)]
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, i: usize) -> &mut [Extended] {
        &mut self.0[entries(i)..entries(i + 1)]
    }

    /// An entry of the symmetric matrix that this is half of.
    #[inline(always)]
    pub(crate) fn at(&self, i: usize, j: usize) -> Extended {
        self.0[entries(i.max(j)) + i.min(j)]
    }

    #[inline(always)]
    pub(crate) fn at_mut(&mut self, i: usize, j: usize) -> &mut Extended {
        &mut self.0[entries(i.max(j)) + i.min(j)]
    }

    pub(crate) fn all(&self) -> &[Extended] {
        &self.0
    }

    pub(crate) fn all_mut(&mut self) -> &mut [Extended] {
        &mut self.0
    }
}
