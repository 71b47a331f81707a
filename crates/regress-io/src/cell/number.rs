//! Numbers as people write them: `1.234,5`, `12%`, `$1 200`, `(3.50)`, `−7`.

use crate::Decimal;

/// Where one begins with another, the longer comes first.
const CURRENCIES: [&str; 24] = [
    "$", "€", "£", "¥", "₹", "₩", "₽", "₺", "₪", "₱", "₦", "฿", "US$", "R$", "C$", "A$", "USD",
    "EUR", "GBP", "CHF", "kr.", "kr", "zł", "Kč",
];

const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];

/// What separates thousands under either decimal mark.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The sign of a unit beside a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Unit {
    #[default]
    None,
    Percent,
    Currency(&'static str),
}

/// A cell that is a number under at least one decimal mark.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Numeral {
    /// Its value under a decimal point, and under a decimal comma.
    values: [Option<f64>; 2],
    pub(crate) unit: Unit,
    pub(crate) ends_in_zero: bool,
    /// How many digits it has.
    pub(crate) digits: usize,
}

impl Numeral {
    pub(crate) fn new(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?.trim();
        let (mut is_negative, mut unit) = (None, Unit::None);
        let mut rest = text;
        // Signs come in any order, once each: -$5, $-5, ($5), $(5).
        loop {
            let signed = rest
                .strip_prefix(MINUS_SIGNS)
                .or_else(|| rest.strip_prefix('(')?.strip_suffix(')'))
                .or_else(|| rest.strip_suffix('-').filter(|rest| rest.contains(['.', ','])))
                .map(|rest| (true, rest))
                .or_else(|| Some((false, rest.strip_prefix('+')?)));
            let marked = || {
                let beside = |sign| rest.strip_prefix(sign).or_else(|| rest.strip_suffix(sign));
                let percent = beside("%").map(|rest| (Unit::Percent, rest));
                percent.or_else(|| {
                    CURRENCIES.iter().find_map(|&sign| Some((Unit::Currency(sign), beside(sign)?)))
                })
            };
            let is_bare = rest.ends_with(|last: char| last.is_ascii_digit())
                && rest.starts_with(|first: char| first.is_ascii_digit());
            if let Some((sign, inner)) = signed.filter(|_| is_negative.is_none()) {
                (is_negative, rest) = (Some(sign), inner.trim());
            } else if !is_bare
                && unit == Unit::None
                && let Some((found, inner)) = marked()
            {
                (unit, rest) = (found, inner.trim());
            } else {
                break;
            }
        }

        let fortran =
            || rest.split_once(['d', 'D']).filter(|(_, exponent)| exponent.starts_with(['+', '-']));
        let (mantissa, exponent) = match rest.split_once(['e', 'E']).or_else(fortran) {
            Some((mantissa, exponent)) => {
                (mantissa, exponent.replace('−', "-").parse::<i16>().ok()?)
            }
            None => (rest, 0),
        };
        let exponent = i32::from(exponent) - if unit == Unit::Percent { 2 } else { 0 };
        let value = |decimal| {
            let size = value(mantissa, exponent, decimal)?;
            Some(if is_negative == Some(true) { -size } else { size })
        };
        let values = Decimal::BOTH.map(value);
        values.iter().any(Option::is_some).then(|| Self {
            values,
            unit,
            ends_in_zero: mantissa.ends_with('0'),
            digits: mantissa.bytes().filter(u8::is_ascii_digit).count(),
        })
    }

    pub(crate) fn value(&self, decimal: Decimal) -> Option<f64> {
        self.values[decimal as usize]
    }

    /// Its value, if that does not depend on the decimal mark.
    pub(crate) fn whole(&self) -> Option<f64> {
        self.values[0].filter(|_| self.values[0] == self.values[1])
    }
}

/// The value of digits with a decimal mark and separators of thousands, if those are in place.
fn value(mantissa: &str, exponent: i32, decimal: Decimal) -> Option<f64> {
    let (whole, fraction) =
        mantissa.split_once(char::from(decimal.mark())).unwrap_or((mantissa, ""));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    if let Some(separator) = whole.chars().find(|character| !character.is_ascii_digit()) {
        let (first, rest) = whole.split_once(separator)?;
        let mut later = rest.rsplit(separator);
        // In India, the groups before the last have two digits.
        let is_grouped = later.next().is_some_and(|last| last.len() == 3)
            && (later.clone().all(|group| group.len() == 3)
                || separator == ',' && first.len() < 3 && later.all(|group| group.len() == 2));
        let is_valid = (GROUP_MARKS.contains(&separator) || matches!(separator, '.' | ','))
            && (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && is_grouped
            && whole.split(separator).all(is_digits);
        is_valid.then_some(())?;
    }
    if !is_digits(fraction) {
        return None;
    }
    let mut digits = Vec::with_capacity(mantissa.len() + 8);
    digits.extend(whole.bytes().filter(u8::is_ascii_digit).chain([b'.']).chain(fraction.bytes()));
    if exponent != 0 {
        digits.extend(format!("e{exponent}").bytes());
    }
    super::digits::plain(&digits)
}

/// Whether a person would take a cell for a number. Its column must not become a factor unnoticed.
pub(crate) fn is_numberlike(text: &[u8]) -> bool {
    let is_decoration = |character: char| {
        character.is_whitespace() || "+-−–%$€£¥()<>≤≥=~*'\"\u{fffd}".contains(character)
    };
    let is_digit_or_mark = |character: char| {
        character.is_numeric()
            || GROUP_MARKS.contains(&character)
            || ".,\u{fffd}".contains(character)
    };
    let text = String::from_utf8_lossy(text);
    let core = text.trim_matches(is_decoration);
    core.contains(char::is_numeric)
        && (core.chars().all(is_digit_or_mark) || Numeral::new(core.as_bytes()).is_some())
}

/// Whether a cell is a number followed by what may be a unit.
pub(crate) fn is_measurement(text: &[u8]) -> bool {
    const LONGEST_UNIT: usize = 10;
    let text = String::from_utf8_lossy(text);
    let number = text.trim_end_matches(|character: char| {
        character.is_alphabetic() || "°℃²³/".contains(character)
    });
    text.len() - number.len() <= LONGEST_UNIT && Numeral::new(number.as_bytes()).is_some()
}
