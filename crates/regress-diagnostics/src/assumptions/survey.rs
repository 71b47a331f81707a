//! The one pass that the default checks need.
//!
//! Most of them regress something on the model's own columns and a few more. The model's columns
//! are orthonormal once whitened, so that takes only the few columns' products with them and with
//! one another.

use regress_data::Source;
use regress_formula::Weights;
use regress_inference::{Distribution, Shape, ShapiroWilk, Test};
use regress_linalg::vector::{product, sum_of_products, vectorized};
use regress_linalg::{Extended, Gram, Leverages, add_scaled};
use regress_models::{AnyFit, Error, Examined, Information, MeanTerms};

use super::auxiliary::{explained, residual_products};
use super::counts::{CountSums, Counts};
use crate::influence::{Row, Yardstick, leverages};

/// The further columns: 1, the residual over its scale, its square, the square and the cube of the
/// linear predictor, and at most one more. For counts that is the covariance of a zero with the
/// residual, and for a wide linear model the square of the standardized residual.
const ONE: usize = 0;
const RESIDUAL: usize = 1;
const SQUARED: usize = 2;
const POWERS: [usize; 2] = [3, 4];
pub(super) const LAST: usize = 5;

/// Below this mean leverage, the leverages hardly change the variances of the residuals.
const WIDE: f64 = 0.01;

/// The row at which something is greatest.
#[derive(Clone, Copy, Default)]
struct Greatest {
    value: f64,
    index: usize,
    row: Row,
}

/// The first and the last of some values, and whether they never fall, and never rise.
#[derive(Clone, Copy)]
struct Trend([f64; 2], [bool; 2]);

impl Trend {
    fn of(values: &[f64]) -> Self {
        Self(
            [values[0], values[values.len() - 1]],
            [values.is_sorted(), values.iter().rev().is_sorted()],
        )
    }

    fn then(self, later: Self) -> Self {
        Self(
            [self.0[0], later.0[1]],
            [
                self.1[0] && later.1[0] && self.0[1] <= later.0[0],
                self.1[1] && later.1[1] && self.0[1] >= later.0[0],
            ],
        )
    }

    fn is_sorted(self) -> bool {
        self.1[0] != self.1[1]
    }
}

#[derive(Default)]
struct Sums {
    products: Gram,
    /// X′z for each further column z, or nothing where its coordinates are known.
    gradients: Vec<Vec<Extended>>,
    /// Σ(eₜ − eₜ₋₁)².
    differences: f64,
    /// Of the residuals, the response and each numeric predictor.
    trends: Vec<Trend>,
    outlier: Greatest,
    influential: Greatest,
    /// The number of rows of leverage 1, and the first of them.
    fixed: (usize, usize),
    counts: CountSums,
    /// The rows' indexes and residuals, if they are kept.
    kept: (Vec<usize>, Vec<f64>),
}

impl Sums {
    fn append(&mut self, later: Self) -> Result<(), Error> {
        if self.trends.is_empty() {
            *self = later;
            return Ok(());
        }
        self.products.merge(&later.products)?;
        self.gradients
            .iter_mut()
            .zip(&later.gradients)
            .for_each(|(sums, more)| add_scaled(sums, 1.0, more));
        self.differences +=
            later.differences + (later.trends[0].0[0] - self.trends[0].0[1]).powi(2);
        self.trends
            .iter_mut()
            .zip(later.trends)
            .for_each(|(trend, later)| *trend = trend.then(later));
        for (own, later) in
            [(&mut self.outlier, later.outlier), (&mut self.influential, later.influential)]
        {
            *own = if later.value > own.value { later } else { *own };
        }
        self.fixed = (
            self.fixed.0 + later.fixed.0,
            if self.fixed.0 > 0 { self.fixed.1 } else { later.fixed.1 },
        );
        self.counts.add(later.counts);
        self.kept.0.extend(later.kept.0);
        self.kept.1.extend(later.kept.1);
        Ok(())
    }

    /// Finds the rows of a block that stand out.
    fn inspect(
        &mut self,
        examined: &Examined<'_>,
        (residuals, leverages): (&[f64], &[f64]),
        yardstick: Yardstick,
    ) {
        let rows = residuals.len();
        let (deviances, leverages) = (&examined.scores.deviances[..rows], &leverages[..rows]);
        let (mut falls, mut distances) = (vec![0.0; rows], vec![0.0; rows]);
        vectorized(
            #[inline(always)]
            || {
                for (place, (fall, distance)) in falls.iter_mut().zip(&mut distances).enumerate() {
                    let row = [residuals[place], deviances[place], leverages[place]];
                    (*fall, *distance) = (Yardstick::fall(row), yardstick.cooks_distance(row));
                }
            },
        );
        let index = |place: usize| examined.rows.indexes().nth(place).unwrap_or(0);
        [self.outlier, self.influential] = [falls, distances].map(|values| {
            // Numbers that are not negative order as their bits do, and integers reduce as vectors.
            let key = |value: &f64| if *value > 0.0 { value.to_bits() as i64 } else { 0 };
            let most = vectorized(
                #[inline(always)]
                || values.iter().map(key).max(),
            );
            let place = values.iter().position(|value| Some(key(value)) == most).unwrap_or(0);
            Greatest {
                value: values[place].max(0.0),
                index: index(place),
                row: [residuals[place], deviances[place], leverages[place]],
            }
        });
        let is_fixed = |leverage: &f64| Yardstick::room(*leverage).is_nan();
        self.fixed.0 = leverages.iter().filter(|leverage| is_fixed(leverage)).count();
        if self.fixed.0 > 0 {
            self.fixed.1 = leverages.iter().position(is_fixed).map_or(0, index);
        }
    }
}

