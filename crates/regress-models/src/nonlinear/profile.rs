//! Intervals from the profile of the sum of squares.

use regress_data::Source;
use regress_inference::report::ResultTable;
use regress_inference::{Interval, Level};

use super::Nonlinear;
use super::descent::{Point, Problem};
use super::estimate::{Fitting, STEPS};
use super::rows::Rows;
use crate::solver::profile_end;
use crate::summary::profile_table;
use crate::{Error, Fit};

impl Fit<Nonlinear> {
    /// For each parameter, the values at which the sum of squares, minimized over the others, is
    /// within t²s² of its least (Bates and Watts, 1988). They follow the curve, as Wald's do not. An
    /// end stops at a bound, and is NaN where the data set no limit.
    ///
    /// # Errors
    ///
    /// [`Error::DifferentRows`], [`Error::Inference`] for a level outside 0 to 1, and
    /// [`Error::Unsupported`] under a robust covariance.
    pub fn profile_intervals(
        &self,
        data: &impl Source,
        level: f64,
    ) -> Result<Vec<Interval>, Error> {
        if self.covariance().is_some() {
            return Err(Error::Unsupported(
                "profile intervals assume independent errors of constant variance, which a robust covariance does not\n  help: use the bootstrap",
            ));
        }
        let critical = Level::new(level)?.critical_value(self.estimates().distribution());
        let (rise, rows) = ((critical * self.sigma()).powi(2), Rows::read(&self.design, data)?);
        self.sample.check_same_rows(&self.design, &rows.tally)?;
        let own = &self.parameters;
        let (root, sigma) = (own.tangent.basis.inverse_root(), self.sigma());
        Fitting::new(self.function()?, &own.parameters, &rows).on_all(|problem| {
            let best = problem.at(own.point())?.ok_or(Error::DifferentRows)?;
            let interval = |parameter: usize| {
                let (value, own) = (best.values[parameter], &root[parameter]);
                let products =
                    root.iter().map(|other| other.iter().zip(own).map(|(a, b)| a * b).sum());
                let ridge: Vec<f64> = products.collect();
                if ridge[parameter] == 0.0 || sigma == 0.0 || sigma.is_nan() {
                    return Ok(Interval::around(value, 0.0 * sigma));
                }
                let end = |side| end(problem, &best, (parameter, side), ridge.clone(), rise);
                Ok(Interval { lower: end(-1.0)?, upper: end(1.0)? })
            };
            (0..root.len()).map(interval).collect()
        })
    }

    /// The same as a table of results.
    ///
    /// # Errors
    ///
    /// Those of [`Self::profile_intervals`].
    pub fn profile_table(&self, data: &impl Source, level: Level) -> Result<ResultTable, Error> {
        Ok(profile_table(
            self.coefficients(),
            level,
            self.profile_intervals(data, level.fraction())?,
        ))
    }
}

/// Walks to one side. The other parameters start on the line through the last two points, which at
/// first is the `ridge` of the linear model.
fn end(
    problem: Problem<'_>,
    best: &Point,
    (parameter, side): (usize, f64),
    mut ridge: Vec<f64>,
    rise: f64,
) -> Result<f64, Error> {
    let (centre, own) = (best.values[parameter], problem.limits[parameter]);
    let (bound, mut last) = (if side < 0.0 { own.lower } else { own.upper }, best.values.clone());
    let first = (rise * ridge[parameter]).sqrt();
    let distance = profile_end([first, (bound - centre).abs()], rise.sqrt(), |distance| {
        let (value, mut limits) =
            ((centre + side * distance).clamp(own.lower, own.upper), problem.limits.to_vec());
        limits[parameter] = Interval::around(value, 0.0);
        let held = Problem { limits: &limits, ..problem };
        let stride = (value - last[parameter]) / ridge[parameter];
        let start = last.iter().zip(&ridge).map(|(last, ridge)| last + stride * ridge);
        let Some(start) = held.at(held.clamped(start.collect()))? else { return Ok(None) };
        let outcome = held.descend(start, [STEPS[0] / 4, STEPS[1] / 10])?;
        if !outcome.has_converged {
            return Ok(None);
        }
        if stride != 0.0 {
            ridge = outcome.at.values.iter().zip(&last).map(|(new, last)| new - last).collect();
        }
        let root = (outcome.at.squares() - best.squares()).max(0.0).sqrt();
        let slope = -side * outcome.at.gradient()[parameter];
        last = outcome.at.values;
        Ok(Some([root, slope]))
    })?;
    Ok((centre + side * distance).clamp(own.lower, own.upper))
}
