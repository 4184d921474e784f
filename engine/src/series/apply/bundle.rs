//! Applying a bundle: many vintages at the cost of one.

use std::sync::Arc;

use vintagedb_format::log::{self, Data, Repacked, VintageColumn};
use vintagedb_format::{Ids, Numbers, Releases, RowId};

use super::Applier;
use super::columns::derive_symbol;
use super::keys::{allowed_slots, check_slots};
use super::open_bundle::{Grown, may_stay_open};
use super::tip::{symbol_and_tip, tip_after};
use super::vintage::{check_may_lie_over, check_sound, show_columns};
use crate::schema::keys::{BundledVintagesKey, PageKey, TipKey, VersionKey};
use crate::schema::{
    Bundle, BundledVintages, LibraryEntry, Mode, NEWEST, Place, Symbol, SymbolId, Tie, Tip,
};
use crate::series::bundles::{self, BundlePart, Unfolded};
use crate::series::ids::union;
use crate::series::pages::has_revisions;
use crate::series::reader::Reader;
use crate::storage::State;
use crate::{Result, machine};

/// What all symbols of a record have in common.
struct Common<'a> {
    library: LibraryEntry,
    /// There where its vintages are of several commits.
    repacked: Option<&'a Repacked>,
    source: Option<Arc<str>>,
    source_url: Option<Arc<str>>,
    columns: Arc<[VintageColumn]>,
}

/// Reading a symbol's entries and encoding a few rows is about as much work as this many values.
const PART_WORK: usize = 2048;

/// What can be worked out for one symbol of a record before any entry is written.
enum Prepared {
    Grown(Grown),
    New(NewBundle),
}

/// A bundle that starts an entry, and what the store has of its symbol.
struct NewBundle {
    held: Option<Symbol>,
    tip: Tip,
    entry: BundledVintages,
}

impl Common<'_> {
    fn prepare(&self, reader: Reader, part: &BundlePart) -> Result<Prepared> {
        let name = &part.symbol.name;
        let (held, tip) = symbol_and_tip(reader, &self.library, name)?;
        let versions = part.first().version..=part.last().version;
        check_sound(name, versions, &self.columns, tip)?;
        let slots = allowed_slots(&self.library, held.as_ref().unwrap_or(&Symbol::default()));
        for stamps in [part.stamps(), &part.restated]
            .into_iter()
            .filter(|it| !it.is_empty())
        {
            check_slots(&slots, stamps.ids.ids())?;
        }
        let mut entry = self.entry_without_rows(part, reader.state().next_commit())?;
        if let Some(repacked) = self.repacked {
            entry.bundle.commits = repacked.commits.clone();
            entry.fetched_at.clone_from(&repacked.fetched_at);
        }
        if let Some(held) = &held
            && let Some(grown) = Grown::find(reader, held.id, tip, part, &entry)?
        {
            return Ok(Prepared::Grown(grown));
        }
        entry.bundle.changed = part.data()?;
        Ok(Prepared::New(NewBundle { held, tip, entry }))
    }

    fn entry_without_rows(&self, part: &BundlePart, commit: u64) -> Result<BundledVintages> {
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
            commits: for_each(commit as i64)?,
            withdrawn_by: None,
        };
        Ok(BundledVintages {
            bundle,
            fetched_at: part.record.fetched_at.map(for_each).transpose()?,
            source: self.source.clone(),
            source_url: self.source_url.clone(),
            columns: self.columns.clone(),
        })
    }
}

/// Whether the parts of a record of repacked vintages can follow a state. Reads at the earlier commits
/// can show them only if they change nothing but rows.
pub(crate) fn may_be_repacked(
    state: &State,
    record: &Repacked,
    parts: &[BundlePart],
) -> Result<bool> {
    let [part] = parts else {
        return Ok(false);
    };
    let reader = Reader::new(state);
    let library = reader.catalog().library(&record.bundle.library, NEWEST)?;
    let (held, tip) = symbol_and_tip(reader, &library, &part.symbol.name)?;
    let commits = record.commits.to_vec()?;
    let count = part.symbol.vintages as usize;
    let bounded = [
        &[tip.commit.max(1) as i64],
        &commits[..],
        &[state.next_commit() as i64],
    ];
    Ok(commits.len() == count
        && record.fetched_at.iter().all(|it| it.count() == count)
        && bounded.concat().is_sorted()
        && held.is_some_and(|it| only_adds_rows(&it, tip, part.first(), &record.bundle.columns)))
}

/// Whether a further vintage at a place would lie after all that a symbol has had, and leave its
/// entry as it is.
pub(crate) fn only_adds_rows(
    symbol: &Symbol,
    tip: Tip,
    place: Place,
    columns: &[VintageColumn],
) -> bool {
    let mut after = symbol.clone();
    after.widen(columns);
    after.show_newest(Mode::Merge, place, columns);
    symbol.exists() && tip.newest < Some(Place::before(place.as_of)) && after == *symbol
}

