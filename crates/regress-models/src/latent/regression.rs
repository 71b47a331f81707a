//! Linear regression among latent variables: β = Rₓₓ⁻¹·rₓᵧ.
//!
//! With c = (1, −β), a change dR in the correlations changes β by Rₓₓ⁻¹ times the predictors' entries
//! of dR·c, and R² by −c′·dR·c. So the covariance of dR·c, summed over the rows' influences, gives
//! every standard error.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::DesignSpec;
use regress_inference::report::{Property, Report, ResultTable, Section};
use regress_inference::{Estimates, Level, MultivariateNormal, Test};
use regress_linalg::{Cloud, symmetric};
use serde::{Deserialize, Serialize};

use super::Polychoric;
use super::correlations::{made_valid, treatment};
use super::pair::{self, Pair};
use super::variables::{Variable, Variables};
use crate::sample::{Sample, data_warnings};
use crate::summary::{estimate, test_statistics};
use crate::{Error, Fit, Fitted, IntervalKind, Predictions, Residuals, Warning};

/// The parameters of a regression on latent correlations. Every variable has a standard deviation
/// of 1, so the coefficients are standardized and there is no intercept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Latent {
    is_full: bool,
    /// Of the response, and then of each predictor.
    is_ordinal: Vec<bool>,
    correlations: Vec<Vec<f64>>,
    /// Each predictor's coefficient and its row of a root of the covariance, unless it is aliased.
    slopes: Vec<Option<(f64, Vec<f64>)>>,
    r_squared: f64,
    r_squared_std_error: f64,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn among(matrix: &[Vec<f64>], places: &[usize]) -> Vec<Vec<f64>> {
    places.iter().map(|&i| places.iter().map(|&j| matrix[i][j]).collect()).collect()
}

fn labels(design: &DesignSpec) -> Vec<String> {
    design.response_columns().map(|column| column.label.to_owned()).collect()
}

/// The response, and the predictors that are not combinations of earlier ones.
fn unaliased(matrix: &[Vec<f64>], names: &[String], warnings: &mut Vec<Warning>) -> Vec<usize> {
    /// A share of a variance that the rounding of the correlations can leave unexplained.
    const ROUNDING: f64 = 1e-12;
    // The sweep operator leaves in each row its slopes on the predictors kept, and what they miss.
    let (mut swept, mut kept) = (matrix.to_vec(), vec![0]);
    for place in 1..matrix.len() {
        if swept[place][place].abs() > ROUNDING {
            swept = symmetric::swept(&swept, place);
            kept.push(place);
        } else {
            let terms =
                kept[1..].iter().filter(|&&other| swept[place][other].abs() > ROUNDING.sqrt());
            let relation = terms
                .map(|&other| (format!("scale({})", names[other]), swept[place][other]))
                .collect();
            warnings.push(Warning::Aliased {
                column: format!("scale({})", names[place]),
                relation: Some(relation),
            });
        }
    }
    kept
}

/// The covariance of dR·c, row by row up to the diagonal.
fn covariance(
    variables: &Variables<'_>,
    pairs: &[Pair],
    contrast: &[f64],
) -> Result<Vec<Vec<f64>>, Error> {
    let size = contrast.len();
    let sums = variables.sum(pairs.len() + size * size, |rows, sums| {
        let (variances, sums) = sums.split_at_mut(pairs.len());
        let (columns, mut changes) = (rows.columns(), vec![vec![0.0; rows.weights.len()]; size]);
        for (pair @ &Pair { places: [x, y], .. }, variance) in pairs.iter().zip(variances) {
            let influences = pair.influences(&columns);
            *variance += rows.squares(&influences);
            for (own, other) in [(x, y), (y, x)] {
                changes[own]
                    .iter_mut()
                    .zip(&influences)
                    .for_each(|(change, influence)| *change += contrast[other] * influence);
            }
        }
        for (i, (sums, own)) in sums.chunks_mut(size).zip(&changes).enumerate() {
            let weighted: Vec<f64> =
                own.iter().zip(rows.weights).map(|(change, weight)| change * weight).collect();
            sums.iter_mut()
                .zip(&changes[..=i])
                .for_each(|(sum, other)| *sum += dot(&weighted, other));
        }
    })?;
    let mut covariance: Vec<_> = sums[pairs.len()..].chunks(size).map(Vec::from).collect();
    for (pair, &seen) in pairs.iter().zip(&sums) {
        let ([x, y], unseen) = (pair.places, pair.unseen_variance(seen));
        covariance[x][x] += unseen * contrast[y].powi(2);
        covariance[y][y] += unseen * contrast[x].powi(2);
        covariance[y][x] += unseen * contrast[x] * contrast[y];
    }
    Ok(covariance)
}

