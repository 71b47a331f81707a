//! From cross-products to an orthogonal basis, at the least precision that gives a right answer.
//!
//! 1. Sum in `f64` and factor by Cholesky's method. Stop if twelve digits survive.
//! 2. Sum again in extended precision, and decide which columns are aliased.
//! 3. Where that cannot settle a column, replace the column by its residual on the earlier ones,
//!    and sum again. The condition number is then no longer squared.

mod extended;
mod refinement;
mod stacked;
mod standard;

pub(crate) use refinement::Refinement;
pub use stacked::{Factored, Stacked};
pub(crate) use standard::inverse_cholesky;

use std::sync::atomic::{AtomicBool, Ordering};

use crate::triangle::{Triangle, entries};
use crate::{
    Accumulator, Basis, CrossProducts, Dependency, Error, Extended, Layout, Origin, Precision,
};

/// Up to this many products (about 50 µs) a problem goes straight to extended precision.
const SMALL_PROBLEM: usize = 1 << 17;

/// One round settles the columns up to a condition number of 10¹⁴, and a second one the rest.
/// More are needed only where a column can be judged after an earlier one has been.
const MOST_REFINEMENTS: usize = 12;

/// A mean weight this many times a light one leaves that row under six digits of the sums.
const EXTREME_WEIGHTS: f64 = 1e12;

/// What a solver wants from one pass over the rows.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    layout: &'a Layout,
    precision: Precision,
    refinement: Option<&'a Refinement>,
    perturbed: bool,
    /// Set when a pass in standard precision gives up, if it may.
    abandoned: Option<&'a AtomicBool>,
}

impl<'a> Pass<'a> {
    /// The relative error of a number that was written with 15 digits, at most.
    pub const ROUNDING: f64 = 5e-15;

    /// A pass that sums the columns as they are.
    pub fn new(layout: &'a Layout, precision: Precision) -> Self {
        Self { layout, precision, refinement: None, perturbed: false, abandoned: None }
    }

    /// The precision to compute columns in.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Whether to change each number that the columns are made from by about [`Self::ROUNDING`],
    /// at random, before making them. Asked only for layouts with an [`Origin::Computed`] column.
    pub fn is_perturbed(&self) -> bool {
        self.perturbed
    }

    /// Adds the sums of the next rows to those of the rows before them.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if they are sums of different columns. [`Error::Abandoned`] if the first
    /// rows show that this pass's precision will not do: return that error, and the solver will ask
    /// for another pass.
    pub fn merge(&self, sums: &mut CrossProducts, next: CrossProducts) -> Result<(), Error> {
        if let Some(abandoned) = self.abandoned
            && sums.pieces == 1
            && standard::is_hopeless(self.layout, sums)
        {
            abandoned.store(true, Ordering::Relaxed);
            return Err(Error::Abandoned);
        }
        sums.merge(next)
    }

    /// An accumulator for this pass. Threads take one each, and merge their sums.
    pub fn accumulator(&self) -> Accumulator<'a> {
        match self.refinement {
            Some(refinement) => Accumulator::refining(refinement, !self.perturbed),
            None => Accumulator::new(self.layout, self.precision),
        }
    }
}

/// A matrix's orthogonal basis, with the sums that it came from.
#[derive(Clone, Debug)]
pub struct Decomposition {
    /// The basis.
    pub basis: Basis,
    /// The cross-products of the columns.
    pub sums: CrossProducts,
}

/// What to decompose.
pub(crate) struct Task<'a> {
    pub(crate) layout: &'a Layout,
    /// The first of the last columns, which count as aliased only where the fit is exact.
    pub(crate) response: Option<usize>,
    pub(crate) rows: Option<usize>,
    pub(crate) excluded: &'a [bool],
    /// The shifts, if they are not to be the means.
    pub(crate) shifts: Option<&'a [f64]>,
    /// The precision to start at, if the size of the problem is not to decide.
    pub(crate) precision: Option<Precision>,
}

impl<'a> Task<'a> {
    pub(crate) fn new(layout: &'a Layout) -> Self {
        Self { layout, response: None, rows: None, excluded: &[], shifts: None, precision: None }
    }
}

