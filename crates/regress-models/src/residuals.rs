//! Fitted values and residuals of the training rows.

use regress_data::Source;
use regress_formula::{Encoded, Purpose, Reader};
use regress_inference::report::{ResultTable, Style};
use regress_linalg::{Precision, Values};

use crate::{Error, Fit};

/// The fitted value and the residual of each row that a fit used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Residuals {
    rows: Vec<usize>,
    fitted: Vec<f64>,
    values: Vec<f64>,
}

impl Residuals {
    /// Reads the training data again, asks `compute` for each block's fitted values and residuals,
    /// and checks that the rows are those of the fit.
    pub(crate) fn gather<T>(
        fit: &Fit<T>,
        data: &dyn Source,
        precision: Precision,
        compute: impl Fn(Encoded<'_>) -> Result<(Vec<f64>, Vec<f64>), Error> + Sync,
    ) -> Result<Self, Error> {
        let mut all = Self::default();
        let tally = Reader::new(&fit.design, data, Purpose::Fit)?.fold(
            precision,
            || (),
            |(), blocks| {
                let mut segment = Self::default();
                while let Some(encoded) = blocks.advance()? {
                    let rows = encoded.indexes().collect();
                    let (fitted, values) = compute(encoded)?;
                    segment.append(Self { rows, fitted, values });
                }
                Ok::<_, Error>(segment)
            },
            |segment| {
                all.append(segment);
                Ok(())
            },
        )?;
        fit.sample.check_same_rows(&fit.design, &tally).map(|()| all)
    }

    /// The response less what a function gives for each block.
    pub(crate) fn of_fitted<T>(
        fit: &Fit<T>,
        data: &dyn Source,
        precision: Precision,
        fitted: impl Fn(&Encoded<'_>) -> Result<Vec<f64>, Error> + Sync,
    ) -> Result<Self, Error> {
        Self::gather(fit, data, precision, |rows| {
            let fitted = Values::from(fitted(&rows)?);
            let residuals =
                rows.response.first().ok_or(Error::NoResponse)?.minus(&fitted, Precision::Extended);
            Ok((fitted.into_rounded(), residuals.into_rounded()))
        })
    }

    fn append(&mut self, later: Self) {
        self.rows.extend(later.rows);
        self.fitted.extend(later.fitted);
        self.values.extend(later.values);
    }

    /// The index in the data, from 0, of each row. Incomplete and weightless rows are not among them.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The fitted values, with any offset.
    pub fn fitted(&self) -> &[f64] {
        &self.fitted
    }

    /// The residuals: the response less the fitted value, unless another kind was asked for.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The same as a table of results, whose rows are counted from 1.
    pub fn table(&self) -> ResultTable {
        ResultTable::new("residuals", "Fitted values and residuals")
            .row_numbers(&self.rows)
            .numbers("fitted", "Fitted", Style::Estimate, self.fitted.iter().copied())
            .numbers("residual", "Residual", Style::Estimate, self.values.iter().copied())
    }
}
