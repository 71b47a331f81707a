//! Nonlinear least squares.

use regress_stats::formula::{DesignSpec, Role, Workspace};
use regress_stats::models::Error;
use regress_stats::prelude::*;
use serde_json::Value;

use crate::compare::{
    EIGHT_DIGITS, cases, close, close_above, close_p_values, data, json, numbers, with_ends,
};
use crate::support::{assert_mentions, message, normal, table, warnings};

pub(crate) const ENZYME: &str = "rate ~ Vm * conc / (K + conc)";

/// The model of one of `curves.R`'s cases, with or without its start.
pub(crate) fn model_of(case: &Value, has_start: bool) -> Nls {
    let pairs = |key: &str| {
        case[key]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name, value.as_f64().unwrap()))
    };
    let model = case["weights"].as_str().into_iter().fold(Nls::new(), Nls::weights);
    let model = pairs("fixed").fold(model, |model, (name, value)| model.fix(name, value));
    pairs("start")
        .filter(|_| has_start)
        .fold(model, |model, (name, value)| model.start(name, value))
}

#[test]
fn fits_match_r_with_a_start_and_without() {
    for (case, has_start) in
        cases("nonlinear.json").iter().flat_map(|case| [(case, true), (case, false)])
    {
        let (formula, data) =
            (case["formula"].as_str().unwrap(), data(case["data"].as_str().unwrap()));
        let fit = model_of(case, has_start).fit(formula, &data).unwrap();
        assert_eq!((fit.search().is_none(), fit.warnings()), (has_start, &[][..]));
        let names: Vec<_> =
            case["name"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect();
        let check = |key: &str, found: Vec<f64>| {
            close(&format!("{formula}: {key}"), &found, &numbers(&case[key]), EIGHT_DIGITS)
        };
        let each = |fit: &Fit<Nonlinear>,
                    of: fn(&regress_stats::inference::Coefficient<'_>) -> f64| {
            names.iter().map(|name| of(&fit.coefficient(name).unwrap())).collect::<Vec<_>>()
        };
        let worst = check("estimate", each(&fit, |own| own.estimate()))
            .max(check("std_error", each(&fit, |own| own.std_error())));
        close_p_values(
            formula,
            &each(&fit, |own| own.p_value()),
            &numbers(&case["p_value"]),
            EIGHT_DIGITS,
        );
        let ours = json(&fit.report(Level::default()));
        for (key, expected) in case["statistics"].as_object().unwrap() {
            close(key, &numbers(&ours["statistics"][key]), &numbers(expected), 1e-10);
        }
        for (key, kind) in
            [("confidence", IntervalKind::Confidence), ("prediction", IntervalKind::Prediction)]
        {
            check(key, with_ends(&fit.predict_interval(&data, kind, 0.9).unwrap()[..3]));
        }
        let (profiles, all) =
            (fit.profile_intervals(&data, 0.95).unwrap(), fit.estimates().names());
        let profiles =
            names.iter().map(|name| profiles[all.iter().position(|own| own == name).unwrap()]);
        let of_profiles =
            check("profile", profiles.flat_map(|own| [own.lower, own.upper]).collect());
        println!("{formula}: {worst:.1e}, profiles {of_profiles:.1e}");
        check("leverage", fit.influence(&data).unwrap().leverage);
        check(
            "hc3",
            each(&fit.with_covariance(Covariance::Hc3, &data).unwrap(), |own| own.std_error()),
        );
    }
}

#[test]
fn puromycin_needs_no_start() {
    let fit = Nls::new().fit(ENZYME, &data("treated")).unwrap();
    close("estimates", fit.estimates().values(), &[212.683743, 0.0641212817], 2e-9);
    insta::assert_snapshot!(fit);
}

#[test]
fn a_curve_that_is_a_line_equals_least_squares() {
    let data = data("mixed");
    let line = Ols::new().weights("w").fit("y ~ x + z", &data).unwrap();
    let curve = Nls::new().weights("w").fit("y ~ c0 + c1 * x + c2 * z", &data).unwrap();
    close("estimates", curve.estimates().values(), line.estimates().values(), 1e-11);
    let (curve, line) = (AnyFit::from(curve), AnyFit::from(line));
    let tests = |fit: &AnyFit| {
        let all = fit.diagnose(&data).unwrap().tests;
        // White's test has a constant of its own, which a curve's derivatives may span.
        all.iter()
            .filter(|check| check.key != "white")
            .map(|check| check.p_value)
            .collect::<Vec<_>>()
    };
    close("checks", &tests(&curve), &tests(&line), EIGHT_DIGITS);
    let others = |fit: &AnyFit| {
        let clustered = fit.clone().with_covariance(Covariance::clustered(["c"]), &data).unwrap();
        let (effects, settings) = (fit.marginal_effects(&data).unwrap(), Resampling::seeded(3));
        [
            clustered.estimates().std_errors(),
            effects.estimates().values(),
            effects.estimates().std_errors(),
            &fit.influence(&data).unwrap().dfbetas[1].1,
            &fit.bootstrap(&data, 30, settings).unwrap().std_errors(),
            &[fit.cross_validate(&data, 4, settings).unwrap().loss()],
            &with_ends(&fit.predict_interval(&data, IntervalKind::Simultaneous, 0.9).unwrap()),
        ]
        .concat()
    };
    let expected = others(&line);
    close_above("the rest", &others(&curve), &expected, &vec![1e-3; expected.len()], EIGHT_DIGITS);
    assert_mentions(&message(curve.term_table(&data, AnovaType::I)), &["compare"]);
}

#[test]
fn derivatives_match_finite_differences() {
    let x: Vec<f64> = (0..300).map(|row| 0.1 + f64::from(row) / 500.0).collect();
    let of_one = "log log2 log10 log1p exp expm1 sqrt abs sin cos tan asin acos atan sinh cosh tanh asinh atanh as.numeric I";
    let others = [
        "(a * x)^b",
        "x^a * b^x / (a + b)^3",
        "(x - 9 * a)^2 + (x - 9 * b)^-3",
        "log(a * x, b + 2)",
        "pmin(a * x, b / 3) + pmax(b, x)",
        "ifelse(x < a / 2, a * b, -b * x)",
        "(9 * a * x) %% b",
        "b / (1 + exp(9999 * a * (x - 0.4001)))",
        "b / (1 + ((x > 0.3) / a)^b)",
    ];
    let curves =
        of_one.split(' ').map(|name| format!("b * {name}(a * x)")).chain(others.map(String::from));
    for text in curves {
        let formula = Formula::parse(&format!("~ {text}")).unwrap().interpreted(Role::Curve.into());
        let rows = table(&[("x", &x)]);
        let design = DesignSpec::learn(&formula, None, &rows).unwrap();
        let matrix =
            DesignMatrix::encode(&design, &rows, regress_stats::formula::Purpose::PredictMeans)
                .unwrap();
        let columns: Vec<_> = matrix.columns().iter().map(Vec::as_slice).collect();
        let at = |point: [f64; 2]| {
            let mut results = Vec::new();
            design.curve().unwrap().evaluate(
                &point,
                (&columns, x.len()),
                &mut Workspace::default(),
                &mut results,
            );
            results
        };
        let (point, step) = ([0.731_3, 0.612_7], 1e-6);
        for place in 0..2 {
            let [above, below] = [step, -step].map(|step| {
                at(std::array::from_fn(|own| point[own] + step * f64::from(own == place))).remove(2)
            });
            let expected: Vec<_> = above
                .iter()
                .zip(below)
                .map(|(above, below)| (above - below) / (2.0 * step))
                .collect();
            assert!(expected.iter().all(|slope| slope.is_finite()), "{text}");
            close_above(&text, &at(point)[place], &expected, &[1.0; 300], 1e-8);
        }
    }
}

#[test]
fn a_closure_agrees_with_the_expression_even_at_timestamps() {
    let random = &mut fastrand::Rng::with_seed(1);
    for origin in [0.0, 1.7e9] {
        let x: Vec<f64> = (-40..=40).map(|row| origin + f64::from(row)).collect();
        let y: Vec<f64> = x
            .iter()
            .map(|x| 5.0 * (-((x - origin) / 12.0).powi(2)).exp() + 0.1 * normal(random))
            .collect();
        let exact = Nls::new()
            .fit("y ~ a * exp(-((x - m) / s)^2)", &table(&[("x", &x), ("y", &y)]))
            .unwrap();
        let model =
            Nls::with_function([("a", 3.0), ("m", origin + 4.0), ("s", 9.0)], |&[a, m, s], row| {
                a * (-((row[0] - m) / s).powi(2)).exp()
            });
        let fit = model.fit_columns(&[&x], &y).unwrap();
        close_above(
            "estimates",
            fit.estimates().values(),
            exact.estimates().values(),
            &[1.0; 3],
            EIGHT_DIGITS,
        );
        close("errors", fit.estimates().std_errors(), exact.estimates().std_errors(), 1e-7);
        close(
            "predictions",
            &with_ends(&fit.predict_columns(&[&x[30..33]]).unwrap()),
            &with_ends(&exact.predict(&table(&[("x", &x[30..33])])).unwrap()),
            1e-7,
        );
        assert_mentions(&message(fit.to_json()), &["closure"]);
    }
}

#[test]
fn a_bound_that_binds_equals_fixing_the_parameter_there() {
    let data = data("treated");
    let fixed = Nls::new().fix("K", 0.05).fit(ENZYME, &data).unwrap();
    for model in [Nls::new(), Nls::new().start("Vm", 10.0).start("K", 0.001)] {
        let bounded = model.bounds("K", 0.0, 0.05).fit(ENZYME, &data).unwrap();
        close("estimates", bounded.estimates().values(), fixed.estimates().values(), 1e-10);
        assert_eq!(bounded.warnings(), [Warning::AtBound { parameter: "K".into() }]);
        let profile = bounded.profile_intervals(&data, 0.95).unwrap()[1];
        assert!(
            bounded.estimates().std_errors()[1].is_nan()
                && profile.upper == 0.05
                && profile.lower < 0.045
        );
    }
    let loose = Nls::new()
        .bounds("Vm", 0.0, 1e3)
        .bounds("K", 0.0, f64::INFINITY)
        .fit(ENZYME, &data)
        .unwrap();
    close("loose", loose.estimates().values(), &[212.683743, 0.0641212817], 2e-9);
}

#[test]
fn nested_curves_get_an_f_test_and_others_none() {
    let (case, data) = (&cases("nonlinear_nested.json")[0], data("puromycin"));
    let fit = |model: Nls, formula: &str| AnyFit::from(model.fit(formula, &data).unwrap());
    let test =
        |small: AnyFit, large: AnyFit| Comparison::new(vec![small, large]).unwrap().tests()[0];
    let large = case["large"].as_str().unwrap();
    let separate = "rate ~ ifelse(state == 'treated', top, Vm) * conc / (K + conc)";
    for (small, large) in [
        (fit(Nls::new(), ENZYME), large),
        (fit(Nls::new().fix("d", 0.0), large), large),
        (fit(Nls::new(), ENZYME), separate),
    ] {
        let test = test(small, fit(Nls::new(), large)).unwrap();
        close(
            "F",
            &[test.statistic, test.p_value()],
            &[numbers(&case["statistic"])[0], numbers(&case["p_value"])[0]],
            EIGHT_DIGITS,
        );
    }
    assert!(
        test(fit(Nls::new(), ENZYME), fit(Nls::new(), "rate ~ Vm * conc^h / (K + conc^h)"))
            .is_some()
    );
    assert!(
        test(fit(Nls::new(), ENZYME), fit(Nls::new(), "rate ~ c + Vm * exp(-K * conc)")).is_none()
    );
}

#[test]
fn a_start_outside_the_domain_names_the_row_and_the_sub_expression() {
    let x: Vec<f64> =
        (0..9000).map(|row| if row == 6000 { 1.0 } else { 5.0 + f64::from(row % 7) }).collect();
    let data = table(&[("x", &x), ("y", &x)]);
    for (formula, start, words) in [
        ("y ~ a + 2 * log(x - c)", 2.0, ["`log(x - c)` is undefined", "row 6001"]),
        ("y ~ sqrt(a / (x - c)^2)", 1.0, ["`a / (x - c)^2` is infinite", "row 6001"]),
        ("y ~ a * sqrt(x - c)", 1.0, ["`sqrt(x - c)` has no finite derivative", "row 6001"]),
        ("y ~ a * exp(c * x)", 99.0, ["`exp(c * x)` is infinite", "row 4,"]),
    ] {
        assert_mentions(
            &message(Nls::new().start("a", 1.0).start("c", start).fit(formula, &data)),
            &words,
        );
    }
    assert_mentions(
        &message(Nls::new().fit("y ~ a * log(-1 - (c * x)^2)", &data)),
        &["log(-1", "row 1"],
    );
}

#[test]
fn parameters_that_the_data_cannot_tell_apart_are_named() {
    for (formula, expected) in [
        ("rate ~ a * b * conc / (K + conc)", &["a", "b"][..]),
        ("rate ~ top - a * exp(b - k * conc)", &["a", "b"]),
        ("rate ~ a * conc / (b + c * conc)", &["a", "b", "c"]),
        ("rate ~ a * conc + b * (state == 'untreated')", &["b"]),
    ] {
        match Nls::new().fit(formula, &data("treated")) {
            Err(Error::Unidentified { parameters, .. }) => assert_eq!(parameters, expected),
            other => panic!("{formula}: {other:?}"),
        }
    }
    // These data bend the other way, so the best such curve is the line that it tends to.
    let runaway = Nls::new()
        .bounds("k", 0.0, f64::INFINITY)
        .fit("weight ~ a * height / (k + height)", &datasets::women());
    assert!(matches!(runaway, Err(Error::Unidentified { .. } | Error::NoMinimum { .. })));
}

#[test]
fn a_minimum_at_a_corner_is_found() {
    // The row at 5 pulls the corner to itself from both sides.
    let (x, y) =
        ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], [1.1, 1.9, 3.0, 4.1, 6.0, 5.0, 4.9, 5.1]);
    let data = table(&[("x", &x), ("y", &y)]);
    let expected = Ols::new().fit("y ~ pmin(x, 5)", &data).unwrap().residual_variation().squares;
    for (formula, c) in [
        ("y ~ a + b * pmin(x, c)", 3.5),
        ("y ~ pmin(a + b * x, c)", 4.5),
        ("y ~ ifelse(x < c, a + b * x, a + b * c)", 6.5),
    ] {
        for model in [Nls::new(), Nls::new().start("a", 0.0).start("b", 1.0).start("c", c)] {
            let fit =
                model.fit(formula, &data).unwrap_or_else(|error| panic!("{formula}: {error}"));
            close(formula, &[fit.residual_variation().squares], &[expected], 1e-9);
            assert_eq!(fit.warnings(), []);
        }
    }
}

