//! Robust covariance, tests, effects and resampling, against car, sandwich, boot and base R.

use regress_stats::data::Column;
use regress_stats::inference::Test;
use regress_stats::models::Error;
use regress_stats::prelude::*;
use serde_json::Value;

use crate::compare::{
    EIGHT_DIGITS, FirstRows, cases, close, close_above, close_p_values, data, field, json, numbers,
    with_ends,
};
use crate::support::{Rebatched, assert_mentions, message, normals, table};

/// Each case of `diagnostics.R`, with its fit and its data.
pub(crate) fn fitted_cases() -> impl Iterator<Item = (Value, AnyFit, Table)> {
    cases("diagnostics.json").into_iter().map(|case| {
        let text = |key: &str| case[key].as_str().unwrap();
        let (table, formula) = (data(text("data")), text("formula"));
        let generalized = |model: Glm| model.fit(formula, &table).unwrap().into();
        let fit = match (text("model"), case["weights"].as_str()) {
            ("linear", None) => Ols::new().fit(formula, &table).unwrap().into(),
            ("linear", Some(column)) => {
                Ols::new().weights(column).fit(formula, &table).unwrap().into()
            }
            ("logit", _) => generalized(Glm::logit()),
            ("probit", _) => generalized(Glm::probit()),
            ("poisson", _) => generalized(Glm::poisson()),
            _ => generalized(Glm::new(Family::Gamma).link(Link::Log)),
        };
        (case, fit, table)
    })
}

fn reference(key: &str) -> Vec<f64> {
    numbers(&cases("inference.json")[0][key])
}

fn with_p(test: Test) -> [f64; 2] {
    [test.statistic, test.p_value()]
}

/// The occupations that have a type.
fn occupations() -> Table {
    let all = data("prestige");
    all.take(
        &AnyFit::from(Ols::new().fit("prestige ~ type", &all).unwrap()).rows_used(&all).unwrap(),
    )
}

#[test]
fn robust_errors_match_sandwich_in_any_batches_and_after_saving() {
    for (case, fit, table) in fitted_cases() {
        for (key, expected) in case["robust"].as_object().unwrap() {
            let covariance = match key.as_str() {
                "HC0" => Covariance::Hc0,
                "HC1" => Covariance::Hc1,
                "HC2" => Covariance::Hc2,
                "HC3" => Covariance::Hc3,
                "newey_west" => Covariance::NeweyWest(Some(3)),
                columns => Covariance::clustered(columns.split(',')),
            };
            let robust = fit.clone().with_covariance(covariance, &Rebatched(&table, 17)).unwrap();
            let robust = AnyFit::from_json(&robust.to_json().unwrap()).unwrap();
            let what = format!("{} {}: {key}", case["model"], case["formula"]);
            close(&what, robust.estimates().std_errors(), &numbers(expected), EIGHT_DIGITS);
        }
    }
}

#[test]
fn a_robust_covariance_reaches_every_test_and_interval() {
    let table = occupations();
    let fit = Ols::new().fit("prestige ~ income", &table).unwrap();
    let fit = fit.with_covariance(Covariance::Hc3, &table).unwrap();
    let slope = fit.coefficient("income").unwrap();
    let term = fit.term_table(&table, AnovaType::II).unwrap().terms()[0].test;
    let tests = [fit.test("income = 0").unwrap().test().p_value(), term.p_value()];
    close("p", &tests, &[slope.p_value(); 2], 1e-9);

    let at_zero = fit.predict(&crate::support::table(&[("income", &[0.0])])).unwrap()[0].interval();
    let intercept = fit.coefficient("(Intercept)").unwrap().interval(0.95).unwrap();
    close("interval", &[at_zero.lower, at_zero.upper], &[intercept.lower, intercept.upper], 1e-12);
}

