//! The polychoric correlation of a table of counts (Olsson, 1979).

use regress_inference::{Bound, MultivariateNormal, Test};

use super::likelihood::{Quadratic, is_rising};

/// The counts of two ordinal variables, row by row.
pub(super) struct Table {
    pub(super) counts: Vec<f64>,
    pub(super) width: usize,
}

/// A cell's log-probability, and the derivatives of its probability over that probability. A
/// parameter may be listed more than once.
#[derive(Default)]
pub(super) struct Cell {
    log: f64,
    pub(super) first: Vec<(usize, f64)>,
    second: Vec<(usize, usize, f64)>,
}

/// What can keep a table's likelihood rising all the way to a correlation of ±1.
pub(super) enum Shape {
    Ordinary,
    /// Every pair of observations that differs in both variables differs in the same way. These
    /// two occupied cells, in different rows and columns, are the nearest to each other.
    Staircase([usize; 2]),
    /// Each category of one variable goes with one of the other, rising (1) or falling (−1).
    Diagonal(f64),
}

/// A category is the half-line beyond one of its thresholds, less that beyond the other. Returns
/// the side, as 1 for below, and those thresholds. The side is that on which the density falls, so
/// that a cell far from the others is a difference of probabilities that are small too.
fn half_lines(category: usize, thresholds: &[f64], falls_upward: bool) -> (f64, Vec<usize>) {
    match category {
        0 => (1.0, vec![0]),
        last if last == thresholds.len() => (-1.0, vec![last - 1]),
        _ if falls_upward => (-1.0, vec![category - 1, category]),
        _ => (1.0, vec![category, category - 1]),
    }
}

impl Table {
    pub(super) fn occupied(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.counts.iter().copied().enumerate().filter(|&(_, count)| count > 0.0)
    }

    fn position(&self, cell: usize) -> [usize; 2] {
        [cell / self.width, cell % self.width]
    }

    /// The occupied cells at a point: the correlation, the rows' thresholds, and the columns'.
    pub(super) fn cells(&self, point: &[f64]) -> Option<Vec<Cell>> {
        let (r, first_column) = (point[0], point.len() + 1 - self.width);
        let thresholds = [&point[1..first_column], &point[first_column..]];
        let normal =
            MultivariateNormal::new(2, &[r]).filter(|_| thresholds.into_iter().all(is_rising))?;

        // Each orthant's cell, its sign in the sum, its parameters, and its two sides.
        let mut orthants = Vec::new();
        for (place, (cell, _)) in self.occupied().enumerate() {
            let position = self.position(cell);
            let centre = |axis: usize| {
                let (thresholds, category) = (thresholds[axis], position[axis]);
                thresholds[category.saturating_sub(1)]
                    .midpoint(thresholds[category.min(thresholds.len() - 1)])
            };
            let [(x_side, xs), (y_side, ys)] = [0, 1].map(|axis| {
                half_lines(position[axis], thresholds[axis], centre(axis) > r * centre(1 - axis))
            });
            for (x, x_sign) in xs.into_iter().zip([1.0, -1.0]) {
                orthants.extend(ys.iter().zip([x_sign, -x_sign]).map(|(y, sign)| {
                    (place, sign, [1 + x, first_column + y, 0], [x_side, y_side])
                }));
            }
        }
        let sides =
            [0, 1].map(|axis| orthants.iter().map(|orthant| orthant.3[axis]).collect::<Vec<_>>());
        let bounds = [0, 1].map(|axis| Bound {
            limits: orthants.iter().map(|orthant| point[orthant.2[axis]]).collect(),
            signs: &sides[axis],
        });
        let derivatives = normal.derivatives(&bounds, true)?;
        let curvatures = [0, 1, 2].map(|j| [0, 1, 2].map(|k| derivatives.curvatures(j, k)));

        let (logs, mut start) = (derivatives.logs(), 0);
        let cell = |own: &[(usize, f64, [usize; 3], [f64; 2])]| {
            let terms = own.iter().zip(start..);
            let share: f64 = terms
                .clone()
                .map(|((_, sign, ..), row)| sign * (logs[row] - logs[start]).exp())
                .sum();
            let mut cell = Cell { log: logs[start] + share.ln(), ..Cell::default() };
            for ((_, sign, parameters, _), row) in terms {
                let (share, slope) =
                    (sign * (logs[row] - cell.log).exp(), |j: usize| derivatives.slopes(j)[row]);
                for j in 0..3 {
                    cell.first.push((parameters[j], share * slope(j)));
                    cell.second.extend((0..3).map(|k| {
                        (
                            parameters[j],
                            parameters[k],
                            share * (slope(j) * slope(k) - curvatures[j][k][row]),
                        )
                    }));
                }
            }
            start += own.len();
            cell
        };
        Some(orthants.chunk_by(|a, b| a.0 == b.0).map(cell).collect())
    }

