//! What a model makes of a formula, where the text alone does not say.

use serde::{Deserialize, Serialize};

/// The most categories that an outcome may have. A multinomial fit sums over every pair of them.
pub const MOST_CATEGORIES: usize = 100;

/// What the response of a formula is to a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Numbers, unless it is text or is called a factor.
    #[default]
    Response,
    /// Categories, whatever the type of the column.
    Categories,
    /// Separate outcomes in `cbind(…)`, each of categories. `|` divides the right-hand side into
    /// the predictors of each.
    Outcomes,
    /// The first of some variables that are modelled together. Each term of the right-hand side
    /// is another, and becomes a further column of the response.
    Variables,
    /// Numbers that follow a [`Curve`](crate::Curve): the right-hand side is arithmetic on columns
    /// and parameters.
    Curve,
    /// Numbers. `|` divides the right-hand side into the predictors and the instruments.
    Instrumented,
}

/// A model's reading of a formula.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interpretation {
    /// What the response is.
    pub role: Role,
    /// The order of the categories of a column of the response, by the column's name. Without a
    /// name it is that of every column.
    pub orders: Vec<(Option<String>, Vec<String>)>,
    /// The category of the response to put first.
    pub baseline: Option<String>,
    /// Names that are parameters of a curve, even if the data have such columns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
}

impl Interpretation {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl From<Role> for Interpretation {
    fn from(role: Role) -> Self {
        Self { role, ..Self::default() }
    }
}
