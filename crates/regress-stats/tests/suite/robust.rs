//! Robust regression.

use fastrand::Rng;
use regress_stats::prelude::*;

use crate::compare::{
    EIGHT_DIGITS, cases, close, close_above, data, fit_case, numbers, with_estimates,
};
use crate::support::{assert_mentions, message, normal, normals, table};

#[test]
fn fits_match_rlm_and_lmrob() {
    for case in cases("robust.json") {
        let (fit, data) = fit_case(
            &case,
            match case["method"].as_str().unwrap() {
                "huber" => Robust::m(Psi::Huber),
                "bisquare" => Robust::m(Psi::Bisquare),
                _ => Robust::mm(),
            },
        );
        with_estimates(&case, &fit, [EIGHT_DIGITS; 2]);
        close("scale", &[fit.scale()], &numbers(&case["scale"]), EIGHT_DIGITS);
        let (weights, expected) =
            (fit.row_weights(&data).unwrap().1, numbers(&case["row_weights"]));
        close_above("weights", &weights, &expected, &vec![1.0; weights.len()], EIGHT_DIGITS);
        assert_eq!(fit.discounted().0, expected.iter().filter(|&&weight| weight < 0.5).count());
    }
}

#[test]
fn mm_ignores_the_giant_stars_that_huber_follows() {
    let fit = |model: Robust| model.fit("log.light ~ log.Te", &data("stars")).unwrap();
    assert!((fit(Robust::m(Psi::Huber)).estimates().values()[1] + 0.43).abs() < 0.005);
    for seed in 1..6 {
        assert!((fit(Robust::mm().seed(seed)).estimates().values()[1] - 2.25).abs() < 0.005);
    }
    insta::assert_snapshot!(fit(Robust::mm()));
}

#[test]
fn mm_withstands_a_cluster_of_bad_rows_at_any_distance() {
    for (rows, distance) in [(200, 8.0), (200, 1e30), (6000, 8.0), (6000, 1e9), (6000, 9.97e36)] {
        let random = &mut Rng::with_seed(1);
        let mut columns = [(); 4].map(|()| normals(random, rows));
        let mut y: Vec<f64> = (0..rows)
            .map(|row| columns.iter().map(|own| own[row]).sum::<f64>() + normal(random) / 4.0)
            .collect();
        for row in (0..rows).filter(|row| row % 10 < 3) {
            (columns[0][row], y[row]) = (distance * (1.0 + columns[0][row] / 50.0), y[row] - 9.0);
        }
        let fit = Robust::mm().fit_columns(&columns.each_ref().map(Vec::as_slice), &y).unwrap();
        for own in fit.coefficients().skip(1) {
            assert!(
                (own.estimate() - 1.0).abs() < 4.0 * own.std_error() && own.std_error() < 0.04,
                "{rows} rows at {distance}:\n{fit}"
            );
        }
    }
}

#[test]
fn mm_fits_rare_levels_and_gives_them_honest_errors() {
    for (seed, rows) in [(1, 300), (2, 300), (3, 8000)] {
        let random = &mut Rng::with_seed(seed);
        // Forty levels of five rows with one outlier each, a level of one row, and a common level.
        let level = |row: usize| if row < 200 { row / 5 } else { 40 + usize::from(row > 200) };
        let x = normals(random, rows);
        let is_bad = |row: usize| row % 5 == 2;
        let y: Vec<f64> = (0..rows)
            .map(|row| {
                x[row] + level(row) as f64 + normal(random) / 4.0 + 30.0 * f64::from(is_bad(row))
            })
            .collect();
        let data = table(&[("x", &x), ("y", &y)])
            .with("g", (0..rows).map(|row| format!("{:02}", level(row))))
            .unwrap();
        let fit = Robust::mm().fit("y ~ x + factor(g)", &data).unwrap();
        let weights = fit.row_weights(&data).unwrap().1;
        assert!((0..rows).all(|row| (weights[row] == 0.0) == is_bad(row)), "seed {seed}");
        assert!(fit.coefficient("factor(g)40").unwrap().std_error() > 0.2);
    }
    for level in [2, 3, 5] {
        let found = crate::quantile::false_effects(&Robust::mm(), 100, level);
        assert!(found <= 11, "{found} with {level} rows");
    }
}

