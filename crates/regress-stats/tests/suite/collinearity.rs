//! The rank decision, exact fits, and fits with too few rows.

use regress_stats::prelude::*;

use crate::compare::{close, close_above};
use crate::support::{assert_mentions, message, normals, table, warnings};

/// A value as it comes back from text with 15 digits.
fn written(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap()
}

fn data(rows: usize, origin: f64) -> Table {
    let mut random = fastrand::Rng::with_seed(1);
    let [a, b, y] = [origin, origin, 0.0].map(|origin| {
        normals(&mut random, rows).iter().map(|value| origin + value).collect::<Vec<_>>()
    });
    let made = |formula: fn(f64, f64) -> f64| {
        a.iter().zip(&b).map(|(&a, &b)| written(formula(a, b))).collect::<Vec<_>>()
    };
    let columns = [
        ("a", made(|a, _| a)),
        ("b", made(|_, b| b)),
        ("total", made(|a, b| a + b)),
        ("fahrenheit", made(|a, _| 32.0 + 1.8 * a)),
        ("square", made(|a, _| a * a)),
        ("one", made(|a, _| (a + 0.1) / 0.1 / (10.0 * a + 1.0))),
        ("zero", made(|_, _| 0.0)),
        ("y", y),
    ];
    table(&columns.each_ref().map(|(name, values)| (*name, &values[..])))
        .with("g", (0..rows).map(|row| (row % 6).to_string()))
        .unwrap()
}

#[test]
fn a_combination_of_earlier_columns_is_left_out_and_explained() {
    let expected = [
        ("a + b + total", "total = a + b, so total was left out"),
        ("total + a + b", "b = total - a, so b was left out"),
        ("b + a + fahrenheit", "fahrenheit = 32 + 1.8 * a, so fahrenheit was left out"),
        ("a + one", "one = 1, so one was left out"),
        ("a + zero", "zero is 0 in every row, so it was left out"),
        ("0 + zero + a", "zero is 0 in every row, so it was left out"),
        ("a + b + I(a - 2 * b)", "I(a - 2 * b) = a - 2 * b, so I(a - 2 * b) was left out"),
        ("a + I(a^2) + square", "square = I(a^2), so square was left out"),
        ("a + square + I(a^2)", "I(a^2) = square, so I(a^2) was left out"),
        ("I(a^2) + a:b + a:total", "a:total = I(a^2) + a:b, so a:total was left out"),
        (
            "log(a) + log(b) + log(a * b)",
            "log(a * b) = log(a) + log(b), so log(a * b) was left out",
        ),
        ("I(sin(a)^2) + I(cos(a)^2)", "I(cos(a)^2) = 1 - I(sin(a)^2), so I(cos(a)^2) was left out"),
        (
            "g + I(g == \"0\")",
            "I(g == \"0\")TRUE = 1 - g1 - g2 - g3 - g4 - g5, so I(g == \"0\")TRUE was left out",
        ),
    ];
    for (rows, origin) in [(12, 10.0), (40, 3000.0), (30_000, 10.0)] {
        let data = data(rows, origin);
        for (terms, warning) in expected {
            assert_eq!(
                warnings(&Ols::new().fit(&format!("y ~ {terms}"), &data).unwrap()),
                [warning],
                "{rows} rows at {origin}"
            );
        }
    }
}

/// The last of each list of terms adds only rounding. The columns after it must not notice it.
#[test]
fn rounding_inherited_through_a_transform_still_counts_as_rounding() {
    let lists = [
        ("scale(a) + scale(b)", "scale(total)"),
        ("poly(a, 2)", "a"),
        ("poly(a, 2)", "poly(fahrenheit, 1)"),
        ("scale(a)", "I(fahrenheit - mean(fahrenheit))"),
        ("a", "I(total - b)"),
        ("a", "I(fahrenheit - 1.8 * a)"),
        ("a", "I(fahrenheit - 1.8 * a - 32)"),
        ("a + I(a^2)", "I(fahrenheit^2)"),
    ];
    for (rows, origin) in [(12, 0.0), (50, 3000.0), (50, 1.7e9), (20_000, 1e6)] {
        let data = data(rows, origin);
        for (kept, aliased) in lists {
            let fit = |terms: String| Ols::new().fit(&format!("y ~ {terms} + g"), &data).unwrap();
            let (with, without) = (fit(format!("{kept} + {aliased}")), fit(kept.to_owned()));
            let statistics = |fit: &Fit<Linear>| {
                fit.coefficients()
                    .filter(|one| !one.is_aliased())
                    .map(|one| one.statistic())
                    .collect::<Vec<_>>()
            };
            let what = format!("{aliased}, {rows} rows at {origin}");
            close_above(&what, &statistics(&with), &statistics(&without), &[1.0; 10], 1e-10);
            assert!(with.coefficient(aliased).is_err(), "{what}");
        }
    }
}

