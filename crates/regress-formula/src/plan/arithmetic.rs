//! Compiling the arithmetic inside `I()`, functions and the response.

use regress_data::Kind;

use super::compiler::Compiler;
use super::function::FUNCTIONS;
use super::variable::VARIABLE_FUNCTIONS;
use super::{Expression, Function, Node, Step, Summary};
use crate::Error;
use crate::error::suggest;
use crate::syntax::{Argument, Expr, Form, Operator, quoted};

/// Beyond this, all but numbers near 1 overflow, and `powf` serves.
const LARGEST_WHOLE_POWER: f64 = 1024.0;

impl Compiler<'_> {
    pub(super) fn expression(&mut self, expr: &Expr) -> Result<Expression, Error> {
        Ok(Expression { label: expr.to_string(), span: expr.span.clone(), node: self.node(expr)? })
    }

    fn node(&mut self, expr: &Expr) -> Result<Node, Error> {
        if let Some(value) = expr.literal() {
            return Ok(Node::Constant(value));
        }
        match &expr.form {
            Form::Boolean(value) => Ok(Node::Constant(f64::from(*value))),
            Form::Name(name) if name == "pi" && !self.has_column(name) => {
                Ok(Node::Constant(std::f64::consts::PI))
            }
            Form::Name(name) => {
                let input = self.input(name, &expr.span)?;
                if self.inputs[input].kind == Kind::Label {
                    let help = format!(
                        "to turn one category into 0 and 1, write {} == \"label\"",
                        quoted(name)
                    );
                    return Err(self.invalid(
                        &expr.span,
                        format!("column `{name}` holds text, but numbers are needed here"),
                        help,
                    ));
                }
                self.inputs[input].is_number = true;
                Ok(Node::Input(input))
            }
            Form::Group(inner) | Form::Unary(Operator::Plus, inner) => self.node(inner),
            Form::Unary(Operator::Minus, inner) => Ok(Node::Chain(
                Box::new(Node::Constant(0.0)),
                vec![(Step::Minus, self.node(inner)?)],
            )),
            Form::Unary(operator, inner) => {
                Ok(Node::Call(self.operator(expr, *operator, 1)?, vec![self.node(inner)?]))
            }
            Form::Chain(first, rest) => self.chain(expr, first, rest),
            Form::Call(name, arguments) => self.call(expr, name, arguments),
            Form::Number(_) | Form::Text(_) | Form::Dot => Err(self.invalid(
                &expr.span,
                "expected a number or a column here",
                "a name with spaces goes in backticks, not in quotes",
            )),
        }
    }

    pub(super) fn operator(
        &self,
        expr: &Expr,
        operator: Operator,
        operands: usize,
    ) -> Result<&'static Function, Error> {
        Function::find(operator.symbol(), operands).ok_or_else(|| {
            self.invalid(
                &expr.span,
                format!("`{}` combines terms, and cannot be used in arithmetic", operator.symbol()),
                "multiply with *",
            )
        })
    }

    fn chain(
        &mut self,
        whole: &Expr,
        first: &Expr,
        rest: &[(Operator, Expr)],
    ) -> Result<Node, Error> {
        match (rest, &first.bare().form) {
            ([(Operator::Power, exponent)], _) => {
                if let Some(power) = exponent
                    .literal()
                    .filter(|power| power.fract() == 0.0 && power.abs() <= LARGEST_WHOLE_POWER)
                {
                    return Ok(Node::Power(Box::new(self.node(first)?), power as i32));
                }
            }
            ([(operator, Expr { form: Form::Text(text), span })], Form::Name(name))
                if let input = self.input(name, &first.span)?
                    && let kind @ (Kind::Date | Kind::Time) = self.inputs[input].kind =>
            {
                let moment = kind.parse_iso(text).ok_or_else(|| {
                    let help = "write a date as \"2024-01-31\", and a time as \"14:30\"";
                    self.invalid(span, format!("expected a {} here", kind.name()), help)
                })?;
                let step = (self.step(whole, *operator)?, Node::Constant(moment));
                return Ok(Node::Chain(Box::new(self.node(first)?), vec![step]));
            }
            (
                [
                    (
                        operator @ (Operator::Equal | Operator::Unequal),
                        Expr { form: Form::Text(label), span },
                    ),
                ],
                Form::Name(name),
            ) => {
                let input = self.input(name, &first.span)?;
                if self.inputs[input].kind != Kind::Label {
                    return Err(self.invalid(
                        span,
                        format!("column `{name}` does not hold text"),
                        "remove the quotes",
                    ));
                }
                let test = Node::HasLabel(input, label.clone());
                return Ok(if *operator == Operator::Equal {
                    test
                } else {
                    Node::Call(self.operator(whole, Operator::Not, 1)?, vec![test])
                });
            }
            _ => {}
        }
        let first = self.node(first)?;
        let steps = rest
            .iter()
            .map(|(operator, operand)| Ok((self.step(whole, *operator)?, self.node(operand)?)));
        Ok(Node::Chain(Box::new(first), steps.collect::<Result<_, Error>>()?))
    }

    fn step(&self, whole: &Expr, operator: Operator) -> Result<Step, Error> {
        Ok(match operator {
            Operator::Plus => Step::Plus,
            Operator::Minus => Step::Minus,
            Operator::Times => Step::Times,
            Operator::Over => Step::Over,
            _ => Step::Apply(self.operator(whole, operator, 2)?),
        })
    }

    fn call(&mut self, call: &Expr, name: &str, arguments: &[Argument]) -> Result<Node, Error> {
        if let Some(summary) = Summary::named(name) {
            // Missing values are always left out, so `na.rm` has nothing to switch.
            let is_value = |argument: &&Argument| argument.name.as_deref() != Some("na.rm");
            let arguments: Vec<_> = arguments.iter().filter(is_value).cloned().collect();
            let ([value], []) = self.arguments(call, &arguments, ["x"], [])?;
            let argument = self.expression(value)?;
            return Ok(self.statistic(summary, &argument, false));
        }
        match name {
            "I" => self.node(self.arguments(call, arguments, ["x"], [])?.0[0]),
            "scale" => self.scale(call, arguments),
            _ => {
                let (function, values) = self.function(call, name, arguments)?;
                let values = values.into_iter().map(|value| self.node(value));
                Ok(Node::Call(function, values.collect::<Result<_, _>>()?))
            }
        }
    }

    /// The function that a call applies row by row, and its arguments in order.
    pub(super) fn function<'e>(
        &self,
        call: &Expr,
        name: &str,
        arguments: &'e [Argument],
    ) -> Result<(&'static Function, Vec<&'e Expr>), Error> {
        let values = match name {
            "log" | "round" => {
                let ([value], [second]) = self.arguments(
                    call,
                    arguments,
                    ["x"],
                    [if name == "log" { "base" } else { "digits" }],
                )?;
                [value].into_iter().chain(second).collect()
            }
            _ => match FUNCTIONS.iter().find(|function| function.name == name).map(Function::arity)
            {
                Some(1) => self.arguments(call, arguments, ["x"], [])?.0.to_vec(),
                Some(2) => self.arguments(call, arguments, ["x", "y"], [])?.0.to_vec(),
                Some(_) => self.arguments(call, arguments, ["test", "yes", "no"], [])?.0.to_vec(),
                None => Vec::new(),
            },
        };
        let function =
            Function::find(name, values.len()).ok_or_else(|| self.unknown_function(call, name))?;
        Ok((function, values))
    }

    fn unknown_function(&self, call: &Expr, name: &str) -> Error {
        if VARIABLE_FUNCTIONS.contains(&name) {
            return self.invalid(
                &call.span,
                format!("`{name}` does not give a number to compute with"),
                "use it as a term of its own",
            );
        }
        let named = FUNCTIONS
            .iter()
            .map(|function| function.name)
            .filter(|name| name.starts_with(char::is_alphabetic));
        let mut known =
            [&["I", "scale"][..], &VARIABLE_FUNCTIONS, &Summary::CALLABLE.map(Summary::name)]
                .concat();
        known.extend(named);
        known.dedup();
        let help = match name {
            "ln" => "the natural logarithm is log".to_owned(),
            "C" => "categories are written factor(…)".to_owned(),
            _ if self.has_column(&call.to_string())
                || self.has_column(&call.to_string().replacen('(', " (", 1)) =>
            {
                "put the column's whole name in backticks".to_owned()
            }
            _ => suggest(name, known.into_iter(), "functions"),
        };
        self.invalid(&call.span, format!("there is no function `{name}`"), help)
    }

    /// `scale(x, center, scale)`, where each option is `TRUE`, `FALSE` or a number.
    fn scale(&mut self, call: &Expr, arguments: &[Argument]) -> Result<Node, Error> {
        let ([value], [centre, scale]) =
            self.arguments(call, arguments, ["x"], ["center", "scale"])?;
        let value = self.expression(value)?;
        let switch = |option: Option<&Expr>| option.map_or(Some(true), Expr::switch);

        let mut steps = Vec::new();
        match (switch(centre), centre) {
            (Some(true), _) => {
                steps.push((Step::Minus, self.statistic(Summary::Mean, &value, false)))
            }
            (None, Some(centre)) => steps.push((Step::Minus, self.node(centre)?)),
            _ => {}
        }
        match (switch(scale), scale) {
            (Some(true), _) if switch(centre) == Some(true) => {
                steps.push((Step::Over, self.statistic(Summary::StandardDeviation, &value, true)));
            }
            (Some(true), _) => {
                let centred = match (switch(centre), centre) {
                    (None, Some(centre)) => Expression {
                        label: format!("({}) - ({centre})", value.label),
                        span: value.span.clone(),
                        node: Node::Chain(Box::new(value.node.clone()), steps.clone()),
                    },
                    _ => value.clone(),
                };
                steps.push((Step::Over, self.statistic(Summary::RootMeanSquare, &centred, true)));
            }
            (None, Some(scale)) => steps.push((Step::Over, self.node(scale)?)),
            _ => {}
        }
        Ok(Node::Chain(Box::new(value.node), steps))
    }
}
