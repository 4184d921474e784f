//! Series the naive way: every vintage is kept whole, and each read lays them over each other.

use std::collections::{BTreeMap, BTreeSet};

use vintagedb::{Mode, Outcome};

/// A row's cells that are not null, as text.
pub type Row = BTreeMap<&'static str, String>;

#[derive(Debug, Clone)]
pub struct Vintage {
    pub as_of: i64,
    pub version: u64,
    pub commit: u64,
    pub reconstructed: bool,
    pub fetched_at: i64,
    pub source: String,
    /// Whether it lies over the vintages with its as_of, and replaces none.
    pub is_further: bool,
    pub columns: Vec<&'static str>,
    /// `None` retracts the row.
    pub rows: BTreeMap<i64, Option<Row>>,
    /// Whether column `n` was float64 once this vintage was stored.
    pub is_wide: bool,
    pub reverted_by: Option<u64>,
}

/// A series as known at some time: its columns, and each row with the vintage that gave it its
/// value.
#[derive(Debug, Default)]
pub struct Known<'a> {
    pub columns: Vec<&'static str>,
    pub rows: BTreeMap<i64, (&'a Row, &'a Vintage)>,
}

impl Known<'_> {
    fn content(&self) -> (BTreeSet<&str>, Vec<(i64, &Row, u64)>) {
        (
            self.columns.iter().copied().collect(),
            self.rows
                .iter()
                .map(|(time, (row, from))| (*time, *row, from.version))
                .collect(),
        )
    }
}

pub fn overlay<'a>(mode: Mode, vintages: impl IntoIterator<Item = &'a Vintage>) -> Known<'a> {
    let mut known = Known::default();
    for vintage in vintages {
        if mode == Mode::Replace {
            known.columns.clear();
            known.rows.retain(|time, _| vintage.rows.contains_key(time));
        }
        known.columns.extend(
            vintage
                .columns
                .iter()
                .filter(|name| !known.columns.contains(name))
                .collect::<Vec<_>>(),
        );
        for (time, row) in &vintage.rows {
            match (row, known.rows.get(time)) {
                (None, _) => drop(known.rows.remove(time)),
                (Some(row), Some((held, from)))
                    if row == *held && (vintage.reconstructed || !from.reconstructed) => {}
                (Some(row), _) => drop(known.rows.insert(*time, (row, vintage))),
            }
        }
    }
    known
}

#[derive(Debug, Clone)]
pub struct Symbol {
    pub mode: Mode,
    pub vintages: Vec<Vintage>,
}

impl Symbol {
    /// The vintages that are stored and not reverted at a commit.
    pub fn stored(&self, at: u64) -> impl Iterator<Item = &Vintage> {
        self.vintages.iter().filter(move |vintage| {
            vintage.commit <= at && vintage.reverted_by.is_none_or(|by| by > at)
        })
    }

    /// The vintages that count at a commit, in order.
    pub fn live(&self, as_of: i64, at: u64) -> Vec<&Vintage> {
        let mut live = Vec::<&Vintage>::new();
        for vintage in self.stored(at).filter(|vintage| vintage.as_of <= as_of) {
            if self.mode != Mode::Degenerate && !vintage.is_further {
                live.retain(|earlier| earlier.as_of != vintage.as_of);
            }
            live.push(vintage);
        }
        live.sort_by_key(|vintage| vintage.as_of);
        live
    }

    /// The vintage that last changed a row, and the row unless it was removed then.
    pub fn last_release(&self, time: i64) -> Option<(&Vintage, Option<&Row>)> {
        let live = self.live(i64::MAX, u64::MAX);
        if let Some((row, origin)) = overlay(self.mode, live.iter().copied()).rows.get(&time) {
            return Some((origin, Some(row)));
        }
        let last_put = live
            .iter()
            .rposition(|it| matches!(it.rows.get(&time), Some(Some(_))))?;
        let retraction = live[last_put + 1..]
            .iter()
            .find(|it| it.rows.contains_key(&time))?;
        Some((retraction, None))
    }

    pub fn known(&self, as_of: i64, at: u64) -> Known<'_> {
        overlay(self.mode, self.live(as_of, at))
    }

    /// The outcome and the version, or `None` where the write is refused.
    pub fn write(&mut self, mut vintage: Vintage, force: bool) -> Option<(Outcome, Option<u64>)> {
        let live = self.live(vintage.as_of, u64::MAX);
        let in_effect = live.last().map(|vintage| vintage.version);
        vintage.version = self.vintages.len() as u64;
        vintage.is_wide = vintage.columns.contains(&"n")
            && (vintage.is_wide || self.stored(u64::MAX).any(|vintage| vintage.is_wide));
        if !force {
            if self.mode != Mode::Degenerate
                && !vintage.is_further
                && live.last().is_some_and(|last| last.as_of == vintage.as_of)
            {
                return Some((Outcome::Exists, in_effect));
            }
            if vintage.rows.is_empty() {
                return (self.mode != Mode::Replace).then_some((Outcome::Unchanged, in_effect));
            }
            let changes = |counts: fn(&&Vintage) -> bool| {
                let without = overlay(self.mode, live.iter().copied().filter(counts));
                let with = overlay(
                    self.mode,
                    live.iter().copied().chain([&vintage]).filter(counts),
                );
                without.content() != with.content()
            };
            if !changes(|_| true) && !changes(|vintage| !vintage.reconstructed) {
                return Some((Outcome::Unchanged, in_effect));
            }
        }
        self.vintages.push(vintage);
        Some((Outcome::Written, Some(self.vintages.len() as u64 - 1)))
    }
}