#[test]
fn robust_errors_of_every_likelihood_model_agree_with_its_special_case() {
    let mroz = data("mroz");
    let errors = |fit: AnyFit| {
        let fit = fit.with_covariance(Covariance::clustered(["age"]), &mroz).unwrap();
        let slope = |name: &str| {
            fit.estimates().iter().find(|row| row.name().ends_with(name)).unwrap().std_error()
        };
        [slope("k5"), slope("inc")]
    };
    let formula = "I(lfp == 'yes') ~ k5 + inc";
    let logit = errors(Glm::logit().fit(formula, &mroz).unwrap().into());
    close(
        "multinomial",
        &errors(Multinomial::new().fit(formula, &mroz).unwrap().into()),
        &logit,
        1e-8,
    );
    close("ordered", &errors(Ordered::logit().fit(formula, &mroz).unwrap().into()), &logit, 1e-8);
    let formula = "lwg ~ k5 + inc";
    let linear = errors(Glm::new(Family::Gaussian).fit(formula, &mroz).unwrap().into());
    close(
        "own",
        &errors(MaximumLikelihood::normal().fit(formula, &mroz).unwrap().into()),
        &linear,
        1e-7,
    );
}

#[test]
fn frequencies_act_as_repeated_rows() {
    let mut random = fastrand::Rng::with_seed(5);
    let x: Vec<f64> = (0..40).map(|_| random.u8(..9).into()).collect();
    let y = normals(&mut random, 40);
    let counts: Vec<f64> = (0..40).map(|_| random.u8(..4).into()).collect();
    let groups: Vec<f64> = (0..40).map(|row| f64::from(row % 7)).collect();
    let short = table(&[("x", &x), ("y", &y), ("n", &counts), ("g", &groups)]);
    let long =
        short.take(&(0..40).flat_map(|row| vec![row; counts[row] as usize]).collect::<Vec<_>>());
    let fits = [
        (Ols::new().frequencies("n").fit("y ~ x", &short).unwrap(), &short),
        (Ols::new().fit("y ~ x", &long).unwrap(), &long),
    ];
    let [found, expected] = fits.map(|(fit, table)| {
        let diagnosis = fit.diagnose(table).unwrap();
        let tests = ["reset", "breusch_pagan", "white", "jarque_bera", "lack_of_fit", "outlier"];
        let errors = [Covariance::Hc1, Covariance::Hc3, Covariance::clustered(["g"])].map(|kind| {
            fit.clone().with_covariance(kind, table).unwrap().estimates().std_errors()[1]
        });
        [&tests.map(|key| diagnosis.check(key).unwrap().statistic)[..], &errors].concat()
    });
    close("frequencies", &found, &expected, 1e-9);
}

#[test]
fn tables_of_terms_match_anova_and_car() {
    for (case, fit, table) in fitted_cases() {
        for (place, kind) in [AnovaType::I, AnovaType::II, AnovaType::III].into_iter().enumerate() {
            let terms = fit.term_table(&table, kind).unwrap();
            let found: Vec<_> = terms.terms().iter().map(|row| row.test.p_value()).collect();
            let what = format!("{} {}: {kind:?}", case["model"], case["formula"]);
            close_p_values(&what, &found, &numbers(&case["anova"][place]), EIGHT_DIGITS);
        }
    }
}

#[test]
fn type_three_averages_over_levels_without_an_intercept_too() {
    let mixed = data("mixed");
    let fit = Ols::new().fit("y ~ 0 + a * b + x:b", &mixed).unwrap();
    let terms = fit.term_table(&mixed, AnovaType::III).unwrap();
    let found: Vec<_> = terms.terms().iter().map(|row| row.test.statistic).collect();
    close("F", &found, &reference("no_intercept"), EIGHT_DIGITS);
}

#[test]
fn hypotheses_and_the_delta_method_match_car() {
    for (case, fit, _) in fitted_cases() {
        let tested = |key: &str| fit.test(case[key]["text"].as_str().unwrap()).unwrap();
        let (what, ratio) = (fit.formula(), tested("ratio"));
        close(
            what,
            &with_p(tested("hypothesis").test()),
            &numbers(&case["hypothesis"]["test"]),
            EIGHT_DIGITS,
        );
        let found = [ratio.estimates().values()[0], ratio.estimates().std_errors()[0]];
        close(what, &found, &numbers(&case["ratio"]["estimate"]), EIGHT_DIGITS);
    }
}

