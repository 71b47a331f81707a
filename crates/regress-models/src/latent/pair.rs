//! The correlation of each pair of variables, and each row's influence on it.
//!
//! A row's influence is what it adds to the estimate: directly, and through the thresholds, means
//! and standard deviations that the estimate used. Sums of products of influences are covariances.

use regress_inference::{Distribution, Interval, Level, MultivariateNormal, Test};

use super::likelihood::{Maximum, maximize};
use super::serial::{self, Probit};
use super::table::{Shape, Table};
use super::variables::{Ordinal, Variable, Variables};
use crate::{Error, Warning};

/// What the two variables of a pair are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairKind {
    /// Two categories each.
    Tetrachoric,
    /// Both ordinal.
    Polychoric,
    /// One ordinal, and one continuous.
    Polyserial,
    /// Both continuous.
    Pearson,
}

/// Where a latent standard normal variable is cut between two categories.
#[derive(Clone, Debug, PartialEq)]
pub struct Threshold {
    /// The categories, as in `1|2`.
    pub name: String,
    /// The estimate.
    pub estimate: f64,
    /// Its standard error.
    pub std_error: f64,
}

/// The latent correlation of two variables.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LatentPair {
    /// What the variables are.
    pub kind: PairKind,
    /// The correlation.
    pub r: f64,
    /// Its standard error from the likelihood's curvature, which takes as known whatever was
    /// estimated beforehand.
    pub std_error: f64,
    /// Its standard error from the rows' influence, which allows for that, or the former if that is
    /// larger and a variable is ordinal. The test and the interval use it.
    pub robust_std_error: f64,
    /// The number of observations.
    pub observations: f64,
    /// The likelihood-ratio test that the pair is bivariate normal. A continuous variable is cut at
    /// its normal quartiles for it. It is undefined for a tetrachoric or a Pearson correlation.
    pub normality: Test,
    /// The number of empty cells in the table of two ordinal variables.
    pub empty_cells: usize,
    /// The thresholds of each variable, in the order of the columns: none for a continuous one.
    pub thresholds: [Vec<Threshold>; 2],
}

impl LatentPair {
    /// Wald's test that the correlation is zero, by Fisher's z.
    pub fn test(&self) -> Test {
        Test::of_correlation(self.r, self.robust_std_error, Distribution::Normal)
    }

    /// The confidence interval, by Fisher's z.
    pub fn interval(&self, level: Level) -> Interval {
        Interval::of_correlation(
            self.r,
            level.critical_value(Distribution::Normal) * self.robust_std_error,
        )
    }
}

enum Influence {
    /// The correlation is ±1.
    None,
    Pearson,
    /// That of each cell of a table of some width.
    Cells(Vec<f64>, usize),
    Serial {
        /// The continuous variable, and the ordinal one.
        order: [usize; 2],
        probit: Probit,
        /// The factor of a row's score in the slope, and in each cut.
        by_score: Vec<f64>,
        by_category: Vec<f64>,
        /// The factors of the mean and of the standard deviation.
        by_moment: [f64; 2],
    },
}

pub(super) struct Pair {
    pub(super) places: [usize; 2],
    /// Its robust standard error is NaN until a pass has summed the influences.
    pub(super) result: LatentPair,
    /// Whether observations were moved into empty cells.
    is_adjusted: bool,
    influence: Influence,
}

