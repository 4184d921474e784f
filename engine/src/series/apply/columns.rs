//! Working out a symbol's columns, once its past has changed.

use std::ops::RangeInclusive;
use std::sync::Arc;

use vintagedb_format::log::VintageColumn;

use crate::Result;
use crate::schema::keys::VersionKey;
use crate::schema::{Mode, NEWEST, Place, Status, Symbol, Tie, VintageEntry, have_same_names};
use crate::series::reader::Reader;

/// Vintages of one commit that were just reverted, all with the same columns.
pub(super) struct RevertedAlike<'a> {
    pub first_version: u64,
    pub as_ofs: RangeInclusive<i64>,
    pub columns: &'a [VintageColumn],
    /// The columns of each vintage that came back for them.
    pub returned: Vec<&'a [VintageColumn]>,
}

/// Works a symbol's entry out from all its vintages. A replaced vintage keeps its say in the types,
/// so that it fits when a revert brings it back.
pub(super) fn derive_symbol(reader: Reader, held: &Symbol, mode: Mode) -> Result<Symbol> {
    let mut typing = Vec::new();
    let mut showing = Vec::<(Place, Arc<[VintageColumn]>)>::new();
    for vintage in reader.vintages(held.id, Place::FIRST, Place::LAST) {
        let vintage = vintage?;
        if vintage.status(NEWEST) == Some(Status::Reverted) {
            continue;
        }
        let is_as_last = showing.last().is_some_and(|it| it.1 == vintage.columns);
        if vintage.is_live(NEWEST) && !is_as_last {
            showing.push((vintage.place, vintage.columns.clone()));
        }
        typing.push((vintage.place.version, vintage.columns));
    }
    let mut symbol = held.typed_by(typing);
    for (place, columns) in showing {
        symbol.show_newest(mode, place, &columns);
    }
    Ok(symbol)
}

/// A symbol that has the types of a new vintage, with its names too. The vintage lies under others,
/// or has replaced some.
pub(super) fn symbol_with(
    reader: Reader,
    mut symbol: Symbol,
    mode: Mode,
    new: &VintageEntry,
) -> Result<Symbol> {
    let start = match new.tie {
        Tie::Replaces => Place::before(new.place.as_of),
        Tie::LiesOver => new.place,
    };
    let next = reader.first_live_vintage(symbol.id, new.place.next(), NEWEST)?;
    if symbol.show_between(mode, start, new, next.as_ref()) {
        return Ok(symbol);
    }
    derive_symbol(reader, &symbol, mode)
}

impl RevertedAlike<'_> {
    /// The symbol without them, where a look at their neighbours shows that they brought it no
    /// column and no type.
    pub fn symbol_without(&self, reader: Reader, held: &Symbol) -> Result<Option<Symbol>> {
        let is_alike = |columns: &&[VintageColumn]| have_same_names(columns, self.columns);
        let changed_columns = held.later_changes().any(|it| self.as_ofs.contains(&it));
        if changed_columns
            || !self.returned.iter().all(is_alike)
            || self.may_have_brought_types(reader, held)?
        {
            return Ok(None);
        }
        let start = Place::before(held.first_as_of().unwrap_or(i64::MIN));
        let Some(first) = reader.first_live_vintage(held.id, start, NEWEST)? else {
            return Ok(None);
        };
        let mut symbol = held.clone();
        let is_as_before = symbol.show_as_first(first.place, &first.columns);
        Ok(is_as_before.then_some(symbol))
    }

    /// They have brought none if the last earlier version with a say in the types has their columns.
    fn may_have_brought_types(&self, reader: Reader, held: &Symbol) -> Result<bool> {
        if self.columns.is_empty() {
            return Ok(false);
        }
        let symbol = held.id;
        let key = |version| VersionKey { symbol, version };
        for found in reader.entries().range_back(key(0)..key(self.first_version)) {
            let earlier = reader.vintage(symbol, found?.key()?.version)?;
            if earlier.columns.is_empty() {
                continue;
            }
            if *earlier.columns != *self.columns {
                break;
            }
            if earlier.status(NEWEST) != Some(Status::Reverted) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
