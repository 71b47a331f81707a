//! How much each transform magnifies the rounding of its inputs.

use regress_linalg::{Pass, Precision, Values};

use super::{Lessons, pass_sizes};
use crate::Error;
use crate::plan::{Node, Shape};
use crate::rows::{Evaluator, Frame, Mode, Scan};

/// Why the pass ended: it is stopped as soon as it has seen a complete row.
enum Stop {
    Measured(Vec<f64>),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// For each variable, the relative change in it over the relative change in the data that caused
/// it. `scale` of a minute of timestamps has a growth of 10⁸.
pub(super) fn growths(scan: &Scan<'_>, lessons: &Lessons) -> Result<Vec<f64>, Error> {
    let stopped = scan.fold(
        pass_sizes(scan.plan),
        || (),
        |(), frames| {
            while let Some(frame) = frames.next()? {
                if frame.rows > 0 {
                    return Err(Stop::Measured(measure(&frame, lessons)?));
                }
            }
            Ok(())
        },
        Ok,
    );
    match stopped {
        Err(Stop::Measured(growths)) => Ok(growths),
        Err(Stop::Failed(error)) => Err(error),
        Ok(_) => Ok(Vec::new()),
    }
}

fn measure(frame: &Frame<'_>, lessons: &Lessons) -> Result<Vec<f64>, Error> {
    /// The column is then all rounding, and more growth says no more.
    const MOST_GROWTH: f64 = 1e17;
    let size = |values: &Values<'_>| values.rounded().iter().map(|value| value.abs()).sum::<f64>();
    let evaluator = |perturbed| Evaluator {
        frame,
        statistics: &lessons.statistics,
        mode: Mode { perturbed, ..Precision::Extended.into() },
    };
    let growths = frame.scan.plan.variables.iter().map(|variable| {
        let degree = match (&variable.shape, &variable.value.node) {
            (Shape::Factor(_), _) | (Shape::Number, Node::Input(_)) => return Ok(1.0),
            (Shape::Polynomial { powers, .. }, _) => powers.last().copied().unwrap_or(1),
            (Shape::Number, _) => 1,
        };
        let (plain, moved) =
            (evaluator(false).finite(&variable.value)?, evaluator(true).finite(&variable.value)?);
        let growth =
            size(&moved.minus(&plain, Precision::Extended)) / size(&plain) / Pass::ROUNDING;
        Ok(if growth > 1.0 { growth.min(MOST_GROWTH) } else { 1.0 } * f64::from(degree))
    });
    growths.collect()
}
