//! Reading files, and rows from other libraries.

mod cells;
mod formats;
mod layouts;
mod names;
mod size;

use regress_stats::data::{Error, View};
use regress_stats::prelude::*;

/// A source's columns as text: `x: 1 2.5 NA; g: "a" "b" NA`.
fn contents(source: &impl Source) -> Result<String, Error> {
    let table = Table::read(source)?;
    let column = |name: &String| {
        let column = table.column(name).unwrap();
        let cells: Vec<Option<String>> = match column.view() {
            View::Labels { codes, names } => codes
                .iter()
                .map(|&code| names.get(code as usize).map(|name| format!("{name:?}")))
                .collect(),
            view => view
                .numbers()
                .unwrap()
                .iter()
                .map(|&value| (!value.is_nan()).then(|| column.kind().label(value)))
                .collect(),
        };
        format!(
            "{name}: {}",
            cells
                .into_iter()
                .map(|cell| cell.unwrap_or("NA".to_owned()))
                .collect::<Vec<_>>()
                .join(" ")
        )
    };
    Ok(table.names().iter().map(column).collect::<Vec<_>>().join("; "))
}

fn read_with(options: &ReadOptions, bytes: impl AsRef<[u8]>) -> Result<String, Error> {
    contents(&options.read("data", bytes.as_ref())?)
}

fn read(bytes: impl AsRef<[u8]>) -> Result<String, Error> {
    read_with(&ReadOptions::new(), bytes)
}

/// What is said of a file once it has been read.
fn notes(bytes: impl AsRef<[u8]>) -> String {
    let source = ReadOptions::new().read("data", bytes.as_ref()).unwrap();
    contents(&source).unwrap();
    source.notes().into_iter().map(|note| note.message + "\n").collect()
}

/// Asserts that each text reads as expected, and shows all that do not.
#[track_caller]
fn assert_reads<'a>(cases: impl IntoIterator<Item = (impl AsRef<[u8]>, &'a str)>) {
    let mut wrong = String::new();
    for (bytes, expected) in cases {
        let found = read(&bytes).unwrap_or_else(|error| error.to_string());
        if found != expected {
            wrong += &format!("\n{:?}\n  gave {found}", String::from_utf8_lossy(bytes.as_ref()));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Asserts that each text is refused with some words, and shows all that are not.
#[track_caller]
fn assert_refused(cases: &[(&str, &[&str])]) {
    let mut wrong = String::new();
    for (text, words) in cases {
        match read(text).map_err(|error| error.to_string()) {
            Err(error) if words.iter().all(|word| error.contains(word)) => {}
            found => wrong += &format!("\n{text:?}\n  gave {found:?}"),
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}
