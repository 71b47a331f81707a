//! Least squares for several responses at once.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, MOST_COLUMNS, Weights};
use regress_inference::report::{Report, ResultTable, Section, Statistic, Style};
use regress_inference::{Distribution, Estimates, Level, Likelihood, Manova};
use regress_linalg::{Basis, JointLeastSquares, symmetric};
use serde::{Deserialize, Serialize};

use super::report::classical_note;
use super::results::normal_log_likelihood;
use super::{Linear, estimate, predict};
use crate::equations::Equations;
use crate::prediction::Parts;
use crate::summary::criteria;
use crate::{
    AnovaType, Error, Fit, Fitted, Information, IntervalKind, Mean, Model, Predictions, Residuals,
    Scores,
};

/// Multivariate linear regression, `cbind(y1, y2) ~ x`, from one factorization.
///
/// ```
/// use regress_data::Table;
/// use regress_models::{AnovaType, Model, MultivariateOls};
///
/// let table = Table::new()
///     .with("x", [1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?
///     .with("a", [1.2, 1.9, 3.4, 3.9, 5.3, 5.8])?
///     .with("b", [6.1, 5.3, 3.8, 3.4, 1.9, 0.7])?;
/// let fit = MultivariateOls::new().fit("cbind(a, b) ~ x", &table)?;
/// assert!(fit.coefficient("b:x")?.estimate() < 0.0);
/// assert!(fit.manova(AnovaType::II)?[0].pillai.1.p_value() < 0.01);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct MultivariateOls {
    weights: Option<Weights>,
}

impl MultivariateOls {
    /// Ordinary least squares for each response, on the rows that are complete in all of them.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Model for MultivariateOls {
    type Fitted = JointLinear;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights) }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn fit_design(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<JointLinear>, Error> {
        if let Some(column) = design.response_columns().find(|column| !column.levels.is_empty()) {
            let (response, problem) = (
                column.label.to_owned(),
                "holds categories, but this model needs numbers".to_owned(),
            );
            return Err(Error::UnsuitableResponse {
                response,
                problem,
                help: "for binary outcomes, fit a multivariate probit",
            });
        }
        if design.has_offset() {
            return Err(Error::Unsupported(
                "with several responses, subtract an offset from each that it belongs to",
            ));
        }
        let coefficients = design.response_columns().len() * design.names().len();
        if coefficients > MOST_COLUMNS {
            return Err(Error::TooManyCoefficients { coefficients });
        }
        let (each, residual_root) = estimate::fit_each(design.clone(), data)?;
        let mut warnings = Vec::new();
        for warning in each.iter().flat_map(Fit::warnings) {
            warnings.extend((!warnings.contains(warning)).then(|| warning.clone()));
        }
        let (sample, log_weights) = (each[0].sample.clone(), each[0].parameters.log_weights);
        let fits = each.into_iter().map(|fit| fit.parameters.solution).collect();
        Ok(Fit::new(
            design,
            sample,
            warnings,
            JointLinear { solution: JointLeastSquares { fits, residual_root }, log_weights },
        ))
    }
}

/// The parameters of a least-squares [`Fit`] of several responses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JointLinear {
    solution: JointLeastSquares,
    log_weights: f64,
}

impl Fit<JointLinear> {
    /// The fit of each response alone, with its R², its residuals and classical standard errors.
    pub fn responses(&self) -> Vec<Fit<Linear>> {
        let JointLinear { solution, log_weights } = &self.parameters;
        let alone = |(response, solution)| {
            Fit::new(
                self.design.clone(),
                self.sample.clone(),
                Vec::new(),
                Linear { solution, log_weights: *log_weights, response },
            )
        };
        solution.fits.iter().cloned().enumerate().map(alone).collect()
    }

    fn labels(&self) -> Vec<String> {
        self.design.response_columns().map(|column| column.label.to_owned()).collect()
    }

    /// The observations less the rank.
    pub fn residual_df(&self) -> f64 {
        self.sample.observations - self.parameters.solution.fits[0].basis().rank() as f64
    }

    /// The unbiased estimate of the errors' covariance, row by row.
    pub fn residual_covariance(&self) -> Vec<Vec<f64>> {
        let mut products = symmetric::of_root(&self.parameters.solution.residual_root);
        products.iter_mut().flatten().for_each(|product| *product /= self.residual_df());
        products
    }

