//! The catalog: what commits, pins and the names of libraries and panels stand for.

use std::collections::BTreeSet;

use vintagedb_format::log::{self, Record, StoreId, Target};

use super::commit::CommitEntry;
use super::keys::{
    CommitKey, CurveKey, DiscardedPanelKey, DiscardedSeriesKey, EntryKey, InstrumentKey,
    LibraryKey, PanelKey, PinKey, RenamedKey, RewrittenKey, SettingsKey, SymbologyKey,
};
use super::parts::{Part, escaped};
use super::symbology::Rules;
use super::{Entries, Found, Instrument, LibraryId, Mode, PanelEntry, Settings};
use crate::error::{Remedy, some_of};
use crate::storage::State;
use crate::storage::log::Commit;
use crate::{Error, Result, Time};

/// As a commit to read at: everything, the commit that is being made included.
pub(crate) const NEWEST: u64 = u64::MAX;

/// A commit, by its number or by the name of a pin.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum At {
    /// Commits are numbered from 1.
    Commit(u64),
    /// The commit that a pin names.
    Pin(String),
}

impl From<u64> for At {
    fn from(commit: u64) -> Self {
        Self::Commit(commit)
    }
}

/// Digits are a commit's number, and anything else is a pin.
impl From<&str> for At {
    fn from(text: &str) -> Self {
        match text.parse() {
            Ok(commit) => Self::Commit(commit),
            Err(_) => Self::Pin(text.into()),
        }
    }
}

/// What tells a commit from one of that number in another store, or in a restored backup that was
/// written to since: the id that its store had before any vacuum, and its clock time.
pub type CommitId = (StoreId, i64);

/// A library, or a table: that is a replace library of one symbol, whose rows have no valid_time.
#[derive(Debug, Clone)]
pub(crate) struct LibraryEntry {
    pub name: String,
    pub id: LibraryId,
    pub mode: Mode,
    /// The columns that tell rows of one valid_time apart.
    pub keys: Vec<String>,
    pub is_table: bool,
}

impl LibraryEntry {
    fn new(name: String, (id, mode, keys): (LibraryId, log::Mode, Vec<String>)) -> Self {
        let is_table = mode == log::Mode::Table;
        Self {
            name,
            id,
            mode: mode.into(),
            keys,
            is_table,
        }
    }

    /// Its mode as records give it.
    pub fn logged_mode(&self) -> log::Mode {
        if self.is_table {
            log::Mode::Table
        } else {
            self.mode.into()
        }
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Whether several rows may have one valid_time.
    pub fn has_slots(&self) -> bool {
        self.has_keys() || self.mode == Mode::Events
    }
}

/// Reads the catalog of one state. An argument `at` is the commit to read at, or [`NEWEST`].
#[derive(Clone, Copy)]
pub(crate) struct Catalog<'a>(Entries<'a>);

impl<'a> Catalog<'a> {
    pub fn new(state: &'a State) -> Self {
        Self(Entries::new(state))
    }

    pub fn commit_entry(self, commit: u64) -> Result<CommitEntry> {
        let newest = self.0.state().head.commit;
        let entry = self.0.get(&CommitKey { commit })?;
        entry.ok_or_else(|| not_found!("there is no commit {commit}; the newest is {newest}"))
    }

    pub fn commit_id(self, commit: u64) -> Result<CommitId> {
        let committed_at = match commit {
            0 => 0,
            _ => self.commit_entry(commit)?.committed_at,
        };
        Ok((self.origin()?, committed_at))
    }

    /// The id that the store had before any vacuum.
    pub fn origin(self) -> Result<StoreId> {
        let rewritten = self.0.get(&RewrittenKey {})?;
        Ok(rewritten.map_or(self.0.state().files.log.id, |(origin, _)| origin))
    }

    /// The last commit that may be repacked, or 0.
    pub fn rewritten_through(self) -> Result<u64> {
        let rewritten = self.0.get(&RewrittenKey {})?;
        Ok(rewritten.map_or(0, |(_, through)| through))
    }

    /// Reads a commit back from the log. Those of its vintages that were repacked are elsewhere,
    /// where a `series::Unpacker` finds them.
    pub fn read_commit(self, commit: u64) -> Result<Commit> {
        let before = self.commit_entry(commit)?.before;
        self.0.state().files.log.commit_after(&before)
    }

    /// The last commit that was made by a time.
    pub fn stored_by(self, time: Time) -> Result<u64> {
        // Each commit is stamped after the one before it.
        let mut made = 0;
        let mut later = self.0.state().head.commit + 1;
        while made + 1 < later {
            let middle = made.midpoint(later);
            if self.commit_entry(middle)?.committed_at <= time.nanos() {
                made = middle;
            } else {
                later = middle;
            }
        }
        if made == 0 {
            return Err(not_found!(
                "nothing was stored by {time}; give a later time, or an as_of for what was known then"
            ));
        }
        Ok(made)
    }

