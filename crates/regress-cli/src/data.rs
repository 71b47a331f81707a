//! What a DATA argument stands for, and how it is read.

use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use regress_stats::inference::report::{Notice, Report};
use regress_stats::prelude::*;

use crate::failure::Failure;
use crate::outcome::Outcome;

/// A shorter read shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Args)]
pub(crate) struct Data {
    /// A text, xlsx or Parquet file, - for standard input, or example:women or example:galton
    #[arg(id = "DATA")]
    path: PathBuf,
    /// The sheet of a workbook, by name or number [default: the first]
    #[arg(long, help_heading = "Reading")]
    sheet: Option<String>,
    /// The character between cells, or tab, or space for aligned columns
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter, help_heading = "Reading")]
    delimiter: Option<char>,
    /// The decimal mark, where the numbers do not show it
    #[arg(long, value_name = "MARK", help_heading = "Reading")]
    decimal: Option<DecimalName>,
    /// The order of dates such as 01/02/2024
    #[arg(long, value_name = "ORDER", help_heading = "Reading")]
    dates: Option<OrderName>,
    /// The line that names the columns, or none
    #[arg(long, value_name = "LINE", value_parser = header, help_heading = "Reading")]
    header: Option<Header>,
    /// The lines that hold the rows: 3-26, 3- or -26
    #[arg(long, value_name = "FIRST-LAST", value_parser = lines, allow_hyphen_values = true, help_heading = "Reading")]
    lines: Option<[Option<usize>; 2]>,
    /// Another way that the file writes a missing value, such as -999. Can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Reading")]
    missing: Vec<String>,
    /// The encoding of the text, such as windows-1250
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    encoding: Option<String>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum DecimalName {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum OrderName {
    #[value(name = "day-first", alias = "dmy")]
    Day,
    #[value(name = "month-first", alias = "mdy")]
    Month,
    #[value(name = "year-first", alias = "ymd")]
    Year,
}

#[derive(Clone, Copy, Debug)]
struct Header(Option<usize>);

fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        "space" => Ok(' '),
        _ => text.parse().map_err(|_| "expected one character, tab or space"),
    }
}

fn line(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&line| line > 0).ok_or("expected the number of a line, from 1")
}

fn header(text: &str) -> Result<Header, &'static str> {
    (text != "none").then(|| line(text)).transpose().map(Header)
}

fn lines(text: &str) -> Result<[Option<usize>; 2], &'static str> {
    let (first, last) = text.split_once('-').ok_or("expected a range such as 3-26")?;
    let end = |text: &str| (!text.is_empty()).then(|| line(text)).transpose();
    match [end(first)?, end(last)?] {
        [Some(first), Some(last)] if first > last => Err("the first line comes after the last"),
        ends => Ok(ends),
    }
}

impl Data {
    /// Makes a report from the data, and adds to it what was skipped or interpreted in reading them.
    pub(crate) fn report(
        &self,
        work: impl FnOnce(&dyn Source) -> Result<Report, Failure>,
    ) -> Result<Outcome, Failure> {
        let data = self.open()?;
        let (report, notes) = (work(&*data), data.notes());
        // This takes the progress bar away.
        drop(data);
        let (doubts, facts): (Vec<_>, Vec<_>) = notes.into_iter().partition(|note| note.is_doubt);
        let facts: Vec<_> = facts.into_iter().map(|note| note.message).collect();
        // A line that was taken for something else often explains an error.
        let mut report =
            report.inspect_err(|_| facts.iter().for_each(|fact| crate::tell("note", fact)))?;
        for doubt in doubts {
            let notice = Notice::from(&Warning::Reading { doubt: doubt.message });
            if !report.warnings.contains(&notice) {
                report.warnings.push(notice);
            }
        }
        Ok(Outcome { report, facts })
    }

    fn open(&self) -> Result<Box<dyn Source + Send>, Failure> {
        let options = self.options();
        let example = |table| match options.given().next() {
            Some(option) => Err(Failure::Usage(format!("--{option} does not apply to an example"))),
            None => Ok(Box::new(table)),
        };
        Ok(match self.path.to_str() {
            Some("-") => options.read("standard input", std::io::stdin().lock())?,
            Some("example:women") => example(datasets::women())?,
            Some("example:galton") => example(datasets::galton())?,
            Some(name) if name.starts_with("example:") => {
                return Err(Failure::Usage(format!(
                    "there is no {name}\n  help: the examples are example:women and example:galton"
                )));
            }
            _ => options.open(&self.path)?,
        })
    }

    fn options(&self) -> ReadOptions {
        let decimal = self.decimal.map(|name| match name {
            DecimalName::Point => Decimal::Point,
            DecimalName::Comma => Decimal::Comma,
        });
        let dates = self.dates.map(|name| match name {
            OrderName::Day => DateOrder::DayFirst,
            OrderName::Month => DateOrder::MonthFirst,
            OrderName::Year => DateOrder::YearFirst,
        });
        let [first, last] =
            self.lines.unwrap_or_default().map(|end| end.map_or(Bound::Unbounded, Bound::Included));
        let options = ReadOptions::new().progress(progress()).lines((first, last));
        let options = self.sheet.iter().fold(options, ReadOptions::sheet);
        let options = self.delimiter.into_iter().fold(options, ReadOptions::delimiter);
        let options = decimal.into_iter().fold(options, ReadOptions::decimal);
        let options = dates.into_iter().fold(options, ReadOptions::dates);
        let options = self.header.iter().fold(options, |options, header| options.header(header.0));
        let options = self.missing.iter().fold(options, ReadOptions::missing);
        self.encoding.iter().fold(options, ReadOptions::encoding)
    }

    /// Whether a path names this very file.
    pub(crate) fn is(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.path.canonicalize().is_ok_and(|own| own == path))
    }
}

/// Draws a bar, on a terminal only, while a long read lasts.
fn progress() -> impl Fn(u64, Option<u64>) + Send + Sync {
    let (started, shown) = (Instant::now(), Mutex::new(None));
    let new_bar = |total: Option<u64>| {
        let template = if total.is_some() {
            "reading {wide_bar} {bytes}/{total_bytes}"
        } else {
            "reading {bytes}"
        };
        let bar = total
            .map_or_else(ProgressBar::no_length, ProgressBar::new)
            .with_finish(ProgressFinish::AndClear);
        ProgressStyle::with_template(template).into_iter().fold(bar, ProgressBar::with_style)
    };
    move |done, total| {
        if let Ok(mut shown) = shown.try_lock()
            && started.elapsed() > PATIENCE
        {
            shown.take_if(|bar: &mut ProgressBar| Some(done) == total || bar.length() != total);
            if Some(done) != total {
                shown.get_or_insert_with(|| new_bar(total)).set_position(done);
            }
        }
    }
}
