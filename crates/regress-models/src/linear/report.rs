//! The summary of a least-squares fit.

use regress_inference::Level;
use regress_inference::report::{Report, Section, Statistic, Style};

use super::Linear;
use crate::Fit;

pub(super) fn classical_note(df: f64) -> String {
    format!("Standard errors are classical, and t tests are two-sided on {df} df.")
}

pub(super) fn describe(fit: &Fit<Linear>, level: Level, report: &mut Report) {
    let (anova, likelihood) = (fit.anova(), fit.likelihood());
    let (test, model_df, residual_df) = (fit.f_test(), anova.regression().df, anova.residual.df);
    let estimate = |key, label: &str, value| Statistic::new(key, label, Style::Estimate, value);
    let critical = |key, name: &str, distribution| {
        Statistic::new(
            key,
            format!("Critical {name} at {level}"),
            Style::Statistic,
            level.critical_value(distribution),
        )
    };
    let statistics = vec![
        estimate("r_squared", "R²", anova.r_squared()),
        estimate("adjusted_r_squared", "Adjusted R²", anova.adjusted_r_squared()),
        estimate("sigma", "Residual σ", fit.sigma()),
        estimate("sigma_ml", "Maximum-likelihood σ", fit.sigma_ml()),
        critical("critical_t", "t", fit.estimates().distribution()),
        critical("critical_f", "F", test.distribution),
        Statistic::new(
            "f_statistic",
            format!("F on {model_df} and {} df", test.df()[1]),
            Style::Statistic,
            test.statistic,
        ),
        Statistic::new("f_p_value", "p of F", Style::PValue, test.p_value()),
        estimate("log_likelihood", "Log-likelihood", likelihood.log_value),
        estimate("aic", "AIC", likelihood.aic()),
        estimate("bic", "BIC", likelihood.bic()),
        Statistic::new("model_df", "", Style::Count, model_df),
        Statistic::new("residual_df", "", Style::Count, residual_df),
    ];
    report.title = format!("Linear regression: {}", fit.formula());
    report.sections.push(Section::Statistics(statistics));
    report.sections.extend(fit.covariance().is_none().then(|| Section::Table(anova.table())));

    report.notes.push(fit.error_note(&classical_note(residual_df)));
    if !fit.design.layout().has_constant() {
        report.notes.push(
            "With no intercept, R² and F are uncentred: they compare the model with zero."
                .to_owned(),
        );
    }
    if fit.design.has_offset() {
        report
            .notes
            .push("Sums of squares, R² and F are of the response less the offset.".to_owned());
    }
}
