//! Telling the header from the titles above it, the units below it, and the rows.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::grid::{Grid, Row, SPACES};
use crate::ReadOptions;
use crate::cell::{Class, digits};

/// Words that stand under a column's name, and are not a value in it.
const UNITS: &str = "- – mm cm m km nm um in inch inches ft feet mi mg g kg t lb lbs pounds oz ml l s sec ms min h hr hours seconds minutes knots \
    d days yr years k c f degc deg pa kpa bar psi v mv a ma w kw kwh j kj n hz mol ppm ppb rpm mph mpg usd eur gbp pct percent \
    count unit units int integer float double number numeric real string text date";

/// A line of the sample that is not blank.
pub(super) struct Line<'a> {
    pub(super) row: Row,
    pub(super) number: usize,
    /// How many blank lines are above it.
    blanks: usize,
    pub(super) cells: Vec<&'a [u8]>,
    classes: Vec<Class>,
}

impl Line<'_> {
    pub(super) fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells up to the last that is filled.
    pub(super) fn used(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn is_remark(&self) -> bool {
        self.cells[0].starts_with(b"#") || self.cells[0].ends_with(b":")
    }
}

/// Whether a row is only a line drawn in characters, as in Markdown.
pub(super) fn is_rule<'a>(cells: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    let mut bytes = cells.flatten();
    bytes.clone().filter(|byte| b"-=".contains(byte)).count() >= 3
        && bytes.all(|byte| b"-=+:| ".contains(byte))
}

/// The first lines of a file.
pub(super) struct Sample<'a> {
    pub(super) lines: Vec<Line<'a>>,
    /// Whether each column holds mostly numbers, dates or booleans.
    pub(super) typed: Vec<bool>,
    /// The usual number of cells in a row, and the most that are filled in such a row.
    width: usize,
    fullest: usize,
    /// How often each text occurs in each column.
    counts: HashMap<(usize, &'a [u8]), usize>,
    is_aligned: bool,
}

impl<'a> Sample<'a> {
    pub(super) fn new(
        grid: &Grid<'a>,
        first_line: usize,
        delimiter: u8,
        options: &ReadOptions,
    ) -> Self {
        let (mut lines, mut blanks, mut number, mut counted) = (Vec::new(), 0, first_line, 0);
        for &row in &grid.rows {
            number += super::line_breaks(&grid.text[counted..grid.start(row)]);
            counted = grid.start(row);
            let mut cells: Vec<_> = grid.cells(row).collect();
            if delimiter == SPACES && cells.len() > 1 && cells[0] == b"#" {
                cells.remove(0);
            }
            if cells.iter().all(|cell| cell.is_empty()) {
                blanks += 1;
            } else {
                lines.push(Line {
                    row,
                    number,
                    blanks,
                    classes: cells
                        .iter()
                        .map(|cell| {
                            if options.is_missing(cell) { Class::Missing } else { Class::of(cell) }
                        })
                        .collect(),
                    cells,
                });
            }
        }

        let mut sizes = HashMap::<usize, usize>::default();
        for line in &lines {
            *sizes.entry(line.cells.len()).or_default() +=
                1 + 4 * line.classes.iter().filter(|class| class.is_value()).count();
        }
        let width = sizes
            .into_iter()
            .map(|(width, size)| (size, width))
            .max()
            .map_or(0, |(_, width)| width);
        let table: Vec<_> = lines.iter().filter(|line| line.cells.len() == width).collect();
        let later = &table[table.len() / 2..];
        let is_typed = |column: usize| {
            let count = |is: fn(Class) -> bool| {
                later.iter().filter(|line| is(line.classes[column])).count()
            };
            count(Class::is_value) >= count(|class| class == Class::Word).max(1)
        };
        let typed = (0..width).map(is_typed).collect();
        let fullest = later.iter().map(|line| line.filled()).max().unwrap_or(0);
        // Above plain numbers, `10mg` is a name.
        let is_usual =
            |column: usize| later.iter().any(|line| line.classes[column] == Class::Measurement);
        let unusual: Vec<_> = (0..width).filter(|&column| !is_usual(column)).collect();
        for line in lines.iter_mut().filter(|line| line.cells.len() == width) {
            for &column in &unusual {
                if line.classes[column] == Class::Measurement {
                    line.classes[column] = Class::Word;
                }
            }
        }
        let mut counts = HashMap::default();
        for line in &lines {
            for (column, &cell) in line
                .cells
                .iter()
                .enumerate()
                .filter(|&(column, _)| line.classes[column] == Class::Word)
            {
                *counts.entry((column, cell)).or_default() += 1;
            }
        }
        Self { lines, typed, width, fullest, counts, is_aligned: delimiter == SPACES }
    }

