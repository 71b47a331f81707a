//! Small inputs of the kinds behind public bug reports against other programs.
//!
//! Each folder of `tests/cases` has `data.csv`, perhaps `new.csv` to predict, and `case.json` with
//! the right behaviour and where its numbers come from.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{Outcome, assert_close, run_in};

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)
}

fn description(name: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(folder(name).join("case.json")).unwrap()).unwrap()
}

fn fit(name: &str, more: &[&str]) -> Outcome {
    let case = description(name);
    let text = |value: &Value| match value.as_object() {
        Some(list) => {
            list.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(",")
        }
        None => value.as_str().unwrap().to_owned(),
    };
    let mut arguments =
        vec!["fit".to_owned(), text(&case["model"]), "data.csv".to_owned(), text(&case["formula"])];
    arguments.extend(
        case["options"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, value)| format!("--{key}={}", text(value))),
    );
    let arguments: Vec<_> = arguments
        .iter()
        .map(String::as_str)
        .chain(["--format", "json"])
        .chain(more.iter().copied())
        .collect();
    run_in(&folder(name), &arguments, "")
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn check(name: &str) {
    let case = description(name);
    let compare = |key: &str, rows: &Value, found: &dyn Fn(&Value) -> Value| {
        if let Some(expected) = case[key].as_array() {
            let rows = rows.as_array().unwrap();
            assert_eq!(rows.len(), expected.len(), "{name}: {key}");
            for (row, expected) in rows.iter().zip(expected) {
                assert_close(
                    &format!("{name}: {key}"),
                    &found(row),
                    expected,
                    case["rtol"].as_f64().unwrap(),
                );
            }
        }
    };
    let (errors, has_new) = (words(&case["error_mentions"]), folder(name).join("new.csv").exists());
    let scratch = tempfile::tempdir().unwrap();
    let model = scratch.path().join("model.json");
    let fitted = fit(name, &["--save", model.to_str().unwrap()]);
    if !errors.is_empty() && !has_new {
        assert!(!model.exists());
        return fitted.failed(1, &errors);
    }

    let fitted = fitted.json();
    compare("coefficients", &fitted["coefficients"], &|row| row["estimate"].clone());
    compare("std_errors", &fitted["coefficients"], &|row| row["std_error"].clone());
    assert!(
        words(&case["warning_mentions"])
            .iter()
            .all(|word| fitted["warnings"].to_string().contains(word)),
        "{name}"
    );
    if has_new {
        let predicted = run_in(
            &folder(name),
            &["predict", model.to_str().unwrap(), "new.csv", "--format", "json"],
            "",
        );
        if !errors.is_empty() {
            return predicted.failed(1, &errors);
        }
        let rows = &predicted.json()["predictions"];
        compare("predictions", rows, &|row| row["estimate"].clone());
        compare("half_widths", rows, &|row| {
            json!((row["upper"].as_f64().unwrap() - row["lower"].as_f64().unwrap()) / 2.0)
        });
    }
}

