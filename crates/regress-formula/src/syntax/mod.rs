//! The syntax of formulas, which is that of R's expressions.

mod expr;
mod interpretation;
mod parser;
mod token;

use std::fmt;

pub use expr::quoted;
pub(crate) use expr::{Argument, Expr, Form, Operator};
pub use interpretation::{Interpretation, MOST_CATEGORIES, Role};

pub(crate) use parser::parse_equalities;

use crate::Error;

/// A parsed model formula, such as `log(y) ~ x * group`.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    pub(crate) text: String,
    pub(crate) response: Option<Expr>,
    pub(crate) predictors: Expr,
    pub(crate) interpretation: Interpretation,
}

impl Formula {
    /// Parses a formula. The response may be left out, as in `~ x + z`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the place, if the text is not a formula.
    pub fn parse(text: &str) -> Result<Self, Error> {
        parser::parse(text)
    }

    /// The number of columns of the response: several in `cbind(a, b)`.
    pub fn responses(&self) -> usize {
        self.response.as_ref().map_or(0, |response| crate::plan::response_columns(response).len())
    }

    /// The same text, as a model reads it.
    pub fn interpreted(self, interpretation: Interpretation) -> Self {
        Self { interpretation, ..self }
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
