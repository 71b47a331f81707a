//! Drawing the data of a workload, and putting it in each form that users have.

use std::fmt::Write;

use fastrand::Rng;
use regress_stats::prelude::*;

use crate::{Kind, Shape, Workload};

/// The data of a workload.
pub struct Data {
    /// The numeric predictors.
    pub columns: Vec<Vec<f64>>,
    /// The factors, as levels numbered from 0.
    pub factors: Vec<Vec<f64>>,
    /// The response.
    pub response: Vec<f64>,
}

fn exponential(random: &mut Rng) -> f64 {
    -(1.0 - random.f64()).ln()
}

/// By the method of Box and Muller.
fn normal(random: &mut Rng) -> f64 {
    (2.0 * exponential(random)).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// The number of arrivals in so much time.
fn poisson(mut time: f64, random: &mut Rng) -> f64 {
    let arrives = || {
        time -= exponential(random);
        (time > 0.0).then_some(())
    };
    std::iter::from_fn(arrives).count() as f64
}

impl Workload {
    /// Makes the data, the same each time.
    pub fn data(&self) -> Data {
        let random = &mut Rng::with_seed(1);
        let mut normals = || (0..self.rows).map(|_| normal(random)).collect::<Vec<_>>();
        let (mut columns, common): (Vec<_>, _) =
            ((0..self.width).map(|_| normals()).collect(), normals());
        let mut predictors =
            vec![if self.shape == Shape::RareEvents { -6.5 } else { 0.5 }; self.rows];
        for (place, column) in columns.iter_mut().enumerate() {
            let slope = (1.0 + place as f64).cos() / (self.width as f64).sqrt();
            for ((value, common), predictor) in column.iter_mut().zip(&common).zip(&mut predictors)
            {
                *value = match self.shape {
                    Shape::IllConditioned => common + 1e-6 * *value,
                    Shape::BadlyScaled => 0.9_f64.sqrt() * common + 0.1_f64.sqrt() * *value,
                    _ => *value,
                };
                *predictor += slope * *value;
            }
        }

        if matches!(self.kind, Kind::Nonlinear | Kind::Segmented) {
            columns[0].fill_with(|| 10.0 * random.f64());
        }

        if let (Kind::Instrumental, [first, .., z, v]) = (self.kind, &mut columns[..]) {
            (0..self.rows).for_each(|row| first[row] += z[row] + v[row] + common[row]);
        }

        let levels: &[u32] = match (self.kind, self.shape) {
            (Kind::Clustered, _) => &[1000],
            (_, Shape::Factors) => &[200, 50, 10],
            _ => &[],
        };
        let factors: Vec<Vec<f64>> = levels
            .iter()
            .map(|&count| (0..self.rows).map(|_| f64::from(random.u32(..count))).collect())
            .collect();
        for factor in &factors {
            predictors
                .iter_mut()
                .zip(factor)
                .for_each(|(predictor, level)| *predictor += 0.3 * (7.0 * level).sin());
        }
        // Further equations have other slopes.
        let other = |row: usize, equation: usize| {
            let term = |(place, score): (usize, &Vec<f64>)| {
                ((1 + place * (1 + equation)) as f64).sin() * score[row]
            };
            columns.iter().enumerate().map(term).sum::<f64>() / (self.width as f64).sqrt()
        };
        let draw = |(row, predictor): (usize, f64)| match self.kind {
            Kind::Multinomial => {
                let mut utility = |class| {
                    -exponential(random).ln()
                        + match class {
                            0 => 0.0,
                            1 => predictor,
                            _ => other(row, class),
                        }
                };
                let utilities = (0..5).map(|class| (class as f64, utility(class)));
                utilities.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.0, |(class, _)| class)
            }
            Kind::OrderedLogit => {
                let latent = predictor + Link::Logit.predictor(random.f64());
                [-1.0, 0.0, 1.0, 2.0].iter().filter(|&&threshold| latent > threshold).count() as f64
            }
            Kind::BivariateProbit => {
                let (first, second) = (normal(random), normal(random));
                f64::from(first < predictor)
                    + 2.0 * f64::from(0.5 * first + 0.75_f64.sqrt() * second < other(row, 1))
            }
            Kind::Linear | Kind::Hc3 | Kind::Clustered => predictor + normal(random),
            Kind::Nonlinear => 5.0 * (-0.5 * columns[0][row]).exp() + 1.0 + 0.3 * normal(random),
            Kind::Segmented => {
                columns[0][row] - 1.5 * (columns[0][row] - 6.0).max(0.0) + normal(random)
            }
            Kind::Huber | Kind::Mm | Kind::Median => {
                predictor + normal(random) * if random.u8(..10) == 0 { 10.0 } else { 1.0 }
            }
            Kind::Lasso => {
                columns.iter().take(10).map(|column| column[row]).sum::<f64>()
                    + 2.0 * normal(random)
            }
            Kind::Instrumental => {
                columns[..self.width - 2].iter().map(|column| column[row]).sum::<f64>()
                    + common[row]
                    + normal(random)
            }
            Kind::Logit => f64::from(random.f64() < Link::Logit.mean(predictor)),
            Kind::Poisson => poisson(predictor.exp(), random),
            Kind::NegativeBinomial => {
                poisson(predictor.exp() * (exponential(random) + exponential(random)) / 2.0, random)
            }
        };
        let response = predictors.into_iter().enumerate().map(draw).collect();
        for (place, column) in
            columns.iter_mut().enumerate().filter(|_| self.shape == Shape::BadlyScaled)
        {
            column
                .iter_mut()
                .for_each(|value| *value = (*value + 3.0) * 10_f64.powi(place as i32 % 7 - 3));
        }
        Data { columns, factors, response }
    }
}

impl Data {
    /// The numeric predictors as slices.
    pub fn slices(&self) -> Vec<&[f64]> {
        self.columns.iter().map(Vec::as_slice).collect()
    }

    /// The numeric predictors, one row after another.
    pub fn row_major(&self) -> Vec<f64> {
        (0..self.response.len())
            .flat_map(|row| self.columns.iter().map(move |column| column[row]))
            .collect()
    }

    /// A table with the columns `x1`, `x2`, …, `y`, and any factors as text in `f1`, `f2`, ….
    ///
    /// # Errors
    ///
    /// If the columns differ in length.
    pub fn table(&self) -> Result<Table, regress_stats::data::Error> {
        let numbers = Table::read(&Columns::numbered(&self.slices())?.with("y", &self.response)?)?;
        self.factors.iter().zip(1..).try_fold(numbers, |table, (levels, number)| {
            table.with(format!("f{number}"), levels.iter().map(f64::to_string))
        })
    }

    /// The numeric predictors and the response as CSV, with six decimals.
    pub fn csv(&self) -> String {
        let mut text: String = (1..=self.columns.len())
            .map(|number| format!("x{number},"))
            .chain(["y\n".to_owned()])
            .collect();
        for (row, response) in self.response.iter().enumerate() {
            // Writing to a string cannot fail.
            let _ = self.columns.iter().try_for_each(|column| write!(text, "{:.6},", column[row]));
            let _ = writeln!(text, "{response:.6}");
        }
        text
    }
}
