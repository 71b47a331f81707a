//! Finding the maximum of a likelihood where that is hard: edges, large samples and extreme data.

use regress_stats::models::Error;
use regress_stats::prelude::*;

use crate::compare::{EIGHT_DIGITS, close, close_above, data};
use crate::support::{assert_mentions, csv, gamma, message, normals, poisson, table};

#[test]
fn a_maximum_on_the_edge_or_at_infinity_is_an_error() {
    let edge = csv("x,y\n1,0\n2,0\n3,1\n4,0\n5,1\n6,1\n7,1\n8,1\n");
    assert_mentions(
        &message(Glm::logit().link(Link::Log).fit("y ~ x", &edge)),
        &["did not converge", "range"],
    );
    let negative_group = csv("g,y\na,1\na,2\nb,-1\nb,-0.5\na,4\n");
    assert!(matches!(
        Glm::new(Family::Gaussian).link(Link::Log).fit("y ~ g", &negative_group),
        Err(Error::NotConverged { .. })
    ));
}

/// The score of each coefficient, by the textbook's formula and with the link's slope by differences.
fn scores(fit: &Fit<Generalized>, data: &Table, variance: impl Fn(f64) -> f64) -> Vec<f64> {
    let (residuals, link) = (fit.residuals(data).unwrap(), fit.link());
    let pull = |(&mean, residual): (&f64, &f64)| {
        let step = 1e-6 * mean.min((1.0 - mean).abs());
        residual / variance(mean) * 2.0 * step
            / (link.predictor(mean + step) - link.predictor(mean - step))
    };
    let pulls: Vec<f64> = residuals.fitted().iter().zip(residuals.values()).map(pull).collect();
    let score = |(column, error): (&Vec<f64>, &f64)| {
        column.iter().zip(&pulls).map(|(x, pull)| x * pull).sum::<f64>() * error / fit.dispersion()
    };
    fit.design_matrix(data)
        .unwrap()
        .columns()
        .iter()
        .zip(fit.estimates().std_errors())
        .map(score)
        .collect()
}

#[test]
fn bounded_links_find_their_own_start_and_an_interior_maximum() {
    let mut interior = 0;
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let x: Vec<f64> = (0..60).map(|_| 0.2 + random.f64()).collect();
        let shift: Vec<f64> = (0..60).map(|_| random.f64()).collect();
        let event = x
            .iter()
            .zip(&shift)
            .map(|(x, shift)| f64::from(random.f64() < (-0.3 - x - shift).exp()))
            .collect::<Vec<_>>();
        let amount = x
            .iter()
            .zip(&shift)
            .map(|(x, shift)| (x + shift) * -(1.0 - random.f64()).ln())
            .collect::<Vec<_>>();
        let data = table(&[("x", &x), ("shift", &shift), ("event", &event), ("amount", &amount)]);
        for terms in ["x + shift", "0 + x + shift", "x + offset(-3 * shift)"] {
            let gamma = Glm::new(Family::Gamma)
                .link(Link::Identity)
                .fit(&format!("amount ~ {terms}"), &data)
                .unwrap_or_else(|error| panic!("{seed} {terms}: {error}"));
            assert!(
                scores(&gamma, &data, |mean| mean * mean).iter().all(|score| score.abs() < 1e-5),
                "{seed} {terms}"
            );
            match Glm::logit().link(Link::Log).fit(&format!("event ~ {terms}"), &data) {
                Ok(fit) => {
                    assert!(
                        scores(&fit, &data, |mean| mean * (1.0 - mean))
                            .iter()
                            .all(|score| score.abs() < 1e-5),
                        "{seed} {terms}"
                    );
                    interior += 1;
                }
                Err(error) => assert_mentions(&error.to_string(), &["range"]),
            }
        }
    }
    assert!(interior > 350, "{interior}");
}

