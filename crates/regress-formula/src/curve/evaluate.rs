//! A curve's values and derivatives on blocks of rows.
//!
//! A forward sweep gives each step's value, and its derivative in each operand. A backward sweep
//! multiplies those along the way from the root, so all the derivatives cost as much as one.

use regress_linalg::vector::{exp, ln, vectorized};

use super::{Curve, Operation, Step};

/// Rows at a time, so that the steps of a usual curve stay in the first cache.
pub(super) const ROWS: usize = 128;

/// Buffers for [`Curve::evaluate`], which are worth keeping between calls.
#[derive(Clone, Debug, Default)]
pub struct Workspace(Vec<Cell>);

#[derive(Clone, Debug)]
#[repr(align(64))]
struct Cell {
    values: [f64; ROWS],
    /// The derivative in this step: first of the step that uses it, and then of the whole curve.
    slopes: [f64; ROWS],
}

impl Workspace {
    pub(super) fn values(&self, step: usize) -> &[f64; ROWS] {
        &self.0[step].values
    }
}

/// The innermost part of a curve that keeps it from being evaluated at a row.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// The part, as it was written.
    pub expression: String,
    /// What is wrong with it, such as "is infinite".
    pub problem: &'static str,
}

impl Curve {
    /// Replaces `results` with a column for the derivative in each parameter, and a last one for the
    /// values. They are not finite where the curve is not defined.
    ///
    /// # Panics
    ///
    /// Unless there is a value for each parameter, and each of the design's columns has so many rows.
    pub fn evaluate(
        &self,
        point: &[f64],
        (columns, rows): (&[&[f64]], usize),
        workspace: &mut Workspace,
        results: &mut Vec<Vec<f64>>,
    ) {
        results.resize(point.len() + 1, Vec::new());
        for result in results.iter_mut() {
            result.clear();
            result.resize(rows, 0.0);
        }
        for start in (0..rows).step_by(ROWS) {
            let count = ROWS.min(rows - start);
            self.forward(point, (columns, start, count), workspace);
            results[point.len()][start..start + count]
                .copy_from_slice(&workspace.values(self.steps.len() - 1)[..count]);
            self.backward((start, count), workspace, results);
        }
    }

    /// Says why the curve or a derivative is not finite at a row, if that is so.
    pub fn fault(&self, point: &[f64], columns: &[&[f64]], row: usize) -> Option<Fault> {
        let mut workspace = Workspace::default();
        self.forward(point, (columns, row, 1), &mut workspace);
        self.backward((0, 1), &mut workspace, &mut vec![vec![0.0]; point.len()]);
        let (cells, mut place) = (&workspace.0, self.steps.len() - 1);
        let fault = |step: &Step, problem| Fault {
            expression: self.formula[step.span.clone()].to_owned(),
            problem,
        };
        let is_lost = |&step: &usize| !cells[step].values[0].is_finite();
        if is_lost(&place) {
            while let Some(operand) = self.steps[place].operands.iter().copied().find(is_lost) {
                place = operand;
            }
            let is_undefined = cells[place].values[0].is_nan();
            let problem = if is_undefined { "is undefined" } else { "is infinite" };
            return Some(fault(&self.steps[place], problem));
        }
        // The way from a parameter to the root is finite from some step on.
        let is_steep = |step: usize| !cells[step].slopes[0].is_finite();
        let is_parameter =
            |step: usize| matches!(self.steps[step].operation, Operation::Parameter(_));
        place = (0..self.steps.len()).find(|&step| is_parameter(step) && is_steep(step))?;
        while is_steep(place) {
            place = self.steps.iter().position(|step| step.operands.contains(&place))?;
        }
        Some(fault(&self.steps[place], "has no finite derivative"))
    }

