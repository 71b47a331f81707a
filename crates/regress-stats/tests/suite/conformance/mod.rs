//! The rules that every model obeys. A new model joins as a [`Subject`].

mod subjects;

use std::fmt::Write;

use regress_stats::models::Fitted;
use regress_stats::prelude::*;

use crate::compare::{close, close_above, json, numbers, with_ends};
use crate::support::{Rebatched, csv, normal, table};

/// Different routes to one answer agree to this.
const TOLERANCE: f64 = 1e-10;

/// Has dense, sparse and learned columns.
const FORMULA: &str = "y ~ x + poly(z, 2) + g * scale(x) - scale(x)";

/// Enough rows for several segments, so that threads and merges come into play.
const MANY_ROWS: usize = 170_001;

/// A model, and a way to draw responses that it suits.
trait Subject {
    type Model: Model<Fitted: Clone + Send + Sync> + Send + Sync;

    /// The coefficient of `x` that is 0.5.
    const SLOPE: &str = "x";

    /// The number of coefficients that each column has.
    const EQUATIONS: usize = 1;

    fn model() -> Self::Model;

    fn weighted() -> Self::Model {
        Self::model().weights("count")
    }

    /// The nearest formula that the model takes.
    fn formula(formula: &str) -> String {
        formula.to_owned()
    }

    /// What the linear predictor has beside its line.
    fn bend(_x: f64) -> f64 {
        0.0
    }

    /// A response whose linear predictor is given.
    fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64;
}

type FitOf<S> = Fit<<<S as Subject>::Model as Model>::Fitted>;

#[derive(Clone, Copy)]
struct Row {
    x: f64,
    z: f64,
    g: &'static str,
    count: f64,
    y: f64,
}

fn rows<S: Subject>(count: usize, seed: u64) -> Vec<Row> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut row = |_| {
        // Multiples of 1/64 can be shifted far without rounding.
        let (x, z, level) =
            ((normal(&mut random) * 64.0).round() / 64.0, normal(&mut random), random.usize(..7));
        let y = S::draw(0.3 + 0.5 * x - 0.25 * z + S::bend(x), &mut random);
        Row {
            x,
            z,
            g: ["a", "b", "c", "d", "e", "f", "g"][level],
            count: f64::from(random.u8(..4)),
            y,
        }
    };
    (0..count).map(&mut row).collect()
}

fn table_of(rows: &[Row]) -> Table {
    let column = |value: fn(&Row) -> f64| rows.iter().map(value).collect::<Vec<_>>();
    let numbers = [
        ("x", column(|row| row.x)),
        ("z", column(|row| row.z)),
        ("count", column(|row| row.count)),
        ("y", column(|row| row.y)),
    ];
    let table = table(&numbers.each_ref().map(|(name, values)| (*name, &values[..])));
    table.with("g", rows.iter().map(|row| row.g)).unwrap()
}

fn changed(rows: &[Row], change: impl Fn(Row) -> Row) -> Table {
    table_of(&rows.iter().copied().map(change).collect::<Vec<_>>())
}

/// Every result at full precision.
fn results<T: Fitted>(fit: &Fit<T>) -> String {
    Format::Json.render(&fit.report(Level::default()))
}

fn predictions<T: Fitted>(fit: &Fit<T>, data: &impl Source) -> Vec<f64> {
    let predictions = fit.predict(data).unwrap();
    let parts = (0..predictions.len()).flat_map(|row| predictions.probabilities(row));
    with_ends(predictions.iter().chain(parts))
}

#[track_caller]
fn assert_same_estimates<T: Fitted>(a: &Fit<T>, b: &Fit<T>) {
    let (a, b) = (a.estimates(), b.estimates());
    close_above("estimates", a.values(), b.values(), b.std_errors(), TOLERANCE);
    close("standard errors", a.std_errors(), b.std_errors(), TOLERANCE);
}

fn streamed_equals_in_memory<S: Subject>() {
    for count in [90 * S::EQUATIONS.pow(2), MANY_ROWS] {
        let mut rows = rows::<S>(count, 1);
        rows.iter_mut().step_by(41).for_each(|row| row.z = f64::NAN);
        let mut text = "x,z,count,y,g\n".to_owned();
        rows.iter().for_each(|row| {
            writeln!(text, "{},{},{},{},{}", row.x, row.z, row.count, row.y, row.g).unwrap()
        });
        let table = table_of(&rows);
        for model in [S::model(), S::weighted()] {
            let expected = results(&model.fit(&S::formula(FORMULA), &table).unwrap());
            assert_eq!(results(&model.fit(&S::formula(FORMULA), &csv(&text)).unwrap()), expected);
            for size in [7, 30_000] {
                assert_eq!(
                    results(&model.fit(&S::formula(FORMULA), &Rebatched(&table, size)).unwrap()),
                    expected
                );
            }
        }
    }
}

