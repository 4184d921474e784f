//! Costs follow the job, and not the store's history. They are shown by counts, never by times.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use tempfile::TempDir;
use vintagedb::internals::{Dump, Work, dump, measured, stored_columns, symbol_count};
use vintagedb::{
    Aggregate, Axes, Dataset, Feature, FeatureOptions, JoinOptions, Known, Library, LoadOptions,
    Mode, PanelOptions, PanelReadOptions, ReadOptions, ReplayOptions, Store, Time, VacuumOptions,
    VintageOptions,
};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::{cells, frame, instants, known_at, nanos, pairs, values};

use crate::panel::{floats, texts};

/// What each of some calls costs.
type Costs = BTreeMap<&'static str, u64>;

fn cost<T>(call: impl FnOnce() -> vintagedb::Result<T>) -> u64 {
    let (result, work) = measured(call);
    result.unwrap();
    assert_ne!(work, Work::default());
    work.in_rows()
}

/// Checks that no cost grows by more than a factor where the size grows tenfold.
fn check_growth(size: i64, factor: f64, costs_at: impl Fn(i64) -> Costs) {
    let small = costs_at(size);
    for (call, large) in costs_at(10 * size) {
        let small = small[call];
        assert!(
            large as f64 <= factor * small as f64,
            "{call}: {large} against {small}"
        );
    }
}

const FLAT: f64 = 1.5;
const LINEAR: f64 = 15.0;

fn new_library(mode: Mode) -> (TempDir, Store, Library) {
    let dir = scratch();
    let store = Store::open(dir.path()).unwrap();
    let library = store.create_library("l", mode).unwrap();
    (dir, store, library)
}

/// Stores frames of the symbol `a` in one commit, each at its as_of.
fn commit_all(store: &Store, vintages: impl Iterator<Item = (i64, RecordBatch)>) {
    let mut transaction = store.transaction().unwrap();
    for (as_of, frame) in vintages {
        transaction
            .commit_vintage("l", "a", &frame, &known_at(as_of))
            .unwrap();
    }
    transaction.commit().unwrap();
}

/// The same rows each time, one of which has a value of its own.
fn pull(rows: i64, number: i64) -> RecordBatch {
    let value = |time| {
        if time == number % rows {
            number as f64
        } else {
            -1.0
        }
    };
    values(&Vec::from_iter((0..rows).map(|time| (time, value(time)))))
}

/// The bytes of the index's entries.
fn index_bytes(store: &Store) -> u64 {
    let stats = dump(store, Dump::Stats, None, None).unwrap();
    let parts = cells(&stats["part"]).into_iter().flatten();
    let bytes = cells(&stats["bytes"]).into_iter().flatten();
    let entries = parts
        .zip(bytes)
        .filter(|(part, _)| part.starts_with("entries"));
    entries
        .map(|(_, bytes)| bytes.parse::<u64>().unwrap())
        .sum()
}

#[test]
fn a_forced_load_with_other_columns_costs_what_its_vintages_do() {
    for mode in [Mode::Merge, Mode::Replace] {
        check_growth(50, LINEAR, |vintages| {
            let (_dir, _store, library) = new_library(mode);
            let load = |name: &str| {
                let columns = [
                    ("as_of", instants(0..vintages)),
                    (name, floats((0..vintages).map(|it| it as f64))),
                ];
                let options = LoadOptions::new().symbol("a").as_of_column("as_of");
                let forced = options.vintage(VintageOptions::new().force(true));
                library.load(&frame((0..vintages).map(|_| 0), columns), &forced)
            };
            load("old").unwrap();
            let costs = Costs::from([("force", cost(|| load("new")))]);
            let read = library.read_as_of("a", &ReadOptions::new()).unwrap();
            assert!(read.column_by_name("old").is_none() && read.column_by_name("new").is_some());
            costs
        });
    }
}