#[test]
fn one_row_of_enormous_weight_hides_nothing_in_the_others() {
    let data = data(40, 0.0);
    let fit = |heavy: f64| {
        let weights = (0..40).map(|row| if row == 25 { heavy } else { 1.0 });
        Ols::new().weights("w").fit("y ~ a + b", &data.clone().with("w", weights).unwrap()).unwrap()
    };
    // The fit tends to the one through that row.
    let limit = fit(1e18);
    for heavy in [1e28, 1e32, 1e40] {
        let fit = fit(heavy);
        assert_eq!(fit.warnings(), []);
        close("estimates", fit.estimates().values(), limit.estimates().values(), 1e-12);
        close("sigma", &[fit.sigma()], &[limit.sigma()], 1e-12);
    }
}

#[test]
fn the_other_estimates_are_those_of_the_fit_without_the_aliased_column() {
    let data = data(50, 10.0);
    let (with, without) = (
        Ols::new().fit("y ~ a + b + total + g", &data).unwrap(),
        Ols::new().fit("y ~ a + b + g", &data).unwrap(),
    );
    let kept: Vec<_> =
        with.coefficients().filter(|one| !one.is_aliased()).map(|one| one.statistic()).collect();
    close(
        "t",
        &kept,
        &without.coefficients().map(|one| one.statistic()).collect::<Vec<_>>(),
        1e-13,
    );
    assert_eq!(with.likelihood(), without.likelihood());
    assert_mentions(&message(with.coefficient("total")), &["total", "combination"]);
}

#[test]
fn a_column_that_departs_in_one_row_of_many_stays() {
    for (origin, departure) in [(10.0, 1e-8), (1.7e12, 2.0)] {
        let data = data(30_000, origin);
        let mut almost = data.numbers("total").unwrap().to_vec();
        almost[17_000] += departure;
        assert_eq!(
            Ols::new()
                .fit("y ~ a + b + almost", &data.with("almost", almost).unwrap())
                .unwrap()
                .rank(),
            4
        );
    }
}

#[test]
fn an_exact_fit_has_zero_errors_and_no_tests() {
    for rows in [21, 50_000] {
        let x: Vec<f64> = (0..rows).map(|row| f64::from(row % 21)).collect();
        let y: Vec<f64> = x.iter().map(|x| (0..=5).map(|power| x.powi(power)).sum()).collect();
        let fit =
            Ols::new().fit("y ~ poly(x, 5, raw = TRUE)", &table(&[("x", &x), ("y", &y)])).unwrap();
        assert_eq!(fit.warnings(), [Warning::ExactFit]);
        assert_eq!(
            (fit.estimates().values(), fit.estimates().std_errors()),
            (&[1.0; 6][..], &[0.0; 6][..])
        );
        assert_eq!((fit.sigma(), fit.r_squared()), (0.0, 1.0));
        assert!(
            fit.f_test().p_value().is_nan() && fit.coefficients().all(|one| one.p_value().is_nan())
        );
    }
}

#[test]
fn a_response_that_is_constant_to_rounding_has_no_r_squared() {
    let fit =
        Ols::new().fit_columns(&[&[1.0, 2.0, 3.0, 5.0]], &[0.3, 0.3, 0.1 + 0.2, 0.3]).unwrap();
    assert_eq!(fit.warnings(), [Warning::Constant { column: "y".to_owned() }]);
    assert_eq!(fit.estimates().values(), [0.3, 0.0]);
    assert!(
        fit.r_squared().is_nan()
            && fit.adjusted_r_squared().is_nan()
            && fit.f_test().statistic.is_nan()
    );
}

#[test]
fn as_many_coefficients_as_rows_interpolate_without_inference() {
    let data = table(&[("x", &[0.0, 1.0, 3.0]), ("y", &[1.0, 0.0, 10.0])]);
    let fit = Ols::new().fit("y ~ x + I(x^2)", &data).unwrap();
    assert_eq!(fit.warnings(), [Warning::Saturated]);
    close("estimates", fit.estimates().values(), &[1.0, -3.0, 2.0], 1e-15);
    assert!(
        fit.sigma().is_nan() && fit.estimates().std_errors().iter().all(|error| error.is_nan())
    );
    assert!(fit.predict(&data).unwrap().iter().all(|row| row.interval().lower.is_nan()));
    assert_mentions(
        &message(Ols::new().fit("y ~ x + I(x^2) + I(x^3)", &data)),
        &["4 coefficients", "3 rows"],
    );
}

#[test]
fn an_identifier_used_as_a_factor_is_refused_by_name() {
    for (rows, formula, reason) in [
        (300, "y ~ a + id", "300 different labels"),
        (300, "y ~ a + factor(id)", "299 coefficients"),
        (40_000, "y ~ a + id", "5000 levels"),
    ] {
        let data = data(rows, 0.0).with("id", (0..rows).map(|row| format!("p{row}"))).unwrap();
        assert_mentions(
            &message(Ols::new().fit(formula, &data)),
            &[&format!("`{}`", &formula[8..]), reason],
        );
    }
}