fn one_thread_equals_many<S: Subject>() {
    let table = table_of(&rows::<S>(2 * MANY_ROWS, 2));
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| results(&S::model().fit(&S::formula(FORMULA), &table).unwrap()))
    };
    let alone = on(1);
    assert_eq!((on(2), on(7)), (alone.clone(), alone));
}

fn a_saved_model_gives_the_same_bits<S: Subject>()
where
    FitOf<S>: Saved,
{
    let (table, new) = (table_of(&rows::<S>(300, 3)), table_of(&rows::<S>(20, 4)));
    let fit = S::weighted().fit(&S::formula(FORMULA), &table).unwrap();
    let loaded = FitOf::<S>::from_json(&fit.to_json().unwrap()).unwrap();
    assert_eq!(loaded.to_json().unwrap(), fit.to_json().unwrap());
    assert_eq!(results(&loaded), results(&fit));
    let rows =
        |fit: &FitOf<S>| format!("{:?}", (fit.predict(&new).ok(), fit.residuals(&table).ok()));
    assert_eq!(rows(&loaded), rows(&fit));
    let kind = <S::Model as Model>::Fitted::KIND;
    assert_eq!(fit.predict(&new).is_ok(), kind != "polychoric");
    assert_eq!(
        fit.residuals(&table).is_ok(),
        !["polychoric", "multivariate-linear"].contains(&kind)
    );
}

fn one_row_equals_that_row_in_a_batch<S: Subject>() {
    let fit = S::model()
        .fit(
            &S::formula("y ~ I(x - mean(x)) + poly(z, 3) + g:scale(exp(x))"),
            &table_of(&rows::<S>(400, 5)),
        )
        .unwrap();
    let new = rows::<S>(30, 6);
    let together = fit.predict(&table_of(&new)).unwrap();
    for (place, row) in new.chunks(1).enumerate() {
        let alone = fit.predict(&table_of(row)).unwrap();
        // A model without intervals has NaN for them, which equals nothing.
        assert_eq!(
            format!("{:?}", (alone[0], alone.probabilities(0))),
            format!("{:?}", (together[place], together.probabilities(place)))
        );
    }
}

fn frequencies_equal_repeated_rows<S: Subject>() {
    let rows = rows::<S>(300, 7);
    let repeated: Vec<_> = rows.iter().flat_map(|&row| vec![row; row.count as usize]).collect();
    let counted =
        S::model().frequencies("count").fit(&S::formula(FORMULA), &table_of(&rows)).unwrap();
    let written_out = S::model().fit(&S::formula(FORMULA), &table_of(&repeated)).unwrap();
    assert_eq!(counted.observations(), repeated.len());
    assert_same_estimates(&counted, &written_out);
    let statistics = |fit: &FitOf<S>| {
        let report = json(&fit.report(Level::default()));
        let statistics = report["statistics"]
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| *key != "iterations");
        statistics.flat_map(|(_, value)| numbers(value)).collect::<Vec<_>>()
    };
    close("statistics", &statistics(&counted), &statistics(&written_out), TOLERANCE);
}

fn zero_weights_and_missing_values_equal_deleted_rows<S: Subject>() {
    let mut rows = rows::<S>(400, 8);
    // The rows to go are wild, and have a level of their own.
    rows.iter_mut().filter(|row| row.count == 0.0).for_each(|row| (row.x, row.g) = (1e30, "0"));
    let kept: Vec<_> = rows.iter().copied().filter(|row| row.count > 0.0).collect();
    let incomplete =
        changed(
            &rows,
            |row| if row.count == 0.0 { Row { count: 1.0, z: f64::NAN, ..row } } else { row },
        );
    let fit = |table: &Table| S::weighted().fit(&S::formula(FORMULA), table).unwrap();
    let deleted = fit(&table_of(&kept));
    for other in [fit(&table_of(&rows)), fit(&incomplete)] {
        assert_eq!(other.observations(), deleted.observations());
        assert_same_estimates(&other, &deleted);
    }
}

