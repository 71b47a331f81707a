//! Tests and intervals that fit the model again, and so take its data again.

use regress_data::Source;
use regress_inference::report::{ResultTable, Style};
use regress_inference::{Interval, Level, Test};
use regress_linalg::{Extended, inner_product};

use super::Generalized;
use super::estimate::{Summit, problem};
use super::kernel::Information;
use super::maximize::{Likelihood, Maximum};
use crate::solver::{Request, Sweep, constrained_maximum, profile_interval};
use crate::summary::profile_table;
use crate::terms::split;
use crate::{Contrast, Error, Fit};

/// Three tests that some terms' coefficients are zero. They are χ² tests or, where the dispersion
/// is estimated, F tests. θ stays at its estimate.
#[derive(Clone, Debug, PartialEq)]
pub struct TermTest {
    /// The terms.
    pub label: String,
    /// The number of their coefficients that are not aliased.
    pub df: usize,
    /// How much they lower the deviance. Under Firth's correction, the deviance is the penalized one.
    pub deviance: f64,
    /// The likelihood-ratio test, which is the one to trust.
    pub likelihood_ratio: Test,
    /// Wald's test. It is undefined for unbounded coefficients.
    pub wald: Test,
    /// Rao's score test.
    pub score: Test,
}

impl TermTest {
    /// Some tests as a table of results, under a key and a title.
    pub fn table(key: &'static str, title: &str, tests: &[Self]) -> ResultTable {
        let table = ResultTable::new(key, title)
            .text("term", "Term", tests.iter().map(|test| test.label.clone()))
            .numbers("df", "df", Style::Count, tests.iter().map(|test| test.df as f64))
            .numbers(
                "deviance",
                "Deviance",
                Style::Estimate,
                tests.iter().map(|test| test.deviance),
            );
        type Kind = (&'static str, &'static str, fn(&TermTest) -> Test);
        let kinds: [Kind; 3] = [
            ("likelihood_ratio", "Likelihood ratio", |test| test.likelihood_ratio),
            ("wald", "Wald", |test| test.wald),
            ("score", "Score", |test| test.score),
        ];
        kinds.into_iter().fold(table, |table, (key, heading, of)| {
            table
                .numbers(
                    key,
                    heading,
                    Style::Statistic,
                    tests.iter().map(|test| of(test).statistic),
                )
                .numbers(
                    &format!("{key}_p_value"),
                    "p",
                    Style::PValue,
                    tests.iter().map(|test| of(test).p_value()),
                )
        })
    }
}

impl Fit<Generalized> {
    /// The analysis of deviance: a test of each term after the terms before it.
    ///
    /// # Errors
    ///
    /// [`Error::DifferentRows`] if these are not the rows that were fitted, or if a smaller model
    /// cannot be fitted.
    pub fn deviance_table(&self, data: &impl Source) -> Result<Vec<TermTest>, Error> {
        self.with_likelihood(data, |likelihood| {
            let up_to = |end: usize| {
                likelihood
                    .problem
                    .aliased
                    .iter()
                    .enumerate()
                    .map(|(column, &aliased)| aliased || column >= end)
                    .collect::<Vec<_>>()
            };
            let mut smaller =
                Submodel::fit(likelihood, up_to(self.design.layout().has_constant().into()))?;
            let tests = self.design.terms().map(|(label, term)| {
                let larger = Submodel::fit(likelihood, up_to(term.columns.end))?;
                let test = self.compare(likelihood, label, &smaller, &larger);
                smaller = larger;
                test
            });
            tests.collect()
        })
    }

    /// A test of each term after all the others, for the terms that are in no interaction.
    ///
    /// # Errors
    ///
    /// Those of [`Self::deviance_table`].
    pub fn term_tests(&self, data: &impl Source) -> Result<Vec<TermTest>, Error> {
        let outermost: Vec<_> = self
            .design
            .terms()
            .enumerate()
            .filter(|&(place, _)| self.design.terms_containing(place).is_empty())
            .map(|(_, (label, _))| label)
            .collect();
        self.tests_of(data, &outermost.iter().map(|label| vec![label.as_str()]).collect::<Vec<_>>())
    }

    /// The joint test of some terms, such as `["age", "age:sex"]`, after all the others.
    ///
    /// # Errors
    ///
    /// Those of [`Self::deviance_table`], and [`Error::UnknownTerm`].
    pub fn test_terms(&self, data: &impl Source, terms: &[&str]) -> Result<TermTest, Error> {
        Ok(self.tests_of(data, &[terms.to_vec()])?.remove(0))
    }

    fn tests_of(&self, data: &dyn Source, groups: &[Vec<&str>]) -> Result<Vec<TermTest>, Error> {
        self.with_likelihood(data, |likelihood| {
            let whole = Submodel::fit(likelihood, likelihood.problem.aliased.clone())?;
            let tests = groups.iter().map(|labels| {
                let mut excluded = whole.excluded.clone();
                for &wanted in labels {
                    let (_, term) =
                        self.design.terms().find(|(label, _)| label == wanted).ok_or_else(
                            || Error::UnknownTerm {
                                term: wanted.to_owned(),
                                known: self
                                    .design
                                    .terms()
                                    .map(|(label, _)| label)
                                    .collect::<Vec<_>>()
                                    .join(", "),
                            },
                        )?;
                    excluded[term.columns.clone()].fill(true);
                }
                self.compare(
                    likelihood,
                    labels.join(" + "),
                    &Submodel::fit(likelihood, excluded)?,
                    &whole,
                )
            });
            tests.collect()
        })
    }

