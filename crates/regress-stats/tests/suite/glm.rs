//! Generalized linear models against R, and against their own definitions.

use regress_stats::inference::Outcome;
use regress_stats::models::TermTest;
use regress_stats::prelude::*;
use serde_json::Value;

use crate::compare::{
    EIGHT_DIGITS, FirstRows, cases, close, close_above, close_p_values, data, field, json, numbers,
};
use crate::support::{assert_mentions, csv, gamma, message, normal, normals, poisson, table};

fn model(case: &Value) -> Glm {
    let named = |key: &str| Value::from(case[key].as_str().unwrap().replace('-', "_"));
    let family = case["power"]
        .as_f64()
        .map_or_else(|| serde_json::from_value(named("family")).unwrap(), Family::Tweedie);
    let model = Glm::new(family);
    let model = if case["link"].is_string() {
        model.link(serde_json::from_value(named("link")).unwrap())
    } else {
        model
    };
    case["weights"].as_str().into_iter().fold(model, Model::weights)
}

#[test]
fn every_family_and_link_matches_tightly_converged_r() {
    let mut worst = 0.0_f64;
    for case in cases("glm.json") {
        let (data, formula) =
            (data(case["data"].as_str().unwrap()), case["formula"].as_str().unwrap());
        let what = |key: &str| format!("{} {} {formula}: {key}", case["family"], case["link"]);
        let fit = model(&case)
            .fit(formula, &data)
            .unwrap_or_else(|error| panic!("{}", what(&error.to_string())));
        let ours = json(&fit.report(Level::default()));
        let mut check = |key: &str, found: &[f64], expected: &Value| {
            worst = worst.max(close(&what(key), found, &numbers(expected), EIGHT_DIGITS))
        };

        assert_eq!(
            (field(&ours["coefficients"], "name"), fit.warnings()),
            (case["name"].clone(), &[][..])
        );
        check("estimate", fit.estimates().values(), &case["estimate"]);
        check("std_error", fit.estimates().std_errors(), &case["std_error"]);
        close_p_values(
            &what("p"),
            &numbers(&field(&ours["coefficients"], "p_value")),
            &numbers(&case["p_value"]),
            EIGHT_DIGITS,
        );
        for (key, expected) in case["statistics"].as_object().unwrap() {
            check(key, &numbers(&ours["statistics"][key]), expected);
        }
        for (key, kind) in [
            ("response", ResidualKind::Response),
            ("pearson", ResidualKind::Pearson),
            ("deviance", ResidualKind::Deviance),
        ] {
            // R clips the smallest fitted probabilities, and takes their logarithms from 1 − μ.
            let found = &fit.residuals_of_kind(&data, kind).unwrap().values()[..3].to_vec();
            close_above(
                &what(key),
                found,
                &numbers(&case["residuals"][key]),
                &[1e-3; 3],
                EIGHT_DIGITS,
            );
        }
        let predictions = fit.predict(&FirstRows(&data)).unwrap();
        let found: Vec<_> = predictions
            .iter()
            .flat_map(|row| [row.estimate(), row.interval().lower, row.interval().upper])
            .collect();
        check("predictions", &found, &case["predictions"]);

        let chi_squares = |tests: Vec<TermTest>| {
            let scale = |test: &TermTest| {
                if fit.family().has_dispersion() { test.df as f64 * fit.dispersion() } else { 1.0 }
            };
            tests
                .iter()
                .flat_map(|test| {
                    [test.likelihood_ratio, test.wald, test.score]
                        .map(|one| one.statistic * scale(test))
                })
                .collect::<Vec<_>>()
        };
        if !case["sequential"].is_null() {
            check(
                "sequential",
                &chi_squares(fit.deviance_table(&data).unwrap()),
                &case["sequential"],
            );
            check("dropped", &chi_squares(fit.term_tests(&data).unwrap()), &case["dropped"]);
        }
        let profile = *fit.profile_intervals(&data, 0.95).unwrap().last().unwrap();
        check("profile", &[profile.lower, profile.upper], &case["last_profile"]);
    }
    println!("worst error {worst:.1e}");
}

#[test]
fn firths_estimates_match_brglm2() {
    for case in cases("firth.json") {
        let fit = model(&case)
            .firth()
            .fit(case["formula"].as_str().unwrap(), &data(case["data"].as_str().unwrap()))
            .unwrap();
        for (key, found) in [
            ("estimate", fit.estimates().values()),
            ("std_error", fit.estimates().std_errors()),
            ("deviance", &[fit.deviance()]),
        ] {
            close(key, found, &numbers(&case[key]), EIGHT_DIGITS);
        }
    }
}

