//! The parts of a summary that likelihood fits share.

use regress_inference::report::{ResultTable, Statistic, Style};
use regress_inference::{Coefficient, Distribution, Interval, Level, Likelihood, Test};

/// Measures of how much better than the null model a fit is. Those that need a likelihood of
/// counts, trials or categories are NaN for other families.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PseudoRSquared {
    /// 1 − deviance / null deviance.
    pub deviance: f64,
    /// 1 − ℓ / ℓ₀.
    pub mcfadden: f64,
    /// 1 − exp(2(ℓ₀ − ℓ) / n).
    pub cox_snell: f64,
    /// Cox and Snell's, over the most that it can be.
    pub nagelkerke: f64,
}

impl PseudoRSquared {
    pub(crate) fn new(
        [deviance, null_deviance]: [f64; 2],
        log_likelihood: f64,
        observations: f64,
    ) -> Self {
        let gain = (null_deviance - deviance) / 2.0;
        let (null, half_rows) = (log_likelihood - gain, observations / 2.0);
        let cox_snell = -(-gain / half_rows).exp_m1();
        Self {
            deviance: 2.0 * gain / null_deviance,
            mcfadden: -gain / null,
            cox_snell: if null.is_nan() { null } else { cox_snell },
            nagelkerke: -cox_snell / (null / half_rows).exp_m1(),
        }
    }

    /// Those that come from the likelihood.
    pub(crate) fn statistics(&self) -> [Statistic; 3] {
        [
            estimate("mcfadden_r_squared", "McFadden's R²", self.mcfadden),
            estimate("cox_snell_r_squared", "", self.cox_snell),
            estimate("nagelkerke_r_squared", "Nagelkerke's R²", self.nagelkerke),
        ]
    }
}

/// A statistic that, where it does not apply, is null for programs and is not shown to people.
pub(crate) fn estimate(key: &'static str, label: &str, value: f64) -> Statistic {
    Statistic::new(key, if value.is_nan() { "" } else { label }, Style::Estimate, value)
}

pub(crate) fn residual_df(df: f64) -> Statistic {
    Statistic::new("residual_df", "", Style::Count, df)
}

/// The log-likelihood, AIC and BIC.
pub(crate) fn criteria(likelihood: Option<Likelihood>) -> [Statistic; 3] {
    let value = |of: fn(&Likelihood) -> f64| likelihood.as_ref().map_or(f64::NAN, of);
    [
        estimate("log_likelihood", "Log-likelihood", value(|likelihood| likelihood.log_value)),
        estimate("aic", "AIC", value(Likelihood::aic)),
        estimate("bic", "BIC", value(Likelihood::bic)),
    ]
}

/// A χ² or F test's statistic, p-value and first degrees of freedom, under three keys.
pub(crate) fn test_statistics(
    keys: [&'static str; 3],
    [name, against]: [&str; 2],
    test: Test,
) -> [Statistic; 3] {
    let [df, second] = test.df();
    let label = if second.is_nan() {
        format!("{name} on {df} df")
    } else {
        format!("{name} F on {df} and {second} df")
    };
    [
        Statistic::new(keys[0], label, Style::Statistic, test.statistic),
        Statistic::new(keys[1], format!("p against {against}"), Style::PValue, test.p_value()),
        Statistic::new(keys[2], "", Style::Count, df),
    ]
}

/// The exponentials of some coefficients, with intervals, if there are any.
pub(crate) fn ratios(
    title: &str,
    slopes: &[Coefficient<'_>],
    level: Level,
    distribution: Distribution,
) -> Option<ResultTable> {
    let critical = level.critical_value(distribution);
    let table = ResultTable::new("ratios", title)
        .text("name", "Term", slopes.iter().map(|slope| slope.name().to_owned()))
        .numbers(
            "estimate",
            "Ratio",
            Style::Estimate,
            slopes.iter().map(|slope| slope.estimate().exp()),
        )
        .intervals(level, slopes.iter().map(|slope| slope.within(critical).map(f64::exp)));
    Some(table).filter(|_| !slopes.is_empty())
}

/// As many coefficients as there are profile intervals, with those.
pub(crate) fn profile_table<'a>(
    coefficients: impl Iterator<Item = Coefficient<'a>>,
    level: Level,
    intervals: Vec<Interval>,
) -> ResultTable {
    let own: Vec<_> = coefficients.take(intervals.len()).collect();
    ResultTable::new("profile", "Profile-likelihood intervals")
        .text("name", "Term", own.iter().map(|own| own.name().to_owned()))
        .numbers("estimate", "Estimate", Style::Estimate, own.iter().map(Coefficient::estimate))
        .intervals(level, intervals)
}

pub(crate) const OBSERVED_INFORMATION: &str =
    "Standard errors are from the observed information, and tests and intervals are Wald's.";