#[test]
fn a_line_that_most_rows_lie_on_is_returned_exactly() {
    let x: Vec<f64> = (1..=30).map(f64::from).collect();
    for [intercept, slope] in [[0.3, 0.1], [0.0, 0.0], [1e9, -7.0]] {
        let y: Vec<f64> = x
            .iter()
            .map(|&x| intercept + slope * x + if x % 7.0 == 0.0 { 40.0 * x.sin() } else { 0.0 })
            .collect();
        for model in [Robust::mm(), Robust::m(Psi::Huber), Robust::m(Psi::Bisquare)] {
            let fit = model.fit_columns(&[&x], &y).unwrap();
            close_above("line", fit.estimates().values(), &[intercept, slope], &[1.0; 2], 1e-13);
            assert_eq!(
                (fit.scale(), fit.discounted().0, fit.warnings()),
                (0.0, 4, &[Warning::ExactMajority][..]),
                "{model:?}"
            );
        }
    }
}

#[test]
fn a_response_that_is_mostly_zero_gives_the_zero_plane() {
    for seed in 0..12 {
        let (random, rows) = (&mut Rng::with_seed(seed), [40, 900, 5000][seed as usize % 3]);
        let x: Vec<f64> = normals(random, rows).iter().map(|own| (3.0 * own).exp()).collect();
        let y: Vec<f64> = normals(random, rows).iter().map(|own| (own - 0.8).max(0.0)).collect();
        let data = table(&[("x", &x), ("y", &y)])
            .with("g", (0..rows).map(|row| ["a", "b", "c"][row % 3]))
            .unwrap();
        let fit = Robust::mm().fit("y ~ x + g", &data).unwrap();
        close_above("plane", fit.estimates().values(), &[0.0; 4], &[1.0; 4], 1e-12);
        assert_eq!(
            (fit.discounted().0, fit.warnings()),
            (y.iter().filter(|own| **own > 0.0).count(), &[Warning::ExactMajority][..])
        );
    }
}

#[test]
fn theil_sen_matches_the_list_of_all_pairs() {
    for case in cases("theil_sen.json") {
        let (fit, _) = fit_case(&case, TheilSen::new());
        let interval = fit.coefficients().last().unwrap().interval(0.95).unwrap();
        let found = [fit.estimates().values(), &[interval.lower, interval.upper]].concat();
        close_above(
            fit.formula(),
            &found,
            &[numbers(&case["estimate"]), numbers(&case["interval"])].concat(),
            &[1.0; 4],
            1e-12,
        );
    }
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let (rows, grain) = (random.usize(2..500), [1e9, 1.0, 0.1][seed as usize % 3]);
        let x: Vec<f64> = (0..rows)
            .map(|row| {
                (row.min(1) as f64 * (1.0 + normal(random).exp()) * grain * 9.0).ceil() / 10.0
            })
            .collect();
        let noise = [0.0, 1.0, 30.0, 0.2][seed as usize % 4];
        let y: Vec<f64> =
            x.iter().map(|x| 0.3 * x + (noise * normal(random) * grain).round()).collect();
        let pairs =
            (0..rows).flat_map(|i| (0..i).map(move |j| (i, j))).filter(|&(i, j)| x[i] != x[j]);
        let mut slopes: Vec<f64> = pairs.map(|(i, j)| (y[i] - y[j]) / (x[i] - x[j])).collect();
        slopes.sort_by(f64::total_cmp);
        let expected = f64::midpoint(slopes[(slopes.len() - 1) / 2], slopes[slopes.len() / 2]);
        close_above(
            &format!("seed {seed}"),
            &TheilSen::new().fit_columns(&[&x], &y).unwrap().estimates().values()[1..],
            &[expected],
            &[1.0],
            1e-11,
        );
    }
    assert_mentions(
        &message(TheilSen::new().fit("mpg ~ wt + hp", &data("mtcars"))),
        &["one predictor"],
    );
}
