//! Decoding a scan's pages a few batches at a time, on all cores.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::RecordBatch;

use super::opened::{Opened, ScanPiece};
use super::{Asked, Columns, Settled};
use crate::narrowing::{Narrowing, batch_rows};
use crate::series::cursor::HISTORY_WORK;
use crate::series::selected::Selected;
use crate::{Result, machine};

/// A round decodes this many batches for each core, and keeps them until they are taken.
const BATCHES_PER_CORE: usize = 2;
const MOST_BATCHES: usize = 16;
/// A round decodes up to this many times the rows of the one before it.
const GROWTH: usize = 8;
/// A batch has rows of no more symbols than this, however few they are.
const MOST_SYMBOLS: usize = 4096;

pub(super) struct Batches {
    scan: Arc<Settled>,
    opened: Opened,
    columns: Columns,
    /// About how many rows of pages go into a batch.
    batch_rows: usize,
    /// The same for the next round. It starts at a page and grows, so that a consumer which stops
    /// has used a fair part of what was decoded.
    round_rows: usize,
    ready: VecDeque<RecordBatch>,
}

impl Batches {
    pub fn new(scan: Arc<Settled>, opened: Opened, narrowing: &Narrowing) -> Self {
        let width = narrowing.columns.as_ref().map(Vec::len);
        let mut batch_rows = batch_rows(width.unwrap_or(scan.schema.fields().len()));
        batch_rows = batch_rows.min(scan.kept.state.tuning().page_rows * 32);
        if scan.asked == Asked::History {
            batch_rows = batch_rows.div_ceil(HISTORY_WORK);
        }
        Self {
            columns: scan.columns.narrowed(narrowing),
            round_rows: narrowing.limit.unwrap_or(1).max(1),
            batch_rows,
            ready: VecDeque::new(),
            opened,
            scan,
        }
    }

    /// Decodes the next batches. Returns false at the end.
    fn decode_round(&mut self) -> Result<bool> {
        let most = (machine::cores() * BATCHES_PER_CORE).min(MOST_BATCHES);
        let mut batches = Vec::new();
        let mut rows = 0;
        while rows < self.round_rows && batches.len() < most {
            let pieces = self.take_pieces(self.batch_rows.min(self.round_rows))?;
            if pieces.is_empty() {
                break;
            }
            rows += pieces.iter().map(rows_in).sum::<usize>();
            batches.push(pieces);
        }
        self.round_rows = rows.max(self.round_rows).saturating_mul(GROWTH);
        let is_any_left = !batches.is_empty();
        self.ready = machine::map(batches, rows, |pieces| self.decode(pieces))?.into();
        Ok(is_any_left)
    }

    /// The pages of one batch, with about this many rows.
    fn take_pieces(&mut self, rows: usize) -> Result<Vec<ScanPiece>> {
        let mut pieces = Vec::new();
        let mut taken = 0;
        while taken < rows
            && pieces.len() < MOST_SYMBOLS
            && let Some(piece) = self.opened.take(rows - taken)?
        {
            taken += rows_in(&piece);
            pieces.push(piece);
        }
        Ok(pieces)
    }

    fn decode(&self, pieces: Vec<ScanPiece>) -> Result<RecordBatch> {
        let scan = &self.scan;
        let series = &scan.series[pieces[0].symbol..=pieces[pieces.len() - 1].symbol];
        let mut selected = Selected::default();
        for ScanPiece { cursor, .. } in pieces {
            let rows = cursor.rows(scan.reading().reader, scan.question())?;
            selected.0.extend(rows.0);
        }
        scan.decode(&self.columns, series, &selected)
    }
}

fn rows_in(piece: &ScanPiece) -> usize {
    piece.cursor.page_rows().max(1)
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            match self.decode_round() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => return Some(Err(error)),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}
