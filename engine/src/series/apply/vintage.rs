//! Applying a new vintage, and the rows that follow it.

use std::sync::Arc;

use vintagedb_format::log::{Data, Rows, Vintage};
use vintagedb_format::{Field, Run, limits};

use super::{Applier, NamedSymbol};
use crate::Result;
use crate::names::check_name;
use crate::schema::keys::{TipKey, VersionKey};
use crate::schema::{Mode, NEWEST, Place, Span, Symbol, SymbolId, Tip, VintageEntry, names};
use crate::series::pages::{Addition, LoggedRun};
use crate::series::times::union;

/// Versions stay below this, which leaves room for the flag that a row's origin keeps beside one.
const VERSION_LIMIT: u64 = u64::MAX >> 2;

/// The vintage whose rows are arriving.
#[derive(Clone)]
pub(crate) struct OpenVintage {
    symbol: SymbolId,
    mode: Mode,
    fields: Arc<[Field]>,
    entry: VintageEntry,
    is_newest: bool,
}

impl Applier<'_> {
    /// Starts a vintage, whose rows follow.
    pub fn vintage(&mut self, vintage: Vintage) -> Result<OpenVintage> {
        check_name("symbol", &vintage.symbol)?;
        let library = self.reader().catalog().library(&vintage.library, NEWEST)?;
        let mode = library.mode;
        let (name, entry) = new_entry(vintage, self.commit());
        let held = self.reader().find_symbol(&library, &name, NEWEST)?;
        let mut symbol = match &held {
            Some(symbol) => symbol.clone(),
            None => Symbol::new(SymbolId(self.0.new_id()?)),
        };
        let tip = self
            .reader()
            .tip(held.as_ref().map_or(SymbolId::UNBORN, |held| held.id))?;
        check_sound(&name, &entry, tip)?;

        self.advance_tip(symbol.id, tip, entry.place);
        let named = NamedSymbol {
            library: &library,
            name: &name,
            symbol: &symbol,
        };
        let replaced_columns = self.replace_same_as_of(named, tip, entry.place)?;
        self.add_vintage(symbol.id, &entry);
        symbol.widen(&entry.columns)?;
        let is_up_to_date = match replaced_columns {
            Some(replaced) => replaced == names(&entry.columns),
            None => show_columns(&mut symbol, mode, &entry, tip),
        };
        if !is_up_to_date {
            symbol = self.derive_symbol(symbol.id, mode)?;
        }

        let open = OpenVintage {
            symbol: symbol.id,
            mode,
            fields: symbol.fields().into(),
            is_newest: is_newest(tip, &entry),
            entry,
        };
        if held.as_ref() != Some(&symbol) {
            self.bind(&library, name, Some(symbol));
        }
        Ok(open)
    }

    /// Adds rows to the vintage that came last.
    pub fn rows(&mut self, mut open: OpenVintage, rows: Rows) -> Result<OpenVintage> {
        let changed = rows.changed.map(|data| self.logged_run(data)).transpose()?;
        let mut put = Vec::new();
        let mut removed = Vec::new();
        if let Some(LoggedRun { run, .. }) = &changed {
            put = run.times()?;
            removed = run.removed()?;
        }
        let restated = rows.restated.to_vec()?;
        let stated = union(&[&put, &removed, &restated]);
        count_rows(
            &mut open.entry,
            &stated,
            put.len() + removed.len(),
            restated.len(),
        )?;
        self.put_vintage(open.symbol, &open.entry);

        let addition = Addition {
            changed: changed.as_ref(),
            restated: &restated,
            stated: &stated,
            is_newest: open.is_newest,
        };
        self.editor(open.symbol, open.mode, &open.fields, &open.entry)
            .add(&addition)?;
        Ok(open)
    }

    fn advance_tip(&mut self, symbol: SymbolId, tip: Tip, place: Place) {
        let advanced = Tip {
            next_version: place.version + 1,
            commit: self.commit(),
            newest: tip.newest.max(Some(place)),
        };
        self.0.put(&TipKey { symbol }, &advanced);
    }

    fn add_vintage(&mut self, symbol: SymbolId, entry: &VintageEntry) {
        let Place { as_of, version } = entry.place;
        self.0.put(&VersionKey { symbol, version }, &as_of);
        self.put_vintage(symbol, entry);
    }

    fn logged_run(&self, data: Data) -> Result<LoggedRun> {
        let run = Run::parse(self.0.state().bytes(data.clone())?)?;
        Ok(LoggedRun { run, data })
    }
}

/// Whether a new vintage lies after all that its symbol has had.
fn is_newest(tip: Tip, entry: &VintageEntry) -> bool {
    tip.newest < Some(entry.place)
}

/// Takes a new vintage's column names into its symbol. Returns false where the symbol's entry has
/// to be worked out anew.
fn show_columns(symbol: &mut Symbol, mode: Mode, entry: &VintageEntry, tip: Tip) -> bool {
    let columns = names(&entry.columns);
    if !is_newest(tip, entry) {
        return symbol.show_backfill(mode, entry.place, columns);
    }
    symbol.show_newest(mode, entry.place, columns);
    true
}

/// The name of a vintage's symbol, and its entry before any of its rows.
fn new_entry(vintage: Vintage, commit: u64) -> (String, VintageEntry) {
    let entry = VintageEntry {
        place: Place {
            as_of: vintage.as_of,
            version: vintage.version,
        },
        commit,
        fetched_at: vintage.fetched_at,
        reconstructed: vintage.reconstructed,
        source: vintage.source,
        source_url: vintage.source_url,
        columns: vintage.columns,
        rows_changed: 0,
        rows_restated: 0,
        span: None,
        changes: Vec::new(),
    };
    (vintage.symbol, entry)
}

/// Refuses a vintage that no writer would have logged.
fn check_sound(name: &str, entry: &VintageEntry, tip: Tip) -> Result<()> {
    let version = entry.place.version;
    let is_in_order = (tip.next_version..VERSION_LIMIT).contains(&version);
    let has_valid_types = entry
        .columns
        .iter()
        .all(|column| column.field.ty.is_valid());
    if is_in_order && has_valid_types && entry.columns.len() <= limits::COLUMNS {
        return Ok(());
    }
    Err(invalid!(
        "version {version} of {name:?} is out of order or has columns that the format lacks"
    ))
}

/// Counts a record's rows into its vintage's entry. `stated` has each of their times once.
fn count_rows(
    entry: &mut VintageEntry,
    stated: &[i64],
    changed: usize,
    restated: usize,
) -> Result<()> {
    let Some(span) = Span::of(stated) else {
        return Err(invalid!("a record of rows is empty"));
    };
    let has_repeats = stated.len() != changed + restated;
    let goes_back = entry.span.is_some_and(|earlier| span.first <= earlier.last);
    if has_repeats || goes_back {
        return Err(invalid!(
            "a vintage states a valid_time twice or out of order"
        ));
    }
    entry.span = Some(Span {
        first: entry.span.unwrap_or(span).first,
        last: span.last,
    });
    entry.rows_changed += changed as u64;
    entry.rows_restated += restated as u64;
    Ok(())
}
