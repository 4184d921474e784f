//! What a series does, against the model and case by case.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use proptest::prelude::*;
use vintagedb::internals::{Dump, dump};
use vintagedb::{
    ErrorKind, Library, LoadOptions, Mode, Outcome, Period, ReadOptions, Store, Time,
    VintageOptions,
};
use vintagedb_tests::files::{contents, scratch};
use vintagedb_tests::frames::*;
use vintagedb_tests::{seeded, series_model, tiny};

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn random_commits_read_as_the_model_does(
        favourite in 1..4_usize,
        seeds in prop::collection::vec(any::<u64>().no_shrink(), 1..60),
    ) {
        series_model::run(favourite, &seeds);
    }
}

pub fn library(mode: Mode) -> (tempfile::TempDir, Store, Library) {
    let dir = scratch();
    let store = Store::open(dir.path()).unwrap();
    let library = store.create_library("l", mode).unwrap();
    (dir, store, library)
}

fn commit(library: &Library, symbol: &str, as_of: i64, rows: &[(i64, f64)]) -> Outcome {
    library
        .commit_vintage(symbol, &values(rows), &known_at(as_of))
        .unwrap()
        .outcome
}

fn read(library: &Library, symbol: &str, options: ReadOptions) -> Vec<(i64, f64)> {
    pairs(&library.read_as_of(symbol, &options).unwrap())
}

#[test]
fn a_backfill_shows_only_where_no_later_vintage_spoke() {
    let (_dir, _, library) = library(Mode::Merge);
    commit(&library, "a", 2, &[(2, 2.0)]);
    commit(&library, "a", 1, &[(1, 1.0)]);
    assert_eq!(read(&library, "a", as_of(1)), [(1, 1.0)]);
    assert_eq!(
        read(&library, "a", ReadOptions::new()),
        [(1, 1.0), (2, 2.0)]
    );
    assert_eq!(
        read(&library, "a", ReadOptions::new().at_commit(2)),
        [(2, 2.0)]
    );

    commit(&library, "b", 2, &[(1, 1.0)]);
    assert_eq!(commit(&library, "b", 1, &[(1, 1.0)]), Outcome::Written);
    assert_eq!(read(&library, "b", as_of(1)), [(1, 1.0)]);

    commit(&library, "c", 0, &[(1, 11.0)]);
    commit(&library, "c", 2, &[(1, 11.0), (2, 5.0)]);
    commit(&library, "c", 1, &[(1, 99.0)]);
    assert_eq!(read(&library, "c", as_of(1)), [(1, 99.0)]);
    assert_eq!(read(&library, "c", as_of(2)), [(1, 11.0), (2, 5.0)]);

    for (symbol, force, latest) in [("d", false, 99.0), ("e", true, 11.0)] {
        commit(&library, symbol, 0, &[(1, 11.0)]);
        library
            .commit_vintage(symbol, &values(&[(1, 11.0)]), &known_at(2).force(force))
            .unwrap();
        commit(&library, symbol, 1, &[(1, 99.0)]);
        assert_eq!(read(&library, symbol, ReadOptions::new()), [(1, latest)]);
    }
}

#[test]
fn null_and_absent_differ() {
    let (_dir, _, library) = library(Mode::Merge);
    commit(&library, "a", 0, &[(1, 42.0)]);
    library
        .commit_vintage(
            "a",
            &frame(
                [1],
                [(
                    "value",
                    Arc::new(Float64Array::from(vec![None])) as ArrayRef,
                )],
            ),
            &known_at(1),
        )
        .unwrap();
    library
        .retract("a", &[Time::from_nanos(1)], &known_at(2))
        .unwrap();
    let known = |time| cells(&library.read_as_of("a", &as_of(time)).unwrap()["value"]);
    assert_eq!(
        [known(0), known(1), known(2)],
        [vec![Some("42.0".into())], vec![None], vec![]]
    );
}

