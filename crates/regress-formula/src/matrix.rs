//! The design matrix, written out for those who want to see it.

use regress_data::Source;
use regress_linalg::Precision;

use crate::{Blocks, DesignSpec, Error, Formula, Purpose, Reader};

/// The columns that a formula makes of some data. Fits never build this.
#[derive(Clone, Debug, PartialEq)]
pub struct DesignMatrix {
    names: Vec<String>,
    rows: Vec<usize>,
    columns: Vec<Vec<f64>>,
}

impl DesignMatrix {
    /// The design matrix of a formula, with or without a response, on the complete rows.
    ///
    /// # Errors
    ///
    /// If the formula is not valid or does not suit the data.
    pub fn new(formula: &str, data: &impl Source) -> Result<Self, Error> {
        Self::encode(&DesignSpec::learn(&Formula::parse(formula)?, None, data)?, data, Purpose::Fit)
    }

    /// The matrix of some data under a design that is already frozen.
    ///
    /// # Errors
    ///
    /// If the data do not suit the design.
    pub fn encode(design: &DesignSpec, data: &dyn Source, purpose: Purpose) -> Result<Self, Error> {
        let mut matrix = Self {
            names: design.names().to_vec(),
            rows: Vec::new(),
            columns: vec![Vec::new(); design.names().len()],
        };
        Reader::new(design, data, purpose)?.fold(
            Precision::Extended,
            || (),
            |(), blocks| write_out(design, blocks),
            |(rows, columns)| {
                matrix.rows.extend(rows);
                matrix
                    .columns
                    .iter_mut()
                    .zip(columns)
                    .for_each(|(column, more)| column.extend(more));
                Ok(())
            },
        )?;
        Ok(matrix)
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The index in the data, from 0, of each row of the matrix.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The columns.
    pub fn columns(&self) -> &[Vec<f64>] {
        &self.columns
    }
}

fn write_out(
    design: &DesignSpec,
    blocks: &mut Blocks<'_, '_>,
) -> Result<(Vec<usize>, Vec<Vec<f64>>), Error> {
    let layout = design.layout();
    let (mut rows, mut columns) = (Vec::new(), vec![Vec::new(); layout.width()]);
    while let Some(encoded) = blocks.advance()? {
        rows.extend(encoded.indexes());
        columns
            .iter_mut()
            .zip(encoded.block.columns(layout)?)
            .for_each(|(all, more)| all.extend(more));
    }
    Ok((rows, columns))
}
