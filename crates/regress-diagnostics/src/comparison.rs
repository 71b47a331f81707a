//! Several fits of the same rows, side by side.

use regress_inference::report::{Report, ResultTable, Section, Style};
use regress_inference::{Distribution, Test};
use regress_models::{AnyFit, Error};

/// Fits of one response on the same rows, with their criteria and the tests between neighbours.
///
/// ```
/// use regress_data::Table;
/// use regress_diagnostics::Comparison;
/// use regress_models::{Model, Ols};
///
/// let table = Table::new().with("x", [1, 2, 3, 4, 5, 6])?.with("y", [1.1, 3.9, 9.2, 15.8, 25.1, 36.0])?;
/// let (line, curve) = (Ols::new().fit("y ~ x", &table)?, Ols::new().fit("y ~ poly(x, 2)", &table)?);
/// let comparison = Comparison::new(vec![line.into(), curve.into()])?;
/// assert!(comparison.tests()[0].unwrap().p_value() < 0.001);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Comparison {
    fits: Vec<AnyFit>,
    names: Vec<String>,
    is_declared_nested: bool,
}

/// What must be the same in two fits for one to be a special case of the other.
fn family(fit: &AnyFit) -> String {
    match fit {
        AnyFit::Generalized(fit) => format!("{:?} {}", fit.family(), fit.link()),
        AnyFit::Linear(_) | AnyFit::Nonlinear(_) => "least squares".to_owned(),
        // A break that the smaller model lacks has no place under it, so no F test holds.
        AnyFit::Piecewise(fit) => format!("{} breaks in {}", fit.breaks().len(), fit.along()),
        _ => fit.report(Default::default()).title.split(':').next().unwrap_or_default().to_owned(),
    }
}

/// The number of estimates that are not aliased.
fn size(fit: &AnyFit) -> usize {
    match fit {
        // θ is estimated even where it comes out infinite.
        AnyFit::Generalized(fit) => fit.rank(),
        _ if fit.has_own_regressors() => {
            fit.information().map_or(0, |information| information.rank)
        }
        _ => fit.estimates().iter().filter(|coefficient| !coefficient.is_aliased()).count(),
    }
}

/// The deviance, if it is compared against an estimated dispersion.
fn scaled_deviance(fit: &AnyFit) -> Option<f64> {
    match fit {
        AnyFit::Generalized(fit) if fit.family().has_dispersion() => Some(fit.deviance()),
        _ => Some(fit.residual_variation()?.squares),
    }
}

impl Comparison {
    /// Compares each fit with the one before it.
    ///
    /// # Errors
    ///
    /// [`Error::NotComparable`] unless all have the same rows, response and weights.
    pub fn new(fits: Vec<AnyFit>) -> Result<Self, Error> {
        let [first, _, ..] = &fits[..] else {
            return Err(Error::Unsupported("a comparison needs two models"));
        };
        if let Some(place) = fits.iter().position(|fit| !fit.has_rows_of(first)) {
            return Err(Error::NotComparable {
                model: place + 1,
                observations: [first.observations(), fits[place].observations()],
            });
        }
        Ok(Self {
            names: (1..=fits.len()).map(|number| format!("Model {number}")).collect(),
            fits,
            is_declared_nested: false,
        })
    }

    /// Gives the fits names, in order.
    pub fn named(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.names.iter_mut().zip(names).for_each(|(own, name)| *own = name.into());
        self
    }

    /// States that the smaller of two neighbours is a special case of the larger, where their
    /// formulas do not show it, as with `I(a + b)` and `a + b`.
    pub fn nested(self) -> Self {
        Self { is_declared_nested: true, ..self }
    }

    /// The test between each fit and the next, if one is nested in the other: by F where the
    /// dispersion is estimated, and else by likelihood ratio. If the larger has a robust covariance,
    /// it is Wald's test of the coefficients that the smaller lacks.
    pub fn tests(&self) -> Vec<Option<Test>> {
        self.fits.windows(2).map(|pair| self.test(&pair[0], &pair[1])).collect()
    }

    fn test(&self, a: &AnyFit, b: &AnyFit) -> Option<Test> {
        let (smaller, larger) = if size(a) < size(b) { (a, b) } else { (b, a) };
        let df = (size(larger) - size(smaller)) as f64;
        let is_nested_in = |fit: &AnyFit, other: &AnyFit| {
            let is_evident = || match (fit, other) {
                (AnyFit::Nonlinear(fit), AnyFit::Nonlinear(other)) => fit.is_nested_in(other),
                _ => fit.design().is_nested_in(other.design()),
            };
            family(fit) == family(other) && (self.is_declared_nested || is_evident())
        };
        let is_penalized =
            |fit: &AnyFit| matches!(fit, AnyFit::Generalized(fit) if fit.is_firths());
        if df == 0.0 || !is_nested_in(smaller, larger) || is_penalized(a) || is_penalized(b) {
            return None;
        }
        if larger.covariance().is_some() {
            let names = larger.estimates().names();
            let test = larger.estimates().test_of(
                (0..names.len())
                    .filter(|&place| !smaller.estimates().names().contains(&names[place])),
            );
            // A curve's further parameters may drop out at 1, or at one another's values.
            return Some(test)
                .filter(|test| test.df()[0] == df && larger.design().curve().is_none());
        }
        let Some(fall) = scaled_deviance(smaller)
            .zip(scaled_deviance(larger))
            .map(|(smaller, larger)| smaller - larger)
        else {
            return Some(Test::chi_squared(
                2.0 * (larger.likelihood()?.log_value - smaller.likelihood()?.log_value).max(0.0),
                df,
            ));
        };
        // The dispersion is that of the largest model that has them both.
        let largest =
            self.fits.iter().filter(|fit| is_nested_in(larger, fit)).max_by_key(|fit| size(fit))?;
        let distribution =
            Distribution::F { df1: df, df2: (largest.observations() - size(largest)) as f64 };
        Some(Test::of_ratio(
            fall.max(0.0) / df,
            largest.information().ok()?.dispersion?,
            distribution,
        ))
    }

