//! Fitting by least squares.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Purpose, Reader, Tally, Weights};
use regress_linalg::{CrossProducts, LeastSquares};

use super::Linear;
use crate::sample::{
    CloudSource, Sample, check_design, check_enough_rows, missing_rows, numeric_response,
};
use crate::{Error, Fit, Warning};

pub(super) fn fit(design: Arc<DesignSpec>, data: &dyn Source) -> Result<Fit<Linear>, Error> {
    check_design(&design)?;
    let response = numeric_response(&design)?;

    let (reader, layout) =
        (Reader::new(&design, data, Purpose::Fit)?, design.layout_with_response());
    let source = CloudSource::new(&design, matches!(design.weights(), Some(Weights::Precision(_))));
    let (mut tally, mut alongside) = (Tally::default(), CrossProducts::default());
    let solved = LeastSquares::solve_in_detail(&layout, data.rows(), |pass| {
        let (seen, sums, spread) =
            source.sum(&reader, pass, |sums, rows| Ok(sums.add(&rows.with_response())?))?;
        check_enough_rows(&design, seen.observations)?;
        if !pass.is_perturbed() {
            (tally, alongside) = (seen, spread);
        }
        Ok::<_, Error>(sums)
    });
    let (solution, sums, dependencies) = solved.map_err(|error| error.named(&design))?;

    let mut warnings = missing_rows(&design, &tally);
    warnings
        .extend(dependencies.iter().map(|dependency| Warning::aliased(design.names(), dependency)));
    if solution.basis().rank() as f64 == tally.observations {
        warnings.push(Warning::Saturated);
    } else if solution.residual_squares() == 0.0 {
        let is_constant = !design.has_offset()
            && solution.sequential_squares().iter().all(|&squares| squares == 0.0);
        warnings.push(if is_constant {
            Warning::Constant { column: response.to_owned() }
        } else {
            Warning::ExactFit
        });
    }
    let sample = Sample::new(&design, &tally, source.cloud(&sums, &alongside));
    Ok(Fit::new(design, sample, warnings, Linear { solution, log_weights: tally.log_weights }))
}
