//! The warnings that the engine gives of a write, and its default stamps.

use std::cell::Cell;
use std::sync::Arc;

use arrow_array::{ArrayRef, Date32Array, StringArray};
use vintagedb::internals::with_clock;
use vintagedb::{
    Axes, Dataset, Library, LoadOptions, Mode, OpenOptions, Outcome, PanelOptions,
    PanelReadOptions, ReadOptions, Store, Time, VintageOptions, WarningKind,
};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::*;

use crate::series::library;

fn kinds(store: &Store) -> Vec<WarningKind> {
    store
        .take_warnings()
        .iter()
        .map(|warning| warning.kind())
        .collect()
}

fn at(as_of: &str) -> VintageOptions {
    VintageOptions::new().as_of(time(as_of))
}

fn write(library: &Library, value: f64, options: &VintageOptions) -> Outcome {
    library
        .commit_vintage("a", &values(&[(1, value)]), options)
        .unwrap()
        .outcome
}

fn latest(library: &Library) -> f64 {
    pairs(&library.read_as_of("a", &ReadOptions::new()).unwrap())[0].1
}

fn one_cell(time: i64) -> Dataset {
    let cells = values(&[(0, 1.0)])["value"].clone();
    Dataset::new(instants([time]), Arc::new(StringArray::from(vec!["a"]))).with(
        "v",
        Axes::Both,
        cells,
    )
}

#[test]
fn each_warning_of_look_ahead_comes_once() {
    let (dir, store, library) = library(Mode::Merge);
    write(&library, 1.0, &at("2024-01-01T08:30Z").reconstructed(false));
    write(&library, 2.0, &at("2024-01-02T08:30Z").reconstructed(true));
    write(
        &library,
        3.0,
        &at("2024-01-03T08:30Z").fetched_at(time("2024-01-03T09:00Z")),
    );
    assert_eq!(kinds(&store), []);

    let until: ArrayRef = Arc::new(Date32Array::from(vec![30_000]));
    let telling = frame([1], [("until", until)]);
    library
        .commit_vintage("b", &telling, &at("2024-02-01"))
        .unwrap();
    assert_eq!(
        kinds(&store),
        [
            WarningKind::OldAsOf,
            WarningKind::AsOfDateAlone,
            WarningKind::LaterTimes
        ]
    );

    let again = Store::open(dir.path()).unwrap();
    again
        .library("l")
        .unwrap()
        .commit_vintage("c", &telling, &at("2024-02-02"))
        .unwrap();
    assert_eq!(kinds(&again), []);
    again
        .panel("p")
        .write(&one_cell(1), &PanelOptions::new().as_of(time("2024-02-01")))
        .unwrap();
    assert_eq!(kinds(&again), [WarningKind::AsOfDateAlone]);
}

#[test]
fn a_load_judges_its_as_of_column_by_how_it_is_written() {
    for (as_of, expected) in [
        ("2024-01-02", vec![WarningKind::AsOfDateAlone]),
        ("2024-01-02T00:00Z", vec![]),
    ] {
        let (_dir, store, library) = library(Mode::Merge);
        let known: ArrayRef = Arc::new(StringArray::from(vec![as_of]));
        let rows = frame(
            [1],
            [
                ("known", known),
                ("value", values(&[(1, 1.0)])["value"].clone()),
            ],
        );
        let options = LoadOptions::new().symbol("a").as_of_column("known");
        library
            .load(
                &rows,
                &options.vintage(VintageOptions::new().reconstructed(true)),
            )
            .unwrap();
        assert_eq!(kinds(&store), expected);
    }
}

#[test]
fn a_refused_write_warns_of_nothing() {
    let (_dir, store, library) = library(Mode::Merge);
    let known: ArrayRef = Arc::new(StringArray::from(vec!["2024-01-02", "2224-01-02"]));
    let rows = frame(
        [1, 2],
        [
            ("known", known),
            ("value", values(&[(1, 1.0), (2, 2.0)])["value"].clone()),
        ],
    );
    library
        .load(&rows, &LoadOptions::new().symbol("a").as_of_column("known"))
        .unwrap_err();
    assert_eq!(kinds(&store), []);
}

#[test]
fn a_replace_write_that_drops_most_rows_warns() {
    let (_dir, store, library) = library(Mode::Replace);
    let write = |count: i64, options: VintageOptions| {
        let rows: Vec<(i64, f64)> = (0..count).map(|time| (time, 1.0)).collect();
        library
            .commit_vintage("a", &values(&rows), &options)
            .unwrap();
        store.take_warnings()
    };
    assert_eq!(write(100, VintageOptions::new()), []);
    assert_eq!(write(50, VintageOptions::new()), []);
    assert_eq!(write(10, VintageOptions::new().force(true)), []);
    assert!(
        write(1, VintageOptions::new())[0]
            .message()
            .contains("drops 9 of the 10 rows of \"a\"")
    );
}

#[test]
fn a_default_stamp_under_a_later_vintage_warns() {
    for mode in [Mode::Merge, Mode::Replace] {
        let (_dir, store, library) = library(mode);
        write(&library, 1.0, &at("2200-01-01T08:00Z").allow_future(true));
        if mode == Mode::Merge {
            library
                .commit_vintage("a", &values(&[(9, 9.0)]), &VintageOptions::new())
                .unwrap();
            assert_eq!(
                kinds(&store),
                [],
                "the later vintage says nothing of that row"
            );
        }
        assert_eq!(
            write(&library, 2.0, &VintageOptions::new()),
            Outcome::Written
        );
        assert_eq!(
            (kinds(&store), latest(&library)),
            (vec![WarningKind::WriteHidden], 1.0)
        );
    }
}

#[test]
fn default_stamps_never_go_backwards() {
    thread_local!(static CLOCK: Cell<Time> = Cell::new(time("2025-06-10T12:00Z")));
    let dir = scratch();
    let open = || {
        with_clock(OpenOptions::new(), || CLOCK.get())
            .open(dir.path())
            .unwrap()
    };
    let now = VintageOptions::new();
    write(&open().create_library("l", Mode::Merge).unwrap(), 1.0, &now);

    CLOCK.set(time("2025-06-01T12:00Z"));
    let store = open();
    let library = store.library("l").unwrap();
    assert_eq!(
        (write(&library, 2.0, &now), latest(&library)),
        (Outcome::Written, 2.0)
    );
    assert_eq!(kinds(&store), [WarningKind::ClockBehind]);

    // The clock stands still through all of these.
    let mut transaction = store.transaction().unwrap();
    for value in [3.0, 4.0] {
        transaction
            .commit_vintage("l", "a", &values(&[(1, value)]), &now)
            .unwrap();
    }
    transaction
        .load("l", &values(&[(1, 5.0)]), &LoadOptions::new().symbol("a"))
        .unwrap();
    transaction.commit().unwrap();
    let history = library.history("a", &ReadOptions::new()).unwrap();
    assert_eq!(
        pairs(&history).iter().map(|row| row.1).collect::<Vec<_>>(),
        [1.0, 2.0, 3.0, 4.0, 5.0]
    );

    let last = nanos(&history["as_of"])[4];
    let bars = store.create_library("bars", Mode::Degenerate).unwrap();
    bars.write_bars("a", &values(&[(1, 1.0)]), &now).unwrap();
    assert_eq!(bars.read_as_of("a", &as_of(last)).unwrap().num_rows(), 0);
    store
        .panel("p")
        .write(&one_cell(1), &PanelOptions::new())
        .unwrap();
    assert!(
        store
            .panel("p")
            .info(&PanelReadOptions::new())
            .unwrap()
            .as_of
            .nanos()
            > last
    );
}
