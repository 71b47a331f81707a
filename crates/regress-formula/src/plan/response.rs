//! Compiling the columns of the response, as the model reads them.

use regress_data::Kind;

use super::algebra::{Atom, Source};
use super::compiler::Compiler;
use super::variable::FACTOR_FUNCTIONS;
use super::{Factor, Node, Shape, Variable};
use crate::error::invalid;
use crate::syntax::{Expr, Form, Operator, quoted};
use crate::{Error, Formula, Interpretation, Role};

/// The columns of a response, which are several in `cbind(a, b)`.
pub(crate) fn columns(response: &Expr) -> Vec<&Expr> {
    match &response.form {
        Form::Call(name, columns) if name == "cbind" && !columns.is_empty() => {
            columns.iter().map(|column| &column.value).collect()
        }
        _ => vec![response],
    }
}

/// The parts of the right-hand side: one for each outcome, the predictors and the instruments, or one for all.
pub(super) fn parts(formula: &Formula) -> Result<Vec<&Expr>, Error> {
    let whole = &formula.predictors;
    match (&whole.form, formula.interpretation.role) {
        (Form::Chain(first, rest), Role::Outcomes) if rest[0].0 == Operator::Or => {
            let outcomes = formula.response.as_ref().map_or(0, |response| columns(response).len());
            if outcomes != rest.len() + 1 {
                let problem = format!(
                    "there are {} sets of predictors for {outcomes} outcomes",
                    rest.len() + 1
                );
                return Err(invalid(
                    &formula.text,
                    &whole.span,
                    problem,
                    "give one set for each outcome, or one for all",
                ));
            }
            Ok([&**first].into_iter().chain(rest.iter().map(|(_, part)| part)).collect())
        }
        (Form::Chain(first, rest), Role::Instrumented)
            if matches!(rest[..], [(Operator::Or, _)]) =>
        {
            // In R's AER it stands for the predictors there, and elsewhere for all the columns.
            match rest[0].1.has_dot() {
                true => Err(invalid(
                    &formula.text,
                    &rest[0].1.span,
                    "`.` is ambiguous among the instruments",
                    "write them out",
                )),
                false => Ok(vec![first, &rest[0].1]),
            }
        }
        (_, Role::Instrumented) => Err(invalid(
            &formula.text,
            &whole.span,
            "expected the predictors, one |, and the instruments",
            "repeat the exogenous predictors after the bar, as in y ~ x + w | z + w",
        )),
        _ => Ok(vec![whole]),
    }
}

impl Compiler<'_> {
    /// A column of the response: categories if it is text or is called a factor, and else numbers.
    pub(super) fn response(&mut self, expr: &Expr) -> Result<Variable, Error> {
        let source = match &expr.form {
            Form::Name(name)
                if self
                    .input(name, &expr.span)
                    .is_ok_and(|input| self.inputs[input].kind == Kind::Label) =>
            {
                Source::Column(name)
            }
            Form::Call(name, _) if FACTOR_FUNCTIONS.contains(&name.as_str()) => Source::Call(expr),
            _ => return Ok(Variable { value: self.expression(expr)?, shape: Shape::Number }),
        };
        self.variable(Atom { label: expr.to_string().into(), source, span: expr.span.clone() })
    }

    /// Makes categories of the response's columns where the model wants them, in its order.
    pub(super) fn interpret(
        &mut self,
        columns: &mut [Variable],
        Interpretation { role, orders, baseline, .. }: &Interpretation,
    ) -> Result<(), Error> {
        let is_for = |name: &Option<String>, column: &Variable| {
            name.as_ref()
                .is_none_or(|name| [name, &*quoted(name)].contains(&column.value.label.as_str()))
        };
        if let Some((Some(name), _)) =
            orders.iter().find(|(name, _)| !columns.iter().any(|column| is_for(name, column)))
        {
            let help = "an order of levels must be for one of the columns in use".to_owned();
            return Err(Error::MissingColumn { column: name.clone(), help });
        }
        for column in columns
            .iter_mut()
            .filter(|_| !matches!(role, Role::Response | Role::Curve | Role::Instrumented))
        {
            let order =
                orders.iter().rfind(|(name, _)| is_for(name, column)).map(|(_, order)| order);
            if matches!(column.shape, Shape::Number)
                && (*role != Role::Variables || order.is_some())
            {
                column.shape = Shape::Factor(Factor::of(self.kind(&column.value.node)));
            }
            let Shape::Factor(factor) = &mut column.shape else { continue };
            factor.is_outcome = true;
            if let Some(order) = order {
                (factor.order, factor.reference) = (Some(order.clone()), None);
                if let Node::Input(input) = column.value.node {
                    self.inputs[input].is_declared_factor = true;
                }
            }
            if baseline.is_some() {
                factor.reference.clone_from(baseline);
            }
        }
        Ok(())
    }

    /// Checks that each term is one variable of one column, so that it can join the response.
    pub(super) fn check_variables(
        &self,
        variables: &[Variable],
        terms: &[Vec<usize>],
    ) -> Result<(), Error> {
        let is_single = |term: &&Vec<usize>| {
            term.len() == 1 && !matches!(variables[term[0]].shape, Shape::Polynomial { .. })
        };
        terms.iter().find(|term| !is_single(term)).map_or(Ok(()), |term| {
            Err(self.invalid(
                &variables[term[0]].value.span,
                "this model relates single variables, so it has no interactions or polynomials",
                "join the variables with +",
            ))
        })
    }
}
