//! How large each part of a store is.

use std::path::Path;

use arrow_array::RecordBatch;

use crate::index::Table;
use crate::view::View;
use crate::{Result, columns, disk};

/// The number and total size of the files under a directory. One that vanishes meanwhile counts as nothing.
fn weigh(dir: &Path) -> (u64, u64) {
    let weigh_entry = |name: &String| match dir.join(name).metadata() {
        Ok(found) if found.is_dir() => weigh(&dir.join(name)),
        found => found.map_or((0, 0), |found| (1, found.len())),
    };
    disk::list(dir).unwrap_or_default().iter().map(weigh_entry).fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1))
}

pub(super) fn dump(view: &View) -> Result<RecordBatch> {
    let mut lines = vec![("commits".to_owned(), (view.head.commit, view.head.end))];
    for dir in [crate::log::DIR, crate::chunks::DIR, crate::index::DIR, crate::cache::DIR] {
        lines.push((format!("files in {dir}/"), weigh(&view.files.root.join(dir))));
    }
    for table in Table::ALL {
        let add = |sum: (u64, u64), entry: Result<(vintagedb_format::key::Key, bytes::Bytes)>| {
            entry.map(|(key, value)| (sum.0 + 1, sum.1 + (key.len() + value.len()) as u64))
        };
        lines.push((
            format!("entries in {}, uncompressed", table.name()),
            view.index.scan_all(table).try_fold((0, 0), add)?,
        ));
    }
    columns::Table::default()
        .texts("part", lines.iter().map(|line| &line.0))
        .numbers("count", lines.iter().map(|line| line.1.0))
        .numbers("bytes", lines.iter().map(|line| line.1.1))
        .finish()
}
