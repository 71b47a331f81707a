//! Fitting by M- and MM-estimation.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Purpose, Reader};
use regress_linalg::{Basis, Decomposition, Precision};

use super::loss::{Loss, Scale};
use super::reweigh::{Estimate, SETTLED};
use super::search::s_estimate;
use super::{DISCOUNTED, MOST_STEPS, Resistant, Robust, errors};
use crate::cells::cells_of;
use crate::dense::{Dense, append};
use crate::order::median;
use crate::planes::{Plane, Planes};
use crate::sample::CloudSource;
use crate::{Error, Fit, Linear, Model, Ols, Warning};

/// The most rows that a summary lists.
const LISTED: usize = 10;

impl Robust {
    pub(super) fn estimate(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<Resistant>, Error> {
        let linear = Ols::new().fit_design(design.clone(), data)?;
        if linear.rank() == 0 {
            return Err(Error::NoCoefficients);
        }
        let own = linear.solution().basis();
        let is_saturated = linear.residual_variation().df == 0.0;
        let basis =
            if self.psi.is_none() && !is_saturated { tempered(&linear, data)? } else { None }
                .map_or(own.clone(), Arc::new);
        let (dense, mut cells) = Dense::read(&linear, data, (&basis, f64::sqrt), |rows| {
            let mut cells = if self.psi.is_none() { cells_of(&design, rows) } else { Vec::new() };
            cells.push(rows.indexes().collect());
            cells
        })?;
        let indexes = cells.pop().unwrap_or_default();

        // In least squares' own basis, its coefficients are the columns' products with the response.
        let least_squares = || {
            let counted = dense.counted(&dense.responses, |own| own);
            Estimate::at(&dense, dense.products(&counted), Scale::Median, f64::NAN)
        };
        let (fit, root) = match self.psi {
            _ if is_saturated => {
                (Estimate { scale: 0.0, has_converged: true, ..least_squares() }, None)
            }
            Some(psi) => {
                let fit = least_squares().reweighed(
                    &dense,
                    (Loss::of(psi), Scale::Median),
                    MOST_STEPS,
                    SETTLED,
                );
                let root = errors::of_m(&dense, Loss::of(psi), &fit);
                (fit, root)
            }
            None => {
                let first = s_estimate(&dense, &cells, self.seed);
                let start = Estimate { has_converged: first.scale == 0.0, ..first.clone() };
                let fit = start.reweighed(
                    &dense,
                    (Loss::OF_MM, Scale::Fixed(first.scale)),
                    MOST_STEPS * usize::from(first.scale > 0.0),
                    SETTLED,
                );
                let root = (first.scale > 0.0)
                    .then(|| errors::of_mm(&dense, &cells, &fit, &first))
                    .flatten();
                (Estimate { has_converged: fit.has_converged && first.has_converged, ..fit }, root)
            }
        };
        if !fit.has_converged || fit.scale > 0.0 && root.is_none() {
            return Err(Error::NotConverged {
                reason: "the reweighted steps found no firm minimum\n  help: too few rows may keep their weight for some coefficient; merge rare levels, or fit the median with quantile regression",
            });
        }
        let width = dense.columns.len();
        let root = if fit.scale > 0.0 {
            root
        } else {
            (!is_saturated).then(|| vec![vec![0.0; width]; width])
        };

        let mut warnings = linear.warnings().to_vec();
        let is_said = linear.residual_variation().squares == 0.0;
        warnings.extend((fit.scale == 0.0 && !is_said).then_some(Warning::ExactMajority));
        let plane = Plane { point: dense.point(&basis, &fit.coefficients), root };
        let mut resistant = Resistant {
            planes: Planes { basis, planes: vec![plane] },
            psi: self.psi,
            seed: self.seed,
            scale: fit.scale,
            rounding: if fit.scale > 0.0 { 0.0 } else { rounding(&dense, &fit) },
            discounted: 0,
            lightest: Vec::new(),
        };
        let mut light: Vec<_> = (0..dense.rows())
            .filter(|&row| resistant.weight(fit.residuals[row]) < DISCOUNTED)
            .collect();
        resistant.discounted = light.iter().map(|&row| dense.count(row) as usize).sum();
        light.sort_by(|&a, &b| fit.residuals[b].abs().total_cmp(&fit.residuals[a].abs()));
        light.truncate(LISTED);
        light.sort_unstable();
        resistant.lightest = light
            .into_iter()
            .map(|row| (indexes[row], resistant.weight(fit.residuals[row])))
            .collect();
        Ok(Fit::new(design, linear.sample, warnings, resistant))
    }
}

/// What separates the residuals of an exact fit's rows from the others'.
fn rounding(dense: &Dense, fit: &Estimate) -> f64 {
    let typical =
        median(fit.residuals.iter().map(|own| own.abs()).collect(), dense.counts.as_deref());
    1000.0 * dense.rounding.max(typical)
}

/// A basis in which rows that are very far out have little weight, if there are such rows. Centring on
/// a mean that a code such as 1e30 has moved would round the other rows' values away.
fn tempered(linear: &Fit<Linear>, data: &dyn Source) -> Result<Option<Basis>, Error> {
    /// So many median deviations out cost the other rows at most four digits.
    const FAR: f64 = 1e4;
    let (design, mut columns) = (&linear.design, Vec::new());
    let reader = Reader::new(design, data, Purpose::Fit)?;
    let mut ends = Vec::new();
    let stride = linear.sample.rows_used().div_ceil(500);
    reader.fold(
        Precision::Standard,
        || (),
        |(), blocks| {
            let mut parts = Vec::new();
            while let Some(rows) = blocks.advance()? {
                let values = || rows.block.dense.iter().map(|own| own.rounded());
                let some: Vec<Vec<f64>> =
                    values().map(|own| own.iter().copied().step_by(stride).collect()).collect();
                let surveys = values().map(|own| {
                    regress_linalg::Survey::of(own)
                        .map_or(Vec::new(), |own| vec![own.least, own.greatest])
                });
                parts.extend((rows.block.rows > 0).then(|| (some, surveys.collect::<Vec<_>>())));
            }
            Ok::<_, Error>(parts)
        },
        |parts| {
            for (some, surveys) in parts {
                append(&mut columns, some, 0);
                append(&mut ends, surveys, 0);
            }
            Ok(())
        },
    )?;
    let spread = |column: Vec<f64>| {
        let centre = median(column.clone(), None);
        let deviations: Vec<f64> = column.iter().map(|value| (value - centre).abs()).collect();
        let deviation = median(deviations, None);
        [centre, if deviation > 0.0 { FAR * deviation } else { f64::INFINITY }]
    };
    let spreads: Vec<[f64; 2]> = columns.into_iter().map(spread).collect();
    let is_near = |([centre, reach], ends): (&[f64; 2], &Vec<f64>)| {
        ends.iter().all(|end| (end - centre).abs() <= *reach)
    };
    if spreads.iter().zip(&ends).all(is_near) {
        return Ok(None);
    }
    let whole = Decomposition::of(design.layout(), data.rows(), |pass| {
        let sums =
            CloudSource::Own(Vec::new()).sum(&reader, pass, |sums, rows| {
                let mut weights = rows.block.weights.map_or(vec![1.0; rows.block.rows], Vec::from);
                for (row, weight) in weights.iter_mut().enumerate() {
                    let distances =
                        rows.block.dense.iter().zip(&spreads).map(|(own, [centre, reach])| {
                            (own.rounded()[row] - centre).abs() / reach
                        });
                    let distance = distances.fold(0.0, f64::max);
                    *weight *= if distance > 1.0 { (FAR * distance).powi(-2) } else { 1.0 };
                }
                Ok(sums.add(&rows.block.reweighted(Some(&weights)))?)
            });
        Ok::<_, Error>(sums?.1)
    })?;
    Ok(Some(whole.basis).filter(|basis| basis.rank() == linear.rank()))
}
