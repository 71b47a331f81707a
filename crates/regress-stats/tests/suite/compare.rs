//! Comparing results with reference files.

use std::path::{Path, PathBuf};

use regress_stats::data::{Batch, Error, Kind, Request, Visitor};
use regress_stats::inference::report::Report;
use regress_stats::models::{Fitted, Prediction};
use regress_stats::prelude::*;
use serde_json::Value;

pub(crate) const EIGHT_DIGITS: f64 = 1e-8;

/// R's own results are good to about this on the reference problems.
const LM_TOLERANCE: f64 = 1e-9;

pub(crate) fn reference_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reference").join(name)
}

pub(crate) fn data(name: &str) -> Table {
    match name {
        "women" => datasets::women(),
        "galton" => datasets::galton(),
        _ => Table::read(&Csv::open(reference_path(&format!("{name}.csv"))).unwrap()).unwrap(),
    }
}

pub(crate) fn cases(file: &str) -> Vec<Value> {
    let reference: Value =
        serde_json::from_str(&std::fs::read_to_string(reference_path(file)).unwrap()).unwrap();
    let cases = reference["cases"].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    cases
}

/// The numbers in a value, however nested, with NaN for `null`.
pub(crate) fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Null => vec![f64::NAN],
        number => vec![number.as_f64().unwrap()],
    }
}

/// One field of each row of a JSON table.
pub(crate) fn field(table: &Value, key: &str) -> Value {
    table.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

pub(crate) fn json(report: &Report) -> Value {
    serde_json::from_str(&Format::Json.render(report)).unwrap()
}

/// Asserts that each error is within a tolerance of the expected value or of its floor, whichever is
/// larger, and returns the worst. NaN must meet NaN.
#[track_caller]
pub(crate) fn close_above(
    what: &str,
    found: &[f64],
    expected: &[f64],
    floors: &[f64],
    tolerance: f64,
) -> f64 {
    assert_eq!(found.len(), expected.len(), "{what}");
    let error = |(place, (&found, &expected)): (usize, (&f64, &f64))| {
        if found == expected || found.is_nan() && expected.is_nan() {
            return 0.0;
        }
        let error = (found - expected).abs()
            / expected.abs().max(floors.get(place).copied().unwrap_or(0.0));
        assert!(
            error <= tolerance,
            "{what}[{place}]: {found:e}, expected {expected:e} (off by {error:.1e})"
        );
        error
    };
    found.iter().zip(expected).enumerate().map(error).fold(0.0, f64::max)
}

#[track_caller]
pub(crate) fn close(what: &str, found: &[f64], expected: &[f64], tolerance: f64) -> f64 {
    close_above(what, found, expected, &[], tolerance)
}

/// A p-value's relative error is that of its statistic times about ln p, so compare the logarithms.
#[track_caller]
pub(crate) fn close_p_values(what: &str, found: &[f64], expected: &[f64], tolerance: f64) -> f64 {
    let logs =
        |values: &[f64]| values.iter().map(|value| (value + 1e-300).ln() - 1.0).collect::<Vec<_>>();
    close(what, &logs(found), &logs(expected), tolerance)
}

/// Checks everything in one of `common.R`'s cases. Returns the worst error of an estimate or of a
/// standard error.
pub(crate) fn with_lm(case: &Value, data: &impl Source) -> f64 {
    let formula = case["formula"].as_str().unwrap();
    let model = case["weights"].as_str().map_or(Ols::new(), |column| Ols::new().weights(column));
    let fit = model.fit(formula, data).unwrap_or_else(|error| panic!("{error}"));
    let ours = json(&fit.report(Level::default()));
    let what = |key: &str| format!("{formula}: {key}");
    let check = |key: &str, found: &[f64], expected: &Value| {
        close(&what(key), found, &numbers(expected), LM_TOLERANCE)
    };
    let column = |key: &str| numbers(&field(&ours["coefficients"], key));

    assert_eq!(ours["observations"], case["observations"], "{formula}");
    assert_eq!(field(&ours["coefficients"], "name"), case["name"], "{formula}");
    let errors = numbers(&case["std_error"]);
    let [worst, ..] = ["estimate", "lower", "upper"].map(|key| {
        close_above(&what(key), &column(key), &numbers(&case[key]), &errors, LM_TOLERANCE)
    });
    let worst = worst.max(check("std_error", &column("std_error"), &case["std_error"]));
    close_p_values(&what("p_value"), &column("p_value"), &numbers(&case["p_value"]), LM_TOLERANCE);
    for (key, expected) in case["statistics"].as_object().unwrap() {
        let compare = if key.ends_with("p_value") { close_p_values } else { close };
        compare(
            &what(key),
            &numbers(ours["statistics"].get(key).unwrap()),
            &numbers(expected),
            LM_TOLERANCE,
        );
    }
    if !case["unscaled_covariance"].is_null() {
        let (found, expected) =
            (fit.estimates().unscaled_covariance().concat(), numbers(&case["unscaled_covariance"]));
        let scales: Vec<_> = errors
            .iter()
            .flat_map(|a| errors.iter().map(|b| *a * b / fit.sigma().powi(2)).collect::<Vec<_>>())
            .collect();
        close_above(&what("(X'X)^-1"), &found, &expected, &scales, LM_TOLERANCE);
    }

    // R leaves out the terms that have no degrees of freedom.
    let listed =
        |row: &&Value| row["kind"] == "residual" || row["kind"] == "term" && row["df"] != 0;
    let anova: Value = ours["anova"].as_array().unwrap().iter().filter(listed).cloned().collect();
    let sources = case["anova"]["source"].as_array().unwrap().split_last().unwrap().1;
    assert_eq!(field(&anova, "source").as_array().unwrap()[..sources.len()], *sources, "{formula}");
    assert_eq!(field(&anova, "df"), case["anova"]["df"], "{formula}");
    check(
        "sum_of_squares",
        &numbers(&field(&anova, "sum_of_squares")),
        &case["anova"]["sum_of_squares"],
    );
    close_p_values(
        &what("anova"),
        &numbers(&field(&anova, "p_value")),
        &numbers(&case["anova"]["p_value"]),
        LM_TOLERANCE,
    );

    let residuals = fit.residuals(data).unwrap();
    check("fitted", &residuals.fitted()[..3], &case["fitted"]);
    close_above(
        &what("residuals"),
        &residuals.values()[..3],
        &numbers(&case["residuals"]),
        &[fit.sigma(); 3],
        LM_TOLERANCE,
    );
    // Predicting every row would meet the levels that only incomplete rows have.
    let first_rows = FirstRows(data);
    for (key, kind) in
        [("confidence", IntervalKind::Confidence), ("prediction", IntervalKind::Prediction)]
    {
        let predictions = fit.predict_interval(&first_rows, kind, 0.9).unwrap();
        check(key, &with_ends(&predictions), &case[key]);
    }
    worst
}

/// Each prediction, followed by the ends of its interval.
pub(crate) fn with_ends<'a>(predictions: impl IntoIterator<Item = &'a Prediction>) -> Vec<f64> {
    predictions
        .into_iter()
        .flat_map(|row| [row.estimate(), row.interval().lower, row.interval().upper])
        .collect()
}

