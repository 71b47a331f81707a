//! Quantile regression.

use fastrand::Rng;
use regress_stats::prelude::*;

use crate::compare::{cases, close, data, fit_case, numbers, with_ends, with_estimates};
use crate::support::{assert_mentions, message, normal, table};

#[test]
fn fits_match_rq() {
    for case in cases("quantile.json") {
        let density = if case["method"] == "ker" { Density::Kernel } else { Density::Difference };
        let (fit, _) = fit_case(&case, Quantile::new(numbers(&case["tau"])).density(density));
        // quantreg takes 1.5e-8 from each distance between the fits, whatever its units.
        with_estimates(&case, &fit, [1e-12, 1e-8]);
        close("loss", &fit.losses(), &numbers(&case["loss"]), 1e-12);
        assert_eq!(fit.warnings(), []);
    }
}

#[test]
fn several_quantiles_equal_each_alone_and_have_a_joint_covariance() {
    let (engel, formula) = (data("engel"), "foodexp ~ income");
    let both = Quantile::new([0.25, 0.75]).fit(formula, &engel).unwrap();
    let upper = Quantile::new([0.75]).fit(formula, &engel).unwrap();
    close("errors", &both.estimates().std_errors()[2..], upper.estimates().std_errors(), 1e-12);
    close(
        "bands",
        &with_ends(&both.predict(&engel).unwrap().responses(7)[1..]),
        &with_ends(&upper.predict(&engel).unwrap()[7..8]),
        1e-12,
    );
    let statistic = both.test("0.25:income = 0.75:income").unwrap().test().statistic;
    close(
        "equal slopes",
        &[statistic],
        &numbers(&cases("quantile_slopes.json")[0]["statistic"]),
        1e-8,
    );
    insta::assert_snapshot!(both);
    for taus in [&[0.0][..], &[1.0], &[f64::NAN], &[0.5, 0.5], &[]] {
        assert_mentions(
            &message(Quantile::new(taus.to_vec()).fit(formula, &engel)),
            &["between 0 and 1"],
        );
    }
}

/// Two predictors, a response and weights. Coarse ones have many ties.
fn problem(seed: u64, rows: usize) -> [Vec<f64>; 4] {
    let random = &mut Rng::with_seed(seed);
    let grain = [1e9, 1.0, 3.0][seed as usize % 3];
    let mut draw = |size: f64| {
        (0..rows).map(|_| (size * normal(random) * grain).round() / grain).collect::<Vec<_>>()
    };
    let (x, z, noise, weights) = (draw(1.5), draw(2.0), draw(1.0), draw(1.0));
    let y = (0..rows).map(|row| x[row] - z[row] + noise[row].powi(3)).collect();
    [x, z, y, weights.iter().map(|own| 1.0 + (own.abs() * (seed % 2) as f64).floor()).collect()]
}

fn loss([x, z, y, weights]: &[Vec<f64>; 4], tau: f64, [a, b, c]: [f64; 3]) -> f64 {
    let residuals = (0..y.len()).map(|row| weights[row] * (y[row] - a - b * x[row] - c * z[row]));
    residuals.map(|own| own * (tau - f64::from(own < 0.0))).sum()
}

/// The coefficients for data in other units and from another origin, brought back.
fn solution(own: &[Vec<f64>; 4], tau: f64, [origin, unit]: [f64; 2]) -> [f64; 3] {
    let moved = |values: &[f64], origin: f64, unit: f64| {
        values.iter().map(|value| origin + value * unit).collect::<Vec<_>>()
    };
    let data = table(&[
        ("x", &moved(&own[0], origin, 1.0)),
        ("z", &moved(&own[1], 0.0, unit)),
        ("y", &moved(&own[2], 0.0, 1.0 / unit)),
        ("w", &own[3]),
    ]);
    let fit = Quantile::new([tau]).weights("w").fit("y ~ x + z", &data).unwrap();
    let &[a, b, c] = fit.estimates().values() else { panic!("{fit}") };
    [(a + b * origin) * unit, b * unit, c * unit * unit]
}

