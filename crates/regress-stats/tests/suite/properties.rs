//! Facts that hold for any data, checked on seeded random problems.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regress_stats::prelude::*;

use crate::compare::{close, close_above};
use crate::support::normals;

pub(crate) fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Correlated predictors on assorted scales, a factor, weights and a response.
fn problem(seed: u64, rows: usize, width: usize) -> Table {
    let mut random = fastrand::Rng::with_seed(seed);
    let (common, own) = (normals(&mut random, rows), 10_f64.powi(random.i32(-4..=0)));
    let mut table = Table::new()
        .with("y", normals(&mut random, rows).iter().zip(&common).map(|(a, b)| a + b))
        .unwrap();
    for number in 0..width {
        let (scale, origin) = (10_f64.powi(random.i32(-6..=6)), f64::from(random.i32(-20..=20)));
        let values = normals(&mut random, rows)
            .into_iter()
            .zip(&common)
            .map(|(value, common)| scale * (origin + common + own * value));
        table = table.with(format!("x{number}"), values).unwrap();
    }
    let levels = random.usize(2..9);
    let table = table.with("g", (0..rows).map(|row| (row % levels).to_string())).unwrap();
    table.with("w", (0..rows).map(|_| 0.1 + random.f64())).unwrap()
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn residuals_are_orthogonal_to_the_design_and_squares_add_up(seed: u64, rows in 45_usize..6000, width in 1_usize..20) {
        let table = problem(seed, rows, width);
        let fit = Ols::new().weights("w").fit("y ~ . + g:x0", &table).unwrap();
        let (residuals, w, y) = (fit.residuals(&table).unwrap(), table.numbers("w").unwrap(), table.numbers("y").unwrap());
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).zip(w).map(|((a, b), w)| a * b * w).sum::<f64>();
        let squares = dot(residuals.values(), residuals.values());
        for column in fit.design_matrix(&table).unwrap().columns() {
            prop_assert!(dot(column, residuals.values()).abs() <= 1e-12 * (dot(column, column) * squares).sqrt());
        }

        let mean = dot(y, &vec![1.0; rows]) / w.iter().sum::<f64>();
        let centred: Vec<_> = y.iter().map(|y| y - mean).collect();
        let anova = fit.anova();
        close("squares", &[anova.residual.squares, anova.total().squares], &[squares, dot(&centred, &centred)], 1e-11);
        prop_assert_eq!(anova.total().df, rows as f64 - 1.0);

        let leverages = fit.predict(&table).unwrap().iter().zip(w).map(|(row, w)| w * (row.std_error() / fit.sigma()).powi(2)).sum();
        close("the trace of the hat matrix", &[leverages], &[fit.rank() as f64], 1e-10);
    }

    #[test]
    fn a_slopes_test_is_the_correlations_and_its_square_is_f(seed: u64, rows in 4_usize..500) {
        let table = problem(seed, rows, 1);
        let (fit, pair) = (Ols::new().fit("y ~ x0", &table).unwrap(), Correlations::new(&table, &["x0", "y"]).unwrap().pair("x0", "y").unwrap());
        let slope = fit.coefficient("x0").unwrap();
        let found = [slope.estimate(), slope.statistic(), slope.statistic().powi(2), fit.r_squared()];
        close_above("fit", &found, &[pair.slope_y_on_x(), pair.test().statistic, fit.f_test().statistic, pair.r().powi(2)], &[], 1e-12);
    }
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn no_formula_panics(pieces in prop::collection::vec(prop::sample::select(&[
        "x0", "g", "y", "w", ".", "0", "1", "2", "é", "+", "+", "-", "*", ":", "/", "^", "(", ")", ")", ",", "=", "==", "!", "%in%", " ", "`", "\"1\"", "TRUE",
        "I(", "log(", "poly(", "scale(", "factor(", "offset(", "mean(", "c(", "ref=", "raw=",
    ][..]), 0..9)) {
        let table = problem(1, 30, 1);
        match Ols::new().fit(&format!("y ~ {}", pieces.concat()), &table) {
            Ok(fit) => prop_assert_eq!(AnyFit::from_json(&fit.to_json().unwrap()).unwrap().predict(&table).unwrap().len(), 30),
            Err(error) => prop_assert!(!error.to_string().is_empty()),
        }
    }

    #[test]
    fn no_file_panics(text in "(x,y\n)?[xy12.,,;\"\n\n\r -]{0,40}") {
        if let Ok(table) = Csv::from_reader("data", text.as_bytes()).and_then(|csv| Table::read(&csv)) {
            prop_assert!(table.rows().unwrap_or(0) <= text.split(['\n', '\r']).count());
        }
    }
}
