//! One ordered pass over both layers of the index.

use std::cmp::Ordering;
use std::iter::Peekable;

use bytes::Bytes;
use rocksdb::DBRawIterator;
use vintagedb_format::key::Key;

use super::{Index, Table};
use crate::{Error, Result};

type RecentEntries<'a> = Box<dyn Iterator<Item = (&'a Bytes, &'a Option<Bytes>)> + 'a>;

pub(crate) struct Scan<'a> {
    recent: Peekable<RecentEntries<'a>>,
    base: Option<Result<DBRawIterator<'a>>>,
    backwards: bool,
}

impl<'a> Scan<'a> {
    pub(super) fn new(index: &'a Index, table: Table, start: Key, end: Key, backwards: bool) -> Self {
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
        let range = Bytes::from(start.into_bytes())..Bytes::from(end.into_bytes());
        let recent = index.recent[table as usize].range::<_, Bytes>(range);
        let recent: RecentEntries = if backwards { Box::new(recent.rev()) } else { Box::new(recent) };
        Self { recent: recent.peekable(), base, backwards }
    }

    fn step(&mut self) -> Result<Option<(Bytes, Bytes)>> {
        loop {
            let mut base = self.base.as_mut().map(Result::as_mut).transpose().map_err(|error| error.clone())?;
            // An iterator that met damage looks like one that ended.
            if let Some(ended) = base.take_if(|base| !base.valid()) {
                ended.status().map_err(Error::index)?;
            }
            let order = match (self.recent.peek(), base.as_ref().and_then(|base| base.key())) {
                (None, None) => return Ok(None),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some((key, _)), Some(base_key)) if self.backwards => base_key.cmp(key),
                (Some((key, _)), Some(base_key)) => key[..].cmp(base_key),
            };
            let mut entry = None;
            if let Some(base) = base.filter(|_| order != Ordering::Less) {
                entry = base.item().map(|(key, value)| (Bytes::copy_from_slice(key), Bytes::copy_from_slice(value)));
                if self.backwards { base.prev() } else { base.next() }
            }
            if order != Ordering::Greater {
                entry = self.recent.next().and_then(|(key, value)| Some((key.clone(), value.clone()?)));
            }
            if entry.is_some() {
                return Ok(entry);
            }
        }
    }
}

impl Iterator for Scan<'_> {
    type Item = Result<(Bytes, Bytes)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.step().inspect_err(|_| self.base = None).transpose()
    }
}
