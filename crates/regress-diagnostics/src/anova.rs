//! A test of each term of a model.

use regress_data::Source;
use regress_inference::report::{Report, ResultTable, Section, Style};
use regress_inference::{Manova, Test};
use regress_models::{AnovaType, AnyFit, Contrast, Error, TermHypothesis};

/// The test of one term.
#[derive(Clone, Debug, PartialEq)]
pub struct TermRow {
    /// The term.
    pub term: String,
    /// The number of its coefficients that are not aliased.
    pub df: usize,
    /// How much it lowers the sum of squares or the deviance: NaN for Wald's test.
    pub explained: f64,
    /// The test.
    pub test: Test,
}

/// An analysis of variance or of deviance.
#[derive(Clone, Debug)]
pub struct TermTable {
    rows: Vec<TermRow>,
    report: Report,
}

impl TermTable {
    pub(crate) fn new(fit: &AnyFit, data: &dyn Source, kind: AnovaType) -> Result<Self, Error> {
        let (terms, places, estimates) =
            (fit.term_hypotheses(kind)?, fit.places(), fit.estimates());
        if terms.is_empty() {
            return Err(Error::Unsupported("the model has no terms to test"));
        }
        // Each term needs the deviance with it and without it, and many terms share one of those.
        let pair =
            |term: &TermHypothesis| [term.given.clone(), [&term.tested[..], &term.given].concat()];
        let mut restrictions: Vec<Vec<Contrast>> = Vec::new();
        for restriction in terms.iter().flat_map(pair) {
            restrictions.extend((!restrictions.contains(&restriction)).then_some(restriction));
        }
        let deviances = fit.restricted_deviances(data, &restrictions)?;
        if deviances.is_none() {
            fit.rows_used(data)?;
        }

        let (dispersion, is_classical) =
            (fit.information()?.dispersion.unwrap_or(1.0), fit.covariance().is_none());
        let has_squares = is_classical && matches!(fit, AnyFit::Linear(_));
        let row = |term: &TermHypothesis| {
            let scores = term.scores(estimates, &places);
            let (statistic, explained) = match &deviances {
                Some(deviances) => {
                    let [with, without] = pair(term).map(|own| {
                        restrictions
                            .iter()
                            .position(|other| *other == own)
                            .map_or(f64::NAN, |place| deviances[place])
                    });
                    ((without - with).abs() / dispersion, (without - with).abs())
                }
                None => {
                    let statistic: f64 = scores.iter().map(|score| score * score).sum();
                    (
                        statistic.abs(),
                        if has_squares { statistic.abs() * dispersion } else { f64::NAN },
                    )
                }
            };
            TermRow {
                term: term.label.clone(),
                df: scores.len(),
                explained,
                test: estimates.joint_test(statistic, scores.len() as f64),
            }
        };
        let rows: Vec<_> = terms.iter().map(row).collect();

        let (title, explained) = match (has_squares, &deviances) {
            (true, _) => ("Analysis of variance", Some(("sum_of_squares", "Sum of squares"))),
            (_, Some(_)) => ("Analysis of deviance", Some(("deviance", "Deviance"))),
            _ => ("Wald tests", None),
        };
        let mut report = crate::report_on(fit, title);
        let table = match fit {
            AnyFit::JointLinear(joint) if is_classical => {
                report = crate::report_on(fit, "Multivariate analysis of variance");
                Manova::table(title, &joint.manova(kind)?)
            }
            AnyFit::Linear(linear) if is_classical => {
                let residual = linear.residual_variation();
                let last = TermRow {
                    term: "Residual".to_owned(),
                    df: residual.df as usize,
                    explained: residual.squares,
                    test: Test::chi_squared(f64::NAN, 0.0),
                };
                table(title, &[&rows[..], &[last]].concat(), explained).with_totals(1)
            }
            _ => table(title, &rows, explained),
        };
        report.sections.push(Section::Table(table));
        report.notes.push(format!("It tests {kind}."));
        if deviances.is_some() && matches!(fit, AnyFit::Generalized(fit) if fit.theta().is_some()) {
            report.notes.push(
                "θ stays at the full model's. Comparing two fits lets each have its own."
                    .to_owned(),
            );
        }
        Ok(Self { rows, report })
    }

    /// The test of each term. For several responses these are Wald's, and the report has the
    /// multivariate analysis of variance.
    pub fn terms(&self) -> &[TermRow] {
        &self.rows
    }

    /// The results, for any output format.
    pub fn report(&self) -> Report {
        self.report.clone()
    }
}

fn table(title: &str, rows: &[TermRow], explained: Option<(&str, &str)>) -> ResultTable {
    let mut table = ResultTable::new("anova", title)
        .text("source", "Source", rows.iter().map(|row| row.term.clone()))
        .numbers("df", "df", Style::Count, rows.iter().map(|row| row.df as f64));
    if let Some((key, heading)) = explained {
        table = table.numbers(key, heading, Style::Estimate, rows.iter().map(|row| row.explained));
    }
    table.tests(
        if rows[0].test.df()[1].is_nan() { "χ²" } else { "F" },
        rows.iter().map(|row| Some(row.test)),
    )
}
