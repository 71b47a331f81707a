//! The functions and operators that apply row by row, with their derivatives.

use std::f64::consts::{LOG2_E, LOG10_E};

/// A function of one to three numbers.
#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: &'static str,
    pub(crate) apply: Apply,
    pub(crate) output: Output,
    slopes: Slopes,
}

/// The derivatives of a function, from its arguments and its value.
#[derive(Clone, Copy, Debug)]
enum Slopes {
    Zero,
    One(fn(f64, f64) -> f64),
    Many(fn([f64; 3], f64) -> [f64; 3]),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Apply {
    One(fn(f64) -> f64),
    Two(fn(f64, f64) -> f64),
    Three(fn(f64, f64, f64) -> f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    /// A number that changes little when the arguments do.
    Continuous,
    /// A number that may jump.
    Stepwise,
    /// False or true.
    Boolean,
}

impl Function {
    /// The function of a name or an operator's symbol, for a number of arguments.
    pub(crate) fn find(name: &str, arguments: usize) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name && function.arity() == arguments)
    }

    pub(super) fn arity(&self) -> usize {
        match self.apply {
            Apply::One(_) => 1,
            Apply::Two(_) => 2,
            Apply::Three(_) => 3,
        }
    }

    /// Whether it has neither jumps nor corners.
    pub(crate) fn is_smooth(&self) -> bool {
        self.output == Output::Continuous && !["abs", "pmin", "pmax", "ifelse"].contains(&self.name)
    }

    /// The value, and the derivative in each argument. Those past its own are ignored.
    pub(crate) fn with_slopes(&self, [a, b, c]: [f64; 3]) -> (f64, [f64; 3]) {
        let value = match self.apply {
            Apply::One(apply) => apply(a),
            Apply::Two(apply) => apply(a, b),
            Apply::Three(apply) => apply(a, b, c),
        };
        let slopes = match self.slopes {
            Slopes::Zero => [0.0; 3],
            Slopes::One(slope) => [slope(a, value), 0.0, 0.0],
            Slopes::Many(slopes) => slopes([a, b, c], value),
        };
        (value, slopes)
    }
}

const fn of_one(name: &'static str, apply: fn(f64) -> f64, slope: fn(f64, f64) -> f64) -> Function {
    Function {
        name,
        apply: Apply::One(apply),
        output: Output::Continuous,
        slopes: Slopes::One(slope),
    }
}

const fn of_many(
    name: &'static str,
    apply: Apply,
    slopes: fn([f64; 3], f64) -> [f64; 3],
) -> Function {
    Function { name, apply, output: Output::Continuous, slopes: Slopes::Many(slopes) }
}

const fn stepwise(name: &'static str, apply: Apply) -> Function {
    Function { name, apply, output: Output::Stepwise, slopes: Slopes::Zero }
}

const fn boolean(name: &'static str, apply: Apply) -> Function {
    Function { name, apply, output: Output::Boolean, slopes: Slopes::Zero }
}

/// A result, unless an argument is undefined: `log(x) > 0` must not hide a negative x.
fn defined(a: f64, b: f64, result: impl Into<f64>) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { result.into() }
}

/// Rounds the number that `value` really is: 0.15 is a little below its decimal, so it gives 0.1.
fn round_to(value: f64, digits: f64) -> f64 {
    let scale = 10_f64.powf(digits.trunc());
    let scaled = value * scale;
    let lost = value.mul_add(scale, -scaled);
    let is_false_tie = scaled.fract().abs() == 0.5 && lost != 0.0 && digits >= 0.0;
    (if is_false_tie { scaled + 0.5_f64.copysign(lost) } else { scaled.round_ties_even() }) / scale
}

/// The exact remainder, with the sign of the divisor.
fn remainder(value: f64, divisor: f64) -> f64 {
    let remainder = value % divisor;
    if remainder * divisor < 0.0 { remainder + divisor } else { remainder }
}