    /// Profile-likelihood intervals for the coefficients, in order. They follow a skewed likelihood,
    /// as Wald's do not. θ stays at its estimate, and an end is NaN where none was found.
    ///
    /// # Errors
    ///
    /// Those of [`Self::deviance_table`], and [`Error::Inference`] for a level outside 0 to 1.
    pub fn profile_intervals(
        &self,
        data: &impl Source,
        level: f64,
    ) -> Result<Vec<Interval>, Error> {
        let fall = self.dispersion()
            * Level::new(level)?.critical_value(self.estimates().distribution()).powi(2)
            / 2.0;
        self.with_likelihood(data, |likelihood| {
            let Maximum { search, excluded, limits } =
                Submodel::fit(likelihood, likelihood.problem.aliased.clone())?.maximum;
            let sweep = likelihood.sweep(&excluded, limits.as_ref());
            let intervals = self.coefficients().take(excluded.len()).enumerate().map(
                |(column, coefficient)| match coefficient.std_error() {
                    error if error > 0.0 => profile_interval(
                        &sweep,
                        &|sweep, point, request| likelihood.objective(sweep, point, request),
                        &search,
                        column,
                        fall,
                    ),
                    error => Ok(Interval::around(coefficient.estimate(), error)),
                },
            );
            intervals.collect()
        })
    }

    /// The same as a table of results.
    ///
    /// # Errors
    ///
    /// Those of [`Self::profile_intervals`].
    pub fn profile_table(&self, data: &impl Source, level: Level) -> Result<ResultTable, Error> {
        Ok(profile_table(
            self.coefficients(),
            level,
            self.profile_intervals(data, level.fraction())?,
        ))
    }

    pub(super) fn deviances_under(
        &self,
        data: &dyn Source,
        restrictions: &[Vec<Contrast>],
    ) -> Result<Vec<f64>, Error> {
        self.with_likelihood(data, |likelihood| {
            let deviance = |contrasts: &Vec<Contrast>| {
                let (excluded, constraints) = split(&likelihood.problem.aliased, contrasts);
                if constraints.is_empty() {
                    return Ok(
                        -2.0 * Submodel::fit(likelihood, excluded)?.maximum.search.next_value()
                    );
                }
                let objective = |sweep: &Sweep<'_>, point: &[Extended], request| {
                    likelihood.objective(sweep, point, request)
                };
                Ok(-2.0
                    * constrained_maximum(
                        &likelihood.sweep(&excluded, None),
                        &objective,
                        (likelihood.flat_point(), 1),
                        &constraints,
                    )?)
            };
            restrictions.iter().map(deviance).collect()
        })
    }

    fn with_likelihood<T>(
        &self,
        data: &dyn Source,
        work: impl FnOnce(&Likelihood<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.covariance().is_some() {
            return Err(Error::Unsupported(
                "this rests on the likelihood, and cannot use a robust covariance\n  help: anova and test give Wald's tests with it",
            ));
        }
        let problem = problem(self.family(), &self.design, data)?;
        problem.check_same_rows(&self.sample)?;
        work(&Likelihood {
            problem: &problem,
            kernel: self.kernel(),
            has_dispersion: self.family().has_dispersion(),
            is_firths: self.parameters.is_firths,
        })
    }

    fn compare(
        &self,
        likelihood: &Likelihood<'_>,
        label: String,
        smaller: &Submodel,
        larger: &Submodel,
    ) -> Result<TermTest, Error> {
        let columns: Vec<usize> = (0..larger.excluded.len())
            .filter(|&column| smaller.excluded[column] && !larger.excluded[column])
            .collect();
        let deviance = (2.0
            * (larger.maximum.search.next_value() - smaller.maximum.search.next_value()))
        .max(0.0);

        let is_unbounded = larger
            .maximum
            .limits
            .iter()
            .any(|limits| columns.iter().any(|column| limits.columns.contains(column)));
        let summit = Summit::new(likelihood, &larger.maximum)?;
        let wald = if is_unbounded { f64::NAN } else { summit.basis.wald(&summit.point, &columns) };

        let sweep = likelihood.sweep(&larger.excluded, smaller.maximum.limits.as_ref());
        let point = smaller.maximum.search.next_point();
        let at = likelihood
            .plain(&sweep, &point, Request::CURVATURE, Information::Expected)?
            .filter(|_| !likelihood.is_firths);
        let score = at
            .and_then(|at| {
                Some(inner_product(&at.gradient, &at.curvature?.basis.solve(&at.gradient)))
            })
            .unwrap_or(f64::NAN);

        let [likelihood_ratio, wald, score] =
            [deviance, wald, score].map(|statistic| self.test_of(statistic, columns.len() as f64));
        Ok(TermTest { label, df: columns.len(), deviance, likelihood_ratio, wald, score })
    }
}

/// The model without some columns, fitted.
struct Submodel {
    excluded: Vec<bool>,
    maximum: Maximum,
}

impl Submodel {
    fn fit(likelihood: &Likelihood<'_>, excluded: Vec<bool>) -> Result<Self, Error> {
        // Fewer columns cannot separate the data completely where all of them did not.
        let maximum = likelihood.maximize(&excluded)?.ok_or(Error::DifferentRows)?;
        Ok(Self { excluded, maximum })
    }
}
