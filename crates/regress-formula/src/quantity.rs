//! Arithmetic on named numbers, with its exact derivatives: the text of hypotheses.

use std::collections::BTreeMap;

use crate::Error;
use crate::error::{invalid, suggest};
use crate::plan::{Function, Output};
use crate::syntax::{Expr, Form, Operator, parse_equalities};

/// A function of some named numbers, at given values of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    /// How it was written. That of an equality is the difference of its sides.
    pub label: String,
    /// Its value.
    pub value: f64,
    /// The place of each name that it uses, with its derivative in that number.
    pub slopes: Vec<(usize, f64)>,
}

/// A value and its derivatives.
type Dual = (f64, BTreeMap<usize, f64>);

impl Quantity {
    /// Evaluates a list such as `a = b, c / d`. Each equality gives the difference of its sides.
    /// A name may be written as it is, whatever symbols it has, and the longest that fits is meant.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the place, if the text is not such a list or uses another name.
    pub fn list(text: &str, names: &[String], values: &[f64]) -> Result<Vec<Self>, Error> {
        let (scope, mut quantities) = (Scope { text, names, values }, Vec::new());
        let written = |side: &Expr| &text[side.span.clone()];
        for sides in parse_equalities(text, names)? {
            for (place, left) in sides.iter().enumerate().take(sides.len().max(2) - 1) {
                let (mut label, mut dual) = (written(left).to_owned(), scope.evaluate(left)?);
                if let Some(right) =
                    sides.get(place + 1).filter(|right| right.literal() != Some(0.0))
                {
                    let is_bare = !matches!(right.form, Form::Chain(..) | Form::Unary(..));
                    label += &if is_bare {
                        format!(" - {}", written(right))
                    } else {
                        format!(" - ({})", written(right))
                    };
                    dual = scope.combine(dual, Operator::Minus, right)?;
                }
                if dual.1.is_empty() {
                    return Err(invalid(
                        text,
                        &left.span,
                        "this names no coefficient",
                        "write a = 0, or a = b",
                    ));
                }
                quantities.push(Self {
                    label,
                    value: dual.0,
                    slopes: dual.1.into_iter().collect(),
                });
            }
        }
        Ok(quantities)
    }
}

struct Scope<'a> {
    text: &'a str,
    names: &'a [String],
    values: &'a [f64],
}

fn chained((_, mut slopes): Dual, value: f64, slope: f64) -> Dual {
    slopes.values_mut().for_each(|entry| *entry *= slope);
    (value, slopes)
}

impl Scope<'_> {
    fn evaluate(&self, expr: &Expr) -> Result<Dual, Error> {
        match &expr.form {
            Form::Number(value) => Ok((*value, BTreeMap::new())),
            Form::Name(name) => {
                match self.names.iter().zip(self.values).position(|(known, _)| known == name) {
                    Some(place) => Ok((self.values[place], [(place, 1.0)].into())),
                    None => Err(self.unknown(expr)),
                }
            }
            Form::Group(inner) | Form::Unary(Operator::Plus, inner) => self.evaluate(inner),
            Form::Unary(Operator::Minus, inner) => {
                self.combine(Dual::default(), Operator::Minus, inner)
            }
            Form::Chain(_, rest) if rest[0].0 == Operator::Colon => Err(self.unknown(expr)),
            Form::Chain(first, rest) => {
                rest.iter().try_fold(self.evaluate(first)?, |left, (operator, right)| {
                    self.combine(left, *operator, right)
                })
            }
            Form::Call(name, arguments) => match (Function::find(name, 1), &arguments[..]) {
                (Some(function), [argument]) if function.output == Output::Continuous => {
                    let inner = self.evaluate(&argument.value)?;
                    let (value, [slope, ..]) = function.with_slopes([inner.0; 3]);
                    Ok(chained(inner, value, slope))
                }
                _ => Err(self.unknown(expr)),
            },
            _ => Err(self.unknown(expr)),
        }
    }

    fn combine(&self, left: Dual, operator: Operator, operand: &Expr) -> Result<Dual, Error> {
        let (a, (b, right)) = (left.0, self.evaluate(operand)?);
        let [value, by_left, by_right] = match operator {
            Operator::Plus => [a + b, 1.0, 1.0],
            Operator::Minus => [a - b, 1.0, -1.0],
            Operator::Times => [a * b, b, a],
            Operator::Over => [a / b, b.recip(), -a / b / b],
            Operator::Power => [a.powf(b), b * a.powf(b - 1.0), a.powf(b) * a.ln()],
            _ => {
                return Err(invalid(
                    self.text,
                    &operand.span,
                    format!("`{}` cannot be used here", operator.symbol()),
                    "the operators are + - * / ^",
                ));
            }
        };
        let mut result = chained(left, value, by_left);
        right
            .into_iter()
            .for_each(|(place, slope)| *result.1.entry(place).or_default() += by_right * slope);
        Ok(result)
    }

    fn unknown(&self, expr: &Expr) -> Error {
        let written = &self.text[expr.span.clone()];
        let help = suggest(written, self.names.iter().map(String::as_str), "coefficients");
        invalid(self.text, &expr.span, format!("there is no coefficient `{written}`"), help)
    }
}
