//! Cutting a formula into tokens.

use std::ops::Range;

use super::expr::{Form, Operator, is_name_character};
use crate::Error;
use crate::error::invalid;

pub(super) const BACKTICK_HELP: &str =
    "put a name that has spaces or symbols in backticks, as in `body mass (g)`";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A number, a name, a string, a boolean or the dot.
    Atom(Form),
    Operator(Operator),
    /// One of `~ ( ) , =`.
    Mark(char),
    End,
}

/// The longest of some names that starts a text and does not end inside a word, with its length
/// there. Spaces and backticks in either do not matter.
fn known_name<'a>(text: &str, names: &'a [String]) -> Option<(&'a String, usize)> {
    let matters = |character: &char| !matches!(character, ' ' | '`');
    let length = |name: &String| {
        let mut characters = text.char_indices().filter(|(_, character)| matters(character));
        let end = name.chars().filter(matters).try_fold(0, |_, wanted| {
            characters
                .next()
                .filter(|&(_, character)| character == wanted)
                .map(|(place, _)| place + wanted.len_utf8())
        })?;
        let is_cut =
            text[..end].ends_with(is_name_character) && text[end..].starts_with(is_name_character);
        let closes = text[..end].matches('`').count() % 2 == 1 && text[end..].starts_with('`');
        (end > 0 && !is_cut).then_some(end + usize::from(closes))
    };
    names
        .iter()
        .filter_map(|name| Some((name, length(name)?)))
        .max_by_key(|&(name, length)| (length, text.starts_with(name.as_str())))
}

/// Reads the token at or after byte `from`. Any of the `names` is one token, whatever it holds.
pub(super) fn read(
    text: &str,
    from: usize,
    names: &[String],
) -> Result<(Token, Range<usize>), Error> {
    let rest = text[from..].trim_start();
    let start = text.len() - rest.len();
    let Some(first) = rest.chars().next() else { return Ok((Token::End, start..start)) };
    let span = |length: usize| start..start + length;

    if let Some((name, length)) = known_name(rest, names) {
        return Ok((Token::Atom(Form::Name(name.clone())), span(length)));
    }
    if matches!(first, '`' | '"' | '\'') {
        let Some((content, length)) = delimited(rest, first) else {
            return Err(invalid(
                text,
                &span(rest.len()),
                format!("this {first} is never closed"),
                format!("end it with another {first}"),
            ));
        };
        let form = if first == '`' { Form::Name(content) } else { Form::Text(content) };
        return Ok((Token::Atom(form), span(length)));
    }
    if is_name_character(first) {
        let is_number = rest
            .strip_prefix('.')
            .unwrap_or(rest)
            .starts_with(|first: char| first.is_ascii_digit());
        let word = &rest[..word_length(rest, is_number)];
        let form = match word {
            "." => Form::Dot,
            "TRUE" | "FALSE" => Form::Boolean(word == "TRUE"),
            _ if is_number => Form::Number(
                word.parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(|| {
                    invalid(
                        text,
                        &span(word.len()),
                        format!("`{word}` is not a number"),
                        "put a name that starts with a digit in backticks",
                    )
                })?,
            ),
            _ => Form::Name(word.to_owned()),
        };
        return Ok((Token::Atom(form), span(word.len())));
    }
    if matches!(first, '~' | '(' | ')' | ',' | '=') && !rest.starts_with("==") {
        return Ok((Token::Mark(first), span(1)));
    }
    match Operator::SPELLINGS.iter().find(|(symbol, _)| rest.starts_with(symbol)) {
        Some((symbol, operator)) => Ok((Token::Operator(*operator), span(symbol.len()))),
        None => Err(invalid(
            text,
            &span(first.len_utf8()),
            format!("{first:?} has no meaning in a formula"),
            BACKTICK_HELP,
        )),
    }
}

/// The length of the name or number at the start of `text`. A number's exponent may have a sign.
fn word_length(text: &str, is_number: bool) -> usize {
    let continues = |&(place, character): &(usize, char)| {
        is_name_character(character)
            || is_number && matches!(character, '+' | '-') && text[..place].ends_with(['e', 'E'])
    };
    text.char_indices().find(|next| !continues(next)).map_or(text.len(), |(place, _)| place)
}

/// The content and the whole length of the quotation at the start of `text`.
fn delimited(text: &str, delimiter: char) -> Option<(String, usize)> {
    let mut content = String::new();
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (place, character) if character == delimiter => return Some((content, place + 1)),
            (_, '\\') => content.push(characters.next()?.1),
            (_, character) => content.push(character),
        }
    }
}
