//! How the terms of a design stand to one another, to its inputs, and to those of another design.

use std::collections::BTreeSet;

use regress_data::{Source, Table};

use crate::learn::{Learned, Lessons};
use crate::plan::{Coded, Node, Output, Shape, Step, Variable};
use crate::rows::Scan;
use crate::{DesignSpec, Error, Purpose};

/// A column of the data that some term is made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Predictor<'a> {
    /// The column.
    pub name: &'a str,
    /// The places of the terms that use it.
    pub terms: Vec<usize>,
    /// Whether it holds numbers that the terms do arithmetic on, rather than categories.
    pub is_number: bool,
    /// Whether no term jumps as it changes.
    pub is_smooth: bool,
    /// Its reference level, if it is a factor by itself.
    pub reference: Option<&'a str>,
}

impl Node {
    fn uses(&self, input: usize) -> bool {
        let mut uses = false;
        self.for_each_input(|other| uses |= other == input);
        uses
    }

    fn jumps_with(&self, input: usize) -> bool {
        let (is_step, parts): (bool, Vec<&Self>) = match self {
            Self::Call(function, arguments) => (function.output != Output::Continuous, arguments.iter().collect()),
            Self::Power(base, _) => (false, vec![base]),
            Self::Chain(first, rest) => (
                rest.iter().any(|(step, _)| matches!(step, Step::Apply(function) if function.output != Output::Continuous)),
                rest.iter().map(|(_, operand)| operand).chain([&**first]).collect(),
            ),
            _ => return false,
        };
        is_step && self.uses(input) || parts.iter().any(|part| part.jumps_with(input))
    }
}

