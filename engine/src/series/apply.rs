//! What the series records of a commit do to the index.

use std::collections::BTreeMap;
use std::sync::Arc;

use vintagedb_format::log::{Rows, Vintage};
use vintagedb_format::{Field, Run, limits};

use super::Place;
use super::frame::union;
use super::pages::{Edit, Editor};
use super::symbol::{Symbol, Tip, names};
use super::vintages::{Status, VintageEntry};
use crate::catalog::{LibraryEntry, check_name};
use crate::view::{NEWEST, View};
use crate::{Mode, Result};

/// The vintage whose rows are arriving.
#[derive(Clone)]
pub(crate) struct OpenVintage {
    symbol: u64,
    mode: Mode,
    fields: Arc<[Field]>,
    entry: VintageEntry,
    is_newest: bool,
}

impl View {
    pub fn apply_vintage(&mut self, vintage: Vintage) -> Result<()> {
        let Vintage {
            library,
            symbol: name,
            version,
            as_of,
            fetched_at,
            reconstructed,
            source,
            source_url,
            columns,
            ..
        } = vintage;
        check_name("symbol", &name)?;
        let library = self.library(&library, NEWEST)?;
        let (mode, place, commit) = (library.mode, Place { as_of, version }, self.next_commit());
        let held = self.find_symbol(&library, &name, NEWEST)?;
        let mut symbol = match &held {
            Some(symbol) => symbol.clone(),
            None => Symbol::new(self.new_id()?),
        };
        let (id, tip) = (symbol.id, if held.is_some() { self.tip(symbol.id)? } else { Tip::default() });
        let is_sound = columns.len() <= limits::COLUMNS && columns.iter().all(|column| column.field.ty.is_valid());
        if !is_sound || !(tip.next_version..u64::MAX >> 2).contains(&version) {
            return Err(invalid!("version {version} of {name:?} is out of order or has columns that the format lacks"));
        }
        let is_newest = tip.newest < Some(place);
        self.put_tip(id, Tip { next_version: version + 1, commit, newest: tip.newest.max(Some(place)) });

        let replaced = match mode == Mode::Degenerate || tip.newest.is_none_or(|newest| newest.as_of < as_of) {
            true => None,
            false => self.last_live_vintage(id, Place::before(as_of), place, NEWEST)?,
        };
        let keeps_layout = replaced.as_ref().map(|replaced| names(&replaced.columns) == names(&columns));
        if let Some(replaced) = replaced {
            self.set_status(&library, &name, &symbol, replaced, Status::Replaced)?;
        }
        let (rows_changed, rows_restated, span, changes) = (0, 0, None, Vec::new());
        let entry = VintageEntry {
            place,
            commit,
            fetched_at,
            reconstructed,
            source,
            source_url,
            columns,
            rows_changed,
            rows_restated,
            span,
            changes,
        };
        self.add_vintage(id, &entry);
        symbol.widen(&entry.columns)?;
        if !keeps_layout.unwrap_or_else(|| symbol.show(mode, place, names(&entry.columns), is_newest)) {
            symbol = self.derive_symbol(id, mode)?;
        }
        if held.as_ref() != Some(&symbol) {
            self.bind_symbol(&library, &name, Some(&symbol));
        }
        self.open_vintage = Some(OpenVintage { symbol: id, mode, fields: symbol.fields().into(), entry, is_newest });
        Ok(())
    }

