//! A summary of each column of a source.

use std::ops::ControlFlow;

use foldhash::HashSet;
use regress_data::{Error, Kind, Reading, Request, Source, View};
use regress_formula::MOST_COLUMNS;
use regress_inference::report::{Notice, Property, Report, ResultTable, Section, Style};
use regress_models::Warning;

/// Each column's type, missing count and range.
///
/// ```
/// use regress_io::{Csv, Description};
///
/// let description = Description::of(&Csv::from_reader("trial.csv", "dose,site\n2,a\n?,b\n5,a\n".as_bytes())?)?;
/// let dose = &description.columns()[0];
/// assert_eq!((dose.missing, dose.range.clone()), (1, Some(2.0..=5.0)));
/// # Ok::<(), regress_data::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    rows: usize,
    columns: Vec<ColumnSummary>,
}

/// What one column holds.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// Its name.
    pub name: String,
    /// Its type, unless it is one that no model can use.
    pub kind: Option<Kind>,
    /// How many of its cells are missing.
    pub missing: usize,
    /// How many are not of its type, and would stop a fit.
    pub unreadable: usize,
    /// Its least and greatest values, if it has any and they are not labels.
    pub range: Option<std::ops::RangeInclusive<f64>>,
    /// Its labels in alphabetical order. Collecting stops once they are too many for a factor.
    pub labels: Vec<String>,
}

impl ColumnSummary {
    fn add(&mut self, view: View<'_>, labels: &mut HashSet<String>) {
        if let View::Labels { codes, names } = view {
            let mut is_seen = vec![false; names.len()];
            for &code in codes {
                match is_seen.get_mut(code as usize) {
                    Some(is_seen @ false) if labels.len() <= MOST_COLUMNS => {
                        labels.insert(names[code as usize].clone());
                        *is_seen = true;
                    }
                    Some(_) => {}
                    None => self.missing += 1,
                }
            }
        }
        let (mut least, mut greatest) = self
            .range
            .clone()
            .map_or((f64::INFINITY, f64::NEG_INFINITY), |range| range.into_inner());
        for &value in view.numbers().as_deref().unwrap_or_default() {
            let is_unreadable = value.to_bits() == Reading::UNREADABLE.to_bits();
            self.unreadable += usize::from(is_unreadable);
            self.missing += usize::from(value.is_nan() && !is_unreadable);
            least = if value < least { value } else { least };
            greatest = if value > greatest { value } else { greatest };
        }
        self.range = (least <= greatest).then_some(least..=greatest);
    }

    /// Its range, or its first labels, for people.
    fn contents(&self) -> String {
        const SHOWN: usize = 4;
        if let Some((range, kind)) = self.range.as_ref().zip(self.kind) {
            return format!("{} to {}", kind.label(*range.start()), kind.label(*range.end()));
        }
        let shown: Vec<String> =
            self.labels.iter().take(SHOWN).map(|label| label.chars().take(20).collect()).collect();
        match self.labels.len() {
            ..=SHOWN => shown.join(", "),
            count @ ..=MOST_COLUMNS => format!("{}, … ({count} labels)", shown.join(", ")),
            _ => format!("more than {MOST_COLUMNS} labels"),
        }
    }
}

impl Description {
    /// Reads every column once. A cell that is not of its column's type is counted, not refused.
    ///
    /// # Errors
    ///
    /// If the source cannot be read as a table.
    pub fn of(source: &dyn Source) -> Result<Self, Error> {
        let (mut columns, mut requests) = (Vec::new(), Vec::new());
        for (column, name) in source.names().iter().enumerate() {
            let kind = match source.kind(column) {
                Err(Error::Unsupported { .. }) => None,
                kind => Some(kind?),
            };
            requests.extend(kind.map(|_| Request { column, reading: Reading::Tolerant }));
            columns.push(ColumnSummary { name: name.clone(), kind, ..ColumnSummary::default() });
        }
        let (mut rows, mut labels) = (0, vec![HashSet::default(); requests.len()]);
        source.scan(&requests, &mut |batch| {
            rows += batch.rows();
            for ((request, &view), labels) in requests.iter().zip(batch.columns()).zip(&mut labels)
            {
                columns[request.column].add(view, labels);
            }
            ControlFlow::Continue(())
        })?;
        for (request, labels) in requests.iter().zip(labels) {
            columns[request.column].labels.extend(labels);
            columns[request.column]
                .labels
                .sort_by_cached_key(|label| (label.to_lowercase(), label.clone()));
        }
        columns.retain(|column| !column.name.is_empty() || column.missing < rows);
        Ok(Self { rows, columns })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns, but for those with neither a name nor a value.
    pub fn columns(&self) -> &[ColumnSummary] {
        &self.columns
    }

    /// The description as a table with a row for each column.
    pub fn report(&self) -> Report {
        let columns = || self.columns.iter();
        let end = |is_start| {
            columns().map(move |column| {
                column
                    .range
                    .as_ref()
                    .map_or(f64::NAN, |range| *if is_start { range.start() } else { range.end() })
            })
        };
        let levels = |column: &ColumnSummary| {
            Some(column.labels.len())
                .filter(|count| (1..=MOST_COLUMNS).contains(count))
                .map_or(f64::NAN, |count| count as f64)
        };
        let unreadable =
            if columns().any(|column| column.unreadable > 0) { "Unreadable" } else { "" };
        let table = ResultTable::new("columns", "Columns")
            .text("name", "Column", columns().map(|column| column.name.clone()))
            .text("type", "Type", columns().map(|column| column.kind.map_or("other", Kind::name)))
            .numbers(
                "missing",
                "Missing",
                Style::Count,
                columns().map(|column| column.missing as f64),
            )
            .numbers(
                "unreadable",
                unreadable,
                Style::Count,
                columns().map(|column| column.unreadable as f64),
            )
            .numbers("min", "", Style::Estimate, end(true))
            .numbers("max", "", Style::Estimate, end(false))
            .numbers("levels", "", Style::Count, columns().map(levels))
            .text("range", "Range", columns().map(ColumnSummary::contents));
        let count = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let similar =
            columns().filter_map(|column| Warning::similar_labels(&column.name, &column.labels));
        Report {
            title: format!("{}, {}", count(self.rows, "row"), count(self.columns.len(), "column")),
            properties: vec![("rows", Property::Count(self.rows as f64))],
            warnings: similar.map(|warning| Notice::from(&warning)).collect(),
            sections: vec![Section::Table(table)],
            ..Report::default()
        }
    }
}
