//! Finding the symbols and panels that some commits touched, under whatever names.

use std::collections::BTreeMap;
use std::ops::Range;

use vintagedb_format::log::{Record, Target};

use super::View;
use crate::schema::{LibraryEntry, NEWEST, PanelId, SymbolId};
use crate::series::{self, Unpacker};
use crate::{Result, interrupt, panel};

/// A symbol, with names that it has had.
pub(super) struct TouchedSymbol {
    pub library: LibraryEntry,
    pub name: String,
    pub touch: series::Touch,
}

pub(super) struct TouchedPanel {
    pub name: String,
    pub touch: panel::Touch,
}

/// Something whose history was discarded where it had no id, so that only its name can be followed.
pub(super) struct Discarded {
    /// Its name where it was met.
    pub then: Target,
    /// Its last name.
    pub now: Target,
    is_dropped: bool,
    /// Whether it cannot be read as it was before these commits.
    pub is_gone_at_start: bool,
}

impl Discarded {
    fn new(target: Target, is_gone_at_start: bool) -> Self {
        Self {
            then: target.clone(),
            now: target,
            is_dropped: false,
            is_gone_at_start,
        }
    }
}

pub(super) struct Touches<'a> {
    view: &'a View,
    pub discarded: Vec<Discarded>,
    pub symbols: BTreeMap<SymbolId, TouchedSymbol>,
    pub panels: BTreeMap<PanelId, TouchedPanel>,
}

/// The commit whose records are being read.
struct Reading {
    commit: u64,
    /// Whether a later one has reverted it, and is the reason to read it.
    is_reverted: bool,
    /// The panel that records of cells belong to.
    open: Option<PanelId>,
}

impl<'a> Touches<'a> {
    /// Those of the commits after one.
    pub fn since(view: &'a View, since: u64) -> Result<Self> {
        let gone = view.catalog().discarded_at(since)?.into_iter();
        let mut touches = Self {
            view,
            discarded: gone.map(|target| Discarded::new(target, true)).collect(),
            symbols: BTreeMap::new(),
            panels: BTreeMap::new(),
        };
        let mut unpacker = Unpacker::without_rows(view.state());
        for commit in since + 1..=view.commit() {
            interrupt::progress((commit - since) as usize, (view.commit() - since) as usize)?;
            touches.read(&mut unpacker, commit, false)?;
        }
        let kept = touches.discarded.iter().filter(|it| !it.is_dropped);
        for target in Vec::from_iter(kept.map(|it| it.now.clone())) {
            touches.note_undone(target, NEWEST)?;
        }
        Ok(touches)
    }

    fn read(&mut self, unpacker: &mut Unpacker, commit: u64, is_reverted: bool) -> Result<()> {
        let mut reading = Reading {
            commit,
            is_reverted,
            open: None,
        };
        unpacker.for_each_record(commit, |record| self.note(&mut reading, record))
    }

    fn note(&mut self, reading: &mut Reading, record: Record) -> Result<()> {
        let commit = reading.commit;
        match record {
            Record::Vintage(it) | Record::FurtherVintage(it) => {
                self.note_versions(reading, &it.library, it.symbol, it.version..it.version + 1)?
            }
            Record::Bundle(bundle) => {
                for it in bundle.symbols {
                    let versions = it.version..it.version + u64::from(it.vintages);
                    self.note_versions(reading, &bundle.library, it.name, versions)?;
                }
            }
            Record::Panel(change) => {
                reading.open = self.panel(change.name, commit)?;
                if let Some(panel) = reading.open.and_then(|id| self.panels.get_mut(&id)) {
                    panel.touch.has_reverts |= reading.is_reverted;
                }
            }
            Record::Cells(cells) if !cells.seals => {
                if let Some(panel) = reading.open.and_then(|id| self.panels.get_mut(&id)) {
                    panel.touch.note(&cells);
                }
            }
            Record::Metadata(change) => {
                if let Some(symbol) = change.symbol {
                    self.symbol(&change.library, symbol, commit)?;
                }
            }
            _ if reading.is_reverted => {}
            Record::Revert { commit } => {
                self.read(&mut Unpacker::without_rows(self.view.state()), commit, true)?
            }
            Record::Discarded { target, .. } => self.note_discarded(reading, target)?,
            Record::Library { name, .. } | Record::KeyedLibrary { name, .. } => {
                self.note_drop(&Target::Library(name))
            }
            Record::Drop(target) => {
                self.note_drop(&target);
                self.note_target(target, commit - 1)?
            }
            Record::Rename { target, to } => {
                self.note_drop(&target.after_rename(&target, &to));
                for it in self.discarded.iter_mut().filter(|it| !it.is_dropped) {
                    it.now = it.now.after_rename(&target, &to);
                }
                self.note_target(target, commit - 1)?
            }
            _ => {}
        }
        Ok(())
    }

