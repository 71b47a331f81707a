//! Where a model puts the derivatives of a block of rows.

use regress_linalg::vector::{sum, vectorized};
use regress_linalg::{Basis, Block, Extended, Layout, Precision};

use super::ROUNDING;
use super::curvatures::{Curvatures, pairs_before};
use super::totals::Totals;
use crate::Error;

/// A log-likelihood and its derivatives in one linear predictor, at each row of a block, before any
/// weighting. A value that is not finite marks a point outside the model.
#[derive(Default)]
pub(crate) struct Derivatives {
    pub(crate) values: Vec<f64>,
    /// ∂ℓ/∂η.
    pub(crate) scores: Vec<f64>,
    /// −∂²ℓ/∂η², or its expectation.
    pub(crate) curvatures: Vec<f64>,
}

impl Derivatives {
    pub(crate) fn resize(&mut self, rows: usize) {
        for column in [&mut self.values, &mut self.scores, &mut self.curvatures] {
            column.resize(rows, 0.0);
        }
    }
}

/// What stays the same through a pass.
pub(super) struct Setting<'a> {
    pub(super) origin: &'a Basis,
    pub(super) layout: &'a Layout,
    pub(super) excluded: &'a [bool],
    pub(super) precision: Precision,
    /// A natural unit of the linear predictors, or 0 if they have none.
    pub(super) unit: f64,
    pub(super) wants_curvature: bool,
}

/// What one thread keeps from block to block.
pub(super) struct Workspace<'a> {
    pub(super) curvatures: Option<Curvatures<'a>>,
    derivatives: Derivatives,
    column: Vec<f64>,
}

impl<'a> Workspace<'a> {
    pub(super) fn new(curvatures: Option<Curvatures<'a>>) -> Self {
        Self { curvatures, derivatives: Derivatives::default(), column: Vec::new() }
    }
}

/// Weighs columns of derivatives, and adds them to the sums of a pass.
///
/// A likelihood depends on *indices*, which are numbered from 0: first the linear predictor of each
/// equation, and then the further parameters. Every method overwrites the column that it is given.
pub(crate) struct Sink<'a, 'b> {
    pub(super) setting: &'a Setting<'a>,
    pub(super) block: &'a Block<'a>,
    pub(super) weights: Option<&'a [f64]>,
    pub(super) predictors: &'a [Vec<f64>],
    pub(super) totals: &'a mut Totals,
    pub(super) workspace: &'a mut Workspace<'b>,
}

impl Sink<'_, '_> {
    /// Whether second derivatives will be used.
    pub(crate) fn wants_curvature(&self) -> bool {
        self.setting.wants_curvature
    }

    /// Counts every row once from here on.
    pub(crate) fn ignore_weights(&mut self) {
        self.weights = None;
    }

    /// Multiplies a column by the weights. A row of weight zero may hold anything.
    fn weigh(&self, column: &mut [f64]) {
        let Some(weights) = self.weights else { return };
        vectorized(
            #[inline(always)]
            || {
                for (value, &weight) in column.iter_mut().zip(weights) {
                    *value = if weight == 0.0 { 0.0 } else { *value * weight };
                }
            },
        );
    }

    fn weighted_sum(&self, column: &mut [f64]) -> f64 {
        self.weigh(column);
        vectorized(
            #[inline(always)]
            || sum(column),
        )
    }

    /// Adds ℓ.
    pub(crate) fn value(&mut self, values: &mut [f64]) {
        let total = self.weighted_sum(values);
        self.totals.value += total.into();
    }

    /// Adds bounds on the errors of ℓ, where they are more than rounding.
    pub(crate) fn noise(&mut self, errors: &mut [f64]) {
        self.totals.rounding += self.weighted_sum(errors) / ROUNDING;
    }

    /// Adds a column's part in the derivative by each parameter of an index.
    fn project(
        &mut self,
        index: usize,
        column: &mut [f64],
        border: Option<usize>,
    ) -> Result<(), Error> {
        let &Setting { origin, layout, excluded, precision, .. } = self.setting;
        let further = index.checked_sub(self.predictors.len());
        let total = further.map(|_| self.weighted_sum(column));
        if total.is_none() {
            self.weigh(column);
        }
        let start = (index - further.unwrap_or(0)) * layout.width() + further.unwrap_or(0);
        let sums: &mut [Extended] = match border {
            Some(border) => &mut self.totals.borders[border][start..],
            None => &mut self.totals.gradient[start..],
        };
        match total {
            Some(total) => sums[0] += total.into(),
            None => {
                origin.project(layout, self.block, (column, &excluded[start..]), precision, sums)?
            }
        }
        Ok(())
    }

    /// Adds ∂ℓ/∂j.
    pub(crate) fn score(&mut self, j: usize, scores: &mut [f64]) -> Result<(), Error> {
        self.project(j, scores, None)
    }

    /// Adds −∂²ℓ/∂j∂k, for k ≤ j. A pair that is never given is zero.
    pub(crate) fn curvature(
        &mut self,
        j: usize,
        k: usize,
        curvatures: &mut [f64],
    ) -> Result<(), Error> {
        if let Some(border) = j.checked_sub(self.predictors.len()) {
            return if self.wants_curvature() {
                self.project(k, curvatures, Some(border))
            } else {
                Ok(())
            };
        }
        let total = self.weighted_sum(curvatures);
        self.totals.curvature += if j == k { total } else { 0.0 };
        if !self.wants_curvature() {
            return Ok(());
        }
        let Self { setting, totals, predictors, workspace, .. } = self;
        let has_negative = vectorized(
            #[inline(always)]
            || {
                if j == k {
                    totals.add_rounding(
                        &predictors[j],
                        curvatures,
                        setting.unit,
                        &mut workspace.column,
                    );
                }
                curvatures.iter().fold(false, |any, &curvature| any | (curvature < 0.0))
            },
        );
        totals.has_negative_curvature |= has_negative;
        let sums = workspace.curvatures.as_mut();
        sums.map_or(Ok(()), |sums| {
            sums.add(pairs_before(j) + k, self.block, (curvatures, has_negative))
        })
    }

    /// Adds ℓ and its derivatives in the first linear predictor, which `fill` provides.
    pub(crate) fn first(
        &mut self,
        fill: impl FnOnce(&mut Derivatives) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut rows = std::mem::take(&mut self.workspace.derivatives);
        rows.resize(self.block.rows);
        fill(&mut rows)?;
        self.value(&mut rows.values);
        self.score(0, &mut rows.scores)?;
        self.curvature(0, 0, &mut rows.curvatures)?;
        if self.wants_curvature() {
            vectorized(
                #[inline(always)]
                || self.totals.add_pearson(&rows, &mut self.workspace.column),
            );
        }
        self.workspace.derivatives = rows;
        Ok(())
    }
}
