//! Checks of assumptions: their statistics against car and lmtest, and what they raise.

use fastrand::Rng;
use regress_stats::models::Error;
use regress_stats::prelude::*;

use crate::compare::{EIGHT_DIGITS, close, close_above, close_p_values, data, numbers};
use crate::inference::fitted_cases;
use crate::support::{assert_mentions, csv, logistic, normal, normals, poisson, table};

fn codes<M: Model>(model: &M, formula: &str, data: &Table) -> Vec<&'static str>
where
    AnyFit: From<Fit<M::Fitted>>,
{
    let findings = AnyFit::from(model.fit(formula, data).unwrap()).checks(data).unwrap();
    findings.iter().map(|finding| finding.code).collect()
}

/// Two normal predictors, and a response drawn from the first one and the linear predictor.
fn simulate(rows: usize, seed: u64, mut draw: impl FnMut(f64, f64, &mut Rng) -> f64) -> Table {
    let random = &mut Rng::with_seed(seed);
    let (x, z) = (normals(random, rows), normals(random, rows));
    let y: Vec<_> =
        x.iter().zip(&z).map(|(&x, z)| draw(x, 0.5 + 0.5 * x - 0.3 * z, random)).collect();
    table(&[("x", &x), ("z", &z), ("y", &y)])
}

#[test]
fn tests_match_lmtest_and_base_r() {
    for (case, fit, table) in fitted_cases() {
        let diagnosis = fit.diagnose_up_to_lag(&table, 3).unwrap();
        for (key, expected) in case["checks"].as_object().into_iter().flatten() {
            let (what, expected) = (format!("{}: {key}", fit.formula()), numbers(expected));
            let check = diagnosis.check(key).expect(&what);
            close(&what, &[check.statistic], &expected[..1], EIGHT_DIGITS);
            if !expected[1].is_nan() {
                close_p_values(&what, &[check.p_value], &expected[1..], EIGHT_DIGITS);
            }
        }
        let collinearity = diagnosis.collinearity.unwrap();
        for (key, found) in [
            ("gvif", collinearity.terms.iter().map(|term| term.gvif).collect()),
            ("condition_indices", collinearity.condition_indices),
            ("auc", diagnosis.calibration.iter().map(|calibration| calibration.auc).collect()),
        ] {
            if !case[key].is_null() {
                close(
                    &format!("{}: {key}", fit.formula()),
                    &found,
                    &numbers(&case[key]),
                    EIGHT_DIGITS,
                );
            }
        }
    }
}

#[test]
fn influence_matches_base_r() {
    for (case, fit, table) in fitted_cases() {
        let rows = fit.influence(&table).unwrap();
        for (key, found) in [
            ("leverage", &rows.leverage),
            ("standardized", &rows.standardized),
            ("studentized", &rows.studentized),
            ("cooks_distance", &rows.cooks_distance),
            ("dffits", &rows.dffits),
            ("dfbetas", &rows.dfbetas[1].1),
        ] {
            let (what, expected) =
                (format!("{} {}: {key}", case["model"], fit.formula()), &case["influence"][key]);
            if !expected.is_null() {
                close_above(&what, &found[..8], &numbers(expected), &[1e-4; 8], EIGHT_DIGITS);
            }
        }
    }
}

#[test]
fn rows_are_named_by_the_lines_of_their_file() {
    let file = csv("x,note,y\n1,,1.1\n\n2,\"two\nlines\",1.9\n3,,\n4,,4.2\n5,,4.9\n6,,9\n");
    let rows = Ols::new().fit("y ~ x", &file).unwrap().influence(&file).unwrap();
    assert_eq!((rows.rows, rows.lines), (vec![0, 1, 3, 4, 5], vec![2, 4, 7, 8, 9]));
}

#[test]
fn the_cubic_of_women_is_flagged() {
    let women = datasets::women();
    let diagnosis =
        Ols::new().fit("weight ~ height + I(height^3)", &women).unwrap().diagnose(&women).unwrap();
    let check = diagnosis.check("durbin_watson").unwrap();
    let found = [check.statistic, check.p_value, diagnosis.influential.cooks_distance[0]];
    close("women", &found, &[1.2370, 0.009_621_9, 1.2726], 5e-5);
    assert_eq!(women.numbers("height").unwrap()[diagnosis.influential.rows[0]], 72.0);
    let codes: Vec<_> = diagnosis.findings.iter().map(|finding| finding.code).collect();
    assert_mentions(&codes.join(" "), &["autocorrelation", "influential"]);
}