#[test]
fn the_ellipse_is_where_the_joint_test_is_at_its_level() {
    let fit = Ols::new().fit("prestige ~ education + income", &occupations()).unwrap();
    let pair = fit.test("education, income").unwrap();
    let points = pair.ellipse(Level::new(0.9).unwrap(), 12).unwrap();
    let p_values: Vec<_> = points.iter().map(|point| pair.test_at(point).p_value()).collect();
    close("p", &p_values, &[0.1; 12], 1e-9);
    assert_mentions(&message(fit.test("educaton = 0")), &["educaton", "education"]);
}

#[test]
fn marginal_effects_match_numerical_derivatives() {
    for (case, fit, table) in fitted_cases() {
        let (effects, expected) = (fit.marginal_effects(&table).unwrap(), &case["effects"]);
        let (what, errors) =
            (format!("{} {}", case["model"], fit.formula()), numbers(&expected["std_error"]));
        close_above(
            &what,
            effects.estimates().values(),
            &numbers(&expected["estimate"]),
            &errors,
            EIGHT_DIGITS,
        );
        close(&what, effects.estimates().std_errors(), &errors, EIGHT_DIGITS);
    }
}

#[test]
fn a_marginal_effect_is_the_slope_of_the_predictions_in_every_model() {
    let mixed = data("mixed");
    let moved = |step: f64| {
        let (mut table, x) = (mixed.clone(), mixed.numbers("x").unwrap());
        table.replace("x", Column::from_iter(x.iter().map(|x| x + step)));
        table
    };
    let fits: [AnyFit; 4] = [
        Multinomial::new().fit("a ~ x * b + z", &mixed).unwrap().into(),
        Ordered::logit().fit("code ~ poly(x, 2) + z + offset(x / 9)", &mixed).unwrap().into(),
        MultivariateOls::new().fit("cbind(y, z) ~ x * b + I(2 * w) + w", &mixed).unwrap().into(),
        Glm::poisson().fit("code ~ 0 + b + x + offset(log(x + 9))", &mixed).unwrap().into(),
    ];
    for fit in fits {
        let totals = |step: f64| -> Vec<f64> {
            let rows = json(&fit.predict(&moved(step)).unwrap().report())["predictions"].take();
            let keys = rows[0].as_object().unwrap().keys();
            let mut keys: Vec<_> = keys
                .filter(|key| key.starts_with("p_") || key.starts_with("estimate_"))
                .cloned()
                .collect();
            keys.extend(keys.is_empty().then(|| "estimate".to_owned()));
            keys.iter().map(|key| numbers(&field(&rows, key)).iter().sum::<f64>() / 240.0).collect()
        };
        let mut expected: Vec<_> =
            totals(1e-4).iter().zip(totals(-1e-4)).map(|(a, b)| (a - b) / 2e-4).collect();
        let effects = fit.marginal_effects(&mixed).unwrap();
        let own =
            effects.estimates().iter().filter(|row| row.name().rsplit(':').next() == Some("x"));
        let mut found: Vec<_> = own.map(|row| row.estimate()).collect();
        found.sort_by(f64::total_cmp);
        expected.sort_by(f64::total_cmp);
        close_above(fit.formula(), &found, &expected, &[0.01; 9], 1e-7);
    }
}

#[test]
fn a_marginal_effect_survives_a_large_mean_and_says_where_it_has_none() {
    let mixed = data("mixed");
    let fit = Ols::new().fit("I(y + 1e12) ~ x + z", &mixed).unwrap();
    close(
        "shifted",
        fit.marginal_effects(&mixed).unwrap().estimates().values(),
        &fit.estimates().values()[1..],
        1e-9,
    );
    let fit = Ols::new().fit("Days ~ Eth", &data("quine")).unwrap();
    close(
        "change",
        fit.marginal_effects(&data("quine")).unwrap().estimates().values(),
        &fit.estimates().values()[1..],
        1e-12,
    );
    let mroz = data("mroz");
    let effects =
        Ols::new().fit("lwg ~ sqrt(k618) + age", &mroz).unwrap().marginal_effects(&mroz).unwrap();
    assert_eq!(effects.estimates().names(), ["age"]);
    assert_mentions(&effects.to_string(), &["k618 has no slope"]);
}

