//! The chunks of panels, and which cells each holds.

use arrow_array::RecordBatch;
use vintagedb_format::log::{Cells, ChunkPlace, Data};

use super::whereabouts;
use crate::Result;
use crate::columns::BatchBuilder;
use crate::schema::keys::CellsKey;
use crate::schema::{Entries, NEWEST, PanelEntry, Square};
use crate::store::View;

struct Line {
    panel: String,
    /// `None` if the chunk's change was reverted, or the panel has been emptied since.
    variable: Option<String>,
    commit: u64,
    square: Square,
    cells: Cells,
}

pub(super) fn dump(view: &View) -> Result<RecordBatch> {
    let mut lines = Vec::new();
    for (name, entry) in view.catalog().panels(NEWEST)? {
        lines.extend(lines_of_panel(view, &name, &entry)?);
    }
    let square = |line: &Line| format!("{},{}", line.square.down, line.square.across);
    let place = |line: &Line| whereabouts::of_chunk(&line.cells.chunk);
    BatchBuilder::default()
        .texts("panel", lines.iter().map(|line| &line.panel))
        .optional_texts("variable", lines.iter().map(|line| line.variable.as_ref()))
        .numbers("commit", lines.iter().map(|line| line.commit))
        .texts("square", lines.iter().map(square))
        .numbers(
            "times",
            lines.iter().map(|line| line.cells.rows.count() as u64),
        )
        .numbers(
            "symbols",
            lines.iter().map(|line| line.cells.columns.count() as u64),
        )
        .numbers(
            "bytes",
            lines.iter().map(|line| stored_bytes(&line.cells.chunk)),
        )
        .flags("seals", lines.iter().map(|line| line.cells.seals))
        .texts("place", lines.iter().map(place))
        .finish()
}

fn lines_of_panel(view: &View, name: &str, entry: &PanelEntry) -> Result<Vec<Line>> {
    let panels = view.panels();
    let now = panels.moment(entry.clone(), entry.latest)?;
    let mut lines = Vec::new();
    for found in Entries::new(view.state()).under::<CellsKey>(&entry.id) {
        let found = found?;
        let cells = found.value()?.cells;
        let key = found.key()?;
        let change = key.by_change.0;
        let is_current = key.epoch == now.epoch && entry.counts(change);
        let variable = match now.state.variables.get(cells.variable as usize) {
            Some(variable) if is_current => Some(variable.name().to_owned()),
            _ => None,
        };
        lines.push(Line {
            panel: name.into(),
            variable,
            commit: panels.change(entry.id, change)?.commit,
            square: key.square,
            cells,
        });
    }
    Ok(lines)
}

fn stored_bytes(chunk: &ChunkPlace) -> u64 {
    match chunk {
        ChunkPlace::Lost => 0,
        ChunkPlace::Log(Data::Inline(bytes)) => bytes.len() as u64,
        ChunkPlace::Log(Data::Blob { len, .. }) | ChunkPlace::File { len, .. } => (*len).into(),
    }
}
