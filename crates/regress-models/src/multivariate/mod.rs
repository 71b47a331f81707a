//! Multivariate probit: binary outcomes whose latent errors are correlated.

mod estimate;
mod predict;

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Interpretation, Role, Weights};
use regress_inference::report::{Report, ResultTable, Section, Statistic, Style};
use regress_inference::{Bound, Estimates, Level, Likelihood, MultivariateNormal, Test};
use regress_linalg::Basis;
use serde::{Deserialize, Serialize};

use crate::equations::{Equations, further};
use crate::summary::{OBSERVED_INFORMATION, criteria, test_statistics};
use crate::{
    Error, Fit, Fitted, Information, IntervalKind, Mean, Model, Predictions, Residuals, Scores,
};

/// Two to eight binary outcomes, each a probit, by joint maximum likelihood.
///
/// Outcome j has its second level where x′βⱼ + εⱼ > 0, for standard normal errors that may be
/// correlated. Write `cbind(a, b) ~ x`, or `cbind(a, b) ~ x | x + z` to give each outcome its own
/// predictors.
///
/// ```
/// use regress_data::Table;
/// use regress_models::{Model, MultivariateProbit};
///
/// let table = Table::new()
///     .with("older", [0, 0, 0, 0, 1, 1, 1, 1])?
///     .with("cough", ["no", "no", "yes", "yes", "no", "no", "yes", "yes"])?
///     .with("wheeze", ["no", "yes", "no", "yes", "no", "yes", "no", "yes"])?
///     .with("n", [60, 10, 12, 18, 35, 12, 15, 38])?;
/// let fit = MultivariateProbit::new().frequencies("n").fit("cbind(cough, wheeze) ~ older", &table)?;
/// assert!(fit.coefficient("rho(cough, wheeze)")?.interval(0.95)?.lower > 0.4);
///
/// let given = fit.probability(&table, &[("wheeze", "yes")], &[("cough", "yes")], 0.95)?;
/// assert!(given[0].interval().contains(18.0 / 30.0));
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct MultivariateProbit {
    weights: Option<Weights>,
}

impl MultivariateProbit {
    /// The model, with every correlation estimated.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Model for MultivariateProbit {
    type Fitted = JointProbit;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights) }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn interpretation(&self) -> Interpretation {
        Role::Outcomes.into()
    }

    fn fit_design(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<JointProbit>, Error> {
        estimate::fit(design, data)
    }
}

/// The parameters of a multivariate probit [`Fit`].
///
/// It predicts the probability that every outcome has its second level, and that each one does.
/// Its fitted value at a row is the probability of the outcomes that the row has, and its residual
/// is 1 less that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JointProbit {
    /// The further parameters are the correlations.
    equations: Equations,
    /// The bases of the outcomes' own columns, where some of those are aliased.
    aliasing: Vec<Basis>,
    log_likelihood: f64,
    /// That of separate probits.
    independent_log_likelihood: f64,
    iterations: usize,
}

impl JointProbit {
    fn correlations(&self) -> Vec<f64> {
        further(&self.equations.point, self.equations.count, self.equations.origin.width())
    }
}

fn outcomes(design: &DesignSpec) -> Vec<String> {
    design.response_columns().map(|column| column.label.to_owned()).collect()
}

/// Each outcome with the level that is modelled, as in `cough=yes`.
fn events(design: &DesignSpec) -> Vec<String> {
    design
        .response_columns()
        .map(|column| format!("{}={}", column.label, column.levels[1]))
        .collect()
}

impl Fit<JointProbit> {
    /// The correlations of the latent errors, row by row. They are also the last of the
    /// [estimates](Self::estimates), with their standard errors and intervals.
    pub fn correlations(&self) -> Vec<Vec<f64>> {
        MultivariateNormal::matrix_of(
            self.parameters.equations.count,
            &self.parameters.correlations(),
        )
    }

    /// The likelihood, which gives AIC and BIC.
    pub fn likelihood(&self) -> Likelihood {
        Likelihood {
            log_value: self.parameters.log_likelihood,
            parameters: self.parameters.equations.basis.rank(),
            observations: self.sample.observations,
            fingerprint: self.sample.fingerprint.outcome,
        }
    }

    /// The likelihood-ratio test that every correlation is zero, so that the outcomes are
    /// independent given the predictors. Under a robust covariance it is Wald's.
    pub fn independence_test(&self) -> Test {
        if self.covariance().is_some() {
            let count = self.estimates().names().len();
            return self.estimates().test_of(count - self.parameters.correlations().len()..count);
        }
        let gain = self.parameters.log_likelihood - self.parameters.independent_log_likelihood;
        Test::chi_squared(2.0 * gain.max(0.0), self.parameters.correlations().len() as f64)
    }
}

