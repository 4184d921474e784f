//! Logging another store's records in a commit of this one.

use vintagedb_format::Chunk;
use vintagedb_format::log::{Cells, ChunkPlace, Data, Record, Rows, Target};

use super::item::symbol_target;
use crate::panel::{self, Encoded, Placement};
use crate::schema::{Catalog, NEWEST, Recorder, SymbolId};
use crate::series::BundlePart;
use crate::storage::State;
use crate::store::Draft;
use crate::{Error, Result, interrupt, series};

/// The last commit that changed a symbol or panel, as a `follows` should say in this store.
pub(crate) fn last_change(state: &State, target: &Target) -> Result<u64> {
    match target {
        Target::Panel(name) => {
            let entry = Catalog::new(state).find_panel(name, NEWEST)?;
            Ok(entry.map_or(0, |entry| entry.commit))
        }
        Target::Symbol { library, symbol } => {
            let id = symbol_id(state, library, symbol)?;
            Ok(series::Reader::new(state).tip(id)?.commit)
        }
        Target::Library(_) => Ok(0),
    }
}

/// The id that a symbol has in this store, if it has one.
pub(crate) fn symbol_id(state: &State, library: &str, symbol: &str) -> Result<SymbolId> {
    let Some(library) = Catalog::new(state).find_library(library, NEWEST)? else {
        return Ok(SymbolId::UNBORN);
    };
    let symbol = series::Reader::new(state).find_symbol(&library, symbol, NEWEST)?;
    Ok(symbol.map_or(SymbolId::UNBORN, |symbol| symbol.id))
}

/// Logs the first record of an item, as following what this store has.
pub(crate) fn copy_head(draft: &mut Draft, source: &State, mut record: Record) -> Result<()> {
    match &mut record {
        Record::Panel(change) => {
            change.follows = last_change(draft.state(), &Target::Panel(change.name.clone()))?;
        }
        Record::Vintage(vintage) | Record::FurtherVintage(vintage) => {
            let target = symbol_target(&vintage.library, &vintage.symbol);
            vintage.follows = last_change(draft.state(), &target)?;
        }
        Record::Keys(keys) => keys.run = copy_data(draft, source, keys.run.clone())?,
        _ => {}
    }
    draft.record(record)
}

/// Logs some parts of one bundle from another store, as following what this store has.
pub(crate) fn copy_parts(draft: &mut Draft, source: &State, parts: &[BundlePart]) -> Result<()> {
    let Some(first) = parts.first() else {
        return Ok(());
    };
    let mut bundle = first.record.clone();
    if parts.len() == bundle.symbols.len() {
        bundle.changed = copy_data(draft, source, bundle.changed)?;
    } else {
        bundle.changed = draft.data(BundlePart::encode_together(parts)?)?;
    }
    let restated = bundle.restated.map(|data| copy_data(draft, source, data));
    bundle.restated = restated.transpose()?;
    bundle.symbols = parts.iter().map(|part| part.symbol.clone()).collect();
    for symbol in &mut bundle.symbols {
        let target = symbol_target(&bundle.library, &symbol.name);
        symbol.follows = last_change(draft.state(), &target)?;
    }
    draft.record(Record::Bundle(bundle))
}

fn copy_data(draft: &mut Draft, source: &State, data: Data) -> Result<Data> {
    draft.data(source.files.log.copied(data)?.into())
}

/// Copies the rows, cells and other additions of an item from another store.
///
/// `on_damage` hears of each chunk that cannot be read. Unless it fails, the chunk is logged as
/// lost.
pub(crate) fn copy_additions(
    draft: &mut Draft,
    source: &State,
    additions: Vec<Record>,
    mut on_damage: impl FnMut(&Draft, &Cells, Error) -> Result<()>,
) -> Result<()> {
    let mut chunks = ChunkCopier::new(source);
    for record in additions {
        interrupt::check()?;
        match record {
            Record::Rows(rows) => copy_rows(draft, source, rows)?,
            Record::Cells(cells) if cells.chunk == ChunkPlace::Lost => {
                chunks.add(draft, cells, None)?
            }
            Record::Cells(cells) => match panel::Reader::new(source).sound_chunk(&cells) {
                Ok(chunk) => chunks.add(draft, cells, Some(chunk))?,
                Err(error) => {
                    on_damage(draft, &cells, error)?;
                    chunks.add(draft, cells, None)?;
                }
            },
            other => draft.record(other)?,
        }
    }
    chunks.flush(draft)
}

fn copy_rows(draft: &mut Draft, source: &State, mut rows: Rows) -> Result<()> {
    let changed = rows.changed.map(|data| copy_data(draft, source, data));
    rows.changed = changed.transpose()?;
    draft.record(Record::Rows(rows))
}

/// Gathers the chunks that go into one file, or into the log together, and keeps their order.
struct ChunkCopier<'a> {
    source: &'a State,
    pending: Vec<Encoded>,
    pending_cells: usize,
    placement: Placement,
}

impl<'a> ChunkCopier<'a> {
    fn new(source: &'a State) -> Self {
        Self {
            source,
            pending: Vec::new(),
            pending_cells: 0,
            placement: Placement::File,
        }
    }

    /// Copies a record of cells with its chunk, or as lost with `None`.
    fn add(&mut self, draft: &mut Draft, cells: Cells, chunk: Option<Chunk>) -> Result<()> {
        let placement = match cells.chunk {
            ChunkPlace::Log(_) => Placement::Log,
            _ => Placement::File,
        };
        let is_full = self.pending_cells >= draft.state().tuning().file_cells;
        if chunk.is_none() || placement != self.placement || is_full {
            self.flush(draft)?;
            self.source.files.chunks.unmap();
            self.placement = placement;
        }
        self.pending_cells += cells.rows.count() * cells.columns.count();
        let Some(chunk) = chunk else {
            return draft.record(Record::Cells(Cells {
                chunk: ChunkPlace::Lost,
                ..cells
            }));
        };
        self.pending.push(Encoded {
            variable: cells.variable,
            rows: cells.rows,
            columns: cells.columns,
            seals: cells.seals,
            chunk,
        });
        Ok(())
    }

    fn flush(&mut self, draft: &mut Draft) -> Result<()> {
        self.pending_cells = 0;
        panel::record_chunks(draft, std::mem::take(&mut self.pending), self.placement)
    }
}