#[test]
fn a_forced_load_and_its_revert_cost_what_their_vintages_do() {
    check_growth(50, LINEAR, |vintages| {
        let (_dir, store, library) = new_library(Mode::Merge);
        let load = |round: i64| {
            let rows = || {
                (0..vintages).flat_map(|as_of| (as_of..as_of + 8).map(move |time| (as_of, time)))
            };
            let value = floats(rows().map(|(as_of, time)| (round + 3 * as_of + time) as f64));
            let as_ofs = instants(rows().map(|row| row.0));
            let long = frame(
                rows().map(|row| row.1),
                [("as_of", as_ofs), ("value", value)],
            );
            let options = LoadOptions::new().symbol("a").as_of_column("as_of");
            library.load(
                &long,
                &options.vintage(VintageOptions::new().force(round > 0)),
            )
        };
        let history = || pairs(&library.history("a", &ReadOptions::new()).unwrap());
        load(0).unwrap();
        let loaded = history();
        let costs = Costs::from([
            ("force", cost(|| load(1))),
            ("force again", cost(|| load(2))),
            ("revert that", cost(|| store.revert(4))),
            ("revert the first", cost(|| store.revert(3))),
            ("verify", cost(|| store.verify())),
        ]);
        assert_eq!(history(), loaded);
        costs
    });
}

#[test]
fn a_backfill_that_takes_rows_over_reads_few_of_the_later_vintages() {
    let (_dir, store, library) = new_library(Mode::Merge);
    commit_all(
        &store,
        (1..=2000).map(|as_of| (as_of, pull(300, as_of % 9))),
    );
    let (_, work) = measured(|| {
        library
            .commit_vintage("a", &pull(300, 0), &known_at(0))
            .unwrap()
    });
    assert!(work.entries < 500, "{work:?}");
    let newest = library
        .read_as_of("a", &ReadOptions::new().provenance(true))
        .unwrap();
    assert_eq!(nanos(&newest["as_of"])[299], 0);
}

#[test]
fn a_small_commit_that_took_much_work_is_not_left_for_the_next_open() {
    let (dir, store, library) = new_library(Mode::Merge);
    commit_all(&store, (1..=40).map(|as_of| (as_of, pull(50_000, as_of))));
    store.rebuild().unwrap();
    let backfill = cost(|| library.commit_vintage("a", &pull(50_000, 0), &known_at(0)));
    drop((library, store));
    let open = cost(|| Store::open(dir.path()).and_then(|store| store.libraries()));
    assert!(open < backfill / 100, "{open} after {backfill}");
}

#[test]
fn a_window_that_has_slid_far_costs_what_it_did() {
    check_growth(30, FLAT, |vintages| {
        let (_dir, store, library) = new_library(Mode::Replace);
        let window = |at: i64| {
            values(&Vec::from_iter(
                (600 * at..600 * at + 1200).map(|it| (it, 1.0)),
            ))
        };
        let commit = |at| library.commit_vintage("a", &window(at), &known_at(at));
        commit(0).unwrap();
        store.pin("early", None).unwrap();
        commit_all(&store, (1..vintages).map(|at| (at, window(at))));
        let early = ReadOptions::new().at_commit("early");
        Costs::from([
            (
                "read",
                cost(|| library.read_as_of("a", &ReadOptions::new())),
            ),
            ("read at a pin", cost(|| library.read_as_of("a", &early))),
            ("commit", cost(|| commit(vintages))),
        ])
    });
}

#[test]
fn calls_about_the_latest_or_the_earliest_pulls_pass_over_the_others() {
    check_growth(320, FLAT, |pulls| {
        let (_dir, store, library) = new_library(Mode::Merge);
        let commit = |as_of, options| library.commit_vintage("a", &pull(60, as_of), &options);
        commit(0, known_at(-9999).reconstructed(true)).unwrap();
        commit(1, known_at(-9998)).unwrap();
        store.pin("early", None).unwrap();
        commit_all(
            &store,
            (2..pulls).map(|number| (number - pulls + 59, pull(60, number))),
        );
        let last = commit(7, known_at(60)).unwrap().commit.unwrap();

        let symbols = Arc::new(StringArray::from(vec!["a"; 20])) as ArrayRef;
        let requests = frame(40..60, [("symbol", symbols), ("as_of", instants(40..60))]);
        let features = [(
            "sum",
            Feature::new("l", "value").last(9).agg(Aggregate::Sum),
        )];
        let read = |options: ReadOptions| cost(|| library.read_as_of("a", &options));
        Costs::from([
            (
                "witnessed",
                read(ReadOptions::new().exclude_reconstructed(true)),
            ),
            ("at a pin", read(ReadOptions::new().at_commit("early"))),
            ("ahead", read(ReadOptions::new().ahead(Duration::ZERO))),
            (
                "join",
                cost(|| library.asof_join(&requests, &JoinOptions::new())),
            ),
            (
                "features",
                cost(|| store.features(&requests, &features, &FeatureOptions::new())),
            ),
            ("describe", cost(|| library.describe())),
            ("revert", cost(|| store.revert(last))),
        ])
    });
}

