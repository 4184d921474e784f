//! A symbol's tip: finding it, and moving it past a bundle.

use vintagedb_format::Ids;

use crate::Result;
use crate::names::check_name;
use crate::schema::{LibraryEntry, NEWEST, Symbol, SymbolId, Tip};
use crate::series::bundles::BundlePart;
use crate::series::reader::Reader;

/// What the store has of the symbol that a new vintage names.
pub(super) fn symbol_and_tip(
    reader: Reader,
    library: &LibraryEntry,
    name: &str,
) -> Result<(Option<Symbol>, Tip)> {
    check_name("symbol", name)?;
    let held = reader.find_symbol(library, name, NEWEST)?;
    let id = held.as_ref().map_or(SymbolId::UNBORN, |held| held.id);
    Ok((held, reader.tip(id)?))
}

/// A symbol's tip after a commit has stored a part of a bundle, which states some rising ids.
pub(super) fn tip_after(tip: Tip, commit: u64, part: &BundlePart, stated: Ids) -> Tip {
    let vintages = part.symbol.vintages.into();
    tip.advanced(commit, part.last(), stated).counting(
        vintages,
        part.first(),
        part.record.reconstructed,
    )
}
