//! Turning a plan into chunks and records, and sealing squares that have gathered many layers.

use std::collections::BTreeSet;

use vintagedb_format::log::{Cells, ChunkPlace, PanelChange, PanelEdit, Record, Stretches};
use vintagedb_format::{Chunk, Shape};

use super::PanelOptions;
use super::cells::by_square;
use super::history::{Moment, Square};
use super::plan::Block;
use crate::time::check_not_future;
use crate::view::{NEWEST, View};
use crate::{Result, Time, Transaction, Warning, interrupt, machine};

/// A square is sealed once its layers hold this many times its own cells.
const MOST_OVERLAP: usize = 4;

/// A chunk and the cells that it holds, before it has a place.
pub(crate) struct Encoded {
    pub variable: u32,
    pub rows: Stretches,
    pub columns: Stretches,
    pub seals: bool,
    pub chunk: Chunk,
}

/// The part of a block that lies in one square: its slots, each with its place in the block.
struct Piece<'a> {
    block: &'a Block,
    rows: Vec<(u32, u32)>,
    columns: Vec<(u32, u32)>,
}

impl Piece<'_> {
    fn cells(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    fn encode(&self, side: usize, seals: bool) -> Result<Encoded> {
        let offsets =
            |slots: &[(u32, u32)], stride: usize| slots.iter().map(|(_, at)| *at as usize * stride).collect::<Vec<_>>();
        let slots = |slots: &[(u32, u32)]| slots.iter().map(|(slot, _)| *slot).collect();
        let shape = Shape::new(self.rows.len(), self.columns.len(), side);
        let chunk = Chunk::encode(
            shape,
            &self.block.values,
            &offsets(&self.rows, self.block.columns.len()),
            &offsets(&self.columns, 1),
        )?;
        Ok(Encoded {
            variable: self.block.variable as u32,
            rows: slots(&self.rows),
            columns: slots(&self.columns),
            seals,
            chunk,
        })
    }
}

fn pieces(block: &Block, grid: (u32, u32)) -> Vec<(Square, Piece<'_>)> {
    let (columns, mut pieces) = (by_square(&block.columns, grid.1), Vec::new());
    for (down, rows) in by_square(&block.rows, grid.0) {
        for (across, columns) in &columns {
            pieces.push((
                Square { variable: block.variable as u32, down, across: *across },
                Piece { block, rows: rows.clone(), columns: columns.clone() },
            ));
        }
    }
    pieces
}

impl View {
    /// Whether a square's layers are worth one chunk: once tails in the log have filled it, or once
    /// revisions have made it slow to read.
    fn is_due_for_seal(&self, moment: &Moment, square: Square, is_filled_now: bool) -> Result<bool> {
        let (layers, grid) = (self.layers_of(moment, square)?, moment.state.grid);
        let has_tails = layers.iter().any(|cells| matches!(cells.chunk, ChunkPlace::Log(_)));
        let sizes = || layers.iter().map(|cells| cells.rows.count() * cells.columns.count());
        let (rows, columns) = moment.state.variables[square.variable as usize].axes().shape(
            grid.0.min(moment.state.time.next_slot) as usize,
            grid.1.min(moment.state.symbol.next_slot) as usize,
        );
        if layers.iter().any(|cells| cells.chunk == ChunkPlace::Lost) {
            return Ok(false);
        }
        Ok(is_filled_now && has_tails
            || layers.len() > grid.0 as usize + 64
            || sizes().sum::<usize>() > MOST_OVERLAP * rows * columns)
    }

    /// All the cells of a square that the panel shows, as one chunk. `None` where it shows none.
    pub fn sealed(&self, moment: &Moment, square: Square) -> Result<Option<Encoded>> {
        let (state, variable) = (&moment.state, square.variable as usize);
        let shown = |is_on: bool, slots: &[u32], side: u32, at: u32| {
            if is_on { slots.iter().copied().filter(|slot| slot / side == at).collect() } else { vec![0] }
        };
        let spec = &state.variables[variable].spec;
        let (rows, columns) = (
            shown(spec.on_time, &state.time.slots, state.grid.0, square.down),
            shown(spec.on_symbol, &state.symbol.slots, state.grid.1, square.across),
        );
        let block = Block { variable, values: self.read_column(moment, variable, &rows, &columns)?, rows, columns };
        pieces(&block, state.grid).first().map(|(_, piece)| piece.encode(self.tuning().tile_side, true)).transpose()
    }
}

