//! The columns of the data, to stand beside results that have a row for each of theirs.

use regress_data::{Column, Kind, Reading, Request, Source, Table, View};
use regress_formula::{Error, find_column};
use regress_inference::report::{ResultTable, Style};

use crate::cell::digits;

/// Some columns of the data as they are written there, or all of them if none is named.
/// [`ResultTable::beside`] joins them to predictions or residuals.
///
/// # Errors
///
/// If there is no such column, or it cannot be read.
pub fn input_columns(data: &dyn Source, names: &[&str]) -> Result<ResultTable, Error> {
    let mut columns =
        names.iter().map(|name| find_column(data.names(), name)).collect::<Result<Vec<_>, _>>()?;
    columns.extend((0..data.names().len()).filter(|_| names.is_empty()));
    let requests: Vec<_> =
        columns.iter().map(|&column| Request { column, reading: Reading::Verbatim }).collect();
    let columns = requests.iter().zip(Table::columns_of(data, &requests)?);
    Ok(columns.fold(ResultTable::new("data", "Data"), |table, (request, column)| {
        let name = &data.names()[request.column];
        let heading = if name.is_empty() { " " } else { name };
        match (numbers(&column), column.view()) {
            (Some(numbers), _)
                if name.is_empty() && numbers.iter().all(|number| number.is_nan()) =>
            {
                table
            }
            (Some(numbers), _) => table.numbers(name, heading, Style::Count, numbers),
            (None, View::Labels { codes, names }) => table.text(
                name,
                heading,
                codes.iter().map(|&code| names.get(code as usize).cloned().unwrap_or_default()),
            ),
            (None, view) => {
                let label = |&value: &f64| {
                    if value.is_nan() { String::new() } else { column.kind().label(value) }
                };
                table.text(name, heading, view.numbers().unwrap_or_default().iter().map(label))
            }
        }
    }))
}

/// A column's numbers, unless writing them as numbers would change one, as it would `007` or `1.10`.
fn numbers(column: &Column) -> Option<Vec<f64>> {
    let View::Labels { codes, names } = column.view() else {
        return column.view().numbers().filter(|_| column.kind() == Kind::Number).map(Into::into);
    };
    let number = |text: &String| {
        digits::plain(text.as_bytes())
            .filter(|value| value.is_finite() && value.to_string() == *text)
    };
    let values = names.iter().map(number).collect::<Option<Vec<_>>>()?;
    Some(codes.iter().map(|&code| values.get(code as usize).copied().unwrap_or(f64::NAN)).collect())
}
