//! What the text of one cell means.

/// Whether a cell is missing in a column of any type.
pub(super) fn is_missing(text: &[u8]) -> bool {
    matches!(text, b"" | b"NA")
}

/// Whether a cell is missing in a column of numbers or booleans. Among text, these are categories.
pub(super) fn is_missing_value(text: &[u8]) -> bool {
    const MARKS: [&[u8]; 7] = [b"NA", b"N/A", b"#N/A", b"NaN", b"null", b"?", b"."];
    text.iter().all(|&byte| byte == b'*')
        || MARKS.iter().any(|mark| text.eq_ignore_ascii_case(mark))
}

/// A number, or NaN if it is missing.
#[inline]
pub(super) fn number(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok().or_else(|| is_missing_value(text).then_some(f64::NAN))
}

pub(super) fn truth(text: &[u8]) -> Option<bool> {
    [(&b"false"[..], false), (b"true", true)]
        .into_iter()
        .find(|(word, _)| text.eq_ignore_ascii_case(word))
        .map(|(_, value)| value)
}

/// 0 for false, 1 for true, or NaN if it is missing.
pub(super) fn boolean(text: &[u8]) -> Option<f64> {
    truth(text)
        .map(f64::from)
        .or_else(|| number(text).filter(|value| value.is_nan() || *value == 0.0 || *value == 1.0))
}

/// Whether a person would read a cell as a number: `1,5`, `12%`, `$1 200`, `(3.50)` or `<0.01`.
/// Such a column must not become a factor unnoticed.
pub(super) fn looks_like_number(text: &[u8]) -> bool {
    let is_decoration = |character: char| {
        character.is_whitespace() || "+-−–%$€£¥()<>≤≥\u{fffd}".contains(character)
    };
    let is_digit_or_mark = |character: char| {
        character.is_ascii_digit()
            || character.is_whitespace()
            || ".,'’\u{fffd}".contains(character)
    };
    let text = String::from_utf8_lossy(text);
    let core = text.trim_matches(is_decoration);
    core.contains(|character: char| character.is_ascii_digit())
        && (core.chars().all(is_digit_or_mark) || core.replace(',', ".").parse::<f64>().is_ok())
}
