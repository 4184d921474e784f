//! Sealing: when the layers of a square are worth one chunk, and writing that chunk.

use std::collections::BTreeMap;

use vintagedb_format::log::{Cells, ChunkPlace};

use super::chunks::{Block, Encoded, Placement, record_chunks};
use crate::panel::cells::CellReader;
use crate::panel::cells::slots::{Link, by_square};
use crate::panel::moment::Moment;
use crate::panel::reader::Reader;
use crate::panel::state::{ONLY_SLOT, PanelState};
use crate::schema::{Recorder, Square};
use crate::storage::State;
use crate::{Result, machine};

/// A square is sealed once its layers hold this many times its own cells.
const MOST_OVERLAP: usize = 4;

/// A square is sealed once it has this many more layers than rows.
const MOST_EXTRA_LAYERS: usize = 64;

/// What a change did to the time axis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TimeGrowth {
    Grew,
    DidNotGrow,
}

/// Whether a square that a change has just written to is worth one chunk: once tails in the log
/// have filled it, or once revisions have made it slow to read.
pub(super) fn is_due(
    reader: Reader,
    moment: &Moment,
    square: Square,
    time_axis: TimeGrowth,
) -> Result<bool> {
    let state = &moment.state;
    let on_time = state.variables[square.variable as usize].spec.on_time;
    let is_appended = on_time && time_axis == TimeGrowth::Grew;
    let end_slot = (square.down as usize + 1) * state.grid.times as usize;
    let is_filled_now = is_appended && end_slot <= state.time.next_slot as usize;
    // An append that leaves room in a square adds one of a bounded number of layers, so it need
    // not count them.
    if is_appended && !is_filled_now {
        return Ok(false);
    }
    let layers = reader.layers_of(moment, square)?.into_iter();
    let layers: Vec<Cells> = layers.map(|layer| layer.cells).collect();
    if layers.iter().any(|cells| cells.chunk == ChunkPlace::Lost) {
        return Ok(false);
    }
    let has_tails = layers
        .iter()
        .any(|cells| matches!(cells.chunk, ChunkPlace::Log(_)));
    Ok((is_filled_now && has_tails) || is_slow_to_read(state, square, &layers))
}

fn is_slow_to_read(state: &PanelState, square: Square, layers: &[Cells]) -> bool {
    let variable = &state.variables[square.variable as usize];
    let rows = if variable.spec.on_time {
        state.grid.times.min(state.time.next_slot)
    } else {
        1
    };
    let own_cells = rows as usize * state.grid.symbols.min(variable.columns.count()) as usize;
    let size = |cells: &Cells| cells.rows.count() * cells.columns.count();
    let layered_cells: usize = layers.iter().map(size).sum();
    layers.len() > state.grid.times as usize + MOST_EXTRA_LAYERS
        || layered_cells > MOST_OVERLAP * own_cells
}

/// Seals squares of the open panel change, with the cells that they have in `source`.
pub(crate) fn seal(
    recorder: &mut dyn Recorder,
    source: &State,
    moment: &Moment,
    squares: &[Square],
) -> Result<()> {
    let whole = |&square| SealPart {
        square,
        from_slot: None,
    };
    let parts = Vec::from_iter(squares.iter().map(whole));
    write_parts(recorder, source, moment, &parts, Placement::File)
}

/// The cells of a square from a time slot on, or with `None` all of them, as a seal.
#[derive(Clone, Copy)]
pub(super) struct SealPart {
    pub square: Square,
    pub from_slot: Option<u32>,
}

/// Gives the open panel change the cells that some parts have in `source`.
pub(super) fn write_parts(
    recorder: &mut dyn Recorder,
    source: &State,
    moment: &Moment,
    parts: &[SealPart],
    placement: Placement,
) -> Result<()> {
    let state = &moment.state;
    let squares_in_file = recorder
        .state()
        .tuning()
        .file_cells
        .div_ceil(state.grid.cells());
    let mut shown = BTreeMap::new();
    for SealPart { square, .. } in parts {
        let variable = square.variable as usize;
        let columns = || by_square(&state.columns(variable), state.grid.symbols);
        shown.entry(square.variable).or_insert_with(columns);
    }
    for parts in parts.chunks(squares_in_file) {
        let work = parts.len() * state.grid.cells();
        let layers = machine::map(parts.to_vec(), work, |part| {
            layer(source, moment, part, &shown[&part.square.variable])
        })?;
        record_chunks(recorder, layers.into_iter().flatten().collect(), placement)?;
    }
    Ok(())
}

/// The time slots that a panel shows of a square, rising.
fn shown_rows(state: &PanelState, square: Square) -> Result<Vec<u32>> {
    if !state.variables[square.variable as usize].spec.on_time {
        return Ok(ONLY_SLOT[..usize::from(square.down == 0)].to_vec());
    }
    let side = u64::from(state.grid.times);
    let start = u64::from(square.down) * side;
    let mut slots = state.time.with_slots_in(start..start + side)?.slots;
    slots.sort_unstable();
    Ok(slots)
}

/// The cells of a part that the panel shows, as one chunk. `None` where it shows none.
fn layer(
    source: &State,
    moment: &Moment,
    SealPart { square, from_slot }: SealPart,
    shown_columns: &BTreeMap<u32, Vec<Link>>,
) -> Result<Option<Encoded>> {
    let state = &moment.state;
    let variable = square.variable as usize;
    let mut rows = shown_rows(state, square)?;
    rows.retain(|slot| Some(*slot) >= from_slot);
    let links = shown_columns.get(&square.across).into_iter().flatten();
    let columns = Vec::from_iter(links.map(|link| link.stored));
    let cells = CellReader::new(Reader::new(source), moment, variable);
    let values = cells.column(&rows, &columns)?;
    let block = Block {
        variable,
        rows,
        columns,
        values,
    };
    let patches = block.patches(state.grid);
    let Some(patch) = patches.first() else {
        return Ok(None);
    };
    let layer = patch.encode(source.tuning().tile_side)?;
    Ok(Some(Encoded {
        seals: from_slot.is_none(),
        ..layer
    }))
}
