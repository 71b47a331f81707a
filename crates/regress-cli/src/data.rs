//! What a DATA argument stands for.

use std::path::{Path, PathBuf};

use regress_stats::prelude::*;

use crate::failure::Failure;

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Data {
    /// A CSV file, - for standard input, or example:women or example:galton
    #[arg(id = "DATA")]
    path: PathBuf,
}

impl Data {
    pub(crate) fn open(&self) -> Result<Box<dyn Source>, Failure> {
        Ok(match self.path.to_str() {
            Some("-") => Box::new(Csv::from_reader("standard input", std::io::stdin().lock())?),
            Some("example:women") => Box::new(datasets::women()),
            Some("example:galton") => Box::new(datasets::galton()),
            Some(name) if name.starts_with("example:") => {
                return Err(Failure::Usage(format!(
                    "there is no {name}\n  help: the examples are example:women and example:galton"
                )));
            }
            _ => Box::new(Csv::open(&self.path)?),
        })
    }

    /// Whether a path names this very file.
    pub(crate) fn is(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.path.canonicalize().is_ok_and(|own| own == path))
    }
}
