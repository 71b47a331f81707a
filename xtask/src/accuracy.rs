//! Scoring the default settings on NIST's Statistical Reference Datasets.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regress_stats::inference::Estimates;
use regress_stats::prelude::*;

const LINEAR_TARGET: f64 = 13.0;

/// Every nonlinear run must have so many digits of its coefficients and standard errors, and all but
/// so many runs must have more of the coefficients.
const NONLINEAR_TARGET: f64 = 6.0;
const FULL_DIGITS: (f64, usize) = (9.0, 4);

/// The digits of F that exact arithmetic gives once each set has been read as `f64`.
const ANOVA_LIMITS: [(&[&str], f64); 4] = [
    (&["SmLs01", "SmLs02", "SmLs03"], 15.0),
    (&["SiRstv"], 13.1),
    (&["SmLs04", "SmLs05", "SmLs06", "AtmWtAg"], 10.2),
    (&["SmLs07", "SmLs08", "SmLs09"], 4.2),
];

pub(crate) fn run(folder: &Path) -> Result<()> {
    let mut files = Vec::new();
    find(folder, &mut files).with_context(|| format!("cannot read {}", folder.display()))?;
    files.sort();

    let (mut linear, mut anova, mut misses) = (Vec::new(), Vec::new(), Vec::new());
    let (mut nonlinear, mut short_runs) = (Vec::new(), 0);
    for path in files {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let text = std::fs::read_to_string(&path)?;
        let procedure =
            text.lines().find(|line| line.starts_with("Procedure:")).unwrap_or_default();
        let reached = if procedure.contains("Linear Least Squares") {
            let [coefficients, errors, sigma] =
                score_linear(&text).with_context(|| name.clone())?;
            linear.push(format!("| {name} | {coefficients:.1} | {errors:.1} | {sigma:.1} |"));
            coefficients.min(errors) >= LINEAR_TARGET
        } else if procedure.contains("Nonlinear Least Squares") {
            let ([first, second], searched) =
                score_nonlinear(&text).with_context(|| name.clone())?;
            nonlinear.push(format!(
                "| {name} | {:.1} | {:.1} | {:.1} | {searched:.1} |",
                first[0],
                second[0],
                first[1].min(second[1])
            ));
            short_runs += [first, second].iter().filter(|run| run[0] < FULL_DIGITS.0).count();
            // Lanczos1's residuals are below the rounding of its data.
            let judged = if name == "Lanczos1" { 1 } else { 2 };
            [first, second]
                .iter()
                .flat_map(|run| &run[..judged])
                .all(|&own| own >= NONLINEAR_TARGET)
        } else if procedure.contains("Analysis of Variance") {
            let (_, limit) = ANOVA_LIMITS
                .iter()
                .find(|(names, _)| names.contains(&name.as_str()))
                .context("unknown set")?;
            let digits = score_anova(&text).with_context(|| name.clone())?;
            anova.push(format!("| {name} | {digits:.1} | {limit:.1} |"));
            digits >= limit - 0.5
        } else {
            continue;
        };
        misses.extend((!reached).then_some(name));
    }
    ensure!(
        linear.len() + anova.len() + nonlinear.len() > 0,
        "there are no reference sets in {}",
        folder.display()
    );
    println!("Correct digits, at worst and at most 15\n");
    println!(
        "| Linear set | Coefficients | Standard errors | σ |\n|---|---|---|---|\n{}\n",
        linear.join("\n")
    );
    println!("| ANOVA set | F | Limit for f64 data |\n|---|---|---|\n{}", anova.join("\n"));
    println!(
        "\n| Nonlinear set | Coefficients, start 1 | Start 2 | Standard errors | Sum of squares, no start |\n|---|---|---|---|---|\n{}",
        nonlinear.join("\n")
    );
    let runs = 2 * nonlinear.len();
    println!("\n{} of {runs} nonlinear runs have {} digits", runs - short_runs, FULL_DIGITS.0);
    ensure!(short_runs <= FULL_DIGITS.1, "too few nonlinear runs have all their digits");
    ensure!(misses.is_empty(), "below the target: {}", misses.join(", "));
    Ok(())
}

fn find(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "dat") {
            files.push(path);
        }
    }
    Ok(())
}

/// The log relative error, or the log absolute error where the certified value is zero.
fn digits(found: f64, certified: f64) -> f64 {
    let error = if certified == 0.0 { found } else { (found - certified) / certified };
    if error.is_nan() { 0.0 } else { (-error.abs().log10()).clamp(0.0, 15.0) }
}

