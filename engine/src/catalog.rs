//! The catalog table: commits, libraries, and the ids that stand for names in other keys.

use std::fmt;
use std::str::FromStr;

use vintagedb_format::key::{Key, KeyReader};
use vintagedb_format::limits;
use vintagedb_format::log::{self, Target};

use crate::error::some_of;
use crate::index::{Table, decode};
use crate::log::{Commit, Head};
use crate::view::{NEWEST, View};
use crate::{Error, Result};

/// How the vintages of a library's symbols combine into the series as known at some time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Each vintage is the whole series.
    Replace,
    /// Vintages lie over each other in as_of order, whole row by exact valid_time.
    Merge,
    /// Bars that are rarely revised: as merge, with as_of = fetched_at and ties in commit order.
    Degenerate,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["replace", "merge", "degenerate"][*self as usize])
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "replace" | "bitemporal_replace" => Ok(Self::Replace),
            "merge" | "bitemporal_merge" => Ok(Self::Merge),
            "degenerate" => Ok(Self::Degenerate),
            _ => Err(invalid!("{text:?} is not a mode; use merge, replace or degenerate")),
        }
    }
}

impl From<log::Mode> for Mode {
    fn from(mode: log::Mode) -> Self {
        [Self::Replace, Self::Merge, Self::Degenerate][mode as usize]
    }
}

impl From<Mode> for log::Mode {
    fn from(mode: Mode) -> Self {
        [Self::Replace, Self::Merge, Self::Degenerate][mode as usize]
    }
}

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
        text.parse().map_or_else(|_| Self::Pin(text.into()), Self::Commit)
    }
}

pub(crate) fn check_name(kind: &str, name: &str) -> Result<()> {
    if (1..=limits::NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control) {
        return Ok(());
    }
    let (shown, limit) = (name.chars().take(40).collect::<String>(), limits::NAME_BYTES);
    Err(invalid!("{shown:?} cannot name a {kind}: use 1 to {limit} bytes of text without control characters"))
}

#[derive(Debug, Clone, bincode::Encode, bincode::Decode)]
pub(crate) struct CommitEntry {
    /// Where the log stood before it.
    pub before: Head,
    pub committed_at: i64,
    pub reverted_by: Option<u64>,
}

#[derive(Debug, Clone)]
pub(crate) struct LibraryEntry {
    pub name: String,
    pub id: u64,
    pub mode: Mode,
}

fn commit_key(commit: u64) -> Key {
    Key::new(b'c').number(commit)
}

impl View {
    pub fn new_id(&mut self) -> Result<u64> {
        let id = self.index.get(Table::Catalog, &Key::new(b'i'))?.unwrap_or(0_u64) + 1;
        self.index.put(Table::Catalog, Key::new(b'i'), &id);
        Ok(id)
    }

    pub fn note_commit(&mut self, committed_at: i64) {
        let entry = CommitEntry { before: self.head, committed_at, reverted_by: None };
        self.index.put(Table::Catalog, commit_key(self.next_commit()), &entry);
    }

    pub fn commit_entry(&self, commit: u64) -> Result<CommitEntry> {
        let entry = self.index.get(Table::Catalog, &commit_key(commit))?;
        entry.ok_or_else(|| not_found!("there is no commit {commit}; the newest is {}", self.head.commit))
    }

    /// Reads a commit back from the log.
    pub fn read_commit(&self, commit: u64) -> Result<Commit> {
        self.files.log.commit_after(&self.commit_entry(commit)?.before)
    }

    pub fn mark_reverted(&mut self, commit: u64) -> Result<()> {
        let entry = CommitEntry { reverted_by: Some(self.next_commit()), ..self.commit_entry(commit)? };
        self.index.put(Table::Catalog, commit_key(commit), &entry);
        Ok(())
    }

    /// The commit to read at.
    pub fn resolve(&self, at: Option<&At>) -> Result<u64> {
        match at {
            None => Ok(NEWEST),
            Some(At::Commit(commit)) => self.commit_entry(*commit).map(|_| *commit),
            Some(At::Pin(name)) => self.pinned(name),
        }
    }

