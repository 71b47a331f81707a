//! Finding the column that a name stands for.

use foldhash::HashMap;

use crate::Error;
use crate::error::{list, suggest};

/// The position of the one column that has a name or, if none has, that has it in another case.
///
/// # Errors
///
/// [`Error::MissingColumn`], with a suggestion, or [`Error::Data`] if several have it.
pub fn find_column(names: &[String], name: &str) -> Result<usize, Error> {
    let mut found = columns_named(names, name);
    let help = match (found.next(), found.next()) {
        (Some(column), None) => return Ok(column),
        (None, _) => suggest_column(name, names),
        (Some(first), _) if names[first] == name => {
            return Err(regress_data::Error::RepeatedName { column: name.to_owned() }.into());
        }
        _ => {
            let spellings = columns_named(names, name).map(|column| format!("`{}`", names[column]));
            format!("more than one differs from it only in case: {}", list(spellings))
        }
    };
    Err(Error::MissingColumn { column: name.to_owned(), help })
}

fn columns_named(names: &[String], name: &str) -> impl Iterator<Item = usize> {
    fn lower(name: &str) -> impl Iterator<Item = char> {
        name.chars().flat_map(char::to_lowercase)
    }
    let exact = names.iter().position(|known| known == name);
    (exact.unwrap_or(0)..names.len()).filter(move |&column| match exact {
        Some(_) => names[column] == name,
        None => lower(&names[column]).eq(lower(name)),
    })
}

fn suggest_column(name: &str, names: &[String]) -> String {
    // These are the names that a file's reader gives to repeated and to unnamed columns.
    if [1, 2].iter().all(|number| names.contains(&format!("{name}.{number}"))) {
        return format!(
            "more than one column has that name, so they are `{name}.1`, `{name}.2`, …"
        );
    }
    let help =
        suggest(name, names.iter().map(String::as_str).filter(|name| !name.is_empty()), "columns");
    let is_unnamed = |(place, name): &(usize, &String)| **name == format!("V{}", place + 1);
    if 2 * names.iter().enumerate().filter(is_unnamed).count() <= names.len() {
        return help;
    }
    format!(
        "{help}\n  help: no header was found to name them; if there is one, give its line with --header"
    )
}

/// Columns to look many names up in.
pub(crate) struct Index<'a> {
    names: &'a [String],
    /// The position of each name that only one column has, if there are enough to be worth hashing.
    exact: HashMap<&'a str, Option<usize>>,
}

impl<'a> Index<'a> {
    pub(crate) fn new(names: &'a [String]) -> Self {
        const MANY: usize = 64;
        let mut exact = HashMap::default();
        for (column, name) in names.iter().enumerate().take_while(|_| names.len() > MANY) {
            exact.entry(name.as_str()).and_modify(|own| *own = None).or_insert(Some(column));
        }
        Self { names, exact }
    }

    /// As [`find_column`].
    pub(crate) fn find(&self, name: &str) -> Result<usize, Error> {
        self.exact.get(name).copied().flatten().map_or_else(|| find_column(self.names, name), Ok)
    }

    /// A name as the data spell it, or as it is if they do not.
    pub(super) fn spelling<'b>(&self, name: &'b str) -> &'b str
    where
        'a: 'b,
    {
        if self.exact.contains_key(name) {
            return name;
        }
        let mut found = columns_named(self.names, name);
        found.next().filter(|_| found.next().is_none()).map_or(name, |column| &self.names[column])
    }
}
