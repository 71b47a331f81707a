//! Ridge, the lasso and the elastic net.

use fastrand::Rng;
use regress_stats::prelude::*;
use serde_json::Value;

use crate::compare::{cases, close, close_above, data, fit_case, json, numbers};
use crate::support::{assert_mentions, message, normal, normals, poisson, table};

fn family(case: &Value) -> Family {
    serde_json::from_value(case["family"].clone()).unwrap()
}

#[test]
fn fits_match_glmnet() {
    for case in cases("penalized.json") {
        let model = Penalized::elastic_net(numbers(&case["alpha"])[0])
            .penalty(numbers(&case["penalty"])[0]);
        let (fit, _) = fit_case(&case, model.family(family(&case)));
        println!(
            "{}: {:.1e}",
            fit.formula(),
            close(fit.formula(), fit.estimates().values(), &numbers(&case["estimate"]), 1e-7)
        );
        if !case["explained"].is_null() {
            close(
                "explained",
                &numbers(&json(&fit.report(Level::default()))["statistics"]["deviance_r_squared"]),
                &numbers(&case["explained"]),
                1e-8,
            );
        }
    }
}

#[test]
fn ridge_on_one_column_has_its_closed_form() {
    let (women, penalty) = (datasets::women(), 3.0);
    let line = Ols::new().fit("weight ~ height", &women).unwrap();
    let deviation = (line.anova().total().squares / 15.0).sqrt();
    let ridge = Penalized::ridge().penalty(penalty).fit("weight ~ height", &women).unwrap();
    close(
        "slope",
        &ridge.estimates().values()[1..],
        &[line.estimates().values()[1] / (1.0 + penalty / deviation)],
        1e-12,
    );
}

#[test]
fn leaving_each_row_out_matches_glmnet() {
    for case in cases("validation.json") {
        let (model, formula) =
            (Penalized::lasso().family(family(&case)).folds(32), case["formula"].as_str().unwrap());
        let fit = model.fit(formula, &data("mtcars")).unwrap();
        close("penalties", &fit.penalties(), &numbers(&case["penalties"]), 1e-9);
        // The folds are solved only as well as the choice of a penalty needs.
        for (place, key) in ["loss", "std_error"].into_iter().enumerate() {
            close(
                key,
                &fit.validation().iter().map(|own| own[place]).collect::<Vec<_>>(),
                &numbers(&case[key]),
                1e-3,
            );
        }
        let cautious = model.one_standard_error().fit(formula, &data("mtcars")).unwrap();
        close(
            "choices",
            &[fit.penalty(), cautious.penalty()],
            &[numbers(&case["least"])[0], numbers(&case["cautious"])[0]],
            1e-9,
        );
    }
}

