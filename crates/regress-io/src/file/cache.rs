//! Parsed columns, kept so that a fit of many passes parses each only once.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use positioned_io::ReadAt;
use rayon::prelude::*;
use regress_data::{Batch, Column, Request, Stripes, View, Visitor};

use super::ReadOptions;

/// Parsed columns up to this size stay in memory.
const MEMORY: usize = 64 << 20;

/// The cells in a page: several segments of a fit, so that its threads all have work.
pub(crate) const PAGE_VALUES: usize = 1 << 21;

/// How many passes over different columns are kept.
const MOST_KEPT: usize = 4;

/// Consecutive rows of the requested columns.
#[derive(Debug, Default)]
pub(crate) struct Page {
    pub(crate) rows: usize,
    pub(crate) columns: Vec<Column>,
}

impl Page {
    pub(crate) fn batch(&self) -> Batch<'_> {
        Batch::new(self.rows, self.columns.iter().map(Column::view).collect())
    }

    fn bytes(&self) -> usize {
        /// A name is held twice, in a list and in an index.
        const PER_NAME: usize = 64;
        let bytes = |column: &Column| match column.view() {
            View::Labels { codes, names } => {
                size_of_val(codes)
                    + names.iter().map(|name| 2 * name.len() + PER_NAME).sum::<usize>()
            }
            _ => self.rows * size_of::<f64>(),
        };
        self.columns.iter().map(bytes).sum()
    }
}

/// The passes over a file that were read to their end.
#[derive(Debug)]
pub(crate) struct Cache {
    memory: usize,
    passes: Mutex<Vec<Arc<Kept>>>,
}

impl Cache {
    pub(crate) fn new(options: &ReadOptions) -> Self {
        Self { memory: options.memory.unwrap_or(MEMORY), passes: Mutex::default() }
    }

    fn passes(&self) -> impl std::ops::DerefMut<Target = Vec<Arc<Kept>>> {
        self.passes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Hands over the rows again, if some pass had all these columns.
    pub(crate) fn replay(
        &self,
        requests: &[Request],
        stripes: Stripes,
        visit: Visitor<'_>,
    ) -> Option<io::Result<()>> {
        let (kept, places) = self.passes().iter().find_map(|kept| {
            let place = |request: &Request| {
                kept.places.get(&request.column).filter(|(_, own)| own == request)
            };
            let places: Option<Vec<_>> =
                requests.iter().map(|request| Some(place(request)?.0)).collect();
            Some((kept.clone(), places?))
        })?;
        Some(kept.replay(&places, stripes, visit))
    }

    /// An empty store for a new pass, with the memory that the others have left.
    pub(crate) fn start(&self, requests: &[Request]) -> Kept {
        let used: usize = self.passes().iter().map(|kept| kept.bytes).sum();
        Kept {
            places: requests
                .iter()
                .enumerate()
                .map(|(place, &request)| (request.column, (place, request)))
                .collect(),
            room: self.memory.saturating_sub(used),
            ..Kept::default()
        }
    }

    pub(crate) fn keep(&self, kept: Kept) {
        let mut passes = self.passes();
        if !kept.is_lost {
            passes.insert(0, Arc::new(kept));
            passes.truncate(MOST_KEPT);
        }
    }
}

/// The pages of one pass: the first in memory, and the rest on disk.
#[derive(Debug, Default)]
pub(crate) struct Kept {
    /// For each column of the file, its place in a page and how it was read.
    places: foldhash::HashMap<usize, (usize, Request)>,
    room: usize,
    bytes: usize,
    pages: Vec<Arc<Page>>,
    /// A file with no name, so it is private, and gone when the program ends, however that happens.
    file: Option<File>,
    length: u64,
    spilled: Vec<(usize, Vec<Extent>)>,
    /// Whether the disk had no room, so that later passes must parse the text again.
    is_lost: bool,
}

/// Where a column of a page is on disk. Codes are followed by their names.
#[derive(Debug)]
struct Extent {
    start: u64,
    /// The length of the names, for a column of labels.
    names: Option<usize>,
}

impl Kept {
    pub(crate) fn push(&mut self, page: &Arc<Page>) {
        if self.is_lost {
            return;
        }
        if self.spilled.is_empty() && self.bytes + page.bytes() <= self.room {
            self.bytes += page.bytes();
            self.pages.push(page.clone());
        } else if self.spill(page).is_err() {
            *self = Self { is_lost: true, ..Self::default() };
        }
    }

    fn spill(&mut self, page: &Page) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let mut extents = Vec::with_capacity(page.columns.len());
        for column in &page.columns {
            let (values, names): (&[u8], _) = match column.view() {
                View::Labels { codes, names } => {
                    (bytemuck::cast_slice(codes), Some(serde_json::to_vec(names)?))
                }
                View::Numbers(values) => (bytemuck::cast_slice(values), None),
                View::Strided { .. } => return Err(io::ErrorKind::Unsupported.into()),
            };
            extents.push(Extent { start: self.length, names: names.as_ref().map(Vec::len) });
            for bytes in [values, &names.unwrap_or_default()] {
                file.write_all(bytes)?;
                self.length += bytes.len() as u64;
            }
        }
        self.spilled.push((page.rows, extents));
        Ok(())
    }

    fn replay(&self, places: &[usize], stripes: Stripes, visit: Visitor<'_>) -> io::Result<()> {
        for page in &self.pages {
            let views = places.iter().map(|&place| page.columns[place].view());
            if visit(&Batch::new(page.rows, views.collect())).is_break() {
                return Ok(());
            }
        }
        let Some(file) = &self.file else { return Ok(()) };
        let mut buffers: Vec<_> = places.iter().map(|_| Buffer::default()).collect();
        let mut start = self.pages.iter().map(|page| page.rows).sum();
        for (rows, extents) in &self.spilled {
            let wanted: Vec<_> = stripes.within(start..start + rows).collect();
            start += rows;
            let columns = buffers.par_iter_mut().zip(places);
            let views =
                columns.map(|(buffer, &place)| buffer.read(file, &extents[place], *rows, &wanted));
            if visit(&Batch::new(*rows, views.collect::<io::Result<_>>()?)).is_break() {
                break;
            }
        }
        Ok(())
    }
}

/// Room for one column of a page.
#[derive(Default)]
struct Buffer {
    values: Vec<f64>,
    names: Vec<String>,
}

impl Buffer {
    fn read(
        &mut self,
        file: &File,
        extent: &Extent,
        rows: usize,
        wanted: &[Range<usize>],
    ) -> io::Result<View<'_>> {
        self.values.resize(rows.max(self.values.len()), 0.0);
        let size = if extent.names.is_some() { size_of::<u32>() } else { size_of::<f64>() };
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.values);
        for Range { start, end } in wanted {
            file.read_exact_at(
                extent.start + (size * start) as u64,
                &mut bytes[size * start..size * end],
            )?;
        }
        let Some(length) = extent.names else { return Ok(View::Numbers(&self.values[..rows])) };
        let mut names = vec![0; length];
        file.read_exact_at(extent.start + (size * rows) as u64, &mut names)?;
        self.names = serde_json::from_slice(&names)?;
        Ok(View::Labels { codes: &bytemuck::cast_slice(&self.values)[..rows], names: &self.names })
    }
}
