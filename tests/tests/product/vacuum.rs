//! Vacuum: what stays, what is freed, and what the handles beside it see.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use fastrand::Rng;
use proptest::prelude::*;
use vintagedb::internals::{OsDisk, open_options, watched};
use vintagedb::{
    ErrorKind, Mode, PanelOptions, PanelReadOptions, ReadOptions, Result, SnapshotOptions, Store,
    Time, VacuumOptions, WarningKind,
};
use vintagedb_tests::any_store::{AnyStore, KINDS};
use vintagedb_tests::crash::disk::RecordingDisk;
use vintagedb_tests::files::{contents, scratch, size};
use vintagedb_tests::frames::*;
use vintagedb_tests::{roomy_tuning, seeded, tiny};

use crate::panel::days;
use crate::snapshots::spelled;

/// By the question, each answer that a store has at a commit. What is not found is left out.
fn answers(store: &Store, commit: u64) -> BTreeMap<String, String> {
    let mut answers = BTreeMap::new();
    let mut ask = |question: String, answer: Result<RecordBatch>| match answer {
        Ok(rows) => _ = answers.insert(question, spelled(rows)),
        Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound, "{question}: {error}"),
    };
    let then = store.at(&SnapshotOptions::new().at_commit(commit)).unwrap();
    for time in [3, 7, i64::MAX] {
        let options = as_of(time).provenance(true);
        for library in then.libraries().unwrap() {
            for symbol in ["a", "b"] {
                let of = format!("{} {symbol} as of {time}", library.name());
                ask(
                    format!("rows of {of}"),
                    library.read_as_of(symbol, &options),
                );
                ask(
                    format!("history of {of}"),
                    library.history(symbol, &options),
                );
                // Their last column, `rows_changed`, is counted anew over what is left out.
                let vintages = library.vintages(symbol, &as_of(time));
                let listed = vintages.and_then(|it| Ok(it.project(&[0, 1, 2, 3, 4, 5, 6])?));
                ask(format!("vintages of {of}"), listed);
            }
        }
        for name in ["first", "second"] {
            ask(
                format!("table {name} as of {time}"),
                then.table(name).history(&as_of(time)),
            );
        }
        let options = PanelReadOptions::new().as_of(Time::from_nanos(time));
        let cells = then
            .panel("p")
            .read(&options)
            .and_then(|read| read.to_long());
        ask(format!("panel as of {time}"), cells);
    }
    answers
}

fn vacuum(store: &Store) -> vintagedb::Vacuum {
    store.vacuum(&VacuumOptions::new()).unwrap()
}

/// A vacuum that waits, once it has begun to copy, for some work on another thread.
fn vacuum_beside(store: &Store, work: impl FnOnce() + Send + 'static) -> vintagedb::Vacuum {
    let work = Cell::new(Some(work));
    let watcher = move |progress: Option<_>| {
        let due = progress.and_then(|_| work.take());
        due.is_none_or(|work| std::thread::spawn(work).join().is_ok())
    };
    watched(watcher, || vacuum(store))
}

