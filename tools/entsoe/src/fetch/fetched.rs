//! The result of a fetch, and its form in the result cache.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use vintagedb::Result;

/// The key, in a cached frame's metadata, of the notices of its fetch. Each is a line.
const NOTICES: &str = "notices";

pub struct Fetched {
    /// A row for each hour: `valid_time` and the four inputs.
    pub inputs: RecordBatch,
    pub is_cache_hit: bool,
    /// Hours whose inputs were all held before the fetch.
    pub hours_held: usize,
    pub requests: usize,
    /// Hourly values that were new or revised.
    pub values_stored: u64,
    /// What the user has to be told: the hours that were passed over for their currency or unit.
    pub notices: Vec<String>,
}

impl Fetched {
    pub(super) fn to_cached(&self) -> Result<Vec<u8>> {
        let mut schema = self.inputs.schema_ref().as_ref().clone();
        schema
            .metadata
            .insert(NOTICES.to_owned(), self.notices.join("\n"));
        let mut writer = StreamWriter::try_new(Vec::new(), &schema)?;
        writer.write(&self.inputs)?;
        Ok(writer.into_inner()?)
    }

    /// `None` for bytes that cannot be read, which count as a miss.
    pub(super) fn from_cached(bytes: &[u8]) -> Option<Self> {
        let mut reader = StreamReader::try_new(bytes, None).ok()?;
        let cached = reader.next()?.ok()?;
        let mut schema = cached.schema_ref().as_ref().clone();
        let notices = schema.metadata.remove(NOTICES).unwrap_or_default();
        let inputs = RecordBatch::try_new(Arc::new(schema), cached.columns().to_vec()).ok()?;
        Some(Self {
            hours_held: rows_without_nulls(&inputs),
            inputs,
            is_cache_hit: true,
            requests: 0,
            values_stored: 0,
            notices: notices.lines().map(Into::into).collect(),
        })
    }
}

fn rows_without_nulls(frame: &RecordBatch) -> usize {
    let is_full = |row: &usize| frame.columns().iter().all(|column| column.is_valid(*row));
    (0..frame.num_rows()).filter(is_full).count()
}