    /// Takes the steps for so many rows from a first one.
    pub(super) fn forward(
        &self,
        point: &[f64],
        (columns, start, rows): (&[&[f64]], usize, usize),
        Workspace(cells): &mut Workspace,
    ) {
        if cells.len() < self.steps.len() {
            cells.resize(self.steps.len(), Cell { values: [0.0; ROWS], slopes: [0.0; ROWS] });
        }
        vectorized(
            #[inline(always)]
            || {
                for (place, step) in self.steps.iter().enumerate() {
                    let (earlier, own) = cells.split_at_mut(place);
                    let values = &mut own[0].values[..rows];
                    match step.operation {
                        Operation::Constant(value) => values.fill(value),
                        Operation::Parameter(place) => values.fill(point[place]),
                        Operation::Column(place) => {
                            values.copy_from_slice(&columns[place][start..start + rows])
                        }
                        _ if step.varies => self.apply(step, earlier, values),
                        _ => {
                            self.apply(step, earlier, &mut values[..1]);
                            values.fill(values[0]);
                            for &operand in &step.operands {
                                let slopes = &mut earlier[operand].slopes[..rows];
                                slopes.fill(slopes[0]);
                            }
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn apply(&self, step: &Step, cells: &mut [Cell], values: &mut [f64]) {
        let operands = &step.operands[..];
        let function = match step.operation {
            Operation::Negate => {
                return one(
                    cells,
                    operands,
                    values,
                    #[inline(always)]
                    |a| [-a, -1.0],
                );
            }
            Operation::Plus => {
                return two(
                    cells,
                    operands,
                    values,
                    #[inline(always)]
                    |a, b| [a + b, 1.0, 1.0],
                );
            }
            Operation::Minus => {
                return two(
                    cells,
                    operands,
                    values,
                    #[inline(always)]
                    |a, b| [a - b, 1.0, -1.0],
                );
            }
            Operation::Times => {
                return two(
                    cells,
                    operands,
                    values,
                    #[inline(always)]
                    |a, b| [a * b, b, a],
                );
            }
            Operation::Over => {
                return two(
                    cells,
                    operands,
                    values,
                    #[inline(always)]
                    |a, b| {
                        let (quotient, inverse) = (a / b, b.recip());
                        [quotient, inverse, -quotient * inverse]
                    },
                );
            }
            Operation::Call(function) => function,
            Operation::Constant(_) | Operation::Column(_) | Operation::Parameter(_) => return,
        };
        // The usual functions have vector code, which leaves NaN at the ends of their domains.
        let is_square =
            |exponent: usize| matches!(self.steps[exponent].operation, Operation::Constant(2.0));
        match (function.name, operands) {
            ("exp", _) => one(
                cells,
                operands,
                values,
                #[inline(always)]
                |a| [exp(a); 2],
            ),
            ("log", [_]) => one(
                cells,
                operands,
                values,
                #[inline(always)]
                |a| [ln(a), a.recip()],
            ),
            ("^", &[_, exponent]) if is_square(exponent) => one(
                cells,
                operands,
                values,
                #[inline(always)]
                |a| [a * a, 2.0 * a],
            ),
            ("^", _) => two(
                cells,
                operands,
                values,
                #[inline(always)]
                |a, b| {
                    let logarithm = ln(a);
                    let power = exp(b * logarithm);
                    [power, b * power / a, power * logarithm]
                },
            ),
            _ => values.fill(f64::NAN),
        }
        if !values.iter().fold(false, |any, value| any | value.is_nan()) {
            return;
        }
        for (row, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
            let argument =
                |place| operands.get(place).map_or(0.0, |&at: &usize| cells[at].values[row]);
            let slopes;
            (*value, slopes) = function.with_slopes(std::array::from_fn(argument));
            operands.iter().zip(slopes).for_each(|(&at, slope)| cells[at].slopes[row] = slope);
        }
    }

    fn backward(
        &self,
        (start, rows): (usize, usize),
        Workspace(cells): &mut Workspace,
        results: &mut [Vec<f64>],
    ) {
        cells[self.steps.len() - 1].slopes.fill(1.0);
        vectorized(
            #[inline(always)]
            || {
                for (place, step) in self.steps.iter().enumerate().rev() {
                    let (earlier, own) = cells.split_at_mut(place);
                    let outer = &own[0].slopes[..rows];
                    if let Operation::Parameter(parameter) = step.operation {
                        let sums = results[parameter][start..].iter_mut();
                        sums.zip(outer).for_each(|(sum, slope)| *sum += slope);
                    }
                    for &operand in &step.operands {
                        if let Operation::Constant(_) | Operation::Column(_) =
                            self.steps[operand].operation
                        {
                            continue;
                        }
                        // What has no effect stays so beside an infinite slope: (x/e)^b at x = 0.
                        for (inner, &outer) in earlier[operand].slopes.iter_mut().zip(outer) {
                            *inner =
                                if (*inner == 0.0) | (outer == 0.0) { 0.0 } else { *inner * outer };
                        }
                    }
                }
            },
        );
    }
}

/// Applies a rule that gives a value and its derivative to the first operand.
#[inline(always)]
fn one(cells: &mut [Cell], operands: &[usize], values: &mut [f64], rule: impl Fn(f64) -> [f64; 2]) {
    let a = &mut cells[operands[0]];
    for (value, (&a, slope)) in values.iter_mut().zip(a.values.iter().zip(&mut a.slopes)) {
        [*value, *slope] = rule(a);
    }
}

/// Applies a rule that gives a value and its derivatives to two operands.
#[inline(always)]
fn two(
    cells: &mut [Cell],
    operands: &[usize],
    values: &mut [f64],
    rule: impl Fn(f64, f64) -> [f64; 3],
) {
    let (earlier, later) = cells.split_at_mut(operands[1]);
    let (a, b) = (&mut earlier[operands[0]], &mut later[0]);
    for (row, value) in values.iter_mut().enumerate().take(ROWS) {
        [*value, a.slopes[row], b.slopes[row]] = rule(a.values[row], b.values[row]);
    }
}
