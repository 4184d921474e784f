//! Finding the bundles whose vintages lie in a range, in a page or in a whole symbol.
//!
//! Bundles are keyed by their first vintage, and may overlap each other. Each knows how far it and
//! those before it reach, so a search goes back only as far as one may still lie in the range.

use crate::Result;
use crate::schema::keys::{BundleKey, BundledVintagesKey, EntryKey, SeriesKeys};
use crate::schema::{Bundle, BundledVintages, Entries, EntriesMut, PageId, Place, SymbolId};

/// What holds bundles: a page or a symbol.
pub(crate) trait BundleHolder: Copy {
    type Key: EntryKey<Owner = SeriesKeys, Value = Self::Entry>;
    type Entry;

    fn key(self, first: Place) -> Self::Key;
    fn bundle(entry: &mut Self::Entry) -> &mut Bundle;
}

impl BundleHolder for PageId {
    type Key = BundleKey;
    type Entry = Bundle;

    fn key(self, first: Place) -> BundleKey {
        BundleKey { page: self, first }
    }

    fn bundle(entry: &mut Bundle) -> &mut Bundle {
        entry
    }
}

impl BundleHolder for SymbolId {
    type Key = BundledVintagesKey;
    type Entry = BundledVintages;

    fn key(self, first: Place) -> BundledVintagesKey {
        BundledVintagesKey {
            symbol: self,
            first,
        }
    }

    fn bundle(entry: &mut BundledVintages) -> &mut Bundle {
        &mut entry.bundle
    }
}

/// The bundles that may have a vintage from `start` up to, but without, `end`. The one that starts
/// last comes first.
pub(crate) fn overlapping<'a, H: BundleHolder + 'a>(
    entries: Entries<'a>,
    holder: H,
    start: Place,
    end: Place,
) -> impl Iterator<Item = Result<H::Entry>> + use<'a, H> {
    let mut earlier = entries.range_back(holder.key(Place::FIRST)..holder.key(end));
    let mut next = move || {
        for found in earlier.by_ref() {
            let mut entry = found?.value()?;
            let bundle = H::bundle(&mut entry);
            if bundle.reach < start {
                break;
            }
            if bundle.last >= start {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    };
    std::iter::from_fn(move || next().transpose()).fuse()
}

/// Stores a bundle that may start before others.
pub(crate) fn insert<H: BundleHolder>(
    entries: &mut EntriesMut<SeriesKeys>,
    holder: H,
    mut entry: H::Entry,
) -> Result<()> {
    let index = Entries::new(entries.state());
    let bundle = H::bundle(&mut entry);
    let Bundle { first, last, .. } = *bundle;
    bundle.reach = last;
    if let Some(before) = index
        .range_back(holder.key(Place::FIRST)..holder.key(first))
        .next()
    {
        bundle.reach = last.max(H::bundle(&mut before?.value()?).reach);
    }

    let mut updated = vec![entry];
    for found in index.range(holder.key(first.next())..holder.key(last)) {
        let mut later = found?.value()?;
        let reach = &mut H::bundle(&mut later).reach;
        if *reach >= last {
            break;
        }
        *reach = last;
        updated.push(later);
    }
    for mut entry in updated {
        entries.put(&holder.key(H::bundle(&mut entry).first), &entry);
    }
    Ok(())
}
