//! Two-stage least squares.

use fastrand::Rng;
use regress_stats::prelude::*;

use crate::compare::{
    cases, close, close_p_values, data, fit_case, numbers, with_ends, with_estimates,
};
use crate::support::{assert_mentions, message, normal, normals, table};

const DEMAND: &str = "log(packs) ~ log(price) + log(income) | log(income) + sales + tax";

#[test]
fn fits_match_ivreg() {
    for case in cases("instrumental.json") {
        let (fit, data) = fit_case(&case, TwoStage::new());
        with_estimates(&case, &fit, [1e-9; 2]);
        let check = |key: &str, found: &[f64]| {
            close(&format!("{}: {key}", fit.formula()), found, &numbers(&case[key]), 1e-9)
        };
        check("sigma", &[fit.sigma()]);
        check("fitted", &fit.residuals(&data).unwrap().fitted()[..3]);
        check("fitted", &fit.predict(&data).unwrap().estimates()[..3]);
        for (key, covariance) in
            [("hc1", Covariance::Hc1), ("clustered", Covariance::clustered(["state"]))]
        {
            check(
                key,
                fit.clone().with_covariance(covariance, &data).unwrap().estimates().std_errors(),
            );
        }
        let tests =
            fit.first_stages().into_iter().map(|own| own.1).chain([fit.wu_hausman(), fit.sargan()]);
        for (test, expected) in
            tests.zip(case["tests"].as_array().into_iter().flatten().map(numbers))
        {
            close("statistic", &[test.statistic], &expected[..1], 1e-8);
            close_p_values("p", &[test.p_value()], &expected[1..], 1e-8);
        }
        if let [(_, only, _)] = fit.first_stages()[..] {
            close("Cragg-Donald", &[fit.cragg_donald()], &[only.statistic], 1e-10);
        }
    }
}

#[test]
fn predictions_need_no_instrument() {
    let fit = TwoStage::new().fit(DEMAND, &data("cigarettes")).unwrap();
    let predictions =
        fit.predict(&table(&[("price", &[110.0, 900.0]), ("income", &[14.0, 14.0])])).unwrap();
    let expected = fit
        .test(&format!(
            "(Intercept) + {} * log(price) + {} * log(income)",
            110_f64.ln(),
            14_f64.ln()
        ))
        .unwrap();
    let own = expected.estimates().iter().next().unwrap();
    close(
        "band",
        &with_ends(&predictions[..1]),
        &[own.estimate(), own.interval(0.95).unwrap().lower, own.interval(0.95).unwrap().upper],
        1e-11,
    );
    assert!(!predictions[0].is_extrapolation() && predictions[1].is_extrapolation());
    insta::assert_snapshot!(fit);
}

#[test]
fn instruments_that_are_strong_only_one_at_a_time_are_called_weak() {
    let random = &mut Rng::with_seed(1);
    let [z, v, y] = [(); 3].map(|()| normals(random, 500));
    let [a, b] = [(); 2].map(|()| z.iter().map(|z| z + normal(random)).collect::<Vec<_>>());
    let fit = TwoStage::new()
        .fit("y ~ a + b | z + v", &table(&[("z", &z), ("v", &v), ("a", &a), ("b", &b), ("y", &y)]))
        .unwrap();
    assert!(fit.first_stages().iter().all(|own| own.1.statistic > 100.0));
    assert_eq!(fit.warnings()[0].code(), "weak_instruments");
}

#[test]
fn redundant_columns_change_nothing_and_mistakes_are_named() {
    let (cigarettes, plain) =
        (data("cigarettes"), TwoStage::new().fit(DEMAND, &data("cigarettes")).unwrap());
    let fit = |formula: &str| TwoStage::new().fit(formula, &cigarettes);
    let repeated = fit("log(packs) ~ log(price) + log(income) + I(2 * log(price)) | log(income^3) + sales + tax + I(tax + sales)").unwrap();
    close("errors", &repeated.estimates().std_errors()[..3], plain.estimates().std_errors(), 1e-10);
    close("Sargan", &[repeated.sargan().p_value()], &[plain.sargan().p_value()], 1e-10);
    assert_eq!(repeated.warnings().len(), 1);
    assert_eq!(fit("packs ~ price + income:year | tax + income * year").unwrap().warnings(), []);
    for (formula, words) in [
        ("packs ~ price + income | tax", "2 endogenous columns and 1 further"),
        ("packs ~ price | price + tax", "least squares"),
        ("packs ~ price", "one |"),
        ("packs ~ price | . - price", "ambiguous"),
        ("packs ~ price - 1 | tax", "intercept"),
    ] {
        assert_mentions(&message(fit(formula)), &[words]);
    }
}
