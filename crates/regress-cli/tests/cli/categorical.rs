//! Models for categories, and latent correlations.

use std::path::Path;

use serde_json::{Value, json};

use crate::{assert_close, run_in, run_on_references as run};

fn names(fit: &Value) -> Vec<&str> {
    fit["coefficients"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["name"].as_str().unwrap())
        .collect()
}

#[test]
fn a_multinomial_model_has_a_chosen_baseline_and_predicts_every_category() {
    let scratch = tempfile::tempdir().unwrap();
    let model = scratch.path().join("model.json").display().to_string();
    let fit = run(&format!(
        "fit;multinomial;beps.csv;vote ~ age;--baseline;Labour;--format;json;--save;{model}"
    ))
    .json();
    assert_eq!((&fit["model"], &fit["baseline"]), (&json!("multinomial"), &json!("Labour")));
    assert_eq!(
        names(&fit),
        [
            "Conservative:(Intercept)",
            "Conservative:age",
            "Liberal Democrat:(Intercept)",
            "Liberal Democrat:age"
        ]
    );

    let text = run(&format!("predict;{model};beps.csv")).succeeded();
    assert!(text.starts_with(
        "category,estimate,lower,upper,p_Labour,lower_Labour,upper_Labour,p_Conservative,"
    ));
    assert_eq!(
        (text.lines().count(), text.lines().nth(1).unwrap().split(',').next()),
        (1526, Some("Labour"))
    );
    run(&format!("predict;{model};beps.csv;--interval;prediction")).failed(1, &["probability"]);
    run(&format!("predict;{model};beps.csv;--event;vote=Labour"))
        .failed(2, &["multivariate probit"]);
}

#[test]
fn an_ordered_model_needs_the_order_of_text() {
    let fit = |kind: &str, more: &str| {
        run(&format!(
            "fit;ordered-{kind};housing.csv;Sat ~ Infl + Type + Cont;--weights;Freq;--format;json{more}"
        ))
    };
    fit("logit", "").failed(1, &["`Sat`", "--levels"]);
    fit("logit", ";--levels;Low,High").failed(1, &["Medium"]);
    let probit = fit("probit", ";--levels;Low, Medium, High").json();
    assert_eq!(
        (&probit["model"], &names(&probit)[6..]),
        (&json!("ordered-probit"), &["Low|Medium", "Medium|High"][..])
    );
    let tests = fit("logit", ";--levels;Low,Medium,High;--table;proportional-odds").json();
    assert_eq!(
        (&tests["proportional_odds"][3]["term"], &tests["proportional_odds"][3]["df"]),
        (&json!("all terms"), &json!(6))
    );
    run("fit;ordered-logit;housing.csv;I(Freq > 0) ~ Type").failed(1, &["only the level"]);
}

#[test]
fn a_level_with_a_comma_goes_in_quotes() {
    let rows = "y\n\"no, never\"\nsometimes\nalways\nsometimes\n";
    let arguments = [
        "fit",
        "ordered-logit",
        "-",
        "y ~ 1",
        "--format",
        "json",
        "--levels",
        "\"no, never\",sometimes,always",
    ];
    assert_eq!(
        names(&run_in(Path::new("."), &arguments, rows).json()),
        ["no, never|sometimes", "sometimes|always"]
    );
}

#[test]
fn a_multivariate_probit_predicts_any_event() {
    let scratch = tempfile::tempdir().unwrap();
    let model = scratch.path().join("model.json").display().to_string();
    let formula = "cbind(health, insurance) ~ gender + married + selfemp";
    let fit = run(&format!(
        "fit;multivariate-probit;health.csv;{formula};--frequencies;n;--format;json;--save;{model}"
    ))
    .json();
    assert_close("rho", &fit["coefficients"][8]["estimate"], &json!(0.1503311819), 1e-9);
    assert_close(
        "log-likelihood",
        &fit["statistics"]["log_likelihood"],
        &json!(-6413.8631962),
        1e-10,
    );

    let first = |more: &str| {
        run(&format!("predict;{model};health.csv;--format;json{more}")).json()["predictions"][0]
            .clone()
    };
    let (both, given) = (first(""), first(";--event;health=yes;--given;insurance=yes"));
    assert_close(
        "joint",
        &first(";--event;insurance=yes,health=yes")["upper"],
        &both["upper"],
        1e-13,
    );
    assert_close(
        "ratio",
        &given["estimate"],
        &json!(both["estimate"].as_f64().unwrap() / both["p_insurance=yes"].as_f64().unwrap()),
        1e-13,
    );
    run(&format!("predict;{model};health.csv;--event;health")).failed(2, &["OUTCOME=LEVEL"]);
    run(&format!("predict;{model};health.csv;--event;health=maybe")).failed(1, &["no or yes"]);
}

#[test]
fn correlate_gives_a_mixed_matrix_and_fit_regresses_on_it() {
    let pairs = |more: &str| {
        run(&format!("correlate;bfi.csv;N1;N2;{more};--format;json")).json()["pairs"].clone()
    };
    assert_close("r", &pairs("--method;polychoric")[0]["r"], &json!(0.7646446), 1e-7);
    let kinds = |more: &str| {
        pairs(more).as_array().unwrap().iter().map(|pair| pair["kind"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(kinds("age;--method;mixed"), ["polychoric", "polyserial", "polyserial"]);
    assert_eq!(
        kinds("age;--continuous;N1;--ordinal;age"),
        ["polyserial", "polyserial", "polychoric"]
    );
    assert_eq!(pairs("N3;--pairwise;--full-likelihood")[0]["observations"], 2757);
    run("correlate;bfi.csv;--method;pearson;--pairwise").failed(2, &["polychoric"]);
    run("correlate;housing.csv;Sat;Cont;--frequencies;Freq;--method;polychoric")
        .failed(1, &["`Sat`", "--levels"]);

    let fit = run("fit;polychoric;housing.csv;Sat ~ Infl + Cont;--frequencies;Freq;--levels;Sat=Low,Medium,High;--levels;Infl=Low,Medium,High;--format;json").json();
    assert_eq!((names(&fit), &fit["observations"]), (vec!["Infl", "Cont"], &json!(1681)));
    assert!(fit["coefficients"][0]["lower"].as_f64().unwrap() > 0.2);
}
