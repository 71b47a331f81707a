//! What a user should know about a fit that succeeded.

use std::fmt;

use regress_inference::report::{Notice, significant};
use regress_linalg::Dependency;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// Something about a fit or its predictions that changes how to read them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "code", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Warning {
    /// Rows were left out for missing values.
    Missing {
        /// How many rows.
        rows: usize,
        /// The columns that had missing values, with how many each had.
        columns: Vec<(String, usize)>,
    },
    /// Some of a factor's labels differ only in case, spaces or a full stop, and are separate levels.
    SimilarLabels {
        /// The factor.
        term: String,
        /// Each label that resembles an earlier one, after that one.
        pairs: Vec<[String; 2]>,
    },
    /// The data could have been meant otherwise than they were read.
    Reading {
        /// How.
        doubt: String,
    },
    /// A column is a combination of earlier ones, and was left out.
    Aliased {
        /// The column.
        column: String,
        /// The columns that it is made of, with their coefficients, unless rounding hides them.
        relation: Option<Vec<(String, f64)>>,
    },
    /// The likelihood rises without limit as some coefficients grow, because some rows can be
    /// predicted perfectly. The other coefficients are those of the limit.
    Unbounded {
        /// The coefficients that have no finite estimate.
        columns: Vec<String>,
        /// How many rows are predicted perfectly.
        rows: usize,
    },
    /// The same in a model of several categories, where some can be ruled out at some rows.
    RuledOut {
        /// The coefficients that have no finite estimate.
        columns: Vec<String>,
        /// How many rows have a category ruled out.
        rows: usize,
    },
    /// The counts vary no more than Poisson counts, so a negative binomial fit is the Poisson fit.
    NoOverdispersion,
    /// The weights of a binomial model, which count trials, make fractions of successes.
    FractionalTrials,
    /// The weights of a model of categories, which count trials, are not whole.
    FractionalWeights,
    /// A table's empty cells put its polychoric correlation at ±1, so an observation's worth was
    /// moved into two of them.
    EmptyCells {
        /// The two variables.
        pair: [String; 2],
    },
    /// One variable determines another, so their latent correlation is ±1.
    PerfectCorrelation {
        /// The two variables.
        pair: [String; 2],
    },
    /// Correlations that were estimated pair by pair are those of no distribution, and the matrix
    /// was replaced by the nearest that is.
    NotPositiveDefinite {
        /// The least eigenvalue of the estimates.
        eigenvalue: f64,
        /// The greatest change in a correlation.
        change: f64,
    },
    /// Clustered standard errors rest on few clusters.
    FewClusters {
        /// How many.
        clusters: usize,
    },
    /// Two-way clustering gave some combinations a negative variance, which was raised to zero.
    IndefiniteCovariance,
    /// Some coefficients rest on rows or clusters that the model fits exactly.
    UnknownVariance {
        /// Their names.
        coefficients: Vec<String>,
    },
    /// A curve's parameter ended at one of its bounds.
    AtBound {
        /// The parameter.
        parameter: String,
    },
    /// The starting values led to no minimum, so the fit is from a search.
    StartAbandoned,
    /// Only one of a search's descents reached the least sum of squares.
    LoneMinimum,
    /// A curve that was searched for fits hardly better than a constant.
    FaintCurve,
    /// A segment has so few values that its standard errors mean little.
    ShortSegment,
    /// The data give little sign of the break that was fitted.
    FaintBreak {
        /// That of the test against no break.
        p_value: f64,
    },
    /// Most rows lie exactly on a robust fit.
    ExactMajority,
    /// Other coefficients may fit a quantile equally well.
    SeveralMinima {
        /// The quantile.
        tau: f64,
    },
    /// A quantile's fit passes through many rows.
    TiedResponse {
        /// The quantile.
        tau: f64,
    },
    /// Few rows lie beyond a quantile.
    ExtremeQuantile {
        /// The quantile.
        tau: f64,
    },
    /// A column of a penalized fit does not vary.
    Inert {
        /// The column.
        column: String,
    },
    /// Cross-validation chose the least penalty of the path.
    LeastPenalty,
    /// The instruments explain little of the endogenous predictors.
    WeakInstruments {
        /// Cragg and Donald's F.
        statistic: f64,
    },
    /// A column does not vary.
    Constant {
        /// The column.
        column: String,
    },
    /// The residuals are zero to within rounding.
    ExactFit,
    /// There are as many coefficients as observations.
    Saturated,
    /// The data to predict lack the weights that prediction intervals depend on.
    UnitWeight {
        /// The column of weights.
        column: String,
    },
}

