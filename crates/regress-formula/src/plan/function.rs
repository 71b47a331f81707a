//! The functions and operators that apply row by row.

/// A function of one to three numbers.
#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: &'static str,
    pub(crate) apply: Apply,
    pub(crate) output: Output,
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
    pub(super) fn find(name: &str, arguments: usize) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name && function.arity() == arguments)
    }

    pub(super) fn arity(&self) -> usize {
        match self.apply {
            Apply::One(_) => 1,
            Apply::Two(_) => 2,
            Apply::Three(_) => 3,
        }
    }
}

const fn continuous(name: &'static str, apply: Apply) -> Function {
    Function { name, apply, output: Output::Continuous }
}

const fn stepwise(name: &'static str, apply: Apply) -> Function {
    Function { name, apply, output: Output::Stepwise }
}

const fn boolean(name: &'static str, apply: Apply) -> Function {
    Function { name, apply, output: Output::Boolean }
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

pub(super) static FUNCTIONS: [Function; 41] = {
    use Apply::{One, Three, Two};
    [
        continuous("log", One(f64::ln)),
        continuous("log", Two(f64::log)),
        continuous("log2", One(f64::log2)),
        continuous("log10", One(f64::log10)),
        continuous("log1p", One(f64::ln_1p)),
        continuous("exp", One(f64::exp)),
        continuous("expm1", One(f64::exp_m1)),
        continuous("sqrt", One(f64::sqrt)),
        continuous("abs", One(f64::abs)),
        continuous("sin", One(f64::sin)),
        continuous("cos", One(f64::cos)),
        continuous("tan", One(f64::tan)),
        continuous("asin", One(f64::asin)),
        continuous("acos", One(f64::acos)),
        continuous("atan", One(f64::atan)),
        continuous("sinh", One(f64::sinh)),
        continuous("cosh", One(f64::cosh)),
        continuous("tanh", One(f64::tanh)),
        continuous("asinh", One(f64::asinh)),
        continuous("atanh", One(f64::atanh)),
        continuous("pmin", Two(|a, b| defined(a, b, a.min(b)))),
        continuous("pmax", Two(|a, b| defined(a, b, a.max(b)))),
        continuous(
            "ifelse",
            Three(|test, yes, no| defined(test, test, if test != 0.0 { yes } else { no })),
        ),
        continuous("^", Two(f64::powf)),
        stepwise("floor", One(f64::floor)),
        stepwise("ceiling", One(f64::ceil)),
        stepwise("trunc", One(f64::trunc)),
        stepwise("round", One(f64::round_ties_even)),
        stepwise("round", Two(round_to)),
        stepwise("sign", One(|value| if value == 0.0 { 0.0 } else { value.signum() })),
        stepwise("%%", Two(remainder)),
        stepwise("as.numeric", One(|value| value)),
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
