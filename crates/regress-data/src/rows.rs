//! Tables from rows that serde can serialize.

use serde::ser::{Error as _, Impossible, Serialize, SerializeMap, SerializeStruct, Serializer};

use crate::{Column, Error, Kind, Table, View};

impl Table {
    /// A table of structures or maps, with a column for each field.
    ///
    /// Numbers and booleans stay so. Strings and plain enums are labels, but a column of ISO 8601
    /// dates is dates. `None`, and a field that a row lacks, are missing. The fields of a nested
    /// structure are named `outer.inner`.
    ///
    /// ```
    /// use regress_data::Table;
    ///
    /// #[derive(serde::Serialize)]
    /// struct Sale {
    ///     region: &'static str,
    ///     price: Option<f64>,
    /// }
    ///
    /// let sales = [Sale { region: "north", price: Some(2.5) }, Sale { region: "south", price: None }];
    /// assert_eq!(Table::from_rows(&sales)?.numbers("price").unwrap()[0], 2.5);
    /// # Ok::<(), regress_data::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Rows`] if a field holds a list, or values of two types.
    pub fn from_rows(rows: impl IntoIterator<Item: Serialize>) -> Result<Self, Error> {
        let mut builder = Builder::default();
        for row in rows {
            row.serialize(&mut builder)?;
            builder.rows += 1;
        }
        builder.columns.into_iter().try_fold(Self::new(), |table, (name, column)| {
            let mut column = column.unwrap_or(Column::with_capacity(Kind::Number, 0));
            pad(&mut column, builder.rows);
            table.with_column(name, as_dates(&column).unwrap_or(column))
        })
    }
}

/// Adds missing values up to a number of rows.
fn pad(column: &mut Column, rows: usize) {
    (column.view().rows()..rows).for_each(|_| column.append(View::Numbers(&[f64::NAN])));
}

/// Date types serialize as text.
fn as_dates(column: &Column) -> Option<Column> {
    let View::Labels { codes, names } = column.view() else { return None };
    let date = |name: &String| {
        let instant = name.parse::<jiff::Timestamp>().ok();
        let in_utc = instant.map(|instant| crate::days(jiff::tz::Offset::UTC.to_datetime(instant)));
        in_utc.or_else(|| Kind::Date.parse_iso(name)).filter(|_| name.contains('-'))
    };
    let dates = Column::Values(Kind::Date, names.iter().map(date).collect::<Option<_>>()?);
    Some(dates.take(&codes.iter().map(|&code| code as usize).collect::<Vec<_>>()))
}

#[derive(Default)]
struct Builder {
    /// A column has no type until it has a value.
    columns: Vec<(String, Option<Column>)>,
    rows: usize,
    /// The name of the field that is being read.
    name: String,
    /// The column after the last one that was read, which is usually the next.
    next: usize,
    /// Whether the text that comes is the key of a map.
    is_key: bool,
}

impl Builder {
    fn refusal(&self, held: &str) -> Error {
        match &self.name[..] {
            "" => Error::custom(format!("row {} is not a structure or a map", self.rows + 1)),
            name => Error::custom(format!("`{name}` holds {held} in row {}", self.rows + 1)),
        }
    }

    /// The place of the current field's column.
    fn place(&mut self) -> Result<usize, Error> {
        if self.name.is_empty() || self.is_key {
            return Err(self.refusal("a key that is not text"));
        }
        let mut places = (self.next..self.columns.len()).chain(0..self.next);
        let place = places.find(|&place| self.columns[place].0 == self.name).unwrap_or_else(|| {
            self.columns.push((self.name.clone(), None));
            self.columns.len() - 1
        });
        self.next = place + 1;
        Ok(place)
    }

    fn push(&mut self, kind: Kind, number: f64, label: Option<&str>) -> Result<(), Error> {
        let place = self.place()?;
        let column = self.columns[place].1.get_or_insert_with(|| Column::with_capacity(kind, 0));
        if column.kind() != kind || column.view().rows() > self.rows {
            return Err(self.refusal("two values, or a value of another type than before,"));
        }
        pad(column, self.rows);
        match column {
            Column::Values(_, values) => values.push(number),
            Column::Labels(labels) => labels.push(label.filter(|label| !label.is_empty())),
        }
        Ok(())
    }
}

impl serde::ser::Error for Error {
    fn custom<T: std::fmt::Display>(problem: T) -> Self {
        Self::Rows { problem: problem.to_string() }
    }
}

/// The fields of a structure or a map, whose own name is `outer` bytes long.
struct Fields<'a> {
    builder: &'a mut Builder,
    outer: usize,
}

impl SerializeMap for Fields<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.builder.name += if self.outer > 0 { "." } else { "" };
        self.builder.is_key = true;
        key.serialize(&mut *self.builder)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        value.serialize(&mut *self.builder)?;
        self.builder.name.truncate(self.outer);
        Ok(())
    }

    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}

impl SerializeStruct for Fields<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        key: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        self.serialize_entry(key, value)
    }

    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}

macro_rules! numbers {
    ($($method:ident: $number:ty),*) => {$(
        fn $method(self, value: $number) -> Result<(), Error> {
            self.push(Kind::Number, value as f64, None)
        }
    )*};
}

macro_rules! refused {
    ($($method:ident($($argument:ty),*) -> $output:ty, $held:literal;)*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$output, Error> {
            Err(self.refusal($held))
        }
    )*};
}

type Never = Impossible<(), Error>;

impl<'a> Serializer for &'a mut Builder {
    type Ok = ();
    type Error = Error;
    type SerializeMap = Fields<'a>;
    type SerializeStruct = Fields<'a>;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeStructVariant = Never;

    numbers!(
        serialize_f32: f32, serialize_f64: f64, serialize_i8: i8, serialize_i16: i16, serialize_i32: i32,
        serialize_i64: i64, serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64
    );

    refused! {
        serialize_bytes(&[u8]) -> (), "bytes";
        serialize_seq(Option<usize>) -> Never, "a list";
        serialize_tuple(usize) -> Never, "a tuple";
        serialize_tuple_struct(&'static str, usize) -> Never, "a tuple";
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Never, "an enum with data";
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Never, "an enum with data";
    }

    fn serialize_bool(self, value: bool) -> Result<(), Error> {
        self.push(Kind::Boolean, value.into(), None)
    }

    fn serialize_str(self, text: &str) -> Result<(), Error> {
        if std::mem::take(&mut self.is_key) {
            self.name += text;
            return Ok(());
        }
        self.push(Kind::Label, f64::NAN, Some(text))
    }

    fn serialize_char(self, value: char) -> Result<(), Error> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_unit_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
    ) -> Result<(), Error> {
        self.serialize_str(name)
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.place().map(drop)
    }

    fn serialize_unit(self) -> Result<(), Error> {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<(), Error> {
        self.serialize_none()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: &T,
    ) -> Result<(), Error> {
        Err(self.refusal("an enum with data"))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Fields<'a>, Error> {
        Ok(Fields { outer: self.name.len(), builder: self })
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Fields<'a>, Error> {
        self.serialize_map(None)
    }
}
