//! Workbooks, Parquet files, Arrow batches and serde rows.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use regress_stats::data::RecordBatches;
use regress_stats::prelude::*;
use rust_xlsxwriter::{CalculationMode, ExcelDateTime, Formula, Workbook};

use super::{contents, notes, read, read_with};
use crate::support::{assert_mentions, message};

fn workbook() -> Workbook {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Cover").unwrap();
    let sheet = workbook.add_worksheet().set_name("Trial").unwrap();
    let format = |code| rust_xlsxwriter::Format::new().set_num_format(code);
    sheet.write(0, 0, "The trial, in full").unwrap();
    sheet.write_row(2, 1, ["dose\n(mg)", "site", "ok", "day", "at", "typed"]).unwrap();
    sheet.write_column(3, 1, [1.234, 2.5e-9, 987.0]).unwrap();
    sheet.write_column(3, 2, ["a\t\"b\"", "NA", "c"]).unwrap();
    sheet.write_column(3, 3, [true, false]).unwrap();
    for (row, (day, time)) in (3..).zip([
        ("2024-01-02", "09:30"),
        ("2024-03-04T18:00:00", "00:00"),
        ("1999-12-31", "23:15"),
    ]) {
        sheet
            .write_with_format(
                row,
                4,
                ExcelDateTime::parse_from_str(day).unwrap(),
                &format("dd/mm/yy"),
            )
            .unwrap();
        sheet
            .write_with_format(
                row,
                5,
                ExcelDateTime::parse_from_str(time).unwrap(),
                &format("hh:mm"),
            )
            .unwrap();
    }
    sheet.write_column(3, 6, ["1,5", "n/a", "2,25"]).unwrap();
    sheet.write(4, 9, "check this one").unwrap();
    sheet.write(6, 0, "Total").unwrap().write(6, 1, 988.234).unwrap();
    let other = workbook.add_worksheet().set_name("Other").unwrap();
    other.write_column(0, 0, ["x"]).unwrap().write_column(1, 0, [1, 2]).unwrap();
    other.write(3, 0, Formula::new("1/0").set_result("#DIV/0!")).unwrap().write(4, 0, 3).unwrap();
    workbook
}

#[test]
fn a_sheet_is_read_by_the_rules_for_text() {
    let bytes = workbook().save_to_buffer().unwrap();
    let expected = r#"dose (mg): 1.234 0.0000000025 987; site: "a\t\"b\"" NA "c"; ok: TRUE FALSE NA; day: 2024-01-02 2024-03-04T18:00:00 1999-12-31; at: 09:30:00 00:00:00 23:15:00; typed: 1.5 NA 2.25"#;
    assert_eq!(read(&bytes).unwrap(), expected);
    assert_mentions(&notes(&bytes), &["\"Trial\" was read", "\"Other\"", "Line 1", "Line 7"]);

    let sheet = |name| read_with(&ReadOptions::new().sheet(name), &bytes);
    assert_eq!(sheet("2").unwrap(), expected);
    assert_mentions(&message(sheet("other")), &["sheet \"Other\"", "line 4", "#DIV/0!"]);
    assert_mentions(&message(sheet("Results")), &["no sheet", "\"Cover\", \"Trial\""]);
    assert_mentions(&message(read(&bytes[..bytes.len() / 2])), &["xlsx"]);
}

#[test]
fn a_sheets_own_numbers_owe_nothing_to_its_text() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["x", "y"]).unwrap().write_column(1, 0, [1.234, 2.125]).unwrap();
    sheet.write(3, 0, "2,5").unwrap().write_column(1, 1, ["3.750", "950", "1.200"]).unwrap();
    assert_eq!(
        read(workbook.save_to_buffer().unwrap()).unwrap(),
        "x: 1.234 2.125 2.5; y: 3750 950 1200"
    );
}

#[test]
fn a_formula_that_was_never_calculated_is_not_zero() {
    let saved = |result: Option<&str>, mode| {
        let mut workbook = Workbook::new();
        workbook.set_calculation_mode(mode);
        let sheet = workbook.add_worksheet();
        sheet.write(0, 0, "x").unwrap().write_column(1, 0, [1, 0, 3]).unwrap();
        let formula = result.into_iter().fold(Formula::new("A2-1"), Formula::set_result);
        sheet.write(4, 0, formula).unwrap().write(5, 0, 7).unwrap();
        read(workbook.save_to_buffer().unwrap())
    };
    assert_mentions(
        &message(saved(None, CalculationMode::Automatic)),
        &["line 5", "a formula that was saved"],
    );
    assert_eq!(saved(Some("2"), CalculationMode::Automatic).unwrap(), "x: 1 0 3 2 7");
    assert_eq!(saved(Some("0"), CalculationMode::Manual).unwrap(), "x: 1 0 3 0 7");
}

#[test]
fn a_workbook_that_would_swell_is_refused() {
    let mut sparse = Workbook::new();
    sparse.add_worksheet().write(0, 16_000, "x").unwrap().write(1_000_000, 0, 1).unwrap();
    assert_mentions(&message(read(sparse.save_to_buffer().unwrap())), &["more than 1 GB"]);

    // The size of the first entry, in the archive's directory.
    let mut bytes = workbook().save_to_buffer().unwrap();
    let entry = bytes.windows(4).position(|four| four == b"PK\x01\x02").unwrap();
    bytes[entry + 24..entry + 28].copy_from_slice(&(3_u32 << 30).to_le_bytes());
    assert_mentions(&message(read(bytes)), &["more than 1 GB"]);
}

