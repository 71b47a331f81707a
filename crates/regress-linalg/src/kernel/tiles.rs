//! Dot products of every pair of a panel's columns, a register tile at a time.
//!
//! The loops are bound by arithmetic, so each tile also asks for a column of the next block, which
//! then arrives from memory at no cost.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatRef, Par};
use pulp::Simd;

use super::panel::{Column, Panel, STRIDE};
use super::{LINE, Line, prefetch};
use crate::triangle::{Triangle, entries};
use crate::{Extended, Precision};

/// From this width on, a vector for each sum would outgrow the cache, and faer's kernel is as fast.
const WIDE: usize = 512;

/// The running products of a panel's columns.
pub(crate) enum Products {
    /// A packed triangle of vectors, whose lanes are only added up at the end.
    Narrow {
        vectors: Vec<Line>,
        lanes: usize,
    },
    Wide(Mat<f64>),
    /// With scratch space for the columns' norms.
    Extended(Triangle, Vec<f64>),
}

/// Calls `$tile::<S, A, B>` on tiles of at most `$height` × `$width` that cover the lower triangle
/// of a panel's columns from `$first` on. A tile's shape must be a constant for its sums to stay
/// in registers, hence the list of shapes.
macro_rules! cover {
    ($first:ident, $height:literal x $width:literal, [$(($a:literal, $b:literal)),*],
     $tile:ident($simd:ident, $panel:ident, $sums:expr, $upcoming:ident)) => {{
        // The short band goes first, where the triangle is narrowest.
        let mut height = ($panel.high.len() - $first + $height - 1) % $height + 1;
        let mut top = $first;
        while top < $panel.high.len() {
            for left in ($first..top + height).step_by($width) {
                let ahead = $upcoming.next().unwrap_or($panel.high.as_ptr().cast());
                match (height, (top + height - left).min($width)) {
                    $(($a, $b) => $tile::<S, $a, $b>($simd, $panel, $sums, ahead, top, left),)*
                    _ => unreachable!("every shape that the bands have is listed"),
                }
            }
            top += height;
            height = $height;
        }
    }};
}

impl Products {
    pub(crate) fn new(width: usize, precision: Precision) -> Self {
        match precision {
            Precision::Extended => Self::Extended(Triangle::zeros(width), vec![0.0; width]),
            Precision::Standard if width >= WIDE => Self::Wide(Mat::zeros(width, width)),
            Precision::Standard => {
                Self::Narrow { vectors: bytemuck::zeroed_vec(entries(width)), lanes: 0 }
            }
        }
    }

    /// Adds the products of a panel's columns from `first` on. `upcoming` gives the address of each
    /// column that will be read next.
    #[inline(always)]
    pub(crate) fn add<S: Simd>(
        &mut self,
        simd: S,
        panel: &Panel,
        first: usize,
        mut upcoming: impl Iterator<Item = *const f64>,
    ) {
        match self {
            Self::Narrow { vectors, lanes } => {
                *lanes = S::F64_LANES;
                let sums = bytemuck::cast_slice_mut(vectors);
                // A 4 × 3 tile fills the sixteen AVX2 registers: seven loads feed twelve products.
                cover!(first, 4 x 3, [(4, 3), (4, 2), (4, 1), (3, 3), (2, 2), (1, 1)], standard_tile(simd, panel, sums, upcoming));
            }
            Self::Wide(sums) => {
                let values: &[f64] = bytemuck::cast_slice(&panel.high);
                let columns = MatRef::from_column_major_slice_with_stride(
                    values,
                    panel.rows,
                    panel.high.len(),
                    STRIDE,
                );
                let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
                matmul(
                    sums,
                    lower,
                    Accum::Add,
                    columns.transpose(),
                    whole,
                    columns,
                    whole,
                    1.0,
                    Par::Seq,
                );
            }
            Self::Extended(sums, norms) => {
                for (column, norm) in panel.high.iter().zip(&mut *norms) {
                    *norm = norm_of(simd, &column.of()[..panel.vectors::<S>()]);
                }
                cover!(first, 2 x 2, [(2, 2), (2, 1), (1, 1)], extended_tile(simd, panel, (norms, sums), upcoming));
            }
        }
    }

    /// Returns the product of column i with column j ≤ i, and starts it again from zero.
    #[inline(always)]
    pub(crate) fn take(&mut self, i: usize, j: usize) -> Extended {
        match self {
            Self::Narrow { vectors, lanes } => {
                let vector = &mut bytemuck::cast_slice_mut::<_, f64>(vectors)
                    [(entries(i) + j) * *lanes..][..*lanes];
                vector.iter_mut().map(std::mem::take).sum::<f64>().into()
            }
            Self::Wide(sums) => std::mem::take(&mut sums[(i, j)]).into(),
            Self::Extended(sums, _) => std::mem::take(sums.at_mut(i, j)),
        }
    }
}

