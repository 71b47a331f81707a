//! Folding a source on all threads, with a result that is always the same.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::{Batch, Column, Error, Kind, Request, Source, Stripes};

/// Threads finish this many segments each before they meet, which bounds the results that can pile
/// up behind a slow one.
const SEGMENTS_PER_MEETING: usize = 64;

/// A source cut into segments of a fixed number of rows.
///
/// The cuts fall at the same rows however the source batches them, and results are merged in row
/// order, so a fold gives the same bits from a file as from memory, on any number of threads.
/// The threads are those of the current rayon pool. A single segment uses none.
#[derive(Clone, Copy)]
pub struct Segments<'a> {
    /// The data.
    pub source: &'a dyn Source,
    /// The columns to read.
    pub requests: &'a [Request],
    /// The number of rows in every segment but the last.
    pub rows: usize,
    /// The rows that will be looked at.
    pub stripes: Stripes,
}

impl Segments<'_> {
    /// Calls `map` on each segment, with the index of its first row, and `merge` on the results in
    /// order. Each thread has its own `scratch`.
    ///
    /// # Errors
    ///
    /// The error at the earliest rows, whether from the source, from `map` or from `merge`.
    pub fn fold<S, T: Send, E: From<Error> + Send>(
        &self,
        scratch: impl Fn() -> S + Sync,
        map: impl Fn(&mut S, &Batch<'_>, usize) -> Result<T, E> + Sync,
        mut merge: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let size = self.rows.max(1);
        let mut own_scratch = None;
        let mut done = 0;
        // Folds the rows that were carried over, if any, and then `count` segments of a batch from
        // row `start` on.
        let mut run =
            |carried: Option<Batch<'_>>, batch: &Batch<'_>, start: usize, count: usize| {
                let first = usize::from(carried.is_some());
                let segment = |scratch: &mut S, index: usize| match &carried {
                    Some(carried) if index == 0 => map(scratch, carried, done * size),
                    _ => {
                        let start = start + (index - first) * size;
                        let rows = size.min(batch.rows() - start);
                        let segment = Batch::new(rows, batch.slice(start, size).collect());
                        map(scratch, &segment, (done + index) * size)
                    }
                };
                if first + count > 0 {
                    let own_scratch = own_scratch.get_or_insert_with(&scratch);
                    in_order(first + count, own_scratch, &scratch, segment, &mut merge)?;
                }
                done += first + count;
                Ok::<_, E>(())
            };

        // Rows left over from one batch wait here for the rest of their segment.
        let (mut carried, mut carried_rows) = (Vec::<Column>::new(), 0);
        let mut unread = self.source.rows();
        let mut take = |batch: &Batch<'_>| -> Result<(), E> {
            unread = unread.map(|unread| unread.saturating_sub(batch.rows()));
            let is_last = unread == Some(0);
            let start = if carried_rows > 0 { (size - carried_rows).min(batch.rows()) } else { 0 };
            if start > 0 {
                append(&mut carried, batch, 0..start);
                carried_rows += start;
            }
            if carried_rows % size > 0 && !is_last {
                return Ok(());
            }
            let left = batch.rows() - start;
            let over = if is_last { 0 } else { left % size };
            let whole = (carried_rows > 0).then(|| as_batch(&carried, carried_rows));
            carried_rows = 0;
            run(whole, batch, start, (left - over).div_ceil(size))?;
            carried.iter_mut().for_each(Column::clear);
            if over > 0 {
                append(&mut carried, batch, batch.rows() - over..batch.rows());
                carried_rows = over;
            }
            Ok(())
        };

        let mut outcome = Ok(());
        let scanned = self.source.scan_stripes(self.requests, self.stripes, &mut |batch| {
            outcome = take(batch);
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        outcome?;
        if carried_rows > 0 {
            run(None, &as_batch(&carried, carried_rows), 0, 1)?;
        }
        Ok(scanned?)
    }
}

fn append(carried: &mut Vec<Column>, batch: &Batch<'_>, rows: std::ops::Range<usize>) {
    carried.resize(batch.columns().len(), Column::Values(Kind::Number, Vec::new()));
    for (column, &view) in carried.iter_mut().zip(batch.columns()) {
        column.append(view.slice(rows.clone()));
    }
}

fn as_batch(columns: &[Column], rows: usize) -> Batch<'_> {
    Batch::new(rows, columns.iter().map(Column::view).collect())
}

/// Results that are ready before their turn.
struct Queue<T, E, M> {
    next: usize,
    waiting: BTreeMap<usize, Result<T, E>>,
    merge: M,
    outcome: Result<(), E>,
}

/// Runs `count` tasks on all threads and merges their results in order. The calling thread works
/// too, and no thread ever waits for its turn.
fn in_order<S, T: Send, E: Send>(
    count: usize,
    own_scratch: &mut S,
    scratch: &(impl Fn() -> S + Sync),
    task: impl Fn(&mut S, usize) -> Result<T, E> + Sync,
    mut merge: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    // Merely asking for the number of threads starts the pool, which a small fit should not pay for.
    let threads = if count == 1 { 1 } else { rayon::current_num_threads().min(count) };
    if threads == 1 {
        return (0..count).try_for_each(|index| merge(task(own_scratch, index)?));
    }

    let mut queue = Mutex::new(Queue { next: 0, waiting: BTreeMap::new(), merge, outcome: Ok(()) });
    for first in (0..count).step_by(threads * SEGMENTS_PER_MEETING) {
        let end = count.min(first + threads * SEGMENTS_PER_MEETING);
        let claimed = AtomicUsize::new(first);
        let work = |scratch: &mut S| loop {
            let index = claimed.fetch_add(1, Ordering::Relaxed);
            if index >= end {
                return;
            }
            let result = task(scratch, index);
            let queue = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
            queue.waiting.insert(index, result);
            while queue.outcome.is_ok()
                && let Some(result) = queue.waiting.remove(&queue.next)
            {
                queue.outcome = result.and_then(&mut queue.merge);
                queue.next += 1;
            }
            if queue.outcome.is_err() {
                return;
            }
        };
        rayon::in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| work(&mut scratch())));
            work(own_scratch);
        });
        std::mem::replace(
            &mut queue.get_mut().unwrap_or_else(PoisonError::into_inner).outcome,
            Ok(()),
        )?;
    }
    Ok(())
}
