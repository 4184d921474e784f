//! Random work on keyed series, events and tables, in a store and in a naive model.

mod check;
pub mod model;
mod writes;

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use vintagedb::internals::{OsDisk, open_options};
use vintagedb::{Attributes, CompactOptions, MetadataOptions, Mode, Store, Time, VacuumOptions};

use crate::files::scratch;
pub use check::Reader;
use model::{NEWEST, Note, Shape, Symbol};
use writes::Writer;

/// Times and as_ofs lie before this, at which the ruled loads are fetched.
pub const LAST: i64 = 10;
pub const SHAPES: [Shape; 6] = [
    Shape::Keyed(Mode::Merge),
    Shape::Events,
    Shape::Keyed(Mode::Replace),
    Shape::Keyed(Mode::Degenerate),
    Shape::KeyedTable,
    Shape::Table,
];

/// A symbol without vintages, whose library is the store's next commit.
pub fn create(store: &Store, shape: Shape) -> Symbol {
    let keys: &[&str] = if shape.has_keys() {
        &["fuel", "unit"]
    } else {
        &[]
    };
    if !shape.is_table() {
        store
            .create_keyed_library("first", shape.mode(), keys)
            .unwrap();
    }
    Symbol {
        shape,
        names: vec![(0, "first".into(), "a".into())],
        vintages: Vec::new(),
        notes: Vec::new(),
        book: Default::default(),
        events_written: 0,
    }
}

/// One random write, change to metadata or rename. What it makes known has one of these as_ofs.
pub fn change(store: &Store, symbol: &mut Symbol, random: &mut Rng, as_ofs: Range<i64>) {
    match random.u8(0..10) {
        0 if symbol.exists(NEWEST) => set_note(store, symbol, random, as_ofs),
        1 if symbol.exists(NEWEST) => rename(store, symbol, random),
        _ => Writer {
            store,
            symbol,
            random,
            as_ofs,
        }
        .write(),
    }
}

fn set_note(store: &Store, symbol: &mut Symbol, random: &mut Rng, as_ofs: Range<i64>) {
    let is_always = as_ofs.start == 0 && random.u8(0..4) == 0;
    let as_of = (!is_always).then(|| random.i64(as_ofs));
    let value = [None, Some(1), Some(1), Some(2)][random.usize(0..4)];
    let values = Attributes::from_iter([("note".into(), value.into())]);
    let mut options = MetadataOptions::new().always(is_always);
    options.as_of = as_of.map(Time::from_nanos);
    let (library, name) = symbol.names_at(NEWEST);
    let commit = match symbol.shape.is_table() {
        true => store.table(library).set_metadata(&values, &options),
        false => store
            .library(library)
            .unwrap()
            .set_metadata(Some(name), &values, &options),
    };
    match commit.unwrap() {
        Some(commit) => symbol.notes.push(Note {
            as_of,
            value,
            commit,
            ended_by: None,
        }),
        None => assert_eq!(symbol.note(as_of.unwrap_or(i64::MAX), NEWEST), value),
    }
}

/// There are two names of each kind, so old ones come back.
fn rename(store: &Store, symbol: &mut Symbol, random: &mut Rng) {
    let (library, name) = symbol.names_at(NEWEST);
    let other_library = if library == "first" {
        "second"
    } else {
        "first"
    };
    let other_name = if name == "a" { "b" } else { "a" };
    let (commit, library, name) = match random.bool() {
        _ if symbol.shape.is_table() => (
            store.rename_table(library, other_library),
            other_library,
            name,
        ),
        true => (
            store.rename_library(library, other_library),
            other_library,
            name,
        ),
        false => (
            store.library(library).unwrap().rename(name, other_name),
            library,
            other_name,
        ),
    };
    symbol
        .names
        .push((commit.unwrap(), library.into(), name.into()));
}

fn revert(store: &Store, symbol: &mut Symbol, random: &mut Rng) {
    let vintages = symbol.vintages.iter().map(|it| (it.commit, it.ended_by));
    let all = vintages.chain(symbol.notes.iter().map(|it| (it.commit, it.ended_by)));
    let commits: Vec<u64> = all
        .filter(|(_, ended_by)| ended_by.is_none())
        .map(|(commit, _)| commit)
        .collect();
    if let Some(commit) = random.choice(commits) {
        symbol.end(Some(commit), store.revert(commit).unwrap());
    }
}

fn drop_all(store: &Store, symbol: &mut Symbol) {
    let (library, name) = symbol.names_at(NEWEST);
    let commit = match symbol.shape.is_table() {
        true => store.drop_table(library),
        false => store.drop_symbol(library, name),
    };
    symbol.end(None, commit.unwrap());
}

/// Runs a step for each seed, and compares all that can be read.
pub fn run(shape: Shape, seeds: &[u64]) {
    let dir = scratch();
    let is_gradual = seeds.first().is_some_and(|seed| seed % 2 == 1);
    let tuning = if is_gradual {
        crate::roomy_tuning()
    } else {
        crate::tiny_tuning()
    };
    let open = |name: u64| {
        open_options(tuning, Arc::new(OsDisk))
            .open(dir.path().join(name.to_string()))
            .unwrap()
    };
    let mut compactions = 0;
    let mut store = open(0);
    let mut symbol = create(&store, shape);
    // Before this commit, only the pins are sure to be readable.
    let mut kept_from = 0;
    for (step, seed) in seeds.iter().enumerate() {
        let mut random = Rng::with_seed(*seed);
        let last = store.last_commit().unwrap();
        match random.u8(0..60) {
            0 => assert_eq!(store.rebuild().unwrap(), last),
            1 | 2 => {
                compactions += 1;
                store
                    .compact(
                        dir.path().join(compactions.to_string()),
                        &CompactOptions::new(),
                    )
                    .unwrap();
                store = open(compactions);
                kept_from = last;
            }
            14 | 15 => {
                store.vacuum(&VacuumOptions::new()).unwrap();
                kept_from = last;
            }
            3 | 4 if last > 0 => drop(store.pin(&format!("step {step}"), None).unwrap()),
            5 if symbol.exists(NEWEST) => drop_all(&store, &mut symbol),
            6..14 => revert(&store, &mut symbol, &mut random),
            _ if is_gradual => change(
                &store,
                &mut symbol,
                &mut random,
                0..LAST.min(1 + step as i64 / 3),
            ),
            _ => change(&store, &mut symbol, &mut random, 0..LAST),
        }
        assert!(
            Reader {
                store: &store,
                symbol: &symbol,
                at: NEWEST
            }
            .check(&mut random)
        );
    }
    let commits = store.verify().unwrap().commits;
    let pins = store.pins().unwrap();
    for at in 1..=commits {
        let is_readable = Reader {
            store: &store,
            symbol: &symbol,
            at,
        }
        .check(&mut Rng::with_seed(at));
        assert!(
            is_readable || (at < kept_from && !pins.values().any(|pinned| *pinned == at)),
            "at {at}"
        );
    }
    let rescued = dir.path().join("rescued");
    assert_eq!(
        Store::salvage(store.path(), &rescued).unwrap().losses,
        Vec::<String>::new()
    );
    let store = &Store::open(rescued).unwrap();
    assert!(
        Reader {
            store,
            symbol: &symbol,
            at: NEWEST
        }
        .check(&mut Rng::with_seed(commits))
    );
}
