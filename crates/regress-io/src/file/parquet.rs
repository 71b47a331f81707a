//! Parquet files as a source of rows.

use std::io::{BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use rayon::prelude::*;
use regress_data::{Column, Error, Kind, Reading, Request, Source, Stripes, Visitor};
use regress_formula::quoted;

use super::input::Cursor;
use super::{Cache, Input, MOST_COLUMNS, PAGE_VALUES, Page, ReadOptions};
use crate::cell::Votes;

pub(super) struct Parquet {
    input: Input,
    metadata: ArrowReaderMetadata,
    names: Vec<String>,
    rows: usize,
    cache: Cache,
}

impl Length for Input {
    fn len(&self) -> u64 {
        self.length()
    }
}

impl ChunkReader for Input {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(self.reader(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<bytes::Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.length() {
            return Err(ParquetError::EOF("a part of it lies beyond its end".to_owned()));
        }
        let mut bytes = vec![0; length];
        self.reader(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// Calls the decoder, which panics on some damaged files.
fn decoding<T, E: ToString>(
    input: &Input,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, Error> {
    match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(decoded) => decoded.map_err(|cause| damaged(input, &cause.to_string())),
        Err(_) => Err(damaged(input, "its contents are inconsistent")),
    }
}

fn damaged(input: &Input, reason: &str) -> Error {
    input.malformed(None, format!("the Parquet file cannot be read: {reason}"), "export it again")
}

impl Parquet {
    pub(super) fn new(input: Input, options: &ReadOptions) -> Result<Self, Error> {
        let metadata = decoding(&input, || ArrowReaderMetadata::load(&input, Default::default()))?;
        let fields = metadata.schema().fields();
        if fields.len() > MOST_COLUMNS {
            return Err(input.too_wide(None));
        }
        // pandas saves its row names under this name.
        let names = fields.iter().map(|field| match &**field.name() {
            "__index_level_0__" if field.data_type().is_temporal() => "index".to_owned(),
            "__index_level_0__" => String::new(),
            name => name.to_owned(),
        });
        let names = names.collect();
        let rows = metadata.metadata().file_metadata().num_rows().try_into();
        let rows = rows.map_err(|_| damaged(&input, "its count of rows is negative"))?;
        Ok(Self { input, metadata, names, rows, cache: Cache::new(options) })
    }

    fn reader(&self, column: usize, rows: usize) -> Result<ParquetRecordBatchReader, Error> {
        self.kind(column)?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
            self.input.clone(),
            self.metadata.clone(),
        );
        let only = ProjectionMask::roots(self.metadata.parquet_schema(), [column]);
        decoding(&self.input, || builder.with_projection(only).with_batch_size(rows).build())
    }

    /// The next rows of one column, which must have that many.
    fn next(
        &self,
        reader: &mut ParquetRecordBatchReader,
        request: &Request,
        rows: usize,
    ) -> Result<Column, Error> {
        let batch = decoding(&self.input, || reader.next().transpose())?
            .filter(|batch| batch.num_rows() == rows && batch.num_columns() == 1)
            .ok_or_else(|| damaged(&self.input, "its columns differ in length"))?;
        Column::of_arrow(
            self.metadata.schema().field(request.column),
            batch.column(0),
            request.reading,
        )
    }
}

impl Source for Parquet {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn kind(&self, column: usize) -> Result<Kind, Error> {
        Kind::of_arrow(
            self.metadata.schema().fields().get(column).ok_or(Error::NoSuchColumn { column })?,
        )
    }

    /// The count in the file's footer is not to be trusted with an allocation.
    fn rows(&self) -> Option<usize> {
        None
    }

    fn scan(&self, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
        self.scan_stripes(requests, Stripes::ALL, visit)
    }

    fn scan_stripes(
        &self,
        requests: &[Request],
        stripes: Stripes,
        visit: Visitor<'_>,
    ) -> Result<(), Error> {
        if let Some(replayed) = self.cache.replay(requests, stripes, visit) {
            return replayed.map_err(|cause| self.input.failed(cause));
        }
        let page_rows = PAGE_VALUES.div_ceil(requests.len().max(1));
        let readers = requests.iter().map(|request| self.reader(request.column, page_rows));
        let mut readers = readers.collect::<Result<Vec<_>, _>>()?;
        let (mut kept, mut votes) =
            (self.cache.start(requests), vec![Votes::default(); requests.len()]);
        for done in (0..self.rows).step_by(page_rows) {
            let rows = page_rows.min(self.rows - done);
            let columns = readers.par_iter_mut().zip(requests).zip(&mut votes).map(
                |((reader, request), votes)| {
                    let column = self.next(reader, request, rows)?;
                    if request.reading == Reading::Inferred {
                        votes.add_labels(column.view());
                    }
                    Ok(column)
                },
            );
            let page = Arc::new(Page { rows, columns: columns.collect::<Result<_, Error>>()? });
            self.input.tell(
                (self.input.length() as f64 * (done + rows) as f64 / self.rows as f64) as u64,
            );
            if visit(&page.batch()).is_break() {
                return Ok(());
            }
            kept.push(&page);
        }
        self.input.check_unchanged()?;
        for (request, votes) in requests.iter().zip(votes) {
            if votes.rows() > 0 && votes.kind().is_quantity() {
                let (name, kind) = (&self.names[request.column], votes.kind().name());
                let help = format!(
                    "save them as {kind}s, or write factor({}) if they are categories",
                    quoted(name)
                );
                return Err(self.input.malformed(
                    None,
                    format!("column `{name}` holds {kind}s as text"),
                    help,
                ));
            }
        }
        self.cache.keep(kept);
        Ok(())
    }
}
