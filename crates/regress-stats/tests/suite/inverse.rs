//! Inverse prediction.

use regress_stats::diagnostics::Crossing;
use regress_stats::prelude::*;

use crate::compare::{EIGHT_DIGITS, cases, close, data, numbers};
use crate::nonlinear::{ENZYME, model_of};
use crate::support::{assert_mentions, message};

fn with_ends(crossing: Crossing) -> [f64; 3] {
    [crossing.estimate, crossing.interval.lower, crossing.interval.upper]
}

#[test]
fn curves_match_the_roots_of_the_bands_in_r() {
    for case in cases("nonlinear.json").iter().filter(|case| !case["inverse"].is_null()) {
        let fit = model_of(case, true)
            .fit(case["formula"].as_str().unwrap(), &data(case["data"].as_str().unwrap()))
            .unwrap();
        for (key, kind) in
            [("confidence", IntervalKind::Confidence), ("prediction", IntervalKind::Prediction)]
        {
            let settings = Inverting::new().interval(kind).level(Level::new(0.9).unwrap());
            let inverse = fit.invert(&numbers(&case["inverse"]["response"]), &settings).unwrap();
            close(
                key,
                &with_ends(inverse.crossings()[0]),
                &numbers(&case["inverse"][key]),
                EIGHT_DIGITS,
            );
        }
    }
}

/// The x at which a + b·x = 0, and the roots of (a + b·x)² = c²·(variance there + noise).
fn fieller([a, b]: [f64; 2], covariance: &[Vec<f64>], critical: f64, noise: f64) -> [f64; 3] {
    let squared = critical * critical;
    let (first, half, last) = (
        b * b - squared * covariance[1][1],
        a * b - squared * covariance[0][1],
        a * a - squared * (covariance[0][0] + noise),
    );
    let root = (half * half - first * last).sqrt();
    [-a / b, (-half - root) / first, (-half + root) / first]
}

#[test]
fn a_line_and_a_median_dose_get_fiellers_interval() {
    let line = Ols::new().fit("weight ~ height", &datasets::women()).unwrap();
    let (own, critical) = (line.estimates(), line.critical_t(0.95).unwrap());
    for (response, is_outside) in [(140.0, false), (300.0, true)] {
        let found = line.invert(&[response], &Inverting::new()).unwrap().crossings()[0];
        let expected = fieller(
            [own.values()[0] - response, own.values()[1]],
            &own.covariance(),
            critical,
            line.sigma().powi(2),
        );
        close("line", &with_ends(found), &expected, 1e-12);
        assert_eq!(found.is_extrapolation, is_outside);
    }
    let logit = Glm::logit()
        .fit("cbind(Menarche, Total - Menarche) ~ log(Age)", &data("menarche"))
        .unwrap();
    let (own, found) =
        (logit.estimates(), logit.invert(&[0.5], &Inverting::new()).unwrap().crossings()[0]);
    let expected =
        fieller([own.values()[0], own.values()[1]], &own.covariance(), 1.959_963_984_540_054, 0.0);
    close("logit", &with_ends(found), &expected.map(f64::exp), 1e-11);
}

#[test]
fn plateaus_poles_peaks_and_other_predictors_are_handled() {
    let enzyme = Nls::new().fit(ENZYME, &data("treated")).unwrap();
    let inverse = enzyme.invert(&[200.0, 250.0], &Inverting::new()).unwrap();
    let [near_plateau, above] = inverse.crossings() else { panic!("{inverse}") };
    assert!(near_plateau.interval.lower > 0.2 && near_plateau.interval.upper == f64::INFINITY);
    assert!(above.estimate.is_nan(), "the branch past the pole is no answer");

    let bent = Segmented::new().breaks(2).fit("y ~ x + g", &data("bends")).unwrap();
    assert_mentions(&message(bent.invert(&[2.0], &Inverting::new())), &["`g`"]);
    let at = Table::new().with("g", ["a"]).unwrap();
    let both = bent.invert(&[2.0], &Inverting::new().at(at.clone())).unwrap();
    let places: Vec<f64> = both.crossings().iter().map(|crossing| crossing.estimate).collect();
    close(
        "a peak's two sides",
        &bent.predict(&at.take(&[0, 0]).with("x", places).unwrap()).unwrap().estimates(),
        &[2.0; 2],
        1e-12,
    );

    let plane = Ols::new().fit("y ~ x + z", &data("bends")).unwrap();
    assert_mentions(&message(plane.invert(&[2.0], &Inverting::new())), &["--at"]);
}