impl DesignSpec {
    /// The columns of the data that the terms are made from.
    pub fn predictors(&self) -> Vec<Predictor<'_>> {
        let (plan, variables) = (&self.plan, &self.plan.variables[..self.plan.predictors]);
        let mut terms = vec![Vec::new(); plan.inputs.len()];
        for (place, term) in plan.terms.iter().enumerate() {
            for part in term {
                variables[part.variable]
                    .value
                    .node
                    .for_each_input(|input| terms[input].push(place));
            }
        }
        let predictor = |(input, mut terms): (usize, Vec<usize>)| {
            terms.dedup();
            let own = || {
                terms
                    .iter()
                    .flat_map(|&term| &plan.terms[term])
                    .map(|part| (&variables[part.variable], &self.learned[part.variable]))
            };
            let jumps = |variable: &Variable| {
                variable.value.node.jumps_with(input)
                    || matches!(variable.shape, Shape::Factor(_)) && variable.value.node.uses(input)
            };
            Predictor {
                name: &plan.inputs[input].name,
                is_number: plan.inputs[input].is_number && plan.inputs[input].kind.is_quantity(),
                is_smooth: !own().any(|(variable, _)| jumps(variable)),
                reference: own().find_map(|(variable, learned)| {
                    match (&variable.value.node, learned) {
                        (Node::Input(own), Learned::Levels(levels)) if *own == input => {
                            Some(levels.names[0].as_str())
                        }
                        _ => None,
                    }
                }),
                terms,
            }
        };
        terms
            .into_iter()
            .enumerate()
            .filter(|(_, terms)| !terms.is_empty())
            .map(predictor)
            .collect()
    }

    /// Reads into memory every column that a fit reads, as the fit reads it.
    ///
    /// # Errors
    ///
    /// If the data lack one, or cannot be read.
    pub fn load(&self, data: &dyn Source) -> Result<Table, Error> {
        let columns =
            Table::columns_of(data, Scan::new(&self.plan, data, Purpose::Fit)?.requests())?;
        // These data may spell a name in another case than the design does.
        let mut columns = self.plan.inputs.iter().zip(columns);
        Ok(columns.try_fold(Table::new(), |table, (input, column)| {
            table.with_column(&input.name, column)
        })?)
    }

    /// The design of the terms before any `|`, whose columns are this one's first. Predicting from it
    /// needs only their data.
    ///
    /// # Errors
    ///
    /// None for a design that this library learned.
    pub fn first_part(&self) -> Result<Self, Error> {
        let mut plan = self.plan.clone();
        plan.terms.truncate(std::mem::take(&mut plan.parts).first().map_or(usize::MAX, Vec::len));
        let is_used = |&variable: &usize| {
            variable >= plan.predictors
                || plan.terms.iter().flatten().any(|part| part.variable == variable)
        };
        let kept: Vec<usize> = (0..plan.variables.len()).filter(is_used).collect();
        plan.terms
            .iter_mut()
            .flatten()
            .for_each(|part| part.variable = kept.partition_point(|&own| own < part.variable));
        plan.predictors = kept.partition_point(|&own| own < plan.predictors);
        plan.variables = kept.iter().map(|&own| plan.variables[own].clone()).collect();
        plan.inputs.iter_mut().for_each(|input| input.is_predictor = false);
        for own in
            plan.variables[..plan.predictors].iter().map(|own| &own.value).chain(&plan.offsets)
        {
            own.node.for_each_input(|input| plan.inputs[input].is_predictor = true);
        }
        let learned = kept.iter().map(|&own| self.learned[own].clone()).collect();
        Self::new(
            plan,
            Lessons {
                statistics: self.statistics.clone(),
                learned,
                growths: Vec::new(),
                observations: None,
            },
        )
    }

    /// The places of the terms that have all the variables of the one at a place, and more.
    pub fn terms_containing(&self, term: usize) -> Vec<usize> {
        let parts = self.plan.terms.get(term).map_or(&[][..], Vec::as_slice);
        let holds = |other: &[Coded]| {
            other.len() > parts.len()
                && parts
                    .iter()
                    .all(|part| other.iter().any(|other| other.variable == part.variable))
        };
        (0..self.plan.terms.len()).filter(|&other| holds(&self.plan.terms[other])).collect()
    }

    /// The columns of each term, in order.
    pub fn term_columns(&self) -> Vec<std::ops::Range<usize>> {
        self.terms().map(|(_, term)| term.columns.clone()).collect()
    }

    /// For each variable of a term, its level or its power in one of the term's columns.
    fn cell(&self, term: usize, column: usize) -> impl Iterator<Item = (Coded, usize)> {
        let mut place = column - self.terms[term].columns.start;
        self.plan.terms[term].iter().map(move |&part| {
            let (width, own) = (self.width_of(part), place);
            place /= width;
            (part, own % width + usize::from(part.drops_reference))
        })
    }

    /// Each coefficient of a term, averaged with equal weights over the levels of the factors that
    /// the term interacts with, as a combination of the columns' coefficients. Its own comes first.
    pub fn averaged_effects(&self, term: usize) -> Vec<Vec<(usize, f64)>> {
        let Some(own) = self.terms.get(term) else { return Vec::new() };
        // A factor that keeps all its levels stands in for the term without it, such as the intercept.
        // So the terms that contain that one are averaged too.
        let has =
            |parts: &[Coded], part: &Coded| parts.iter().any(|own| own.variable == part.variable);
        let is_whole = |part: &Coded| {
            !part.drops_reference && matches!(self.learned[part.variable], Learned::Levels(_))
        };
        let parts = &self.plan.terms[term];
        let counts = |&other: &usize| {
            let theirs = &self.plan.terms[other];
            parts.iter().all(|part| is_whole(part) || has(theirs, part))
                && theirs.iter().any(|part| !has(parts, part))
        };
        let larger: Vec<_> = (0..self.terms.len()).filter(counts).collect();
        let effect = |column: usize| {
            let cell: Vec<_> = self.cell(term, column).collect();
            let factor = |(part, level): (Coded, usize)| match (
                cell.iter().find(|(own, _)| own.variable == part.variable),
                &self.learned[part.variable],
            ) {
                (Some((own, wanted)), _) => {
                    f64::from(level == *wanted) - f64::from(own.drops_reference && level == 0)
                }
                (None, Learned::Levels(levels)) => (levels.names.len() as f64).recip(),
                (None, _) => 0.0,
            };
            let others = larger.iter().flat_map(|&term| {
                self.terms[term].columns.clone().map(move |column| (term, column))
            });
            let weights = others
                .map(|(term, column)| (column, self.cell(term, column).map(factor).product()));
            [(column, 1.0)]
                .into_iter()
                .chain(weights.filter(|&(_, weight)| weight != 0.0))
                .collect()
        };
        own.columns.clone().map(effect).collect()
    }

    /// The products of powers of named things that the terms span.
    fn monomials(&self) -> BTreeSet<Vec<(&str, i32)>> {
        let name = |node: &Node| {
            if let Node::Input(input) = node {
                Some(self.plan.inputs[*input].name.as_str())
            } else {
                None
            }
        };
        let powers = |part: &Coded| {
            let Variable { value, shape } = &self.plan.variables[part.variable];
            let (base, powers) = match (shape, &value.node) {
                (Shape::Polynomial { powers, orthogonal: true }, Node::Chain(base, _)) => {
                    (name(base), powers.clone())
                }
                (Shape::Polynomial { powers, .. }, base) => (name(base), powers.clone()),
                (Shape::Number, Node::Power(base, power)) => (name(base), vec![*power]),
                (Shape::Number, base) => (name(base), vec![1]),
                (Shape::Factor(_), base) => (name(base), vec![0]),
            };
            powers.into_iter().map(move |power| (base.unwrap_or(&value.label), power))
        };
        let products = |term: &Vec<Coded>| {
            term.iter().fold(vec![Vec::new()], |products: Vec<Vec<_>>, part| {
                powers(part)
                    .flat_map(|power| {
                        products.iter().map(move |product| [&product[..], &[power]].concat())
                    })
                    .collect()
            })
        };
        let sorted = |mut product: Vec<_>| {
            product.sort_unstable();
            product
        };
        self.plan
            .terms
            .iter()
            .flat_map(products)
            .map(sorted)
            .chain(self.plan.intercept.then(Vec::new))
            .collect()
    }

    /// Whether the formulas alone show that another design spans all that this one does, with the
    /// same offsets. Powers of a column count the same however they are written, and are spanned by
    /// that column as a factor.
    pub fn is_nested_in(&self, other: &Self) -> bool {
        fn offsets(design: &DesignSpec) -> BTreeSet<&String> {
            design.plan.offsets.iter().map(|offset| &offset.label).collect()
        }
        let theirs = other.monomials();
        let is_spanned = |product: &Vec<(&str, i32)>| {
            theirs.contains(product)
                || matches!(product[..], [(name, _)] if theirs.contains(&vec![(name, 0)]))
        };
        let has_parts = !self.plan.parts.is_empty() || !other.plan.parts.is_empty();
        let names = |design: &Self, outcome| {
            design
                .columns_for(outcome)
                .into_iter()
                .map(|column| design.names()[column].clone())
                .collect::<BTreeSet<_>>()
        };
        offsets(self) == offsets(other)
            && self.curve().or(other.curve()).is_none()
            && if has_parts {
                (0..self.plan.responses().len())
                    .all(|outcome| names(self, outcome).is_subset(&names(other, outcome)))
            } else {
                self.monomials().iter().all(is_spanned)
            }
    }
}
