//! Snapshots: a store as it was after one commit, and as known at one moment.

use std::fmt;
use std::path::Path;

use arrow_array::RecordBatch;

use super::view::Horizon;
use super::{Library, Panel, SnapshotOptions, Store, Table};
use crate::schema::{At, Instrument, NEWEST};
use crate::series::ReadOptions;
use crate::{Result, Time};

/// Every read of a store's data, from one commit. It holds no lock, and a clone is cheap.
///
/// Its libraries, tables and panels are read as a store's are, and take no writes. With an as_of it
/// cannot look ahead: a later as_of in a read or a request counts as its own, and a library, symbol,
/// column, table or panel that was not yet known is not found.
///
/// ```
/// # fn main() -> vintagedb::Result<()> {
/// # let dir = tempfile::tempdir().unwrap();
/// use vintagedb::{Mode, SnapshotOptions, Store};
///
/// let store = Store::open(dir.path())?;
/// store.create_library("prices", Mode::Merge)?;
/// let then = store.at(&SnapshotOptions::new())?;
/// store.drop_library("prices")?;
/// assert_eq!(then.libraries()?[0].name(), "prices");
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Snapshot {
    /// It has this horizon, which is all that makes its reads those of a snapshot.
    pub(crate) store: Store,
    horizon: Horizon,
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("path", &self.path())
            .field("commit", &self.commit())
            .field("as_of", &self.as_of())
            .finish()
    }
}

impl Store {
    /// A snapshot. The store's own reads are those of a new one with the default options.
    pub fn at(&self, options: &SnapshotOptions) -> Result<Snapshot> {
        let horizon = self.read(|view| {
            let asked = match (&options.at_commit, options.stored_by) {
                (Some(_), Some(_)) => {
                    return Err(invalid!(
                        "at_commit and stored_by both choose the commit; give one of them"
                    ));
                }
                (None, Some(time)) => Some(At::Commit(view.catalog().stored_by(time)?)),
                (asked, None) => asked.clone(),
            };
            let vantage = view.vantage(asked.as_ref()).map_err(|error| match &asked {
                Some(At::Pin(name)) if name.parse::<Time>().is_ok() => {
                    not_found!("there is no pin {name:?}; give a time as as_of, or as stored_by")
                }
                _ => error,
            })?;
            Ok(Horizon {
                commit: match vantage.at {
                    NEWEST => view.commit(),
                    commit => commit,
                },
                as_of: vantage.as_of(options.as_of),
            })
        })?;
        Ok(self.within(horizon))
    }

    pub(crate) fn within(&self, horizon: Horizon) -> Snapshot {
        let store = Self {
            open: self.open.clone(),
            horizon: Some(horizon),
        };
        Snapshot { store, horizon }
    }
}

impl Snapshot {
    /// The store's directory.
    pub fn path(&self) -> &Path {
        self.store.path()
    }

    /// The commit that all its answers come from, or 0 in a new store.
    pub fn commit(&self) -> u64 {
        self.horizon.commit
    }

    /// The instant after which it knows nothing, if there is one.
    pub fn as_of(&self) -> Option<Time> {
        self.horizon.as_of
    }

    /// The library of this name. Under an as_of, a library is known from its first vintage on.
    pub fn library(&self, name: &str) -> Result<Library> {
        self.store.library(name)
    }

    /// Every library, by name.
    pub fn libraries(&self) -> Result<Vec<Library>> {
        self.store.libraries()
    }

    /// The handle on a table, which need not exist.
    pub fn table(&self, name: &str) -> Table {
        self.store.table(name)
    }

    /// Every table, by name.
    pub fn tables(&self) -> Result<Vec<Table>> {
        self.store.tables()
    }

    /// The handle on a panel, which need not exist.
    pub fn panel(&self, name: &str) -> Panel {
        self.store.panel(name)
    }

    /// Every panel, by name.
    pub fn panels(&self) -> Result<Vec<Panel>> {
        self.store.panels()
    }

    /// The symbology of its commit. A symbology has no as_of.
    pub fn symbology(&self) -> Result<Option<String>> {
        self.store.symbology()
    }

    /// The library and the symbol that an instrument id stands for.
    pub fn instrument(&self, id: &str) -> Result<Instrument> {
        self.store.instrument(id, None)
    }

    /// As [`Store::read_curve`].
    pub fn read_curve(&self, commodity: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.store.read_curve(commodity, options)
    }
}