fn check_design(settings: &Polychoric, design: &DesignSpec, names: &[String]) -> Result<(), Error> {
    let response = design.response().ok_or(Error::NoResponse)?;
    let problem = match names {
        _ if settings.is_pairwise => {
            "a regression needs the same rows for every pair, so it cannot be pairwise"
        }
        _ if design.has_offset() => "a regression on latent correlations takes no offset",
        [first, ..] if first != response => {
            "a regression on latent correlations takes one response"
        }
        [_] => "a regression on latent correlations needs a predictor",
        _ => return Ok(()),
    };
    Err(Error::Unsupported(problem))
}

pub(super) fn fit(
    settings: &Polychoric,
    design: Arc<DesignSpec>,
    data: &dyn Source,
) -> Result<Fit<Latent>, Error> {
    let names = labels(&design);
    check_design(settings, &design, &names)?;
    let variables = Variables::read(settings, &design, data)?;
    if variables.tally.observations <= names.len() as f64 {
        let help = "use fewer predictors, or more rows".to_owned();
        return Err(Error::TooFewRows {
            observations: variables.tally.observations,
            coefficients: names.len() + 1,
            help,
        });
    }
    let pairs = pair::estimate(&variables, settings.is_full)?;
    let mut warnings = data_warnings(&design, &variables.tally, data);
    warnings.extend(pairs.iter().filter_map(|pair| pair.warning(&names)));

    let mut correlations = MultivariateNormal::matrix_of(
        names.len(),
        &pairs.iter().map(|pair| pair.result.r).collect::<Vec<_>>(),
    );
    let kept = unaliased(&correlations, &names, &mut warnings);
    for (&i, row) in kept.iter().zip(made_valid(among(&correlations, &kept), &mut warnings)) {
        kept.iter().zip(row).for_each(|(&j, entry)| correlations[i][j] = entry);
    }
    let predictors = &kept[1..];
    let inverse = symmetric::inverse(&among(&correlations, predictors))
        .ok_or_else(|| Error::IllConditioned { column: names[kept[kept.len() - 1]].clone() })?;
    let solve = |row: &[f64], column: &dyn Fn(usize) -> f64| {
        row.iter().zip(predictors).map(|(entry, &place)| entry * column(place)).sum::<f64>()
    };
    let mut contrast = vec![0.0; names.len()];
    contrast[0] = 1.0;
    predictors
        .iter()
        .zip(&inverse)
        .for_each(|(&place, row)| contrast[place] = -solve(row, &|other| correlations[0][other]));

    let root = symmetric::root(&covariance(&variables, &pairs, &contrast)?);
    let mut slopes = vec![None; names.len() - 1];
    for (&place, row) in predictors.iter().zip(&inverse) {
        slopes[place - 1] = Some((
            -contrast[place],
            (0..names.len()).map(|k| solve(row, &|other| root[other][k])).collect(),
        ));
    }
    let r_squared_root: Vec<f64> = (0..names.len())
        .map(|k| root.iter().zip(&contrast).map(|(row, factor)| row[k] * factor).sum())
        .collect();
    let parameters = Latent {
        is_full: settings.is_full,
        is_ordinal: variables
            .all
            .iter()
            .map(|variable| matches!(variable, Variable::Ordinal(_)))
            .collect(),
        r_squared: (1.0 - dot(&contrast, &correlations[0])).clamp(0.0, 1.0),
        r_squared_std_error: dot(&r_squared_root, &r_squared_root).sqrt(),
        correlations,
        slopes,
    };
    let sample = Sample::new(&design, &variables.tally, Cloud::default());
    Ok(Fit::new(design.clone(), sample, warnings, parameters))
}