/// Checks the estimates and statistics of one of `categorical.R`'s cases, and prints the worst error.
pub(crate) fn with_likelihood_fit<T: Fitted>(case: &Value, fit: &Fit<T>, tolerance: f64) {
    let (ours, what) = (json(&fit.report(Level::default())), fit.formula());
    let (estimates, errors) = (fit.estimates(), numbers(&case["std_error"]));
    assert_eq!(
        (field(&ours["coefficients"], "name"), &ours["model"]),
        (case["name"].clone(), &case["model"])
    );
    let worst =
        close_above(what, estimates.values(), &numbers(&case["estimate"]), &errors, tolerance);
    println!(
        "{what}: estimates {worst:.1e}, standard errors {:.1e}",
        close(what, estimates.std_errors(), &errors, tolerance)
    );
    for (key, expected) in case["statistics"].as_object().unwrap() {
        close(key, &numbers(&ours["statistics"][key]), &numbers(expected), 1e-10);
    }
}

/// Fits a case's formula to its data, with any weights.
pub(crate) fn fit_case<M: Model>(case: &Value, model: M) -> (Fit<M::Fitted>, impl Source + use<M>) {
    let data = data(case["data"].as_str().unwrap());
    let model = case["weights"].as_str().into_iter().fold(model, M::weights);
    let fit = model.fit(case["formula"].as_str().unwrap(), &data);
    (fit.unwrap_or_else(|error| panic!("{}: {error}", case["formula"])), data)
}

/// Checks a case's estimates and standard errors, and prints the worst error of each.
pub(crate) fn with_estimates<T: Fitted>(case: &Value, fit: &Fit<T>, tolerances: [f64; 2]) {
    let (what, own, errors) = (fit.formula(), fit.estimates(), numbers(&case["std_error"]));
    let worst =
        close_above(what, own.values(), &numbers(&case["estimate"]), &errors, tolerances[0]);
    println!(
        "{what}: estimates {worst:.1e}, standard errors {:.1e}",
        close(what, own.std_errors(), &errors, tolerances[1])
    );
}

/// The first three rows of a source.
pub(crate) struct FirstRows<'a>(pub(crate) &'a dyn Source);

impl Source for FirstRows<'_> {
    fn names(&self) -> &[String] {
        self.0.names()
    }

    fn kind(&self, column: usize) -> Result<Kind, Error> {
        self.0.kind(column)
    }

    fn rows(&self) -> Option<usize> {
        Some(3)
    }

    fn scan(&self, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
        self.0.scan(requests, &mut |batch| {
            let _ = visit(&Batch::new(3, batch.columns().to_vec()));
            std::ops::ControlFlow::Break(())
        })
    }
}
