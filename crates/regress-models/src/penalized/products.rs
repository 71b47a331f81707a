//! A linear model's loss from the cross-products of each fold, which one pass over any number of rows gives.

use regress_data::Source;
use regress_formula::{DesignSpec, Purpose, Reader, Tally, Weights};
use regress_linalg::vector::{add_combination, sum_of_products};
use regress_linalg::{Accumulator, Cloud, CrossProducts, Precision};

use super::descent::Loss;
use super::path::{Folds, Standard, Training, deviation};
use crate::Error;
use crate::sample::CloudSource;

type Matrix = Vec<Vec<f64>>;

/// The weighted products of the constant, the standardized columns and the response.
pub(super) struct Sums {
    whole: Matrix,
    folds: Vec<Matrix>,
}

pub(super) fn read(
    design: &DesignSpec,
    data: &dyn Source,
    folds: Folds,
) -> Result<(Sums, Standard, Tally, Cloud), Error> {
    let layout = &design.layout_with_response();
    let source = CloudSource::new(design, matches!(design.weights(), Some(Weights::Precision(_))));
    let (mut each, mut spread) =
        (vec![CrossProducts::default(); folds.count], CrossProducts::default());
    let tally = Reader::new(design, data, Purpose::Fit)?.thinned(1).fold(
        Precision::Standard,
        || {
            (
                (0..folds.count)
                    .map(|_| Accumulator::new(layout, Precision::Standard))
                    .collect::<Vec<_>>(),
                source.alongside(),
            )
        },
        |(each, alongside), blocks| {
            while let Some(rows) = blocks.advance()? {
                alongside.add(&rows)?;
                let mut members = vec![Vec::new(); folds.count];
                rows.indexes()
                    .enumerate()
                    .for_each(|(row, index)| members[folds.of(index)].push(row));
                let block = rows.with_response();
                for (sums, rows) in each.iter_mut().zip(members) {
                    let weights = block
                        .weights
                        .map(|own| rows.iter().map(|&row| own[row]).collect::<Vec<_>>());
                    sums.add(&block.take(&rows).reweighted(weights.as_deref()))?;
                }
            }
            Ok::<_, Error>((
                each.iter_mut().map(Accumulator::finish).collect::<Vec<_>>(),
                alongside.finish(),
            ))
        },
        |(later, more)| {
            each.iter_mut().zip(later).try_for_each(|(sums, later)| sums.merge(later))?;
            Ok(spread.merge(more)?)
        },
    )?;
    each.retain(|sums| sums.rows() > 0);
    let mut whole = CrossProducts::default();
    each.iter().try_for_each(|sums| whole.merge(sums.clone()))?;
    whole.check_magnitudes().map_err(|error| Error::from(error).named(design))?;

    let width = layout.width();
    let moments = |column| {
        [whole.mean(column), (whole.about_means(column, column).high / whole.total_weight()).sqrt()]
    };
    let standard = Standard::new((0..width).map(moments).collect(), true);
    let products = |sums: &CrossProducts| -> Matrix {
        let shifts: Vec<f64> =
            (0..width).map(|column| sums.mean(column) - standard.centres[column]).collect();
        let entry = |i: usize, j: usize| {
            let own = if i.min(j) == 0 { 0.0 } else { sums.about_means(i, j).high };
            (own + sums.total_weight() * shifts[i] * shifts[j])
                * standard.rates[i]
                * standard.rates[j]
        };
        (0..width).map(|i| (0..width).map(|j| entry(i, j)).collect()).collect()
    };
    let sums = Sums { whole: products(&whole), folds: each.iter().map(products).collect() };
    Ok((sums, standard, tally, source.cloud(&whole, &spread)))
}

impl Sums {
    /// The weight of each fold that has rows.
    pub(super) fn weights(&self) -> Vec<f64> {
        self.folds.iter().map(|fold| fold[0][0]).collect()
    }

    pub(super) fn without(&self, fold: Option<usize>) -> Training<Quadratic<'_>> {
        let (held, mut products) = (fold.map(|fold| &self.folds[fold]), self.whole.clone());
        products
            .iter_mut()
            .flatten()
            .zip(held.into_iter().flatten().flatten())
            .for_each(|(own, held)| *own -= held);
        let weight = products[0][0];
        products.iter_mut().flatten().for_each(|own| *own /= weight);
        let mut scales: Vec<_> = (0..products.len())
            .map(|column| deviation(products[column][0], products[column][column]))
            .collect();
        scales[0] = Some(0.0);
        let response = scales.pop().flatten();
        Training {
            loss: Quadratic { slopes: Vec::new(), products, held },
            scales,
            response,
            intercept: 0.0,
        }
    }
}

#[derive(Default)]
pub(super) struct Quadratic<'a> {
    /// The mean products of the training rows, and the sums of the others.
    pub(super) products: Matrix,
    held: Option<&'a Matrix>,
    pub(super) slopes: Vec<f64>,
}

/// The products of the residuals with each column, and half of their mean square.
fn residual_products(products: &Matrix, coefficients: &[f64]) -> (Vec<f64>, f64) {
    let mut slopes = products[coefficients.len()].clone();
    let terms = products.iter().zip(coefficients).filter(|(_, own)| **own != 0.0);
    add_combination(
        &mut slopes,
        &terms.map(|(column, own)| (&column[..], 0.0, -own)).collect::<Vec<_>>(),
    );
    let squares = slopes[coefficients.len()] - sum_of_products(coefficients, &slopes);
    (slopes, squares.max(0.0) / products[0][0] / 2.0)
}

impl Loss for Quadratic<'_> {
    fn is_quadratic(&self) -> bool {
        true
    }

    fn expand(&mut self, coefficients: &[f64]) -> [f64; 2] {
        let own;
        (self.slopes, own) = residual_products(&self.products, coefficients);
        [own, self.held.map_or(0.0, |held| residual_products(held, coefficients).1)]
    }

    fn slope(&self, column: usize) -> f64 {
        self.slopes[column]
    }

    fn curvature(&mut self, column: usize) -> f64 {
        self.products[column][column]
    }

    fn shift(&mut self, column: usize, change: f64) {
        add_combination(&mut self.slopes, &[(&self.products[column], 0.0, -change)]);
    }

    fn times(&self, columns: &[usize], direction: &[f64]) -> Vec<f64> {
        let mut all = vec![0.0; self.slopes.len()];
        let terms = columns
            .iter()
            .zip(direction)
            .map(|(&column, &own)| (&self.products[column][..], 0.0, own));
        add_combination(&mut all, &terms.collect::<Vec<_>>());
        columns.iter().map(|&column| all[column]).collect()
    }
}
