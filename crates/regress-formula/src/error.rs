//! What can go wrong between a formula's text and its rows.

use std::fmt;
use std::ops::Range;

use regress_data::Place;
use unicode_width::UnicodeWidthStr;

use crate::{MOST_CATEGORIES, MOST_COLUMNS};

/// A failure to parse a formula, or to apply it to data.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a formula, or asks for something that cannot be done.
    #[error("{problem}\n{at}")]
    Invalid {
        /// What is wrong.
        problem: String,
        /// Where.
        at: Box<Excerpt>,
    },
    /// The formula names a column that the data lack.
    #[error("there is no column `{column}`\n{at}")]
    UnknownColumn {
        /// The name.
        column: String,
        /// Where it is in the formula.
        at: Box<Excerpt>,
    },
    /// The data lack the weights, or a column that a fitted design needs.
    #[error("there is no column `{column}`\n  help: {help}")]
    MissingColumn {
        /// The name.
        column: String,
        /// A near name, or the names that there are.
        help: String,
    },
    /// A column holds text where numbers are needed.
    #[error("column `{column}` holds text, but numbers are needed from it")]
    NotNumeric {
        /// The name.
        column: String,
    },
    /// A column or a transform of columns is infinite or undefined.
    #[error(
        "`{term}` is {} at {place}\n  help: correct or remove that row, or change the transform",
        if value.is_nan() { "undefined" } else { "infinite" }
    )]
    NotFinite {
        /// The column or expression.
        term: String,
        /// The first such row.
        place: Place,
        /// The value there.
        value: f64,
    },
    /// A column is so large or so small that its squares cannot be summed.
    #[error("`{term}` varies on a scale outside 1e-120 to 1e120\n  help: change its units")]
    Magnitude {
        /// The column of the design.
        term: String,
    },
    /// A factor has a level that the design does not know.
    #[error(
        "`{term}` has the level {level:?} at {place}, which the model does not know\n  help: its levels are {known}"
    )]
    UnseenLevel {
        /// The factor.
        term: String,
        /// The level.
        level: String,
        /// The first row that has it.
        place: Place,
        /// The known levels, as a list for people.
        known: String,
    },
    /// A factor has more levels than a design may have columns.
    #[error(
        "`{term}` has more than {MOST_COLUMNS} levels\n  help: if it identifies rows, leave it out of the formula"
    )]
    TooManyLevels {
        /// The factor.
        term: String,
    },
    /// A column of text has a label for nearly every row.
    #[error(
        "`{term}` has {levels} different labels in {observations} rows, so it seems to identify them\n  help: leave it out of the formula, or write factor({term}) if these are categories"
    )]
    Identifier {
        /// The column.
        term: String,
        /// How many labels it has.
        levels: usize,
        /// How many observations there are.
        observations: f64,
    },
    /// An outcome has more values than it may have categories.
    #[error(
        "`{term}` has more than {MOST_CATEGORIES} categories\n  help: merge some of them, or fit a model for numbers"
    )]
    TooManyCategories {
        /// The outcome.
        term: String,
    },
    /// A weight is negative, or a frequency is not a whole number.
    #[error("column `{column}` has {value} at {place}, but {rule}")]
    BadWeight {
        /// The column of weights or frequencies.
        column: String,
        /// The first such row.
        place: Place,
        /// The value there.
        value: f64,
        /// The rule that it breaks.
        rule: &'static str,
    },
    /// No row is left to use.
    #[error("there are no rows to use: {reason}")]
    NoRows {
        /// Where the rows went.
        reason: String,
    },
    /// The data could not be read.
    #[error(transparent)]
    Data(#[from] regress_data::Error),
    /// The sums could not be formed.
    #[error(transparent)]
    Linalg(#[from] regress_linalg::Error),
}

/// A place in a formula, which displays as the formula underlined there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    formula: String,
    span: Range<usize>,
    help: String,
}

impl Excerpt {
    pub(crate) fn new(formula: &str, span: &Range<usize>, help: impl Into<String>) -> Box<Self> {
        Box::new(Self { formula: formula.to_owned(), span: span.clone(), help: help.into() })
    }

    /// The bytes of the formula that are at fault.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The way out.
    pub fn help(&self) -> &str {
        &self.help
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// The characters shown of each part of a long formula.
        const SHOWN: usize = 50;
        let flat = |text: &str| text.replace(char::is_control, " ");
        let head = |text: &str| match text.char_indices().nth(SHOWN) {
            Some((end, _)) => flat(&text[..end]) + "…",
            None => flat(text),
        };
        let before = &self.formula[..self.span.start];
        let before = match before.char_indices().nth_back(SHOWN) {
            Some((start, _)) => format!("…{}", flat(&before[start..])),
            None => flat(before),
        };
        let (fault, after) =
            (head(&self.formula[self.span.clone()]), head(&self.formula[self.span.end..]));
        writeln!(f, "  {before}{fault}{after}")?;
        write!(
            f,
            "  {}{}\n  help: {}",
            " ".repeat(before.width()),
            "^".repeat(fault.width().max(1)),
            self.help
        )
    }
}

/// An [`Error::Invalid`] at a span of a formula.
pub(crate) fn invalid(
    formula: &str,
    span: &Range<usize>,
    problem: impl Into<String>,
    help: impl Into<String>,
) -> Error {
    Error::Invalid { problem: problem.into(), at: Excerpt::new(formula, span, help) }
}

/// Suggests the candidate nearest to a name, or else lists them. `what` is their plural noun.
pub(crate) fn suggest<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str> + Clone,
    what: &str,
) -> String {
    /// Longer names are compared by their start, since the distance takes quadratic time.
    const COMPARED: usize = 64;
    let folded = |name: &str| name.chars().take(COMPARED).collect::<String>().to_lowercase();
    let wanted = folded(name);
    let distances = candidates
        .clone()
        .map(|candidate| (strsim::osa_distance(&wanted, &folded(candidate)), candidate));
    match distances.min_by_key(|&(distance, _)| distance) {
        Some((distance, nearest)) if distance <= (wanted.chars().count() + 1) / 3 => {
            format!("did you mean `{nearest}`?")
        }
        Some(_) => format!("the {what} are {}", list(candidates.map(|name| format!("`{name}`")))),
        None => format!("there are no {what}"),
    }
}

/// The first few items, joined by commas.
pub(crate) fn list(mut items: impl Iterator<Item = String>) -> String {
    const SHOWN: usize = 12;
    let shown = items.by_ref().take(SHOWN).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
