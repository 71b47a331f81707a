//! The usual curves with no starting values, in any units and from any origin.

use fastrand::Rng;
use regress_stats::prelude::*;

use crate::support::{normal, table};

/// A curve, and parameters for data that start at an origin, span a width and have a height. Each
/// comes with two more numbers between 0 and 1.
type Usual = (&'static str, fn([f64; 5]) -> Vec<(&'static str, f64)>);

/// Those that keep their form when x is shifted.
const SHIFTABLE: [Usual; 8] = [
    ("a / (1 + exp((m - x) / s))", |[o, w, h, u, v]| {
        vec![("a", h), ("m", o + w * (0.3 + 0.4 * u)), ("s", w * (0.03 + 0.1 * v))]
    }),
    ("a / (1 + exp(b - k * x))", |[o, w, h, u, v]| {
        vec![
            ("a", h),
            ("b", (o / w + 0.3 + 0.4 * u) * (8.0 + 20.0 * v)),
            ("k", (8.0 + 20.0 * v) / w),
        ]
    }),
    ("c + (d - c) / (1 + exp(-k * (x - m)))", |[o, w, h, u, v]| {
        vec![
            ("c", 3.0 * h),
            ("d", 2.0 * h),
            ("k", (10.0 + 20.0 * v) / w),
            ("m", o + w * (0.3 + 0.4 * u)),
        ]
    }),
    ("a * exp(-exp(-k * (x - m)))", |[o, w, h, u, v]| {
        vec![("a", h), ("k", (5.0 + 10.0 * v) / w), ("m", o + w * (0.2 + 0.3 * u))]
    }),
    ("a * exp(-(x - m)^2 / (2 * s^2))", |[o, w, h, u, v]| {
        vec![("a", h), ("m", o + w * (0.1 + 0.8 * u)), ("s", w * (0.03 + 0.15 * v))]
    }),
    ("c + a * exp(-0.5 * ((x - m) / s)^2)", |[o, w, h, u, v]| {
        vec![("c", 2.0 * h), ("a", -h), ("m", o + w * (0.1 + 0.8 * u)), ("s", w * (0.03 + 0.1 * v))]
    }),
    ("a * exp(-k * (x - min(x)))", |[_, w, h, u, _]| vec![("a", h), ("k", (1.0 + 9.0 * u) / w)]),
    ("c + a * sin(k * (x - m))", |[o, w, h, u, v]| {
        vec![("c", h), ("a", h), ("k", (5.0 + 20.0 * u) / w), ("m", o + v * w)]
    }),
];

const FROM_ZERO: [Usual; 10] = [
    ("a * exp(k * x)", |[_, w, h, u, _]| vec![("a", h / 9.0), ("k", (1.0 + 3.0 * u) / w)]),
    ("c + a * exp(-x / t)", |[_, w, h, u, v]| {
        vec![("c", h * v), ("a", -h), ("t", w * (0.1 + 0.3 * u))]
    }),
    ("a * (1 - exp(-exp(r) * x))", |[_, w, h, u, _]| {
        vec![("a", h), ("r", ((2.0 + 9.0 * u) / w).ln())]
    }),
    ("a * x^b", |[_, w, h, u, _]| vec![("a", h / w.powf(0.2 + 3.0 * u)), ("b", 0.2 + 3.0 * u)]),
    ("a * x / (k + x)", |[_, w, h, u, _]| vec![("a", h), ("k", w * (0.02 + 0.5 * u))]),
    ("a * exp(-b * exp(-k * x))", |[_, w, h, u, v]| {
        vec![("a", h), ("b", 2.0 + 20.0 * u), ("k", (6.0 + 9.0 * v) / w)]
    }),
    ("a / (1 + b * exp(-k * x))", |[_, w, h, u, v]| {
        vec![("a", h), ("b", 10.0 + 300.0 * u), ("k", (9.0 + 9.0 * v) / w)]
    }),
    ("c + (d - c) / (1 + (x / e)^b)", |[_, w, h, u, v]| {
        vec![("c", h / 5.0), ("d", h), ("e", w * (0.1 + 0.3 * u)), ("b", 2.0 + 3.0 * v)]
    }),
    ("a * x^n / (k^n + x^n)", |[_, w, h, u, v]| {
        vec![("a", h), ("n", 1.5 + 3.0 * v), ("k", w * (0.1 + 0.3 * u))]
    }),
    ("a * exp(-j * x) + b * exp(-k * x)", |[_, w, h, u, v]| {
        vec![("a", h), ("j", (15.0 + 10.0 * u) / w), ("b", h), ("k", (1.0 + v) / w)]
    }),
];

