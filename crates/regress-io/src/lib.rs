//! Files as data, saved models, and results as JSON, CSV, Markdown and LaTeX.
//!
//! ```
//! use regress_io::{Csv, Format, Saved};
//! use regress_models::{Fit, Linear, Model, Ols};
//!
//! let data = Csv::from_reader("trial.csv", "dose,y\n1,2.1\n2,3.9\n3,6.2\n".as_bytes())?;
//! let fit = Ols::new().fit("y ~ dose", &data)?;
//! let reloaded = Fit::<Linear>::from_json(&fit.to_json()?)?;
//! assert!(Format::Markdown.render(&reloaded.report(Default::default())).contains("| dose"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod atomic;
mod cell;
mod delimited;
mod describe;
mod error;
mod file;
mod output;
mod saved;

pub use delimited::Csv;
pub use describe::{ColumnSummary, Description};
pub use error::Error;
pub use file::{DateOrder, Decimal, ReadOptions};
pub use output::{Format, input_columns};
pub use saved::Saved;

/// A stream without its byte-order mark, turned into UTF-8 if that or `encoding` says how.
fn decoded(
    bytes: impl std::io::Read,
    encoding: Option<&'static encoding_rs::Encoding>,
) -> impl std::io::Read {
    let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(bytes)
}