fn further_columns(mean: &MeanTerms, information: &Information, scale: f64) -> Vec<Vec<f64>> {
    let (centre, factor) = (information.centre, scale.recip());
    let residuals: Vec<f64> = mean.residuals.iter().map(|residual| residual * factor).collect();
    let predictors: Vec<f64> =
        mean.predictors.iter().map(|predictor| (predictor - centre) * factor).collect();
    let squares = product(&predictors, &predictors);
    let squares =
        mean.root_weights.as_ref().map(|roots| product(&squares, roots)).unwrap_or(squares);
    let (squared, cubes) = (product(&residuals, &residuals), product(&squares, &predictors));
    vec![vec![1.0; residuals.len()], residuals, squared, squares, cubes]
}

/// The sums of a least-squares or a generalized linear fit's residuals.
pub(super) struct Survey {
    pub(super) yardstick: Yardstick,
    pub(super) counts: Counts,
    has_frequencies: bool,
    sums: Sums,
    /// The products of the further columns, and those of their residuals on the model's columns.
    pub(super) products: [Vec<Vec<f64>>; 2],
}

impl Survey {
    /// `None` for other models, and for a fit without residuals. Unless `keeps_rows`, memory does
    /// not grow with the rows.
    pub(super) fn new(
        fit: &AnyFit,
        data: &dyn Source,
        keeps_rows: bool,
    ) -> Result<Option<Self>, Error> {
        let has_residuals = |yardstick: &Yardstick| yardstick.df() > 0.0 && yardstick.scale() > 0.0;
        let surveyed = fit.information().ok().and_then(|information| {
            Some((Yardstick::of(fit, &information).filter(has_residuals)?, information))
        });
        let Some((yardstick, information)) = surveyed else { return Ok(None) };
        let (design, basis, counts) = (fit.design(), &information.basis, Counts::of(fit));
        let layout = &*fit.layout();
        let (prepared, coordinates) = (Leverages::new(basis, layout), design.coordinates());
        let is_linear = matches!(fit, AnyFit::Linear(_));
        let spans_one = is_linear
            && basis.has_constant()
            && !matches!(design.weights(), Some(Weights::Precision(_)));
        // Least squares residuals are orthogonal to the columns, and a constant is the first of those.
        let is_known = |column| column == RESIDUAL && is_linear || column == ONE && spans_one;
        let is_wide =
            fit.residual_variation().is_some() && yardstick.rank > WIDE * yardstick.observations;
        let keeps_rows = keeps_rows || fit.observations() <= ShapiroWilk::MOST_VALUES;

        let of_block = |examined: Examined<'_>| {
            let (rows, Some(mean)) = (examined.rows, &examined.scores.mean) else {
                return Err(Error::NoResponse);
            };
            let (mut columns, mut sums) =
                (further_columns(mean, &information, yardstick.scale()), Sums::default());
            let leverages = leverages(&prepared, &examined, mean)?;
            sums.inspect(&examined, (&mean.residuals, &leverages), yardstick);
            if is_wide {
                let standardized = |(square, &leverage): (&f64, _)| {
                    Some(square / Yardstick::room(leverage))
                        .filter(|square| !square.is_nan())
                        .unwrap_or(1.0)
                };
                columns.push(columns[SQUARED].iter().zip(&leverages).map(standardized).collect());
            }
            sums.counts = counts.sum(mean, rows.frequencies(), &mut columns);
            sums.products = Gram::of(&columns, rows.frequencies());
            let residuals = &columns[RESIDUAL];
            let steps: Vec<f64> =
                residuals[1..].iter().zip(residuals).map(|(next, before)| next - before).collect();
            sums.differences = sum_of_products(&steps, &steps);
            let trended = [&residuals[..], &mean.responses]
                .into_iter()
                .chain(coordinates.iter().map(|&coordinate| rows.coordinate(coordinate)));
            sums.trends = trended.map(Trend::of).collect();
            if keeps_rows {
                sums.kept = (rows.indexes().collect(), residuals.clone());
            }
            for (place, mut column) in columns.into_iter().enumerate() {
                if is_known(place) {
                    sums.gradients.push(Vec::new());
                    continue;
                }
                for factors in
                    [mean.root_weights.as_deref(), rows.frequencies()].into_iter().flatten()
                {
                    column.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
                }
                let mut gradient = vec![Extended::default(); basis.width()];
                basis.project(
                    layout,
                    &examined.regressors,
                    (&column, &[]),
                    information.precision,
                    &mut gradient,
                )?;
                sums.gradients.push(gradient);
            }
            Ok(sums)
        };
        let mut sums = Sums::default();
        fit.examine(data, of_block, |later| sums.append(later))?;
        let own = std::mem::take(&mut sums.products).into_rows();
        let mut coordinates: Vec<_> =
            sums.gradients.iter().map(|gradient| basis.whitened_gradient(gradient)).collect();
        if spans_one {
            coordinates[ONE][0] = yardstick.observations.sqrt();
        }
        let left = residual_products(&own, &coordinates);
        Ok(Some(Self {
            yardstick,
            counts,
            has_frequencies: matches!(design.weights(), Some(Weights::Frequency(_))),
            sums,
            products: [own, left],
        }))
    }

    /// The sum of the squared residuals, each over the scale.
    pub(super) fn squares(&self) -> f64 {
        self.products[0][RESIDUAL][RESIDUAL]
    }

    pub(super) fn count_sums(&self) -> &CountSums {
        &self.sums.counts
    }

    /// The rows' indexes, and their residuals over the scale.
    pub(super) fn kept(&self) -> (&[usize], &[f64]) {
        (&self.sums.kept.0, &self.sums.kept.1)
    }

    /// Ramsey's test of the square and the cube of the linear predictor, and the share of the
    /// residuals' variation that they explain.
    pub(super) fn reset(&self) -> (Test, f64) {
        let ((gain, df), total) =
            (explained(&self.products, RESIDUAL, POWERS), self.products[1][RESIDUAL][RESIDUAL]);
        let (df1, df2) = (df as f64, self.yardstick.df() - df as f64);
        (
            Test {
                statistic: gain / df1 / ((total - gain).max(0.0) / df2),
                distribution: Distribution::F { df1, df2 },
            },
            gain / total,
        )
    }

    /// Koenker's studentized form of Breusch and Pagan's test, which keeps its level when the errors
    /// are not normal.
    pub(super) fn breusch_pagan(&self) -> Test {
        self.variance_test(SQUARED).0
    }

    /// The same test, made safe for a model of many columns, such as a factor of small levels. There
    /// the residuals differ in variance with their leverages, and those of one level are correlated,
    /// which multiplies the statistic by n / (n − k).
    pub(super) fn unequal_variance(&self) -> (Test, f64) {
        let (test, spread) =
            self.variance_test(if self.products[0].len() > LAST { LAST } else { SQUARED });
        let statistic = test.statistic * self.yardstick.df() / self.yardstick.observations;
        (Test { statistic, ..test }, spread * (1.0 - test.df()[0] / statistic).max(0.0).sqrt())
    }

    /// n·R² of some squared residuals on a constant and the columns, and the standard deviation of
    /// the fitted variances over their mean.
    fn variance_test(&self, squares: usize) -> (Test, f64) {
        let ([own, left], count) = (&self.products, self.yardstick.observations);
        let (by_constant, constants) = explained(&self.products, squares, [ONE]);
        let total = own[squares][squares] - own[squares][ONE].powi(2) / count;
        let gain = (total - (left[squares][squares] - by_constant)).max(0.0);
        (
            Test::chi_squared(count * gain / total, self.yardstick.rank + constants as f64 - 1.0),
            (gain * count).sqrt() / own[squares][ONE],
        )
    }

    pub(super) fn shape(&self) -> Shape {
        let own = &self.products[0];
        Shape::of_sums([
            own[ONE][ONE],
            own[ONE][RESIDUAL],
            self.squares(),
            own[RESIDUAL][SQUARED],
            own[SQUARED][SQUARED],
        ])
    }

    pub(super) fn shapiro_wilk(&self) -> Option<ShapiroWilk> {
        let is_suitable =
            !self.has_frequencies && self.sums.kept.1.len() <= ShapiroWilk::MOST_VALUES;
        is_suitable.then(|| ShapiroWilk::new(self.sums.kept.1.clone()))?
    }

    /// The statistic, unless the rows have frequencies and so are no series.
    pub(super) fn durbin_watson(&self) -> Option<f64> {
        (!self.has_frequencies && self.yardstick.df() > 1.0)
            .then(|| self.sums.differences / self.squares())
    }

    /// Whether the rows are in order of the response, and whether of some numeric predictor.
    pub(super) fn sorting(&self) -> [bool; 2] {
        [
            self.sums.trends[1].is_sorted(),
            self.sums.trends[2..].iter().any(|trend| trend.is_sorted()),
        ]
    }

    /// The index of the row with the greatest studentized residual, and Bonferroni's test of it.
    pub(super) fn outlier(&self) -> Option<(usize, (Test, f64))> {
        let Greatest { value, index, row } = self.sums.outlier;
        (value > 0.0).then(|| (index, self.yardstick.outlier_test(self.yardstick.studentized(row))))
    }

    /// The index of the row with the greatest Cook's distance, and that distance.
    pub(super) fn influential(&self) -> (usize, f64) {
        (self.sums.influential.index, self.sums.influential.value)
    }

    /// The number of rows of leverage 1, and the index of the first.
    pub(super) fn fixed(&self) -> (usize, usize) {
        self.sums.fixed
    }
}
