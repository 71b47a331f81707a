//! A function of some parameters and columns, such as `a * exp(-k * x)`, with its exact derivatives.
//!
//! Whatever the parameters do not enter, such as `log(x)` or `group == "b"`, is a column of the
//! design and is encoded like any other. The rest is a list of steps, each after its operands.

mod evaluate;
mod guess;

use std::ops::Range;

pub use evaluate::{Fault, Workspace};

use crate::plan::Function;

/// The most parameters that a curve may have.
pub const MOST_PARAMETERS: usize = 100;

/// The right-hand side of a formula that is read as [a curve](crate::Role::Curve).
#[derive(Clone, Debug, Default)]
pub struct Curve {
    pub(crate) formula: String,
    pub(crate) parameters: Vec<String>,
    /// The label of each column.
    pub(crate) columns: Vec<String>,
    /// A tree whose root is the last: no step is the operand of two.
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) operation: Operation,
    pub(crate) operands: Vec<usize>,
    /// Whether it differs between rows.
    pub(crate) varies: bool,
    pub(crate) span: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Constant(f64),
    Column(usize),
    Parameter(usize),
    Negate,
    Plus,
    Minus,
    Times,
    Over,
    Call(&'static Function),
}

impl Curve {
    /// The names of the parameters.
    pub fn parameters(&self) -> &[String] {
        &self.parameters
    }

    /// Whether the curve has a derivative in its parameters wherever it is defined. `pmin(x, c)` has
    /// none where c equals some x.
    pub fn is_smooth(&self) -> bool {
        self.steps.iter().all(|step| match step.operation {
            Operation::Call(function) => function.is_smooth(),
            _ => true,
        })
    }

    /// As many of some parameters as the curve is linear in together, once the others are given.
    pub fn linear_among(&self, candidates: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut linear = Vec::new();
        for candidate in candidates {
            linear.push(candidate);
            if !self.is_linear_in(&linear) {
                linear.pop();
            }
        }
        linear
    }

    fn is_linear_in(&self, parameters: &[usize]) -> bool {
        let mut depends: Vec<bool> = Vec::with_capacity(self.steps.len());
        self.steps.iter().all(|step| {
            let own: Vec<bool> = step.operands.iter().map(|&operand| depends[operand]).collect();
            depends.push(match step.operation {
                Operation::Parameter(place) => parameters.contains(&place),
                _ => own.contains(&true),
            });
            match step.operation {
                Operation::Times => !(own[0] && own[1]),
                Operation::Over => !own[1],
                Operation::Call(function) if function.name == "ifelse" => !own[0],
                Operation::Call(_) => !own.contains(&true),
                _ => true,
            }
        })
    }

    /// Whether this is a special case of another curve: whether the two agree, at arbitrary values,
    /// once each of the other's further parameters is 0, 1 or one of this one's. Each curve comes with
    /// the values of its parameters that are fixed.
    pub fn is_nested_in(&self, own: &[Option<f64>], other: &Self, theirs: &[Option<f64>]) -> bool {
        /// Enough for five further parameters beside three, and about ten milliseconds.
        const MOST_CASES: usize = 10_000;
        const ROWS: usize = 4;
        /// Two ways to write one function differ by their rounding.
        const ROUNDING: f64 = 1e-12;

        // Multiples of the golden ratio stand in no simple relation to one another.
        let mut arbitrary = (1..).map(|place| 0.5 + (f64::from(place) * 0.618_033_988_75).fract());
        let point: Vec<f64> =
            own.iter().zip(&mut arbitrary).map(|(fixed, any)| fixed.unwrap_or(any)).collect();
        let labels: Vec<&String> = self.columns.iter().chain(&other.columns).collect();
        let data: Vec<f64> = arbitrary.take(ROWS * labels.len()).collect();
        let (mut workspace, mut results) = (Workspace::default(), Vec::new());
        let mut values = |curve: &Self, point: &[f64]| {
            let column = |label| {
                &data[ROWS * labels.iter().position(|&known| known == label).unwrap_or(0)..][..ROWS]
            };
            let columns: Vec<_> = curve.columns.iter().map(column).collect();
            curve.evaluate(point, (&columns, ROWS), &mut workspace, &mut results);
            results[point.len()].clone()
        };
        let expected = values(self, &point);

        let choices = other.parameters.iter().zip(theirs).map(|(name, fixed)| {
            match (fixed, self.parameters.iter().position(|own| own == name)) {
                (Some(value), _) => vec![*value],
                (None, Some(place)) => vec![point[place]],
                (None, None) => [0.0, 1.0].into_iter().chain(point.iter().copied()).collect(),
            }
        });
        let choices: Vec<Vec<f64>> = choices.collect();
        let cases = choices.iter().fold(1, |cases, own| (cases * own.len()).min(MOST_CASES));
        (0..cases).any(|mut case| {
            let choose = |own: &Vec<f64>| {
                let chosen = own[case % own.len()];
                case /= own.len();
                chosen
            };
            let found = values(other, &choices.iter().map(choose).collect::<Vec<_>>());
            found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < ROUNDING * b.abs())
        })
    }
}
