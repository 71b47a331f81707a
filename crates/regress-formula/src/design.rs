//! A formula with everything that it learned: the columns of a model, frozen.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use regress_data::{Kind, Source};
use regress_linalg::{Layout, Origin, Storage};

use crate::learn::{Learned, Lessons, learn};
use crate::plan::{Coded, Node, Plan, Schema, Shape, compile, find_column};
use crate::syntax::quoted;
use crate::{Curve, Error, Fingerprint, Formula, MOST_COLUMNS, Role, Tally, Weights};

/// Up to this many cells of factors are quicker as columns of zeros and ones than as codes.
const MOST_DENSE_CELLS: usize = 4;

/// The columns of a model, with all that they need from the training data: types, levels,
/// statistics and polynomial bases. A row is encoded the same alone as in any batch.
#[derive(Clone, Debug)]
pub struct DesignSpec {
    pub(crate) plan: Plan,
    pub(crate) statistics: Vec<f64>,
    pub(crate) learned: Vec<Learned>,
    pub(crate) terms: Vec<Term>,
    names: Arc<[String]>,
    layout: Layout,
    observations: Option<f64>,
}

/// The columns that one term of a formula gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// Their positions in the design.
    pub columns: Range<usize>,
    /// Whether it has only factors, so that its columns are zeros and ones.
    pub is_categorical: bool,
    pub(crate) is_dense: bool,
}

/// One column of a response. `cbind(a, b)` has two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResponseColumn<'a> {
    /// Its expression.
    pub label: &'a str,
    /// Its categories in order, if it does not hold numbers.
    pub levels: &'a [String],
    /// Whether its categories are numbers, or were put in a stated order.
    pub is_ordered: bool,
    /// Whether its numbers stand for false and true.
    pub is_boolean: bool,
}

/// An axis of the space that the numeric predictors lie in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coordinate {
    /// A column of the design, by its position.
    Column(usize),
    /// A column of the data, which only [`Encoded::coordinate`](crate::Encoded::coordinate) can find.
    Input(usize),
}

impl DesignSpec {
    /// Resolves a formula against some data, and learns from them what it needs.
    ///
    /// # Errors
    ///
    /// If the formula does not suit the data, or the data cannot be read.
    pub fn learn(
        formula: &Formula,
        weights: Option<&Weights>,
        data: &dyn Source,
    ) -> Result<Self, Error> {
        let plan = compile(
            formula,
            weights,
            Schema { names: data.names(), kind: &|column| data.kind(column) },
        )?;
        let lessons = learn(&plan, data)?;
        Self::new(plan, lessons)
    }

    /// The design of an intercept and some columns as they are, with booleans as 0 and 1.
    ///
    /// # Errors
    ///
    /// [`Error::MissingColumn`], or [`Error::NotNumeric`] for a column of text.
    pub fn of_numbers(
        names: &[String],
        weights: Option<&Weights>,
        data: &dyn Source,
    ) -> Result<Self, Error> {
        let mut text = "~ 1".to_owned();
        for name in names {
            text += &match data.kind(find_column(data.names(), name)?)? {
                Kind::Number | Kind::Date | Kind::Time => format!(" + {}", quoted(name)),
                Kind::Boolean => format!(" + as.numeric({})", quoted(name)),
                Kind::Label => return Err(Error::NotNumeric { column: name.clone() }),
            };
        }
        Self::learn(&Formula::parse(&text)?, weights, data)
    }

    pub(crate) fn new(
        plan: Plan,
        Lessons { statistics, learned, growths, observations }: Lessons,
    ) -> Result<Self, Error> {
        let mut names = Vec::with_capacity(plan.terms.len() + 1);
        names.extend(plan.intercept.then(|| "(Intercept)".to_owned()));
        let (mut layout, mut terms) =
            (Layout::new(plan.intercept), Vec::with_capacity(plan.terms.len()));
        let mut design = Self {
            plan,
            statistics,
            learned,
            terms: Vec::new(),
            names: Arc::default(),
            layout: Layout::new(false),
            observations,
        };

        for coded in &design.plan.terms {
            let count = |of_factors: bool| {
                let parts =
                    coded.iter().filter(|part| design.is_factor(part.variable) == of_factors);
                parts.fold(1_usize, |count, &part| count.saturating_mul(design.width_of(part)))
            };
            let (cells, products) = (count(true), count(false));
            let columns = names.len()..names.len().saturating_add(cells.saturating_mul(products));
            if columns.end > MOST_COLUMNS {
                let problem = format!(
                    "with `{}`, the model has more than {MOST_COLUMNS} coefficients",
                    design.label_of(coded)
                );
                return Err(design.plan.invalid(
                    &design.plan.variables[coded[0].variable].value.span,
                    problem,
                    "use fewer levels or interactions",
                ));
            }
            let (is_dense, origin) = (cells <= MOST_DENSE_CELLS, design.origin_of(coded, &growths));
            columns.clone().for_each(|_| {
                layout.push(if is_dense { Storage::Dense } else { Storage::Sparse }, origin)
            });
            layout.add_indicators(if is_dense { 0 } else { products });
            names.extend((0..columns.len()).map(|place| design.column_name(coded, place)));
            terms.push(Term {
                columns,
                is_categorical: coded.iter().all(|part| design.is_factor(part.variable)),
                is_dense,
            });
        }
        (design.terms, design.names, design.layout) = (terms, names.into(), layout);
        Ok(design)
    }