/// The derivatives of aᵇ. It stays 0 as b changes at a = 0, and 1 as a changes at b = 0.
fn power_slopes([a, b, _]: [f64; 3], power: f64) -> [f64; 3] {
    let by_base = if b == 0.0 { 0.0 } else { b * a.powf(b - 1.0) };
    [by_base, if power == 0.0 { 0.0 } else { power * a.ln() }, 0.0]
}

fn chosen_slopes([a, ..]: [f64; 3], chosen: f64) -> [f64; 3] {
    [f64::from(a == chosen), f64::from(a != chosen), 0.0]
}

pub(super) static FUNCTIONS: [Function; 41] = {
    use Apply::{One, Three, Two};
    [
        of_one("log", f64::ln, |x, _| x.recip()),
        of_many("log", Two(f64::log), |[x, base, _], value| {
            [(x * base.ln()).recip(), -value / (base * base.ln()), 0.0]
        }),
        of_one("log2", f64::log2, |x, _| LOG2_E / x),
        of_one("log10", f64::log10, |x, _| LOG10_E / x),
        of_one("log1p", f64::ln_1p, |x, _| (1.0 + x).recip()),
        of_one("exp", f64::exp, |_, value| value),
        of_one("expm1", f64::exp_m1, |x, _| x.exp()),
        of_one("sqrt", f64::sqrt, |_, value| 0.5 / value),
        of_one("abs", f64::abs, |x, _| x.signum()),
        of_one("sin", f64::sin, |x, _| x.cos()),
        of_one("cos", f64::cos, |x, _| -x.sin()),
        of_one("tan", f64::tan, |_, value| 1.0 + value * value),
        of_one("asin", f64::asin, |x, _| ((1.0 - x) * (1.0 + x)).sqrt().recip()),
        of_one("acos", f64::acos, |x, _| -((1.0 - x) * (1.0 + x)).sqrt().recip()),
        of_one("atan", f64::atan, |x, _| (1.0 + x * x).recip()),
        of_one("sinh", f64::sinh, |x, _| x.cosh()),
        of_one("cosh", f64::cosh, |x, _| x.sinh()),
        of_one("tanh", f64::tanh, |x, _| x.cosh().powi(-2)),
        of_one("asinh", f64::asinh, |x, _| x.hypot(1.0).recip()),
        of_one("atanh", f64::atanh, |x, _| ((1.0 - x) * (1.0 + x)).recip()),
        of_many("pmin", Two(|a, b| defined(a, b, a.min(b))), chosen_slopes),
        of_many("pmax", Two(|a, b| defined(a, b, a.max(b))), chosen_slopes),
        of_many(
            "ifelse",
            Three(|test, yes, no| defined(test, test, if test != 0.0 { yes } else { no })),
            |[test, ..], _| [0.0, f64::from(test != 0.0), f64::from(test == 0.0)],
        ),
        of_many("^", Two(f64::powf), power_slopes),
        stepwise("floor", One(f64::floor)),
        stepwise("ceiling", One(f64::ceil)),
        stepwise("trunc", One(f64::trunc)),
        stepwise("round", One(f64::round_ties_even)),
        stepwise("round", Two(round_to)),
        stepwise("sign", One(|value| if value == 0.0 { 0.0 } else { value.signum() })),
        Function {
            slopes: Slopes::Many(|[a, b, _], value| [1.0, ((value - a) / b).round(), 0.0]),
            ..stepwise("%%", Two(remainder))
        },
        Function { slopes: Slopes::One(|_, _| 1.0), ..stepwise("as.numeric", One(|value| value)) },
        boolean("==", Two(|a, b| defined(a, b, a == b))),
        boolean("!=", Two(|a, b| defined(a, b, a != b))),
        boolean("<", Two(|a, b| defined(a, b, a < b))),
        boolean("<=", Two(|a, b| defined(a, b, a <= b))),
        boolean(">", Two(|a, b| defined(a, b, a > b))),
        boolean(">=", Two(|a, b| defined(a, b, a >= b))),
        boolean("&", Two(|a, b| defined(a, b, a != 0.0 && b != 0.0))),
        boolean("|", Two(|a, b| defined(a, b, a != 0.0 || b != 0.0))),
        boolean("!", One(|value| defined(value, value, value == 0.0))),
    ]
};
