//! Applying a bundle: many vintages at the cost of one.

use std::sync::Arc;

use vintagedb_format::log::{self, Data, VintageColumn};
use vintagedb_format::{Numbers, Releases};

use super::Applier;
use super::growth::Growth;
use super::vintage::{check_may_lie_over, check_sound, show_columns};
use crate::Result;
use crate::schema::keys::{BundledVintagesKey, VersionKey};
use crate::schema::{
    Bundle, BundledVintages, LibraryEntry, NEWEST, Place, Symbol, SymbolId, Tie, Tip,
};
use crate::series::bundles::{self, BundlePart, Unfolded};
use crate::series::pages::{PageReader, has_revisions};
use crate::series::times::{span_of, union};

/// What all symbols of a record have in common.
struct Common {
    library: LibraryEntry,
    source: Option<Arc<str>>,
    source_url: Option<Arc<str>>,
    columns: Arc<[VintageColumn]>,
}

impl Applier<'_> {
    pub fn bundle(&mut self, record: &log::Bundle) -> Result<()> {
        let common = Common {
            library: self.reader().catalog().library(&record.library, NEWEST)?,
            source: record.source.as_deref().map(Arc::from),
            source_url: record.source_url.as_deref().map(Arc::from),
            columns: record.columns.as_slice().into(),
        };
        check_may_lie_over(common.library.mode)?;
        for part in BundlePart::all_of(self.0.state(), record)? {
            self.bundle_part(&common, &part)?;
        }
        Ok(())
    }

    fn bundle_part(&mut self, common: &Common, part: &BundlePart) -> Result<()> {
        let Common {
            library, columns, ..
        } = common;
        let name = &part.symbol.name;
        let (held, tip) = self.symbol_and_tip(library, name)?;
        check_sound(
            name,
            part.first().version..=part.last().version,
            columns,
            tip,
        )?;
        let mut times = union(&[&part.stamps().times, &part.restated.times]);
        times.dedup();
        if let Some(held) = &held
            && tip.newest > Some(part.first())
            && self.is_stated_from(held.id, part.first(), &times)?
        {
            return self.unfolded(part);
        }

        let mut symbol = self.held_or_new(&held)?;
        symbol.widen(columns)?;
        self.advance_tip(symbol.id, tip, part.last(), times.last().copied());
        self.add_entries(common, part, &symbol, tip, &times)?;
        if !show_columns(&mut symbol, library.mode, part.first(), columns, tip) {
            symbol = self.derive_symbol(symbol.id, library.mode)?;
        }
        if held.as_ref() != Some(&symbol) {
            self.bind(library, name.clone(), Some(symbol));
        }
        Ok(())
    }

    /// Whether a live vintage from `start` on states any of some rising times.
    fn is_stated_from(&self, symbol: SymbolId, start: Place, times: &[i64]) -> Result<bool> {
        for (id, _) in self.reader().pages(symbol, span_of(times))? {
            let page = PageReader::new(self.reader(), id);
            if page.first_stating(start, times)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Applies the vintages one by one, which repairs those that lie after them.
    fn unfolded(&mut self, part: &BundlePart) -> Result<()> {
        for Unfolded { vintage, rows } in part.unfold()? {
            let open = self.vintage(vintage, Tie::LiesOver)?;
            self.rows(open, rows)?;
        }
        Ok(())
    }

    /// `tip` is the symbol's before the bundle, and `times` are those that the bundle states.
    fn add_entries(
        &mut self,
        common: &Common,
        part: &BundlePart,
        symbol: &Symbol,
        tip: Tip,
        times: &[i64],
    ) -> Result<()> {
        let fields = symbol.fields();
        let mode = common.library.mode;
        let id = symbol.id;
        let mut entry = self.entry_without_rows(common, part)?;
        let Bundle {
            first,
            reconstructed,
            ..
        } = entry.bundle;
        let mut shares = self
            .editor(id, mode, &fields, first, reconstructed)
            .make_room_for_bundle(times)?;

        let growth = match &shares[..] {
            [only] => Growth::find(self.reader(), only.id, tip, &entry)?,
            _ => None,
        };
        if let Some(growth) = growth
            && let Some(share) = shares.pop()
        {
            let replaced = growth.firsts();
            let grown = growth.taking_in(self.0.state(), entry, part.frame()?)?;
            self.editor(id, mode, &fields, first, reconstructed)
                .replace_bundles(share, &replaced, grown.bundle.clone(), part.stamps().len())?;
            for &first in &replaced[1..] {
                self.delete_bundled_vintages(id, first);
            }
            return self.put_bundled_vintages(id, grown, true);
        }

        entry.bundle.changed = part.data()?;
        self.editor(id, mode, &fields, first, reconstructed)
            .add_bundle(shares, &entry.bundle)?;
        let Place { as_of, version } = first;
        self.0.put(
            &VersionKey {
                symbol: id,
                version,
            },
            &as_of,
        );
        self.put_bundled_vintages(id, entry, tip.newest < Some(first))
    }

    fn entry_without_rows(&self, common: &Common, part: &BundlePart) -> Result<BundledVintages> {
        let for_each = |number: i64| Numbers::new(&vec![number; part.symbol.vintages as usize]);
        let bundle = Bundle {
            first: part.first(),
            last: part.last(),
            reach: part.last(),
            reconstructed: part.record.reconstructed,
            changed: Data::Inline(Vec::new()),
            rows: part.stamps().len(),
            has_revisions: has_revisions(part.stamps()),
            restated: part.record.restated.clone(),
            commits: for_each(self.commit() as i64)?,
            withdrawn_by: None,
        };
        Ok(BundledVintages {
            bundle,
            fetched_at: part.record.fetched_at.map(for_each).transpose()?,
            source: common.source.clone(),
            source_url: common.source_url.clone(),
            columns: common.columns.clone(),
        })
    }

    fn put_bundled_vintages(
        &mut self,
        symbol: SymbolId,
        mut entry: BundledVintages,
        comes_last: bool,
    ) -> Result<()> {
        if let Data::Inline(bytes) = &mut entry.bundle.changed {
            *bytes = Releases::parse(std::mem::take(bytes).into())?.without_columns();
        }
        if !comes_last {
            return bundles::insert(&mut self.0, symbol, entry);
        }
        let first = entry.bundle.first;
        self.0.put(&BundledVintagesKey { symbol, first }, &entry);
        Ok(())
    }

    fn delete_bundled_vintages(&mut self, symbol: SymbolId, first: Place) {
        let version = first.version;
        self.0.delete(&BundledVintagesKey { symbol, first });
        self.0.delete(&VersionKey { symbol, version });
    }
}
