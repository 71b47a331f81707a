//! Multinomial and ordered models.

use regress_stats::models::{Error, Fitted};
use regress_stats::prelude::*;
use serde_json::Value;

use crate::compare::{FirstRows, cases, close, data, numbers, with_ends, with_likelihood_fit};
use crate::support::{assert_mentions, csv, logistic, message, normals, table, warnings};

/// The references stop at about eight digits, and the intervals come from numerical derivatives.
const SEVEN_DIGITS: f64 = 1e-7;

fn check_with_reference(case: &Value, model: impl Model<Fitted = Categorical>) -> Fit<Categorical> {
    let data = data(case["data"].as_str().unwrap());
    let model = case["frequencies"].as_str().into_iter().fold(model, Model::frequencies);
    let fit = model.fit(case["formula"].as_str().unwrap(), &data).unwrap();
    with_likelihood_fit(case, &fit, SEVEN_DIGITS);
    let predictions =
        fit.predict_interval(&FirstRows(&data), IntervalKind::Confidence, 0.9).unwrap();
    let found = with_ends((0..3).flat_map(|row| predictions.probabilities(row)));
    close("probabilities", &found, &numbers(&case["probabilities"]), 3.0 * SEVEN_DIGITS);
    for (row, chances) in found.chunks(found.len() / 3).enumerate() {
        let best = (0..fit.categories().len())
            .max_by(|&a, &b| chances[3 * a].total_cmp(&chances[3 * b]))
            .unwrap();
        assert_eq!(
            (predictions.likeliest(row), predictions[row].estimate()),
            (Some(&*fit.categories()[best]), chances[3 * best])
        );
    }
    fit
}

#[test]
fn multinomial_fits_match_nnet() {
    for case in cases("multinomial.json") {
        check_with_reference(
            &case,
            case["baseline"].as_str().into_iter().fold(Multinomial::new(), Multinomial::baseline),
        );
    }
}

#[test]
fn ordered_fits_and_their_tests_of_equal_slopes_match_clm() {
    for case in cases("ordered.json") {
        let model =
            if case["model"] == "ordered-logit" { Ordered::logit() } else { Ordered::probit() };
        let levels = case["levels"]
            .as_array()
            .map(|levels| levels.iter().map(|level| level.as_str().unwrap()));
        let fit = check_with_reference(&case, levels.into_iter().fold(model, Ordered::levels));
        let tests = fit.proportional_odds_by_term(&data(case["data"].as_str().unwrap())).unwrap();
        let found: Vec<_> = tests
            .iter()
            .flat_map(|test| {
                [test.df as f64, test.likelihood_ratio.statistic, test.score.statistic]
            })
            .collect();
        close("proportional odds", &found, &numbers(&case["proportional_odds"]), 1e-6);
        close("overall", &[fit.proportional_odds().statistic], &found[found.len() - 1..], 1e-10);
    }
}

#[test]
fn weights_count_trials_in_the_test_of_proportional_odds() {
    let (housing, model) = (data("housing"), Ordered::logit().levels(["Low", "Medium", "High"]));
    let results = |model: Ordered| {
        let fit = model.fit("Sat ~ Infl + Type + Cont", &housing).unwrap();
        let by_term = fit.proportional_odds_by_term(&housing).unwrap();
        [
            fit.estimates().std_errors(),
            &[fit.proportional_odds().statistic, by_term[1].likelihood_ratio.statistic],
        ]
        .concat()
    };
    close(
        "weights",
        &results(model.clone().weights("Freq")),
        &results(model.frequencies("Freq")),
        1e-12,
    );
}

fn ratings(rows: usize, seed: u64, spread: impl Fn(f64) -> f64) -> Table {
    let mut random = fastrand::Rng::with_seed(seed);
    let x = normals(&mut random, rows);
    let y: Vec<f64> = x
        .iter()
        .map(|&x| (x + spread(x) * logistic(&mut random)).clamp(-1.5, 1.5).round())
        .collect();
    table(&[("x", &x), ("y", &y)])
}

