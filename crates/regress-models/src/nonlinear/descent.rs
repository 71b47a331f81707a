//! The way down to a least sum of squares: Levenberg and Marquardt's method with a trust region, as
//! Moré (1978) sets it out, on the triangular factor of the derivatives.
//!
//! Three things are added. Parameters in which the curve is linear can be solved for at each trial
//! (variable projection), which straightens the valleys that make the method crawl. Near the minimum,
//! where the sum of squares changes by less than its rounding, steps are judged by the gradient. And
//! a minimum at a corner of the curve is followed along the corner.

use regress_inference::Interval;
use regress_linalg::Qr;
use regress_linalg::vector::sum_of_products as dot;

use super::function::Function;
use crate::Error;

/// A descent has ended when the next step is under this many standard errors.
const SETTLED: f64 = 1e-11;

/// A step is taken if it gains this share of what the linear model promised.
const ACCEPTED: f64 = 1e-4;

/// A trust region of this share of the full step leaves nothing to try.
const COLLAPSED: f64 = 1e-10;

/// Parameters, with the factor of the weighted derivatives and then the residuals there.
#[derive(Clone, Debug)]
pub(super) struct Point {
    pub(super) values: Vec<f64>,
    pub(super) factor: Qr,
}

impl Point {
    pub(super) fn squares(&self) -> f64 {
        self.factor.product(self.values.len(), self.values.len())
    }

    /// Half the rate at which the sum of squares falls as each parameter grows.
    pub(super) fn gradient(&self) -> Vec<f64> {
        (0..self.values.len()).map(|place| self.factor.product(place, self.values.len())).collect()
    }
}

/// Where a descent stopped.
#[derive(Clone, Debug)]
pub(super) struct Outcome {
    pub(super) at: Point,
    pub(super) has_converged: bool,
    /// The jump in the gradient at a corner that stopped it.
    corner: Option<Vec<f64>>,
}

/// A sum of squares to minimize.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub(super) function: Function<'a>,
    pub(super) factor: &'a dyn Fn(&[f64]) -> Result<Qr, Error>,
    pub(super) limits: &'a [Interval],
    pub(super) observations: f64,
    pub(super) response_length: f64,
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

