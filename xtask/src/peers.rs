//! Timing regress beside its peers, on the same data in one run.
//!
//! Each peer program takes a file of little-endian doubles (the predictors and then the response,
//! column by column) with its numbers of rows and predictors, and prints a line of JSON for each
//! method that it timed.

use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use regress_benches::{Data, WORKLOADS, Workload};
use regress_stats::inference::Estimates;
use regress_stats::inference::report::significant;
use regress_stats::prelude::*;
use serde::Deserialize;

use crate::tools::{in_cache, in_repository, output, python};

/// A peer's estimate must be within this share of ours, or of its standard error if that is larger.
const AGREEMENT: f64 = 1e-6;

/// Everyone repeats a fit for this long, and at least three times. The best time counts.
const TIME_PER_METHOD: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
struct Timing {
    peer: String,
    seconds: f64,
    /// The intercept first.
    estimates: Vec<Option<f64>>,
}

pub(crate) fn run(filter: &str) -> Result<()> {
    let programs = install()?;
    let mut summary = Vec::new();
    for workload in WORKLOADS.iter().filter(|workload| workload.name.contains(filter)) {
        let data = workload.data();
        let (ours, estimates) = time_ours(&data)?;
        println!("\n{}: regress {} ms", workload.name, milliseconds(ours));

        let mut fastest = None;
        for timing in time_peers(&programs, workload, &data)? {
            let agrees = agrees(&timing, &estimates);
            let verdict = if agrees {
                format!("{:.1}×", timing.seconds / ours)
            } else {
                "its estimates differ".to_owned()
            };
            println!("  {:<48} {:>9} ms  {verdict}", timing.peer, milliseconds(timing.seconds));
            fastest = fastest.or(agrees.then_some(timing));
        }
        let fastest = fastest.with_context(|| format!("no peer agrees on {}", workload.name))?;
        let times = format!(
            "{} | {} | {}",
            milliseconds(ours),
            fastest.peer,
            milliseconds(fastest.seconds)
        );
        summary.push(format!(
            "| {} | {times} | {:.1}× | {}× |",
            workload.name,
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

fn milliseconds(seconds: f64) -> String {
    if seconds < 1e-4 { format!("{:.4}", seconds * 1e3) } else { significant(seconds * 1e3, 3) }
}

/// Installs the peers, and returns the start of each one's command line.
fn install() -> Result<[Vec<PathBuf>; 2]> {
    let built = in_cache("peers-target")?;
    let manifest = in_repository("xtask/peers/rust/Cargo.toml");
    output(
        Command::new(env!("CARGO"))
            .args(["build", "--quiet", "--release", "--manifest-path"])
            .arg(manifest)
            .arg("--target-dir")
            .arg(&built),
    )?;
    Ok([
        vec![python("peers")?, in_repository("xtask/peers/peers.py")],
        vec![built.join("release/rust-peers")],
    ])
}

/// Times the fit with its standard errors, at default settings.
fn time_ours(data: &Data) -> Result<(f64, Estimates)> {
    let columns = data.slices();
    let fit = || Ols::new().fit_columns(black_box(&columns), &data.response);
    let (started, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || started.elapsed() < TIME_PER_METHOD {
        let start = Instant::now();
        black_box(fit()?.estimates());
        (best, runs) = (best.min(start.elapsed()), runs + 1);
    }
    Ok((best.as_secs_f64(), fit()?.estimates().clone()))
}

/// The peers' timings, fastest first.
fn time_peers(programs: &[Vec<PathBuf>], workload: &Workload, data: &Data) -> Result<Vec<Timing>> {
    let file = tempfile::NamedTempFile::new()?;
    write(file.path(), data)?;
    let mut timings = Vec::new();
    for program in programs {
        let mut command = Command::new(&program[0]);
        command.args(&program[1..]).arg(file.path());
        command.args(
            [workload.rows, workload.width, TIME_PER_METHOD.as_secs() as usize]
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
        .flatten()
        .chain(&data.response)
        .try_for_each(|value| out.write_all(&value.to_le_bytes()))?;
    // The disk must be idle again before the timing starts.
    Ok(out.into_inner()?.sync_all()?)
}

fn agrees(timing: &Timing, ours: &Estimates) -> bool {
    timing.estimates.len() == ours.values().len()
        && ours.iter().zip(&timing.estimates).all(|(ours, theirs)| {
            theirs.is_some_and(|theirs| {
                (theirs - ours.estimate()).abs()
                    <= AGREEMENT * ours.estimate().abs().max(ours.std_error())
            })
        })
}
