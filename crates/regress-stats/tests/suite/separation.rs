//! Separation is always found, and never imagined.

use regress_stats::models::Error;
use regress_stats::prelude::*;

use crate::compare::{close, data};
use crate::support::{assert_mentions, csv, message, normals, table};

fn unbounded(fit: &Fit<Generalized>) -> Vec<&str> {
    fit.coefficients()
        .filter(|coefficient| coefficient.is_unbounded())
        .map(|coefficient| coefficient.name())
        .collect()
}

#[test]
fn complete_separation_names_only_the_variables_that_cause_it() {
    for rows in [40, 60_000] {
        let mut random = fastrand::Rng::with_seed(1);
        let [a, b, c] = [(); 3].map(|()| normals(&mut random, rows));
        let y: Vec<f64> = a.iter().zip(&c).map(|(a, c)| f64::from(a + c > 0.3)).collect();
        let data = table(&[("a", &a), ("b", &b), ("c", &c), ("y", &y)]);
        for model in [
            Glm::logit(),
            Glm::probit(),
            Glm::logit().link(Link::Cloglog),
            Glm::new(Family::QuasiBinomial),
        ] {
            assert_mentions(
                &message(model.fit("y ~ a + b + c", &data)),
                &["complete separation by a, c:", "Firth"],
            );
        }
        assert!(
            Glm::logit()
                .firth()
                .fit("y ~ a + b + c", &data)
                .unwrap()
                .coefficient("a")
                .unwrap()
                .estimate()
                > 1.0
        );
    }
}

/// With one predictor, the answer is whether the two outcomes' ranges overlap.
#[test]
fn the_verdict_on_one_predictor_is_exact() {
    let mut verdicts = [0; 3];
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (origin, scale) = ([0.0, 1.7e9][random.usize(..2)], [1.0, 1024.0][random.usize(..2)]);
        let x: Vec<f64> = (0..random.usize(4..14))
            .map(|_| origin + scale * f64::from(random.i32(0..9)))
            .collect();
        let y: Vec<f64> =
            x.iter().map(|x| f64::from((x - origin) / scale + 4.0 * random.f64() > 6.0)).collect();
        let range = |outcome| {
            x.iter()
                .zip(&y)
                .filter(|(_, y)| **y == outcome)
                .fold((f64::MAX, f64::MIN), |(low, high), (&x, _)| (low.min(x), high.max(x)))
        };
        let (zeros, ones) = (range(0.0), range(1.0));
        if zeros.0 > zeros.1 || ones.0 > ones.1 || x.iter().all(|&value| value == x[0]) {
            continue;
        }
        let overlap = (zeros.1 - ones.0).min(ones.1 - zeros.0);
        let verdict = match [Glm::logit(), Glm::probit()][seed as usize % 2].fit_columns(&[&x], &y)
        {
            Err(Error::Separation { complete: true, .. }) => 0,
            Err(Error::Separation { complete: false, .. }) => 1,
            Ok(fit) if unbounded(&fit) == ["x1"] => 1,
            Ok(fit) if fit.warnings().is_empty() => 2,
            other => panic!("seed {seed}: {other:?}"),
        };
        assert_eq!(
            verdict,
            if overlap < 0.0 { 0 } else { 1 + usize::from(overlap > 0.0) },
            "seed {seed}: {x:?} {y:?}"
        );
        verdicts[verdict] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 100), "{verdicts:?}");
}

#[test]
fn a_hair_of_overlap_or_of_margin_decides() {
    for gap in [1e-3, 1e-7] {
        let x = [-900.0, -2.0, -1.0, -gap, gap, 1.0, 2.0, 900.0];
        assert!(matches!(
            Glm::logit().fit_columns(&[&x], &[0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0]),
            Err(Error::Separation { complete: true, .. })
        ));
        let fit =
            Glm::logit().fit_columns(&[&x], &[0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0]).unwrap();
        // The score is zero where e^−β + 2e^−2β = gap · σ(β·gap), near enough.
        assert_eq!(fit.warnings(), []);
        close("slope", &fit.estimates().values()[1..], &[-(gap / 2.0).ln()], 1e-3);
    }
}

