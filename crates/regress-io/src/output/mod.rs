//! Reports in each output format.

mod beside;
mod csv;
mod json;
mod latex;
mod markdown;

use std::io::{self, Write};

pub use beside::input_columns;
use regress_inference::report::Report;

/// A way to write a [`Report`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Aligned text for a terminal, rounded.
    Text,
    /// Everything, at full precision, with `null` for what is undefined.
    Json,
    /// The main table alone, at full precision, with empty cells for what is undefined.
    Csv,
    /// GitHub-flavoured Markdown, rounded.
    Markdown,
    /// A LaTeX fragment that needs the `booktabs` package, rounded.
    Latex,
}

impl Format {
    /// Writes a report.
    ///
    /// # Errors
    ///
    /// Those of the writer.
    pub fn write(self, report: &Report, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Text => writeln!(out, "{report}"),
            Self::Json => json::write(report, out),
            Self::Csv => report.tables().take(1).try_for_each(|table| csv::write(table, out)),
            Self::Markdown => markdown::write(report, out),
            Self::Latex => latex::write(report, out),
        }
    }

    /// A report as a string.
    pub fn render(self, report: &Report) -> String {
        let mut bytes = Vec::new();
        // Writing to memory cannot fail.
        let _ = self.write(report, &mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
