//! Polychoric and polyserial correlations, and regression on them.

use regress_stats::models::{LatentPair, PairKind};
use regress_stats::prelude::*;

use crate::compare::{cases, close, close_above, data, numbers};
use crate::support::{assert_mentions, csv, message, normal, normals, table, warnings};

/// polycor's searches stop at about this, and its second derivatives are numerical.
const SIX_DIGITS: f64 = 1e-6;

fn only_pair(model: &Polychoric, data: &impl Source) -> LatentPair {
    model.correlate(data, &["x", "y"]).unwrap().pair("x", "y").unwrap().clone()
}

#[test]
fn pairs_match_polycor() {
    let bfi = data("bfi");
    for case in cases("polychoric.json") {
        let model = if case["full"] == true {
            Polychoric::new().full_likelihood()
        } else {
            Polychoric::new()
        };
        let [x, y] = ["x", "y"].map(|key| case[key].as_str().unwrap());
        let all = model.correlate(&bfi, &[x, y]).unwrap();
        let (pair, what) = (all.pair(x, y).unwrap(), format!("{x}, {y}, full {}", case["full"]));
        let (thresholds, errors): (Vec<_>, Vec<_>) = pair
            .thresholds
            .iter()
            .flatten()
            .map(|threshold| (threshold.estimate, threshold.std_error))
            .unzip();
        assert_eq!(pair.observations, case["observations"].as_f64().unwrap());
        let worst = [
            close_above(&what, &[pair.r], &numbers(&case["r"]), &[1.0], SIX_DIGITS),
            close(&what, &[pair.std_error], &numbers(&case["std_error"]), SIX_DIGITS),
            close_above(&what, &thresholds, &numbers(&case["thresholds"]), &[1.0; 10], SIX_DIGITS),
        ];
        println!(
            "{what}: r, its error and the thresholds {:.1e} {:.1e} {:.1e}",
            worst[0], worst[1], worst[2]
        );
        if case["full"] == true {
            close(&what, &errors, &numbers(&case["threshold_errors"]), SIX_DIGITS);
        }
        if let [statistic, df] = numbers(&case["normality"])[..] {
            close(&what, &[pair.normality.statistic], &[statistic], 1e-5);
            assert_eq!(pair.normality.distribution, Distribution::ChiSquared { df });
        }
    }
}

#[test]
fn regressions_match_polycor_and_a_bootstrap() {
    for case in cases("polychoric_regression.json") {
        let fit = Polychoric::new().fit(case["formula"].as_str().unwrap(), &data("bfi")).unwrap();
        assert_eq!(fit.observations(), case["observations"]);
        close_above(
            "correlations",
            &fit.correlations().concat(),
            &numbers(&case["correlations"]),
            &[1.0; 16],
            SIX_DIGITS,
        );
        close_above(
            "estimates",
            fit.estimates().values(),
            &numbers(&case["estimate"]),
            &[1.0; 3],
            SIX_DIGITS,
        );
        close("R²", &[fit.r_squared()], &numbers(&case["r_squared"]), SIX_DIGITS);
        // Three standard deviations of an estimate from 1,000 resamples.
        close(
            "errors",
            fit.estimates().std_errors(),
            &numbers(&case["bootstrap_std_error"]),
            0.067,
        );
    }
}

fn cut(values: &[f64], thresholds: &[f64]) -> Vec<f64> {
    values
        .iter()
        .map(|value| thresholds.iter().filter(|threshold| value > threshold).count() as f64)
        .collect()
}

/// Skewed ratings `y` and `a`, a binary `b` and a continuous `x`, whose latent slopes are 0.4, −0.3
/// and 0.25.
fn survey(rows: usize, seed: u64) -> Table {
    let mut random = fastrand::Rng::with_seed(seed);
    let common = normals(&mut random, rows);
    let [a, b, x] = [(); 3].map(|()| {
        common.iter().map(|common| 0.6 * common + 0.8 * normal(&mut random)).collect::<Vec<_>>()
    });
    let explained: f64 = 0.16 + 0.09 + 0.0625 + 2.0 * 0.36 * (-0.12 + 0.1 - 0.075);
    let y: Vec<f64> = (0..rows)
        .map(|row| {
            0.4 * a[row] - 0.3 * b[row]
                + 0.25 * x[row]
                + (1.0 - explained).sqrt() * normal(&mut random)
        })
        .collect();
    table(&[
        ("y", &cut(&y, &[-0.2, 0.6, 1.3])),
        ("a", &cut(&a, &[-1.4, -0.7, 0.0, 0.5])),
        ("b", &cut(&b, &[0.5])),
        ("x", &x),
    ])
}

