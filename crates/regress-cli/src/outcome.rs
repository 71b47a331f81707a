//! Printing what a command found.

use std::io::{self, BufWriter, Write};

use regress_stats::inference::report::Report;
use regress_stats::prelude::*;

use crate::failure::Failure;

pub(crate) struct Outcome {
    pub(crate) report: Report,
    /// What was skipped or interpreted in reading the data.
    pub(crate) facts: Vec<String>,
}

impl From<Report> for Outcome {
    fn from(report: Report) -> Self {
        Self { report, facts: Vec::new() }
    }
}

impl Outcome {
    pub(crate) fn print(self, format: Format) -> Result<(), Failure> {
        let Self { mut report, facts } = self;
        // CSV has no room for these, and they must not go unseen.
        if format == Format::Csv {
            facts.iter().for_each(|fact| crate::tell("note", fact));
            report.warnings.iter().for_each(|warning| crate::tell("warning", &warning.message));
            report.checks.iter().flatten().for_each(|check| crate::tell("check", &check.message));
        }
        report.notes.extend(facts);
        let mut out = BufWriter::new(io::stdout().lock());
        format.write(&report, &mut out).and_then(|()| out.flush()).map_err(Failure::Output)
    }
}
