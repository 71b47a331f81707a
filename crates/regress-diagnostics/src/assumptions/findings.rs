//! Which departures to raise, in plain words and with their remedies.
//!
//! With enough rows any test finds something. So a finding needs a small p-value and a departure
//! that is large enough to change a conclusion.

use regress_data::Source;
use regress_inference::report::{Finding, significant};
use regress_models::{AnyFit, Covariance, Error};

use super::collinearity::Geometry;
use super::counts::Counts;
use super::independence::durbin_watson_p_value;
use super::survey::Survey;

/// With half a dozen tests, a sound model then has a finding about once in twenty fits.
const LEVEL: f64 = 0.01;

/// The share of the residual variation that a curve must explain: Cohen's small effect.
const CURVED: f64 = 0.02;

/// The spread of the fitted variances over their mean. It moves standard errors by about a tenth.
const UNEVEN: f64 = 0.25;

/// A correlation of neighbours that moves the standard error of a mean by a tenth.
const RELATED: f64 = 0.1;

/// A skewness and an excess kurtosis at which 95% prediction intervals miss on one side, or at 99%.
const SKEWED: f64 = 0.75;
const HEAVY: f64 = 1.5;

/// A dispersion that makes standard errors a tenth too small.
const OVERDISPERSED: f64 = 1.2;

/// The excess of zeros, as a share of the rows.
const MANY_ZEROS: f64 = 0.02;

/// The Cook's distance of a row that moves the estimates to the edge of their 50% confidence region.
const INFLUENTIAL: f64 = 1.0;

/// The variance inflation in each dimension.
const COLLINEAR: f64 = 10.0;

/// The score statistic for each observation, which is about the variance of the slopes' effect.
const UNEQUAL_SLOPES: f64 = 0.01;

fn p(p_value: f64) -> String {
    if p_value < 1e-300 {
        "p < 1e-300".to_owned()
    } else {
        format!("p = {}", significant(p_value, 2))
    }
}

fn finding(code: &'static str, message: String, remedy: &str) -> Finding {
    Finding { code, message, remedy: Some(remedy.to_owned()) }
}

pub(crate) fn checks(fit: &AnyFit, data: &dyn Source) -> Result<Vec<Finding>, Error> {
    let AnyFit::JointLinear(joint) = fit else {
        return of_survey(fit, fit.covariance(), data, Survey::new(fit, data, false)?.as_ref());
    };
    let mut all: Vec<_> = collinearity(fit).into_iter().collect();
    for response in joint.responses() {
        let (label, response) = (response.response().to_owned(), AnyFit::from(response));
        let own = of_survey(
            &response,
            fit.covariance(),
            data,
            Survey::new(&response, data, false)?.as_ref(),
        )?;
        let own = own.into_iter().filter(|finding| finding.code != "collinearity");
        all.extend(own.map(|finding| Finding {
            message: format!("for {label}, {}", finding.message),
            ..finding
        }));
    }
    Ok(all)
}

pub(super) fn of_survey(
    fit: &AnyFit,
    covariance: Option<&Covariance>,
    data: &dyn Source,
    survey: Option<&Survey>,
) -> Result<Vec<Finding>, Error> {
    let mut findings = Vec::new();
    if let Some(survey) = survey {
        let judge = Judge { fit, covariance, data, survey };
        let (overdispersion, is_least_squares) =
            (judge.overdispersion(), fit.residual_variation().is_some());
        // Overdispersed counts always have outliers and spare zeros, and one outlier is not normal.
        let (zeros, outlier) =
            if overdispersion.is_none() { (judge.zeros(), judge.outlier()) } else { (None, None) };
        let normality = judge.normality().filter(|_| is_least_squares && outlier.is_none());
        let (variance, independence) =
            (judge.variance().filter(|_| is_least_squares), judge.independence()?);
        findings.extend(
            [
                judge.curvature(),
                variance,
                overdispersion,
                zeros,
                independence,
                normality,
                outlier,
                judge.influence(),
                judge.leverage(),
            ]
            .into_iter()
            .flatten(),
        );
    } else if let AnyFit::Categorical(fit) = fit {
        let test = fit.proportional_odds();
        if test.p_value() < LEVEL
            && test.statistic - test.df()[0] > UNEQUAL_SLOPES * fit.observations() as f64
        {
            let message = format!(
                "the slopes differ between the thresholds (score test, {})",
                p(test.p_value())
            );
            findings.push(finding(
                "unequal_slopes",
                message,
                "see which terms with --table proportional-odds, or fit a multinomial model",
            ));
        }
    }
    findings.extend(collinearity(fit));
    Ok(findings)
}