impl Applier<'_> {
    pub fn bundle(&mut self, record: &log::Bundle) -> Result<()> {
        self.any_bundle(record, None)
    }

    pub fn repacked(&mut self, record: &Repacked) -> Result<()> {
        self.any_bundle(&record.bundle, Some(record))
    }

    fn any_bundle(&mut self, record: &log::Bundle, repacked: Option<&Repacked>) -> Result<()> {
        let reader = self.reader();
        let common = Common {
            repacked,
            library: reader.catalog().library(&record.library, NEWEST)?,
            source: record.source.as_deref().map(Arc::from),
            source_url: record.source_url.as_deref().map(Arc::from),
            columns: record.columns.as_slice().into(),
        };
        check_may_lie_over(common.library.mode)?;
        let parts = BundlePart::all_of(reader.state(), record)?;
        if let Some(repacked) = repacked
            && !may_be_repacked(reader.state(), repacked, &parts)?
        {
            return Err(invalid!(
                "repacked vintages do not follow their symbol's others"
            ));
        }
        let prepare = |part| common.prepare(reader, part);
        let prepared = machine::map(parts.iter().collect(), parts.len() * PART_WORK, prepare)?;
        let is_new_symbol = |it: &&Prepared| matches!(it, Prepared::New(new) if new.held.is_none());
        let new_symbols = prepared.iter().filter(is_new_symbol).count();
        let mut ids = self.entries.new_ids(new_symbols as u64)?;
        for (part, prepared) in parts.iter().zip(prepared) {
            match prepared {
                Prepared::Grown(grown) => self.put_grown(grown),
                Prepared::New(new) => {
                    let unborn = || Symbol::new(SymbolId(ids.next().unwrap_or_default()));
                    let symbol = new.held.clone().unwrap_or_else(unborn);
                    self.new_bundle(&common, part, new, symbol)?
                }
            }
        }
        Ok(())
    }

    fn new_bundle(
        &mut self,
        common: &Common,
        part: &BundlePart,
        new: NewBundle,
        mut symbol: Symbol,
    ) -> Result<()> {
        let Common {
            library, columns, ..
        } = common;
        let NewBundle { held, tip, entry } = new;
        let tip = self.close_open_bundle(&symbol, library.mode, tip)?;
        let ids = union(&[part.stamps().ids.ids(), part.restated.ids.ids()]);
        let ids = ids.ids();
        let comes_last = tip.newest < Some(part.first());
        if !comes_last
            && self
                .reader()
                .vintage_stating(symbol.id, part.first(), ids)?
                .is_some()
        {
            return self.unfolded(part);
        }
        symbol.widen(columns);
        if held.is_some() {
            let first_commit = entry.bundle.commits.to_vec()?[0];
            self.note_frontier(symbol.id, first_commit as u64, tip)?;
        }
        let mut advanced = tip_after(tip, self.commit(), part, ids);
        advanced.open_page = self.add_entries(&symbol, library.mode, entry, ids, tip)?;
        self.entries.put(&TipKey { symbol: symbol.id }, &advanced);
        if !show_columns(&mut symbol, library.mode, part.first(), columns, tip) {
            symbol = derive_symbol(self.reader(), &symbol, library.mode)?;
        }
        let name = part.symbol.name.clone();
        self.bind(library, name, held.as_ref(), Some(symbol))
    }

    /// Applies the vintages one by one, which repairs those that lie after them.
    fn unfolded(&mut self, part: &BundlePart) -> Result<()> {
        for Unfolded { vintage, rows } in part.unfold()? {
            let open = self.vintage(vintage, Tie::LiesOver)?;
            self.rows(open, rows)?;
        }
        Ok(())
    }

    /// Stores a bundle that states these ids. Where it stays open, returns its page's start.
    /// `tip` is the symbol's before it.
    fn add_entries(
        &mut self,
        symbol: &Symbol,
        mode: Mode,
        entry: BundledVintages,
        ids: Ids,
        tip: Tip,
    ) -> Result<Option<RowId>> {
        let bundle = &entry.bundle;
        let comes_last = tip.newest < Some(bundle.first);
        let may_stay_open = comes_last && may_stay_open(bundle, self.entries.state().tuning());
        let fields = symbol.fields();
        let mut editor = self.editor(symbol.id, mode, &fields);
        let mut shares = editor.make_room_for_bundle(ids, tip)?;
        if may_stay_open && let [only] = &mut shares[..] {
            only.page.note(bundle.places(), bundle.reconstructed);
            only.page.open = Some(entry);
            self.entries.put(&PageKey { page: only.id }, &only.page);
            return Ok(Some(only.id.start));
        }
        editor.add_bundle(shares, bundle)?;
        self.put_bundled_vintages(symbol.id, entry, comes_last)?;
        Ok(None)
    }

    /// Lists a bundle among its symbol's vintages and versions.
    pub(super) fn put_bundled_vintages(
        &mut self,
        symbol: SymbolId,
        mut entry: BundledVintages,
        comes_last: bool,
    ) -> Result<()> {
        if let Data::Inline(bytes) = &mut entry.bundle.changed {
            *bytes = Releases::parse(std::mem::take(bytes).into())?.without_columns()?;
        }
        let first = entry.bundle.first;
        let version = first.version;
        self.entries
            .put(&VersionKey { symbol, version }, &first.as_of);
        if !comes_last {
            return bundles::insert(&mut self.entries, symbol, entry);
        }
        self.entries
            .put(&BundledVintagesKey { symbol, first }, &entry);
        Ok(())
    }
}
