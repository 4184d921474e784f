//! Writing a new store from another's records, commit by commit. `compact` and `salvage` both build on it.

use std::fs;
use std::path::{Path, PathBuf};

use vintagedb_format::Chunk;
use vintagedb_format::log::{Cells, ChunkPlace, Record, Rows};

use crate::error::AtPath;
use crate::log::Commit;
use crate::panel::write::Encoded;
use crate::process::FileLock;
use crate::view::View;
use crate::{ErrorKind, OpenOptions, Result, Store, Time, Transaction, disk, interrupt};

/// A record with those that add to it: a vintage with its rows, a panel change with its cells.
pub(super) struct Item {
    pub head: Record,
    pub parts: Vec<Record>,
}

/// Visits the items of a commit.
pub(super) fn for_each_item(commit: &Commit, mut visit: impl FnMut(Item) -> Result<()>) -> Result<()> {
    let mut open = None::<Item>;
    commit.for_each_record(|_, record| match (&mut open, record) {
        (Some(item), part @ (Record::Rows(_) | Record::Cells(_))) => {
            item.parts.push(part);
            Ok(())
        }
        (_, head) => open.replace(Item { head, parts: Vec::new() }).map_or(Ok(()), &mut visit),
    })?;
    open.map_or(Ok(()), visit)
}

/// Refuses a destination that lies in the store, where it would be deleted or copied with it.
pub(super) fn destination(root: &Path, path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).at(path)?;
    let held = path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    if held.is_some_and(|held| root.canonicalize().is_ok_and(|root| held.starts_with(root))) {
        return Err(invalid!("{} is the store itself, or lies in it; give a destination outside it", path.display()));
    }
    Ok(path)
}

/// A store that is built aside, and moved into place only when it is whole.
pub(super) struct NewStore {
    store: Store,
    options: OpenOptions,
    aside: Aside,
    path: PathBuf,
}

/// Locked, so that the next attempt can tell a dead one's remains from live work.
struct Aside {
    path: PathBuf,
    _lock: FileLock,
}

impl Drop for Aside {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

impl NewStore {
    pub fn create(source: &Path, path: &Path, options: &OpenOptions) -> Result<Self> {
        let path = destination(source, path)?;
        if path.is_file() || !disk::list(&path)?.is_empty() {
            return Err(invalid!("{} exists; give a new path", path.display()));
        }
        let aside = path.with_file_name(format!(".{}.unfinished", path.file_name().unwrap_or_default().display()));
        let (options, store_dir) = (options.clone().read_only(false).create(true), aside.join("store"));
        disk::ensure_dir(&*options.disk, &aside)?;
        let lock = FileLock::open(&aside).at(&aside)?;
        lock.file().try_lock().map_err(|_| {
            crate::Error::new(ErrorKind::Busy, format!("another process is writing {}", path.display()))
        })?;
        let aside = Aside { path: aside, _lock: lock };
        if store_dir.exists() {
            fs::remove_dir_all(&store_dir).at(&store_dir)?;
        }
        Ok(Self { store: options.clone().open(&store_dir)?, options, aside, path })
    }

    pub fn commits(&self) -> Result<u64> {
        self.store.last_commit()
    }

    /// Makes the next commit, even if `fill` leaves it empty, so that commits keep their numbers.
    pub fn commit(&self, committed_at: i64, fill: impl FnOnce(&mut Transaction) -> Result<()>) -> Result<()> {
        let mut transaction = self.store.transaction()?;
        fill(&mut transaction)?;
        transaction.commit_even_if_empty(Time::from_nanos(committed_at)).map(drop)
    }

    pub fn finish(self) -> Result<PathBuf> {
        let Self { store, options, aside, path } = self;
        let (built, parent) = (store.path().to_owned(), aside.path.parent().unwrap_or(&path));
        drop(store);
        options.disk.rename(&built, &path).at(&path)?;
        options.disk.sync_dir(parent).at(parent)?;
        Ok(path)
    }
}

impl Transaction {
    /// Copies the rows or cells of an item from another store. `check` sees each chunk, and may give it up as lost.
    pub(super) fn copy_parts(
        &mut self,
        source: &View,
        parts: Vec<Record>,
        mut check: impl FnMut(&Self, &Cells, Result<Chunk>) -> Result<Option<Chunk>>,
    ) -> Result<()> {
        let (mut batch, mut cells_held, mut in_log) = (Vec::new(), 0, false);
        for part in parts {
            interrupt::check()?;
            let cells = match part {
                Record::Cells(cells) => cells,
                Record::Rows(Rows { changed, restated }) => {
                    let changed = changed.map(|data| self.data(source.files.log.copied(data)?.into())).transpose()?;
                    self.record(Record::Rows(Rows { changed, restated }))?;
                    continue;
                }
                _ => continue,
            };
            let chunk =
                if cells.chunk == ChunkPlace::Lost { None } else { check(self, &cells, source.sound_chunk(&cells))? };
            let is_in_log = matches!(cells.chunk, ChunkPlace::Log(_));
            if chunk.is_none() || is_in_log != in_log || cells_held >= self.view.tuning().file_cells {
                self.record_chunks(std::mem::take(&mut batch), in_log)?;
                source.files.chunks.unmap();
                (cells_held, in_log) = (0, is_in_log);
            }
            cells_held += cells.rows.count() * cells.columns.count();
            match chunk {
                Some(chunk) => batch.push(Encoded {
                    variable: cells.variable,
                    rows: cells.rows,
                    columns: cells.columns,
                    seals: cells.seals,
                    chunk,
                }),
                None => self.record(Record::Cells(Cells { chunk: ChunkPlace::Lost, ..cells }))?,
            }
        }
        self.record_chunks(batch, in_log)
    }

    /// The last commit that changed what a record is about, as its `follows` should say in this store.
    pub(super) fn last_change(&self, record: &Record) -> Result<u64> {
        let (view, at) = (&self.view, crate::view::NEWEST);
        Ok(match record {
            Record::Panel(change) => view.find_panel(&change.name, at)?.map_or(0, |entry| entry.commit),
            Record::Vintage(vintage) => match view.find_library(&vintage.library, at)? {
                Some(library) => {
                    view.tip(view.find_symbol(&library, &vintage.symbol, at)?.unwrap_or_default().id)?.commit
                }
                None => 0,
            },
            _ => 0,
        })
    }

    /// Logs another store's record, as following what this store has.
    pub(super) fn copy_head(&mut self, mut record: Record) -> Result<()> {
        let last = self.last_change(&record)?;
        match &mut record {
            Record::Panel(change) => change.follows = last,
            Record::Vintage(vintage) => vintage.follows = last,
            _ => {}
        }
        self.record(record)
    }
}

/// What a vintage or a panel change is about.
pub(super) fn target(record: &Record) -> Option<vintagedb_format::log::Target> {
    use vintagedb_format::log::Target;
    match record {
        Record::Library { name, .. } => Some(Target::Library(name.clone())),
        Record::Vintage(vintage) => {
            Some(Target::Symbol { library: vintage.library.clone(), symbol: vintage.symbol.clone() })
        }
        Record::Panel(change) => Some(Target::Panel(change.name.clone())),
        _ => None,
    }
}
