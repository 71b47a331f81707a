//! The curvature of several equations that share one matrix of predictors.

use super::extended::Elimination;
use super::standard::cholesky;
use crate::triangle::{Triangle, entries};
use crate::{Basis, CrossProducts, Error, Extended, Precision};

/// Errors of 2·10⁻¹⁶ in the sums may grow by this factor and leave eleven digits.
const MOST_AMPLIFICATION: f64 = 4e4;

/// A pivot whose error may be more than this share of it counts as zero.
const RESOLVED: f64 = 1e-6;

/// A term below this share of a null direction's largest is an artefact of rounding.
const ARTEFACT: f64 = 1e-12;

/// A symmetric matrix of blocks X′WⱼₖX, one for each pair of equations, with a border for any
/// parameters that have no column.
#[derive(Clone, Debug)]
pub struct Stacked {
    products: Triangle,
    /// The norm that each row's rounding errors are in proportion to.
    scales: Vec<f64>,
}

/// A [`Stacked`] matrix, factored.
#[derive(Clone, Debug)]
pub struct Factored {
    /// Its basis, in which excluded parameters and those of the null directions are aliased.
    pub basis: Basis,
    /// Whether some pivot was negative. The basis then has its magnitude instead.
    pub is_indefinite: bool,
    /// Directions that the matrix takes to zero. Each ends with a 1, at a parameter that no other
    /// direction moves.
    pub null: Vec<Vec<Extended>>,
}

impl Stacked {
    /// Assembles the matrix in the coordinates of a basis of X.
    ///
    /// `blocks` holds the sums of the pairs (0, 0), (1, 0), (1, 1), (2, 0), …, with the default for
    /// a block of zeros. Each row of the `border` runs up to the diagonal.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the sizes do not agree.
    pub fn new(
        origin: &Basis,
        equations: usize,
        blocks: Vec<CrossProducts>,
        border: &[Vec<Extended>],
    ) -> Result<Self, Error> {
        let width = origin.width();
        let is_misshapen = |sums: &CrossProducts| sums.rows > 0 && sums.width() != width;
        if blocks.len() != entries(equations) || blocks.iter().any(is_misshapen) {
            return Err(Error::Shape);
        }
        let size = equations * width;
        let mut stacked = Self { products: Triangle::zeros(size), scales: vec![0.0; size] };
        let pairs = (0..equations).flat_map(|j| (0..=j).map(move |k| (j, k)));
        for ((j, k), mut sums) in pairs.zip(blocks).filter(|(_, sums)| sums.rows > 0) {
            sums.shift_to(origin.shifts());
            for a in 0..width {
                let row = &mut stacked.products.row_mut(j * width + a)[k * width..];
                for (b, entry) in row.iter_mut().take(width).enumerate() {
                    *entry = sums.products.at(a, b);
                }
                if j == k {
                    stacked.scales[j * width + a] = sums.scale(a);
                }
            }
        }
        stacked.bordered(border)
    }

    /// A matrix that is all border, from its rows up to the diagonal.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a row has another length.
    pub fn of_rows(rows: &[Vec<Extended>]) -> Result<Self, Error> {
        Self { products: Triangle::default(), scales: Vec::new() }.bordered(rows)
    }

    fn bordered(mut self, border: &[Vec<Extended>]) -> Result<Self, Error> {
        for row in border {
            let [own] = row.get(self.scales.len()..).unwrap_or_default() else {
                return Err(Error::Shape);
            };
            self.products.push(row);
            self.scales.push(own.high.abs().sqrt());
        }
        Ok(self)
    }

    fn basis(&self, precision: Precision, relations: Triangle, squares: Vec<f64>) -> Basis {
        Basis::new(false, precision, vec![0.0; self.scales.len()], relations, squares, Vec::new())
    }

    /// Factors the matrix in `f64`, without the excluded parameters. `None` means that it is not
    /// positive definite, or that sums in `f64` do not give enough digits.
    pub fn factor_quickly(&self, excluded: &[bool]) -> Option<Basis> {
        let factors = cholesky(&self.products, self.scales.len(), excluded)?;
        let basis = self.basis(Precision::Standard, factors.relations, factors.squares);
        let is_accurate =
            |(variance, scale): (f64, &f64)| variance * scale * scale <= MOST_AMPLIFICATION;
        basis.inverse_diagonal().into_iter().zip(&self.scales).all(is_accurate).then_some(basis)
    }

    /// Factors sums that were taken in extended precision, without the excluded parameters.
    pub fn factor(&self, excluded: &[bool]) -> Factored {
        let size = self.scales.len();
        let mut elimination = Elimination::new(&self.products, self.scales.clone());
        let (mut relations, mut squares) = (Triangle::zeros(size), vec![0.0; size]);
        let (mut relation, mut null, mut is_indefinite) = (Vec::new(), Vec::new(), false);
        for (j, squares) in squares.iter_mut().enumerate() {
            let mut reciprocal = Extended::ZERO;
            if excluded.get(j) != Some(&true) {
                let pivot = elimination.eliminate(j, &mut relation);
                if RESOLVED * pivot.high.abs() > elimination.error(&relation) {
                    is_indefinite |= pivot.high < 0.0;
                    reciprocal = Extended::ONE / pivot;
                    *squares = pivot.high.abs();
                    relations.row_mut(j).copy_from_slice(&relation);
                } else {
                    null.push(self.cleaned(&relation));
                }
            }
            elimination.reciprocals.push(reciprocal);
        }
        Factored { basis: self.basis(Precision::Extended, relations, squares), is_indefinite, null }
    }

    fn cleaned(&self, direction: &[Extended]) -> Vec<Extended> {
        let sizes =
            direction.iter().zip(&self.scales).map(|(entry, scale)| entry.high.abs() * scale);
        let floor = ARTEFACT * sizes.clone().fold(0.0, f64::max);
        let cleaned = direction.iter().zip(sizes).enumerate().map(|(place, (&entry, size))| {
            if size >= floor || place + 1 == direction.len() { entry } else { Extended::ZERO }
        });
        cleaned.collect()
    }
}
