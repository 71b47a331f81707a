//! The options of nonlinear and segmented fits, and of inverse prediction.

use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use regress_stats::inference::report::Report;
use regress_stats::prelude::*;

use crate::arguments::{Fitting, IntervalName, Output};
use crate::failure::Failure;

#[derive(Debug, Args)]
pub(crate) struct Curve {
    #[command(flatten)]
    pub(crate) fitting: Fitting,
    /// Starting values. Parameters that have none are searched for
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = assignment::<f64>)]
    start: Vec<(String, f64)>,
    /// Lower bounds
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = assignment::<f64>)]
    lower: Vec<(String, f64)>,
    /// Upper bounds
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = assignment::<f64>)]
    upper: Vec<(String, f64)>,
    /// Hold these parameters at these values
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = assignment::<f64>)]
    fix: Vec<(String, f64)>,
}

fn assignment<T: FromStr>(text: &str) -> Result<(String, T), String> {
    let pair = text
        .split_once('=')
        .and_then(|(name, value)| Some((name.trim().to_owned(), value.trim().parse().ok()?)));
    pair.filter(|(name, _)| !name.is_empty())
        .ok_or_else(|| "expected a list such as a=1,b=0.5".to_owned())
}

impl Curve {
    pub(crate) fn model(&self) -> Result<Nls, Failure> {
        let Self { start, lower, upper, fix, .. } = self;
        let value = |list: &[(String, f64)], name: &str| {
            list.iter().find(|own| own.0 == name).map(|own| own.1)
        };
        for list in [start, lower, upper] {
            let names: Vec<_> = list.iter().chain(fix).map(|(name, _)| name).collect();
            if let Some(place) =
                (0..names.len()).find(|&place| names[..place].contains(&names[place]))
            {
                let name = names[place];
                return Err(Failure::Usage(format!(
                    "`{name}` is given twice, or is fixed as well"
                )));
            }
        }
        let mut model = Nls::new().seed(self.fitting.seed);
        model = start.iter().fold(model, |model, (name, value)| model.start(name, *value));
        model = fix.iter().fold(model, |model, (name, value)| model.fix(name, *value));
        Ok(lower.iter().chain(upper).fold(model, |model, (name, _)| {
            model.bounds(
                name,
                value(lower, name).unwrap_or(f64::NEG_INFINITY),
                value(upper, name).unwrap_or(f64::INFINITY),
            )
        }))
    }
}

#[derive(Debug, Args)]
pub(crate) struct Broken {
    #[command(flatten)]
    pub(crate) fitting: Fitting,
    /// The term whose slope changes [default: the first numeric one]
    #[arg(long, value_name = "TERM")]
    along: Option<String>,
    /// The number of breaks
    #[arg(long, value_name = "COUNT", default_value_t = 1)]
    breaks: usize,
    /// Choose the number of breaks by BIC, from none to this many
    #[arg(long, value_name = "COUNT", conflicts_with = "breaks")]
    max_breaks: Option<usize>,
    /// The fewest distinct values in a segment, its ends included
    #[arg(long, value_name = "COUNT", default_value_t = 2)]
    shortest_segment: usize,
}

impl Broken {
    pub(crate) fn model(&self) -> Segmented {
        let model = Segmented::new().breaks(self.breaks).shortest_segment(self.shortest_segment);
        let model = model.level(self.fitting.output.level);
        let model = self.max_breaks.into_iter().fold(model, Segmented::breaks_up_to);
        self.along.iter().fold(model, Segmented::along)
    }
}

#[derive(Debug, Args)]
pub(crate) struct Invert {
    /// A model saved by `regress fit --save`
    model: PathBuf,
    /// The responses, on the scale of the formula's left-hand side
    #[arg(value_name = "RESPONSE", required = true, allow_negative_numbers = true)]
    responses: Vec<f64>,
    /// The values of the other predictors
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = assignment::<String>)]
    at: Vec<(String, String)>,
    /// The band to invert [default: prediction, or confidence for a probability]
    #[arg(long, value_name = "KIND")]
    interval: Option<IntervalName>,
    #[command(flatten)]
    pub(crate) output: Output,
}

impl Invert {
    pub(crate) fn report(&self) -> Result<Report, Failure> {
        let fit = AnyFit::load(&self.model)?;
        let others = self.at.iter().try_fold(Table::new(), |table, (name, text)| {
            let kind = fit.design().numeric_predictors().find(|(own, _)| own == name);
            let number = text.parse().ok().or_else(|| kind?.1.parse_iso(text));
            match (number, text.to_lowercase().parse::<bool>()) {
                (Some(number), _) => table.with(name, [number]),
                (_, Ok(flag)) => table.with(name, [flag]),
                _ => table.with(name, [text.as_str()]),
            }
        })?;
        let settings = Inverting::new().at(others).level(self.output.level);
        let settings =
            self.interval.into_iter().map(Into::into).fold(settings, Inverting::interval);
        Ok(fit.invert(&self.responses, &settings)?.report())
    }
}