impl Transaction {
    /// Logs chunks as cells of the open panel change: in the log itself, or in a new file.
    pub(crate) fn record_chunks(&mut self, encoded: Vec<Encoded>, in_log: bool) -> Result<()> {
        let chunks: Vec<Chunk> = encoded.iter().map(|encoded| encoded.chunk.clone()).collect();
        let places = match in_log || chunks.is_empty() {
            true => chunks
                .iter()
                .map(|chunk| self.data(chunk.bytes().to_vec()).map(ChunkPlace::Log))
                .collect::<Result<_>>()?,
            false => self.chunk_file(&chunks)?,
        };
        encoded.into_iter().zip(places).try_for_each(|(Encoded { variable, rows, columns, seals, .. }, chunk)| {
            self.record(Record::Cells(Cells { variable, rows, columns, seals, chunk }))
        })
    }

    /// Seals squares of the open panel change, with the cells that they have in `source`.
    pub(crate) fn seal(&mut self, source: &View, moment: &Moment, squares: &[Square]) -> Result<()> {
        let cells = moment.state.grid.0 as usize * moment.state.grid.1 as usize;
        for squares in squares.chunks(self.view.tuning().file_cells.div_ceil(cells)) {
            let sealed = machine::map(squares.to_vec(), squares.len() * cells, |square| source.sealed(moment, square))?;
            self.record_chunks(sealed.into_iter().flatten().collect(), false)?;
        }
        Ok(())
    }

    pub(super) fn write_plan(
        &mut self,
        name: &str,
        operation: &str,
        last_as_of: Option<i64>,
        options: &PanelOptions,
        edits: Vec<PanelEdit>,
        blocks: Vec<Block>,
    ) -> Result<Option<u64>> {
        let now = self.stamp()?;
        let as_of = Time::checked(options.as_of.map_or(now.nanos().max(last_as_of.unwrap_or(0)), Time::nanos).into())?;
        check_not_future(as_of, now, options.allow_future || options.as_of.is_none())?;
        if edits.is_empty() && blocks.iter().all(|block| block.values.rows() == 0) {
            return Ok(None);
        }
        match options.as_of {
            Some(as_of) => self.warn(Warning::of_date_alone(name, as_of, options.as_of_is_date)),
            None => self.check_clock(now),
        }
        let names_as_of = |edit: &PanelEdit| matches!(edit, PanelEdit::AddVariable(spec) if spec.field.name == "as_of");
        self.warn(edits.iter().any(names_as_of).then(|| Warning::as_of_variable(name)));
        let resets = matches!(edits.first(), Some(PanelEdit::Reset { .. }));
        let added_times: usize =
            edits.iter().map(|edit| if let PanelEdit::AddTimes(times) = edit { times.count() } else { 0 }).sum();
        let follows = self.view.find_panel(name, NEWEST)?.map_or(0, |entry| entry.commit);
        self.record(Record::Panel(PanelChange {
            name: name.into(),
            follows,
            as_of: as_of.nanos(),
            operation: operation.into(),
            edits,
        }))?;
        let moment = self.view.open_panel.as_ref().map(|open| open.moment.clone()).unwrap_or_default();
        let (grid, tuning) = (moment.state.grid, *self.view.tuning());

        let (squares, pieces): (BTreeSet<Square>, Vec<Piece>) =
            blocks.iter().flat_map(|block| pieces(block, grid)).unzip();
        let total: usize = pieces.iter().map(Piece::cells).sum();
        let (mut rest, in_log) = (&pieces[..], !resets && total <= tuning.log_cells);
        while !rest.is_empty() {
            interrupt::progress(pieces.len() - rest.len(), pieces.len())?;
            let mut cells = 0;
            let has_room = |piece: &&Piece| {
                cells += piece.cells();
                cells - piece.cells() < tuning.file_cells
            };
            let count = rest.iter().take_while(has_room).count();
            let encoded =
                machine::map(rest[..count].iter().collect(), total, |piece| piece.encode(tuning.tile_side, false))?;
            self.record_chunks(encoded, in_log)?;
            rest = &rest[count..];
        }

        let (next_slot, mut due) = (moment.state.time.next_slot as usize, Vec::new());
        for square in squares.into_iter().filter(|_| !resets) {
            let is_appended = added_times > 0 && moment.state.variables[square.variable as usize].spec.on_time;
            let is_filled_now = is_appended && (square.down as usize + 1) * grid.0 as usize <= next_slot;
            // An append that leaves room in a square adds one of a bounded number of layers, so it need not count them.
            if (is_filled_now || !is_appended) && self.view.is_due_for_seal(&moment, square, is_filled_now)? {
                due.push(square);
            }
        }
        self.seal(&self.view.clone(), &moment, &due)?;
        Ok(Some(self.view.next_commit()))
    }
}