/// Whether a search does as well as a descent from the truth.
fn finds(
    (curve, parameters): Usual,
    is_shifted: bool,
    rows: usize,
    random: &mut Rng,
) -> Result<(), String> {
    let [width, height] = [(); 2].map(|()| 10_f64.powf(18.0 * random.f64() - 9.0));
    let origin = if is_shifted { width * [0.0, -0.5, 70.0, 1e4][random.usize(..4)] } else { 0.0 };
    let truth = parameters([origin, width, height, random.f64(), random.f64()]);
    let x: Vec<f64> = (0..rows).map(|row| origin + width * row as f64 / rows as f64).collect();
    let written = truth.iter().fold(
        format!(" {curve} ")
            .replace('(', "( ")
            .replace(')', " )")
            .replace('^', " ^ ")
            .replace('-', "- "),
        |text, (name, value)| text.replace(&format!(" {name} "), &format!(" ({value:e}) ")),
    );
    let means = DesignMatrix::new(&format!("~ 0 + I({written})"), &table(&[("x", &x)])).unwrap();
    let y: Vec<f64> =
        means.columns()[0].iter().map(|mean| mean + 0.03 * height * normal(random)).collect();
    let (data, formula) = (table(&[("x", &x), ("y", &y)]), format!("y ~ {curve}"));
    let started = truth.iter().fold(Nls::new(), |model, (name, value)| model.start(name, *value));
    let squares =
        |model: Nls| model.fit(&formula, &data).map(|fit| (fit.residual_variation().squares, fit));
    match (squares(Nls::new()), squares(started)) {
        (Ok((found, fit)), Ok((expected, _))) if found <= expected * (1.0 + 1e-8) => {
            let is_positive = |name| fit.coefficient(name).map_or(true, |own| own.estimate() > 0.0);
            is_positive("s").then_some(()).ok_or(format!("{curve}: a negative width"))
        }
        (found, expected) => {
            let [found, expected] = [found, expected]
                .map(|own| own.map(|own| own.0).map_err(|error| error.to_string()));
            Err(format!("{curve} at {truth:?}: {found:?}, expected {expected:?}"))
        }
    }
}

#[test]
fn the_usual_curves_need_no_start() {
    let random = &mut Rng::with_seed(1);
    let curves = SHIFTABLE
        .map(|curve| (curve, true))
        .into_iter()
        .chain(FROM_ZERO.map(|curve| (curve, false)));
    let runs = curves.flat_map(|curve| {
        [25, 30, 40, 60, 100, 200, 9000].into_iter().map(move |rows| (curve, rows))
    });
    let failures: Vec<_> = runs
        .filter_map(|((curve, is_shifted), rows)| finds(curve, is_shifted, rows, random).err())
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn growth_over_calendar_years_needs_no_start() {
    let (random, years) = (&mut Rng::with_seed(2), (1990..2024).map(f64::from).collect::<Vec<_>>());
    let y: Vec<f64> =
        years.iter().map(|year| 5.0 * (0.06 * (year - 1990.0)).exp() + normal(random)).collect();
    let data = table(&[("year", &years), ("y", &y)]);
    let [raw, centred] = ["year", "(year - 1990)"].map(|time| {
        let fit = Nls::new().fit(&format!("y ~ a * exp(k * {time})"), &data).unwrap();
        let rate = fit.coefficient("k").unwrap();
        [
            vec![rate.estimate(), rate.std_error()],
            crate::compare::with_ends(&fit.predict(&data).unwrap()),
        ]
        .concat()
    });
    crate::compare::close("years", &raw, &centred, 1e-10);
}

#[test]
fn a_search_repeats_with_its_seed_and_rescues_a_hopeless_start() {
    let data = crate::compare::data("treated");
    let fit = |model: Nls| model.fit("rate ~ a * (1 - exp(-k * conc))", &data).unwrap();
    assert_eq!(
        fit(Nls::new().seed(5)).to_json().unwrap(),
        fit(Nls::new().seed(5)).to_json().unwrap()
    );
    assert_eq!(fit(Nls::new().seed(5)).search().unwrap().seed, 5);
    let rescued = fit(Nls::new().start("a", 1.0).start("k", 1e6));
    assert_eq!(rescued.warnings(), [Warning::StartAbandoned]);
    crate::compare::close(
        "rescued",
        rescued.estimates().values(),
        fit(Nls::new()).estimates().values(),
        1e-10,
    );
}

#[test]
fn many_cycles_narrow_peaks_and_rare_groups_are_found_or_doubted() {
    for seed in 0..2 {
        let random = &mut Rng::with_seed(seed);
        let mut fit = |rows: u32, formula: &str, mean: &dyn Fn(f64) -> f64, noise: f64| {
            let x: Vec<f64> = (0..rows).map(f64::from).collect();
            let y: Vec<f64> = x.iter().map(|&x| mean(x) + noise * normal(random)).collect();
            Nls::new().fit(formula, &table(&[("x", &x), ("y", &y)])).unwrap()
        };
        let miss = |fit: &Fit<Nonlinear>, name, truth: f64| {
            (fit.coefficient(name).unwrap().estimate() / truth - 1.0).abs()
        };
        let wave = |x: f64| 10.0 + 2.0 * (std::f64::consts::TAU * x / 12.0 + 1.0).sin();
        assert!(
            miss(&fit(480, "y ~ c + a * sin(2 * pi * x / period + p)", &wave, 0.5), "period", 12.0)
                < 0.01
        );
        assert!(
            miss(
                &fit(180, "y ~ c + a * sin(w * x + p)", &wave, 0.5),
                "w",
                std::f64::consts::TAU / 12.0
            ) < 0.01
        );

        let (formula, peak) = ("y ~ c + a * exp(-(x - m)^2 / (2 * s^2))", |x: f64| {
            5.0 * (-(x - 1839.0).powi(2) / 18.0).exp()
        });
        assert!(miss(&fit(3000, formula, &peak, 1.0), "m", 1839.0) < 0.01);
        let lost = fit(20_000, formula, &peak, 1.0);
        assert!(miss(&lost, "m", 1839.0) < 0.01 || lost.warnings().contains(&Warning::FaintCurve));

        let rare =
            |x: f64| 10.0 * (-(0.3 + 1.2 * f64::from(x % 3331.0 == 5.0)) * (x % 97.0) / 10.0).exp();
        let formula = "y ~ a * exp(-(k + d * (x %% 3331 == 5)) * (x %% 97) / 10)";
        assert!(miss(&fit(20_000, formula, &rare, 0.1), "d", 1.2) < 0.2);
    }
}
