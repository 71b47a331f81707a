//! The error of a model on rows that it was not fitted to.

use regress_data::{Source, Table};
use regress_formula::{Purpose, Reader};
use regress_inference::report::{Notice, Report, ResultTable, Section, Statistic, Style};
use regress_models::{AnyFit, Error};

use super::{Resampling, Units, headline};

/// A model's loss on folds of its rows, each predicted by the fit to the others. The loss is the
/// squared error of a linear model, the deviance of a generalized linear one, and else −2ℓ.
#[derive(Clone, Debug)]
pub struct CrossValidation {
    /// Each fold's observations that could be predicted, and the sum of their losses.
    folds: Vec<[f64; 2]>,
    training_loss: f64,
    is_squared: bool,
    report: Report,
}

/// The observations of some rows that a fit can predict, and the sum of their losses.
fn losses(fit: &AnyFit, table: &Table) -> Result<[f64; 2], Error> {
    let is_deficient = fit.estimates().values().iter().any(|value| value.is_nan());
    let predictions = is_deficient.then(|| fit.predict(table)).transpose()?;
    let mut total = [0.0; 2];
    Reader::new(fit.design(), table, Purpose::Fit)?.fold(
        fit.information()?.precision,
        || (),
        |(), blocks| {
            let mut sums = [0.0; 2];
            while let Some(rows) = blocks.advance()? {
                for (row, (index, loss)) in
                    rows.indexes().zip(fit.scores(&rows)?.deviances).enumerate()
                {
                    if predictions
                        .as_ref()
                        .is_none_or(|predictions| !predictions[index].estimate().is_nan())
                    {
                        let count = rows.frequencies().map_or(1.0, |counts| counts[row]);
                        sums = [sums[0] + count, sums[1] + count * loss];
                    }
                }
            }
            Ok::<_, Error>(sums)
        },
        |[count, loss]| {
            total = [total[0] + count, total[1] + loss];
            Ok(())
        },
    )?;
    Ok(total)
}

impl CrossValidation {
    pub(crate) fn new(
        fit: &AnyFit,
        data: &dyn Source,
        folds: usize,
        settings: Resampling<'_>,
    ) -> Result<Self, Error> {
        let units = Units::new(fit, data)?;
        if !(2..=units.count).contains(&folds) {
            return Err(Error::Unsupported(
                "there must be at least two folds, and no more than there are observations or clusters",
            ));
        }
        let ([count, loss], order) = (losses(fit, &units.table)?, units.shuffled(&settings));
        let results = settings.run(folds, |fold| {
            losses(
                &fit.refit(&units.fold(&order, (fold, folds), false))?,
                &units.fold(&order, (fold, folds), true),
            )
        });
        if let Some(error) = results.iter().find_map(|result| result.as_ref().err()) {
            return Err(Error::Resampling {
                failed: results.iter().filter(|result| result.is_err()).count(),
                total: folds,
                reason: headline(error),
            });
        }
        let mut own = Self {
            folds: results.into_iter().flatten().collect(),
            training_loss: loss / count,
            is_squared: fit.residual_variation().is_some()
                || matches!(fit, AnyFit::JointLinear(_) | AnyFit::Instrumented(_)),
            report: crate::report_on(fit, "Cross-validation"),
        };
        own.report.notes.push(format!(
            "There were {folds} random folds of the {}, with the seed {}.",
            units.name(),
            settings.seed
        ));
        let missed = count - own.sum(0);
        if missed > 0.0 {
            let message = format!(
                "{missed} observations are left out, because the other folds cannot determine their predictions"
            );
            own.report.warnings.push(Notice { code: "undetermined", message });
        }
        if own.loss().is_infinite() {
            let message =
                "a fold's fit was separated, and gave no probability to an outcome that occurred"
                    .to_owned();
            own.report.warnings.push(Notice { code: "unbounded", message });
        }
        Ok(own)
    }

    fn sum(&self, place: usize) -> f64 {
        self.folds.iter().map(|fold| fold[place]).sum()
    }

    /// The mean loss of an observation.
    pub fn loss(&self) -> f64 {
        self.sum(1) / self.sum(0)
    }

    /// Its standard error, from the spread of the folds. They share training rows, so it is rough.
    pub fn std_error(&self) -> f64 {
        let (loss, folds) = (self.loss(), self.folds.len() as f64);
        (self.folds.iter().map(|[count, sum]| (sum - count * loss).powi(2)).sum::<f64>() * folds
            / (folds - 1.0))
            .sqrt()
            / self.sum(0)
    }

    /// The results, for any output format.
    pub fn report(&self) -> Report {
        let label = if self.is_squared { "Mean squared error" } else { "Mean deviance" };
        let summary = [
            ("loss", label, self.loss()),
            ("std_error", "Its standard error", self.std_error()),
            ("training_loss", "The same on the training rows", self.training_loss),
            (
                "rmse",
                if self.is_squared { "Root mean squared error" } else { "" },
                if self.is_squared { self.loss().sqrt() } else { f64::NAN },
            ),
        ];
        let table = ResultTable::new("folds", "Folds")
            .numbers("fold", "Fold", Style::Count, (1..=self.folds.len()).map(|fold| fold as f64))
            .numbers(
                "observations",
                "Observations",
                Style::Count,
                self.folds.iter().map(|fold| fold[0]),
            )
            .numbers(
                "loss",
                label,
                Style::Estimate,
                self.folds.iter().map(|[count, sum]| sum / count),
            );
        let statistics =
            summary.map(|(key, label, value)| Statistic::new(key, label, Style::Estimate, value));
        Report {
            sections: vec![Section::Table(table), Section::Statistics(statistics.into())],
            ..self.report.clone()
        }
    }
}
