//! Keys, events and tables the naive way: every vintage is kept whole, and laid over the others.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use vintagedb::{Mode, Outcome};

/// The keys `fuel` and `unit`, in the order in which reads give them.
pub const KEYS: [(&str, i64); 5] = [
    ("coal", 2),
    ("gas", -1),
    ("gas", 2),
    ("gas", 10),
    ("oil", 2),
];

/// A time, and a position in [`KEYS`], among a symbol's events, or in a table without a key.
pub type Id = (i64, usize);
/// The columns `x` and `y`.
pub type Row = (i64, Option<i64>);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Keyed(Mode),
    Events,
    KeyedTable,
    Table,
}

impl Shape {
    pub fn mode(self) -> Mode {
        match self {
            Self::Keyed(mode) => mode,
            Self::Events => Mode::Events,
            Self::KeyedTable | Self::Table => Mode::Replace,
        }
    }

    pub fn has_keys(self) -> bool {
        matches!(self, Self::Keyed(_) | Self::KeyedTable)
    }

    pub fn is_table(self) -> bool {
        matches!(self, Self::KeyedTable | Self::Table)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Vintage {
    pub as_of: i64,
    pub commit: u64,
    /// The commit that reverted or dropped it.
    pub ended_by: Option<u64>,
    pub reconstructed: bool,
    /// Whether it lies over the vintages with its as_of, and replaces none.
    pub is_further: bool,
    /// `None` retracts the row.
    pub rows: BTreeMap<Id, Option<Row>>,
    /// The times at which it leaves no row but its own.
    pub clears: Vec<RangeInclusive<i64>>,
}

impl Vintage {
    pub fn puts(&self) -> impl Iterator<Item = (Id, Row)> {
        self.rows
            .iter()
            .filter_map(|(id, row)| Some((*id, (*row)?)))
    }

    /// Its events, without their numbers.
    pub fn events(&self) -> Vec<(i64, Row)> {
        self.puts().map(|(id, row)| (id.0, row)).collect()
    }
}

/// Each row, and whether a reconstructed vintage gave it.
pub type Known = BTreeMap<Id, (Row, bool)>;

pub fn overlay<'a>(mode: Mode, vintages: impl IntoIterator<Item = &'a Vintage>) -> Known {
    let mut known = Known::new();
    for vintage in vintages {
        let is_cleared =
            |time| mode == Mode::Replace || vintage.clears.iter().any(|it| it.contains(&time));
        known.retain(|id, _| {
            vintage
                .rows
                .get(id)
                .map_or(!is_cleared(id.0), Option::is_some)
        });
        for (id, row) in vintage.puts() {
            let is_witnessed = known.get(&id) == Some(&(row, false));
            known.insert(id, (row, vintage.reconstructed && !is_witnessed));
        }
    }
    known
}

/// The events of some times, without their numbers.
pub fn events_in(known: &Known, times: RangeInclusive<i64>) -> Vec<(i64, Row)> {
    let within = known.iter().filter(|(id, _)| times.contains(&id.0));
    within.map(|(id, (row, _))| (id.0, *row)).collect()
}

/// A change to the key `note` of some metadata.
#[derive(Debug, Clone)]
pub struct Note {
    /// `None` for always.
    pub as_of: Option<i64>,
    pub value: Option<i64>,
    pub commit: u64,
    pub ended_by: Option<u64>,
}

/// A library's one symbol, or a table.
#[derive(Debug, Clone)]
pub struct Symbol {
    pub shape: Shape,
    /// From each commit on, the name of its library and its own.
    pub names: Vec<(u64, String, String)>,
    pub vintages: Vec<Vintage>,
    pub notes: Vec<Note>,
    /// The keys that it has had since it last came to exist.
    pub book: BTreeSet<usize>,
    pub events_written: usize,
}

pub const NEWEST: u64 = u64::MAX - 1;

fn counts(commit: u64, ended_by: Option<u64>, at: u64) -> bool {
    commit <= at && ended_by.is_none_or(|by| by > at)
}

impl Symbol {
    pub fn names_at(&self, at: u64) -> (&str, &str) {
        let (_, library, symbol) = self.names.iter().rfind(|names| names.0 <= at).unwrap();
        (library, symbol)
    }

    /// The vintages that count at a commit, in order.
    pub fn live(&self, as_of: i64, at: u64) -> Vec<&Vintage> {
        let mut live = Vec::<&Vintage>::new();
        for vintage in &self.vintages {
            if vintage.as_of <= as_of && counts(vintage.commit, vintage.ended_by, at) {
                live.retain(|earlier| vintage.is_further || earlier.as_of != vintage.as_of);
                live.push(vintage);
            }
        }
        live.sort_by_key(|vintage| vintage.as_of);
        live
    }

    pub fn exists(&self, at: u64) -> bool {
        !self.live(i64::MAX, at).is_empty()
    }

    pub fn known(&self, as_of: i64) -> Known {
        overlay(self.shape.mode(), self.live(as_of, NEWEST))
    }

    pub fn note(&self, as_of: i64, at: u64) -> Option<i64> {
        let stored: Vec<&Note> = self
            .notes
            .iter()
            .filter(|it| counts(it.commit, it.ended_by, at))
            .collect();
        let since_always = &stored[stored
            .iter()
            .rposition(|it| it.as_of.is_none())
            .unwrap_or(0)..];
        let known = since_always.iter().filter(|it| it.as_of <= Some(as_of));
        known.max_by_key(|it| it.as_of)?.value
    }

    /// Stores a vintage, unless one has its as_of or it changes nothing.
    pub fn write(&mut self, mut vintage: Vintage, force: bool) -> Outcome {
        let mode = self.shape.mode();
        let live = self.live(vintage.as_of, NEWEST);
        vintage.is_further |= matches!(mode, Mode::Degenerate | Mode::Events);
        let tied = || live.iter().filter(|held| held.as_of == vintage.as_of);
        let mut if_unchanged = Outcome::Unchanged;
        if !force && !vintage.is_further && tied().next().is_some() {
            if mode == Mode::Replace || !vintage.clears.is_empty() {
                return Outcome::Exists;
            }
            let held_keys: BTreeSet<usize> = tied()
                .flat_map(|held| held.rows.keys())
                .map(|id| id.1)
                .collect();
            if vintage
                .rows
                .extract_if(.., |id, _| held_keys.contains(&id.1))
                .count()
                > 0
            {
                if_unchanged = Outcome::Exists;
            }
            vintage.is_further = true;
        }
        let changes = |counts: fn(&&Vintage) -> bool| {
            let before = live.iter().copied().filter(counts);
            overlay(mode, before.clone())
                != overlay(mode, before.chain([&vintage].into_iter().filter(counts)))
        };
        if !force && !changes(|_| true) && !changes(|vintage| !vintage.reconstructed) {
            return if_unchanged;
        }
        self.vintages.push(vintage);
        Outcome::Written
    }

    /// Ends what a commit stored, or with `None` everything.
    pub fn end(&mut self, commit: Option<u64>, by: u64) {
        let vintages = self
            .vintages
            .iter_mut()
            .map(|it| (it.commit, &mut it.ended_by));
        let notes = self
            .notes
            .iter_mut()
            .map(|it| (it.commit, &mut it.ended_by));
        for (own, ended_by) in vintages.chain(notes) {
            if commit.is_none_or(|commit| commit == own) {
                ended_by.get_or_insert(by);
            }
        }
        if !self.exists(NEWEST) {
            self.book.clear();
        }
    }
}
