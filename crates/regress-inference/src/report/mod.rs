//! Results as data, which every output format renders.
//!
//! Results have three shapes. Those per parameter and per row are [`ResultTable`]s, and those per
//! model are [`Statistic`]s. A [`Report`] gathers them. Each displays as text for a terminal.

mod number;
mod table;
mod text;

pub use number::{Style, significant};
pub use table::{Cells, Column, ResultTable};
pub use text::printable;

/// What people see for a number that is undefined.
const UNDEFINED: &str = "–";

/// One number about a whole model.
#[derive(Clone, Debug, PartialEq)]
pub struct Statistic {
    /// Its name for programs.
    pub key: &'static str,
    /// Its name for people. If this is empty, only programs see it.
    pub label: String,
    /// How people see it.
    pub style: Style,
    /// Its value: NaN if it is undefined.
    pub value: f64,
}

impl Statistic {
    /// A statistic with its two names.
    pub fn new(key: &'static str, label: impl Into<String>, style: Style, value: f64) -> Self {
        Self { key, label: label.into(), style, value }
    }

    /// The value as people see it.
    pub fn show(&self) -> String {
        self.style.show(self.value).unwrap_or_else(|| UNDEFINED.to_owned())
    }
}

/// Something that identifies a result, for programs.
#[derive(Clone, Debug, PartialEq)]
pub enum Property {
    /// Text.
    Text(String),
    /// A whole number.
    Count(f64),
    /// Any other number.
    Number(f64),
}

/// Something that the reader should know before using a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    /// Its kind, for programs.
    pub code: &'static str,
    /// Its text, for people.
    pub message: String,
}

/// Something that a check of a model's assumptions has to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Its kind, for programs.
    pub code: &'static str,
    /// What was seen.
    pub message: String,
    /// What to do about it. A remark that raises no alarm has none.
    pub remedy: Option<String>,
}

/// A part of a report.
#[derive(Clone, Debug, PartialEq)]
pub enum Section {
    /// A table.
    Table(ResultTable),
    /// Numbers about the whole model.
    Statistics(Vec<Statistic>),
}

/// Everything that there is to say about a result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// What the result is, for people.
    pub title: String,
    /// What it rests on, for people.
    pub subtitle: String,
    /// The same, for programs.
    pub properties: Vec<(&'static str, Property)>,
    /// The results. The first table is the main one.
    pub sections: Vec<Section>,
    /// The conventions that the results follow.
    pub notes: Vec<String>,
    /// What the reader should know.
    pub warnings: Vec<Notice>,
    /// What the checks of the assumptions said, if they were run.
    pub checks: Option<Vec<Finding>>,
}

/// A piece of a report as people read it. Every format for people lays out the same pieces.
#[derive(Clone, Debug, PartialEq)]
pub enum Part<'a> {
    /// The title of the whole.
    Title(&'a str),
    /// The title of the table that follows.
    Heading(&'a str),
    /// Lines of prose.
    Lines(Vec<String>),
    /// A table.
    Table(&'a ResultTable),
    /// The statistics that have labels.
    Statistics(Vec<&'a Statistic>),
}

impl Report {
    /// What people see of the report, in order.
    pub fn parts(&self) -> Vec<Part<'_>> {
        let lines = |lines: Vec<String>| {
            lines.iter().any(|line| !line.is_empty()).then_some(Part::Lines(lines))
        };
        let mut parts = Vec::new();
        parts.extend((!self.title.is_empty()).then_some(Part::Title(&self.title)));
        parts.extend(lines(vec![self.subtitle.clone()]));
        for (place, section) in self.sections.iter().enumerate() {
            match section {
                // The report's title already says what its first table is.
                Section::Table(table) if place == 0 => parts.push(Part::Table(table)),
                Section::Table(table) => {
                    parts.extend([Part::Heading(table.title()), Part::Table(table)])
                }
                Section::Statistics(all) if all.iter().all(|one| one.label.is_empty()) => {}
                Section::Statistics(all) => parts.push(Part::Statistics(
                    all.iter().filter(|one| !one.label.is_empty()).collect(),
                )),
            }
        }
        parts.extend(lines(self.notes.clone()));
        parts.extend(lines(
            self.warnings.iter().map(|warning| format!("warning: {}", warning.message)).collect(),
        ));
        let finding = |Finding { message, remedy, .. }: &Finding| {
            [format!("check: {message}")]
                .into_iter()
                .chain(remedy.iter().map(|remedy| format!("  remedy: {remedy}")))
                .collect::<Vec<_>>()
        };
        let passed =
            self.checks.as_ref().filter(|checks| checks.iter().all(|check| check.remedy.is_none()));
        let passed = passed.map(|_| "check: no problem was found".to_owned());
        parts.extend(lines(self.checks.iter().flatten().flat_map(finding).chain(passed).collect()));
        parts
    }

    /// The same report with one table in place of its sections, and with only its warnings.
    pub fn with_only(self, table: ResultTable) -> Self {
        Self {
            properties: self.properties,
            warnings: self.warnings,
            sections: vec![Section::Table(table)],
            ..Self::default()
        }
    }

    /// A copy of the table of a key. The statistics count as a table of one row.
    pub fn table(&self, key: &str) -> Option<ResultTable> {
        self.sections.iter().find_map(|section| match section {
            Section::Table(table) => (table.key() == key).then(|| table.clone()),
            Section::Statistics(statistics) => {
                (key == "statistics").then(|| ResultTable::of_statistics(statistics))
            }
        })
    }

    /// The tables, main one first.
    pub fn tables(&self) -> impl Iterator<Item = &ResultTable> {
        self.sections.iter().filter_map(|section| match section {
            Section::Table(table) => Some(table),
            Section::Statistics(_) => None,
        })
    }
}
