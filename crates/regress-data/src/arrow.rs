//! Arrow record batches as a source of rows.

use std::ops::ControlFlow;

use arrow_array::cast::AsArray;
use arrow_array::types::{self, ArrowPrimitiveType};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Field, TimeUnit};

use crate::kind::{NANOSECONDS, SECONDS_PER_DAY, in_units};
use crate::{Batch, Column, Error, Kind, Labels, Reading, Request, Source, View, Visitor};

/// Borrowed Arrow record batches that have one schema. Doubles without nulls are not copied.
///
/// Integers, floats and decimals are numbers, and strings and their dictionaries are labels. Dates
/// and timestamps are [`Kind::Date`], times are [`Kind::Time`], and durations are numbers of days.
/// A column of another type is an error only if it is used.
///
/// ```
/// use std::sync::Arc;
///
/// use arrow_array::{Int32Array, RecordBatch};
/// use regress_data::{RecordBatches, Table};
///
/// let batches = [RecordBatch::try_from_iter([("dose", Arc::new(Int32Array::from(vec![1, 2])) as _)])?];
/// let table = Table::read(&RecordBatches::new(&batches)?)?;
/// assert_eq!(table.numbers("dose"), Some(&[1.0, 2.0][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct RecordBatches<'a> {
    names: Vec<String>,
    batches: &'a [RecordBatch],
}

impl<'a> RecordBatches<'a> {
    /// Views some batches as one table.
    ///
    /// # Errors
    ///
    /// [`Error::Rows`] if they differ in the names or types of their columns.
    pub fn new(batches: &'a [RecordBatch]) -> Result<Self, Error> {
        let columns = |batch: &'a RecordBatch| {
            batch.schema_ref().fields().iter().map(|field| (field.name(), field.data_type()))
        };
        if let Some(other) =
            batches.iter().position(|batch| !columns(batch).eq(columns(&batches[0])))
        {
            let problem = format!("batch {} has other columns than the first", other + 1);
            return Err(Error::Rows { problem });
        }
        let names =
            batches.iter().take(1).flat_map(columns).map(|(name, _)| name.clone()).collect();
        Ok(Self { names, batches })
    }

    fn field(&self, column: usize) -> Result<&Field, Error> {
        let fields = self.batches.first().map(|batch| batch.schema_ref().fields());
        fields.and_then(|fields| Some(&**fields.get(column)?)).ok_or(Error::NoSuchColumn { column })
    }
}

impl Source for RecordBatches<'_> {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn kind(&self, column: usize) -> Result<Kind, Error> {
        Kind::of_arrow(self.field(column)?)
    }

    fn rows(&self) -> Option<usize> {
        Some(self.batches.iter().map(RecordBatch::num_rows).sum())
    }

    fn scan(&self, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
        requests.iter().try_for_each(|request| self.kind(request.column).map(drop))?;
        for batch in self.batches {
            let borrowed = |request: &Request| {
                let array =
                    batch.column(request.column).as_primitive_opt::<types::Float64Type>()?;
                (array.null_count() == 0).then(|| View::Numbers(array.values()))
            };
            let convert = |request: &Request| {
                let (field, array) = (self.field(request.column)?, batch.column(request.column));
                borrowed(request)
                    .is_none()
                    .then(|| Column::of_arrow(field, array, request.reading))
                    .transpose()
            };
            let converted = requests.iter().map(convert).collect::<Result<Vec<_>, Error>>()?;
            let views = requests.iter().zip(&converted).filter_map(|(request, converted)| {
                converted.as_ref().map(Column::view).or_else(|| borrowed(request))
            });
            if visit(&Batch::new(batch.num_rows(), views.collect())) == ControlFlow::Break(()) {
                break;
            }
        }
        Ok(())
    }
}

fn unsupported(field: &Field) -> Error {
    let held = format!("values of the type {}", field.data_type());
    Error::Unsupported { column: field.name().clone(), held }
}

impl Kind {
    /// The type that an Arrow column has here.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] for lists, structures, bytes and the like.
    pub fn of_arrow(field: &Field) -> Result<Self, Error> {
        kind(field.data_type()).ok_or_else(|| unsupported(field))
    }
}

impl Column {
    /// A copy of an Arrow array.
    ///
    /// # Errors
    ///
    /// Those of [`Kind::of_arrow`].
    pub fn of_arrow(field: &Field, array: &dyn Array, reading: Reading) -> Result<Self, Error> {
        let as_labels =
            matches!(reading, Reading::As(Kind::Label) | Reading::Levels(_) | Reading::Verbatim);
        convert(array, as_labels).ok_or_else(|| unsupported(field))
    }
}

