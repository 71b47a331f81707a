//! What a penalized fit says about itself.

use regress_inference::Level;
use regress_inference::report::{Property, Report, ResultTable, Section, Statistic, Style};

use super::{Shrunk, Step};
use crate::summary::estimate;
use crate::{Family, Fit};

impl Fit<Shrunk> {
    /// The penalty λ of the estimates.
    pub fn penalty(&self) -> f64 {
        self.parameters.steps[self.parameters.chosen].penalty
    }

    /// The penalties of the path, in falling order.
    pub fn penalties(&self) -> Vec<f64> {
        self.parameters.steps.iter().map(|step| step.penalty).collect()
    }

    /// The coefficients at each of those.
    pub fn path(&self) -> Vec<Vec<f64>> {
        self.parameters.steps.iter().map(|step| self.parameters.coefficients(step)).collect()
    }

    /// At each of those, the mean deviance of the rows that were left out, and its standard error. For a
    /// linear model that is the mean squared error. Both are NaN if the penalty was given.
    pub fn validation(&self) -> Vec<[f64; 2]> {
        self.parameters.steps.iter().map(|step| step.validation.unwrap_or([f64::NAN; 2])).collect()
    }

    fn nonzero(&self, step: &Step) -> f64 {
        let slopes = step.coefficients.iter().skip(self.design.layout().has_constant().into());
        slopes.filter(|own| **own != 0.0).count() as f64
    }

    /// The path as a table of results, with a row for each penalty.
    pub fn path_table(&self) -> ResultTable {
        let (steps, validation, path) = (&self.parameters.steps, self.validation(), self.path());
        let table = ResultTable::new("path", "Path")
            .numbers("penalty", "Penalty", Style::Estimate, self.penalties())
            .flags(
                "chosen",
                "Chosen",
                (0..steps.len()).map(|place| Some(place == self.parameters.chosen)),
            )
            .numbers(
                "nonzero",
                "Not zero",
                Style::Count,
                steps.iter().map(|step| self.nonzero(step)),
            )
            .numbers(
                "deviance_r_squared",
                "Explained",
                Style::Estimate,
                steps.iter().map(|step| step.explained),
            )
            .numbers("loss", "Loss", Style::Estimate, validation.iter().map(|own| own[0]))
            .numbers(
                "std_error",
                "Std. error",
                Style::Estimate,
                validation.iter().map(|own| own[1]),
            );
        self.design.names().iter().enumerate().fold(table, |table, (column, name)| {
            table.numbers(name, name, Style::Estimate, path.iter().map(|own| own[column]))
        })
    }
}

pub(super) fn describe(fit: &Fit<Shrunk>, level: Level, report: &mut Report) {
    let Shrunk { alpha, family, steps, chosen, validation, .. } = &fit.parameters;
    let (model, name) = match alpha {
        0.0 => ("ridge", "Ridge"),
        1.0 => ("lasso", "Lasso"),
        _ => ("elastic-net", "Elastic-net"),
    };
    let kind = match family {
        Family::Binomial => " logistic",
        Family::Poisson => " Poisson",
        _ => "",
    };
    report.title = format!("{name}{kind} regression: {}", fit.formula());
    report.properties[0].1 = Property::Text(model.to_owned());
    report.properties.push(("family", Property::Text(family.to_string())));
    let (step, [loss, error]) = (&steps[*chosen], fit.validation()[*chosen]);
    report.sections = vec![
        Section::Table(fit.estimates().table(level).showing(2)),
        Section::Statistics(vec![
            estimate("penalty", "Penalty λ", step.penalty),
            estimate("alpha", if model == "elastic-net" { "Lasso's share α" } else { "" }, *alpha),
            Statistic::new("nonzero", "Coefficients not zero", Style::Count, fit.nonzero(step)),
            estimate("deviance_r_squared", "Deviance explained", step.explained),
            estimate(
                "loss",
                if kind.is_empty() {
                    "Cross-validated squared error"
                } else {
                    "Cross-validated deviance"
                },
                loss,
            ),
            estimate("loss_std_error", "Its standard error", error),
        ]),
    ];
    if *family == Family::Binomial {
        crate::glm::describe_event(&fit.design, report);
    }
    report.notes.extend(validation.map(|(folds, seed, is_cautious)| {
        let rule = if is_cautious { "is the greatest within a standard error of" } else { "has" };
        format!("The penalty {rule} the least loss over {folds} folds, with the seed {seed}. --table path lists the others.")
    }));
    report.notes.push("The penalty is on standardized columns, beside half the mean deviance, as in glmnet. The coefficients are in the columns' own units. They are biased towards zero, so they have no standard errors or tests.".to_owned());
}
