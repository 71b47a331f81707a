//! The rows of a design in memory, for the estimators that rank residuals and so need them all.

use regress_data::Source;
use regress_formula::{Encoded, Purpose, Reader};
use regress_linalg::vector::{add_combination, sum, sum_of_products, vectorized};
use regress_linalg::{Basis, Extended, Precision, add_scaled};

use crate::order::{median, spread};
use crate::{Error, Fit, Linear};

/// Refuses rows times coefficients of over 4 GB.
pub(crate) fn check_size(rows: usize, columns: usize) -> Result<(), Error> {
    if rows.saturating_mul(columns) <= 1 << 29 {
        return Ok(());
    }
    Err(Error::Unsupported(
        "this model holds the rows in memory, and takes up to 500 million rows times coefficients",
    ))
}

/// Rows in the orthonormal coordinates of a basis, so that neither units nor collinearity matter.
#[derive(Clone, Default)]
pub(crate) struct Dense {
    pub(crate) columns: Vec<Vec<f64>>,
    /// Less any offset, and less the centre.
    pub(crate) responses: Vec<f64>,
    pub(crate) counts: Option<Vec<f64>>,
    /// What each row was multiplied by for its precision.
    pub(crate) factors: Option<Vec<f64>>,
    /// The median response, if the design has a constant.
    centre: f64,
    /// What rounding may leave of a residual that is zero.
    pub(crate) rounding: f64,
}

impl Dense {
    /// Reads the rows of a linear fit. `factor` gives a row's multiplier from its precision, and
    /// `more` gives further columns, which are returned beside.
    pub(crate) fn read<T: Send>(
        fit: &Fit<Linear>,
        data: &dyn Source,
        (basis, factor): (&Basis, fn(f64) -> f64),
        more: impl Fn(&Encoded<'_>) -> Vec<Vec<T>> + Sync,
    ) -> Result<(Self, Vec<Vec<T>>), Error> {
        let (design, rows) = (&fit.design, fit.sample.rows_used());
        check_size(rows, basis.rank())?;
        let (mut all, mut further) = (Vec::new(), Vec::new());
        Reader::new(design, data, Purpose::Fit)?.in_short_segments().fold(
            basis.precision(),
            || (),
            |(), blocks| {
                let mut parts = Vec::new();
                while let Some(rows) = blocks.advance()? {
                    let mut columns = basis.whitened(basis, (design.layout(), &rows.block), 0)?;
                    let response = rows
                        .offset
                        .as_ref()
                        .map(|own| rows.response[0].minus(own, Precision::Standard));
                    columns.push(response.as_ref().unwrap_or(&rows.response[0]).rounded().to_vec());
                    columns.extend(rows.block.weights.map(Vec::from));
                    parts.push((columns, more(&rows)));
                }
                Ok::<_, Error>(parts)
            },
            |parts| {
                for (columns, more) in parts {
                    append(&mut all, columns, rows);
                    append(&mut further, more, rows);
                }
                Ok(())
            },
        )?;

        let (counts, factors) = match design.weights() {
            Some(regress_formula::Weights::Frequency(_)) => (all.pop(), None),
            Some(_) => (None, all.pop().map(|own| own.into_iter().map(factor).collect::<Vec<_>>())),
            None => (None, None),
        };
        let mut responses = all.pop().unwrap_or_default();
        // These need only be typical.
        let some = spread(rows, 1001);
        let centre = median(some.iter().map(|&row| responses[row]).collect(), None);
        let centre = if basis.has_constant() { centre } else { 0.0 };
        let sizes = some
            .iter()
            .map(|&row| responses[row].abs() * factors.as_ref().map_or(1.0, |own| own[row]));
        // Where most responses are zero, a fit still has the rounding of the others.
        let size = median(sizes.filter(|&size| size > 0.0).collect(), None);
        let rounding = 32.0 * f64::EPSILON * size.max(0.0);
        responses.iter_mut().for_each(|response| *response -= centre);
        for column in all.iter_mut().chain([&mut responses]) {
            column
                .iter_mut()
                .zip(factors.iter().flatten())
                .for_each(|(value, factor)| *value *= factor);
        }
        Ok((Self { columns: all, responses, counts, factors, centre, rounding }, further))
    }

    pub(crate) fn rows(&self) -> usize {
        self.responses.len()
    }

    pub(crate) fn count(&self, row: usize) -> f64 {
        self.counts.as_ref().map_or(1.0, |counts| counts[row])
    }

    pub(crate) fn observations(&self) -> f64 {
        self.counts.as_deref().map_or(self.rows() as f64, sum)
    }

    pub(crate) fn row(&self, row: usize) -> Vec<f64> {
        self.columns.iter().map(|column| column[row]).collect()
    }

    pub(crate) fn take(&self, rows: &[usize]) -> Self {
        self.take_with(rows, &self.responses)
    }

    /// Some of the rows, with other values in place of the responses.
    pub(crate) fn take_with(&self, rows: &[usize], responses: &[f64]) -> Self {
        let take = |column: &Vec<f64>| rows.iter().map(|&row| column[row]).collect();
        Self {
            columns: self.columns.iter().map(take).collect(),
            responses: rows.iter().map(|&row| responses[row]).collect(),
            counts: self.counts.as_ref().map(take),
            factors: self.factors.as_ref().map(take),
            ..*self
        }
    }

    /// Adds a multiple of a combination of the columns to a value for each row.
    pub(crate) fn add(&self, values: &mut [f64], multiple: f64, coefficients: &[f64]) {
        let terms = self.columns.iter().zip(coefficients);
        add_combination(
            values,
            &terms.map(|(column, own)| (&column[..], 0.0, multiple * own)).collect::<Vec<_>>(),
        );
    }

    pub(crate) fn fitted(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut fitted = vec![0.0; self.rows()];
        self.add(&mut fitted, 1.0, coefficients);
        fitted
    }

    pub(crate) fn residuals(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut residuals = self.responses.clone();
        self.add(&mut residuals, -1.0, coefficients);
        residuals
    }

    /// A function of each value, times its row's count.
    #[inline(always)]
    pub(crate) fn counted(&self, values: &[f64], function: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut results = vec![0.0; values.len()];
        vectorized(
            #[inline(always)]
            || {
                results
                    .iter_mut()
                    .zip(values)
                    .for_each(|(result, &value)| *result = function(value));
                let counts = self.counts.as_deref().unwrap_or_default();
                results.iter_mut().zip(counts).for_each(|(result, count)| *result *= count);
            },
        );
        results
    }

    /// Each column's product with some values.
    pub(crate) fn products(&self, values: &[f64]) -> Vec<f64> {
        self.columns.iter().map(|column| sum_of_products(column, values)).collect()
    }

    /// Some coefficients, in the coordinates of the basis that the rows were read in.
    pub(crate) fn point(&self, basis: &Basis, coefficients: &[f64]) -> Vec<Extended> {
        let mut point = vec![Extended::default(); basis.width()];
        basis
            .root_columns()
            .zip(coefficients)
            .for_each(|(column, &own)| add_scaled(&mut point, own, &column));
        point[0] += self.centre.into();
        point
    }
}

/// Appends a block's columns to those of so many rows in all.
pub(crate) fn append<T>(all: &mut Vec<Vec<T>>, block: Vec<Vec<T>>, rows: usize) {
    all.resize_with(block.len(), || Vec::with_capacity(rows));
    all.iter_mut().zip(block).for_each(|(all, more)| all.extend(more));
}
