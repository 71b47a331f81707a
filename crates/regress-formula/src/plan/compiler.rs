//! Resolving a formula's names against the columns of some data.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use regress_data::Kind;

use super::names::Index;
use super::terms::Predictors;
use super::{Expression, Input, Node, Plan, Statistic, Summary, Weights, coding, response};
use crate::error::invalid;
use crate::syntax::{Argument, Expr};
use crate::{Error, Excerpt, Formula, Role};

/// The columns that a formula can name.
#[derive(Clone, Copy)]
pub(crate) struct Schema<'a> {
    pub(crate) names: &'a [String],
    pub(crate) kind: &'a dyn Fn(usize) -> Result<Kind, regress_data::Error>,
}

pub(crate) fn compile(
    formula: &Formula,
    weights: Option<&Weights>,
    schema: Schema<'_>,
) -> Result<Plan, Error> {
    let text = formula.text.as_str();
    let mut compiler = Compiler {
        text,
        schema,
        index: Index::new(schema.names),
        places: vec![None; schema.names.len()],
        inputs: Vec::new(),
        statistics: Vec::new(),
        known_statistics: HashMap::default(),
    };
    let (Predictors { intercept, mut variables, offsets, mut parts, used_dot }, curve) =
        if formula.interpretation.role == Role::Curve {
            let (curve, variables) = compiler.curve(formula)?;
            let parts = vec![(0..variables.len()).map(|variable| vec![variable]).collect()];
            (Predictors { variables, parts, ..Predictors::default() }, Some(Arc::new(curve)))
        } else {
            (compiler.terms(formula, weights)?, None)
        };
    for expression in variables.iter().map(|variable| &variable.value).chain(&offsets) {
        expression.node.for_each_input(|input| compiler.inputs[input].is_predictor = true);
    }

    let mut predictors = variables.len();
    for response in formula.response.iter().flat_map(response::columns) {
        let response = compiler.response(response)?;
        if let Some(same) = variables[..predictors].iter().find(|variable| {
            compiler.index.spelling(&variable.value.label)
                == compiler.index.spelling(&response.value.label)
        }) {
            return Err(invalid(
                text,
                &same.value.span,
                "the response is also a predictor",
                "remove it from the right-hand side",
            ));
        }
        variables.push(response);
    }
    if formula.interpretation.role == Role::Variables {
        compiler.check_variables(&variables, &std::mem::take(&mut parts[0]))?;
        variables.rotate_left(std::mem::take(&mut predictors));
    }
    compiler.interpret(&mut variables[predictors..], &formula.interpretation)?;
    let (terms, parts) = coding::code_parts(&parts, &variables, intercept);
    let weights = weights.map(|weights| compiler.weights(weights)).transpose()?;

    // What was only subtracted need not be kept: a formula does not look up what it removes.
    let is_mentioned = |column: &usize| used_dot || compiler.places[*column].is_some();
    Ok(Plan {
        formula: text.to_owned(),
        interpretation: formula.interpretation.clone(),
        mentioned: (0..schema.names.len())
            .filter(is_mentioned)
            .map(|column| schema.names[column].clone())
            .collect(),
        terms,
        parts,
        inputs: compiler.inputs,
        statistics: compiler.statistics,
        variables,
        intercept,
        response: formula.response.as_ref().map(Expr::to_string),
        predictors,
        offsets,
        curve,
        weights,
    })
}

/// The state of one compilation. The sibling modules add its methods for arithmetic and variables.
pub(super) struct Compiler<'a> {
    text: &'a str,
    schema: Schema<'a>,
    pub(super) index: Index<'a>,
    /// For each column of the data, its place among the inputs.
    places: Vec<Option<usize>>,
    pub(super) inputs: Vec<Input>,
    statistics: Vec<Statistic>,
    known_statistics: HashMap<(Summary, String), usize>,
}

impl<'a> Compiler<'a> {
    pub(super) fn invalid(
        &self,
        span: &Range<usize>,
        problem: impl Into<String>,
        help: impl Into<String>,
    ) -> Error {
        invalid(self.text, span, problem, help)
    }

    pub(super) fn columns(&self) -> &'a [String] {
        self.schema.names
    }

    pub(super) fn has_column(&self, name: &str) -> bool {
        self.schema.names.iter().any(|known| known == name)
    }

    /// The place among the inputs of a column that the formula names at `span`.
    pub(super) fn input(&mut self, name: &str, span: &Range<usize>) -> Result<usize, Error> {
        self.find_input(name).map_err(|error| match error {
            Error::MissingColumn { column, help } => {
                Error::UnknownColumn { column, at: Excerpt::new(self.text, span, help) }
            }
            other => other,
        })
    }

    fn find_input(&mut self, name: &str) -> Result<usize, Error> {
        let column = self.index.find(name)?;
        if self.places[column].is_none() {
            let kind = (self.schema.kind)(column)?;
            self.inputs.push(Input {
                name: self.schema.names[column].clone(),
                kind,
                is_number: false,
                is_declared_factor: false,
                is_predictor: false,
            });
        }
        Ok(*self.places[column].get_or_insert(self.inputs.len() - 1))
    }

    fn weights(&mut self, weights: &Weights) -> Result<(Weights, usize), Error> {
        let place = self.find_input(weights.column())?;
        let input = &mut self.inputs[place];
        if input.kind == Kind::Label {
            return Err(Error::NotNumeric { column: input.name.clone() });
        }
        input.is_number = true;
        let spelled = match weights {
            Weights::Precision(_) => Weights::Precision(input.name.clone()),
            Weights::Frequency(_) => Weights::Frequency(input.name.clone()),
        };
        Ok((spelled, place))
    }

    /// A summary of the training rows. Its arguments' own statistics come before it in the list.
    pub(super) fn statistic(
        &mut self,
        summary: Summary,
        argument: &Expression,
        is_scale: bool,
    ) -> Node {
        let place =
            *self.known_statistics.entry((summary, argument.label.clone())).or_insert_with(|| {
                self.statistics.push(Statistic { summary, argument: argument.clone(), is_scale });
                self.statistics.len() - 1
            });
        self.statistics[place].is_scale |= is_scale;
        Node::Statistic(place)
    }

    /// Matches a call's arguments to parameters: by name first, then by position.
    pub(super) fn arguments<'e, const REQUIRED: usize, const OPTIONAL: usize>(
        &self,
        call: &Expr,
        arguments: &'e [Argument],
        required: [&str; REQUIRED],
        optional: [&str; OPTIONAL],
    ) -> Result<([&'e Expr; REQUIRED], [Option<&'e Expr>; OPTIONAL]), Error> {
        let parameters = [&required[..], &optional].concat();
        let mistake = |span, problem: &str| {
            self.invalid(span, problem, format!("the arguments are {}", parameters.join(", ")))
        };
        let mut values = vec![None; parameters.len()];
        let (named, positional): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|argument| argument.name.is_some());
        for Argument { name, value } in named.into_iter().chain(positional) {
            let is_free = |&place: &usize| {
                values[place].is_none()
                    && name.as_ref().is_none_or(|name| name == parameters[place])
            };
            let place = (0..parameters.len())
                .find(is_free)
                .ok_or_else(|| mistake(&value.span, "this argument is unknown or repeated"))?;
            values[place] = Some(value);
        }
        let given: Vec<_> = values[..REQUIRED].iter().flatten().copied().collect();
        let given = given.try_into().map_err(|_| mistake(&call.span, "an argument is missing"))?;
        Ok((given, std::array::from_fn(|place| values[REQUIRED + place])))
    }
}
