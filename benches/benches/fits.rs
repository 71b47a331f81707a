//! The headline workloads, and each model through each interface. Fits include standard errors.
#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

use criterion::{Criterion, criterion_group, criterion_main};
use regress_benches::{DECAY, Kind, Shape, WORKLOADS, Workload};
use regress_stats::models::{Error, Fitted};
use regress_stats::prelude::*;

fn with_errors<T: Fitted>(fit: Result<Fit<T>, Error>) -> f64 {
    fit.unwrap().estimates().std_errors()[0]
}

fn headline(criterion: &mut Criterion) {
    for workload in WORKLOADS {
        // The data are made only for the workloads that a filter lets run.
        let data = std::cell::LazyCell::new(|| workload.data());
        criterion.bench_function(&workload.name(), |bencher| {
            bencher.iter(workload.fitter(&data).unwrap())
        });
    }
}

fn interfaces_of<M: Model + Clone>(criterion: &mut Criterion, kind: Kind, model: &M)
where
    Fit<M::Fitted>: Saved + Clone,
    AnyFit: From<Fit<M::Fitted>>,
{
    for rows in [300, 30_000, 600_000] {
        let workload = Workload::new(kind, rows, 12, Shape::Independent, 2.0);
        let data = workload.data();
        let (columns, flat) = (data.slices(), data.row_major());
        let mut random = fastrand::Rng::with_seed(2);
        let table = (data.table().unwrap())
            .with("w", (0..rows).map(|_| random.u8(1..5)))
            .and_then(|table| {
                table.with("gappy", (0..rows).map(|row| (row % 50 != 7).then(|| random.f64())))
            })
            .and_then(|table| {
                table.with("g", (0..rows).map(|_| format!("level {}", random.u32(..15))))
            })
            .unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, data.csv()).unwrap();
        let numbers = "y ~ . - w - gappy - g";
        let fit = model.fit(numbers, &table).unwrap();

        let mut group = criterion.benchmark_group(workload.name());
        let mut time = |name: &str, work: &dyn Fn() -> f64| {
            group.bench_function(name, |bencher| bencher.iter(work));
        };
        time("slices", &|| with_errors(model.fit_columns(&columns, &data.response)));
        time("row-major matrix", &|| {
            with_errors(model.fit_matrix(&RowMajor::new(&flat, 12).unwrap(), &data.response))
        });
        time("formula", &|| with_errors(model.fit(numbers, &table)));
        time("weights", &|| {
            with_errors(model.clone().weights("w").fit("y ~ . - gappy - g", &table))
        });
        time("missing values", &|| with_errors(model.fit("y ~ . - w - g", &table)));
        time("factor of 15 levels", &|| with_errors(model.fit("y ~ . - w - gappy", &table)));
        time("polynomial and interaction", &|| {
            with_errors(model.fit("y ~ poly(x1, 4) + g * x2", &table))
        });
        time("file", &|| with_errors(model.fit("y ~ .", &Csv::open(&file).unwrap())));
        time("predict", &|| fit.predict(&table).unwrap()[0].estimate());
        time("residuals", &|| fit.residuals(&table).unwrap().values()[0]);
        let tagged = AnyFit::from(fit.clone());
        time("checks", &|| tagged.checks(&table).unwrap().len() as f64);
        time("save and load", &|| {
            with_errors(Ok(Fit::from_json(&fit.to_json().unwrap()).unwrap()))
        });
    }
}

fn interfaces(criterion: &mut Criterion) {
    interfaces_of(criterion, Kind::Linear, &Ols::new());
    interfaces_of(criterion, Kind::Logit, &Glm::logit());
    interfaces_of(criterion, Kind::Multinomial, &Multinomial::new());
    interfaces_of(criterion, Kind::OrderedLogit, &Ordered::logit());
}

