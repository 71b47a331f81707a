//! The command line's grammar and help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use regress_stats::prelude::*;

use crate::categories::{Event, LatentFitting, Ranked, Scales, Unordered};
use crate::covariance::Errors;
use crate::curves::{Broken, Curve};
use crate::data::Data;
use crate::examining::Question;
use crate::families::{Correctable, General};
use crate::remedies::{Mixing, Resisting, Shrinking, Tilted};

/// Regression analysis: bring a file and a question
#[derive(Debug, Parser)]
#[command(
    name = "regress",
    version,
    after_help = "Example:\n  regress fit linear example:women \"weight ~ height + I(height^3)\""
)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Fit a model and summarize it
    #[command(subcommand, subcommand_value_name = "KIND", subcommand_help_heading = "Kinds")]
    Fit(Kind),
    /// Predict from a saved model, one result for each row
    #[command(after_help = "Example:\n  regress predict model.json new.csv --interval prediction")]
    Predict(Predict),
    /// Correlate columns: by Pearson's r, by ranks, or as ordinal and continuous variables
    #[command(
        after_help = "Examples:\n  regress correlate example:galton parent child\n  regress correlate survey.csv trust value age --method polychoric"
    )]
    Correlate(Correlate),
    /// Show each column's type, missing count and range, and how the file was read
    #[command(after_help = "Example:\n  regress describe survey.xlsx --sheet 2024")]
    Describe {
        #[command(flatten)]
        data: Data,
        #[command(flatten)]
        output: Output,
    },
    #[command(flatten)]
    Question(Question),
}

#[derive(Debug, Subcommand)]
pub(crate) enum Kind {
    /// Least squares: simple, multiple, polynomial, weighted, or of cbind(y1, y2)
    #[command(
        after_help = "Examples:\n  regress fit linear example:galton \"child ~ parent\"\n  regress fit linear sales.csv \"log(revenue) ~ poly(price, 2) * region\" --save model.json"
    )]
    Linear(Fitting),
    /// Logistic regression, for 0 and 1, two labels, or cbind(successes, failures)
    #[command(after_help = "Example:\n  regress fit logit patients.csv \"recovered ~ dose + sex\"")]
    Logit(Correctable),
    /// Probit regression, for the same responses as logit
    #[command(
        after_help = "Example:\n  regress fit probit assay.csv \"cbind(dead, alive) ~ log(dose)\""
    )]
    Probit(Fitting),
    /// Poisson regression, for counts
    #[command(
        after_help = "Example:\n  regress fit poisson claims.csv \"claims ~ age + region + offset(log(years))\""
    )]
    Poisson(Correctable),
    /// Negative binomial regression, for counts that vary more than Poisson counts
    #[command(
        after_help = "Example:\n  regress fit negative-binomial school.csv \"absences ~ age + sex\""
    )]
    NegativeBinomial(Fitting),
    /// A generalized linear model of any family and link
    #[command(
        after_help = "Example:\n  regress fit glm example:women \"weight ~ height\" --family gamma --link log"
    )]
    Glm(General),
    /// Multinomial logit, for categories that have no order
    #[command(
        after_help = "Example:\n  regress fit multinomial trips.csv \"mode ~ distance + income\" --baseline walk"
    )]
    Multinomial(Unordered),
    /// Ordered logit (proportional odds), for categories that have an order
    #[command(
        after_help = "Example:\n  regress fit ordered-logit survey.csv \"satisfaction ~ age + region\" --levels low,medium,high"
    )]
    OrderedLogit(Ranked),
    /// Ordered probit, for the same responses as ordered-logit
    #[command(
        after_help = "Example:\n  regress fit ordered-probit reviews.csv \"stars ~ log(price)\""
    )]
    OrderedProbit(Ranked),
    /// Multivariate probit, for two to eight correlated binary outcomes
    #[command(
        after_help = "Examples:\n  regress fit multivariate-probit people.csv \"cbind(healthy, insured) ~ age + sex\"\n  regress fit multivariate-probit people.csv \"cbind(healthy, insured) ~ age | age + employed\""
    )]
    MultivariateProbit(Fitting),
    /// Linear regression on polychoric and polyserial correlations
    #[command(
        after_help = "Example:\n  regress fit polychoric survey.csv \"loyalty ~ trust + value + age\""
    )]
    Polychoric(LatentFitting),
    /// Nonlinear least squares, for a curve whose other names than columns are parameters
    #[command(
        after_help = "Examples:\n  regress fit nonlinear enzyme.csv \"rate ~ top * conc / (half + conc)\"\n  regress fit nonlinear decay.csv \"y ~ a * exp(-k * t) + c\" --start a=80,k=0.5,c=1 --lower c=0"
    )]
    Nonlinear(Curve),
    /// Segmented regression: a slope that changes at breaks, beside other terms
    #[command(
        after_help = "Examples:\n  regress fit segmented example:women \"weight ~ height\"\n  regress fit segmented load.csv \"demand ~ weekday + temperature\" --along temperature --max-breaks 3"
    )]
    Segmented(Broken),
    /// Regression that outliers do not pull far: MM, M or Theil-Sen
    #[command(after_help = "Example:\n  regress fit robust stars.csv \"light ~ temperature\"")]
    Robust(Resisting),
    /// Regression of the median, or of other quantiles
    #[command(
        after_help = "Example:\n  regress fit quantile households.csv \"food ~ income\" --tau 0.1,0.5,0.9"
    )]
    Quantile(Tilted),
    /// A penalty on the squares of the coefficients, for collinear columns
    #[command(after_help = "Example:\n  regress fit ridge spectra.csv \"protein ~ .\"")]
    Ridge(Shrinking),
    /// A penalty on their absolute values, which selects columns
    #[command(
        after_help = "Example:\n  regress fit lasso genes.csv \"relapse ~ .\" --family logit --one-se"
    )]
    Lasso(Shrinking),
    /// A mix of the two penalties
    #[command(
        after_help = "Example:\n  regress fit elastic-net genes.csv \"growth ~ .\" --alpha 0.3 --table path"
    )]
    ElasticNet(Mixing),
    /// Two-stage least squares, with the instruments after a |
    #[command(
        after_help = "Example:\n  regress fit instrumental states.csv \"log(packs) ~ log(price) + income | tax + income\" --covariance hc1"
    )]
    Instrumental(Fitting),
}