#[test]
fn regression_intervals_cover_the_truth() {
    let mut covered = [0; 3];
    for seed in 0..1000 {
        let fit = Polychoric::new().fit("y ~ a + b + x", &survey(400, seed)).unwrap();
        for ((count, coefficient), truth) in
            covered.iter_mut().zip(fit.coefficients()).zip([0.4, -0.3, 0.25])
        {
            *count += usize::from(coefficient.interval(0.95).unwrap().contains(truth));
        }
    }
    println!("covered {covered:?} of 1000");
    // Three standard deviations of a count are 21.
    assert!(covered.iter().all(|count| (929..=971).contains(count)), "{covered:?} of 1000");
}

#[test]
fn a_strong_polyserial_correlation_has_an_honest_interval_and_test_of_normality() {
    let (mut covered, mut covered_naively, mut false_alarms) = (0, 0, 0);
    for seed in 0..1000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let x = normals(&mut random, 500);
        let latent: Vec<f64> = x.iter().map(|x| 0.8 * x + 0.6 * normal(&mut random)).collect();
        let pair = only_pair(
            &Polychoric::new(),
            &table(&[("x", &x), ("y", &cut(&latent, &[-0.8, -0.2, 0.3, 0.9]))]),
        );
        covered += usize::from(pair.interval(Level::default()).contains(0.8));
        covered_naively += usize::from((pair.r - 0.8).abs() < 1.96 * pair.std_error);
        false_alarms += usize::from(pair.normality.p_value() < 0.05);
    }
    println!("covered {covered}, naively {covered_naively}; false alarms {false_alarms}");
    assert!(
        (929..=971).contains(&covered) && covered_naively < 929,
        "{covered}, {covered_naively}"
    );
    assert!((29..=71).contains(&false_alarms), "{false_alarms}");
}

/// A sandwich variance is the sum over the rows of the squared derivative of the estimate in that
/// row's frequency. What a pair's falls short of its curvature's is added, as an independent error.
#[test]
fn robust_errors_match_the_infinitesimal_jackknife() {
    const ROWS: usize = 60;
    const MANY: f64 = 1e6;
    let rows = survey(ROWS, 5).with("z", normals(&mut fastrand::Rng::with_seed(6), ROWS)).unwrap();
    for model in [Polychoric::new(), Polychoric::new().full_likelihood()] {
        let results = |moved: usize, step: f64| {
            let counted = rows
                .clone()
                .with("n", (0..ROWS).map(|row| if row == moved { MANY + step } else { MANY }))
                .unwrap();
            let model = model.clone().frequencies("n");
            let (fit, all) = (
                model.fit("y ~ a + x", &counted).unwrap(),
                model.correlate(&counted, &[]).unwrap(),
            );
            let pairs = [("y", "a"), ("y", "x"), ("a", "x"), ("a", "b"), ("b", "x"), ("x", "z")]
                .map(|(x, y)| all.pair(x, y).unwrap().clone());
            let slope = fit.coefficient("a").unwrap();
            (
                pairs.iter().map(|pair| pair.r).chain([slope.estimate()]).collect::<Vec<_>>(),
                pairs,
                slope.std_error(),
            )
        };
        let mut variances = [0.0; 7];
        for row in 0..ROWS {
            for ((variance, above), below) in
                variances.iter_mut().zip(results(row, 100.0).0).zip(results(row, -100.0).0)
            {
                *variance += MANY * ((above - below) / 200.0).powi(2);
            }
        }
        let (values, pairs, slope_error) = results(0, 0.0);
        // The derivatives of the slope, (r₀ − r₁r₂)/(1 − r₂²), in the first three correlations.
        let slopes = [1.0, -values[2], 2.0 * values[2] * values[6] - values[1], 0.0, 0.0]
            .map(|slope| slope / (1.0 - values[2].powi(2)));
        for (place, slope) in slopes.into_iter().enumerate() {
            let shortfall = (pairs[place].std_error.powi(2) - variances[place]).max(0.0);
            variances[place] += shortfall;
            variances[6] += slope * slope * shortfall;
        }
        let found: Vec<_> =
            pairs.iter().map(|pair| pair.robust_std_error).chain([slope_error]).collect();
        close("errors", &found, &variances.map(f64::sqrt), 1e-6);
    }
}

#[test]
fn rare_categories_do_not_make_independent_variables_significant() {
    let rejects = |&seed: &u64| {
        let x = normals(&mut fastrand::Rng::with_seed(seed), 300);
        let y: Vec<f64> = (0..300).map(|row| f64::from(row < 2)).collect();
        only_pair(&Polychoric::new(), &table(&[("x", &x), ("y", &y)])).test().p_value() < 0.05
    };
    assert!((0..400).filter(rejects).count() <= 33);
    let apart =
        only_pair(&Polychoric::new().frequencies("n"), &counted(&[&[998.0, 1.0], &[1.0, 0.0]]));
    assert!(apart.r < 0.0 && apart.test().p_value() > 0.5, "{apart:?}");
}