#[test]
fn firths_profile_interval_is_the_published_one() {
    // Heinze and Schemper (2002) give 0.61 to 7.85 for the variable that separates their data.
    let data = data("endometrial");
    let fit = Glm::logit().firth().fit("HG ~ NV + PI + EH", &data).unwrap();
    assert_eq!(format!("{:.2}", fit.profile_intervals(&data, 0.95).unwrap()[1]), "[0.61, 7.85]");
    assert!(fit.test_terms(&data, &["NV"]).unwrap().likelihood_ratio.p_value() < 0.05);
}

#[test]
fn the_distributions_of_responses_match_r() {
    for case in cases("outcomes.json") {
        let outcome = match (case["kind"].as_str().unwrap(), &numbers(&case["parameters"])[..]) {
            ("binomial", &[trials, probability]) => Outcome::Binomial { trials, probability },
            ("count", &[mean, theta]) => {
                Outcome::Count { mean, theta: if theta.is_nan() { f64::INFINITY } else { theta } }
            }
            (_, &[mean, dispersion, power]) => Outcome::Amount { mean, dispersion, power },
            _ => panic!("{case}"),
        };
        let interval = outcome.central_interval(Level::new(0.9).unwrap());
        close(
            &case.to_string(),
            &[interval.lower, interval.upper],
            &numbers(&case["interval"]),
            1e-10,
        );
        close(
            &case.to_string(),
            &[outcome.normal_score(case["y"].as_f64().unwrap(), 0.5)],
            &numbers(&case["score"]),
            1e-10,
        );
    }
}

#[test]
fn the_gaussian_family_is_least_squares_and_its_profile_is_the_t_interval() {
    let (mixed, formula) = (data("mixed"), "y ~ x + z + I(x + z) + c");
    let (glm, ols) = (
        Glm::new(Family::Gaussian).weights("w").fit(formula, &mixed).unwrap(),
        Ols::new().weights("w").fit(formula, &mixed).unwrap(),
    );
    close("errors", glm.estimates().std_errors(), ols.estimates().std_errors(), 1e-12);
    close(
        "statistics",
        &[glm.likelihood().unwrap().aic(), glm.null_test().statistic],
        &[ols.likelihood().aic(), ols.f_test().statistic],
        1e-12,
    );
    assert_eq!(glm.warnings(), ols.warnings());
    for (profile, coefficient) in
        glm.profile_intervals(&mixed, 0.9).unwrap().iter().zip(ols.coefficients())
    {
        let exact = coefficient.interval(0.9).unwrap();
        close(
            coefficient.name(),
            &[profile.lower, profile.upper],
            &[exact.lower, exact.upper],
            1e-10,
        );
    }
}

#[test]
fn pseudo_r_squared_follows_from_the_two_likelihoods() {
    let mroz = data("mroz");
    let (fit, null) = (
        Glm::logit().fit("lfp ~ k5 + age", &mroz).unwrap(),
        Glm::logit().fit("lfp ~ 1", &mroz).unwrap(),
    );
    let [fitted, null] = [&fit, &null].map(|fit| fit.likelihood().unwrap().log_value);
    let (shares, cox_snell) = (fit.pseudo_r_squared(), 1.0 - (2.0 * (null - fitted) / 753.0).exp());
    let expected = [
        1.0 - fitted / null,
        cox_snell,
        cox_snell / (1.0 - (2.0 * null / 753.0).exp()),
        2.0 * (fitted - null),
    ];
    close(
        "shares",
        &[shares.mcfadden, shares.cox_snell, shares.nagelkerke, fit.null_test().statistic],
        &expected,
        1e-12,
    );
}

