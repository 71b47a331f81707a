//! The commands that question a saved model. Expected numbers are from the library's references.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{assert_close, run_in, run_on_references as run};

const PRESTIGE: &str = "linear;prestige.csv;prestige ~ education * type + income + women";

fn reference(file: &str) -> Value {
    let path = format!("{}/../regress-stats/tests/reference/{file}", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap()["cases"][0].take()
}

/// Fits a model and returns the path that it is saved at.
fn saved(folder: &TempDir, name: &str, fit: &str) -> String {
    let path = folder.path().join(name).display().to_string();
    run(&format!("fit;{fit};--save;{path}")).succeeded();
    path
}

#[test]
fn a_fit_ends_with_its_checks_unless_they_are_skipped() {
    let fit = "fit;linear;example:women;weight ~ height + I(height^3)";
    let text = run(fit).succeeded();
    insta::assert_snapshot!(&text[text.find("check: ").unwrap()..]);
    assert!(!run(&format!("{fit};--no-checks")).succeeded().contains("check: "));
    let curved = run("fit;linear;anscombe.csv;y2 ~ x2;--format;json").json();
    assert_eq!(curved["checks"][0]["code"], "curvature");
    assert_eq!(run("fit;linear;anscombe.csv;y1 ~ x1;--format;json").json()["checks"], json!([]));
}

#[test]
fn diagnose_gives_every_test_and_each_rows_influence() {
    let folder = tempfile::tempdir().unwrap();
    let model = saved(&folder, "m", "linear;example:women;weight ~ height + I(height^3)");
    insta::assert_snapshot!(run(&format!("diagnose;{model};example:women")).succeeded());
    run(&format!("diagnose;{model};anscombe.csv")).failed(1, &["no column `height`"]);

    let model = saved(&folder, "m", PRESTIGE);
    let rows =
        run(&format!("diagnose;{model};prestige.csv;--table;influence;--format;json")).json();
    let expected = reference("diagnostics.json");
    assert_eq!(rows["influence"][0]["line"], 2);
    assert_close(
        "hat",
        &rows["influence"][0]["leverage"],
        &expected["influence"]["leverage"][0],
        1e-8,
    );
}

#[test]
fn a_covariance_is_chosen_by_option() {
    let expected = &reference("diagnostics.json")["robust"];
    for (options, key) in [
        ("--covariance;hc3", "HC3"),
        ("--cluster;census", "census"),
        ("--covariance;newey-west;--lags;3", "newey_west"),
    ] {
        let fit = run(&format!("fit;{PRESTIGE};{options};--format;json")).json();
        assert_close(key, &fit["coefficients"][1]["std_error"], &expected[key][1], 1e-8);
    }
    run(&format!("fit;{PRESTIGE};--covariance;hc3;--cluster;census")).failed(2, &["--cluster"]);
    run(&format!("fit;{PRESTIGE};--cluster;censsus")).failed(1, &["censsus"]);
}

#[test]
fn terms_hypotheses_and_effects_are_tested() {
    let folder = tempfile::tempdir().unwrap();
    let (model, expected) = (saved(&folder, "m", PRESTIGE), reference("diagnostics.json"));
    let json = |arguments: String| run(&format!("{arguments};--format;json")).json();
    let terms = json(format!("anova;{model};prestige.csv;--type;3"));
    assert_close("anova", &terms["anova"][0]["p_value"], &expected["anova"][2][0], 1e-8);
    let test = json(format!("test;{model};income = women, education = 2"));
    assert_close("test", &test["statistics"]["p_value"], &expected["hypothesis"]["test"][1], 1e-8);
    let effects = json(format!("effects;{model};prestige.csv"));
    assert_close(
        "effect",
        &effects["effects"][0]["estimate"],
        &expected["effects"]["estimate"][0],
        1e-8,
    );
    let ellipse = run(&format!("test;{model};income, women;--ellipse;--format;csv")).succeeded();
    assert!(ellipse.starts_with("income,women\n"));
}

#[test]
fn models_of_the_same_rows_stand_side_by_side() {
    let folder = tempfile::tempdir().unwrap();
    let fit =
        |name, terms| saved(&folder, name, &format!("linear;prestige.csv;prestige ~ {terms}"));
    let small = fit("small.json", "income");
    fit("large.json", "income + education");
    insta::assert_snapshot!(
        run_in(folder.path(), &["compare", "small.json", "large.json"], "").succeeded()
    );
    run(&format!("compare;{small};{}", fit("fewer.json", "income + type")))
        .failed(1, &["102", "98"]);
}

#[test]
fn resampling_follows_its_seed() {
    let folder = tempfile::tempdir().unwrap();
    let model = saved(&folder, "m", "logit;mroz.csv;lfp ~ k5 + age");
    for command in ["bootstrap;--resamples;200", "cross-validate;--folds;5"] {
        let with = |seed: u8| {
            run(&format!("{command};{model};mroz.csv;--seed;{seed};--format;csv")).succeeded()
        };
        assert_eq!(with(1), with(1));
        assert_ne!(with(1), with(2));
    }
}

#[test]
fn several_responses_and_rank_correlations_have_their_commands() {
    let expected = reference("inference.json");
    let formula = "cbind(prestige, log(income), women) ~ education + type";
    let fit = run(&format!("fit;linear;prestige.csv;{formula};--format;json")).json();
    assert_close("Pillai", &fit["manova"][0]["p_value"], &expected["manova"][0][0][2], 1e-8);
    let ranks = run("correlate;mroz.csv;age;k618;--method;spearman;--format;json").json();
    assert_close("rho", &ranks["pairs"][0]["r"], &expected["spearman_tied"][0], 1e-10);
}
