//! Predictions, their marks, and residuals.

use regress_stats::models::Error;
use regress_stats::prelude::*;

use crate::compare::close;
use crate::support::{assert_mentions, csv, message, normals, table};

fn supports(fit: &Fit<Linear>, data: &impl Source) -> Vec<Support> {
    fit.predict(data).unwrap().iter().map(|row| row.support()).collect()
}

/// Two predictors with a correlation of 0.98, a rare 0/1 predictor, and very uneven weights.
fn cloud() -> Table {
    let mut random = fastrand::Rng::with_seed(1);
    let (a, noise, y) =
        (normals(&mut random, 500), normals(&mut random, 500), normals(&mut random, 500));
    let b: Vec<_> = a.iter().zip(noise).map(|(a, noise)| a + 0.2 * noise).collect();
    let rare: Vec<_> = (0..500).map(|row| f64::from(row < 3)).collect();
    let w: Vec<_> = a.iter().map(|a| (-20.0 * a * a).exp()).collect();
    table(&[("a", &a), ("b", &b), ("rare", &rare), ("w", &w), ("y", &y)])
}

#[test]
fn extrapolation_is_marked_by_range_and_by_the_joint_cloud() {
    let new = csv("a,b,rare\n1.5,1.5,0\n1.5,-1.5,0\n9,9,0\n0,0,1\n0,,0\n");
    let expected = [
        Support::Interpolation,
        Support::FarFromData,
        Support::OutsideRange,
        Support::Interpolation,
        Support::MissingValue,
    ];
    for formula in [
        "y ~ a + b + rare",
        "y ~ 0 + a + b + rare",
        "y ~ poly(a, 3) + a:b + scale(b) + rare",
        "y ~ a:b + rare",
    ] {
        for model in [Ols::new(), Ols::new().weights("w")] {
            let fit = model.fit(formula, &cloud()).unwrap();
            assert_eq!(supports(&fit, &new), expected, "{formula}");
            assert!(
                supports(&fit, &cloud()).iter().all(|&support| support == Support::Interpolation),
                "{formula}"
            );
        }
    }
}

#[test]
fn the_range_is_that_of_the_predictor_itself_and_includes_its_ends() {
    let fit = Ols::new().fit("weight ~ I(height^2)", &datasets::women()).unwrap();
    let marks: Vec<_> = fit
        .predict(&csv("height\n58\n72\n72.01\n-60\n"))
        .unwrap()
        .iter()
        .map(|row| row.is_extrapolation())
        .collect();
    assert_eq!(marks, [false, false, true, true]);
}

#[test]
fn a_prediction_that_the_data_cannot_determine_is_missing() {
    let data = csv(
        "a,b,total,y\n1.1,2.2,3.3,1\n2.3,0.4,2.7,4\n0.7,0.1,0.8,2\n5.5,1.3,6.8,9\n3.1,3.9,7,3\n",
    );
    let fit = Ols::new().fit("y ~ a + b + total", &data).unwrap();
    let predictions = fit
        .predict(&csv("a,b,total\n2.1,1.2,3.3\n2.1,1.2,3.301\n1000000.1,0.2,1000000.3\n"))
        .unwrap();
    let found: Vec<_> =
        predictions.iter().map(|row| (row.support(), row.estimate().is_nan())).collect();
    assert_eq!(
        found,
        [
            (Support::Interpolation, false),
            (Support::Undetermined { aliased: 3 }, true),
            (Support::OutsideRange, false)
        ]
    );
    assert_mentions(&predictions.to_string(), &["cannot determine", "total"]);

    let empty_cell =
        Ols::new().fit("y ~ g * h", &csv("g,h,y\na,p,1\na,p,2\na,q,3\nb,p,5\nb,p,4\n")).unwrap();
    assert_eq!(
        supports(&empty_cell, &csv("g,h\nb,p\nb,q\n")),
        [Support::Interpolation, Support::Undetermined { aliased: 3 }]
    );
}

