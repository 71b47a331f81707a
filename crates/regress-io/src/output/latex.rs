//! Reports as LaTeX, for a document that loads `booktabs`.

use std::io::{self, Write};

use regress_inference::report::{Column, Part, Report, ResultTable, printable};

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r"% Needs \usepackage{{booktabs}}.")?;
    for part in report.parts() {
        match part {
            Part::Title(text) => writeln!(out, r"\subsection*{{{}}}", escaped(text))?,
            Part::Heading(text) => writeln!(out, r"\subsubsection*{{{}}}", escaped(text))?,
            Part::Lines(lines) => lines
                .iter()
                .try_for_each(|line| writeln!(out, r"\noindent {}\par", escaped(line)))?,
            Part::Table(table) => write_table(table, out)?,
            Part::Statistics(statistics) => {
                let rows =
                    statistics.iter().map(|one| vec![escaped(&one.label), number(&one.show())]);
                write_tabular(
                    "lr",
                    &["Statistic".to_owned(), "Value".to_owned()],
                    rows,
                    None,
                    out,
                )?;
            }
        }
    }
    Ok(())
}

fn write_table(table: &ResultTable, out: &mut dyn Write) -> io::Result<()> {
    let columns = table.shown_columns();
    let alignment: String =
        columns.clone().map(|column| if column.is_numeric() { 'r' } else { 'l' }).collect();
    let headings: Vec<_> = columns.clone().map(|column| escaped(&column.heading)).collect();
    let cell = |column: &Column, row| {
        let shown = table.show(column, row);
        if column.is_numeric() { number(&shown) } else { escaped(&shown) }
    };
    let rows =
        (0..table.rows()).map(|row| columns.clone().map(|column| cell(column, row)).collect());
    write_tabular(&alignment, &headings, rows, table.first_total(), out)
}

fn write_tabular(
    alignment: &str,
    headings: &[String],
    rows: impl Iterator<Item = Vec<String>>,
    first_total: Option<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "\\begin{{center}}\n\\begin{{tabular}}{{{alignment}}}\n\\toprule")?;
    writeln!(out, "{} \\\\\n\\midrule", headings.join(" & "))?;
    for (row, cells) in rows.enumerate() {
        if first_total == Some(row) {
            writeln!(out, r"\midrule")?;
        }
        writeln!(out, r"{} \\", cells.join(" & "))?;
    }
    writeln!(out, "\\bottomrule\n\\end{{tabular}}\n\\end{{center}}")
}

/// A number in mathematics mode, with a real minus sign and a power of ten.
fn number(shown: &str) -> String {
    match shown.split_once('e') {
        Some((digits, exponent)) => format!(r"${digits} \times 10^{{{exponent}}}$"),
        None if shown.contains(|character: char| character.is_ascii_digit()) => {
            format!("${shown}$")
        }
        None if shown.ends_with("inf") => format!("${}$", shown.replace("inf", r"\infty")),
        None => escaped(shown),
    }
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            '{' | '}' | '$' | '&' | '#' | '_' | '%' => escaped.extend(['\\', character]),
            // After \\ or a rule, these would be read as options. Two hyphens would become a dash.
            '[' | '*' | '-' => escaped.extend(['{', character, '}']),
            '\\' => escaped += r"\textbackslash{}",
            '^' => escaped += r"\textasciicircum{}",
            '~' => escaped += r"$\sim$",
            '`' => escaped += r"\textasciigrave{}",
            '<' | '>' | '|' => escaped.extend(['$', character, '$']),
            '–' => escaped += "--",
            '²' => escaped += "$^2$",
            'μ' => escaped += r"$\mu$",
            'θ' => escaped += r"$\theta$",
            'σ' => escaped += r"$\sigma$",
            _ => escaped.push(character),
        }
    }
    escaped
}
