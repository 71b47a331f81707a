//! The least sum of tilted absolute residuals, by the simplex method with long steps.
//!
//! The least is at a vertex: a fit through as many rows as there are coefficients. Each step lets one
//! of those rows go, and moves along that edge to its lowest point, past any number of other rows
//! (Barrodale and Roberts, 1973). No residual may be zero by a tie.

use regress_linalg::vector::sum_of_products as dot;

use crate::dense::Dense;
use crate::order::select;

/// A slope below this share of the most that an edge could have is zero.
const FLAT: f64 = 1e-13;

/// A row that moves by less than this share of the length of all the moves does not move.
const STILL: f64 = 1e-12;

/// Moves below this share of what the columns could make are rounding: the rows lack a level.
const UNSPANNED: f64 = 1e-11;

pub(super) struct Vertex {
    /// The coefficients.
    pub(super) coefficients: Vec<f64>,
    pub(super) edges: Vec<Edge>,
    /// Whether every edge leads up.
    pub(super) is_unique: bool,
}

#[derive(Clone)]
pub(super) struct Edge {
    /// The row that the fit goes through, unless there is none yet or the rows do not span this direction.
    pub(super) row: Option<usize>,
    /// The change in the coefficients that raises the fit there by 1, and keeps it at the other edges' rows.
    pub(super) direction: Vec<f64>,
}

/// What stays the same for any part of the rows.
pub(super) struct Goal {
    pub(super) tau: f64,
    /// The sum of all the rows. Of several minima, the one with the least product with it is chosen.
    pub(super) total: Vec<f64>,
    /// About the most that the loss can change over a step of length 1.
    pub(super) steepest: f64,
}

struct Simplex<'a> {
    rows: &'a Dense,
    goal: &'a Goal,
    coefficients: Vec<f64>,
    edges: Vec<Edge>,
    residuals: Vec<f64>,
    /// The sign of each residual, and 0 at the edges' rows.
    sides: Vec<f64>,
    /// The rate at which the loss of the other rows falls as each coefficient grows.
    pull: Vec<f64>,
    /// The step to each row that an edge crosses, what that adds to the slope, and the row.
    crossings: Vec<(f64, f64, usize)>,
    /// About how far the latest steps moved the fit.
    stride: f64,
    /// The length of the longest column.
    size: f64,
}

impl Goal {
    /// The derivative of the loss in a residual on a side.
    pub(super) fn pull(&self, side: f64) -> f64 {
        if side == 0.0 { 0.0 } else { self.tau - f64::from(side < 0.0) }
    }

    /// Minimizes over some rows, beside others that only add a constant pull. There is no minimum if
    /// that pull is too strong.
    pub(super) fn descend(&self, rows: &Dense, others: &[f64]) -> Option<Vertex> {
        let width = rows.columns.len();
        let unit = |place| Edge {
            row: None,
            direction: (0..width).map(|own| f64::from(own == place)).collect(),
        };
        let mut simplex = Simplex {
            rows,
            goal: self,
            coefficients: vec![0.0; width],
            edges: (0..width).map(unit).collect(),
            residuals: rows.responses.clone(),
            sides: rows.responses.iter().map(|residual| residual.signum()).collect(),
            pull: Vec::new(),
            crossings: Vec::new(),
            stride: f64::INFINITY,
            size: rows.columns.iter().map(|own| dot(own, own)).fold(0.0, f64::max).sqrt(),
        };
        simplex.refresh(others);
        for edge in 0..width {
            let (fall, flat) =
                (dot(&simplex.pull, &simplex.edges[edge].direction), simplex.flat(edge));
            let sign = fall.signum();
            if !simplex.pivot(edge, sign, fall.abs()) {
                (fall.abs() <= flat).then(|| simplex.pivot(edge, -sign, 0.0))?;
            }
        }
        // A few steps for each coefficient are usual.
        let mut is_fresh = false;
        for _ in 0..2000 + 400 * width {
            match simplex.best_edge() {
                Ok((edge, sign, fall)) => {
                    simplex.pivot(edge, sign, fall).then_some(())?;
                    is_fresh = false;
                }
                Err(is_unique) if is_fresh => {
                    return Some(Vertex {
                        coefficients: simplex.coefficients,
                        edges: simplex.edges,
                        is_unique,
                    });
                }
                Err(_) => {
                    simplex.refresh(others);
                    is_fresh = true;
                }
            }
        }
        None
    }
}