    /// The likelihood under normal errors, which gives AIC and BIC. Their covariances count.
    pub fn likelihood(&self) -> Likelihood {
        let (JointLinear { solution, log_weights }, observations) =
            (&self.parameters, self.sample.observations);
        let count = solution.fits.len();
        // The root is triangular, so each response adds its likelihood given those before it.
        let diagonal = solution
            .residual_root
            .iter()
            .enumerate()
            .map(|(place, row)| row.get(place).copied().unwrap_or(f64::NAN));
        Likelihood {
            log_value: diagonal
                .map(|root| {
                    normal_log_likelihood(root / observations.sqrt(), observations, *log_weights)
                })
                .sum(),
            parameters: count * solution.fits[0].basis().rank() + count * (count + 1) / 2,
            observations,
            fingerprint: self.sample.fingerprint.outcome,
        }
    }

    /// The four multivariate tests of each term. They assume a constant covariance of the errors,
    /// whatever the covariance of the fit.
    ///
    /// # Errors
    ///
    /// Those of [`Self::term_hypotheses`].
    pub fn manova(&self, kind: AnovaType) -> Result<Vec<Manova>, Error> {
        let (JointLeastSquares { fits, residual_root }, places) =
            (&self.parameters.solution, self.places());
        let unscaled = fits.iter().map(|fit| {
            Estimates::new(
                self.design.names().clone(),
                fit.coefficients(),
                fit.basis().clone(),
                1.0,
                Distribution::Normal,
            )
        });
        let (unscaled, residual) =
            (unscaled.collect::<Vec<_>>(), symmetric::of_root(residual_root));
        let tests = self.term_hypotheses(kind)?.into_iter().map(|term| {
            let root: Vec<_> =
                unscaled.iter().map(|estimates| term.scores(estimates, &places[..1])).collect();
            Manova::new(term.label, &root, &residual, self.residual_df())
        });
        Ok(tests.collect())
    }

    /// The equations, with the curvature that they would have if the errors' covariance were I.
    fn unit_equations(&self) -> Equations {
        let fits = &self.parameters.solution.fits;
        let (origin, count) = (fits[0].basis().clone(), fits.len());
        Equations {
            basis: Arc::new(origin.repeated(count)),
            origin,
            count,
            point: fits.iter().flat_map(|fit| fit.point()).collect(),
        }
    }

    /// The same with the covariance in use. The classical one is Σ ⊗ (X′WX)⁻¹.
    fn equations(&self) -> Equations {
        let (mut equations, covariance) =
            (self.unit_equations().under(self), self.residual_covariance());
        if self.covariance().is_none() {
            let (rank, size) = (equations.origin.rank(), equations.basis.rank());
            let row = |i: usize| {
                (0..=i)
                    .map(
                        |j| if i % rank == j % rank { covariance[i / rank][j / rank] } else { 0.0 },
                    )
                    .collect()
            };
            let classical = equations.basis.sandwiched(&(0..size).map(row).collect::<Vec<_>>());
            equations.basis = classical.map_or(equations.basis, Arc::new);
        }
        equations
    }
}

impl Fitted for JointLinear {
    const KIND: &'static str = "multivariate-linear";
    const IS_LEAST_SQUARES: bool = true;

    fn suits(&self, design: &DesignSpec) -> bool {
        let (JointLeastSquares { fits, residual_root }, count) =
            (&self.solution, design.response_columns().len());
        count > 0
            && [fits.len(), residual_root.len()] == [count; 2]
            && fits.iter().all(|fit| {
                fit.basis().suits(design.layout()) && fit.basis().width() == design.names().len()
            })
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let (equations, mut reported) = (fit.equations(), Vec::new());
        for (equation, label) in fit.labels().into_iter().enumerate() {
            reported.extend(fit.design.names().iter().enumerate().map(|(column, name)| {
                (
                    format!("{label}:{name}"),
                    (!equations.origin.is_aliased(column))
                        .then(|| equations.selector(equation, column)),
                )
            }));
        }
        equations
            .estimates(reported)
            .with_distribution(Distribution::StudentT { df: fit.residual_df() })
    }

