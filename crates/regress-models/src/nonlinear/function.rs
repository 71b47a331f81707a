//! The curve of a nonlinear fit: an expression, or a closure whose derivatives are differences.

use std::fmt;
use std::sync::Arc;

use regress_formula::{Curve, DesignSpec, Fault, Workspace};
use serde::{Serialize, Serializer};

use crate::Error;

#[derive(Clone)]
pub(super) struct Closure {
    pub(super) parameters: usize,
    at_row: Arc<AtRow>,
}

type AtRow = dyn Fn(&[f64], &[f64]) -> f64 + Send + Sync;

#[derive(Clone, Copy)]
pub(super) enum Function<'a> {
    Expression(&'a Curve),
    Closure(&'a Closure),
}

impl<'a> Function<'a> {
    pub(super) fn new(design: &'a DesignSpec, closure: Option<&'a Closure>) -> Result<Self, Error> {
        match (design.curve(), closure) {
            (Some(curve), None) => Ok(Self::Expression(curve)),
            (None, Some(_)) if design.has_offset() || design.factors().next().is_some() => {
                Err(Error::Unsupported(
                    "a closure takes numbers, so its formula can have no factor or offset\n  help: write as.numeric(group == \"b\") for a category",
                ))
            }
            (None, Some(closure)) => Ok(Self::Closure(closure)),
            _ => Err(Error::Uninterpreted),
        }
    }

    pub(super) fn curve(self) -> Option<&'a Curve> {
        if let Self::Expression(curve) = self { Some(curve) } else { None }
    }

    /// A share of a derivative that is well above its error.
    pub(super) fn accuracy(self) -> f64 {
        if self.curve().is_some() { 1e-11 } else { 1e-7 }
    }

    /// As [`Curve::evaluate`], with zeros for the derivatives in the parameters that are fixed.
    pub(super) fn evaluate(
        self,
        (point, fixed): (&[f64], &[Option<f64>]),
        (columns, rows): (&[&[f64]], usize),
        workspace: &mut Workspace,
        results: &mut Vec<Vec<f64>>,
    ) {
        match self {
            Self::Expression(curve) => {
                curve.evaluate(point, (columns, rows), workspace, results);
                let held = results.iter_mut().zip(fixed).filter(|(_, fixed)| fixed.is_some());
                held.for_each(|(slopes, _)| slopes.fill(0.0));
            }
            Self::Closure(closure) => {
                let by_row: Vec<f64> = (0..rows)
                    .flat_map(|row| columns.iter().map(move |column| column[row]))
                    .collect();
                let at = |point: &[f64]| {
                    let row = |row: usize| &by_row[row * columns.len()..][..columns.len()];
                    (0..rows).map(|place| (closure.at_row)(point, row(place))).collect::<Vec<_>>()
                };
                let values = at(point);
                let slopes = |(parameter, fixed): (usize, &Option<f64>)| match fixed {
                    Some(_) => vec![0.0; rows],
                    None => differences(at, point, parameter, &values),
                };
                *results = fixed.iter().enumerate().map(slopes).collect();
                results.push(values);
            }
        }
    }

    /// What keeps the curve from being evaluated at a row, where it gave a value that is not finite
    /// or such a derivative.
    pub(super) fn fault(self, point: &[f64], columns: &[&[f64]], row: usize, value: f64) -> Fault {
        self.curve().and_then(|curve| curve.fault(point, columns, row)).unwrap_or(Fault {
            expression: "the curve".to_owned(),
            problem: if value.is_finite() { "has no finite derivative" } else { "is not finite" },
        })
    }
}

/// The derivatives in one parameter, by central differences, or by one side where the other is
/// undefined. The parameter's own size need not be the scale on which the curve changes, as a peak
/// at a timestamp shows. So the step moves until neither rounding nor bending spoils the difference.
fn differences(
    at: impl Fn(&[f64]) -> Vec<f64>,
    point: &[f64],
    parameter: usize,
    values: &[f64],
) -> Vec<f64> {
    /// The cube root of the rounding, which balances the two.
    const STEP: f64 = 1.0 / (1 << 17) as f64;
    const FACTOR: f64 = 16.0;
    const MOST_CHANGES: usize = 16;

    let (centre, mut moved, mut slopes) = (point[parameter], point.to_vec(), Vec::new());
    let greatest = |values: &mut dyn Iterator<Item = f64>| values.map(f64::abs).fold(0.0, f64::max);
    let rounding = f64::EPSILON * greatest(&mut values.iter().copied());
    let (mut step, mut last_factor) = (STEP * if centre == 0.0 { 1.0 } else { centre.abs() }, None);
    for _ in 0..MOST_CHANGES {
        let [(high, above), (low, below)] = [centre + step, centre - step].map(|value| {
            moved[parameter] = value;
            (value, at(&moved))
        });
        let rows = || above.iter().zip(&below).zip(values);
        let slope = |((above, below), value): ((&f64, &f64), &f64)| match (
            above.is_finite(),
            below.is_finite(),
        ) {
            (true, false) => (above - value) / (high - centre),
            (false, true) => (value - below) / (centre - low),
            _ => (above - below) / (high - low),
        };
        slopes = rows().map(slope).collect();
        let change = greatest(&mut rows().map(|((above, below), _)| above - below));
        let bend =
            greatest(&mut rows().map(|((above, below), value)| (above - value) + (below - value)));
        let factor = if bend > FACTOR * (STEP * change).max(FACTOR * rounding) {
            FACTOR.recip()
        } else if change * STEP * STEP < rounding / FACTOR {
            FACTOR
        } else {
            break;
        };
        if last_factor.replace(factor).is_some_and(|last| last != factor) {
            break;
        }
        step *= factor;
    }
    slopes
}

impl Closure {
    pub(super) fn new<const N: usize>(
        function: impl Fn(&[f64; N], &[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let at_row = move |point: &[f64], row: &[f64]| {
            point.try_into().map_or(f64::NAN, |point| function(point, row))
        };
        Self { parameters: N, at_row: Arc::new(at_row) }
    }
}

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Closure").finish_non_exhaustive()
    }
}

impl Serialize for Closure {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom("a closure cannot be saved; write the curve in the formula"))
    }
}
