//! Applying a new vintage, and the rows that follow it.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use vintagedb_format::log::{Clears, Data, Rows, Vintage, VintageColumn};
use vintagedb_format::{Field, IdList, Ids, Run, limits};

use super::columns::symbol_with;
use super::extent::SeriesAt;
use super::keys::{allowed_slots, check_slots};
use super::tip::symbol_and_tip;
use super::{Applier, NamedSymbol};
use crate::schema::keys::{ClearingKey, TipKey, VersionKey};
use crate::schema::{
    Clearing, Mode, NEWEST, Place, Span, Symbol, SymbolId, Tie, Tip, VintageEntry, have_same_names,
};
use crate::series::clears::Cleared;
use crate::series::ids::union;
use crate::series::metadata;
use crate::series::pages::{Addition, LoggedRun};
use crate::{Result, work};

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
    tip: Tip,
    slots: Range<u64>,
}

impl Applier<'_> {
    /// Starts a vintage, whose rows follow. Bars lie over each other whatever `tie` says.
    pub fn vintage(&mut self, vintage: Vintage, tie: Tie) -> Result<OpenVintage> {
        let library = self.reader().catalog().library(&vintage.library, NEWEST)?;
        let mode = library.mode;
        let tie = match tie {
            Tie::Replaces => Tie::of(mode),
            Tie::LiesOver => check_may_lie_over(mode).map(|()| tie)?,
        };
        let (name, mut entry) = new_entry(vintage, self.commit(), tie);
        let (held, tip) = symbol_and_tip(self.reader(), &library, &name)?;
        let version = entry.place.version;
        check_sound(&name, version..=version, &entry.columns, tip)?;
        let mut symbol = self.held_or_new(&held)?;
        let tip = self.close_open_bundle(&symbol, mode, tip)?;

        if version % self.entries.state().tuning().grouped_vintages == 0 {
            self.note_frontier(symbol.id, self.commit(), tip)?;
        }

        let named = NamedSymbol {
            library: &library,
            name: &name,
            symbol: &symbol,
        };
        let replaced = self.replace_same_as_of(named, tip, &entry)?;
        let mut counted = tip.counting(1, entry.place, entry.reconstructed);
        counted.live -= replaced.len() as u64;
        let advanced = self.advance_tip(symbol.id, counted, entry.place, Ids::default());
        if mode == Mode::Replace {
            entry.extent = self.reader().extent(symbol.id, entry.place, NEWEST)?;
        }
        self.add_vintage(symbol.id, &entry);
        symbol.widen(&entry.columns);
        let is_up_to_date = match &replaced[..] {
            [] => show_columns(&mut symbol, mode, entry.place, &entry.columns, tip),
            [only] => have_same_names(&only.columns, &entry.columns),
            _ => false,
        };
        if !is_up_to_date {
            symbol = symbol_with(self.reader(), symbol, mode, &entry)?;
        }

        let open = OpenVintage {
            symbol: symbol.id,
            mode,
            fields: symbol.fields().into(),
            is_newest: tip.newest < Some(entry.place),
            tip: advanced,
            slots: allowed_slots(&library, &symbol),
            entry,
        };
        self.bind(&library, name, held.as_ref(), Some(symbol))?;
        Ok(open)
    }

    /// Adds rows to the vintage that came last.
    pub fn rows(&mut self, mut open: OpenVintage, rows: Rows) -> Result<OpenVintage> {
        let changed = rows.changed.map(|data| self.logged_run(data)).transpose()?;
        let mut put = IdList::default();
        let mut removed = IdList::default();
        if let Some(LoggedRun { run, .. }) = &changed {
            put = run.ids()?;
            removed = run.removed()?;
        }
        let restated = rows.restated.to_ids()?;
        let stated = union(&[put.ids(), removed.ids(), restated.ids()]);
        let stated = stated.ids();
        count_rows(
            &mut open.entry,
            stated,
            put.len() + removed.len(),
            restated.len(),
        )?;
        check_slots(&open.slots, stated)?;
        // Their ids alone are a small part of the work of placing rows.
        work::count_rows(stated.len() / 4);
        if stated.last() > open.tip.latest_id || !stated.slots().is_empty() {
            open.tip = self.advance_tip(open.symbol, open.tip, open.entry.place, stated);
        }
        let may_state_all = open.mode == Mode::Replace || open.tip.has_clears;

        let place = open.entry.place;
        let addition = Addition {
            place,
            reconstructed: open.entry.reconstructed,
            changed: changed.as_ref(),
            changed_span: Span::around([Span::of(put.ids()), Span::of(removed.ids())]),
            restated: restated.ids(),
            stated,
            may_be_overruled: !open.is_newest && may_state_all,
        };
        self.editor(open.symbol, open.mode, &open.fields)
            .add(&addition)?;
        if open.mode == Mode::Replace {
            let series = SeriesAt {
                reader: self.reader(),
                symbol: open.symbol,
                place,
            };
            open.entry.extent = series.extent_after(open.entry.extent, put.ids(), removed.ids())?;
        }
        self.put_vintage(open.symbol, &open.entry);
        Ok(open)
    }

    /// Notes times that the vintage which came last clears. Its rows have removed those under it.
    pub fn clears(&mut self, mut open: OpenVintage, stretches: Clears) -> Result<OpenVintage> {
        let may_clear = open.mode != Mode::Replace && open.slots.start > 0;
        let span = Cleared::decode([&stretches])?.span().filter(|_| may_clear);
        let span =
            span.ok_or_else(|| invalid!("a vintage clears no time, or may not clear any"))?;
        let symbol = open.symbol;
        let VintageEntry {
            place,
            reconstructed,
            ..
        } = open.entry;
        let key = ClearingKey {
            symbol,
            place,
            first: span.first.time,
        };
        self.entries.put(
            &key,
            &Clearing {
                span,
                reconstructed,
                stretches,
            },
        );
        open.entry.span = Some(span.joined(open.entry.span));
        self.put_vintage(symbol, &open.entry);
        open.tip.has_clears = true;
        self.entries.put(&TipKey { symbol }, &open.tip);
        Ok(open)
    }

    /// Gives the vintage that came last its metadata.
    pub fn vintage_metadata(&mut self, mut open: OpenVintage, json: String) -> Result<OpenVintage> {
        metadata::parse(&json)?;
        open.entry.metadata = Some(json.into());
        self.put_vintage(open.symbol, &open.entry);
        Ok(open)
    }

    pub(super) fn held_or_new(&mut self, held: &Option<Symbol>) -> Result<Symbol> {
        match held {
            Some(symbol) => Ok(symbol.clone()),
            None => Ok(Symbol::new(SymbolId(self.entries.new_id()?))),
        }
    }

    /// Notes a symbol's last version, and ids that it states.
    fn advance_tip(&mut self, symbol: SymbolId, tip: Tip, place: Place, stated: Ids) -> Tip {
        let advanced = tip.advanced(self.commit(), place, stated);
        self.entries.put(&TipKey { symbol }, &advanced);
        advanced
    }

    fn add_vintage(&mut self, symbol: SymbolId, entry: &VintageEntry) {
        let Place { as_of, version } = entry.place;
        self.entries.put(&VersionKey { symbol, version }, &as_of);
        self.put_vintage(symbol, entry);
    }

    fn logged_run(&self, data: Data) -> Result<LoggedRun> {
        let run = Run::parse(self.entries.state().bytes(data.clone())?)?;
        Ok(LoggedRun { run, data })
    }
}