impl Warning {
    /// The warning that some labels call for, if any are spellings of each other.
    pub fn similar_labels(term: &str, labels: &[String]) -> Option<Self> {
        let mut firsts = foldhash::HashMap::default();
        let pair = |label| {
            let key: String = str::trim_end_matches(label, '.')
                .nfkc()
                .filter(|character| !character.is_whitespace())
                .collect();
            let first: &str = firsts.entry(key.to_lowercase()).or_insert(label);
            (first != label).then(|| [first.to_owned(), label.to_owned()])
        };
        let pairs: Vec<_> = labels.iter().map(String::as_str).filter_map(pair).collect();
        (!pairs.is_empty()).then(|| Self::SimilarLabels { term: term.to_owned(), pairs })
    }

    pub(crate) fn aliased(names: &[String], dependency: &Dependency) -> Self {
        let name = |&(column, coefficient): &(usize, f64)| (names[column].clone(), coefficient);
        let relation = dependency.terms.as_ref().map(|terms| terms.iter().map(name).collect());
        Self::Aliased { column: names[dependency.column].clone(), relation }
    }

    /// The kind of warning, as JSON output names it.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Missing { .. } => "missing",
            Self::SimilarLabels { .. } => "similar_labels",
            Self::Reading { .. } => "reading",
            Self::Aliased { .. } => "aliased",
            Self::Unbounded { .. } | Self::RuledOut { .. } => "unbounded",
            Self::NoOverdispersion => "no_overdispersion",
            Self::FractionalTrials | Self::FractionalWeights => "fractional_trials",
            Self::Constant { .. } => "constant",
            Self::EmptyCells { .. } => "empty_cells",
            Self::PerfectCorrelation { .. } => "perfect_correlation",
            Self::NotPositiveDefinite { .. } => "not_positive_definite",
            Self::FewClusters { .. } => "few_clusters",
            Self::IndefiniteCovariance => "indefinite_covariance",
            Self::UnknownVariance { .. } => "unknown_variance",
            Self::AtBound { .. } => "at_bound",
            Self::StartAbandoned => "start_abandoned",
            Self::LoneMinimum => "lone_minimum",
            Self::FaintCurve => "faint_curve",
            Self::ShortSegment => "short_segment",
            Self::FaintBreak { .. } => "faint_break",
            Self::ExactMajority => "exact_majority",
            Self::SeveralMinima { .. } => "several_minima",
            Self::TiedResponse { .. } => "tied_response",
            Self::ExtremeQuantile { .. } => "extreme_quantile",
            Self::Inert { .. } => "inert",
            Self::LeastPenalty => "least_penalty",
            Self::WeakInstruments { .. } => "weak_instruments",
            Self::ExactFit => "exact_fit",
            Self::Saturated => "saturated",
            Self::UnitWeight { .. } => "unit_weight",
        }
    }
}