#[test]
fn the_score_test_keeps_its_level_and_finds_unequal_slopes() {
    let rejects = |seed, spread: fn(f64) -> f64| {
        Ordered::logit()
            .fit("y ~ x", &ratings(400, seed, spread))
            .unwrap()
            .proportional_odds()
            .p_value()
            < 0.05
    };
    let false_alarms = (0..1000).filter(|&seed| rejects(seed, |_| 1.0)).count();
    assert!((29..=71).contains(&false_alarms), "{false_alarms} of 1000");
    assert!((0..20).all(|seed| rejects(seed, |x| (x / 2.0).exp())));
}

/// With one factor the alternative is saturated, so the score statistic is Pearson's.
#[test]
fn an_empty_middle_cell_leaves_the_score_test_valid_and_the_likelihood_ratio_undefined() {
    let counts = [9.0, 6.0, 3.0, 2.0, 7.0, 0.0, 5.0, 8.0, 3.0, 2.0, 6.0, 9.0];
    let [g, y] = [|cell| cell / 4, |cell| cell % 4]
        .map(|of: fn(u8) -> u8| (0..12).map(|cell| f64::from(of(cell))).collect::<Vec<_>>());
    let rows = table(&[("g", &g), ("y", &y), ("n", &counts)]);
    for model in [Ordered::logit(), Ordered::probit()] {
        let fit = model.frequencies("n").fit("y ~ factor(g)", &rows).unwrap();
        let predictions = fit.predict(&rows).unwrap();
        let expected = |cell: usize| 20.0 * predictions.probabilities(cell)[cell % 4].estimate();
        let pearson =
            (0..12).map(|cell| (counts[cell] - expected(cell)).powi(2) / expected(cell)).sum();
        close("score", &[fit.proportional_odds().statistic], &[pearson], 1e-9);
        assert!(
            fit.proportional_odds_by_term(&rows).unwrap()[0].likelihood_ratio.statistic.is_nan()
        );
    }
}

#[test]
fn two_categories_give_the_binary_models() {
    let mroz = data("mroz");
    let formula = "lfp ~ k5 + age + wc + inc";
    let (binary, multinomial) = (
        Glm::logit().fit(formula, &mroz).unwrap(),
        Multinomial::new().fit(formula, &mroz).unwrap(),
    );
    close("estimates", multinomial.estimates().values(), binary.estimates().values(), 1e-12);
    close("errors", multinomial.estimates().std_errors(), binary.estimates().std_errors(), 1e-10);
    let (binary, ordered) = (
        Glm::probit().fit(formula, &mroz).unwrap(),
        Ordered::probit().levels(["no", "yes"]).fit(formula, &mroz).unwrap(),
    );
    let expected = binary.estimates().values();
    close(
        "probit",
        ordered.estimates().values(),
        &[&expected[1..], &[-expected[0]]].concat(),
        1e-12,
    );
}

#[test]
fn the_baseline_changes_no_probability_and_slices_need_no_formula() {
    let mut random = fastrand::Rng::with_seed(1);
    let (x, y): (_, Vec<f64>) =
        (normals(&mut random, 200), (0..200).map(|_| f64::from(random.u8(8..12))).collect());
    let chances = |model: Multinomial, category: &str| {
        let predictions = model.fit_columns(&[&x], &y).unwrap().predict_columns(&[&[0.5]]).unwrap();
        with_ends([&predictions.probabilities(0)
            [predictions.labels().iter().position(|label| label == category).unwrap()]])
    };
    for category in ["8", "9", "10", "11"] {
        close(
            category,
            &chances(Multinomial::new().baseline("10"), category),
            &chances(Multinomial::new(), category),
            1e-10,
        );
    }
}

