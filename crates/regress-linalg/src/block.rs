//! A few consecutive rows of a matrix that is never built whole.

use std::borrow::Cow;

use crate::kernel::vector::{add_combination, shifted_dot, sum};
use crate::kernel::vectorized;
use crate::{Error, Extended, Layout, Precision, Values};

/// Consecutive rows of the matrix that a [`Layout`] describes.
#[derive(Clone, Debug)]
pub struct Block<'a> {
    /// The number of rows.
    pub rows: usize,
    /// The dense columns, in the layout's order.
    pub dense: Vec<Values<'a>>,
    /// The sparse columns. No column belongs to two indicators.
    pub sparse: Vec<Indicator<'a>>,
    /// Each row's weight, which must not be negative.
    pub weights: Option<&'a [f64]>,
}

/// A group of columns of which each row uses at most one: a factor, perhaps times a number.
#[derive(Clone, Debug)]
pub struct Indicator<'a> {
    /// For each row, the position in the layout of the column that it uses, or [`Self::ABSENT`].
    pub columns: Cow<'a, [u32]>,
    /// The value in that column, if it is not 1.
    pub values: Option<Values<'a>>,
}

impl Indicator<'_> {
    /// Marks a row that is zero in every column of the group.
    pub const ABSENT: u32 = u32::MAX;

    #[inline(always)]
    pub(crate) fn value(&self, row: usize) -> Extended {
        self.values.as_ref().map_or(Extended::ONE, |values| values.at(row))
    }
}

