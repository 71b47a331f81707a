//! Results against R and mpmath.

use regress_stats::prelude::*;
use serde_json::Value;

use crate::compare::{cases, close, close_above, close_p_values, data, json, numbers, with_lm};

#[test]
fn linear_fits_match_lm() {
    for case in cases("linear.json") {
        with_lm(&case, &data(case["data"].as_str().unwrap()));
    }
}

#[test]
fn design_matrices_match_model_matrix() {
    let mixed = data("mixed");
    for case in cases("designs.json") {
        let formula = case["formula"].as_str().unwrap();
        let matrix = DesignMatrix::new(formula, &mixed).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(Value::from(matrix.names()), case["names"], "{formula}");
        let sum = |column: &Vec<f64>| {
            column.iter().zip(1..).map(|(value, row)| value * f64::from(row).sqrt()).sum()
        };
        let sums: Vec<f64> = matrix.columns().iter().map(sum).collect();
        close_above(formula, &sums, &numbers(&case["sums"]), &vec![1.0; sums.len()], 1e-11);
    }
}

#[test]
fn correlations_match_cor_test() {
    for case in cases("correlations.json") {
        let name = |key: &str| case[key].as_str().unwrap();
        let correlations = Correlations::new(&data(name("data")), &[name("x"), name("y")]).unwrap();
        let ours = &json(&correlations.report(Level::new(0.9).unwrap()))["pairs"][0];
        for (key, expected) in
            case.as_object().unwrap().iter().filter(|(_, value)| value.is_number())
        {
            let compare = if key == "p_value" { close_p_values } else { close };
            compare(key, &numbers(&ours[key]), &numbers(expected), 1e-12);
        }
    }
}

#[test]
fn ill_conditioned_fits_match_exact_arithmetic_even_after_saving() {
    for case in cases("ill_conditioned.json") {
        let (name, columns) =
            (case["name"].as_str().unwrap(), case["columns"].as_object().unwrap());
        let table =
            columns.iter().fold(Table::new(), |table, (name, values)| match values[0].as_str() {
                Some(_) => {
                    table.with(name, values.as_array().unwrap().iter().map(Value::as_str)).unwrap()
                }
                None => table.with(name, numbers(values)).unwrap(),
            });
        let model = if columns.contains_key("w") { Ols::new().weights("w") } else { Ols::new() };
        let fit = model.fit(case["formula"].as_str().unwrap(), &table).unwrap();
        let fit = Fit::<Linear>::from_json(&fit.to_json().unwrap()).unwrap();
        assert_eq!(fit.warnings(), [], "{name}");

        let predictions = fit.predict(&table).unwrap();
        let results = [
            ("estimate", fit.estimates().values().to_vec()),
            ("std_error", fit.estimates().std_errors().to_vec()),
            ("sigma", vec![fit.sigma()]),
            ("fitted", predictions.estimates()),
            ("fitted_error", predictions.iter().map(|row| row.std_error()).collect()),
        ];
        for (key, found) in results {
            close(&format!("{name}: {key}"), &found, &numbers(&case[key]), 1e-12);
        }
    }
}

#[test]
fn the_cubic_in_height_has_its_published_results() {
    let fit = Ols::new().fit("weight ~ height + I(height^3)", &datasets::women()).unwrap();
    close(
        "estimates",
        fit.estimates().values(),
        &[146.586341778, -1.98113885389, 4.27366061337e-4],
        5e-12,
    );
    close("sigma", &[fit.sigma()], &[0.362011365], 2e-9);
    let intervals: Vec<_> = fit
        .coefficients()
        .map(|coefficient| coefficient.interval(0.95).unwrap().to_string())
        .collect();
    assert_eq!(
        intervals,
        ["[111.959, 181.214]", "[-2.78271, -1.17957]", "[3.64401e-4, 4.90331e-4]"]
    );
}

#[test]
fn the_product_of_galtons_slopes_is_r_squared() {
    let pair =
        Correlations::new(&datasets::galton(), &[]).unwrap().pair("parent", "child").unwrap();
    close(
        "published",
        &[pair.slope_y_on_x(), pair.slope_x_on_y(), pair.r()],
        &[0.64629, 0.32565, 0.45876],
        2e-5,
    );
    close("product", &[pair.slope_y_on_x() * pair.slope_x_on_y()], &[pair.r().powi(2)], 1e-15);
}
