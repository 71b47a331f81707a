//! The saved form of a design: the formula, and what it learned, by name.
//!
//! Nothing of the compiled plan is saved. Loading compiles the formula again, so the format does
//! not change when the internals do, and a damaged design cannot hold an index that is out of range.

use std::collections::BTreeMap;

use regress_data::Kind;
use regress_linalg::Basis;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::learn::{Learned, Lessons, Levels, OrthogonalBasis};
use crate::plan::{Schema, Shape, Variable, compile};
use crate::{DesignSpec, Formula, Interpretation, Weights};

#[derive(Serialize, Deserialize)]
struct Saved {
    formula: String,
    #[serde(default, skip_serializing_if = "Interpretation::is_default")]
    interpretation: Interpretation,
    weights: Option<Weights>,
    /// The columns that the formula mentions. One that it only removes has no type.
    columns: Vec<(String, Option<Kind>)>,
    statistics: BTreeMap<String, f64>,
    levels: BTreeMap<String, Vec<String>>,
    polynomials: BTreeMap<String, Basis>,
    /// The design's columns, as a check that the formula still means what it did.
    names: Vec<String>,
}

impl Serialize for DesignSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let plan = &self.plan;
        let kinds: BTreeMap<_, _> =
            plan.inputs.iter().map(|input| (&input.name, input.kind)).collect();
        let mut saved = Saved {
            formula: plan.formula.clone(),
            interpretation: plan.interpretation.clone(),
            weights: self.weights().cloned(),
            columns: plan
                .mentioned
                .iter()
                .map(|name| (name.clone(), kinds.get(name).copied()))
                .collect(),
            statistics: plan
                .statistics
                .iter()
                .map(|statistic| statistic.label())
                .zip(self.statistics.iter().copied())
                .collect(),
            levels: BTreeMap::new(),
            polynomials: BTreeMap::new(),
            names: self.names().to_vec(),
        };
        for (variable, learned) in plan.variables.iter().zip(&self.learned) {
            let label = variable.value.label.clone();
            match learned {
                Learned::Levels(levels) => saved.levels.extend([(label, levels.names.clone())]),
                Learned::Basis(orthogonal) => {
                    saved.polynomials.extend([(label, orthogonal.basis.clone())])
                }
                Learned::Nothing => {}
            }
        }
        saved.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for DesignSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Saved {
            formula,
            interpretation,
            weights,
            columns,
            statistics,
            mut levels,
            mut polynomials,
            names,
        } = Saved::deserialize(deserializer)?;
        let lacks =
            |label: &str| D::Error::custom(format!("the design lacks what `{label}` learned"));

        let (column_names, kinds): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let kind =
            |column: usize| kinds[column].ok_or(regress_data::Error::NoSuchColumn { column });
        let formula =
            Formula::parse(&formula).map_err(D::Error::custom)?.interpreted(interpretation);
        let plan =
            compile(&formula, weights.as_ref(), Schema { names: &column_names, kind: &kind })
                .map_err(D::Error::custom)?;

        let labels = plan.statistics.iter().map(|statistic| statistic.label());
        let statistics = labels
            .map(|label| statistics.get(&label).copied().ok_or_else(|| lacks(&label)))
            .collect::<Result<_, _>>()?;
        let mut recall = |Variable { value, shape }: &Variable| match shape {
            Shape::Factor(_) => levels
                .remove(&value.label)
                .filter(|names| names.len() > 1)
                .map(|names| Learned::Levels(Levels::new(names))),
            Shape::Polynomial { powers, orthogonal: true } => polynomials
                .remove(&value.label)
                .map(|basis| Learned::Basis(OrthogonalBasis::new(basis, powers))),
            _ => Some(Learned::Nothing),
        };
        let learned = plan
            .variables
            .iter()
            .map(|variable| recall(variable).ok_or_else(|| lacks(&variable.value.label)))
            .collect::<Result<_, _>>()?;

        let design = Self::new(
            plan,
            Lessons { statistics, learned, growths: Vec::new(), observations: None },
        )
        .map_err(D::Error::custom)?;
        if design.names()[..] == names {
            Ok(design)
        } else {
            Err(D::Error::custom("the formula does not give the columns that were saved"))
        }
    }
}