/// Terms that share a predictor, such as a polynomial's or an interaction's, are collinear by their
/// making. They count as one.
fn collinearity(fit: &AnyFit) -> Option<Finding> {
    /// The work grows as the cube of the width, and takes about 0.1 s here.
    const MOST_COLUMNS: usize = 500;
    let (design, mut groups) = (fit.design(), Vec::<(Vec<&str>, Vec<usize>)>::new());
    let geometry = (design.names().len() <= MOST_COLUMNS).then(|| Geometry::new(fit))??;
    for predictor in design.predictors() {
        let linked = groups
            .extract_if(.., |(_, terms)| terms.iter().any(|term| predictor.terms.contains(term)));
        let (mut names, mut terms): (Vec<_>, Vec<_>) = linked.unzip();
        names.push(vec![predictor.name]);
        terms.push(predictor.terms);
        groups.push((names.concat(), terms.concat()));
    }
    // Without an intercept, columns that are far from zero are alike only in that.
    let ranges = design.term_columns();
    let inflations =
        groups.iter().filter(|_| design.layout().has_constant()).map(|(names, terms)| {
            geometry.inflation(names.join(" with "), |column| {
                terms.iter().any(|&term| ranges[term].contains(&column))
            })
        });
    let mut inflated: Vec<_> =
        inflations.filter(|inflation| inflation.error_factor.powi(2) > COLLINEAR).collect();
    inflated.sort_by(|a, b| b.error_factor.total_cmp(&a.error_factor));
    let listed: Vec<_> = inflated
        .iter()
        .take(6)
        .map(|one| format!("{} ({} times)", one.term, significant(one.error_factor, 2)))
        .collect();
    let more = if inflated.len() > listed.len() {
        format!(" and {} more", inflated.len() - listed.len())
    } else {
        String::new()
    };
    let message =
        format!("other predictors widen the standard errors of {}{more}", listed.join(", "));
    (!inflated.is_empty()).then(|| {
        finding(
            "collinearity",
            message,
            "test them together, combine or drop some, or fit ridge; predictions near the data are not harmed",
        )
    })
}

struct Judge<'a> {
    fit: &'a AnyFit,
    covariance: Option<&'a Covariance>,
    data: &'a dyn Source,
    survey: &'a Survey,
}