    /// The commit to read at.
    pub fn resolve(self, at: Option<&At>) -> Result<u64> {
        match at {
            None => Ok(NEWEST),
            Some(At::Commit(commit)) => self.commit_entry(*commit).map(|_| *commit),
            Some(At::Pin(name)) => self.pinned(name),
        }
    }

    /// Every pin with its commit, by name.
    pub fn pins(self) -> Result<Vec<(String, u64)>> {
        self.0.lookup_all::<PinKey, _>((), NEWEST)
    }

    pub fn find_pin(self, name: &str) -> Result<Option<u64>> {
        self.0.lookup::<PinKey, _>((), name, NEWEST)
    }

    pub fn pinned(self, name: &str) -> Result<u64> {
        if let Some(commit) = self.find_pin(name)? {
            return Ok(commit);
        }
        let pins = some_of(self.pins()?.iter().map(|(name, _)| format!("{name:?}")));
        Err(not_found!("there is no pin {name:?}; the pins are: {pins}"))
    }

    /// The libraries and the tables.
    pub fn libraries(self, at: u64) -> Result<Vec<LibraryEntry>> {
        let named = self.0.lookup_all::<LibraryKey, _>((), at)?.into_iter();
        Ok(named
            .map(|(name, stored)| LibraryEntry::new(name, stored))
            .collect())
    }

    /// The libraries that are no tables.
    pub fn series_libraries(self, at: u64) -> Result<Vec<LibraryEntry>> {
        let mut libraries = self.libraries(at)?;
        libraries.retain(|library| !library.is_table);
        Ok(libraries)
    }

    pub fn find_library(self, name: &str, at: u64) -> Result<Option<LibraryEntry>> {
        let found = self.0.lookup::<LibraryKey, _>((), name, at)?;
        Ok(found.map(|stored| LibraryEntry::new(name.into(), stored)))
    }

    /// A library that is no table.
    pub fn series_library(self, name: &str, at: u64) -> Result<LibraryEntry> {
        let library = self.library(name, at)?;
        if library.is_table {
            return Err(not_found!(
                "{name:?} is a table, not a library; read it with store.table or `vintagedb table`"
            ));
        }
        Ok(library)
    }

    /// What the library, symbol or panel with an id was called at a commit. `name` is one that it has
    /// had.
    pub fn name_at(self, id: u64, name: &str, at: u64) -> Result<String> {
        let mut name = name.to_owned();
        for found in self.0.under::<RenamedKey>(&id) {
            let found = found?;
            let (old, new) = found.value()?;
            if found.key()?.commit > at {
                return Ok(old);
            }
            name = new;
        }
        Ok(name)
    }

    pub fn library(self, name: &str, at: u64) -> Result<LibraryEntry> {
        match self.find_library(name, at)? {
            Some(library) => Ok(library),
            None => Err(self.why_no_library(name, at)?),
        }
    }

    fn why_no_library(self, name: &str, at: u64) -> Result<Error> {
        if self
            .find_panel(name, at)?
            .is_some_and(|panel| panel.exists())
        {
            return Ok(not_found!(
                "{name:?} is a panel, not a library; read it as a panel"
            ));
        }
        let missing = format!("there is no library {name:?}{}", at_commit(at));
        if !name.contains('\0')
            && let Some(unbinding) = self.0.holding_at::<LibraryKey>(&name, at)?
        {
            let dropped_by = unbinding.key()?.since.0;
            if let Some(held) = self.find_library(name, dropped_by - 1)?
                && let new_name = self.name_at(held.id.0, name, at)?
                && new_name != name
            {
                return Ok(not_found!("{missing}: it was renamed to {new_name:?}"));
            }
            return Ok(not_found!(
                "{missing}: commit {dropped_by} dropped it; to read it, ask for it at an earlier \
                 commit or pin"
            ));
        }
        let names = some_of(
            self.series_libraries(at)?
                .iter()
                .map(|library| format!("{:?}", library.name)),
        );
        Ok(not_found!("{missing}; the libraries are: {names}"))
    }

    /// The panels that exist.
    pub fn panels(self, at: u64) -> Result<Vec<(String, PanelEntry)>> {
        let mut panels = self.0.lookup_all::<PanelKey, _>((), at)?;
        panels.retain(|(_, entry)| entry.exists());
        Ok(panels)
    }

    /// The panel's entry, even where all its changes are reverted.
    pub fn find_panel(self, name: &str, at: u64) -> Result<Option<PanelEntry>> {
        self.0.lookup::<PanelKey, _>((), name, at)
    }

    pub fn panel(self, name: &str, at: u64) -> Result<PanelEntry> {
        if let Some(entry) = self.find_panel(name, at)?.filter(PanelEntry::exists) {
            return Ok(entry);
        }
        let names = some_of(self.panels(at)?.iter().map(|(name, _)| format!("{name:?}")));
        Err(not_found!(
            "there is no panel {name:?}{} (the panels are: {names}); write or append creates one",
            at_commit(at)
        ))
    }

    /// Those of the library or the panel with this id.
    pub fn settings(self, id: u64, at: u64) -> Result<Settings> {
        let all = self.0.get(&SettingsKey { id })?.unwrap_or_default();
        let holding = all.iter().rfind(|(since, _)| *since <= at);
        holding.map_or(Ok(Settings::default()), |(_, json)| Settings::parse(json))
    }

