//! What the text of one cell means.

pub(crate) mod date;
pub(crate) mod digits;
pub(crate) mod number;
mod votes;

use std::borrow::Cow;

use number::Numeral;
use unicode_normalization::{UnicodeNormalization, is_nfc};
pub(crate) use votes::Votes;

/// What a cell looks like on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Missing,
    Number,
    /// What a person would read as a number, but has no one value: `<0.01`, `1.2.3`.
    Numberlike,
    /// A number and a short word: `12 kg`.
    Measurement,
    Boolean,
    Date,
    Time,
    Word,
}

impl Class {
    pub(crate) fn of(text: &[u8]) -> Self {
        match text {
            _ if is_missing_value(text) => Self::Missing,
            _ if digits::plain(text).is_some() => Self::Number,
            _ if truth(text).is_some() => Self::Boolean,
            _ if !text.iter().any(u8::is_ascii_digit) => Self::Word,
            _ if Numeral::new(text).is_some() => Self::Number,
            _ if date::is_datelike(text) => Self::Date,
            _ if date::time(text).is_some() => Self::Time,
            _ if number::is_numberlike(text) => Self::Numberlike,
            _ if number::is_measurement(text) => Self::Measurement,
            _ => Self::Word,
        }
    }

    /// Whether the cell holds something other than text.
    pub(crate) fn is_value(self) -> bool {
        !matches!(self, Self::Missing | Self::Word)
    }
}

/// Whether a cell is missing in a column of any type.
pub(crate) fn is_missing(text: &[u8]) -> bool {
    matches!(text, b"" | b"NA" | b"#N/A" | b"<NA>" | b"\\N")
}

/// Whether a cell is missing in a column that does not hold text. Among text, these are categories.
pub(crate) fn is_missing_value(text: &[u8]) -> bool {
    const MARKS: [&[u8]; 9] =
        [b"NA", b"N/A", b"#N/A", b"<NA>", b"NaN", b"null", b"\\N", b"?", b"."];
    text.iter().all(|&byte| byte == b'*')
        || MARKS.iter().any(|mark| text.eq_ignore_ascii_case(mark))
}

pub(crate) fn truth(text: &[u8]) -> Option<bool> {
    [(&b"false"[..], false), (b"true", true)]
        .into_iter()
        .find(|(word, _)| text.eq_ignore_ascii_case(word))
        .map(|(_, value)| value)
}

/// 0 for false and 1 for true, which may be written so.
pub(crate) fn boolean(text: &[u8]) -> Option<f64> {
    truth(text)
        .map(f64::from)
        .or_else(|| digits::plain(text).filter(|value| [0.0, 1.0].contains(value)))
}

/// A label or a name without padding of any kind, with each accent in its composed form.
pub(crate) fn label(text: &str) -> Cow<'_, str> {
    let text = text.trim_matches(|character: char| character.is_whitespace() || character == '\0');
    if is_nfc(text) { text.into() } else { text.nfc().collect::<String>().into() }
}

/// Enough of a cell to find it by.
pub(crate) fn shown(text: &[u8]) -> String {
    String::from_utf8_lossy(text).chars().take(60).collect()
}