#[test]
fn unsuitable_outcomes_are_refused_with_the_way_out() {
    let rows = csv(
        "x,size,one,id\n1,small,a,0.5\n2,large,a,1.5\n3,medium,a,2\n4,small,a,3\n5,large,a,4\n",
    );
    let (multinomial, ordered) = (Multinomial::new(), Ordered::logit());
    assert_mentions(&message(ordered.fit("size ~ x", &rows)), &["order", "--levels", "\"medium\""]);
    assert!(matches!(ordered.fit("factor(size) ~ x", &rows), Err(Error::Unordered { .. })));
    assert!(ordered.fit("factor(size, levels = c('small', 'medium', 'large')) ~ x", &rows).is_ok());
    assert_mentions(
        &message(ordered.clone().levels(["small", "large"]).fit("size ~ x", &rows)),
        &["\"medium\"", "list every level"],
    );
    for error in
        [message(multinomial.fit("one ~ x", &rows)), message(ordered.fit("I(x > 0) ~ id", &rows))]
    {
        assert_mentions(&error, &["only the level", "needs at least two"]);
    }
    assert_mentions(
        &message(multinomial.clone().baseline("smal").fit("size ~ x", &rows)),
        &["did you mean `small`"],
    );
    assert_mentions(&message(multinomial.fit("size ~ offset(x)", &rows)), &["offset"]);
    assert_mentions(&message(multinomial.fit("cbind(x, id) ~ 1", &rows)), &["several columns"]);
    assert_mentions(&message(multinomial.fit("id ~ x", &rows)), &["8 coefficients", "5 rows"]);
    assert_mentions(&message(ordered.fit("x ~ 0 + id", &rows)), &["thresholds"]);
    let amounts = normals(&mut fastrand::Rng::with_seed(1), 300);
    assert_mentions(
        &message(multinomial.fit_columns(&[], &amounts)),
        &["more than 100 categories"],
    );
    assert_mentions(
        &message(ordered.fit("y ~ 1", &csv("y\n1\n2\n3\n1\n2\n3\n2.O\n"))),
        &["2.O", "line 8"],
    );
    let fit = multinomial.fit("size ~ 1", &rows).unwrap();
    assert_mentions(
        &message(fit.predict_interval(&rows, IntervalKind::Prediction, 0.9)),
        &["probability"],
    );
}

#[test]
fn complete_separation_names_the_terms_that_cause_it() {
    let x: Vec<f64> = (0..30).map(f64::from).collect();
    let y: Vec<f64> = x.iter().map(|x| (x / 10.0).floor()).collect();
    let rows =
        table(&[("x", &x), ("noise", &normals(&mut fastrand::Rng::with_seed(2), 30)), ("y", &y)]);
    for outcome in [
        Multinomial::new().fit("y ~ noise + x", &rows),
        Ordered::logit().fit("y ~ noise + x", &rows),
        Ordered::probit().fit("y ~ noise + x", &rows),
    ] {
        assert!(
            matches!(&outcome, Err(Error::Separation { terms, complete: true, .. }) if terms == &["x"]),
            "{}",
            message(outcome)
        );
    }
}

fn unbounded<T: Fitted>(fit: &Fit<T>) -> Vec<&str> {
    fit.coefficients()
        .filter(|coefficient| coefficient.is_unbounded())
        .map(|coefficient| coefficient.name())
        .collect()
}

/// A saturated model's estimates are the logarithms of ratios of counts.
#[test]
fn an_empty_cell_leaves_one_coefficient_unbounded_and_the_rest_exact() {
    let rows = csv("g,y,n\na,p,10\na,q,20\na,r,5\nb,p,8\nb,q,4\n");
    let fit = Multinomial::new().frequencies("n").fit("y ~ g", &rows).unwrap();
    assert_eq!(unbounded(&fit), ["r:gb"]);
    assert_mentions(&warnings(&fit)[0], &["separation", "2 of the rows", "r:gb"]);
    close(
        "estimates",
        fit.estimates().values(),
        &[2_f64.ln(), 0.25_f64.ln(), 0.5_f64.ln(), f64::NAN],
        1e-10,
    );
    close(
        "errors",
        fit.estimates().std_errors(),
        &[0.15_f64.sqrt(), 0.525_f64.sqrt(), 0.3_f64.sqrt(), f64::NAN],
        1e-9,
    );
    let predictions = fit.predict(&rows).unwrap();
    let chances: Vec<_> =
        predictions.probabilities(4).iter().map(|category| category.estimate()).collect();
    close("probabilities", &chances, &[2.0 / 3.0, 1.0 / 3.0, 0.0], 1e-10);
    close(
        "fitted",
        fit.residuals(&rows).unwrap().fitted(),
        &[10.0 / 35.0, 20.0 / 35.0, 5.0 / 35.0, 2.0 / 3.0, 1.0 / 3.0],
        1e-10,
    );
}

