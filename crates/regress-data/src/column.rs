//! Owned, typed columns.

use foldhash::HashMap;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use crate::{Kind, View, days, hours, number_label};

/// An owned column. Collect one from any iterator of [`Cell`]s.
#[derive(Clone, Debug)]
pub enum Column {
    /// Numbers, or values of another type that are held as numbers. NaN is missing.
    Values(Kind, Vec<f64>),
    /// Categories.
    Labels(Labels),
}

impl Column {
    /// An empty column, with room for some rows.
    pub fn with_capacity(kind: Kind, rows: usize) -> Self {
        match kind {
            Kind::Label => {
                Self::Labels(Labels { codes: Vec::with_capacity(rows), ..Labels::default() })
            }
            kind => Self::Values(kind, Vec::with_capacity(rows)),
        }
    }

    /// The column's type.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Values(kind, _) => *kind,
            Self::Labels(_) => Kind::Label,
        }
    }

    /// The column, borrowed.
    pub fn view(&self) -> View<'_> {
        match self {
            Self::Values(_, values) => View::Numbers(values),
            Self::Labels(labels) => View::Labels { codes: &labels.codes, names: &labels.names },
        }
    }

    /// Appends the rows of a view, converting numbers to labels if either side holds labels.
    pub fn append(&mut self, view: View<'_>) {
        match (&mut *self, view) {
            (Self::Labels(labels), view) => labels.append(view),
            (Self::Values(_, values), view) => match view.numbers() {
                Some(numbers) => values.extend_from_slice(&numbers),
                None => {
                    let mut labels = Labels::default();
                    labels.append(View::Numbers(values));
                    labels.append(view);
                    *self = Self::Labels(labels);
                }
            },
        }
    }

    /// The rows at some indexes, which may repeat. One past the last gives a missing value.
    pub fn take(&self, indexes: &[usize]) -> Self {
        fn gather<T: Copy>(values: &[T], indexes: &[usize], missing: T) -> Vec<T> {
            indexes.iter().map(|&index| values.get(index).copied().unwrap_or(missing)).collect()
        }
        match self {
            Self::Values(kind, values) => Self::Values(*kind, gather(values, indexes, f64::NAN)),
            Self::Labels(Labels { codes, names, index }) => Self::Labels(Labels {
                codes: gather(codes, indexes, Labels::MISSING),
                names: names.clone(),
                index: index.clone(),
            }),
        }
    }

    /// Removes every row.
    pub fn clear(&mut self) {
        match self {
            Self::Values(_, values) => values.clear(),
            Self::Labels(labels) => *labels = Labels::default(),
        }
    }
}

/// A column of categories: each distinct name once, and a code for each row.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    codes: Vec<u32>,
    names: Vec<String>,
    index: HashMap<String, u32>,
}

impl Labels {
    /// The code of a missing value.
    pub const MISSING: u32 = u32::MAX;

    /// Appends a row.
    pub fn push(&mut self, name: Option<&str>) {
        let code = name.map_or(Self::MISSING, |name| self.code(name));
        self.codes.push(code);
    }

    /// Appends a row by the code that [`Self::code`] gave for its name. Any other is missing.
    pub fn push_code(&mut self, code: u32) {
        self.codes.push(if (code as usize) < self.names.len() { code } else { Self::MISSING });
    }

    /// The code of a name, which is new if the name is.
    pub fn code(&mut self, name: &str) -> u32 {
        self.index.get(name).copied().unwrap_or_else(|| {
            let code = self.names.len() as u32;
            self.names.push(name.to_owned());
            self.index.insert(name.to_owned(), code);
            code
        })
    }

    fn append(&mut self, view: View<'_>) {
        if let View::Labels { codes, names } = view {
            let mut recoded = vec![None; names.len()];
            for &code in codes {
                let known = recoded.get_mut(code as usize);
                let code = known
                    .map(|known| *known.get_or_insert_with(|| self.code(&names[code as usize])));
                self.codes.push(code.unwrap_or(Self::MISSING));
            }
        }
        for &value in view.numbers().as_deref().unwrap_or_default() {
            self.push((!value.is_nan()).then(|| number_label(value)).as_deref());
        }
    }
}

/// A value that a column can be collected from: a number, a `bool`, a string, a date or time
/// from `jiff`, a reference to one of those, or an `Option` of one, where `None` is missing.
pub trait Cell: Sized {
    /// Collects values, some of which may be missing.
    fn collect(cells: impl Iterator<Item = Option<Self>>) -> Column;
}

impl<T: Cell> FromIterator<T> for Column {
    fn from_iter<I: IntoIterator<Item = T>>(cells: I) -> Self {
        T::collect(cells.into_iter().map(Some))
    }
}

impl<T: Cell> Cell for Option<T> {
    fn collect(cells: impl Iterator<Item = Option<Self>>) -> Column {
        T::collect(cells.map(Option::flatten))
    }
}

impl<T: Cell + Clone> Cell for &T {
    fn collect(cells: impl Iterator<Item = Option<Self>>) -> Column {
        T::collect(cells.map(|cell| cell.cloned()))
    }
}

macro_rules! value_cells {
    ($($kind:ident: $($cell:ty),* => |$value:ident| $number:expr;)*) => {$($(
        impl Cell for $cell {
            fn collect(cells: impl Iterator<Item = Option<Self>>) -> Column {
                let values = cells.map(|cell| cell.map_or(f64::NAN, |$value| $number));
                Column::Values(Kind::$kind, values.collect())
            }
        }
    )*)*};
}
value_cells! {
    Number: f64, f32, i8, i16, i32, i64, u8, u16, u32, u64, usize => |value| value as f64;
    Boolean: bool => |value| f64::from(value);
    Date: Date => |value| days(value.into());
    Date: DateTime => |value| days(value);
    Date: jiff::Timestamp => |value| days(Offset::UTC.to_datetime(value));
    Time: Time => |value| hours(value);
}

macro_rules! label_cells {
    ($($text:ty),*) => {$(
        impl Cell for $text {
            fn collect(cells: impl Iterator<Item = Option<Self>>) -> Column {
                let mut labels = Labels::default();
                cells.for_each(|cell| labels.push(cell.as_deref()));
                Column::Labels(labels)
            }
        }
    )*};
}
label_cells!(&str, String);