    /// The number and the rules of the symbology. Before the first, that is 0 and none.
    pub(super) fn symbology(self, at: u64) -> Result<(u64, Rules)> {
        let found = self.0.holding_at::<SymbologyKey>(&(), at)?;
        found.map_or(Ok(Default::default()), |found| found.value())
    }

    /// The symbology's text. It is read from the log, since so large an entry would slow
    /// down the lookups of its neighbours in the index.
    pub fn symbology_text(self, at: u64) -> Result<Option<String>> {
        let committed = at.min(self.0.state().head.commit);
        let Some(found) = self.0.holding_at::<SymbologyKey>(&(), committed)? else {
            return Ok(None);
        };
        let mut text = None;
        self.read_commit(found.key()?.since.0)?
            .for_each_record(|_, record| {
                if let Record::Symbology { toml } = record {
                    text = Some(toml);
                }
                Ok(())
            })?;
        Ok(text)
    }

    pub fn find_instrument(self, id: &str, at: u64) -> Result<Option<Instrument>> {
        let (symbology, rules) = self.symbology(at)?;
        let key = InstrumentKey {
            symbology,
            id: escaped(id),
        };
        let listed = self.0.get(&key)?;
        Ok(listed.or_else(|| rules.resolve(id)).map(Instrument::from))
    }

    /// The contracts of a curve, in order.
    pub fn curve(self, name: &str, at: u64) -> Result<Vec<Instrument>> {
        let (symbology, _) = self.symbology(at)?;
        let key = CurveKey {
            symbology,
            name: escaped(name),
        };
        if let Some((_, contracts)) = self.0.get(&key)? {
            return Ok(contracts.into_iter().map(Instrument::from).collect());
        }
        let quoted = |found: Result<Found<CurveKey>>| Ok(format!("{:?}", found?.value()?.0));
        let names: Result<Vec<String>> = self.0.under(&symbology).map(quoted).collect();
        Err(not_found!(
            "the symbology has no curve {name:?}; its curves are: {}",
            some_of(names?)
        ))
    }

    /// Refuses to read a target at a commit for which `compact` left its history out, since what is
    /// left would give a wrong answer. A library stands for all its symbols.
    pub fn check_kept(self, target: impl FnOnce() -> Target, at: u64) -> Result<()> {
        if at == NEWEST {
            return Ok(());
        }
        match &target() {
            Target::Library(library) => self.check_gaps::<DiscardedSeriesKey>(library, at),
            Target::Symbol { library, symbol } => {
                self.check_gaps::<DiscardedSeriesKey>(&(library.as_str(), symbol.as_str()), at)
            }
            Target::Panel(panel) => self.check_gaps::<DiscardedPanelKey>(panel, at),
        }
    }

    /// The same for what belongs to a library itself: its metadata and its settings.
    pub fn check_own_kept(self, library: &str, at: u64) -> Result<()> {
        if at == NEWEST {
            return Ok(());
        }
        // A zero byte follows the library in its own keys, as it would after a symbol without a name.
        self.check_gaps::<DiscardedSeriesKey>(&(library, ""), at)
    }

    /// All that cannot be read at a commit, since its history was left out.
    pub fn discarded_at(self, at: u64) -> Result<BTreeSet<Target>> {
        if at == NEWEST {
            return Ok(BTreeSet::new());
        }
        let series = self.0.range::<DiscardedSeriesKey, _>(..);
        let panels = self.0.range::<DiscardedPanelKey, _>(..);
        let gaps = (series.map(|it| it?.value())).chain(panels.map(|it| it?.value()));
        let mut targets = BTreeSet::new();
        for gap in gaps {
            let (target, from, to) = gap?;
            targets.extend((from..to).contains(&at).then_some(target));
        }
        Ok(targets)
    }

    fn check_gaps<K: EntryKey<Value = (Target, u64, u64)>>(
        self,
        names: &dyn Part,
        at: u64,
    ) -> Result<()> {
        for found in self.0.under::<K>(names) {
            let (target, from, to) = found?.value()?;
            if (from..to).contains(&at) {
                return Err(not_found!(
                    "{} as it was at commit {at} was discarded by compact or vacuum; read it \
                     from commit {to} on, or from an earlier copy of the store",
                    describe(&target)
                )
                .with_remedies(&[Remedy::LaterCommit]));
            }
        }
        Ok(())
    }
}

/// " at commit N" for a message, or nothing for the newest.
pub(crate) fn at_commit(at: u64) -> String {
    if at == NEWEST {
        String::new()
    } else {
        format!(" at commit {at}")
    }
}

/// The target, for a message.
pub(crate) fn describe(target: &Target) -> String {
    match target {
        Target::Library(name) => format!("library {name:?}"),
        Target::Symbol { library, symbol } => format!("symbol {symbol:?} of library {library:?}"),
        Target::Panel(name) => format!("panel {name:?}"),
    }
}
