//! What can go wrong in a fit, or in the use of one.

/// A failure to fit a model, or to use a fitted one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The formula has nothing to the left of `~`.
    #[error("the formula has no response\n  help: name it before the ~, as in y ~ x")]
    NoResponse,
    /// The response is not of the kind that the model describes.
    #[error("the response `{response}` {problem}\n  help: {help}")]
    UnsuitableResponse {
        /// The response.
        response: String,
        /// What is wrong with it, with the row where there is one.
        problem: String,
        /// The way out.
        help: &'static str,
    },
    /// Some predictors tell the outcomes apart so well that no coefficient has a finite estimate.
    #[error("{} separation by {}: the likelihood grows without limit, so there are no finite estimates\n  help: {help}", if *complete { "complete" } else { "quasi-complete" }, terms.join(", "))]
    Separation {
        /// Terms that are enough to separate the outcomes.
        terms: Vec<String>,
        /// Whether every row is predicted perfectly.
        complete: bool,
        /// The way out.
        help: &'static str,
    },
    /// An outcome that must be ordered is text, and its order was not stated.
    #[error(
        "`{column}` holds text, and the order of its categories is not stated\n  help: list {} from lowest to highest with --levels, with .levels() in Rust, or with factor(…, levels = c(…)) in the formula",
        levels.iter().map(|level| format!("{level:?}")).collect::<Vec<_>>().join(", ")
    )]
    Unordered {
        /// The outcome.
        column: String,
        /// Its categories, in no meaningful order.
        levels: Vec<String>,
    },
    /// The likelihood of a multivariate probit is greatest where the correlations are not valid.
    #[error(
        "the likelihood is greatest where the latent errors of {} are perfectly related, so their correlations have no valid estimate\n  help: this happens when some combination of the outcomes never occurs; merge or leave out one of them",
        outcomes.join(", ")
    )]
    SingularCorrelations {
        /// The outcomes that are involved.
        outcomes: Vec<String>,
    },
    /// An event is not one of a multivariate probit's.
    #[error("{problem}\n  help: the outcomes are {known}")]
    UnknownEvent {
        /// What is wrong with it.
        problem: String,
        /// The outcomes and their levels, as a list for people.
        known: String,
    },
    /// A variable cannot be used as was asked.
    #[error("`{column}` {problem}\n  help: {help}")]
    UnsuitableVariable {
        /// The variable.
        column: String,
        /// What is wrong with it.
        problem: &'static str,
        /// The way out.
        help: &'static str,
    },
    /// A row's residual is zero whatever its response, so HC2 and HC3 divide zero by zero there.
    #[error(
        "{place} has a leverage of 1, so HC2 and HC3 are undefined\n  help: it alone determines a coefficient, as the only row of a level does; merge that level, or leave the row out"
    )]
    LeverageOne {
        /// The first such row.
        place: regress_data::Place,
    },
    /// A column cannot be used to cluster the rows.
    #[error(
        "the clusters' column `{column}` {problem}\n  help: every row in the fit needs one of at least two clusters"
    )]
    Clusters {
        /// The column.
        column: String,
        /// What is wrong with it.
        problem: String,
    },
    /// Fits that are to be compared have different rows, responses or weights.
    #[error("models 1 and {model} were not fitted to the same rows, response and weights ({} and {} observations), so they cannot be compared\n  help: leave out the rows that either model lacks a value for, and fit both again", observations[0], observations[1])]
    NotComparable {
        /// The first fit that differs from the first of all, counted from 1.
        model: usize,
        /// The observations of those two.
        observations: [usize; 2],
    },
    /// Too many resamples of the rows could not be fitted.
    #[error(
        "{failed} of {total} resamples could not be fitted, so the rest would mislead\n  the first failure: {reason}"
    )]
    Resampling {
        /// How many failed.
        failed: usize,
        /// How many there were.
        total: usize,
        /// Why the first one did.
        reason: String,
    },
    /// A design was learned for another kind of model.
    #[error("the design was not learned under this model's interpretation of a formula")]
    Uninterpreted,
    /// The equations of a model have too many coefficients together.
    #[error(
        "the model's equations have {coefficients} coefficients, and the limit is {}\n  help: use fewer terms, or fewer categories",
        regress_formula::MOST_COLUMNS
    )]
    TooManyCoefficients {
        /// How many they have.
        coefficients: usize,
    },
    /// The search for the maximum of the likelihood failed.
    #[error("the fit did not converge: {reason}")]
    NotConverged {
        /// What happened, and the way out.
        reason: &'static str,
    },
    /// What was said of a curve's parameter makes no sense.
    #[error("the parameter `{name}` {problem}")]
    UnsuitableParameter {
        /// The parameter.
        name: String,
        /// What is wrong.
        problem: &'static str,
    },
    /// A curve cannot be evaluated at its starting values.
    #[error(
        "`{}` {} at {place}, when {point}\n  help: start where the curve is defined at every row, and keep it there with bounds",
        fault.expression, fault.problem
    )]
    OutsideDomain {
        /// The innermost part of the curve that fails.
        fault: regress_formula::Fault,
        /// The first row at which it does.
        place: regress_data::Place,
        /// The parameters, as a list for people.
        point: String,
    },
    /// Different values of some parameters give the same curve at the data.
    #[error("{}\n  the best fit found has {point}\n  help: fix a parameter, or use a simpler curve; values that run away mean that the data follow a limit of this one", match &parameters[..] {
        [earlier @ .., last] if !earlier.is_empty() => format!("the data cannot tell {} and {last} apart: a change in one is made up for by the rest", earlier.join(", ")),
        _ => format!("the data cannot determine {}: a small change in it does not move the curve", parameters.join(", ")),
    })]
    Unidentified {
        /// Their names.
        parameters: Vec<String>,
        /// The parameters at the best fit, as a list for people.
        point: String,
    },
    /// The sum of squares of a curve has no least value that could be found.
    #[error(
        "the fit did not converge: the sum of squares was still falling at {point}\n  help: if a parameter is running away, the data follow a limit of this curve, so fix or bound it, or use a simpler curve; else try another start"
    )]
    NoMinimum {
        /// The parameters at the best fit, as a list for people.
        point: String,
    },
    /// The instruments do not determine the coefficients of the endogenous predictors.
    #[error(
        "the instruments cannot identify {}: {}\n  help: each needs an instrument of its own that moves it; repeat the exogenous predictors after the |",
        endogenous.join(", "),
        if *instruments < endogenous.len() { format!("there are {} endogenous columns and {instruments} further instruments", endogenous.len()) } else { "they are unrelated to some combination of those".to_owned() }
    )]
    Underidentified {
        /// The predictors that are not among the instruments.
        endogenous: Vec<String>,
        /// The number of instruments that are not among the predictors.
        instruments: usize,
    },
    /// The model cannot do what was asked.
    #[error("{0}")]
    Unsupported(&'static str),
    /// No term of the model has the label.
    #[error("the model has no term `{term}`\n  help: its terms are {known}")]
    UnknownTerm {
        /// The label.
        term: String,
        /// The labels that there are, as a list for people.
        known: String,
    },
    /// The formula has no term and no intercept.
    #[error("the formula leaves nothing to estimate\n  help: y ~ 1 fits only an intercept")]
    NoCoefficients,
    /// There are more coefficients than observations.
    #[error(
        "the model has {coefficients} coefficients, but there {} to estimate them from\n  help: {help}",
        if *observations == 1.0 { "is only 1 row".to_owned() } else { format!("are only {observations} rows") }
    )]
    TooFewRows {
        /// The number of observations.
        observations: f64,
        /// The number of coefficients.
        coefficients: usize,
        /// The way out.
        help: String,
    },
    /// A column is beyond even extended precision.
    #[error(
        "`{column}` is too ill-conditioned to fit accurately\n  help: centre the predictors, use poly for powers, or narrow the range of the weights"
    )]
    IllConditioned {
        /// The column.
        column: String,
    },
    /// The data are not those that the model was fitted to.
    #[error(
        "these are not the rows that the model was fitted to\n  help: give the same data in the same order, or predict instead"
    )]
    DifferentRows,
    /// A correlation was asked of fewer than two columns.
    #[error("a correlation needs two numeric columns, and there are {found}")]
    TooFewColumns {
        /// How many there are.
        found: usize,
    },
    /// More slices were given to predict from than the model was fitted to.
    #[error("the model was fitted to {expected} columns, but {found} were given")]
    TooManyColumns {
        /// How many were given.
        found: usize,
        /// How many were fitted.
        expected: usize,
    },
    /// A saved model is of another kind than was asked for.
    #[error("the model is {found}, not {expected}")]
    WrongKind {
        /// The kind that it is.
        found: &'static str,
        /// The kind that was asked for.
        expected: &'static str,
    },
    /// The formula is not valid, or does not suit the data.
    #[error(transparent)]
    Formula(regress_formula::Error),
    /// The data could not be built or read.
    #[error(transparent)]
    Data(#[from] regress_data::Error),
    /// A result that was asked for does not exist.
    #[error(transparent)]
    Inference(#[from] regress_inference::Error),
    /// The sums could not be formed.
    #[error(transparent)]
    Linalg(#[from] regress_linalg::Error),
}

/// Each failure has one variant to match on, whichever layer it passed through.
impl From<regress_formula::Error> for Error {
    fn from(error: regress_formula::Error) -> Self {
        match error {
            regress_formula::Error::Data(error) => Self::Data(error),
            regress_formula::Error::Linalg(error) => Self::Linalg(error),
            other => Self::Formula(other),
        }
    }
}

impl Error {
    /// Gives a column's name to an error of the kernel, which knows only its position.
    pub(crate) fn named(self, design: &regress_formula::DesignSpec) -> Self {
        use regress_linalg::Error::{Magnitude, Unresolved};
        let name = |column: usize| {
            let name = match design.weights() {
                Some(weights) if column == 0 && design.layout().has_constant() => {
                    Some(weights.column())
                }
                _ => design.names().get(column).map(String::as_str).or(design.response()),
            };
            name.unwrap_or_default().to_owned()
        };
        match self {
            Self::Linalg(Magnitude { column }) => {
                Self::Formula(regress_formula::Error::Magnitude { term: name(column) })
            }
            Self::Linalg(Unresolved { column }) => Self::IllConditioned { column: name(column) },
            other => other,
        }
    }
}
