//! The rows in order of the predictor, and least squares on them with hinges at given places.

use std::ops::RangeInclusive;

use regress_data::Source;
use regress_formula::Coordinate;
use regress_linalg::vector::{sum_of_products, vectorized};

use crate::{Error, Examined, Fit, Linear};

/// A hinge whose residual has less than this share of its sum of squares is one of the columns.
pub(super) const DEPENDENT: f64 = 1e-11;

/// The rows of a linear fit in order of one column, each times the root of its weight.
pub(super) struct Line {
    /// What the values are measured from.
    pub(super) origin: f64,
    /// The distinct values, in rising order.
    pub(super) values: Vec<f64>,
    /// The first row of each, and then the number of rows.
    pub(super) starts: Vec<usize>,
    pub(super) roots: Vec<f64>,
    /// An orthonormal basis of the design.
    columns: Vec<Vec<f64>>,
    residuals: Vec<f64>,
    has_constant: bool,
    /// The fewest values that a segment may have.
    shortest: usize,
}

/// The fit with some breaks.
#[derive(Clone)]
pub(super) struct Bent<'a> {
    line: &'a Line,
    pub(super) breaks: Vec<f64>,
    /// What the hinges add to the basis.
    columns: Vec<Vec<f64>>,
    residuals: Vec<f64>,
}

impl Line {
    pub(super) fn read(
        fit: &Fit<Linear>,
        data: &dyn Source,
        column: usize,
        shortest: usize,
    ) -> Result<Self, Error> {
        let of_block = |examined: Examined<'_>| {
            let (rows, mut all) = (examined.rows, examined.whitened(0)?);
            let (mean, count) = (examined.scores.mean.ok_or(Error::NoResponse)?, rows.block.rows);
            let roots = |weights: Option<&[f64]>| {
                weights.map_or_else(
                    || vec![1.0; count],
                    |own| own.iter().map(|own| own.sqrt()).collect(),
                )
            };
            let weigh = |values: &mut Vec<f64>, roots: &[f64]| {
                values.iter_mut().zip(roots).for_each(|(value, root)| *value *= root)
            };
            // The residuals have their precisions already.
            let (own, mut residuals) = (roots(rows.block.weights), mean.residuals);
            weigh(&mut residuals, &roots(rows.frequencies()));
            all.iter_mut().for_each(|column| weigh(column, &own));
            all.extend([residuals, own, rows.coordinate(Coordinate::Column(column)).to_vec()]);
            Ok(all)
        };
        let mut all: Vec<_> =
            (0..fit.rank() + 3).map(|_| Vec::with_capacity(fit.sample.rows_used())).collect();
        fit.examine(data, of_block, |more| {
            all.iter_mut().zip(more).for_each(|(all, more)| all.extend(more));
            Ok(())
        })?;

