//! Many combinations of a block's dense columns at once.

use super::{LINE, prefetch, vectorized};

/// Rows at a time. For two combinations that makes twelve independent sums of four lanes, which hide
/// the latency of a multiply-add and share each load.
const ROWS: usize = 24;

/// A run of one shifted column, placed so that no load straddles two cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Run([f64; ROWS]);

/// Some combinations of some shifted columns.
pub(crate) struct Combinations<'a> {
    /// The columns, with their shifts.
    pub(crate) columns: Vec<(&'a [f64], f64)>,
    pub(crate) rows: usize,
    /// For each combination, a constant and the factors of the leading columns.
    pub(crate) factors: Vec<(f64, Vec<f64>)>,
}

impl Combinations<'_> {
    /// Visits each run of rows in each combination, with the numbers of both. The last run is padded.
    fn visit(&self, mut visit: impl FnMut(usize, usize, &[f64; ROWS])) {
        let mut staged = vec![Run([0.0; ROWS]); self.columns.len()];
        let paired = |pair: &[(f64, Vec<f64>)]| {
            let both = [&pair[0], &pair[pair.len() - 1]];
            let at = |column: usize| {
                both.map(|(_, factors)| factors.get(column).copied().unwrap_or(0.0))
            };
            let factors: Vec<_> = (0..both[0].1.len().max(both[1].1.len())).map(at).collect();
            (both.map(|(constant, _)| *constant), factors)
        };
        let pairs: Vec<_> = self.factors.chunks(2).map(paired).collect();
        vectorized(
            #[inline(always)]
            || {
                for run in 0..self.rows.div_ceil(ROWS) {
                    for (Run(staged), &(values, shift)) in staged.iter_mut().zip(&self.columns) {
                        let rest = &values[run * ROWS..];
                        // A local copy of known length cannot alias, so its loop is vectorized.
                        if let Some(&(mut whole)) = rest.first_chunk::<ROWS>() {
                            whole.iter_mut().for_each(|value| *value -= shift);
                            *staged = whole;
                        } else {
                            staged
                                .iter_mut()
                                .zip(rest)
                                .for_each(|(own, value)| *own = value - shift);
                        }
                    }
                    for (pair, (constants, factors)) in pairs.iter().enumerate() {
                        // Memory is idle during this work, so ask for the block after the next.
                        for (values, _) in self.columns.iter().skip(2 * pair).take(2) {
                            let ahead = values.as_ptr().wrapping_add(2 * self.rows + run * ROWS);
                            (0..ROWS / LINE)
                                .for_each(|line| prefetch(ahead.wrapping_add(line * LINE)));
                        }
                        let (mut first, mut second) = ([constants[0]; ROWS], [constants[1]; ROWS]);
                        for ([a, b], Run(staged)) in factors.iter().zip(&staged) {
                            for row in 0..ROWS {
                                first[row] = a.mul_add(staged[row], first[row]);
                                second[row] = b.mul_add(staged[row], second[row]);
                            }
                        }
                        visit(run, 2 * pair, &first);
                        if 2 * pair + 1 < self.factors.len() {
                            visit(run, 2 * pair + 1, &second);
                        }
                    }
                }
            },
        );
    }

    /// Each combination's value at each row.
    pub(crate) fn values(&self) -> Vec<Vec<f64>> {
        let padded = self.rows.next_multiple_of(ROWS);
        let mut all: Vec<_> = self.factors.iter().map(|_| Vec::with_capacity(padded)).collect();
        self.visit(
            #[inline(always)]
            |_, combination, values| all[combination].extend_from_slice(values),
        );
        all.iter_mut().for_each(|values| values.truncate(self.rows));
        all
    }

    /// Each row's sum of the squares of those, which are never stored.
    pub(crate) fn squared_lengths(&self) -> Vec<f64> {
        let mut runs = vec![[0.0; ROWS]; self.rows.div_ceil(ROWS)];
        self.visit(
            #[inline(always)]
            |run, _, values| {
                let sums = &mut runs[run];
                (0..ROWS).for_each(|row| sums[row] += values[row] * values[row]);
            },
        );
        let mut lengths = runs.into_flattened();
        lengths.truncate(self.rows);
        lengths
    }
}
