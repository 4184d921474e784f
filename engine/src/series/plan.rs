//! Comparing a frame with the series as known before it, and encoding what differs.

use std::borrow::Cow;
use std::collections::BTreeSet;

use vintagedb_format::{Column, Field, Run, Times};

use super::Place;
use super::frame::{Frame, union};
use super::pages::state::{Cell, Runs, cells_between};
use super::pages::{Page, PageId};
use super::read::Selection;
use super::symbol::Symbol;
use crate::time::between;
use crate::view::{NEWEST, View};
use crate::{Mode, Result, machine};

/// What a frame says about one stretch of one page.
pub(crate) struct Piece {
    pub changed: Option<Vec<u8>>,
    pub rows_changed: usize,
    rows_removed: usize,
    pub restated: Times,
}

/// How a frame differs from a series.
pub(crate) struct Difference {
    pub pieces: Vec<Piece>,
    /// In replace mode, the rows that the series had.
    pub rows_held: usize,
    pub rows_removed: usize,
}

/// A frame, and the series to compare it with.
#[derive(Clone, Copy)]
struct Comparison<'a> {
    pub view: &'a View,
    pub symbol: u64,
    pub mode: Mode,
    /// The symbol's columns, the frame's among them in the types that they have in the frame.
    pub fields: &'a [Field],
    pub frame: &'a Frame,
    pub reconstructed: bool,
    /// The vintages before this bound make the series.
    pub before: Place,
}

impl View {
    /// How a frame that is fitted to its symbol differs from the series as known before a bound.
    pub(super) fn compare(
        &self,
        mode: Mode,
        symbol: &Symbol,
        frame: &Frame,
        reconstructed: bool,
        before: Place,
    ) -> Result<Difference> {
        let given: BTreeSet<&String> = frame.columns.iter().map(|(name, _)| name).collect();
        let own = frame.columns.iter().map(|(name, column)| Field { name: name.clone(), ty: column.ty.clone() });
        let others = symbol.columns.iter().map(|column| &column.field).filter(|field| !given.contains(&field.name));
        let fields: Vec<Field> = own.chain(others.cloned()).collect();
        Comparison { view: self, symbol: symbol.id, mode, fields: &fields, frame, reconstructed, before }.difference()
    }
}

impl Comparison<'_> {
    fn difference(&self) -> Result<Difference> {
        let frame = self.frame;
        // A frame in replace mode also states that every other row is gone.
        let others = match self.mode {
            Mode::Replace => {
                let selection =
                    Selection { first: frame.reach.0, last: frame.reach.1, ..Selection::all(self.before, NEWEST) };
                Cow::Owned(self.view.select(self.symbol, &selection)?.times()?)
            }
            _ => Cow::Borrowed(&frame.retracted[..]),
        };
        let stated = if others.is_empty() {
            Cow::Borrowed(&frame.times[..])
        } else {
            Cow::Owned(union(&[&frame.times, &others]))
        };
        let (mut stretches, mut rest) = (Vec::new(), &stated[..]);
        while !rest.is_empty() {
            let stretch = self.view.stretch(self.symbol, rest)?;
            stretches.push((stretch.id, stretch.page, &rest[..stretch.len]));
            rest = &rest[stretch.len..];
        }
        let values = stated.len() * (1 + self.fields.len());
        let mut pieces = machine::map(stretches, values, |(id, page, stated)| self.piece(id, &page, stated))?;
        pieces.retain(|piece| piece.rows_changed + piece.restated.count() > 0);
        let rows_removed = pieces.iter().map(|piece| piece.rows_removed).sum();
        Ok(Difference { pieces, rows_held: others.len(), rows_removed })
    }

    fn piece(&self, id: PageId, page: &Page, stated: &[i64]) -> Result<Piece> {
        let (first, last) = (stated[0], stated[stated.len() - 1]);
        let rows = between(&self.frame.times, first, last);
        let mut times = Cow::Borrowed(&self.frame.times[rows.clone()]);
        let mut columns: Vec<(&str, Column)> =
            self.frame.columns.iter().map(|(name, column)| (name.as_str(), column.slice(rows.clone()))).collect();

        let mut runs = Runs::default();
        let overlaps = page.span.is_some_and(|span| span.0 <= last && first <= span.1);
        let held = if overlaps { self.view.cells(id, page, self.before, NEWEST, &mut runs)? } else { Vec::new() };
        let held = &held[cells_between(&held, first, last)];
        let (mut removed, mut restated) = (Vec::new(), Vec::new());
        if !held.is_empty() || stated.len() > times.len() {
            let (mut changed, mut suspects) = (Vec::new(), Vec::<(usize, Cell)>::new());
            let (mut held, mut row) = (held.iter().peekable(), 0);
            for time in stated {
                while held.next_if(|cell| cell.time < *time).is_some() {}
                let is_put = times.get(row) == Some(time);
                match held.next_if(|cell| cell.time == *time) {
                    Some(cell) if is_put && (self.reconstructed || !cell.origin.is_reconstructed()) => {
                        suspects.push((row, *cell))
                    }
                    _ if is_put => changed.push(row),
                    Some(_) => removed.push(*time),
                    None => restated.push(*time),
                }
                row += usize::from(is_put);
            }
            for ((row, cell), differs) in suspects.iter().zip(self.differ(&columns, &suspects, &runs)?) {
                if differs { changed.push(*row) } else { restated.push(cell.time) }
            }
            if changed.len() < times.len() {
                changed.sort_unstable();
                times = changed.iter().map(|row| times[*row]).collect();
                columns.iter_mut().for_each(|(_, column)| *column = column.take(&changed));
            }
        }
        restated.sort_unstable();
        let rows_changed = times.len() + removed.len();
        let encode = || Run::encode(&times, &removed, columns.iter().map(|(name, column)| (*name, column)));
        let restated = Times::new(if self.mode == Mode::Replace { &[] } else { &restated })?;
        Ok(Piece {
            changed: (rows_changed > 0).then(encode).transpose()?,
            rows_changed,
            rows_removed: removed.len(),
            restated,
        })
    }

    /// For each pair of a frame's row and a held row, whether they differ. A column that the frame lacks is null in it.
    fn differ(&self, columns: &[(&str, Column)], pairs: &[(usize, Cell)], runs: &Runs) -> Result<Vec<bool>> {
        let mut differs = vec![false; pairs.len()];
        let cells: Vec<Cell> = pairs.iter().map(|(_, cell)| *cell).collect();
        // `fields` starts with the frame's columns, in their order.
        for (at, held) in runs.columns(&cells, self.fields)?.iter().enumerate() {
            for (pair, ((row, _), differs)) in pairs.iter().zip(&mut differs).enumerate() {
                *differs =
                    *differs || !columns.get(at).map_or(held.is_null(pair), |(_, given)| given.same(*row, held, pair));
            }
        }
        Ok(differs)
    }
}
