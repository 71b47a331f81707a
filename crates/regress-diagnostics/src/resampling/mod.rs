//! Fitting a model again to parts and to resamples of its rows, which are held in memory for it.

mod bootstrap;
mod cross_validation;

use std::sync::atomic::{AtomicUsize, Ordering};

pub use bootstrap::Bootstrap;
pub use cross_validation::CrossValidation;
use rayon::prelude::*;
use regress_data::{Source, Table};
use regress_formula::Weights;
use regress_models::{AnyFit, Covariance, Error, Shrunk, cluster_codes};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The settings that the bootstrap and cross-validation share. Results depend on the seed, and not
/// on the number of threads.
#[derive(Clone, Copy, Default)]
pub struct Resampling<'a> {
    seed: u64,
    progress: Option<&'a (dyn Fn(usize, usize) + Sync)>,
}

impl<'a> Resampling<'a> {
    /// Settings with a seed. The default's is 0.
    pub fn seeded(seed: u64) -> Self {
        Self { seed, progress: None }
    }

    /// Calls a function after each fit, from any thread, with the numbers done and to do in all.
    pub fn progress(self, progress: &'a (dyn Fn(usize, usize) + Sync)) -> Self {
        Self { progress: Some(progress), ..self }
    }

    fn random(&self, stream: usize) -> fastrand::Rng {
        fastrand::Rng::with_seed(xxh3_64_with_seed(&(stream as u64).to_le_bytes(), self.seed))
    }

    /// Runs so many tasks on all threads.
    fn run<T: Send>(&self, count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let done = AtomicUsize::new(0);
        let counted = |place: usize| {
            let result = task(place);
            self.progress
                .iter()
                .for_each(|progress| progress(done.fetch_add(1, Ordering::Relaxed) + 1, count));
            result
        };
        (0..count).into_par_iter().map(counted).collect()
    }
}

/// The rows of a fit, and the units that are independent of one another: its clusters, or else its
/// observations.
struct Units<'a> {
    table: Table,
    /// The column of frequencies, if there is one.
    frequencies: Option<&'a str>,
    /// Each row's cluster, if there are clusters.
    clusters: Option<Vec<usize>>,
    /// Without clusters, each observation's row.
    rows: Vec<u32>,
    count: usize,
}

impl<'a> Units<'a> {
    fn new(fit: &'a AnyFit, data: &dyn Source) -> Result<Self, Error> {
        /// A list of this many observations takes 200 MB.
        const MOST_OBSERVATIONS: usize = 50_000_000;
        if let AnyFit::Shrunk(_) = fit {
            return Err(Shrunk::NO_INFERENCE);
        }
        if fit.observations() > MOST_OBSERVATIONS {
            return Err(Error::Unsupported("resampling is limited to 50 million observations"));
        }
        let used = fit.rows_used(data)?;
        let frequencies = if let Some(Weights::Frequency(column)) = fit.design().weights() {
            Some(column.as_str())
        } else {
            None
        };
        let mut units = Self {
            table: fit.design().load(data)?.take(&used),
            frequencies,
            clusters: None,
            rows: Vec::new(),
            count: 0,
        };
        match fit.covariance() {
            Some(Covariance::Clustered(columns)) if columns.len() == 1 => {
                let (codes, mut known) =
                    (cluster_codes(data, &columns[0])?, foldhash::HashMap::default());
                let cluster = |&index: &usize| {
                    let next = known.len();
                    *known.entry(codes.get(index)).or_insert(next)
                };
                units.clusters = Some(used.iter().map(cluster).collect());
                units.count = known.len();
            }
            Some(Covariance::Clustered(_) | Covariance::NeweyWest(_)) => {
                return Err(Error::Unsupported(
                    "resampling needs independent rows or clusters, which a series or two-way clusters do not have",
                ));
            }
            _ => {
                units.rows = (0..used.len())
                    .flat_map(|row| std::iter::repeat_n(row as u32, units.frequency(row) as usize))
                    .collect();
                units.count = units.rows.len();
            }
        }
        Ok(units)
    }

    fn frequency(&self, row: usize) -> f64 {
        self.frequencies
            .and_then(|column| self.table.numbers(column))
            .map_or(1.0, |counts| counts[row])
    }

    fn name(&self) -> &'static str {
        if self.clusters.is_some() { "clusters" } else { "observations" }
    }

    /// The data in which each of some units occurs once for each time that it is listed.
    fn table_of(&self, units: impl Iterator<Item = usize>) -> Table {
        let mut counts =
            vec![0; self.clusters.as_ref().map_or(self.table.rows().unwrap_or(0), |_| self.count)];
        units.for_each(|unit| counts[self.rows.get(unit).map_or(unit, |&row| row as usize)] += 1);
        if let Some(clusters) = &self.clusters {
            counts = clusters
                .iter()
                .enumerate()
                .map(|(row, &cluster)| counts[cluster] * self.frequency(row) as usize)
                .collect();
        }
        let copies = |count: usize| if self.frequencies.is_some() { count.min(1) } else { count };
        let rows: Vec<usize> = counts
            .iter()
            .enumerate()
            .flat_map(|(row, &count)| std::iter::repeat_n(row, copies(count)))
            .collect();
        let mut table = self.table.take(&rows);
        if let Some(column) = self.frequencies {
            table.replace(column, rows.iter().map(|&row| counts[row] as f64).collect());
        }
        table
    }

    /// The units in a random order. Those at places with the same remainder make a fold.
    fn shuffled(&self, settings: &Resampling<'_>) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.count as u32).collect();
        settings.random(usize::MAX).shuffle(&mut order);
        order
    }

    /// The data inside one of some folds, or outside it.
    fn fold(&self, order: &[u32], (fold, folds): (usize, usize), is_inside: bool) -> Table {
        self.table_of(
            order
                .iter()
                .enumerate()
                .filter(|(place, _)| (place % folds == fold) == is_inside)
                .map(|(_, &unit)| unit as usize),
        )
    }
}

/// An error's first line.
fn headline(error: &Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}
