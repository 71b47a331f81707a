//! The commands that ask something of a saved model.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use indicatif::ProgressBar;
use regress_stats::inference::report::Report;
use regress_stats::prelude::*;

use crate::arguments::Output;
use crate::curves::Invert;
use crate::data::Data;
use crate::failure::Failure;
use crate::outcome::Outcome;

#[derive(Debug, Subcommand)]
pub(crate) enum Question {
    /// Check a model's assumptions, and find the rows that move it
    #[command(
        after_help = "Examples:\n  regress diagnose model.json sales.csv\n  regress diagnose model.json sales.csv --table influence --format csv"
    )]
    Diagnose {
        #[command(flatten)]
        fitted: Fitted,
        /// Print this table in place of the summary
        #[arg(long, value_name = "NAME")]
        table: Option<DiagnosisTable>,
        /// The greatest lag of the Breusch-Godfrey test
        #[arg(long, default_value_t = 1)]
        lags: usize,
        /// The response to diagnose, if the model has several
        #[arg(long)]
        response: Option<String>,
    },
    /// Test each term of a model
    #[command(after_help = "Example:\n  regress anova model.json sales.csv --type 2")]
    Anova {
        #[command(flatten)]
        fitted: Fitted,
        /// What each term is tested after
        #[arg(long = "type", ignore_case = true, default_value = "1")]
        kind: TypeName,
    },
    /// Put models of the same rows side by side, and test those that are nested
    #[command(after_help = "Example:\n  regress compare small.json large.json")]
    Compare {
        /// Models saved by `regress fit --save`
        #[arg(value_name = "MODEL", num_args = 2.., required = true)]
        models: Vec<PathBuf>,
        /// Each is nested in its neighbour, though their formulas do not show it
        #[arg(long)]
        nested: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Test equalities among the coefficients, or estimate functions of them
    #[command(
        after_help = "Examples:\n  regress test model.json \"a = b, c = 0\"\n  regress test model.json \"-x / (2 * I(x^2))\"\n  regress test model.json \"a, b\" --ellipse --format csv"
    )]
    Test {
        /// A model saved by `regress fit --save`
        model: PathBuf,
        /// Equalities or expressions, separated by commas
        #[arg(allow_hyphen_values = true)]
        hypothesis: String,
        /// Print the boundary of a pair's joint confidence region
        #[arg(long)]
        ellipse: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Find the value of a predictor that gives a response, with its interval
    #[command(
        after_help = "Examples:\n  regress invert standards.json 0.42 0.77\n  regress invert assay.json 0.5 --at sex=female --interval confidence"
    )]
    Invert(Invert),
    /// Give each predictor's average effect on the prediction
    #[command(after_help = "Example:\n  regress effects model.json patients.csv")]
    Effects {
        #[command(flatten)]
        fitted: Fitted,
        /// Give standardized coefficients and partial correlations instead
        #[arg(long)]
        standardized: bool,
    },
    /// Give standard errors and intervals from resamples of the rows
    #[command(
        after_help = "Example:\n  regress bootstrap model.json sales.csv --resamples 5000 --seed 1"
    )]
    Bootstrap {
        #[command(flatten)]
        fitted: Fitted,
        /// The number of resamples
        #[arg(long, default_value_t = 2000)]
        resamples: usize,
        /// The seed of the resamples
        #[arg(long, default_value_t = 0)]
        seed: u64,
    },
    /// Measure a model's error on rows that it was not fitted to
    #[command(after_help = "Example:\n  regress cross-validate model.json sales.csv --folds 5")]
    CrossValidate {
        #[command(flatten)]
        fitted: Fitted,
        /// The number of folds
        #[arg(long, default_value_t = 10)]
        folds: usize,
        /// The seed of the folds
        #[arg(long, default_value_t = 0)]
        seed: u64,
    },
}

