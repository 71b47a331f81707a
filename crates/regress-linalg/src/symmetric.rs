//! Small symmetric matrices, such as those of correlations, given row by row.
//!
//! Only the lower triangle of an argument is read, and its rows may stop at the diagonal.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::svd::{ComputeSvdVectors, svd, svd_scratch};
use faer::{Accum, Mat, Par};

use crate::decompose::inverse_cholesky;
use crate::vector::sum_of_products;

fn matrix_of(rows: &[Vec<f64>]) -> Mat<f64> {
    Mat::from_fn(rows.len(), rows.len(), |i, j| entry(rows, i.max(j), i.min(j)))
}

fn entry(rows: &[Vec<f64>], i: usize, j: usize) -> f64 {
    rows[i].get(j).copied().unwrap_or(f64::NAN)
}

fn rows_of(matrix: &Mat<f64>) -> Vec<Vec<f64>> {
    matrix.row_iter().map(|row| row.iter().copied().collect()).collect()
}

/// FF′.
fn square(root: &Mat<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(root.nrows(), root.nrows());
    matmul(&mut product, Accum::Replace, root, root.transpose(), 1.0, Par::Seq);
    Mat::from_fn(root.nrows(), root.nrows(), |i, j| product[(i.max(j), i.min(j))])
}

/// FF′, for an F of any width.
pub fn of_root(root: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let width = root.first().map_or(0, Vec::len);
    rows_of(&square(&Mat::from_fn(root.len(), width, |i, j| entry(root, i, j))))
}

/// The inverse, or `None` if the matrix is not positive definite.
pub fn inverse(rows: &[Vec<f64>]) -> Option<Vec<Vec<f64>>> {
    let lower = inverse_cholesky(rows.len(), |i, j| entry(rows, i, j))?;
    Some(rows_of(&square(&lower.transpose().to_owned())))
}

/// The sweep operator on one variable of a matrix of covariances. Once a set has been swept, the
/// matrix holds minus the inverse of its covariances, the other variables' slopes on it, and their
/// covariances given it. A variable that does not exist changes nothing.
pub fn swept(rows: &[Vec<f64>], variable: usize) -> Vec<Vec<f64>> {
    let at = |k: usize, l: usize| entry(rows, k.max(l), k.min(l));
    let swept = |k: usize, l: usize| match (k == variable, l == variable) {
        _ if variable >= rows.len() => at(k, l),
        (true, true) => -at(k, l).recip(),
        (false, false) => at(k, l) - at(k, variable) * at(l, variable) / at(variable, variable),
        _ => at(k, l) / at(variable, variable),
    };
    (0..rows.len()).map(|k| (0..rows.len()).map(|l| swept(k, l)).collect()).collect()
}

/// The eigenvalues in rising order, and their vectors as columns. All are NaN if an entry is.
fn eigen(matrix: &Mat<f64>, wanted: ComputeEigenvectors) -> (Vec<f64>, Mat<f64>) {
    let size = matrix.nrows();
    let (mut values, mut vectors) = (Diag::zeros(size), Mat::zeros(size, size));
    let scratch = self_adjoint_evd_scratch::<f64>(size, wanted, Par::Seq, Default::default());
    let is_done = matrix.is_all_finite()
        && self_adjoint_evd(
            matrix.as_ref(),
            values.as_mut(),
            (wanted == ComputeEigenvectors::Yes).then_some(vectors.as_mut()),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
            Default::default(),
        )
        .is_ok();
    if is_done {
        (values.column_vector().iter().copied().collect(), vectors)
    } else {
        (vec![f64::NAN; size], Mat::full(size, size, f64::NAN))
    }
}

/// The eigenvalues in rising order. All are NaN if an entry is not finite.
pub fn eigenvalues(rows: &[Vec<f64>]) -> Vec<f64> {
    eigen(&matrix_of(rows), ComputeEigenvectors::No).0
}

