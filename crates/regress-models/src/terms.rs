//! What it means to test a term of a model, in each of the three usual senses.

use std::fmt;

use regress_data::Source;
use regress_formula::DesignSpec;
use regress_inference::Estimates;

use crate::{Error, Fit, Fitted};

/// What each term is tested after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnovaType {
    /// The terms before it.
    I,
    /// Every term but those that contain it.
    II,
    /// Every other term, with its effect averaged over the levels of the factors that it interacts
    /// with. That does not depend on the reference levels.
    III,
}

impl fmt::Display for AnovaType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::I => "each term after those above it",
            Self::II => "each term after all that do not contain it (type II)",
            Self::III => "each term after all the others, averaged over their levels (type III)",
        })
    }
}

/// A combination of coefficients: their places, and their factors.
pub type Contrast = Vec<(usize, f64)>;

/// The hypothesis that a term has no effect, as combinations of the design's columns that are zero.
#[derive(Clone, Debug, PartialEq)]
pub struct TermHypothesis {
    /// The term.
    pub label: String,
    /// Those that are zero with the term and without it.
    pub given: Vec<Contrast>,
    /// Those that are zero only without it.
    pub tested: Vec<Contrast>,
}

impl TermHypothesis {
    /// That of each term. Aliased columns are left out of every model.
    pub(crate) fn all(
        design: &DesignSpec,
        kind: AnovaType,
        is_aliased: impl Fn(usize) -> bool,
    ) -> Result<Vec<Self>, Error> {
        let ranges = design.term_columns();
        let columns = |terms: Vec<usize>| {
            terms
                .into_iter()
                .flat_map(|term| ranges[term].clone())
                .filter(|&column| !is_aliased(column))
                .map(|column| vec![(column, 1.0)])
                .collect()
        };
        let hypothesis = |(place, (label, _)): (usize, (String, _))| {
            let (given, tested) = match kind {
                AnovaType::I => {
                    (columns((place + 1..ranges.len()).collect()), columns(vec![place]))
                }
                AnovaType::II => (columns(design.terms_containing(place)), columns(vec![place])),
                AnovaType::III => (
                    Vec::new(),
                    design
                        .averaged_effects(place)
                        .into_iter()
                        .filter(|effect| !is_aliased(effect[0].0))
                        .collect::<Vec<_>>(),
                ),
            };
            if tested.iter().flatten().any(|&(column, _)| is_aliased(column)) {
                return Err(Error::Unsupported(
                    "an interaction has an empty cell or an aliased column, so there is no average over its levels\n  help: use type II",
                ));
            }
            Ok(Self { label, given, tested })
        };
        design.terms().enumerate().map(hypothesis).collect()
    }

    /// Independent standard scores of what is tested, once what is given is allowed for, in all the
    /// equations whose [places](Fit::places) are given. Their squares add up to Wald's statistic.
    pub fn scores(&self, estimates: &Estimates, places: &[Vec<Option<usize>>]) -> Vec<f64> {
        let spread = |contrasts: &[Contrast]| -> Vec<Contrast> {
            let in_equation = |places: &[Option<usize>], contrast: &Contrast| {
                places[contrast[0].0]?;
                Some(
                    contrast
                        .iter()
                        .filter_map(|&(column, factor)| Some((places[column]?, factor)))
                        .collect(),
                )
            };
            places
                .iter()
                .flat_map(|places| {
                    contrasts.iter().filter_map(|contrast| in_equation(places, contrast))
                })
                .collect()
        };
        let (given, tested) = (spread(&self.given), spread(&self.tested));
        let value = |contrast: &Contrast| {
            contrast.iter().map(|&(place, factor)| factor * estimates.values()[place]).sum()
        };
        let all = given
            .iter()
            .chain(&tested)
            .map(|contrast| (String::new(), value(contrast), &contrast[..]));
        estimates.derived(all).standardized().split_off(given.len())
    }
}

/// Splits some contrasts into the columns that they exclude, and those that are not single columns.
pub(crate) fn split(aliased: &[bool], contrasts: &[Contrast]) -> (Vec<bool>, Vec<Contrast>) {
    let (single, others): (Vec<_>, Vec<_>) =
        contrasts.iter().cloned().partition(|contrast| contrast.len() == 1);
    let mut excluded = aliased.to_vec();
    single.iter().for_each(|contrast| excluded[contrast[0].0] = true);
    (excluded, others)
}

impl<T: Fitted> Fit<T> {
    /// The hypothesis that each term has no effect.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] for a curve or instruments, and for type III where an interaction has an empty cell.
    pub fn term_hypotheses(&self, kind: AnovaType) -> Result<Vec<TermHypothesis>, Error> {
        if self.has_own_regressors() {
            return Err(Error::Unsupported(
                "this model has no table of terms\n  help: test its coefficients, or compare it with a smaller model",
            ));
        }
        let places = self.places();
        TermHypothesis::all(&self.design, kind, |column| {
            places.iter().all(|places| places[column].is_none())
        })
    }

    /// The deviance of the model under each of some sets of contrasts that are held at zero, in every
    /// equation. It is NaN where no maximum was found. `None` means that the model has no such
    /// likelihood to compare, as under a robust covariance.
    ///
    /// # Errors
    ///
    /// [`Error::DifferentRows`] if these are not the rows that were fitted.
    pub fn restricted_deviances(
        &self,
        data: &dyn Source,
        restrictions: &[Vec<Contrast>],
    ) -> Result<Option<Vec<f64>>, Error> {
        let is_valid = |contrast: &Contrast| {
            !contrast.is_empty()
                && contrast.iter().all(|&(column, _)| column < self.design.names().len())
        };
        if self.covariance().is_some() || !restrictions.iter().flatten().all(is_valid) {
            return Ok(None);
        }
        T::restricted_deviances(self, data, restrictions)
    }
}