impl Problem<'_> {
    /// The parameters that are not fixed.
    pub(super) fn estimated(&self) -> impl Iterator<Item = usize> {
        (0..self.limits.len()).filter(|&place| self.limits[place].lower < self.limits[place].upper)
    }

    /// Some of those that a test admits, in which the curve is linear together.
    pub(super) fn linear(&self, admits: impl Fn(Interval) -> bool) -> Vec<usize> {
        let candidates = self.estimated().filter(|&place| admits(self.limits[place]));
        self.function.curve().map_or_else(Vec::new, |curve| curve.linear_among(candidates))
    }

    pub(super) fn clamped(&self, mut values: Vec<f64>) -> Vec<f64> {
        for (value, limits) in values.iter_mut().zip(self.limits) {
            *value = value.clamp(limits.lower, limits.upper);
        }
        values
    }

    /// The length that the residuals could have from rounding the response and the parameters.
    pub(super) fn rounding(&self, at: &Point) -> f64 {
        let moves = self.estimated().map(|place| at.values[place].abs() * at.factor.length(place));
        f64::EPSILON * (self.response_length + moves.sum::<f64>())
    }

    /// The point, unless it is outside the curve's domain.
    pub(super) fn at(&self, values: Vec<f64>) -> Result<Option<Point>, Error> {
        let factor = (self.factor)(&values)?;
        let point = Point { values, factor };
        Ok((point.factor.is_finite() && point.squares().is_finite()).then_some(point))
    }

    /// The same parameters with the best values of some linear ones, and the sum of squares there.
    pub(super) fn projected(
        &self,
        mut values: Vec<f64>,
        linear: &[usize],
    ) -> Result<Option<(Vec<f64>, f64)>, Error> {
        linear.iter().for_each(|&place| values[place] = 0.0);
        let Some(base) = self.at(values)? else { return Ok(None) };
        let (mut values, kept) = (
            base.values.clone(),
            base.factor.independent(linear.to_vec(), self.function.accuracy()),
        );
        let solution = base.factor.of_columns(kept.iter().copied().chain([values.len()])).solve();
        kept.iter().zip(solution).for_each(|(&place, value)| values[place] = value);
        let values = self.clamped(values);
        let fall = promised(&base, &difference(&values, &base.values));
        Ok(Some((values, base.squares() - fall)))
    }

    fn trial(&self, values: Vec<f64>, linear: &[usize]) -> Result<Option<Point>, Error> {
        if linear.is_empty() {
            return self.at(values);
        }
        self.projected(values, linear)?.map_or(Ok(None), |(values, _)| self.at(values))
    }

    /// Takes up to so many plain steps, and then up to so many with the linear parameters solved for.
    pub(super) fn descend(
        &self,
        start: Point,
        [plain, projected]: [usize; 2],
    ) -> Result<Outcome, Error> {
        /// Each round goes along a corner or leaves one.
        const MOST_ROUNDS: usize = 20;
        let mut outcome = self.run(start, &[], &[], plain)?;
        if outcome.has_converged {
            return Ok(outcome);
        }
        let linear = self.linear(|limits| limits.lower.is_infinite() && limits.upper.is_infinite());
        if let Some(start) = self.trial(outcome.at.values.clone(), &linear)? {
            outcome = self.run(start, &linear, &[], projected)?;
        }

        // The least along a corner is a minimum if a free descent cannot leave it either.
        let mut corners = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let Some(corner) = outcome.corner.take() else { break };
            corners.push(corner);
            outcome = self.run(outcome.at, &[], &corners, projected)?;
            if outcome.has_converged {
                let free = self.run(outcome.at.clone(), &[], &[], projected)?;
                if free.at.squares() < (1.0 - COLLAPSED) * outcome.at.squares() {
                    (outcome, corners) = (free, Vec::new());
                }
            }
        }
        Ok(outcome)
    }

    fn run(
        &self,
        mut at: Point,
        linear: &[usize],
        corners: &[Vec<f64>],
        most_steps: usize,
    ) -> Result<Outcome, Error> {
        /// Near the minimum, so many steps in a row that bring it hardly nearer show that rounding rules.
        const MOST_IDLE: usize = 3;
        let is_smooth = self.function.curve().is_none_or(|curve| curve.is_smooth());
        let (mut scales, mut radius, mut corner) = (vec![0.0; at.values.len()], f64::NAN, None);
        let (mut least_decrement, mut idle) = (f64::INFINITY, 0);

        for _ in 0..most_steps {
            let (gradient, squares, rounding) = (at.gradient(), at.squares(), self.rounding(&at));
            let model = Linearization::new(self, &at, &gradient, corners);
            let (decrement, sigma) = (model.decrement(), (squares / self.observations).sqrt());
            let is_near = decrement <= rounding.max(self.function.accuracy().sqrt() * sigma);
            idle = if decrement < 0.99 * least_decrement || !is_near { 0 } else { idle + 1 };
            least_decrement = least_decrement.min(decrement);
            if decrement <= SETTLED * sigma || idle == MOST_IDLE {
                return Ok(Outcome { at, has_converged: true, corner: None });
            }
            if radius < COLLAPSED * decrement {
                return Ok(Outcome {
                    at,
                    has_converged: is_near,
                    corner: corner.filter(|_| !is_near),
                });
            }

            // A parameter is measured by the greatest effect that it has had, so units do not matter.
            for place in self.estimated().filter(|place| !linear.contains(place)) {
                scales[place] = at.factor.length(place).max(scales[place]);
            }
            if radius.is_nan() {
                radius = scaled_length(&at.values, &scales).max(decrement * 1e-3);
            }
            let values = model.step(self, &at, &scales, radius);
            let step = difference(&values, &at.values);
            let (promise, length) = (promised(&at, &step), scaled_length(&step, &scales));
            let trial = if promise > 0.0 { self.trial(values, linear)? } else { None };

            let blur = 100.0 * rounding * squares.sqrt();
            let share = trial.as_ref().map_or(f64::NAN, |trial| {
                let fall = squares - trial.squares();
                if decrement * decrement > 100.0 * blur || fall.abs() > blur {
                    return fall / promise;
                }
                // The trapezoid rule on the gradient, which does not cancel as the difference does.
                let moved = difference(&trial.values, &at.values);
                (dot(&gradient, &moved) + dot(&trial.gradient(), &moved)) / promise
            });
            radius = match share {
                0.75.. => radius.max(2.0 * length),
                0.25.. => radius,
                0.0.. => length.min(radius) / 2.0,
                _ => length.min(radius) / 4.0,
            };
            match trial {
                Some(trial) if share > ACCEPTED => at = trial,
                Some(trial) if !is_smooth && dot(&trial.gradient(), &step) < 0.0 => {
                    corner = Some(difference(&trial.gradient(), &gradient));
                }
                _ => {}
            }
        }
        Ok(Outcome { at, has_converged: false, corner })
    }
}

