//! RocksDB iterators that are used again.
//!
//! Making one costs several times what a seek does, and a read or a load of many symbols makes a
//! few short scans for each.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use rocksdb::{DB, DBRawIterator};

use super::family::Family;
use crate::Result;
use crate::process::Mutex;

/// A database with its idle iterators.
pub(super) struct Cursors {
    /// By family. Declared before `db`, so that they end first.
    idle: [Mutex<Vec<DBRawIterator<'static>>>; Family::ALL.len()],
    pub db: DB,
}

/// An iterator over a whole family, placed anywhere.
pub(super) struct Cursor<'a> {
    /// Taken only on drop.
    entries: ManuallyDrop<DBRawIterator<'static>>,
    idle: &'a Mutex<Vec<DBRawIterator<'static>>>,
}

impl From<DB> for Cursors {
    fn from(db: DB) -> Self {
        Self {
            idle: Default::default(),
            db,
        }
    }
}

impl Cursors {
    pub fn take(&self, family: Family) -> Result<Cursor<'_>> {
        let idle = &self.idle[family as usize];
        let used = idle.lock().pop();
        let entries = match used {
            Some(entries) => entries,
            None => {
                let new = self.db.raw_iterator_cf(family.handle(&self.db)?);
                // SAFETY: an iterator points to RocksDB's own database, which does not move. It is
                // held only by `idle` or by a `Cursor` that borrows `self`, and both end before `db`.
                unsafe { std::mem::transmute::<DBRawIterator<'_>, DBRawIterator<'static>>(new) }
            }
        };
        Ok(Cursor {
            entries: ManuallyDrop::new(entries),
            idle,
        })
    }
}

impl Deref for Cursor<'_> {
    type Target = DBRawIterator<'static>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl DerefMut for Cursor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.entries
    }
}

impl Drop for Cursor<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the field's last use.
        let entries = unsafe { ManuallyDrop::take(&mut self.entries) };
        if entries.status().is_ok() {
            self.idle.lock().push(entries);
        }
    }
}
