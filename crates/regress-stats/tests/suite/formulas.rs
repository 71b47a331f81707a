//! Formulas where they differ from R's, and their errors.

use regress_stats::prelude::*;

use crate::compare::{close, close_above, data};
use crate::support::{assert_mentions, csv, message, table};

fn names(formula: &str, data: &impl Source) -> Vec<String> {
    DesignMatrix::new(formula, data).unwrap().names()[1..].to_vec()
}

#[test]
fn errors_point_at_the_place_and_say_what_to_do() {
    let mixed = data("mixed");
    let formulas = [
        "y ~ x + x^2",
        "y ~ x * x",
        "y ~ log(x)^2",
        "y ~ x^0.5",
        "y ~ x / 1000",
        "y ~ 2 * x",
        "y ~ x - z",
        "y ~ x + 2015",
        "y ~ flags",
        "y ~ xx",
        "y ~ rainfall",
        "y ~ dose (mg)",
        "y ~ body mass",
        "y ~ lgo(x)",
        "y ~ ln(x)",
        "y ~ \"x\"",
        "y ~ x +",
        "y ~ (x + z",
        "y = x",
        "y ~ x ~ z",
        "y ~ `x",
        "y ~ x$z",
        "y ~ x | z",
        "y ~ 2x",
        "",
        "~ x",
        "y ~ 0",
        "y ~ y + x",
        "a ~ x",
        "y ~ log(a)",
        "y ~ I(x:z)",
        "y ~ I(poly(x, 2))",
        "y ~ x:offset(z)",
        "y ~ log(x, z, 3)",
        "y ~ poly(x)",
        "y ~ poly(x, z)",
        "y ~ poly(x, 0)",
        "y ~ poly(code, 3)",
        "y ~ poly(x, powers = c(3, 1))",
        "y ~ factor(a, ref = \"mid\")",
        "y ~ factor(a, ref = low)",
        "y ~ factor(a, levels = c(\"low\", \"high\"))",
        "y ~ I(x > 0)",
        "y ~ scale(0 * x)",
        "y ~ log(x - 3)",
        "y ~ I(1 / (code - 10))",
        "y ~ I(1e200 * x)",
    ];
    let messages = formulas
        .map(|formula| format!("# {formula}\n{}\n", message(Ols::new().fit(formula, &mixed))));
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn enormous_formulas_are_refused_or_handled_without_overflowing_the_stack() {
    let mixed = data("mixed");
    let error = |terms: String| message(Ols::new().fit(&format!("y ~ {terms}"), &mixed));
    for opening in ["(", "log(", "-", "x^"] {
        assert_mentions(&error(opening.repeat(100_000) + "x"), &["nested"]);
    }
    assert_mentions(&error("x + ".repeat(300_000)), &["longer"]);
    let logs: Vec<_> = (2..60).map(|base| format!("log(x, {base})")).collect();
    assert_mentions(&error(logs.join(" * ")), &["too many terms"]);
    assert_mentions(&error(format!("({})^1000000000", logs.join(" + "))), &["too many terms"]);
    assert_mentions(&error("factor(x):factor(z)".to_owned()), &["more than 5000 coefficients"]);
    assert_eq!(
        names(&format!("~ I({}x) + {}z", "x + ".repeat(20_000), "z + ".repeat(20_000)), &mixed)
            .len(),
        2
    );
}

#[test]
fn chosen_powers_are_orthonormal_and_span_the_raw_ones() {
    let women = datasets::women();
    let matrix = DesignMatrix::new("~ poly(height, powers = c(1, 3))", &women).unwrap();
    assert_eq!(matrix.names()[2], "poly(height, powers = c(1, 3))3");
    let [ones, linear, cubic] = matrix.columns() else { panic!("three columns") };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let products = [
        dot(ones, linear),
        dot(ones, cubic),
        dot(linear, cubic),
        dot(linear, linear),
        dot(cubic, cubic),
    ];
    close_above("products", &products, &[0.0, 0.0, 0.0, 1.0, 1.0], &[1.0; 5], 1e-14);

    let fitted = |terms: &str| {
        Ols::new()
            .fit(&format!("weight ~ {terms}"), &women)
            .unwrap()
            .predict(&women)
            .unwrap()
            .estimates()
    };
    for terms in ["poly(height, powers = c(1, 3))", "poly(height, powers = c(1, 3), raw = TRUE)"] {
        close(terms, &fitted(terms), &fitted("height + I(height^3)"), 1e-14);
    }
}

#[test]
fn orthogonal_polynomials_of_high_degree_stay_orthonormal() {
    let x: Vec<f64> = (0..500).map(|row| 1900.0 + f64::from(row).sqrt()).collect();
    let matrix = DesignMatrix::new("~ 0 + poly(x, 40)", &table(&[("x", &x)])).unwrap();
    for (i, a) in matrix.columns().iter().enumerate() {
        for (j, b) in matrix.columns().iter().enumerate() {
            let product: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
            assert!((product - f64::from(i == j)).abs() < 1e-10, "columns {i} and {j}: {product}");
        }
    }
}

#[test]
fn levels_sort_as_numbers_or_ignoring_case() {
    let levels = |labels: &[&str]| names("~ g", &Table::new().with("g", labels).unwrap());
    assert_eq!(levels(&["10", "9", "-1", "2.5"]), ["g2.5", "g9", "g10"]);
    assert_eq!(levels(&["b", "C", "A", "a", "None"]), ["gA", "gb", "gC", "gNone"]);
}

#[test]
fn a_factor_of_numbers_has_the_same_levels_from_a_file_as_from_a_table() {
    let file = csv("k\n1\n1.0\n10\n2e0\n0.3\n?\n");
    assert_eq!(
        names("~ factor(k, ref = 2)", &file),
        ["0.3", "1", "10"].map(|level| format!("factor(k, ref = 2){level}"))
    );
    assert_eq!(
        names("~ factor(k)", &file),
        names("~ factor(k)", &table(&[("k", &[1.0, 10.0, 2.0, 0.3, 0.1 + 0.2])]))
    );
    assert_eq!(
        names("~ factor(k)", &csv("k\n12345678901234567890\n12345678901234567891\n")).len(),
        1
    );
}

#[test]
fn the_dot_skips_the_weights_and_row_names() {
    let data = csv(",x,w,y\n1,1,1,2\n2,2,3,3\n3,4,1,7\n");
    assert_eq!(
        Ols::new().weights("w").fit("y ~ .", &data).unwrap().estimates().names(),
        ["(Intercept)", "x"]
    );
}

#[test]
fn a_column_that_is_subtracted_drops_no_rows() {
    let data = csv("x,note,y\n1,,2\n2,late,3\n4,,7\n");
    assert_eq!(Ols::new().fit("y ~ . - note", &data).unwrap().observations(), 3);
}

#[test]
fn a_coefficient_is_found_however_its_name_is_spaced() {
    let fit = Ols::new().fit("y ~ I(x*z) + `dose (mg)`", &data("mixed")).unwrap();
    assert_eq!(fit.coefficient("I(x*z)").unwrap().name(), "I(x * z)");
    assert_eq!(fit.coefficient("dose (mg)").unwrap().name(), "`dose (mg)`");
    assert_mentions(&message(fit.coefficient("z")), &["`z`", "I(x * z)"]);
}
