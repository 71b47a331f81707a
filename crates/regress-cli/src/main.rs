//! The `regress` program: arguments in, calls to the library, text out.

mod arguments;
mod categories;
mod commands;
mod covariance;
mod curves;
mod data;
mod examining;
mod failure;
mod families;
mod outcome;
mod remedies;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use regress_stats::inference::report::printable;

use crate::failure::Failure;

fn main() -> ExitCode {
    match commands::run(arguments::Arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(failure) => {
            tell("error", &failure.to_string());
            ExitCode::from(if matches!(failure, Failure::Usage(_)) { 2 } else { 1 })
        }
    }
}

/// Writes to standard error. Messages quote the user's data, which must not command the terminal.
fn tell(severity: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    // There is nowhere left to report a failure to write this.
    let _ = writeln!(io::stderr(), "{severity}: {}", lines.join("\n"));
}
