//! Random work on a store and on a naive model, with every read compared.

mod check;
mod loads;
pub mod model;
mod queries;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use fastrand::Rng;
use vintagedb::internals::{OsDisk, open_options};
use vintagedb::{ErrorKind, Mode, Store, Time, Transaction};

use crate::files::scratch;
use crate::frames::{frame, known_at};
use model::{Row, Symbol, Vintage};

pub const TIMES: i64 = 24;
pub const AS_OFS: i64 = 12;
pub const SYMBOLS: [(&str, &str, Mode); 4] = [
    ("merge", "a", Mode::Merge),
    ("merge", "b", Mode::Merge),
    ("replace", "a", Mode::Replace),
    ("bars", "a", Mode::Degenerate),
];

/// What the store should hold.
#[derive(Clone)]
pub struct Model {
    pub symbols: Vec<Symbol>,
    pub commits: u64,
    fetches: Vec<loads::Fetch>,
    /// Whether as_ofs start low and rise with the commits, as they do in a store that is fed daily.
    is_gradual: bool,
}

/// A random frame, and the vintage that it is. Few values, so that rows often repeat.
fn random_frame(random: &mut Rng, vintage: &mut Vintage) -> RecordBatch {
    let start = random.i64(0..TIMES);
    let mut times: Vec<i64> = match random.u8(0..8) {
        0 => (0..random.usize(0..4))
            .map(|_| random.i64(0..TIMES))
            .collect(),
        1 => (0..TIMES).filter(|_| random.u8(0..4) > 0).collect(),
        2 => vec![0, TIMES - 1],
        _ => (start..TIMES.min(start + random.i64(1..7))).collect(),
    };
    if random.u8(0..4) == 0 {
        random.shuffle(&mut times);
    }
    vintage.columns = [("x", 15), ("n", 3), ("s", 2)]
        .into_iter()
        .filter(|(_, odds)| random.u8(0..16) < *odds)
        .map(|(name, _)| name)
        .collect();
    random.shuffle(&mut vintage.columns);
    let (mut rows, mut columns) = (vec![Row::new(); times.len()], Vec::new());
    for name in &vintage.columns {
        let picks: Vec<Option<i64>> = times
            .iter()
            .map(|_| {
                [None, Some(1), Some(2), Some(0), Some(0), Some(0), Some(0)][random.usize(0..7)]
            })
            .collect();
        let float = |pick: i64| [0.0, 1.5, f64::NAN][pick as usize];
        let is_float =
            *name == "x" || (*name == "n" && picks.contains(&Some(1)) && random.u8(0..5) == 0);
        vintage.is_wide |= *name == "n" && is_float;
        let text = |pick: i64| {
            if is_float {
                float(pick).to_string()
            } else {
                pick.to_string()
            }
        };
        rows.iter_mut()
            .zip(&picks)
            .for_each(|(row, pick)| row.extend(pick.map(|pick| (*name, text(pick)))));
        let array: ArrayRef = match *name {
            _ if is_float => Arc::new(
                picks
                    .iter()
                    .map(|pick| pick.map(float))
                    .collect::<Float64Array>(),
            ),
            "n" => Arc::new(Int64Array::from(picks)),
            _ => Arc::new(
                picks
                    .iter()
                    .map(|pick| pick.map(text))
                    .collect::<StringArray>(),
            ),
        };
        columns.push((*name, array));
    }
    vintage.rows = times
        .iter()
        .copied()
        .zip(rows.into_iter().map(Some))
        .collect();
    vintage.is_wide &= vintage.rows.values().flatten().any(|row| {
        row.get("n")
            .is_some_and(|cell| cell == "1.5" || cell == "NaN")
    }) || {
        // The only fraction was in a row that a duplicate replaced, so what is left casts to
        // integers.
        let at = columns.iter().position(|(name, _)| *name == "n");
        at.into_iter().for_each(|at| {
            columns[at].1 =
                arrow_cast::cast(&columns[at].1, &arrow_schema::DataType::Int64).unwrap()
        });
        false
    };
    frame(times, columns)
}

impl Model {
    /// Creates the libraries, as the store's next commit.
    pub fn create(store: &Store) -> vintagedb::Result<Self> {
        let mut transaction = store.transaction()?;
        SYMBOLS
            .iter()
            .try_for_each(|(library, _, mode)| transaction.create_library(library, *mode))?;
        let symbols = SYMBOLS
            .iter()
            .map(|(_, _, mode)| Symbol {
                mode: *mode,
                vintages: Vec::new(),
            })
            .collect();
        Ok(Self {
            symbols,
            commits: transaction.commit()?.unwrap(),
            fetches: Vec::new(),
            is_gradual: false,
        })
    }

    /// The as_ofs that a write may have.
    fn as_ofs(&self) -> std::ops::Range<i64> {
        match self.is_gradual {
            true => 0..AS_OFS.min(1 + self.commits as i64 / 2),
            false => 0..AS_OFS,
        }
    }

