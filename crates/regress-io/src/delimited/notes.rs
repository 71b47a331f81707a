//! Telling what was skipped and interpreted.

use std::collections::{BTreeMap, BTreeSet};

use regress_data::{Kind, Note};

use super::body::Body;
use super::{Csv, lock};

pub(super) fn fact(message: String) -> Note {
    Note { message, is_doubt: false }
}

pub(super) fn doubt(message: String) -> Note {
    Note { message, is_doubt: true }
}

/// Why a line among or below the rows is not one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Skipped {
    Header,
    Comment,
    Total,
    Footer,
    Empty,
}

/// What a cell that is not a plain number or label was taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Taken {
    Number,
    Date,
    Time,
    Missing,
    Category,
    Unreadable,
}

impl Taken {
    pub(super) fn value_of(kind: Kind) -> Self {
        match kind {
            Kind::Date => Self::Date,
            Kind::Time => Self::Time,
            _ => Self::Number,
        }
    }
}

/// What the reading of some rows has to report.
#[derive(Debug, Default)]
pub(super) struct Remarks {
    /// How many lines, and the number and text of the first.
    skipped: BTreeMap<Skipped, (usize, (usize, String))>,
    /// The first example from each column.
    taken: BTreeMap<(Taken, usize), String>,
    /// The columns that were read as numbers.
    pub(super) numeric: BTreeSet<usize>,
    /// For each chunk, the row after its last, and that row's line if each row is on the next line.
    chunks: Vec<(usize, Option<usize>)>,
}

impl Remarks {
    pub(super) fn skip(&mut self, reason: Skipped, first: impl FnOnce() -> (usize, String)) {
        self.skipped.entry(reason).or_insert_with(|| (0, first())).0 += 1;
    }

    pub(super) fn take(&mut self, how: Taken, column: usize, example: impl FnOnce() -> String) {
        self.taken.entry((how, column)).or_insert_with(example);
    }

    /// Notes where the rows of a chunk are.
    pub(super) fn place(&mut self, body: &Body<'_>) {
        let (rows, first) = (body.grid.rows.len(), body.chunk.first_line);
        let is_even =
            body.grid.rows.last().is_some_and(|&last| body.line(last) + 1 == first + rows);
        self.chunks.push((rows, is_even.then_some(first + rows)));
    }

    /// The line of a row, if a pass has shown it.
    pub(super) fn line(&self, index: usize) -> Option<usize> {
        let &(end, line) =
            self.chunks.get(self.chunks.partition_point(|&(end, _)| end <= index))?;
        Some(line? - (end - index))
    }

    /// Adds the remarks on later rows of the same pass.
    pub(super) fn append(&mut self, later: Self) {
        for (reason, (count, first)) in later.skipped {
            self.skipped.entry(reason).or_insert((0, first)).0 += count;
        }
        for (key, example) in later.taken {
            self.taken.entry(key).or_insert(example);
        }
        self.numeric.extend(later.numeric);
        let rows = self.chunks.last().map_or(0, |&(end, _)| end);
        self.chunks.extend(later.chunks.into_iter().map(|(end, line)| (rows + end, line)));
    }

    /// Adds the remarks of another pass, which skipped the same lines.
    pub(super) fn renew(&mut self, pass: Self) {
        self.skipped.clear();
        self.chunks.clear();
        self.append(pass);
    }
}

pub(super) fn all(csv: &Csv) -> Vec<Note> {
    /// The columns that one note gives an example from.
    const SHOWN: usize = 3;
    let (remarks, names) = (lock(&csv.remarks), &csv.layout.names);
    let mut notes = csv.layout.notes.clone();
    let encoding = csv.text.detected.get().filter(|&&encoding| encoding != encoding_rs::UTF_8);
    notes.extend(encoding.map(|encoding| {
        fact(format!("The text was read as {}. --encoding sets another.", encoding.name()))
    }));

    for (reason, (count, (line, text))) in &remarks.skipped {
        let what = match reason {
            Skipped::Header => "the header again",
            Skipped::Comment => "a comment",
            Skipped::Total => "a total or summary of the rows",
            Skipped::Footer => "a note below the rows",
            Skipped::Empty => "empty, below the rows",
        };
        let more = if *count > 1 { format!(", as were {} more", count - 1) } else { String::new() };
        let text = if text.is_empty() { String::new() } else { format!(" ({text:?})") };
        notes.push(fact(format!("Line {line}{text} is {what}, and was skipped{more}.")));
    }

    let leads = [
        (Taken::Number, "Numbers were read so"),
        (Taken::Date, "Dates count in days since 1970-01-01, and were read so"),
        (Taken::Time, "Times count in hours since midnight, and were read so"),
        (Taken::Missing, "These were read as missing"),
    ];
    let of = |how| {
        remarks
            .taken
            .range((how, 0)..=(how, usize::MAX))
            .map(|(&(_, column), example)| (column, example))
    };
    for (how, lead) in leads {
        let examples: Vec<_> = of(how)
            .take(SHOWN)
            .map(|(column, example)| format!("{example} in `{}`", names[column]))
            .collect();
        let more = match of(how).count() - examples.len() {
            0 => String::new(),
            1 => ", and likewise in 1 more column".to_owned(),
            more => format!(", and likewise in {more} more columns"),
        };
        notes.extend(
            (!examples.is_empty()).then(|| fact(format!("{lead}: {}{more}.", examples.join(", ")))),
        );
    }
    notes.extend(
        of(Taken::Unreadable)
            .map(|(_, error)| doubt(error.replace("\n  help: ", "; ").replace("\n  ", ": "))),
    );

    notes.extend(of(Taken::Category).map(|(column, mark)| {
        doubt(format!("{mark} is a category of `{}`; if it stands for a missing value, write --missing {mark}", names[column]))
    }));

    let survey = lock(&csv.survey);
    notes.extend(
        remarks.numeric.iter().filter_map(|&column| survey.mixture(names, column)).map(doubt),
    );
    let total = survey.total().filter(|&line| csv.options.last_line != Some(line));
    notes.extend(total.map(|line| {
        doubt(format!(
            "line {line} is labelled as a total, but is among the rows, and counts as one of them"
        ))
    }));
    notes
}
