//! The chunks of panels, and which cells each holds.

use arrow_array::RecordBatch;
use vintagedb_format::key::{Key, KeyReader};
use vintagedb_format::log::{Cells, ChunkPlace, Data};

use crate::index::{self, decode};
use crate::view::{NEWEST, View};
use crate::{Result, columns};

pub(super) fn place(cells: &Cells) -> String {
    match &cells.chunk {
        ChunkPlace::Lost => "lost".into(),
        ChunkPlace::Log(data) => super::log::place(data),
        ChunkPlace::File { file, offset, len, .. } => format!("{len} bytes at offset {offset} of {}", file.name()),
    }
}

pub(super) fn dump(view: &View) -> Result<RecordBatch> {
    let mut lines = Vec::new();
    for (name, entry) in view.panels(NEWEST)? {
        let moment = view.moment(entry.clone(), entry.latest)?;
        for found in view.index.scan_prefix(index::Table::Panels, Key::new(b'k').number(entry.id)) {
            let (key, value) = found?;
            let (mut key, cells) = (KeyReader::new(&key), decode::<Cells>(&value)?);
            let [_, epoch, _, down, across, change] = [(); 6].map(|()| key.number().unwrap_or_default());
            let is_current = epoch == moment.epoch && entry.counts(!change);
            let variable = moment
                .state
                .variables
                .get(cells.variable as usize)
                .filter(|_| is_current)
                .map(|variable| variable.name().to_owned());
            lines.push((name.clone(), variable, [view.change(entry.id, !change)?.commit, down, across], cells));
        }
    }
    let bytes = |cells: &Cells| match &cells.chunk {
        ChunkPlace::Lost => 0,
        ChunkPlace::Log(Data::Inline(bytes)) => bytes.len() as u64,
        ChunkPlace::Log(Data::Blob { len, .. }) | ChunkPlace::File { len, .. } => (*len).into(),
    };
    columns::Table::default()
        .texts("panel", lines.iter().map(|line| &line.0))
        .optional_texts("variable", lines.iter().map(|line| line.1.as_ref()))
        .numbers("commit", lines.iter().map(|line| line.2[0]))
        .texts("square", lines.iter().map(|line| format!("{},{}", line.2[1], line.2[2])))
        .numbers("times", lines.iter().map(|line| line.3.rows.count() as u64))
        .numbers("symbols", lines.iter().map(|line| line.3.columns.count() as u64))
        .numbers("bytes", lines.iter().map(|line| bytes(&line.3)))
        .flags("seals", lines.iter().map(|line| line.3.seals))
        .texts("place", lines.iter().map(|line| place(&line.3)))
        .finish()
}
