//! Compiling the variables of terms: numbers, polynomials and factors.

use regress_data::{Kind, number_label};

use super::algebra::{Atom, Source};
use super::compiler::Compiler;
use super::{Expression, Factor, Node, Shape, Step, Summary, Variable};
use crate::Error;
use crate::syntax::{Argument, Expr, Form, Operator};

/// Functions that make a term, and cannot be used inside arithmetic.
pub(super) const VARIABLE_FUNCTIONS: [&str; 5] =
    ["poly", "factor", "as.factor", "relevel", "offset"];

pub(super) const FACTOR_FUNCTIONS: [&str; 3] = ["factor", "as.factor", "relevel"];

/// Even extended precision cannot tell this power from the lower ones.
const HIGHEST_POWER: f64 = 100.0;

impl Compiler<'_> {
    pub(super) fn variable(&mut self, atom: Atom<'_>) -> Result<Variable, Error> {
        let (node, shape) = match atom.source {
            Source::Column(name) => {
                let input = self.input(name, &atom.span)?;
                self.inputs[input].is_number |= self.inputs[input].kind.is_quantity();
                self.by_type(Node::Input(input))
            }
            Source::Call(call) => match &call.form {
                Form::Call(name, arguments) if name == "poly" => {
                    self.polynomial(call, arguments)?
                }
                Form::Call(name, _) if FACTOR_FUNCTIONS.contains(&name.as_str()) => {
                    let (node, factor) = self.factor(call)?;
                    (node, Shape::Factor(factor))
                }
                _ => {
                    let node = self.expression(call)?.node;
                    self.by_type(node)
                }
            },
        };
        Ok(Variable {
            value: Expression { label: atom.label.into_owned(), span: atom.span, node },
            shape,
        })
    }

    pub(super) fn kind(&self, node: &Node) -> Kind {
        match node {
            Node::Input(input) => self.inputs[*input].kind,
            _ if node.is_boolean(&self.inputs) => Kind::Boolean,
            _ => Kind::Number,
        }
    }

    /// Text and booleans are factors without being told.
    fn by_type(&self, node: Node) -> (Node, Shape) {
        match self.kind(&node) {
            kind if kind.is_quantity() => (node, Shape::Number),
            kind => (node, Shape::Factor(Factor::of(kind))),
        }
    }

    /// `factor(x, levels, ref)`, `relevel(x, ref)`, or the `x` inside one of them.
    fn factor(&mut self, expr: &Expr) -> Result<(Node, Factor), Error> {
        let (value, order, reference) = match &expr.form {
            Form::Call(name, arguments) if name == "factor" || name == "as.factor" => {
                let ([value], [order, reference]) =
                    self.arguments(expr, arguments, ["x"], ["levels", "ref"])?;
                (value, order, reference)
            }
            Form::Call(name, arguments) if name == "relevel" => {
                let ([value, reference], []) = self.arguments(expr, arguments, ["x", "ref"], [])?;
                (value, None, Some(reference))
            }
            form => {
                let node = if let Form::Name(name) = form {
                    let input = self.input(name, &expr.span)?;
                    self.inputs[input].is_declared_factor = true;
                    Node::Input(input)
                } else {
                    self.expression(expr)?.node
                };
                let factor = Factor::of(self.kind(&node));
                return Ok((node, factor));
            }
        };
        let (node, mut factor) = self.factor(value)?;
        if let Some(order) = order {
            (factor.order, factor.reference) = (Some(self.levels(order)?), None);
        }
        if let Some(reference) = reference {
            factor.reference = Some(self.level(reference)?);
        }
        Ok((node, factor))
    }

    fn levels(&self, expr: &Expr) -> Result<Vec<String>, Error> {
        if let Some(numbers) = whole_numbers(expr) {
            return Ok(numbers.into_iter().map(number_label).collect());
        }
        match &expr.form {
            Form::Call(name, items) if name == "c" => {
                items.iter().map(|item| self.level(&item.value)).collect()
            }
            _ => Err(self.invalid(
                &expr.span,
                "expected a list of levels here",
                "write levels = c(\"low\", \"high\")",
            )),
        }
    }

    fn level(&self, expr: &Expr) -> Result<String, Error> {
        match (&expr.form, expr.literal()) {
            (Form::Text(text), _) => Ok(text.clone()),
            (Form::Boolean(_), _) => Ok(expr.to_string()),
            (_, Some(number)) => Ok(number_label(number)),
            _ => Err(self.invalid(
                &expr.span,
                "expected a level here",
                format!("put it in quotes: \"{expr}\""),
            )),
        }
    }

    /// `poly(x, degree, raw)`, or `poly(x, powers = c(…), raw)`.
    fn polynomial(&mut self, call: &Expr, arguments: &[Argument]) -> Result<(Node, Shape), Error> {
        let ([value], [degree, raw, chosen]) =
            self.arguments(call, arguments, ["x"], ["degree", "raw", "powers"])?;
        let help = "write poly(x, 3) for a degree, or poly(x, powers = c(1, 3)) for chosen powers";
        let (given, powers) = match (degree, chosen) {
            (Some(degree), None) => (
                degree,
                degree
                    .literal()
                    .filter(|&degree| degree >= 1.0)
                    .and_then(|degree| range(1.0, degree)),
            ),
            (None, Some(chosen)) => (chosen, whole_numbers(chosen)),
            _ => {
                return Err(self.invalid(
                    &call.span,
                    "`poly` needs either a degree or powers",
                    help,
                ));
            }
        };
        let is_valid = |powers: &Vec<f64>| {
            powers.is_sorted_by(|a, b| a < b)
                && powers.first() >= Some(&1.0)
                && powers.last() <= Some(&HIGHEST_POWER)
        };
        let powers = powers.filter(is_valid).ok_or_else(|| {
            self.invalid(
                &given.span,
                format!("expected rising whole numbers from 1 to {HIGHEST_POWER} here"),
                help,
            )
        })?;
        let powers: Vec<i32> = powers.into_iter().map(|power| power as i32).collect();
        let orthogonal = match raw {
            Some(raw) => !raw.switch().ok_or_else(|| {
                self.invalid(&raw.span, "expected TRUE or FALSE here", "write raw = TRUE")
            })?,
            None => true,
        };

        let value = self.expression(value)?;
        // A shift changes the span of chosen powers, but not that of a whole polynomial.
        let steps = match (orthogonal, powers.last() == Some(&(powers.len() as i32))) {
            (false, _) => return Ok((value.node, Shape::Polynomial { powers, orthogonal })),
            (true, true) => vec![
                (Step::Minus, self.statistic(Summary::Mean, &value, false)),
                (Step::Over, self.statistic(Summary::StandardDeviation, &value, true)),
            ],
            (true, false) => {
                vec![(Step::Over, self.statistic(Summary::RootMeanSquare, &value, true))]
            }
        };
        Ok((Node::Chain(Box::new(value.node), steps), Shape::Polynomial { powers, orthogonal }))
    }
}

/// The whole numbers of `3`, `1:3` or `c(1, 3)`.
fn whole_numbers(expr: &Expr) -> Option<Vec<f64>> {
    match &expr.bare().form {
        Form::Call(name, items) if name == "c" => items
            .iter()
            .map(|item| item.value.literal().filter(|number| number.fract() == 0.0))
            .collect(),
        Form::Chain(first, rest) => match &rest[..] {
            [(Operator::Colon, last)] => range(first.literal()?, last.literal()?),
            _ => None,
        },
        _ => expr.literal().and_then(|number| range(number, number)),
    }
}

fn range(first: f64, last: f64) -> Option<Vec<f64>> {
    let is_valid = first.fract() == 0.0
        && last.fract() == 0.0
        && (0.0..super::MOST_COLUMNS as f64).contains(&(last - first));
    is_valid.then(|| (0..=(last - first) as usize).map(|step| first + step as f64).collect())
}
