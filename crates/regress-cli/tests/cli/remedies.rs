//! Robust, quantile, penalized and instrumental fits.

use serde_json::json;

use crate::{assert_close, run_on_references as run};

#[test]
fn the_robust_method_follows_its_options() {
    let fit = |options: &str| {
        run(&format!("fit;robust;stars.csv;log.light ~ log.Te;--format;json{options}"))
    };
    for (options, method, slope) in [
        ("", "mm", 2.253),
        (";--psi;huber", "m", -0.4285),
        (";--method;theil-sen", "theil-sen", 1.727),
    ] {
        let fitted = fit(options).json();
        assert_eq!((&fitted["model"], &fitted["method"]), (&json!("robust"), &json!(method)));
        assert_close(method, &fitted["coefficients"][1]["estimate"], &json!(slope), 5e-3);
        assert!(fitted.get("checks").is_none());
    }
    assert_eq!(fit(";--table;residuals").json()["residuals"][33]["weight"], 0.0);
    fit(";--method;mm;--psi;huber").failed(2, &["bisquare"]);
    fit(";--covariance;hc3").failed(1, &["scores"]);
}

#[test]
fn quantiles_are_listed_and_name_their_errors() {
    let fitted =
        run("fit;quantile;engel.csv;foodexp ~ income;--tau;0.1,0.9;--errors;ker;--format;json")
            .json();
    assert_eq!(
        (&fitted["coefficients"][3]["name"], &fitted["errors"]),
        (&json!("0.9:income"), &json!("ker"))
    );
    run("fit;quantile;engel.csv;foodexp ~ income;--tau;50").failed(1, &["between 0 and 1"]);
}

#[test]
fn penalized_fits_give_their_path_and_no_p_values() {
    for kind in ["ridge", "lasso", "elastic-net"] {
        let fit = |options: &str| {
            run(&format!(
                "fit;{kind};mtcars.csv;am ~ wt + hp + qsec;--family;logit;--format;json{options}"
            ))
        };
        let fitted = fit("").json();
        assert!(
            fitted["model"] == kind
                && fitted["event"] == "am = 1"
                && fitted["coefficients"][1]["p_value"].is_null()
        );
        assert_eq!(fit(";--table;path").json()["path"].as_array().unwrap().len(), 100);
        assert_eq!(fit(";--penalty;0.1").json()["statistics"]["penalty"], 0.1);
        fit(";--penalty;0.1;--one-se").failed(2, &["--one-se"]);
    }
}

#[test]
fn an_instrumental_fit_has_its_tests() {
    let fitted = run("fit;instrumental;cigarettes.csv;log(packs) ~ log(price) | tax + sales;--cluster;state;--format;json").json();
    assert_eq!(
        (&fitted["first_stages"][0]["name"], &fitted["statistics"]["sargan_df"]),
        (&json!("log(price)"), &json!(1))
    );
    assert!(
        fitted["statistics"]["wu_hausman_p_value"].is_number()
            && fitted["notes"].to_string().contains("stay classical")
    );
}
