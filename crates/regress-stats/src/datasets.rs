//! Two classic data sets, built in.

use regress_data::Table;
use regress_io::Csv;

/// The average `weight` in pounds of American women aged 30 to 39, at each `height` from 58 to 72
/// inches. From *The World Almanac and Book of Facts*, 1975.
pub fn women() -> Table {
    read("women", include_str!("../data/women.csv"))
}

/// The heights in inches of 928 adult children (`child`), and the mean height of their parents
/// (`parent`), with women's heights multiplied by 1.08. From Francis Galton, "Regression towards
/// mediocrity in hereditary stature", *Journal of the Anthropological Institute* 15 (1886), as
/// tabulated in William Revelle's R package psychTools.
pub fn galton() -> Table {
    read("galton", include_str!("../data/galton.csv"))
}

fn read(name: &str, text: &str) -> Table {
    Csv::from_reader(name, text.as_bytes())
        .and_then(|csv| Table::read(&csv))
        .expect("the built-in data are valid")
}