#[test]
fn an_unchanged_or_existing_vintage_writes_not_one_byte() {
    let (dir, _, library) = library(Mode::Merge);
    commit(&library, "a", 1, &[(1, f64::NAN), (2, 0.0)]);
    let before = contents(dir.path());
    assert_eq!(
        commit(&library, "a", 2, &[(2, 0.0), (1, -f64::NAN)]),
        Outcome::Unchanged
    );
    let differs = |rows: &[(i64, f64)]| {
        library
            .commit_vintage("a", &values(rows), &known_at(1))
            .map(|done| (done.outcome, done.version, done.differs))
    };
    assert_eq!(
        differs(&[(1, f64::NAN), (2, 0.0)]).unwrap(),
        (Outcome::Exists, Some(0), false)
    );
    assert_eq!(
        differs(&[(1, f64::NAN), (2, 7.0)]).unwrap(),
        (Outcome::Exists, Some(0), true)
    );
    assert_eq!(
        differs(&[(2, 0.0)]).unwrap(),
        (Outcome::Exists, Some(0), true)
    );
    assert!(contents(dir.path()) == before);
    assert_eq!(commit(&library, "a", 2, &[(2, -0.0)]), Outcome::Written);
}

#[test]
fn the_last_of_duplicate_rows_is_kept_and_the_rest_are_counted() {
    let (_dir, _, library) = library(Mode::Replace);
    let done = library
        .commit_vintage(
            "a",
            &values(&[(2, 1.0), (1, 2.0), (2, 3.0), (2, 4.0)]),
            &known_at(0),
        )
        .unwrap();
    assert_eq!((done.duplicates_dropped, done.rows_changed), (2, 2));
    assert_eq!(
        read(&library, "a", ReadOptions::new()),
        [(1, 2.0), (2, 4.0)]
    );
}

#[test]
fn slips_are_refused() {
    let (_dir, store, merge) = library(Mode::Merge);
    let (bars, row) = (
        store.create_library("bars", Mode::Degenerate).unwrap(),
        values(&[(1, 1.0)]),
    );
    let says = |error: vintagedb::Error, words: &str| {
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.message().contains(words),
            "{error}"
        )
    };
    says(
        merge
            .write_bars("a", &row, &VintageOptions::new())
            .unwrap_err(),
        "commit_vintage",
    );
    says(
        bars.commit_vintage("a", &row, &VintageOptions::new())
            .unwrap_err(),
        "write_bars",
    );
    says(
        store.create_library("l", Mode::Replace).unwrap_err(),
        "merge mode",
    );
    let next_year = VintageOptions::new().as_of(Time::from_nanos(
        Time::now().nanos() + 400 * 86_400_000_000_000,
    ));
    says(
        merge.commit_vintage("a", &row, &next_year).unwrap_err(),
        "allow_future",
    );
    for name in ["", "a\nb", &"é".repeat(128)] {
        says(
            merge.commit_vintage(name, &row, &known_at(0)).unwrap_err(),
            "1 to 255 bytes",
        );
    }
    for name in ["as_of", "source", "retracted"] {
        says(
            merge
                .commit_vintage("a", &frame([1], [(name, instants([1]))]), &known_at(0))
                .unwrap_err(),
            "reserved",
        );
    }
    assert_eq!(store.last_commit().unwrap(), 2);
    assert_eq!(
        merge
            .commit_vintage("../../a", &row, &next_year.allow_future(true))
            .unwrap()
            .commit,
        Some(3)
    );
}

#[test]
fn a_refused_change_leaves_its_transaction_as_it_was() {
    let dir = scratch();
    let store = tiny().open(dir.path()).unwrap();
    let mut transaction = store.transaction().unwrap();
    transaction.create_library("l", Mode::Merge).unwrap();
    transaction
        .commit_vintage(
            "l",
            "z",
            &frame(
                [0],
                [(
                    "value",
                    Arc::new(StringArray::from(vec!["text"])) as ArrayRef,
                )],
            ),
            &known_at(0),
        )
        .unwrap();
    let symbols = Arc::new(StringArray::from_iter_values(
        (0..40).map(|row| if row < 39 { "a" } else { "z" }),
    ));
    let long = frame(
        0..40,
        [
            ("id", symbols as ArrayRef),
            (
                "value",
                Arc::new(Int64Array::from_iter_values((0..40).map(|row| row * row))),
            ),
        ],
    );
    let error = transaction
        .load("l", &long, &LoadOptions::new().symbol_column(["id"]))
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.row()),
        (ErrorKind::InvalidInput, Some(39))
    );
    transaction
        .commit_vintage("l", "b", &values(&[(1, 1.0)]), &known_at(0))
        .unwrap();
    assert_eq!(transaction.commit().unwrap(), Some(1));
    store.rebuild().unwrap();
    assert_eq!(store.library("l").unwrap().symbols().unwrap(), ["b", "z"]);
}

