//! The options that choose a robust covariance.

use clap::{Args, ValueEnum};
use regress_stats::prelude::*;

use crate::failure::Failure;

#[derive(Debug, Args)]
pub(crate) struct Errors {
    /// The covariance behind every standard error, test and interval [default: classical]
    #[arg(long, ignore_case = true, value_name = "KIND")]
    covariance: Option<CovarianceName>,
    /// Cluster the errors by this column, or by two
    #[arg(long, value_name = "COLUMN[,COLUMN]", value_delimiter = ',')]
    cluster: Vec<String>,
    /// The greatest lag of newey-west [default: 4·(n/100)^(2/9)]
    #[arg(long)]
    lags: Option<usize>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum CovarianceName {
    /// The model's own
    Classical,
    /// White's, for unequal variances
    Hc0,
    /// The same times n / (n − k)
    Hc1,
    /// The same with each row over 1 − leverage
    Hc2,
    /// Over (1 − leverage)², the safest in small samples
    Hc3,
    /// For related rows in groups, which --cluster names
    #[value(alias = "clustered")]
    Cluster,
    /// For related rows in order of time
    #[value(alias = "hac")]
    NeweyWest,
}

impl Errors {
    pub(crate) fn covariance(&self) -> Result<Option<Covariance>, Failure> {
        use CovarianceName::{Classical, Cluster, Hc0, Hc1, Hc2, Hc3, NeweyWest};
        Ok(Some(match (self.covariance, self.cluster.len(), self.lags) {
            (None | Some(Classical), 0, None) => return Ok(None),
            (Some(Hc0), 0, None) => Covariance::Hc0,
            (Some(Hc1), 0, None) => Covariance::Hc1,
            (Some(Hc2), 0, None) => Covariance::Hc2,
            (Some(Hc3), 0, None) => Covariance::Hc3,
            (None | Some(Cluster), 1 | 2, None) => Covariance::clustered(&self.cluster),
            (Some(NeweyWest), 0, lags) => Covariance::NeweyWest(lags),
            _ => {
                let rule = "clustering takes one or two columns with --cluster, and no other covariance; --lags goes with --covariance newey-west";
                return Err(Failure::Usage(rule.to_owned()));
            }
        }))
    }
}
