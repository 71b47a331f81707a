//! Segmented regression.

use fastrand::Rng;
use regress_stats::prelude::*;

use crate::compare::{
    EIGHT_DIGITS, cases, close, close_above, data, numbers, with_ends, with_likelihood_fit,
};
use crate::support::{assert_mentions, csv, message, normal, normals, table};

#[test]
fn fits_match_r() {
    for case in cases("segmented.json") {
        let (formula, data) =
            (case["formula"].as_str().unwrap(), data(case["data"].as_str().unwrap()));
        let model = Segmented::new().along("x").breaks(case["breaks"].as_u64().unwrap() as usize);
        let fit = case["weights"]
            .as_str()
            .into_iter()
            .fold(model, Segmented::weights)
            .fit(formula, &data)
            .unwrap();
        with_likelihood_fit(&case, &fit, EIGHT_DIGITS);
        let check = |key: &str, found: &[f64]| {
            close(&format!("{formula}: {key}"), found, &numbers(&case[key]), EIGHT_DIGITS)
        };
        check("slopes", fit.slopes().values());
        check("slope_errors", fit.slopes().std_errors());
        check(
            "confidence",
            &with_ends(&fit.predict_interval(&data, IntervalKind::Confidence, 0.9).unwrap()[..3]),
        );
        let breaks = fit.coefficients().filter(|own| own.name().starts_with("psi"));
        let profiles: Vec<_> = breaks.map(|own| own.interval(0.95).unwrap()).collect();
        check(
            "profile",
            &profiles.iter().flat_map(|own| [own.lower, own.upper]).collect::<Vec<_>>(),
        );
        if !case["test"].is_null() {
            check("test", &[fit.break_test().statistic, fit.break_test().p_value]);
        }
    }
}

#[test]
fn the_stagnant_band_breaks_at_the_global_optimum() {
    let fit = Segmented::new().fit("y ~ x", &data("stagnant")).unwrap();
    close("break", &fit.breaks(), &[0.0411057846], 2e-9);
    insta::assert_snapshot!(fit);
}

/// Noise with or without bends, at places that may be tied, skewed or few, beside a covariate.
fn rough(random: &mut Rng, rows: usize) -> (Vec<f64>, Table) {
    let (shape, strength) = (random.usize(..3), [0.0, 0.3, 3.0][random.usize(..3)]);
    let x: Vec<f64> = (0..rows)
        .map(|_| [normal(random), (5.0 * normal(random)).round(), normal(random).exp()][shape])
        .collect();
    let (z, places) = (normals(random, rows), [x[0], x[1]]);
    let y: Vec<f64> = x
        .iter()
        .map(|x| strength * ((x - places[0]).abs() - (x - places[1]).abs()) + normal(random))
        .collect();
    let weights: Vec<f64> = (0..rows).map(|_| 0.2 + random.f64()).collect();
    let data = table(&[("x", &x), ("z", &z), ("y", &y), ("w", &weights)]);
    (x, data)
}

/// Every inner value, and so many places in each gap.
fn grid(x: &[f64], parts: u32) -> Vec<f64> {
    let mut values = x.to_vec();
    values.sort_by(f64::total_cmp);
    values.dedup();
    let between = |pair: &[f64]| {
        (0..parts)
            .map(|part| pair[0] + (pair[1] - pair[0]) * f64::from(part) / f64::from(parts))
            .collect::<Vec<_>>()
    };
    values.windows(2).flat_map(between).collect()
}

fn assert_no_grid_does_better(
    seeds: std::ops::Range<u64>,
    rows: std::ops::Range<usize>,
    count: usize,
    parts: u32,
) {
    for seed in seeds {
        let random = &mut Rng::with_seed(seed);
        let size = random.usize(rows.clone());
        let ((x, data), formula) = (rough(random, size), ["y ~ x", "y ~ x + z"][seed as usize % 2]);
        let found = Segmented::new()
            .breaks(count)
            .weights("w")
            .fit(formula, &data)
            .unwrap_or_else(|error| panic!("{seed}: {error}"));
        let (found, grid) = (found.residual_variation().squares, grid(&x, parts));
        let mut choices: Vec<Vec<usize>> = vec![Vec::new()];
        for _ in 0..count {
            let longer = |chosen: &Vec<usize>| {
                (chosen.last().map_or(0, |last| last + 1)..grid.len())
                    .map(|next| [&chosen[..], &[next]].concat())
                    .collect::<Vec<_>>()
            };
            choices = choices.iter().flat_map(longer).collect();
        }
        for chosen in choices {
            let hinges: String =
                chosen.iter().map(|&place| format!(" + pmax(x - {:e}, 0)", grid[place])).collect();
            let squares = Ols::new()
                .weights("w")
                .fit(&format!("{formula}{hinges}"), &data)
                .unwrap()
                .residual_variation()
                .squares;
            assert!(
                found <= squares * (1.0 + 1e-10),
                "seed {seed}: {found} is above {squares} with{hinges}"
            );
        }
    }
}

