//! Tails and quantiles against mpmath.

use regress_inference::Distribution;

const ELEVEN_DIGITS: f64 = 1e-11;

fn relative_error(found: f64, expected: f64) -> f64 {
    Some((found / expected - 1.0).abs()).filter(|error| !error.is_nan()).unwrap_or(f64::INFINITY)
}

#[test]
fn tails_and_quantiles_match_mpmath_to_eleven_digits() {
    let (mut failures, mut cases) = (Vec::new(), 0);
    let (mut worst_tail, mut worst_quantile) = (0.0_f64, 0.0_f64);
    for line in include_str!("reference/distributions.csv").lines().skip(2) {
        let fields: Vec<&str> = line.split(',').collect();
        let number = |place: usize| fields[place].parse::<f64>().unwrap();
        let distribution = match fields[0] {
            "t" => Distribution::StudentT { df: number(1) },
            "chi_squared" => Distribution::ChiSquared { df: number(1) },
            _ => Distribution::F { df1: number(1), df2: number(2) },
        };
        let (tail, quantile, exact_tail) = (number(4), number(5), number(6));
        let (found_tail, found_quantile) = match fields[3] {
            "upper" => (distribution.upper_tail(quantile), distribution.upper_quantile(tail)),
            _ => (distribution.lower_tail(quantile), distribution.lower_quantile(tail)),
        };
        let errors =
            (relative_error(found_tail, exact_tail), relative_error(found_quantile, quantile));
        if errors.0.max(errors.1) > ELEVEN_DIGITS {
            failures.push(format!(
                "{line}: tail off by {:.1e}, quantile by {:.1e}",
                errors.0, errors.1
            ));
        }
        (worst_tail, worst_quantile) = (worst_tail.max(errors.0), worst_quantile.max(errors.1));
        cases += 1;
    }
    println!("{cases} cases; worst tail {worst_tail:.1e}, worst quantile {worst_quantile:.1e}");
    assert!(cases > 800);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn distributions() -> impl Iterator<Item = Distribution> {
    let degrees = [0.3, 1.0, 4.0, 77.7, 3e4, 1e9, 1e15];
    let f =
        degrees.into_iter().flat_map(move |df1| degrees.map(|df2| Distribution::F { df1, df2 }));
    let others = degrees
        .into_iter()
        .flat_map(|df| [Distribution::StudentT { df }, Distribution::ChiSquared { df }]);
    f.chain(others).chain([Distribution::Normal])
}

#[test]
fn tails_are_monotone_and_sum_to_one_over_the_whole_line() {
    let points = [
        f64::NEG_INFINITY,
        -1e300,
        -3.0,
        0.0,
        5e-324,
        1e-300,
        1e-20,
        0.5,
        1.0,
        40.0,
        1e9,
        1e15,
        1e200,
        f64::MAX,
        f64::INFINITY,
    ];
    for distribution in distributions() {
        let lower = points.map(|x| distribution.lower_tail(x));
        assert!(
            lower.is_sorted() && lower[0] == 0.0 && lower[14] == 1.0,
            "{distribution:?}: {lower:?}"
        );
        for (x, lower) in points.into_iter().zip(lower) {
            assert!(
                (lower + distribution.upper_tail(x) - 1.0).abs() < 1e-14,
                "{distribution:?} at {x}"
            );
        }
    }
}

#[test]
fn quantiles_are_monotone_from_end_to_end() {
    let tails = [0.0, 1e-300, 1e-12, 0.2, 0.5, 0.8, 1.0 - 1e-12, 1.0];
    for distribution in distributions() {
        let quantiles = tails.map(|tail| distribution.lower_quantile(tail));
        assert!(
            quantiles.is_sorted() && quantiles[7] == f64::INFINITY,
            "{distribution:?}: {quantiles:?}"
        );
        assert!((distribution.lower_tail(quantiles[5]) - 0.8).abs() < 1e-7, "{distribution:?}");
    }
}

#[test]
fn normal_tails_and_quantiles_match_mpmath() {
    // ncdf(-z) at 40 digits.
    for (z, tail) in [
        (1.0, 0.158_655_253_931_457_05),
        (10.0, 7.619_853_024_160_525e-24),
        (37.0, 5.725_571_222_524_577e-300),
    ] {
        assert!(relative_error(Distribution::Normal.upper_tail(z), tail) < 1e-13);
        assert!(relative_error(Distribution::Normal.lower_quantile(tail), -z) < 1e-13);
    }
}

#[test]
fn invalid_arguments_give_nan() {
    for df in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        for distribution in [
            Distribution::StudentT { df },
            Distribution::ChiSquared { df },
            Distribution::F { df1: 2.0, df2: df },
        ] {
            assert!(
                distribution.upper_tail(1.0).is_nan() && distribution.upper_quantile(0.1).is_nan()
            );
        }
    }
    for distribution in distributions() {
        assert!(distribution.lower_tail(f64::NAN).is_nan());
        assert!(
            [-0.1, 1.1, f64::NAN].iter().all(|&tail| distribution.lower_quantile(tail).is_nan())
        );
    }
}
