//! Dot products of every pair of a panel's columns, a register tile at a time.

use std::array::from_fn;

use pulp::Simd;

use super::panel::Panel;
use crate::Extended;
use crate::triangle::{Triangle, entries};

/// Calls `$tile::<S, A, B>` on tiles of at most `$height` × `$width` that cover the lower triangle
/// of a panel's columns from `$first` on. A tile's shape must be a constant for its sums to stay
/// in registers, hence the list of shapes.
macro_rules! cover {
    ($first:ident, $height:literal x $width:literal, [$(($a:literal, $b:literal)),*],
     $tile:ident($simd:ident, $panel:ident, $sums:expr)) => {
        // The short band goes first, where the triangle is narrowest.
        let mut height = ($panel.width - $first + $height - 1) % $height + 1;
        let mut top = $first;
        while top < $panel.width {
            for left in ($first..top + height).step_by($width) {
                match (height, (top + height - left).min($width)) {
                    $(($a, $b) => $tile::<S, $a, $b>($simd, $panel, $sums, top, left),)*
                    _ => unreachable!("every shape up to the largest is listed"),
                }
            }
            top += height;
            height = $height;
        }
    };
}

/// Adds the products of the columns from `first` on to a packed lower triangle, in `f64`.
///
/// A 4 × 3 tile fills the sixteen AVX2 registers and needs seven loads for twelve multiply-adds.
#[inline(always)]
pub(crate) fn add_standard<S: Simd>(simd: S, panel: &Panel, first: usize, sums: &mut [f64]) {
    cover!(first, 4 x 3,
        [(4, 3), (4, 2), (4, 1), (3, 3), (2, 2), (1, 1)],
        standard_tile(simd, panel, sums));
}

#[inline(always)]
fn standard_tile<S: Simd, const A: usize, const B: usize>(
    simd: S,
    panel: &Panel,
    sums: &mut [f64],
    top: usize,
    left: usize,
) {
    let length = panel.high::<S::f64s>(0).len();
    let rows: [&[S::f64s]; A] = from_fn(|a| &panel.high(top + a)[..length]);
    let columns: [&[S::f64s]; B] = from_fn(|b| &panel.high(left + b)[..length]);
    let mut tile = [[simd.splat_f64s(0.0); B]; A];
    for i in 0..length {
        let right: [S::f64s; B] = from_fn(|b| columns[b][i]);
        for a in 0..A {
            for b in 0..B {
                tile[a][b] = simd.mul_add_e_f64s(rows[a][i], right[b], tile[a][b]);
            }
        }
    }
    for (a, tile) in tile.into_iter().enumerate() {
        for (b, lanes) in tile.into_iter().enumerate() {
            if left + b <= top + a {
                sums[entries(top + a) + left + b] += simd.reduce_sum_f64s(lanes);
            }
        }
    }
}

/// Adds the products of the columns from `first` on to a triangle, in extended precision.
/// `norms` is scratch space of the panel's width.
#[inline(always)]
pub(crate) fn add_extended<S: Simd>(
    simd: S,
    panel: &Panel,
    first: usize,
    norms: &mut [f64],
    sums: &mut Triangle,
) {
    for (column, norm) in norms.iter_mut().enumerate() {
        let mut squares = simd.splat_f64s(0.0);
        for &values in panel.high(column) {
            squares = simd.mul_add_e_f64s(values, values, squares);
        }
        *norm = simd.reduce_sum_f64s(squares).sqrt();
    }
    cover!(first, 2 x 2, [(2, 2), (2, 1), (1, 1)], extended_tile(simd, panel, (norms, sums)));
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
    top: usize,
    left: usize,
) {
    let length = panel.high::<S::f64s>(0).len();
    let parts = |column| (&panel.high(column)[..length], &panel.low(column)[..length]);
    let rows: [(&[S::f64s], &[S::f64s]); A] = from_fn(|a| parts(top + a));
    let columns: [(&[S::f64s], &[S::f64s]); B] = from_fn(|b| parts(left + b));
    let bias = |a: usize, b: usize| 4.0 * norms[top + a] * norms[left + b];

    let mut low = [[simd.splat_f64s(0.0); B]; A];
    let mut high = low;
    for (a, high) in high.iter_mut().enumerate() {
        for (b, high) in high.iter_mut().enumerate() {
            *high = simd.splat_f64s(bias(a, b));
        }
    }
    for i in 0..length {
        for a in 0..A {
            for b in 0..B {
                let (x, x_low) = (rows[a].0[i], rows[a].1[i]);
                let (y, y_low) = (columns[b].0[i], columns[b].1[i]);
                let next = simd.mul_add_f64s(x, y, high[a][b]);
                let lost = simd.mul_add_f64s(x, y, simd.sub_f64s(high[a][b], next));
                let small = simd.mul_add_e_f64s(x, y_low, simd.mul_add_e_f64s(x_low, y, lost));
                high[a][b] = next;
                low[a][b] = simd.add_f64s(low[a][b], small);
            }
        }
    }
    for a in 0..A {
        for b in 0..B {
            if left + b <= top + a {
                // The lanes are multiples of the bias's last bit, and smaller: their sum is exact.
                let lanes = simd.sub_f64s(high[a][b], simd.splat_f64s(bias(a, b)));
                let (high, low) = (simd.reduce_sum_f64s(lanes), simd.reduce_sum_f64s(low[a][b]));
                *sums.at_mut(top + a, left + b) += Extended::exact_sum(high, low);
            }
        }
    }
}