#[test]
fn each_of_anscombes_sets_gets_its_own_finding() {
    let of_set = |set: u8| codes(&Ols::new(), &format!("y{set} ~ x{set}"), &data("anscombe"));
    assert_eq!(of_set(1), [""; 0]);
    assert_eq!([2, 3, 4].map(|set| of_set(set)[0]), ["curvature", "outlier", "leverage"]);
}

#[test]
fn rows_sorted_by_the_response_get_a_note_in_place_of_autocorrelation() {
    assert_eq!(codes(&Ols::new(), "child ~ parent", &datasets::galton()), ["sorted_by_response"]);
}

#[test]
fn healthy_data_are_flagged_in_at_most_one_fit_in_ten() {
    for (rows, fits) in [(50, 1000), (1000, 100), (1_000_000, 3)] {
        let flagged = |name: &str, codes: &dyn Fn(u64) -> Vec<&'static str>| {
            let found: Vec<_> = (0..fits).map(codes).filter(|codes| !codes.is_empty()).collect();
            println!("{name}, {rows} rows: {} of {fits} flagged", found.len());
            assert!(10 * found.len() as u64 <= fits, "{name}, {rows} rows: {found:?}");
        };
        flagged("linear", &|seed| {
            codes(
                &Ols::new(),
                "y ~ .",
                &simulate(rows, seed, |_, mean, random| mean + normal(random)),
            )
        });
        flagged("logit", &|seed| {
            codes(
                &Glm::logit(),
                "y ~ .",
                &simulate(rows, seed, |_, odds, random| f64::from(logistic(random) < odds)),
            )
        });
        flagged("Poisson", &|seed| {
            codes(
                &Glm::poisson(),
                "y ~ .",
                &simulate(rows, seed, |_, log, random| poisson(log.exp(), random)),
            )
        });
    }
}

#[test]
fn small_levels_are_not_taken_for_unequal_variance() {
    let is_flagged = |sizes: &[usize], seed: u64, slope: f64| {
        let levels = (0..200).flat_map(|level| vec![level as f64; sizes[level % sizes.len()]]);
        let (levels, random): (Vec<_>, _) = (levels.collect(), &mut Rng::with_seed(seed));
        let y: Vec<_> = levels.iter().map(|level| (slope * level).exp() * normal(random)).collect();
        codes(&Ols::new(), "y ~ factor(g)", &table(&[("g", &levels), ("y", &y)]))
            .contains(&"unequal_variance")
    };
    for sizes in [&[2][..], &[3], &[5], &[1, 1, 2, 2, 12]] {
        let count = (0..30).filter(|&seed| is_flagged(sizes, seed, 0.0)).count();
        assert!(count <= 3, "{sizes:?}: {count}");
    }
    assert!(is_flagged(&[10], 1, 0.01));
}

#[test]
fn a_significant_departure_that_is_too_small_to_matter_raises_nothing() {
    let slight =
        |x: f64, mean, random: &mut Rng| mean + 0.02 * x * x + (0.02 * x).exp() * normal(random);
    let table = simulate(300_000, 1, slight);
    let diagnosis = Ols::new().fit("y ~ .", &table).unwrap().diagnose(&table).unwrap();
    assert!(
        ["reset", "breusch_pagan"].iter().all(|key| diagnosis.check(key).unwrap().p_value < 1e-6)
    );
    assert!(diagnosis.findings.is_empty(), "{diagnosis}");
}

