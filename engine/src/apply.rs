//! The one place that hands a record to its applier.
//!
//! A commit that is being made, recovery, a rebuild and a reader's catching up all come through
//! here, so they cannot disagree about what a record means.

use std::collections::BTreeSet;

use vintagedb_format::log::{Record, Target};

use crate::panel::{self, OpenPanel};
use crate::schema::{Catalog, CatalogApplier, EntriesMut, Tie};
use crate::series::{self, OpenVintage, Stored, Unpacker};
use crate::storage::State;
use crate::storage::log::{Commit, Head};
use crate::{ErrorKind, Result, interrupt, work};

/// What the last record started, and the next may add to.
#[derive(Clone, Default)]
enum Open {
    #[default]
    Nothing,
    Vintage(Box<OpenVintage>),
    Panel(OpenPanel),
}

/// What a revert undoes of a commit.
#[derive(Default)]
struct Undone {
    vintages: Vec<Stored>,
    /// The library and the time of each ruled load.
    fetches: Vec<(String, i64)>,
    panels: BTreeSet<String>,
    /// The library, and maybe the symbol, of each change to metadata.
    metadata: BTreeSet<(String, Option<String>)>,
}

impl Undone {
    fn note(&mut self, record: Record) {
        match record {
            Record::Vintage(vintage) | Record::FurtherVintage(vintage) => {
                self.vintages.push(Stored {
                    library: vintage.library,
                    symbol: vintage.symbol,
                    version: vintage.version,
                    bundled: None,
                })
            }
            Record::Bundle(bundle) => {
                self.vintages
                    .extend(bundle.symbols.into_iter().map(|symbol| Stored {
                        library: bundle.library.clone(),
                        symbol: symbol.name,
                        version: symbol.version,
                        bundled: Some(symbol.vintages),
                    }))
            }
            Record::Fetch {
                library,
                fetched_at,
            } => self.fetches.push((library, fetched_at)),
            Record::Panel(change) => drop(self.panels.insert(change.name)),
            Record::Metadata(change) => drop(self.metadata.insert((change.library, change.symbol))),
            // These go with the record before them.
            Record::Rows(_)
            | Record::Cells(_)
            | Record::Clears(_)
            | Record::VintageMetadata { .. } => {}
            // A revert does not undo these.
            Record::Library { .. }
            | Record::KeyedLibrary { .. }
            | Record::Keys(_)
            | Record::Rename { .. }
            | Record::Revert { .. }
            | Record::Pin { .. }
            | Record::Drop(_)
            | Record::Discarded { .. }
            | Record::Settings { .. }
            | Record::Repacked(_)
            | Record::Rewritten { .. }
            | Record::Symbology { .. } => {}
        }
    }
}

/// A state, with some records of the next commit applied to it. A clone is cheap and independent.
#[derive(Clone)]
pub(crate) struct Applier {
    state: State,
    open: Open,
    postponed: series::Postponed,
}

impl Applier {
    pub fn new(state: State) -> Self {
        Self {
            state,
            open: Open::Nothing,
            postponed: series::Postponed::default(),
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn into_state(self) -> State {
        self.state
    }

    /// The panel change that a `Cells` record would add to.
    pub fn open_panel(&self) -> Option<&OpenPanel> {
        match &self.open {
            Open::Panel(open) => Some(open),
            _ => None,
        }
    }

    fn catalog(&mut self) -> CatalogApplier<'_> {
        CatalogApplier::new(EntriesMut::new(&mut self.state))
    }

    fn series(&mut self) -> series::Applier<'_> {
        series::Applier::new(EntriesMut::new(&mut self.state), &mut self.postponed)
    }

