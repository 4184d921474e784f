//! Looking up a symbol's vintages, whether they have entries of their own or lie in bundles.

use std::collections::VecDeque;
use std::iter::Peekable;

use super::bundles::{VintageTable, overlapping};
use super::reader::Reader;
use crate::schema::keys::{BundledVintagesKey, FrontierKey, PageKey, VersionKey, VintageKey};
use crate::schema::{
    BundledVintages, Frontier, NEWEST, PageId, Place, Span, SymbolId, VintageEntry,
};
use crate::{Error, Result};

/// Where the index has a version.
pub(super) enum Located {
    Single(VintageEntry),
    Bundled(BundledVintages),
}

/// Each range goes from `start` up to, but without, `end`.
impl<'a> Reader<'a> {
    /// Every vintage in a range, whatever its status.
    pub fn vintages(
        self,
        symbol: SymbolId,
        start: Place,
        end: Place,
    ) -> impl Iterator<Item = Result<VintageEntry>> + use<'a> {
        let mut merge = Merge {
            reader: self,
            start,
            end,
            singles: self.single_vintages(symbol, start, end).peekable(),
            bundles: self.bundles(symbol, start, end).collect(),
            unfolded: VecDeque::new(),
        };
        std::iter::from_fn(move || merge.next().transpose())
    }

    /// The vintages in a range that have an entry of their own.
    pub(super) fn single_vintages(
        self,
        symbol: SymbolId,
        start: Place,
        end: Place,
    ) -> impl Iterator<Item = Result<VintageEntry>> + use<'a> {
        let key = |place| VintageKey { symbol, place };
        let found = self.entries().range(key(start)..key(end));
        found.map(|found| found?.value())
    }

    /// The bundles that may have a vintage in a range. The one that starts last comes first.
    fn bundles(
        self,
        symbol: SymbolId,
        start: Place,
        end: Place,
    ) -> impl Iterator<Item = Result<BundledVintages>> + use<'a> {
        let is_in_range = move |open: &BundledVintages| open.bundle.overlaps(start, end);
        let open = self
            .open_bundle(symbol)
            .map(|open| open.filter(is_in_range));
        let closed = overlapping(self.entries(), symbol, start, end);
        open.transpose().into_iter().chain(closed)
    }

    /// The symbol's last bundle, where one of its pages holds it.
    fn open_bundle(self, symbol: SymbolId) -> Result<Option<BundledVintages>> {
        let Some(start) = self.tip(symbol)?.open_page else {
            return Ok(None);
        };
        let page = PageId { symbol, start };
        Ok(self
            .entries()
            .get(&PageKey { page })?
            .and_then(|page| page.open))
    }

    /// The vintages in a range that count at a commit.
    pub(super) fn live_vintages(
        self,
        symbol: SymbolId,
        start: Place,
        end: Place,
        at: u64,
    ) -> impl Iterator<Item = Result<VintageEntry>> + use<'a> {
        let all = self.vintages(symbol, start, end);
        all.filter(move |vintage| vintage.as_ref().map_or(true, |it| it.is_live(at)))
    }

    /// The first vintage from `start` on that counts at a commit.
    pub(super) fn first_live_vintage(
        self,
        symbol: SymbolId,
        start: Place,
        at: u64,
    ) -> Result<Option<VintageEntry>> {
        let mut live = self.live_vintages(symbol, start, Place::LAST, at);
        live.next().transpose()
    }

    /// How far a symbol had come, at most, at a commit. `None` where little has come since.
    pub(super) fn frontier(self, symbol: SymbolId, at: u64) -> Result<Option<Frontier>> {
        if at == NEWEST {
            return Ok(None);
        }
        let key = |commit| FrontierKey { symbol, commit };
        let later = self.entries().range(key(at + 1)..key(NEWEST)).next();
        later.map(|found| found?.value()).transpose()
    }

    /// A bound that leaves out the same vintages at a commit, and most that came later.
    pub(super) fn bound_at(self, symbol: SymbolId, before: Place, at: u64) -> Result<Place> {
        let frontier = self.frontier(symbol, at)?;
        Ok(frontier.map_or(before, |it| before.min(it.newest.next())))
    }

    /// In replace mode, from the first to the last row of the series as known before a bound.
    pub(super) fn extent(self, symbol: SymbolId, before: Place, at: u64) -> Result<Option<Span>> {
        let last = self.last_live_vintage(symbol, Place::FIRST, before, at)?;
        Ok(last.and_then(|vintage| vintage.extent))
    }

    /// The last vintage in a range that counts at a commit.
    pub(super) fn last_live_vintage(
        self,
        symbol: SymbolId,
        start: Place,
        end: Place,
        at: u64,
    ) -> Result<Option<VintageEntry>> {
        let key = |place| VintageKey { symbol, place };
        let mut last: Option<VintageEntry> = None;
        let after = |last: &Option<VintageEntry>| last.as_ref().map_or(start, |it| it.place.next());
        for found in self.entries().range_back(key(start)..key(end)) {
            let vintage = found?.value()?;
            if vintage.is_live(at) {
                last = Some(vintage);
                break;
            }
        }
        for entry in self.bundles(symbol, start, end) {
            let entry = entry?;
            if entry.bundle.reach < after(&last) {
                break;
            }
            if entry.bundle.is_withdrawn(at) {
                continue;
            }
            let table = VintageTable::read(self.state(), entry)?;
            for number in table.numbers(after(&last), end).rev() {
                let is_stored = table.commits[number] as u64 <= at;
                if is_stored && self.entries().get(&key(table.place(number)))?.is_none() {
                    last = table.entries(self.state(), number..number + 1)?.next();
                    break;
                }
            }
        }
        Ok(last)
    }

    /// The vintage of a version that another entry names.
    pub(super) fn vintage(self, symbol: SymbolId, version: u64) -> Result<VintageEntry> {
        let entry = match self.locate(symbol, version)? {
            Located::Single(vintage) => return Ok(vintage),
            Located::Bundled(entry) => entry,
        };
        let table = VintageTable::read(self.state(), entry)?;
        let from_there = table.numbers_from(version);
        let bundled = table.entries(self.state(), from_there)?.next();
        let bundled = bundled.ok_or_else(|| missing(version))?;
        let place = bundled.place;
        let own = self.entries().get(&VintageKey { symbol, place })?;
        Ok(own.unwrap_or(bundled))
    }

    /// The entry that a version was first stored in. Its status there may be out of date.
    pub(super) fn locate(self, symbol: SymbolId, version: u64) -> Result<Located> {
        self.find(symbol, version)?.ok_or_else(|| missing(version))
    }

    fn find(self, symbol: SymbolId, version: u64) -> Result<Option<Located>> {
        let key = |version| VersionKey { symbol, version };
        let first = match self.entries().get(&key(version))? {
            Some(as_of) => Place { as_of, version },
            None => {
                let has_it = |open: &BundledVintages| open.bundle.versions().contains(&version);
                if let Some(open) = self.open_bundle(symbol)?.filter(has_it) {
                    return Ok(Some(Located::Bundled(open)));
                }
                let earlier = self.entries().range_back(key(0)..key(version)).next();
                let Some(found) = earlier.transpose()? else {
                    return Ok(None);
                };
                Place {
                    as_of: found.value()?,
                    version: found.key()?.version,
                }
            }
        };
        let place = first;
        if first.version == version
            && let Some(single) = self.entries().get(&VintageKey { symbol, place })?
        {
            return Ok(Some(Located::Single(single)));
        }
        let entry = self.entries().get(&BundledVintagesKey { symbol, first })?;
        let entry = entry.filter(|it| it.bundle.versions().contains(&version));
        Ok(entry.map(Located::Bundled))
    }

    /// The first of the versions that compaction has left out together with this one.
    fn start_of_gap(self, symbol: SymbolId, missing: u64) -> Result<u64> {
        let key = |version| VersionKey { symbol, version };
        let after = |entry: BundledVintages| entry.bundle.versions().end() + 1;
        let open = self.open_bundle(symbol)?.map(after);
        let mut start = open.filter(|end| *end <= missing).unwrap_or(0);
        if let Some(found) = self.entries().range_back(key(0)..key(missing)).next() {
            let earlier = found?.key()?.version;
            start = start.max(match self.find(symbol, earlier)? {
                Some(Located::Bundled(entry)) => after(entry),
                _ => earlier + 1,
            });
        }
        Ok(start.min(missing))
    }

    /// The next version that is stored, after one that compaction has left out.
    fn end_of_gap(self, symbol: SymbolId, missing: u64) -> Result<Option<u64>> {
        let key = |version| VersionKey { symbol, version };
        let open = self.open_bundle(symbol)?.map(|it| it.bundle.first.version);
        let mut later = Vec::from_iter(open.filter(|first| *first > missing));
        if let Some(found) = self.entries().range(key(missing + 1)..key(u64::MAX)).next() {
            later.push(found?.key()?.version);
        }
        Ok(later.into_iter().min())
    }

    /// Of the live vintages with a higher version than this, the one with the highest.
    pub(super) fn last_written_after(
        self,
        symbol: SymbolId,
        earlier: u64,
    ) -> Result<Option<VintageEntry>> {
        let mut version = self.tip(symbol)?.next_version;
        while version > earlier + 1 {
            version -= 1;
            let place = match self.find(symbol, version)? {
                None => {
                    version = self.start_of_gap(symbol, version)?;
                    continue;
                }
                Some(Located::Single(vintage)) => vintage.place,
                Some(Located::Bundled(entry)) if entry.bundle.is_withdrawn(NEWEST) => {
                    version = entry.bundle.first.version;
                    continue;
                }
                Some(Located::Bundled(entry)) => {
                    let table = VintageTable::read(self.state(), entry)?;
                    table.place(table.numbers_from(version).start)
                }
            };
            if let Some(live) = self.last_live_vintage(symbol, place, place.next(), NEWEST)? {
                return Ok(Some(live));
            }
        }
        Ok(None)
    }

    /// The vintages from a version on, in the order of their versions, for as long as they are
    /// wanted. Their status may be out of date.
    pub fn vintages_from(
        self,
        symbol: SymbolId,
        mut version: u64,
        is_wanted: impl Fn(&VintageEntry) -> bool,
    ) -> Result<Vec<VintageEntry>> {
        let end = self.tip(symbol)?.next_version;
        let mut wanted = Vec::new();
        while version < end {
            let next = match self.find(symbol, version)? {
                Some(Located::Single(vintage)) => vec![vintage],
                Some(Located::Bundled(entry)) => {
                    let table = VintageTable::read(self.state(), entry)?;
                    let from_there = table.numbers_from(version);
                    table.entries(self.state(), from_there)?.collect()
                }
                None => {
                    version = self.end_of_gap(symbol, version)?.unwrap_or(end);
                    continue;
                }
            };
            if next.is_empty() {
                return Err(missing(version));
            }
            version += next.len() as u64;
            for vintage in next {
                if !is_wanted(&vintage) {
                    return Ok(wanted);
                }
                wanted.push(vintage);
            }
        }
        Ok(wanted)
    }
}

