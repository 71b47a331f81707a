//! Fitting by least squares.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Purpose, Reader, Tally, Weights};
use regress_linalg::{CrossProducts, JointLeastSquares};

use super::Linear;
use crate::sample::{CloudSource, Sample, check_design, check_enough_rows, data_warnings};
use crate::{Error, Fit, Warning};

/// The fit of each response, and a root of their residuals' sums of products.
pub(super) type Fits = (Vec<Fit<Linear>>, Vec<Vec<f64>>);

pub(super) fn fit_each(design: Arc<DesignSpec>, data: &dyn Source) -> Result<Fits, Error> {
    check_design(&design)?;

    let (reader, layout) =
        (Reader::new(&design, data, Purpose::Fit)?, design.layout_with_response());
    let source = CloudSource::new(&design, matches!(design.weights(), Some(Weights::Precision(_))));
    let (mut tally, mut alongside) = (Tally::default(), CrossProducts::default());
    let solved =
        JointLeastSquares::solve(&layout, design.response_columns().len(), data.rows(), |pass| {
            let (seen, sums, spread) =
                source.sum(&reader, pass, |sums, rows| Ok(sums.add(&rows.with_response())?))?;
            check_enough_rows(&design, seen.observations)?;
            if !pass.is_perturbed() {
                (tally, alongside) = (seen, spread);
            }
            Ok::<_, Error>(sums)
        });
    let (joint, sums, dependencies) = solved.map_err(|error| error.named(&design))?;

    let mut warnings = data_warnings(&design, &tally, data);
    warnings
        .extend(dependencies.iter().map(|dependency| Warning::aliased(design.names(), dependency)));
    let sample = Sample::new(&design, &tally, source.cloud(&sums, &alongside));
    let mut fits = Vec::with_capacity(joint.fits.len());
    for (response, ((solution, column), (sample, mut warnings))) in joint
        .fits
        .into_iter()
        .zip(design.response_columns())
        .zip(std::iter::repeat_n((sample, warnings), joint.residual_root.len()))
        .enumerate()
    {
        if solution.basis().rank() as f64 == tally.observations {
            warnings.push(Warning::Saturated);
        } else if solution.residual_squares() == 0.0 {
            let is_constant = !design.has_offset()
                && solution.sequential_squares().iter().all(|&squares| squares == 0.0);
            warnings.push(if is_constant {
                Warning::Constant { column: column.label.to_owned() }
            } else {
                Warning::ExactFit
            });
        }
        fits.push(Fit::new(
            design.clone(),
            sample,
            warnings,
            Linear { solution, log_weights: tally.log_weights, response },
        ));
    }
    Ok((fits, joint.residual_root))
}
