//! Deciding a column's type from its cells.

use regress_data::{Kind, View};
use xxhash_rust::xxh3::xxh3_64;

use super::Class;

/// Enough distinct values to compare two counts by.
const MOST_DISTINCT: usize = 64;

/// More distinct measurements than this are not the doses of a trial.
const MOST_DOSES: usize = 10;

/// The cells of each class that a column has.
#[derive(Clone, Debug, Default)]
pub(crate) struct Votes {
    counts: [Count; Class::Word as usize + 1],
}

#[derive(Clone, Debug, Default)]
struct Count {
    rows: usize,
    hashes: Vec<u32>,
}

impl Votes {
    pub(crate) fn add(&mut self, class: Class, text: &[u8], rows: usize) {
        let count = &mut self.counts[class as usize];
        if class != Class::Missing && rows > 0 {
            count.rows += rows;
            if count.hashes.len() < MOST_DISTINCT
                && let hash = xxh3_64(text) as u32
                && !count.hashes.contains(&hash)
            {
                count.hashes.push(hash);
            }
        }
    }

    /// Adds the rows of a column of labels.
    pub(crate) fn add_labels(&mut self, view: View<'_>) {
        if let View::Labels { codes, names } = view {
            let mut counts = vec![0; names.len() + 1];
            codes.iter().for_each(|&code| counts[names.len().min(code as usize)] += 1);
            for (name, rows) in names.iter().map(String::as_bytes).zip(counts) {
                self.add(Class::of(name), name, rows);
            }
        }
    }

    /// How many cells are not missing.
    pub(crate) fn rows(&self) -> usize {
        self.counts.iter().map(|count| count.rows).sum()
    }

    /// The cells and the distinct values of some classes.
    fn total(&self, classes: &[Class]) -> (usize, usize) {
        let counts = classes.iter().map(|&class| &self.counts[class as usize]);
        counts
            .fold((0, 0), |(rows, values), count| (rows + count.rows, values + count.hashes.len()))
    }

    /// A column holds numbers, dates or times if half of its cells do, or most of its distinct
    /// values: measurements beside many a "pending". It is then the text that gets the error.
    pub(crate) fn kind(&self) -> Kind {
        use Class::{Boolean, Date, Measurement, Number, Numberlike, Time, Word};
        let (all, (numbers, _), (booleans, _)) =
            (self.rows(), self.total(&[Number]), self.total(&[Boolean]));
        if booleans > numbers && booleans + numbers == all {
            return Kind::Boolean;
        }
        let mut numeric = vec![Number];
        // Among ranges such as 25-29, the ends <25 and >35 are labels too.
        if numbers > 0
            || self.total(&[Word, Boolean, Measurement]).0 == 0
            || self.total(&[Numberlike]).1 > 2
        {
            numeric.push(Numberlike);
        }
        if self.total(&[Measurement]).1 > MOST_DOSES {
            numeric.push(Measurement);
        }
        let kinds = [
            (Kind::Time, self.total(&[Time])),
            (Kind::Date, self.total(&[Date])),
            (Kind::Number, self.total(&numeric)),
        ];
        let (kind, (rows, values)) =
            kinds.into_iter().max_by_key(|(_, total)| *total).unwrap_or(kinds[2]);
        let other_values =
            self.counts.iter().map(|count| count.hashes.len()).sum::<usize>() - values;
        if 2 * rows > all || 2 * numbers >= all || values > 2 * other_values {
            kind
        } else {
            Kind::Label
        }
    }
}
