//! What a multinomial or an ordered fit says about itself, and its summary.

use regress_inference::report::{Property, Report, ResultTable, Section, Statistic, Style};
use regress_inference::{Level, Likelihood, Test};

use super::{Categorical, Kind, categories};
use crate::summary::{OBSERVED_INFORMATION, criteria, estimate, ratios, test_statistics};
use crate::{Fit, PseudoRSquared};

/// Statistics that are undefined are NaN.
impl Fit<Categorical> {
    /// The categories: the baseline first, or the lowest first.
    pub fn categories(&self) -> &[String] {
        categories(&self.design)
    }

    /// The likelihood, which gives AIC and BIC.
    pub fn likelihood(&self) -> Likelihood {
        let (structure, rank) =
            (self.parameters.structure(&self.design), self.parameters.equations.origin.rank());
        Likelihood {
            log_value: self.parameters.log_likelihood,
            parameters: structure.equations() * rank + structure.thresholds(),
            observations: self.sample.observations,
            fingerprint: self.sample.fingerprint.outcome,
        }
    }

    /// −2ℓ, for this model and for that with only the intercepts or thresholds, and any offset.
    fn deviances(&self) -> [f64; 2] {
        [self.parameters.log_likelihood, self.parameters.null_log_likelihood.unwrap_or(f64::NAN)]
            .map(|log| -2.0 * log)
    }

    /// The likelihood-ratio test that every slope is zero. Under a robust covariance it is Wald's.
    pub fn null_test(&self) -> Test {
        let [deviance, null_deviance] = self.deviances();
        let constants =
            if self.design.layout().has_constant() { self.categories().len() - 1 } else { 0 };
        let df = self.likelihood().parameters as f64 - constants as f64;
        self.robust_null_test().unwrap_or(Test::chi_squared(null_deviance - deviance, df))
    }

    /// The pseudo-R² measures.
    pub fn pseudo_r_squared(&self) -> PseudoRSquared {
        PseudoRSquared::new(
            self.deviances(),
            self.parameters.log_likelihood,
            self.sample.observations,
        )
    }

    /// The exponentials of the slopes with their intervals: ratios of the odds of a category against
    /// the baseline, or of higher categories against lower. An ordered probit has none.
    pub fn ratios(&self, level: Level) -> Option<ResultTable> {
        let (width, first) =
            (self.design.names().len(), usize::from(self.design.layout().has_constant()));
        let is_slope = |place: usize| match self.parameters.kind {
            Kind::Multinomial => place % width >= first,
            Kind::OrderedLogit => place + 1 < width,
            Kind::OrderedProbit => false,
        };
        let slopes: Vec<_> = self
            .coefficients()
            .enumerate()
            .filter(|&(place, _)| is_slope(place))
            .map(|(_, slope)| slope)
            .collect();
        ratios("Odds ratios", &slopes, level, self.estimates().distribution())
    }
}

pub(super) fn describe(fit: &Fit<Categorical>, level: Level, report: &mut Report) {
    let (kind, categories) = (fit.parameters.kind, fit.categories());
    let (model, title) = match kind {
        Kind::Multinomial => ("multinomial", "Multinomial logit"),
        Kind::OrderedLogit => ("ordered-logit", "Ordered logit"),
        Kind::OrderedProbit => ("ordered-probit", "Ordered probit"),
    };
    report.title = format!("{title}: {}", fit.formula());
    report.properties[0].1 = Property::Text(model.to_owned());

    let [deviance, null_deviance] = fit.deviances();
    let mut statistics = vec![
        estimate("deviance", "Deviance", deviance),
        estimate("null_deviance", "Null deviance", null_deviance),
    ];
    statistics.extend(test_statistics(
        ["null_statistic", "null_p_value", "model_df"],
        [fit.null_test_name(), "the null model"],
        fit.null_test(),
    ));
    if kind == Kind::Multinomial {
        report.properties.push(("baseline", Property::Text(categories[0].clone())));
        report.notes.push(format!(
            "Each equation is for the log-odds of its category against {}.",
            categories[0]
        ));
    } else {
        let keys =
            ["proportional_odds_statistic", "proportional_odds_p_value", "proportional_odds_df"];
        let against = if kind == Kind::OrderedLogit { "proportional odds" } else { "equal slopes" };
        let is_defined = !fit.proportional_odds().statistic.is_nan();
        let test = test_statistics(keys, ["Score test", against], fit.proportional_odds());
        statistics.extend(test.map(|part| {
            if is_defined { part } else { Statistic { label: String::new(), ..part } }
        }));
        report.notes.push(format!("The order is {}.", categories.join(" < ")));
        report.notes.push(
            "P(Y ≤ j) = F(threshold − x′β), so a positive slope favours higher categories."
                .to_owned(),
        );
    }
    statistics.extend(criteria(Some(fit.likelihood())));
    statistics.extend(fit.pseudo_r_squared().statistics());
    statistics.push(Statistic::new(
        "iterations",
        "",
        Style::Count,
        fit.parameters.iterations as f64,
    ));
    report.sections.push(Section::Statistics(statistics));
    report.sections.extend(fit.ratios(level).map(Section::Table));
    report.notes.push(fit.error_note(OBSERVED_INFORMATION));
}
