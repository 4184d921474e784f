//! A store of format 1 stays so under the released calls, and moves on only when it has to.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, DurationSecondArray, Int8Array};
use fastrand::Rng;
use vintagedb::internals::{open_options, with_format};
use vintagedb::{
    CompactOptions, ErrorKind, Known, Library, LoadOptions, Mode, ReadOptions, Result, Store,
};
use vintagedb_tests::crash::disk::RecordingDisk;
use vintagedb_tests::crash::power;
use vintagedb_tests::files::{contents, scratch};
use vintagedb_tests::frames::*;
use vintagedb_tests::{tiny, tiny_tuning};

/// The format of each segment.
fn formats(store: &Path) -> Vec<u8> {
    let files = contents(&store.join("log"));
    let segments = files
        .iter()
        .filter(|(path, _)| path.extension().unwrap() == "vlog");
    segments.map(|(_, bytes)| bytes[8]).collect()
}

fn is_format_1(store: &Path) -> bool {
    formats(store).iter().all(|format| *format == 1)
}

fn old_store(path: &Path) -> (Store, Library) {
    let store = with_format(tiny(), 1).open(path).unwrap();
    let library = store.create_library("l", Mode::Merge).unwrap();
    (store, library)
}

fn rows() -> arrow_array::RecordBatch {
    values(&Vec::from_iter(
        (1..30).map(|time| (time, 1.0 / time as f64)),
    ))
}

fn ruled() -> LoadOptions {
    let known: Known = "0s after".parse().unwrap();
    LoadOptions::new().symbol("a").known(known)
}

fn rows_known(library: &Library) -> usize {
    library.read_as_of("a", &as_of(10)).unwrap().num_rows()
}

#[test]
fn released_calls_and_their_copies_stay_in_format_1() {
    let dir = scratch();
    let path = |name: &str| dir.path().join(name);
    let (store, library) = old_store(&path("s"));
    let long = frame(1..9, [("published", instants(1..9))]);
    let options = LoadOptions::new().symbol("a").as_of_column("published");
    assert_eq!(library.load(&long, &options).unwrap().written, 8);
    store.backup(path("backup")).unwrap();
    store
        .compact(path("compacted"), &CompactOptions::new())
        .unwrap();
    Store::salvage(path("s"), path("salvaged")).unwrap();
    for name in ["s", "backup", "compacted", "salvaged"] {
        assert!(is_format_1(&path(name)), "{name}");
    }
    assert_eq!(store.take_notices(), Vec::<String>::new());

    drop(Store::open(path("new")).unwrap());
    assert_eq!(formats(&path("new")), [2]);
}

#[test]
fn a_ruled_load_moves_a_store_on_only_if_it_is_committed() {
    let dir = scratch();
    let path = dir.path().join("s");
    let (store, library) = old_store(&path);
    let beside = tiny().open(&path).unwrap();
    store.backup(dir.path().join("backup")).unwrap();
    let before = contents(&path.join("log"));

    let mut transaction = store.transaction().unwrap();
    transaction.load("l", &rows(), &ruled()).unwrap();
    assert_eq!(beside.last_commit().unwrap(), 1);
    drop(transaction);
    let refused = library.load(&rows(), &ruled().as_of_column("value"));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(contents(&path.join("log")), before);

    assert_eq!(library.load(&rows(), &ruled()).unwrap().commit, Some(2));
    assert_eq!(formats(&path), [1, 2]);
    assert!(store.take_notices()[0].contains("now in format 2"));
    store.backup(dir.path().join("backup")).unwrap();
    for store in [
        store,
        beside,
        tiny().open(dir.path().join("backup")).unwrap(),
    ] {
        assert_eq!(rows_known(&store.library("l").unwrap()), 10);
        assert_eq!(store.verify().unwrap().commits, 2);
    }
}

#[test]
fn a_transaction_goes_on_in_format_1_after_a_refused_ruled_load() {
    let dir = scratch();
    let (store, _) = old_store(dir.path());
    let mut transaction = store.transaction().unwrap();
    transaction.load("missing", &rows(), &ruled()).unwrap_err();
    transaction
        .commit_vintage("l", "b", &rows(), &known_at(1))
        .unwrap();
    let too_late = transaction.load("l", &rows(), &ruled()).unwrap_err();
    assert!(too_late.message().contains("upgrade the store first"));
    transaction.commit().unwrap();
    assert!(is_format_1(dir.path()));
    assert_eq!(store.verify().unwrap().commits, 2);
}

#[test]
fn batches_with_a_new_type_move_a_store_on_even_in_a_dictionary() {
    let plain: ArrayRef = Arc::new(DurationSecondArray::from(vec![60, 3600]));
    let dictionary_of = |values: &ArrayRef| -> ArrayRef {
        let keys = Int8Array::from(vec![0, 1]);
        Arc::new(DictionaryArray::new(keys, values.clone()))
    };
    let dictionary = dictionary_of(&plain);
    for column in [plain.clone(), dictionary_of(&dictionary), dictionary] {
        let dir = scratch();
        let (store, library) = old_store(dir.path());
        let batches = || [Ok(frame(0..2, [("lead", column.clone())]))];
        let options = LoadOptions::new().symbol("a");
        store
            .with_transaction(|transaction| transaction.load_batches("l", batches(), &options))
            .unwrap();
        assert_eq!(formats(dir.path()), [1, 2]);
        let read = library.read_as_of("a", &ReadOptions::new()).unwrap();
        assert_eq!(&read["lead"], &plain);
    }
}

#[test]
fn an_upgrade_gives_an_empty_segment_a_commit_first() {
    let dir = scratch();
    let store = with_format(tiny(), 1).open(dir.path()).unwrap();
    let beside = tiny().open(dir.path()).unwrap();
    assert_eq!(store.upgrade().unwrap(), Some(2));
    assert_eq!(formats(dir.path()), [1, 2]);
    assert_eq!(beside.upgrade().unwrap(), None);
    assert_eq!(beside.verify().unwrap().commits, 2);
}

#[test]
fn a_power_cut_at_any_step_of_an_upgrade_leaves_the_load_whole_or_absent() -> Result<()> {
    let dir = scratch();
    let disk = RecordingDisk::new(dir.path(), None);
    let options = with_format(open_options(tiny_tuning(), Arc::new(disk.clone())), 1);
    let library = options
        .open(dir.path().join("s"))?
        .create_library("l", Mode::Merge)?;
    let start = disk.recorded();
    library.load(&rows(), &ruled())?;
    let end = disk.recorded();

    let state = disk.0.lock().unwrap();
    let mut random = Rng::with_seed(1);
    for operations in (start..=end).flat_map(|count| [count; 3]) {
        let image = scratch();
        power::cut(
            &state.operations[..operations],
            &state.directories,
            &mut random,
            image.path(),
        );
        let store = tiny().open(image.path().join("s"))?;
        let library = store.library("l")?;
        let held = library.read_many(None, &ReadOptions::new())?.num_rows();
        assert!(
            held == 29 || (held == 0 && operations < end),
            "{operations}"
        );
        library.load(&rows(), &ruled())?;
        assert_eq!(rows_known(&library), 10);
        store.verify()?;
    }
    Ok(())
}
