//! Computing an expression over a frame.

use regress_data::{Kind, number_label};
use regress_linalg::{Pass, Precision, Values};

use super::{Cells, Frame};
use crate::Error;
use crate::plan::{Apply, Expression, Function, Node, Output, Step};

/// How to compute columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub(crate) precision: Precision,
    pub(crate) perturbed: bool,
    pub(crate) skips_terms: bool,
}

impl Mode {
    /// The same, for a pass that needs only responses, weights and offsets. Blocks have no columns.
    pub fn without_terms(self) -> Self {
        Self { skips_terms: true, ..self }
    }

    /// Whether rounded numbers are moved a little: see [`Pass::is_perturbed`].
    pub fn is_perturbed(self) -> bool {
        self.perturbed
    }
}

impl From<Precision> for Mode {
    fn from(precision: Precision) -> Self {
        Self { precision, perturbed: false, skips_terms: false }
    }
}

impl From<&Pass<'_>> for Mode {
    fn from(pass: &Pass<'_>) -> Self {
        Self { perturbed: pass.is_perturbed(), ..pass.precision().into() }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Evaluator<'a> {
    pub(crate) frame: &'a Frame<'a>,
    pub(crate) statistics: &'a [f64],
    pub(crate) mode: Mode,
}

impl<'a> Evaluator<'a> {
    /// The values of an expression, which must be finite.
    pub(crate) fn finite(&self, expression: &Expression) -> Result<Values<'a>, Error> {
        let values = self.values(&expression.node);
        if !matches!(expression.node, Node::Input(_)) {
            let survey = self.frame.survey(&expression.label, values.rounded());
            // A perturbation may step out of a function's domain, as it does for acos(1).
            if survey.is_err() && self.mode.perturbed {
                return self.unperturbed().finite(expression);
            }
            survey?;
        }
        Ok(values)
    }

    pub(crate) fn unperturbed(&self) -> Self {
        Self { mode: self.mode.precision.into(), ..*self }
    }

    /// Marks values as having been rounded to `f64`. Equal values move alike, as they round alike.
    pub(crate) fn rounded(&self, values: Values<'a>) -> Values<'a> {
        if !self.mode.perturbed {
            return values;
        }
        let perturb = |&value: &f64| {
            // Multiplicative hashing, with the golden ratio, for a sign and a size from 1 to 2.
            let hash = (value.to_bits() ^ value.to_bits() >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15)
                as i64;
            let uniform = hash as f64 / i64::MAX as f64;
            value + value * Pass::ROUNDING * (uniform + uniform.signum())
        };
        values.rounded().iter().map(perturb).collect::<Vec<_>>().into()
    }

    fn values(&self, node: &Node) -> Values<'a> {
        let (rows, precision) = (self.frame.rows, self.mode.precision);
        match node {
            Node::Constant(value) => vec![*value; rows].into(),
            Node::Statistic(place) => vec![self.statistics[*place]; rows].into(),
            Node::Input(input) if self.frame.scan.plan.inputs[*input].kind == Kind::Boolean => {
                self.frame.numbers(*input).into()
            }
            Node::Input(input) => self.rounded(self.frame.numbers(*input).into()),
            Node::HasLabel(input, label) => match &self.frame.cells[*input] {
                Cells::Labels { codes, names } => codes
                    .iter()
                    .map(|&code| f64::from(names[code as usize] == *label))
                    .collect::<Vec<_>>(),
                _ => self
                    .frame
                    .numbers(*input)
                    .iter()
                    .map(|&value| f64::from(number_label(value) == *label))
                    .collect(),
            }
            .into(),
            Node::Power(base, exponent) => self.values(base).power(*exponent, precision),
            Node::Call(function, arguments) => {
                let inner = self.for_arguments_of(function);
                self.apply(
                    function,
                    &arguments.iter().map(|argument| inner.values(argument)).collect::<Vec<_>>(),
                )
            }
            Node::Chain(first, steps) => {
                let function = steps.iter().find_map(|(step, _)| {
                    if let Step::Apply(function) = step { Some(function) } else { None }
                });
                let inner = function.map_or(*self, |function| self.for_arguments_of(function));
                steps.iter().fold(inner.values(first), |left, (step, operand)| {
                    let right = inner.values(operand);
                    match step {
                        Step::Plus => left.plus(&right, precision),
                        Step::Minus => left.minus(&right, precision),
                        Step::Times => left.times(&right, precision),
                        Step::Over => left.over(&right, precision),
                        Step::Apply(function) => self.apply(function, &[left, right]),
                    }
                })
            }
        }
    }

    /// A function that jumps must see the same arguments in every pass.
    fn for_arguments_of(&self, function: &Function) -> Self {
        if function.output == Output::Continuous {
            *self
        } else {
            Self { mode: Precision::Standard.into(), ..*self }
        }
    }

    fn apply(&self, function: &Function, arguments: &[Values<'_>]) -> Values<'a> {
        let argument = |place: usize| arguments[place].rounded().iter().copied();
        let values: Vec<f64> = match function.apply {
            Apply::One(apply) => argument(0).map(apply).collect(),
            Apply::Two(apply) => argument(0).zip(argument(1)).map(|(a, b)| apply(a, b)).collect(),
            Apply::Three(apply) => argument(0)
                .zip(argument(1))
                .zip(argument(2))
                .map(|((a, b), c)| apply(a, b, c))
                .collect(),
        };
        if function.output == Output::Boolean { values.into() } else { self.rounded(values.into()) }
    }
}
