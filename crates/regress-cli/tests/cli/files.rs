//! Reading options, what is said of a file, `describe`, and the input's columns in predictions.

use crate::run_in;

fn run(arguments: &str, input: &str) -> crate::Outcome {
    run_in(std::path::Path::new("."), &arguments.split(' ').collect::<Vec<_>>(), input)
}

const SALES: &str = "Sales\nday;price;units\n01/02/2024;1,5;1.200\n02/02/2024;2,5;900\n03/02/2024;-;850\n05/02/2024;4;610\n08/02/2024;4,5;400\n";

#[test]
fn an_error_names_the_option_that_settles_it() {
    run("fit linear - units~day", SALES)
        .failed(1, &["--dates day-first", "line 3", "note: Line 1"]);
    run("fit linear - units~price", SALES).failed(1, &["--missing \"-\"", "line 5"]);
    let fit = run(
        "fit linear - units~day+price --dates day-first --missing - --lines -7 --format json",
        SALES,
    )
    .json();
    assert_eq!(fit["observations"], 4);
    assert!(fit["notes"].to_string().contains(r#"\"1.200\" as 1200 in `units`"#), "{fit}");
    run("describe - --lines 9-3", SALES).failed(2, &["comes after"]);
    run("describe example:women --sheet 2", "").failed(2, &["does not apply"]);
}

#[test]
fn notes_go_to_standard_error_beside_csv() {
    let outcome = run("fit linear - units~1 --format csv", SALES);
    assert!(
        outcome.err.starts_with("note: Line 1, above the header")
            && outcome.out.starts_with("name,")
    );
}

#[test]
fn describe_shows_every_column_and_how_it_was_read() {
    insta::assert_snapshot!(run("describe -", SALES).succeeded());
    let units = &run("describe - --format json", SALES).json()["columns"][2];
    assert_eq!(
        (units["type"].as_str(), units["missing"].as_u64(), units["max"].as_f64()),
        (Some("number"), Some(0), Some(1200.0))
    );
}

#[test]
fn predictions_can_keep_the_inputs_columns_as_harmless_text() {
    let folder = tempfile::tempdir().unwrap();
    run_in(
        folder.path(),
        &["fit", "linear", "-", "y ~ x", "--save", "m.json"],
        "x,y\n0,1\n1,3\n2,5\n",
    )
    .succeeded();
    let new = "id,who,estimate,x\n007,=SUM(A1),-2.5,1\n008,NA,-1E-05,\n009,@1,1.10,2\n";
    let kept = |keep: &[&str], width| {
        let out =
            run_in(folder.path(), &[&["predict", "m.json", "-"], keep].concat(), new).succeeded();
        let rows =
            csv::ReaderBuilder::new().has_headers(false).from_reader(out.as_bytes()).into_records();
        rows.map(|row| row.unwrap().iter().take(width).collect::<Vec<_>>().join("|"))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        kept(&["--keep"], 5),
        [
            "id|who|estimate_|x|estimate",
            "007|'=SUM(A1)|-2.5|1|3.0",
            "008|NA|-1E-05||",
            "009|'@1|1.10|2|5.0"
        ]
    );
    assert_eq!(kept(&["--keep", "X,id"], 3)[..2], ["x|id|estimate", "1|007|3.0"]);
}