    fn coefficients(&self) -> ResultTable {
        let mut terms: Vec<&String> = Vec::new();
        for name in self.fits.iter().flat_map(|fit| fit.estimates().names()) {
            terms.extend((!terms.contains(&name)).then_some(name));
        }
        let table = ResultTable::new("coefficients", "Coefficients").text(
            "name",
            "Term",
            terms.iter().map(|&name| name.clone()),
        );
        self.fits.iter().zip(&self.names).zip(1..).fold(table, |table, ((fit, name), number)| {
            let own = fit.estimates();
            let column = |values: &[f64]| {
                terms
                    .iter()
                    .map(|&term| {
                        own.names()
                            .iter()
                            .position(|name| name == term)
                            .map_or(f64::NAN, |place| values[place])
                    })
                    .collect::<Vec<_>>()
            };
            table
                .numbers(&format!("estimate_{number}"), name, Style::Estimate, column(own.values()))
                .numbers(
                    &format!("std_error_{number}"),
                    "Std. error",
                    Style::Estimate,
                    column(own.std_errors()),
                )
        })
    }

    /// The results, for any output format.
    pub fn report(&self) -> Report {
        let tests: Vec<_> = [None].into_iter().chain(self.tests()).collect();
        let criterion = |of: fn(&regress_inference::Likelihood) -> f64| {
            self.fits.iter().map(move |fit| fit.likelihood().as_ref().map_or(f64::NAN, of))
        };
        let is_f = tests.iter().flatten().any(|test| !test.df()[1].is_nan());
        let is_chi_squared = tests.iter().flatten().any(|test| test.df()[1].is_nan());
        let models = ResultTable::new("models", "Models")
            .text("name", "Model", self.names.clone())
            .text("formula", "Formula", self.fits.iter().map(|fit| fit.formula().to_owned()))
            .numbers(
                "parameters",
                "Parameters",
                Style::Count,
                criterion(|likelihood| likelihood.parameters as f64),
            )
            .numbers(
                "log_likelihood",
                "Log-likelihood",
                Style::Estimate,
                criterion(|likelihood| likelihood.log_value),
            )
            .numbers("aic", "AIC", Style::Estimate, criterion(|likelihood| likelihood.aic()))
            .numbers("bic", "BIC", Style::Estimate, criterion(|likelihood| likelihood.bic()))
            .numbers(
                "df",
                "df",
                Style::Count,
                tests.iter().map(|test| test.map_or(f64::NAN, |test| test.df()[0])),
            )
            .tests(
                if is_f && is_chi_squared {
                    "F or χ²"
                } else if is_f {
                    "F"
                } else {
                    "χ²"
                },
                tests.iter().copied(),
            );

        let mut report = Report {
            title: format!("Comparison of {} models", self.fits.len()),
            subtitle: format!("{} observations", self.fits[0].observations()),
            sections: vec![Section::Table(models), Section::Table(self.coefficients())],
            notes: vec![
                "Each test is against the model above it. Lower AIC and BIC are better.".to_owned(),
            ],
            ..Report::default()
        };
        if tests[1..].contains(&None) {
            report.notes.push("There is no test unless two models are of one kind and one is nested in the other. If their formulas hide that, say so with --nested, or .nested() in Rust.".to_owned());
        }
        if tests[1..].contains(&None)
            && self.fits.iter().any(|fit| matches!(fit, AnyFit::Piecewise(_)))
        {
            report.notes.push("No F test holds between different numbers of breaks. A segmented fit has its own test against no break.".to_owned());
        }
        if self.fits.iter().any(|fit| fit.covariance().is_some()) {
            report.notes.push("A test is Wald's where the larger model has a robust covariance. The smaller must then have its other coefficients under the same names.".to_owned());
        }
        if self
            .fits
            .iter()
            .any(|fit| scaled_deviance(fit).is_some() != scaled_deviance(&self.fits[0]).is_some())
        {
            report.notes.push("A density and a probability are not on one scale, so the criteria of a model of amounts and one of counts or categories cannot be compared.".to_owned());
        }
        report
    }
}
