//! Regenerating the reference results. Nothing here runs regress itself.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::tools::{in_repository, output, python};

pub(crate) fn run(real_data: Option<&Path>) -> Result<()> {
    let script = |name: &str| in_repository(&format!("xtask/references/{name}"));
    let tests = in_repository("crates/regress-stats/tests/reference");
    let r = |name: &str, arguments: &[&Path]| {
        println!("{name}");
        output(Command::new("Rscript").arg(script(name)).arg(script("common.R")).args(arguments))
            .context("this needs R with the packages AER, boot, brglm2, car, glmnet, jsonlite, lavaan, lmtest, MASS, minpack.lm, mvtnorm, nnet, numDeriv, ordinal, polycor, psychTools, quantreg, robustbase, sandwich, segmented and statmod (Debian: r-cran-NAME)")
    };
    r("linear.R", &[&tests, &in_repository("crates/regress-stats/data")])?;
    for name in ["glm.R", "categorical.R", "latent.R", "diagnostics.R", "curves.R", "remedies.R"] {
        r(name, &[&tests])?;
    }
    if let Some(folder) = real_data {
        r("real_data.R", &[&tests, folder])?;
        r("wild_data.R", &[&tests, folder])?;
    }

    let python = python("references")?;
    let inference = in_repository("crates/regress-inference/tests/reference");
    for (name, target) in [
        ("ill_conditioned.py", tests.join("ill_conditioned.json")),
        ("distributions.py", inference.join("distributions.csv")),
        ("orthants.py", inference.join("orthants.csv")),
    ] {
        println!("{name}");
        output(Command::new(&python).arg(script(name)).arg(target))?;
    }
    Ok(())
}
