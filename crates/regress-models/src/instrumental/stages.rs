//! Both stages and their tests, on the few numbers that hold all the products of the columns.
//!
//! One least-squares pass gives each column's coordinates in an orthonormal basis. Every regression
//! among the columns is then one of those short vectors, and squares no condition number.

use regress_inference::{Test, Variation};
use regress_linalg::vector::sum_of_products;
use regress_linalg::{Qr, symmetric};
use serde::{Deserialize, Serialize};

/// A column within this share of its length from some others is one of their combinations.
const DEPENDENT: f64 = 1e-10;

/// The regression of an endogenous column on the instruments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FirstStage {
    pub(super) column: usize,
    /// A coefficient for each column of the design, less its shift.
    pub(super) coefficients: Vec<f64>,
    /// What the excluded instruments explain, and what is left.
    squares: [f64; 2],
}

/// The sums of squares behind the tests.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub(super) first_stages: Vec<FirstStage>,
    /// The ranks of the instruments and of the predictors.
    ranks: [usize; 2],
    pub(super) residual_squares: f64,
    /// The part of those that the instruments explain.
    explained: f64,
    /// What the first stages' residuals add to least squares, and what is left; and their rank.
    control: ([f64; 2], usize),
    /// The greatest ratio of unexplained to explained squares among combinations of the endogenous columns.
    weakest: f64,
}

fn squares(values: &[f64]) -> f64 {
    sum_of_products(values, values)
}

fn factor_of(mut columns: Vec<Vec<f64>>) -> Qr {
    let mut factor = Qr::new(columns.len());
    factor.add(&mut columns);
    factor
}

/// Why there is no fit.
pub(super) enum Failure {
    NoneEndogenous,
    /// With the endogenous columns, and the number of excluded instruments.
    Unidentified(Vec<usize>, usize),
}

/// Takes the coordinates of the design's columns and then of the response. Returns the factor of the
/// projected predictors with the response after them, and the evidence.
pub(super) fn solve(
    coordinates: Vec<Vec<f64>>,
    predictors: &[usize],
    instruments: Vec<usize>,
) -> Result<(Qr, Evidence), Failure> {
    let (response, whole) = (coordinates.len() - 1, factor_of(coordinates));
    let instruments = whole.independent(instruments, DEPENDENT);
    // In these coordinates, a column's first entries are its projection on the instruments.
    let (spanned, count) = (instruments.len(), predictors.len());
    let turned = whole.of_columns(instruments.iter().chain(predictors).copied().chain([response]));
    let column = |place: usize| turned.column(spanned + place);
    let is_endogenous = |&place: &usize| {
        squares(&column(place)[spanned..]) > DEPENDENT.powi(2) * squares(column(place))
    };
    let (endogenous, exogenous): (Vec<_>, Vec<_>) = (0..count).partition(is_endogenous);
    if endogenous.is_empty() {
        return Err(Failure::NoneEndogenous);
    }
    let second = factor_of((0..=count).map(|place| column(place)[..spanned].to_vec()).collect());
    let ordered = second.of_columns(exogenous.iter().chain(&endogenous).copied());
    let own = whole.of_columns(exogenous.iter().chain(&endogenous).map(|&place| predictors[place]));
    if (exogenous.len()..count)
        .any(|place| ordered.pivot(place) <= DEPENDENT.sqrt() / 100.0 * own.pivot(place))
    {
        let columns = endogenous.iter().map(|&place| predictors[place]).collect();
        return Err(Failure::Unidentified(columns, spanned.saturating_sub(exogenous.len())));
    }

    let mut residuals = column(count).to_vec();
    for (place, coefficient) in second.solve().into_iter().enumerate() {
        residuals
            .iter_mut()
            .zip(column(place))
            .for_each(|(own, value)| *own -= coefficient * value);
    }
    let first_stage = |&place: &usize| {
        let mut coefficients = vec![0.0; response];
        let solution =
            whole.of_columns(instruments.iter().copied().chain([predictors[place]])).solve();
        instruments.iter().zip(solution).for_each(|(&column, own)| coefficients[column] = own);
        let explained = second
            .of_columns(exogenous.iter().copied().chain([place]))
            .pivot(exogenous.len())
            .powi(2);
        FirstStage {
            column: predictors[place],
            coefficients,
            squares: [explained, squares(&column(place)[spanned..])],
        }
    };

    let unexplained =
        |&place: &usize| [&vec![0.0; spanned][..], &column(place)[spanned..]].concat();
    let unexplained: Vec<Vec<f64>> = endogenous.iter().map(unexplained).collect();
    let controlled = factor_of(
        (0..count)
            .map(|place| column(place).to_vec())
            .chain(unexplained.clone())
            .chain([column(count).to_vec()])
            .collect(),
    );
    let kept = controlled.independent((0..count + endogenous.len()).collect(), DEPENDENT);
    let controlled = controlled.of_columns(kept.iter().copied().chain([count + endogenous.len()]));
    let (first, last) =
        (kept.partition_point(|&place| place < count), controlled.column(kept.len()));
    let relative = |row: usize| {
        let entries =
            exogenous.iter().map(|_| 0.0).chain(unexplained.iter().map(|column| column[row]));
        ordered.solve_transposed(entries.collect()).split_off(exogenous.len())
    };
    let evidence = Evidence {
        first_stages: endogenous.iter().map(first_stage).collect(),
        ranks: [spanned, count],
        residual_squares: squares(&residuals),
        explained: squares(&residuals[..spanned]),
        control: (
            [squares(&last[first..kept.len()]), last[kept.len()].powi(2)],
            kept.len() - first,
        ),
        weakest: symmetric::singular_values(
            &(spanned..residuals.len()).map(relative).collect::<Vec<_>>(),
        )[0]
        .powi(2),
    };
    Ok((second, evidence))
}

impl Evidence {
    fn excluded(&self) -> f64 {
        self.ranks[0] as f64 - self.ranks[1] as f64 + self.first_stages.len() as f64
    }

    /// The F test of the excluded instruments in a first stage, and their partial R².
    pub(super) fn first_stage(&self, stage: &FirstStage, observations: f64) -> (Test, f64) {
        let [explained, left] = stage.squares;
        let residual = Variation { squares: left, df: observations - self.ranks[0] as f64 };
        (
            Variation { squares: explained, df: self.excluded() }.test(residual),
            explained / (explained + left),
        )
    }

    pub(super) fn cragg_donald(&self, observations: f64) -> f64 {
        (observations - self.ranks[0] as f64) / self.excluded() / self.weakest
    }

    pub(super) fn wu_hausman(&self, observations: f64) -> Test {
        let ([gain, left], df) = (self.control.0, self.control.1 as f64);
        let left = if self.residual_squares > 0.0 { left } else { 0.0 };
        Variation { squares: gain, df }
            .test(Variation { squares: left, df: observations - self.ranks[1] as f64 - df })
    }

    pub(super) fn sargan(&self, observations: f64) -> Test {
        let statistic = Some(observations * self.explained / self.residual_squares)
            .filter(|own| own.is_finite());
        Test::chi_squared(
            statistic.unwrap_or(f64::NAN),
            self.ranks[0] as f64 - self.ranks[1] as f64,
        )
    }
}
