//! Checking that a rewritten store has the panels of its original.

use super::cells::CellReader;
use super::moment::Moment;
use super::reader::Reader;
use super::state::ONLY_SLOT;
use crate::{ErrorKind, Result, interrupt};

impl Reader<'_> {
    /// Whether a panel has the labels and the cells that one of another store has.
    pub fn agrees(self, moment: &Moment, other: Reader, twin: &Moment) -> Result<bool> {
        let own = &moment.state;
        let others = &twin.state;
        let times = own.time.part(0..own.time.len())?;
        let has_same_labels = |axis| own.axis(axis).labels == others.axis(axis).labels;
        if times.labels != others.time.part(0..others.time.len())?.labels
            || own.axes() != others.axes()
            || !own.axes().all(has_same_labels)
            || !own.variable_names().eq(others.variable_names())
        {
            return Ok(false);
        }
        for (number, variable) in own.variables.iter().enumerate() {
            let rows = if variable.spec.on_time {
                &times.slots
            } else {
                ONLY_SLOT
            };
            for columns in own.columns(number).chunks(own.grid.symbols as usize) {
                for rows in rows.chunks(own.grid.times as usize) {
                    interrupt::check()?;
                    let cells = match CellReader::new(self, moment, number).column(rows, columns) {
                        // Salvage has lost some of them.
                        Err(error) if error.kind() == ErrorKind::NotFound => {
                            self.state().files.log.check_still_there()?;
                            continue;
                        }
                        cells => cells?,
                    };
                    let copy = CellReader::new(other, twin, number).column(rows, columns)?;
                    if !(0..cells.rows()).all(|at| cells.same(at, &copy, at)) {
                        return Ok(false);
                    }
                }
            }
        }
        self.state().files.chunks.unmap();
        other.state().files.chunks.unmap();
        Ok(true)
    }
}
