//! A formula resolved against the names and types of some columns, before any row is read.

mod algebra;
mod arithmetic;
mod coding;
mod compiler;
mod curve;
mod function;
mod names;
mod response;
mod terms;
mod variable;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use compiler::{Schema, compile};
pub(crate) use function::{Apply, Function, Output};
pub(crate) use names::Index;
pub use names::find_column;
use regress_data::Kind;
pub(crate) use response::columns as response_columns;
use serde::{Deserialize, Serialize};

use crate::error::invalid;
use crate::{Curve, Error, Interpretation};

/// The most columns that a design may have. Their sums then take 200 MB for each thread.
pub const MOST_COLUMNS: usize = 5_000;

/// A column that weighs the rows. A row of weight zero is left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weights {
    /// Each row's precision: its error variance is σ² / weight.
    Precision(String),
    /// How many times each row occurred, as a whole number.
    Frequency(String),
}

impl Weights {
    /// The column's name.
    pub fn column(&self) -> &str {
        match self {
            Self::Precision(column) | Self::Frequency(column) => column,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) formula: String,
    pub(crate) interpretation: Interpretation,
    /// Columns that the formula mentions, by name or by `.`, in the order of the data.
    pub(crate) mentioned: Vec<String>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) statistics: Vec<Statistic>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) intercept: bool,
    pub(crate) terms: Vec<Vec<Coded>>,
    /// The terms of each part of the right-hand side, if `|` divides it.
    pub(crate) parts: Vec<Vec<usize>>,
    /// The response's label, if there is one.
    pub(crate) response: Option<String>,
    /// How many of the variables belong to terms. The rest are the response's columns.
    pub(crate) predictors: usize,
    pub(crate) offsets: Vec<Expression>,
    /// What is made of the columns, if the right-hand side is a curve.
    pub(crate) curve: Option<Arc<Curve>>,
    /// The weights, and their place among the inputs.
    pub(crate) weights: Option<(Weights, usize)>,
}

impl Plan {
    pub(crate) fn responses(&self) -> &[Variable] {
        &self.variables[self.predictors..]
    }

    /// The inputs that predictions do arithmetic on, with their places.
    pub(crate) fn numeric_predictors(&self) -> impl Iterator<Item = (usize, &Input)> {
        self.inputs.iter().enumerate().filter(|(_, input)| input.is_predictor && input.is_number)
    }

    pub(crate) fn invalid(
        &self,
        span: &Range<usize>,
        problem: impl Into<String>,
        help: impl Into<String>,
    ) -> Error {
        invalid(&self.formula, span, problem, help)
    }
}

/// A column of the data that the formula reads.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) name: String,
    /// Its type in the training data.
    pub(crate) kind: Kind,
    /// Whether anything does arithmetic on it. If not, it only supplies levels.
    pub(crate) is_number: bool,
    /// Whether the user called it a factor, which settles any doubt about its type.
    pub(crate) is_declared_factor: bool,
    /// Whether a prediction needs it.
    pub(crate) is_predictor: bool,
}

/// Arithmetic on inputs.
#[derive(Clone, Debug)]
pub(crate) enum Node {
    Constant(f64),
    Input(usize),
    Statistic(usize),
    /// Whether an input of categories has a label.
    HasLabel(usize, String),
    /// Steps applied to a first value, from the left.
    Chain(Box<Node>, Vec<(Step, Node)>),
    Power(Box<Node>, i32),
    Call(&'static Function, Vec<Node>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Plus,
    Minus,
    Times,
    Over,
    Apply(&'static Function),
}

impl Node {
    /// Calls `visit` on each leaf. The arguments of statistics are not part of the tree.
    pub(crate) fn for_each_leaf(&self, visit: &mut impl FnMut(&Self)) {
        match self {
            Self::Chain(first, rest) => {
                first.for_each_leaf(visit);
                rest.iter().for_each(|(_, operand)| operand.for_each_leaf(visit));
            }
            Self::Power(base, _) => base.for_each_leaf(visit),
            Self::Call(_, arguments) => {
                arguments.iter().for_each(|argument| argument.for_each_leaf(visit))
            }
            leaf => visit(leaf),
        }
    }

    /// Whether the values are false and true.
    pub(crate) fn is_boolean(&self, inputs: &[Input]) -> bool {
        match self {
            Self::Input(input) => inputs[*input].kind == Kind::Boolean,
            Self::HasLabel(..) => true,
            Self::Call(function, _) => function.output == Output::Boolean,
            Self::Chain(_, steps) => {
                matches!(steps.last(), Some((Step::Apply(function), _)) if function.output == Output::Boolean)
            }
            Self::Constant(_) | Self::Statistic(_) | Self::Power(..) => false,
        }
    }

    pub(crate) fn for_each_input(&self, mut visit: impl FnMut(usize)) {
        self.for_each_leaf(&mut |leaf| {
            if let Self::Input(input) | Self::HasLabel(input, _) = leaf {
                visit(*input);
            }
        });
    }
}

/// Arithmetic with a name for messages.
#[derive(Clone, Debug)]
pub(crate) struct Expression {
    pub(crate) label: String,
    pub(crate) span: Range<usize>,
    pub(crate) node: Node,
}

/// A summary of the training rows that an expression uses, such as `mean(x)`.
#[derive(Clone, Debug)]
pub(crate) struct Statistic {
    pub(crate) summary: Summary,
    pub(crate) argument: Expression,
    /// Whether it is a scale to divide by, which must not be zero.
    pub(crate) is_scale: bool,
}

impl Statistic {
    pub(crate) fn label(&self) -> String {
        format!("{}({})", self.summary.name(), self.argument.label)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Summary {
    Mean,
    Variance,
    StandardDeviation,
    /// √(Σx² / (n − 1)), which `scale` divides by when it does not centre on the mean.
    RootMeanSquare,
    Least,
    Greatest,
}

impl Summary {
    /// Those that a formula can call.
    const CALLABLE: [Self; 5] =
        [Self::Mean, Self::Variance, Self::StandardDeviation, Self::Least, Self::Greatest];

    fn named(name: &str) -> Option<Self> {
        Self::CALLABLE.into_iter().find(|summary| summary.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::Variance => "var",
            Self::StandardDeviation => "sd",
            Self::RootMeanSquare => "rms",
            Self::Least => "min",
            Self::Greatest => "max",
        }
    }
}

/// What a term is a product of: one or more columns made from one expression.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) value: Expression,
    pub(crate) shape: Shape,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Number,
    /// Powers of the value. For an orthogonal polynomial, the value has been standardized.
    Polynomial {
        powers: Vec<i32>,
        orthogonal: bool,
    },
    Factor(Factor),
}

#[derive(Clone, Debug)]
pub(crate) struct Factor {
    /// The type of the values, which decides how they are named.
    pub(crate) kind: Kind,
    /// The order of the levels, if the formula gives it.
    pub(crate) order: Option<Vec<String>>,
    pub(crate) reference: Option<String>,
    /// Whether its levels are the categories of an outcome.
    pub(crate) is_outcome: bool,
}

impl Factor {
    fn of(kind: Kind) -> Self {
        Self { kind, order: None, reference: None, is_outcome: false }
    }
}

/// A variable in a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Coded {
    pub(crate) variable: usize,
    /// Whether a factor's reference level has no column here.
    pub(crate) drops_reference: bool,
}
