//! The options of models for categories, and of latent correlations.

use clap::Args;
use regress_stats::prelude::*;

use crate::arguments::Fitting;

#[derive(Debug, Args)]
pub(crate) struct Unordered {
    #[command(flatten)]
    pub(crate) fitting: Fitting,
    /// The category that the others are compared with [default: the first]
    #[arg(long, value_name = "CATEGORY", allow_negative_numbers = true)]
    baseline: Option<String>,
}

impl Unordered {
    pub(crate) fn model(&self) -> Multinomial {
        self.baseline.iter().fold(Multinomial::new(), Multinomial::baseline)
    }
}

#[derive(Debug, Args)]
pub(crate) struct Ranked {
    #[command(flatten)]
    pub(crate) fitting: Fitting,
    /// The categories from lowest to highest, which text needs
    #[arg(long, value_name = "LOW,…,HIGH", value_parser = labels, allow_hyphen_values = true)]
    levels: Option<Labels>,
}

impl Ranked {
    pub(crate) fn apply(&self, model: Ordered) -> Ordered {
        self.levels.iter().fold(model, |model, Labels(levels)| model.levels(levels))
    }
}

#[derive(Debug, Args)]
pub(crate) struct LatentFitting {
    #[command(flatten)]
    pub(crate) fitting: Fitting,
    #[command(flatten)]
    pub(crate) scales: Scales,
}

/// How the variables of latent correlations are read and estimated.
#[derive(Debug, Default, PartialEq, Args)]
pub(crate) struct Scales {
    /// Treat these columns as ordinal [default: text, booleans, and up to ten whole values]
    #[arg(long, value_name = "COLUMN,…", value_parser = labels)]
    ordinal: Vec<Labels>,
    /// Treat these columns as continuous
    #[arg(long, value_name = "COLUMN,…", value_parser = labels)]
    continuous: Vec<Labels>,
    /// A column's categories from lowest to highest, which text needs
    #[arg(long, value_name = "COLUMN=LOW,…,HIGH", value_parser = order)]
    levels: Vec<(String, Labels)>,
    /// Estimate each pair's thresholds together with its correlation, not beforehand
    #[arg(long)]
    full_likelihood: bool,
}

impl Scales {
    pub(crate) fn model(&self) -> Polychoric {
        let model = if self.full_likelihood {
            Polychoric::new().full_likelihood()
        } else {
            Polychoric::new()
        };
        let model = self
            .ordinal
            .iter()
            .flat_map(|Labels(columns)| columns)
            .fold(model, Polychoric::ordinal);
        let model = self
            .continuous
            .iter()
            .flat_map(|Labels(columns)| columns)
            .fold(model, Polychoric::continuous);
        self.levels
            .iter()
            .fold(model, |model, (column, Labels(levels))| model.levels(column, levels))
    }
}

/// Outcomes of a multivariate probit, each with a level.
#[derive(Debug, Args)]
pub(crate) struct Event {
    /// Predict that all these outcomes have these levels (multivariate probit)
    #[arg(long, value_name = "OUTCOME=LEVEL,…", value_parser = labels, conflicts_with = "interval")]
    event: Vec<Labels>,
    /// Predict the event given that these outcomes have these levels
    #[arg(long, value_name = "OUTCOME=LEVEL,…", value_parser = labels, requires = "event")]
    given: Vec<Labels>,
}

impl Event {
    /// The event, and what is given.
    pub(crate) fn outcomes(&self) -> Result<[Vec<(&str, &str)>; 2], String> {
        fn split(lists: &[Labels]) -> Result<Vec<(&str, &str)>, String> {
            let all = lists.iter().flat_map(|Labels(items)| items);
            // An outcome may be a comparison, such as I(x == 1), so the last sign is the one.
            all.map(|item| {
                item.rsplit_once('=')
                    .map(|(outcome, level)| (outcome.trim(), level.trim()))
                    .ok_or_else(|| format!("expected OUTCOME=LEVEL, not {item:?}"))
            })
            .collect()
        }
        Ok([split(&self.event)?, split(&self.given)?])
    }
}

/// A list that is written as a line of CSV, so that a label with a comma can go in quotes.
#[derive(Clone, Debug, PartialEq)]
struct Labels(Vec<String>);

fn labels(text: &str) -> Result<Labels, String> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let record = reader.records().next().ok_or("expected a list, separated by commas")?;
    Ok(Labels(record.map_err(|error| error.to_string())?.iter().map(str::to_owned).collect()))
}

fn order(text: &str) -> Result<(String, Labels), String> {
    let (column, levels) =
        text.split_once('=').ok_or("expected a column and its levels, as in size=small,large")?;
    Ok((column.trim().to_owned(), labels(levels)?))
}
