//! What settles how a file is read, where the file itself does not.

use std::fmt;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use crate::cell::digits::plain;

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl Decimal {
    pub(crate) const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    pub(crate) fn mark(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }

    pub(crate) fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Point => "point",
            Self::Comma => "comma",
        }
    }
}

/// What comes first in a date such as `01/02/03`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// Day, month, year.
    DayFirst,
    /// Month, day, year.
    MonthFirst,
    /// Year, month, day.
    YearFirst,
}

impl DateOrder {
    pub(crate) const ALL: [Self; 3] = [Self::DayFirst, Self::MonthFirst, Self::YearFirst];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::DayFirst => "day-first",
            Self::MonthFirst => "month-first",
            Self::YearFirst => "year-first",
        }
    }
}

/// Hears how many bytes have been read, and of how many if that is known.
#[derive(Clone)]
pub(crate) struct Progress(pub(crate) Arc<dyn Fn(u64, Option<u64>) + Send + Sync>);

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}

/// Opens a data file of any format. Most files need no option, and one that does says which in its
/// error, as the command line spells it: `--decimal` there is [`Self::decimal`] here.
///
/// ```
/// use regress_data::Table;
/// use regress_io::{DateOrder, ReadOptions};
///
/// let text = "day;sales\n01/02/1970;1.234,5\n";
/// let file = ReadOptions::new().dates(DateOrder::DayFirst).read("sales.csv", text.as_bytes())?;
/// let table = Table::read(&file)?;
/// assert_eq!((table.numbers("day"), table.numbers("sales")), (Some(&[31.0][..]), Some(&[1234.5][..])));
/// # Ok::<(), regress_data::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    pub(crate) delimiter: Option<char>,
    pub(crate) decimal: Option<Decimal>,
    pub(crate) dates: Option<DateOrder>,
    pub(crate) encoding: Option<String>,
    /// The header's line, or none if there is no header.
    pub(crate) header: Option<Option<usize>>,
    pub(crate) first_line: Option<usize>,
    pub(crate) last_line: Option<usize>,
    pub(crate) missing: Vec<String>,
    pub(crate) sheet: Option<String>,
    pub(crate) memory: Option<usize>,
    pub(crate) progress: Option<Progress>,
}

impl ReadOptions {
    /// No options: everything is found from the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the character between cells. A space stands for any run of spaces and tabs.
    pub fn delimiter(self, delimiter: char) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Sets the decimal mark of the columns whose own numbers do not show it.
    pub fn decimal(self, decimal: Decimal) -> Self {
        Self { decimal: Some(decimal), ..self }
    }

    /// Sets the order of dates that are all digits and do not start with a year of four.
    pub fn dates(self, order: DateOrder) -> Self {
        Self { dates: Some(order), ..self }
    }

    /// Sets the encoding, by a name such as `windows-1250` or `utf-16le`.
    pub fn encoding(self, name: impl Into<String>) -> Self {
        Self { encoding: Some(name.into()), ..self }
    }

    /// Sets the line, from 1, that names the columns. With none, they are `V1`, `V2`, ….
    pub fn header(self, line: Option<usize>) -> Self {
        Self { header: Some(line), ..self }
    }

    /// Sets the lines, from 1, that hold the rows. Beyond a stated end, nothing is looked at.
    pub fn lines(self, lines: impl RangeBounds<usize>) -> Self {
        let line = |bound, inward: isize| match bound {
            Bound::Included(&line) => Some(line),
            Bound::Excluded(&line) => Some(usize::saturating_add_signed(line, inward)),
            Bound::Unbounded => None,
        };
        Self {
            first_line: line(lines.start_bound(), 1),
            last_line: line(lines.end_bound(), -1),
            ..self
        }
    }

    /// Adds a text that is missing in every column, such as `-` or `-999`.
    pub fn missing(mut self, text: impl Into<String>) -> Self {
        self.missing.push(text.into());
        self
    }

    /// Chooses a workbook's sheet, by its name or its number from 1.
    pub fn sheet(self, sheet: impl Into<String>) -> Self {
        Self { sheet: Some(sheet.into()), ..self }
    }

    /// Sets how many bytes of parsed columns stay in memory, in place of 64 MB.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Calls a function as the file is read, with the bytes done and, if known, their total.
    pub fn progress(self, listen: impl Fn(u64, Option<u64>) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Progress(Arc::new(listen))), ..self }
    }

    /// Whether a cell is one that [`Self::missing`] gave, or the same number.
    pub(crate) fn is_missing(&self, text: &[u8]) -> bool {
        let equals = |mark: &[u8]| {
            mark == text || plain(mark).is_some_and(|value| plain(text) == Some(value))
        };
        self.missing.iter().any(|mark| equals(mark.as_bytes()))
    }

    /// The names of the options that are set, of those that only some formats take.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        let all = [
            ("delimiter", self.delimiter.is_some()),
            ("decimal", self.decimal.is_some()),
            ("dates", self.dates.is_some()),
            ("encoding", self.encoding.is_some()),
            ("header", self.header.is_some()),
            ("lines", self.first_line.or(self.last_line).is_some()),
            ("missing", !self.missing.is_empty()),
            ("sheet", self.sheet.is_some()),
        ];
        all.into_iter().filter(|&(_, is_set)| is_set).map(|(name, _)| name)
    }
}
