//! Normal orthant probabilities and their derivatives.

use regress_inference::{Bound, Distribution, MultivariateNormal, log_normal_tail};

fn numbers(text: &str) -> Vec<f64> {
    text.split(' ').map(|number| number.parse().unwrap()).collect()
}

fn bounds<'a>(limits: &[f64], signs: &'a [f64]) -> Vec<Bound<'a>> {
    limits
        .iter()
        .zip(signs.chunks(1))
        .map(|(&limit, signs)| Bound { limits: vec![limit], signs })
        .collect()
}

#[test]
fn the_distribution_function_agrees_with_the_tails() {
    for z in (-370..=370).map(|step| f64::from(step) / 10.0) {
        let expected = if z < 0.0 {
            Distribution::Normal.lower_tail(z).ln()
        } else {
            (-Distribution::Normal.upper_tail(z)).ln_1p()
        };
        let (log, slope) = log_normal_tail(z);
        assert!((log / expected - 1.0).abs() < 2e-15 * (1.0 + z.max(0.0).powi(2)), "{z}");
        let density = (-z * z / 2.0 - expected).exp() / std::f64::consts::TAU.sqrt();
        assert!((slope / density - 1.0).abs() < 2e-15 * (1.0 + z * z), "{z}");
    }
}

#[test]
fn probabilities_are_within_their_stated_error_of_mpmath() {
    let mut worst = [[0.0_f64; 2]; 9];
    for line in include_str!("reference/orthants.csv").lines().skip(2) {
        let [loadings, limits, expected] = &line.split(',').map(numbers).collect::<Vec<_>>()[..]
        else {
            panic!()
        };
        let (size, expected) = (limits.len(), expected[0]);
        // The same orthant, written with every other variable reflected.
        let signs: Vec<f64> =
            (0..size).map(|place| if place % 2 == 0 { 1.0 } else { -1.0 }).collect();
        let reflected = |values: &[f64]| {
            values.iter().zip(&signs).map(|(value, sign)| value * sign).collect::<Vec<_>>()
        };
        let loadings = reflected(loadings);
        let correlations: Vec<f64> =
            MultivariateNormal::pairs(size).map(|(i, j)| loadings[i] * loadings[j]).collect();
        let normal = MultivariateNormal::new(size, &correlations).unwrap();
        let log = normal.log_probabilities(&bounds(&reflected(limits), &signs)).unwrap()[0];

        let errors = [(log.exp() - expected.exp()).abs(), (log - expected).abs()];
        assert!(errors[0] < 2e-15 && errors[1] < normal.error_of(log), "{line}: {log}");
        worst[size] = [0, 1].map(|kind| worst[size][kind].max(errors[kind]));
    }
    for (size, [absolute, relative]) in worst.iter().enumerate().skip(2) {
        println!("{size} variables: absolute {absolute:.1e}, in the logarithm {relative:.1e}");
    }
}

/// Correlations of no special form.
const CORRELATIONS: [f64; 10] = [0.6, -0.3, 0.2, 0.45, 0.1, 0.55, 0.05, -0.25, -0.5, 0.35];

#[test]
fn the_orthants_of_any_matrix_sum_to_one() {
    let normal = MultivariateNormal::new(5, &CORRELATIONS).unwrap();
    let signs: Vec<Vec<f64>> = (0..5)
        .map(|bit| (0..32).map(|orthant| f64::from(2 * (orthant >> bit & 1) - 1)).collect())
        .collect();
    let limits = [0.3, -1.2, 0.0, 2.0, -0.4];
    let bounds: Vec<_> = limits
        .iter()
        .zip(&signs)
        .map(|(&limit, signs)| Bound { limits: vec![limit; 32], signs })
        .collect();
    let total: f64 = normal.log_probabilities(&bounds).unwrap().iter().map(|log| log.exp()).sum();
    assert!((total - 1.0).abs() < 1e-14);
}

#[test]
fn derivatives_match_finite_differences() {
    const STEP: f64 = 1e-5;
    for (limits, signs, correlations) in [
        (&[0.4, -0.9][..], &[1.0, -1.0][..], &[0.8][..]),
        (&[-7.0, 6.0], &[1.0, -1.0], &[0.6]),
        (&[-5.0, 1.0, -4.0], &[1.0, -1.0, 1.0], &[0.6, -0.3, 0.2]),
        (&[0.3, -1.2, 0.0, 1.0, -0.4], &[1.0, -1.0, -1.0, 1.0, 1.0], &CORRELATIONS),
    ] {
        let at = |moved: usize, step: f64| {
            let mut point = [limits, correlations].concat();
            point[moved] += step;
            let (limits, correlations) = point.split_at(signs.len());
            MultivariateNormal::new(signs.len(), correlations)
                .unwrap()
                .derivatives(&bounds(limits, signs), true)
                .unwrap()
        };
        let centre = at(0, 0.0);
        let check = |found: f64, fall: f64| {
            let expected = fall / (2.0 * STEP);
            assert!(
                (found - expected).abs() < 1e-6 * (1.0 + expected.abs()),
                "{limits:?}: {found}, expected {expected}"
            );
        };
        for j in 0..centre.parameters() {
            let (below, above) = (at(j, -STEP), at(j, STEP));
            check(centre.slopes(j)[0], above.logs()[0] - below.logs()[0]);
            (0..centre.parameters()).for_each(|k| {
                check(centre.curvatures(j, k)[0], below.slopes(k)[0] - above.slopes(k)[0])
            });
        }
    }
}

#[test]
fn invalid_arguments_give_nothing() {
    for correlations in [&[0.9, 0.9, -0.9][..], &[1.0, 0.0, 0.0], &[f64::NAN, 0.0, 0.0], &[0.1]] {
        assert_eq!(MultivariateNormal::new(3, correlations), None);
    }
    let normal = MultivariateNormal::new(2, &[0.5]).unwrap();
    assert!(normal.cdf(&[0.0]).is_nan() && normal.cdf(&[0.0, f64::NAN]).is_nan());
    assert_eq!(
        (normal.cdf(&[f64::INFINITY; 2]), normal.cdf(&[f64::NEG_INFINITY, 0.0])),
        (1.0, 0.0)
    );
}
