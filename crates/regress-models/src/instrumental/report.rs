//! What a two-stage least-squares fit says about itself.

use regress_inference::report::{Report, ResultTable, Section, Style};
use regress_inference::{Test, Variation};

use super::Instrumented;
use crate::Fit;
use crate::summary::{estimate, residual_df, test_statistics};

/// The tests of the instruments assume independent errors of constant variance, whatever the
/// covariance of the fit.
impl Fit<Instrumented> {
    /// The weighted sum of the squared residuals, which use the observed predictors, with its degrees of freedom.
    pub fn residual_variation(&self) -> Variation {
        let own = &self.parameters;
        Variation {
            squares: own.evidence.residual_squares,
            df: self.sample.observations - own.basis.rank() as f64,
        }
    }

    /// The residual standard deviation.
    pub fn sigma(&self) -> f64 {
        self.residual_variation().mean_square().sqrt()
    }

    /// Each endogenous predictor, with the F test of the excluded instruments in its first stage, and
    /// their partial R².
    pub fn first_stages(&self) -> Vec<(&str, Test, f64)> {
        let evidence = &self.parameters.evidence;
        let describe = |stage| {
            let (test, share) = evidence.first_stage(stage, self.sample.observations);
            (self.design.names()[stage.column].as_str(), test, share)
        };
        evidence.first_stages.iter().map(describe).collect()
    }

    /// Cragg and Donald's statistic: the least first-stage F of any combination of the endogenous predictors.
    pub fn cragg_donald(&self) -> f64 {
        self.parameters.evidence.cragg_donald(self.sample.observations)
    }

    /// The test that the predictors are exogenous after all, so that least squares would do.
    pub fn wu_hausman(&self) -> Test {
        self.parameters.evidence.wu_hausman(self.sample.observations)
    }

    /// The test that the instruments agree with one another. It is undefined unless there are some to spare.
    pub fn sargan(&self) -> Test {
        self.parameters.evidence.sargan(self.sample.observations)
    }
}

pub(super) fn describe(fit: &Fit<Instrumented>, report: &mut Report) {
    let (stages, Variation { squares, df }) = (fit.first_stages(), fit.residual_variation());
    report.title = format!("Two-stage least squares: {}", fit.formula());
    let slopes = fit
        .estimates()
        .test_of(usize::from(fit.design.layout().has_constant())..fit.parameters.point.len());
    let mut statistics = vec![
        estimate("sigma", "Residual σ", fit.sigma()),
        estimate("r_squared", "", 1.0 - squares / fit.parameters.total_squares),
        estimate(
            "cragg_donald",
            if stages.len() > 1 { "Cragg-Donald F" } else { "" },
            fit.cragg_donald(),
        ),
        residual_df(df),
    ];
    statistics.extend(test_statistics(
        ["f_statistic", "f_p_value", "model_df"],
        ["Wald", "no effects"],
        slopes,
    ));
    statistics.extend(test_statistics(
        ["wu_hausman_statistic", "wu_hausman_p_value", "wu_hausman_df"],
        ["Wu-Hausman", "exogeneity"],
        fit.wu_hausman(),
    ));
    let mut sargan = test_statistics(
        ["sargan_statistic", "sargan_p_value", "sargan_df"],
        ["Sargan", "valid instruments"],
        fit.sargan(),
    );
    sargan.iter_mut().filter(|_| fit.sargan().df()[0] == 0.0).for_each(|own| own.label.clear());
    statistics.extend(sargan);
    report.sections.push(Section::Statistics(statistics));
    report.sections.push(Section::Table(
        ResultTable::new("first_stages", "The excluded instruments in each first stage")
            .text("name", "Endogenous", stages.iter().map(|own| own.0.to_owned()))
            .numbers(
                "partial_r_squared",
                "Partial R²",
                Style::Estimate,
                stages.iter().map(|own| own.2),
            )
            .numbers("df1", "df1", Style::Count, stages.iter().map(|own| own.1.df()[0]))
            .numbers("df2", "df2", Style::Count, stages.iter().map(|own| own.1.df()[1]))
            .tests("F", stages.iter().map(|own| Some(own.1))),
    ));
    report.notes.push(fit.error_note(&format!(
        "Standard errors are classical, and t tests are two-sided on {df} df."
    )));
    if fit.covariance().is_some() {
        report.notes.push("The first-stage, Wu-Hausman and Sargan tests stay classical: they assume independent errors of constant variance.".to_owned());
    }
    report.notes.push("A coefficient is a cause only if the instruments reach the response through the predictors alone, which no test can show.".to_owned());
}