/// The singular values, in falling order, of a matrix of any shape whose rows are given.
pub fn singular_values(rows: &[Vec<f64>]) -> Vec<f64> {
    let (height, width, none) =
        (rows.len(), rows.first().map_or(0, Vec::len), ComputeSvdVectors::No);
    let (matrix, mut values) =
        (Mat::from_fn(height, width, |i, j| entry(rows, i, j)), Diag::zeros(height.min(width)));
    let mut scratch =
        MemBuffer::new(svd_scratch::<f64>(height, width, none, none, Par::Seq, Default::default()));
    let is_done = matrix.is_all_finite()
        && svd(
            matrix.as_ref(),
            values.as_mut(),
            None,
            None,
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .is_ok();
    values.column_vector().iter().map(|&value| if is_done { value } else { f64::NAN }).collect()
}

/// Gram–Schmidt on vectors, each of which may carry a number that is combined as it is. Gives each
/// one's length beyond those before it, and its number over that length. Both are NaN for a vector
/// that is within `rounding` of the earlier ones, as a share of its own length.
pub fn orthogonalized(
    vectors: impl IntoIterator<Item = (Vec<f64>, f64)>,
    rounding: f64,
) -> Vec<[f64; 2]> {
    let mut units: Vec<(Vec<f64>, f64)> = Vec::new();
    let next = |(mut vector, mut number): (Vec<f64>, f64)| {
        let whole = sum_of_products(&vector, &vector).sqrt();
        // The second round removes what the rounding of the first one left.
        for (unit, carried) in units.iter().chain(&units) {
            let share = sum_of_products(&vector, unit);
            vector.iter_mut().zip(unit).for_each(|(entry, other)| *entry -= share * other);
            number -= share * carried;
        }
        let length = sum_of_products(&vector, &vector).sqrt();
        if length <= rounding * whole {
            return [f64::NAN; 2];
        }
        units.push((vector.into_iter().map(|entry| entry / length).collect(), number / length));
        [length, number / length]
    };
    vectors.into_iter().map(next).collect()
}

/// The least eigenvalue: NaN if the matrix is empty or has an entry that is not finite.
pub fn least_eigenvalue(rows: &[Vec<f64>]) -> f64 {
    eigenvalues(rows).first().copied().unwrap_or(f64::NAN)
}

/// An F for which FF′ is the matrix, once its eigenvalues are raised to a floor.
fn floored_root(matrix: &Mat<f64>, floor: f64) -> Mat<f64> {
    let (values, vectors) = eigen(matrix, ComputeEigenvectors::Yes);
    Mat::from_fn(values.len(), values.len(), |i, j| vectors[(i, j)] * values[j].max(floor).sqrt())
}

/// An F for which FF′ is a matrix of covariances.
pub fn root(rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
    rows_of(&floored_root(&matrix_of(rows), 0.0))
}

/// The correlation matrix with no eigenvalue below about `floor` that is nearest in the sum of
/// squared differences, by the alternating projections of Higham (2002).
pub fn nearest_correlations(rows: &[Vec<f64>], floor: f64) -> Vec<Vec<f64>> {
    /// Convergence is linear, and takes a few dozen rounds. Any round gives a valid matrix.
    const MOST_ROUNDS: usize = 500;
    const SETTLED: f64 = 1e-12;
    // With Dykstra's correction, restoring the unit diagonal changes only the diagonal of the
    // matrix that is projected.
    let mut shifted = matrix_of(rows);
    let mut definite = shifted.clone();
    for _ in 0..MOST_ROUNDS {
        definite = square(&floored_root(&shifted, floor));
        let excess: Vec<f64> = (0..rows.len()).map(|i| definite[(i, i)] - 1.0).collect();
        if !excess.iter().any(|excess| excess.abs() > SETTLED) {
            break;
        }
        excess.iter().enumerate().for_each(|(i, excess)| shifted[(i, i)] -= excess);
    }
    rows_of(&Mat::from_fn(rows.len(), rows.len(), |i, j| {
        definite[(i, j)] / (definite[(i, i)] * definite[(j, j)]).sqrt()
    }))
}
