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
mod delimited;
mod error;
mod output;
mod saved;

pub use delimited::Csv;
pub use error::Error;
pub use output::Format;
pub use saved::Saved;

/// The text of a stream as UTF-8, without any byte-order mark.
fn decoded(bytes: impl std::io::Read) -> impl std::io::Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}