fn others(criterion: &mut Criterion) {
    let data = Workload::new(Kind::Logit, 30_000, 12, Shape::Independent, 2.0).data();
    let table = data.table().unwrap();
    let logit = Glm::logit().fit("y ~ .", &table).unwrap();
    let mut group = criterion.benchmark_group("others 30k x 12");
    let mut time = |name: &str, work: &dyn Fn() -> f64| {
        group.bench_function(name, |bencher| bencher.iter(work));
    };
    time("correlate", &|| Correlations::new(&table, &[]).unwrap().matrix()[0][1]);
    time("probit", &|| with_errors(Glm::probit().fit("y ~ .", &table)));
    time("firth", &|| with_errors(Glm::logit().firth().fit("y ~ .", &table)));
    time("gamma", &|| {
        with_errors(Glm::new(Family::Gamma).link(Link::Log).fit("I(y + 1) ~ .", &table))
    });
    time("own likelihood", &|| with_errors(MaximumLikelihood::normal().fit("y ~ .", &table)));
    time("term tests", &|| logit.term_tests(&table).unwrap()[0].deviance);
    time("profile intervals", &|| logit.profile_intervals(&table, 0.95).unwrap()[0].lower);
}

/// What is asked of a linear fit, beside the fit itself.
fn diagnostics(criterion: &mut Criterion) {
    for (rows, width) in [(500, 5), (1_000_000, 20)] {
        let workload = Workload::new(Kind::Linear, rows, width, Shape::Independent, 2.0);
        let table = workload.data().table().unwrap();
        let fit = Ols::new().fit("y ~ .", &table).unwrap();
        let mut group = criterion.benchmark_group(format!("diagnostics of {}", workload.name()));
        let mut time = |name: &str, work: &dyn Fn() -> f64| {
            group.bench_function(name, |bencher| bencher.iter(work));
        };
        let settings = Resampling::seeded(1);
        time("fit", &|| with_errors(Ols::new().fit("y ~ .", &table)));
        time("checks", &|| fit.checks(&table).unwrap().len() as f64);
        time("diagnose", &|| fit.diagnose(&table).unwrap().tests[0].p_value);
        time("influence", &|| fit.influence(&table).unwrap().leverage[0]);
        time("Newey-West", &|| {
            with_errors(fit.clone().with_covariance(Covariance::NeweyWest(None), &table))
        });
        time("type III", &|| fit.term_table(&table, AnovaType::III).unwrap().terms()[0].explained);
        time("marginal effects", &|| fit.marginal_effects(&table).unwrap().estimates().values()[0]);
        time("5 folds", &|| fit.cross_validate(&table, 5, settings).unwrap().loss());
        time("two responses", &|| {
            with_errors(MultivariateOls::new().fit("cbind(y, x1) ~ .", &table))
        });
        if rows < 1000 {
            time("2000 resamples", &|| {
                fit.bootstrap(&table, 2000, settings).unwrap().std_errors()[0]
            });
        }
    }
}

/// Models of latent normal variables, on ratings and answers that share one factor.
fn latent(criterion: &mut Criterion) {
    let data = Workload::new(Kind::Linear, 3000, 27, Shape::Independent, 2.0).data();
    let mut table = Table::new().with("x", &data.columns[0][..]).unwrap();
    for (place, column) in data.columns[2..].iter().enumerate() {
        let latent = column
            .iter()
            .zip(&data.columns[1])
            .zip(&data.columns[0])
            .map(|((own, common), x)| own + 0.8 * common + 0.3 * x);
        table = table
            .with(format!("r{place}"), latent.map(|value| value.floor().clamp(-3.0, 2.0)))
            .unwrap();
    }
    let mut group = criterion.benchmark_group("latent 3k");
    let mut time = |name: &str, work: &dyn Fn() -> f64| {
        group.bench_function(name, |bencher| bencher.iter(work));
    };
    let correlate = |model: Polychoric, columns: &[&str]| {
        model.correlate(&table, columns).unwrap().matrix()[0][1]
    };
    time("polychoric pair", &|| correlate(Polychoric::new(), &["r0", "r1"]));
    time("polychoric pair, full likelihood", &|| {
        correlate(Polychoric::new().full_likelihood(), &["r0", "r1"])
    });
    time("polyserial pair", &|| correlate(Polychoric::new(), &["x", "r1"]));
    time("mixed matrix of 26", &|| correlate(Polychoric::new(), &[]));
    time("mixed matrix of 26, pairwise", &|| correlate(Polychoric::new().pairwise(), &[]));
    time("polychoric regression on 25", &|| with_errors(Polychoric::new().fit("r0 ~ .", &table)));
    time("ordered probit", &|| with_errors(Ordered::probit().fit("r0 ~ x + r1 + r2", &table)));
    for count in [2, 3, 4, 6] {
        let outcomes: Vec<_> = (0..count).map(|place| format!("r{place} >= 0")).collect();
        let formula = format!("cbind({}) ~ x", outcomes.join(", "));
        time(&format!("probit of {count} outcomes"), &|| {
            with_errors(MultivariateProbit::new().fit(&formula, &table))
        });
    }
}

