//! Finding the table in a text file.

use std::io::Write;

use proptest::prelude::*;
use regress_stats::data::{Reading, Request, View};
use regress_stats::prelude::*;

use super::{assert_reads, assert_refused, notes, read, read_with};
use crate::support::{assert_mentions, csv, message};

const CLEAN: &str = "x,g,ok,y\n1,a,true,2.5\n2,b,false,3\n3,a,NA,4\n4,b,true,6.25\n5,a,false,7\n7,b,true,8\n8,a,true,9.5\n";
const CONTENTS: &str = r#"x: 1 2 3 4 5 7 8; g: "a" "b" "a" "b" "a" "b" "a"; ok: TRUE FALSE NA TRUE FALSE TRUE TRUE; y: 2.5 3 4 6.25 7 8 9.5"#;

fn each_line(change: impl Fn(usize, &str) -> String) -> String {
    CLEAN.lines().enumerate().map(|(number, line)| change(number, line) + "\n").collect()
}

fn below_header(text: &str) -> String {
    CLEAN.replacen('\n', &format!("\n{text}\n"), 1)
}

#[test]
fn delimiters_quotes_and_line_endings_do_not_matter() {
    let quoted = each_line(|_, line| format!("\"{}\"", line.replace(',', "\",\"")));
    let aligned = each_line(|_, line| line.split(',').map(|cell| format!("{cell:>7}")).collect());
    let variants = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replacen('\n', "\r", 3),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " "),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', "\n  \n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replacen('\n', ",,\n", 1),
        CLEAN.replace("NA", "#N/A").replace("true", "TRUE").replace("false", "False"),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("\n\n{CLEAN}\n\n"),
        format!("sep=:\n{}", CLEAN.replace(',', ":")),
        each_line(|_, line| format!(",{line}")),
        aligned.replace('.', ",").replace('\n', "  \r\n"),
        aligned.replace("      ", "\t\t"),
        aligned,
        quoted.replace(',', ", "),
        quoted.replace(',', " "),
        quoted,
    ];
    assert_reads(variants.iter().map(|text| (text, CONTENTS)));
}

#[test]
fn what_stands_around_the_rows_is_skipped() {
    let boxed = each_line(|_, line| format!("| {} |", line.replace(',', " | ")));
    let variants = [
        format!("Trial results\n{CLEAN}"),
        format!("Trial results,,,\n,,,\n{CLEAN}"),
        format!("\"Trial\" results, by dose, site, year, and sex\n\n{CLEAN}"),
        format!("# Exported: 2020-09-01\n# Rows: 7\n{CLEAN}"),
        format!("Instrument,K2\nYear,2020\nOperator,lab 3\n\n{CLEAN}"),
        format!("Results of the trial\n{}", CLEAN.replace(',', "  ")),
        format!("# {}", CLEAN.replace(',', " ")),
        format!("Dose,,Outcome,\n{CLEAN}"),
        CLEAN.replace("x,g,ok,y", "x,Site,Outcome,\n,g,ok,y"),
        below_header("mg,,-,(kg)"),
        below_header("Dose given,Site of the trial,Did it work?,Final weight"),
        format!("```csv\n{CLEAN}```\n"),
        boxed.replacen('\n', "\n|---|:--|---|--:|\n", 1),
        format!("+---+\n{}+---+\n7 rows in set\n", boxed.replacen('\n', "\n+---+\n", 1)),
        format!("{}(7 rows)\n", CLEAN.replace(',', " | ").replacen('\n', "\n--+--+--\n", 1)),
        format!("{CLEAN}Source: the lab\n"),
        format!("{CLEAN},,,\nSource: the lab,,,\n\"Doses, in mg, were rounded\",,,\n,,,\n"),
        format!("{CLEAN}Total,,,40.25\n"),
        format!("{CLEAN},Total,,40.25\n"),
        format!("{CLEAN}30,Total,,40.25\n"),
        format!("{CLEAN}30,,,40.25\n"),
        format!("{CLEAN}30,Insgesamt,,40.25\n"),
        format!("{CLEAN},Total sales,,40.25\n"),
        format!("{CLEAN}4,Median,,6.25\n"),
        format!("{CLEAN}4.29,,,5.75\n"),
        format!("{CLEAN}1,Min,,2.5\n8,Max,,9.5\n4.29,Average,,5.75\n"),
        format!("{}(7 rows affected)\n", CLEAN.replace(',', "  ")),
        CLEAN.replace("4,b", "# a note, with, three, commas\n4,b"),
        CLEAN.replace("3,a", "\nx,g,ok,y\n3,a"),
        format!("{CLEAN}\nMean,,,5.75\nSD,,,2.66\n"),
        CLEAN.replace("4,b", "x,g,ok,y\n4,b"),
        CLEAN.replace("4,b", "# after lunch\n4,b"),
        each_line(
            |row, line| if row == 0 { format!("\"\",{line}") } else { format!("\"{row}\",{line}") },
        ),
        each_line(|row, line| if row == 0 { line.to_owned() } else { format!("{row},{line}") })
            .replace(',', " "),
    ];
    assert_reads(variants.iter().map(|text| (text, CONTENTS)));
}

