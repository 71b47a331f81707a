//! Fits of public data against R's `lm`.
//!
//! Run `REGRESS_REAL_DATA=FOLDER cargo test -p regress-stats --test real_data`. In that folder, `real`
//! has `ggplot2/diamonds.csv` and `openintro/ames.csv` from the Rdatasets collection, and `wild` has
//! the files that `xtask/references/wild_data.R` names, as their publishers saved them.

#[path = "suite/compare.rs"]
#[expect(dead_code, reason = "the suite uses the rest")]
mod compare;

use std::path::PathBuf;

use regress_stats::prelude::*;

fn folder(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("REGRESS_REAL_DATA").expect("set REGRESS_REAL_DATA")).join(name)
}

#[test]
fn diamonds_and_ames_match_lm() {
    for case in compare::cases("real_data.json") {
        let file = folder("real").join(case["data"].as_str().unwrap()).with_extension("csv");
        println!(
            "{:.1e} for {:.70}",
            compare::with_lm(&case, &Csv::open(file).unwrap()),
            case["formula"].as_str().unwrap()
        );
    }
}

#[test]
fn files_as_people_saved_them_match_lm_on_clean_copies() {
    for case in compare::cases("wild_data.json") {
        let (file, mut options) =
            (folder("wild").join(case["data"].as_str().unwrap()), ReadOptions::new());
        // A file of several tables is refused at the line after the first.
        if let Ok([first, last]) = serde_json::from_value::<[usize; 2]>(case["lines"].clone()) {
            let error = Ols::new()
                .fit(case["formula"].as_str().unwrap(), &Csv::open(&file).unwrap())
                .unwrap_err();
            assert!(error.to_string().contains(&format!("line {}", last + 1)), "{error}");
            options = options.lines(first..=last);
        }
        println!(
            "{:.1e} for {}",
            compare::with_lm(&case, &options.open(file).unwrap()),
            case["data"]
        );
    }
}
