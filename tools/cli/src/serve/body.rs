//! The rows of a reply, encoded only as fast as the client takes them.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use axum::body::Body;
use futures_util::stream::{self, StreamExt};
use vintagedb::internals::{BatchStream, DiffScan, Scan};
use vintagedb::{Error, ErrorKind, Result};

use crate::output::{Encoder, Format, Output};

/// A reply is sent in parts of at least this size. One that is smaller is sent whole.
const PART_BYTES: usize = 1 << 20;
/// Rows are encoded this many at a time, which keeps a part near that size.
const STEP_ROWS: usize = 4096;

/// What a route answers with.
pub enum Rows {
    Whole(RecordBatch),
    Scan(Scan),
    Diff(Box<DiffScan>),
}

impl Rows {
    /// It counts no further than it has to.
    pub fn are_more_than(&self, most: usize) -> Result<bool> {
        let enough = most.saturating_add(1);
        let count = match self {
            Self::Whole(batch) => batch.num_rows(),
            Self::Scan(scan) => scan.count_up_to(enough)?,
            Self::Diff(diff) => diff.count_up_to(enough)?,
        };
        Ok(count > most)
    }

    fn schema(&self) -> SchemaRef {
        match self {
            Self::Whole(batch) => batch.schema(),
            Self::Scan(scan) => scan.schema().clone(),
            Self::Diff(diff) => diff.schema(),
        }
    }

    fn into_batches(self, tail: Option<usize>) -> Result<BatchStream> {
        Ok(match (self, tail) {
            (Self::Whole(batch), _) => {
                let rows = batch.num_rows().min(tail.unwrap_or(usize::MAX));
                Box::new([Ok(batch.slice(batch.num_rows() - rows, rows))].into_iter())
            }
            (Self::Scan(scan), Some(rows)) => Box::new(scan.tail(rows)?),
            (Self::Scan(scan), None) => Box::new(scan.trickle()?),
            (Self::Diff(diff), _) => diff.into_tail(tail)?,
        })
    }

    /// The body with all the rows, or the last so many. An error in its first part is returned. A
    /// later one breaks the connection off, which no client takes for a whole reply.
    pub fn into_body(self, tail: Option<usize>, output: &Output, format: Format) -> Result<Body> {
        let schema = self.schema();
        let bytes = SharedBytes::default();
        let mut parts = Parts {
            encoder: Some(
                output
                    .encoder(schema.clone(), format, bytes.clone())
                    .map_err(failed)?,
            ),
            current: RecordBatch::new_empty(schema),
            batches: self.into_batches(tail)?,
            bytes,
        };
        let first = parts.next_part()?;
        if parts.encoder.is_none() {
            return Ok(first.into());
        }
        let rest = stream::try_unfold(parts, Parts::next_part_elsewhere);
        Ok(Body::from_stream(stream::iter([Ok(first)]).chain(rest)))
    }
}

pub fn failed(error: impl ToString) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}

/// What an encoder has written, and is yet to be sent.
#[derive(Clone, Default)]
struct SharedBytes(Arc<Mutex<Vec<u8>>>);

impl SharedBytes {
    fn with<T>(&self, call: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        call(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Write for SharedBytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with(|held| held.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Parts {
    batches: BatchStream,
    /// What is left of the batch that was taken last.
    current: RecordBatch,
    /// `None` once it has finished.
    encoder: Option<Box<dyn Encoder>>,
    bytes: SharedBytes,
}

impl Parts {
    fn next_part(&mut self) -> Result<Vec<u8>> {
        while self.bytes.with(|held| held.len()) < PART_BYTES
            && let Some(mut encoder) = self.encoder.take()
        {
            match self.next_rows()? {
                Some(rows) => {
                    encoder.add(&rows).map_err(failed)?;
                    self.encoder = Some(encoder);
                }
                None => encoder.finish().map_err(failed)?,
            }
        }
        Ok(self.bytes.with(std::mem::take))
    }

    fn next_rows(&mut self) -> Result<Option<RecordBatch>> {
        while self.current.num_rows() == 0 {
            let Some(next) = self.batches.next().transpose()? else {
                return Ok(None);
            };
            self.current = next;
        }
        let end = self.current.num_rows().min(STEP_ROWS);
        let rows = self.current.slice(0, end);
        self.current = self.current.slice(end, self.current.num_rows() - end);
        Ok(Some(rows))
    }

    /// Takes a thread for one part alone, so that a slow client holds none.
    async fn next_part_elsewhere(mut self) -> Result<Option<(Vec<u8>, Self)>> {
        if self.encoder.is_none() {
            return Ok(None);
        }
        let next = move || Ok(Some((self.next_part()?, self)));
        tokio::task::spawn_blocking(next).await.map_err(failed)?
    }
}