#[test]
fn units_change_nothing_and_an_aliased_predictor_is_left_out() {
    let (rows, model) = (survey(300, 7), Polychoric::new());
    let plain = model.fit("y ~ a + x", &rows).unwrap();
    for x in ["I(x * 1e-9)", "I(x * 1e9)", "I(x + 2020)"] {
        let fit = model.fit(&format!("y ~ a + {x}"), &rows).unwrap();
        close(x, fit.estimates().values(), plain.estimates().values(), 1e-10);
        close(x, fit.estimates().std_errors(), plain.estimates().std_errors(), 1e-10);
    }
    let aliased = model.fit("y ~ a + x + I(3 - 2 * x)", &rows).unwrap();
    close(
        "aliased",
        aliased.estimates().values(),
        &[plain.estimates().values(), &[f64::NAN]].concat(),
        1e-10,
    );
    assert_mentions(&warnings(&aliased)[0], &["= -scale(x)"]);
}

fn counted(cells: &[&[f64]]) -> Table {
    let all = || {
        cells.iter().enumerate().flat_map(|(x, row)| {
            row.iter().enumerate().map(move |(y, &count)| [x as f64, y as f64, count])
        })
    };
    let [x, y, n] = [0, 1, 2].map(|place| all().map(|cell| cell[place]).collect::<Vec<_>>());
    table(&[("x", &x), ("y", &y), ("n", &n)])
}

#[test]
fn even_margins_give_the_tetrachoric_correlation_in_closed_form() {
    for (alike, unlike) in [(30.0, 10.0), (1.0, 7.0), (1e5, 3.0)] {
        let pair = only_pair(
            &Polychoric::new().frequencies("n"),
            &counted(&[&[alike, unlike], &[unlike, alike]]),
        );
        let (share, count) = (unlike / (alike + unlike), 2.0 * (alike + unlike));
        let angle = std::f64::consts::PI * share;
        close("r", &[pair.r], &[angle.cos()], 1e-12);
        close(
            "errors",
            &[pair.std_error, pair.robust_std_error],
            &[std::f64::consts::PI * angle.sin() * (share * (1.0 - share) / count).sqrt(); 2],
            1e-6,
        );
        assert!(pair.kind == PairKind::Tetrachoric && pair.normality.statistic.is_nan());
    }
}

#[test]
fn empty_cells_are_counted_and_adjusted_only_where_they_would_give_one() {
    let model = Polychoric::new().frequencies("n");
    let codes = |cells: &[&[f64]]| {
        model
            .correlate(&counted(cells), &[])
            .unwrap()
            .warnings()
            .iter()
            .map(Warning::code)
            .collect::<Vec<_>>()
    };
    let (sparse, staircase): (&[&[f64]], &[&[f64]]) = (
        &[&[20.0, 5.0, 0.0], &[4.0, 30.0, 6.0], &[0.0, 3.0, 12.0]],
        &[&[20.0, 0.0], &[10.0, 15.0]],
    );
    assert_eq!((codes(sparse).len(), only_pair(&model, &counted(sparse)).empty_cells), (0, 2));

    assert_eq!(codes(staircase), ["empty_cells"]);
    let (adjusted, doubled) = (
        only_pair(&model, &counted(staircase)),
        only_pair(&model, &counted(&[&[39.0, 1.0], &[21.0, 29.0]])),
    );
    close("r", &[adjusted.r], &[doubled.r], 1e-10);
    close("error", &[adjusted.robust_std_error], &[2_f64.sqrt() * doubled.std_error], 1e-8);
    assert_eq!(codes(&[&[0.0, 0.0, 9.0], &[0.0, 4.0, 5.0], &[7.0, 3.0, 0.0]]), ["empty_cells"]);

    let perfect: &[&[f64]] = &[&[0.0, 9.0], &[7.0, 0.0]];
    assert_eq!(
        (codes(perfect), only_pair(&model, &counted(perfect)).r),
        (vec!["perfect_correlation"], -1.0)
    );
}

#[test]
fn one_contrary_answer_among_many_keeps_its_likelihood() {
    let cells: &[&[f64]] = &[&[1e6, 0.0, 1.0], &[0.0, 1e6, 0.0], &[0.0, 0.0, 1e6]];
    for model in [Polychoric::new(), Polychoric::new().full_likelihood()] {
        let pair = only_pair(&model.frequencies("n"), &counted(cells));
        assert!(pair.r > 0.9999 && pair.r < 1.0 && pair.std_error > 0.0, "{pair:?}");
    }
}

