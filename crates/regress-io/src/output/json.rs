//! Reports as JSON. Tables are arrays of objects, written a row at a time.

use std::io::{self, Write};

use regress_inference::report::{
    Cells, Finding, Notice, Property, Report, ResultTable, Section, Statistic, Style,
};
use serde::ser::{Serialize, SerializeMap, Serializer};

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, &Json(report))?;
    writeln!(out)
}

/// Gives a result type its JSON form.
struct Json<T>(T);

impl Serialize for Json<&Report> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (key, property) in &self.0.properties {
            match property {
                Property::Text(text) => map.serialize_entry(key, text)?,
                Property::Count(count) => {
                    map.serialize_entry(key, &Json((Style::Count, *count)))?
                }
                Property::Number(number) => map.serialize_entry(key, number)?,
            }
        }
        for section in &self.0.sections {
            match section {
                Section::Table(table) => map.serialize_entry(table.key(), &Json(table))?,
                Section::Statistics(statistics) => {
                    map.serialize_entry("statistics", &Json(&statistics[..]))?
                }
            }
        }
        map.serialize_entry("notes", &self.0.notes)?;
        map.serialize_entry("warnings", &self.0.warnings.iter().map(Json).collect::<Vec<_>>())?;
        if let Some(checks) = &self.0.checks {
            map.serialize_entry("checks", &checks.iter().map(Json).collect::<Vec<_>>())?;
        }
        map.end()
    }
}

impl Serialize for Json<&Finding> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Finding { code, message, remedy } = self.0;
        serializer.collect_map([
            ("code", Some(*code)),
            ("message", Some(message)),
            ("remedy", remedy.as_deref()),
        ])
    }
}

impl Serialize for Json<&Notice> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("code", self.0.code), ("message", &self.0.message)])
    }
}

impl Serialize for Json<&[Statistic]> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.0
                .iter()
                .map(|statistic| (statistic.key, Json((statistic.style, statistic.value)))),
        )
    }
}

impl Serialize for Json<&ResultTable> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.0.rows()).map(|row| Json((self.0, row))))
    }
}

impl Serialize for Json<(&ResultTable, usize)> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (table, row) = self.0;
        let mut map = serializer.serialize_map(None)?;
        for column in table.columns() {
            match &column.cells {
                Cells::Numbers(style, values) => {
                    map.serialize_entry(&column.key, &Json((*style, values[row])))?
                }
                Cells::Text(values) => map.serialize_entry(&column.key, &values[row])?,
                Cells::Flags(values) => map.serialize_entry(&column.key, &values[row])?,
            }
        }
        map.end()
    }
}

/// Counts are integers. `serde_json` writes NaN and infinity as `null`.
impl Serialize for Json<(Style, f64)> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            (Style::Count, count) if count as u64 as f64 == count => {
                serializer.serialize_u64(count as u64)
            }
            (_, value) => serializer.serialize_f64(value),
        }
    }
}