#[test]
fn narrow_tables_are_told_from_their_titles() {
    assert_reads([
        ("Author,Lab\nx,y\n1,2\n3,4\n5,7\n", "x: 1 3 5; y: 2 4 7"),
        ("Women\nh,w\nin,lb\n1,2\n3,4\n", "h: 1 3; w: 2 4"),
        ("Title,Sites\nYear,2020\n\ng,y\na,1\nb,2\na,4\n", r#"g: "a" "b" "a"; y: 1 2 4"#),
        ("Heights\nh w\n1 2\n3 4\n", "h: 1 3; w: 2 4"),
        ("Heights\n\nh\n1\n3\n", "h: 1 3"),
        ("x y\n1,5 2,5\n2,5 3,1\n", "x: 1.5 2.5; y: 2.5 3.1"),
        ("\"a\"\t\"b\"\n\"7\"\t58\t\n\"2\"\t59\t117\n", "a: 58 59; b: NA 117"),
        ("h\n1,5\n2\n", "h: 1.5 2"),
        ("site\nSite 1\nSite 2\n", r#"site: "Site 1" "Site 2""#),
        ("home town\nNew York\nSan Jose\n", r#"home town: "New York" "San Jose""#),
        ("g,h\na,b\nc,d\n", r#"g: "a" "c"; h: "b" "d""#),
        ("x\n1\n\n\n4\n\n", "x: 1 NA NA 4"),
        ("x\r\n1\r\n\r\n\r\n4", "x: 1 NA NA 4"),
        ("x,y\n1,2\n,\n3,4\n,\n", "x: 1 NA 3; y: 2 NA 4"),
    ]);
}

#[test]
fn last_rows_that_are_data_stay() {
    assert_reads([
        ("g,y\nPoor,1\nGood,8\nAverage,3\n", r#"g: "Poor" "Good" "Average"; y: 1 8 3"#),
        ("g,y\ntotal,1\nnone,8\ntotal,9\n", r#"g: "total" "none" "total"; y: 1 8 9"#),
        (
            "g,y\nChad,1\nPeru,8\nUnited Arab Emirates,\n",
            r#"g: "Chad" "Peru" "United Arab Emirates"; y: 1 8 NA"#,
        ),
        ("g,y\r\r\nAnn,1\r\r\nBo,8\r\r\nMax,3\r\r\n", r#"g: "Ann" "Bo" "Max"; y: 1 8 3"#),
        ("g,y\nAnn,1\nBo,2\nDi,6\nMax,3\n", r#"g: "Ann" "Bo" "Di" "Max"; y: 1 2 6 3"#),
        ("g,y\nGood,1\nPoor,8\nAverage,3\nTotal,12\n", r#"g: "Good" "Poor" "Average"; y: 1 8 3"#),
        ("y\n1\n1\n2\n4\n8\n16\n32\n", "y: 1 1 2 4 8 16 32"),
    ]);
}

#[test]
fn every_skipped_line_is_reported() {
    let text = format!(
        "Trial\n{}Total,,,40.25\nSource: the lab\n,,,\n",
        below_header("mg,,,kg").replace("4,b", "x,g,ok,y\n4,b")
    );
    assert_mentions(
        &notes(text),
        &[
            "Line 1, above",
            "Line 3, below",
            "Line 7 (\"x\")",
            "Line 12 (\"Total\")",
            "Line 13",
            "Line 14",
        ],
    );
    assert_eq!(notes(CLEAN), "");
    let subtotal =
        Ols::new().fit("y ~ x", &csv(&CLEAN.replace("4,b", "6,Subtotal,,9.5\n4,b"))).unwrap();
    assert_mentions(&subtotal.warnings()[0].to_string(), &["line 5", "total"]);
}

#[test]
fn layouts_that_cannot_be_read_name_the_line_and_the_cause() {
    assert_refused(&[
        ("", &["empty"]),
        ("\0\0\u{1}\u{2}", &["not text"]),
        (&CLEAN.replace("2,b", "2,\"b"), &["line 3", "quote"]),
        (&CLEAN.replace("2,b", "2,\"b").replace("4,b", "4,\"b"), &["line 3", "quote"]),
        (&CLEAN.replace("6.25", "6,25"), &["line 5", "4 columns", "has 5"]),
        (&CLEAN.replace(",true,9.5\n", ""), &["line 8", "has 2", "--lines -7"]),
        (&format!("{CLEAN}Second site,,,\n{CLEAN}"), &["line 9", "another table", "--lines -8"]),
        (&format!("{CLEAN}Second site\n{CLEAN}"), &["line 9", "--lines -8"]),
        ("x,y\n1,5,2\n2,5,3\n3,5,5\n", &["line 2", "has 3"]),
        ("x,y\n900,1\n1,200,2\n1,300,4\n1,400,5\n", &["line 3", "has 3"]),
        ("g,y\nnone,1\npartial,8\ntotal,5\n", &["line 4", "--lines -3", "--lines -4"]),
        ("g,y\na,pending\nb,2\na,3\nb,5\n", &["line 2", "pending"]),
        ("id,y\nk7,pending\nb2,2\na1,3\nc9,5\n", &["line 2", "pending"]),
        ("x,y\npending,pending\n1,2\n2,3\n4,5\n", &["line 2", "pending"]),
        ("sex,x,y\nF,-,NA\nM,2,1\nF,3,4\nM,5,3\n", &["line 2", "\"-\""]),
        ("id,x,y,z\nAnn,ND,BDL,pending\nBo,2,4,1\nCid,3,7,2\nDi,4,4,4\n", &["line 2", "\"ND\""]),
        ("y\n1\n2\n3\npending\n", &["line 5", "pending"]),
    ]);
}

#[test]
fn options_settle_the_layout() {
    let stacked = format!("a,b\n1,2\n3,4\nSecond table\n{CLEAN}Third table\nc\n");
    let new = ReadOptions::new;
    assert_eq!(read_with(&new().header(Some(5)).lines(..=12), &stacked).unwrap(), CONTENTS);
    assert_eq!(read_with(&new().header(Some(1)).lines(3..4), &stacked).unwrap(), "a: 3; b: 4");
    assert_eq!(read_with(&new().header(None), "0,1\n2,3\n").unwrap(), "V1: 0 2; V2: 1 3");
    assert_eq!(read_with(&new().delimiter(':'), CLEAN.replace(',', ":")).unwrap(), CONTENTS);
    assert_mentions(&message(read_with(&new().sheet("2"), CLEAN)), &["--sheet", "does not apply"]);
    assert_mentions(&message(read_with(&new().header(Some(99)), CLEAN)), &["line 99"]);
}

#[test]
fn encodings_and_compression_do_not_matter() {
    let (text, expected) = ("année,coût\nété,€5\nhiver,€7\n", r#"année: "été" "hiver"; coût: 5 7"#);
    let utf16 = |bytes: fn(u16) -> [u8; 2], mark| {
        format!("{mark}{text}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let windows: Vec<u8> = text
        .chars()
        .map(|character| if character == '€' { 0x80 } else { character as u8 })
        .collect();
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let variants = [
        utf16(u16::to_le_bytes, "\u{feff}"),
        utf16(u16::to_be_bytes, "\u{feff}"),
        text.replace('é', "e\u{301}").into(),
        [gzip(&windows[..9]), gzip(&windows[9..])].concat(),
        windows.clone(),
    ];
    assert_reads(variants.iter().map(|bytes| (bytes, expected)));
    assert_mentions(&notes(&windows), &["windows-1252"]);

    let unmarked = utf16(u16::to_le_bytes, "");
    assert_mentions(&message(read(&unmarked)), &["--encoding"]);
    assert_eq!(read_with(&ReadOptions::new().encoding("utf-16le"), &unmarked).unwrap(), expected);
    assert_mentions(
        &message(read_with(&ReadOptions::new().encoding("utf-8"), &windows)),
        &["not UTF-8", "line 2"],
    );
    let whole = gzip(CLEAN.as_bytes());
    assert_mentions(&message(read(&whole[..whole.len() - 12])), &["cannot read"]);

    // The first accent may come after any number of rows.
    let late =
        ["g,y\n".as_bytes(), &b"plain,1\n".repeat(100_000), b"caf\xe9 cr\xe8me,2\n"].concat();
    assert!(read(late).unwrap().contains("café crème"));
}

proptest! {
    #![proptest_config(crate::properties::config(24))]

    #[test]
    fn cells_that_the_csv_crate_writes_come_back_wherever_the_chunks_are_cut(
        cells in prop::collection::vec("[a-z]([a-z ,;|\"\r\n\t]{0,90}[a-z\"])?", 30..60),
        delimiter in prop::sample::select(&b",;|\t"[..]),
        is_crlf: bool,
        quotes_all: bool,
    ) {
        let mut writer = ::csv::WriterBuilder::new()
            .delimiter(delimiter)
            .terminator(if is_crlf { ::csv::Terminator::CRLF } else { ::csv::Terminator::Any(b'\n') })
            .quote_style(if quotes_all { ::csv::QuoteStyle::Always } else { ::csv::QuoteStyle::Necessary })
            .from_writer(Vec::new());
        writer.write_record(["first", "number", "last"]).unwrap();
        let cell = |row: usize| &cells[row * row % cells.len()];
        (0..12_000).for_each(|row| writer.write_record([cell(row), &row.to_string(), cell(row + 1)]).unwrap());
        let file = Csv::from_reader("data", &writer.into_inner().unwrap()[..]).unwrap();

        let requests = [(0, Reading::Verbatim), (1, Reading::Inferred), (2, Reading::Verbatim)].map(|(column, reading)| Request { column, reading });
        let columns = Table::columns_of(&file, &requests).unwrap();
        prop_assert!(columns[1].view().numbers().unwrap().iter().copied().eq((0..12_000).map(f64::from)));
        for (column, shift) in [(0, 0), (2, 1)] {
            let View::Labels { codes, names } = columns[column].view() else { panic!("not labels") };
            prop_assert!(codes.iter().enumerate().all(|(row, &code)| names[code as usize] == *cell(row + shift)));
        }
    }
}