fn missing(version: u64) -> Error {
    Error::index(format!("version {version} of a symbol is missing"))
}

/// Single and bundled vintages in one order. A bundle is unfolded only when its turn comes.
struct Merge<'a, Singles: Iterator> {
    reader: Reader<'a>,
    start: Place,
    end: Place,
    singles: Peekable<Singles>,
    /// The one that starts first comes last.
    bundles: Result<Vec<BundledVintages>>,
    unfolded: VecDeque<VintageEntry>,
}

impl<Singles: Iterator<Item = Result<VintageEntry>>> Merge<'_, Singles> {
    fn next(&mut self) -> Result<Option<VintageEntry>> {
        let single = match self.singles.peek() {
            Some(Ok(single)) => single.place,
            Some(Err(_)) => return self.singles.next().transpose(),
            None => Place::LAST,
        };
        self.unfold_up_to(single)?;
        match self
            .unfolded
            .pop_front_if(|bundled| bundled.place <= single)
        {
            Some(bundled) if bundled.place < single => Ok(Some(bundled)),
            _ => self.singles.next().transpose(),
        }
    }

    /// Unfolds the bundles that may hold the next vintage, which lies at or before a bound.
    fn unfold_up_to(&mut self, bound: Place) -> Result<()> {
        let mut bundles = std::mem::replace(&mut self.bundles, Ok(Vec::new()))?;
        loop {
            let next = self
                .unfolded
                .front()
                .map_or(bound, |it| it.place.min(bound));
            let Some(entry) = bundles.pop_if(|entry| entry.bundle.first <= next) else {
                self.bundles = Ok(bundles);
                return Ok(());
            };
            let interleaves = !self.unfolded.is_empty();
            let table = VintageTable::read(self.reader.state(), entry)?;
            let numbers = table.numbers(self.start, self.end);
            let vintages = table.entries(self.reader.state(), numbers)?;
            self.unfolded.extend(vintages);
            if interleaves {
                let all = self.unfolded.make_contiguous();
                all.sort_by_key(|vintage| vintage.place);
            }
        }
    }
}
