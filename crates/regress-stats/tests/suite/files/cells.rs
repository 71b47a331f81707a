//! Numbers, dates and missing values as people write them.

use std::fmt::Write;

use regress_stats::prelude::*;

use super::{assert_reads, assert_refused, notes, read_with};
use crate::support::{assert_mentions, csv, message};

/// A file of one column, whose cells are given between bars.
fn column(cells: &str) -> String {
    cells.split('|').fold("x\t\n".to_owned(), |text, cell| text + cell + "\t\n")
}

#[test]
fn numbers_are_read_as_people_write_them() {
    let cases = [
        ("1,5|-2,25|3|1,5E-3", "x: 1.5 -2.25 3 0.0015"),
        ("1,234.5|12|1,234,567|12,34,567", "x: 1234.5 12 1234567 1234567"),
        ("1.234,5|1.234|1.234.567", "x: 1234.5 1234 1234567"),
        ("1 234,5|1\u{a0}000|1\u{202f}000\u{202f}000", "x: 1234.5 1000 1000000"),
        ("1'234.5|1’000", "x: 1234.5 1000"),
        ("0,125|1,250", "x: 0.125 1.25"),
        ("987|1,200|3,456", "x: 987 1200 3456"),
        ("1.234|5.678", "x: 1.234 5.678"),
        ("12%|7.5 %|0|-3%", "x: 0.12 0.075 0 -0.03"),
        ("$1,200|-$3|$-4|($5)|6", "x: 1200 -3 -4 -5 6"),
        ("1,50 €|€ 2,25", "x: 1.5 2.25"),
        ("−1.5|–2|+3|4.50-|1e−2|1.0D+01", "x: -1.5 -2 3 -4.5 0.01 10"),
        ("1||NA|N/A|n/a|NaN|null|NULL|?|.|#N/A|****|2", "x: 1 NA NA NA NA NA NA NA NA NA NA NA 2"),
        ("None|NA||null|?|a", r#"x: "None" NA NA "null" "?" "a""#),
        ("True|FALSE|?|tRuE", "x: TRUE FALSE NA TRUE"),
        ("<25|25-35|>35|25-35", r#"x: "<25" "25-35" ">35" "25-35""#),
        ("5 mg|10 mg|5 mg|placebo", r#"x: "5 mg" "10 mg" "5 mg" "placebo""#),
    ];
    assert_reads(cases.map(|(cells, expected)| (column(cells), expected)));
    assert_mentions(&notes(column("12%|?|3%")), &["\"12%\" as 0.12 in `x`", "missing: \"?\""]);
}

#[test]
fn a_mark_that_could_be_either_follows_the_rest_of_the_file() {
    assert_reads([
        ("a;b\n1,5;1.234\n2,5;2.500\n", "a: 1.5 2.5; b: 1234 2500"),
        ("a;b\n1,5;1,234\n2,5;2,500\n", "a: 1.5 2.5; b: 1.234 2.5"),
        ("a,b\n1.5,\"1,234\"\n2.5,\"2,500\"\n", "a: 1.5 2.5; b: 1234 2500"),
    ]);
    let mixed = csv("a,b\n\"1,5\",25.461\n\"2,5\",22.95\n\"4,5\",28.972\n");
    assert_mentions(
        &Ols::new().fit("b ~ a", &mixed).unwrap().warnings()[0].to_string(),
        &["mixes conventions", "25.461", "1,5"],
    );
}

#[test]
fn numbers_that_could_be_read_in_two_ways_are_refused_with_the_option() {
    let measured = (50..65).map(|size| format!("{size} in")).collect::<Vec<_>>().join("|");
    assert_refused(&[
        (&column("1,234|2,345"), &["\"1,234\" could be 1234 or 1.234", "line 2", "--decimal"]),
        (&column("987|1.200"), &["\"1.200\"", "line 3", "--decimal"]),
        ("a;b\n1;1.234\n2;2.345\n", &["`b`", "--decimal"]),
        ("a,b\n\"1,5\",1.234\n\"2,5\",2.345\n", &["`b`", "--decimal"]),
        (&column("1.5|2.5|3,5"), &["mixes", "decimal point", "\"3,5\"", "line 4"]),
        (&column("12%|13%|14"), &["percentages", "line 4"]),
        (&column("$12|$13|€14"), &["are in $", "line 4"]),
        (&column("1.5|14.6 9|2"), &["\"14.6 9\"", "line 3"]),
        (&column("1.5|12,34.5|2"), &["\"12,34.5\"", "line 3"]),
        (&column("<0.5|<0.5|0.7"), &["\"<0.5\"", "line 2"]),
        (&column("1|-|2"), &["--missing \"-\"", "line 3"]),
        (&column(&measured), &["\"50 in\"", "remove the unit"]),
    ]);
    for (decimal, expected) in
        [(Decimal::Point, "x: 1234 2345"), (Decimal::Comma, "x: 1.234 2.345")]
    {
        assert_eq!(
            read_with(&ReadOptions::new().decimal(decimal), column("1,234|2,345")).unwrap(),
            expected
        );
    }
    let options = ReadOptions::new().missing("-").missing("-999");
    assert_eq!(read_with(&options, column("1|-|-999.0|-|2")).unwrap(), "x: 1 NA NA NA 2");
}

#[test]
fn every_number_is_the_nearest_double() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut digits =
        |most| (0..random.usize(..=most)).map(|_| random.digit(10)).collect::<String>();
    let mut cells: Vec<String> = (0..200_000)
        .map(|row| match row % 4 {
            0 => format!("{}.{}1", digits(10), digits(10)),
            1 => format!("-{}.{}5", digits(3), digits(22)),
            2 => format!("-0.000{}", digits(24)),
            _ => format!("7{}", digits(22)),
        })
        .collect();
    // These lie on a tie between two doubles, or right beside one.
    cells.extend(
        [
            "9007199254740993",
            "9007199254740993.0",
            "9007199254740993.001",
            "4503599627370497.5",
            "4503599627370496.5",
            "-0",
            "5.",
            "1844674407370955161.5",
        ]
        .map(String::from),
    );
    for mark in [".", ","] {
        let table = Table::read(&csv(&column(&cells.join("|").replace('.', mark)))).unwrap();
        for (found, text) in table.numbers("x").unwrap().iter().zip(&cells) {
            assert_eq!(found.to_bits(), text.parse::<f64>().unwrap().to_bits(), "{text}");
        }
    }
}

#[test]
fn dates_and_times_are_read_in_the_usual_forms() {
    let two = "x: 2024-01-02 2024-03-31";
    let cases = [
        ("2024-01-02|2024-03-31", two),
        ("2024/1/2|2024/03/31", two),
        ("02/01/2024|31/03/2024", two),
        ("1/2/24|3/31/24", two),
        ("02.01.2024|31.03.2024", two),
        ("2 Jan 2024|31 March 2024", two),
        ("02-JAN-24|31-Mar-2024", two),
        ("Jan 2, 2024|March 31, 2024", two),
        ("2. 1. 2024|31. 3. 2024", two),
        ("Tuesday, January 2, 2024|Sun 31 Mar 24", two),
        ("13/01/15|20/01/15", "x: 2015-01-13 2015-01-20"),
        ("01/2024|May-24", "x: 2024-01-01 2024-05-01"),
        ("23:30|25:30", "x: 23:30:00 25.5"),
        ("2024-01|May 2024", "x: 2024-01-01 2024-05-01"),
        ("1/1/2024|2/2/2024", "x: 2024-01-01 2024-02-02"),
        (
            "2024-01-02T10:30:15.5|2024-01-02 23:00|?",
            "x: 2024-01-02T10:30:15.5 2024-01-02T23:00:00 NA",
        ),
        (
            "2024-01-02T01:00:00+02:00|2024-01-02 01:00:00Z|2024-01-02 01:00-0130",
            "x: 2024-01-01T23:00:00 2024-01-02T01:00:00 2024-01-02T02:30:00",
        ),
        ("3/31/2024 12:05 AM|3/31/2024 1:05:09 pm", "x: 2024-03-31T00:05:00 2024-03-31T13:05:09"),
        ("9:30|2:15 PM|23:59:30", "x: 09:30:00 14:15:00 23:59:30"),
    ];
    assert_reads(cases.map(|(cells, expected)| (column(cells), expected)));
    assert_refused(&[
        (&column("01/02/2024|03/04/2024"), &["day-first or month-first", "--dates", "line 2"]),
        (&column("24/01/15|24/02/16"), &["day-first or year-first"]),
        (&column("2024-01-31 10:00 EST|2024-02-01 10:00 EST"), &["among its dates", "line 2"]),
        (&column("24-01-15|23-02-16"), &["day-first or year-first"]),
        (&column("13/01/2024|14/01/2024|01/15/2024"), &["mixes", "day-first", "line 4"]),
        (&column("2024-02-28|2024-02-29|2024-02-30"), &["among its dates", "line 4"]),
    ]);
    let options = ReadOptions::new().dates(DateOrder::MonthFirst);
    assert_eq!(
        read_with(&options, column("01/02/2024|03/04/2024")).unwrap(),
        "x: 2024-01-02 2024-03-04"
    );
}

#[test]
fn a_date_is_a_number_of_days_or_a_factor_and_a_saved_model_knows_it() {
    let data =
        csv("day,y\n31/12/1969,8\n01/01/1970,10\n11/01/1970,30\n01/02/1970,72\n01/02/1970,72\n");
    let fit = Ols::new().fit("y ~ day", &data).unwrap();
    assert!(
        (fit.estimates().values()[0] - 10.0).abs() < 1e-12
            && (fit.estimates().values()[1] - 2.0).abs() < 1e-12
    );

    let fit = AnyFit::from_json(&fit.to_json().unwrap()).unwrap();
    let predict = |new: &dyn Source| {
        fit.predict_interval(&new, IntervalKind::Confidence, 0.9)
            .map(|rows| rows[0].estimate().round())
    };
    assert_eq!(predict(&csv("day\n6 Jan 1970\n")).unwrap(), 20.0);
    assert_eq!(
        predict(&Table::new().with("day", [jiff::civil::date(1970, 1, 6)]).unwrap()).unwrap(),
        20.0
    );
    assert_mentions(&message(predict(&csv("day\n25574\n"))), &["among its dates"]);
    assert_mentions(&message(predict(&csv("day\n06/01/1970\n"))), &["--dates"]);

    for source in [&data as &dyn Source, &Table::read(&data).unwrap()] {
        let levels = Ols::new().fit("y ~ factor(day)", &source).unwrap();
        assert_eq!(
            levels.estimates().names()[1..],
            ["factor(day)1970-01-01", "factor(day)1970-01-11", "factor(day)1970-02-01"]
        );
    }
    let step = Ols::new().fit("y ~ I(day >= \"1970-01-11\")", &data).unwrap();
    assert!((step.estimates().values()[1] - 49.0).abs() < 1e-12);
}

#[test]
fn numbers_called_a_factor_have_the_levels_of_a_clean_file() {
    let names = |text: &str| {
        Ols::new().fit("y ~ factor(x)", &csv(text)).unwrap().estimates().names().to_vec()
    };
    assert_eq!(
        names("x;y\n0,5;1\n10,0;2\n2,5;4\n10;3\n?;9\n"),
        names("x,y\n0.5,1\n10,2\n2.5,4\n10,3\n")
    );
    assert_eq!(names("x,y\n2,1\n2.O,2\n3,4\n3,3\n").len(), 3);
}

#[test]
fn what_settles_a_column_may_come_after_any_number_of_rows() {
    let long = |first: &str, last: &str| {
        let mut text = "x;y\n".to_owned();
        (0..60_000).for_each(|row| writeln!(text, "{first};{row}").unwrap());
        Table::read(&csv(&format!("{text}{last};0\n")))
            .map(|table| table.numbers("x").map(|x| [x[0], x[60_000]]))
    };
    assert_eq!(long("7", "2,5").unwrap(), Some([7.0, 2.5]));
    assert_eq!(long("1.250", "1.250,5").unwrap(), Some([1250.0, 1250.5]));
    assert_eq!(long("02/01/1970", "13/01/1970").unwrap(), Some([1.0, 12.0]));
    assert_eq!(long("02/01/1970", "01/13/1970").unwrap(), Some([31.0, 12.0]));
    assert_mentions(&message(long("2.5", "2,5")), &["mixes", "line 60002"]);
}

#[test]
fn describing_counts_what_a_fit_would_refuse() {
    let data = csv(
        ",dose,site,ok,day\n1,2.5,North,true,2024-03-01\n2,2.O,north,false,\n3,?,NA,true,2024-01-31\n4,-1,South,,2024-02-10\n",
    );
    insta::assert_snapshot!(Description::of(&data).unwrap().report());
    assert_mentions(&data.notes().last().unwrap().message, &["\"2.O\"", "line 3"]);
}
