//! Times that a vintage clears: there it leaves no row but its own, whatever lies under it.
//!
//! An overwrite of events does that, and so does a retraction of all keys. Naming the rows would not
//! do, since a backfill or a revert may later put others under the vintage.

use std::ops::Range;

use vintagedb_format::log::Clears;
use vintagedb_format::{Times, limits};

use super::reader::Reader;
use crate::Result;
use crate::schema::keys::{ClearingKey, VintageKey};
use crate::schema::{Clearing, Found, NEWEST, Place, Span, SymbolId};

/// Stretches of valid_time, each from its first to its last. They rise and lie apart.
#[derive(Debug, Clone, Default)]
pub(crate) struct Cleared {
    firsts: Vec<i64>,
    lasts: Vec<i64>,
}

impl Cleared {
    pub fn stretch(first: i64, last: i64) -> Self {
        Self {
            firsts: vec![first],
            lasts: vec![last],
        }
    }

    /// Just these times, which must not fall.
    pub fn times(times: impl IntoIterator<Item = i64>) -> Self {
        let mut firsts = Vec::from_iter(times);
        firsts.dedup();
        Self {
            lasts: firsts.clone(),
            firsts,
        }
    }

    /// The stretches of some records of one vintage. Refuses those that no writer would have logged.
    pub fn decode<'a>(records: impl IntoIterator<Item = &'a Clears>) -> Result<Self> {
        let mut all = Self::default();
        for record in records {
            all.firsts.extend(record.firsts.to_vec()?);
            all.lasts.extend(record.lasts.to_vec()?);
        }
        let stretches = all.firsts.iter().zip(&all.lasts);
        let is_sound = all.firsts.len() == all.lasts.len()
            && stretches.clone().all(|(first, last)| first <= last)
            && stretches.is_sorted_by(|(_, last), (next, _)| last < next);
        if !is_sound {
            return Err(invalid!("the times that a vintage clears are out of order"));
        }
        Ok(all)
    }

    pub fn records(&self) -> impl Iterator<Item = Result<Clears>> {
        let record = |(firsts, lasts)| {
            Ok(Clears {
                firsts: Times::new(firsts)?,
                lasts: Times::new(lasts)?,
            })
        };
        let firsts = self.firsts.chunks(limits::BLOCK_ROWS);
        firsts
            .zip(self.lasts.chunks(limits::BLOCK_ROWS))
            .map(record)
    }

    /// From the first time to the last, unless there are none.
    pub fn span(&self) -> Option<Span> {
        Some(Span::of_times(*self.firsts.first()?, *self.lasts.last()?))
    }

    pub fn contains(&self, time: i64) -> bool {
        self.reaches_into(Span::of_times(time, time))
    }

    /// Whether it has any time of a span.
    pub fn reaches_into(&self, span: Span) -> bool {
        let ended = self.lasts.partition_point(|last| *last < span.first.time);
        self.firsts
            .get(ended)
            .is_some_and(|first| *first <= span.last.time)
    }

    /// Adds the stretches of the next frame of a vintage.
    pub fn extend(&mut self, later: &Self) {
        self.firsts.extend(&later.firsts);
        self.lasts.extend(&later.lasts);
    }
}

impl<'a> Reader<'a> {
    /// What the vintages in a range that count at a commit may clear of a span, in their order.
    pub(super) fn clearings(
        self,
        symbol: SymbolId,
        places: Range<Place>,
        span: Span,
        at: u64,
    ) -> impl Iterator<Item = Result<(Place, Clearing)>> + use<'a> {
        let key = |place| ClearingKey {
            symbol,
            place,
            first: i64::MIN,
        };
        let if_wanted = move |found: Found<ClearingKey>| {
            let clearing = found.value()?;
            if !clearing.span.overlaps(span) {
                return Ok(None);
            }
            let place = found.key()?.place;
            let vintage = self.entries().get(&VintageKey { symbol, place })?;
            let is_live = vintage.is_some_and(|vintage| vintage.is_live(at));
            Ok(is_live.then_some((place, clearing)))
        };
        let all = self.entries().range(key(places.start)..key(places.end));
        all.filter_map(move |found| found.and_then(if_wanted).transpose())
    }

    /// The first live vintage from `start` on whose cleared times, of those in a span, are wanted.
    pub(super) fn vintage_clearing(
        self,
        symbol: SymbolId,
        start: Place,
        span: Span,
        is_wanted: impl Fn(&Cleared) -> bool,
    ) -> Result<Option<Place>> {
        for found in self.clearings(symbol, start..Place::LAST, span, NEWEST) {
            let (place, clearing) = found?;
            if is_wanted(&Cleared::decode([&clearing.stretches])?) {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }
}