impl From<&Warning> for Notice {
    fn from(warning: &Warning) -> Self {
        Self { code: warning.code(), message: warning.to_string() }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing { rows, columns } => {
                let counts: Vec<_> = columns.iter().map(|(column, count)| format!("{count} in {column}")).collect();
                let subject = if *rows == 1 { "row was" } else { "rows were" };
                write!(f, "{rows} {subject} left out for missing values ({})", counts.join(", "))
            }
            Self::SimilarLabels { term, pairs } => {
                let shown: Vec<_> = pairs.iter().take(4).map(|[first, second]| format!("{first:?} and {second:?}")).collect();
                let more = if pairs.len() > shown.len() { ", …" } else { "" };
                write!(f, "{term} has labels that differ only in case, spaces or a full stop, and count as different levels: {}{more}", shown.join(", "))
            }
            Self::Reading { doubt } => f.write_str(doubt),
            Self::Aliased { column, relation: None } => write!(f, "{column} adds only rounding to the columns before it, so it was left out"),
            Self::Aliased { column, relation: Some(relation) } if relation.is_empty() => write!(f, "{column} is 0 in every row, so it was left out"),
            Self::Aliased { column, relation: Some(relation) } => write!(f, "{column} = {}, so {column} was left out", sum(relation)),
            Self::Unbounded { columns, rows } => write!(f, "separation: {rows} of the rows can be predicted perfectly, so the data give no finite estimate of {}", unbounded(columns)),
            Self::RuledOut { columns, rows } => write!(f, "separation: in {rows} of the rows some category can be ruled out, so the data give no finite estimate of {}", unbounded(columns)),
            Self::FractionalWeights => f.write_str("weights count trials, but these are not whole; if they are only relative, standard errors and tests depend on their scale"),
            Self::EmptyCells { pair: [x, y] } => write!(f, "empty cells in the table of {x} by {y} would put their correlation at ±1, so up to half an observation was moved into each of two of them, keeping the margins"),
            Self::PerfectCorrelation { pair: [x, y] } => write!(f, "{x} and {y} agree perfectly, so their correlation is ±1 and has no standard error"),
            Self::NotPositiveDefinite { eigenvalue, change } => write!(f, "the matrix of the pairs' correlations is not positive definite (its least eigenvalue is {}), so the nearest that is takes its place; no correlation moved by more than {}, but the result is nearly singular, so a regression on it depends on that repair", significant(*eigenvalue, 3), significant(*change, 3)),
            Self::FewClusters { clusters } => write!(f, "there are only {clusters} clusters, so the standard errors are rough and probably too small"),
            Self::IndefiniteCovariance => f.write_str("two-way clustering gave some combinations of the estimates a negative variance, which was raised to zero"),
            Self::UnknownVariance { coefficients } => write!(f, "there is no robust standard error for a coefficient that rests on rows or clusters that the model fits exactly ({} in all): {}", coefficients.len(), coefficients[..coefficients.len().min(6)].join(", ")),
            Self::NoOverdispersion => f.write_str("there is no overdispersion: θ is infinite, and this is the Poisson fit"),
            Self::FractionalTrials => f.write_str("weights count trials, but these give fractions of successes; if they are only relative, fit a quasi-binomial model"),
            Self::Constant { column } => write!(f, "{column} is constant, so statistics that divide by its variation are undefined"),
            Self::AtBound { parameter } => write!(f, "{parameter} is at its bound, so it has no standard error, and the others' are rough; profile intervals respect the bound"),
            Self::StartAbandoned => f.write_str("the starting values led to no minimum, so this fit is from a search for others"),
            Self::LoneMinimum => f.write_str("only one descent of the search reached this minimum, so there may be a lower one; try another seed, or give starting values"),
            Self::FaintCurve => f.write_str("the curve gains no more over a constant than a search finds in noise, so it may be chance; if there is a narrow peak or a fast wave, give its place as a start"),
            Self::ShortSegment => f.write_str("a segment has fewer than four distinct values, so its slope and its breaks rest on those rows, and their standard errors mean little; --shortest-segment sets a least length"),
            Self::FaintBreak { p_value } => write!(f, "the data give little sign of a break (p = {}), so its place and the slopes may be chance, and their intervals are too short", significant(*p_value, 2)),
            Self::ExactMajority => f.write_str("most rows lie exactly on the fit, so the robust scale and the standard errors are 0, and every other row has no weight"),
            Self::SeveralMinima { tau } => write!(f, "at {tau}, other coefficients may fit equally well; these give the lowest fit on average"),
            Self::TiedResponse { tau } => write!(f, "at {tau}, the fit passes through many tied rows; its standard errors assume a continuous response, so distrust them"),
            Self::ExtremeQuantile { tau } => write!(f, "fewer than three rows for each coefficient lie beyond the quantile {tau}, so its standard errors are rough"),
            Self::Inert { column } => write!(f, "{column} is constant, so its coefficient is 0"),
            Self::LeastPenalty => f.write_str("the least penalty of the path did best, so a smaller one may do better still"),
            Self::WeakInstruments { statistic } => write!(f, "the instruments are weak (first-stage F = {}, below 10), so the estimates lean towards least squares and their intervals are too short", significant(*statistic, 3)),
            Self::ExactFit => f.write_str("the fit is exact to within rounding, so standard errors are 0 and tests are undefined"),
            Self::Saturated => f.write_str("there are as many coefficients as rows, so the fit passes through every row and has no standard errors"),
            Self::UnitWeight { column } => write!(f, "the data have no column {column}, so the prediction intervals are for rows of weight 1"),
        }
    }
}

fn unbounded(columns: &[String]) -> String {
    const SHOWN: usize = 12;
    match columns.split_at_checked(SHOWN) {
        Some((shown, more @ [_, ..])) => format!(
            "{} and {} more; if a reference level or the baseline is sparse, choose a fuller one",
            shown.join(", "),
            more.len()
        ),
        _ => columns.join(", "),
    }
}

/// A relation as people write it: `2 + a - 0.5 * b`.
fn sum(relation: &[(String, f64)]) -> String {
    /// A factor with many levels gives a long relation, whose start says enough.
    const SHOWN: usize = 12;
    let mut text = String::new();
    for (name, coefficient) in relation.iter().take(SHOWN) {
        text += match (text.is_empty(), *coefficient < 0.0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        let size = significant(coefficient.abs(), 6);
        let is_decimal = size.contains('.') && !size.contains('e');
        match (
            if is_decimal { size.trim_end_matches('0').trim_end_matches('.') } else { &size },
            name.as_str(),
        ) {
            (size, "(Intercept)") => text += size,
            ("1", name) => text += name,
            (size, name) => text += &format!("{size} * {name}"),
        }
    }
    if relation.len() > SHOWN {
        format!("{text} + {} more terms", relation.len() - SHOWN)
    } else {
        text
    }
}
