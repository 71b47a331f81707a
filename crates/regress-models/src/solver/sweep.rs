//! One pass: the linear predictor, the model's derivatives and their sums, block by block.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use regress_formula::Mode;
use regress_linalg::vector::{sum, vectorized};
use regress_linalg::{Basis, CrossProducts, Decomposition, Extended, Precision};

use super::curvatures::{Curvatures, Summing};
use super::totals::{Derivatives, Totals};
use super::{Curvature, Evaluation, Problem, Quality, Request, Rows};
use crate::Error;

/// Fills in the derivatives of some rows, given their linear predictors.
pub(crate) type Derive<'a> =
    &'a (dyn Fn(&Rows<'_>, &[f64], &mut Derivatives) -> Result<(), Error> + Sync);

/// What a model's numbers are measured against when judging convergence.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    /// Whether the objective is −deviance/2 with a dispersion still to divide by.
    pub(crate) has_dispersion: bool,
    /// Whether the linear predictor is on a log scale, where 1 is a natural unit.
    pub(crate) is_logarithmic: bool,
}

/// The columns and rows that a fit uses.
pub(crate) struct Sweep<'a> {
    pub(crate) problem: &'a Problem<'a>,
    scale: Scale,
    /// Columns whose coefficients stay at zero.
    pub(crate) excluded: &'a [bool],
    /// Rows that depart from this basis's relations are predicted perfectly, and are left out.
    pub(crate) mask: Option<&'a Basis>,
    stride: usize,
    /// Once a curvature has needed extended precision, later passes start there.
    is_extended: AtomicBool,
}

impl<'a> Sweep<'a> {
    pub(crate) fn new(
        problem: &'a Problem<'a>,
        scale: Scale,
        excluded: &'a [bool],
        mask: Option<&'a Basis>,
    ) -> Self {
        Self {
            problem,
            scale,
            excluded,
            mask,
            stride: 1,
            is_extended: (problem.origin.precision() == Precision::Extended).into(),
        }
    }

    pub(super) fn thinned(&self, stride: usize) -> Self {
        Self { stride, ..Self::new(self.problem, self.scale, self.excluded, self.mask) }
    }

    /// The same rows, with other columns excluded.
    pub(crate) fn including(&self, excluded: &'a [bool]) -> Self {
        Self { excluded, ..self.thinned(self.stride) }
    }

    pub(crate) fn precision(&self) -> Precision {
        if self.is_extended.load(Ordering::Relaxed) {
            Precision::Extended
        } else {
            Precision::Standard
        }
    }

    /// x′β for each row, without the offset.
    pub(crate) fn combine(
        &self,
        rows: &Rows<'_>,
        point: &[Extended],
        precision: Precision,
    ) -> Result<Vec<f64>, Error> {
        Ok(self.problem.origin.combine(
            self.problem.design.layout(),
            &rows.block,
            point,
            precision,
        )?)
    }

    /// The linear predictor of each row.
    pub(crate) fn predictors(
        &self,
        rows: &Rows<'_>,
        point: &[Extended],
        precision: Precision,
    ) -> Result<Vec<f64>, Error> {
        let mut predictors = self.combine(rows, point, precision)?;
        predictors
            .iter_mut()
            .zip(rows.offset.as_deref().unwrap_or_default())
            .for_each(|(predictor, offset)| *predictor += offset);
        Ok(predictors)
    }

    /// Each row's weight, which is zero if the mask leaves it out. `None` means that all are 1.
    pub(crate) fn weights<'r>(&self, rows: &'r Rows<'_>) -> Result<Option<Cow<'r, [f64]>>, Error> {
        let Some(mask) = self.mask else { return Ok(rows.weights.as_deref().map(Cow::from)) };
        let departures = mask.departures(self.problem.design.layout(), &rows.block)?;
        let weight = |row| {
            if departures.iter().any(|(_, missed)| missed[row] != 0.0) {
                0.0
            } else {
                rows.weight(row)
            }
        };
        Ok(Some((0..rows.len()).map(weight).collect()))
    }

    /// Evaluates the sum that `derive` gives the terms of. The point's entries after those of the
    /// columns are the further parameters.
    pub(crate) fn evaluate(
        &self,
        point: &[Extended],
        request: Request,
        derive: Derive<'_>,
    ) -> Result<Option<Evaluation>, Error> {
        let (origin, free) =
            (&self.problem.origin, self.excluded.iter().filter(|&&excluded| !excluded).count());
        let only_constant =
            free == usize::from(origin.has_constant()) && point.len() == origin.width();
        let (totals, curvature) = if request.curvature && !only_constant {
            let Some((totals, mut basis, mut is_exact)) =
                self.with_curvature(point, request.floor, derive, free)?
            else {
                return Ok(None);
            };
            totals.borders.iter().for_each(|border| is_exact &= basis.border(border));
            (totals, Some((basis, is_exact)))
        } else {
            let (totals, _) = self.pass(point, derive, None, request.curvature)?;
            let basis = request.curvature.then(|| {
                (origin.of_constant(totals.curvature.abs()), totals.curvature > 0.0 || free == 0)
            });
            (totals, basis)
        };

        let mean_weight = totals.weight / totals.rows;
        let quality = |is_exact| if is_exact { Quality::Exact } else { Quality::Defective };
        Ok(totals.reaches(request.floor).then(|| Evaluation {
            value: totals.value.high,
            curvature: curvature.map(|(basis, is_exact)| Curvature {
                basis: Arc::new(basis),
                weight: totals.curvature,
                quality: quality(is_exact),
            }),
            weight: totals.curvature,
            unit: mean_weight.min(1.0),
            dispersion: self
                .scale
                .has_dispersion
                .then(|| (-2.0 * totals.value.high / totals.rows).max(0.0)),
            rounding: totals.rounding,
            pearson: totals.pearson,
            least_pearson: totals.least_pearson,
            last_curvature: totals
                .borders
                .last()
                .and_then(|border| border.last())
                .map_or(0.0, |entry| entry.high),
            gradient: totals.gradient,
        }))
    }

