//! Generalized linear models against R, and against their own definitions.

use regress_stats::inference::Outcome;
use regress_stats::models::{Error, TermTest};
use regress_stats::prelude::*;
use serde_json::Value;

use crate::compare::{FirstRows, cases, close, close_above, close_p_values, field, json, numbers};
use crate::references::data;
use crate::support::{assert_mentions, csv, message, normal, normals, table};

const EIGHT_DIGITS: f64 = 1e-8;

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
fn a_maximum_on_the_edge_or_at_infinity_is_an_error() {
    let edge = csv("x,y\n1,0\n2,0\n3,1\n4,0\n5,1\n6,1\n7,1\n8,1\n");
    assert_mentions(
        &message(Glm::logit().link(Link::Log).fit("y ~ x", &edge)),
        &["did not converge", "range"],
    );
    let negative_group = csv("g,y\na,1\na,2\nb,-1\nb,-0.5\na,4\n");
    assert!(matches!(
        Glm::new(Family::Gaussian).link(Link::Log).fit("y ~ g", &negative_group),
        Err(Error::NotConverged { .. })
    ));
}

/// The score of each coefficient, by the textbook's formula and with the link's slope by differences.
fn scores(fit: &Fit<Generalized>, data: &Table, variance: impl Fn(f64) -> f64) -> Vec<f64> {
    let (residuals, link) = (fit.residuals(data).unwrap(), fit.link());
    let pull = |(&mean, residual): (&f64, &f64)| {
        let step = 1e-6 * mean.min((1.0 - mean).abs());
        residual / variance(mean) * 2.0 * step
            / (link.predictor(mean + step) - link.predictor(mean - step))
    };
    let pulls: Vec<f64> = residuals.fitted().iter().zip(residuals.values()).map(pull).collect();
    let score = |(column, error): (&Vec<f64>, &f64)| {
        column.iter().zip(&pulls).map(|(x, pull)| x * pull).sum::<f64>() * error / fit.dispersion()
    };
    fit.design_matrix(data)
        .unwrap()
        .columns()
        .iter()
        .zip(fit.estimates().std_errors())
        .map(score)
        .collect()
}

#[test]
fn bounded_links_find_their_own_start_and_an_interior_maximum() {
    let mut interior = 0;
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let x: Vec<f64> = (0..60).map(|_| 0.2 + random.f64()).collect();
        let shift: Vec<f64> = (0..60).map(|_| random.f64()).collect();
        let event = x
            .iter()
            .zip(&shift)
            .map(|(x, shift)| f64::from(random.f64() < (-0.3 - x - shift).exp()))
            .collect::<Vec<_>>();
        let amount = x
            .iter()
            .zip(&shift)
            .map(|(x, shift)| (x + shift) * -(1.0 - random.f64()).ln())
            .collect::<Vec<_>>();
        let data = table(&[("x", &x), ("shift", &shift), ("event", &event), ("amount", &amount)]);
        for terms in ["x + shift", "0 + x + shift", "x + offset(-3 * shift)"] {
            let gamma = Glm::new(Family::Gamma)
                .link(Link::Identity)
                .fit(&format!("amount ~ {terms}"), &data)
                .unwrap_or_else(|error| panic!("{seed} {terms}: {error}"));
            assert!(
                scores(&gamma, &data, |mean| mean * mean).iter().all(|score| score.abs() < 1e-5),
                "{seed} {terms}"
            );
            match Glm::logit().link(Link::Log).fit(&format!("event ~ {terms}"), &data) {
                Ok(fit) => {
                    assert!(
                        scores(&fit, &data, |mean| mean * (1.0 - mean))
                            .iter()
                            .all(|score| score.abs() < 1e-5),
                        "{seed} {terms}"
                    );
                    interior += 1;
                }
                Err(error) => assert_mentions(&error.to_string(), &["range"]),
            }
        }
    }
    assert!(interior > 350, "{interior}");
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

