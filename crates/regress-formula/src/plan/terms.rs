//! Compiling a right-hand side that is a sum of terms.

use super::algebra::{self, Expansion, Product, Source};
use super::compiler::Compiler;
use super::{Expression, Shape, Variable, Weights, response};
use crate::error::invalid;
use crate::syntax::{Expr, Form};
use crate::{Error, Formula};

/// A compiled right-hand side.
#[derive(Default)]
pub(super) struct Predictors {
    pub(super) intercept: bool,
    pub(super) variables: Vec<Variable>,
    pub(super) offsets: Vec<Expression>,
    /// The terms of each part, as products of the variables.
    pub(super) parts: Vec<Vec<Product>>,
    pub(super) used_dot: bool,
}

impl Compiler<'_> {
    pub(super) fn terms(
        &mut self,
        formula: &Formula,
        weights: Option<&Weights>,
    ) -> Result<Predictors, Error> {
        let (text, names) = (formula.text.as_str(), self.columns());
        // Neither the response nor the weights explain anything, and an unnamed column holds row names.
        let others = || {
            let mut excluded = vec![weights.map_or("", Weights::column), ""];
            formula
                .response
                .iter()
                .for_each(|response| response.for_each_name(&mut |name| excluded.push(name)));
            excluded.iter_mut().for_each(|name| *name = self.index.spelling(name));
            names.iter().map(String::as_str).filter(|name| !excluded.contains(name)).collect()
        };
        let Expansion { intercept, atoms, mut parts, self_crossed, used_dot } =
            algebra::expand(text, &response::parts(formula)?, &others, &|name| {
                self.index.spelling(name)
            })?;

        let mut in_use = vec![false; atoms.len()];
        parts.iter().flatten().flatten().for_each(|&atom| in_use[atom] = true);
        let (mut variables, mut offsets) = (Vec::with_capacity(atoms.len()), Vec::new());
        let mut numbers = vec![None; atoms.len()];
        for (number, atom) in atoms.into_iter().enumerate().filter(|&(number, _)| in_use[number]) {
            if let Source::Call(call @ Expr { form: Form::Call(name, arguments), span }) =
                atom.source
                && name == "offset"
            {
                if parts.iter().flatten().any(|term| term.len() > 1 && term.contains(&number)) {
                    return Err(invalid(
                        text,
                        span,
                        "an offset cannot be part of an interaction",
                        "add it on its own: + offset(…)",
                    ));
                }
                let ([value], []) = self.arguments(call, arguments, ["x"], [])?;
                offsets
                    .push(Expression { label: atom.label.into_owned(), ..self.expression(value)? });
            } else {
                numbers[number] = Some(variables.len());
                variables.push(self.variable(atom)?);
            }
        }
        for terms in &mut parts {
            terms.retain_mut(|term| {
                term.iter_mut().all(|atom| numbers[*atom].map(|number| *atom = number).is_some())
            });
        }

        for (atom, span) in self_crossed {
            if let Some(variable) = numbers[atom].map(|number| &variables[number])
                && !matches!(variable.shape, Shape::Factor(_))
            {
                let (written, label) = (&text[span.clone()], &variable.value.label);
                let problem = format!(
                    "in a formula, `{written}` crosses terms, and `{label}` crossed with itself is just `{label}`"
                );
                let help = format!(
                    "for a power, write I({}), or poly({label}, 2) for a whole polynomial",
                    written.replace(':', " * ")
                );
                return Err(invalid(text, &span, problem, help));
            }
        }
        Ok(Predictors { intercept, variables, offsets, parts, used_dot })
    }
}
