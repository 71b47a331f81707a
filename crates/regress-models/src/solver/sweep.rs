//! One pass: the linear predictors, the model's derivatives and their sums, block by block.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use regress_formula::Mode;
use regress_linalg::vector::sum;
use regress_linalg::{
    Basis, CrossProducts, Decomposition, Extended, Factored, Pass, Precision, Stacked,
};

use super::curvatures::{Curvatures, Summing, pairs_before};
use super::sink::{Setting, Workspace};
use super::totals::Totals;
use super::{Curvature, Derivatives, Evaluation, Problem, Quality, Request, Rows, Search, Sink};
use crate::Error;

/// Gives a sink the derivatives of some rows, from their linear predictors in each equation.
pub(crate) type Derive<'a> =
    &'a (dyn Fn(&Rows<'_>, &[Vec<f64>], &mut Sink<'_, '_>) -> Result<(), Error> + Sync);

/// The same for a likelihood of one linear predictor and nothing else.
pub(crate) type DeriveOne<'a> =
    &'a (dyn Fn(&Rows<'_>, &[f64], &mut Derivatives) -> Result<(), Error> + Sync);

/// The sums of a pass with a curvature, its basis, and whether that is the true and full curvature.
type Curved = (Totals, Basis, bool);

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
    /// The number of equations, if the curvature is factored as a [`Stacked`] matrix.
    stacked: Option<usize>,
    /// Columns whose coefficients stay as they are. A stacked sweep has an entry for every parameter.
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
            stacked: None,
            excluded,
            mask,
            stride: 1,
            is_extended: (problem.origin.precision() == Precision::Extended).into(),
        }
    }

    /// A sweep for several equations on a log scale, in which any parameter may be excluded. A point
    /// holds one equation after another, and then the further parameters.
    pub(crate) fn stacked(
        problem: &'a Problem<'a>,
        equations: usize,
        excluded: &'a [bool],
    ) -> Self {
        let scale = Scale { has_dispersion: false, is_logarithmic: true };
        Self { stacked: Some(equations), ..Self::new(problem, scale, excluded, None) }
    }

    /// Whether it uses every row and, if it has one equation, every column.
    pub(super) fn is_whole(&self) -> bool {
        self.mask.is_none() && (self.stacked.is_some() || self.excluded == self.problem.aliased)
    }

    pub(super) fn thinned(&self, stride: usize) -> Self {
        Self {
            stride,
            stacked: self.stacked,
            ..Self::new(self.problem, self.scale, self.excluded, self.mask)
        }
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

    /// The linear predictors of each equation. Any offset belongs to the first.
    pub(crate) fn equations(
        &self,
        rows: &Rows<'_>,
        point: &[Extended],
        precision: Precision,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let equation = |place: usize| match place {
            0 => self.predictors(rows, point, precision),
            _ => self.combine(rows, &point[place * self.problem.origin.width()..], precision),
        };
        (0..self.stacked.unwrap_or(1)).map(equation).collect()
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

    /// As [`Self::evaluate_all`], for a likelihood of one linear predictor.
    pub(crate) fn evaluate(
        &self,
        point: &[Extended],
        request: Request,
        derive: DeriveOne<'_>,
    ) -> Result<Option<Evaluation>, Error> {
        self.evaluate_all(point, request, &|rows, predictors, sink| {
            sink.first(|out| derive(rows, &predictors[0], out))
        })
    }

    /// Evaluates the sum that `derive` gives the terms of. The point's entries after those of the
    /// equations are the further parameters.
    pub(crate) fn evaluate_all(
        &self,
        point: &[Extended],
        request: Request,
        derive: Derive<'_>,
    ) -> Result<Option<Evaluation>, Error> {
        let (totals, curvature) = if request.curvature {
            let curved = match self.stacked {
                Some(equations) => {
                    self.with_stacked_curvature(point, request.floor, derive, equations)?
                }
                None => self.with_curvature(point, request.floor, derive)?,
            };
            let Some((totals, basis, is_exact)) = curved else { return Ok(None) };
            (totals, Some((basis, is_exact)))
        } else {
            (self.pass(point, derive, None, false)?.0, None)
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

    /// The curvature of one equation, which gets whatever precision its columns need.
    fn with_curvature(
        &self,
        point: &[Extended],
        floor: f64,
        derive: Derive<'_>,
    ) -> Result<Option<Curved>, Error> {
        let problem = self.problem;
        let free = self.excluded.iter().filter(|&&excluded| !excluded).count();
        if free == usize::from(problem.origin.has_constant())
            && point.len() == problem.origin.width()
        {
            let (totals, _) = self.pass(point, derive, None, true)?;
            let (basis, is_exact) = (
                problem.origin.of_constant(totals.curvature.abs()),
                totals.curvature > 0.0 || free == 0,
            );
            return Ok(Some((totals, basis, is_exact)));
        }
        for absolute in [false, true] {
            let mut totals = None;
            let decomposition = Decomposition::reweighted(
                problem.design.layout(),
                &problem.origin,
                self.excluded,
                self.precision(),
                |pass| {
                    let (found, mut sums) =
                        self.pass(point, derive, Some(Summing { pass, absolute }), true)?;
                    let reaches = found.reaches(floor);
                    if !pass.is_perturbed() {
                        totals = reaches.then_some(found);
                    }
                    // A point that will be rejected is not worth a factorization.
                    if totals.is_some() {
                        Ok(sums.remove(0))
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
                let Some(mut basis) = basis else { break };
                let mut is_exact = is_full && !absolute;
                totals.borders.iter().for_each(|border| is_exact &= basis.border(border));
                return Ok(Some((totals, basis, is_exact)));
            }
        }
        Ok(None)
    }

    fn with_stacked_curvature(
        &self,
        point: &[Extended],
        floor: f64,
        derive: Derive<'_>,
        equations: usize,
    ) -> Result<Option<Curved>, Error> {
        if self.precision() == Precision::Standard {
            let (totals, matrix) = self.stack(point, derive, equations, Precision::Standard)?;
            if !totals.reaches(floor) {
                return Ok(None);
            }
            if let Some(basis) = matrix.factor_quickly(self.excluded) {
                return Ok(Some((totals, basis, true)));
            }
        }
        let (totals, matrix) = self.stack(point, derive, equations, Precision::Extended)?;
        Ok(totals.reaches(floor).then(|| {
            let Factored { basis, is_indefinite, null } = matrix.factor(self.excluded);
            let is_exact = !is_indefinite && null.is_empty();
            self.is_extended.fetch_or(is_exact, Ordering::Relaxed);
            (totals, basis, is_exact)
        }))
    }

    /// The error for a search that failed because a column of an ill-conditioned design left no
    /// pivot in the curvature, if that is what happened.
    pub(crate) fn unresolved(&self, search: &Search) -> Option<Error> {
        let (origin, names) = (&self.problem.origin, self.problem.design.names());
        let is_lost =
            |&place: &usize| !self.excluded[place] && search.curvature.basis.is_aliased(place);
        let lost = (0..self.stacked? * origin.width())
            .find(is_lost)
            .filter(|_| origin.precision() == Precision::Extended)?;
        Some(Error::IllConditioned { column: names[lost % origin.width()].clone() })
    }

    /// The directions in which the matrix that `derive` gives as a curvature is zero. Its rows'
    /// entries must be 0 and ±1, which are summed exactly.
    pub(crate) fn null_directions(
        &self,
        point: &[Extended],
        derive: Derive<'_>,
    ) -> Result<Vec<Vec<Extended>>, Error> {
        let (_, matrix) =
            self.stack(point, derive, self.stacked.unwrap_or(1), Precision::Extended)?;
        Ok(matrix.factor(self.excluded).null)
    }

    fn stack(
        &self,
        point: &[Extended],
        derive: Derive<'_>,
        equations: usize,
        precision: Precision,
    ) -> Result<(Totals, Stacked), Error> {
        let pass = &Pass::new(self.problem.design.layout(), precision);
        let (totals, blocks) =
            self.pass(point, derive, Some(Summing { pass, absolute: false }), true)?;
        let matrix = Stacked::new(&self.problem.origin, equations, blocks, &totals.borders)?;
        Ok((totals, matrix))
    }

    /// The totals, and the cross-products of each pair of equations if they are summed.
    fn pass(
        &self,
        point: &[Extended],
        derive: Derive<'_>,
        summing: Option<Summing<'_>>,
        wants_curvature: bool,
    ) -> Result<(Totals, Vec<CrossProducts>), Error> {
        let (layout, equations) = (self.problem.design.layout(), self.stacked.unwrap_or(1));
        let precision = summing.map_or(self.precision(), |summing| summing.pass.precision());
        let mode = summing.map_or(precision.into(), |summing| Mode::from(summing.pass));
        let setting = &Setting {
            origin: &self.problem.origin,
            layout,
            excluded: self.excluded,
            precision,
            unit: f64::from(self.scale.is_logarithmic),
            wants_curvature,
        };
        let start = || Totals::new(equations * layout.width(), point.len());
        let (mut totals, mut sums) = (
            start(),
            vec![CrossProducts::default(); summing.map_or(0, |_| pairs_before(equations))],
        );

        self.problem.fold(
            (mode, self.stride),
            || Workspace::new(summing.map(|summing| Curvatures::new(summing, equations))),
            |workspace, segment| {
                let mut totals = start();
                segment.for_each(|rows| {
                    let (predictors, weights) =
                        (&self.equations(rows, point, precision)?, self.weights(rows)?);
                    let (block, weights) = (&rows.block, weights.as_deref());
                    totals.rows += rows.len() as f64;
                    totals.weight += weights.map_or(rows.len() as f64, sum);
                    derive(
                        rows,
                        predictors,
                        &mut Sink {
                            setting,
                            block,
                            weights,
                            predictors,
                            totals: &mut totals,
                            workspace,
                        },
                    )
                })?;
                Ok((totals, workspace.curvatures.as_mut().map(Curvatures::finish).transpose()?))
            },
            |(later, more)| {
                totals.merge(&later);
                Ok(sums
                    .iter_mut()
                    .zip(more.unwrap_or_default())
                    .try_for_each(|(sums, more)| sums.merge(more))?)
            },
        )?;
        Ok((totals, sums))
    }
}