#[test]
fn paths_meet_the_conditions_of_a_minimum() {
    for seed in 0..27 {
        let random = &mut Rng::with_seed(seed);
        let family = [Family::Gaussian, Family::Binomial, Family::Poisson][seed as usize % 3];
        let (alpha, (rows, width)) = (
            [1.0, 0.5, 0.0][seed as usize / 3 % 3],
            [(200, 8), (40, 60), (30, 260)][seed as usize / 9],
        );
        let (common, closeness) = (normals(random, rows), [1.0, 0.03][seed as usize % 2]);
        let mut columns: Vec<Vec<f64>> = (0..width)
            .map(|_| common.iter().map(|own| own + closeness * normal(random)).collect())
            .collect();
        let draw = |row: usize| match (
            family,
            0.6 * columns[0][row] - 0.3 * columns[1][row] + 0.3 * columns[2][row],
        ) {
            (Family::Binomial, predictor) => {
                f64::from(random.f64() < Link::Logit.mean(3.0 * predictor))
            }
            (Family::Poisson, predictor) => poisson((1.0 + predictor).exp(), random),
            (_, predictor) => 50.0 * (predictor + normal(random) / 2.0),
        };
        let y: Vec<f64> = (0..rows).map(draw).collect();
        columns[3] = columns[2].clone();
        columns.iter_mut().zip(0..).for_each(|(column, place)| {
            column.iter_mut().for_each(|own| *own = (*own + 2.0) * 10_f64.powi(place % 13 - 6))
        });
        let slices: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        let fit = Penalized::elastic_net(alpha)
            .family(family)
            .folds(3)
            .fit_columns(&slices, &y)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));

        let mean = |values: &mut dyn Iterator<Item = f64>| values.sum::<f64>() / rows as f64;
        let deviation = |values: &[f64]| {
            (mean(&mut values.iter().map(|own| own * own))
                - mean(&mut values.iter().copied()).powi(2))
            .sqrt()
        };
        for (penalty, own) in fit.penalties().into_iter().zip(fit.path()) {
            let predictor = |row: usize| {
                own[0]
                    + columns
                        .iter()
                        .zip(&own[1..])
                        .map(|(column, own)| own * column[row])
                        .sum::<f64>()
            };
            let residuals: Vec<f64> =
                (0..rows).map(|row| y[row] - family.default_link().mean(predictor(row))).collect();
            let tolerance = if penalty == fit.penalty() { 1e-10 } else { 1e-6 } * deviation(&y);
            assert!(mean(&mut residuals.iter().copied()).abs() < tolerance, "seed {seed}");
            for (column, own) in columns.iter().zip(&own[1..]) {
                let (scale, size) = (
                    deviation(column),
                    if family == Family::Gaussian { deviation(&y) } else { 1.0 },
                );
                let slope = mean(&mut column.iter().zip(&residuals).map(|(a, b)| a * b)) / scale
                    - penalty * (1.0 - alpha) * own * scale / size;
                let excess = if *own == 0.0 {
                    slope.abs() - penalty * alpha
                } else {
                    (slope - penalty * alpha * own.signum()).abs()
                };
                assert!(excess < tolerance, "seed {seed} at {penalty}: {excess}");
            }
        }
    }
}

#[test]
fn units_change_no_prediction_and_there_are_no_p_values() {
    let random = &mut Rng::with_seed(1);
    let (x, z) = (normals(random, 80), normals(random, 80));
    let y: Vec<f64> = x.iter().map(|x| x + normal(random)).collect();
    let predictions = |unit: f64| {
        let scaled =
            |values: &[f64], unit: f64| values.iter().map(|own| own * unit).collect::<Vec<_>>();
        let data = table(&[("x", &scaled(&x, unit)), ("z", &z), ("y", &scaled(&y, 1.0 / unit))]);
        scaled(
            &Penalized::elastic_net(0.5)
                .fit("y ~ .", &data)
                .unwrap()
                .predict(&data)
                .unwrap()
                .estimates(),
            unit,
        )
    };
    for unit in [1e-9, 1e9] {
        close_above("predictions", &predictions(unit), &predictions(1.0), &[1.0; 80], 1e-10);
    }
    let fit = Penalized::lasso().fit("mpg ~ .", &data("mtcars")).unwrap();
    assert!(fit.coefficients().all(|own| own.p_value().is_nan()));
    insta::assert_snapshot!(fit);
}

#[test]
fn mistakes_are_refused_in_plain_words() {
    let lasso = Penalized::lasso;
    for (model, formula, words) in [
        (lasso(), "mpg ~ 1", "no term"),
        (lasso(), "I(0 * mpg) ~ wt", "is constant"),
        (lasso(), "mpg ~ I(0 * wt)", "no predictor varies"),
        (lasso().penalty(-1.0), "mpg ~ wt", "positive"),
        (lasso().folds(1), "mpg ~ wt", "folds"),
        (Penalized::elastic_net(2.0), "mpg ~ wt", "from 0 to 1"),
        (lasso().family(Family::Gamma), "mpg ~ wt", "linear, logit or Poisson"),
        (lasso().family(Family::Binomial), "gear ~ wt", "0 or 1"),
    ] {
        assert_mentions(&message(model.fit(formula, &data("mtcars"))), &[words]);
    }
}
