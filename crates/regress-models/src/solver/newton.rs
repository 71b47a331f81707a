//! Newton's method, with a line search, and with old curvatures used for as long as they serve.
//!
//! Convergence is judged by the decrement g′H⁻¹g: the squared length of the next step in standard
//! errors. It does not depend on the units or the origin of any column.

use std::collections::VecDeque;
use std::sync::Arc;

use regress_linalg::{Basis, Extended, Factored, Stacked, add_scaled, inner_product};

use crate::Error;

/// A step of 10⁻¹⁰ standard errors. It is then taken, which squares that again.
const TOLERANCE: f64 = 1e-20;

/// The same for each row of a problem that a sample guided to its end. Every direction then rests
/// on many rows, and a step that changes the linear predictor by 10⁻⁸ changes their sums by less.
const TOLERANCE_PER_ROW: f64 = 1e-16;

/// The squared relative error of a linear predictor, with room for what its terms cancel.
pub(crate) const ROUNDING: f64 = 1e4 * f64::EPSILON * f64::EPSILON;

/// While the decrement falls to this share with each step, a new curvature is not worth its cost.
const FAST: f64 = 0.05;

/// Healthy problems take under twenty, and separated ones under a hundred.
const MOST_EVALUATIONS: usize = 1000;

/// What a search wants to know of a point.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    /// A lower value is of no interest.
    pub(crate) floor: f64,
    pub(crate) curvature: bool,
}

