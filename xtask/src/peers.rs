//! Timing regress beside its peers, on the same data in one run.
//!
//! Each peer program takes a file of little-endian doubles (the predictors, the factors' levels and
//! the response, column by column), the kind of model, the numbers of rows, predictors and factors,
//! and the seconds to spend on a method. It prints a line of JSON for each method that it timed.

use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use regress_benches::{Data, Kind, WORKLOADS, Workload};
use regress_stats::AnyFit;
use regress_stats::inference::report::significant;
use serde::{Deserialize, Serialize};

use crate::tools::{in_cache, in_repository, output, python};

/// A peer's estimate must be within this share of ours, or of its standard error if that is larger.
const AGREEMENT: f64 = 1e-6;

/// An iterative peer may also stop this share of a standard error short. L-BFGS often can do no better.
const ITERATIVE_AGREEMENT: f64 = 1e-2;

/// The place from 0 on the lasso's path at which slopes are compared, and by how much they may differ.
const COMPARED_PENALTY: usize = 29;
const PATH_AGREEMENT: f64 = 2e-3;

/// Everyone repeats a fit for this long, or for four times as long to get three runs. The best counts.
const TIME_PER_METHOD: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Timing {
    peer: String,
    seconds: f64,
    /// Those of the numeric predictors, or their standard errors where a covariance is timed.
    slopes: Vec<Option<f64>>,
}

/// Our slopes, and by how much a peer's may differ from each.
#[derive(Serialize)]
struct Answer {
    slopes: Vec<f64>,
    allowances: Vec<f64>,
}

pub(crate) fn run(filter: &str) -> Result<()> {
    let programs = install()?;
    let mut summary = Vec::new();
    for workload in WORKLOADS.iter().filter(|workload| workload.name().contains(filter)) {
        let data = workload.data();
        let (ours, answer) = time_ours(workload, &data)?;
        println!("\n{}: regress {} ms", workload.name(), milliseconds(ours));

        let mut fastest = None;
        for timing in time_peers(&programs, workload, &data, &answer)? {
            let agrees = agrees(&timing, &answer);
            let verdict = if agrees {
                format!("{:.1}×", timing.seconds / ours)
            } else {
                "its estimates differ".to_owned()
            };
            println!("  {:<48} {:>9} ms  {verdict}", timing.peer, milliseconds(timing.seconds));
            fastest = fastest.or(agrees.then_some(timing));
        }
        let fastest = fastest.with_context(|| format!("no peer agrees on {}", workload.name()))?;
        let times = format!(
            "{} | {} | {}",
            milliseconds(ours),
            fastest.peer,
            milliseconds(fastest.seconds)
        );
        summary.push(format!(
            "| {} | {times} | {:.1}× | {}× |",
            workload.name(),
            fastest.seconds / ours,
            workload.target
        ));
    }
    println!(
        "\n| Workload | regress, ms | Fastest peer | Peer, ms | Ratio | Target |\n|---|--:|---|--:|--:|--:|"
    );
    println!("{}", summary.join("\n"));
    Ok(())
}

/// Times the program from a file to its report.
pub(crate) fn files() -> Result<()> {
    output(Command::new(env!("CARGO")).args([
        "build",
        "--quiet",
        "--release",
        "--package",
        "regress-cli",
    ]))?;
    let program = std::env::current_exe()?.with_file_name("regress");
    print!(
        "{}",
        output(
            Command::new(python("peers")?).arg(in_repository("xtask/peers/files.py")).arg(program)
        )?
    );
    Ok(())
}

fn milliseconds(seconds: f64) -> String {
    if seconds < 1e-4 { format!("{:.4}", seconds * 1e3) } else { significant(seconds * 1e3, 3) }
}

