//! The user's own likelihood.

use regress_stats::models::Jet;
use regress_stats::prelude::*;

use crate::compare::{close, data};
use crate::support::{assert_mentions, message};

#[test]
fn normal_errors_give_least_squares_with_the_variance_rss_over_n() {
    for (data, formula) in [
        (datasets::women(), "weight ~ height + I(height^3)"),
        (data("prestige"), "income ~ education * type + offset(women)"),
    ] {
        let (fit, ols) = (
            MaximumLikelihood::normal().fit(formula, &data).unwrap(),
            Ols::new().fit(formula, &data).unwrap(),
        );
        let (rows, shrinkage) = (ols.observations() as f64, ols.sigma_ml() / ols.sigma());
        let sigma = (ols.residual_variation().squares / rows).sqrt();
        close(
            "estimates",
            fit.estimates().values(),
            &[ols.estimates().values(), &[sigma]].concat(),
            1e-11,
        );
        let errors: Vec<_> = ols
            .estimates()
            .std_errors()
            .iter()
            .map(|error| error * shrinkage)
            .chain([sigma / (2.0 * rows).sqrt()])
            .collect();
        close("errors", fit.estimates().std_errors(), &errors, 1e-9);
        close("aic", &[fit.likelihood().aic()], &[ols.likelihood().aic()], 1e-12);
    }
}

#[test]
fn a_written_out_density_equals_the_built_in_model() {
    let (quine, formula) = (data("quine"), "Days ~ Eth + Age");
    let counts = MaximumLikelihood::new(["log mean", "theta"], |y, [eta, theta]| {
        let coefficient = (theta + y).ln_gamma() - theta.ln_gamma() - Jet::from(y + 1.0).ln_gamma();
        coefficient + theta * theta.ln() + y * eta - (theta + y) * (theta + eta.exp()).ln()
    });
    let (own, built_in) = (
        counts.fit(formula, &quine).unwrap(),
        Glm::negative_binomial().fit(formula, &quine).unwrap(),
    );
    close("estimates", own.estimates().values(), built_in.estimates().values(), 1e-10);
    close("aic", &[own.likelihood().aic()], &[built_in.likelihood().unwrap().aic()], 1e-12);

    let (mroz, formula) = (data("mroz"), "I(lfp == 'yes') ~ k5 + age");
    let probit =
        MaximumLikelihood::new(["index"], |y, [eta]| ((2.0 * y - 1.0) * eta).ln_normal_cdf());
    let (own, built_in) =
        (probit.fit(formula, &mroz).unwrap(), Glm::probit().fit(formula, &mroz).unwrap());
    let ends = |intervals: Vec<regress_stats::inference::Interval>| {
        intervals.iter().flat_map(|ends| [ends.lower, ends.upper]).collect::<Vec<_>>()
    };
    close(
        "profiles",
        &ends(probit.profile_intervals(&own, &mroz, 0.9).unwrap()),
        &ends(built_in.profile_intervals(&mroz, 0.9).unwrap()),
        1e-10,
    );
}

/// Cauchy errors give distant rows a negative curvature, which the information must include.
#[test]
fn scores_and_information_match_finite_differences() {
    let trees = data("trees");
    let (x, y) = (trees.numbers("Girth").unwrap(), trees.numbers("Volume").unwrap());
    let cauchy = MaximumLikelihood::new(["centre", "scale"], |y, [centre, scale]| {
        -(scale * scale).sqrt().ln() - ((y - centre) / scale).powi(2).ln_1p()
    });
    let fit = cauchy.start(|mean, deviation| [mean, deviation]).fit_columns(&[x], y).unwrap();
    let (best, errors, covariance) =
        (fit.estimates().values(), fit.estimates().std_errors(), fit.estimates().covariance());
    let value = |moves: &[(usize, f64)]| {
        let mut at = best.to_vec();
        moves.iter().for_each(|&(place, steps)| at[place] += steps * STEP * errors[place]);
        x.iter()
            .zip(y)
            .map(|(x, y)| -at[2].ln() - ((y - at[0] - at[1] * x) / at[2]).powi(2).ln_1p())
            .sum::<f64>()
    };
    const STEP: f64 = 1e-4;
    for i in 0..3 {
        assert!(((value(&[(i, 1.0)]) - value(&[(i, -1.0)])) / (2.0 * STEP)).abs() < 1e-6);
        let second = |k: usize| {
            [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
                .map(|(a, b)| a * b * value(&[(i, a), (k, b)]))
                .iter()
                .sum::<f64>()
                / (4.0 * STEP * STEP)
        };
        for j in 0..3 {
            let product: f64 =
                (0..3).map(|k| -second(k) * covariance[k][j] / (errors[k] * errors[j])).sum();
            assert!((product - f64::from(i == j)).abs() < 1e-4, "({i}, {j}): {product}");
        }
    }
}

#[test]
fn likelihoods_without_a_maximum_are_errors() {
    let (x, y) = ([1.0, 2.0, 3.0, 4.0], [0.0, 0.0, 1.0, 1.0]);
    let logit = MaximumLikelihood::new(["eta"], |y, [eta]| -((1.0 - 2.0 * y) * eta).exp().ln_1p());
    assert_mentions(&message(logit.fit_columns(&[&x], &y)), &["keeps rising"]);
    let unused = MaximumLikelihood::new(["eta", "idle"], |y, [eta, _]| -(y - eta).powi(2));
    assert_mentions(&message(unused.fit_columns(&[&x], &y)), &["no strict maximum"]);
    let outside = MaximumLikelihood::new(["eta"], |_, [eta]| eta.ln());
    assert_mentions(&message(outside.fit_columns(&[&x], &y)), &["starting values"]);
    assert!(MaximumLikelihood::normal().fit_columns(&[&x], &x).is_err());
}

#[test]
fn a_saved_fit_needs_no_density() {
    let women = datasets::women();
    let fit = MaximumLikelihood::normal().fit("weight ~ poly(height, 2)", &women).unwrap();
    let loaded = AnyFit::from_json(&fit.to_json().unwrap()).unwrap();
    assert_eq!(
        (loaded.to_string(), &loaded.predict(&women).unwrap()[..]),
        (fit.to_string(), &fit.predict(&women).unwrap()[..])
    );
    assert_mentions(&message(Fit::<Linear>::from_json(&fit.to_json().unwrap())), &["not linear"]);
}