impl Request {
    pub(crate) const VALUE: Self = Self { floor: f64::NEG_INFINITY, curvature: false };
    pub(crate) const CURVATURE: Self = Self { floor: f64::NEG_INFINITY, curvature: true };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quality {
    /// The negative Hessian.
    Exact,
    /// A stand-in, by design.
    Approximate,
    /// A stand-in, because the negative Hessian is not positive definite here.
    Defective,
}

#[derive(Clone)]
pub(crate) struct Curvature {
    pub(crate) basis: Arc<Basis>,
    /// The sum of the rows' curvatures. Where that has changed since, the basis is scaled to match.
    pub(crate) weight: f64,
    pub(crate) quality: Quality,
}

pub(crate) struct Evaluation {
    pub(crate) value: f64,
    pub(crate) gradient: Vec<Extended>,
    pub(crate) curvature: Option<Curvature>,
    /// The sum of the rows' curvatures.
    pub(crate) weight: f64,
    /// What one row's worth of log-likelihood is, which is less than 1 under small weights.
    pub(crate) unit: f64,
    /// A rough estimate of the dispersion, if the model has one.
    pub(crate) dispersion: Option<f64>,
    /// The rest come only with a curvature. Times [`ROUNDING`], this is the decrement that rounding
    /// the linear predictors can cause.
    pub(crate) rounding: f64,
    /// The sum and the least of the rows' score² / curvature.
    pub(crate) pearson: f64,
    pub(crate) least_pearson: f64,
    /// The curvature in the last further parameter alone.
    pub(crate) last_curvature: f64,
}

impl Evaluation {
    /// That of a log-likelihood of a few parameters, which needs no sweep. Only the leading
    /// parameters, as many as the gradient has, may move.
    pub(crate) fn dense(
        value: f64,
        gradient: &[f64],
        curvature: &[Vec<f64>],
    ) -> Result<Self, Error> {
        let extended =
            |values: &[f64]| values.iter().copied().map(Extended::from).collect::<Vec<_>>();
        let rows: Vec<_> =
            (0..gradient.len()).map(|row| extended(&curvature[row][..=row])).collect();
        let Factored { basis, is_indefinite, null } = Stacked::of_rows(&rows)?.factor(&[]);
        let quality =
            if is_indefinite || !null.is_empty() { Quality::Defective } else { Quality::Exact };
        Ok(Self {
            value,
            gradient: extended(gradient),
            curvature: Some(Curvature { basis: Arc::new(basis), weight: 1.0, quality }),
            weight: 1.0,
            unit: 1.0,
            dispersion: None,
            rounding: value.abs(),
            pearson: 0.0,
            least_pearson: 0.0,
            last_curvature: 0.0,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Converged,
    /// The decrement is small but falls only by a constant factor: the maximum may be at infinity.
    Creeping,
    Failed,
}

pub(super) type Evaluate<'a> =
    &'a dyn Fn(&[Extended], Request) -> Result<Option<Evaluation>, Error>;

pub(crate) struct Search {
    pub(crate) point: Vec<Extended>,
    pub(crate) at: Evaluation,
    pub(crate) curvature: Curvature,
    pub(crate) step: Vec<Extended>,
    pub(crate) decrement: f64,
    pub(crate) iterations: usize,
    /// Whether the curvature is that of this very point.
    is_fresh: bool,
    /// The last decrement over the one before.
    contraction: f64,
    /// How many full Newton steps in a row have contracted slowly.
    slow_steps: usize,
    evaluations: usize,
    curvatures: usize,
    /// The fewest rows that a coefficient rests on, if a sample gave the start and the curvature.
    sampled_rows: Option<f64>,
    /// Recent steps, each with the fall in the gradient over it, which correct an old curvature.
    secants: VecDeque<(Vec<Extended>, Vec<Extended>)>,
    /// Steps are kept orthogonal to these.
    constraints: Vec<Vec<Extended>>,
}

impl Search {
    /// Starts at a point, with a guess at the curvature or else with its own. `None` means that
    /// the point is outside the objective's domain.
    pub(crate) fn new(
        evaluate: Evaluate<'_>,
        point: Vec<Extended>,
        guess: Option<Curvature>,
    ) -> Result<Option<Self>, Error> {
        let Some(mut at) =
            evaluate(&point, if guess.is_some() { Request::VALUE } else { Request::CURVATURE })?
        else {
            return Ok(None);
        };
        let is_fresh = at.curvature.is_some();
        let Some(curvature) = at.curvature.take().or(guess) else { return Ok(None) };
        let mut search = Self {
            point,
            at,
            contraction: if curvature.quality == Quality::Exact && !is_fresh {
                FAST / 10.0
            } else {
                1.0
            },
            curvature,
            step: Vec::new(),
            decrement: 0.0,
            iterations: 0,
            is_fresh,
            slow_steps: 0,
            evaluations: 1,
            curvatures: 0,
            sampled_rows: None,
            secants: VecDeque::new(),
            constraints: Vec::new(),
        };
        search.aim();
        Ok(Some(search))
    }

    pub(super) fn sampled(self, rows: f64) -> Self {
        Self { sampled_rows: Some(rows), ..self }
    }

    /// Keeps each a′point as it is.
    pub(super) fn constrained(mut self, selectors: Vec<Vec<Extended>>) -> Self {
        self.constraints = selectors;
        self.aim();
        self
    }

    /// The best estimate of the maximum: where the next step leads.
    pub(crate) fn next_point(&self) -> Vec<Extended> {
        self.moved(1.0)
    }

    /// The value there, by the quadratic model.
    pub(crate) fn next_value(&self) -> f64 {
        self.at.value + self.decrement / 2.0
    }

    /// Whether the step is that of the negative Hessian at this point.
    pub(crate) fn is_newtons(&self) -> bool {
        self.is_fresh && self.curvature.quality == Quality::Exact
    }

    /// Searches to full precision. It stops early if it creeps with a decrement below `suspicion`.
    pub(crate) fn finish(&mut self, evaluate: Evaluate<'_>, suspicion: f64) -> Result<Stop, Error> {
        self.run(evaluate, TOLERANCE, suspicion)
    }

    pub(crate) fn run(
        &mut self,
        evaluate: Evaluate<'_>,
        tolerance: f64,
        suspicion: f64,
    ) -> Result<Stop, Error> {
        /// A decrement this small that no longer falls is rounding.
        const STALLED: f64 = 1e-10;
        const CREEPING_STEPS: usize = 4;
        const STEPS_IN_ROUNDING: usize = 3;
        let mut steps_in_rounding = 0;
        loop {
            let unit = self.at.dispersion.unwrap_or(self.at.unit);
            let per_row = self
                .sampled_rows
                .filter(|_| self.curvatures <= 1)
                .map_or(0.0, |rows| TOLERANCE_PER_ROW * rows);
            let goal = tolerance.max(per_row) * unit;
            // One row of great weight can set the level of rounding, while the others still improve.
            steps_in_rounding = if self.decrement <= ROUNDING * self.at.rounding {
                steps_in_rounding + 1
            } else {
                0
            };
            let has_stalled =
                self.iterations > 0 && self.contraction > 0.9 && self.decrement <= STALLED * unit;
            let is_there = self.is_fresh
                && (self.decrement <= goal || has_stalled || steps_in_rounding > STEPS_IN_ROUNDING);
            if self.slow_steps >= CREEPING_STEPS
                && (is_there || self.decrement <= suspicion * self.at.unit)
            {
                return Ok(Stop::Creeping);
            }
            if is_there {
                return Ok(if self.curvature.quality == Quality::Defective {
                    Stop::Failed
                } else {
                    Stop::Converged
                });
            }
            // With a fresh curvature the error is squared; with an old one it falls as it last did.
            let expected =
                self.decrement * self.contraction.powi(if self.is_newtons() { 2 } else { 1 });
            if !self.advance(
                evaluate,
                self.contraction > FAST || expected <= goal || steps_in_rounding > 0,
            )? {
                return Ok(Stop::Failed);
            }
        }
    }

    fn moved(&self, length: f64) -> Vec<Extended> {
        let mut point = self.point.clone();
        add_scaled(&mut point, length, &self.step);
        point
    }

    /// Takes the step, or as much of it as raises the value enough. Returns false if none does.
    fn advance(&mut self, evaluate: Evaluate<'_>, with_curvature: bool) -> Result<bool, Error> {
        /// The share of the slope's promise that a step must keep. Newton's keeps a half; asking for
        /// much keeps a step from throwing a few rows far into a tail.
        const KEPT: f64 = 0.25;
        const MOST_SECANTS: usize = 10;
        // Sums of rounded terms cannot show gains below this.
        let noise = 1e-11 * self.at.value.abs()
            + (ROUNDING * self.at.rounding).max(1e-9 * self.at.dispersion.unwrap_or(self.at.unit));

        let mut length = 1.0;
        let (point, mut at) = loop {
            self.evaluations += 1;
            let point = self.moved(length);
            if self.evaluations > MOST_EVALUATIONS
                || length < 1.0 && length * self.decrement < noise
                || self.decrement.is_nan()
            {
                return Ok(false);
            }
            let floor = self.at.value + KEPT * length * self.decrement - noise;
            match evaluate(&point, Request { floor, curvature: with_curvature && length == 1.0 })? {
                Some(at) => break (point, at),
                None => length *= if length == 1.0 { 0.5 } else { 0.25 },
            }
        };
        if length < 1.0 && at.curvature.is_none() {
            let Some(again) = evaluate(&point, Request::CURVATURE)? else { return Ok(false) };
            at = again;
        }

        let was_newtons = self.is_newtons() && length == 1.0;
        let mut fall = std::mem::take(&mut self.at.gradient);
        add_scaled(&mut fall, -1.0, &at.gradient);
        self.is_fresh = at.curvature.is_some();
        if let Some(curvature) = at.curvature.take() {
            self.curvatures += 1;
            self.curvature = curvature;
        } else {
            at.rounding = self.at.rounding;
        }
        if length < 1.0 || self.is_fresh && self.curvature.quality != Quality::Approximate {
            self.secants.clear();
        } else if inner_product(&fall, &self.step) > 0.0 {
            self.secants.truncate(MOST_SECANTS - 1);
            self.secants.push_front((std::mem::take(&mut self.step), fall));
        }

        let before = self.decrement;
        (self.point, self.at) = (point, at);
        self.iterations += 1;
        self.aim();
        self.contraction = if length < 1.0 { 0.5 } else { self.decrement / before };
        let is_slow =
            (FAST..0.9).contains(&self.contraction) && self.decrement > ROUNDING * self.at.rounding;
        self.slow_steps = if was_newtons && is_slow { self.slow_steps + 1 } else { 0 };
        Ok(true)
    }

    /// Finds the step and its decrement, by the two loops of limited-memory BFGS.
    fn aim(&mut self) {
        // Under a constraint, the gradient's part across it is large and of no use. It goes first, so
        // that its rounding cannot pass for a step.
        let (mut constraints, mut gradient) =
            (Vec::<(Vec<Extended>, Vec<Extended>)>::new(), self.at.gradient.clone());
        let remove = |vector: &mut Vec<Extended>,
                      (selector, across): &(Vec<Extended>, Vec<Extended>)| {
            let share = inner_product(vector, across) / inner_product(selector, across);
            add_scaled(vector, -share, selector);
        };
        for mut selector in self.constraints.iter().cloned() {
            constraints.iter().for_each(|earlier| remove(&mut selector, earlier));
            let across = self.curvature.basis.solve(&selector);
            constraints.push((selector, across));
        }
        constraints.iter().for_each(|constraint| remove(&mut gradient, constraint));
        let mut residual = gradient.clone();
        let mut shares = Vec::with_capacity(self.secants.len());
        for (step, fall) in &self.secants {
            shares.push(inner_product(step, &residual) / inner_product(step, fall));
            add_scaled(&mut residual, -shares[shares.len() - 1], fall);
        }
        let mut direction = self.curvature.basis.solve(&residual);
        for (selector, across) in &constraints {
            let share = inner_product(selector, &direction) / inner_product(selector, across);
            add_scaled(&mut direction, -share, across);
        }
        let scale = self.curvature.weight / self.at.weight;
        if !self.is_fresh && scale > 0.0 && scale.is_finite() {
            direction.iter_mut().for_each(|entry| *entry = *entry * scale.into());
        }
        for ((step, fall), share) in self.secants.iter().zip(shares).rev() {
            let correction = share - inner_product(fall, &direction) / inner_product(step, fall);
            add_scaled(&mut direction, correction, step);
        }
        self.decrement = inner_product(&gradient, &direction).abs();
        self.step = direction;
    }
}
