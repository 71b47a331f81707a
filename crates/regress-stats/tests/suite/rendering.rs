//! Summaries in each format.

use regress_stats::prelude::*;

use crate::support::assert_mentions;

#[test]
fn the_women_summary() {
    let fit = Ols::new().fit("weight ~ height + I(height^3)", &datasets::women()).unwrap();
    let report = fit.report(Level::default());
    insta::assert_snapshot!("women_text", fit);
    insta::assert_snapshot!("women_markdown", Format::Markdown.render(&report));
    insta::assert_snapshot!("women_latex", Format::Latex.render(&report));
}

#[test]
fn the_galton_summaries() {
    insta::assert_snapshot!(
        "galton_fit",
        Ols::new().fit("child ~ parent", &datasets::galton()).unwrap()
    );
    insta::assert_snapshot!(
        "galton_correlation",
        Correlations::new(&datasets::galton(), &[]).unwrap()
    );
}

#[test]
fn users_text_stays_text_in_every_format() {
    let hostile = "<b>|*\\input{x}%\u{1b}[2J\n_";
    let table = Table::new()
        .with("=cmd", [1.0, 2.0, 4.0, 5.0, 9.0])
        .unwrap()
        .with("y", [1.0, 3.0, 2.0, 7.0, 8.0])
        .unwrap();
    let table = table.with("g", ["0", hostile, "0", hostile, "0"]).unwrap();
    let report = Ols::new().fit("y ~ .", &table).unwrap().report(Level::default());
    let [text, json, csv, markdown, latex] =
        [Format::Text, Format::Json, Format::Csv, Format::Markdown, Format::Latex]
            .map(|format| format.render(&report));
    assert!(
        [&text, &json, &csv, &markdown, &latex].iter().all(|output| !output.contains('\u{1b}'))
    );
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&json).unwrap()["coefficients"][2]["name"],
        format!("g{hostile}")
    );
    assert_mentions(&markdown, &[r"g&lt;b&gt;\|\*\\input{x}%"]);
    assert_mentions(&latex, &[r"g$<$b$>$$|${*}\textbackslash{}input\{x\}\%"]);
    assert_eq!(csv.lines().count(), 4);
    assert_mentions(
        &Format::Csv.render(&Correlations::new(&table, &[]).unwrap().report(Level::default())),
        &["\n'=cmd,y,"],
    );
}

#[test]
fn a_semicolon_starts_no_formula_in_csv() {
    let table = Table::new().with("a;=1+1;-2", [1.0, 2.0, 4.0, 3.0]).unwrap();
    let table = table.with("y", [2.0, 1.0, 5.0, 4.0]).unwrap();
    let report = Correlations::new(&table, &[]).unwrap().report(Level::default());
    assert_mentions(&Format::Csv.render(&report), &["\na;'=1+1;-2,y,"]);
}
