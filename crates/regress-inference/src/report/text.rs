//! Results as text for a terminal.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use unicode_width::UnicodeWidthStr;

use super::{Column, Part, Report, ResultTable, Statistic};

const GAP: &str = "  ";

/// Text with the characters that command a terminal, or reorder a line, written as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_command = |character: char| {
        character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_command) {
        return text.into();
    }
    let escape = |character: char| {
        if is_command(character) {
            character.escape_default().to_string()
        } else {
            character.into()
        }
    };
    text.chars().map(escape).collect::<String>().into()
}

fn spaces(count: usize) -> String {
    " ".repeat(count)
}

/// A column's heading and cells, all of one width. Numbers line up on their decimal points.
fn padded(table: &ResultTable, column: &Column) -> Vec<String> {
    let mut cells: Vec<String> =
        (0..table.rows()).map(|row| printable(&table.show(column, row)).into_owned()).collect();
    if column.is_numeric() {
        let fraction = |cell: &str| cell.find(['.', 'e']).map_or(0, |point| cell.len() - point);
        let longest = cells.iter().map(|cell| fraction(cell)).max().unwrap_or(0);
        cells.iter_mut().for_each(|cell| *cell += &spaces(longest - fraction(cell)));
    }
    cells.insert(0, printable(&column.heading).into_owned());
    let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
    for cell in &mut cells {
        cell.insert_str(
            if column.is_numeric() { 0 } else { cell.len() },
            &spaces(width - cell.width()),
        );
    }
    cells
}

impl Display for ResultTable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let columns: Vec<_> = self.shown_columns().map(|column| padded(self, column)).collect();
        let line = |row: usize| {
            columns.iter().map(|cells| cells[row].as_str()).collect::<Vec<_>>().join(GAP)
        };
        let rule = "─".repeat(line(0).width());
        write!(f, "{}\n{rule}", line(0).trim_end())?;
        for row in 0..self.rows() {
            if self.first_total() == Some(row) {
                write!(f, "\n{rule}")?;
            }
            write!(f, "\n{}", line(row + 1).trim_end())?;
        }
        Ok(())
    }
}

/// Labels and values, in two columns side by side.
fn statistics_text(shown: &[&Statistic]) -> String {
    let pad = |half: &[&Statistic]| -> Vec<String> {
        let cells: Vec<_> =
            half.iter().map(|statistic| (printable(&statistic.label), statistic.show())).collect();
        let width = cells.iter().map(|(label, _)| label.width()).max().unwrap_or(0)
            + cells.iter().map(|(_, value)| value.width()).max().unwrap_or(0);
        cells
            .iter()
            .map(|(label, value)| {
                format!("{label}{GAP}{}{value}", spaces(width - label.width() - value.width()))
            })
            .collect()
    };
    let (left, right) = shown.split_at(shown.len().div_ceil(2));
    let mut lines = pad(left);
    lines.iter_mut().zip(pad(right)).for_each(|(line, right)| *line += &(GAP.repeat(3) + &right));
    lines.join("\n")
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for part in self.parts() {
            f.write_str(separator)?;
            // A title or a heading stays with what follows it.
            separator =
                if matches!(part, Part::Title(_) | Part::Heading(_)) { "\n" } else { "\n\n" };
            match part {
                Part::Title(text) | Part::Heading(text) => f.write_str(&printable(text))?,
                Part::Lines(lines) => f.write_str(
                    &lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n"),
                )?,
                Part::Table(table) => table.fmt(f)?,
                Part::Statistics(statistics) => f.write_str(&statistics_text(&statistics))?,
            }
        }
        Ok(())
    }
}
