//! The rows of a nonlinear fit: a sample in memory for the many early steps, and passes for the last.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Purpose, Reader, Tally, Workspace};
use regress_linalg::vector::vectorized;
use regress_linalg::{Cloud, CrossProducts, Precision, Qr, Survey, Values};

use super::function::{Closure, Function};
use crate::Error;
use crate::sample::CloudSource;

/// The most rows in the sample. Its estimates are then near enough for a few passes to finish.
const MOST_SAMPLED: usize = 4096;

pub(super) const OVERFLOW: Error = Error::NotConverged {
    reason: "the residuals or the derivatives are too large to square\n  help: measure x from a nearer origin, as in (year - 2000), or change the units or the start",
};

pub(super) fn columns<'a>(rows: &'a Encoded<'_>) -> Vec<&'a [f64]> {
    rows.block.dense.iter().map(Values::rounded).collect()
}

/// A curve, with the values of its parameters that are fixed.
pub(super) type Held<'a> = (Function<'a>, &'a [Option<f64>]);

#[derive(Default)]
struct Scratch {
    workspace: Workspace,
    results: Vec<Vec<f64>>,
}

impl Scratch {
    /// Adds some rows' derivatives and residuals to a factor, each times the root of its weight.
    fn add(
        &mut self,
        ((function, fixed), point): (Held<'_>, &[f64]),
        (columns, responses, weights): (&[&[f64]], &[f64], Option<&[f64]>),
        factor: &mut Qr,
    ) {
        let Self { workspace, results } = self;
        function.evaluate((point, fixed), (columns, responses.len()), workspace, results);
        vectorized(
            #[inline(always)]
            || {
                let values = results[point.len()].iter_mut();
                values.zip(responses).for_each(|(value, response)| *value = response - *value);
                if let Some(weights) = weights {
                    let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
                    for column in results.iter_mut() {
                        column.iter_mut().zip(&roots).for_each(|(value, root)| *value *= root);
                    }
                }
            },
        );
        factor.add(results);
    }
}

/// Rows in memory.
pub(super) struct Subset {
    pub(super) columns: Vec<Vec<f64>>,
    pub(super) responses: Vec<f64>,
    weights: Option<Vec<f64>>,
    /// How many come first and count. The rest have no weight, and only keep the curve defined at
    /// the ends of each column, and show where a peak may be.
    pub(super) rows: usize,
    scratch: RefCell<Scratch>,
}

impl Subset {
    pub(super) fn factor(&self, held: Held<'_>, point: &[f64]) -> Qr {
        let columns: Vec<_> = self.columns.iter().map(Vec::as_slice).collect();
        let (rows, mut factor) = (
            (&columns[..], &self.responses[..], self.weights.as_deref()),
            Qr::new(point.len() + 1),
        );
        self.scratch.borrow_mut().add((held, point), rows, &mut factor);
        factor
    }

    fn weighted_sum(&self, function: impl Fn(f64) -> f64) -> f64 {
        let weight = |row: usize| self.weights.as_ref().map_or(1.0, |weights| weights[row]);
        (0..self.rows).map(|row| weight(row) * function(self.responses[row])).sum()
    }

    pub(super) fn mean_response(&self) -> f64 {
        self.weighted_sum(|response| response) / self.weighted_sum(|_| 1.0)
    }

    pub(super) fn total_squares(&self) -> f64 {
        let mean = self.mean_response();
        self.weighted_sum(|response| (response - mean).powi(2))
    }