    fn is_factor(&self, variable: usize) -> bool {
        matches!(self.learned[variable], Learned::Levels(_))
    }

    /// The number of columns that a variable has in a term.
    pub(crate) fn width_of(&self, part: Coded) -> usize {
        match (&self.plan.variables[part.variable].shape, &self.learned[part.variable]) {
            (Shape::Polynomial { powers, .. }, _) => powers.len(),
            (_, Learned::Levels(levels)) => levels.names.len() - usize::from(part.drops_reference),
            _ => 1,
        }
    }

    /// A term's numbers are as given unless it transforms a column or multiplies two.
    fn origin_of(&self, coded: &[Coded], growths: &[f64]) -> Origin {
        let mut numeric = coded
            .iter()
            .filter(|part| !self.is_factor(part.variable))
            .map(|part| &self.plan.variables[part.variable]);
        match (numeric.next(), numeric.next()) {
            (None, _) => Origin::Given,
            (Some(only), None)
                if matches!((&only.shape, &only.value.node), (Shape::Number, Node::Input(_))) =>
            {
                Origin::Given
            }
            _ => Origin::Computed {
                growth: coded
                    .iter()
                    .filter_map(|part| growths.get(part.variable).copied())
                    .fold(1.0, f64::max),
            },
        }
    }

    fn column_name(&self, coded: &[Coded], mut place: usize) -> String {
        let mut name = String::new();
        for &part in coded {
            let (variable, width) = (&self.plan.variables[part.variable], self.width_of(part));
            name += if name.is_empty() { "" } else { ":" };
            name += &variable.value.label;
            match (&variable.shape, &self.learned[part.variable]) {
                (Shape::Polynomial { powers, .. }, _) if width > 1 => {
                    name += &powers[place % width].to_string()
                }
                (_, Learned::Levels(levels)) => {
                    name += &levels.names[place % width + usize::from(part.drops_reference)]
                }
                _ => {}
            }
            place /= width;
        }
        name
    }

    fn label_of(&self, coded: &[Coded]) -> String {
        coded
            .iter()
            .map(|part| self.plan.variables[part.variable].value.label.as_str())
            .collect::<Vec<_>>()
            .join(":")
    }

    /// The formula, as it was written.
    pub fn formula(&self) -> &str {
        &self.plan.formula
    }

    /// The response, such as `log(price)`, if the formula has one.
    pub fn response(&self) -> Option<&str> {
        self.plan.response.as_deref()
    }