/// Takes a new vintage's column names into its symbol. Returns false where the symbol's entry has
/// to be worked out anew.
pub(super) fn show_columns(
    symbol: &mut Symbol,
    mode: Mode,
    place: Place,
    columns: &[VintageColumn],
    tip: Tip,
) -> bool {
    if tip.newest >= Some(place) {
        return symbol.show_backfill(mode, place, columns);
    }
    symbol.show_newest(mode, place, columns);
    true
}

pub(super) fn check_may_lie_over(mode: Mode) -> Result<()> {
    if mode == Mode::Replace {
        return Err(invalid!("a replace library has no further vintages"));
    }
    Ok(())
}

/// The name of a vintage's symbol, and its entry before any of its rows.
fn new_entry(vintage: Vintage, commit: u64, tie: Tie) -> (String, VintageEntry) {
    let entry = VintageEntry {
        place: Place {
            as_of: vintage.as_of,
            version: vintage.version,
        },
        commit,
        fetched_at: vintage.fetched_at,
        reconstructed: vintage.reconstructed,
        tie,
        source: vintage.source.map(Arc::from),
        source_url: vintage.source_url.map(Arc::from),
        columns: vintage.columns.into(),
        rows_changed: 0,
        rows_restated: 0,
        span: None,
        extent: None,
        metadata: None,
        changes: Vec::new(),
    };
    (vintage.symbol, entry)
}

/// Refuses vintages that no writer would have logged.
pub(super) fn check_sound(
    name: &str,
    versions: RangeInclusive<u64>,
    columns: &[VintageColumn],
    tip: Tip,
) -> Result<()> {
    let version = *versions.start();
    let is_in_order = tip.next_version <= version && *versions.end() < VERSION_LIMIT;
    let has_valid_types = columns.iter().all(|column| column.field.ty.is_valid());
    if is_in_order && has_valid_types && columns.len() <= limits::COLUMNS {
        return Ok(());
    }
    Err(invalid!(
        "version {version} of {name:?} is out of order or has columns that the format lacks"
    ))
}

/// Counts a record's rows into its vintage's entry. `stated` has each of their ids once.
fn count_rows(
    entry: &mut VintageEntry,
    stated: Ids,
    changed: usize,
    restated: usize,
) -> Result<()> {
    let Some(span) = Span::of(stated) else {
        return Err(invalid!("a record of rows is empty"));
    };
    let has_repeats = stated.len() != changed + restated;
    let goes_back = entry.span.is_some_and(|earlier| span.first <= earlier.last);
    if has_repeats || goes_back {
        return Err(invalid!("a vintage states a row twice or out of order"));
    }
    entry.span = Some(Span {
        first: entry.span.unwrap_or(span).first,
        last: span.last,
    });
    entry.rows_changed += changed as u64;
    entry.rows_restated += restated as u64;
    Ok(())
}
