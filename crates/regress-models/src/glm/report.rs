//! The summary of a generalized linear fit.

use regress_formula::DesignSpec;
use regress_inference::Level;
use regress_inference::report::{Property, Report, ResultTable, Section, Statistic, Style};

use super::family::Variance;
use super::{Family, Generalized, Link, Name};
use crate::Fit;
use crate::summary::{criteria, estimate, ratios};

impl Fit<Generalized> {
    /// The exponentials of the coefficients with their intervals: odds ratios under the logit link,
    /// and ratios of rates, risks or means under the log link. Other links have none.
    pub fn ratios(&self, level: Level) -> Option<ResultTable> {
        let title = match (self.link(), self.kernel().variance) {
            (Link::Logit, _) => "Odds ratios",
            (Link::Log, Variance::Binomial) => "Risk ratios",
            (Link::Log, Variance::Power(1.0) | Variance::NegativeBinomial(_)) => "Rate ratios",
            (Link::Log, _) => "Ratios of means",
            _ => return None,
        };
        let first = usize::from(self.design.layout().has_constant());
        let slopes: Vec<_> =
            self.coefficients().take(self.design.names().len()).skip(first).collect();
        ratios(title, &slopes, level, self.estimates().distribution())
    }
}

pub(super) fn describe(fit: &Fit<Generalized>, level: Level, report: &mut Report) {
    let (family, link) = (fit.family(), fit.link());
    let (model, title) = match fit.parameters.name {
        Name::Logit => ("logit", "Logistic regression".to_owned()),
        Name::Probit => ("probit", "Probit regression".to_owned()),
        Name::Poisson => ("poisson", "Poisson regression".to_owned()),
        Name::NegativeBinomial => ("negative-binomial", "Negative binomial regression".to_owned()),
        Name::Glm => ("glm", format!("Generalized linear model ({family}, {link} link)")),
    };
    report.title = format!("{title}: {}", fit.formula());
    report.properties[0].1 = Property::Text(model.to_owned());
    report.properties.extend([
        ("family", Property::Text(family.to_string())),
        ("link", Property::Text(link.to_string())),
    ]);
    report.sections.push(Section::Statistics(statistics(fit)));
    report.sections.extend(fit.ratios(level).map(Section::Table));

    if fit.kernel().variance == Variance::Binomial {
        describe_event(&fit.design, report);
    }
    if let Family::Tweedie(power) = family {
        report
            .notes
            .push(format!("The variance is the dispersion times the mean to the power {power}."));
        report.properties.push(("power", Property::Number(power)));
    }
    if fit.parameters.is_firths {
        report.notes.push("The estimates have Firth's correction. Under separation, profile intervals are better than these.".to_owned());
    }
    report.notes.push(fit.error_note(
        "Standard errors are from the expected information, and tests and intervals are Wald's.",
    ));
    if family.has_dispersion() && fit.covariance().is_none() {
        report.notes.push(format!(
            "The dispersion is Pearson's, so tests use t and F on {} df.",
            fit.residual_df()
        ));
    }
    if fit.theta().is_some() {
        report.notes.push("The variance is μ + μ²/theta. The other standard errors, and the deviances, hold theta fixed.".to_owned());
    }
}

/// Says what a binomial model gives the probability of.
pub(crate) fn describe_event(design: &DesignSpec, report: &mut Report) {
    let columns: Vec<_> = design.response_columns().collect();
    let event = match columns[..] {
        [only] => format!(
            "{} = {}",
            only.label,
            only.levels.get(1).map_or(if only.is_boolean { "TRUE" } else { "1" }, String::as_str)
        ),
        _ => columns.iter().map(|column| column.label).collect::<Vec<_>>().join(" rather than "),
    };
    report.notes.push(format!("The model is for the probability of {event}."));
    report.properties.push(("event", Property::Text(event)));
}

fn statistics(fit: &Fit<Generalized>) -> Vec<Statistic> {
    let (test, shares, has_dispersion) =
        (fit.null_test(), fit.pseudo_r_squared(), fit.family().has_dispersion());
    let (model_df, residual_df) = (fit.model_df(), fit.residual_df());
    let test_label = match test.df()[1] {
        df if df.is_nan() => format!("{} on {model_df} df", fit.null_test_name()),
        df => format!("F on {model_df} and {df} df"),
    };
    let mut statistics = vec![
        estimate("deviance", &format!("Deviance on {residual_df} df"), fit.deviance()),
        estimate(
            "null_deviance",
            &format!("Null deviance on {} df", residual_df + model_df),
            fit.null_deviance(),
        ),
        Statistic::new("null_statistic", test_label, Style::Statistic, test.statistic),
        Statistic::new("null_p_value", "p against the null model", Style::PValue, test.p_value()),
        estimate("dispersion", if has_dispersion { "Dispersion" } else { "" }, fit.dispersion()),
        estimate("pearson", "Pearson statistic", fit.pearson_statistic()),
    ];
    statistics.extend(criteria(fit.likelihood()));
    statistics.push(estimate("deviance_r_squared", "Deviance explained", shares.deviance));
    statistics.extend(shares.statistics());
    statistics.extend([
        estimate("theta", "", fit.theta().unwrap_or(f64::NAN)),
        Statistic::new("model_df", "", Style::Count, model_df),
        Statistic::new("residual_df", "", Style::Count, residual_df),
        Statistic::new("iterations", "", Style::Count, fit.parameters.iterations as f64),
    ]);
    statistics
}
