//! Many combinations of a block's dense columns at once.

use super::vectorized;

/// Rows at a time: enough independent sums to hide the latency of a multiply-add.
const ROWS: usize = 32;

/// For each combination, given as a constant and the factors of the leading columns, its value at
/// each row. Columns come with their shifts.
pub(crate) fn combinations(
    columns: &[(&[f64], f64)],
    rows: usize,
    combinations: &[(f64, Vec<f64>)],
) -> Vec<Vec<f64>> {
    let mut results: Vec<_> =
        combinations.iter().map(|_| Vec::with_capacity(rows.next_multiple_of(ROWS))).collect();
    let mut staged = vec![[0.0; ROWS]; columns.len()];
    vectorized(
        #[inline(always)]
        || {
            for start in (0..rows).step_by(ROWS) {
                for (staged, (values, shift)) in staged.iter_mut().zip(columns) {
                    staged
                        .iter_mut()
                        .zip(&values[start..])
                        .for_each(|(staged, value)| *staged = value - shift);
                }
                for (result, (constant, factors)) in results.iter_mut().zip(combinations) {
                    let mut sums = [*constant; ROWS];
                    for (factor, staged) in factors.iter().zip(&staged) {
                        for row in 0..ROWS {
                            sums[row] = factor.mul_add(staged[row], sums[row]);
                        }
                    }
                    result.extend_from_slice(&sums);
                }
            }
        },
    );
    results.iter_mut().for_each(|result| result.truncate(rows));
    results
}
