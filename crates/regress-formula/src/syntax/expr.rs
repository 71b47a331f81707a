//! The syntax tree, and its canonical text.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expr {
    pub(crate) form: Form,
    /// Where it is in the formula, in bytes.
    pub(crate) span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Form {
    Number(f64),
    Boolean(bool),
    Text(String),
    Name(String),
    /// `.`: every other column.
    Dot,
    Call(String, Vec<Argument>),
    Group(Box<Expr>),
    Unary(Operator, Box<Expr>),
    /// Operators of one precedence, from the left. Being flat, a sum of thousands of terms needs
    /// no deeper a stack than a sum of two.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Argument {
    pub(crate) name: Option<String>,
    pub(crate) value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Not,
    Equal,
    Unequal,
    AtMost,
    AtLeast,
    Less,
    Greater,
    Plus,
    Minus,
    Times,
    Over,
    In,
    Remainder,
    Colon,
    Power,
}

impl Operator {
    /// Every spelling, each before any that it starts with. An operator prints as its first.
    pub(super) const SPELLINGS: [(&str, Self); 18] = [
        ("^", Self::Power),
        ("**", Self::Power),
        ("+", Self::Plus),
        ("-", Self::Minus),
        ("*", Self::Times),
        ("/", Self::Over),
        (":", Self::Colon),
        ("%in%", Self::In),
        ("%%", Self::Remainder),
        ("==", Self::Equal),
        ("!=", Self::Unequal),
        ("<=", Self::AtMost),
        (">=", Self::AtLeast),
        ("<", Self::Less),
        (">", Self::Greater),
        ("!", Self::Not),
        ("&", Self::And),
        ("|", Self::Or),
    ];

    /// The precedence of a sign: between `:` and `^`.
    pub(super) const SIGN: u8 = 8;

    pub(super) fn precedence(self) -> u8 {
        match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Not => 2,
            Self::Equal
            | Self::Unequal
            | Self::AtMost
            | Self::AtLeast
            | Self::Less
            | Self::Greater => 3,
            Self::Plus | Self::Minus => 4,
            Self::Times | Self::Over => 5,
            Self::In | Self::Remainder => 6,
            Self::Colon => 7,
            Self::Power => Self::SIGN + 1,
        }
    }

    pub(crate) fn symbol(self) -> &'static str {
        Self::SPELLINGS
            .iter()
            .find(|(_, operator)| *operator == self)
            .map_or("", |(symbol, _)| symbol)
    }
}

impl Expr {
    /// The expression inside any parentheses.
    pub(crate) fn bare(&self) -> &Self {
        match &self.form {
            Form::Group(inner) => inner.bare(),
            _ => self,
        }
    }

    /// The value of a number that is written out, with or without a sign.
    pub(crate) fn literal(&self) -> Option<f64> {
        match &self.bare().form {
            Form::Number(value) => Some(*value),
            Form::Unary(Operator::Minus, inner) => inner.literal().map(|value| -value),
            _ => None,
        }
    }

    /// The value of an option that is on or off. R's short forms `T` and `F` count here.
    pub(crate) fn switch(&self) -> Option<bool> {
        match &self.form {
            Form::Boolean(value) => Some(*value),
            Form::Name(name) if name == "T" || name == "F" => Some(name == "T"),
            _ => None,
        }
    }

    /// Whether `.` is among the terms.
    pub(crate) fn has_dot(&self) -> bool {
        match &self.form {
            Form::Group(inner) | Form::Unary(_, inner) => inner.has_dot(),
            Form::Chain(first, rest) => {
                first.has_dot() || rest.iter().any(|(_, operand)| operand.has_dot())
            }
            form => *form == Form::Dot,
        }
    }

    /// Calls `visit` on each name that the expression uses.
    pub(crate) fn for_each_name<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        match &self.form {
            Form::Name(name) => visit(name),
            Form::Call(_, arguments) => {
                arguments.iter().for_each(|argument| argument.value.for_each_name(visit))
            }
            Form::Group(inner) | Form::Unary(_, inner) => inner.for_each_name(visit),
            Form::Chain(first, rest) => {
                first.for_each_name(visit);
                rest.iter().for_each(|(_, operand)| operand.for_each_name(visit));
            }
            Form::Number(_) | Form::Boolean(_) | Form::Text(_) | Form::Dot => {}
        }
    }
}

/// The text that R would print, so that coefficients have R's names however a formula is spaced.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.form {
            Form::Number(value) => write_number(f, *value),
            Form::Boolean(value) => f.write_str(if *value { "TRUE" } else { "FALSE" }),
            Form::Text(text) => f.write_str(&delimited(text, '"')),
            Form::Name(name) => f.write_str(&quoted(name)),
            Form::Dot => f.write_str("."),
            Form::Group(inner) => write!(f, "({inner})"),
            Form::Unary(operator, inner) => write!(f, "{}{inner}", operator.symbol()),
            Form::Call(name, arguments) => {
                write!(f, "{name}(")?;
                for (place, Argument { name, value }) in arguments.iter().enumerate() {
                    f.write_str(if place == 0 { "" } else { ", " })?;
                    name.iter().try_for_each(|name| write!(f, "{name} = "))?;
                    value.fmt(f)?;
                }
                f.write_str(")")
            }
            Form::Chain(first, rest) => {
                first.fmt(f)?;
                rest.iter().try_for_each(|(operator, operand)| {
                    let tight = matches!(
                        operator,
                        Operator::Over | Operator::Remainder | Operator::Colon | Operator::Power
                    );
                    let space = if tight { "" } else { " " };
                    write!(f, "{space}{}{space}{operand}", operator.symbol())
                })
            }
        }
    }
}

/// Writes the shorter of the plain and the scientific form.
fn write_number(f: &mut fmt::Formatter<'_>, value: f64) -> fmt::Result {
    let (plain, scientific) = (value.to_string(), format!("{value:e}"));
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let scientific = format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0));
    f.write_str(if plain.len() <= scientific.len() { &plain } else { &scientific })
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '.' | '_')
}

/// A column's name as a formula writes it: in backticks, unless it needs none.
pub fn quoted(name: &str) -> Cow<'_, str> {
    let plain = name.chars().all(is_name_character)
        && !name
            .strip_prefix('.')
            .unwrap_or(name)
            .starts_with(|first: char| first.is_ascii_digit())
        && !matches!(name, "" | "." | "TRUE" | "FALSE");
    if plain { name.into() } else { delimited(name, '`').into() }
}

fn delimited(text: &str, delimiter: char) -> String {
    let escaped = text.replace('\\', r"\\").replace(delimiter, &format!(r"\{delimiter}"));
    format!("{delimiter}{escaped}{delimiter}")
}
