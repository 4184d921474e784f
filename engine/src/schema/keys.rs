//! Every kind of index entry: its column family, the letter that starts its key, the parts of
//! that key, and its value. SPEC.md has the same table.
//!
//! A change to any of them needs a new `LAYOUT` in `storage/index/seal.rs`.

use bincode::{Decode, Encode};
use vintagedb_format::Numbers;
use vintagedb_format::key::{Key, KeyReader};
use vintagedb_format::log::{self, FileId, StoreId, Target};

use super::panel::LayerEntry;
use super::parts::{Part, StoredPart};
use super::series::{Clearing, MetadataEntry};
use super::symbology::{Listing, Rules};
use super::{
    Bundle, BundledVintages, ChangeEntry, ColumnHistory, CommitEntry, Delta, Descending, Footprint,
    Frontier, Image, LibraryId, Page, PageId, PanelEntry, PanelId, Place, Restated, Shown, Square,
    StoredAxes, StoredSymbol, StoredTimes, SymbolId, Tip, VintageEntry,
};
use crate::Result;
use crate::storage::index::Family;

/// The key of one kind of entry.
pub(crate) trait EntryKey: Sized {
    /// The layer that may write it.
    type Owner;
    type Value: Encode + Decode<()>;
    const FAMILY: Family;
    const LETTER: u8;

    fn encode(&self) -> Key;
    fn decode(key: &[u8]) -> Result<Self>;
}

/// The owner of the entries about the store as a whole.
pub(crate) enum CatalogKeys {}
/// The owner of the entries about symbols and their rows.
pub(crate) enum SeriesKeys {}
/// The owner of the entries about panels and their cells.
pub(crate) enum PanelKeys {}

/// A key for a person to read.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Described {
    pub kind: &'static str,
    pub parts: Vec<(&'static str, Shown)>,
}

macro_rules! keys {
    ($(
        $(#[$doc:meta])*
        $kind:literal of $owner:ty, in $family:ident under $letter:literal:
            $name:ident { $($part:ident: $ty:ty),* } => $value:ty;
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Debug, Clone, PartialEq, Eq)]
            pub(crate) struct $name {
                $(pub $part: $ty,)*
            }

            impl EntryKey for $name {
                type Owner = $owner;
                type Value = $value;
                const FAMILY: Family = Family::$family;
                const LETTER: u8 = $letter;

                #[inline]
                fn encode(&self) -> Key {
                    let key = Key::new(Self::LETTER);
                    $(let key = self.$part.write(key);)*
                    key
                }

                #[inline]
                fn decode(key: &[u8]) -> Result<Self> {
                    let _reader = &mut KeyReader::new(key);
                    Ok(Self { $($part: StoredPart::read(_reader)?,)* })
                }
            }
        )*

        /// What a key is, or `None` if it is of no known kind.
        // Two kinds with one family and letter would make an arm unreachable, and so fail to
        // compile.
        #[deny(unreachable_patterns)]
        pub(crate) fn describe(family: Family, key: &[u8]) -> Result<Option<Described>> {
            let mut parts = Vec::new();
            let kind = match (family, key.first()) {
                $((Family::$family, Some(&$letter)) => {
                    let $name { $($part),* } = $name::decode(key)?;
                    $($part.show(stringify!($part), &mut parts);)*
                    $kind
                })*
                _ => return Ok(None),
            };
            Ok(Some(Described { kind, parts }))
        }
    };
}

