//! The names of columns, and labels.

use regress_stats::prelude::*;

use super::assert_reads;
use crate::support::{assert_mentions, csv, message, warnings};

#[test]
fn columns_without_a_name_of_their_own_get_one() {
    assert_reads([
        ("1,2\n2,3.5\n", "V1: 1 2; V2: 2 3.5"),
        ("A trial\na,2,7\nb,3,1\na,5,2\n", r#"V1: "a" "b" "a"; V2: 2 3 5; V3: 7 1 2"#),
        ("Ann,23,65,170\nBo,31,80,182\n", r#"V1: "Ann" "Bo"; V2: 23 31; V3: 65 80; V4: 170 182"#),
        ("id,10mg,20mg\n1,2,3\n4,5,6\n", "id: 1 4; 10mg: 2 5; 20mg: 3 6"),
        ("2022,2021,2019\n1,2,3\n4,5,6\n", "2022: 1 4; 2021: 2 5; 2019: 3 6"),
        ("0,1\n5,3\n0,1\n", "0: 5 0; 1: 3 1"),
        ("land,2014,2015\nChad,5,3\nPeru,2,1\n", r#"land: "Chad" "Peru"; 2014: 5 2; 2015: 3 1"#),
        (",x,,y\n0,1,2,3\n1,4,5,6\n", "x: 1 4; V3: 2 5; y: 3 6"),
        (",y\n2024-01-01,3\n2024-01-02,6\n", "V1: 2024-01-01 2024-01-02; y: 3 6"),
        ("x,y,x\n1,2,3\n", "x.1: 1; y: 2; x.2: 3"),
        ("\"body\nmass\", \"a \"\"b\"\"\" \n1,2\n", "body mass: 1; a \"b\": 2"),
    ]);
    assert_mentions(
        &message(Ols::new().fit("y ~ x", &csv("x,y,x\n1,2,3\n"))),
        &["more than one", "`x.1`"],
    );
    assert_mentions(&message(Ols::new().fit("y ~ x", &csv("1,2\n2,3.5\n"))), &["`V1`", "--header"]);
}

#[test]
fn a_name_in_another_case_works_when_one_column_fits() {
    let rows = "1,2,a,1,5\n2,3,b,2,1\n4,4,a,1,2\n3,7,b,3,2\n6,9,a,1,8\n8,9,b,2,3\n";
    let (lower, upper) = (csv(&format!("y,x,g,w,z\n{rows}")), csv(&format!("Y,X,G,W,Z\n{rows}")));
    for formula in ["y ~ log(x) * g", "y ~ . - z"] {
        let [expected, found] = [&lower, &upper]
            .map(|data| AnyFit::from(Ols::new().weights("w").fit(formula, data).unwrap()));
        assert_eq!(found.estimates().values(), expected.estimates().values());

        let effects = |fit: &AnyFit, data| {
            Format::Csv
                .render(&fit.marginal_effects(data).unwrap().report(Level::default()))
                .to_lowercase()
        };
        assert_eq!(
            effects(&AnyFit::from_json(&found.to_json().unwrap()).unwrap(), &lower),
            effects(&expected, &lower)
        );
    }
    assert_mentions(&message(Ols::new().fit("y ~ Y", &lower)), &["also a predictor"]);

    let both = csv(&format!("y,Age,g,AGE,z\n{rows}"));
    assert_mentions(&message(Ols::new().fit("y ~ age", &both)), &["`Age`, `AGE`"]);
    let fit = Ols::new().fit("y ~ Age + AGE", &both).unwrap();
    assert_mentions(&message(fit.predict(&csv("Age\n1\n"))), &["no column `AGE`"]);
}

#[test]
fn labels_that_nearly_match_are_pointed_out() {
    let fit = Ols::new()
        .fit("y ~ g", &csv("g,y\nNew York,1\nnew  york,2\nＲｏｍｅ,3\n Rome ,5\nRome,6\n"))
        .unwrap();
    assert_eq!(fit.rank(), 4);
    assert_mentions(
        &warnings(&fit)[0],
        &["\"new  york\" and \"New York\"", "\"Rome\" and \"Ｒｏｍｅ\""],
    );
}

#[test]
fn a_label_that_may_mean_missing_is_pointed_out() {
    let fit =
        Ols::new().fit("y ~ g", &csv("g,y\nm,1\nf,2\nNULL,3\n\\N,5\nf,4\nm,2\n#N/A,7\n")).unwrap();
    assert_eq!((fit.rank(), fit.observations()), (3, 5));
    assert_mentions(&warnings(&fit)[1], &["--missing \"NULL\""]);
}

#[test]
fn a_label_for_each_row_is_a_factor_only_if_it_is_called_one() {
    let text =
        (0..30).fold("ward,y\n".to_owned(), |text, row| text + &format!("w{row},{}\n", row % 7));
    assert_mentions(&message(Ols::new().fit("y ~ ward", &csv(&text))), &["`ward`", "factor(ward)"]);
    assert_eq!(Ols::new().fit("y ~ factor(ward)", &csv(&text)).unwrap().rank(), 30);
}