    pub fn apply_rows(&mut self, mut open: OpenVintage, rows: Rows) -> Result<()> {
        let run = rows.changed.clone().map(|data| Ok::<_, crate::Error>(Run::parse(self.bytes(data)?)?)).transpose()?;
        let (times, removed) = run
            .as_ref()
            .map_or(Ok(Default::default()), |run| run.times().and_then(|times| Ok((times, run.removed()?))))?;
        let restated = rows.restated.to_vec()?;
        let stated = union(&[&times, &removed, &restated]);
        let entry = &mut open.entry;
        let (Some(&first), Some(&last)) = (stated.first(), stated.last()) else {
            return Err(invalid!("a record of rows is empty"));
        };
        if stated.len() != times.len() + removed.len() + restated.len()
            || entry.span.is_some_and(|span| first <= span.1)
        {
            return Err(invalid!("a vintage states a valid_time twice or out of order"));
        }
        entry.span = Some((entry.span.map_or(first, |span| span.0), last));
        entry.rows_changed += (times.len() + removed.len()) as u64;
        entry.rows_restated += restated.len() as u64;
        self.update_vintage(open.symbol, entry);
        let (place, reconstructed) = (entry.place, entry.reconstructed);
        let mut editor =
            Editor { view: self, symbol: open.symbol, mode: open.mode, fields: &open.fields, place, reconstructed };
        editor.add(run.zip(rows.changed), &restated, &stated, open.is_newest)?;
        self.open_vintage = Some(open);
        Ok(())
    }

    /// Changes whether a vintage counts, and edits its pages to match.
    fn set_status(
        &mut self,
        library: &LibraryEntry,
        name: &str,
        symbol: &Symbol,
        mut entry: VintageEntry,
        status: Status,
    ) -> Result<()> {
        let (mode, was_live) = (library.mode, entry.is_live(NEWEST));
        // One that comes back states what it did just before a commit that replaced it.
        let last_live_at = entry.changes.first().map_or(0, |(commit, _)| commit - 1);
        entry.changes.push((self.next_commit(), status));
        self.update_vintage(symbol.id, &entry);
        let span = if mode == Mode::Replace { Some((i64::MIN, i64::MAX)) } else { entry.span };
        let Some((first, last)) = span.filter(|_| was_live != (status == Status::Live)) else { return Ok(()) };
        let fields_then = self.find_symbol(library, name, last_live_at)?.unwrap_or_default().fields();
        let (fields, place, reconstructed) = (&symbol.fields(), entry.place, entry.reconstructed);
        let mut editor = Editor { view: self, symbol: symbol.id, mode, fields, place, reconstructed };
        for (id, page) in editor.view.pages(symbol.id, first, last)? {
            editor.edit(
                id,
                page,
                if was_live { Edit::Withdraw } else { Edit::Reinstate(last_live_at, &fields_then) },
            )?;
        }
        Ok(())
    }

    /// Makes the vintages of a commit count as never stored.
    pub fn revert_vintages(&mut self, commit: u64, vintages: Vec<Vintage>) -> Result<()> {
        let mut versions = BTreeMap::<(String, String), Vec<u64>>::new();
        for vintage in vintages {
            versions.entry((vintage.library, vintage.symbol)).or_default().push(vintage.version);
        }
        for ((library, name), versions) in versions {
            // A symbol that was dropped since has nothing left to revert, even if its name is in use again.
            let Some(library) = self.find_library(&library, NEWEST)? else { continue };
            let then = self.find_symbol(&library, &name, commit)?.map(|symbol| symbol.id);
            let Some(symbol) = self.find_symbol(&library, &name, NEWEST)?.filter(|symbol| Some(symbol.id) == then)
            else {
                continue;
            };
            let (id, mode) = (symbol.id, library.mode);
            // The newest first, so that each has the fewest later vintages to repair.
            for version in versions.into_iter().rev() {
                let entry = self.vintage(id, version)?;
                let (place, was_live) = (entry.place, entry.is_live(NEWEST));
                self.set_status(&library, &name, &symbol, entry, Status::Reverted)?;
                let earlier = self
                    .vintages(id, Place::before(place.as_of), place)
                    .take_while(|_| was_live && mode != Mode::Degenerate);
                let mut earlier = earlier.collect::<Result<Vec<_>>>()?;
                earlier.retain(|entry| entry.commit != commit && entry.status(NEWEST) == Some(Status::Replaced));
                if let Some(replaced) = earlier.pop() {
                    self.set_status(&library, &name, &symbol, replaced, Status::Live)?;
                }
            }
            let (symbol, tip) = (self.derive_symbol(id, mode)?, self.tip(id)?);
            self.bind_symbol(&library, &name, Some(&symbol));
            self.put_tip(id, Tip { commit: self.next_commit(), ..tip });
        }
        Ok(())
    }
}
