//! One bad byte costs little, and with a backup nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use fastrand::Rng;
use vintagedb::internals::{list_damage, open_options, salvage_with};
use vintagedb::{
    ErrorKind, LoadOptions, Mode, PanelOptions, PanelReadOptions, ReadOptions, Store, VacuumOptions,
};
use vintagedb_tests::crash::disk::RecordingDisk;
use vintagedb_tests::crash::{is_soak, on_all_cores};
use vintagedb_tests::files::{contents, lay_out, scratch};
use vintagedb_tests::frames::*;

use crate::log::FIRST_SEGMENT;
use crate::panel::days;

const VINTAGES: i64 = 20;
const ROWS: i64 = 10;

/// Every vintage of some symbols, each of which revises all its rows. It is sorted as a history is.
fn model(symbols: impl Iterator<Item = usize>) -> RecordBatch {
    let of_symbol =
        |symbol| (0..ROWS * VINTAGES).map(move |at| (symbol, at / VINTAGES, at % VINTAGES));
    let rows = Vec::from_iter(symbols.flat_map(of_symbol));
    let value = |(symbol, time, as_of): &(usize, i64, i64)| {
        Rng::with_seed((*symbol as i64 * 1000 + time * VINTAGES + as_of) as u64).f64()
    };
    let names = StringArray::from_iter_values(rows.iter().map(|row| format!("{:04}", row.0)));
    let columns: [(_, ArrayRef); 3] = [
        ("symbol", Arc::new(names)),
        ("as_of", instants(rows.iter().map(|row| row.2))),
        (
            "value",
            Arc::new(Float64Array::from_iter_values(rows.iter().map(value))),
        ),
    ];
    frame(rows.iter().map(|row| row.1), columns)
}

/// How many symbols a salvaged load lacks. The others have to be whole, and right.
fn symbols_lost(salvaged: &Path, all: &RecordBatch) -> usize {
    let each = (ROWS * VINTAGES) as usize;
    let library = Store::open(salvaged).unwrap().library("l").unwrap();
    let saved = library.symbols().unwrap();
    let history = library.history_many(None, &ReadOptions::new()).unwrap();
    assert_eq!(history.num_rows(), saved.len() * each);
    for (at, symbol) in saved.iter().enumerate() {
        let own = history.slice(at * each, each);
        let expected = all.slice(symbol.parse::<usize>().unwrap() * each, each);
        for column in ["valid_time", "as_of", "value"] {
            assert_eq!(&own[column], &expected[column], "{symbol}");
        }
    }
    all.num_rows() / each - saved.len()
}

#[test]
fn a_flipped_bit_in_a_load_costs_few_symbols_and_with_a_backup_none() {
    let (symbols, flips) = if is_soak() { (2000, 1000) } else { (200, 12) };
    let (dir, all) = (scratch(), model(0..symbols));
    let [path, backup] = ["s", "b"].map(|name| dir.path().join(name));
    let store = Store::open(&path).unwrap();
    let options = LoadOptions::new()
        .symbol_column(["symbol"])
        .as_of_column("as_of");
    store
        .create_library("l", Mode::Merge)
        .unwrap()
        .load(&all, &options)
        .unwrap();
    store.backup(&backup).unwrap();
    store
        .create_library("since the backup", Mode::Merge)
        .unwrap();
    drop(store);
    let sound = contents(&path);
    let backed_up = contents(&backup)[Path::new(FIRST_SEGMENT)].len();

    let most_lost = [(); 2].map(|()| AtomicUsize::new(0));
    let (flips, _) = on_all_cores(flips, |seed| {
        let (dir, mut random, has_index) = (scratch(), Rng::with_seed(seed), seed % 2 == 0);
        let [path, salvaged] = ["s", "salvaged"].map(|name| dir.path().join(name));
        let mut files = sound.clone();
        files.retain(|name, _| has_index || !name.starts_with("index"));
        let at = random.usize(..backed_up);
        files.get_mut(Path::new(FIRST_SEGMENT)).unwrap()[at] ^= 1 << random.u8(0..8);
        lay_out(&path, &files);

        let losses = Store::salvage(&path, &salvaged).unwrap().losses;
        let lost = symbols_lost(&salvaged, &all);
        assert!(lost * 20 <= symbols, "byte {at} costs {lost} symbols");
        assert!(lost == 0 || !losses.is_empty(), "byte {at}");
        most_lost[usize::from(has_index)].fetch_max(lost, Ordering::Relaxed);

        let repair = Store::repair(&path, &backup).unwrap();
        assert_eq!((repair.places_mended, repair.commits), (1, 3), "byte {at}");
        let log = std::fs::read(path.join(FIRST_SEGMENT)).unwrap();
        assert!(log == sound[Path::new(FIRST_SEGMENT)], "byte {at}");
        1
    });
    println!(
        "{flips} flips cost at most {most_lost:?} of {symbols} symbols, without and with the index"
    );
}

/// Writes the symbols "0" to "4" in a commit each, too large for an index to hold. Returns an offset
/// in the middle of each.
fn five_symbols(store: &Store) -> [u64; 5] {
    let library = store.create_library("l", Mode::Merge).unwrap();
    let size = || store.path().join(FIRST_SEGMENT).metadata().unwrap().len();
    [0, 1, 2, 3, 4].map(|symbol| {
        let (start, mut random) = (size(), Rng::with_seed(symbol));
        let rows = values(&Vec::from_iter((0..5000).map(|time| (time, random.f64()))));
        library
            .commit_vintage(&symbol.to_string(), &rows, &known_at(0))
            .unwrap();
        start.midpoint(size())
    })
}

