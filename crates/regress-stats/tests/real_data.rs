//! Fits of diamonds and ames against R's `lm`.
//!
//! The data are `ggplot2/diamonds.csv` and `openintro/ames.csv` from the Rdatasets collection. Run
//! `REGRESS_REAL_DATA=FOLDER cargo test -p regress-stats --test real_data`.

#[path = "suite/compare.rs"]
mod compare;

use regress_stats::prelude::*;

#[test]
fn diamonds_and_ames_match_lm() {
    let folder = std::path::PathBuf::from(
        std::env::var_os("REGRESS_REAL_DATA").expect("set REGRESS_REAL_DATA"),
    );
    for case in compare::cases("real_data.json") {
        let file = folder.join(case["data"].as_str().unwrap()).with_extension("csv");
        println!(
            "{:.1e} for {:.70}",
            compare::with_lm(&case, &Csv::open(file).unwrap()),
            case["formula"].as_str().unwrap()
        );
    }
}