    fn describe(fit: &Fit<Self>, _: Level, report: &mut Report) {
        let (labels, each) = (fit.labels(), fit.responses());
        let responses = ResultTable::new("responses", "Responses")
            .text("name", "Response", labels.clone())
            .numbers("r_squared", "R²", Style::Estimate, each.iter().map(|fit| fit.r_squared()))
            .numbers(
                "adjusted_r_squared",
                "Adjusted R²",
                Style::Estimate,
                each.iter().map(|fit| fit.adjusted_r_squared()),
            )
            .numbers("sigma", "Residual σ", Style::Estimate, each.iter().map(|fit| fit.sigma()));
        let covariance = ResultTable::of_matrix(
            "residual_covariance",
            "Residual covariance",
            &labels,
            &fit.residual_covariance(),
        );
        let manova = fit
            .manova(AnovaType::I)
            .ok()
            .filter(|terms| fit.covariance().is_none() && !terms.is_empty());
        let manova = manova.map(|terms| {
            Manova::table(&format!("Multivariate analysis of variance, {}", AnovaType::I), &terms)
        });
        report.title = format!("Multivariate linear regression: {}", fit.formula());
        let df = Statistic::new("residual_df", "Residual df", Style::Count, fit.residual_df());
        report.sections.push(Section::Statistics(
            criteria(Some(fit.likelihood())).into_iter().chain([df]).collect(),
        ));
        report
            .sections
            .extend([responses, covariance].into_iter().chain(manova).map(Section::Table));
        report.notes.push(fit.error_note(&classical_note(fit.residual_df())));
    }

    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error> {
        let (equations, covariance, critical) =
            (fit.equations(), fit.residual_covariance(), fit.critical_value(kind, level));
        let predict = |rows: &Encoded<'_>| {
            let (means, errors) = (
                &Self::means(fit, rows)?,
                &equations
                    .std_errors(&fit.design, rows, equations.count, |change| change.predictors)?,
            );
            let at = |row: usize, j: usize| {
                predict::normal_prediction(
                    (rows, row),
                    (kind, critical),
                    [means[j].values[row], errors[j][row], covariance[j][j].sqrt()],
                )
            };
            Ok((0..rows.block.rows)
                .flat_map(|row| [0].into_iter().chain(0..means.len()).map(move |j| at(row, j)))
                .collect())
        };
        Predictions::gather_parts(
            fit,
            (equations.precision(), &[&equations.origin]),
            data,
            (kind, level),
            Parts::Responses(fit.labels()),
            predict,
        )
    }

    fn residuals(_: &Fit<Self>, _: &dyn Source) -> Result<Residuals, Error> {
        Err(Error::Unsupported(
            "each response has residuals of its own\n  help: take them from responses(), or fit that response alone",
        ))
    }

    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        MultivariateOls::new().fit_design(fit.design.clone(), data)
    }

    fn information(fit: &Fit<Self>) -> Result<Information, Error> {
        let equations = fit.unit_equations();
        Ok(Information { rank: equations.origin.rank(), ..equations.information() })
    }

    fn covariance_basis(fit: &Fit<Self>) -> Result<(Arc<Basis>, f64), Error> {
        Ok((fit.equations().basis, 1.0))
    }

    fn scores(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Scores, Error> {
        let scores = |response, solution| {
            predict::normal_scores(rows, response, predict::means(solution, &fit.design, rows)?)
        };
        let mut all = scores(0, &fit.parameters.solution.fits[0])?;
        for (response, solution) in fit.parameters.solution.fits.iter().enumerate().skip(1) {
            let more = scores(response, solution)?;
            all.scores.extend(more.scores);
            all.deviances.iter_mut().zip(more.deviances).for_each(|(sum, more)| *sum += more);
        }
        Ok(all)
    }

    fn means(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
        let mean = |(place, (solution, label)): (usize, (_, String))| {
            Ok(Mean::linear(
                &label,
                place,
                predict::means(solution, &fit.design, rows)?.into_rounded(),
            ))
        };
        fit.parameters.solution.fits.iter().zip(fit.labels()).enumerate().map(mean).collect()
    }

    fn places(fit: &Fit<Self>) -> Vec<Vec<Option<usize>>> {
        let width = fit.design.names().len();
        (0..fit.parameters.solution.fits.len())
            .map(|equation| fit.places_of(equation * width, 0..width))
            .collect()
    }
}