    pub(super) fn likelihood(&self, point: &[f64]) -> Option<Quadratic> {
        let mut total = Quadratic::zero(point.len());
        for (cell, (_, count)) in self.cells(point)?.into_iter().zip(self.occupied()) {
            total.value += count * cell.log;
            for &(j, slope) in &cell.first {
                total.gradient[j] += count * slope;
                cell.first
                    .iter()
                    .for_each(|&(k, other)| total.curvature[j][k] += count * slope * other);
            }
            cell.second
                .into_iter()
                .for_each(|(j, k, second)| total.curvature[j][k] -= count * second);
        }
        Some(total)
    }

    /// The likelihood-ratio test of the cells' probabilities at a point against any at all.
    pub(super) fn goodness_of_fit(&self, point: &[f64], df: usize) -> Test {
        let total: f64 = self.counts.iter().sum();
        let best: f64 = self.occupied().map(|(_, count)| count * (count / total).ln()).sum();
        Test::chi_squared(
            self.likelihood(point).map_or(f64::NAN, |at| 2.0 * (best - at.value).max(0.0)),
            df as f64,
        )
    }

    pub(super) fn shape(&self) -> Shape {
        let cells: Vec<_> = self.occupied().map(|(cell, _)| (cell, self.position(cell))).collect();
        let is_monotone = |is_rising: bool| {
            let mut order: Vec<_> = cells
                .iter()
                .map(|(_, [row, column])| {
                    (row, if is_rising { *column } else { self.width - column })
                })
                .collect();
            order.sort_unstable();
            order.is_sorted_by_key(|&(_, column)| column)
        };
        let is_rising = is_monotone(true);
        if !is_rising && !is_monotone(false) {
            return Shape::Ordinary;
        }
        if cells.len() == self.width && self.counts.len() == self.width * self.width {
            return Shape::Diagonal(if is_rising { 1.0 } else { -1.0 });
        }
        let pairs = cells
            .iter()
            .flat_map(|a| cells.iter().map(move |b| (a, b)))
            .filter(|((_, a), (_, b))| a[0] < b[0] && a[1] != b[1]);
        // Of equally near pairs, the fullest would be the likeliest to have had an observation beside it.
        let nearest = pairs.min_by_key(|((first, a), (second, b))| {
            (
                b[0] - a[0] + a[1].abs_diff(b[1]),
                std::cmp::Reverse((self.counts[*first] * self.counts[*second]).to_bits()),
            )
        });
        nearest.map_or(Shape::Ordinary, |(a, b)| Shape::Staircase([a.0, b.0]))
    }

    /// Moves half an observation from each of two cells to the other corners of their rectangle,
    /// which keeps the margins (Brown and Benedetti, 1977). Where independence would put less than
    /// one in a corner, it moves half of that instead, so that the correlation keeps its sign.
    pub(super) fn spread(&mut self, cells: [usize; 2]) {
        let [a, b] = cells.map(|cell| self.position(cell));
        let corners = [[a[0], b[1]], [b[0], a[1]]];
        let total = |axis: usize, place: usize| {
            self.occupied()
                .filter(|&(cell, _)| self.position(cell)[axis] == place)
                .map(|(_, count)| count)
                .sum::<f64>()
        };
        let expected = corners.map(|[row, column]| {
            total(0, row) * total(1, column) / self.counts.iter().sum::<f64>()
        });
        let moved = expected.into_iter().fold(1.0, f64::min) / 2.0;
        for (from, [row, column]) in cells.into_iter().zip(corners) {
            self.counts[from] -= moved;
            self.counts[row * self.width + column] += moved;
        }
    }
}