    /// One random write to one symbol. Returns whether it stored anything.
    fn write(&mut self, transaction: &mut Transaction, random: &mut Rng, at: usize) -> bool {
        let (library, name, mode) = SYMBOLS[at];
        let load_odds = if self.is_gradual { 6 } else { 2 };
        if mode != Mode::Replace && random.u8(0..8) < load_odds {
            return self.load(transaction, random, at);
        }
        let as_ofs = self.as_ofs();
        let symbol = &mut self.symbols[at];
        let (as_of, reconstructed, force) = (
            random.i64(as_ofs),
            random.u8(0..4) == 0,
            random.u8(0..3) == 0,
        );
        let source = format!("source {}", symbol.vintages.len());
        let options = known_at(as_of)
            .fetched_at(Time::from_nanos(as_of))
            .reconstructed(reconstructed)
            .force(force)
            .source(&source);
        let (columns, rows, commit) = (Vec::new(), BTreeMap::new(), self.commits + 1);
        let mut vintage = Vintage {
            as_of,
            version: 0,
            commit,
            reconstructed,
            fetched_at: as_of,
            source,
            is_further: false,
            columns,
            rows,
            is_wide: false,
            reverted_by: None,
        };
        let done = if mode == Mode::Merge
            && symbol.stored(u64::MAX).next().is_some()
            && random.u8(0..5) == 0
        {
            vintage.rows = (0..random.usize(1..6))
                .map(|_| (random.i64(0..TIMES), None))
                .collect();
            transaction.retract(
                library,
                name,
                &vintage
                    .rows
                    .keys()
                    .map(|time| Time::from_nanos(*time))
                    .collect::<Vec<_>>(),
                &options,
            )
        } else if mode == Mode::Degenerate {
            transaction.write_bars(library, name, &random_frame(random, &mut vintage), &options)
        } else {
            transaction.commit_vintage(library, name, &random_frame(random, &mut vintage), &options)
        };
        let before = symbol.vintages.len();
        let expected = symbol.write(vintage, force).ok_or(ErrorKind::InvalidInput);
        assert_eq!(
            done.clone()
                .map(|receipt| (receipt.outcome, receipt.version))
                .map_err(|error| error.kind()),
            expected,
            "{done:?}"
        );
        symbol.vintages.len() > before
    }

    fn revert(&mut self, transaction: &mut Transaction, commit: u64) -> bool {
        let by = self.commits + 1;
        let vintages = self
            .symbols
            .iter_mut()
            .flat_map(|symbol| &mut symbol.vintages);
        let reverted = vintages
            .filter(|vintage| vintage.commit == commit && vintage.reverted_by.is_none())
            .map(|vintage| vintage.reverted_by = Some(by))
            .count()
            + self
                .fetches
                .extract_if(.., |fetch| fetch.commit == commit)
                .count();
        let done = transaction.revert(commit);
        assert_eq!(
            done.clone().map_err(|error| error.kind()),
            if reverted > 0 {
                Ok(())
            } else {
                Err(ErrorKind::InvalidInput)
            },
            "{done:?}"
        );
        reverted > 0
    }

    /// One random write or revert, in a store that others commit to as well.
    pub fn write_or_revert(&mut self, store: &Store, random: &mut Rng, favourite: usize) {
        let mut transaction = store.transaction().unwrap();
        self.commits = store.last_commit().unwrap();
        let vintages = &self.symbols[favourite].vintages;
        match random
            .choice(vintages)
            .filter(|vintage| vintage.reverted_by.is_none() && random.u8(0..4) == 0)
            .map(|vintage| vintage.commit)
        {
            Some(commit) => assert!(self.revert(&mut transaction, commit)),
            None => (0..random.u8(1..4))
                .for_each(|_| _ = self.write(&mut transaction, random, favourite)),
        }
        transaction.commit().unwrap();
    }

    /// One random transaction, mostly on the symbol `favourite` so that its history grows deep.
    pub fn transact(&mut self, store: &Store, random: &mut Rng, favourite: usize) {
        let (mut transaction, before, mut changed) =
            (store.transaction().unwrap(), self.clone(), false);
        for _ in 0..[1, 1, 1, 2, 5][random.usize(0..5)] {
            changed |= match random.u8(0..10) {
                0 | 1 => self.revert(&mut transaction, random.u64(1..=self.commits)),
                2 => {
                    let other = random.usize(0..SYMBOLS.len());
                    self.write(&mut transaction, random, other)
                }
                _ => self.write(&mut transaction, random, favourite),
            };
        }
        if random.u8(0..12) == 0 {
            *self = before;
            return;
        }
        self.commits += u64::from(changed);
        assert_eq!(
            transaction.commit().unwrap(),
            changed.then_some(self.commits)
        );
    }
}

/// Runs a step for each seed, and compares all that can be read.
pub fn run(favourite: usize, seeds: &[u64]) {
    let dir = scratch();
    let is_gradual = seeds.first().is_some_and(|seed| seed % 2 == 1);
    let tuning = match is_gradual {
        true => crate::roomy_tuning(),
        false => crate::tiny_tuning(),
    };
    let open = || {
        open_options(tuning, Arc::new(OsDisk))
            .open(dir.path())
            .unwrap()
    };
    let mut store = open();
    let mut model = Model::create(&store).unwrap();
    model.is_gradual = is_gradual;
    for seed in seeds {
        let mut random = Rng::with_seed(*seed);
        match random.u8(0..60) {
            0 => {
                drop(store);
                store = open();
            }
            1 => assert_eq!(store.rebuild().unwrap(), model.commits),
            _ => model.transact(&store, &mut random, favourite % SYMBOLS.len()),
        }
        model.check(&store, None, &mut random);
    }
    (1..=model.commits)
        .for_each(|commit| model.check(&store, Some(commit), &mut Rng::with_seed(commit)));
    assert_eq!(store.verify().unwrap().commits, model.commits);
    assert_eq!(store.take_notices(), Vec::<String>::new());
}
