//! Development tasks. Run `cargo xtask --help`.

mod accuracy;
mod peers;
mod references;
mod tools;

use std::path::PathBuf;

use clap::Parser;

/// Development tasks for regress
#[derive(Parser)]
enum Task {
    /// Regenerate the tests' reference results with R and mpmath
    References {
        /// The folder of public data that tests/real_data.rs describes, to regenerate its results too
        #[arg(long, value_name = "DIR")]
        real_data: Option<PathBuf>,
    },
    /// Score the default settings on NIST's certified problems, and fail below the targets
    Accuracy {
        /// A folder with NIST's .dat files, at any depth
        dir: PathBuf,
    },
    /// Install the peers, check that their estimates agree, and print our ratio to each
    Peers {
        /// Time only the workloads whose names contain this
        filter: Option<String>,
    },
    /// Time the program on large files beside polars, and measure its memory on 2 GB
    Files,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::References { real_data } => references::run(real_data.as_deref()),
        Task::Accuracy { dir } => accuracy::run(&dir),
        Task::Peers { filter } => peers::run(&filter.unwrap_or_default()),
        Task::Files => peers::files(),
    }
}