#[test]
fn a_variance_that_the_clusters_cannot_show_is_not_reported_as_zero() {
    let y = normals(&mut fastrand::Rng::with_seed(1), 24);
    let [units, times] = [|row| row / 4, |row| row % 4]
        .map(|of: fn(u8) -> u8| (0..24).map(of).map(f64::from).collect::<Vec<_>>());
    let panel = table(&[("unit", &units), ("time", &times), ("y", &y)]);
    let clustered = |formula| {
        Ols::new()
            .fit(formula, &panel)
            .unwrap()
            .with_covariance(Covariance::clustered(["unit"]), &panel)
    };
    assert_mentions(&message(clustered("y ~ factor(unit)")), &["every cluster"]);
    let fit = clustered("y ~ time + factor(unit)").unwrap();
    let is_known: Vec<_> = fit.coefficients().map(|row| row.p_value().is_finite()).collect();
    assert_eq!(is_known, [true, true, false, false, false, false, false]);
    assert_eq!(fit.warnings().last().unwrap().code(), "unknown_variance");
    let has_test = |text| fit.test(text).unwrap().test().p_value().is_finite();
    let texts = ["factor(unit)1", "factor(unit)1 = factor(unit)2", "time + factor(unit)1"];
    assert_eq!(texts.map(has_test), [false, false, true]);
    let effects = fit.marginal_effects(&panel).unwrap();
    let is_known: Vec<_> =
        effects.estimates().iter().map(|row| row.p_value().is_finite()).collect();
    assert_eq!(is_known, [true, false, false, false, false, false]);
}

#[test]
fn a_row_without_a_cluster_is_named() {
    let prestige = data("prestige");
    let fit = Ols::new().fit("prestige ~ income", &prestige).unwrap();
    let text = message(fit.with_covariance(Covariance::clustered(["census", "type"]), &prestige));
    assert_mentions(&text, &["`type`", "missing at row 34"]);
}

#[test]
fn bands_and_standardized_coefficients_match_base_r() {
    let table = occupations();
    let fit = Ols::new().fit("prestige ~ education + income", &table).unwrap();
    let band = fit.predict_interval(&FirstRows(&table), IntervalKind::Simultaneous, 0.9).unwrap();
    close("band", &with_ends(&band), &reference("band"), 1e-10);
    let standardized = fit.standardized(&table).unwrap();
    close("standardized", standardized.estimates().values(), &reference("standardized"), 1e-10);
    close("partial", &standardized.partial_correlations()[1..], &reference("partial")[..1], 1e-10);
}

#[test]
fn partial_and_rank_correlations_match_base_r() {
    let check = |key: &str, all: Correlations| {
        let pair = all.pair(&all.names()[0], &all.names()[1]).unwrap();
        close(key, &[pair.r(), pair.p_value()], &reference(key), 1e-10);
    };
    let table = occupations();
    check(
        "partial",
        Correlations::new(&table, &["prestige", "income", "education"]).unwrap().partial().unwrap(),
    );
    check("spearman_tied", Correlations::spearman(&data("mroz"), &["age", "k618"], None).unwrap());
    let nine = table.take(&(0..9).collect::<Vec<_>>());
    check("spearman_exact", Correlations::spearman(&nine, &["education", "income"], None).unwrap());
}

#[test]
fn nested_fits_are_compared_as_by_anova() {
    let test = |fits: Vec<AnyFit>| with_p(Comparison::new(fits).unwrap().tests()[0].unwrap());
    let (table, mroz) = (occupations(), data("mroz"));
    let linear = ["prestige ~ education + income", "prestige ~ education * type + income"]
        .map(|formula| Ols::new().fit(formula, &table).unwrap().into());
    close("F", &test(linear.into()), &reference("nested_f"), 1e-9);
    let logit = ["lfp ~ k5 + age", "lfp ~ k5 + age * wc + inc"]
        .map(|formula| Glm::logit().fit(formula, &mroz).unwrap().into());
    close("ratio", &test(logit.into()), &reference("nested_ratio"), 1e-9);

    let apart = ["prestige ~ women", "prestige ~ education + income"]
        .map(|formula| Ols::new().fit(formula, &table).unwrap().into());
    assert!(Comparison::new(apart.into()).unwrap().tests()[0].is_none());
}