#[test]
fn a_frame_with_provenance_is_committed_without_it_and_loaded_with_it() {
    let (_dir, store, library) = library(Mode::Merge);
    library
        .commit_vintage(
            "a",
            &values(&[(1, 1.0)]),
            &known_at(5).source("one").reconstructed(true),
        )
        .unwrap();
    library
        .commit_vintage(
            "a",
            &values(&[(2, 2.0)]),
            &known_at(6).source_url("https://example.org"),
        )
        .unwrap();
    let with_provenance = ReadOptions::new().provenance(true);
    let original = library.read_as_of("a", &with_provenance).unwrap();
    library
        .commit_vintage("b", &original, &known_at(9))
        .unwrap();
    assert_eq!(
        nanos(&library.read_as_of("b", &with_provenance).unwrap()["as_of"]),
        [9, 9]
    );
    let copy = store.create_library("copy", Mode::Merge).unwrap();
    assert_eq!(
        copy.load(&original, &LoadOptions::new().symbol("a"))
            .unwrap()
            .written,
        2
    );
    assert_eq!(copy.read_as_of("a", &with_provenance).unwrap(), original);
}

#[test]
fn read_many_joins_columns_and_types() {
    let (_dir, _, library) = library(Mode::Merge);
    commit(&library, "a", 1, &[(1, 0.5)]);
    let integers = |value: i64| Arc::new(Int64Array::from(vec![value])) as ArrayRef;
    library
        .commit_vintage(
            "b",
            &frame([2], [("value", integers(3)), ("extra", integers(4))]),
            &known_at(2),
        )
        .unwrap();
    let all = library.read_many(None, &ReadOptions::new()).unwrap();
    assert_eq!(names(&all), ["valid_time", "symbol", "value", "extra"]);
    assert_eq!(
        (pairs(&all), cells(&all["extra"])),
        (vec![(1, 0.5), (2, 3.0)], vec![None, Some("4".into())])
    );
    assert_eq!(
        names(&library.read_many(Some(&["b", "a"]), &as_of(1)).unwrap()),
        ["valid_time", "symbol", "value"]
    );
    library
        .commit_vintage(
            "c",
            &frame([2], [("value", integers((1 << 53) + 1))]),
            &known_at(2),
        )
        .unwrap();
    assert_eq!(
        library
            .read_many(None, &ReadOptions::new())
            .unwrap_err()
            .kind(),
        ErrorKind::InvalidInput
    );
}

#[test]
fn a_read_replays_few_deltas_however_deep_the_history() {
    for backwards in [false, true] {
        let (_dir, store, library) = library(Mode::Merge);
        let mut transaction = store.transaction().unwrap();
        for step in 0..600 {
            let as_of = if backwards { 600 - step } else { step + 1 };
            transaction
                .commit_vintage(
                    "l",
                    "a",
                    &values(&[(as_of % 10, as_of as f64)]),
                    &known_at(as_of),
                )
                .unwrap();
        }
        transaction.commit().unwrap();
        let keys = dump(&store, Dump::Keys, None, None).unwrap();
        let images = cells(&keys["kind"])
            .iter()
            .flatten()
            .filter(|kind| *kind == "image")
            .count();
        // One is due every 16 deltas, and backfills may put them half as far apart.
        assert!(
            (37..=75).contains(&images),
            "{images} images for 600 deltas"
        );
        assert_eq!(read(&library, "a", as_of(305))[5], (5, 305.0));
    }
}

