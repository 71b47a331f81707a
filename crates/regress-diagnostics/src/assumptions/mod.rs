//! Checks of a model's assumptions.

mod auxiliary;
mod calibration;
mod collinearity;
mod counts;
mod findings;
mod independence;
mod survey;

pub use calibration::Calibration;
pub use collinearity::{Collinearity, Inflation};
pub(crate) use findings::checks;
use regress_data::Source;
use regress_inference::report::{Finding, Report, ResultTable, Section, Style};
use regress_inference::{ShapiroWilk, Test};
use regress_models::{AnyFit, Error};
use survey::Survey;

use crate::Influence;

/// One test of an assumption.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Check {
    /// Its name for programs, such as `breusch_pagan`.
    pub key: &'static str,
    /// Its name for people.
    pub name: String,
    /// What it tests.
    pub assumption: &'static str,
    /// Its statistic.
    pub statistic: f64,
    /// The degrees of freedom, as in [`Test::df`].
    pub df: [f64; 2],
    /// The p-value.
    pub p_value: f64,
}

/// Everything that the checks say of a fit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What [`checks`](crate::Diagnostics::checks) gives.
    pub findings: Vec<Finding>,
    /// The tests that apply to the model.
    pub tests: Vec<Check>,
    /// How nearly the columns depend on one another, if the model has columns.
    pub collinearity: Option<Collinearity>,
    /// How well a binomial model's probabilities do.
    pub calibration: Option<Calibration>,
    /// The five rows that move the fit most, without DFBETAS.
    pub influential: Influence,
    report: Report,
}

const LINEAR: &str = "linearity";
const CONSTANT: &str = "constant variance";
const INDEPENDENT: &str = "independent errors";
const NORMAL: &str = "normal errors";
const DISPERSION: &str = "no overdispersion";

impl Diagnosis {
    pub(crate) fn new(fit: &AnyFit, data: &dyn Source, lags: usize) -> Result<Self, Error> {
        /// Each lag is a column of a regression.
        const MOST_LAGS: usize = 1000;
        if !(1..=MOST_LAGS).contains(&lags) {
            return Err(Error::Unsupported("the Breusch-Godfrey test takes a lag from 1 to 1,000"));
        }
        let (influential, survey) =
            (Influence::new(fit, data, false)?.most(5, data), Survey::new(fit, data, true)?);
        let mut own = Self {
            findings: findings::of_survey(fit, fit.covariance(), data, survey.as_ref())?,
            tests: Vec::new(),
            collinearity: Collinearity::new(fit),
            calibration: Calibration::new(fit, data)?,
            influential,
            report: crate::report_on(fit, "Diagnostics"),
        };
        if let Some(survey) = &survey {
            own.add_tests(fit, data, survey, lags)?;
        }
        if let AnyFit::Categorical(fit) = fit {
            own.add(
                "proportional_odds",
                "Score test",
                "equal slopes",
                Some(fit.proportional_odds()),
            );
        }
        own.add(
            "hosmer_lemeshow",
            "Hosmer-Lemeshow",
            "calibration",
            own.calibration.as_ref().map(|calibration| calibration.hosmer_lemeshow),
        );
        Ok(own)
    }

    fn add(&mut self, key: &'static str, name: &str, assumption: &'static str, test: Option<Test>) {
        self.add_with(key, name, assumption, test.map(|test| (test, test.p_value())));
    }

    /// Adds a test that has a p-value of its own, if it is defined.
    fn add_with(
        &mut self,
        key: &'static str,
        name: &str,
        assumption: &'static str,
        test: Option<(Test, f64)>,
    ) {
        let check = test.map(|(test, p_value)| Check {
            key,
            name: name.to_owned(),
            assumption,
            statistic: test.statistic,
            df: test.df(),
            p_value,
        });
        self.tests.extend(check.filter(|check| !check.p_value.is_nan()));
    }