#[test]
fn new_data_that_the_model_cannot_read_is_an_error_that_names_the_place() {
    let fit =
        Ols::new().fit("y ~ log(x) + g", &csv("x,g,y\n1,a,1\n2,b,3\n3,a,2\n4,b,7\n")).unwrap();
    assert_mentions(
        &message(fit.predict(&csv("x,g\n1,a\n\n2,c\n"))),
        &["`g`", "\"c\"", "row 2, line 4"],
    );
    assert_mentions(
        &message(fit.predict(&csv("x,g\n1,a\n0,b\n"))),
        &["`log(x)`", "infinite", "row 2, line 3"],
    );
    assert_mentions(&message(fit.predict(&csv("x1,g\n1,a\n"))), &["`x`", "`x1`"]);
    assert_mentions(&message(fit.predict(&csv("x,g\none,a\n"))), &["`x`", "\"one\""]);
    assert_mentions(
        &message(fit.predict(&Table::new().with("x", ["1"]).unwrap().with("g", ["a"]).unwrap())),
        &["`x`", "text"],
    );
    assert!(fit.predict(&csv("x,g\n")).unwrap().is_empty());
}

#[test]
fn labels_that_look_like_numbers_in_new_data_are_still_labels() {
    let fit = Ols::new().fit("y ~ g", &csv("g,y\n01,1\nx,3\nx,5\nz,7\nz,9\n")).unwrap();
    close("estimate", &fit.predict(&csv("g\n01\n")).unwrap().estimates(), &[1.0], 1e-15);
}

#[test]
fn prediction_intervals_of_a_weighted_fit_use_each_rows_weight() {
    let fit = Ols::new().weights("w").fit("y ~ a", &cloud()).unwrap();
    let predict = |text| fit.predict_interval(&csv(text), IntervalKind::Prediction, 0.95).unwrap();
    let (weighted, plain) = (predict("a,w\n0,1\n0,4\n0,\n"), predict("a\n0\n"));
    assert_eq!(
        (weighted.warnings(), plain.warnings()),
        (&[][..], &[Warning::UnitWeight { column: "w".to_owned() }][..])
    );
    assert_eq!(weighted[0], plain[0]);
    assert!(weighted[1].interval().upper < weighted[0].interval().upper);
    assert!(weighted[2].interval().upper.is_nan() && weighted[2].estimate() == plain[0].estimate());
}

#[test]
fn residuals_insist_on_the_rows_that_were_fitted() {
    let rows = ["1,a,1", "2,b,3", ",b,3", "3,a,2", "4,b,7"];
    let data = |rows: [&str; 5]| csv(&format!("x,g,y\n{}\n", rows.join("\n")));
    let fit = Ols::new().fit("y ~ x + g", &data(rows)).unwrap();
    assert_eq!(fit.residuals(&Table::read(&data(rows)).unwrap()).unwrap().rows(), [0, 1, 3, 4]);
    for other in ["1.5,a,1", "1,b,1", "1,a,0", ",a,1"] {
        assert!(
            matches!(
                fit.residuals(&data([other, rows[1], rows[2], rows[3], rows[4]])),
                Err(Error::DifferentRows)
            ),
            "{other}"
        );
    }
    assert!(matches!(
        fit.residuals(&data([rows[3], rows[1], rows[2], rows[0], rows[4]])),
        Err(Error::DifferentRows)
    ));
}

#[test]
fn likelihoods_share_a_fingerprint_only_on_the_same_rows_and_response() {
    let data = csv("x,z,y\n1,2,1\n2,,3\n3,1,2\n4,5,7\n5,3,4\n");
    let of = |formula| Ols::new().fit(formula, &data).unwrap().likelihood().fingerprint;
    assert_eq!(of("y ~ x"), of("y ~ poly(x, 2)"));
    assert!(of("y ~ x") != of("y ~ x + z") && of("y ~ x") != of("log(y) ~ x"));
}
