//! Random values for a curve's parameters that suit the units and the origin of the data.
//!
//! A parameter takes its scale from what it meets first. In `x - m` it is near some x; in `k * x` it
//! makes the product change by about 1 over the data; in `b - k * x` it then cancels that product at
//! some row. So a curve needs no recipe of its own, however it is written.

use super::evaluate::ROWS;
use super::{Curve, Operation, Step, Workspace};

struct Dice<'a>(&'a mut dyn FnMut() -> f64);

impl Dice<'_> {
    fn below(&mut self, count: usize) -> usize {
        ((self.0() * count as f64) as usize).min(count - 1)
    }

    fn sign(&mut self) -> f64 {
        1_f64.copysign(self.0() - 0.5)
    }

    /// A number between two powers of ten, evenly in its logarithm.
    fn magnitude(&mut self, least: f64, greatest: f64) -> f64 {
        10_f64.powf(least + (greatest - least) * self.0())
    }

    /// One of some values, with a preference for those at the likeliest peaks.
    fn among(&mut self, values: &[f64]) -> f64 {
        let count =
            if self.below(3) == 0 { Curve::PEAK_ROWS.min(values.len()) } else { values.len() };
        values[self.below(count)]
    }

    /// A number to take from some values: one of them, one of the other sign, or one beyond them.
    fn shift(&mut self, values: &[f64]) -> f64 {
        let [least, greatest] = ends(values);
        let beyond = (greatest - least) * self.magnitude(-2.0, 1.0);
        match self.below(8) {
            0 => least - beyond,
            1 => greatest + beyond,
            2 | 3 => -self.among(values) * self.magnitude(-1.0, 1.0),
            _ => self.among(values) + 1e-6 * self.sign() * beyond,
        }
    }

    /// A number to multiply some values by, for up to half a cycle between neighbouring places.
    fn frequency(&mut self, values: &[f64], places: usize) -> f64 {
        let [least, greatest] = ends(values);
        std::f64::consts::PI * places.saturating_sub(1) as f64 * self.0() / (greatest - least)
    }

    /// A number to multiply some values by, so that they differ by about 1, or one of them is about 1.
    fn rate(&mut self, values: &[f64]) -> f64 {
        let [least, greatest] = ends(values);
        let one = values[self.below(values.len())];
        let size = match self.below(5) {
            // Only the nearest rows are within a narrow peak.
            4 => {
                let sizes = values
                    .iter()
                    .map(|value| value.abs())
                    .filter(|&size| size > 1e-4 * (greatest - least));
                self.magnitude(-1.0, 2.0) / sizes.fold(f64::NAN, f64::min)
            }
            0 if one != 0.0 && one.is_finite() => self.magnitude(-1.0, 1.0) / one,
            1 if one > least && one.is_finite() => self.magnitude(-0.5, 1.5) / (one - least),
            _ => self.magnitude(-1.0, 1.5) / (greatest - least),
        };
        self.sign() * size
    }
}

/// The least and the greatest of the finite values.
fn ends(values: &[f64]) -> [f64; 2] {
    let finite = values.iter().copied().filter(|value| value.is_finite());
    finite.fold([f64::NAN; 2], |[least, greatest], value| [least.min(value), greatest.max(value)])
}

impl Curve {
    /// The most rows that [`Self::guess`] looks at.
    pub const GUESS_ROWS: usize = ROWS;

    /// How many of those come first as the likeliest places of a peak.
    pub const PEAK_ROWS: usize = 8;

    /// Whether a parameter is inside a sine or a cosine, where the sum of squares has a minimum for
    /// every cycle that the data could hold.
    pub fn is_periodic(&self) -> bool {
        self.steps.iter().any(|step| step.varies && self.is_in_wave(step))
    }

    fn is_in_wave(&self, step: &Step) -> bool {
        self.steps.iter().any(|wave| {
            matches!(wave.operation, Operation::Call(function) if ["sin", "cos"].contains(&function.name))
                && wave.span.start <= step.span.start
                && step.span.end <= wave.span.end
        })
    }

