//! Reports as GitHub-flavoured Markdown.

use std::io::{self, Write};

use regress_inference::report::{Part, Report, ResultTable, printable};

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for (place, part) in report.parts().iter().enumerate() {
        write!(out, "{}", if place == 0 { "" } else { "\n" })?;
        match part {
            Part::Title(text) => writeln!(out, "## {}", escaped(text))?,
            Part::Heading(text) => writeln!(out, "### {}", escaped(text))?,
            Part::Lines(lines) => writeln!(
                out,
                "{}",
                lines.iter().map(|line| escaped(line)).collect::<Vec<_>>().join("\n\n")
            )?,
            Part::Table(table) => write_table(table, out)?,
            Part::Statistics(statistics) => {
                writeln!(out, "| Statistic | Value |\n| :-- | --: |")?;
                statistics.iter().try_for_each(|one| {
                    writeln!(out, "| {} | {} |", escaped(&one.label), escaped(&one.show()))
                })?;
            }
        }
    }
    Ok(())
}

fn write_table(table: &ResultTable, out: &mut dyn Write) -> io::Result<()> {
    let columns = table.shown_columns();
    let mut line = |cells: Vec<String>| writeln!(out, "| {} |", cells.join(" | "));
    line(columns.clone().map(|column| escaped(&column.heading)).collect())?;
    line(
        columns
            .clone()
            .map(|column| if column.is_numeric() { "--:" } else { ":--" }.to_owned())
            .collect(),
    )?;
    (0..table.rows()).try_for_each(|row| {
        line(columns.clone().map(|column| escaped(&table.show(column, row))).collect())
    })
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            // Some renderers pass HTML on even after a backslash.
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}