#[inline(always)]
fn norm_of<S: Simd>(simd: S, vectors: &[S::f64s]) -> f64 {
    let (mut even, mut odd) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
    for pair in vectors.chunks(2) {
        even = simd.mul_add_e_f64s(pair[0], pair[0], even);
        if let Some(&values) = pair.get(1) {
            odd = simd.mul_add_e_f64s(values, values, odd);
        }
    }
    simd.reduce_sum_f64s(simd.add_f64s(even, odd)).sqrt()
}

/// Runs `$body` on each vector `$i` of a column, whose place in its line is `$within`, and asks
/// for a line from `$ahead` on with each line.
macro_rules! for_each_vector {
    (($i:ident, $within:ident) in $panel:ident, $ahead:ident => $body:block) => {
        for line in 0..$panel.vectors::<S>() * S::F64_LANES / LINE {
            prefetch($ahead.wrapping_add(line * LINE));
            for $within in 0..LINE / S::F64_LANES {
                let $i = line * (LINE / S::F64_LANES) + $within;
                $body
            }
        }
    };
}

#[inline(always)]
fn standard_tile<S: Simd, const A: usize, const B: usize>(
    simd: S,
    panel: &Panel,
    sums: &mut [S::f64s],
    ahead: *const f64,
    top: usize,
    left: usize,
) {
    // The one square tile is the corner, which is all that a narrow panel has. It needs only its
    // lower half, and uses the other registers for a second set of sums, to hide their latency.
    let is_corner = A == B;
    let rows: &[Column] = &panel.high[top..][..A];
    let columns = if is_corner { rows } else { &panel.high[left..][..B] };
    let mut tiles = [[[simd.splat_f64s(0.0); B]; A]; 2];
    for_each_vector!((i, within) in panel, ahead => {
        let tile = &mut tiles[if is_corner { within % 2 } else { 0 }];
        for a in 0..A {
            for b in 0..if is_corner { a + 1 } else { B } {
                tile[a][b] = simd.mul_add_e_f64s(rows[a].of()[i], columns[b].of()[i], tile[a][b]);
            }
        }
    });
    for (a, (first, second)) in tiles[0].into_iter().zip(tiles[1]).enumerate() {
        for (b, (first, second)) in first.into_iter().zip(second).enumerate() {
            if left + b <= top + a {
                let sum = &mut sums[entries(top + a) + left + b];
                *sum = simd
                    .add_f64s(*sum, if is_corner { simd.add_f64s(first, second) } else { first });
            }
        }
    }
}

/// Each running sum starts from a bias of four times the Cauchy–Schwarz bound on the dot product.
/// It then never changes by a factor of two, so the difference between successive sums is exact
/// (Sterbenz's lemma), and one more fused multiply-add recovers what each step rounded away.
/// That takes four operations where a general compensated product takes ten.
#[inline(always)]
fn extended_tile<S: Simd, const A: usize, const B: usize>(
    simd: S,
    panel: &Panel,
    (norms, sums): (&[f64], &mut Triangle),
    ahead: *const f64,
    top: usize,
    left: usize,
) {
    let (rows, row_lows) = (&panel.high[top..][..A], &panel.low[top..][..A]);
    let (columns, column_lows) = (&panel.high[left..][..B], &panel.low[left..][..B]);
    let mut low = [[simd.splat_f64s(0.0); B]; A];
    let mut biases = low;
    for a in 0..A {
        for b in 0..B {
            biases[a][b] = simd.splat_f64s(4.0 * norms[top + a] * norms[left + b]);
        }
    }
    let mut high = biases;
    for_each_vector!((i, _within) in panel, ahead => {
        for a in 0..A {
            for b in 0..B {
                let (x, x_low) = (rows[a].of()[i], row_lows[a].of()[i]);
                let (y, y_low) = (columns[b].of()[i], column_lows[b].of()[i]);
                let next = simd.mul_add_f64s(x, y, high[a][b]);
                let lost = simd.mul_add_f64s(x, y, simd.sub_f64s(high[a][b], next));
                let small = simd.mul_add_e_f64s(x, y_low, simd.mul_add_e_f64s(x_low, y, lost));
                high[a][b] = next;
                low[a][b] = simd.add_f64s(low[a][b], small);
            }
        }
    });
    for a in 0..A {
        for b in 0..B {
            if left + b <= top + a {
                // The lanes are multiples of the bias's last bit, and smaller: their sum is exact.
                let lanes = simd.sub_f64s(high[a][b], biases[a][b]);
                let (high, low) = (simd.reduce_sum_f64s(lanes), simd.reduce_sum_f64s(low[a][b]));
                *sums.at_mut(top + a, left + b) += Extended::exact_sum(high, low);
            }
        }
    }
}
