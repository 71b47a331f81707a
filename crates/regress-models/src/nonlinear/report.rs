//! The summary of a nonlinear fit.

use regress_inference::report::Report;

use super::{Nonlinear, Search};
use crate::{Fit, curved};

pub(super) fn describe(fit: &Fit<Nonlinear>, report: &mut Report) {
    report.title = format!("Nonlinear regression: {}", fit.formula());
    // The sums of squares of a curve do not add up to the total, so R² would mislead.
    report.sections.push(curved::statistics(fit, f64::NAN, Vec::new()));
    report.notes.push(fit.error_note(&format!(
        "Standard errors are from the curve's derivatives, and t tests and intervals are Wald's, on {} df.",
        fit.residual_variation().df
    )));
    let fixed = fit.parameters.parameters.iter().filter(|parameter| parameter.fixed().is_some());
    let fixed: Vec<_> = fixed.map(|parameter| parameter.name.as_str()).collect();
    if !fixed.is_empty() {
        report.notes.push(format!("Fixed, and not estimated: {}.", fixed.join(", ")));
    }
    report.notes.extend(fit.search().filter(|search| search.guesses > 1).map(|search| {
        let Search { seed, rows, guesses, descents, agreeing } = search;
        let sample = if *rows < fit.sample.rows_used() { format!(" on a sample of {rows} rows") } else { String::new() };
        format!(
            "Starting values were searched for{sample}, with the seed {seed}: {agreeing} of the descents from the best {descents} of {guesses} guesses reached this minimum, and none a lower one."
        )
    }));
}
