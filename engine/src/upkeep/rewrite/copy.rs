//! Logging another store's records in a commit of this one.

use vintagedb_format::Chunk;
use vintagedb_format::log::{Bundle, Cells, ChunkPlace, Data, Record, Repacked, Rows, Target};

use super::item::{Item, symbol_target};
use crate::panel::{self, Encoded, Placement};
use crate::schema::{Catalog, NEWEST, Recorder, SymbolId};
use crate::series::{BundlePart, Statement};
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

/// Logs an item of another store as it is.
pub(crate) fn copy_unchanged(draft: &mut Draft, source: &State, item: Item) -> Result<()> {
    if let Record::Bundle(bundle) = &item.head {
        return copy_parts(draft, source, &BundlePart::all_of(source, bundle)?);
    }
    copy_head(draft, source, item.head)?;
    copy_additions(draft, source, item.additions, |_, _, error| Err(error))
}

/// Logs a vintage that `source` got at a commit by what it states, whatever lies under it here.
pub(crate) fn copy_statement(
    draft: &mut Draft,
    source: &State,
    commit: u64,
    statement: Statement,
) -> Result<()> {
    let frame = series::Reader::new(source).stated_frame(&statement, commit)?;
    let Statement {
        vintage,
        tie,
        others,
        ..
    } = statement;
    let difference = frame.map(|it| series::Writer::new(draft).difference_for(&vintage, tie, &it));
    let difference = difference.transpose()?.unwrap_or_default();
    copy_head(draft, source, series::vintage_record(vintage, tie))?;
    series::Writer::new(draft).record_difference(difference)?;
    others
        .into_iter()
        .try_for_each(|record| draft.record(record))
}

/// Logs some parts of one bundle from another store, as following what this store has.
pub(crate) fn copy_parts(draft: &mut Draft, source: &State, parts: &[BundlePart]) -> Result<()> {
    if parts.is_empty() {
        return Ok(());
    }
    let bundle = bundle_of(draft, source, parts)?;
    draft.record(Record::Bundle(bundle))
}

/// The same for a record of repacked vintages.
pub(crate) fn copy_repacked(draft: &mut Draft, source: &State, record: &Repacked) -> Result<()> {
    let bundle = bundle_of(draft, source, &BundlePart::all_of(source, &record.bundle)?)?;
    draft.record(Record::Repacked(Repacked {
        bundle,
        ..record.clone()
    }))
}

/// Logs the rows of one or more parts, and returns a bundle that names them.
fn bundle_of(draft: &mut Draft, source: &State, parts: &[BundlePart]) -> Result<Bundle> {
    let first = parts
        .first()
        .ok_or_else(|| corrupt!("a bundle has no symbol"))?;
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
    Ok(bundle)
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