    fn panels(&mut self) -> panel::Applier<'_> {
        panel::Applier::new(EntriesMut::new(&mut self.state))
    }

    /// Applies one record of the next commit.
    pub fn apply(&mut self, record: Record) -> Result<()> {
        self.counting_work(|applier| applier.hand_over(record))
    }

    /// Notes the work of a step as what an open would have to do again.
    fn counting_work(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (done, work) = work::measured(|| step(self));
        done?;
        self.state.unpublished_work += work.in_rows();
        self.state.spill_if_large();
        Ok(())
    }

    fn hand_over(&mut self, record: Record) -> Result<()> {
        match (record, std::mem::take(&mut self.open)) {
            (Record::Library { name, mode }, _) => {
                self.catalog().library(name, mode, Vec::new())?
            }
            (Record::KeyedLibrary { name, mode, keys }, _) => {
                self.catalog().library(name, mode, keys)?
            }
            (Record::Keys(keys), _) => self.series().keys(keys)?,
            (Record::Metadata(change), _) => self.series().metadata(change)?,
            (Record::Rename { target, to }, _) => self.rename(&target, &to)?,
            (Record::Pin { name, commit }, _) => self.catalog().pin(name, commit)?,
            (Record::Symbology { toml }, _) => self.catalog().symbology(&toml)?,
            (Record::Settings { target, json }, _) => {
                if let Target::Panel(name) = &target {
                    self.panels().give_id(name)?;
                }
                self.catalog().settings(&target, json)?
            }
            (Record::Rewritten { origin, through }, _) => {
                self.catalog().rewritten(origin, through)?
            }
            (Record::Discarded { target, from, to }, _) => {
                self.catalog().discarded(target, from, to)
            }

            (Record::Vintage(vintage), _) => {
                self.open = Open::Vintage(self.series().vintage(vintage, Tie::Replaces)?.into())
            }
            (Record::FurtherVintage(vintage), _) => {
                self.open = Open::Vintage(self.series().vintage(vintage, Tie::LiesOver)?.into())
            }
            (Record::Bundle(bundle), _) => self.series().bundle(&bundle)?,
            (Record::Repacked(repacked), _) => {
                self.series().repacked(&repacked)?;
                self.catalog().mark_repacked(repacked.commits.to_vec()?)?
            }
            (
                Record::Fetch {
                    library,
                    fetched_at,
                },
                _,
            ) => self.series().fetch(&library, fetched_at)?,
            (Record::Rows(rows), Open::Vintage(open)) => {
                self.open = Open::Vintage(self.series().rows(*open, rows)?.into())
            }
            (Record::Clears(clears), Open::Vintage(open)) => {
                self.open = Open::Vintage(self.series().clears(*open, clears)?.into())
            }
            (Record::VintageMetadata { json }, Open::Vintage(open)) => {
                self.open = Open::Vintage(self.series().vintage_metadata(*open, json)?.into())
            }
            (Record::Rows(_) | Record::Clears(_) | Record::VintageMetadata { .. }, _) => {
                return Err(invalid!("rows follow no vintage"));
            }

            (Record::Panel(change), _) => self.open = Open::Panel(self.panels().change(change)?),
            (Record::Cells(cells), Open::Panel(open)) => {
                self.open = Open::Panel(self.panels().cells(open, cells)?)
            }
            (Record::Cells(_), _) => return Err(invalid!("cells follow no panel change")),

            (Record::Drop(target), _) => self.drop_target(target)?,
            (Record::Revert { commit }, _) => self.revert(commit)?,
        }
        Ok(())
    }

    fn drop_target(&mut self, target: Target) -> Result<()> {
        match target {
            Target::Library(name) => self.catalog().drop_library(name),
            Target::Symbol { library, symbol } => self.series().drop_symbol(&library, &symbol)?,
            Target::Panel(name) => self.panels().drop_panel(&name),
        }
        Ok(())
    }

    fn rename(&mut self, target: &Target, to: &str) -> Result<()> {
        let id = match target {
            Target::Library(name) => self.catalog().move_library(name, to)?,
            Target::Symbol { library, symbol } => self.series().move_symbol(library, symbol, to)?,
            Target::Panel(name) => self.panels().move_panel(name, to)?,
        };
        self.catalog().renamed(id, target, to)
    }

    /// Makes the vintages, metadata and panel changes of an earlier commit count as never stored.
    fn revert(&mut self, commit: u64) -> Result<()> {
        let catalog = Catalog::new(&self.state);
        if let Some(earlier) = catalog.commit_entry(commit)?.reverted_by {
            return Err(invalid!(
                "commit {commit} was already reverted, by commit {earlier}"
            ));
        }
        let mut undone = Undone::default();
        Unpacker::without_rows(&self.state).for_each_record(commit, |record| {
            undone.note(record);
            Ok(())
        })?;
        let Undone {
            vintages,
            fetches,
            panels,
            metadata,
        } = undone;
        if vintages.is_empty() && fetches.is_empty() && panels.is_empty() && metadata.is_empty() {
            return Err(invalid!(
                "commit {commit} stored no vintage and no panel change or metadata, so it cannot be reverted; \
                 rename back what it renamed, or else read at commit {} and write that again",
                commit - 1
            ));
        }
        for name in &panels {
            self.panels().revert(commit, name)?;
        }
        for (library, fetched_at) in &fetches {
            self.series().revert_fetch(commit, library, *fetched_at)?;
        }
        for (library, symbol) in &metadata {
            self.series()
                .revert_metadata(commit, library, symbol.as_deref())?;
        }
        self.series().revert(commit, &vintages)?;
        self.catalog().mark_reverted(commit)
    }

    /// Does what the records of the next commit have left for its end. None may follow.
    pub fn finish_records(&mut self) -> Result<()> {
        self.counting_work(|applier| applier.series().finish())
    }

    /// Ends the commit whose records were applied and finished.
    pub fn close_commit(&mut self, head: Head, committed_at: i64) {
        self.catalog().commit(committed_at);
        self.state.head = head;
        self.open = Open::Nothing;
    }

    /// Applies the commit that follows this state in the log.
    pub fn replay(&mut self, commit: &Commit) -> Result<()> {
        self.replay_watching(commit, |_, _| Ok(()))
    }

    /// The same, showing `watch` each record before it is applied.
    pub fn replay_watching(
        &mut self,
        commit: &Commit,
        mut watch: impl FnMut(&Self, &Record) -> Result<()>,
    ) -> Result<()> {
        commit.for_each_record(|position, record| {
            watch(self, &record)?;
            interrupt::check()?;
            // No writer logs a record that is refused, so here a refusal is damage.
            self.apply(record).map_err(|error| match error.kind() {
                ErrorKind::InvalidInput | ErrorKind::NotFound => {
                    commit.segment.damage(position, error.message())
                }
                _ => error,
            })
        })?;
        self.finish_records()?;
        self.close_commit(commit.head, commit.committed_at);
        Ok(())
    }
}
