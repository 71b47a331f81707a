//! Tests that a sample is from a normal distribution.

use crate::{Distribution, Test};

/// The shape of a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The number of observations.
    pub observations: f64,
    /// The third central moment over the second to the power 3/2.
    pub skewness: f64,
    /// The fourth over the square of the second, less 3.
    pub excess_kurtosis: f64,
}

impl Shape {
    /// From the sums of the powers 0 to 4 of values whose mean is not far from zero.
    pub fn of_sums(sums: [f64; 5]) -> Self {
        let [_, mean, second, third, fourth] = sums.map(|sum| sum / sums[0]);
        let variance = second - mean * mean;
        Self {
            observations: sums[0],
            skewness: (third - mean * (3.0 * second - 2.0 * mean * mean)) / variance.powf(1.5),
            excess_kurtosis: (fourth
                - mean * (4.0 * third - mean * (6.0 * second - 3.0 * mean * mean)))
                / (variance * variance)
                - 3.0,
        }
    }

    /// The test of Jarque and Bera, whose χ² distribution needs some thousands of observations.
    pub fn jarque_bera(&self) -> Test {
        Test::chi_squared(
            self.observations / 6.0 * (self.skewness.powi(2) + self.excess_kurtosis.powi(2) / 4.0),
            2.0,
        )
    }
}

/// The test of Shapiro and Wilk, with the approximations of Royston (1992).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShapiroWilk {
    /// The squared correlation of the sorted values with their expected pattern.
    pub w: f64,
    /// The probability of so small a W.
    pub p_value: f64,
}

fn polynomial(terms: &[f64], x: f64) -> f64 {
    terms.iter().rev().fold(0.0, |sum, term| sum * x + term)
}

impl ShapiroWilk {
    /// The approximations hold up to this many values.
    pub const MOST_VALUES: usize = 5000;

    /// `None` unless there are from 3 to 5,000 values, and they differ.
    pub fn new(mut values: Vec<f64>) -> Option<Self> {
        let (count, n) = (values.len(), values.len() as f64);
        values.sort_by(f64::total_cmp);
        if !(3..=Self::MOST_VALUES).contains(&count) || values[0] == values[count - 1] {
            return None;
        }
        let mean = values.iter().sum::<f64>() / n;
        let spreads = values.iter().rev().zip(&values).map(|(high, low)| high - low);
        let linear: f64 =
            weights(count).iter().zip(spreads).map(|(weight, spread)| weight * spread).sum();
        let w = (linear * linear / values.iter().map(|value| (value - mean).powi(2)).sum::<f64>())
            .min(1.0);

        // A transform of W is nearly normal, with a mean and a log deviation that are polynomials.
        let tail = |y: f64, x: f64, mean: &[f64], log_deviation: &[f64]| {
            Distribution::Normal
                .upper_tail((y - polynomial(mean, x)) / polynomial(log_deviation, x).exp())
        };
        let p_value = match count {
            3 => (6.0 / std::f64::consts::PI * (w.sqrt().asin() - 0.75_f64.sqrt().asin())).max(0.0),
            4..=11 => {
                let y = -(0.459 * n - 2.273 - (-w).ln_1p()).max(0.0).ln();
                tail(
                    y,
                    n,
                    &[0.544, -0.39978, 0.025054, -6.714e-4],
                    &[1.3822, -0.77857, 0.062767, -0.0020322],
                )
            }
            _ => tail(
                (-w).ln_1p(),
                n.ln(),
                &[-1.5861, -0.31082, -0.083751, 0.0038915],
                &[-0.4803, -0.082676, 0.0030302],
            ),
        };
        Some(Self { w, p_value })
    }
}

/// The weights of the upper half of the values, from the greatest down: normal scores, with the
/// outer one or two corrected, whose squares add up to a half.
fn weights(count: usize) -> Vec<f64> {
    const CORRECTIONS: [[f64; 6]; 2] = [
        [0.0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056],
        [0.0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633],
    ];
    let n = count as f64;
    let mut weights: Vec<f64> = (1..=count / 2)
        .map(|rank| Distribution::Normal.upper_quantile((rank as f64 - 0.375) / (n + 0.25)))
        .collect();
    let squares = |weights: &[f64]| 2.0 * weights.iter().map(|weight| weight * weight).sum::<f64>();
    let length = squares(&weights).sqrt();
    let (outer, inner) = weights.split_at_mut(usize::from(count > 3) + usize::from(count > 5));
    outer.iter_mut().zip(CORRECTIONS).for_each(|(weight, terms)| {
        *weight = *weight / length + polynomial(&terms, n.sqrt().recip())
    });
    let scale = ((1.0 - squares(outer)) / squares(inner)).sqrt();
    inner.iter_mut().for_each(|weight| *weight *= scale);
    weights
}
