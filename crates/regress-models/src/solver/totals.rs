//! The sums of a pass.

use regress_linalg::vector::sum;
use regress_linalg::{Extended, add_scaled};

use super::Derivatives;

/// The sums of one pass.
#[derive(Clone)]
pub(super) struct Totals {
    pub(super) value: Extended,
    pub(super) gradient: Vec<Extended>,
    /// For each further parameter, its row of the curvature.
    pub(super) borders: Vec<Vec<Extended>>,
    pub(super) rows: f64,
    pub(super) weight: f64,
    pub(super) curvature: f64,
    pub(super) has_negative_curvature: bool,
    pub(super) rounding: f64,
    pub(super) pearson: f64,
    pub(super) least_pearson: f64,
}

impl Totals {
    pub(super) fn new(columns: usize, parameters: usize) -> Self {
        let zeros = |count| vec![Extended::default(); count];
        Self {
            value: Extended::default(),
            gradient: zeros(parameters),
            borders: (columns + 1..=parameters).map(zeros).collect(),
            rows: 0.0,
            weight: 0.0,
            curvature: 0.0,
            has_negative_curvature: false,
            rounding: 0.0,
            pearson: 0.0,
            least_pearson: f64::INFINITY,
        }
    }

    pub(super) fn merge(&mut self, later: &Self) {
        self.value += later.value;
        add_scaled(&mut self.gradient, 1.0, &later.gradient);
        self.borders
            .iter_mut()
            .zip(&later.borders)
            .for_each(|(border, later)| add_scaled(border, 1.0, later));
        self.rows += later.rows;
        self.weight += later.weight;
        self.curvature += later.curvature;
        self.has_negative_curvature |= later.has_negative_curvature;
        self.rounding += later.rounding;
        self.pearson += later.pearson;
        self.least_pearson = self.least_pearson.min(later.least_pearson);
    }

    pub(super) fn reaches(&self, floor: f64) -> bool {
        self.value.high >= floor
            && self.value.high.is_finite()
            && self.curvature.is_finite()
            && self
                .gradient
                .iter()
                .chain(self.borders.iter().flatten())
                .all(|entry| entry.high.is_finite())
    }

    #[inline(always)]
    pub(super) fn add_rounding(
        &mut self,
        predictors: &[f64],
        curvatures: &[f64],
        unit: f64,
        scratch: &mut Vec<f64>,
    ) {
        scratch.clear();
        scratch.extend(
            predictors
                .iter()
                .zip(curvatures)
                .map(|(eta, curvature)| curvature.abs() * (unit + eta.abs()).powi(2)),
        );
        self.rounding += sum(scratch);
    }

    #[inline(always)]
    pub(super) fn add_pearson(&mut self, rows: &Derivatives, scratch: &mut Vec<f64>) {
        scratch.clear();
        scratch.extend(rows.scores.iter().zip(&rows.curvatures).map(|(&score, curvature)| {
            if score == 0.0 { 0.0 } else { score / curvature.abs() * score }
        }));
        self.pearson += sum(scratch);
        // Numbers that are not negative order as their bits do, and integers reduce as vectors.
        let least = scratch.iter().map(|value| value.to_bits() as i64).min();
        self.least_pearson = least
            .map_or(self.least_pearson, |bits| self.least_pearson.min(f64::from_bits(bits as u64)));
    }
}