    fn add_tests(
        &mut self,
        fit: &AnyFit,
        data: &dyn Source,
        survey: &Survey,
        lags: usize,
    ) -> Result<(), Error> {
        let bare = |statistic, p_value| {
            (Test { statistic, distribution: regress_inference::Distribution::Normal }, p_value)
        };
        self.add("reset", "RESET, powers 2 and 3", LINEAR, Some(survey.reset().0));
        if fit.residual_variation().is_some() {
            self.add(
                "lack_of_fit",
                "Lack of fit",
                LINEAR,
                Some(auxiliary::lack_of_fit(fit, data, survey)?),
            );
            self.add(
                "breusch_pagan",
                "Breusch-Pagan, studentized",
                CONSTANT,
                Some(survey.breusch_pagan()),
            );
            let (name, test) = auxiliary::white(fit, data, survey)?;
            self.add("white", name, CONSTANT, Some(test));
            self.add_with(
                "shapiro_wilk",
                "Shapiro-Wilk",
                NORMAL,
                survey.shapiro_wilk().map(|ShapiroWilk { w, p_value }| bare(w, p_value)),
            );
            self.add("jarque_bera", "Jarque-Bera", NORMAL, Some(survey.shape().jarque_bera()));
        }
        if let Some(statistic) = survey.durbin_watson() {
            let p_value = independence::durbin_watson_p_value(fit, data, statistic)?;
            self.add_with(
                "durbin_watson",
                "Durbin-Watson, one-sided",
                INDEPENDENT,
                Some(bare(statistic, p_value)),
            );
            let test = independence::breusch_godfrey(fit, data, survey, lags)?;
            self.add(
                "breusch_godfrey",
                &format!("Breusch-Godfrey, up to lag {lags}"),
                INDEPENDENT,
                Some(test),
            );
            self.report.notes.push("The tests of independence depend on the order of the rows, and mean nothing unless that is an order in time or space.".to_owned());
        }
        self.add("pearson", "Pearson", DISPERSION, survey.pearson().map(|(test, _)| test));
        self.add_with(
            "cameron_trivedi",
            "Cameron-Trivedi, one-sided",
            DISPERSION,
            survey.cameron_trivedi().map(|(z, p_value)| bare(z, p_value)),
        );
        self.add_with(
            "zeros",
            "Score test, one-sided",
            "no excess zeros",
            survey.zeros().map(|zeros| bare(zeros.z, zeros.p_value)),
        );
        self.add_with(
            "outlier",
            "Largest studentized residual, Bonferroni",
            "no outliers",
            survey.outlier().map(|(_, test)| test),
        );
        Ok(())
    }

    /// The test of a key, if it applies.
    pub fn check(&self, key: &str) -> Option<&Check> {
        self.tests.iter().find(|check| check.key == key)
    }

    /// The results, for any output format.
    pub fn report(&self) -> Report {
        let numbers = |of: fn(&Check) -> f64| self.tests.iter().map(of);
        let tests = ResultTable::new("tests", "Tests")
            .text("key", "", self.tests.iter().map(|check| check.key))
            .text("assumption", "Assumption", self.tests.iter().map(|check| check.assumption))
            .text("name", "Test", self.tests.iter().map(|check| check.name.clone()))
            .numbers("statistic", "Statistic", Style::Statistic, numbers(|check| check.statistic))
            .numbers("df1", "df1", Style::Count, numbers(|check| check.df[0]))
            .numbers("df2", "df2", Style::Count, numbers(|check| check.df[1]))
            .numbers("p_value", "p", Style::PValue, numbers(|check| check.p_value));
        let influential =
            self.influential.table().renamed("influential", "The rows that move the fit most");
        let tables = [tests]
            .into_iter()
            .chain(self.collinearity.iter().flat_map(Collinearity::tables))
            .chain([influential]);
        let mut report = Report { checks: Some(self.findings.clone()), ..self.report.clone() };
        report.sections.extend(tables.filter(|table| table.rows() > 0).map(Section::Table));
        report.sections.extend(self.calibration.iter().flat_map(Calibration::sections));
        report
    }
}