#[test]
fn features_and_replays_read_a_history_once_however_many_moments_they_ask_for() {
    let (_dir, store, library) = new_library(Mode::Merge);
    commit_all(&store, (0..400).map(|as_of| (as_of, pull(60, as_of))));
    check_growth(40, FLAT, |moments| {
        let as_ofs = (0..400).step_by(400 / moments as usize);
        let symbols = texts(&vec!["a"; moments as usize]);
        let columns = [("symbol", symbols), ("as_of", instants(as_ofs.clone()))];
        let requests = frame(as_ofs.clone().map(|_| 59), columns);
        let features = [(
            "sum",
            Feature::new("l", "value").last(50).agg(Aggregate::Sum),
        )];
        let times = Vec::from_iter(as_ofs.map(Time::from_nanos));
        let last_row = ReadOptions::new().start(Time::from_nanos(59));
        let replay = ReplayOptions::new().read(last_row);
        Costs::from([
            (
                "features",
                cost(|| store.features(&requests, &features, &FeatureOptions::new())),
            ),
            (
                "replay",
                cost(|| {
                    library
                        .replay(&times, None, &replay)?
                        .try_for_each(|it| it.map(drop))
                }),
            ),
        ])
    });
}

#[test]
fn features_read_each_revision_of_a_panel_once() {
    check_growth(30, LINEAR, |days| {
        let (_dir, store, _) = new_library(Mode::Merge);
        let panel = store.panel("p");
        let cell = |day: i64, value: f64| {
            Dataset::new(instants([day]), texts(&["a"])).with("x", Axes::Both, floats([value]))
        };
        for day in 0..days {
            let options = PanelOptions::new().as_of(Time::from_nanos(day));
            panel.append(&cell(day, 1.0), &options).unwrap();
            panel.revise(&cell(day / 2, day as f64), &options).unwrap();
        }
        let symbols = texts(&vec!["a"; days as usize]);
        let requests = frame(0..days, [("symbol", symbols), ("as_of", instants(0..days))]);
        let feature = Feature::new("p", "x").last(999).agg(Aggregate::Sum);
        let features = [("sum", feature.min_count(1))];
        let call = || store.features(&requests, &features, &FeatureOptions::new());
        Costs::from([("features", cost(call))])
    });
}

#[test]
fn the_index_holds_each_of_many_column_names_a_few_times() {
    check_growth(30, LINEAR, |vintages| {
        let (_dir, store, library) = new_library(Mode::Replace);
        for first in 0..vintages {
            let names = Vec::from_iter((first..first + 30).map(|number| format!("c{number}")));
            let columns = names
                .iter()
                .map(|name| (name.as_str(), floats([first as f64])));
            library
                .commit_vintage("a", &frame([0], columns), &known_at(first))
                .unwrap();
        }
        let early = library
            .read_as_of("a", &ReadOptions::new().at_commit(21))
            .unwrap();
        assert_eq!(early.schema().field(1).name(), "c19");
        Costs::from([("bytes", index_bytes(&store))])
    });
}

#[test]
fn appended_rows_are_in_the_index_about_once() {
    let (_dir, store, _) = new_library(Mode::Merge);
    let mut random = fastrand::Rng::with_seed(1);
    let names = Vec::from_iter((0..40).map(|number| format!("c{number}")));
    let mut row = |time| {
        let mut column = || Arc::new(Float64Array::from(vec![random.f64()])) as ArrayRef;
        frame([time], names.iter().map(|name| (name.as_str(), column())))
    };
    commit_all(&store, (0..1024).map(|time| (time, row(time))));
    // Each vintage also lists its columns, which takes a little more than its values.
    assert!(
        index_bytes(&store) < 3 * 1024 * 40 * 8,
        "{}",
        index_bytes(&store)
    );
}

#[test]
fn calls_about_one_symbol_pass_over_the_others() {
    check_growth(1100, FLAT, |count| {
        let (_dir, store, library) = new_library(Mode::Merge);
        let names = Vec::from_iter((0..count).map(|number| format!("s{number}")));
        let symbols = Arc::new(StringArray::from(names.clone())) as ArrayRef;
        let long = frame(
            0..count,
            [
                ("symbol", symbols),
                ("value", floats(vec![1.0; names.len()])),
            ],
        );
        library
            .load(&long, &LoadOptions::new().symbol_column(["symbol"]))
            .unwrap();
        let listing =
            |name| format!("instruments.id_{name} = {{ library = 'l', symbol = '{name}' }}\n");
        store
            .load_symbology(&String::from_iter(names.iter().map(listing)))
            .unwrap();
        store.drop_symbol("l", "s0").unwrap();
        assert_eq!(symbol_count(&library).unwrap(), count as u64 - 1);

        let read = |name| library.read_as_of(name, &ReadOptions::new());
        Costs::from([
            ("count", cost(|| symbol_count(&library))),
            ("columns", cost(|| stored_columns(&library))),
            ("by id", cost(|| read("id_s7"))),
            ("missing", cost(|| Ok(read("S999").unwrap_err()))),
        ])
    });
}