#[test]
fn every_way_of_writing_a_binomial_response_gives_the_same_estimates() {
    let rows = csv(
        "x,n,word,flag,code\n1,0,no,false,1\n1,1,yes,true,2\n1,0,no,false,1\n2,1,yes,true,2\n2,0,no,false,1\n3,1,yes,true,2\n3,1,yes,true,2\n3,0,no,false,1\n",
    );
    let groups = csv("x,s,f\n1,1,2\n2,1,1\n3,2,1\n9,0,0\n");
    let expected = Glm::logit().fit("cbind(s, f) ~ x", &groups).unwrap();
    assert_eq!(expected.observations(), 3);
    for (response, event) in [
        ("n", "n = 1"),
        ("word", "word = yes"),
        ("flag", "flag = TRUE"),
        ("factor(code)", "factor(code) = 2"),
        ("I(code > 1)", "I(code > 1) = TRUE"),
    ] {
        let fit = Glm::logit().fit(&format!("{response} ~ x"), &rows).unwrap();
        close(response, fit.estimates().std_errors(), expected.estimates().std_errors(), 1e-10);
        close(response, fit.estimates().values(), expected.estimates().values(), 1e-12);
        assert_mentions(&fit.to_string(), &[&format!("probability of {event}.")]);
    }
    let reversed = Glm::logit().fit("factor(word, ref = 'yes') ~ x", &rows).unwrap();
    close(
        "reversed",
        &[-reversed.estimates().values()[1]],
        &expected.estimates().values()[1..],
        1e-12,
    );
}

#[test]
fn responses_that_the_family_cannot_have_are_refused_at_their_row() {
    let data = csv("x,y,g\n1,1,a\n2,2.5,b\n3,0,c\n4,-1,a\n");
    let refusals = [
        (Glm::logit(), "y ~ x", ["0 or 1", "row 2, line 3"]),
        (Glm::logit(), "g ~ x", ["3 categories", "`g`"]),
        (Glm::logit(), "cbind(x, x - 2) ~ 1", ["counts", "row 1"]),
        (Glm::logit(), "I(x > 0) ~ y", ["every row", "1"]),
        (Glm::poisson(), "y ~ x", ["count", "quasi-Poisson"]),
        (Glm::poisson(), "g ~ x", ["categories", "logit"]),
        (Glm::poisson(), "I(0 * x) ~ y", ["every row", "0"]),
        (Glm::new(Family::QuasiPoisson), "y ~ x", ["negative", "row 4"]),
        (Glm::new(Family::Gamma), "y ~ x", ["positive", "row 3"]),
        (Glm::new(Family::Tweedie(0.5)), "x ~ y", ["power", "1 or more"]),
        (Glm::probit().firth(), "I(x > 2) ~ y", ["Firth", "logit"]),
    ];
    for (model, formula, words) in refusals {
        assert_mentions(&message(model.fit(formula, &data)), &words);
    }
}

#[test]
fn quantile_residuals_are_normal_and_prediction_intervals_cover() {
    type Draw = fn(f64, &mut fastrand::Rng) -> f64;
    let models: [(Glm, Draw); 4] = [
        (Glm::poisson(), poisson),
        (Glm::negative_binomial(), |mean, random| poisson(mean * gamma(random), random)),
        (Glm::new(Family::Gamma).link(Link::Log), |mean, random| mean * gamma(random)),
        (Glm::new(Family::Gaussian).link(Link::Log), |mean, random| mean + normal(random)),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for (model, draw) in models {
        let x = normals(&mut random, 4000);
        let mut sample =
            || x.iter().map(|x| draw((3.0 + 0.5 * x).exp(), &mut random)).collect::<Vec<_>>();
        let (data, new) = (table(&[("x", &x), ("y", &sample())]), sample());
        let fit = model.fit("y ~ x", &data).unwrap();

        let scores = |seed| fit.residuals_of_kind(&data, ResidualKind::Quantile { seed }).unwrap();
        assert_eq!(scores(1), scores(1));
        let moment =
            |order| scores(1).values().iter().map(|score| score.powi(order)).sum::<f64>() / 4000.0;
        close_above(
            "moments",
            &[moment(1), moment(2), moment(3)],
            &[0.0, 1.0, 0.0],
            &[0.4, 0.6, 1.5],
            0.12,
        );

        // A count's interval holds whole numbers, so it covers a little more than its level.
        let intervals = fit.predict_interval(&data, IntervalKind::Prediction, 0.9).unwrap();
        let covered =
            intervals.iter().zip(&new).filter(|(row, y)| row.interval().contains(**y)).count();
        assert!((3540..3760).contains(&covered), "{}: {covered}", fit.family());
    }
}

#[test]
fn the_summaries() {
    insta::assert_snapshot!(
        "logit",
        Glm::logit().fit("lfp ~ k5 + age + wc", &data("mroz")).unwrap()
    );
    insta::assert_snapshot!(
        "negative_binomial",
        Glm::negative_binomial().fit("Days ~ Eth + Lrn", &data("quine")).unwrap()
    );
}
