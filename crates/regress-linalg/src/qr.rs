//! The triangular factor of a tall matrix, by Householder reflections a block at a time.

use crate::kernel::vector::{add_combination, sum_of_products};
use crate::triangle::Triangle;
use crate::{Basis, Extended, Precision};

/// The R of A = QR, for a narrow A whose rows come in blocks. It never forms A′A, so it keeps the
/// digits that squaring the condition number would lose. Factors of different rows merge.
///
/// ```
/// use regress_linalg::Qr;
///
/// let mut factor = Qr::new(3);
/// factor.add(&mut [vec![1.0, 1.0, 1.0], vec![1.0, 2.0, 3.0], vec![3.0, 5.0, 7.0]]);
/// assert!((factor.solve()[1] - 2.0).abs() < 1e-14 && factor.pivot(2) < 1e-14);
/// ```
///
/// Its methods panic at a column that it does not have.
#[derive(Clone, Debug, PartialEq)]
pub struct Qr {
    /// Each has an entry for every row of R. The diagonal is not negative.
    columns: Vec<Vec<f64>>,
}

impl Qr {
    /// The factor of no rows.
    pub fn new(width: usize) -> Self {
        Self { columns: vec![vec![0.0; width]; width] }
    }

    /// Adds some rows, which are given by column and are overwritten.
    pub fn add(&mut self, block: &mut [Vec<f64>]) {
        for j in 0..self.columns.len() {
            let (done, later) = block.split_at_mut(j + 1);
            let (own, pivot) = (&done[j][..], self.columns[j][j]);
            let squares = sum_of_products(own, own);
            if squares == 0.0 {
                continue;
            }
            // The reflection along (pivot + length, own), with the sign of R's row turned back.
            let length = pivot.mul_add(pivot, squares).sqrt();
            for (column, other) in self.columns[j + 1..].iter_mut().zip(later) {
                let entry = (pivot * column[j] + sum_of_products(own, other)) / length;
                add_combination(other, &[(own, 0.0, -(entry + column[j]) / (pivot + length))]);
                column[j] = entry;
            }
            self.columns[j][j] = length;
        }
    }

    /// Adds the rows of another factor of the same width.
    pub fn merge(&mut self, mut other: Self) {
        self.add(&mut other.columns);
    }

    /// The factor of some of the columns, in a given order.
    pub fn of_columns(&self, columns: impl IntoIterator<Item = usize>) -> Self {
        let mut block: Vec<_> = columns.into_iter().map(|j| self.columns[j].clone()).collect();
        let mut factor = Self::new(block.len());
        factor.add(&mut block);
        factor
    }

    /// Whether every entry is finite, which takes columns shorter than 10¹⁵⁴.
    pub fn is_finite(&self) -> bool {
        self.columns.iter().flatten().all(|entry| entry.is_finite())
    }

    /// A column of R. Its length and its products with the others are those of A's.
    pub fn column(&self, column: usize) -> &[f64] {
        &self.columns[column]
    }

    /// The product of two columns.
    pub fn product(&self, a: usize, b: usize) -> f64 {
        self.columns[a].iter().zip(&self.columns[b]).map(|(a, b)| a * b).sum()
    }

    /// The length of a column.
    pub fn length(&self, column: usize) -> f64 {
        self.product(column, column).sqrt()
    }

    /// The distance of a column from the span of those before it.
    pub fn pivot(&self, column: usize) -> f64 {
        self.columns[column][column]
    }

    /// Those of some columns that are further than a share of their length from the span of the
    /// ones kept before them.
    pub fn independent(&self, mut columns: Vec<usize>, share: f64) -> Vec<usize> {
        loop {
            let factor = self.of_columns(columns.iter().copied());
            match (0..columns.len()).find(|&j| factor.pivot(j) <= share * factor.length(j)) {
                Some(dependent) => columns.remove(dependent),
                None => return columns,
            };
        }
    }

    /// The least-squares coefficients of the last column on the others, which must be independent.
    pub fn solve(&self) -> Vec<f64> {
        self.coefficients(self.columns.len() - 1)
    }

    fn coefficients(&self, column: usize) -> Vec<f64> {
        self.substitute(self.columns[column][..column].to_vec())
    }

    /// Solves A′Ax = b on as many leading columns as b has entries.
    pub fn solve_normal(&self, b: Vec<f64>) -> Vec<f64> {
        self.substitute(self.solve_transposed(b))
    }

    fn substitute(&self, mut solution: Vec<f64>) -> Vec<f64> {
        for j in (0..solution.len()).rev() {
            solution[j] /= self.pivot(j);
            (0..j).for_each(|i| solution[i] -= solution[j] * self.columns[j][i]);
        }
        solution
    }

    /// Solves R′x = b on as many leading columns as b has entries. Then x′x is b′(A′A)⁻¹b.
    pub fn solve_transposed(&self, mut b: Vec<f64>) -> Vec<f64> {
        for j in 0..b.len() {
            let known: f64 = self.columns[j].iter().zip(&b[..j]).map(|(a, b)| a * b).sum();
            b[j] = (b[j] - known) / self.pivot(j);
        }
        b
    }

    /// The basis of so many leading columns, in which all but some independent ones are aliased.
    pub fn basis(&self, width: usize, kept: &[usize]) -> Basis {
        let (relations, squares) = self.of_columns(kept.iter().copied()).placed(width, kept);
        Basis::new(false, Precision::Standard, vec![0.0; width], relations, squares, Vec::new())
    }

    /// The basis whose `kept` columns are this factor's leading ones, with the shifts of another.
    pub fn basis_like(&self, other: &Basis, kept: &[usize]) -> Basis {
        let (relations, squares) = self.placed(other.width(), kept);
        other.with_factors(relations, squares)
    }

    fn placed(&self, width: usize, kept: &[usize]) -> (Triangle, Vec<f64>) {
        let (mut relations, mut squares) = (Triangle::zeros(width), vec![0.0; width]);
        for (j, &column) in kept.iter().enumerate() {
            let relation = relations.row_mut(column);
            kept.iter().zip(self.coefficients(j)).for_each(|(&k, own)| relation[k] = (-own).into());
            (relation[column], squares[column]) = (Extended::ONE, self.pivot(j).powi(2));
        }
        (relations, squares)
    }
}