    /// The sums, the basis of the curvature, and whether that is the true and full curvature.
    fn with_curvature(
        &self,
        point: &[Extended],
        floor: f64,
        derive: Derive<'_>,
        free: usize,
    ) -> Result<Option<(Totals, Basis, bool)>, Error> {
        let problem = self.problem;
        for absolute in [false, true] {
            let mut totals = None;
            let decomposition = Decomposition::reweighted(
                problem.design.layout(),
                &problem.origin,
                self.excluded,
                self.precision(),
                |pass| {
                    let (found, sums) =
                        self.pass(point, derive, Some(Summing { pass, absolute }), true)?;
                    let reaches = found.reaches(floor);
                    if !pass.is_perturbed() {
                        totals = reaches.then_some(found);
                    }
                    // A point that will be rejected is not worth a factorization.
                    if totals.is_some() {
                        Ok(sums)
                    } else {
                        Err(Error::Linalg(regress_linalg::Error::Abandoned))
                    }
                },
            );
            let basis = match decomposition {
                Ok(decomposition) => Some(decomposition.basis),
                Err(Error::Linalg(_)) => None,
                Err(error) => return Err(error),
            };
            let Some(totals) = totals else { return Ok(None) };
            let is_full = basis.as_ref().is_some_and(|basis| basis.rank() == free);
            if is_full || absolute || !totals.has_negative_curvature {
                let needs_extended =
                    basis.as_ref().is_some_and(|basis| basis.precision() == Precision::Extended);
                self.is_extended.fetch_or(needs_extended, Ordering::Relaxed);
                return Ok(basis.map(|basis| (totals, basis, is_full && !absolute)));
            }
        }
        Ok(None)
    }

    fn pass(
        &self,
        point: &[Extended],
        derive: Derive<'_>,
        summing: Option<Summing<'_>>,
        details: bool,
    ) -> Result<(Totals, CrossProducts), Error> {
        let (origin, layout) = (&self.problem.origin, self.problem.design.layout());
        let precision = summing.map_or(self.precision(), |summing| summing.pass.precision());
        let mode = summing.map_or(precision.into(), |summing| Mode::from(summing.pass));
        let unit = f64::from(self.scale.is_logarithmic);
        let (mut totals, mut sums) =
            (Totals::new(layout.width(), point.len()), CrossProducts::default());

        self.problem.fold(
            (mode, self.stride),
            || (Derivatives::default(), Vec::new(), summing.map(Curvatures::new)),
            |(derivatives, scratch, curvatures), segment| {
                let mut totals = Totals::new(layout.width(), point.len());
                segment.for_each(|rows| {
                    let (predictors, weights) =
                        (self.predictors(rows, point, precision)?, self.weights(rows)?);
                    derivatives.resize(rows.len(), totals.borders.len());
                    derive(rows, &predictors, derivatives)?;
                    vectorized(
                        #[inline(always)]
                        || {
                            if let Some(weights) = &weights {
                                for column in derivatives.columns() {
                                    for (value, &weight) in column.iter_mut().zip(&**weights) {
                                        *value = if weight == 0.0 { 0.0 } else { *value * weight };
                                    }
                                }
                            }
                            totals.rows += rows.len() as f64;
                            totals.weight += weights.as_deref().map_or(rows.len() as f64, sum);
                            totals.value += sum(&derivatives.values).into();
                            totals.curvature += sum(&derivatives.curvatures);
                            if details {
                                totals.add_details(&predictors, derivatives, unit, scratch);
                            }
                        },
                    );
                    let project = |values: &[f64], sums: &mut [Extended]| {
                        origin.project(
                            layout,
                            &rows.block,
                            (values, self.excluded),
                            precision,
                            sums,
                        )
                    };
                    project(&derivatives.scores, &mut totals.gradient)?;
                    for (j, (border, columns)) in
                        totals.borders.iter_mut().zip(&derivatives.further).enumerate()
                    {
                        totals.gradient[layout.width() + j] += sum(&columns[0]).into();
                        if details {
                            project(&columns[1], border)?;
                            border[layout.width()..]
                                .iter_mut()
                                .zip(&columns[2..])
                                .for_each(|(entry, column)| *entry += sum(column).into());
                        }
                    }
                    let signed = (&derivatives.curvatures[..], totals.has_negative_curvature);
                    curvatures
                        .as_mut()
                        .map_or(Ok(()), |curvatures| curvatures.add(rows, signed, scratch))
                })?;
                Ok((totals, curvatures.as_mut().map(Curvatures::finish).transpose()?))
            },
            |(later, more)| {
                totals.merge(&later);
                Ok(more.map_or(Ok(()), |more| sums.merge(more))?)
            },
        )?;
        Ok((totals, sums))
    }
}
