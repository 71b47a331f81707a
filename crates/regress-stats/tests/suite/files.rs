//! Reading delimited text.

use std::fmt::Write;

use regress_stats::prelude::*;

use crate::support::{assert_mentions, csv, message};

const CLEAN: &str = "x,g,ok,y\n1,a,true,2.5\n2,b,false,3\n3,a,,4\n4,b,true,6.25\n5,a,false,7\n7,b,true,8\n8,a,true,9.5\n";

fn fit(bytes: &[u8]) -> Result<String, regress_stats::Error> {
    Ok(Ols::new().fit("y ~ x + g + ok", &Csv::from_reader("data.csv", bytes)?)?.to_json()?)
}

#[test]
fn ordinary_ways_of_saving_a_file_give_the_same_fit() {
    let quoted = CLEAN
        .lines()
        .map(|line| format!("\"{}\"\n", line.replace(',', "\",\"")))
        .collect::<String>();
    let variants = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', "\n  \n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(",,", ",#N/A,").replace("true", "TRUE").replace("false", "False"),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("\n\n{CLEAN}\n\n"),
        quoted.replace(',', ", "),
        quoted,
    ];
    let expected = fit(CLEAN.as_bytes()).unwrap();
    for variant in variants {
        assert_eq!(
            fit(variant.as_bytes()).unwrap_or_else(|error| panic!("{variant:?}: {error}")),
            expected,
            "{variant:?}"
        );
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(fit(&utf16).unwrap(), expected);
}

#[test]
fn files_that_cannot_be_read_as_they_are_name_the_cause() {
    let cases: [(Vec<u8>, &[&str]); 13] = [
        (Vec::new(), &["empty"]),
        (b"PK\x03\x04\x00\x00".to_vec(), &["not text"]),
        ("x,g,ok,y\n".into(), &["no rows"]),
        (format!("Trial results\n{CLEAN}").into(), &["line 2", "title"]),
        (format!("Trial results,,,\n{CLEAN}").into(), &["no name", "title"]),
        ("1,2\n2,3.5\n".into(), &["only numbers", "names"]),
        (CLEAN.replace(',', "  ").into(), &["spaces"]),
        (format!("{CLEAN}Source: the lab\n").into(), &["line 9", "note"]),
        (CLEAN.replace("2,b", "2,\"b").into(), &["line 3", "quote"]),
        (CLEAN.replace("2,b", "2,\"b").replace("4,b", "4,\"b").into(), &["line 3", "quote"]),
        (
            CLEAN.replace(',', ";").replace('.', ",").into(),
            &["`y`", "line 2", "\"2,5\"", "decimal point"],
        ),
        (CLEAN.replace("ok", "x").into(), &["more than one", "`x`"]),
        (
            CLEAN.bytes().map(|byte| if byte == b'b' { 0xe9 } else { byte }).collect(),
            &["line 3", "UTF-8"],
        ),
    ];
    for (bytes, words) in cases {
        assert_mentions(&message(fit(&bytes)), words);
    }
}

#[test]
fn formatted_numbers_never_become_a_factor() {
    for values in [
        ["12%", "15%", "12%"],
        ["$3", "$4", "$3"],
        ["\"1,200\"", "\"1,300\"", "\"1,200\""],
        ["<0.5", "<0.5", "0.7"],
    ] {
        let text = format!("x,y\n{},1\n{},2\n{},4\n", values[0], values[1], values[2]);
        assert_mentions(&message(Ols::new().fit("y ~ x", &csv(&text))), &["`x`", "line 2"]);
        assert_eq!(Ols::new().fit("y ~ factor(x)", &csv(&text)).unwrap().rank(), 2);
    }
}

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
fn a_blank_line_in_a_single_column_keeps_its_row() {
    for text in ["x\n1\n\n\n4\n\n", "x\r\n1\r\n\r\n\r\n4"] {
        assert_eq!(
            format!("{:?}", Table::read(&csv(text)).unwrap().numbers("x").unwrap()),
            "[1.0, NaN, NaN, 4.0]"
        );
    }
}

#[test]
fn a_file_that_changes_between_passes_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, CLEAN).unwrap();
    let data = Csv::open(&file).unwrap();
    std::fs::write(&file, format!("{CLEAN}9,b,true,1\n")).unwrap();
    assert_mentions(&message(Ols::new().fit("y ~ x", &data)), &["changed"]);
}

#[test]
fn columns_too_large_for_memory_come_back_from_disk_unchanged() {
    // Single digits make 80 MB of numbers from 20 MB of text.
    let mut text: String =
        (0..20).map(|column| format!("x{column},")).chain(["g\n".to_owned()]).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..480_001 {
        (0..20).for_each(|_| text.extend([random.digit(10), ',']));
        text.extend([random.char('a'..='c'), '\n']);
    }
    let file = csv(&text);
    // The first pass learns the levels, the second fits and spills, and the later ones read that.
    let fit = || Ols::new().fit("x0 ~ .", &file).unwrap().to_json().unwrap();
    assert_eq!(fit(), fit());
}
