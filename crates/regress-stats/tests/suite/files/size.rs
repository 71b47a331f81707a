//! Files of many chunks, and the limits on size.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use regress_stats::prelude::*;

use super::read;
use crate::support::{assert_mentions, csv, message};

/// Several megabytes, with line breaks and quotes inside a column of notes.
fn long_file(cell: impl Fn(usize) -> String) -> Csv {
    let mut text = "x,note,y\r\n".to_owned();
    (0..90_000).for_each(|row| {
        write!(text, "{},\"said \"\"hi\"\",\r\nthen left at 5'10\",{}\r\n", cell(row), row % 13)
            .unwrap()
    });
    csv(&text)
}

#[test]
fn quoted_line_breaks_survive_the_cuts_between_chunks() {
    let table = Table::read(&long_file(|row| row.to_string())).unwrap();
    assert!(table.numbers("x").unwrap().iter().copied().eq((0..90_000).map(f64::from)));
}

#[test]
fn stray_text_deep_in_a_file_is_found_with_its_line_and_only_if_used() {
    let file =
        long_file(|row| if row >= 80_000 { "2.O".to_owned() } else { (row % 7).to_string() });
    assert_mentions(
        &message(Ols::new().fit("y ~ x", &file)),
        &["`x`", "\"2.O\"", "row 80001, line 160002"],
    );
    assert_eq!(Ols::new().fit("y ~ 1", &file).unwrap().observations(), 90_000);
}

#[test]
fn a_columns_type_does_not_depend_on_its_first_rows() {
    let late = |first: &'static str, later: fn(usize) -> String| {
        long_file(move |row| if row < 5000 { first.to_owned() } else { later(row) })
    };
    assert_eq!(
        Ols::new()
            .fit("y ~ x", &late("", |row| ["a", "b", "c"][row % 3].to_owned()))
            .unwrap()
            .rank(),
        3
    );
    assert_eq!(
        Ols::new().fit("y ~ x", &late("NA", |row| (row % 9).to_string())).unwrap().rank(),
        2
    );
    assert_mentions(
        &message(Ols::new().fit("y ~ x", &late("pending", |row| (row % 9).to_string()))),
        &["\"pending\"", "line 2"],
    );
}

#[test]
fn a_file_that_changes_between_passes_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "x,y\n1,2\n2,3\n4,4\n").unwrap();
    let data = Csv::open(&file).unwrap();
    std::fs::write(&file, "x,y\n1,2\n2,3\n4,4\n5,7\n").unwrap();
    assert_mentions(&message(Ols::new().fit("y ~ x", &data)), &["changed"]);
}

#[test]
fn text_is_parsed_once_and_comes_back_from_disk_unchanged() {
    let mut text: String =
        (0..20).map(|column| format!("x{column},")).chain(["g\n".to_owned()]).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..350_001 {
        (0..20)
            .for_each(|column| text.extend([random.digit(if column == 0 { 2 } else { 10 }), ',']));
        text.extend([random.char('a'..='c'), '\n']);
    }
    let fit = |data: &dyn Source| Glm::logit().fit("x0 ~ .", &data).unwrap().to_json().unwrap();
    let expected = fit(&Table::read(&csv(&text)).unwrap());
    // None of the pages stays in memory, and then the first ones.
    for memory in [0, 20 << 20] {
        let (ends, length) = (Arc::new(AtomicU64::new(0)), text.len() as u64);
        let (counter, last) = (ends.clone(), AtomicU64::new(0));
        let options = ReadOptions::new().memory(memory).progress(move |done, total| {
            let is_end =
                total.is_some() && last.swap(done, Ordering::Relaxed) < length && done == length;
            counter.fetch_add(is_end.into(), Ordering::Relaxed);
        });
        assert_eq!(fit(&options.read("data", text.as_bytes()).unwrap()), expected);
        assert_eq!(ends.load(Ordering::Relaxed), 1);
    }
}

#[test]
fn a_row_is_on_the_same_line_before_a_pass_and_after_it() {
    let rows = "1,2\r\n".repeat(100_000);
    let file = csv(&format!("Title\r\nx,y\r\n{rows}\r\n{rows}"));
    for _ in 0..2 {
        let lines = [0, 1, 99_999, 100_000, 199_999].map(|index| file.locate(index).line.unwrap());
        assert_eq!(lines, [3, 4, 100_002, 100_004, 200_003]);
        Table::read(&file).unwrap();
    }
}

#[test]
fn a_footer_is_found_wherever_the_last_chunk_starts() {
    for rows in (43_600..45_200).step_by(37) {
        let text = format!("g,y\n{}Total,{}\nSource: the lab\n", "abc,2\n".repeat(rows), 2 * rows);
        assert_eq!(Description::of(&csv(&text)).unwrap().rows(), rows);
    }
}

#[test]
fn the_totals_of_a_long_file_are_known_by_their_numbers() {
    let rows = (0..150_000)
        .fold("g,x,y\n".to_owned(), |text, row| text + &format!("a,{row},{}\n", row % 10));
    for (last, is_row) in [
        ("b,11249925000,675000", false),
        ("Average,74999.5,4.5", false),
        ("b,11249925000,600000", true),
    ] {
        assert_eq!(
            Description::of(&csv(&format!("{rows}{last}\n"))).unwrap().rows(),
            150_000 + usize::from(is_row)
        );
    }
}

#[test]
fn files_past_a_limit_are_refused() {
    assert_mentions(&message(read("x,".repeat(100_001))), &["100000 columns"]);
    assert_mentions(
        &message(read(format!("x,y\n1,\"{}", "a\n".repeat(9 << 20)))),
        &["longer than 16 MB", "line 2"],
    );
    let long = csv(&format!("x,y,g\n1,2,a\n2,3,{}\n4,4,a\n", "b".repeat(2 << 20)));
    assert_mentions(
        &message(Ols::new().fit("y ~ g", &long)),
        &["`g`", "longer than 1 MB", "line 3"],
    );
    assert_eq!(Ols::new().fit("y ~ x", &long).unwrap().observations(), 3);
}