#[test]
fn no_grid_finds_a_better_break() {
    assert_no_grid_does_better(0..60, 12..60, 1, 7);
}

#[test]
fn no_grid_finds_a_better_pair_or_three() {
    assert_no_grid_does_better(100..116, 18..30, 2, 3);
    assert_no_grid_does_better(222..226, 20..22, 3, 1);
}

#[test]
fn the_test_of_a_break_keeps_its_level_and_profiles_cover() {
    const RUNS: u64 = 2000;
    let x: Vec<f64> = (0..40).map(f64::from).collect();
    let fit = |seed: u64, change: f64| {
        let random = &mut Rng::with_seed(seed);
        let y: Vec<f64> = x.iter().map(|x| change * (x - 15.4).max(0.0) + normal(random)).collect();
        Segmented::new().fit_columns(&[&x], &y).unwrap()
    };
    // Three standard deviations of each count are 29.
    let rejected = (0..RUNS).filter(|&seed| fit(seed, 0.0).break_test().p_value < 0.05).count();
    assert!((70..=129).contains(&rejected), "{rejected} of {RUNS}");
    let covers = |&seed: &u64| {
        fit(seed, 0.3).coefficient("psi1.x1").unwrap().interval(0.95).unwrap().contains(15.4)
    };
    let covered = (0..RUNS).filter(covers).count();
    assert!((1871..=1929).contains(&covered), "{covered} of {RUNS}");
}

#[test]
fn bic_chooses_the_number_of_breaks() {
    let (bends, model) = (data("bends"), Segmented::new().breaks_up_to(4).weights("w"));
    let chosen = model.fit("y ~ x + z + g", &bends).unwrap();
    let each = (0..=4).map(|count| {
        model.clone().breaks(count).fit("y ~ x + z + g", &bends).unwrap().likelihood().bic()
    });
    close("BIC", &chosen.bic_by_breaks(), &each.collect::<Vec<_>>(), 1e-10);
    assert_eq!(chosen.breaks().len(), 2);

    let (none, line) = (
        model.along("z").fit("y ~ poly(x, 4) + z + g", &bends).unwrap(),
        Ols::new().weights("w").fit("y ~ poly(x, 4) + z + g", &bends).unwrap(),
    );
    close("no break", none.estimates().std_errors(), line.estimates().std_errors(), 1e-12);
    close(
        "statistics",
        &[none.r_squared(), none.likelihood().bic()],
        &[line.r_squared(), line.likelihood().bic()],
        1e-12,
    );
}

#[test]
fn units_origin_and_direction_change_nothing() {
    let random = &mut Rng::with_seed(4);
    let x: Vec<f64> = (0..200).map(|_| f64::from(random.i32(-640..640)) / 64.0).collect();
    let y: Vec<f64> =
        x.iter().map(|x| (x - 3.0).abs() - (x + 4.0).abs() + normal(random)).collect();
    let results = |origin: f64, scale: f64| {
        let data =
            table(&[("x", &x.iter().map(|x| origin + scale * x).collect::<Vec<_>>()), ("y", &y)]);
        let fit = Segmented::new().breaks(2).fit("y ~ x", &data).unwrap();
        [with_ends(&fit.predict(&data).unwrap()), vec![fit.break_test().p_value.ln()]].concat()
    };
    for (origin, scale) in
        [(2020.0, 1.0), (1_735_000_000.0, 1.0), (0.0, 1e-9), (0.0, 1e9), (0.0, -1.0)]
    {
        close_above(
            &format!("{origin} + {scale} x"),
            &results(origin, scale),
            &results(0.0, 1.0),
            &[1.0; 600],
            1e-10,
        );
    }
}