fn batch() -> RecordBatch {
    let columns: [(&str, ArrayRef); 9] = [
        ("x", Arc::new(Float64Array::from(vec![1.5, 2.0, 4.0]))),
        ("n", Arc::new(Int32Array::from(vec![Some(1), None, Some(-3)]))),
        (
            "price",
            Arc::new(
                Decimal128Array::from(vec![1999, 5, -250]).with_precision_and_scale(9, 2).unwrap(),
            ),
        ),
        ("ok", Arc::new(BooleanArray::from(vec![Some(true), Some(false), None]))),
        ("g", Arc::new(StringArray::from(vec![Some("NA"), None, Some("b")]))),
        (
            "h",
            Arc::new(
                [Some("u"), Some("v"), None].into_iter().collect::<DictionaryArray<Int8Type>>(),
            ),
        ),
        ("day", Arc::new(Date32Array::from(vec![0, -1, 19_724]))),
        (
            "stamp",
            Arc::new(
                TimestampMicrosecondArray::from(vec![-1_000_000, 0, 90_000_000_000])
                    .with_timezone("+02:00"),
            ),
        ),
        (
            "at",
            Arc::new(Time64NanosecondArray::from(vec![0, 1_800_000_000_000, 3_600_000_000_000])),
        ),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

const BATCH: &str = r#"x: 1.5 2 4; n: 1 NA -3; price: 19.99 0.05 -2.5; ok: TRUE FALSE NA; g: "NA" NA "b"; h: "u" "v" NA; day: 1970-01-01 1969-12-31 2024-01-02; stamp: 1969-12-31T23:59:59 1970-01-01 1970-01-02T01:00:00; at: 00:00:00 00:30:00 01:00:00"#;

fn parquet(batch: &RecordBatch, compression: Compression) -> Vec<u8> {
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_max_row_group_row_count(Some(2))
        .build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn arrow_and_parquet_keep_their_types() {
    let parts = [batch().slice(0, 1), batch().slice(1, 0), batch().slice(1, 2)];
    assert_eq!(contents(&RecordBatches::new(&parts).unwrap()).unwrap(), BATCH);
    assert_mentions(
        &message(RecordBatches::new(&[batch(), batch().project(&[0]).unwrap()])),
        &["batch 2"],
    );
    for compression in [
        Compression::SNAPPY,
        Compression::ZSTD(Default::default()),
        Compression::GZIP(Default::default()),
    ] {
        assert_eq!(read(parquet(&batch(), compression)).unwrap(), BATCH);
    }
}

#[test]
fn a_parquet_column_is_refused_only_if_it_is_used() {
    let big = 1_i64 << 60;
    let columns: [(&str, ArrayRef); 4] = [
        ("y", Arc::new(Float32Array::from(vec![1.0, 2.0, 4.0, 7.0]))),
        ("id", Arc::new(Int64Array::from(vec![big, big + 1, big, big + 1]))),
        ("bytes", Arc::new(BinaryArray::from(vec![&b"a"[..]; 4]))),
        ("dose", Arc::new(StringArray::from(vec!["1.5", "2", "2.O", "2"]))),
    ];
    let bytes = parquet(&RecordBatch::try_from_iter(columns).unwrap(), Compression::UNCOMPRESSED);
    let file = ReadOptions::new().read("data", &bytes[..]).unwrap();
    assert_eq!(Ols::new().fit("y ~ factor(id)", &file).unwrap().rank(), 2);
    assert_mentions(&message(Ols::new().fit("y ~ bytes", &file)), &["`bytes`", "Binary"]);
    assert_mentions(&message(Ols::new().fit("y ~ dose", &file)), &["`dose`", "numbers as text"]);
    assert_eq!(Description::of(&file).unwrap().columns()[2].kind, None);
    assert_mentions(&message(read(&bytes[..bytes.len() - 9])), &["Parquet"]);
    assert_mentions(
        &message(read_with(&ReadOptions::new().delimiter(';'), &bytes)),
        &["does not apply"],
    );
}

#[test]
fn serde_rows_make_a_table() {
    #[derive(serde::Serialize)]
    enum Site {
        North,
    }
    #[derive(serde::Serialize)]
    struct Row {
        dose: Option<f32>,
        site: Site,
        day: &'static str,
        lab: std::collections::BTreeMap<&'static str, bool>,
    }
    let rows = [
        Row { dose: None, site: Site::North, day: "2024-01-02", lab: [("a", true)].into() },
        Row {
            dose: Some(f32::INFINITY),
            site: Site::North,
            day: "2024-01-02T01:00:00+02:00",
            lab: [("b", false)].into(),
        },
    ];
    let expected = r#"dose: NA inf; site: "North" "North"; day: 2024-01-02 2024-01-01T23:00:00; lab.a: TRUE NA; lab.b: NA FALSE"#;
    assert_eq!(contents(&Table::from_rows(&rows).unwrap()).unwrap(), expected);

    let refusal = |json: &str| {
        message(Table::from_rows(serde_json::from_str::<Vec<serde_json::Value>>(json).unwrap()))
    };
    assert_mentions(&refusal(r#"[{"x": 1}, {"x": "2.O"}]"#), &["`x`", "row 2", "another type"]);
    assert_mentions(&refusal(r#"[{"x": [1]}]"#), &["`x`", "a list"]);
    assert_mentions(&refusal("[1]"), &["not a structure"]);
}