/// Estimates every pair, in the order of [`MultivariateNormal::pairs`].
pub(super) fn estimate(variables: &Variables<'_>, is_full: bool) -> Result<Vec<Pair>, Error> {
    let places: Vec<_> =
        MultivariateNormal::pairs(variables.all.len()).map(|(x, y)| [x, y]).collect();
    let sizes = |places: [usize; 2]| {
        places.map(|place| {
            if let Variable::Ordinal(ordinal) = &variables.all[place] { ordinal.len() } else { 0 }
        })
    };
    // A continuous variable is tabulated by its quartiles, for the test of normality.
    let quartiles = [0.25, 0.5, 0.75].map(|share| Distribution::Normal.lower_quantile(share));
    let shapes: Vec<_> = places
        .iter()
        .map(|&places| match sizes(places) {
            [0, 0] => [0, 0],
            sizes => sizes.map(|size| if size == 0 { quartiles.len() + 1 } else { size }),
        })
        .collect();
    let cells: usize = shapes.iter().map(|[height, width]| height * width).sum();
    if cells > MOST_CELLS {
        return Err(Error::Unsupported(
            "the pairs' tables have over 20 million cells\n  help: treat the variables that have many values as continuous",
        ));
    }
    let counts = variables.sum(cells, |rows, mut counts| {
        let code = |(column, variable): (Vec<f64>, &Variable)| match variable {
            Variable::Ordinal(_) => column.into_iter().map(|code| code as u8).collect(),
            Variable::Continuous { .. } => column
                .into_iter()
                .map(|z| quartiles.iter().filter(|&&cut| z > cut).count() as u8)
                .collect(),
        };
        let codes: Vec<Vec<u8>> =
            rows.columns().into_iter().zip(&variables.all).map(code).collect();
        for (&[x, y], &[height, width]) in
            places.iter().zip(&shapes).filter(|(_, shape)| shape[0] > 0)
        {
            let table;
            (table, counts) = counts.split_at_mut(height * width);
            for ((&row, &column), weight) in codes[x].iter().zip(&codes[y]).zip(rows.weights) {
                table[usize::from(row) * width + usize::from(column)] += weight;
            }
        }
    })?;

    let mut counts = counts.into_iter();
    let pair = |(places, [height, width]): ([usize; 2], [usize; 2])| {
        let table = Table { counts: counts.by_ref().take(height * width).collect(), width };
        let mut pair = Pair::pearson(variables, places);
        match places.map(|place| &variables.all[place]) {
            [Variable::Ordinal(x), Variable::Ordinal(y)] => {
                pair.polychoric(table, [x, y], is_full)?
            }
            [Variable::Ordinal(ordinal), _] => {
                pair.polyserial(variables, (0, ordinal), (&table, &quartiles), is_full)?
            }
            [_, Variable::Ordinal(ordinal)] => {
                pair.polyserial(variables, (1, ordinal), (&table, &quartiles), is_full)?
            }
            _ => {}
        }
        Ok(pair)
    };
    places.into_iter().zip(shapes).map(pair).collect()
}

/// The counts of this many cells take 160 MB for each thread.
const MOST_CELLS: usize = 20_000_000;

impl Pair {
    fn pearson(variables: &Variables<'_>, places: [usize; 2]) -> Self {
        let (r, observations) =
            (variables.pearson(places[0], places[1]), variables.tally.observations);
        let result = LatentPair {
            kind: PairKind::Pearson,
            r,
            std_error: (1.0 - r) * (1.0 + r) / observations.sqrt(),
            robust_std_error: f64::NAN,
            observations,
            normality: Test::chi_squared(f64::NAN, 0.0),
            empty_cells: 0,
            thresholds: Default::default(),
        };
        Self { places, result, is_adjusted: false, influence: Influence::Pearson }
    }

    /// Where a search starts: Pearson's correlation, away from ±1.
    fn start(&self) -> [f64; 1] {
        [self.result.r.clamp(-0.95, 0.95)]
    }

    fn make_perfect(&mut self, sign: f64) {
        (self.result.r, self.result.std_error, self.influence) =
            (sign.signum(), f64::NAN, Influence::None);
    }

    /// Takes the correlation from a maximum and, if they were free, the thresholds of some variables.
    fn adopt(&mut self, maximum: &Maximum, ordinals: &[(usize, &Ordinal)]) {
        (self.result.r, self.result.std_error) = (maximum.point[0], maximum.variances[0].sqrt());
        let mut first = 1;
        for &(side, ordinal) in ordinals.iter().filter(|_| maximum.variances.len() > 1) {
            self.result.thresholds[side] =
                ordinal.describe(Some((&maximum.point[first..], &maximum.variances[first..])));
            first += ordinal.thresholds.len();
        }
    }

    fn polychoric(
        &mut self,
        mut table: Table,
        [x, y]: [&Ordinal; 2],
        is_full: bool,
    ) -> Result<(), Error> {
        self.result.kind =
            if table.counts.len() == 4 { PairKind::Tetrachoric } else { PairKind::Polychoric };
        self.result.empty_cells = table.counts.len() - table.occupied().count();
        self.result.thresholds = [x.describe(None), y.describe(None)];
        match table.shape() {
            Shape::Diagonal(sign) => {
                self.make_perfect(sign);
                return Ok(());
            }
            Shape::Staircase(cells) => {
                table.spread(cells);
                self.is_adjusted = true;
            }
            Shape::Ordinary => {}
        }
        let start = [&self.start(), &x.thresholds[..], &y.thresholds].concat();
        let Some(maximum) = maximize(
            |point| Ok(table.likelihood(point)),
            &start,
            if is_full { start.len() } else { 1 },
        )?
        else {
            self.make_perfect(start[0]);
            return Ok(());
        };
        self.adopt(&maximum, &[(0, x), (1, y)]);
        self.result.normality =
            table.goodness_of_fit(&maximum.point, table.counts.len() - x.len() - y.len());

        let (by_row, by_column) = (
            x.influence_on(&maximum.by_parameter[1..]),
            y.influence_on(&maximum.by_parameter[x.len()..]),
        );
        let mut influences = vec![0.0; table.counts.len()];
        for (cell, (place, _)) in
            table.cells(&maximum.point).into_iter().flatten().zip(table.occupied())
        {
            let direct: f64 = cell
                .first
                .iter()
                .filter_map(|&(j, score)| Some(maximum.by_score.get(j)? * score))
                .sum();
            influences[place] =
                direct + by_row[place / table.width] + by_column[place % table.width];
        }
        self.influence = Influence::Cells(influences, table.width);
        Ok(())
    }

