//! The workloads that regress is timed on, shared by the benchmarks and by `cargo xtask peers`.

use std::fmt::Write;

use regress_stats::prelude::*;

/// How the predictors of a workload relate to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predictors {
    /// Independent standard normals.
    Independent,
    /// One common normal plus 10⁻⁶ of another, for a condition number of several million.
    IllConditioned,
}

/// A problem of a given size, with the ratio to the fastest peer that is the goal for it.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// Its name.
    pub name: &'static str,
    /// The number of rows.
    pub rows: usize,
    /// The number of predictors, besides the intercept.
    pub width: usize,
    /// How they relate.
    pub predictors: Predictors,
    /// How many times faster than the fastest peer it should be.
    pub target: f64,
}

const fn workload(
    name: &'static str,
    rows: usize,
    width: usize,
    predictors: Predictors,
    target: f64,
) -> Workload {
    Workload { name, rows, width, predictors, target }
}

/// The headline workloads.
pub const WORKLOADS: [Workload; 5] = [
    workload("linear 100 x 3", 100, 3, Predictors::Independent, 2.0),
    workload("linear 10M x 1", 10_000_000, 1, Predictors::Independent, 4.0),
    workload("linear 1M x 20", 1_000_000, 20, Predictors::Independent, 3.0),
    workload("linear 200k x 200", 200_000, 200, Predictors::Independent, 2.0),
    workload("linear 1M x 20, ill-conditioned", 1_000_000, 20, Predictors::IllConditioned, 3.0),
];

/// The data of a workload.
pub struct Data {
    /// The predictors.
    pub columns: Vec<Vec<f64>>,
    /// The response.
    pub response: Vec<f64>,
}

/// A standard normal, by the method of Box and Muller.
pub fn normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

impl Workload {
    /// Makes the data, the same each time.
    pub fn data(&self) -> Data {
        let mut random = fastrand::Rng::with_seed(1);
        let mut normals = || (0..self.rows).map(|_| normal(&mut random)).collect::<Vec<_>>();
        let mut columns: Vec<_> = (0..self.width).map(|_| normals()).collect();
        if self.predictors == Predictors::IllConditioned {
            let common = normals();
            for column in &mut columns {
                column
                    .iter_mut()
                    .zip(&common)
                    .for_each(|(value, common)| *value = common + 1e-6 * *value);
            }
        }
        let mut response: Vec<_> = normals().into_iter().map(|error| 1.0 + error).collect();
        for (place, column) in columns.iter().enumerate() {
            let slope = (1.0 + place as f64).cos() / (self.width as f64).sqrt();
            response.iter_mut().zip(column).for_each(|(sum, value)| *sum += slope * value);
        }
        Data { columns, response }
    }
}

impl Data {
    /// The predictors as slices.
    pub fn slices(&self) -> Vec<&[f64]> {
        self.columns.iter().map(Vec::as_slice).collect()
    }

    /// The predictors, one row after another.
    pub fn row_major(&self) -> Vec<f64> {
        (0..self.response.len())
            .flat_map(|row| self.columns.iter().map(move |column| column[row]))
            .collect()
    }

    /// A table with the columns `x1`, `x2`, … and `y`.
    ///
    /// # Errors
    ///
    /// If the columns differ in length.
    pub fn table(&self) -> Result<Table, regress_stats::data::Error> {
        Table::read(&Columns::numbered(&self.slices())?.with("y", &self.response)?)
    }

    /// The same as CSV, with six decimals.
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