#[test]
fn mistakes_and_degenerate_inputs_are_refused_in_plain_words() {
    let treated = data("treated");
    for (model, formula, words) in [
        (Nls::new(), "rate ~ conc", "no parameter"),
        (Nls::new(), "rate ~ a * cnc / (K + cnc)", "did you mean `conc`"),
        (Nls::new(), "rate ~ a * conc + State", "could be a parameter, or the column `state`"),
        (Nls::new(), "rate ~ a * state", "holds text"),
        (Nls::new(), "rate ~ max(a * conc)", "pmin or pmax"),
        (Nls::new(), "factor(conc) ~ a * rate", "categories"),
        (Nls::new().start("k", 1.0), ENZYME, "did you mean `K`"),
        (Nls::new().start("K", f64::NAN), ENZYME, "not a finite number"),
        (Nls::new().bounds("K", 2.0, 1.0), ENZYME, "lower bound above"),
        (Nls::new().start("K", 5.0).bounds("K", 0.0, 1.0), ENZYME, "outside its bounds"),
        (Nls::new().fix("K", 1.0).fix("Vm", 1.0), ENZYME, "nothing to estimate"),
    ] {
        assert_mentions(&message(model.fit(formula, &treated)), &[words]);
    }
    assert!(Nls::new().fit("RATE ~ Vm * Conc / (K + Conc)", &treated).is_ok());

    let fit =
        |x: &[f64], y: &[f64]| Nls::new().fit("y ~ a * exp(-k * x)", &table(&[("x", x), ("y", y)]));
    assert!(fit(&[], &[]).is_err() && fit(&[1.0], &[2.0]).is_err());
    for value in [0.0, 3.0, f64::NAN, f64::INFINITY, f64::MAX] {
        assert!(fit(&[value; 4], &[4.0, 3.0, 2.0, 1.5]).is_err(), "x = {value}");
    }
    for value in [0.0, f64::NAN, f64::INFINITY, f64::MAX] {
        assert!(fit(&[1.0, 2.0, 3.0, 4.0], &[value; 4]).is_err(), "y = {value}");
    }
    assert_mentions(&warnings(&fit(&[1.0, 2.0], &[4.0, 2.0]).unwrap())[0], &["every row"]);
    let flat = fit(&[1.0, 2.0, 3.0], &[4.0; 3]).unwrap();
    close_above("flat", flat.estimates().values(), &[4.0, 0.0], &[1.0; 2], 1e-14);
    assert_eq!(flat.warnings(), [Warning::ExactFit]);
}