/// Curves with no start, and several breaks.
fn curves(criterion: &mut Criterion) {
    for rows in [300, 30_000, 600_000] {
        let [decay, bent] = [Kind::Nonlinear, Kind::Segmented]
            .map(|kind| Workload::new(kind, rows, 6, Shape::Independent, 2.0).data());
        let (table, bent_table) = (decay.table().unwrap(), bent.table().unwrap());
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, decay.csv()).unwrap();
        let fit = Nls::new().fit(DECAY, &table).unwrap();
        let closure =
            Nls::with_function([("a", 2.5), ("k", 0.25), ("c", 1.5)], |&[a, k, c], row| {
                a * (-k * row[0]).exp() + c
            });
        let mut group = criterion.benchmark_group(format!("curves of {rows} rows"));
        let mut time = |name: &str, work: &dyn Fn() -> f64| {
            group.bench_function(name, |bencher| bencher.iter(work));
        };
        time("no start", &|| with_errors(Nls::new().fit(DECAY, &table)));
        time("no start, from a file", &|| {
            with_errors(Nls::new().fit(DECAY, &Csv::open(&file).unwrap()))
        });
        time("closure", &|| {
            with_errors(closure.fit_columns(&[&decay.columns[0]], &decay.response))
        });
        time("profile intervals", &|| fit.profile_intervals(&table, 0.95).unwrap()[0].lower);
        time("predict", &|| fit.predict(&table).unwrap()[0].estimate());
        time("invert", &|| fit.invert(&[3.0], &Inverting::new()).unwrap().crossings()[0].estimate);
        time("a break beside 5 covariates", &|| {
            with_errors(Segmented::new().fit("y ~ .", &bent_table))
        });
        time("up to 3 breaks", &|| {
            with_errors(Segmented::new().breaks_up_to(3).fit("y ~ x1", &bent_table))
        });
    }
}

/// Robust, quantile and penalized fits on other shapes than the headline's.
fn remedies(criterion: &mut Criterion) {
    for rows in [300, 30_000, 600_000] {
        let data = Workload::new(Kind::Mm, rows, 6, Shape::BadlyScaled, 2.0).data();
        let table = data
            .table()
            .unwrap()
            .with("g", (0..rows).map(|row| format!("level {}", row % 20)))
            .unwrap();
        let mut group = criterion.benchmark_group(format!("remedies of {rows} rows"));
        let mut time = |name: &str, work: &dyn Fn() -> f64| {
            group.bench_function(name, |bencher| bencher.iter(work));
        };
        time("MM with a factor", &|| with_errors(Robust::mm().fit("y ~ .", &table)));
        time("Huber with a factor", &|| with_errors(Robust::m(Psi::Huber).fit("y ~ .", &table)));
        time("Theil-Sen", &|| with_errors(TheilSen::new().fit("y ~ x1", &table)));
        time("three quantiles of ties", &|| {
            with_errors(Quantile::new([0.1, 0.5, 0.9]).fit("round(y) ~ .", &table))
        });
        time("ridge", &|| with_errors(Penalized::ridge().fit("y ~ .", &table)));
        time("logit lasso", &|| {
            with_errors(Penalized::lasso().family(Family::Binomial).fit("I(y > 0) ~ .", &table))
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = headline, interfaces, others, diagnostics, latent, curves, remedies
}
criterion_main!(benches);