fn kind(data_type: &DataType) -> Option<Kind> {
    match data_type {
        DataType::Boolean => Some(Kind::Boolean),
        DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => Some(Kind::Date),
        DataType::Time32(_) | DataType::Time64(_) => Some(Kind::Time),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Some(Kind::Label),
        DataType::Dictionary(_, values) => kind(values),
        DataType::Null | DataType::Duration(_) => Some(Kind::Number),
        DataType::Decimal256(..) => None,
        other => other.is_numeric().then_some(Kind::Number),
    }
}

fn convert(array: &dyn Array, as_labels: bool) -> Option<Column> {
    Some(match array.data_type() {
        DataType::Utf8 => labels(array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => labels(array.as_string::<i64>().iter()),
        DataType::Utf8View => labels(array.as_string_view().iter()),
        DataType::Boolean => array.as_boolean().iter().collect(),
        // Identifiers this long would run together as doubles.
        DataType::Int64 if as_labels => whole_labels::<types::Int64Type>(array),
        DataType::UInt64 if as_labels => whole_labels::<types::UInt64Type>(array),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let is_empty = dictionary.values().is_empty();
            let mut keys =
                if is_empty { vec![0; array.len()] } else { dictionary.normalized_keys() };
            (0..array.len())
                .filter(|&row| array.is_null(row))
                .for_each(|row| keys[row] = usize::MAX);
            convert(dictionary.values(), as_labels)?.take(&keys)
        }
        other => Column::Values(kind(other)?, numbers(array)?),
    })
}

fn labels<'a>(cells: impl Iterator<Item = Option<&'a str>>) -> Column {
    cells.map(|cell| cell.filter(|text| !text.is_empty())).collect()
}

fn whole_labels<T: ArrowPrimitiveType<Native: ToString + Eq + std::hash::Hash>>(
    array: &dyn Array,
) -> Column {
    let (mut labels, mut codes) = (Labels::default(), foldhash::HashMap::default());
    for cell in array.as_primitive::<T>() {
        let code = cell
            .map(|value| *codes.entry(value).or_insert_with(|| labels.code(&value.to_string())));
        labels.push_code(code.unwrap_or(Labels::MISSING));
    }
    Column::Labels(labels)
}

fn numbers(array: &dyn Array) -> Option<Vec<f64>> {
    fn map<T: ArrowPrimitiveType>(
        array: &dyn Array,
        number: impl Fn(T::Native) -> f64,
    ) -> Option<Vec<f64>> {
        let array = array.as_primitive_opt::<T>()?;
        let mut values: Vec<f64> = array.values().iter().map(|&value| number(value)).collect();
        for (value, is_valid) in values.iter_mut().zip(array.nulls().into_iter().flatten()) {
            *value = if is_valid { *value } else { f64::NAN };
        }
        Some(values)
    }
    /// Converts the array by the first of some types that it has.
    macro_rules! any_of {
        ($($arrow:ident),* => |$value:ident| $number:expr) => {
            None$(.or_else(|| map::<types::$arrow>(array, |$value| $number)))*
        };
    }
    let per_second = |unit: &TimeUnit| match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => NANOSECONDS,
    };
    match array.data_type() {
        DataType::Null => Some(vec![f64::NAN; array.len()]),
        DataType::Float64 => any_of!(Float64Type => |value| value),
        DataType::Date64 => any_of!(Date64Type => |ticks| in_units(ticks, SECONDS_PER_DAY * 1_000)),
        DataType::Timestamp(unit, _) | DataType::Duration(unit) => any_of!(
            TimestampSecondType, TimestampMillisecondType, TimestampMicrosecondType, TimestampNanosecondType,
            DurationSecondType, DurationMillisecondType, DurationMicrosecondType, DurationNanosecondType
            => |ticks| in_units(ticks, SECONDS_PER_DAY * per_second(unit))
        ),
        DataType::Time32(unit) => any_of!(
            Time32SecondType, Time32MillisecondType => |ticks| in_units(ticks.into(), 3600 * per_second(unit))
        ),
        DataType::Time64(unit) => any_of!(
            Time64MicrosecondType, Time64NanosecondType => |ticks| in_units(ticks, 3600 * per_second(unit))
        ),
        DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale) => {
            let divisor = 10_f64.powi((*scale).into());
            any_of!(Decimal32Type, Decimal64Type, Decimal128Type => |digits| digits as f64 / divisor)
        }
        DataType::Int64 | DataType::UInt64 => {
            any_of!(Int64Type, UInt64Type => |value| value as f64)
        }
        _ => any_of!(
            Float32Type, Float16Type, Int8Type, Int16Type, Int32Type, UInt8Type, UInt16Type,
            UInt32Type, Date32Type => |value| value.into()
        ),
    }
}