// An entry with a part `since` holds from that commit until the next such entry. As its value,
// `None` says that the name stands for nothing.
keys! {
    /// Where a commit lies in the log.
    "commit" of CatalogKeys, in Catalog under b'c':
        CommitKey { commit: u64 } => CommitEntry;
    /// The last id that was given to a library, a symbol or a panel.
    "last id" of CatalogKeys, in Catalog under b'i':
        LastIdKey {} => u64;
    /// In a rewritten log, its store's first id and the last commit that was rewritten.
    "rewritten" of CatalogKeys, in Catalog under b'w':
        RewrittenKey {} => (StoreId, u64);
    /// The settings of a library or a panel as JSON, each from a commit on, oldest first.
    "settings" of CatalogKeys, in Catalog under b'g':
        SettingsKey { id: u64 } => Vec<(u64, String)>;
    /// A library's id, mode and keys.
    "library" of CatalogKeys, in Catalog under b'l':
        LibraryKey { name: String, since: Descending } => Option<(LibraryId, log::Mode, Vec<String>)>;
    /// The names of a library, a symbol or a panel before and after a commit renamed it.
    "renamed" of CatalogKeys, in Catalog under b'o':
        RenamedKey { id: u64, commit: u64 } => (String, String);
    /// The commit that a pin names.
    "pin" of CatalogKeys, in Catalog under b'n':
        PinKey { name: String, since: Descending } => Option<u64>;
    /// A symbology's number and rules. Symbologies are numbered from 1.
    "symbology" of CatalogKeys, in Catalog under b'r':
        SymbologyKey { since: Descending } => (u64, Rules);
    /// What a symbology lists for an id.
    "instrument" of CatalogKeys, in Catalog under b'd':
        InstrumentKey { symbology: u64, id: String } => Listing;
    /// A curve's name, and what its contracts stand for in a symbology.
    "curve" of CatalogKeys, in Catalog under b'e':
        CurveKey { symbology: u64, name: String } => (String, Vec<Listing>);
    /// Commits at which `compact` left out the history of a library or one of its symbols.
    "discarded" of CatalogKeys, in Catalog under b'x':
        DiscardedSeriesKey { library: String, symbol: Option<String>, from: u64, to: u64 }
            => (Target, u64, u64);
    /// The same for a panel.
    "discarded" of CatalogKeys, in Catalog under b'y':
        DiscardedPanelKey { panel: String, from: u64, to: u64 } => (Target, u64, u64);

    /// A symbol's id and columns.
    "symbol" of SeriesKeys, in Catalog under b's':
        SymbolKey { library: LibraryId, name: String, since: Descending } => Option<StoredSymbol>;
    /// The columns at every commit of a symbol whose columns change often.
    "columns" of SeriesKeys, in Catalog under b'h':
        ColumnHistoryKey { symbol: SymbolId } => ColumnHistory;
    /// How many symbols a library has now.
    "symbol count" of SeriesKeys, in Catalog under b'u':
        SymbolCountKey { library: LibraryId } => u64;
    /// A column's name, the name of its type, and how many of a library's symbols have it so now.
    "column count" of SeriesKeys, in Catalog under b'v':
        ColumnCountKey { library: LibraryId, column: String } => (String, String, u64);
    /// What a symbol's next vintage needs to know.
    "tip" of SeriesKeys, in Catalog under b't':
        TipKey { symbol: SymbolId } => Tip;
    /// The keys of a symbol from one slot on, as a run.
    "keys" of SeriesKeys, in Catalog under b'k':
        KeysKey { symbol: SymbolId, first_slot: u64 } => log::Data;
    /// A change to the metadata of a library or a symbol, numbered within its commit.
    "metadata" of SeriesKeys, in Catalog under b'a':
        MetadataKey { id: u64, commit: u64, number: u64 } => MetadataEntry;
    /// Times that a vintage clears, from one on.
    "clears" of SeriesKeys, in Vintages under b'c':
        ClearingKey { symbol: SymbolId, place: Place, first: i64 } => Clearing;
    /// A vintage's provenance and status.
    "vintage" of SeriesKeys, in Vintages under b'v':
        VintageKey { symbol: SymbolId, place: Place } => VintageEntry;
    /// The vintages of a bundle. One whose status has changed also has an entry of its own, which
    /// counts instead.
    "vintages" of SeriesKeys, in Vintages under b'b':
        BundledVintagesKey { symbol: SymbolId, first: Place } => BundledVintages;
    /// A ruled load that is not reverted. The value is its commit again.
    "fetch" of SeriesKeys, in Vintages under b'f':
        FetchKey { library: LibraryId, fetched_at: i64, commit: u64 } => u64;
    /// The as_of of a version. Of a bundle, only the first has one.
    "version" of SeriesKeys, in Vintages under b'n':
        VersionKey { symbol: SymbolId, version: u64 } => i64;
    /// How far a symbol had come before a commit. Only some commits have one.
    "frontier" of SeriesKeys, in Vintages under b'r':
        FrontierKey { symbol: SymbolId, commit: u64 } => Frontier;
    /// A stretch of a symbol's valid-time axis.
    "page" of SeriesKeys, in Rows under b'p':
        PageKey { page: PageId } => Page;
    /// The rows that a vintage changed in a page, from a commit on. `None` cancels the earlier
    /// entries.
    "run" of SeriesKeys, in Rows under b'd':
        DeltaKey { page: PageId, place: Place, commit: u64 } => Option<Delta>;
    /// The times that a vintage only restated in a page, from a commit on. `None` cancels the
    /// earlier entries.
    "restated" of SeriesKeys, in Vintages under b's':
        RestatedKey { page: PageId, place: Place, commit: u64 } => Option<Restated>;
    /// What the vintages from one up to the next such entry have stated in a page. It tells a repair
    /// where it can stop.
    "footprint" of SeriesKeys, in Vintages under b'g':
        FootprintKey { page: PageId, first: Place } => Footprint;
    /// What the vintages of a bundle state in a page. A vintage's own entry counts instead.
    "bundle" of SeriesKeys, in Rows under b'b':
        BundleKey { page: PageId, first: Place } => Bundle;
    /// All rows of a page as of a vintage.
    "image" of SeriesKeys, in Images under b'i':
        ImageKey { page: PageId, place: Place } => Image;

    /// A panel's id, and which of its changes count.
    "panel" of PanelKeys, in Catalog under b'p':
        PanelKey { name: String, since: Descending } => Option<PanelEntry>;
    /// One change to a panel. They are numbered from 1.
    "change" of PanelKeys, in Panels under b'e':
        ChangeKey { panel: PanelId, change: u64 } => ChangeEntry;
    /// A panel's axes and variables after a change.
    "axes" of PanelKeys, in Panels under b's':
        AxesKey { panel: PanelId, change: u64 } => StoredAxes;
    /// A block of a time axis, which the axes of this and of later changes name.
    "times" of PanelKeys, in Panels under b't':
        TimesKey { panel: PanelId, change: u64, number: u64 } => StoredTimes;
    /// When some of the times that a change adds are known: from `first` on, after `earlier` others.
    "known" of PanelKeys, in Panels under b'n':
        TimesKnownKey { panel: PanelId, change: u64, first: i64, earlier: u64 } => Numbers;
    /// The changes of one history of a panel by as_of. The value is the change again.
    "as_of" of PanelKeys, in Panels under b'a':
        ChangeAsOfKey { panel: PanelId, history: u64, as_of: i64, change: u64 } => u64;
    /// One layer of cells in a square. `epoch` is the change that last emptied the panel.
    "cells" of PanelKeys, in Panels under b'k':
        CellsKey {
            panel: PanelId, epoch: u64, square: Square, by_change: Descending, record: Descending
        } => LayerEntry;
    /// A chunk file that a commit names.
    "file" of PanelKeys, in Panels under b'f':
        FileKey { commit: u64, number: u64 } => FileId;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delta(start: i64, as_of: i64) -> DeltaKey {
        DeltaKey {
            page: PageId {
                symbol: SymbolId(7),
                start: vintagedb_format::RowId::first_at(start),
            },
            place: Place { as_of, version: 2 },
            commit: 3,
        }
    }

    #[test]
    fn rows_sort_by_symbol_then_valid_time_then_as_of() {
        let keys = [delta(-5, 9), delta(0, -1), delta(0, 0), delta(1, -9)];
        assert!(keys.map(|key| key.encode()).is_sorted());
    }

    #[test]
    fn a_names_newest_entry_sorts_first_and_before_longer_names() {
        let key = |name: &str, since| {
            PinKey {
                name: name.into(),
                since: Descending(since),
            }
            .encode()
        };
        assert!([key("a", 9), key("a", 1), key("ab", 9)].is_sorted());
    }

    #[test]
    fn keys_read_back() {
        assert_eq!(
            DeltaKey::decode(&delta(-5, 9).encode()).unwrap(),
            delta(-5, 9)
        );
        for symbol in [None, Some("gdp".to_owned())] {
            let key = DiscardedSeriesKey {
                library: "macro".into(),
                symbol,
                from: 1,
                to: 2,
            };
            assert_eq!(DiscardedSeriesKey::decode(&key.encode()).unwrap(), key);
        }
    }

    #[test]
    fn a_key_is_described_by_its_family_and_letter() {
        let key = TipKey {
            symbol: SymbolId(7),
        }
        .encode();
        let tip = Described {
            kind: "tip",
            parts: vec![("symbol", Shown::Id(7))],
        };
        assert_eq!(describe(Family::Catalog, &key).unwrap(), Some(tip));
        assert_eq!(describe(Family::Images, &key).unwrap(), None);
    }
}