    fn polyserial(
        &mut self,
        variables: &Variables<'_>,
        (side, ordinal): (usize, &Ordinal),
        (table, quartiles): (&Table, &[f64]),
        is_full: bool,
    ) -> Result<(), Error> {
        self.result.kind = PairKind::Polyserial;
        self.result.thresholds[side] = ordinal.describe(None);
        let (order, size) = ([self.places[1 - side], self.places[side]], ordinal.len());
        let start = [&self.start(), &ordinal.thresholds[..], &[0.0, 1.0]].concat();
        let maximum = maximize(
            |point| serial::likelihood(variables, order, point),
            &start,
            if is_full { size } else { 1 },
        )?;
        let Some((probit, maximum)) =
            maximum.and_then(|maximum| Some((Probit::at(&maximum.point)?, maximum)))
        else {
            self.make_perfect(start[0]);
            return Ok(());
        };
        self.adopt(&maximum, &[(side, ordinal)]);
        let mut thresholds = [quartiles; 2];
        thresholds[side] = &maximum.point[1..size];
        // The mean and the deviation come from the scores, not from the table, so each takes away
        // between none and one degree of freedom (Chernoff and Lehmann, 1954). Together, about one.
        self.result.normality = table.goodness_of_fit(
            &[&maximum.point[..1], thresholds[0], thresholds[1]].concat(),
            table.counts.len() - size - 2,
        );
        self.influence = Influence::Serial {
            order,
            by_score: probit.linearized(&maximum.by_score),
            probit,
            by_category: ordinal.influence_on(&maximum.by_parameter[1..]),
            by_moment: [maximum.by_parameter[size], maximum.by_parameter[size + 1]],
        };
        Ok(())
    }

    /// What an observation at each row adds to the correlation, from every variable's column.
    pub(super) fn influences(&self, columns: &[Vec<f64>]) -> Vec<f64> {
        let (rows, count) = (
            columns[self.places[0]].iter().zip(&columns[self.places[1]]),
            self.result.observations,
        );
        match &self.influence {
            Influence::None => vec![0.0; rows.len()],
            Influence::Pearson => rows
                .map(|(x, y)| (x * y - self.result.r * (x * x + y * y) / 2.0) / (count - 1.0))
                .collect(),
            Influence::Cells(influences, width) => rows
                .map(|(&x, &y)| influences[x as u8 as usize * width + y as u8 as usize])
                .collect(),
            Influence::Serial {
                order,
                probit,
                by_score,
                by_category,
                by_moment: [by_mean, by_deviation],
            } => {
                let (scores, categories) = (&columns[order[0]], &columns[order[1]]);
                let pulls = probit.terms(scores, categories).pulls;
                let influence = |(row, (z, &category)): (usize, (&f64, &f64))| {
                    let category = category as usize;
                    // A cut that a category lacks has no pull.
                    let movement =
                        |cut: usize| by_score[cut.min(by_score.len() - 1)] - by_score[0] * z;
                    let direct =
                        pulls[0][row] * movement(category + 1) - pulls[1][row] * movement(category);
                    direct
                        + by_category[category]
                        + by_mean * z / count
                        + by_deviation * (z * z / (count - 1.0) - count.recip()) / 2.0
                };
                scores.iter().zip(categories).enumerate().map(influence).collect()
            }
        }
    }

    /// What to add to the sum of the squared influences. Where a category is rare, or a cell empty,
    /// the rows that would be influential are often not in the sample, and the curvature knows better.
    pub(super) fn unseen_variance(&self, seen: f64) -> f64 {
        if self.result.kind == PairKind::Pearson {
            0.0
        } else {
            (self.result.std_error.powi(2) - seen).max(0.0)
        }
    }

    pub(super) fn warning(&self, names: &[String]) -> Option<Warning> {
        let pair = || self.places.map(|place| names[place].clone());
        match self.influence {
            Influence::None => Some(Warning::PerfectCorrelation { pair: pair() }),
            _ => self.is_adjusted.then(|| Warning::EmptyCells { pair: pair() }),
        }
    }
}
