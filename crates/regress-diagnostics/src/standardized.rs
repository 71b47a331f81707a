//! Coefficients in standard deviations.

use regress_data::Source;
use regress_inference::report::{Report, Section, Style};
use regress_inference::{Estimates, Level};
use regress_linalg::{Accumulator, CrossProducts};
use regress_models::{AnyFit, Error, Examined};

/// The slopes for one standard deviation of each column. Those of a linear model are in standard
/// deviations of the response too. The standard deviations are taken as known.
#[derive(Clone, Debug)]
pub struct Standardized {
    estimates: Estimates,
    partial_correlations: Vec<f64>,
    report: Report,
}

impl Standardized {
    pub(crate) fn new(fit: &AnyFit, data: &dyn Source) -> Result<Self, Error> {
        let (design, own, information) = (fit.design(), fit.estimates(), fit.information()?);
        if fit.has_own_regressors() {
            return Err(Error::Unsupported("this model has no standardized coefficients"));
        }
        if !design.layout().has_constant() {
            return Err(Error::Unsupported(
                "standardizing centres the columns, which a model without an intercept does not allow",
            ));
        }
        let responses = match fit {
            AnyFit::Linear(fit) => vec![fit.clone()],
            AnyFit::JointLinear(fit) => fit.responses(),
            _ => Vec::new(),
        };
        // Least squares has its sums of squares under its weights. Other models count observations.
        let mut sums = CrossProducts::default();
        let of_block = |examined: Examined<'_>| {
            let (mut sums, block) =
                (Accumulator::new(design.layout(), information.precision), &examined.rows.block);
            sums.add(&block.reweighted(if responses.is_empty() {
                examined.rows.frequencies()
            } else {
                block.weights
            }))?;
            Ok(sums.finish())
        };
        fit.examine(data, of_block, |more| Ok(sums.merge(more)?))?;

        let (mut slopes, mut partial_correlations) = (Vec::new(), Vec::new());
        for (equation, places) in fit.places().into_iter().enumerate() {
            let unit =
                responses.get(equation).map_or(fit.observations() as f64 - 1.0, |response| {
                    response.anova().total().squares
                });
            for (column, place) in places
                .into_iter()
                .enumerate()
                .skip(1)
                .filter_map(|(column, place)| Some((column, place?)))
            {
                slopes.push([(place, (sums.about_means(column, column).high / unit).sqrt())]);
            }
        }
        for response in &responses {
            // This describes the data, so it uses the classical t whatever the covariance of the fit.
            let (residual, variances) = (
                response.residual_variation().squares,
                response.information()?.basis.inverse_diagonal(),
            );
            let coefficients = response
                .coefficients()
                .zip(variances)
                .skip(1)
                .filter(|(slope, _)| !slope.is_aliased());
            partial_correlations.extend(coefficients.map(|(slope, variance)| {
                slope.estimate() / slope.estimate().hypot((residual * variance).sqrt())
            }));
        }
        let estimates = own.derived(slopes.iter().map(|slope| {
            (own.names()[slope[0].0].clone(), own.values()[slope[0].0] * slope[0].1, &slope[..])
        }));
        let mut report = crate::report_on(fit, "Standardized coefficients");
        let unit =
            if responses.is_empty() { "" } else { ", in standard deviations of the response" };
        report
            .notes
            .push(format!("Each is the slope for one standard deviation of its column{unit}."));
        Ok(Self { estimates, partial_correlations, report })
    }

    /// The standardized coefficients.
    pub fn estimates(&self) -> &Estimates {
        &self.estimates
    }

    /// In a linear model, each column's correlation with the response at fixed values of the others.
    pub fn partial_correlations(&self) -> &[f64] {
        &self.partial_correlations
    }

    /// The results, for any output format, with intervals at a level.
    pub fn report(&self, level: Level) -> Report {
        let mut table =
            self.estimates.table(level).renamed("standardized", "Standardized coefficients");
        if !self.partial_correlations.is_empty() {
            table = table.numbers(
                "partial_correlation",
                "Partial r",
                Style::Estimate,
                self.partial_correlations.iter().copied(),
            );
        }
        Report { sections: vec![Section::Table(table)], ..self.report.clone() }
    }
}
