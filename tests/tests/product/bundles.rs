//! What many small vintages cost, counted in bytes and index entries.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use fastrand::Rng;
use vintagedb::{
    CompactOptions, Known, Library, LoadOptions, Mode, ReadOptions, Store, Time, VintageOptions,
};
use vintagedb_tests::any_store::AnyStore;
use vintagedb_tests::files::{contents, lay_out, scratch};
use vintagedb_tests::frames::*;

use crate::log::FIRST_SEGMENT;

const DAY: i64 = 86_400_000_000_000;

/// A price for each day and symbol, which is the same in every frame.
fn bars(symbols: usize, days: Range<i64>) -> RecordBatch {
    let cells = || {
        days.clone()
            .flat_map(|day| (0..symbols).map(move |symbol| (day, symbol)))
    };
    let ids = cells().map(|(_, symbol)| symbol.to_string());
    let price = |(day, symbol)| {
        f64::from(Rng::with_seed(day as u64 * 9999 + symbol as u64).u16(..)) / 100.0
    };
    let columns: [(_, ArrayRef); 2] = [
        ("id", Arc::new(StringArray::from_iter_values(ids))),
        (
            "value",
            Arc::new(Float64Array::from_iter_values(cells().map(price))),
        ),
    ];
    frame(cells().map(|(day, _)| day * DAY), columns)
}

fn ruled(fetched_on: i64) -> LoadOptions {
    let known: Known = "16:30 America/New_York the same day".parse().unwrap();
    let fetch = VintageOptions::new().fetched_at(Time::from_nanos(fetched_on * DAY));
    LoadOptions::new()
        .symbol_column(["id"])
        .known(known)
        .vintage(fetch)
}

fn library(path: &std::path::Path) -> (Store, Library) {
    let store = Store::open(path).unwrap();
    let library = store.create_library("l", Mode::Merge).unwrap();
    (store, library)
}

#[test]
fn an_as_of_for_each_row_takes_little_more_than_one_for_all() {
    let one_as_of = LoadOptions::new().symbol_column(["id"]);
    let [one, each] = [one_as_of, ruled(3000)].map(|options| {
        let dir = scratch();
        let (store, library) = library(dir.path());
        library.load(&bars(20, 0..2500), &options).unwrap();
        store.verify().unwrap()
    });
    assert!(each.log_bytes < one.log_bytes * 5 / 4, "{each:?} {one:?}");
    assert!(each.index_entries <= one.index_entries, "{each:?} {one:?}");
}

#[test]
fn a_row_a_day_does_not_take_an_entry_a_day() {
    let dir = scratch();
    let (store, nightly) = library(dir.path());
    for day in 0..100 {
        nightly
            .load(&bars(30, 0..day + 1), &ruled(day + 1))
            .unwrap();
    }
    let entries = store.verify().unwrap().index_entries;
    assert!(entries < 2 * 100 + 30 * 12, "{entries}");

    let at_once = store.create_library("at once", Mode::Merge).unwrap();
    at_once.load(&bars(30, 0..100), &ruled(100)).unwrap();
    let read = |library: &Library, options| library.read_many(None, &options).unwrap();
    for day in [0, 17, 64, 100] {
        let expected = read(&at_once, as_of(day * DAY));
        assert_eq!(read(&nightly, as_of(day * DAY)), expected);
        if day > 0 {
            assert_eq!(
                read(&nightly, ReadOptions::new().at_commit(day as u64 + 1)),
                expected
            );
        }
    }
}

#[test]
fn a_reverted_load_takes_no_entry_for_each_vintage_and_is_compacted_away() {
    let dir = scratch();
    let (store, library) = library(&dir.path().join("s"));
    let wrong = library.load(&bars(3, 0..5000), &ruled(6000)).unwrap();
    store.revert(wrong.commit.unwrap()).unwrap();
    assert_eq!(
        library
            .load(&bars(3, 0..5000), &ruled(6001))
            .unwrap()
            .written,
        15_000
    );
    let before = store.verify().unwrap();
    assert!(before.index_entries < 100, "{before:?}");

    let compacted = store.compact(dir.path().join("c"), &CompactOptions::new());
    assert_eq!(compacted.unwrap().vintages_discarded, 15_000);
    let copy = Store::open(dir.path().join("c")).unwrap();
    assert!(copy.verify().unwrap().log_bytes < before.log_bytes * 6 / 10);
    let read = |store: &Store| {
        let options = as_of(2500 * DAY).provenance(true);
        store
            .library("l")
            .unwrap()
            .read_many(None, &options)
            .unwrap()
    };
    assert_eq!(read(&copy), read(&store));
}

#[test]
fn a_damaged_bundle_costs_only_its_own_symbols() {
    let dir = scratch();
    let (store, library) = library(&dir.path().join("s"));
    library.load(&bars(40, 0..500), &ruled(600)).unwrap();
    drop((store, library));
    let mut files = contents(&dir.path().join("s"));
    files.get_mut(std::path::Path::new(FIRST_SEGMENT)).unwrap()[500] ^= 1;
    lay_out(&dir.path().join("damaged"), &files);

    let report = Store::salvage(dir.path().join("damaged"), dir.path().join("saved")).unwrap();
    assert_eq!(report.losses.len(), 1);
    assert!(
        report.losses[0].contains("500 vintages of symbol \"0\""),
        "{report:?}"
    );
    let saved = Store::open(dir.path().join("saved")).unwrap();
    let rows = saved
        .library("l")
        .unwrap()
        .read_many(None, &as_of(100 * DAY));
    assert_eq!(rows.unwrap().num_rows(), 39 * 100);
}

/// This seed's third commit edits one page again and again, so that its images wait for the commit's
/// end and then split it, and last gives that page an open bundle.
#[test]
fn a_page_that_is_split_at_the_end_of_a_commit_keeps_its_open_bundle() {
    let dir = scratch();
    let mut random = Rng::with_seed(4_113_650_829_051_853_939);
    let store = AnyStore::new(dir.path(), 2, &mut random).store;
    let bars = store.library_at("bars", Some(&3.into())).unwrap();
    let history = bars.history("a", &ReadOptions::new()).unwrap();
    assert!(cells(&history["version"]).contains(&Some("6".into())));
    assert_eq!(store.take_notices(), Vec::<String>::new());
}
