//! The loss from rows in memory: for logit and Poisson models, and where columns outnumber rows.

use regress_data::Source;
use regress_formula::{DesignSpec, Purpose, Reader, Tally};
use regress_linalg::vector::{add_combination, product, sum, sum_of_products, vectorized};
use regress_linalg::{Cloud, CrossProducts, Gram, Precision};

use super::descent::Loss;
use super::path::{Folds, Standard, Training, deviation};
use super::products::Quadratic;
use crate::dense::{append, check_size};
use crate::sample::CloudSource;
use crate::solver::Derivatives;
use crate::{Error, Family};

pub(super) struct Rows {
    family: Family,
    /// Standardized, as a linear model's response is too.
    columns: Vec<Vec<f64>>,
    responses: Vec<f64>,
    offsets: Vec<f64>,
    weights: Vec<f64>,
    /// Each row's fold, and the folds that have rows.
    folds: Vec<usize>,
    used: Vec<usize>,
    has_constant: bool,
}

pub(super) fn read(
    design: &DesignSpec,
    data: &dyn Source,
    family: Family,
    folds: Folds,
) -> Result<(Rows, Standard, Tally, Cloud), Error> {
    /// The cloud of more predictors would be larger than the fit, and seldom has the rows to mean much.
    const MOST_COORDINATES: usize = 200;
    let (layout, has_constant) = (design.layout(), design.layout().has_constant());
    let source = if design.coordinates().len() > MOST_COORDINATES {
        CloudSource::Own(Vec::new())
    } else {
        CloudSource::new(design, true)
    };
    let (mut all, mut spread, expected) =
        (Vec::new(), CrossProducts::default(), data.rows().unwrap_or(0));
    check_size(expected, layout.width())?;
    let tally = Reader::new(design, data, Purpose::Fit)?.in_short_segments().fold(
        Precision::Standard,
        || source.alongside(),
        |alongside, blocks| {
            let mut parts = Vec::new();
            while let Some(rows) = blocks.advance()? {
                family.check_rows(design, &rows)?;
                alongside.add(&rows)?;
                let (count, mut columns) = (rows.block.rows, rows.block.columns(layout)?);
                let mut weights = rows.block.weights.map_or(vec![1.0; count], Vec::from);
                let mut responses = rows.response[0].rounded().to_vec();
                let mut offsets =
                    rows.offset.as_ref().map_or(vec![0.0; count], |own| own.rounded().to_vec());
                for (row, failures) in
                    rows.response.iter().skip(1).flat_map(|own| own.rounded()).enumerate()
                {
                    let trials = responses[row] + failures;
                    (responses[row], weights[row]) =
                        (responses[row] / trials.max(f64::MIN_POSITIVE), weights[row] * trials);
                }
                if family == Family::Gaussian {
                    responses
                        .iter_mut()
                        .zip(&mut offsets)
                        .for_each(|(own, offset)| *own -= std::mem::take(offset));
                }
                columns.extend([
                    responses,
                    offsets,
                    weights,
                    rows.indexes().map(|index| folds.of(index) as f64).collect(),
                ]);
                parts.push(columns);
            }
            Ok::<_, Error>((parts, alongside.finish()))
        },
        |(parts, more)| {
            parts.into_iter().for_each(|columns| append(&mut all, columns, expected));
            check_size(all.first().map_or(0, Vec::len), layout.width())?;
            Ok(spread.merge(more)?)
        },
    )?;
    let [folds, weights, offsets] = [(); 3].map(|()| all.pop().unwrap_or_default());
    let folds: Vec<usize> = folds.into_iter().map(|fold| fold as usize).collect();
    let mut used: Vec<usize> = folds
        .iter()
        .zip(&weights)
        .filter(|(_, weight)| **weight > 0.0)
        .map(|(&fold, _)| fold)
        .collect();
    used.sort_unstable();
    used.dedup();

    let total = sum(&weights);
    let moments = |column: &Vec<f64>| {
        let mut deviations: Vec<f64> = column.iter().map(|value| value - column[0]).collect();
        let mean = sum_of_products(&deviations, &weights) / total;
        deviations.iter_mut().for_each(|own| *own = (*own - mean).powi(2));
        [column[0] + mean, (sum_of_products(&deviations, &weights) / total).sqrt()]
    };
    let moments: Vec<_> = all.iter().map(moments).collect();
    if let Some(column) = moments.iter().position(|own| !own[1].is_finite()) {
        return Err(Error::from(regress_linalg::Error::Magnitude { column }).named(design));
    }
    let standard = Standard::new(moments, has_constant);
    let count = layout.width() + usize::from(family == Family::Gaussian);
    for ((column, centre), rate) in
        all.iter_mut().zip(&standard.centres).zip(&standard.rates).take(count)
    {
        column.iter_mut().for_each(|value| *value = (*value - centre) * rate);
    }
    let responses = all.pop().unwrap_or_default();
    let rows =
        Rows { family, columns: all, responses, offsets, weights, folds, used, has_constant };
    Ok((rows, standard, tally, source.cloud(&CrossProducts::default(), &spread)))
}

