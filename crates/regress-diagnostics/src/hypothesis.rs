//! Functions of the coefficients: their estimates, their joint test and their confidence region.

use regress_formula::Quantity;
use regress_inference::report::{Report, ResultTable, Section, Statistic, Style};
use regress_inference::{Estimates, Level, Test};
use regress_models::{AnyFit, Error, Shrunk};

/// Some functions of a fit's coefficients. An equality stands for the difference of its sides.
#[derive(Clone, Debug)]
pub struct Hypothesis {
    estimates: Estimates,
    report: Report,
}

impl Hypothesis {
    pub(crate) fn new(fit: &AnyFit, text: &str) -> Result<Self, Error> {
        /// No more than a model may have coefficients.
        const MOST_QUANTITIES: usize = regress_formula::MOST_COLUMNS;
        let own = fit.estimates();
        if let AnyFit::Shrunk(_) = fit {
            return Err(Shrunk::NO_INFERENCE);
        }
        let quantities = Quantity::list(text, own.names(), own.values())?;
        if quantities.len() > MOST_QUANTITIES {
            return Err(Error::Unsupported("a hypothesis may have 5,000 parts"));
        }
        for &(place, _) in quantities.iter().flat_map(|quantity| &quantity.slopes) {
            own.get(&own.names()[place])?;
        }
        if !quantities.iter().all(|quantity| {
            (quantity.value + quantity.slopes.iter().map(|(_, slope)| slope).sum::<f64>())
                .is_finite()
        }) {
            return Err(Error::Unsupported(
                "an expression or its derivative is not finite at the estimates",
            ));
        }
        let estimates = own.derived(
            quantities
                .iter()
                .map(|quantity| (quantity.label.clone(), quantity.value, &quantity.slopes[..])),
        );
        Ok(Self { estimates, report: crate::report_on(fit, "Wald test") })
    }

    /// The estimate of each function, with its standard error by the delta method.
    pub fn estimates(&self) -> &Estimates {
        &self.estimates
    }

    /// Wald's test that all are zero. It is undefined if one follows from the others.
    pub fn test(&self) -> Test {
        self.test_at(&vec![0.0; self.estimates.names().len()])
    }

    /// The same for other values. They are in the joint confidence region of a level if the p-value
    /// is above 1 less that level. It is undefined unless there is a value for each function.
    pub fn test_at(&self, values: &[f64]) -> Test {
        let units: Vec<_> = (0..self.estimates.names().len()).map(|place| [(place, 1.0)]).collect();
        let value = |place: usize| {
            if values.len() == units.len() {
                self.estimates.values()[place] - values[place]
            } else {
                f64::NAN
            }
        };
        let scores = self
            .estimates
            .derived(units.iter().map(|unit| (String::new(), value(unit[0].0), &unit[..])))
            .standardized();
        self.estimates
            .joint_test(scores.iter().map(|score| score * score).sum(), units.len() as f64)
    }

    /// So many points around the joint confidence region of a pair, from and back to the one where
    /// the first function is greatest.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] unless there are two functions.
    pub fn ellipse(&self, level: Level, points: usize) -> Result<Vec<[f64; 2]>, Error> {
        let (&[x, y], &[x_error, y_error]) = (self.estimates.values(), self.estimates.std_errors())
        else {
            return Err(Error::Unsupported(
                "an ellipse is the region of two quantities\n  help: list them, as in \"a, b\"",
            ));
        };
        let (radius, correlation) = (
            self.estimates.simultaneous_critical_value(level, 2),
            self.estimates.covariance()[0][1] / x_error / y_error,
        );
        let point = |step: usize| {
            let angle = std::f64::consts::TAU * step as f64 / (points.max(2) - 1) as f64;
            [
                x + radius * x_error * angle.cos(),
                y + radius * y_error * (angle - correlation.clamp(-1.0, 1.0).acos()).cos(),
            ]
        };
        Ok((0..points).map(point).collect())
    }

    /// The same as a table of results, with a point every five degrees.
    ///
    /// # Errors
    ///
    /// Those of [`Self::ellipse`].
    pub fn ellipse_table(&self, level: Level) -> Result<ResultTable, Error> {
        let points = self.ellipse(level, 73)?;
        let axes = self.estimates.names().iter().enumerate();
        Ok(axes.fold(
            ResultTable::new("ellipse", format!("The {level} confidence ellipse")),
            |table, (axis, name)| {
                table.numbers(name, name, Style::Estimate, points.iter().map(|point| point[axis]))
            },
        ))
    }

    /// The results, for any output format, with intervals at a level.
    pub fn report(&self, level: Level) -> Report {
        let (mut report, test, count) =
            (self.report.clone(), self.test(), self.estimates.names().len());
        let ([df, residual_df], critical) =
            (test.df(), self.estimates.simultaneous_critical_value(level, count));
        let joint = || self.estimates.iter().map(|quantity| quantity.within(critical));
        let headings = if count > 1 { ["Joint lower", "Joint upper"] } else { [""; 2] };
        let table = (self.estimates.table(level).renamed("estimates", "Estimates"))
            .numbers(
                "joint_lower",
                headings[0],
                Style::Estimate,
                joint().map(|interval| interval.lower),
            )
            .numbers(
                "joint_upper",
                headings[1],
                Style::Estimate,
                joint().map(|interval| interval.upper),
            );
        let label = if residual_df.is_nan() {
            format!("χ² on {df} df")
        } else {
            format!("F on {df} and {residual_df} df")
        };
        report.sections.extend([
            Section::Table(table),
            Section::Statistics(vec![
                Statistic::new("statistic", label, Style::Statistic, test.statistic),
                Statistic::new(
                    "p_value",
                    "p against all being zero",
                    Style::PValue,
                    test.p_value(),
                ),
                Statistic::new("df", "", Style::Count, df),
                Statistic::new("residual_df", "", Style::Count, residual_df),
            ]),
        ]);
        report.notes.extend((count > 1).then(|| format!("The joint intervals hold all at once with a probability of at least {level} (Scheffé).")));
        report.notes.extend(test.statistic.is_nan().then(|| "There is no joint test, because a quantity has no variance beyond that of the others.".to_owned()));
        report
    }
}
