//! Multivariate probit.

use regress_stats::models::Error;
use regress_stats::prelude::*;

use crate::compare::{FirstRows, cases, close, data, numbers, with_ends, with_likelihood_fit};
use crate::support::{assert_mentions, csv, message, normal, normals, table, warnings};

fn model() -> MultivariateProbit {
    MultivariateProbit::new().frequencies("n")
}

#[test]
fn fits_and_probabilities_match_tvpack() {
    let health = data("health");
    for case in cases("multivariate_probit.json") {
        let fit = model().fit(case["formula"].as_str().unwrap(), &health).unwrap();
        with_likelihood_fit(&case, &fit, 1e-7);
        let predictions =
            fit.predict_interval(&FirstRows(&health), IntervalKind::Confidence, 0.9).unwrap();
        let found =
            with_ends((0..3).flat_map(|row| {
                [&predictions[row]].into_iter().chain(predictions.probabilities(row))
            }));
        close("joint and marginal", &found, &numbers(&case["probabilities"]), 1e-7);

        let outcomes: Vec<_> = case["outcomes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|name| (name.as_str().unwrap(), "yes"))
            .collect();
        let conditional = fit
            .probability(&FirstRows(&health), &[(outcomes[0].0, "no")], &outcomes[1..], 0.9)
            .unwrap();
        close("conditional", &with_ends(&conditional), &numbers(&case["conditional"]), 1e-7);
    }
}

/// Outcomes whose errors share one factor, with these loadings. Returns the true parameters too.
fn simulated(loadings: &[f64], rows: usize, seed: u64) -> (Fit<JointProbit>, Vec<f64>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (x, factor) = (normals(&mut random, rows), normals(&mut random, rows));
    let (mut data, mut truth, mut names) = (table(&[("x", &x)]), Vec::new(), Vec::new());
    for (place, loading) in loadings.iter().enumerate() {
        let (intercept, slope) = (0.5 * (place as f64).cos(), 0.6 - 0.3 * place as f64);
        let draw = |(x, factor)| {
            intercept
                + slope * x
                + loading * factor
                + (1.0 - loading * loading).sqrt() * normal(&mut random)
                > 0.0
        };
        names.push(format!("y{place}"));
        data = data.with(&names[place], x.iter().zip(&factor).map(draw)).unwrap();
        truth.extend([intercept, slope]);
    }
    truth.extend(
        (0..loadings.len())
            .flat_map(|i| loadings[i + 1..].iter().map(move |other| loadings[i] * other)),
    );
    (
        MultivariateProbit::new().fit(&format!("cbind({}) ~ x", names.join(", ")), &data).unwrap(),
        truth,
    )
}

fn covered((fit, truth): (Fit<JointProbit>, Vec<f64>), level: f64) -> usize {
    fit.coefficients()
        .zip(truth)
        .filter(|(coefficient, truth)| coefficient.interval(level).unwrap().contains(*truth))
        .count()
}

#[test]
fn a_four_outcome_probit_recovers_its_parameters_with_honest_intervals() {
    const LOADINGS: [f64; 4] = [0.9, 0.7, -0.6, 0.3];
    let large = simulated(&LOADINGS, 40_000, 1);
    assert!(
        large
            .0
            .estimates()
            .values()
            .iter()
            .zip(&large.1)
            .all(|(estimate, truth)| (estimate - truth).abs() < 0.03)
    );
    assert!(large.0.independence_test().p_value() < 1e-100);

    let share = (0..150).map(|seed| covered(simulated(&LOADINGS, 500, seed), 0.95)).sum::<usize>()
        as f64
        / (150.0 * 14.0);
    println!("coverage {share:.3}");
    assert!((0.93..0.97).contains(&share), "{share}");
}

#[test]
fn six_outcomes_with_strong_correlations_converge() {
    assert_eq!(covered(simulated(&[0.95, 0.9, -0.85, 0.8, 0.5, -0.2], 600, 2), 0.999), 27);
}

#[test]
fn the_test_of_independence_keeps_its_level() {
    let false_alarms = (0..600)
        .filter(|&seed| simulated(&[0.0; 3], 200, seed).0.independence_test().p_value() < 0.05)
        .count();
    assert!((15..=47).contains(&false_alarms), "{false_alarms} of 600");
}

#[test]
fn aliasing_is_judged_within_each_outcomes_own_predictors() {
    let health = data("health");
    let male = "as.numeric(gender == 'male')";
    let fit = |predictors: &str| {
        model().fit(&format!("cbind(health, insurance) ~ {predictors}"), &health).unwrap()
    };
    let (shared, apart) = (fit("gender"), fit(&format!("gender | {male}")));
    close("estimates", apart.estimates().values(), shared.estimates().values(), 1e-10);
    assert!(apart.warnings().is_empty());
    let twice = fit(&format!("married | gender + {male}"));
    assert_mentions(&warnings(&twice)[0], &["= gendermale"]);
    assert_eq!(
        (
            twice.likelihood().parameters,
            twice.coefficients().filter(|coefficient| coefficient.is_aliased()).count()
        ),
        (5, 1)
    );
}

#[test]
fn a_maximum_at_a_singular_matrix_is_an_error_that_names_the_outcomes() {
    let outcomes = |formula: &str, rows: &str| match model().fit(formula, &csv(rows)) {
        Err(Error::SingularCorrelations { outcomes }) => outcomes,
        other => panic!("{other:?}"),
    };
    assert_eq!(outcomes("cbind(a, b) ~ 1", "a,b,n\n0,0,30\n1,0,20\n1,1,25\n"), ["a", "b"]);
    assert_eq!(outcomes("cbind(a, b) ~ 1", "a,b,n\n0,1,30\n1,0,20\n"), ["a", "b"]);
    let nested = "a,b,c,n\n0,0,0,30\n1,0,0,20\n0,1,0,11\n1,1,0,9\n0,1,1,25\n1,1,1,14\n";
    assert_eq!(outcomes("cbind(a, b, c) ~ 1", nested), ["b", "c"]);
    // The outcomes are never all the same, though every pair takes all four values.
    let never_alike = "a,b,c,n\n1,0,0,20\n0,1,0,21\n0,0,1,22\n1,1,0,23\n1,0,1,24\n0,1,1,25\n";
    assert_eq!(outcomes("cbind(a, b, c) ~ 1", never_alike), ["a", "b", "c"]);
}

#[test]
fn unsuitable_formulas_and_events_are_refused() {
    let health = data("health");
    let refusal = |formula: &str| message(model().fit(formula, &health));
    assert_mentions(&refusal("health ~ gender"), &["1 outcome", "cbind"]);
    assert_mentions(&refusal("cbind(health, n) ~ gender"), &["`n`", "two"]);
    assert_mentions(&refusal("cbind(health, n > 0) ~ gender"), &["only the level"]);
    assert_mentions(
        &refusal("cbind(health, limit) ~ gender | married | selfemp"),
        &["3 sets", "2 outcomes"],
    );
    assert_mentions(&refusal("cbind(health, limit) ~ gender | 0 + married"), &["intercept"]);
    assert_mentions(
        &refusal("cbind(health, limit) ~ gender | married + I(limit == 'yes')"),
        &["complete separation", "limit:I(limit"],
    );
    assert_mentions(
        &message(Glm::logit().fit("health ~ gender | married", &health)),
        &["not a combination of terms"],
    );

    let fit = model().fit("cbind(health, insurance) ~ gender", &health).unwrap();
    let refusal = |event: &[_], given: &[_]| message(fit.probability(&health, event, given, 0.95));
    assert_mentions(
        &refusal(&[("wealth", "yes")], &[]),
        &["no outcome `wealth`", "health (no or yes)"],
    );
    assert_mentions(&refusal(&[("health", "1")], &[]), &["no level \"1\""]);
    assert_mentions(&refusal(&[("health", "yes")], &[("health", "no")]), &["twice"]);
    assert_mentions(&refusal(&[], &[("health", "no")]), &["no outcome"]);
}

#[test]
fn summary() {
    let health = data("health");
    let fit =
        model().fit("cbind(health, insurance) ~ gender | married + selfemp", &health).unwrap();
    insta::assert_snapshot!(format!("{fit}\n{}", fit.predict(&FirstRows(&health)).unwrap()));
}
