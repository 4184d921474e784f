//! Reading and writing index entries by their typed keys.

use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use bytes::Bytes;
use vintagedb_format::key::{Key, KeyReader};

use super::Descending;
use super::keys::{EntryKey, LastIdKey};
use super::parts::{Part, StoredPart};
use crate::Result;
use crate::storage::State;
use crate::storage::index::{Scan, decode};

/// An entry that a scan has found. Its key and its value are decoded only if they are asked for.
pub(crate) struct Found<K> {
    key: Key,
    value: Bytes,
    kind: PhantomData<K>,
}

impl<K: EntryKey> Found<K> {
    pub fn key(&self) -> Result<K> {
        K::decode(&self.key)
    }

    pub fn value(&self) -> Result<K::Value> {
        decode(&self.value)
    }
}

fn typed<'a, K>(scan: Scan<'a>) -> impl Iterator<Item = Result<Found<K>>> + use<'a, K> {
    scan.map(|entry| {
        entry.map(|(key, value)| Found {
            key,
            value,
            kind: PhantomData,
        })
    })
}

/// The first key in a range, and the first after it.
fn bounds<K: EntryKey>(range: &impl RangeBounds<K>) -> Range<Key> {
    let start = match range.start_bound() {
        Bound::Included(key) => key.encode(),
        Bound::Excluded(key) => key.encode().after(),
        Bound::Unbounded => Key::new(K::LETTER),
    };
    let end = match range.end_bound() {
        Bound::Included(key) => key.encode().after(),
        Bound::Excluded(key) => key.encode(),
        Bound::Unbounded => Key::new(K::LETTER).after(),
    };
    start..end
}

/// The index of one state, for reading.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'a>(&'a State);

impl<'a> Entries<'a> {
    pub fn new(state: &'a State) -> Self {
        Self(state)
    }

    pub fn state(self) -> &'a State {
        self.0
    }

    pub fn get<K: EntryKey>(self, key: &K) -> Result<Option<K::Value>> {
        self.0.index.get(K::FAMILY, &key.encode())
    }

    /// The entries in a range of keys, in order.
    pub fn range<K: EntryKey, R: RangeBounds<K>>(
        self,
        range: R,
    ) -> impl Iterator<Item = Result<Found<K>>> + use<'a, K, R> {
        let bounds = bounds(&range);
        typed(self.0.index.scan(K::FAMILY, bounds.start, bounds.end))
    }

    /// The same entries, last first.
    pub fn range_back<K: EntryKey, R: RangeBounds<K>>(
        self,
        range: R,
    ) -> impl Iterator<Item = Result<Found<K>>> + use<'a, K, R> {
        let bounds = bounds(&range);
        typed(self.0.index.scan_back(K::FAMILY, bounds.start, bounds.end))
    }

    /// The entries whose keys start with these parts.
    pub fn under<K: EntryKey>(
        self,
        first_parts: &dyn Part,
    ) -> impl Iterator<Item = Result<Found<K>>> + use<'a, K> {
        let prefix = first_parts.write(Key::new(K::LETTER));
        typed(self.0.index.scan(K::FAMILY, prefix.clone(), prefix.after()))
    }

    /// Of the entries whose keys are these parts and then `since`, the one that holds at a commit.
    pub fn holding_at<K: EntryKey>(
        self,
        first_parts: &dyn Part,
        at: u64,
    ) -> Result<Option<Found<K>>> {
        let prefix = first_parts.write(Key::new(K::LETTER));
        let start = Descending(at).write(prefix.clone());
        typed(self.0.index.scan(K::FAMILY, start, prefix.after()))
            .next()
            .transpose()
    }

    /// What a name stood for at a commit. The keys are `scope`, a name and `since`.
    pub fn lookup<K, T>(self, scope: impl Part, name: &str, at: u64) -> Result<Option<T>>
    where
        K: EntryKey<Value = Option<T>>,
    {
        // A zero byte ends a name in a key, and no stored name has one.
        if name.contains('\0') {
            return Ok(None);
        }
        let found = self.holding_at::<K>(&(scope, name), at)?;
        found.map_or(Ok(None), |found| found.value())
    }

    /// What each name in a scope stood for at a commit, in the order of the names' bytes.
    pub fn lookup_all<K, T>(self, scope: impl Part, at: u64) -> Result<Vec<(String, T)>>
    where
        K: EntryKey<Value = Option<T>>,
    {
        self.lookup_each::<K, T, _>(scope, at).collect()
    }

    /// The same one by one.
    pub fn lookup_each<K, T, S: Part>(
        self,
        scope: S,
        at: u64,
    ) -> impl Iterator<Item = Result<(String, T)>> + use<'a, K, T, S>
    where
        K: EntryKey<Value = Option<T>>,
    {
        /// A name with a long history is left by a seek, which costs as much as this many steps.
        const MOST_PASSED: usize = 16;
        let prefix = scope.write(Key::new(K::LETTER));
        let end = prefix.clone().after();
        let scan_from = move |start| typed::<K>(self.0.index.scan(K::FAMILY, start, end.clone()));
        let mut all = scan_from(prefix.clone());
        let mut settled = String::new();
        let mut next = move || {
            let mut passed = 0;
            while let Some(found) = all.next().transpose()? {
                // A reader skips one byte, as it would a key's letter.
                let mut key = KeyReader::new(&found.key[prefix.len() - 1..]);
                let name = key.name()?;
                if name != settled && Descending::read(&mut key)?.0 <= at {
                    name.clone_into(&mut settled);
                    if let Some(value) = found.value()? {
                        return Ok(Some((name.to_owned(), value)));
                    }
                } else if passed < MOST_PASSED {
                    passed += 1;
                } else {
                    passed = 0;
                    all = scan_from(match name == settled {
                        true => name.write(prefix.clone()).after(),
                        false => (name, Descending(at)).write(prefix.clone()),
                    });
                }
            }
            Ok(None)
        };
        std::iter::from_fn(move || next().transpose())
    }
}

/// The index of one state, for writing the entries of one owner and no others.
pub(crate) struct EntriesMut<'a, Owner> {
    state: &'a mut State,
    owner: PhantomData<Owner>,
}

impl<'a, Owner> EntriesMut<'a, Owner> {
    pub fn new(state: &'a mut State) -> Self {
        Self {
            state,
            owner: PhantomData,
        }
    }

    pub fn state(&self) -> &State {
        self.state
    }

    pub fn put<K: EntryKey<Owner = Owner>>(&mut self, key: &K, value: &K::Value) {
        self.state.index.put(K::FAMILY, key.encode(), value);
    }

    pub fn delete<K: EntryKey<Owner = Owner>>(&mut self, key: &K) {
        self.state.index.delete(K::FAMILY, key.encode());
    }

    /// As the part `since` of a key: from the commit that is being applied on.
    pub fn since_now(&self) -> Descending {
        Descending(self.state.next_commit())
    }

    /// An id that no library, symbol or panel has had.
    pub fn new_id(&mut self) -> Result<u64> {
        Ok(self.new_ids(1)?.start)
    }

    /// The same for many at once.
    pub fn new_ids(&mut self, count: u64) -> Result<Range<u64>> {
        let key = LastIdKey {};
        let last = Entries::new(self.state).get(&key)?.unwrap_or(0);
        if count > 0 {
            self.state
                .index
                .put(LastIdKey::FAMILY, key.encode(), &(last + count));
        }
        Ok(last + 1..last + count + 1)
    }
}
