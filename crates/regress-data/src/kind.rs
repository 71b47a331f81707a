//! The types of columns, and how a value of each is written as text.

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};
use serde::{Deserialize, Serialize};

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Numbers. NaN is missing.
    Number,
    /// False and true, held as the numbers 0 and 1.
    Boolean,
    /// Text that names categories.
    Label,
    /// Dates, perhaps with a time, held as days since 1970-01-01.
    Date,
    /// Times of day, held as hours since midnight.
    Time,
}

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
pub(crate) const SECONDS_PER_DAY: i64 = 86_400;
pub(crate) const NANOSECONDS: i64 = 1_000_000_000;

impl Kind {
    /// Whether a column of this type enters a model as a number, unless it is called a factor.
    pub fn is_quantity(self) -> bool {
        matches!(self, Self::Number | Self::Date | Self::Time)
    }

    /// The type's name for people.
    pub fn name(self) -> &'static str {
        match self {
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Label => "text",
            Self::Date => "date",
            Self::Time => "time",
        }
    }

    /// A value of this type as text, which is its name as a category. Dates and times follow
    /// ISO 8601, to the millisecond.
    pub fn label(self, value: f64) -> String {
        let after_epoch = |seconds: f64| {
            let milliseconds = (value * seconds * 1e3).round();
            EPOCH.checked_add(SignedDuration::from_millis(milliseconds as i64)).ok()
        };
        let text = match (self, value) {
            (Self::Boolean, 0.0) => Some("FALSE".to_owned()),
            (Self::Boolean, 1.0) => Some("TRUE".to_owned()),
            (Self::Date, _) => after_epoch(SECONDS_PER_DAY as f64).map(|moment| {
                if moment.time() == Time::MIN {
                    moment.date().to_string()
                } else {
                    moment.to_string()
                }
            }),
            (Self::Time, 0.0..24.0) => after_epoch(3600.0).map(|moment| moment.time().to_string()),
            _ => None,
        };
        text.unwrap_or_else(|| number_label(value))
    }

    /// The value that a date or a time has in a column, from its ISO 8601 text.
    pub fn parse_iso(self, text: &str) -> Option<f64> {
        match self {
            Self::Date => text.parse().ok().map(days),
            Self::Time => text.parse().ok().map(hours),
            _ => None,
        }
    }
}

/// A number as the name of a category. Fractions keep 15 digits, so that 0.3 and 0.1 + 0.2 are one
/// category; whole numbers keep them all, because they may be identifiers.
pub fn number_label(value: f64) -> String {
    let rounded =
        format!("{value:.14e}").parse().ok().filter(|_| value.fract() != 0.0).unwrap_or(value);
    // Adding zero turns −0 into 0.
    let number = rounded + 0.0;
    if number == 0.0 || (1e-9..1e21).contains(&number.abs()) {
        number.to_string()
    } else {
        format!("{number:e}")
    }
}

/// A date's value in a column: days since 1970-01-01.
pub fn days(moment: DateTime) -> f64 {
    let whole = moment.date().duration_since(EPOCH.date()).as_secs() / SECONDS_PER_DAY;
    whole as f64 + in_units(since_midnight(moment.time()), SECONDS_PER_DAY * NANOSECONDS)
}

/// A time's value in a column: hours since midnight.
pub fn hours(time: Time) -> f64 {
    in_units(since_midnight(time), 3600 * NANOSECONDS)
}

fn since_midnight(time: Time) -> i64 {
    time.duration_since(Time::MIN).as_nanos() as i64
}

/// A count of ticks in a larger unit. The result is the same whatever the length of a tick.
pub(crate) fn in_units(ticks: i64, per_unit: i64) -> f64 {
    ticks.div_euclid(per_unit) as f64 + ticks.rem_euclid(per_unit) as f64 / per_unit as f64
}