#[test]
fn fits_of_different_rows_are_not_compared() {
    let refused = |table: &Table, formulas: [&str; 2]| {
        let fits = formulas.map(|formula| Ols::new().fit(formula, table).unwrap().into());
        assert!(
            matches!(Comparison::new(fits.into()), Err(Error::NotComparable { .. })),
            "{formulas:?}"
        );
    };
    refused(&data("prestige"), ["prestige ~ income", "prestige ~ income + type"]);
    refused(&data("prestige"), ["prestige ~ income", "log(prestige) ~ income"]);
    // Each drops one row, and those two have the same response.
    let (gap, y) = (f64::NAN, [1.0, 1.0, 2.0, 5.0, 3.0]);
    let gappy =
        table(&[("a", &[gap, 2.0, 3.0, 4.0, 9.0]), ("b", &[1.0, gap, 3.0, 7.0, 5.0]), ("y", &y)]);
    refused(&gappy, ["y ~ a", "y ~ b"]);
}

#[test]
fn several_responses_match_lm_and_manova() {
    let formula = "cbind(prestige, log(income), women) ~ education + type";
    let fit = MultivariateOls::new().fit(formula, &data("prestige")).unwrap();
    close("estimates", fit.estimates().values(), &reference("joint_estimate"), 1e-10);
    close("errors", fit.estimates().std_errors(), &reference("joint_std_error"), 1e-10);
    close(
        "covariance",
        &fit.residual_covariance().concat(),
        &reference("residual_covariance"),
        1e-10,
    );
    let terms = fit.manova(AnovaType::I).unwrap();
    let of_test = |place: usize| {
        terms.iter().flat_map(move |term| {
            let (value, test) = [term.pillai, term.wilks, term.hotelling_lawley, term.roy][place];
            [value, test.statistic, test.p_value()]
        })
    };
    close(
        "manova",
        &(0..4).flat_map(of_test).collect::<Vec<_>>(),
        &reference("manova"),
        EIGHT_DIGITS,
    );
}

#[test]
fn the_bootstrap_agrees_with_boot_on_any_number_of_threads() {
    let table = occupations();
    let fit = Ols::new().fit("prestige ~ education + income", &table).unwrap();
    let draw = |count, seed| fit.bootstrap(&table, count, Resampling::seeded(seed)).unwrap();
    let (ours, level) = (draw(10_000, 1), Level::new(0.9).unwrap());
    let expected = &cases("inference.json")[0]["bootstrap"];
    let spread = numbers(&expected["std_error"]);
    // Four Monte Carlo errors: those are 0.9% of the spread for itself, and 2.5% for a 5% quantile.
    close("spread", &ours.std_errors()[2..], &spread, 0.036);
    for (key, interval) in
        [("percentile", ours.percentile_intervals(level)[2]), ("bca", ours.bca_intervals(level)[2])]
    {
        let ends = numbers(&expected[key]);
        let gaps = [interval.lower - ends[0], interval.upper - ends[1]].map(|gap| gap / spread[0]);
        assert!(gaps.iter().all(|gap| gap.abs() < 0.1), "{key}: {gaps:?}");
    }

    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(one_thread.install(|| draw(50, 2)).draws(), draw(50, 2).draws());
    assert_ne!(draw(50, 3).draws(), draw(50, 2).draws());
}

#[test]
fn leaving_one_out_matches_cv_glm() {
    let table = occupations();
    let fit = Ols::new().fit("prestige ~ education + income", &table).unwrap();
    let loss = |folds| {
        fit.cross_validate(&table, folds, Resampling::seeded(1)).map(|result| result.loss())
    };
    close("loss", &[loss(98).unwrap()], &reference("leave_one_out"), 1e-10);
    assert_mentions(&message(loss(99)), &["folds"]);
}
