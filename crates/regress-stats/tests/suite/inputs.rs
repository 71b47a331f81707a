//! Slices, matrices and tables.

use regress_stats::models::Error;
use regress_stats::prelude::*;

use crate::support::{assert_mentions, message, normals, table};

#[test]
fn every_kind_of_matrix_in_either_order_gives_the_bits_of_slices() {
    let (rows, mut random) = (3000, fastrand::Rng::with_seed(1));
    let columns = [(); 3].map(|()| normals(&mut random, rows));
    let y = normals(&mut random, rows);
    let entry = |row: usize, column: usize| columns[column][row];
    let results = |fit: Result<Fit<Linear>, Error>| fit.unwrap().to_json().unwrap();
    let expected = results(Ols::new().fit_columns(&[&columns[0], &columns[1], &columns[2]], &y));

    let by_rows = ndarray::Array2::from_shape_fn((rows, 3), |(row, column)| entry(row, column));
    let by_columns = ndarray::Array2::from_shape_fn((3, rows), |(column, row)| entry(row, column));
    let faer_by_rows = faer::Mat::from_fn(3, rows, |column, row| entry(row, column));
    let ols = Ols::new();
    let found = [
        ols.fit_matrix(&RowMajor::new(by_rows.as_slice().unwrap(), 3).unwrap(), &y),
        ols.fit_matrix(&by_rows, &y),
        ols.fit_matrix(&by_columns.t(), &y),
        ols.fit_matrix(&nalgebra::DMatrix::from_fn(rows, 3, entry), &y),
        ols.fit_matrix(&faer::Mat::from_fn(rows, 3, entry), &y),
        ols.fit_matrix(&faer_by_rows.transpose(), &y),
    ];
    found.into_iter().for_each(|fit| assert_eq!(results(fit), expected));
}

#[test]
fn shapes_that_do_not_agree_are_errors() {
    let (three, two) = ([1.0, 2.0, 4.0], [1.0, 2.0]);
    assert_mentions(
        &message(Ols::new().fit_columns(&[&three, &two], &three)),
        &["x2", "2 rows", "3"],
    );
    assert_mentions(&message(Ols::new().fit_columns(&[&three], &two)), &["`y`", "2 rows"]);
    assert!(RowMajor::new(&three, 2).is_err() && RowMajor::new(&three, 0).is_err());
    assert!(table(&[("x", &three)]).with("x", three).is_err());

    let fit = Ols::new().fit_columns(&[&three], &[1.0, 3.0, 4.0]).unwrap();
    assert!(fit.predict_columns(&[]).is_err() && fit.predict_columns(&[&two, &two]).is_err());
    assert_eq!(fit.predict_columns(&[&two]).unwrap().len(), 2);
}

#[test]
fn no_slices_fit_the_mean() {
    assert_eq!(
        Ols::new().fit_columns(&[], &[1.0, 2.0, f64::NAN, 6.0]).unwrap().estimates().values(),
        [3.0]
    );
}

#[test]
fn bad_weights_are_refused_at_their_row() {
    let data = |w: [f64; 3]| table(&[("w", &w), ("y", &[1.0, 2.0, 4.0])]);
    assert_mentions(
        &message(Ols::new().weights("w").fit("y ~ 1", &data([1.0, -2.0, 1.0]))),
        &["`w`", "row 2", "negative"],
    );
    assert_mentions(
        &message(Ols::new().frequencies("w").fit("y ~ 1", &data([1.0, 2.0, 0.5]))),
        &["`w`", "row 3", "weights"],
    );
    assert_mentions(
        &message(Ols::new().weights("ww").fit("y ~ 1", &data([1.0; 3]))),
        &["`ww`", "`w`"],
    );
}

#[test]
fn levels_outside_zero_to_one_are_errors() {
    let fit = Ols::new().fit("weight ~ height", &datasets::women()).unwrap();
    for level in [0.0, 1.0, 95.0, f64::NAN] {
        assert!(
            fit.coefficient("height").unwrap().interval(level).is_err()
                && fit.critical_t(level).is_err()
        );
    }
}

#[test]
fn degenerate_correlations_are_exact_or_undefined() {
    let x = [1_735_000_000.0, 1_735_000_001.0, 1_735_000_003.0, 1_735_000_007.0];
    let line = Correlations::of_slices(&x, &x.map(|x| 5.0 - 3.0 * x)).unwrap();
    assert_eq!((line.r(), line.slope_y_on_x(), line.sxx()), (-1.0, -3.0, 28.75));
    assert!(Correlations::of_slices(&x, &[0.3, 0.3, 0.1 + 0.2, 0.3]).unwrap().r().is_nan());
    assert!(Correlations::of_slices(&x[..2], &[1.0, 2.0]).unwrap().test().p_value().is_nan());
    assert!(Correlations::of_slices(&[], &[]).is_err());
}

#[test]
fn correlations_with_frequencies_equal_those_of_repeated_rows() {
    let counted = table(&[
        ("x", &[1.0, 2.0, 4.0, 9.0]),
        ("y", &[2.0, 1.0, 5.0, 9.0]),
        ("n", &[2.0, 1.0, 2.0, 0.0]),
    ]);
    let pair = Correlations::with_frequencies(&counted, &[], "n").unwrap().pair("x", "y").unwrap();
    let repeated =
        Correlations::of_slices(&[1.0, 1.0, 2.0, 4.0, 4.0], &[2.0, 2.0, 1.0, 5.0, 5.0]).unwrap();
    let results = |pair: regress_stats::inference::Correlation| {
        [pair.r(), pair.covariance(), pair.test().p_value()]
    };
    crate::compare::close("pair", &results(pair), &results(repeated), 1e-14);
}
