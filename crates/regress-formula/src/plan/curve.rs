//! Compiling a right-hand side that is a curve: arithmetic on columns and parameters.

use std::ops::Range;

use super::compiler::Compiler;
use super::{Shape, Summary, Variable};
use crate::curve::{Curve, MOST_PARAMETERS, Operation, Step};
use crate::error::{list, suggest};
use crate::syntax::{Expr, Form, Operator};
use crate::{Error, Formula, find_column};

/// Each takes 2 kB on each thread.
const MOST_STEPS: usize = 2_000;

struct Builder<'a, 'b> {
    compiler: &'a mut Compiler<'b>,
    curve: Curve,
    variables: Vec<Variable>,
}

impl Compiler<'_> {
    /// The curve, and a variable for each of its columns.
    pub(super) fn curve(&mut self, formula: &Formula) -> Result<(Curve, Vec<Variable>), Error> {
        let (parameters, whole) = (self.parameters(formula)?, &formula.predictors);
        let curve = Curve { formula: formula.text.clone(), parameters, ..Curve::default() };
        let mut builder = Builder { compiler: self, curve, variables: Vec::new() };
        builder.add(whole)?;
        let Builder { curve, variables, .. } = builder;
        if variables.is_empty() && curve.parameters.len() > 1 {
            let columns = self.columns().iter().map(String::as_str);
            let longest = curve.parameters.iter().max_by_key(|name| name.len());
            let help = suggest(longest.map_or("", String::as_str), columns, "columns");
            return Err(self.invalid(&whole.span, "the curve uses no column of the data", help));
        }
        Ok((curve, variables))
    }

    /// The names that are declared as parameters or are not columns, in the order of their
    /// declaration if all have one, and else of their first use.
    fn parameters(&self, formula: &Formula) -> Result<Vec<String>, Error> {
        let (declared, span) = (&formula.interpretation.parameters, &formula.predictors.span);
        let (mut names, mut seen) = (Vec::new(), foldhash::HashSet::default());
        formula
            .predictors
            .for_each_name(&mut |name| names.extend(seen.insert(name).then_some(name)));
        if let Some(unused) = declared.iter().find(|name| !seen.contains(name.as_str())) {
            let help = suggest(unused, names.iter().copied(), "names in it");
            return Err(self.invalid(span, format!("the curve has no parameter `{unused}`"), help));
        }
        formula
            .response
            .iter()
            .for_each(|response| response.for_each_name(&mut |name| seen.extend([name])));

        let is_declared = |name: &str| declared.iter().any(|own| own == name);
        let has_predictor = names.iter().any(|name| self.has_column(name) && !is_declared(name));
        names.retain(|&name| is_declared(name) || !self.has_column(name) && name != "pi");
        // A column's name in another case could as well be a parameter, unless the curve needs it.
        let column_like = |place: usize| {
            let name = names[place];
            let column = &self.columns()[find_column(self.columns(), name).ok()?];
            (!is_declared(name) && !seen.contains(column.as_str())).then_some((name, column))
        };
        match (0..names.len().min(MOST_PARAMETERS + 2)).filter_map(column_like).collect::<Vec<_>>()
            [..]
        {
            [] => {}
            [(only, _)] if !has_predictor => names.retain(|&name| name != only),
            [(name, column), ..] => {
                let problem = format!("`{name}` could be a parameter, or the column `{column}`");
                let help = "spell a column as the data do, or give the parameter a start";
                return Err(self.invalid(span, problem, help));
            }
        }
        match names.len() {
            0 => Err(self.invalid(
                span,
                "the curve has no parameter",
                format!(
                    "write it out, as in a * exp(-k * x), with names that are not columns: {}",
                    list(self.columns().iter().map(|name| format!("`{name}`")))
                ),
            )),
            count if count > MOST_PARAMETERS => {
                let problem = format!("the curve has more than {MOST_PARAMETERS} parameters");
                Err(self.invalid(span, problem, "use fewer"))
            }
            count => {
                if names.iter().filter(|name| is_declared(name)).count() == count {
                    names.sort_by_key(|name| declared.iter().position(|own| own == name));
                }
                Ok(names.into_iter().map(str::to_owned).collect())
            }
        }
    }
}