#[test]
fn a_level_with_only_the_top_category_gives_the_fit_without_its_rows() {
    let others = "g,x,y\na,1,1\na,2,2\na,3,1\na,4,3\na,5,2\nb,1,2\nb,2,1\nb,3,3\nb,4,2\nb,5,3\n";
    for model in [Ordered::logit(), Ordered::probit()] {
        let rows = csv(&format!("{others}c,1,3\nc,4,3\n"));
        let (fit, without) =
            (model.fit("y ~ x + g", &rows).unwrap(), model.fit("y ~ x + g", &csv(others)).unwrap());
        assert_eq!(unbounded(&fit), ["gc"]);
        let finite = |values: &[f64]| {
            values.iter().copied().filter(|value| !value.is_nan()).collect::<Vec<_>>()
        };
        close("estimates", &finite(fit.estimates().values()), without.estimates().values(), 1e-9);
        close(
            "errors",
            &finite(fit.estimates().std_errors()),
            without.estimates().std_errors(),
            1e-9,
        );
        let predictions = fit.predict(&rows).unwrap();
        assert_eq!((predictions.likeliest(10), predictions[10].estimate()), (Some("3"), 1.0));
    }
}

#[test]
fn a_row_in_the_gap_between_separated_categories_has_no_prediction() {
    let rows = csv("x,y\n1,a\n2,b\n3,a\n4,b\n5,a\n6,b\n20,c\n21,c\n25,c\n");
    let fit = Multinomial::new().fit("y ~ x", &rows).unwrap();
    assert_eq!(unbounded(&fit), ["c:(Intercept)", "c:x"]);
    let predictions = fit.predict(&table(&[("x", &[1.0, 13.0, 30.0])])).unwrap();
    assert_eq!([0, 1, 2].map(|row| predictions.likeliest(row)), [Some("a"), None, Some("c")]);
    assert!(matches!(predictions[1].support(), Support::Undetermined { .. }));
    let error = Multinomial::new().baseline("c").fit("y ~ x", &rows);
    assert!(matches!(error, Err(Error::Separation { complete: false, .. })));
}

#[test]
fn a_far_outlier_on_its_own_side_is_not_separation() {
    let rows = "x,y\n1,1\n2,2\n3,1\n4,3\n5,2\n6,1\n7,3\n8,2\n9,3\n";
    for far in [1e3, 1e6, 1e9] {
        let with_outlier = csv(&format!("{rows}{far},3\n"));
        let check = |fit: &dyn Fn(&Csv) -> Fit<Categorical>| {
            assert!(fit(&with_outlier).warnings().is_empty());
            close(
                "estimates",
                fit(&with_outlier).estimates().values(),
                fit(&csv(rows)).estimates().values(),
                1e-6,
            );
        };
        check(&|rows| Multinomial::new().fit("y ~ x", rows).unwrap());
        check(&|rows| Ordered::logit().fit("y ~ x", rows).unwrap());
        check(&|rows| Ordered::probit().fit("y ~ x", rows).unwrap());
    }
}

#[test]
fn probabilities_sum_to_one_and_stay_inside_their_intervals_far_from_the_data() {
    let (rows, new) =
        (ratings(60, 3, |_| 1.0), table(&[("x", &[-1e4, -60.0, 0.0, f64::NAN, 45.0, 1e6])]));
    for fit in [
        Multinomial::new().fit("y ~ x", &rows),
        Ordered::logit().fit("y ~ x", &rows),
        Ordered::probit().fit("y ~ x", &rows),
    ] {
        let predictions = fit.unwrap().predict(&new).unwrap();
        assert_eq!(
            (predictions[3].support(), predictions.likeliest(3)),
            (Support::MissingValue, None)
        );
        for categories in [0, 1, 2, 4, 5].map(|row| predictions.probabilities(row)) {
            close(
                "sum",
                &[categories.iter().map(|category| category.estimate()).sum()],
                &[1.0],
                1e-12,
            );
            assert!(
                categories.iter().all(|category| category.interval().contains(category.estimate())),
                "{categories:?}"
            );
        }
    }
}

#[test]
fn summaries() {
    let housing = data("housing");
    let ordered = Ordered::logit()
        .levels(["Low", "Medium", "High"])
        .frequencies("Freq")
        .fit("Sat ~ Infl + Cont", &housing)
        .unwrap();
    let multinomial = Multinomial::new().frequencies("Freq").fit("Sat ~ Cont", &housing).unwrap();
    insta::assert_snapshot!(format!(
        "{ordered}\n{multinomial}\n{}",
        ordered.predict(&FirstRows(&housing)).unwrap()
    ));
}