        let mut order: Vec<(f64, usize)> = all.pop().into_iter().flatten().zip(0..).collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        all.iter_mut()
            .for_each(|column| *column = order.iter().map(|&(_, row)| column[row]).collect());
        // The value nearest to zero changes nothing in data that reach it, and is exact to take from those far off.
        let origin = 0_f64.clamp(order[0].0, order[order.len() - 1].0);
        let (mut values, mut starts) = (Vec::new(), Vec::new());
        for (row, (value, _)) in order.iter().enumerate() {
            if values.last() != Some(&(value - origin)) {
                values.push(value - origin);
                starts.push(row);
            }
        }
        starts.push(order.len());
        let (roots, residuals) = (all.pop().unwrap_or_default(), all.pop().unwrap_or_default());
        let has_constant = fit.design.layout().has_constant();
        Ok(Self { origin, values, starts, roots, columns: all, residuals, has_constant, shortest })
    }

    pub(super) fn rows(&self) -> usize {
        self.roots.len()
    }

    /// The fit with some breaks, in any order.
    pub(super) fn bent(&self, breaks: &[f64]) -> Bent<'_> {
        let straight = Bent {
            line: self,
            breaks: Vec::new(),
            columns: Vec::new(),
            residuals: self.residuals.clone(),
        };
        breaks.iter().fold(straight, |bent, &at| bent.with(at))
    }

    /// The number of values below a place, and the number that are not above it.
    fn counts(&self, at: f64) -> [usize; 2] {
        [
            self.values.partition_point(|&value| value < at),
            self.values.partition_point(|&value| value <= at),
        ]
    }

    /// The number of values in each segment between some breaks that are in order, its ends included.
    /// Without a constant, the first also has the origin.
    pub(super) fn segment_sizes(&self, breaks: &[f64]) -> Vec<usize> {
        let size =
            |values: RangeInclusive<usize>| (values.end() + 1).saturating_sub(*values.start());
        let mut sizes: Vec<_> = self.segments(breaks).map(size).collect();
        sizes[0] += usize::from(!self.has_constant);
        sizes
    }

    fn segments(&self, breaks: &[f64]) -> impl Iterator<Item = RangeInclusive<usize>> {
        let firsts = [0].into_iter().chain(breaks.iter().map(|&at| self.counts(at)[0]));
        let ends = breaks.iter().map(|&at| self.counts(at)[1]).chain([self.values.len()]);
        firsts.zip(ends).map(|(first, end)| first..=end.saturating_sub(1))
    }

    pub(super) fn allows(&self, breaks: &[f64]) -> bool {
        breaks.is_sorted() && self.segment_sizes(breaks).iter().all(|&size| size >= self.shortest)
    }

    /// The value before which hinges face the left. With a constant and the predictor among the
    /// columns either side serves, and the shorter one does not cancel against them.
    pub(super) fn middle(&self) -> usize {
        if self.has_constant { self.values.len() / 2 } else { 0 }
    }

    /// The hinge at a place, and its derivative in that place.
    pub(super) fn hinge(&self, at: f64) -> [Vec<f64>; 2] {
        let (below, mut columns) = (self.counts(at)[0], [(); 2].map(|()| vec![0.0; self.rows()]));
        let (values, sign) =
            if below < self.middle() { (0..below, 1.0) } else { (below..self.values.len(), -1.0) };
        for value in values {
            let rows = self.starts[value]..self.starts[value + 1];
            for (row, root) in rows.clone().zip(&self.roots[rows]) {
                (columns[0][row], columns[1][row]) =
                    (sign * root * (at - self.values[value]), sign * root);
            }
        }
        columns
    }
}

fn take_out(column: &mut [f64], unit: &[f64]) {
    let product = sum_of_products(column, unit);
    vectorized(
        #[inline(always)]
        || column.iter_mut().zip(unit).for_each(|(value, unit)| *value -= product * unit),
    );
}

impl<'a> Bent<'a> {
    pub(super) fn line(&self) -> &'a Line {
        self.line
    }

    pub(super) fn squares(&self) -> f64 {
        sum_of_products(&self.residuals, &self.residuals)
    }

    pub(super) fn residuals(&self) -> &[f64] {
        &self.residuals
    }

    /// The orthonormal basis of the design and the hinges.
    pub(super) fn basis(&self) -> impl Iterator<Item = &[f64]> {
        self.line.columns.iter().chain(&self.columns).map(Vec::as_slice)
    }

    /// A column's residual on the design and the hinges. Gram–Schmidt twice leaves only rounding.
    pub(super) fn residual_of(&self, mut column: Vec<f64>) -> Vec<f64> {
        for _ in 0..2 {
            self.basis().for_each(|unit| take_out(&mut column, unit));
        }
        column
    }

    /// The fit with one more break.
    pub(super) fn with(mut self, at: f64) -> Self {
        let [hinge, _] = self.line.hinge(at);
        let (before, mut hinge) = (sum_of_products(&hinge, &hinge), self.residual_of(hinge));
        let squares = sum_of_products(&hinge, &hinge);
        if squares > DEPENDENT * before {
            let scale = squares.sqrt().recip();
            hinge.iter_mut().for_each(|value| *value *= scale);
            take_out(&mut self.residuals, &hinge);
            self.columns.push(hinge);
        }
        self.breaks.insert(self.breaks.partition_point(|&other| other < at), at);
        self
    }

    /// The runs of values between which a further break leaves every segment long enough.
    pub(super) fn openings(&self) -> Vec<RangeInclusive<usize>> {
        let margin = self.line.shortest - 1;
        let inner = |(place, values): (usize, RangeInclusive<usize>)| {
            let has_origin = place == 0 && !self.line.has_constant;
            values.start().saturating_add(margin - usize::from(has_origin))
                ..=values.end().saturating_sub(margin)
        };
        self.line
            .segments(&self.breaks)
            .enumerate()
            .map(inner)
            .filter(|run| !run.is_empty())
            .collect()
    }
}
