//! How large each part of a store is.

use std::path::Path;

use arrow_array::RecordBatch;

use crate::Result;
use crate::columns::BatchBuilder;
use crate::storage::index::{self, Family, Index};
use crate::storage::{State, cache, chunks, disk, log};

/// A number of things, and their total size.
struct SizeTotal {
    label: String,
    count: u64,
    bytes: u64,
}

impl SizeTotal {
    fn new(label: String) -> Self {
        Self {
            label,
            count: 0,
            bytes: 0,
        }
    }

    fn add(&mut self, bytes: u64) {
        self.count += 1;
        self.bytes += bytes;
    }

    /// Adds the files under a directory. One that vanishes meanwhile counts as nothing.
    fn add_files(&mut self, dir: &Path) {
        for name in disk::list(dir).unwrap_or_default() {
            let path = dir.join(name);
            match path.metadata() {
                Ok(found) if found.is_dir() => self.add_files(&path),
                Ok(found) => self.add(found.len()),
                Err(_) => {}
            }
        }
    }

    fn add_entries(&mut self, index: &Index, family: Family) -> Result<()> {
        for entry in index.scan_all(family) {
            let (key, value) = entry?;
            self.add((key.len() + value.len()) as u64);
        }
        Ok(())
    }
}

pub(super) fn dump(state: &State) -> Result<RecordBatch> {
    let mut totals = vec![SizeTotal {
        label: "commits".into(),
        count: state.head.commit,
        bytes: state.head.end,
    }];
    totals.push(SizeTotal {
        count: state.files.log.format()?.into(),
        ..SizeTotal::new("format".into())
    });
    for dir in [log::DIR, chunks::DIR, index::DIR, cache::DIR] {
        let mut files = SizeTotal::new(format!("files in {dir}/"));
        files.add_files(&state.files.root.join(dir));
        totals.push(files);
    }
    for family in Family::ALL {
        let mut entries = SizeTotal::new(format!("entries in {}, uncompressed", family.name()));
        entries.add_entries(&state.index, family)?;
        totals.push(entries);
    }
    BatchBuilder::default()
        .texts("part", totals.iter().map(|total| &total.label))
        .numbers("count", totals.iter().map(|total| total.count))
        .numbers("bytes", totals.iter().map(|total| total.bytes))
        .finish()
}