/// Repeating every row equals counting it, which takes no sample and no old curvature.
#[test]
fn a_large_fit_that_starts_from_a_sample_ends_at_the_same_maximum() {
    let (rows, copies, mut random) = (1500, 80, fastrand::Rng::with_seed(2));
    let (a, noise) = (normals(&mut random, rows), normals(&mut random, rows));
    let b: Vec<f64> =
        a.iter().zip(noise).map(|(a, noise)| 2000.0 + 1e4 * (a + 0.1 * noise)).collect();
    let counts: Vec<f64> =
        a.iter().map(|a| poisson(a.exp() * gamma(&mut random), &mut random)).collect();
    let g: Vec<f64> =
        (0..rows).map(|row| if row < 12 { 9.0 } else { f64::from(random.u8(..6)) }).collect();
    let small = table(&[
        ("a", &a),
        ("b", &b),
        ("g", &g),
        ("y", &counts),
        ("n", &vec![copies as f64; rows]),
    ]);
    let large = table(&[
        ("a", &a.repeat(copies)),
        ("b", &b.repeat(copies)),
        ("g", &g.repeat(copies)),
        ("y", &counts.repeat(copies)),
    ]);
    for (model, response) in [
        (Glm::logit(), "I(y > 0)"),
        (Glm::probit(), "I(y > 0)"),
        (Glm::poisson(), "y"),
        (Glm::negative_binomial(), "y"),
        (Glm::new(Family::Gamma).link(Link::Log), "I(y + 1)"),
    ] {
        let formula = format!("{response} ~ a + b + factor(g)");
        let (sampled, counted) = (
            model.fit(&formula, &large).unwrap(),
            model.frequencies("n").fit(&formula, &small).unwrap(),
        );
        close_above(
            &formula,
            sampled.estimates().values(),
            counted.estimates().values(),
            counted.estimates().std_errors(),
            1e-10,
        );
        close(
            &formula,
            sampled.estimates().std_errors(),
            counted.estimates().std_errors(),
            EIGHT_DIGITS,
        );
        close(&formula, &[sampled.deviance()], &[counted.deviance()], 1e-10);
    }
}

#[test]
fn enormous_counts_and_tiny_amounts_keep_their_digits() {
    // With one level for each group, the fitted means are the groups' means.
    for scale in [1.0, 1e12] {
        let data = table(&[
            ("x", &[0.0, 0.0, 1.0, 1.0]),
            ("y", &[scale - 1.0, scale + 1.0, 3.0 * scale, 3.0 * scale]),
        ]);
        let fit = Glm::poisson().fit("y ~ x", &data).unwrap();
        close_above("rates", fit.estimates().values(), &[scale.ln(), 3_f64.ln()], &[1.0; 2], 1e-14);
        close("error", &fit.estimates().std_errors()[..1], &[(2.0 * scale).sqrt().recip()], 1e-10);
    }
    let trees = data("trees");
    let statistic = |formula: &str, link| {
        Glm::new(Family::Gamma)
            .link(link)
            .fit(formula, &trees)
            .unwrap()
            .coefficient("Girth")
            .unwrap()
            .statistic()
    };
    for link in [Link::Inverse, Link::Identity, Link::Log] {
        let scaled = ["I(1e-9 * Volume) ~ Girth", "I(1e9 * Volume) ~ Girth"]
            .map(|formula| statistic(formula, link));
        close("t", &scaled, &[statistic("Volume ~ Girth", link); 2], 1e-10);
    }
}

#[test]
fn theta_is_the_highest_peak_even_where_the_poisson_limit_is_a_local_one() {
    let counts = [0.0, 0.0, 2.0, 0.0, 9.0, 1.0, 0.0, 25.0, 0.0, 14.0, 500.0, 510.0, 495.0];
    let group: Vec<f64> = counts.iter().map(|&count| f64::from(count > 100.0)).collect();
    let fit = Glm::negative_binomial().fit_columns(&[&group], &counts).unwrap();
    // From MASS::glm.nb.
    close(
        "theta",
        &[fit.theta().unwrap(), fit.likelihood().unwrap().log_value],
        &[0.406, -47.12],
        2e-3,
    );
}

#[test]
fn harsh_offsets_and_outliers_still_reach_a_zero_score() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut x, offset) = (
            normals(&mut random, 40),
            normals(&mut random, 40).iter().map(|value| 3.0 * value).collect::<Vec<_>>(),
        );
        let y: Vec<f64> = x
            .iter()
            .zip(&offset)
            .map(|(x, offset)| ((1.0 + x + offset).exp() * gamma(&mut random).powi(3)).round())
            .collect();
        x[0] *= 20.0;
        let data = table(&[("x", &x), ("o", &offset), ("y", &y)]);
        for model in [Glm::negative_binomial(), Glm::new(Family::Tweedie(1.5)), Glm::poisson()] {
            let fit = model
                .fit("y ~ x + offset(o)", &data)
                .unwrap_or_else(|error| panic!("seed {seed}, {model:?}: {error}"));
            let precision = |mean: f64| {
                if fit.family() == Family::Tweedie(1.5) {
                    mean.powf(-0.5)
                } else {
                    1.0 / (1.0 + mean / fit.theta().unwrap_or(f64::INFINITY))
                }
            };
            let residuals = fit.residuals(&data).unwrap();
            let pulls = residuals
                .fitted()
                .iter()
                .zip(residuals.values())
                .zip(&x)
                .map(|((&mean, residual), x)| x * residual * precision(mean));
            let (score, size) =
                pulls.fold((0.0, 0.0), |(sum, size), pull| (sum + pull, size + pull.abs()));
            assert!(
                score.abs() < 1e-8 * size && fit.null_deviance() >= fit.deviance(),
                "seed {seed}, {model:?}"
            );
        }
    }
}
