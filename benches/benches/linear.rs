//! Least squares through each interface. Every fit includes its standard errors.
#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

use criterion::{Criterion, criterion_group, criterion_main};
use regress_benches::{Predictors, WORKLOADS, Workload};
use regress_stats::prelude::*;

fn with_errors(fit: Result<Fit<Linear>, regress_stats::models::Error>) -> f64 {
    fit.unwrap().estimates().std_errors()[0]
}

fn headline(criterion: &mut Criterion) {
    for workload in WORKLOADS {
        let data = workload.data();
        let columns = data.slices();
        criterion.bench_function(workload.name, |bencher| {
            bencher.iter(|| with_errors(Ols::new().fit_columns(&columns, &data.response)))
        });
    }
}

fn interfaces(criterion: &mut Criterion) {
    for rows in [300, 30_000, 600_000] {
        let data = Workload {
            name: "",
            rows,
            width: 12,
            predictors: Predictors::Independent,
            target: 0.0,
        }
        .data();
        let (columns, flat) = (data.slices(), data.row_major());
        let mut random = fastrand::Rng::with_seed(2);
        let table = (data.table().unwrap())
            .with("w", (0..rows).map(|_| 0.5 + random.f64()))
            .and_then(|table| {
                table.with("gappy", (0..rows).map(|row| (row % 50 != 7).then(|| random.f64())))
            })
            .and_then(|table| {
                table.with("g", (0..rows).map(|_| format!("level {}", random.u32(..30))))
            })
            .unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, data.csv()).unwrap();
        let numbers = "y ~ . - w - gappy - g";
        let fit = Ols::new().fit(numbers, &table).unwrap();

        let mut group = criterion.benchmark_group(format!("{rows} x 12"));
        let mut time = |name: &str, work: &dyn Fn() -> f64| {
            group.bench_function(name, |bencher| bencher.iter(work));
        };
        time("slices", &|| with_errors(Ols::new().fit_columns(&columns, &data.response)));
        time("row-major matrix", &|| {
            with_errors(Ols::new().fit_matrix(&RowMajor::new(&flat, 12).unwrap(), &data.response))
        });
        time("formula", &|| with_errors(Ols::new().fit(numbers, &table)));
        time("weights", &|| with_errors(Ols::new().weights("w").fit("y ~ . - gappy - g", &table)));
        time("missing values", &|| with_errors(Ols::new().fit("y ~ . - w - g", &table)));
        time("factor of 30 levels", &|| with_errors(Ols::new().fit("y ~ . - w - gappy", &table)));
        time("polynomial and interaction", &|| {
            with_errors(Ols::new().fit("y ~ poly(x1, 4) + g * x2", &table))
        });
        time("file", &|| with_errors(Ols::new().fit("y ~ .", &Csv::open(&file).unwrap())));
        time("predict", &|| fit.predict(&table).unwrap()[0].estimate());
        time("residuals", &|| fit.residuals(&table).unwrap().values()[0]);
        time("correlate", &|| {
            Correlations::new(&Columns::numbered(&columns).unwrap(), &[]).unwrap().matrix()[0][1]
        });
        time("save and load", &|| {
            Fit::<Linear>::from_json(&fit.to_json().unwrap()).unwrap().sigma()
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = headline, interfaces
}
criterion_main!(benches);