impl Simplex<'_> {
    /// Sums the pull anew, without the rounding of its updates.
    fn refresh(&mut self, others: &[f64]) {
        self.pull =
            self.rows.products(&self.rows.counted(&self.sides, |side| self.goal.pull(side)));
        self.pull.iter_mut().zip(others).for_each(|(own, other)| *own += other);
    }

    fn flat(&self, edge: usize) -> f64 {
        let direction = &self.edges[edge].direction;
        FLAT * self.goal.steepest * dot(direction, direction).sqrt()
    }

    /// The steepest way down, with its sign and its rate, or else a flat one that lowers the fit. At
    /// the end it says whether the minimum is the only one.
    fn best_edge(&self) -> Result<(usize, f64, f64), bool> {
        let (mut best, mut steepest, mut is_unique) = (None, 0.0, true);
        for (place, Edge { row, direction }) in self.edges.iter().enumerate() {
            let Some(row) = row else { continue };
            let (pull, flat) = (dot(&self.pull, direction), self.flat(place));
            for sign in [1.0, -1.0] {
                let fall = sign * (pull + self.rows.count(*row) * self.goal.pull(-sign));
                if fall > flat && fall / flat > steepest {
                    (best, steepest) = (Some((place, sign, fall)), fall / flat);
                } else if fall.abs() <= flat {
                    is_unique = false;
                    let lowers = sign * dot(&self.goal.total, direction) < -flat;
                    best = best.or(lowers.then_some((place, sign, 0.0)));
                }
            }
        }
        best.ok_or(is_unique)
    }

    /// Goes along an edge until the rows that it crosses have used up its fall. Returns false if they never do.
    fn pivot(&mut self, edge: usize, sign: f64, fall: f64) -> bool {
        let (rows, mut moves) = (self.rows, vec![0.0; self.residuals.len()]);
        rows.add(&mut moves, sign, &self.edges[edge].direction);
        let (length, direction) = (dot(&moves, &moves).sqrt(), &self.edges[edge].direction);
        if length <= UNSPANNED * self.size * dot(direction, direction).sqrt() {
            return false;
        }
        // A step is seldom much longer than the one before, so the rows beyond that are looked at only if need be.
        let mut limits = [3.0, 30.0, 1000.0, f64::INFINITY]
            .into_iter()
            .map(|factor| factor * self.stride / length);
        let found = limits.find_map(|limit| {
            self.crossings.clear();
            for (row, ((change, side), residual)) in
                moves.iter().zip(&self.sides).zip(&self.residuals).enumerate()
            {
                if (residual * side < limit * (change * side)) & (change * side > STILL * length) {
                    self.crossings.push((residual / change, change.abs() * rows.count(row), row));
                }
            }
            select(&mut self.crossings, fall, |own| own.0, |own| own.1)
        });
        let Some(last) = found else { return false };
        let (step, entering) = (self.crossings[last].0.max(0.0), self.crossings[last].2);
        self.stride =
            (step * length).max(self.stride.min(1e3 * step * length) / 2.0).max(f64::MIN_POSITIVE);

        self.residuals
            .iter_mut()
            .zip(&moves)
            .for_each(|(residual, change)| *residual -= step * change);
        let changes = self.coefficients.iter_mut().zip(&self.edges[edge].direction);
        changes.for_each(|(own, change)| *own += sign * step * change);
        for place in 0..last {
            let row = self.crossings[place].2;
            self.set_side(row, -self.sides[row]);
        }
        self.set_side(entering, 0.0);
        if let Some(leaving) = self.edges[edge].row {
            self.set_side(leaving, -sign);
        }

        let (row, mut direction) =
            (rows.row(entering), std::mem::take(&mut self.edges[edge].direction));
        let scale = dot(&row, &direction).recip();
        direction.iter_mut().for_each(|entry| *entry *= scale);
        for other in &mut self.edges {
            let share = dot(&row, &other.direction);
            other
                .direction
                .iter_mut()
                .zip(&direction)
                .for_each(|(entry, own)| *entry -= share * own);
        }
        self.edges[edge] = Edge { row: Some(entering), direction };
        true
    }

    fn set_side(&mut self, row: usize, side: f64) {
        let change =
            self.rows.count(row) * (self.goal.pull(side) - self.goal.pull(self.sides[row]));
        self.pull
            .iter_mut()
            .zip(&self.rows.columns)
            .for_each(|(pull, column)| *pull += change * column[row]);
        self.sides[row] = side;
    }
}