fn scaled_length(step: &[f64], scales: &[f64]) -> f64 {
    step.iter().zip(scales).map(|(step, scale)| (step * scale).powi(2)).sum::<f64>().sqrt()
}

/// The fall in the sum of squares that a step would bring if the curve were linear.
fn promised(at: &Point, step: &[f64]) -> f64 {
    let residuals = at.factor.column(step.len());
    let fall = |row: usize| {
        let change: f64 =
            (row..step.len()).map(|place| at.factor.column(place)[row] * step[place]).sum();
        change * (2.0 * residuals[row] - change)
    };
    (0..step.len()).map(fall).sum()
}

/// The linear model of the residuals, in the parameters that can move.
struct Linearization {
    free: Vec<usize>,
    /// Of their derivatives and the residuals.
    factor: Qr,
}

impl Linearization {
    /// A parameter cannot move if the gradient presses it against a bound, or if others do its work.
    fn new(problem: &Problem<'_>, at: &Point, gradient: &[f64], corners: &[Vec<f64>]) -> Self {
        /// The weight of a row that keeps steps along a corner, over that of all the data.
        const STIFF: f64 = 1e8;
        let movable =
            problem.estimated().filter(|&place| !is_blocked(problem, at, place, gradient[place]));
        let free = at.factor.independent(movable.collect(), problem.function.accuracy());
        let mut factor = at.factor.of_columns(free.iter().copied().chain([gradient.len()]));
        for corner in corners {
            let size = free.iter().map(|&place| (corner[place] / at.factor.length(place)).abs());
            let weight = STIFF / size.fold(f64::MIN_POSITIVE.sqrt(), f64::max);
            let row = free.iter().map(|&place| weight * corner[place]).chain([0.0]);
            factor.add(&mut row.map(|entry| vec![entry]).collect::<Vec<_>>());
        }
        Self { free, factor }
    }

    /// The length of the change in the fitted values that a full step would make.
    fn decrement(&self) -> f64 {
        let explained = &self.factor.column(self.free.len())[..self.free.len()];
        dot(explained, explained).sqrt()
    }

    /// The parameters after the best step within a radius, cut off at the bounds.
    fn step(mut self, problem: &Problem<'_>, at: &Point, scales: &[f64], radius: f64) -> Vec<f64> {
        loop {
            let own: Vec<f64> = self.free.iter().map(|&place| scales[place]).collect();
            let step = self.damped(&own, radius);
            let outward =
                (0..step.len()).find(|&own| is_blocked(problem, at, self.free[own], step[own]));
            let Some(outward) = outward else {
                let mut values = at.values.clone();
                self.free.iter().zip(step).for_each(|(&place, step)| values[place] += step);
                return problem.clamped(values);
            };
            self.factor = self.factor.of_columns((0..=step.len()).filter(|&own| own != outward));
            self.free.remove(outward);
        }
    }

    /// Minimizes ‖r − Js‖² + λ‖Ds‖² for the least λ that brings ‖Ds‖ within about the radius.
    /// 1 / ‖Ds‖ is concave in λ and nearly linear, so Newton's method from zero needs no safeguard.
    fn damped(&self, scales: &[f64], radius: f64) -> Vec<f64> {
        const MOST_STEPS: usize = 30;
        let (mut factor, mut damping) = (self.factor.clone(), 0.0);
        for _ in 0..MOST_STEPS {
            let step = factor.solve();
            let length = scaled_length(&step, scales);
            if length <= 1.1 * radius {
                return step;
            }
            let direction =
                step.iter().zip(scales).map(|(step, scale)| step * scale / length * scale);
            let whitened = factor.solve_transposed(direction.collect());
            damping += (length / radius - 1.0) / dot(&whitened, &whitened);
            let mut rows = vec![vec![0.0; scales.len()]; scales.len() + 1];
            (0..scales.len()).for_each(|own| rows[own][own] = damping.sqrt() * scales[own]);
            factor.clone_from(&self.factor);
            factor.add(&mut rows);
        }
        factor.solve()
    }
}

/// Whether a parameter is at the bound that a direction points to.
fn is_blocked(problem: &Problem<'_>, at: &Point, place: usize, direction: f64) -> bool {
    let (Interval { lower, upper }, value) = (problem.limits[place], at.values[place]);
    value <= lower && direction <= 0.0 || value >= upper && direction >= 0.0
}