impl Decomposition {
    /// Orthogonalizes a matrix's columns in order, leaving out those that are aliased.
    ///
    /// `fold` sums all the rows as a [`Pass`] asks, and is called once for most problems. `rows`,
    /// an upper bound on the row count where one is known, only saves small problems a pass.
    ///
    /// # Errors
    ///
    /// Those of `fold`, [`Error::Magnitude`] for a column out of range, and [`Error::Unresolved`]
    /// for one that even refinement cannot settle.
    pub fn of<E: From<Error>>(
        layout: &Layout,
        rows: Option<usize>,
        fold: impl FnMut(&Pass<'_>) -> Result<CrossProducts, E>,
    ) -> Result<Self, E> {
        Self::solve(Task { rows, ..Task::new(layout) }, fold)
    }

    /// As [`Self::of`], as if the columns that `excluded` marks were not there. Even a small problem
    /// gets extended precision only if it needs it.
    ///
    /// # Errors
    ///
    /// Those of [`Self::of`].
    pub fn without<E: From<Error>>(
        layout: &Layout,
        excluded: &[bool],
        fold: impl FnMut(&Pass<'_>) -> Result<CrossProducts, E>,
    ) -> Result<Self, E> {
        Self::solve(
            Task { excluded, precision: Some(Precision::Standard), ..Task::new(layout) },
            fold,
        )
    }

    /// The same columns as an earlier basis has, in its coordinates, under other weights. Passes
    /// start at `precision`, and excluded columns are as if they were not there.
    ///
    /// # Errors
    ///
    /// Those of [`Self::of`].
    pub fn reweighted<E: From<Error>>(
        layout: &Layout,
        earlier: &Basis,
        excluded: &[bool],
        precision: Precision,
        fold: impl FnMut(&Pass<'_>) -> Result<CrossProducts, E>,
    ) -> Result<Self, E> {
        let shifts = Some(earlier.shifts().get(..layout.width()).ok_or(Error::Shape)?);
        Self::solve(
            Task { excluded, shifts, precision: Some(precision), ..Task::new(layout) },
            fold,
        )
    }

    /// The relation that each aliased column has to the columns before it.
    pub fn dependencies(&self) -> Vec<Dependency> {
        let sums = &self.sums;
        self.basis.dependencies(|k| (sums.products.at(k, k).high / sums.total_weight()).sqrt())
    }

    pub(crate) fn solve<E: From<Error>>(
        task: Task<'_>,
        mut fold: impl FnMut(&Pass<'_>) -> Result<CrossProducts, E>,
    ) -> Result<Self, E> {
        let layout = task.layout;
        let is_small = |rows: usize| {
            let factoring = entries(layout.width()) * layout.width();
            rows.saturating_mul(layout.products_per_row())
                <= SMALL_PROBLEM.saturating_sub(factoring)
                && task.precision.is_none()
        };
        let mut run = |pass: Pass<'_>| -> Result<CrossProducts, E> {
            let sums = fold(&pass)?;
            let agrees = (sums.constant, sums.width()) == (layout.constant, layout.width());
            if agrees { Ok(sums) } else { Err(Error::Shape.into()) }
        };

        if !task.rows.is_some_and(is_small) && task.precision != Some(Precision::Extended) {
            let abandoned = AtomicBool::new(false);
            let outcome = run(Pass {
                abandoned: Some(&abandoned).filter(|_| !task.excluded.contains(&true)),
                ..Pass::new(layout, Precision::Standard)
            });
            if !abandoned.into_inner() {
                let sums = centred(&task, outcome?)?;
                let columns = Columns::new(&task, &sums);
                if !is_small(sums.rows)
                    && let Some(factors) = standard::factor(&columns, &sums)
                {
                    return Ok(Self {
                        basis: columns.into_basis(factors, &sums, Precision::Standard),
                        sums,
                    });
                }
            }
        }

        let plain = Pass::new(layout, Precision::Extended);
        let sums = centred(&task, run(plain)?)?;
        let columns = Columns::new(&task, &sums);
        let (mut factors, mut unsettled) = extended::factor(&columns, &sums, None, None);
        let (mut refinement, mut rounds) = (None, 0);
        while let Some(&column) = unsettled.columns.iter().chain(&unsettled.stale).min() {
            rounds += 1;
            if rounds > MOST_REFINEMENTS {
                return Err(Error::Unresolved { column }.into());
            }
            let next = Refinement::new(&columns, &sums, refinement.take(), &unsettled, &factors);
            let refinement = &*refinement.insert(next);
            let mut refined = |perturbed| -> Result<CrossProducts, E> {
                run(Pass { refinement: Some(refinement), perturbed, ..plain })
            };
            let sums = refined(false)?;
            let perturbed = unsettled.in_doubt.then(|| refined(true)).transpose()?;
            (factors, unsettled) =
                extended::factor(&columns, &sums, Some(refinement), perturbed.as_ref());
        }
        // Even so, rows may be well enough conditioned to be used in `f64`.
        let precision = if standard::suffices(&columns, &factors, &sums) {
            Precision::Standard
        } else {
            Precision::Extended
        };
        Ok(Self { basis: columns.into_basis(factors, &sums, precision), sums })
    }
}

/// Restates sums about the means of the dense columns.
fn centred(task: &Task<'_>, mut sums: CrossProducts) -> Result<CrossProducts, Error> {
    sums.check_magnitudes()?;
    let layout = task.layout;
    if let Some(shifts) = task.shifts {
        sums.shift_to(shifts);
    } else if layout.constant && sums.total_weight() > 0.0 {
        let mut shifts = vec![0.0; layout.width()];
        for &column in &layout.dense {
            shifts[column] = sums.mean(column);
        }
        sums.shift_to(&shifts);
    }
    Ok(sums)
}

/// Gram–Schmidt's result, without the columns themselves.
pub(crate) struct Factors {
    /// Row j combines the shifted columns up to j into column j's residual on the earlier ones.
    relations: Triangle,
    /// The sum of squares of that residual.
    squares: Vec<f64>,
    aliased: Vec<bool>,
}

/// The sizes of the columns, which every tolerance is relative to, so that units do not matter.
pub(crate) struct Columns<'a> {
    layout: &'a Layout,
    response: Option<usize>,
    excluded: &'a [bool],
    /// Each column's norm about zero: the scale of the rounding in its values.
    norms: Vec<f64>,
    /// Whether a few rows may outweigh the rest so far as to hide their residuals.
    has_extreme_weights: bool,
}

/// The size of the terms of a relation, before they cancel.
#[derive(Clone, Copy, Default)]
struct Terms {
    all: f64,
    /// Those of computed columns, each times the growth of the rounding in it.
    computed: f64,
}

impl<'a> Columns<'a> {
    fn new(&Task { layout, response, excluded, .. }: &Task<'a>, sums: &CrossProducts) -> Self {
        let norm = |column: usize| {
            let (squares, shift) = (sums.products.at(column, column).high, sums.shifts[column]);
            let moved = shift
                * (2.0 * sums.products.at(column, 0).high + shift * sums.products.at(0, 0).high);
            (squares + moved).max(0.0).sqrt()
        };
        let has_extreme_weights =
            sums.total_weight() > EXTREME_WEIGHTS * sums.rows as f64 * sums.lightest;
        Self {
            layout,
            response,
            excluded,
            norms: (0..layout.width()).map(norm).collect(),
            has_extreme_weights,
        }
    }

    fn is_response(&self, column: usize) -> bool {
        self.response.is_some_and(|first| column >= first)
    }

    fn excludes(&self, column: usize) -> bool {
        self.excluded.get(column) == Some(&true)
    }

    /// The norm of the residual that rounding may leave in a column. Any residual that the
    /// response's own digits can show is reported.
    fn rounding(&self, column: usize, relation: &[Extended]) -> f64 {
        if self.is_response(column) {
            f64::EPSILON * self.norms[column]
        } else {
            Pass::ROUNDING * self.terms(relation).all
        }
    }

    /// Σ |coefficient| · norm. The constant is exact, so it does not count.
    fn terms(&self, relation: &[Extended]) -> Terms {
        let mut terms = Terms::default();
        for (column, coefficient) in relation.iter().enumerate().skip(self.layout.constant.into()) {
            let size = coefficient.high.abs() * self.norms[column];
            terms.all += size;
            if let Origin::Computed { growth } = self.layout.origins[column] {
                terms.computed += size * growth;
            }
        }
        terms
    }

    fn into_basis(self, mut factors: Factors, sums: &CrossProducts, precision: Precision) -> Basis {
        let mut slack = Vec::new();
        for column in (0..self.layout.width())
            .filter(|&column| factors.aliased[column] && !self.excludes(column))
        {
            let rounding = Pass::ROUNDING * self.terms(factors.relations.row(column)).all;
            let missed = std::mem::take(&mut factors.squares[column]).max(0.0).sqrt();
            slack.push((
                column,
                Basis::ALLOWANCE * rounding.max(missed)
                    / sums.total_weight().max(f64::MIN_POSITIVE).sqrt(),
            ));
        }
        Basis::new(
            self.layout.constant,
            precision,
            sums.shifts.clone(),
            factors.relations,
            factors.squares,
            slack,
        )
    }
}
