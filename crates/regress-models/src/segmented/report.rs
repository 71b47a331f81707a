//! What a segmented fit says about itself.

use regress_data::Kind;
use regress_inference::report::{Property, Report, ResultTable, Section, Statistic, Style};
use regress_inference::{Distribution, Estimates, Level, Likelihood};

use super::estimate::bic_by_breaks;
use super::{BreakTest, Piecewise};
use crate::{Fit, curved};

impl Fit<Piecewise> {
    /// The term that the breaks are in.
    pub fn along(&self) -> &str {
        &self.design.names()[self.parameters.bends.column]
    }

    /// The breaks, in rising order. They are also the last coefficients.
    pub fn breaks(&self) -> Vec<f64> {
        let bends = &self.parameters.bends;
        bends.breaks.iter().map(|at| bends.origin + at).collect()
    }

    /// The slope of each segment, from the left.
    pub fn slopes(&self) -> Estimates {
        let (bends, all) = (&self.parameters.bends, self.estimates());
        let places = [bends.column]
            .into_iter()
            .chain((self.design.names().len()..).take(bends.breaks.len()));
        let terms: Vec<(usize, f64)> = places.map(|place| (place, 1.0)).collect();
        all.derived((1..=terms.len()).map(|count| {
            let slope = terms[..count].iter().map(|&(place, _)| all.values()[place]).sum();
            (format!("slope{count}"), slope, &terms[..count])
        }))
    }

    /// The test that there is no break, against one. It assumes independent errors of constant
    /// variance, whatever the covariance of the fit.
    pub fn break_test(&self) -> BreakTest {
        let Piecewise { squares, solution, bends, path_length, .. } = &self.parameters;
        let df = self.sample.observations - (solution.basis().rank() + 1) as f64
            + bends.breaks.len() as f64;
        let share = squares.get(1).map_or(f64::NAN, |bent| (bent / squares[0]).min(1.0));
        let statistic = df * (1.0 - share) / share;
        let crossings = path_length / std::f64::consts::PI * share.powf((df - 1.0) / 2.0);
        let bound = Distribution::F { df1: 1.0, df2: df }.upper_tail(statistic) + crossings;
        BreakTest { statistic, p_value: if bound > 1.0 { 1.0 } else { bound } }
    }

    /// The share of the total sum of squares that the model explains, as in a linear fit.
    pub fn r_squared(&self) -> f64 {
        let explained: f64 = self.parameters.solution.sequential_squares().iter().sum();
        explained / (explained + self.residual_variation().squares)
    }

    /// BIC with no break, with one, and so on as far as was searched.
    pub fn bic_by_breaks(&self) -> Vec<f64> {
        let own = &self.parameters;
        let parameters = own.solution.basis().rank() + 1 - own.bends.breaks.len();
        bic_by_breaks(
            &own.squares,
            Likelihood { parameters, ..self.likelihood() },
            own.tangent.log_weights,
        )
    }
}

pub(super) fn describe(fit: &Fit<Piecewise>, level: Level, report: &mut Report) {
    let (along, breaks, test) = (fit.along(), fit.breaks(), fit.break_test());
    report.title = format!("Segmented regression: {}", fit.formula());
    report.properties.push(("along", Property::Text(along.to_owned())));
    let slopes = fit.slopes().table(level);
    report.sections.push(Section::Table(
        slopes.renamed("slopes", format!("Slopes in {along}, from the left")),
    ));
    let own = vec![
        Statistic::new("breaks", "Breaks", Style::Count, breaks.len() as f64),
        Statistic::new(
            "break_statistic",
            "Greatest F of a break",
            Style::Statistic,
            test.statistic,
        ),
        Statistic::new("break_p_value", "p against no break", Style::PValue, test.p_value),
    ];
    report.sections.push(curved::statistics(fit, fit.r_squared(), own));
    if fit.parameters.was_chosen {
        let squares = &fit.parameters.squares;
        let table = ResultTable::new("selection", "The number of breaks, chosen by BIC")
            .numbers("breaks", "Breaks", Style::Count, (0..squares.len()).map(|count| count as f64))
            .numbers(
                "residual_squares",
                "Residual sum of squares",
                Style::Estimate,
                squares.iter().copied(),
            )
            .numbers("bic", "BIC", Style::Estimate, fit.bic_by_breaks());
        report.sections.push(Section::Table(table));
    }

    if !breaks.is_empty() {
        report.notes.push(format!(
            "psi is a break in {along}, and U the change in slope there. A t test of U is not valid; the test against no break allows for the search, and assumes a constant variance."
        ));
    }
    let kind =
        fit.design.numeric_predictors().find(|(name, _)| regress_formula::quoted(name) == along);
    if let Some((_, kind @ (Kind::Date | Kind::Time))) = kind.filter(|_| !breaks.is_empty()) {
        let labels: Vec<_> = breaks.iter().map(|&at| kind.label(at)).collect();
        report.notes.push(format!("The slope changes at {}.", labels.join(", ")));
    }
    report.notes.push(fit.error_note(&format!(
        "Standard errors allow for the breaks being estimated, and t tests are on {} df.",
        fit.residual_variation().df
    )));
    report.notes.extend(fit.profile().map(|(own, _)| {
        let scaled = if own == level { String::new() } else { format!(", scaled from {own}") };
        format!("The intervals of the breaks are from the profile of the sum of squares{scaled}, and the others are Wald's.")
    }));
}