fn recorded_store(root: &Path) -> (RecordingDisk, Store, PathBuf) {
    let disk = RecordingDisk::new(root, None);
    let options = open_options(Default::default(), Arc::new(disk.clone()));
    let store = options.open(root.join("s")).unwrap();
    (disk, store, root.join("s").join(FIRST_SEGMENT))
}

#[test]
fn salvage_goes_on_past_a_read_error() {
    let dir = scratch();
    let (disk, store, log) = recorded_store(dir.path());
    let middles = five_symbols(&store);
    drop(store);
    let bad_byte = Some((disk.node(&log), middles[2]));
    disk.0.lock().unwrap().bad_byte = bad_byte;
    let options = open_options(Default::default(), Arc::new(disk));
    let done = salvage_with(&dir.path().join("s"), &dir.path().join("new"), options).unwrap();
    assert!(done.losses.concat().contains("\"2\""), "{done:?}");
    let library = Store::open(dir.path().join("new"))
        .unwrap()
        .library("l")
        .unwrap();
    assert_eq!(library.symbols().unwrap(), ["0", "1", "3", "4"]);
}

#[test]
fn verify_lists_all_damage_and_repair_mends_what_the_backup_has() {
    let dir = scratch();
    let (disk, store, log) = recorded_store(dir.path());
    let (path, backup) = (store.path().to_owned(), dir.path().join("b"));
    let middles = five_symbols(&store);
    store.backup(&backup).unwrap();
    disk.flip(&log, middles[1]);
    disk.flip(&log, middles[3]);
    disk.flip(&backup.join(FIRST_SEGMENT), middles[3]);
    let places = |error: vintagedb::Error| error.message().matches("\n  /").count();
    assert_eq!(places(store.verify().unwrap_err()), 2);
    let refusal = store.vacuum(&VacuumOptions::new()).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Corrupt);
    drop(store);

    std::fs::remove_dir_all(path.join("index")).unwrap();
    assert_eq!(
        places(list_damage(&path, Store::open(&path).unwrap_err())),
        2
    );
    let error = Store::repair(&path, &backup).unwrap_err();
    assert!(error.message().contains("cannot mend the rest"), "{error}");
    disk.flip(&backup.join(FIRST_SEGMENT), middles[3]);
    assert_eq!(Store::repair(&path, &backup).unwrap().places_mended, 1);
}

#[test]
fn a_chunk_file_that_is_cut_short_under_a_reader_is_corrupt_until_it_is_repaired() {
    let (dir, backup, mut random) = (scratch(), scratch(), Rng::with_seed(0));
    let store = Store::open(dir.path()).unwrap();
    let cells = days(
        0..20_000,
        &["A"],
        &Vec::from_iter((0..20_000).map(|_| random.f64())),
    );
    let (panel, all) = (store.panel("p"), PanelReadOptions::new());
    panel.write(&cells, &PanelOptions::new()).unwrap();
    store.backup(backup.path()).unwrap();
    assert_eq!(panel.read(&all).unwrap(), cells);

    let (name, _) = contents(&dir.path().join("chunks")).pop_first().unwrap();
    std::fs::write(dir.path().join("chunks").join(name), b"").unwrap();
    assert_eq!(panel.read(&all).unwrap_err().kind(), ErrorKind::Corrupt);
    Store::repair(dir.path(), backup.path()).unwrap();
    assert_eq!(panel.read(&all).unwrap(), cells);
}

#[test]
fn a_flip_in_a_repacked_log_loses_no_row_that_the_index_has_and_none_unsaid() {
    let dir = scratch();
    let store = Store::open(dir.path()).unwrap();
    let library = store.create_library("l", Mode::Merge).unwrap();
    for day in 0..24 {
        let row = values(&[(day, day as f64)]);
        let source = if day < 12 || day % 2 == 0 {
            "old"
        } else {
            "new"
        };
        let options = known_at(day).source(source);
        library
            .commit_vintage(["a", "b"][day as usize % 2], &row, &options)
            .unwrap();
    }
    store.vacuum(&VacuumOptions::new()).unwrap();
    let all = ReadOptions::new().provenance(true);
    let expected = library.read_many(None, &all).unwrap();
    drop((library, store));
    let sound = contents(dir.path());

    let stride = if is_soak() { 3 } else { 37 };
    let in_store_id = [12, 24];
    let everywhere = (0..sound[Path::new(FIRST_SEGMENT)].len()).step_by(stride);
    for at in everywhere.chain(in_store_id) {
        let (dir, has_index) = (scratch(), at % 4 > 0);
        let [path, salvaged] = ["s", "salvaged"].map(|name| dir.path().join(name));
        let mut files = sound.clone();
        files.retain(|name, _| has_index || !name.starts_with("index"));
        files.get_mut(Path::new(FIRST_SEGMENT)).unwrap()[at] ^= 1;
        lay_out(&path, &files);
        let losses = Store::salvage(&path, &salvaged).unwrap().losses.concat();
        let library = Store::open(&salvaged).unwrap().library("l").unwrap();
        let is_whole = library.read_many(None, &all).unwrap() == expected;
        let is_said = !has_index && losses.contains("vintages");
        assert!(is_whole || is_said, "byte {at}: {losses}");
    }
}
