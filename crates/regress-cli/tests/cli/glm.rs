//! Generalized linear models on the command line.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{assert_close, run, run_in};

/// The library's reference results, and the data that they are of.
fn references() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../regress-stats/tests/reference")
}

#[test]
fn every_family_and_link_matches_r_to_eight_digits() {
    let reference: Value =
        serde_json::from_str(&std::fs::read_to_string(references().join("glm.json")).unwrap())
            .unwrap();
    for case in reference["cases"].as_array().unwrap() {
        let text =
            |key: &str| case[key].as_str().map_or_else(|| case[key].to_string(), str::to_owned);
        let mut arguments = vec![
            "fit".to_owned(),
            "glm".to_owned(),
            text("data") + ".csv",
            text("formula"),
            "--format=json".to_owned(),
        ];
        arguments.extend(
            ["family", "link", "weights", "power"]
                .into_iter()
                .filter(|key| !case[key].is_null())
                .map(|key| format!("--{key}={}", text(key))),
        );
        let fitted =
            run_in(&references(), &arguments.iter().map(String::as_str).collect::<Vec<_>>(), "")
                .json();
        for key in ["estimate", "std_error"] {
            for (place, expected) in case[key].as_array().unwrap().iter().enumerate() {
                assert_close(
                    &arguments.join(" "),
                    &fitted["coefficients"][place][key],
                    expected,
                    1e-8,
                );
            }
        }
    }
}

#[test]
fn each_kind_reports_its_own_name() {
    for (kind, response) in [
        ("logit", "Days > 9"),
        ("probit", "Sex"),
        ("poisson", "Days"),
        ("negative-binomial", "Days"),
        ("glm", "Days"),
    ] {
        assert_eq!(
            run_in(
                &references(),
                &["fit", kind, "quine.csv", &format!("{response} ~ Eth"), "--format=json"],
                ""
            )
            .json()["model"],
            kind
        );
    }
}

#[test]
fn the_tables_and_predictions_of_a_poisson_fit() {
    let scratch = tempfile::tempdir().unwrap();
    let model = scratch.path().join("model.json");
    let (model, formula) = (model.to_str().unwrap(), "Claims ~ Group + Age + offset(log(Holders))");
    let table = |name| {
        run_in(
            &references(),
            &["fit", "poisson", "insurance.csv", formula, "--table", name, "--save", model],
            "",
        )
        .succeeded()
    };
    let mut output = ["deviance", "tests", "profile", "ratios"].map(table).to_vec();
    output.push(table("residuals").lines().take(5).map(|line| format!("{line}\n")).collect());
    let new = "Group,Age,Holders\n<1l,>35,10\n>2l,<25,1000\n";
    output.push(
        run_in(
            &references(),
            &["predict", model, "-", "--interval", "prediction", "--format", "text"],
            new,
        )
        .succeeded(),
    );
    insta::assert_snapshot!(output.join("\n"));
}

#[test]
fn options_that_do_not_apply_are_refused() {
    let women = |kind, more: &[&str]| {
        run(&[&["fit", kind, "example:women", "weight ~ height"], more].concat())
    };
    women("glm", &["--family", "tweedie"]).failed(2, &["--power"]);
    women("glm", &["--power", "1.5"]).failed(2, &["tweedie"]);
    women("glm", &["--firth"]).failed(1, &["Firth"]);
    women("linear", &["--table", "profile"]).failed(2, &["no such table"]);
    women("poisson", &["--table", "anova"]).failed(2, &["no such table"]);
}