fn numbers(line: &str) -> Vec<f64> {
    line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

/// The numbers on the last line of the header that starts with a label.
fn certified(text: &str, label: &str) -> Result<Vec<f64>> {
    let lines = text.lines().filter(|line| line.trim_start().starts_with(label));
    lines
        .map(numbers)
        .rfind(|numbers| !numbers.is_empty())
        .with_context(|| format!("no line `{label}`"))
}

/// The rows after the last line that starts with `Data:`, read as a user's file would be.
fn data(text: &str, name: impl Fn(usize) -> String) -> Result<Csv> {
    let (_, table) = text.rsplit_once("\nData:").context("no data")?;
    let rows: Vec<Vec<&str>> =
        table.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    let header: Vec<_> = (0..rows.first().context("no rows")?.len()).map(name).collect();
    let lines: Vec<_> =
        [header.join(",")].into_iter().chain(rows.iter().map(|row| row.join(","))).collect();
    Ok(Csv::from_reader("the data", lines.join("\n").as_bytes())?)
}

fn score_linear(text: &str) -> Result<[f64; 3]> {
    let data = data(text, |place| if place == 0 { "y".to_owned() } else { format!("x{place}") })?;
    let parameters: Vec<_> =
        (0..=10).filter_map(|number| certified(text, &format!("B{number} ")).ok()).collect();
    let formula = match (certified(text, "B0 ").is_ok(), data.names().len()) {
        (false, _) => "y ~ 0 + .".to_owned(),
        (true, 2) => format!("y ~ poly(x1, {}, raw = TRUE)", parameters.len() - 1),
        (true, _) => "y ~ .".to_owned(),
    };
    let fit = Ols::new().fit(&formula, &data)?;
    ensure!(fit.coefficients().len() == parameters.len(), "`{formula}` is not the certified model");
    let sigma = digits(fit.sigma(), certified(text, "Standard Deviation")?[0]);
    let [coefficients, errors] = worst(fit.estimates(), &parameters);
    Ok([coefficients, errors, sigma])
}

/// The digits of the estimates and of the standard errors, from rows that end in the certified ones.
fn worst(found: &Estimates, parameters: &[Vec<f64>]) -> [f64; 2] {
    [(found.values(), 2), (found.std_errors(), 1)].map(|(found, from_end)| {
        let pairs = found.iter().zip(parameters);
        pairs.map(|(&found, row)| digits(found, row[row.len() - from_end])).fold(15.0, f64::min)
    })
}

/// The digits from each start, and those of the sum of squares that a search reaches with none.
fn score_nonlinear(text: &str) -> Result<([[f64; 2]; 2], f64)> {
    let (_, header) = text.split_once("\nModel:").context("no model")?;
    let lines = header.lines().map(str::trim).skip_while(|line| !line.starts_with(['y', 'l']));
    let equation = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    let (equation, _error) = equation.rsplit_once('+').context("no equation")?;
    let formula =
        equation.replace('=', "~").replace('[', "(").replace(']', ")").replace("arctan", "atan");
    let names: Vec<_> =
        text.rsplit_once("\nData:").context("no data")?.1.split_whitespace().take(3).collect();
    let data = data(text, |place| names[place].to_owned())?;
    let parameters: Vec<_> =
        (1..=9).filter_map(|number| certified(text, &format!("b{number} =")).ok()).collect();

    let run = |start: usize| -> Result<_> {
        let named = parameters.iter().zip(1..);
        let model = named.fold(Nls::new(), |model, (row, number)| {
            model.start(&format!("b{number}"), row[start])
        });
        let fit = model.fit(&formula, &data)?;
        ensure!(fit.search().is_none(), "start {} was abandoned", start + 1);
        Ok(worst(fit.estimates(), &parameters))
    };
    let squares = certified(text, "Residual Sum of Squares")?[0];
    let searched = Nls::new()
        .fit(&formula, &data)
        .map_or(0.0, |fit| digits(fit.residual_variation().squares, squares));
    Ok(([run(0)?, run(1)?], searched))
}

fn score_anova(text: &str) -> Result<f64> {
    let data = data(text, |place| if place == 0 { "group" } else { "y" }.to_owned())?;
    let fit = Ols::new().fit("y ~ factor(group)", &data)?;
    Ok(digits(fit.f_test().statistic, *certified(text, "Between")?.last().context("no F")?))
}
