//! What can go wrong when asking for a result.

/// A request for a result that does not exist.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A confidence level is not strictly between 0 and 1.
    #[error("a confidence level must be between 0 and 1, as 0.95 is, and {0} is not")]
    Level(f64),
    /// No coefficient has the name.
    #[error("there is no coefficient `{name}`\n  help: the coefficients are {known}")]
    UnknownCoefficient {
        /// The name.
        name: String,
        /// The names that there are, as a list for people.
        known: String,
    },
    /// The likelihood rises without limit as the coefficient grows.
    #[error("`{name}` has no finite estimate, because of separation")]
    Unbounded {
        /// The name.
        name: String,
    },
    /// The coefficient's column was left out of the fit.
    #[error("`{name}` has no estimate, because it is a combination of the columns before it")]
    Aliased {
        /// The name.
        name: String,
    },
}