/// Installs the peers, and returns the start of each one's command line.
fn install() -> Result<[Vec<PathBuf>; 3]> {
    let built = in_cache("peers-target")?;
    let manifest = in_repository("xtask/peers/rust/Cargo.toml");
    output(
        Command::new(env!("CARGO"))
            .args(["build", "--quiet", "--release", "--manifest-path"])
            .arg(manifest)
            .arg("--target-dir")
            .arg(&built),
    )?;
    let r = in_cache("r-peers")?;
    if !r.join("lib/R/library/glmnet").exists() {
        let packages = [
            "r-base",
            "r-fastglm",
            "r-fixest",
            "r-glmnet",
            "r-jsonlite",
            "r-mass",
            "r-minpack.lm",
            "r-nnet",
            "r-ordinal",
            "r-quantreg",
            "r-robustbase",
            "r-segmented",
            "r-vgam",
        ];
        output(
            Command::new("micromamba")
                .args(["create", "--quiet", "--yes", "-c", "conda-forge", "-p"])
                .arg(&r)
                .args(packages),
        )
        .context("the R peers are installed with micromamba")?;
    }
    Ok([
        vec![python("peers")?, in_repository("xtask/peers/peers.py")],
        vec![r.join("bin/Rscript"), in_repository("xtask/peers/peers.R")],
        vec![built.join("release/rust-peers")],
    ])
}

/// Times the fit with its standard errors, at default settings.
fn time_ours(workload: &Workload, data: &Data) -> Result<(f64, Answer)> {
    let fit = workload.fitter(data)?;
    let (started, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || started.elapsed() < TIME_PER_METHOD {
        let start = Instant::now();
        black_box(fit()?);
        (best, runs) = (best.min(start.elapsed()), runs + 1);
    }
    let fit = fit()?;
    let share = if workload.kind == Kind::Linear { AGREEMENT } else { ITERATIVE_AGREEMENT };
    // The folds differ between programs, so the paths are compared at one penalty.
    if let AnyFit::Shrunk(fit) = &fit {
        let slopes = fit.path().swap_remove(COMPARED_PENALTY).split_off(1);
        return Ok((
            best.as_secs_f64(),
            Answer { allowances: vec![PATH_AGREEMENT; slopes.len()], slopes },
        ));
    }
    // Those of the first equation. An ordered model has no intercept before them. In a curve, the rate comes second.
    let slopes = fit
        .estimates()
        .iter()
        .skip(usize::from(workload.kind != Kind::OrderedLogit))
        .take(workload.width);
    let (slopes, allowances) = slopes
        .map(|slope| match (slope.estimate(), slope.std_error()) {
            (_, error) if workload.kind.is_covariance() => (error, AGREEMENT * error),
            (estimate, error) => (estimate, (AGREEMENT * estimate.abs()).max(share * error)),
        })
        .unzip();
    Ok((best.as_secs_f64(), Answer { slopes, allowances }))
}

/// The peers' timings, fastest first.
fn time_peers(
    programs: &[Vec<PathBuf>],
    workload: &Workload,
    data: &Data,
    answer: &Answer,
) -> Result<Vec<Timing>> {
    let file = tempfile::NamedTempFile::new()?;
    write(file.path(), data)?;
    let mut told = tempfile::NamedTempFile::new()?;
    serde_json::to_writer(&mut told, answer)?;
    let mut timings = Vec::new();
    for program in programs {
        let mut command = Command::new(&program[0]);
        command
            .args(&program[1..])
            .arg(file.path())
            .arg(workload.kind.name())
            .stdin(told.reopen()?);
        command.args(
            [workload.rows, workload.width, data.factors.len(), TIME_PER_METHOD.as_secs() as usize]
                .map(|number| number.to_string()),
        );
        // These pin OpenBLAS to an older, slower kernel.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        for line in output(&mut command)?.lines() {
            timings.push(serde_json::from_str::<Timing>(line)?);
        }
    }
    timings.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(timings)
}

fn write(path: &Path, data: &Data) -> Result<()> {
    let mut out = BufWriter::new(std::fs::File::create(path)?);
    data.columns
        .iter()
        .chain(&data.factors)
        .flatten()
        .chain(&data.response)
        .try_for_each(|value| out.write_all(&value.to_le_bytes()))?;
    // The disk must be idle again before the timing starts.
    Ok(out.into_inner()?.sync_all()?)
}

fn agrees(timing: &Timing, ours: &Answer) -> bool {
    let mut pairs = timing.slopes.iter().zip(ours.slopes.iter().zip(&ours.allowances));
    timing.slopes.len() == ours.slopes.len()
        && pairs.all(|(theirs, (ours, allowance))| {
            theirs.is_some_and(|theirs| (theirs - ours).abs() <= *allowance)
        })
}
