//! Finding the character that separates cells.

use super::grid::{Grid, SPACES};
use crate::cell::Class;
use crate::cell::number::Numeral;

/// In order of preference, where several fit. A comma also occurs in numbers and in names.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];

/// The delimiter of a single column whose commas are part of its numbers.
const NONE: u8 = b'\n';

/// The delimiter that a first line such as `sep=;` gives.
pub(super) fn declared(sample: &[u8]) -> Option<u8> {
    let line = sample.split(super::grid::is_break).next()?;
    let rest = line.strip_prefix(b"\"").unwrap_or(line).strip_prefix(b"sep=")?;
    rest.first()
        .copied()
        .filter(|&byte| byte.is_ascii_punctuation() && byte != b'"' || b" \t".contains(&byte))
}

/// The delimiter that splits the most rows as it does the next.
pub(super) fn find(sample: &[u8]) -> u8 {
    let lines = Grid::new(sample, NONE);
    let mut cells =
        lines.rows.iter().map(|&row| lines.cell(row, 0)).filter(|line| !line.is_empty());
    let is_number =
        |line: &[u8]| Numeral::new(line).is_some() || crate::cell::is_missing_value(line);
    if cells.next().is_some_and(|name| !name.contains(&b',') && !is_number(name))
        && cells.clone().any(|line| line.contains(&b','))
        && cells.all(is_number)
    {
        return NONE;
    }

    let splits = DELIMITERS.map(|delimiter| Split::new(sample, delimiter));
    let best = splits
        .iter()
        .rev()
        .max_by_key(|split| (split.agreeing, split.divided))
        .filter(|best| best.divided > 0);
    // Spaces occur in text too, so they must uncover numbers that the delimiter leaves hidden.
    let spaces = Split::new(sample, SPACES);
    let (agreeing, values) =
        (best.map_or(0, |best| best.agreeing), best.unwrap_or(&splits[3]).values());
    let is_better =
        |own: usize| 4 * own > 5 * values || spaces.agreeing > agreeing && own >= values.max(1);
    if spaces.agreeing >= agreeing.max(1) && is_better(spaces.values()) {
        SPACES
    } else {
        best.map_or(b',', |best| best.delimiter)
    }
}

struct Split<'a> {
    delimiter: u8,
    grid: Grid<'a>,
    /// The rows of several cells, and those of them that are as wide as the next.
    divided: usize,
    agreeing: usize,
}

impl<'a> Split<'a> {
    fn new(sample: &'a [u8], delimiter: u8) -> Self {
        let grid = Grid::new(sample, delimiter);
        let rows =
            grid.rows.iter().filter(|&&row| row.width() > 1 || !grid.cell(row, 0).is_empty());
        let widths: Vec<_> = rows.map(|row| row.width()).collect();
        let agreeing = widths.windows(2).filter(|pair| pair[0] > 1 && pair[0] == pair[1]).count();
        let divided = widths.iter().filter(|&&width| width > 1).count();
        // Under a name of one word, values such as `Site 1` are a single column.
        let is_single = delimiter == SPACES
            && matches!(widths[..], [1, (2..), ..])
            && grid
                .rows
                .get(1)
                .is_some_and(|&row| grid.cells(row).any(|cell| Class::of(cell).is_value()));
        Self { delimiter, grid, divided, agreeing: if is_single { 0 } else { agreeing } }
    }

    fn values(&self) -> usize {
        let cells = self.grid.rows.iter().flat_map(|&row| self.grid.cells(row));
        let cells = cells.filter(|cell| !cell.ends_with(b","));
        cells
            .filter(|cell| {
                !matches!(Class::of(cell), Class::Missing | Class::Word | Class::Numberlike)
            })
            .count()
    }
}