#[test]
fn large_frames_go_before_between_and_after_held_rows() {
    let (_dir, store, library) = library(Mode::Merge);
    let rows = |times: &mut dyn Iterator<Item = i64>| {
        times
            .map(|time| (time, time as f64 / 4.0))
            .collect::<Vec<_>>()
    };
    commit(&library, "a", 1, &rows(&mut [30_000, 90_000].into_iter()));
    commit(&library, "a", 2, &rows(&mut (30_000..90_000)));
    commit(&library, "a", 3, &rows(&mut (0..30_000)));
    commit(&library, "a", 0, &rows(&mut (80_000..120_000)));
    assert_eq!(
        read(&library, "a", ReadOptions::new()),
        rows(&mut (0..120_000))
    );
    assert_eq!(read(&library, "a", as_of(1).at_commit(2)).len(), 2);
    store.verify().unwrap();
}

#[test]
fn written_times_mean_what_the_manual_says() {
    let period = |text: &str| text.parse::<Period>().unwrap();
    assert_eq!(period("2024-03-05").as_of(), time("2024-03-05T00:00Z"));
    assert_eq!(
        period("2024-03-05").end(),
        time("2024-03-05T23:59:59.999999999Z")
    );
    assert_eq!(
        (period("2024-02").start(), period("2024-02").as_of()),
        (time("2024-02-01"), period("2024-02-29").end())
    );
    assert_eq!(
        (period("1947:Q2").start(), period("1947Q2").as_of()),
        (time("1947-04-01"), period("1947-06-30").end())
    );
    assert_eq!(
        time("2024-07-01 08:30 America/New_York"),
        time("2024-07-01T12:30Z")
    );
    assert_eq!(
        Period::parse_in("2024-10-27", "Europe/Berlin")
            .unwrap()
            .end(),
        time("2024-10-27T22:59:59.999999999Z")
    );
    for bad in [
        "9999-12-31",
        "1600",
        "2024-13",
        "2024Q5",
        "2024-10-27 02:30 Europe/Berlin",
        "2024-03-31 02:30 Europe/Berlin",
        "soon",
        "",
        "é024Q1",
    ] {
        assert_eq!(
            bad.parse::<Time>().unwrap_err().kind(),
            ErrorKind::InvalidInput,
            "{bad}"
        );
    }
}

#[test]
fn a_witnessed_frame_is_stored_where_only_a_reconstructed_one_has_said_the_same() {
    let assumed = |as_of| known_at(as_of).reconstructed(true);
    let witnessed = || ReadOptions::new().exclude_reconstructed(true);
    let (_dir, store, replace) = library(Mode::Replace);
    commit(&replace, "s", 1, &[(1, 1.0), (2, 2.0)]);
    replace
        .commit_vintage("s", &values(&[(1, 1.0)]), &assumed(2))
        .unwrap();
    assert_eq!(commit(&replace, "s", 3, &[(1, 1.0)]), Outcome::Written);
    assert_eq!(read(&replace, "s", witnessed()), [(1, 1.0)]);
    assert_eq!(commit(&replace, "s", 4, &[(1, 1.0)]), Outcome::Unchanged);

    let merge = store.create_library("merge", Mode::Merge).unwrap();
    let retract = |options| {
        merge
            .retract("s", &[Time::from_nanos(2)], &options)
            .unwrap()
            .outcome
    };
    commit(&merge, "s", 1, &[(1, 1.0), (2, 2.0)]);
    assert_eq!(
        [assumed(2), known_at(3), known_at(4)].map(retract),
        [Outcome::Written, Outcome::Written, Outcome::Unchanged]
    );
    assert_eq!(read(&merge, "s", witnessed()), [(1, 1.0)]);

    let notes: ArrayRef = Arc::new(StringArray::from(vec![None::<&str>]));
    let with_notes = frame(
        [1],
        [
            ("value", values(&[(1, 1.0)])["value"].clone()),
            ("note", notes),
        ],
    );
    let write = |options| {
        merge
            .commit_vintage("s", &with_notes, &options)
            .unwrap()
            .outcome
    };
    assert_eq!(
        [assumed(5), known_at(6), known_at(7)].map(write),
        [Outcome::Written, Outcome::Written, Outcome::Unchanged]
    );
    assert_eq!(
        names(&merge.read_as_of("s", &witnessed()).unwrap()),
        ["valid_time", "value", "note"]
    );
}