/// A saved model, with the data that it was fitted to.
#[derive(Debug, Args)]
pub(crate) struct Fitted {
    /// A model saved by `regress fit --save`
    model: PathBuf,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum TypeName {
    /// The terms before it
    #[value(name = "1", alias = "I")]
    First,
    /// All the terms that do not contain it
    #[value(name = "2", alias = "II")]
    Second,
    /// All the other terms, averaged over their levels
    #[value(name = "3", alias = "III")]
    Third,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum DiagnosisTable {
    /// The tests of the assumptions
    Tests,
    /// Leverage, residuals, Cook's distance, DFFITS and DFBETAS of every row
    Influence,
    /// Variance inflation factors
    Inflation,
    /// Condition indices
    Condition,
    /// Fitted and observed shares (binomial models)
    Calibration,
}

impl Fitted {
    fn report(
        &self,
        work: impl FnOnce(AnyFit, &dyn Source, Level) -> Result<Report, Failure>,
    ) -> Result<Outcome, Failure> {
        let fit = AnyFit::load(&self.model)?;
        self.data.report(|data| work(fit, data, self.output.level))
    }
}

/// Runs some work with a bar, which shows only on a terminal.
fn with_progress<T>(seed: u64, work: impl FnOnce(Resampling<'_>) -> T) -> T {
    let bar = ProgressBar::no_length();
    let result = work(Resampling::seeded(seed).progress(&|_, total| {
        bar.set_length(total as u64);
        bar.inc(1);
    }));
    bar.finish_and_clear();
    result
}

fn diagnose(
    mut fit: AnyFit,
    data: &dyn Source,
    table: Option<DiagnosisTable>,
    lags: usize,
    response: Option<&str>,
) -> Result<Report, Failure> {
    if let Some(name) = response {
        let all =
            if let AnyFit::JointLinear(joint) = &fit { joint.responses() } else { Vec::new() };
        let chosen = all.into_iter().find(|own| own.response() == name);
        fit = chosen
            .ok_or_else(|| {
                Failure::Usage(format!("the model does not have `{name}` among several responses"))
            })?
            .into();
    }
    let key = match table {
        None => return Ok(fit.diagnose_up_to_lag(&data, lags)?.report()),
        Some(DiagnosisTable::Influence) => {
            return Ok(Report::default().with_only(fit.influence(&data)?.table()));
        }
        Some(DiagnosisTable::Tests) => "tests",
        Some(DiagnosisTable::Inflation) => "inflation",
        Some(DiagnosisTable::Condition) => "condition",
        Some(DiagnosisTable::Calibration) => "calibration",
    };
    let report = fit.diagnose_up_to_lag(&data, lags)?.report();
    let table = report.table(key).ok_or_else(Failure::no_such_table)?;
    Ok(report.with_only(table))
}

impl Question {
    pub(crate) fn output(&self) -> &Output {
        match self {
            Self::Diagnose { fitted, .. }
            | Self::Anova { fitted, .. }
            | Self::Effects { fitted, .. }
            | Self::Bootstrap { fitted, .. }
            | Self::CrossValidate { fitted, .. } => &fitted.output,
            Self::Compare { output, .. } | Self::Test { output, .. } => output,
            Self::Invert(arguments) => &arguments.output,
        }
    }

    pub(crate) fn answer(&self) -> Result<Outcome, Failure> {
        match self {
            Self::Diagnose { fitted, table, lags, response } => fitted
                .report(|fit, data, _| diagnose(fit, data, *table, *lags, response.as_deref())),
            Self::Anova { fitted, kind } => fitted.report(|fit, data, _| {
                Ok(fit
                    .term_table(
                        &data,
                        [AnovaType::I, AnovaType::II, AnovaType::III][*kind as usize],
                    )?
                    .report())
            }),
            Self::Compare { models, nested, .. } => {
                let fits = models.iter().map(AnyFit::load).collect::<Result<_, _>>()?;
                let comparison = Comparison::new(fits)?
                    .named(models.iter().map(|path| path.display().to_string()));
                Ok(if *nested { comparison.nested() } else { comparison }.report().into())
            }
            Self::Test { model, hypothesis, ellipse, output } => {
                let hypothesis = AnyFit::load(model)?.test(hypothesis)?;
                let report = hypothesis.report(output.level);
                let table = ellipse.then(|| hypothesis.ellipse_table(output.level)).transpose()?;
                Ok(table.into_iter().fold(report, Report::with_only).into())
            }
            Self::Invert(arguments) => Ok(arguments.report()?.into()),
            Self::Effects { fitted, standardized: true } => {
                fitted.report(|fit, data, level| Ok(fit.standardized(&data)?.report(level)))
            }
            Self::Effects { fitted, .. } => {
                fitted.report(|fit, data, level| Ok(fit.marginal_effects(&data)?.report(level)))
            }
            Self::Bootstrap { fitted, resamples, seed } => fitted.report(|fit, data, level| {
                Ok(with_progress(*seed, |settings| fit.bootstrap(&data, *resamples, settings))?
                    .report(level))
            }),
            Self::CrossValidate { fitted, folds, seed } => fitted.report(|fit, data, _| {
                Ok(with_progress(*seed, |settings| fit.cross_validate(&data, *folds, settings))?
                    .report())
            }),
        }
    }
}
