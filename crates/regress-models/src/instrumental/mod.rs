//! Two-stage least squares.

mod report;
mod stages;

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Interpretation, Role, Weights};
use regress_inference::report::Report;
use regress_inference::{Distribution, Estimates, Level};
use regress_linalg::{Basis, Block, Extended, Layout, Origin, Storage, Values};
use serde::{Deserialize, Serialize};
use stages::{Evidence, Failure};

use crate::linear::{normal_prediction, normal_scores};
use crate::{
    Error, Fit, Fitted, Information, IntervalKind, Model, Ols, Predictions, Residuals, Scores,
    Warning,
};

/// Below this first-stage F, the estimates lean towards least squares and their tests reject too often
/// (Staiger and Stock, 1997).
const WEAK: f64 = 10.0;

/// Instrumental variables, by two-stage least squares. In `y ~ x + w | z + w`, the instruments follow
/// the bar, and a predictor that is not among them is endogenous. It takes one pass over the data.
///
/// ```
/// use regress_data::Table;
/// use regress_models::{Model, TwoStage};
///
/// let table = Table::new()
///     .with("z", [0.0, 0.0, 0.0, 1.0, 1.0, 1.0])?
///     .with("x", [1.0, 2.0, 3.0, 5.0, 6.0, 7.0])?
///     .with("y", [1.0, 4.0, 7.0, 9.0, 12.0, 15.0])?;
/// let fit = TwoStage::new().fit("y ~ x | z", &table)?;
/// assert!((fit.coefficient("x")?.estimate() - 2.0).abs() < 1e-12);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct TwoStage {
    weights: Option<Weights>,
}

impl TwoStage {
    /// Two-stage least squares.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Model for TwoStage {
    type Fitted = Instrumented;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights) }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn interpretation(&self) -> Interpretation {
        Role::Instrumented.into()
    }

    fn fit_design(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<Instrumented>, Error> {
        /// Residuals below this share of the response's variation are rounding, if least squares' are.
        const EXACT: f64 = 1e-22;
        if design.role() != Role::Instrumented {
            return Err(Error::Uninterpreted);
        }
        // The predictors are the first columns of the design, and any further instruments follow.
        let (linear, width) =
            (Ols::new().fit_design(design.clone(), data)?, design.columns_for(0).len());
        let (whole, residual) = (linear.solution().basis(), linear.residual_variation().squares);
        let (own, mut coordinates, mut point) =
            (whole.leading(width), whole.shifted_coordinates(), linear.solution().point());
        let level =
            if whole.has_constant() { std::mem::take(&mut point[0]) } else { Extended::default() };
        let mut response = vec![0.0; whole.rank()];
        for (column, coefficient) in coordinates.iter_mut().zip(&point) {
            response
                .iter_mut()
                .zip(&*column)
                .for_each(|(sum, value)| *sum += coefficient.high * value);
            column.push(0.0);
        }
        response.push(residual.sqrt());
        coordinates.push(response);

        let kept: Vec<usize> = (0..width).filter(|&column| !own.is_aliased(column)).collect();
        let (second, mut evidence) = stages::solve(coordinates, &kept, design.columns_for(1)).map_err(|failure| match failure {
            Failure::NoneEndogenous => Error::Unsupported(
                "every predictor is among the instruments, so this is least squares\n  help: after the |, leave out the endogenous predictors and add their instruments",
            ),
            Failure::Unidentified(columns, instruments) => Error::Underidentified {
                endogenous: columns.into_iter().map(|column| design.names()[column].clone()).collect(),
                instruments,
            },
        })?;
        let mut point = vec![Extended::default(); width];
        kept.iter().zip(second.solve()).for_each(|(&column, own)| point[column] = own.into());
        point[0] += level;

        let (total_squares, observations) =
            (linear.anova().total().squares, linear.sample.observations);
        let is_of_predictors = |warning: &&Warning| match warning {
            Warning::Aliased { column, .. } => {
                (0..width).any(|place| own.is_aliased(place) && design.names()[place] == *column)
            }
            other => !matches!(other, Warning::ExactFit | Warning::Saturated),
        };
        let mut warnings: Vec<_> =
            linear.warnings().iter().filter(is_of_predictors).cloned().collect();
        if residual == 0.0 && evidence.residual_squares <= EXACT * total_squares {
            evidence.residual_squares = 0.0;
            warnings.push(Warning::ExactFit);
        }
        warnings.dedup();
        let statistic = evidence.cragg_donald(observations);
        warnings.extend((statistic < WEAK).then_some(Warning::WeakInstruments { statistic }));
        let fitted = Instrumented {
            basis: Arc::new(second.basis_like(&own, &kept)),
            predictors: Arc::new(own),
            shifts: whole.shifts().to_vec(),
            point,
            total_squares,
            evidence,
        };
        Ok(Fit::new(design, linear.sample, warnings, fitted))
    }
}