/// What every kind of fit takes.
#[derive(Debug, Args)]
pub(crate) struct Fitting {
    #[command(flatten)]
    pub(crate) data: Data,
    /// The model in R's notation, such as "y ~ x + group"
    pub(crate) formula: String,
    /// Weigh rows by this column of precisions, or of trials for categories
    #[arg(long, value_name = "COLUMN", conflicts_with = "frequencies")]
    pub(crate) weights: Option<String>,
    /// Count each row as many times as this column says
    #[arg(long, value_name = "COLUMN")]
    pub(crate) frequencies: Option<String>,
    #[command(flatten)]
    pub(crate) errors: Errors,
    /// Skip the checks of the model's assumptions
    #[arg(long)]
    pub(crate) no_checks: bool,
    /// Save the fitted model to this file
    #[arg(long, value_name = "MODEL")]
    pub(crate) save: Option<PathBuf>,
    /// Print this table in place of the summary
    #[arg(long, value_name = "NAME")]
    pub(crate) table: Option<TableName>,
    /// The seed of anything random, such as a search for starting values
    #[arg(long, default_value_t = 0)]
    pub(crate) seed: u64,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Debug, Args)]
pub(crate) struct Predict {
    /// A model saved by `regress fit --save`
    pub(crate) model: PathBuf,
    #[command(flatten)]
    pub(crate) data: Data,
    /// What the intervals should contain
    #[arg(long, value_name = "KIND", default_value = "confidence")]
    pub(crate) interval: IntervalName,
    /// Put these columns of the data before the predictions, or all of them if none is named
    #[arg(long, value_name = "COLUMN", num_args = 0.., value_delimiter = ',')]
    pub(crate) keep: Option<Vec<String>>,
    #[command(flatten)]
    pub(crate) event: Event,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Debug, Args)]
