//! What a write is set against.

use crate::schema::{Mode, Place, Symbol};

/// The series that a frame is compared with.
#[derive(Clone, Copy)]
pub(crate) struct Baseline<'a> {
    pub mode: Mode,
    pub symbol: &'a Symbol,
    /// The vintages before this bound make the series.
    pub before: Place,
    /// Whether the frame is reconstructed. If not, its rows are news even where reconstructed ones
    /// had their values.
    pub reconstructed: bool,
}

impl<'a> Baseline<'a> {
    /// The series as all its vintages make it, for a frame whose values alone are to decide.
    pub(super) fn latest(mode: Mode, symbol: &'a Symbol) -> Self {
        Self {
            mode,
            symbol,
            before: Place::LAST,
            reconstructed: true,
        }
    }
}