#[test]
fn exact_and_degenerate_inputs_give_the_answer_or_the_cause() {
    let x: Vec<f64> = (0..12).map(f64::from).collect();
    let fit = |model: Segmented, x: &[f64], y: fn(f64) -> f64| {
        model.fit_columns(&[x], &x.iter().copied().map(y).collect::<Vec<_>>())
    };
    for (at, curve) in [
        (4.0, (|x| (x - 4.0).abs()) as fn(f64) -> f64),
        (6.3, |x| 0.1 * x - 0.7 * (x - 6.3).max(0.0)),
    ] {
        for model in [Segmented::new(), Segmented::new().breaks_up_to(3)] {
            let exact = fit(model, &x, curve).unwrap();
            close("break", &exact.breaks(), &[at], 1e-13);
            assert_eq!((exact.warnings(), exact.sigma()), (&[Warning::ExactFit][..], 0.0));
        }
    }
    assert_mentions(
        &message(fit(Segmented::new(), &x, |x| 0.1 * x)),
        &["exact fit with fewer breaks"],
    );
    assert_mentions(
        &message(fit(Segmented::new(), &[1.0, 2.0, 3.0, 1.0, 2.0, 3.0], f64::sin)),
        &["too few distinct"],
    );
    assert_mentions(&message(fit(Segmented::new(), &[2.0; 9], f64::sin)), &["constant"]);
    assert_mentions(
        &message(fit(Segmented::new().shortest_segment(7), &x, f64::sin)),
        &["of that length"],
    );
    assert_mentions(&message(fit(Segmented::new().breaks(11), &x, f64::sin)), &["up to 10"]);
    assert_mentions(
        &message(fit(Segmented::new().along("t"), &x, f64::sin)),
        &["`t` is not a numeric term"],
    );
    assert!(
        fit(Segmented::new(), &[], f64::sin).is_err()
            && fit(Segmented::new(), &[1.0, f64::INFINITY, 2.0, 3.0, 4.0], f64::atan).is_err()
    );

    let lifted =
        fit(Segmented::new().breaks_up_to(3), &x, |x| 1e6 + 0.1 * x + 0.7 * (x - 4.3).max(0.0))
            .unwrap();
    close("break", &lifted.breaks(), &[4.3], 1e-8);
    assert!(lifted.bic_by_breaks()[0].is_finite());
    let through_zero = table(&[("x", &x[1..7]), ("y", &[5.0, 6.1, 6.9, 8.1, 9.0, 9.9])]);
    assert!(
        Segmented::new().fit("y ~ 0 + x", &through_zero).unwrap().residual_variation().squares
            < 0.035
    );

    let spike = |x: f64| if x == 11.0 { 9.0 } else { x.sin() / 9.0 };
    assert_eq!(fit(Segmented::new(), &x, spike).unwrap().warnings(), [Warning::ShortSegment]);
    assert!(fit(Segmented::new().shortest_segment(5), &x, spike).unwrap().breaks()[0] <= 7.0);
}

#[test]
fn a_break_among_dates_is_given_as_a_date() {
    let rows = (1..=20).map(|day| {
        format!("2024-03-{day:02},{}\n", f64::from(day - 12).abs() + f64::from(day % 2) / 1e9)
    });
    let fit = Segmented::new()
        .fit("y ~ day", &csv(&format!("day,y\n{}", rows.collect::<String>())))
        .unwrap();
    assert_mentions(&fit.to_string(), &["changes at 2024-03-1"]);
}

#[test]
fn numbers_of_breaks_are_not_compared_by_f() {
    let bends = data("bends");
    let fit =
        |count, formula| AnyFit::from(Segmented::new().breaks(count).fit(formula, &bends).unwrap());
    let line = Ols::new().fit("y ~ x", &bends).unwrap().into();
    let tests = Comparison::new(vec![line, fit(1, "y ~ x"), fit(2, "y ~ x"), fit(2, "y ~ x + z")])
        .unwrap()
        .nested()
        .tests();
    assert_eq!(tests.iter().map(Option::is_some).collect::<Vec<_>>(), [false, false, true]);
}