impl Rows {
    /// The weights of the rows that are in a fold, or that are not. The others' are zero.
    fn weights_of(&self, fold: Option<usize>, is_in: bool) -> Vec<f64> {
        let fold = fold.map(|fold| self.used[fold]);
        self.weights
            .iter()
            .zip(&self.folds)
            .map(|(weight, &own)| if (Some(own) == fold) == is_in { *weight } else { 0.0 })
            .collect()
    }

    /// Whether a step costs less from the columns' products than from several passes over the rows.
    pub(super) fn is_tall(&self) -> bool {
        self.columns.len() <= 100 && self.responses.len() > 10 * self.columns.len()
    }

    /// The weight of each fold that has rows.
    pub(super) fn weights(&self) -> Vec<f64> {
        (0..self.used.len()).map(|fold| sum(&self.weights_of(Some(fold), true))).collect()
    }

    pub(super) fn without(&self, fold: Option<usize>) -> Training<Deviance<'_>> {
        let [training, held] = [false, true].map(|is_in| {
            let mut shares = self.weights_of(fold, is_in);
            let total = sum(&shares).max(f64::MIN_POSITIVE);
            shares.iter_mut().for_each(|share| *share /= total);
            shares
        });
        let moments = |column: &[f64]| {
            [
                sum_of_products(column, &training),
                sum_of_products(&product(column, &training), column),
            ]
        };
        let scale = |column: &Vec<f64>| {
            let [mean, square] = moments(column);
            deviation(mean, square)
        };
        let mut scales: Vec<_> = self.columns.iter().map(scale).collect();
        scales.iter_mut().take(self.has_constant.into()).for_each(|scale| *scale = Some(0.0));
        let [mean, square] = moments(&self.responses);
        let response = if self.family == Family::Gaussian {
            deviation(mean * f64::from(self.has_constant), square)
        } else {
            Some(1.0)
        };
        let exposure = || {
            sum_of_products(
                &self.offsets.iter().map(|own| own.exp()).collect::<Vec<_>>(),
                &training,
            )
        };
        let intercept = if self.family == Family::Poisson && self.has_constant {
            (mean.max(1e-9) / exposure()).ln()
        } else {
            0.0
        };
        let loss = Deviance {
            rows: self,
            training,
            held,
            terms: Derivatives::default(),
            curvatures: Vec::new(),
            earlier: Vec::new(),
            longest: self
                .columns
                .iter()
                .map(|own| sum_of_products(own, own))
                .fold(0.0, f64::max)
                .sqrt(),
        };
        Training { loss, scales, response, intercept }
    }
}

pub(super) struct Deviance<'a> {
    rows: &'a Rows,
    training: Vec<f64>,
    held: Vec<f64>,
    /// The scores and the curvatures are times the training weights.
    terms: Derivatives,
    /// Those of the columns: NaN until one is needed.
    curvatures: Vec<f64>,
    /// The scores when the drift was last asked for, and the length of the longest column.
    earlier: Vec<f64>,
    longest: f64,
}

impl Deviance<'_> {
    fn combined(&self, mut sums: Vec<f64>, terms: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let terms = terms
            .filter(|term| term.1 != 0.0)
            .map(|(column, own)| (&self.rows.columns[column][..], 0.0, own));
        add_combination(&mut sums, &terms.collect::<Vec<_>>());
        sums
    }
}