impl Judge<'_> {
    fn curvature(&self) -> Option<Finding> {
        let (test, share) = self.survey.reset();
        let message = || {
            format!(
                "the residuals curve with the fitted values, which explains {:.0}% of their variation (RESET, {})",
                100.0 * share,
                p(test.p_value())
            )
        };
        (test.p_value() < LEVEL && share > CURVED).then(|| {
            finding(
                "curvature",
                message(),
                if self.fit.has_own_regressors() {
                    "the curve has the wrong shape: try another, or one with more parameters"
                } else {
                    "add powers with poly(x, 2) or interactions, or transform with log()"
                },
            )
        })
    }

    fn variance(&self) -> Option<Finding> {
        let (test, spread) = self.survey.unequal_variance();
        let message = || {
            format!(
                "the variance of the errors changes with the predictors (Breusch-Pagan, adjusted for leverage, {})",
                p(test.p_value())
            )
        };
        (test.p_value() < LEVEL && spread > UNEVEN).then(|| match self.covariance {
            Some(_) => Finding { code: "unequal_variance", message: message() + "; the robust standard errors allow for that, but prediction intervals do not", remedy: None },
            None => finding("unequal_variance", message(), "use --covariance hc3, weigh the rows, or model log(y)"),
        })
    }

    fn independence(&self) -> Result<Option<Finding>, Error> {
        let is_allowed_for =
            matches!(self.covariance, Some(Covariance::Clustered(_) | Covariance::NeweyWest(_)));
        let Some(statistic) = self
            .survey
            .durbin_watson()
            .filter(|statistic| 1.0 - statistic / 2.0 > RELATED && !is_allowed_for)
        else {
            return Ok(None);
        };
        let [by_response, by_predictor] = self.survey.sorting();
        if by_response && !by_predictor {
            let message = "the rows are sorted by the response, so their order says nothing about the independence of the errors".to_owned();
            return Ok(Some(Finding { code: "sorted_by_response", message, remedy: None }));
        }
        let p_value = durbin_watson_p_value(self.fit, self.data, statistic)?;
        let message = format!(
            "neighbouring rows have similar residuals (Durbin-Watson {statistic:.4}, {}); this depends on the order of the rows",
            p(p_value)
        );
        let remedy = if by_predictor {
            "they are in order of a predictor, so a curve in it may be missing; if it is time, use --covariance newey-west"
        } else {
            "for rows in order of time use --covariance newey-west, and for rows in groups --cluster COLUMN"
        };
        Ok((p_value < LEVEL).then(|| finding("autocorrelation", message, remedy)))
    }

    fn normality(&self) -> Option<Finding> {
        /// Below this, Jarque and Bera's test rejects twice as often as it should at 1%.
        const ASYMPTOTIC: f64 = 1000.0;
        let shape = self.survey.shape();
        if shape.skewness.abs() < SKEWED && shape.excess_kurtosis < HEAVY {
            return None;
        }
        let (name, p_value, level) = match self.survey.shapiro_wilk() {
            Some(test) => ("Shapiro-Wilk", test.p_value, LEVEL),
            None => (
                "Jarque-Bera",
                shape.jarque_bera().p_value(),
                if shape.observations < ASYMPTOTIC { LEVEL / 10.0 } else { LEVEL },
            ),
        };
        let message = format!(
            "the residuals are not normal: skewness {:.2}, excess kurtosis {:.2} ({name}, {})",
            shape.skewness,
            shape.excess_kurtosis,
            p(p_value)
        );
        (p_value < level).then(|| finding("not_normal", message, "distrust prediction intervals; model log(y), or in a small sample take intervals from regress bootstrap"))
    }

    fn overdispersion(&self) -> Option<Finding> {
        let (test, dispersion) = self.survey.pearson().filter(|_| self.covariance.is_none())?;
        let (p_value, remedy) = match self.survey.cameron_trivedi() {
            Some((_, p_value)) => {
                (p_value, "fit a negative-binomial model, or use --covariance hc3")
            }
            None => (test.p_value(), "fit glm --family quasi-binomial, or use --covariance hc3"),
        };
        // A few wild counts inflate the variance that Cameron and Trivedi's test divides by.
        let is_plain = dispersion > 2.0 * OVERDISPERSED && test.p_value() < LEVEL.powi(4);
        let p_value = if is_plain { p_value.min(test.p_value()) } else { p_value };
        let message = format!(
            "the counts vary {} times as much as the model allows, so its standard errors are too small ({})",
            significant(dispersion, 3),
            p(p_value)
        );
        (p_value < LEVEL && dispersion > OVERDISPERSED)
            .then(|| finding("overdispersion", message, remedy))
    }

    fn zeros(&self) -> Option<Finding> {
        let zeros = self.survey.zeros().filter(|zeros| {
            zeros.p_value < LEVEL
                && zeros.observed - zeros.expected > MANY_ZEROS * self.survey.yardstick.observations
        })?;
        let message = format!(
            "there are {} zeros, where the model expects {:.0} ({})",
            zeros.observed,
            zeros.expected,
            p(zeros.p_value)
        );
        Some(finding(
            "excess_zeros",
            message,
            "some rows may be unable to have an event: model I(y > 0) by logit as well",
        ))
    }

    fn outlier(&self) -> Option<Finding> {
        // The residuals of skewed amounts are too far from normal for a test so deep in the tail.
        let is_testable =
            self.fit.residual_variation().is_some() || self.survey.counts != Counts::No;
        let (index, (test, p_value)) =
            self.survey.outlier().filter(|(_, (_, p_value))| is_testable && *p_value < LEVEL)?;
        let message = format!(
            "{} is an outlier: its studentized residual has a size of {} (Bonferroni {})",
            self.data.locate(index),
            significant(test.statistic, 3),
            p(p_value)
        );
        Some(finding(
            "outlier",
            message,
            "check that row for a mistake, and see whether the conclusions hold without it or in a robust fit; regress diagnose lists others",
        ))
    }

    fn influence(&self) -> Option<Finding> {
        let (index, distance) = self.survey.influential();
        let message = || {
            format!(
                "{} moves the estimates a long way (Cook's distance {})",
                self.data.locate(index),
                significant(distance, 3)
            )
        };
        (distance > INFLUENTIAL).then(|| {
            finding("influential", message(), "see whether the conclusions hold without it")
        })
    }

    fn leverage(&self) -> Option<Finding> {
        let (count, first) = self.survey.fixed();
        let others =
            if count > 1 { format!(", as have {} more", count - 1) } else { String::new() };
        let message = || {
            format!(
                "{} has a leverage of 1{others}: the fit passes through it whatever its response",
                self.data.locate(first)
            )
        };
        (count > 0).then(|| {
            finding(
                "leverage",
                message(),
                "a coefficient rests on that row alone; merge its level, or get more rows like it",
            )
        })
    }
}
