//! The rows of a reply, encoded only as fast as the client takes them.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use axum::body::Body;
use futures_util::stream::{self, StreamExt};
use vintagedb::internals::{Narrowing, Scan};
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
}

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

impl Rows {
    /// How many there are, or this many if they are more. It decodes none of their values.
    pub fn count_up_to(&self, most: usize) -> Result<usize> {
        let scan = match self {
            Self::Whole(batch) => return Ok(batch.num_rows().min(most)),
            Self::Scan(scan) => scan,
        };
        let counting = Narrowing {
            columns: Some(Vec::new()),
            limit: Some(most),
            ..Narrowing::default()
        };
        scan.narrowed(&counting)?
            .map(|batch| Ok(batch?.num_rows()))
            .sum()
    }

    /// The body with all rows but the first `skipped`. An error in its first part is returned. A
    /// later one breaks the connection off, which no client takes for a whole reply.
    pub fn into_body(self, skipped: usize, output: &Output, format: Format) -> Result<Body> {
        let (schema, batches): (_, Batches) = match self {
            Self::Whole(batch) => (batch.schema(), Box::new([Ok(batch)].into_iter())),
            Self::Scan(scan) => (scan.schema().clone(), Box::new(scan.batches()?)),
        };
        let bytes = SharedBytes::default();
        let mut parts = Parts {
            encoder: Some(
                output
                    .encoder(schema.clone(), format, bytes.clone())
                    .map_err(failed)?,
            ),
            current: RecordBatch::new_empty(schema),
            batches,
            skipped,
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

fn failed(error: impl ToString) -> Error {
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
    batches: Batches,
    /// What is left of the batch that was taken last.
    current: RecordBatch,
    /// How many rows are yet to be passed over.
    skipped: usize,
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
        while self.current.num_rows() <= self.skipped {
            self.skipped -= self.current.num_rows();
            let Some(next) = self.batches.next().transpose()? else {
                return Ok(None);
            };
            self.current = next;
        }
        let start = std::mem::take(&mut self.skipped);
        let end = self.current.num_rows().min(start + STEP_ROWS);
        let rows = self.current.slice(start, end - start);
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
