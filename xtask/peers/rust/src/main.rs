//! Times the Rust peers. `xtask/src/peers.rs` describes the arguments and the output.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use glmm::{BinomialLink, Data, Family, FitOptions, ModelSpec, NegBinomialLink, PoissonLink};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, path, kind, rows, width, factors, seconds] = &arguments[..] else {
        return Err("usage: rust-peers FILE KIND ROWS PREDICTORS FACTORS SECONDS".into());
    };
    let (rows, width): (usize, usize) = (rows.parse()?, width.parse()?);
    // glmm is made for small problems, and at these sizes is many times slower than the others.
    if factors != "0" || rows * width > 2_000_000 {
        return Ok(());
    }
    let family = match kind.as_str() {
        "linear" => Family::Gaussian,
        "logit" => Family::Binomial { link: BinomialLink::Logit },
        "poisson" => Family::Poisson { link: PoissonLink::Log },
        "negative-binomial" => Family::NegativeBinomial { link: NegBinomialLink::Log },
        _ => return Ok(()),
    };
    let bytes = std::fs::read(path)?;
    let values: Vec<f64> = bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
    let (columns, response) = values.split_at(rows * width);
    // glmm takes rows, with the intercept written out.
    let row = |row: usize| [1.0].into_iter().chain(columns[row..].iter().copied().step_by(rows));
    let design: Vec<f64> = (0..rows).flat_map(row).collect();

    let (model, options) = (ModelSpec::fixed(family), FitOptions::default());
    let fit =
        || glmm::fit(&Data::new(black_box(&design), response, rows, width + 1), &model, &options);
    let (started, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || started.elapsed() < Duration::from_secs(seconds.parse()?) {
        let start = Instant::now();
        black_box(fit()?);
        (best, runs) = (best.min(start.elapsed()), runs + 1);
    }
    let slopes = format!("{:?}", &fit()?.beta()[1..]).replace("NaN", "null");
    println!(r#"{{"peer": "glmm crate", "seconds": {}, "slopes": {slopes}}}"#, best.as_secs_f64());
    Ok(())
}