impl Builder<'_, '_> {
    fn parameter(&self, name: &str) -> Option<usize> {
        self.curve.parameters.iter().position(|own| own == name)
    }

    /// Adds the steps of an expression, and returns the place of the last.
    fn add(&mut self, expr: &Expr) -> Result<usize, Error> {
        let (mut has_parameter, mut has_column) = (false, false);
        expr.for_each_name(&mut |name| match self.parameter(name) {
            Some(_) => has_parameter = true,
            None => has_column |= name != "pi" || self.compiler.has_column(name),
        });
        let (operation, operands) = match (&expr.form, expr.literal()) {
            (_, Some(value)) => (Operation::Constant(value), Vec::new()),
            (Form::Group(inner) | Form::Unary(Operator::Plus, inner), _) => return self.add(inner),
            _ if has_column && !has_parameter => (self.column(expr)?, Vec::new()),
            (Form::Name(name), _) => {
                let pi = Operation::Constant(std::f64::consts::PI);
                (self.parameter(name).map_or(pi, Operation::Parameter), Vec::new())
            }
            (Form::Unary(Operator::Minus, inner), _) => (Operation::Negate, vec![self.add(inner)?]),
            (Form::Unary(operator, inner), _) => (
                Operation::Call(self.compiler.operator(expr, *operator, 1)?),
                vec![self.add(inner)?],
            ),
            (Form::Chain(first, rest), _) => {
                return rest.iter().try_fold(self.add(first)?, |left, (operator, right)| {
                    let operation = match operator {
                        Operator::Plus => Operation::Plus,
                        Operator::Minus => Operation::Minus,
                        Operator::Times => Operation::Times,
                        Operator::Over => Operation::Over,
                        _ => Operation::Call(self.compiler.operator(expr, *operator, 2)?),
                    };
                    let operands = vec![left, self.add(right)?];
                    self.push(operation, operands, expr.span.start..right.span.end)
                });
            }
            (Form::Call(name, arguments), _) if name == "I" => {
                return self.add(self.compiler.arguments(expr, arguments, ["x"], [])?.0[0]);
            }
            (Form::Call(name, _), _) if name == "scale" || Summary::named(name).is_some() => {
                let problem = format!("`{name}` summarizes columns, and cannot take a parameter");
                let help = "the lesser or the greater of two values in each row is pmin or pmax";
                return Err(self.compiler.invalid(&expr.span, problem, help));
            }
            (Form::Call(name, arguments), _) => {
                let (function, values) = self.compiler.function(expr, name, arguments)?;
                let operands = values.into_iter().map(|value| self.add(value));
                (Operation::Call(function), operands.collect::<Result<_, _>>()?)
            }
            _ => (self.column(expr)?, Vec::new()),
        };
        self.push(operation, operands, expr.span.clone())
    }

    fn column(&mut self, expr: &Expr) -> Result<Operation, Error> {
        let value = self.compiler.expression(expr)?;
        let known = self.curve.columns.iter().position(|label| *label == value.label);
        Ok(Operation::Column(known.unwrap_or_else(|| {
            self.curve.columns.push(value.label.clone());
            self.variables.push(Variable { value, shape: Shape::Number });
            self.variables.len() - 1
        })))
    }

    fn push(
        &mut self,
        operation: Operation,
        operands: Vec<usize>,
        span: Range<usize>,
    ) -> Result<usize, Error> {
        let steps = &mut self.curve.steps;
        if steps.len() == MOST_STEPS {
            let problem = format!("the curve has more than {MOST_STEPS} operations and operands");
            return Err(self.compiler.invalid(&span, problem, "write it more simply"));
        }
        let varies = matches!(operation, Operation::Column(_))
            || operands.iter().any(|&operand| steps[operand].varies);
        steps.push(Step { operation, operands, varies, span });
        Ok(steps.len() - 1)
    }
}
