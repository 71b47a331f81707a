//! Options, output formats and exit statuses.

use std::path::Path;

use serde_json::json;

use crate::{assert_close, command, run, run_in};

const WOMEN: [&str; 4] = ["fit", "linear", "example:women", "weight ~ height + I(height^3)"];

fn women(more: &[&str]) -> crate::Outcome {
    run(&[&WOMEN, more].concat())
}

#[test]
fn json_has_the_documented_keys_at_full_precision() {
    let fitted = women(&["--format", "json"]).json();
    assert_eq!(
        (&fitted["model"], &fitted["formula"], &fitted["observations"]),
        (&json!("linear"), &json!(WOMEN[3]), &json!(15))
    );
    assert_close("slope", &fitted["coefficients"][1]["estimate"], &json!(-1.98113885389), 5e-12);
    for key in ["estimate", "std_error", "statistic", "p_value", "lower", "upper"] {
        assert!(fitted["coefficients"][2][key].is_f64(), "{key}");
    }
    for key in ["sigma", "r_squared", "f_statistic", "log_likelihood", "aic"] {
        assert!(fitted["statistics"][key].is_f64(), "{key}");
    }
    assert_eq!(fitted["warnings"], json!([]));
}

#[test]
fn every_table_prints_in_every_format() {
    let tables = [
        "coefficients",
        "statistics",
        "anova",
        "covariance",
        "unscaled-covariance",
        "residuals",
        "design",
    ];
    insta::assert_snapshot!(
        tables.map(|table| women(&["--table", table, "--level", "0.9"]).succeeded()).join("\n")
    );
    for (table, rows) in tables.into_iter().zip([3, 1, 5, 3, 3, 15, 15]) {
        let output = |format| women(&["--table", table, "--format", format]);
        assert_eq!(output("json").json()[table.replace('-', "_")].as_array().unwrap().len(), rows);
        assert_eq!(output("csv").succeeded().lines().count(), rows + 1);
        assert_eq!(output("markdown").succeeded().lines().count(), rows + 2);
        assert_eq!(output("latex").succeeded().matches("\\\\\n").count(), rows + 1);
    }
}

#[test]
fn a_saved_model_predicts_from_standard_input() {
    let folder = tempfile::tempdir().unwrap();
    run_in(folder.path(), &[&WOMEN[..], &["--save", "model.json"]].concat(), "").succeeded();
    let predict = |more: &[&str]| {
        run_in(
            folder.path(),
            &[&["predict", "model.json", "-"], more].concat(),
            "height\n65\nNA\n80\n",
        )
        .succeeded()
    };
    let default = predict(&[]);
    assert_eq!(
        default.lines().step_by(2).collect::<Vec<_>>(),
        ["estimate,lower,upper,extrapolation,note", ",,,,a predictor is missing"]
    );
    insta::assert_snapshot!(predict(&["--interval", "prediction", "--format", "text"]));
}

#[test]
fn correlate_takes_every_numeric_column_unless_told() {
    let data =
        "a,name,b,ok\n1,p,2,true\n2,q,1,false\n4,r,5,true\n5,s,,true\n7,t,6,false\n9,u,7,true\n";
    insta::assert_snapshot!(run_in(Path::new("."), &["correlate", "-"], data).succeeded());
    let pair = run(&["correlate", "example:galton", "child", "parent", "--format", "json"]).json();
    assert_close("slope", &pair["pairs"][0]["slope_y_on_x"], &json!(0.32565), 1e-5);
    run_in(Path::new("."), &["correlate", "-", "a", "name"], data).failed(1, &["`name`", "text"]);
    run(&["correlate", "example:women", "height"]).failed(1, &["two"]);
}

#[test]
fn warnings_reach_standard_error_when_the_format_has_no_room_for_them() {
    let outcome = run(&[
        "fit",
        "linear",
        "example:women",
        "weight ~ height + I(2 * height)",
        "--format",
        "csv",
    ]);
    let warning = "warning: I(2 * height) = 2 * height, so I(2 * height) was left out\n";
    assert!(outcome.err.starts_with(&format!("{warning}check: the residuals curve")));
    assert!(outcome.succeeded().ends_with("I(2 * height),,,,,,\n"));
}

#[test]
fn bad_usage_exits_with_2_and_bad_data_with_1() {
    women(&["--level", "95"]).failed(2, &["between 0 and 1"]);
    women(&["--weights", "a", "--frequencies", "b"]).failed(2, &["--frequencies"]);
    run(&["fit", "linear", "example:men", "y ~ x"]).failed(2, &["example:women"]);
    run(&["fit", "linear", "absent.csv", "y ~ x"]).failed(1, &["absent.csv"]);
    run(&["fit", "linear", "example:women", "weight ~ hieght"])
        .failed(1, &["did you mean `height`?"]);
    run(&["predict", "Cargo.toml", "example:women"]).failed(1, &["Cargo.toml"]);
    run_in(Path::new("."), &["fit", "linear", "-", "y ~ x"], "\u{1b}[2J,y\n1,2\n")
        .failed(1, &[r"\u{1b}[2J"]);
}

#[test]
fn a_failed_or_mistaken_save_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let data = "x,y\n1,2\n2,3\n3,5\n";
    for name in ["data.csv", "model.json"] {
        std::fs::write(folder.path().join(name), data).unwrap();
    }
    run_in(folder.path(), &["fit", "linear", "data.csv", "y ~ x", "--save", "./data.csv"], "")
        .failed(2, &["overwrite"]);
    run_in(folder.path(), &["fit", "linear", "data.csv", "y ~ z", "--save", "model.json"], "")
        .failed(1, &["`z`"]);
    for name in ["data.csv", "model.json"] {
        assert_eq!(std::fs::read_to_string(folder.path().join(name)).unwrap(), data);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for format in ["text", "json", "csv"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let arguments = [
            "fit",
            "linear",
            "example:galton",
            "child ~ parent",
            "--table",
            "residuals",
            "--format",
            format,
        ];
        let output = command(Path::new("."), &arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{format}");
    }
}