    /// What each name under `prefix` stood for at a commit, in the order of the names' bytes.
    pub fn named<T: bincode::Decode<()>>(&self, prefix: Key, at: u64) -> Result<Vec<(String, T)>> {
        let (mut found, mut settled) = (Vec::new(), None::<String>);
        // The reader skips one byte, as it would a key's letter.
        let skipped = prefix.as_ref().len() - 1;
        for entry in self.index.scan_prefix(Table::Catalog, prefix) {
            let (key, value) = entry?;
            let mut key = KeyReader::new(&key[skipped..]);
            let name = key.name()?;
            if settled.as_deref() != Some(name) && !key.number()? <= at {
                found.extend(decode::<Option<T>>(&value)?.map(|value| (name.to_owned(), value)));
                settled = Some(name.into());
            }
        }
        Ok(found)
    }

    /// What one name under `prefix` stood for at a commit.
    pub fn lookup<T: bincode::Decode<()>>(&self, prefix: Key, name: &str, at: u64) -> Result<Option<T>> {
        if name.contains('\0') {
            return Ok(None);
        }
        Ok(self.index.get_at::<Option<T>>(Table::Catalog, prefix.name(name), at)?.flatten())
    }

    /// Makes a name under `prefix` stand for a value, or for nothing, from the next commit on.
    pub fn bind<T: bincode::Encode>(&mut self, prefix: Key, name: &str, value: Option<&T>) {
        self.index.put_from(Table::Catalog, prefix.name(name), self.next_commit(), &value);
    }

    pub fn libraries(&self, at: u64) -> Result<Vec<LibraryEntry>> {
        let named = self.named::<(u64, log::Mode)>(Key::new(b'l'), at)?;
        Ok(named.into_iter().map(|(name, (id, mode))| LibraryEntry { name, id, mode: mode.into() }).collect())
    }

    pub fn find_library(&self, name: &str, at: u64) -> Result<Option<LibraryEntry>> {
        let found = self.lookup::<(u64, log::Mode)>(Key::new(b'l'), name, at)?;
        Ok(found.map(|(id, mode)| LibraryEntry { name: name.into(), id, mode: mode.into() }))
    }

    pub fn library(&self, name: &str, at: u64) -> Result<LibraryEntry> {
        let Some(library) = self.find_library(name, at)? else {
            if self.find_panel(name, at)?.is_some_and(|panel| panel.latest > 0) {
                return Err(not_found!("{name:?} is a panel, not a library; read it as a panel"));
            }
            if let Some(dropped) = self.dropped_by(name)?.filter(|dropped| *dropped <= at) {
                return Err(not_found!(
                    "there is no library {name:?}{}: commit {dropped} dropped it; to read it, ask for it at an earlier commit or pin",
                    at_commit(at)
                ));
            }
            let names = some_of(self.libraries(at)?.iter().map(|library| format!("{:?}", library.name)));
            return Err(not_found!("there is no library {name:?}{}; the libraries are: {names}", at_commit(at)));
        };
        Ok(library)
    }

    /// The commit that dropped a library, unless its name is in use again.
    fn dropped_by(&self, name: &str) -> Result<Option<u64>> {
        if name.contains('\0') {
            return Ok(None);
        }
        let newest = self.index.scan_prefix(Table::Catalog, Key::new(b'l').name(name)).next().transpose()?;
        let Some((key, value)) = newest else { return Ok(None) };
        let mut key = KeyReader::new(&key);
        key.name()?;
        let is_dropped = decode::<Option<(u64, log::Mode)>>(&value)?.is_none();
        Ok(is_dropped.then_some(!key.number()?))
    }

    pub fn unbind_library(&mut self, name: &str) {
        self.bind::<()>(Key::new(b'l'), name, None);
    }

    pub fn apply_library(&mut self, name: &str, mode: log::Mode) -> Result<()> {
        check_name("library", name)?;
        let id = self.new_id()?;
        self.bind(Key::new(b'l'), name, Some(&(id, mode)));
        Ok(())
    }
}

/// " at commit N" for a message, or nothing for the newest.
pub(crate) fn at_commit(at: u64) -> String {
    if at == NEWEST { String::new() } else { format!(" at commit {at}") }
}

/// The target, for a message.
pub(crate) fn describe(target: &Target) -> String {
    match target {
        Target::Library(name) => format!("library {name:?}"),
        Target::Symbol { library, symbol } => format!("symbol {symbol:?} of library {library:?}"),
        Target::Panel(name) => format!("panel {name:?}"),
    }
}
