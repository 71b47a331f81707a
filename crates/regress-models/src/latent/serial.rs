//! The polyserial correlation of a continuous variable and an ordinal one (Olsson, Drasgow and
//! Dorans, 1982).
//!
//! Given the standard score z, the ordinal variable follows an ordered probit with the slope
//! ρ/√(1 − ρ²) and the cuts τ/√(1 − ρ²). A point holds ρ, the thresholds τ, and last the mean and the
//! standard deviation of z, which stay at 0 and 1 but were estimated too.

use super::likelihood::{Quadratic, is_rising};
use super::variables::Variables;
use crate::categorical::{Kind, Structure, Terms};
use crate::{Error, Jet};

/// An ordered probit's slope and cuts, each as a function of four of a point's entries.
#[derive(Clone)]
pub(super) struct Probit(Vec<([usize; 4], Jet<4>)>);

impl Probit {
    pub(super) fn at(point: &[f64]) -> Option<Self> {
        let mean = point.len() - 2;
        let parameter = |place: usize| {
            let places = [0, place, mean, mean + 1];
            let [r, threshold, mean, deviation] =
                std::array::from_fn(|own| Jet::parameter(own, point[places[own]]));
            let numerator =
                if place == 0 { r / deviation } else { threshold + r * mean / deviation };
            (places, numerator / ((1.0 - r) * (1.0 + r)).sqrt())
        };
        is_rising(&point[1..mean]).then(|| Self((0..mean).map(parameter).collect()))
    }

    /// The terms of rows that have some scores and categories.
    pub(super) fn terms(&self, scores: &[f64], categories: &[f64]) -> Terms {
        // An ordered model holds its first cut at zero.
        let (slope, first) = (self.0[0].1.value, self.0[1].1.value);
        let others: Vec<f64> = self.0[2..].iter().map(|(_, cut)| cut.value - first).collect();
        let structure = Structure { kind: Kind::OrderedProbit, categories: self.0.len() };
        structure.terms(structure.margins(
            &[scores.iter().map(|z| slope * z - first).collect()],
            &others,
            categories,
        ))
    }

    /// What a change in a point's leading entries does to the slope and to each cut.
    pub(super) fn linearized(&self, change: &[f64]) -> Vec<f64> {
        let of = |(places, jet): &([usize; 4], Jet<4>)| {
            places
                .iter()
                .zip(jet.gradient)
                .filter_map(|(&place, slope)| Some(change.get(place)? * slope))
                .sum()
        };
        self.0.iter().map(of).collect()
    }

    /// The chain rule, from the slope and the cuts to a point.
    fn chained(&self, own: &Quadratic) -> Quadratic {
        let mut total = Quadratic { value: own.value, ..Quadratic::zero(self.0.len() + 2) };
        for (((places, jet), score), curvatures) in
            self.0.iter().zip(&own.gradient).zip(&own.curvature)
        {
            for (a, &j) in places.iter().enumerate() {
                total.gradient[j] += score * jet.gradient[a];
                places
                    .iter()
                    .zip(jet.hessian[a])
                    .for_each(|(&k, second)| total.curvature[j][k] -= score * second);
                for ((places, other), curvature) in self.0.iter().zip(curvatures) {
                    places.iter().zip(other.gradient).for_each(|(&k, slope)| {
                        total.curvature[j][k] += curvature * jet.gradient[a] * slope
                    });
                }
            }
        }
        total
    }
}

/// The likelihood of the ordinal variable given the continuous one.
pub(super) fn likelihood(
    variables: &Variables<'_>,
    [continuous, ordinal]: [usize; 2],
    point: &[f64],
) -> Result<Option<Quadratic>, Error> {
    const SUMS: usize = 10;
    let Some(probit) = Probit::at(point) else { return Ok(None) };
    let size = probit.0.len();
    let sums = variables.sum(SUMS * size, |rows, sums| {
        let (scores, categories) = (rows.column(continuous), rows.column(ordinal));
        let Terms { values, pulls, details } = probit.terms(&scores, &categories);
        for (row, ((z, &category), weight)) in
            scores.iter().zip(&categories).zip(rows.weights).enumerate()
        {
            let (up, down, upper, mixed, lower) =
                (pulls[0][row], pulls[1][row], details[0][row], details[1][row], details[2][row]);
            let (with_upper, with_lower) = ((mixed - upper) * z, (mixed - lower) * z);
            let terms = [
                values[row],
                (down - up) * z,
                -(with_upper + with_lower) * z,
                up,
                upper,
                with_upper,
                -down,
                lower,
                with_lower,
                -mixed,
            ];
            sums.as_chunks_mut::<SUMS>().0[category as usize]
                .iter_mut()
                .zip(terms)
                .for_each(|(sum, term)| *sum += weight * term);
        }
    })?;

    // A category's upper cut is the parameter after its own number, and its lower cut the one at it.
    let mut own = Quadratic::zero(size + 1);
    for (
        category,
        &[value, score, curvature, up, upper, with_upper, down, lower, with_lower, mixed],
    ) in sums.as_chunks::<SUMS>().0.iter().enumerate()
    {
        own.value += value;
        own.gradient[0] += score;
        own.curvature[0][0] += curvature;
        for (cut, [score, curvature, with_slope]) in
            [(category + 1, [up, upper, with_upper]), (category, [down, lower, with_lower])]
                .into_iter()
                .filter(|&(cut, _)| cut > 0)
        {
            own.gradient[cut] += score;
            own.curvature[cut][cut] += curvature;
            own.curvature[cut][0] += with_slope;
            own.curvature[0][cut] += with_slope;
        }
        own.curvature[category][category + 1] += mixed;
        own.curvature[category + 1][category] += mixed;
    }
    Ok(Some(probit.chained(&own)))
}