#[test]
fn each_large_departure_is_named() {
    let linear = |draw: &mut dyn FnMut(f64, f64, &mut Rng) -> f64| {
        codes(&Ols::new(), "y ~ .", &simulate(2000, 1, draw))
    };
    assert_eq!(linear(&mut |x, mean, random| mean + 0.3 * x * x + normal(random)), ["curvature"]);
    assert_eq!(
        linear(&mut |x, mean, random| mean + (0.2 * x).exp() * normal(random))[0],
        "unequal_variance"
    );
    assert_eq!(linear(&mut |_, mean, random| mean + random.f64().powi(3)), ["not_normal"]);
    let mut error = 0.0;
    let mut related = |_, mean, random: &mut Rng| {
        error = 0.4 * error + normal(random);
        mean + error
    };
    assert_eq!(linear(&mut related), ["autocorrelation"]);
    let healthy = simulate(2000, 1, |_, mean, random| mean + normal(random));
    let (x, z) = (healthy.numbers("x").unwrap(), healthy.numbers("z").unwrap());
    let twin: Vec<_> = x.iter().zip(z).map(|(x, z)| x + z / 10.0).collect();
    let twins = healthy.with("twin", twin).unwrap();
    assert_eq!(codes(&Ols::new(), "y ~ x + twin", &twins), ["collinearity"]);
    assert_eq!(codes(&Ols::new(), "y ~ z + x + I((x + 20)^2)", &twins), [""; 0]);

    assert_eq!(codes(&Glm::poisson(), "Days ~ Eth + Age", &data("quine"))[0], "overdispersion");
    let zeros =
        simulate(
            5000,
            1,
            |_, log, random| if random.f64() < 0.07 { 0.0 } else { poisson(log.exp(), random) },
        );
    assert_eq!(codes(&Glm::poisson(), "y ~ .", &zeros), ["excess_zeros"]);
}

#[test]
fn other_rows_than_the_fitted_ones_are_refused() {
    let [table, other] =
        [1, 2].map(|seed| simulate(30, seed, |_, mean, random| mean + normal(random)));
    let fit = Ols::new().fit("y ~ x", &table).unwrap();
    for error in [
        fit.checks(&other).err(),
        fit.influence(&other).err(),
        fit.marginal_effects(&other).err(),
        fit.bootstrap(&other, 100, Resampling::seeded(1)).err(),
        fit.with_covariance(Covariance::Hc0, &other).err(),
    ] {
        assert!(matches!(error, Some(Error::DifferentRows)), "{error:?}");
    }
}

/// Tiny, tied, exact and aliased data give a result or an error from every model, and never a panic.
#[test]
fn degenerate_fits_are_survived() {
    let (random, mut answered) = (&mut Rng::with_seed(3), 0);
    for _ in 0..60 {
        let (rows, levels) = (random.usize(1..9), random.u8(1..5));
        let mut column = || (0..rows).map(|_| f64::from(random.u8(..levels))).collect::<Vec<_>>();
        let table = table(&[("x", &column()), ("g", &column()), ("y", &column())]);
        let terms = ["1", "x", "0 + x", "x + I(2 * x)", "x * factor(g)", "0 + factor(g)"];
        let terms = terms[random.usize(..terms.len())];
        let formula = |response: &str| format!("{response} ~ {terms}");
        let fits: [Result<AnyFit, _>; 9] = [
            Ols::new().fit(&formula("y"), &table).map(Into::into),
            MultivariateOls::new().fit(&formula("cbind(y, y * g)"), &table).map(Into::into),
            Glm::logit().fit(&formula("I(y > 0)"), &table).map(Into::into),
            Glm::negative_binomial().fit(&formula("y"), &table).map(Into::into),
            MaximumLikelihood::normal().fit(&formula("y"), &table).map(Into::into),
            Multinomial::new().fit(&formula("y"), &table).map(Into::into),
            Ordered::logit().fit(&formula("y"), &table).map(Into::into),
            MultivariateProbit::new().fit(&formula("cbind(y > 0, y %% 2)"), &table).map(Into::into),
            Polychoric::new().fit(&formula("y"), &table).map(Into::into),
        ];
        for fit in fits.into_iter().flatten() {
            let robust =
                |kind| fit.clone().with_covariance(kind, &table).map(|fit| fit.to_string());
            let settings = Resampling::seeded(1);
            let texts = [
                fit.checks(&table).map(|findings| format!("{findings:?}")),
                fit.diagnose(&table).map(|result| result.to_string()),
                fit.influence(&table).map(|result| format!("{:?}", result.table())),
                fit.term_table(&table, AnovaType::III).map(|result| result.to_string()),
                fit.marginal_effects(&table).map(|result| result.to_string()),
                fit.standardized(&table).map(|result| result.to_string()),
                fit.cross_validate(&table, 2, settings).map(|result| result.to_string()),
                Comparison::new(vec![fit.clone(), fit.clone()]).map(|result| result.to_string()),
                robust(Covariance::Hc3),
                robust(Covariance::NeweyWest(None)),
                robust(Covariance::clustered(["g", "x"])),
            ];
            assert!(texts[0].is_ok(), "{fit}{:?}", texts[0]);
            answered += texts.iter().flatten().count();
        }
    }
    assert!(answered > 1000, "{answered}");
}
