//! Nonlinear and segmented fits, and inverse prediction.

use serde_json::json;

use crate::{assert_close, run_on_references as run};

const ENZYME: &str = "fit;nonlinear;treated.csv;rate ~ Vm * conc / (K + conc)";

#[test]
fn a_curve_is_fitted_saved_and_inverted() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("model.json").display().to_string();
    let fitted = run(&format!("{ENZYME};--save;{model};--format;json")).json();
    assert_close("Vm", &fitted["coefficients"][0]["estimate"], &json!(212.683743), 2e-9);
    assert!(
        fitted["statistics"]["r_squared"].is_null()
            && fitted["notes"].to_string().contains("seed 0")
    );
    // Half the greatest rate is reached at K.
    let inverse = run(&format!("invert;{model};106.3418716;-5;--format;json")).json();
    assert_close("K", &inverse["crossings"][0]["estimate"], &json!(0.0641212817), 1e-8);
    assert_eq!(inverse["crossings"][1]["extrapolation"], true);
    let profile = run(&format!("{ENZYME};--table;profile;--format;json")).json();
    assert_close("profile", &profile["profile"][0]["upper"], &json!(229.29), 1e-5);
}

#[test]
fn starts_give_the_order_and_bounds_and_fixed_values_hold() {
    let estimate = |options: &str, place: usize| {
        run(&format!("{ENZYME};{options};--format;json")).json()["coefficients"][place].clone()
    };
    assert_eq!(estimate("--start;K=0.1, Vm=200", 0)["name"], "K");
    assert_eq!(estimate("--lower;K=0.01;--upper;K=0.05", 1)["estimate"], 0.05);
    assert_eq!(estimate("--fix;Vm=200", 0)["estimate"], 200.0);
    run(&format!("{ENZYME};--start;K")).failed(2, &["a=1,b=0.5"]);
    run(&format!("{ENZYME};--fix;K=1;--lower;K=0")).failed(2, &["`K`"]);
    run(&format!("{ENZYME};--start;Vm=1,K=-0.06"))
        .failed(1, &["`Vm * conc / (K + conc)` is infinite", "row 3, line 4"]);
}

#[test]
fn breaks_are_chosen_and_tabulated() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("model.json").display().to_string();
    let fit = |options: &str| {
        run(&format!("fit;segmented;bends.csv;y ~ z + x + g;--along;x;{options};--format;json"))
    };
    let chosen = fit(&format!("--max-breaks;3;--save;{model}")).json();
    assert_eq!(
        (&chosen["statistics"]["breaks"], &chosen["coefficients"][8]["name"]),
        (&json!(2), &json!("psi2.x"))
    );
    for (table, rows) in [("slopes", 3), ("selection", 4)] {
        assert_eq!(
            fit(&format!("--max-breaks;3;--table;{table}")).json()[table].as_array().unwrap().len(),
            rows
        );
    }
    fit("--breaks;2;--max-breaks;3").failed(2, &["--breaks"]);
    assert_eq!(run(&format!("invert;{model};2;--at;z=0,g=a;--format;json")).json()["along"], "x");
}