impl Loss for Deviance<'_> {
    fn is_quadratic(&self) -> bool {
        self.rows.family == Family::Gaussian
    }

    fn expand(&mut self, coefficients: &[f64]) -> [f64; 2] {
        let predictors =
            self.combined(self.rows.offsets.clone(), coefficients.iter().copied().enumerate());
        self.rows.family.derive(&self.rows.responses, &predictors, &mut self.terms);
        if !self.is_quadratic() || self.curvatures.is_empty() {
            self.curvatures = vec![f64::NAN; coefficients.len()];
        }
        let weigh = |value: f64, weight: f64| if weight > 0.0 { value * weight } else { 0.0 };
        for column in [&mut self.terms.scores, &mut self.terms.curvatures] {
            column
                .iter_mut()
                .zip(&self.training)
                .for_each(|(value, &weight)| *value = weigh(*value, weight));
        }
        [&self.training, &self.held].map(|weights| {
            -sum(&self
                .terms
                .values
                .iter()
                .zip(weights)
                .map(|(&value, &weight)| weigh(value, weight))
                .collect::<Vec<_>>())
        })
    }

    fn slope(&self, column: usize) -> f64 {
        sum_of_products(&self.rows.columns[column], &self.terms.scores)
    }

    /// The scores are a multiple of the earlier ones, and a rest that Cauchy and Schwarz bound.
    fn drift(&mut self) -> [f64; 2] {
        let (scores, mut rest) =
            (&self.terms.scores, std::mem::replace(&mut self.earlier, self.terms.scores.clone()));
        let ratio = sum_of_products(scores, &rest) / sum_of_products(&rest, &rest);
        rest.iter_mut().zip(scores).for_each(|(own, score)| *own = score - ratio * *own);
        if ratio.is_finite() {
            [ratio, self.longest * sum_of_products(&rest, &rest).sqrt()]
        } else {
            [0.0, f64::INFINITY]
        }
    }

    fn curvature(&mut self, column: usize) -> f64 {
        if self.curvatures[column].is_nan() {
            let values = &self.rows.columns[column];
            self.curvatures[column] =
                sum_of_products(&product(values, &self.terms.curvatures), values).max(f64::EPSILON);
        }
        self.curvatures[column]
    }

    fn shift(&mut self, column: usize, change: f64) {
        let (Derivatives { scores, curvatures, .. }, values) =
            (&mut self.terms, &self.rows.columns[column]);
        vectorized(
            #[inline(always)]
            || {
                scores
                    .iter_mut()
                    .zip(curvatures.iter().zip(values))
                    .for_each(|(score, (own, value))| *score -= change * own * value)
            },
        );
    }

    fn times(&self, columns: &[usize], direction: &[f64]) -> Vec<f64> {
        let moves = self.combined(
            vec![0.0; self.training.len()],
            columns.iter().copied().zip(direction.iter().copied()),
        );
        let pulls = product(&moves, &self.terms.curvatures);
        columns.iter().map(|&column| sum_of_products(&self.rows.columns[column], &pulls)).collect()
    }
}

/// The same loss, with each quadratic summed into the columns' products.
pub(super) struct Summed<'a> {
    deviance: Deviance<'a>,
    quadratic: Quadratic<'static>,
}

impl<'a> Training<Deviance<'a>> {
    pub(super) fn summed(self) -> Training<Summed<'a>> {
        let Self { loss: deviance, scales, response, intercept } = self;
        Training {
            loss: Summed { deviance, quadratic: Quadratic::default() },
            scales,
            response,
            intercept,
        }
    }
}

impl Loss for Summed<'_> {
    fn is_quadratic(&self) -> bool {
        self.deviance.is_quadratic()
    }

    fn expand(&mut self, coefficients: &[f64]) -> [f64; 2] {
        let (losses, own) = (self.deviance.expand(coefficients), &mut self.quadratic);
        own.slopes = (0..coefficients.len()).map(|column| self.deviance.slope(column)).collect();
        own.products = Gram::of(&self.deviance.rows.columns, Some(&self.deviance.terms.curvatures))
            .into_rows();
        losses
    }

    fn slope(&self, column: usize) -> f64 {
        self.quadratic.slope(column)
    }

    fn curvature(&mut self, column: usize) -> f64 {
        self.quadratic.curvature(column).max(f64::EPSILON)
    }

    fn shift(&mut self, column: usize, change: f64) {
        self.quadratic.shift(column, change);
    }

    fn times(&self, columns: &[usize], direction: &[f64]) -> Vec<f64> {
        self.quadratic.times(columns, direction)
    }
}