    /// Replaces each NaN of a point with a random value that is plausible for some rows, out of data
    /// that have so many distinct `places`. `uniform` draws numbers between 0 and 1.
    ///
    /// # Panics
    ///
    /// As [`Self::evaluate`], and if there are no rows.
    pub fn guess(
        &self,
        point: &mut [f64],
        (columns, rows): (&[&[f64]], usize),
        places: usize,
        workspace: &mut Workspace,
        uniform: &mut dyn FnMut() -> f64,
    ) {
        let (mut dice, block) = (Dice(uniform), (columns, 0, rows.min(ROWS)));
        self.forward(point, block, workspace);
        for step in &self.steps {
            let is_open = |&operand: &usize| {
                !self.steps[operand].varies && workspace.values(operand)[0].is_nan()
            };
            let varies = |&operand: &usize| self.steps[operand].varies;
            let operands = || step.operands.iter().copied();
            let (Some(open), Some(data)) = (operands().find(is_open), operands().find(varies))
            else {
                continue;
            };
            let values = &workspace.values(data)[..block.2];
            let target = match step.operation {
                Operation::Times if self.is_in_wave(step) => dice.frequency(values, places),
                Operation::Over if data < open && self.is_in_wave(step) => {
                    dice.frequency(values, places).recip()
                }
                _ => target(step, open < data, values, &mut dice),
            };
            // Of several open parameters, the last one makes up the target.
            while let Some((parameter, value)) =
                self.solve(open, target, point, workspace, &mut dice)
            {
                point[parameter] =
                    if value.is_finite() { value } else { dice.magnitude(-1.0, 1.0) };
                self.forward(point, block, workspace);
            }
        }
        for value in point.iter_mut().filter(|value| value.is_nan()) {
            *value = dice.magnitude(-1.0, 1.0);
        }
    }

    /// An open parameter under a step that does not vary, and a value for it that brings the step to
    /// a target, or to the size of it.
    fn solve(
        &self,
        mut place: usize,
        mut target: f64,
        point: &[f64],
        workspace: &Workspace,
        dice: &mut Dice<'_>,
    ) -> Option<(usize, f64)> {
        loop {
            let Step { operation, operands, .. } = &self.steps[place];
            if let Operation::Parameter(parameter) = *operation {
                return point[parameter].is_nan().then_some((parameter, target));
            }
            let value = |&operand: &usize| workspace.values(operand)[0];
            let side = operands.iter().position(|operand| value(operand).is_nan())?;
            let other = operands.get(1 - side.min(1)).map_or(1.0, value);
            target = match (operation, side) {
                (Operation::Times, _) if other.is_nan() => target.abs().sqrt(),
                _ if other.is_nan() => dice.magnitude(-1.0, 1.0),
                (Operation::Negate, _) => -target,
                (Operation::Plus, _) => target - other,
                (Operation::Minus, 0) => target + other,
                (Operation::Minus, _) => other - target,
                (Operation::Times, _) => target / other,
                (Operation::Over, 0) => target * other,
                (Operation::Over, _) => other / target,
                (Operation::Call(function), _) => match (function.name, side) {
                    ("exp", _) => target.abs().ln(),
                    ("log", _) => target.exp(),
                    ("log2", _) => target.exp2(),
                    ("log10", _) => 10_f64.powf(target),
                    ("sqrt", _) => target * target,
                    ("^", 0) => target.abs().powf(other.recip()),
                    ("^", _) => target.abs().log(other),
                    _ => target,
                },
                _ => target,
            };
            place = operands[side];
        }
    }
}

/// A plausible value for one operand of a step, from the values of another.
fn target(step: &Step, is_first: bool, values: &[f64], dice: &mut Dice<'_>) -> f64 {
    let of = |function: fn(f64) -> f64| values.iter().copied().map(function).collect::<Vec<_>>();
    match (step.operation, is_first) {
        (Operation::Plus, _) => -dice.shift(values),
        (Operation::Minus, _) => dice.shift(values),
        (Operation::Times, _) => dice.rate(values),
        (Operation::Over, true) => dice.rate(&of(f64::recip)),
        (Operation::Over, false) => dice.rate(values).recip(),
        (Operation::Call(function), true) if function.name == "^" => dice.rate(values).exp(),
        (Operation::Call(function), false) if function.name == "^" => match dice.below(3) {
            0 => dice.rate(&of(f64::ln)),
            _ => dice.sign() * dice.magnitude(-0.7, 0.7),
        },
        _ => dice.among(values),
    }
}
