//! Making data for tests.

use std::ops::ControlFlow;

use regress_stats::data::{Batch, Error, Kind, Request, Visitor};
use regress_stats::prelude::*;

pub(crate) fn csv(text: &str) -> Csv {
    Csv::from_reader("data.csv", text.as_bytes()).unwrap()
}

/// A table of numbers.
pub(crate) fn table(columns: &[(&str, &[f64])]) -> Table {
    columns.iter().fold(Table::new(), |table, (name, values)| table.with(*name, *values).unwrap())
}

pub(crate) fn normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

pub(crate) fn logistic(random: &mut fastrand::Rng) -> f64 {
    Link::Logit.predictor(random.f64())
}

pub(crate) fn normals(random: &mut fastrand::Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| normal(random)).collect()
}

/// The message of a result that must be an error.
#[track_caller]
pub(crate) fn message<T>(result: Result<T, impl ToString>) -> String {
    result.err().expect("an error").to_string()
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "expected {words:?} in: {text}");
}

pub(crate) fn warnings<T: regress_stats::models::Fitted>(fit: &Fit<T>) -> Vec<String> {
    fit.warnings().iter().map(ToString::to_string).collect()
}

/// A table that arrives in batches of a given size, and does not know its length.
pub(crate) struct Rebatched<'a>(pub(crate) &'a Table, pub(crate) usize);

impl Source for Rebatched<'_> {
    fn names(&self) -> &[String] {
        self.0.names()
    }

    fn kind(&self, column: usize) -> Result<Kind, Error> {
        self.0.kind(column)
    }

    fn rows(&self) -> Option<usize> {
        None
    }

    fn scan(&self, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
        self.0.scan(requests, &mut |whole| -> ControlFlow<()> {
            let mut starts = (0..whole.rows()).step_by(self.1);
            starts.try_for_each(|start| {
                visit(&Batch::new(
                    self.1.min(whole.rows() - start),
                    whole.slice(start, self.1).collect(),
                ))
            })
        })
    }
}

pub(crate) fn poisson(mean: f64, random: &mut fastrand::Rng) -> f64 {
    let mut time = 0.0;
    let arrivals = std::iter::repeat_with(|| {
        time -= (1.0 - random.f64()).ln();
        time
    });
    arrivals.take_while(|&time| time < mean).count() as f64
}

/// A gamma amount of shape 2 and mean 1.
pub(crate) fn gamma(random: &mut fastrand::Rng) -> f64 {
    -((1.0 - random.f64()) * (1.0 - random.f64())).ln() / 2.0
}
