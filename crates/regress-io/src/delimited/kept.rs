//! Parsed columns, kept so that a fit of many passes parses its text only once or twice.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

use regress_data::{Batch, Request, View, Visitor};

use super::parse::Parsed;

/// Parsed columns up to this size stay in memory.
const MOST_BYTES: usize = 64 << 20;

/// The batches of one pass.
#[derive(Debug)]
pub(super) struct Kept {
    pub(super) requests: Vec<Request>,
    store: Store,
}

#[derive(Debug)]
enum Store {
    Memory {
        chunks: Vec<Parsed>,
        bytes: usize,
    },
    /// A file with no name, so it is gone when the program ends, however that happens.
    Disk {
        file: Mutex<File>,
        chunks: Vec<Spilled>,
    },
    /// Too large for memory. A single pass should not pay for the disk, so the next one goes there.
    Nothing,
}

#[derive(Debug)]
struct Spilled {
    rows: usize,
    /// For each column of labels, its names.
    names: Vec<Option<Vec<String>>>,
}

impl Kept {
    /// An empty store for a pass: on disk if an earlier pass of the same columns overflowed memory.
    pub(super) fn new(requests: &[Request], overflowed: bool) -> Self {
        let store = match overflowed.then(tempfile::tempfile) {
            None => Store::Memory { chunks: Vec::new(), bytes: 0 },
            Some(Ok(file)) => Store::Disk { file: Mutex::new(file), chunks: Vec::new() },
            Some(Err(_)) => Store::Nothing,
        };
        Self { requests: requests.to_vec(), store }
    }

    /// Keeps the next batch. Without room for it, nothing is kept, and passes parse the text again.
    pub(super) fn push(&mut self, parsed: Parsed) {
        let has_room = match &mut self.store {
            Store::Memory { chunks, bytes } => {
                *bytes += parsed.rows * parsed.columns.len() * size_of::<f64>();
                chunks.push(parsed);
                *bytes <= MOST_BYTES
            }
            Store::Disk { file, chunks } => {
                spill(file.get_mut().unwrap_or_else(PoisonError::into_inner), &parsed)
                    .map(|spilled| chunks.push(spilled))
                    .is_ok()
            }
            Store::Nothing => false,
        };
        if !has_room {
            self.store = Store::Nothing;
        }
    }

    /// Hands over the batches again, unless they were not kept.
    pub(super) fn replay(&self, visit: Visitor<'_>) -> Option<io::Result<()>> {
        match &self.store {
            Store::Memory { chunks, .. } => {
                let _ = chunks.iter().try_for_each(|parsed| visit(&parsed.batch()));
                Some(Ok(()))
            }
            Store::Disk { file, chunks } => Some(read_back(file, chunks, visit)),
            Store::Nothing => None,
        }
    }
}

/// Writes each column, with codes padded to whole doubles.
fn spill(file: &mut File, parsed: &Parsed) -> io::Result<Spilled> {
    let mut names = Vec::with_capacity(parsed.columns.len());
    for view in parsed.batch().columns() {
        names.push(if let View::Labels { codes, names } = view {
            file.write_all(bytemuck::cast_slice(codes))?;
            file.write_all(&[0; size_of::<u32>()][..size_of_val(*codes) % size_of::<f64>()])?;
            Some(names.to_vec())
        } else {
            file.write_all(bytemuck::cast_slice(&view.numbers().unwrap_or_default()))?;
            None
        });
    }
    Ok(Spilled { rows: parsed.rows, names })
}

fn read_back(file: &Mutex<File>, chunks: &[Spilled], visit: Visitor<'_>) -> io::Result<()> {
    let (mut buffer, mut position) = (Vec::<f64>::new(), 0);
    for Spilled { rows, names } in chunks {
        let length = |names: &Option<_>| if names.is_some() { rows.div_ceil(2) } else { *rows };
        buffer.resize(names.iter().map(length).sum(), 0.0);
        {
            let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(position))?;
            file.read_exact(bytemuck::cast_slice_mut(&mut buffer))?;
        }
        position += size_of_val(&buffer[..]) as u64;

        let mut rest = &buffer[..];
        let views = names.iter().map(|names| {
            let values;
            (values, rest) = rest.split_at(length(names));
            names.as_ref().map_or(View::Numbers(values), |names| View::Labels {
                codes: &bytemuck::cast_slice(values)[..*rows],
                names,
            })
        });
        if visit(&Batch::new(*rows, views.collect())) == ControlFlow::Break(()) {
            break;
        }
    }
    Ok(())
}
