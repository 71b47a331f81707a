//! Recognizing a row that sums up the others, by its label and by its numbers.

use regress_data::Error;

use super::Csv;
use super::body::Body;
use super::chunks::Chunk;
use super::grid::{Grid, Row};
use crate::Decimal;
use crate::cell::number::Numeral;

const TOTALS: [&str; 19] = [
    "total",
    "totals",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "ergebnis",
    "totale",
    "totaal",
    "totalt",
    "somme",
    "suma",
    "soma",
    "итого",
    "合计",
    "合計",
    "总计",
    "all",
];
const MEANS: [&str; 8] =
    ["mean", "average", "avg", "overall", "mittelwert", "moyenne", "media", "promedio"];
const OTHERS: [&str; 10] =
    ["min", "max", "minimum", "maximum", "sd", "stdev", "std", "variance", "count", "n"];

/// What a row's label would make of its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Summary {
    /// `Total`, which is seldom anything else.
    Total,
    /// `All` or `Total sales`, which may well be a category.
    Sum,
    Mean,
    Median,
    /// `Min` or `SD`, which is believed only beside one of the others.
    Other,
}

impl Summary {
    pub(super) fn of(label: &[u8]) -> Option<Self> {
        let heading = Some(label).filter(|label| label.len() < 40).map(heading)?;
        let is_sum = heading.split(' ').any(|word| TOTALS.contains(&word));
        match &*heading {
            "grand total" => Some(Self::Total),
            "median" => Some(Self::Median),
            word if TOTALS.contains(&word) && word != "all" => Some(Self::Total),
            word if MEANS.contains(&word) => Some(Self::Mean),
            word if OTHERS.contains(&word) => Some(Self::Other),
            _ => is_sum.then_some(Self::Sum),
        }
    }
}

/// Whether a label among the rows marks a subtotal, as `Total` and `North Total` do.
pub(super) fn is_subtotal(label: &[u8]) -> bool {
    Summary::of(label) == Some(Summary::Total) || label.ends_with(b" Total")
}

/// A row's label in lower case, without what may follow it in `Total (n = 15):`.
pub(super) fn heading(label: &[u8]) -> String {
    let label = String::from_utf8_lossy(label);
    label.split(['(', ':']).next().unwrap_or_default().trim_matches(['*', '.', ' ']).to_lowercase()
}

/// What some cells of a column add up to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    count: usize,
    /// Under each decimal mark. A cell that is no number under it makes that sum NaN.
    sums: [f64; 2],
}

impl Sums {
    fn add(&mut self, numeral: &Numeral) {
        self.count += 1;
        for decimal in Decimal::BOTH {
            self.sums[decimal as usize] += numeral.value(decimal).unwrap_or(f64::NAN);
        }
    }
}

/// Which summaries of the numbers above it a cell is, to within rounding.
#[derive(Clone, Copy, Default)]
pub(super) struct Agreement {
    pub(super) sum: bool,
    pub(super) mean: bool,
    pub(super) median: bool,
}

/// Compares each number of a row with the first `rows` of the last chunk, and all before them.
pub(super) fn agreements(
    csv: &Csv,
    body: &Body<'_>,
    row: Row,
    rows: usize,
) -> Result<Vec<Agreement>, Error> {
    let mut agreements = Vec::new();
    for (column, cell) in body.filled(row).filter(|&(column, _)| column < csv.layout.names.len()) {
        let Some(own) = Numeral::new(cell) else { continue };
        let near: Vec<_> = body.grid.rows[..rows]
            .iter()
            .filter_map(|&row| Numeral::new(body.grid.cell(row, column)))
            .collect();
        let mut all = earlier(csv, body.chunk)?.get(column).copied().unwrap_or_default();
        near.iter().for_each(|numeral| all.add(numeral));

        let mut agreement = Agreement::default();
        for decimal in Decimal::BOTH.into_iter().filter(|_| all.count > 1) {
            let mut values: Vec<_> =
                near.iter().filter_map(|numeral| numeral.value(decimal)).collect();
            let (value, sum) = (own.value(decimal).unwrap_or(f64::NAN), all.sums[decimal as usize]);
            values.sort_by(f64::total_cmp);
            let Some((least, greatest)) = values.first().zip(values.last()) else { continue };
            let is_near = |other: f64| (value - other).abs() < 5e-3 * (greatest - least);
            // Doublings nearly add up to the next one, and a lone 1 among zeros is also their sum.
            let rounding = if sum.fract() == 0.0 { 0.0 } else { 1e-4 * sum.abs() };
            agreement.sum |= (value - sum).abs() <= rounding && !values.contains(&value);
            agreement.mean |= is_near(sum / all.count as f64);
            agreement.median |= all.count == values.len()
                && is_near(values[(all.count - 1) / 2].midpoint(values[all.count / 2]));
        }
        agreements.push(agreement);
    }
    Ok(agreements)
}

/// Whether a row has a number so many times the size of any above it, as a sum usually is.
pub(super) fn stands_out(body: &Body<'_>, place: usize, times: f64) -> bool {
    let size = |row: Row, column| {
        let numeral = Numeral::new(body.grid.cell(row, column))?;
        Decimal::BOTH.into_iter().find_map(|decimal| numeral.value(decimal)).map(f64::abs)
    };
    let (row, above) = (body.grid.rows[place], &body.grid.rows[..place]);
    body.filled(row).any(|(column, _)| {
        size(row, column).is_some_and(|own| {
            own > 0.0
                && above
                    .iter()
                    .filter_map(|&row| size(row, column))
                    .all(|other| times * other < own)
        })
    })
}

/// The sums of the rows before the last chunk. This takes a pass of its own, but is seldom needed.
fn earlier<'a>(csv: &'a Csv, last: &Chunk) -> Result<&'a [Sums], Error> {
    if let Some(sums) = csv.sums.get() {
        return Ok(sums);
    }
    let (layout, mut chunk) = (&csv.layout, Chunk::default());
    let mut sums = vec![Sums::default(); layout.names.len()];
    let mut chunks = csv.text.chunks(layout.delimiter, layout.first_line()..=last.first_line - 1);
    while last.first_line > layout.first_line() && chunks.read(&mut chunk)? {
        let grid = Grid::new(&chunk.text, layout.delimiter);
        for &row in &grid.rows {
            let typed = grid
                .cells(row)
                .zip(&mut sums)
                .zip(&layout.typed)
                .filter(|(_, is_typed)| **is_typed);
            typed.for_each(|((cell, sums), _)| {
                Numeral::new(cell).iter().for_each(|numeral| sums.add(numeral))
            });
        }
    }
    Ok(csv.sums.get_or_init(|| sums))
}
