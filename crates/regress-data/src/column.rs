//! Owned, typed columns.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::View;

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
}

/// An owned column. Collect one from any iterator of [`Cell`]s.
#[derive(Clone, Debug)]
pub enum Column {
    /// Numbers. NaN is missing.
    Numbers(Vec<f64>),
    /// 0 for false and 1 for true. NaN is missing.
    Booleans(Vec<f64>),
    /// Categories.
    Labels(Labels),
}

impl Column {
    /// An empty column, with room for some rows.
    pub fn with_capacity(kind: Kind, rows: usize) -> Self {
        match kind {
            Kind::Number => Self::Numbers(Vec::with_capacity(rows)),
            Kind::Boolean => Self::Booleans(Vec::with_capacity(rows)),
            Kind::Label => {
                Self::Labels(Labels { codes: Vec::with_capacity(rows), ..Labels::default() })
            }
        }
    }

    /// The column's type.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Numbers(_) => Kind::Number,
            Self::Booleans(_) => Kind::Boolean,
            Self::Labels(_) => Kind::Label,
        }
    }

    /// The column, borrowed.
    pub fn view(&self) -> View<'_> {
        match self {
            Self::Numbers(values) | Self::Booleans(values) => View::Numbers(values),
            Self::Labels(labels) => View::Labels { codes: &labels.codes, names: &labels.names },
        }
    }

    /// Appends rows of a view, converting numbers to labels if either side holds labels.
    pub(crate) fn append(&mut self, view: View<'_>, rows: Range<usize>) {
        match (&mut *self, view.slice(rows)) {
            (Self::Labels(labels), view) => labels.append(view),
            (Self::Numbers(values) | Self::Booleans(values), view) => match view.numbers() {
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
            Self::Numbers(values) => Self::Numbers(gather(values, indexes, f64::NAN)),
            Self::Booleans(values) => Self::Booleans(gather(values, indexes, f64::NAN)),
            Self::Labels(Labels { codes, names, index }) => Self::Labels(Labels {
                codes: gather(codes, indexes, Labels::MISSING),
                names: names.clone(),
                index: index.clone(),
            }),
        }
    }

    pub(crate) fn clear(&mut self) {
        match self {
            Self::Numbers(values) | Self::Booleans(values) => values.clear(),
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

    fn code(&mut self, name: &str) -> u32 {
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

/// A value that a column can be collected from: a number, a `bool`, a string, a reference to one
/// of those, or an `Option` of one, where `None` is missing.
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

impl Cell for bool {
    fn collect(cells: impl Iterator<Item = Option<Self>>) -> Column {
        Column::Booleans(cells.map(|cell| cell.map_or(f64::NAN, f64::from)).collect())
    }
}

macro_rules! number_cells {
    ($($number:ty),*) => {$(
        impl Cell for $number {
            fn collect(cells: impl Iterator<Item = Option<Self>>) -> Column {
                Column::Numbers(cells.map(|cell| cell.map_or(f64::NAN, |value| value as f64)).collect())
            }
        }
    )*};
}
number_cells!(f64, f32, i8, i16, i32, i64, u8, u16, u32, u64, usize);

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
