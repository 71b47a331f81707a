//! Rounding numbers for people.

/// What a number is, which decides how people see it. Programs get every digit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Six significant digits.
    Estimate,
    /// A test statistic: four significant digits.
    Statistic,
    /// Three significant digits, however small.
    PValue,
    /// A whole number.
    Count,
}

impl Style {
    /// A number in this style, or `None` if it is NaN.
    pub fn show(self, value: f64) -> Option<String> {
        /// Tails are accurate down to here, and underflow soon after.
        const LEAST_P_VALUE: f64 = 1e-300;
        (!value.is_nan()).then(|| match self {
            Self::Estimate => significant(value, 6),
            Self::Statistic => significant(value, 4),
            Self::PValue if value < LEAST_P_VALUE => format!("<{LEAST_P_VALUE:e}"),
            Self::PValue => significant(value, 3),
            Self::Count => value.to_string(),
        })
    }
}

/// A number to at least so many significant digits, with an exponent if it is very large or small.
pub fn significant(value: f64, digits: usize) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    let decimals = digits.saturating_sub(1);
    let scientific = format!("{value:.decimals$e}");
    // The exponent after rounding: 9.999999 becomes 10.0000.
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<isize>().ok()) {
        Some(exponent @ -3..=9) => format!("{value:.*}", decimals.saturating_add_signed(-exponent)),
        _ => scientific,
    }
}
