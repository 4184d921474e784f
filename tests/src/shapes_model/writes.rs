//! Random writes of each shape, and what the model makes of them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use fastrand::Rng;
use vintagedb::{
    Known, LoadOptions, Mode, Outcome, Store, TableOptions, Time, VintageOptions, Where,
};

use super::LAST;
use super::model::{Id, KEYS, NEWEST, Row, Shape, Symbol, Vintage, events_in};
use crate::frames::{instants, known_at};

/// One write of one symbol.
pub struct Writer<'a> {
    pub store: &'a Store,
    pub symbol: &'a mut Symbol,
    pub random: &'a mut Rng,
    /// The as_ofs that it may have. So may the times of a ruled load.
    pub as_ofs: Range<i64>,
}

impl Writer<'_> {
    pub fn write(mut self) {
        let shape = self.symbol.shape;
        match self.random.u8(0..10) {
            0 | 1 if shape.mode() == Mode::Merge && self.symbol.exists(NEWEST) => self.retract(),
            2 | 3 if shape.mode() != Mode::Replace => self.load_ruled(),
            4 | 5 if !shape.is_table() => self.load(),
            _ if shape == Shape::Events => self.write_events(),
            _ => self.write_vintage(),
        }
    }

    fn library(&self) -> (vintagedb::Library, String) {
        let (library, symbol) = self.symbol.names_at(NEWEST);
        (self.store.library(library).unwrap(), symbol.into())
    }

    fn vintage(&self, as_of: i64, reconstructed: bool) -> Vintage {
        let commit = self.store.last_commit().unwrap() + 1;
        Vintage {
            as_of,
            commit,
            reconstructed,
            ..Vintage::default()
        }
    }

    fn random_vintage(&mut self) -> (Vintage, VintageOptions) {
        let as_of = self.random.i64(self.as_ofs.clone());
        let reconstructed = self.random.u8(0..4) == 0;
        let options = known_at(as_of)
            .fetched_at(Time::from_nanos(as_of))
            .reconstructed(reconstructed);
        (
            self.vintage(as_of, reconstructed),
            options.force(self.random.u8(0..5) == 0),
        )
    }

    /// Rows in the order written. There are few values, so that they often repeat what is held.
    fn random_rows(&mut self, times: Range<i64>) -> Vec<(Id, Row)> {
        let random = &mut *self.random;
        let start = random.i64(times.clone());
        let times = start..times.end.min(start + random.i64(1..5));
        let only_key = random.bool().then(|| random.usize(..KEYS.len()));
        let mut rows = Vec::new();
        for position in 0..[1, 2, 4, 12][random.usize(0..4)] {
            let time = random.i64(times.clone());
            let id = match self.symbol.shape {
                Shape::Keyed(_) => (time, only_key.unwrap_or(random.usize(..KEYS.len()))),
                Shape::Events => (time, self.symbol.events_written + position),
                Shape::KeyedTable => (0, random.usize(..KEYS.len())),
                Shape::Table => (0, position),
            };
            if !(self.symbol.shape == Shape::KeyedTable && rows.iter().any(|(held, _)| *held == id))
            {
                rows.push((id, ([0, 0, 1, 2][random.usize(0..4)], Some(id.0 % 2))));
            }
        }
        self.symbol.events_written += rows.len();
        rows
    }

    /// The same events again, with new numbers.
    fn renumbered(&mut self, events: Vec<(i64, Row)>) -> Vec<(Id, Row)> {
        let first = self.symbol.events_written;
        self.symbol.events_written += events.len();
        (first..)
            .zip(events)
            .map(|(number, (time, row))| ((time, number), row))
            .collect()
    }

    fn batch(&self, rows: &[(Id, Row)], as_ofs: Option<&[i64]>) -> RecordBatch {
        let shape = self.symbol.shape;
        let integers = |pick: fn(&(Id, Row)) -> Option<i64>| {
            Arc::new(Int64Array::from_iter(rows.iter().map(pick))) as ArrayRef
        };
        let mut columns = vec![
            ("x", integers(|row| Some(row.1.0))),
            ("y", integers(|row| row.1.1)),
        ];
        if !shape.is_table() {
            columns.push(("valid_time", instants(rows.iter().map(|row| row.0.0))));
        }
        if shape.has_keys() {
            let fuels = StringArray::from_iter_values(rows.iter().map(|row| KEYS[row.0.1].0));
            columns.extend([
                ("unit", integers(|row| Some(KEYS[row.0.1].1))),
                ("fuel", Arc::new(fuels) as _),
            ]);
        }
        columns.extend(as_ofs.map(|as_ofs| ("published", instants(as_ofs.iter().copied()))));
        RecordBatch::try_from_iter(columns).unwrap()
    }

    fn note_keys(&mut self, rows: &[(Id, Row)], is_written: bool) {
        self.symbol
            .book
            .extend(rows.iter().map(|row| row.0.1).filter(|_| is_written));
    }

    /// Which keys a retraction of all of them names depends on what lies under it.
    fn has_clears_at(&self, as_of: i64) -> bool {
        let live = self.symbol.live(as_of, NEWEST);
        self.symbol.shape.has_keys()
            && live
                .iter()
                .any(|it| it.as_of == as_of && !it.clears.is_empty())
    }

    fn write_vintage(&mut self) {
        let (mut vintage, mut options) = self.random_vintage();
        options.force |= self.has_clears_at(vintage.as_of);
        // The model cannot follow a row of a table without a key, to say whether it was witnessed.
        let is_assumed = self.symbol.known(vintage.as_of).values().any(|row| row.1);
        options.force |= self.symbol.shape == Shape::Table && is_assumed;
        let mut rows = self.random_rows(1..LAST);
        let mut batch = self.batch(&rows, None);
        let has_columns = self
            .symbol
            .live(vintage.as_of, NEWEST)
            .iter()
            .any(|it| it.puts().next().is_some());
        if self.symbol.shape.mode() != Mode::Replace && has_columns && self.random.u8(0..4) == 0 {
            options.patch = true;
            batch.remove_column(1);
            let known = self.symbol.known(vintage.as_of);
            for (id, row) in &mut rows {
                row.1 = known.get(id).and_then(|(held, _)| held.1);
            }
        }
        vintage.rows = rows.iter().map(|(id, row)| (*id, Some(*row))).collect();
        let table = self.store.table(self.symbol.names_at(NEWEST).0);
        let write_table = TableOptions::new().vintage(options.clone());
        let receipt = match self.symbol.shape {
            Shape::Table => table.write(&batch, &write_table),
            Shape::KeyedTable => table.write(&batch, &write_table.key(["fuel", "unit"])),
            shape => {
                let (library, name) = self.library();
                match shape.mode() {
                    Mode::Degenerate => library.write_bars(&name, &batch, &options),
                    _ => library.commit_vintage(&name, &batch, &options),
                }
            }
        };
        let outcome = self.symbol.write(vintage, options.force);
        assert_eq!(receipt.unwrap().outcome, outcome);
        self.note_keys(&rows, outcome == Outcome::Written);
    }

    fn retract(&mut self) {
        let (mut vintage, mut options) = self.random_vintage();
        options.force |= self.has_clears_at(vintage.as_of);
        let times: BTreeSet<i64> = (0..self.random.u8(1..5))
            .map(|_| self.random.i64(1..LAST))
            .collect();
        let mut choice = Where::new();
        if self.random.bool() {
            let fuel = KEYS[self.random.usize(..KEYS.len())].0;
            choice = choice.any_of("fuel", [fuel]);
            for key in self.symbol.book.iter().filter(|key| KEYS[**key].0 == fuel) {
                vintage
                    .rows
                    .extend(times.iter().map(|time| ((*time, *key), None)));
            }
        } else {
            vintage.clears = times.iter().map(|time| *time..=*time).collect();
        }
        let (library, name) = self.library();
        let times: Vec<Time> = times.into_iter().map(Time::from_nanos).collect();
        let receipt = library
            .retract_where(&name, &times, &choice, &options)
            .unwrap();
        assert_eq!(receipt.outcome, self.symbol.write(vintage, options.force));
    }

    /// New events, or now and then those of a batch that is held.
    fn random_events(&mut self) -> Vec<(Id, Row)> {
        let held = self
            .random
            .choice(self.symbol.live(i64::MAX, NEWEST))
            .map(Vintage::events);
        match held.filter(|_| self.random.u8(0..4) == 0) {
            Some(events) => self.renumbered(events),
            None => self.random_rows(1..LAST),
        }
    }

    fn write_events(&mut self) {
        let (mut vintage, options) = self.random_vintage();
        let options = options.overwrite(self.random.u8(0..3) == 0);
        let rows = self.random_events();
        vintage.rows = rows.iter().map(|(id, row)| (*id, Some(*row))).collect();
        let events = vintage.events();
        let times = events[0].0..=events[events.len() - 1].0;
        let live = self.symbol.live(i64::MAX, NEWEST);
        let is_repeat = match options.overwrite {
            true => events_in(&self.symbol.known(vintage.as_of), times.clone()) == events,
            false => live.iter().any(|held| held.events() == events),
        };
        let (library, name) = self.library();
        let batch = self.batch(&rows, None);
        // A load in several batches takes another way than a single write does.
        let written = match self.random.bool() {
            true => library
                .write_events(&name, &batch, &options)
                .map(|it| it.outcome == Outcome::Written),
            false => self
                .load_in_pieces(&batch, LoadOptions::new().vintage(options.clone()))
                .map(|it| it.written == 1),
        };
        if is_repeat && !options.force {
            return assert!(!written.unwrap());
        }
        let later = || {
            live.iter()
                .filter(|held| held.as_of > vintage.as_of && options.overwrite && !options.force)
        };
        let is_dated_back = later().any(|held| held.puts().any(|(id, _)| times.contains(&id.0)));
        let mut cleared_later = later().flat_map(|held| &held.clears);
        let is_cleared_later =
            cleared_later.any(|it| it.start() <= times.end() && times.start() <= it.end());
        if is_dated_back || is_cleared_later {
            return assert!(written.unwrap_err().message().contains("never dated back"));
        }
        assert!(written.unwrap());
        vintage.clears.extend(options.overwrite.then_some(times));
        self.symbol.write(vintage, true);
    }

    fn load_in_pieces(
        &self,
        batch: &RecordBatch,
        options: LoadOptions,
    ) -> vintagedb::Result<vintagedb::LoadReceipt> {
        let (library, name) = self.symbol.names_at(NEWEST);
        let pieces = (0..batch.num_rows())
            .step_by(3)
            .map(|start| Ok(batch.slice(start, 3.min(batch.num_rows() - start))));
        let mut transaction = self.store.transaction()?;
        let receipt = transaction.load_batches(library, pieces, &options.symbol(name))?;
        transaction.commit().map(|_| receipt)
    }

    /// A load with an as_of for each row.
    fn load(&mut self) {
        let mut rows = Vec::new();
        let mut as_ofs = Vec::new();
        for _ in 0..self.random.u8(1..5) {
            let as_of = self.random.i64(self.as_ofs.clone());
            if !self.has_clears_at(as_of) {
                rows.extend(if self.symbol.shape == Shape::Events {
                    self.random_events()
                } else {
                    self.random_rows(1..LAST)
                });
                as_ofs.resize(rows.len(), as_of);
            }
        }
        let mut vintages = BTreeMap::new();
        for ((id, row), as_of) in rows.iter().zip(&as_ofs) {
            let vintage = vintages
                .entry(*as_of)
                .or_insert_with(|| self.vintage(*as_of, false));
            vintage.rows.insert(*id, Some(*row));
        }
        let mut options = LoadOptions::new().as_of_column("published");
        // Bars and events are fetched at their as_of.
        if matches!(self.symbol.shape.mode(), Mode::Merge | Mode::Replace) {
            options = options.vintage(VintageOptions::new().fetched_at(Time::from_nanos(LAST)));
        }
        let receipt = self
            .load_in_pieces(&self.batch(&rows, Some(&as_ofs)), options)
            .unwrap();
        let mut held: Vec<_> = self
            .symbol
            .live(i64::MAX, NEWEST)
            .into_iter()
            .map(Vintage::events)
            .collect();
        let mut written = 0;
        for vintage in vintages.into_values() {
            let equal = held.iter().position(|events| *events == vintage.events());
            match equal.filter(|_| self.symbol.shape == Shape::Events) {
                Some(position) => drop(held.remove(position)),
                None => written += u64::from(self.symbol.write(vintage, false) == Outcome::Written),
            }
        }
        assert_eq!(receipt.written, written);
        self.note_keys(&rows, written > 0);
    }

    /// A load in which each row is known at its own time, fetched after all else.
    fn load_ruled(&mut self) {
        let known = self.symbol.known(i64::MAX);
        let is_events = self.symbol.shape == Shape::Events;
        let mut rows = Vec::new();
        if is_events && self.random.bool() {
            rows = self.renumbered(events_in(&known, self.as_ofs.start.max(1)..=LAST));
        }
        rows.extend(self.random_rows(self.as_ofs.start.max(1)..LAST));
        let mut lists = BTreeMap::<Id, BTreeMap<Id, Option<Row>>>::new();
        for (id, row) in &rows {
            lists
                .entry(if is_events { (id.0, 0) } else { *id })
                .or_default()
                .insert(*id, Some(*row));
        }
        let live = self.symbol.live(i64::MAX, NEWEST);
        let mut by_rule = BTreeMap::new();
        let mut by_fetch = self.vintage(LAST, false);
        for (id, list) in lists {
            let is_in_list = |other: &Id| *other == id || (is_events && other.0 == id.0);
            let held: Vec<_> = known
                .iter()
                .filter(|(other, _)| is_in_list(other))
                .map(|(_, (row, _))| Some(*row))
                .collect();
            if held.iter().eq(list.values()) {
                continue;
            }
            let was_held = live
                .iter()
                .any(|vintage| vintage.puts().any(|(other, _)| is_in_list(&other)));
            let mut later = live.iter().filter(|vintage| vintage.as_of > id.0);
            // A retraction may name a row that was never held.
            let is_removed_later = later.any(|it| {
                it.rows.contains_key(&id) || it.clears.iter().any(|times| times.contains(&id.0))
            });
            if was_held || is_removed_later {
                by_fetch
                    .clears
                    .extend((is_events && !held.is_empty()).then_some(id.0..=id.0));
                by_fetch.rows.extend(list);
            } else {
                by_rule
                    .entry(id.0)
                    .or_insert_with(|| self.vintage(id.0, true))
                    .rows
                    .extend(list);
            }
        }
        let fetch = VintageOptions::new().fetched_at(Time::from_nanos(LAST));
        let options = LoadOptions::new()
            .known("0s after".parse::<Known>().unwrap())
            .backfill(true)
            .vintage(fetch);
        let receipt = self
            .load_in_pieces(&self.batch(&rows, None), options)
            .unwrap();
        let vintages: Vec<Vintage> = by_rule
            .into_values()
            .chain([by_fetch])
            .filter(|it| !it.rows.is_empty())
            .collect();
        assert_eq!(receipt.written, vintages.len() as u64);
        self.note_keys(&rows, receipt.written > 0);
        for vintage in vintages {
            self.symbol.write(
                Vintage {
                    is_further: true,
                    ..vintage
                },
                true,
            );
        }
    }
}