impl Block<'_> {
    /// An unweighted block with no columns yet.
    pub fn new(rows: usize) -> Self {
        Self { rows, dense: Vec::new(), sparse: Vec::new(), weights: None }
    }

    /// The same rows and columns, borrowed, under other weights.
    pub fn reweighted<'b>(&'b self, weights: Option<&'b [f64]>) -> Block<'b> {
        let borrow = |indicator: &'b Indicator<'_>| Indicator {
            columns: Cow::Borrowed(&indicator.columns),
            values: indicator.values.as_ref().map(Values::borrowed),
        };
        Block {
            rows: self.rows,
            dense: self.dense.iter().map(Values::borrowed).collect(),
            sparse: self.sparse.iter().map(borrow).collect(),
            weights,
        }
    }

    /// The same rows and columns, owned, without weights.
    pub fn into_owned(self) -> Block<'static> {
        let own = |Indicator { columns, values }| Indicator {
            columns: Cow::into_owned(columns).into(),
            values: values.map(Values::into_owned),
        };
        Block {
            rows: self.rows,
            dense: self.dense.into_iter().map(Values::into_owned).collect(),
            sparse: self.sparse.into_iter().map(own).collect(),
            weights: None,
        }
    }

    /// Some of the rows, rounded to `f64`, without weights.
    ///
    /// # Panics
    ///
    /// At a row that the block does not have.
    pub fn take(&self, rows: &[usize]) -> Block<'static> {
        let take = |values: &Values<'_>| {
            rows.iter().map(|&row| values.rounded()[row]).collect::<Vec<_>>().into()
        };
        let indicator = |own: &Indicator<'_>| Indicator {
            columns: rows.iter().map(|&row| own.columns[row]).collect(),
            values: own.values.as_ref().map(take),
        };
        let (dense, sparse) =
            (self.dense.iter().map(take).collect(), self.sparse.iter().map(indicator).collect());
        Block { dense, sparse, ..Block::new(rows.len()) }
    }

    /// Every column written out, with any constant.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the block does not have the layout's columns.
    pub fn columns(&self, layout: &Layout) -> Result<Vec<Vec<f64>>, Error> {
        layout.check(self)?;
        let column = |position: usize| match layout.dense_place(position) {
            Some(place) => self.dense[place].rounded().to_vec(),
            None => vec![f64::from(position == 0 && layout.constant); self.rows],
        };
        let mut columns: Vec<_> = (0..layout.width()).map(column).collect();
        for indicator in &self.sparse {
            for (row, &position) in indicator.columns.iter().enumerate() {
                columns
                    .get_mut(position as usize)
                    .into_iter()
                    .for_each(|own| own[row] = indicator.value(row).high);
            }
        }
        Ok(columns)
    }

    /// Σₖ coefficientₖ · (columnₖ − shiftₖ) at each row, over as many leading columns as there are
    /// coefficients. Only dense columns are shifted.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the block does not have the layout's columns, or a coefficient lacks its shift.
    pub fn combination(
        &self,
        layout: &Layout,
        shifts: &[f64],
        coefficients: &[Extended],
        precision: Precision,
    ) -> Result<Vec<f64>, Error> {
        layout.check(self)?;
        if shifts.len() < coefficients.len() {
            return Err(Error::Shape);
        }
        Ok(self.combine(layout, shifts, coefficients, precision).into_rounded())
    }

    /// Adds Σᵢ factorᵢ · (columnᵢ − shift) to each column's sum, unless it is dense and skipped.
    pub(crate) fn project(
        &self,
        layout: &Layout,
        shifts: &[f64],
        (factors, skipped): (&[f64], &[bool]),
        precision: Precision,
        sums: &mut [Extended],
    ) {
        let dense = layout
            .dense
            .iter()
            .zip(&self.dense)
            .filter(|(column, _)| skipped.get(**column) != Some(&true));
        vectorized(
            #[inline(always)]
            || {
                if layout.constant {
                    sums[0] += match precision {
                        Precision::Standard => sum(factors).into(),
                        Precision::Extended => {
                            factors.iter().fold(Extended::ZERO, |sum, &factor| sum + factor.into())
                        }
                    };
                }
                for (&column, values) in dense {
                    if precision == Precision::Standard {
                        sums[column] +=
                            shifted_dot(values.rounded(), shifts[column], factors).into();
                    } else {
                        for (row, &factor) in factors.iter().enumerate() {
                            sums[column] +=
                                (values.at(row) - shifts[column].into()) * factor.into();
                        }
                    }
                }
                for indicator in &self.sparse {
                    let terms = indicator.columns.iter().zip(factors);
                    if precision == Precision::Standard && indicator.values.is_none() {
                        // Absent rows go to a spare entry, instead of branching.
                        let mut by_level = vec![0.0; layout.width() + 1];
                        terms.for_each(|(&column, factor)| {
                            by_level[layout.width().min(column as usize)] += factor
                        });
                        sums.iter_mut()
                            .zip(&by_level[..layout.width()])
                            .for_each(|(sum, more)| sum.high += more);
                        continue;
                    }
                    for (row, (&column, &factor)) in terms.enumerate() {
                        if let Some(sum) = sums.get_mut(column as usize) {
                            *sum += indicator.value(row) * factor.into();
                        }
                    }
                }
            },
        );
    }

    /// Σₖ |coefficientₖ · columnₖ| in one row, without the constant.
    pub(crate) fn term_sizes(&self, layout: &Layout, coefficients: &[Extended], row: usize) -> f64 {
        let dense =
            layout.dense.iter().zip(&self.dense).map(|(&column, values)| (column, values.at(row)));
        let sparse = self
            .sparse
            .iter()
            .map(|indicator| (indicator.columns[row] as usize, indicator.value(row)));
        let size = |(column, value): (usize, Extended)| {
            Some((coefficients.get(column)?.high * value.high).abs())
        };
        dense.chain(sparse).filter_map(size).sum()
    }

    /// Σₖ coefficientₖ · (columnₖ − shiftₖ), over as many leading columns as there are
    /// coefficients. Sparse columns are never shifted.
    pub(crate) fn combine(
        &self,
        layout: &Layout,
        shifts: &[f64],
        coefficients: &[Extended],
        precision: Precision,
    ) -> Values<'static> {
        let constant = coefficients.first().filter(|_| layout.constant).unwrap_or(&Extended::ZERO);
        let dense = layout.dense.iter().zip(&self.dense).filter_map(|(&column, values)| {
            let coefficient = *coefficients.get(column).filter(|value| value.high != 0.0)?;
            Some((values, shifts[column], coefficient))
        });
        let coefficient =
            |column: u32| coefficients.get(column as usize).copied().unwrap_or_default();
        let mut high = vec![constant.high; self.rows];

        if precision == Precision::Standard {
            let dense: Vec<_> = dense
                .map(|(values, shift, coefficient)| (values.rounded(), shift, coefficient.high))
                .collect();
            add_combination(&mut high, &dense);
            // Which rows are absent is unpredictable, so they read a zero at the end instead of branching.
            let table: Vec<f64> = coefficients
                .iter()
                .map(|entry| entry.high)
                .chain([0.0])
                .take_while(|_| !self.sparse.is_empty())
                .collect();
            for indicator in &self.sparse {
                let coefficient = |&column: &u32| table[(column as usize).min(table.len() - 1)];
                let terms = high.iter_mut().zip(indicator.columns.iter().map(coefficient));
                match &indicator.values {
                    None => terms.for_each(|(sum, coefficient)| *sum += coefficient),
                    Some(values) => terms
                        .zip(values.rounded())
                        .for_each(|((sum, coefficient), value)| *sum += coefficient * value),
                }
            }
            return high.into();
        }

        let mut low = vec![constant.low; self.rows];
        vectorized(
            #[inline(always)]
            || {
                for (values, shift, coefficient) in dense {
                    for (row, (high, low)) in high.iter_mut().zip(&mut low).enumerate() {
                        let term = coefficient * (values.at(row) - shift.into());
                        Extended { high: *high, low: *low } = Extended::new(*high, *low) + term;
                    }
                }
                for indicator in &self.sparse {
                    for (row, (high, low)) in high.iter_mut().zip(&mut low).enumerate() {
                        let term = coefficient(indicator.columns[row]) * indicator.value(row);
                        Extended { high: *high, low: *low } = Extended::new(*high, *low) + term;
                    }
                }
            },
        );
        Values::from_parts(high, low)
    }
}