impl Fitted for JointProbit {
    const KIND: &'static str = "multivariate-probit";

    fn suits(&self, design: &DesignSpec) -> bool {
        let count = design.response_columns().len();
        design.response_columns().all(|column| column.levels.len() == 2)
            && self.equations.suits(design, count, MultivariateNormal::pairs(count).count())
            && MultivariateNormal::new(count, &self.correlations()).is_some()
            && self.aliasing.iter().all(|basis| basis.width() == design.names().len())
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let (equations, outcomes, names) =
            (&fit.parameters.equations.under(fit), outcomes(&fit.design), fit.design.names());
        let mut reported = Vec::new();
        for (equation, outcome) in outcomes.iter().enumerate() {
            reported.extend(fit.design.columns_for(equation).into_iter().map(|column| {
                let is_kept = !equations.basis.is_aliased(equation * names.len() + column);
                (
                    format!("{outcome}:{}", names[column]),
                    is_kept.then(|| equations.selector(equation, column)),
                )
            }));
        }
        let coefficients = reported.len();
        reported.extend(MultivariateNormal::pairs(outcomes.len()).enumerate().map(
            |(place, (i, j))| {
                (
                    format!("rho({}, {})", outcomes[i], outcomes[j]),
                    Some(equations.further_selector(place)),
                )
            },
        ));
        equations.estimates(reported).with_correlations_from(coefficients)
    }

    fn describe(fit: &Fit<Self>, _: Level, report: &mut Report) {
        report.title = format!("Multivariate probit: {}", fit.formula());
        let keys = ["independence_statistic", "independence_p_value", "independence_df"];
        let mut statistics = Vec::from(test_statistics(
            keys,
            [fit.null_test_name(), "independence"],
            fit.independence_test(),
        ));
        statistics.extend(criteria(Some(fit.likelihood())));
        statistics.push(Statistic::new(
            "iterations",
            "",
            Style::Count,
            fit.parameters.iterations as f64,
        ));
        let matrix = ResultTable::of_matrix(
            "correlations",
            "Correlations of the latent errors",
            &outcomes(&fit.design),
            &fit.correlations(),
        );
        report.sections.extend([Section::Statistics(statistics), Section::Table(matrix)]);
        report.notes.push(format!(
            "The equations are for the probabilities of {}.",
            events(&fit.design).join(", ")
        ));
        report.notes.push(fit.error_note(OBSERVED_INFORMATION));
        report.notes.push("The tests and intervals of the correlations use Fisher's z.".to_owned());
    }

    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error> {
        kind.check_for_probability()?;
        predict::predictions(fit, data, (kind, level))
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        predict::residuals(fit, data)
    }

    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        estimate::fit(fit.design.clone(), data)
    }

    fn information(fit: &Fit<Self>) -> Result<Information, Error> {
        Ok(fit.parameters.equations.information())
    }

    fn scores(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Scores, Error> {
        predict::scores(fit, rows)
    }

    fn means(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
        predict::means(fit, rows)
    }

    fn places(fit: &Fit<Self>) -> Vec<Vec<Option<usize>>> {
        let mut first = 0;
        let places = |outcome: usize| {
            let columns = fit.design.columns_for(outcome);
            first += columns.len();
            fit.places_of(first - columns.len(), columns)
        };
        (0..fit.parameters.equations.count).map(places).collect()
    }
}

/// The latent errors of some of the outcomes, and the solver's index of each of their parameters.
struct Subset {
    normal: MultivariateNormal,
    outcomes: Vec<usize>,
    indices: Vec<usize>,
}

impl Subset {
    /// From outcomes in rising order. `None` means that their correlations are not valid.
    fn new(outcomes: Vec<usize>, count: usize, correlations: &[f64]) -> Option<Self> {
        let pairs = MultivariateNormal::pairs(count).enumerate();
        let places = pairs
            .filter(|(_, (i, j))| outcomes.contains(i) && outcomes.contains(j))
            .map(|(place, _)| place);
        let own: Vec<f64> = places.clone().map(|place| correlations[place]).collect();
        Some(Self {
            normal: MultivariateNormal::new(outcomes.len(), &own)?,
            indices: outcomes.iter().copied().chain(places.map(|place| count + place)).collect(),
            outcomes,
        })
    }

    /// The orthants in which the outcomes have some levels, given as ±1.
    fn bounds<'a>(&self, predictors: &[Vec<f64>], signs: &'a [Vec<f64>]) -> Vec<Bound<'a>> {
        self.outcomes
            .iter()
            .map(|&outcome| Bound { limits: predictors[outcome].clone(), signs: &signs[outcome] })
            .collect()
    }
}

/// 1 for the second level, and −1 for the first.
fn signs(levels: &[f64]) -> Vec<f64> {
    levels.iter().map(|level| 2.0 * level - 1.0).collect()
}