impl Fit<Latent> {
    /// The correlations that the regression used, row by row, with the response first.
    pub fn correlations(&self) -> &[Vec<f64>] {
        &self.parameters.correlations
    }

    /// The share of the latent response's variance that the predictors explain.
    pub fn r_squared(&self) -> f64 {
        self.parameters.r_squared
    }

    /// Wald's test that every coefficient is zero.
    pub fn null_test(&self) -> Test {
        let (values, root): (Vec<f64>, Vec<Vec<f64>>) =
            self.parameters.slopes.iter().flatten().cloned().unzip();
        let form = |inverse: Vec<Vec<f64>>| {
            inverse.iter().zip(&values).map(|(row, value)| value * dot(row, &values)).sum()
        };
        Test::chi_squared(
            symmetric::inverse(&symmetric::of_root(&root)).map_or(f64::NAN, form),
            values.len() as f64,
        )
    }
}

const NO_ROWS: Error = Error::Unsupported(
    "a regression on latent correlations relates variables that no row shows, so it has no predictions or residuals\n  help: to predict an ordinal outcome, fit an ordered probit",
);

impl Fitted for Latent {
    const KIND: &'static str = "polychoric";

    fn suits(&self, design: &DesignSpec) -> bool {
        let size = design.response_columns().len();
        [self.is_ordinal.len(), self.correlations.len(), self.slopes.len() + 1] == [size; 3]
            && self
                .correlations
                .iter()
                .chain(self.slopes.iter().flatten().map(|(_, row)| row))
                .all(|row| row.len() == size)
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let (names, slopes) = (labels(&fit.design), fit.parameters.slopes.iter().cloned());
        let (values, root) =
            slopes.map(|slope| slope.unwrap_or((f64::NAN, vec![0.0; names.len()]))).unzip();
        Estimates::of_root(names[1..].into(), values, root)
    }

    fn describe(fit: &Fit<Self>, _: Level, report: &mut Report) {
        let (parameters, names, method) =
            (&fit.parameters, labels(&fit.design), Polychoric::method(fit.parameters.is_full));
        report.title = format!("Regression on latent correlations ({method}): {}", fit.formula());
        report.properties.push(("method", Property::Text(method.to_owned())));
        let mut statistics = vec![
            estimate("r_squared", "R²", parameters.r_squared),
            estimate("r_squared_std_error", "Std. error of R²", parameters.r_squared_std_error),
        ];
        statistics.extend(test_statistics(
            ["null_statistic", "null_p_value", "model_df"],
            ["Wald statistic", "the null model"],
            fit.null_test(),
        ));
        let matrix = ResultTable::of_matrix(
            "correlations",
            "Correlations",
            &names,
            &parameters.correlations,
        );
        report.sections.extend([Section::Statistics(statistics), Section::Table(matrix)]);
        report.notes.extend(treatment(&names, &parameters.is_ordinal));
        report.notes.extend([
            "Coefficients are standardized, and an ordinal variable stands for the normal one that it is cut from.",
            "Standard errors are the sandwich kind, and allow for estimated correlations and thresholds.",
        ].map(str::to_owned));
    }

    fn predict(
        _: &Fit<Self>,
        _: &dyn Source,
        _: IntervalKind,
        _: Level,
    ) -> Result<Predictions, Error> {
        Err(NO_ROWS)
    }

    fn refit(original: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        let declared = labels(&original.design)
            .into_iter()
            .zip(original.parameters.is_ordinal.iter().copied())
            .collect();
        fit(
            &Polychoric { declared, is_full: original.parameters.is_full, ..Polychoric::new() },
            original.design.clone(),
            data,
        )
    }

    fn places(_: &Fit<Self>) -> Vec<Vec<Option<usize>>> {
        Vec::new()
    }

    fn residuals(_: &Fit<Self>, _: &dyn Source) -> Result<Residuals, Error> {
        Err(NO_ROWS)
    }
}
