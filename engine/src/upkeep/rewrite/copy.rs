//! Logging another store's records in a commit of this one.

use vintagedb_format::Chunk;
use vintagedb_format::log::{Cells, ChunkPlace, Record, Rows, Vintage};

use crate::panel::{self, Encoded, Placement};
use crate::schema::{Catalog, NEWEST, Recorder, SymbolId};
use crate::storage::State;
use crate::store::Draft;
use crate::{Error, Result, interrupt, series};

/// The last commit that changed what a record is about, as its `follows` should say in this store.
pub(crate) fn last_change(state: &State, record: &Record) -> Result<u64> {
    match record {
        Record::Panel(change) => {
            let entry = Catalog::new(state).find_panel(&change.name, NEWEST)?;
            Ok(entry.map_or(0, |entry| entry.commit))
        }
        Record::Vintage(vintage) => last_change_of_symbol(state, vintage),
        _ => Ok(0),
    }
}

fn last_change_of_symbol(state: &State, vintage: &Vintage) -> Result<u64> {
    let Some(library) = Catalog::new(state).find_library(&vintage.library, NEWEST)? else {
        return Ok(0);
    };
    let series = series::Reader::new(state);
    let symbol = series.find_symbol(&library, &vintage.symbol, NEWEST)?;
    let id = symbol.map_or(SymbolId::UNBORN, |symbol| symbol.id);
    Ok(series.tip(id)?.commit)
}

/// Logs the first record of an item, as following what this store has.
pub(crate) fn copy_head(draft: &mut Draft, mut record: Record) -> Result<()> {
    let last = last_change(draft.state(), &record)?;
    match &mut record {
        Record::Panel(change) => change.follows = last,
        Record::Vintage(vintage) => vintage.follows = last,
        _ => {}
    }
    draft.record(record)
}

/// Copies the rows or cells of an item from another store.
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
            _ => {}
        }
    }
    chunks.flush(draft)
}

fn copy_rows(draft: &mut Draft, source: &State, mut rows: Rows) -> Result<()> {
    if let Some(data) = rows.changed {
        let bytes = source.files.log.copied(data)?;
        rows.changed = Some(draft.data(bytes.into())?);
    }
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
