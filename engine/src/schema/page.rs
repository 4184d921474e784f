//! The values of the entries about pages. `series/pages` explains how they work together.

use std::ops::AddAssign;

use bincode::{Decode, Encode};
use vintagedb_format::key::{Key, KeyReader};
use vintagedb_format::log::Data;
use vintagedb_format::{RowId, Times};

use super::Bundle;
use super::parts::{Part, StoredPart};
use super::series::Places;
use super::{BundledVintages, Place, Shown, Span, SymbolId};
use crate::{Result, Tuning};

/// A page, by its symbol and the id at which it starts. It ends where the next one starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PageId {
    pub symbol: SymbolId,
    pub start: RowId,
}

impl PageId {
    /// A symbol's first page starts at the beginning of time.
    pub fn first_of(symbol: SymbolId) -> Self {
        let start = RowId::MIN;
        Self { symbol, start }
    }
}

impl Part for PageId {
    fn write(&self, key: Key) -> Key {
        self.symbol
            .write(key)
            .time(self.start.time)
            .number(self.start.slot)
    }
}

impl StoredPart for PageId {
    fn read(key: &mut KeyReader) -> Result<Self> {
        Ok(Self {
            symbol: SymbolId::read(key)?,
            start: RowId {
                time: key.time()?,
                slot: key.number()?,
            },
        })
    }

    fn show(self, _: &'static str, shown: &mut Vec<(&'static str, Shown)>) {
        self.symbol.show("symbol", shown);
        self.start.time.show("valid_time", shown);
        if self.start.slot > 0 {
            self.start.slot.show("slot", shown);
        }
    }
}

/// What a read or a write needs to know of a page without reading its rows.
#[derive(Debug, Clone, Default, Encode, Decode)]
pub(crate) struct Page {
    /// The ids that any vintage has stated in it.
    pub span: Option<Span>,
    /// About how many rows it has.
    pub rows: usize,
    /// The witnessed vintages that have ever had an entry in it.
    pub witnessed: Option<Places>,
    /// The same for reconstructed ones.
    pub reconstructed: Option<Places>,
    /// What a read has to lay over its last image.
    pub debt: Debt,
    pub has_images: bool,
    /// Whether an image of it was so large that it is to grow no further.
    pub is_full: bool,
    /// Whether it has an entry for the delta of a single vintage.
    pub has_deltas: bool,
    /// Whether it has an entry for a bundle.
    pub has_bundles: bool,
    /// The commit at which its newest vintage removed its last row, unless it was edited since.
    pub emptied_by: Option<u64>,
    /// The symbol's last bundle, for as long as nothing else has happened to the symbol. It has no
    /// other entry, and no part in `debt`.
    pub open: Option<BundledVintages>,
}

impl Page {
    /// Notes that some vintages have an entry in it.
    pub fn note(&mut self, places: Places, reconstructed: bool) {
        let noted = match reconstructed {
            true => &mut self.reconstructed,
            false => &mut self.witnessed,
        };
        *noted = Some(places.joined(*noted));
        self.emptied_by = None;
    }

    /// How many rows it may grow to by taking in ids beyond its ends.
    pub fn most_rows(&self, tuning: &Tuning) -> usize {
        if self.is_full {
            0
        } else {
            tuning.growing_page_rows
        }
    }

    fn vintages(&self) -> Option<Places> {
        let any = self.witnessed.or(self.reconstructed)?;
        Some(any.joined(self.reconstructed))
    }

    /// The latest vintage that has had an entry in it.
    pub fn newest(&self) -> Option<Place> {
        Some(self.vintages()?.last)
    }

    pub fn overlaps(&self, span: Span) -> bool {
        self.span.is_some_and(|held| held.overlaps(span))
    }

    /// Its open bundle, if that may have a vintage in a range.
    pub fn open_bundle_in(&self, start: Place, end: Place) -> Option<Bundle> {
        let bundle = &self.open.as_ref()?.bundle;
        bundle.overlaps(start, end).then(|| bundle.clone())
    }

    /// Whether any vintage before a bound has had an entry in it.
    pub fn is_begun(&self, before: Place) -> bool {
        self.vintages().is_some_and(|all| all.first < before)
    }

    /// Whether it is known to have lost all its rows before a bound, at a commit.
    pub fn is_emptied(&self, before: Place, at: u64) -> bool {
        self.emptied_by.is_some_and(|commit| commit <= at) && self.newest() < Some(before)
    }

    /// Whether no witnessed vintage lies under a reconstructed one. The witnessed ones alone then
    /// make just those of its rows that came from them.
    pub fn has_witnessed_on_top(&self) -> bool {
        let both = self.reconstructed.zip(self.witnessed);
        both.is_none_or(|(reconstructed, witnessed)| reconstructed.last < witnessed.first)
    }
}

/// Deltas and bundles that a read has to lay over each other.
#[derive(Debug, Clone, Copy, Default, Encode, Decode)]
pub(crate) struct Debt {
    pub layers: usize,
    pub rows: usize,
}

impl Debt {
    pub fn of_layer(rows: usize) -> Self {
        Self { layers: 1, rows }
    }
}

impl AddAssign for Debt {
    fn add_assign(&mut self, other: Self) {
        self.layers += other.layers;
        self.rows += other.rows;
    }
}

/// The rows that a vintage changed in a page.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct Delta {
    pub reconstructed: bool,
    /// Rows stored and removed.
    pub rows: usize,
    /// They all lie in it.
    pub span: Span,
    pub run: Data,
}

/// The ids that a vintage stated in a page without changing them.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct Restated {
    pub reconstructed: bool,
    pub ids: Times,
}

/// What some neighbouring vintages have stated in a page, in entries of their own.
#[derive(Debug, Clone, Copy, Encode, Decode)]
pub(crate) struct Footprint {
    pub span: Span,
    pub newest: Place,
    pub vintages: u64,
}

/// All rows of a page at one place, which stand in for the deltas up to it.
#[derive(Debug, Encode, Decode)]
pub(crate) struct Image {
    /// It holds from this commit on, because an edit replaces the images that it makes wrong.
    pub commit: u64,
    /// What lies between the image before it and this one.
    pub spares: Debt,
    pub rows: usize,
    pub run: Vec<u8>,
}