#[test]
fn no_plane_through_three_rows_has_less_loss() {
    for seed in 0..90 {
        let (own, tau) = (problem(seed, 14), [0.5, 0.25, 0.9, 0.02, 0.37][seed as usize % 5]);
        let found = loss(
            &own,
            tau,
            solution(
                &own,
                tau,
                [[0.0, 1.0], [64.0, 1e-9], [0.0, 1e12], [0.0, 0.1]][seed as usize % 4],
            ),
        );
        let [x, z, y, _] = &own;
        for (i, j, k) in
            (0..14).flat_map(|i| (0..i).flat_map(move |j| (0..j).map(move |k| (i, j, k))))
        {
            let [[p, q], [r, s], [u, v]] = [x, z, y].map(|own| [own[j] - own[i], own[k] - own[i]]);
            let [b, c] = [u * s - v * r, p * v - q * u].map(|own| own / (p * s - q * r));
            let other = loss(&own, tau, [y[i] - b * x[i] - c * z[i], b, c]);
            assert!(
                other.is_nan() || found <= other * (1.0 + 1e-11) + 1e-11,
                "seed {seed}: {found} is above {other}"
            );
        }
    }
}

/// A convex loss is least where it falls in no direction.
#[test]
fn the_loss_of_many_rows_falls_in_no_direction() {
    for seed in 0..12 {
        let (own, tau) = (problem(seed, 20_000), [0.5, 0.01, 0.8, 0.999][seed as usize % 4]);
        let ([a, b, c], [x, z, y, weights], random) =
            (solution(&own, tau, [0.0, 1.0]), &own, &mut Rng::with_seed(seed));
        let (mut pull, mut touching) = ([0.0; 3], Vec::new());
        for (row, residual) in (0..y.len()).map(|row| (row, y[row] - a - b * x[row] - c * z[row])) {
            let own = [1.0, x[row], z[row]].map(|value| value * weights[row]);
            match residual.abs() < 1e-11 {
                true => touching.push(own),
                false => {
                    pull = std::array::from_fn(|place| {
                        pull[place] + own[place] * (tau - f64::from(residual < 0.0))
                    })
                }
            }
        }
        assert!(touching.len() >= 3);
        // The steepest directions keep the fit at two of the rows that it touches.
        for _ in 0..200 {
            let [u, v] = [(); 2].map(|()| touching[random.usize(..touching.len())]);
            let direction =
                [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
            let along =
                |own: &[f64; 3]| -(0..3).map(|place| own[place] * direction[place]).sum::<f64>();
            let slope = along(&pull)
                + touching
                    .iter()
                    .map(along)
                    .map(|own| own * (tau - f64::from(own < 0.0)))
                    .sum::<f64>();
            assert!(slope > -1e-7, "seed {seed}: {slope}");
        }
    }
}

#[test]
fn ties_and_several_minima_are_pointed_out() {
    let even = Quantile::median()
        .fit("y ~ 1", &table(&[("y", &[4.0, 1.0, 9.0, 2.0, 8.0, 3.0, 7.0, 6.0])]))
        .unwrap();
    close("the lower median", even.estimates().values(), &[4.0], 1e-15);
    assert_eq!(even.warnings(), [Warning::SeveralMinima { tau: 0.5 }]);
    let tied = Quantile::median().fit("gear ~ am", &data("mtcars")).unwrap();
    assert!(
        tied.warnings().contains(&Warning::TiedResponse { tau: 0.5 })
            && tied.estimates().std_errors()[1] > 0.0
    );
}

/// Of 100 seeded sets in which a level of so many rows has no effect, the number in which it is found to.
pub(crate) fn false_effects<M: Model>(model: &M, rows: usize, level: usize) -> usize {
    let is_found = |&seed: &u64| {
        let random = &mut Rng::with_seed(seed);
        let x: Vec<f64> = (0..rows).map(|_| normal(random)).collect();
        let y: Vec<f64> = x.iter().map(|x| x + normal(random)).collect();
        let data = table(&[("x", &x), ("y", &y)])
            .with("g", (0..rows).map(|row| if row < level { "b" } else { "a" }))
            .unwrap();
        model.fit("y ~ x + g", &data).unwrap().coefficient("gb").unwrap().p_value() < 0.05
    };
    (0..100).filter(is_found).count()
}

#[test]
fn rare_levels_are_fitted_and_get_honest_errors() {
    for (level, density) in [1, 3, 5, 10, 20]
        .into_iter()
        .flat_map(|level| [(level, Density::Difference), (level, Density::Kernel)])
    {
        let found = false_effects(&Quantile::median().density(density), 2000, level);
        assert!(found <= 11, "{found} with {level} rows by {density}");
    }
}