fn units_change_no_test<S: Subject>() {
    for count in [200, 20_000] {
        let rows = rows::<S>(count, 9);
        let statistics = |scale: f64| {
            let table = changed(&rows, |row| Row { x: row.x * scale, z: row.z / scale, ..row });
            let fit =
                S::model().fit(&S::formula("y ~ x * g + z + I(z^2) + I(2 * x)"), &table).unwrap();
            let columns = fit.coefficients().filter(|coefficient| coefficient.name() != "theta");
            columns.map(|coefficient| coefficient.statistic()).collect::<Vec<_>>()
        };
        let plain = statistics(1.0);
        assert_eq!(plain.iter().filter(|statistic| statistic.is_nan()).count(), S::EQUATIONS);
        for scale in [1e-9, 1e9] {
            close_above(
                "statistics",
                &statistics(scale),
                &plain,
                &vec![1.0; plain.len()],
                TOLERANCE,
            );
        }
    }
}

fn a_shift_changes_no_prediction<S: Subject>() {
    for count in [200, 20_000] {
        let rows = rows::<S>(count, 10);
        for formula in
            ["y ~ x + z", "y ~ x * g", "y ~ 0 + g + x", "y ~ x * z + I(x^2)", "y ~ poly(x, 3)"]
        {
            let at = |origin: f64| {
                let shifted = |rows| changed(rows, |row| Row { x: row.x + origin, ..row });
                predictions(
                    &S::model().fit(&S::formula(formula), &shifted(&rows)).unwrap(),
                    &shifted(&rows[..20]),
                )
            };
            for origin in [2020.0, 1_735_000_000.0] {
                close_above(
                    &format!("{formula} at {origin}"),
                    &at(origin),
                    &at(0.0),
                    &[1.0; 300],
                    TOLERANCE,
                );
            }
        }
    }
}

fn intervals_cover_the_truth<S: Subject>() {
    const RUNS: u64 = 1000;
    let covers = |&seed: &u64| {
        let fit = S::model()
            .fit(&S::formula("y ~ x + z"), &table_of(&rows::<S>(150, 100 + seed)))
            .unwrap();
        fit.coefficient(S::SLOPE).unwrap().interval(0.95).unwrap().contains(0.5)
    };
    // Three standard deviations of the count are 21.
    let covered = (0..RUNS).filter(covers).count();
    assert!((929..=971).contains(&covered), "{covered} of {RUNS}");
}

fn degenerate_inputs_give_an_error_or_a_finite_answer<S: Subject>() {
    let rows = rows::<S>(60, 11);
    let fit = |table: &Table| S::model().fit(&S::formula("y ~ x + z"), table);
    let first = |count: usize| fit(&table_of(&rows[..count]));
    assert!(first(0).is_err() && first(1).is_err() && first(2).is_err());
    assert!(fit(&Table::new()).is_err());
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX] {
        assert!(fit(&changed(&rows, |row| Row { x: value, ..row })).is_err(), "x = {value}");
        assert!(fit(&changed(&rows, |row| Row { y: value, ..row })).is_err(), "y = {value}");
    }
    for value in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(
            S::weighted()
                .fit(&S::formula("y ~ x"), &changed(&rows, |row| Row { count: value, ..row }))
                .is_err()
        );
    }

    let without_x = S::model().fit(&S::formula("y ~ z"), &table_of(&rows)).unwrap();
    for value in [0.0, 0.1, 1e15] {
        let constant = fit(&changed(&rows, |row| Row { x: value, ..row })).unwrap();
        let (of_x, others): (Vec<_>, Vec<_>) = constant
            .coefficients()
            .partition(|coefficient| coefficient.name().rsplit(':').next() == Some("x"));
        assert!(
            of_x.len() == S::EQUATIONS && of_x.iter().all(|coefficient| coefficient.is_aliased())
        );
        let found: Vec<_> = others.iter().map(|coefficient| coefficient.estimate()).collect();
        close("constant x", &found, without_x.estimates().values(), TOLERANCE);
    }
    let plain = fit(&table_of(&rows)).unwrap().coefficient(S::SLOPE).unwrap().statistic();
    for scale in [5e-324, 1e-200, 1e-160, 1e-110, 1e110, 1e160, 1e300] {
        if let Ok(scaled) = fit(&changed(&rows, |row| Row { x: row.x * scale, ..row })) {
            close(
                &format!("x times {scale:e}"),
                &[scaled.coefficient(S::SLOPE).unwrap().statistic()],
                &[plain],
                TOLERANCE,
            );
        }
    }
}