/// A day's commit: mostly the next row of two series and the next time of a panel.
fn feed(store: &Store, random: &mut Rng, day: i64) {
    let mut transaction = store.transaction().unwrap();
    transaction.create_library("l", Mode::Merge).unwrap();
    for symbol in ["a", "b"].into_iter().take(random.usize(1..3)) {
        let (first, as_of) = match random.u8(0..12) {
            0 => (day - 2, day),
            1 => (day, random.i64(-9..0)),
            _ => (day, day),
        };
        let rows = Vec::from_iter((first..=day).map(|time| (time, f64::from(random.u8(0..2)))));
        let options = known_at(as_of).fetched_at(Time::from_nanos(day + random.i64(0..2)));
        transaction
            .commit_vintage("l", symbol, &values(&rows), &options)
            .unwrap();
    }
    let options = PanelOptions::new()
        .as_of(Time::from_nanos(day))
        .grid((8, 2));
    let symbols = &["A", "B", "C"][..if random.u8(0..8) == 0 { 3 } else { 2 }];
    let cells = Vec::from_iter(symbols.iter().map(|_| random.f64()));
    transaction
        .panel("p")
        .widen_and_append(&days([day], symbols, &cells), &options)
        .unwrap();
    transaction.commit().unwrap();
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_vacuumed_store_answers_as_before_or_not_at_all(seed: u64, kind in 0..KINDS) {
        let (dir, mut random) = (scratch(), Rng::with_seed(seed));
        let mut any = AnyStore::new(dir.path(), kind, &mut random);
        let store = any.store.clone();
        prop_assume!(store.last_commit().unwrap() > 0);
        let pinned = store.pin("kept", Some(random.u64(1..=store.last_commit().unwrap()))).unwrap();
        for _ in 0..2 {
            let last = store.last_commit().unwrap();
            let before = Vec::from_iter((1..=last).map(|commit| answers(&store, commit)));
            prop_assert_eq!(vacuum(&store).commits, last);
            for (commit, before) in (1..).zip(before) {
                let after = answers(&store, commit);
                for (question, answer) in &after {
                    prop_assert_eq!(Some(answer), before.get(question), "{} at {}", question, commit);
                }
                prop_assert!(after == before || ![pinned, last].contains(&commit), "at {}", commit);
            }
            (0..4).for_each(|_| any.change(&mut random));
            store.verify().unwrap();
        }
    }

    #[test]
    fn repacking_leaves_every_commit_readable_and_revertible(seed: u64, days in 2..14_i64) {
        let (dir, mut random) = (scratch(), Rng::with_seed(seed));
        let open = |name| open_options(roomy_tuning(), Arc::new(OsDisk)).open(dir.path().join(name));
        let (plain, packed) = (open("plain").unwrap(), open("packed").unwrap());
        for day in 0..days {
            let seed = random.u64(..);
            feed(&plain, &mut Rng::with_seed(seed), day);
            feed(&packed, &mut Rng::with_seed(seed), day);
            if day == days - 1 || random.u8(0..6) == 0 {
                let done = vacuum(&packed);
                prop_assert_eq!((done.vintages_discarded, done.panel_changes_discarded), (0, 0));
            }
        }
        if random.bool() {
            packed.rebuild().unwrap();
        }
        for commit in 1..=days as u64 {
            prop_assert_eq!(answers(&packed, commit), answers(&plain, commit), "at {}", commit);
            let [own, expected] = [&packed, &plain].map(|it| it.changes(&commit.into()).unwrap());
            prop_assert_eq!(own, expected, "since {}", commit);
        }
        // A panel's changes are reverted from the last one back.
        for commit in (1..=days as u64).rev().take(random.usize(1..5)) {
            let last = plain.revert(commit).unwrap();
            prop_assert_eq!(packed.revert(commit).unwrap(), last);
            if random.u8(0..3) == 0 {
                vacuum(&packed);
            }
            prop_assert_eq!(answers(&packed, last), answers(&plain, last), "without {}", commit);
        }
        packed.verify().unwrap();
    }
}

/// A store whose commit 2 wrote the symbol "kept", and whose commit 4 dropped 100 KB.
fn with_something_dropped(store: Store) -> Store {
    let mut random = Rng::with_seed(1);
    let noise = (0..12_500).map(|time| (time, f64::from_bits(random.u64(..) >> 2)));
    let library = store.create_library("l", Mode::Merge).unwrap();
    library
        .commit_vintage("kept", &values(&[(1, 1.0)]), &known_at(0))
        .unwrap();
    library
        .commit_vintage("dropped", &values(&Vec::from_iter(noise)), &known_at(0))
        .unwrap();
    store.drop_symbol("l", "dropped").unwrap();
    store
}

#[test]
fn a_dry_run_says_what_a_vacuum_frees_and_without_room_nothing_starts() {
    let dir = scratch();
    let disk = RecordingDisk::new(dir.path(), None);
    let options = open_options(Default::default(), Arc::new(disk.clone()));
    let store = with_something_dropped(options.open(dir.path().join("s")).unwrap());
    let before = contents(dir.path());
    let planned = store.vacuum(&VacuumOptions::new().dry_run(true)).unwrap();
    assert_eq!(
        (planned.vintages_discarded, planned.bytes_freed / 10_000),
        (1, 10)
    );

    disk.0.lock().unwrap().free_bytes = Some(planned.bytes_needed - 1);
    let refusal = store.vacuum(&VacuumOptions::new()).unwrap_err();
    assert!(refusal.message().contains("bytes of room"), "{refusal}");
    assert!(contents(dir.path()) == before);

    disk.0.lock().unwrap().free_bytes = Some(planned.bytes_needed);
    assert_eq!(vacuum(&store).vintages_discarded, 1);
    assert!(size(&store.path().join("log")) < 1000);
}

