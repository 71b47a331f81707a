//! An orthogonal basis for a matrix's columns, in which variances are sums of squares.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use serde::{Deserialize, Serialize};

use crate::kernel::vectorized;
use crate::triangle::Triangle;
use crate::{Block, Error, Extended, Layout, Pass, Precision, Values};

/// The Gram–Schmidt basis of a matrix X, as the shifts and the triangular combinations that turn
/// rows of X into rows of it.
///
/// It stands in for (X′WX)⁻¹. From even a correctly rounded inverse, x′(X′WX)⁻¹x can come out
/// negative; here it is a sum of squares, as accurate as the fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct Basis(Parts);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parts {
    constant: bool,
    /// The arithmetic that rows need when they are turned into this basis.
    precision: Precision,
    shifts: Vec<f64>,
    /// Row j combines the shifted columns up to j into column j's residual on the earlier ones.
    relations: Triangle,
    /// The weighted sum of squares of that residual: zero for an aliased column.
    squares: Vec<f64>,
    /// Each aliased column, and by how much a row may miss its relation.
    slack: Vec<(usize, f64)>,
}

impl TryFrom<Parts> for Basis {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self, Error> {
        let width = parts.squares.len();
        let agrees = parts.shifts.len() == width
            && width >= usize::from(parts.constant)
            && parts.relations.has_size(width)
            && parts.slack.iter().all(|&(column, _)| column < width);
        if agrees { Ok(Self(parts)) } else { Err(Error::Shape) }
    }
}

/// An aliased column as a combination of the columns before it.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependency {
    /// The aliased column.
    pub column: usize,
    /// The columns that it is made of, with their coefficients: empty for a column of zeros, and
    /// `None` if rounding leaves no digit of them.
    pub terms: Option<Vec<(usize, f64)>>,
}

impl Basis {
    /// New rows may miss a relation by this many times as much as the fitted rows could have.
    pub(crate) const ALLOWANCE: f64 = 20.0;

    pub(crate) fn new(
        constant: bool,
        precision: Precision,
        shifts: Vec<f64>,
        relations: Triangle,
        squares: Vec<f64>,
        slack: Vec<(usize, f64)>,
    ) -> Self {
        Self(Parts { constant, precision, shifts, relations, squares, slack })
    }

    /// The number of columns, aliased ones included.
    pub fn width(&self) -> usize {
        self.0.squares.len()
    }

    /// The number of columns that are not aliased.
    pub fn rank(&self) -> usize {
        self.kept().count()
    }

    /// Whether column 0 is a constant.
    pub fn has_constant(&self) -> bool {
        self.0.constant
    }

    /// Whether a column was left out as a combination of earlier ones.
    pub fn is_aliased(&self, column: usize) -> bool {
        !self.0.squares.get(column).is_some_and(|&squares| squares > 0.0)
    }

    /// The precision that blocks must be computed in to be used with this basis.
    pub fn precision(&self) -> Precision {
        self.0.precision
    }