#[test]
fn a_matrix_that_is_not_positive_definite_is_repaired_and_reported() {
    // Each pair is seen on rows of its own: a goes with b, and b with c, but c against a.
    let mut text = "a,b,c,n\n".to_owned();
    for (p, q, n) in [(0, 0, 40), (0, 1, 5), (1, 0, 5), (1, 1, 40)] {
        text += &format!("{p},{q},,{n}\n,{p},{q},{n}\n{p},,{},{n}\n", 1 - q);
    }
    let all = Polychoric::new().frequencies("n").pairwise().correlate(&csv(&text), &[]).unwrap();
    close("pair", &[all.pair("a", "c").unwrap().r], &[-(std::f64::consts::PI / 9.0).cos()], 1e-10);
    // By symmetry the nearest valid matrix has ±½.
    close("matrix", &all.matrix().concat(), &[1.0, 0.5, -0.5, 0.5, 1.0, 0.5, -0.5, 0.5, 1.0], 2e-4);
    assert_eq!(all.warnings()[0].code(), "not_positive_definite");

    let rows = csv("y,a,b,n\n1,0,0,1\n0,0,0,40\n0,1,0,9\n1,1,0,14\n0,0,1,9\n1,0,1,14\n1,1,1,2\n");
    let fit = Polychoric::new().frequencies("n").fit("y ~ a + b", &rows).unwrap();
    assert!(fit.warnings()[0].code() == "not_positive_definite" && fit.r_squared() < 1.0, "{fit}");
}

#[test]
fn pairwise_deletion_gives_each_pair_its_own_rows() {
    let bfi = data("bfi");
    let all = Polychoric::new().pairwise().correlate(&bfi, &["N1", "N2", "age", "E2"]).unwrap();
    let alone = Polychoric::new().correlate(&bfi, &["N1", "N2"]).unwrap();
    assert_eq!(all.pair("N2", "N1"), alone.pair("N1", "N2"));
    assert_eq!(all.pair("age", "E2").unwrap().kind, PairKind::Polyserial);
}

#[test]
fn text_needs_its_order_and_unsuitable_variables_are_refused() {
    let rows =
        csv("x,y,one\n1,low,5\n2,mid,5\n1,mid,5\n3,high,5\n2,low,5\n2,high,5\n3,mid,5\n3,low,5\n");
    let (model, ordered) =
        (Polychoric::new(), Polychoric::new().levels("y", ["low", "mid", "high"]));
    assert_mentions(&message(model.correlate(&rows, &["x", "y"])), &["`y`", "order"]);
    let in_formula = model.fit("x ~ factor(y, levels = c('low', 'mid', 'high'))", &rows).unwrap();
    close("r", in_formula.estimates().values(), &[only_pair(&ordered, &rows).r], 1e-12);
    assert_eq!(only_pair(&ordered.clone().continuous("x"), &rows).kind, PairKind::Polyserial);
    for (error, words) in [
        (message(ordered.correlate(&rows, &[])), &["`one`", "constant"][..]),
        (
            message(ordered.clone().ordinal("w").correlate(&rows, &["x", "y"])),
            &["`w`", "not among"],
        ),
        (
            message(ordered.clone().pairwise().ordinal("w").correlate(&rows, &["x", "y"])),
            &["`w`", "not among"],
        ),
        (
            message(ordered.clone().continuous("y").correlate(&rows, &["x", "y"])),
            &["`y`", "categories"],
        ),
        (message(ordered.clone().weights("one").fit("y ~ x", &rows)), &["frequencies"]),
        (message(ordered.fit("y ~ x:one", &rows)), &["interactions"]),
        (message(ordered.fit("y ~ 1", &rows)), &["predictor"]),
        (message(ordered.fit("cbind(y, x) ~ one", &rows)), &["one response"]),
        (message(in_formula.predict(&rows)), &["ordered probit"]),
        (message(model.fit_columns(&[&[1.0, 2.0]], &[0.0, 1.0])), &["2 rows"]),
        (
            message(model.fit_columns(&[&[1.0, f64::INFINITY, 3.0]], &[0.0, 1.0, 1.0])),
            &["infinite"],
        ),
        (message(model.fit_columns(&[&[]], &[])), &["no rows"]),
    ] {
        assert_mentions(&error, words);
    }
}

#[test]
fn summaries() {
    let (bfi, model) = (data("bfi"), Polychoric::new());
    insta::assert_snapshot!(format!(
        "{}\n{}",
        model.correlate(&bfi, &["N1", "gender", "age"]).unwrap(),
        model.fit("N1 ~ N2 + age", &bfi).unwrap()
    ));
}