#[test]
fn open_handles_go_on_and_commits_made_meanwhile_stay() {
    let dir = scratch();
    let store = with_something_dropped(tiny().open(dir.path()).unwrap());
    let writer = tiny().open(dir.path()).unwrap().library("l").unwrap();
    let reader = tiny().read_only(true).open(dir.path()).unwrap();
    let then = reader.at(&SnapshotOptions::new().at_commit(3)).unwrap();
    let meanwhile = writer.clone();
    let write = move || {
        for as_of in 1..3 {
            let row = values(&[(1 + as_of, 2.0)]);
            meanwhile
                .commit_vintage("kept", &row, &known_at(as_of))
                .unwrap();
        }
    };
    assert_eq!(vacuum_beside(&store, write).commits, 6);

    writer
        .commit_vintage("kept", &values(&[(4, 3.0)]), &known_at(3))
        .unwrap();
    let all = ReadOptions::new();
    let rows = reader
        .library("l")
        .unwrap()
        .read_as_of("kept", &all)
        .unwrap();
    assert_eq!(pairs(&rows), [(1, 1.0), (2, 2.0), (3, 2.0), (4, 3.0)]);
    let then = then.library("l").unwrap();
    assert_eq!(pairs(&then.read_as_of("kept", &all).unwrap()), [(1, 1.0)]);
    assert_eq!(
        then.read_as_of("dropped", &all).unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn a_pin_that_is_made_meanwhile_keeps_its_history() {
    let dir = scratch();
    let store = with_something_dropped(Store::open(dir.path()).unwrap());
    let other = Store::open(dir.path()).unwrap();
    let pin = move || _ = other.pin("late", Some(3)).unwrap();
    assert_eq!(vacuum_beside(&store, pin).vintages_discarded, 0);
    let library = store.library("l").unwrap();
    let rows = library.read_as_of("dropped", &ReadOptions::new().at_commit("late"));
    assert_eq!(rows.unwrap().num_rows(), 12_500);
}

#[test]
fn a_pin_warns_of_history_that_is_gone() {
    let dir = scratch();
    let store = with_something_dropped(Store::open(dir.path()).unwrap());
    vacuum(&store);
    for (commit, warnings) in [(2, 0), (3, 1), (4, 0)] {
        store.take_warnings();
        store.pin(&format!("at {commit}"), Some(commit)).unwrap();
        let kinds = Vec::from_iter(store.take_warnings().iter().map(|it| it.kind()));
        assert_eq!(kinds, vec![WarningKind::PinLacksHistory; warnings]);
    }
}

#[test]
fn a_version_is_never_given_twice() {
    let (_dir, store, library) = crate::series::library(Mode::Merge);
    let write = |as_of: i64| {
        let row = values(&[(1, as_of as f64)]);
        library.commit_vintage("a", &row, &known_at(as_of)).unwrap()
    };
    for as_of in 0..4 {
        let receipt = write(as_of);
        assert_eq!(receipt.version, Some(as_of as u64));
        if as_of != 1 {
            store.revert(receipt.commit.unwrap()).unwrap();
        }
        vacuum(&store);
    }
}

#[test]
fn the_next_backup_replaces_the_old_one_which_cannot_repair() {
    let dir = scratch();
    let [path, backup] = ["s", "b"].map(|name| dir.path().join(name));
    let store = with_something_dropped(tiny().open(&path).unwrap());
    store.backup(&backup).unwrap();
    let reader = tiny().read_only(true).open(&backup).unwrap();
    vacuum(&store);
    let refusal = Store::repair(&path, &backup).unwrap_err();
    assert!(refusal.message().contains("before a vacuum"), "{refusal}");

    store.create_library("later", Mode::Merge).unwrap();
    assert_eq!(store.backup(&backup).unwrap().commits_copied, 5);
    assert_eq!(contents(&backup.join("log")), contents(&path.join("log")));
    assert_eq!(reader.verify().unwrap().commits, 5);
    assert_eq!(Store::repair(&path, &backup).unwrap().places_mended, 0);
    assert_eq!(store.backup(&backup).unwrap().commits_copied, 0);
}