    /// What the response's columns hold.
    pub fn response_columns(&self) -> impl ExactSizeIterator<Item = ResponseColumn<'_>> {
        self.plan.responses().iter().zip(&self.learned[self.plan.predictors..]).map(
            |(variable, learned)| ResponseColumn {
                label: &variable.value.label,
                levels: if let Learned::Levels(levels) = learned { &levels.names } else { &[] },
                is_ordered: matches!(learned, Learned::Levels(levels) if levels.is_ordered(variable)),
                is_boolean: variable.value.node.is_boolean(&self.plan.inputs),
            },
        )
    }

    /// What the response is to the model.
    pub fn role(&self) -> Role {
        self.plan.interpretation.role
    }

    /// What is made of the columns, if the formula was read as [a curve](Role::Curve).
    pub fn curve(&self) -> Option<&Arc<Curve>> {
        self.plan.curve.as_ref()
    }

    /// The columns of one part of the right-hand side, in the order in which the formula gives them.
    /// They are all the columns, unless `|` divides it.
    pub fn columns_for(&self, outcome: usize) -> Vec<usize> {
        let Some(terms) = self.plan.parts.get(outcome) else {
            return (0..self.names.len()).collect();
        };
        let columns = terms.iter().flat_map(|&term| self.terms[term].columns.clone());
        (0..usize::from(self.plan.intercept)).chain(columns).collect()
    }

    /// The weights.
    pub fn weights(&self) -> Option<&Weights> {
        self.plan.weights.as_ref().map(|(weights, _)| weights)
    }

    /// Whether the formula has an offset.
    pub fn has_offset(&self) -> bool {
        !self.plan.offsets.is_empty()
    }

    /// The names of the columns, in R's order and spelling.
    pub fn names(&self) -> &Arc<[String]> {
        &self.names
    }

    /// The terms after the intercept, each with its label, such as `x:group`.
    pub fn terms(&self) -> impl ExactSizeIterator<Item = (String, &Term)> {
        self.plan.terms.iter().zip(&self.terms).map(|(coded, term)| (self.label_of(coded), term))
    }

    /// Each factor whose coefficients are differences from a reference level, with that level.
    pub fn reference_levels(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut has_reference = vec![false; self.learned.len()];
        self.plan
            .terms
            .iter()
            .flatten()
            .for_each(|part| has_reference[part.variable] |= part.drops_reference);
        self.plan.variables.iter().zip(&self.learned).zip(has_reference).filter_map(
            |((variable, learned), has_reference)| match learned {
                Learned::Levels(levels) if has_reference => {
                    Some((variable.value.label.as_str(), levels.names[0].as_str()))
                }
                _ => None,
            },
        )
    }

    /// Each factor, with its levels.
    pub fn factors(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.plan.variables.iter().zip(&self.learned).filter_map(
            |(variable, learned)| match learned {
                Learned::Levels(levels) => Some((variable.value.label.as_str(), &levels.names[..])),
                _ => None,
            },
        )
    }

    /// The layout of the blocks that a [`Reader`](crate::Reader) gives.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The layout of blocks that have the response's columns after the design's.
    pub fn layout_with_response(&self) -> Layout {
        let mut layout = self.layout.clone();
        for response in self.plan.responses() {
            let is_given = !self.has_offset() && matches!(response.value.node, Node::Input(_));
            layout.push(
                Storage::Dense,
                if is_given { Origin::Given } else { Origin::Computed { growth: 1.0 } },
            );
        }
        layout
    }

    /// The number of observations in the training data, if learning from them has just shown it.
    pub fn observations(&self) -> Option<f64> {
        self.observations
    }

    /// One coordinate for each numeric predictor: the first main effect that uses it, or else the
    /// predictor itself. Its other powers lie on a curve, not in a cloud.
    pub fn coordinates(&self) -> Vec<Coordinate> {
        let mut seen = vec![false; self.plan.inputs.len()];
        let mut coordinates = Vec::with_capacity(self.terms.len());
        for (coded, term) in self.plan.terms.iter().zip(&self.terms) {
            if let [only] = coded[..]
                && !self.is_factor(only.variable)
            {
                let node = &self.plan.variables[only.variable].value.node;
                let mut is_new = !node.is_boolean(&self.plan.inputs);
                node.for_each_input(|input| is_new &= !seen[input]);
                if is_new {
                    node.for_each_input(|input| seen[input] = true);
                    coordinates.push(Coordinate::Column(term.columns.start));
                }
            }
        }
        for part in self.plan.terms.iter().flatten().filter(|part| !self.is_factor(part.variable)) {
            self.plan.variables[part.variable].value.node.for_each_input(|input| {
                if self.plan.inputs[input].is_number && !std::mem::replace(&mut seen[input], true) {
                    coordinates.push(Coordinate::Input(input));
                }
            });
        }
        coordinates
    }

    /// The name and the type of each numeric predictor, in the order of [`Self::ranges`].
    pub fn numeric_predictors(&self) -> impl Iterator<Item = (&str, Kind)> {
        self.plan.numeric_predictors().map(|(_, input)| (input.name.as_str(), input.kind))
    }

    /// The range that each numeric predictor had in a pass.
    pub fn ranges(&self, tally: &Tally) -> Vec<RangeInclusive<f64>> {
        let surveys = self
            .plan
            .numeric_predictors()
            .filter_map(|(place, _)| Some(tally.inputs.get(place)?.survey));
        surveys.map(|survey| survey.least..=survey.greatest).collect()
    }

    /// The columns that had missing values in a pass, with how many each had.
    pub fn missing_values(&self, tally: &Tally) -> Vec<(String, usize)> {
        tally.missing(&self.plan).map(|(name, count)| (name.to_owned(), count)).collect()
    }

    /// Identifies the rows that a pass used.
    pub fn fingerprint(&self, tally: &Tally) -> Fingerprint {
        Fingerprint::new(&self.plan, tally)
    }
}
