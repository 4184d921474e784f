//! One ordered pass over both layers of the index.

use std::cmp::Ordering;

use bytes::Bytes;
use imbl::ordmap::RangedIter;
use imbl::shared_ptr::DefaultSharedPtr;
use rocksdb::DBRawIterator;
use vintagedb_format::key::Key;

use super::{Index, Family};
use crate::{Error, Result};

type RecentEntry<'a> = (&'a Key, &'a Option<Bytes>);

pub(crate) struct Scan<'a> {
    recent: RangedIter<'a, Key, Option<Bytes>, DefaultSharedPtr>,
    /// The entry of `recent` that comes next, once it has been looked at.
    ahead: Option<Option<RecentEntry<'a>>>,
    base: Option<Result<DBRawIterator<'a>>>,
    backwards: bool,
}

impl<'a> Scan<'a> {
    pub(super) fn new(index: &'a Index, table: Family, start: Key, end: Key, backwards: bool) -> Self {
        let end = end.max(start.clone());
        let base = index.base().filter(|_| start < end).map(|base| {
            let mut entries = base.entries(table, start.as_ref(), end.as_ref())?;
            if backwards {
                entries.seek_to_last()
            } else {
                entries.seek(&start)
            }
            Ok(entries)
        });
        let recent = index.recent[table as usize].range(start..end);
        Self { recent, ahead: None, base, backwards }
    }

    fn step(&mut self) -> Result<Option<(Key, Bytes)>> {
        loop {
            let mut base = self.base.as_mut().map(Result::as_mut).transpose().map_err(|error| error.clone())?;
            // An iterator that met damage looks like one that ended.
            if let Some(ended) = base.take_if(|base| !base.valid()) {
                ended.status().map_err(Error::index)?;
            }
            let recent = *self
                .ahead
                .get_or_insert_with(|| if self.backwards { self.recent.next_back() } else { self.recent.next() });
            let order = match (recent, base.as_ref().and_then(|base| base.key())) {
                (None, None) => return Ok(None),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some((key, _)), Some(base_key)) if self.backwards => base_key.cmp(key),
                (Some((key, _)), Some(base_key)) => key[..].cmp(base_key),
            };
            let mut entry = None;
            if let Some(base) = base.filter(|_| order != Ordering::Less) {
                entry = base.item().map(|(key, value)| (Key::from(key), Bytes::copy_from_slice(value)));
                if self.backwards { base.prev() } else { base.next() }
            }
            if order != Ordering::Greater {
                entry = self.ahead.take().flatten().and_then(|(key, value)| Some((key.clone(), value.clone()?)));
            }
            if entry.is_some() {
                return Ok(entry);
            }
        }
    }
}

impl Iterator for Scan<'_> {
    type Item = Result<(Key, Bytes)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.step().inspect_err(|_| self.base = None).transpose()
    }
}