/// Repeating every row equals counting it, which takes no sample and no old curvature.
#[test]
fn a_large_fit_that_starts_from_a_sample_ends_at_the_same_maximum() {
    let (rows, copies, mut random) = (1500, 80, fastrand::Rng::with_seed(2));
    let (a, noise) = (normals(&mut random, rows), normals(&mut random, rows));
    let b: Vec<f64> =
        a.iter().zip(noise).map(|(a, noise)| 2000.0 + 1e4 * (a + 0.1 * noise)).collect();
    let counts: Vec<f64> =
        a.iter().map(|a| poisson(a.exp() * gamma(&mut random), &mut random)).collect();
    let g: Vec<f64> =
        (0..rows).map(|row| if row < 12 { 9.0 } else { f64::from(random.u8(..6)) }).collect();
    let small = table(&[
        ("a", &a),
        ("b", &b),
        ("g", &g),
        ("y", &counts),
        ("n", &vec![copies as f64; rows]),
    ]);
    let large = table(&[
        ("a", &a.repeat(copies)),
        ("b", &b.repeat(copies)),
        ("g", &g.repeat(copies)),
        ("y", &counts.repeat(copies)),
    ]);
    for (model, response) in [
        (Glm::logit(), "I(y > 0)"),
        (Glm::probit(), "I(y > 0)"),
        (Glm::poisson(), "y"),
        (Glm::negative_binomial(), "y"),
        (Glm::new(Family::Gamma).link(Link::Log), "I(y + 1)"),
    ] {
        let formula = format!("{response} ~ a + b + factor(g)");
        let (sampled, counted) = (
            model.fit(&formula, &large).unwrap(),
            model.frequencies("n").fit(&formula, &small).unwrap(),
        );
        close_above(
            &formula,
            sampled.estimates().values(),
            counted.estimates().values(),
            counted.estimates().std_errors(),
            1e-10,
        );
        close(
            &formula,
            sampled.estimates().std_errors(),
            counted.estimates().std_errors(),
            EIGHT_DIGITS,
        );
        close(&formula, &[sampled.deviance()], &[counted.deviance()], 1e-10);
    }
}

#[test]
fn enormous_counts_and_tiny_amounts_keep_their_digits() {
    // With one level for each group, the fitted means are the groups' means.
    for scale in [1.0, 1e12] {
        let data = table(&[
            ("x", &[0.0, 0.0, 1.0, 1.0]),
            ("y", &[scale - 1.0, scale + 1.0, 3.0 * scale, 3.0 * scale]),
        ]);
        let fit = Glm::poisson().fit("y ~ x", &data).unwrap();
        close_above("rates", fit.estimates().values(), &[scale.ln(), 3_f64.ln()], &[1.0; 2], 1e-14);
        close("error", &fit.estimates().std_errors()[..1], &[(2.0 * scale).sqrt().recip()], 1e-10);
    }
    let trees = data("trees");
    let statistic = |formula: &str, link| {
        Glm::new(Family::Gamma)
            .link(link)
            .fit(formula, &trees)
            .unwrap()
            .coefficient("Girth")
            .unwrap()
            .statistic()
    };
    for link in [Link::Inverse, Link::Identity, Link::Log] {
        let scaled = ["I(1e-9 * Volume) ~ Girth", "I(1e9 * Volume) ~ Girth"]
            .map(|formula| statistic(formula, link));
        close("t", &scaled, &[statistic("Volume ~ Girth", link); 2], 1e-10);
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

#[test]
fn theta_is_the_highest_peak_even_where_the_poisson_limit_is_a_local_one() {
    let counts = [0.0, 0.0, 2.0, 0.0, 9.0, 1.0, 0.0, 25.0, 0.0, 14.0, 500.0, 510.0, 495.0];
    let group: Vec<f64> = counts.iter().map(|&count| f64::from(count > 100.0)).collect();
    let fit = Glm::negative_binomial().fit_columns(&[&group], &counts).unwrap();
    // From MASS::glm.nb.
    close(
        "theta",
        &[fit.theta().unwrap(), fit.likelihood().unwrap().log_value],
        &[0.406, -47.12],
        2e-3,
    );
}

#[test]
fn harsh_offsets_and_outliers_still_reach_a_zero_score() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut x, offset) = (
            normals(&mut random, 40),
            normals(&mut random, 40).iter().map(|value| 3.0 * value).collect::<Vec<_>>(),
        );
        let y: Vec<f64> = x
            .iter()
            .zip(&offset)
            .map(|(x, offset)| ((1.0 + x + offset).exp() * gamma(&mut random).powi(3)).round())
            .collect();
        x[0] *= 20.0;
        let data = table(&[("x", &x), ("o", &offset), ("y", &y)]);
        for model in [Glm::negative_binomial(), Glm::new(Family::Tweedie(1.5)), Glm::poisson()] {
            let fit = model
                .fit("y ~ x + offset(o)", &data)
                .unwrap_or_else(|error| panic!("seed {seed}, {model:?}: {error}"));
            let precision = |mean: f64| {
                if fit.family() == Family::Tweedie(1.5) {
                    mean.powf(-0.5)
                } else {
                    1.0 / (1.0 + mean / fit.theta().unwrap_or(f64::INFINITY))
                }
            };
            let residuals = fit.residuals(&data).unwrap();
            let pulls = residuals
                .fitted()
                .iter()
                .zip(residuals.values())
                .zip(&x)
                .map(|((&mean, residual), x)| x * residual * precision(mean));
            let (score, size) =
                pulls.fold((0.0, 0.0), |(sum, size), pull| (sum + pull, size + pull.abs()));
            assert!(
                score.abs() < 1e-8 * size && fit.null_deviance() >= fit.deviance(),
                "seed {seed}, {model:?}"
            );
        }
    }
}
