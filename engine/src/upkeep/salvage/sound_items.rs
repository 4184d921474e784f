//! Copying an item whose records are sound, unless it builds on something that is lost.

use vintagedb_format::log::{Bundle, Cells, Record, Repacked};

use super::losses::cause;
use super::salvager::Salvager;
use super::standing::{Claim, builds_on_loss, ensure_library, prepare_for_keys, stands_alone};
use crate::panel::affected;
use crate::schema::Recorder;
use crate::series::{self, BundlePart, Unfolded, Unpacker};
use crate::store::Draft;
use crate::upkeep::rewrite::{
    Item, copy_additions, copy_head, copy_parts, copy_repacked, for_each_item, symbol_target,
};
use crate::{Error, Mode, Result};

impl Salvager<'_> {
    pub(super) fn copy(&mut self, draft: &mut Draft, item: Item) -> Result<()> {
        let (follows, version) = match &item.head {
            Record::Vintage(vintage) | Record::FurtherVintage(vintage) => {
                ensure_library(draft, &vintage.library, vintage.mode, None)?;
                if Mode::from(vintage.mode) == Mode::Replace
                    && (1..self.current.number).contains(&vintage.follows)
                {
                    self.current.exposed.extend(item.target());
                }
                (vintage.follows, Some(vintage.version))
            }
            Record::Panel(change) => {
                self.current.exposed.extend(item.target());
                (change.follows, None)
            }
            Record::Bundle(bundle) => {
                let parts = self.sound_parts(draft, bundle)?;
                return copy_parts(draft, self.source, &parts);
            }
            Record::Repacked(repacked) => return self.copy_repacked(draft, repacked),
            Record::Keys(keys) => {
                prepare_for_keys(draft, self.source, keys)?;
                return copy_head(draft, self.source, item.head);
            }
            _ => return self.copy_lone_record(draft, item.head),
        };
        if let Some(target) = item.target() {
            let claim = Claim {
                target,
                follows,
                version,
                resets: item.resets_panel(),
            };
            if self.broken.has(draft, claim)? && !stands_alone(&item) {
                return Err(builds_on_loss());
            }
        }
        copy_head(draft, self.source, item.head)?;
        copy_additions(draft, self.source, item.additions, |draft, cells, error| {
            self.give_up_chunk(draft, cells, error)
        })
    }

    /// Copies a record that builds on no symbol or panel.
    fn copy_lone_record(&mut self, draft: &mut Draft, mut record: Record) -> Result<()> {
        match &mut record {
            Record::Rename { target, to } => self.broken.rename(target, to),
            // A revert changes things without saying what it follows, so it could hide a lost
            // commit from the next check.
            Record::Revert { commit } if !self.losses.is_empty() => {
                let mut unpacker = Unpacker::without_rows(draft.state());
                let records =
                    |visit: &mut dyn FnMut(_) -> _| unpacker.for_each_record(*commit, visit);
                for_each_item(records, |item| {
                    self.broken.extend(item.targets());
                    Ok(())
                })?;
            }
            // The new store is another store.
            Record::Rewritten { origin, through } => {
                *origin = draft.state().files.log.id;
                self.rewritten_through = *through;
            }
            _ => {}
        }
        draft.record(record)
    }

    /// Only a bundle of one symbol can restate rows, so a bundle is kept or lost whole.
    fn sound_parts<'b>(
        &mut self,
        draft: &mut Draft,
        bundle: &'b Bundle,
    ) -> Result<Vec<BundlePart<'b>>> {
        ensure_library(draft, &bundle.library, bundle.mode, None)?;
        let parts = BundlePart::all_of(self.source, bundle)?;
        for part in &parts {
            let claim = Claim {
                target: symbol_target(&bundle.library, &part.symbol.name),
                follows: part.symbol.follows,
                version: Some(part.symbol.version),
                resets: false,
            };
            if self.broken.has(draft, claim)? && part.restates() {
                return Err(builds_on_loss());
            }
        }
        Ok(parts)
    }

    /// Where what they follow is lost, its vintages can only count from this commit on.
    fn copy_repacked(&mut self, draft: &mut Draft, repacked: &Repacked) -> Result<()> {
        let parts = self.sound_parts(draft, &repacked.bundle)?;
        if series::may_be_repacked(draft.state(), repacked, &parts)? {
            return copy_repacked(draft, self.source, repacked);
        }
        let fetches = repacked
            .fetched_at
            .as_ref()
            .map(|it| it.to_vec())
            .transpose()?;
        for part in &parts {
            for (at, Unfolded { mut vintage, rows }) in part.unfold()?.into_iter().enumerate() {
                let fetched_at = fetches.as_ref().and_then(|it| it.get(at));
                vintage.fetched_at = fetched_at.copied().unwrap_or(vintage.as_of);
                copy_head(draft, self.source, Record::FurtherVintage(vintage))?;
                draft.record(Record::Rows(rows))?;
            }
            let first = repacked.commits.to_vec()?.first().copied().unwrap_or(0);
            let target = symbol_target(&repacked.bundle.library, &part.symbol.name);
            self.losses
                .add_moved(first as u64..=self.current.number, &target);
        }
        Ok(())
    }

    fn give_up_chunk(&mut self, draft: &Draft, cells: &Cells, error: Error) -> Result<()> {
        let Some(open) = draft.open_panel() else {
            return Err(error);
        };
        (self.losses).add(format!("{}: {}", affected(open, cells), cause(&error)));
        Ok(())
    }
}