    fn note_versions(
        &mut self,
        reading: &Reading,
        library: &str,
        name: String,
        versions: Range<u64>,
    ) -> Result<()> {
        match self.symbol(library, name, reading.commit)? {
            Some(touch) if reading.is_reverted => touch.reverted.push(versions),
            Some(touch) => drop(touch.first_version.get_or_insert(versions.start)),
            None => {}
        }
        Ok(())
    }

    /// The note stands for something that was reverted or dropped, unless it follows a change that has
    /// only lost its cells.
    fn note_discarded(&mut self, reading: &Reading, target: Target) -> Result<()> {
        if let Target::Panel(name) = &target
            && reading.open.is_some()
            && self.panel(name.clone(), reading.commit)? == reading.open
        {
            return Ok(());
        }
        if !self.note_undone(target.clone(), reading.commit)? {
            self.discarded.push(Discarded::new(target, false));
        }
        Ok(())
    }

    /// Notes a revert for what has a name at a commit. Returns whether anything has.
    fn note_undone(&mut self, target: Target, at: u64) -> Result<bool> {
        let has_reverts = match target {
            Target::Symbol { library, symbol } => {
                let touch = self.symbol(&library, symbol, at)?;
                touch.map(|touch| &mut touch.has_reverts)
            }
            Target::Panel(name) => {
                let panel = self
                    .panel(name, at)?
                    .and_then(|id| self.panels.get_mut(&id));
                panel.map(|panel| &mut panel.touch.has_reverts)
            }
            Target::Library(_) => None,
        };
        Ok(has_reverts.map(|flag| *flag = true).is_some())
    }

    /// What has a name from now on is not what had it so far.
    fn note_drop(&mut self, dropped: &Target) {
        for it in &mut self.discarded {
            it.is_dropped |= match (&it.now, dropped) {
                (Target::Symbol { library, .. }, Target::Library(name)) => library == name,
                (own, _) => own == dropped,
            };
        }
    }

    fn note_target(&mut self, target: Target, at: u64) -> Result<()> {
        match target {
            Target::Symbol { library, symbol } => self.symbol(&library, symbol, at).map(drop),
            Target::Panel(name) => self.panel(name, at).map(drop),
            Target::Library(name) => {
                let Some(library) = self.view.catalog().find_library(&name, at)? else {
                    return Ok(());
                };
                let symbols = self.view.series().symbols(&library, at)?;
                (symbols.into_iter())
                    .try_for_each(|(symbol, _)| self.symbol(&name, symbol, at).map(drop))
            }
        }
    }

    /// Counts what had a name at a commit as touched.
    fn symbol(
        &mut self,
        library: &str,
        name: String,
        at: u64,
    ) -> Result<Option<&mut series::Touch>> {
        let Some(library) = self.view.catalog().find_library(library, at)? else {
            return Ok(None);
        };
        let Some(symbol) = self.view.series().find_symbol(&library, &name, at)? else {
            return Ok(None);
        };
        let new = TouchedSymbol {
            library,
            name,
            touch: series::Touch::default(),
        };
        Ok(Some(
            &mut self.symbols.entry(symbol.id).or_insert(new).touch,
        ))
    }

    fn panel(&mut self, name: String, at: u64) -> Result<Option<PanelId>> {
        let Some(entry) = self.view.catalog().find_panel(&name, at)? else {
            return Ok(None);
        };
        let touch = panel::Touch::default();
        self.panels
            .entry(entry.id)
            .or_insert(TouchedPanel { name, touch });
        Ok(Some(entry.id))
    }
}
