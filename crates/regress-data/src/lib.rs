//! Tables, typed columns, missing values, and sources of batches that can be replayed.
//!
//! A [`Source`] is anything that can hand over the same rows more than once: an owned [`Table`],
//! borrowed [`Columns`], or a file. [`Segments`] folds any of them on all threads, with a result
//! that depends neither on the number of threads nor on how the source cuts its batches.
//!
//! ```
//! use regress_data::{Kind, Source, Table};
//!
//! let table = Table::new().with("dose", [1.0, 2.0, f64::NAN])?.with("site", ["a", "b", "a"])?;
//! assert_eq!(table.rows(), Some(3));
//! assert_eq!(table.kind(1)?, Kind::Label);
//! # Ok::<(), regress_data::Error>(())
//! ```

#[cfg(feature = "arrow")]
mod arrow;
mod batch;
mod column;
mod columns;
mod error;
mod kind;
mod matrix;
mod rows;
mod segments;
mod source;
mod table;

#[cfg(feature = "arrow")]
pub use arrow::RecordBatches;
pub use batch::{Batch, View};
pub use column::{Cell, Column, Labels};
pub use columns::Columns;
pub use error::{Error, Place};
pub use kind::{Kind, days, hours, number_label};
pub use matrix::{Matrix, RowMajor};
pub use segments::Segments;
pub use source::{Note, Reading, Request, Source, Stripes, Visitor};
pub use table::Table;
