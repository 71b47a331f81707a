//! Dates and times as people write them.

use jiff::SignedDuration;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use regress_data::{days, hours};

use crate::DateOrder;

/// Dates with the month in words, which need no order stated. A month alone stands for its first day.
const WORDED: [&str; 13] = [
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d/%b/%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%B %Y",
    "%b %Y",
    "%d %b %y",
    "%b-%y",
];

/// No date with a time and a zone is longer.
const LONGEST: usize = 48;

/// A cell's value under each [`DateOrder`], if it is a date under that.
pub(crate) fn readings(text: &[u8]) -> [Option<f64>; 3] {
    DateOrder::ALL.map(|order| date(text, order))
}

/// A cell's days since 1970-01-01. A time with an offset counts in UTC.
pub(crate) fn date(text: &[u8], order: DateOrder) -> Option<f64> {
    if text.len() > LONGEST {
        return None;
    }
    let with_time = |(date, rest): (Date, &[u8])| match rest {
        [] => Some(days(date.into())),
        [b'T' | b' ' | b',' | b':', rest @ ..] => {
            let (time, zone) = clock(rest.trim_ascii_start())?;
            Some(days(date.to_datetime(time).checked_sub(offset(zone.trim_ascii_start())?).ok()?))
        }
        _ => None,
    };
    if let Some(value) = in_digits(text, order).and_then(with_time) {
        return Some(value);
    }
    // A weekday adds nothing.
    let is_weekday =
        |length: &usize| text[*length..].starts_with(b",") || text[*length..].starts_with(b" ");
    let weekday = ["%A", "%a"]
        .iter()
        .filter(|_| text.first().is_some_and(u8::is_ascii_uppercase))
        .filter_map(|pattern| Some(BrokenDownTime::parse_prefix(pattern, text).ok()?.1))
        .find(is_weekday);
    let text = weekday.map_or(text, |length| text[length + 1..].trim_ascii_start());
    let has_month = text.windows(3).any(|three| three.iter().all(u8::is_ascii_alphabetic));
    WORDED.iter().filter(|_| has_month).find_map(|pattern| with_time(in_words(text, pattern)?))
}

/// Whether a date's value depends on the order.
pub(crate) fn needs_order(text: &[u8]) -> bool {
    let (_, count) = digits(text);
    (1..=2).contains(&count)
        && text
            .get(count + 1..)
            .is_some_and(|rest| (1..=2).contains(&digits(rest.trim_ascii_start()).1))
}

/// Whether a cell is a date, or a date and a time that cannot be read, as with a zone's name.
pub(crate) fn is_datelike(text: &[u8]) -> bool {
    let has_time = |(_, rest): (_, &[u8])| rest.get(1..).and_then(clock).is_some();
    DateOrder::ALL
        .into_iter()
        .any(|order| date(text, order).is_some() || in_digits(text, order).is_some_and(has_time))
}

/// A cell's hours since midnight, or the hours of a longer span such as `25:30`.
pub(crate) fn time(text: &[u8]) -> Option<f64> {
    let alone =
        |text: &[u8]| clock(text).filter(|(_, rest)| rest.is_empty()).map(|(time, _)| hours(time));
    match digits(text) {
        (whole @ 24.., count) if text[count..].starts_with(b":") => {
            Some(f64::from(whole) + alone(&[b"0", &text[count..]].concat())?)
        }
        _ => alone(text),
    }
}

/// The number that up to four digits at the start of some text make, and how many they are.
fn digits(text: &[u8]) -> (i16, usize) {
    let digits = text.iter().take(4).take_while(|byte| byte.is_ascii_digit());
    digits.fold((0, 0), |(value, count), digit| (10 * value + i16::from(digit - b'0'), count + 1))
}

/// Three numbers, or a year and a month, at the start of some text, and what follows them.
fn in_digits(text: &[u8], order: DateOrder) -> Option<(Date, &[u8])> {
    let first = digits(text);
    let (&separator, rest) =
        text[first.1..].split_first().filter(|(byte, _)| b"-/.".contains(byte))?;
    let after_point =
        |rest| <[u8]>::strip_prefix(rest, b" ").filter(|_| separator == b'.').unwrap_or(rest);
    let rest = after_point(rest);
    let second = digits(rest);
    let (third, rest) = match &rest[second.1..] {
        [] if (first.1, separator, second.1) == (4, b'-', 2) => ((1, 2), &[][..]),
        [] if (separator, second.1) == (b'/', 4) => {
            return Some((
                Date::new(second.0, first.0.try_into().ok()?, 1)
                    .ok()
                    .filter(|_| (1900..2100).contains(&second.0))?,
                &[],
            ));
        }
        [again, rest @ ..] if *again == separator => {
            let rest = after_point(rest);
            (digits(rest), &rest[digits(rest).1..])
        }
        _ => return None,
    };
    let [year, month, day] = match (order, first.1) {
        (_, 4) | (DateOrder::YearFirst, _) => [first, second, third],
        (DateOrder::DayFirst, _) => [third, second, first],
        (DateOrder::MonthFirst, _) => [third, first, second],
    };
    let year = match year {
        (year, 4) => year,
        // POSIX's rule, which jiff follows for months in words.
        (year, 2) => year + if year < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    let small = |(value, count): (i16, usize)| (count <= 2).then_some(value as i8);
    Some((Date::new(year, small(month)?, small(day)?).ok()?, rest))
}

fn in_words<'a>(text: &'a [u8], pattern: &str) -> Option<(Date, &'a [u8])> {
    let (fields, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
    // `%Y` takes fewer digits than four too.
    let year = fields.year().filter(|&year| year >= 1000)?;
    Some((Date::new(year, fields.month()?, fields.day().unwrap_or(1)).ok()?, &text[length..]))
}

/// The time at the start of some text, and what follows it.
fn clock(text: &[u8]) -> Option<(Time, &[u8])> {
    let [b':', _, b'0'..=b'9', rest @ ..] = &text[digits(text).1..] else { return None };
    let is_twelve_hour = rest
        .windows(2)
        .any(|two| two.eq_ignore_ascii_case(b"am") || two.eq_ignore_ascii_case(b"pm"));
    let pattern = match (rest.starts_with(b":"), is_twelve_hour) {
        (true, false) => "%H:%M:%S%.f",
        (false, false) => "%H:%M",
        (true, true) => "%I:%M:%S%.f %p",
        (false, true) => "%I:%M %p",
    };
    let (fields, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
    Some((fields.to_time().ok()?, &text[length..]))
}

fn offset(zone: &[u8]) -> Option<SignedDuration> {
    if matches!(zone, b"" | b"Z" | b"UTC" | b"GMT") {
        return Some(SignedDuration::ZERO);
    }
    let offset = ["%:::z", "%z"]
        .iter()
        .find_map(|pattern| BrokenDownTime::parse(pattern, zone).ok()?.offset())?;
    Some(SignedDuration::from_secs(offset.seconds().into()))
}