#[test]
fn calls_about_one_time_pass_over_the_rest_of_a_long_axis() {
    check_growth(40_000, FLAT, |count| {
        let dir = scratch();
        let panel = Store::open(dir.path()).unwrap().panel("p");
        let window = |times: Vec<i64>| {
            let cells = floats(times.iter().map(|time| *time as f64));
            Dataset::new(instants(times), texts(&["a"])).with("x", Axes::Both, cells)
        };
        let options = PanelOptions::new();
        panel
            .write(
                &window(Vec::from_iter((0..count).map(|at| 2 * at))),
                &options,
            )
            .unwrap();
        let read = |time| {
            let time = Time::from_nanos(time);
            panel.read(&PanelReadOptions::new().start(time).end(time))
        };
        let first_read = cost(|| read(1000));
        for tenth in 0..10 {
            panel
                .insert(&window(vec![tenth * count / 5 + 1]), &options)
                .unwrap();
        }
        assert_eq!(
            cells(&read(1).unwrap().variables[0].values),
            [Some("1.0".into())]
        );
        Costs::from([
            ("read", first_read),
            ("read after inserts", cost(|| read(1000))),
            (
                "append",
                cost(|| panel.append(&window(vec![2 * count]), &options)),
            ),
        ])
    });
}

#[test]
fn a_read_passes_the_frames_of_an_open_transaction_once() {
    let (_dir, store, library) = new_library(Mode::Merge);
    let mut random = fastrand::Rng::with_seed(1);
    let mut transaction = store.transaction().unwrap();
    for as_of in 0..200 {
        let rows = Vec::from_iter((0..100).map(|time| (time, random.f64())));
        transaction
            .commit_vintage("l", "a", &values(&rows), &known_at(as_of))
            .unwrap();
    }
    let read = || {
        measured(|| assert!(library.symbols().unwrap().is_empty()))
            .1
            .entries
    };
    assert!(read() > 200);
    assert!(read() < 20);
    transaction.commit().unwrap();
    assert_eq!(library.symbols().unwrap(), ["a"]);
}

#[test]
fn the_morning_check_does_not_follow_the_history() {
    check_growth(48, FLAT, |days| {
        // Each reads a symbol's last page, which with these bounds is soon full.
        let dir = scratch();
        let store = vintagedb_tests::tiny().open(dir.path()).unwrap();
        let library = store.create_library("l", Mode::Merge).unwrap();
        let mut commit = 0;
        for day in 0..days {
            commit = store.last_commit().unwrap();
            let rows = values(&Vec::from_iter((0..5).map(|at| (day * 4 + at, day as f64))));
            library.commit_vintage("a", &rows, &known_at(day)).unwrap();
            let cells = crate::panel::days([day], &["A"], &[1.0]);
            store
                .panel("p")
                .append(&cells, &PanelOptions::new().grid((16, 1)))
                .unwrap();
        }
        Costs::from([
            ("status", cost(|| store.status())),
            ("changes", cost(|| store.changes(&commit.into()))),
        ])
    });
}

#[test]
fn the_morning_check_does_not_follow_what_a_vacuum_discarded() {
    check_growth(100, FLAT, |count| {
        let (_dir, store, library) = new_library(Mode::Merge);
        commit_all(&store, [(count, values(&[(-1, 1.0)]))].into_iter());
        let before = store.last_commit().unwrap();
        let rows = values(&Vec::from_iter((0..count).map(|time| (time, 1.0))));
        let by_rule = LoadOptions::new().symbol("a");
        let known: Known = "0s after".parse().unwrap();
        let loaded = library.load(&rows, &by_rule.known(known)).unwrap();
        store.revert(loaded.commit.unwrap()).unwrap();
        store.vacuum(&VacuumOptions::new()).unwrap();
        Costs::from([
            ("status", cost(|| store.status())),
            ("changes", cost(|| store.changes(&before.into()))),
        ])
    });
}
