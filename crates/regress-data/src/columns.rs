//! Borrowed numeric columns, and what they share with a table.

use crate::{Batch, Error, Kind, Matrix, Request, Source, View, Visitor};

/// Named slices, or the columns of a matrix, as a [`Source`]. Nothing is copied.
///
/// ```
/// use regress_data::{Columns, Source};
///
/// let (a, b, y) = ([1.0, 2.0], [3.0, 4.0], [5.0, 6.0]);
/// let data = Columns::numbered(&[&a, &b])?.with("y", &y)?;
/// assert_eq!(data.names(), ["x1", "x2", "y"]);
/// # Ok::<(), regress_data::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Columns<'a> {
    names: Vec<String>,
    views: Vec<View<'a>>,
}

impl<'a> Columns<'a> {
    /// No columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Slices named `x1`, `x2`, ….
    ///
    /// # Errors
    ///
    /// [`Error::Length`] if they differ in length.
    pub fn numbered(columns: &[&'a [f64]]) -> Result<Self, Error> {
        let numbered = Self::of_views(columns.iter().map(|&values| View::Numbers(values)));
        for (name, view) in numbered.names.iter().zip(&numbered.views) {
            check_length(name, *view, numbered.rows())?;
        }
        Ok(numbered)
    }

    /// The columns of a matrix, named `x1`, `x2`, ….
    pub fn of_matrix(matrix: &'a impl Matrix) -> Self {
        let (rows, width) = matrix.shape();
        Self::of_views((0..width).map(|column| {
            matrix
                .contiguous(column)
                .map_or(View::Strided { matrix, column, start: 0, rows }, View::Numbers)
        }))
    }

    fn of_views(views: impl ExactSizeIterator<Item = View<'a>>) -> Self {
        // The spare place is for the response, which usually comes next.
        let capacity = views.len() + 1;
        let mut columns =
            Self { names: Vec::with_capacity(capacity), views: Vec::with_capacity(capacity) };
        columns.names.extend((1..capacity).map(|number| format!("x{number}")));
        columns.views.extend(views);
        columns
    }

    /// Adds a column. NaN is missing.
    ///
    /// # Errors
    ///
    /// [`Error::RepeatedName`], or [`Error::Length`] if it differs in length from the others.
    pub fn with(mut self, name: impl Into<String>, values: &'a [f64]) -> Result<Self, Error> {
        let view = View::Numbers(values);
        self.names.push(new_name(&self, name.into(), view)?);
        self.views.push(view);
        Ok(self)
    }
}

impl Source for Columns<'_> {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn kind(&self, column: usize) -> Result<Kind, Error> {
        self.views.get(column).map(|_| Kind::Number).ok_or(Error::NoSuchColumn { column })
    }

    fn rows(&self) -> Option<usize> {
        self.views.first().map(View::rows)
    }

    fn scan(&self, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
        scan_whole(self.rows(), requests, |column| self.views.get(column).copied(), visit)
    }
}

/// Checks that a column can join a source.
pub(crate) fn new_name(
    source: &impl Source,
    name: String,
    view: View<'_>,
) -> Result<String, Error> {
    check_length(&name, view, source.rows())?;
    if source.names().contains(&name) {
        Err(Error::RepeatedName { column: name })
    } else {
        Ok(name)
    }
}

fn check_length(name: &str, view: View<'_>, expected: Option<usize>) -> Result<(), Error> {
    match expected {
        Some(expected) if expected != view.rows() => {
            Err(Error::Length { column: name.to_owned(), rows: view.rows(), expected })
        }
        _ => Ok(()),
    }
}

/// Hands over data in memory as one batch.
pub(crate) fn scan_whole<'a>(
    rows: Option<usize>,
    requests: &[Request],
    view: impl Fn(usize) -> Option<View<'a>>,
    visit: Visitor<'_>,
) -> Result<(), Error> {
    let mut views = Vec::with_capacity(requests.len());
    for &Request { column, .. } in requests {
        views.push(view(column).ok_or(Error::NoSuchColumn { column })?);
    }
    let _ = visit(&Batch::new(rows.unwrap_or(0), views));
    Ok(())
}