pub(crate) struct Correlate {
    #[command(flatten)]
    pub(crate) data: Data,
    /// The columns [default: all that hold numbers]
    #[arg(value_name = "COLUMN")]
    pub(crate) columns: Vec<String>,
    /// Count each row as many times as this column says
    #[arg(long, value_name = "COLUMN")]
    pub(crate) frequencies: Option<String>,
    /// What to estimate [default: pearson, or polychoric with any of its options]
    #[arg(long)]
    pub(crate) method: Option<MethodName>,
    /// Hold all the other columns fixed in each pair (pearson, spearman)
    #[arg(long)]
    pub(crate) partial: bool,
    #[command(flatten)]
    pub(crate) output: Output,
    /// Use for each pair all the rows that are complete in it
    #[arg(long, help_heading = "Polychoric options")]
    pub(crate) pairwise: bool,
    #[command(flatten, next_help_heading = "Polychoric options")]
    pub(crate) scales: Scales,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum MethodName {
    /// Pearson's r, with the slopes of both regression lines
    Pearson,
    /// Spearman's correlation, which is that of the ranks
    Spearman,
    /// Polychoric, tetrachoric, polyserial or Pearson, by what each pair is
    #[value(aliases = ["mixed", "polyserial", "tetrachoric"])]
    Polychoric,
}

#[derive(Debug, Args)]
pub(crate) struct Output {
    /// The confidence level of intervals
    #[arg(long, default_value = "0.95", value_parser = level)]
    pub(crate) level: Level,
    /// The output format [default: csv for predictions, else text]
    #[arg(long)]
    format: Option<FormatName>,
}

impl Output {
    pub(crate) fn format_or(&self, default: Format) -> Format {
        self.format.map_or(default, |name| match name {
            FormatName::Text => Format::Text,
            FormatName::Json => Format::Json,
            FormatName::Csv => Format::Csv,
            FormatName::Markdown => Format::Markdown,
            FormatName::Latex => Format::Latex,
        })
    }
}

fn level(text: &str) -> Result<Level, String> {
    let fraction = text.parse().map_err(|_| "expected a fraction such as 0.95".to_owned())?;
    Level::new(fraction).map_err(|error| error.to_string())
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FormatName {
    Text,
    Json,
    Csv,
    Markdown,
    Latex,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum IntervalName {
    /// The mean response at the row
    Confidence,
    /// A new observation at the row
    Prediction,
    /// The mean response at every row at once
    Simultaneous,
}

impl From<IntervalName> for IntervalKind {
    fn from(name: IntervalName) -> Self {
        match name {
            IntervalName::Confidence => Self::Confidence,
            IntervalName::Prediction => Self::Prediction,
            IntervalName::Simultaneous => Self::Simultaneous,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum TableName {
    /// Estimates, standard errors, tests and intervals
    Coefficients,
    /// The statistics of the whole model, in one row
    Statistics,
    /// The analysis of variance (linear)
    Anova,
    /// The covariance matrix of the estimates
    Covariance,
    /// The same without the dispersion: (X′X)⁻¹
    UnscaledCovariance,
    /// The fitted value and the residual of each row, and its weight in a robust fit
    Residuals,
    /// The design matrix
    Design,
    /// The analysis of deviance: each term after those before it (GLMs)
    Deviance,
    /// Likelihood-ratio, Wald and score tests of each term after all the others (GLMs)
    Tests,
    /// Profile-likelihood intervals (GLMs, nonlinear)
    Profile,
    /// The slope of each segment (segmented)
    Slopes,
    /// BIC for each number of breaks (segmented with --max-breaks)
    Selection,
    /// The coefficients and the cross-validated loss at each penalty (ridge, lasso, elastic-net)
    Path,
    /// The strength of the instruments (instrumental)
    FirstStages,
    /// Odds ratios or rate ratios (the logit and log links)
    Ratios,
    /// Likelihood-ratio and score tests of equal slopes, term by term (ordered models)
    ProportionalOdds,
    /// The correlation matrix (multivariate probit, polychoric)
    Correlations,
}