/// The parameters of a two-stage least-squares [`Fit`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instrumented {
    /// Of the predictors' projections on the instruments, and of the predictors themselves.
    basis: Arc<Basis>,
    predictors: Arc<Basis>,
    /// Those of every column of the design.
    shifts: Vec<f64>,
    point: Vec<Extended>,
    total_squares: f64,
    evidence: Evidence,
}

impl Instrumented {
    /// From the observed predictors, which are the first columns of a layout.
    fn means(&self, layout: &Layout, rows: &Encoded<'_>) -> Result<Vec<f64>, Error> {
        let mut means =
            rows.block.combination(layout, &self.shifts, &self.point, self.basis.precision())?;
        means
            .iter_mut()
            .zip(rows.offset.iter().flat_map(|own| own.rounded()))
            .for_each(|(own, offset)| *own += offset);
        Ok(means)
    }
}

impl Fitted for Instrumented {
    const KIND: &'static str = "instrumental";
    const IS_LEAST_SQUARES: bool = true;

    fn suits(&self, design: &DesignSpec) -> bool {
        let (width, all) = (design.columns_for(0).len(), design.names().len());
        let is_own = |basis: &Basis| {
            (basis.width(), basis.has_constant()) == (width, design.layout().has_constant())
        };
        design.role() == Role::Instrumented
            && is_own(&self.basis)
            && is_own(&self.predictors)
            && (self.point.len(), self.shifts.len()) == (width, all)
            && self
                .evidence
                .first_stages
                .iter()
                .all(|stage| stage.column < width && stage.coefficients.len() == all)
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let (Self { basis, point, .. }, residual) = (&fit.parameters, fit.residual_variation());
        let (own, dispersion) = fit.uncertainty(basis, residual.mean_square());
        let names = fit.design.names()[..point.len()].into();
        Estimates::new(
            names,
            basis.coefficients(point),
            own.clone(),
            dispersion,
            Distribution::StudentT { df: residual.df },
        )
    }

    fn describe(fit: &Fit<Self>, _: Level, report: &mut Report) {
        report::describe(fit, report);
    }

    /// The data need only the predictors.
    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error> {
        let (own, design, sigma) =
            (&fit.parameters, Arc::new(fit.design.first_part()?), fit.sigma());
        let ((basis, dispersion), critical) =
            (fit.uncertainty(&own.basis, sigma * sigma), fit.critical_value(kind, level));
        let part = Fit::new(
            design.clone(),
            fit.sample.restricted(&fit.design, &design),
            Vec::new(),
            own.clone(),
        );
        Predictions::gather(
            &part,
            (basis.precision(), &[&own.predictors]),
            data,
            (kind, level),
            |rows| {
                let pairs = own
                    .means(design.layout(), rows)?
                    .into_iter()
                    .zip(basis.leverage(design.layout(), &rows.block)?);
                let predict = |(row, (mean, leverage)): (usize, (f64, f64))| {
                    normal_prediction(
                        (rows, row),
                        (kind, critical),
                        [mean, (dispersion * leverage).sqrt(), sigma],
                    )
                };
                Ok(pairs.enumerate().map(predict).collect())
            },
        )
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        Residuals::of_fitted(fit, data, fit.parameters.basis.precision(), |rows| {
            fit.parameters.means(fit.design.layout(), rows)
        })
    }

    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        TwoStage::new().fit_design(fit.design.clone(), data)
    }

    fn information(fit: &Fit<Self>) -> Result<Information, Error> {
        let (Self { basis, point, .. }, dispersion) =
            (&fit.parameters, Some(fit.residual_variation().mean_square()));
        Ok(Information { dispersion, ..Information::single(basis, point, basis.rank()) })
    }

    fn scores(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Scores, Error> {
        normal_scores(rows, 0, fit.parameters.means(fit.design.layout(), rows)?.into())
    }

    fn own_layout(fit: &Fit<Self>) -> Option<Layout> {
        let mut layout = Layout::new(fit.design.layout().has_constant());
        (layout.width()..fit.parameters.point.len())
            .for_each(|_| layout.push(Storage::Dense, Origin::Given));
        Some(layout)
    }

    /// The predictors' projections on the instruments.
    fn regressors<'a>(fit: &Fit<Self>, rows: &'a Encoded<'_>) -> Result<Block<'a>, Error> {
        let (own, layout, block) = (&fit.parameters, fit.design.layout(), &rows.block);
        let mut columns = block.columns(layout)?;
        for stage in &own.evidence.first_stages {
            let point: Vec<Extended> = stage.coefficients.iter().map(|&own| own.into()).collect();
            columns[stage.column] =
                block.combination(layout, &own.shifts, &point, own.basis.precision())?;
            columns[stage.column].iter_mut().for_each(|value| *value += own.shifts[stage.column]);
        }
        let dense = columns
            .into_iter()
            .take(own.point.len())
            .skip(layout.has_constant().into())
            .map(Values::from);
        Ok(Block { dense: dense.collect(), weights: block.weights, ..Block::new(block.rows) })
    }
}