#[test]
fn every_case_has_its_expected_numbers_or_error() {
    let names: Vec<_> =
        std::fs::read_dir(folder("")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert!(names.len() >= 20);
    names.iter().for_each(|name| check(name.to_str().unwrap()));
}

#[test]
fn fractions_are_refused_as_frequencies_and_counts_add_degrees_of_freedom() {
    let data = std::fs::read_to_string(folder("analytic-weights").join("data.csv")).unwrap();
    let fit = |data: &str| {
        run_in(
            Path::new("."),
            &["fit", "linear", "-", "y ~ x", "--frequencies", "w", "--format", "json"],
            data,
        )
    };
    fit(&data).failed(1, &["frequency", "row 1, line 2"]);

    let times_1000 = |line: &str| match line.rsplit_once(',').unwrap() {
        (_, "w") => format!("{line}\n"),
        (start, weight) => format!("{start},{weight}e3\n"),
    };
    let counted = fit(&data.lines().map(times_1000).collect::<String>()).json();
    assert_eq!(counted["statistics"]["residual_df"], 296);
    assert_close("error", &counted["coefficients"][1]["std_error"], &json!(0.01842790066), 1e-9);
}

#[test]
fn a_bare_square_is_refused() {
    run_in(&folder("caret-power"), &["fit", "linear", "data.csv", "y ~ x + x^2"], "")
        .failed(1, &["I(x^2)"]);
}

#[test]
fn a_constant_response_has_no_r_squared_and_says_why() {
    let fitted = fit("constant-response", &[]).json();
    assert!(
        fitted["statistics"]["r_squared"].is_null()
            && fitted["statistics"]["f_statistic"].is_null()
    );
    assert!(fitted["coefficients"][1]["p_value"].is_null());
    assert_eq!(fitted["warnings"][0]["code"], "constant");
}

#[test]
fn an_aliased_column_is_named_with_its_relation() {
    let fitted = fit("exact-collinearity", &[]).json();
    assert_eq!(
        fitted["warnings"],
        json!([{"code": "aliased", "message": "total = a + b, so total was left out"}])
    );
    assert_eq!(fitted["statistics"]["residual_df"], 8);
}

#[test]
fn incomplete_rows_are_counted() {
    let fitted = fit("missing-rows", &[]).json();
    assert_eq!((&fitted["observations"], &fitted["rows_incomplete"]), (&json!(13), &json!(3)));
}

#[test]
fn r_squared_without_an_intercept_is_uncentred_and_says_so() {
    let fitted = fit("no-intercept-r2", &[]).json();
    for (key, expected) in [
        ("r_squared", 0.9883735316),
        ("adjusted_r_squared", 0.9870817018),
        ("f_statistic", 765.0957704),
    ] {
        assert_close(key, &fitted["statistics"][key], &json!(expected), 1e-9);
    }
    assert!(fitted["notes"].to_string().contains("uncentred"));
}

#[test]
fn tiny_p_values_keep_their_digits() {
    let fitted = fit("tiny-p-value", &[]).json();
    assert_close(
        "intercept",
        &fitted["coefficients"][0]["p_value"],
        &json!(8.225135901e-118),
        1e-6,
    );
    assert_close("slope", &fitted["coefficients"][1]["p_value"], &json!(1.69292082e-161), 1e-6);
}

#[test]
fn a_boolean_response_says_which_value_is_modelled() {
    assert_eq!(fit("boolean-response", &[]).json()["event"], "passed = TRUE");
}

#[test]
fn a_row_far_in_the_probit_tail_keeps_its_likelihood() {
    let fitted = fit("probit-tail", &[]).json();
    assert_close(
        "log-likelihood",
        &fitted["statistics"]["log_likelihood"],
        &json!(-2395.545283),
        1e-9,
    );
    assert_eq!(fitted["warnings"], json!([]));
}

#[test]
fn counts_without_overdispersion_get_the_poisson_fit() {
    let fitted = fit("negbin-no-overdispersion", &[]).json();
    assert_close(
        "log-likelihood",
        &fitted["statistics"]["log_likelihood"],
        &json!(-28.95982526),
        1e-9,
    );
    assert_eq!(fitted["warnings"][0]["code"], "no_overdispersion");
}

#[test]
fn an_unbounded_coefficient_is_null_and_firths_correction_bounds_it() {
    let nulls = |fitted: Value| {
        fitted["coefficients"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["estimate"].is_null())
            .collect::<Vec<_>>()
    };
    assert_eq!(nulls(fit("quasi-separation", &[]).json()), [false, false, false, true]);
    assert_eq!(nulls(fit("quasi-separation", &["--firth"]).json()), [false; 4]);
    assert_eq!(nulls(fit("complete-separation", &["--firth"]).json()), [false; 3]);
    fit("complete-separation", &[]).failed(1, &["u, v", "--firth"]);
}

#[test]
fn an_exact_gaussian_fit_says_so() {
    assert_eq!(fit("perfect-fit-glm", &[]).json()["warnings"][0]["code"], "exact_fit");
}
