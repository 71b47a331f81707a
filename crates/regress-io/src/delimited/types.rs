//! Deciding what type a column has.

use foldhash::HashSet;
use regress_data::{Error, Kind};

use super::{Csv, cell};

/// The rows that settle the type of a column that has values in them.
const EARLY_ROWS: usize = 200;

/// The evidence for a column's type.
#[derive(Clone, Default)]
pub(super) struct Votes {
    numbers: Count,
    /// Numbers with signs or separators that the reader does not take.
    formatted: Count,
    booleans: Count,
    words: Count,
}

#[derive(Clone, Default)]
struct Count {
    rows: usize,
    distinct: HashSet<Vec<u8>>,
}

impl Votes {
    pub(super) fn add(&mut self, text: &[u8], rows: usize) {
        /// Enough distinct values to compare two counts by.
        const MOST_DISTINCT: usize = 1000;
        let count = match text {
            _ if rows == 0 || cell::is_missing_value(text) => return,
            _ if cell::number(text).is_some() => &mut self.numbers,
            _ if cell::looks_like_number(text) => &mut self.formatted,
            _ if cell::truth(text).is_some() => &mut self.booleans,
            _ => &mut self.words,
        };
        count.rows += rows;
        if count.distinct.len() < MOST_DISTINCT && !count.distinct.contains(text) {
            count.distinct.insert(text.to_vec());
        }
    }

    fn rows(&self) -> usize {
        self.numbers.rows + self.formatted.rows + self.booleans.rows + self.words.rows
    }

    /// A column holds numbers if half of its cells are numbers, or most of its distinct values are:
    /// measurements beside many a "pending". It is then the text that gets the error.
    pub(super) fn kind(&self) -> Option<Kind> {
        let other_values = self.words.distinct.len() + self.booleans.distinct.len();
        // Among ranges such as 25-29, the ends <25 and >35 are labels too.
        let formatted = &self.formatted;
        let are_labels =
            self.numbers.rows == 0 && other_values > 0 && formatted.distinct.len() <= 2;
        let rows = self.numbers.rows + if are_labels { 0 } else { formatted.rows };
        let values = self.numbers.distinct.len() + formatted.distinct.len();
        (self.rows() > 0).then(|| match () {
            () if self.words.rows == 0 && self.booleans.rows > self.numbers.rows => Kind::Boolean,
            () if rows > self.rows() / 2
                || 2 * self.numbers.rows >= self.rows()
                || values > 2 * other_values =>
            {
                Kind::Number
            }
            () => Kind::Label,
        })
    }
}

/// The types that the first rows show.
pub(super) fn early(csv: &Csv) -> Result<Vec<Option<Kind>>, Error> {
    let (mut votes, mut rows) = (vec![Votes::default(); csv.names.len()], 0);
    csv.walk(|records| {
        votes
            .iter_mut()
            .enumerate()
            .for_each(|(column, votes)| votes.add(records.field(column), 1));
        rows += 1;
        rows < EARLY_ROWS
    })?;
    Ok(votes.iter().map(Votes::kind).collect())
}

/// The types of the columns that are empty in the first rows, from as many rows as that takes.
pub(super) fn late(csv: &Csv) -> Result<Vec<Option<Kind>>, Error> {
    let mut votes = vec![Votes::default(); csv.names.len()];
    let mut open: Vec<usize> =
        (0..votes.len()).filter(|&column| csv.early_kinds[column].is_none()).collect();
    csv.walk(|records| {
        open.retain(|&column| {
            votes[column].add(records.field(column), 1);
            votes[column].rows() < EARLY_ROWS
        });
        !open.is_empty()
    })?;
    Ok(votes.iter().map(Votes::kind).collect())
}
