//! Fitting by least squares.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Purpose, Reader, Tally, Weights};
use regress_linalg::{Cloud, CrossProducts, LeastSquares};

use super::Linear;
use crate::sample::{CloudSums, Sample, check_enough_rows, missing_rows};
use crate::{Error, Fit, Warning};

pub(super) fn fit(design: Arc<DesignSpec>, data: &dyn Source) -> Result<Fit<Linear>, Error> {
    let response = design.response().ok_or(Error::NoResponse)?;
    if design.names().is_empty() {
        return Err(Error::NoCoefficients);
    }
    design
        .observations()
        .map_or(Ok(()), |observations| check_enough_rows(&design, observations))?;

    let (reader, layout) =
        (Reader::new(&design, data, Purpose::Fit)?, design.layout_with_response());
    let sums_give_cloud =
        layout.has_constant() && !matches!(design.weights(), Some(Weights::Precision(_)));
    let cloud_sums = if sums_give_cloud { None } else { CloudSums::new(&design) };
    let (mut tally, mut cloud) = (Tally::default(), Cloud::default());

    let solved = LeastSquares::solve_in_detail(&layout, data.rows(), |pass| {
        let cloud_sums = cloud_sums.as_ref().filter(|_| !pass.is_perturbed());
        let (mut sums, mut spread) = (CrossProducts::default(), CrossProducts::default());
        tally = reader.fold(
            pass,
            || (pass.accumulator(), cloud_sums.map(CloudSums::accumulator)),
            |(sums, spread), blocks| {
                while let Some(rows) = blocks.advance()? {
                    if let Some((cloud_sums, spread)) = cloud_sums.zip(spread.as_mut()) {
                        cloud_sums.add(spread, &rows)?;
                    }
                    sums.add(&rows.with_response())?;
                }
                Ok::<_, Error>((
                    sums.finish(),
                    spread.as_mut().map(|spread| spread.finish()).unwrap_or_default(),
                ))
            },
            |(more_sums, more_spread)| {
                Ok(pass.merge(&mut sums, more_sums).and(spread.merge(more_spread))?)
            },
        )?;
        check_enough_rows(&design, tally.observations)?;
        if let Some(cloud_sums) = cloud_sums {
            cloud = cloud_sums.cloud(&spread);
        }
        Ok::<_, Error>(sums)
    });
    let (solution, sums, dependencies) = solved.map_err(|error| error.named(&design))?;
    if sums_give_cloud {
        cloud = Cloud::new(&sums, &design.cloud_columns());
    }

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
    let sample = Sample::new(&design, &tally, cloud);
    Ok(Fit::new(design, sample, warnings, Linear { solution, log_weights: tally.log_weights }))
}
