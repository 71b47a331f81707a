//! One pass over a file: reading, parsing and visiting, all at once.

use std::ops::ControlFlow;
use std::sync::{Arc, PoisonError};

use regress_data::{Error, Kind, Reading, Request, Source, View, Visitor};

use super::chunks::{Chunk, Chunks};
use super::kept::Kept;
use super::parse::{Parsed, Wanted, parse, stray_text};
use super::types::Votes;
use super::{Csv, cell};

/// The most chunks in one stage of the pipeline, which bounds memory on machines with many cores.
const MOST_CHUNKS: usize = 16;

pub(super) fn scan(csv: &Csv, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
    let slot = || csv.kept.lock().unwrap_or_else(PoisonError::into_inner);
    let earlier = slot().clone().filter(|kept| kept.requests == requests);
    if let Some(replayed) = earlier.as_ref().and_then(|kept| kept.replay(visit)) {
        return replayed.map_err(|cause| csv.input.failed(cause));
    }
    *slot() = None;

    let want = |&Request { column, reading }: &Request| {
        let inferred = csv.kind(column)?;
        Ok(Wanted {
            column,
            kind: if let Reading::As(kind) = reading { kind } else { inferred },
            is_numeric: inferred == Kind::Number,
        })
    };
    let wanted = requests.iter().map(want).collect::<Result<Vec<_>, Error>>()?;
    let mut votes = vec![Votes::default(); requests.len()];
    let (mut kept, mut rows) = (Kept::new(requests, earlier.is_some()), 0);

    let flow = pipeline(csv, &wanted, |parsed| {
        let parsed = parsed.map_err(|error| after_rows(error, rows))?;
        rows += parsed.rows;
        let inferred = parsed
            .columns
            .iter()
            .zip(requests)
            .zip(&mut votes)
            .filter(|((_, request), _)| request.reading == Reading::Inferred);
        inferred.for_each(|((column, _), votes)| count_labels(column.view(), votes));
        let flow = visit(&parsed.batch());
        kept.push(parsed);
        Ok(flow)
    })?;
    csv.input.check_unchanged()?;
    if flow.is_continue() {
        if let Some((request, _)) =
            requests.iter().zip(&votes).find(|(_, votes)| votes.kind() == Some(Kind::Number))
        {
            return Err(first_word(csv, request.column));
        }
        *slot() = Some(Arc::new(kept));
    }
    Ok(())
}

/// While the pool parses some chunks, this thread consumes the ones before and reads the ones after.
fn pipeline(
    csv: &Csv,
    wanted: &[Wanted],
    mut consume: impl FnMut(Result<Parsed, Error>) -> Result<ControlFlow<()>, Error>,
) -> Result<ControlFlow<()>, Error> {
    let mut consume_all = |parsed: Vec<Option<Result<Parsed, Error>>>| {
        let mut flows = parsed.into_iter().flatten().map(&mut consume);
        flows
            .find(|flow| !matches!(flow, Ok(ControlFlow::Continue(()))))
            .unwrap_or(Ok(ControlFlow::Continue(())))
    };
    let mut chunks = csv.chunks();
    let mut texts = read(&mut chunks, 2)?;
    if let [only] = &texts[..] {
        return consume(parse(csv, only, wanted));
    }

    let mut parsed = Vec::new();
    while !texts.is_empty() {
        let mut slots: Vec<_> = texts.iter().map(|_| None).collect();
        let (flow, later) = rayon::in_place_scope(|scope| {
            for (slot, text) in slots.iter_mut().zip(texts) {
                scope.spawn(move |_| *slot = Some(parse(csv, &text, wanted)));
            }
            (
                consume_all(parsed),
                read(&mut chunks, (4 * rayon::current_num_threads()).min(MOST_CHUNKS)),
            )
        });
        if flow?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
        (parsed, texts) = (slots, later?);
    }
    consume_all(parsed)
}

fn read(chunks: &mut Chunks<'_>, count: usize) -> Result<Vec<Chunk>, Error> {
    std::iter::from_fn(|| chunks.next().transpose()).take(count).collect()
}

/// Counts an error's row from the start of the file.
fn after_rows(mut error: Error, rows: usize) -> Error {
    if let Error::StrayText { place, .. } = &mut error {
        place.row += rows;
    }
    error
}

/// A column that starts with text may still be mostly numbers, which only the whole of it shows.
fn count_labels(view: View<'_>, votes: &mut Votes) {
    if let View::Labels { codes, names } = view {
        let mut counts = vec![0; names.len() + 1];
        codes.iter().for_each(|&code| counts[names.len().min(code as usize)] += 1);
        names.iter().zip(counts).for_each(|(name, rows)| votes.add(name.as_bytes(), rows));
    }
}

/// The error for the first cell of a column that is not a number.
fn first_word(csv: &Csv, column: usize) -> Error {
    let (mut index, mut text) = (0, Vec::new());
    let walked = csv.walk(|records| {
        records.field(column).clone_into(&mut text);
        let is_number = cell::number(&text).is_some();
        index += usize::from(is_number);
        is_number
    });
    walked.err().unwrap_or_else(|| stray_text(csv, column, Kind::Number, &text, csv.locate(index)))
}
