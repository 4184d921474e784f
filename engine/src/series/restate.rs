//! Moving a vintage to a store whose earlier vintages differ: by what it states, not by what it changed.

use vintagedb_format::Field;
use vintagedb_format::log::Vintage;

use super::Place;
use super::frame::Frame;
use super::plan::Piece;
use super::read::Selection;
use crate::columns::cast;
use crate::view::{NEWEST, View};
use crate::{Mode, Result, Transaction};

impl View {
    /// The frame of a vintage from its commit, given the times that its records name. `None` where
    /// that same commit replaced it, so that no read ever shows it.
    pub fn stated_frame(&self, vintage: &Vintage, commit: u64, stated: &[i64]) -> Result<Option<Frame>> {
        let library = self.library(&vintage.library, commit)?;
        let (symbol, is_whole) = (self.symbol(&library, &vintage.symbol, commit)?, library.mode == Mode::Replace);
        let entry = self.vintage(symbol.id, vintage.version)?;
        if !entry.is_live(commit) {
            return Ok(None);
        }
        let (first, last) = if is_whole { (i64::MIN, i64::MAX) } else { entry.span.unwrap_or((0, 0)) };
        let selected =
            self.select(symbol.id, &Selection { first, last, ..Selection::all(entry.place.next(), commit) })?;
        let (known, types) = (selected.times()?, symbol.columns_by_name());
        let rows: Vec<usize> =
            (0..known.len()).filter(|row| is_whole || stated.binary_search(&known[*row]).is_ok()).collect();
        let column = |Field { name, ty }: &Field| {
            let column = types.get(name.as_str()).map(|held| selected.column(&held.field)).transpose()?;
            let column = column.and_then(|column| cast(&column.take(&rows), ty).ok());
            Ok((name.clone(), column.ok_or_else(|| corrupt!("column {name:?} does not fit its vintage"))?))
        };
        let columns = vintage.columns.iter().map(|described| column(&described.field)).collect::<Result<_>>()?;
        let retracted = stated.iter().copied().filter(|time| !is_whole && known.binary_search(time).is_err()).collect();
        Ok(Some(Frame::sorted(rows.iter().map(|row| known[*row]).collect(), columns, retracted)))
    }
}

impl Transaction {
    /// How the frame of another store's vintage differs from what this store knows before it.
    pub(crate) fn pieces_for(&self, vintage: &Vintage, frame: &Frame) -> Result<Vec<Piece>> {
        let library = self.view.library(&vintage.library, NEWEST)?;
        let symbol = self.view.find_symbol(&library, &vintage.symbol, NEWEST)?.unwrap_or_default();
        let under = Place::under(library.mode, vintage.as_of);
        Ok(self.view.compare(library.mode, &symbol, frame, vintage.reconstructed, under)?.pieces)
    }
}