    /// About the weighted length of the response over so many rows like these.
    pub(super) fn response_length(&self, rows: usize) -> f64 {
        (self.weighted_sum(|response| response * response) * rows as f64 / self.rows as f64).sqrt()
    }
}

/// What a pass has gathered of the sample. A record is a row's columns, response and weight.
#[derive(Default)]
struct Gathered {
    /// The multiples of the golden ratio spread evenly, so the rows with the least keys do too.
    keys: Vec<u64>,
    records: Vec<f64>,
    /// Those at the least and the greatest value of each column, and of the response.
    ends: Vec<Vec<f64>>,
    spread: CrossProducts,
}

impl Gathered {
    fn add(&mut self, rows: &Encoded<'_>, greatest_key: u64) {
        let columns = columns(rows);
        let record = |row: usize| {
            let weight = rows.block.weights.map_or(1.0, |weights| weights[row]);
            columns
                .iter()
                .map(move |column| column[row])
                .chain([rows.response[0].rounded()[row], weight])
        };
        for (row, index) in rows.indexes().enumerate() {
            let key = (index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            if key <= greatest_key {
                self.keys.push(key);
                self.records.extend(record(row));
            }
        }
        let ends =
            columns.iter().copied().chain([rows.response[0].rounded()]).filter_map(|column| {
                let Survey { least, greatest, .. } = Survey::of(column)?;
                let at =
                    |end| Some(record(column.iter().position(|&value| value == end)?).collect());
                Some([at(least)?, at(greatest)?])
            });
        self.widen(ends.flatten().collect());
    }

    fn widen(&mut self, ends: Vec<Vec<f64>>) {
        for (place, end) in ends.into_iter().enumerate() {
            let (column, sign) = (place / 2, [-1.0, 1.0][place % 2]);
            match self.ends.get_mut(place) {
                Some(own) if sign * end[column] > sign * own[column] => *own = end,
                Some(_) => {}
                None => self.ends.push(end),
            }
        }
    }

    /// Takes the rows of a later part whose keys are small enough.
    fn take(&mut self, later: &Self, greatest_key: u64) {
        let records =
            later.records.chunks(later.records.len().div_ceil(later.keys.len().max(1)).max(1));
        for (&key, record) in
            later.keys.iter().zip(records).filter(|(key, _)| **key <= greatest_key)
        {
            self.keys.push(key);
            self.records.extend(record);
        }
    }
}

/// All the rows, after a first pass has checked them.
pub(super) struct Rows<'a> {
    reader: Reader<'a>,
    pub(super) tally: Tally,
    pub(super) cloud: Cloud,
    pub(super) subset: Subset,
}

impl<'a> Rows<'a> {
    pub(super) fn read(design: &'a DesignSpec, data: &'a dyn Source) -> Result<Self, Error> {
        let reader = Reader::new(design, data, Purpose::Fit)?.in_short_segments();
        let (source, greatest_key) = (CloudSource::new(design, true), AtomicU64::new(u64::MAX));
        let mut all = Gathered::default();
        let tally = reader.fold(
            Precision::Standard,
            || source.alongside(),
            |alongside, blocks| {
                let mut own = Gathered::default();
                while let Some(rows) = blocks.advance()? {
                    alongside.add(&rows)?;
                    own.add(&rows, greatest_key.load(Ordering::Relaxed));
                }
                Ok::<_, Error>(Gathered { spread: alongside.finish(), ..own })
            },
            |later| {
                let mut key = greatest_key.load(Ordering::Relaxed);
                all.take(&later, key);
                while all.keys.len() > MOST_SAMPLED {
                    let (keys, records) =
                        (std::mem::take(&mut all.keys), std::mem::take(&mut all.records));
                    key /= 2;
                    all.take(&Gathered { keys, records, ..Gathered::default() }, key);
                }
                greatest_key.store(key, Ordering::Relaxed);
                all.widen(later.ends);
                Ok(all.spread.merge(later.spread)?)
            },
        )?;

        let Gathered { keys, mut records, ends, spread } = all;
        let width = design.names().len() - usize::from(design.layout().has_constant());
        let is_sample = keys.len() < tally.used;
        for end in ends.iter().filter(|_| is_sample) {
            records.extend(end[..=width].iter().chain(&[0.0]));
        }
        let column =
            |place: usize| records.iter().skip(place).step_by(width + 2).copied().collect();
        let subset = Subset {
            columns: (0..width).map(column).collect(),
            responses: column(width),
            weights: (is_sample || design.weights().is_some()).then(|| column(width + 1)),
            rows: keys.len(),
            scratch: RefCell::default(),
        };
        let cloud = source.cloud(&CrossProducts::default(), &spread);
        Ok(Self { reader: reader.replaying(&tally), tally, cloud, subset })
    }

    /// Whether the subset holds every row.
    pub(super) fn are_in_memory(&self) -> bool {
        self.subset.rows == self.tally.used
    }

    /// The weighted sum of squares of the response about its mean.
    pub(super) fn total_squares(&self) -> Result<f64, Error> {
        if self.are_in_memory() {
            return Ok(self.subset.total_squares());
        }
        let mean = Closure::new(|&[mean], _| mean);
        let factor =
            self.factor((Function::Closure(&mean), &[None]), &[self.subset.mean_response()])?;
        Ok(factor.pivot(1).powi(2))
    }

    /// The factor of the weighted derivatives, with the residuals as a last column.
    pub(super) fn factor(&self, held: Held<'_>, point: &[f64]) -> Result<Qr, Error> {
        if self.are_in_memory() {
            return Ok(self.subset.factor(held, point));
        }
        let mut factor = Qr::new(point.len() + 1);
        self.reader.fold(
            Precision::Standard,
            Scratch::default,
            |scratch, blocks| {
                let mut own = Qr::new(point.len() + 1);
                while let Some(rows) = blocks.advance()? {
                    let block =
                        (&columns(&rows)[..], rows.response[0].rounded(), rows.block.weights);
                    scratch.add((held, point), block, &mut own);
                }
                Ok::<_, Error>(own)
            },
            |later| {
                factor.merge(later);
                Ok(())
            },
        )?;
        Ok(factor)
    }

    /// Why a point has no finite factor, at the first row that shows it. `at` describes the point.
    pub(super) fn fault(&self, (function, fixed): Held<'_>, point: &[f64], at: &str) -> Error {
        let outcome = self.reader.fold(
            Precision::Standard,
            Scratch::default,
            |Scratch { workspace, results }, blocks| {
                while let Some(rows) = blocks.advance()? {
                    let (columns, count) = (columns(&rows), rows.block.rows);
                    function.evaluate((point, fixed), (&columns, count), workspace, results);
                    let is_lost =
                        |&row: &usize| results.iter().any(|column| !column[row].is_finite());
                    if let Some(row) = (0..count).find(is_lost) {
                        let fault = function.fault(point, &columns, row, results[point.len()][row]);
                        return Err(Error::OutsideDomain {
                            fault,
                            place: rows.place(row),
                            point: at.to_owned(),
                        });
                    }
                }
                Ok(())
            },
            |()| Ok(()),
        );
        outcome.err().unwrap_or(OVERFLOW)
    }
}