    pub(crate) fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.width()).filter(|&column| !self.is_aliased(column))
    }

    /// What is taken from each column before anything else. Only dense columns beside a constant have one.
    pub fn shifts(&self) -> &[f64] {
        &self.0.shifts
    }

    pub(crate) fn relation(&self, column: usize) -> &[Extended] {
        self.0.relations.row(column)
    }

    pub(crate) fn squares(&self, column: usize) -> f64 {
        self.0.squares[column]
    }

    /// What a column's residual is multiplied by to be orthonormal. The greatest sum of squares
    /// stands for a direction that has no variance at all.
    pub(crate) fn scale(&self, column: usize) -> f64 {
        if self.squares(column) < f64::MAX { self.squares(column).sqrt().recip() } else { 0.0 }
    }

    /// The same coordinates with other relations.
    pub(crate) fn with_factors(&self, relations: Triangle, squares: Vec<f64>) -> Self {
        Self::new(
            self.0.constant,
            self.0.precision,
            self.0.shifts.clone(),
            relations,
            squares,
            Vec::new(),
        )
    }

    /// Adds a column that is not shifted.
    pub(crate) fn push(&mut self, relation: &[Extended], squares: f64) {
        self.0.shifts.push(0.0);
        self.0.squares.push(squares);
        self.0.relations.push(relation);
    }

    /// A basis in the same coordinates for the constant alone, under weights of the given sum.
    pub fn of_constant(&self, total_weight: f64) -> Self {
        let mut parts = Parts {
            relations: Triangle::zeros(self.width()),
            squares: vec![0.0; self.width()],
            slack: Vec::new(),
            ..self.0.clone()
        };
        if parts.constant {
            (*parts.relations.at_mut(0, 0), parts.squares[0]) = (Extended::ONE, total_weight);
        }
        Self(parts)
    }

    /// ln det X′WX, over the columns that are not aliased.
    pub fn log_determinant(&self) -> f64 {
        self.kept().map(|column| self.squares(column).ln()).sum()
    }

    /// The basis of so many of the first columns.
    pub fn leading(&self, width: usize) -> Self {
        let mut own = self.clone();
        (width..self.width()).for_each(|_| own.pop());
        own
    }

    /// Drops the last column.
    pub(crate) fn pop(&mut self) {
        let last = self.width() - 1;
        self.0.shifts.truncate(last);
        self.0.squares.truncate(last);
        self.0.relations.truncate(last);
        self.0.slack.retain(|&(column, _)| column < last);
    }

    /// Restates a combination of shifted columns, plus `offset`, for the columns as given. That
    /// changes only the coefficient of the constant.
    pub(crate) fn unshifted(&self, combination: &[Extended], offset: f64) -> Vec<f64> {
        let mut coefficients: Vec<f64> = combination.iter().map(|entry| entry.high).collect();
        if self.0.constant {
            coefficients[0] = (self.constant_of(combination) + offset.into()).high;
        }
        coefficients
    }

    fn constant_of(&self, combination: &[Extended]) -> Extended {
        vectorized(
            #[inline(always)]
            || {
                let mut constant = combination[0];
                for (&entry, &shift) in combination.iter().zip(self.shifts()).skip(1) {
                    constant += entry * (-shift).into();
                }
                constant
            },
        )
    }

    /// Calls `visit(k, j, value)` with the entries of F, where (X′WX)⁻¹ = FF′.
    fn for_each_root_entry(&self, mut visit: impl FnMut(usize, usize, f64)) {
        for j in self.kept() {
            let (relation, scale) = (self.relation(j), self.scale(j));
            for (k, entry) in relation.iter().enumerate() {
                let is_constant = k == 0 && self.0.constant;
                visit(
                    k,
                    j,
                    if is_constant { self.constant_of(relation) } else { *entry }.high * scale,
                );
            }
        }
    }

    /// The diagonal of (X′WX)⁻¹, with zeros for aliased columns.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        let mut diagonal = vec![0.0; self.width()];
        self.for_each_root_entry(|k, _, entry| diagonal[k] += entry * entry);
        diagonal
    }

    /// The rows of an F for which (X′WX)⁻¹ = FF′, with zeros for aliased columns.
    pub fn inverse_root(&self) -> Vec<Vec<f64>> {
        let mut root = vec![vec![0.0; self.width()]; self.width()];
        self.for_each_root_entry(|k, j, entry| root[k][j] = entry);
        root
    }

    /// (X′WX)⁻¹ row by row, with zeros for aliased columns.
    pub fn inverse(&self) -> Vec<Vec<f64>> {
        let width = self.width();
        let (mut root, mut inverse) = (Mat::zeros(width, width), Mat::zeros(width, width));
        self.for_each_root_entry(|k, j, entry| root[(k, j)] = entry);
        matmul(&mut inverse, Accum::Replace, &root, root.transpose(), 1.0, Par::Seq);
        (0..width).map(|i| (0..width).map(|j| inverse[(i.max(j), i.min(j))]).collect()).collect()
    }

    /// Whether this could be the basis of a matrix with the given layout, perhaps with a border.
    pub fn suits(&self, layout: &Layout) -> bool {
        layout.constant == self.0.constant && layout.width() <= self.width()
    }

    pub(crate) fn check(&self, layout: &Layout, block: &Block<'_>) -> Result<(), Error> {
        if self.suits(layout) { layout.check(block) } else { Err(Error::Shape) }
    }

    fn residual(
        &self,
        layout: &Layout,
        block: &Block<'_>,
        column: usize,
        precision: Precision,
    ) -> Values<'static> {
        block.combine(layout, self.shifts(), self.relation(column), precision)
    }

    /// A block's rows of one column of the orthonormal basis. Over the rows that the basis was made
    /// from, the column has a weighted sum of squares of 1.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the block does not have this basis's columns, or the column is aliased.
    pub fn orthonormal(
        &self,
        layout: &Layout,
        block: &Block<'_>,
        column: usize,
        precision: Precision,
    ) -> Result<Vec<f64>, Error> {
        self.check(layout, block)?;
        if self.is_aliased(column) {
            return Err(Error::Shape);
        }
        let scale = self.squares(column).sqrt().recip();
        let mut values = self.residual(layout, block, column, precision).into_rounded();
        values.iter_mut().for_each(|value| *value *= scale);
        Ok(values)
    }

    /// For each aliased column, by how much each row of a block misses its relation: zero if by no
    /// more than rounding. The data say nothing about a fitted value at a row that misses one.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the block does not have this basis's columns.
    pub fn departures(
        &self,
        layout: &Layout,
        block: &Block<'_>,
    ) -> Result<Vec<(usize, Vec<f64>)>, Error> {
        self.check(layout, block)?;
        let departures = self.0.slack.iter().map(|&(column, slack)| {
            let mut missed =
                self.residual(layout, block, column, Precision::Extended).into_rounded();
            for (row, missed) in missed.iter_mut().enumerate() {
                // A row far outside the data has larger rounding errors than `slack` allows for.
                let own_rounding = || {
                    Self::ALLOWANCE
                        * Pass::ROUNDING
                        * block.term_sizes(layout, self.relation(column), row)
                };
                if missed.abs() <= slack || missed.abs() <= own_rounding() {
                    *missed = 0.0;
                }
            }
            (column, missed)
        });
        Ok(departures.collect())
    }

    /// The relations that made columns aliased. `norms` gives the root mean square of each
    /// column about its shift.
    pub(crate) fn dependencies(&self, norms: impl Fn(usize) -> f64) -> Vec<Dependency> {
        /// A term below this share of the relation is an artefact of rounding.
        const ARTEFACT: f64 = 1e-7;

        let describe = |&(column, slack): &(usize, f64)| {
            let relation = self.relation(column);
            let coefficients = self.unshifted(relation, 0.0);
            let matters = |&k: &usize| match k {
                0 if self.0.constant => {
                    coefficients[0].abs() > self.constant_error(relation, &norms, slack)
                }
                _ => coefficients[k].abs() * norms(k) > (ARTEFACT * norms(column)).max(slack),
            };
            let terms: Vec<_> =
                (0..column).filter(matters).map(|k| (k, -coefficients[k])).collect();
            let is_zero = norms(column) == 0.0 && self.shifts()[column] == 0.0;
            Dependency { column, terms: (is_zero || !terms.is_empty()).then_some(terms) }
        };
        self.0.slack.iter().map(describe).collect()
    }

    /// How far rounding may move a relation's constant: by `slack`, levered by the distance from
    /// the data to the origin.
    fn constant_error(
        &self,
        relation: &[Extended],
        norms: impl Fn(usize) -> f64,
        slack: f64,
    ) -> f64 {
        let lever = (1..relation.len() - 1)
            .filter(|&k| relation[k].high != 0.0)
            .map(|k| self.shifts()[k].abs() / norms(k));
        slack * (1.0 + lever.fold(0.0, f64::max))
    }
}
