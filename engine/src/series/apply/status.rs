//! Making vintages stop counting, by a revert or a replacement, and making them count again.

use std::collections::BTreeMap;
use std::sync::Arc;

use vintagedb_format::Field;
use vintagedb_format::log::VintageColumn;

use super::{Applier, NamedSymbol};
use crate::Result;
use crate::schema::{Mode, NEWEST, Place, Places, Span, Status, Tie, Tip, VintageEntry};
use crate::series::pages::{Action, Edit};

/// A vintage as it is, and the status that it is to get.
pub(super) struct StatusChange {
    pub entry: VintageEntry,
    pub status: Status,
}

impl StatusChange {
    pub fn is_return(&self) -> bool {
        self.status == Status::Live
    }

    /// The commit just before one replaced it. What it stated then, it states when it comes back.
    fn last_live_at(&self) -> u64 {
        let first = self.entry.changes.first();
        first.map_or(0, |(commit, _)| commit - 1)
    }
}

/// The vintages of a bundle's record, which are listed as reverted.
pub(super) struct WithdrawnBundle {
    pub places: Places,
    pub span: Option<Span>,
    /// How many of them counted.
    pub live: u64,
    pub columns: Arc<[VintageColumn]>,
}

impl WithdrawnBundle {
    fn edit(&self) -> Option<Edit<'static>> {
        Some(Edit {
            places: self.places,
            span: self.span?,
            action: Action::WithdrawBundle,
        })
    }
}

impl Applier<'_> {
    /// Withdraws the vintages that a new one replaces, and returns them.
    pub(super) fn replace_same_as_of(
        &mut self,
        named: NamedSymbol,
        tip: Tip,
        new: &VintageEntry,
    ) -> Result<Vec<VintageEntry>> {
        let start = Place::before(new.place.as_of);
        if tip.newest < Some(start) || new.tie == Tie::LiesOver {
            return Ok(Vec::new());
        }
        let status = Status::Replaced;
        let live = self
            .reader()
            .live_vintages(named.symbol.id, start, new.place, NEWEST);
        let changes = live.map(|entry| entry.map(|entry| StatusChange { entry, status }));
        let changes: Vec<StatusChange> = changes.collect::<Result<_>>()?;
        self.change_statuses(named, &changes, &[])?;
        Ok(changes.into_iter().map(|change| change.entry).collect())
    }

    /// Changes whether some vintages count, and edits each of their pages once to match.
    pub(super) fn change_statuses(
        &mut self,
        named: NamedSymbol,
        changes: &[StatusChange],
        bundles: &[WithdrawnBundle],
    ) -> Result<()> {
        let turns = |change: &&StatusChange| change.entry.is_live(NEWEST) != change.is_return();
        let turning: Vec<&StatusChange> = changes.iter().filter(turns).collect();
        let spans_before = turning.iter().map(|it| self.reach(named, &it.entry));
        let spans_before: Vec<Option<Span>> = spans_before.collect::<Result<_>>()?;
        for StatusChange { entry, status } in changes {
            let mut entry = entry.clone();
            entry.changes.push((self.commit(), *status));
            self.put_vintage(named.symbol.id, &entry);
        }

        let fields_then = self.fields_when_live(named, &turning)?;
        let mut edits = Vec::from_iter(bundles.iter().filter_map(WithdrawnBundle::edit));
        for (change, mut span) in turning.into_iter().zip(spans_before) {
            let mut action = Action::Withdraw;
            if change.is_return() {
                span = Span::around([span, self.reach(named, &change.entry)?]);
                let at = change.last_live_at();
                action = Action::Reinstate {
                    reconstructed: change.entry.reconstructed,
                    at,
                    fields: &fields_then[&at],
                };
            }
            let places = Places::of_one(change.entry.place);
            edits.extend(span.map(|span| Edit {
                places,
                span,
                action,
            }));
        }
        let fields = named.symbol.fields();
        self.editor(named.symbol.id, named.library.mode, &fields)
            .edit_all(edits)
    }

    /// The ids that a vintage may change, given those that now count before it.
    fn reach(&self, named: NamedSymbol, vintage: &VintageEntry) -> Result<Option<Span>> {
        if named.library.mode != Mode::Replace {
            return Ok(vintage.span);
        }
        let under = self
            .reader()
            .extent(named.symbol.id, vintage.place, NEWEST)?;
        Ok(Span::around([under, vintage.extent]))
    }

    /// A symbol's columns at each commit at which a vintage that comes back last counted.
    fn fields_when_live(
        &self,
        named: NamedSymbol,
        changes: &[&StatusChange],
    ) -> Result<BTreeMap<u64, Vec<Field>>> {
        let reader = self.reader();
        let returns = changes.iter().filter(|change| change.is_return());
        let mut all = BTreeMap::from_iter(returns.map(|it| (it.last_live_at(), Vec::new())));
        for (&at, fields) in &mut all {
            let name = reader
                .catalog()
                .name_at(named.symbol.id.0, named.name, at)?;
            let symbol = reader.find_symbol(named.library, &name, at)?;
            *fields = symbol.unwrap_or_default().fields();
        }
        Ok(all)
    }
}