    /// The classes of a line's cells in the typed columns.
    fn typed_classes(&self, line: &Line<'_>) -> impl Iterator<Item = Class> {
        line.classes
            .iter()
            .zip(&self.typed)
            .filter(|(_, is_typed)| **is_typed)
            .map(|(&class, _)| class)
    }

    /// How many words a line has where values belong.
    pub(super) fn words(&self, line: &Line<'_>) -> usize {
        self.typed_classes(line).filter(|&class| class == Class::Word).count()
    }

    fn is_data(&self, line: &Line<'_>) -> bool {
        self.words(line) == 0
            && self.typed_classes(line).any(Class::is_value)
            && 2 * line.filled() > self.fullest
    }

    /// Whether a cell is a category that other lines have too.
    fn is_label(&self, line: &Line<'_>, column: usize) -> bool {
        self.typed.get(column) != Some(&true)
            && self.counts.get(&(column, line.cells[column])) > Some(&1)
    }

    /// The distinct words of a line that could be names, because they are not among a column's labels.
    fn names(&self, line: &Line<'_>) -> usize {
        let columns = (0..line.cells.len())
            .filter(|&column| line.classes[column] == Class::Word && !self.is_label(line, column));
        columns.map(|column| line.cells[column]).collect::<HashSet<_>>().len()
    }

    /// Whether a line's values are names: years, an even scale, or the 0, 1, 2 of pandas.
    fn is_numbered(&self, line: &Line<'_>) -> bool {
        let values = line.cells.iter().zip(&line.classes).filter(|(_, class)| class.is_value());
        let value =
            |cell: &[u8]| digits::plain(cell).or_else(|| crate::cell::date::readings(cell)[0]);
        let Some(values) = values.map(|(cell, _)| value(cell)).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let words = line.classes.iter().filter(|&&class| class == Class::Word).count();
        let has_corner = line.cells[0].is_empty() || words > 0;
        let are_years =
            values.iter().all(|year| year.fract() == 0.0 && (1800.0..2200.0).contains(year));
        let is_counting = values.len() > 1
            && values.iter().zip(0..).all(|(&value, place)| value == f64::from(place));
        let steps: Vec<_> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let are_apart =
            |most: f64| steps.iter().all(|step| (1.0 / most..most).contains(&(step / steps[0])));
        self.names(line) == words
            && (is_counting
                || are_years && are_apart(f64::MAX) && (has_corner || values.len() > 1)
                || has_corner && values.len() > 2 && are_apart(1.2))
    }