#[test]
fn the_other_coefficients_are_those_of_the_rows_that_are_not_separated() {
    let all = data("endometrial");
    let kept: Vec<f64> = all.numbers("NV").unwrap().iter().map(|flag| 1.0 - flag).collect();
    let rest = all.clone().with("kept", kept).unwrap();
    for model in [Glm::logit(), Glm::probit()] {
        let (fit, expected) = (
            model.fit("HG ~ PI + EH + NV", &all).unwrap(),
            model.frequencies("kept").fit("HG ~ PI + EH", &rest).unwrap(),
        );
        assert_eq!(
            fit.warnings(),
            [Warning::Unbounded { columns: vec!["NV".to_owned()], rows: 13 }]
        );
        close("estimates", &fit.estimates().values()[..3], expected.estimates().values(), 1e-10);
        close(
            "errors",
            &fit.estimates().std_errors()[..3],
            expected.estimates().std_errors(),
            1e-9,
        );
        close("deviance", &[fit.deviance()], &[expected.deviance()], 1e-12);
        assert_mentions(&message(fit.coefficient("NV")), &["no finite estimate"]);

        let test = fit.test_terms(&all, &["NV"]).unwrap();
        assert!(
            test.likelihood_ratio.p_value() < 0.01
                && test.score.p_value() < 0.01
                && test.wald.statistic.is_nan()
        );
        let profiles = fit.profile_intervals(&all, 0.95).unwrap();
        close(
            "profile",
            &[profiles[2].upper],
            &[expected.profile_intervals(&rest, 0.95).unwrap()[2].upper],
            1e-9,
        );
    }
}

#[test]
fn levels_without_events_are_unbounded_for_counts_too() {
    let rows = "x,g,y\n1,a,2\n2,a,9\n3,a,0\n4,a,17\n1,b,0\n2,b,0\n5,c,3\n2,c,1\n3,c,12\n3,d,0\n";
    for model in [
        Glm::poisson(),
        Glm::negative_binomial(),
        Glm::new(Family::QuasiPoisson),
        Glm::new(Family::Tweedie(1.4)),
    ] {
        let fit = model.fit("y ~ x + g", &csv(rows)).unwrap();
        assert_eq!(unbounded(&fit), ["gb", "gd"]);
        let loaded = AnyFit::from_json(&fit.to_json().unwrap()).unwrap();
        let predictions = loaded.predict(&csv("x,g\n2,a\n2,b\n2,d\n")).unwrap().estimates();
        assert!(predictions[0] > 1.0 && predictions[1..] == [0.0, 0.0]);
        assert_eq!(fit.residuals(&csv(rows)).unwrap().values()[4..6], [0.0, 0.0]);

        // With such a level as the reference, everything that is measured from it is unbounded.
        let releveled = model.fit("y ~ x + factor(g, ref = 'b') + I(2 * x)", &csv(rows)).unwrap();
        assert_eq!(unbounded(&releveled).len(), 4);
        close(
            "slope",
            &releveled.estimates().values()[1..2],
            &fit.estimates().values()[1..2],
            1e-9,
        );
    }
}

#[test]
fn opposite_limits_leave_a_prediction_undetermined() {
    let rows = csv("a,b,y\n0,0,0\n0,0,1\n0,0,1\n1,0,1\n1,0,1\n0,1,0\n0,1,0\n");
    let predictions = Glm::logit()
        .fit("y ~ a + b", &rows)
        .unwrap()
        .predict(&csv("a,b\n1,0\n0,1\n1,1\n"))
        .unwrap();
    assert_eq!(format!("{:?}", predictions.estimates()), "[1.0, 0.0, NaN]");
    assert!(matches!(predictions[2].support(), Support::Undetermined { .. }));
}

#[test]
fn one_separated_row_among_many_is_found_and_strong_signals_raise_no_alarm() {
    let (rows, mut random) = (100_000, fastrand::Rng::with_seed(2));
    let x = normals(&mut random, rows);
    for slope in [1.0, 300.0] {
        let y: Vec<f64> =
            x.iter().map(|x| f64::from(random.f64() < 1.0 / (1.0 + (-slope * x).exp()))).collect();
        let healthy = Glm::logit().fit_columns(&[&x], &y).unwrap();
        assert!(
            healthy.warnings().is_empty()
                && healthy.coefficient("x1").unwrap().interval(0.999).unwrap().contains(slope)
        );
        // Row 0 is in every sample, and row 777 is in none.
        for alone in [0, 777] {
            let flag: Vec<f64> = (0..rows).map(|row| f64::from(row == alone)).collect();
            assert_eq!(
                unbounded(&Glm::logit().fit_columns(&[&x, &flag], &y).unwrap()),
                ["x2"],
                "slope {slope}, row {alone}"
            );
        }
    }
}

#[test]
fn a_coefficient_that_rests_only_on_rows_far_in_both_tails_does_not_stop_the_fit() {
    let rows = "x,g,y\n-2,a,0\n-1,a,1\n0,a,0\n1,a,1\n2,a,1\n-300,b,0\n400,b,1\n";
    let (fit, expected) = (
        Glm::logit().fit("y ~ x + g", &csv(rows)).unwrap(),
        Glm::logit().fit("y ~ x", &csv(&rows[..rows.find("-300").unwrap()])).unwrap(),
    );
    close("estimates", &fit.estimates().values()[..2], expected.estimates().values(), 1e-10);
    assert_eq!(unbounded(&fit), ["gb"]);
}
