//! One ordered pass over both layers of the index.

use std::cmp::Ordering;
use std::ops::Range;

use bytes::Bytes;
use imbl::ordmap::RangedIter;
use imbl::shared_ptr::DefaultSharedPtr;
use vintagedb_format::key::Key;

use super::cursors::Cursor;
use super::family::{Family, Recent};
use super::generation::Generation;
use crate::{Error, Result, work};

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Forwards,
    Backwards,
}

/// A key and its value, or with `None` its deletion.
type RecentEntry<'a> = (&'a Key, &'a Option<Bytes>);

/// The entries in a range of keys. Where both layers have a key, the recent one counts.
pub(crate) struct Scan<'a> {
    recent: RangedIter<'a, Key, Option<Bytes>, DefaultSharedPtr>,
    /// The entry of `recent` that comes next, once it has been looked at.
    peeked: Option<Option<RecentEntry<'a>>>,
    /// The generation's entries. A failure to open them is given as the first item.
    base: Option<Result<Cursor<'a>>>,
    range: Range<Key>,
    direction: Direction,
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        recent: &'a Recent,
        base: Option<&'a Generation>,
        family: Family,
        start: Key,
        end: Key,
        direction: Direction,
    ) -> Self {
        work::count_entry(0);
        let end = if end < start { start.clone() } else { end };
        let base = match base {
            Some(base) if start < end => Some(seek(base, family, &start, &end, direction)),
            _ => None,
        };
        Self {
            recent: recent[family as usize].range::<_, Key>(&start..&end),
            peeked: None,
            base,
            range: start..end,
            direction,
        }
    }

    fn step(&mut self) -> Result<Option<(Key, Bytes)>> {
        while let Some(order) = self.compare_layers()? {
            let entry = match order {
                Ordering::Less => self.take_recent(),
                Ordering::Greater => self.take_base(),
                Ordering::Equal => {
                    self.advance_base();
                    self.take_recent()
                }
            };
            work::count_entry(entry.as_ref().map_or(0, |(_, value)| value.len()));
            if entry.is_some() {
                return Ok(entry);
            }
        }
        Ok(None)
    }

    /// `Less` where the recent layer's next key comes first, and `None` once both layers end.
    fn compare_layers(&mut self) -> Result<Option<Ordering>> {
        let base_key = next_base_key(&self.base, &self.range)?;
        let peek = || match self.direction {
            Direction::Forwards => self.recent.next(),
            Direction::Backwards => self.recent.next_back(),
        };
        let recent = *self.peeked.get_or_insert_with(peek);
        Ok(match (recent, base_key) {
            (None, None) => None,
            (Some(_), None) => Some(Ordering::Less),
            (None, Some(_)) => Some(Ordering::Greater),
            (Some((recent_key, _)), Some(base_key)) => Some(match self.direction {
                Direction::Forwards => recent_key[..].cmp(base_key),
                Direction::Backwards => base_key.cmp(recent_key),
            }),
        })
    }

    /// Passes the recent entry that was looked at. A deletion gives `None`.
    fn take_recent(&mut self) -> Option<(Key, Bytes)> {
        let (key, value) = self.peeked.take().flatten()?;
        let value = value.clone()?;
        Some((key.clone(), value))
    }

    fn take_base(&mut self) -> Option<(Key, Bytes)> {
        let Some(Ok(entries)) = &self.base else {
            return None;
        };
        let copy = |(key, value)| (Key::from(key), Bytes::copy_from_slice(value));
        let entry = entries.item().map(copy);
        self.advance_base();
        entry
    }

    fn advance_base(&mut self) {
        if let Some(Ok(entries)) = &mut self.base {
            match self.direction {
                Direction::Forwards => entries.next(),
                Direction::Backwards => entries.prev(),
            }
        }
    }
}

impl Iterator for Scan<'_> {
    type Item = Result<(Key, Bytes)>;

    fn next(&mut self) -> Option<Self::Item> {
        let stepped = self.step();
        if stepped.is_err() {
            self.base = None;
        }
        stepped.transpose()
    }
}

/// A generation's entries in a range, placed at the one that comes first in this direction.
fn seek<'a>(
    base: &'a Generation,
    family: Family,
    start: &Key,
    end: &Key,
    direction: Direction,
) -> Result<Cursor<'a>> {
    let mut entries = base.cursor(family)?;
    match direction {
        Direction::Forwards => entries.seek(start),
        Direction::Backwards => {
            entries.seek_for_prev(end);
            if entries.key() == Some(end) {
                entries.prev();
            }
        }
    }
    Ok(entries)
}

fn next_base_key<'a>(
    base: &'a Option<Result<Cursor>>,
    range: &Range<Key>,
) -> Result<Option<&'a [u8]>> {
    let entries = match base {
        None => return Ok(None),
        Some(Err(error)) => return Err(error.clone()),
        Some(Ok(entries)) => entries,
    };
    let key = entries.key();
    if key.is_none() {
        // An iterator that met damage looks like one that ended.
        entries.status().map_err(Error::index)?;
    }
    Ok(key.filter(|key| (&range.start[..]..&range.end[..]).contains(key)))
}
