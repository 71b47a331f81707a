//! R-style model formulas: from text to a frozen design to blocks of rows.
//!
//! 1. A [`Formula`] is parsed text. It knows no data.
//! 2. A [`DesignSpec`] is a formula with everything that the training data taught it: types,
//!    levels, centres and polynomial bases. It never changes afterwards.
//! 3. A [`Reader`] encodes any data under that design, a block of rows at a time.
//!
//! ```
//! use regress_data::Table;
//! use regress_formula::DesignMatrix;
//!
//! let table = Table::new().with("x", [1.0, 2.0, 3.0])?.with("g", ["a", "b", "b"])?;
//! let matrix = DesignMatrix::new("~ x * g", &table)?;
//! assert_eq!(matrix.names(), ["(Intercept)", "x", "gb", "x:gb"]);
//! assert_eq!(matrix.columns()[3], [0.0, 2.0, 3.0]);
//! # Ok::<(), regress_formula::Error>(())
//! ```

mod curve;
mod design;
mod error;
mod learn;
mod matrix;
mod plan;
mod quantity;
mod rows;
mod saved;
mod structure;
mod syntax;

pub use curve::{Curve, Fault, MOST_PARAMETERS, Workspace};
pub use design::{Coordinate, DesignSpec, ResponseColumn, Term};
pub use error::{Error, Excerpt};
pub use matrix::DesignMatrix;
pub use plan::{MOST_COLUMNS, Weights, find_column};
pub use quantity::Quantity;
pub use rows::{Blocks, Encoded, Fingerprint, Mode, Purpose, Reader, Tally};
pub use structure::Predictor;
pub use syntax::{Formula, Interpretation, MOST_CATEGORIES, Role, quoted};