    /// The place of the header among the lines, if there is one.
    pub(super) fn header(&self) -> Option<usize> {
        let is_full = |line: &Line<'_>| {
            2 * line.filled() >= self.fullest && !is_rule(line.cells.iter().copied())
        };
        if !self.typed.contains(&true) {
            let is_whole = |line: &Line<'_>| {
                line.filled() + usize::from(line.cells[0].is_empty()) > self.fullest / 2
            };
            return self.lines.iter().position(|line| {
                is_full(line)
                    && is_whole(line)
                    && !(line.is_remark() && line.cells.len() != self.width)
            });
        }
        let mut best = None;
        for (place, line) in self.lines.iter().enumerate() {
            let is_outranked = best.is_some_and(|(_, Reverse(best)): (_, Reverse<usize>)| {
                self.lines[best].filled() > 1 && self.lines[best].blanks == line.blanks
                    || self.lines[best].filled() >= line.filled()
            });
            let is_numbered = self.is_data(line) && !is_outranked && self.is_numbered(line);
            // One row with a number may be a remark such as `Year,2020`, but not three, nor a full or wordless one.
            let starts_rows = self.lines[place..].iter().take(3).all(|line| self.is_data(line))
                || self.is_data(line)
                    && (!line.classes.contains(&Class::Word)
                        || line.filled() > 2 && line.filled() == self.fullest);
            if starts_rows && !is_numbered {
                break;
            }
            let is_repeat =
                best.is_some_and(|(_, Reverse(best))| self.lines[best].cells == line.cells);
            if !is_repeat && is_full(line) && (is_numbered || self.words(line) > 0) {
                let names = if is_numbered { line.filled() } else { self.names(line) };
                // A title or a remark is often as wide as a narrow table, and comes before its header.
                let is_later = (self.width == 2 || self.is_aligned)
                    && self.words(line) > 1
                    && !self.is_units(line);
                let rank = (
                    line.cells.len() == self.width,
                    names,
                    // The name of a group stands over its first column only.
                    line.used(),
                    !line.is_remark(),
                    line.blanks,
                    is_later.then_some(place),
                );
                best = best.max(Some((rank, Reverse(place))));
            }
        }
        best.map(|(_, Reverse(place))| place)
    }

    /// Whether a line above rows that have no header is not one of them.
    pub(super) fn is_title(&self, line: &Line<'_>) -> bool {
        2 * line.filled() <= self.fullest
            && line.classes.iter().find(|&&class| class != Class::Missing) == Some(&Class::Word)
    }

    fn is_units(&self, line: &Line<'_>) -> bool {
        let is_unit = |cell: &[u8]| {
            let text = String::from_utf8_lossy(cell).to_lowercase();
            matches!(cell, [b'(', .., b')'] | [b'[', .., b']'] | [b'<', .., b'>'])
                || text.len() <= 12
                    && !text.starts_with('#')
                    && text.contains(['/', '%', '°', '²', '³', 'µ', 'μ', '$', '€', '£'])
                || UNITS.split_whitespace().any(|unit| unit == text)
        };
        let mut cells = line.cells.iter().zip(&line.classes);
        let has_label = (0..line.cells.len()).any(|column| self.is_label(line, column));
        self.words(line) > 0
            && !has_label
            && cells.all(|(cell, &class)| {
                class == Class::Missing || class == Class::Word && is_unit(cell)
            })
    }

    /// Whether a line right under the header says more about the columns, and is not a row.
    pub(super) fn is_subheading(&self, line: &Line<'_>) -> bool {
        let phrases =
            line.cells.iter().filter(|cell| cell.contains(&b' ') || cell.starts_with(b"{")).count();
        let is_described = self.words(line) >= 3
            && self.names(line) == line.filled()
            && 2 * phrases > line.filled();
        is_rule(line.cells.iter().copied()) || self.is_units(line) || is_described
    }

    /// The line above the header, if it may name the columns that the header leaves blank.
    pub(super) fn upper_header(&self, header: usize) -> Option<&Line<'a>> {
        let (upper, header) = (&self.lines[header.checked_sub(1)?], &self.lines[header]);
        (upper.blanks == header.blanks
            && upper.filled() > 1
            && upper.cells.len() == header.cells.len()
            && !is_rule(upper.cells.iter().copied()))
        .then_some(upper)
    }

    pub(super) fn is_date(&self, column: usize) -> bool {
        self.lines.last().is_some_and(|line| line.classes.get(column) == Some(&Class::Date))
    }
}
