//! Replays, triangles and the histories of many symbols agree with plain reads, in every shape.

use std::collections::BTreeMap;
use std::time::Duration;

use arrow_array::RecordBatch;
use fastrand::Rng;
use proptest::prelude::*;
use vintagedb::{Library, Mode, ReadOptions, ReplayOptions, Time, Where};
use vintagedb_tests::any_store::{AnyStore, LAST_AS_OF};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::*;
use vintagedb_tests::seeded;

use crate::snapshots::spelled;

/// The kinds of [`AnyStore`] that have libraries.
const WITH_LIBRARIES: usize = 7;

fn check_replay(library: &Library, options: &ReadOptions, random: &mut Rng) {
    let mut times =
        Vec::from_iter((0..6).map(|_| Time::from_nanos(random.i64(-1..2 * LAST_AS_OF))));
    times.sort();
    let window = random.bool().then(|| random.i64(1..8));
    let mut asked = ReplayOptions::new().read(options.clone());
    asked.window = window.map(|nanos| Duration::from_nanos(nanos as u64));
    let steps = Vec::from_iter(library.replay(&times, None, &asked).unwrap());
    assert_eq!(steps.len(), times.len());
    for (step, time) in steps.into_iter().zip(times) {
        let mut then = options.clone().as_of(time.min(options.as_of.unwrap()));
        then.start = window.map(|window| Time::from_nanos(time.nanos() - window + 1));
        let (found_time, rows) = step.unwrap();
        assert_eq!(found_time, time);
        assert_eq!(
            spelled(rows),
            spelled(library.read_many(None, &then).unwrap())
        );
    }
}

/// Each row's cells that are not null, by their columns.
fn filled_rows(batch: &RecordBatch) -> Vec<BTreeMap<String, String>> {
    let mut rows = vec![BTreeMap::new(); batch.num_rows()];
    for (name, array) in names(batch).into_iter().zip(batch.columns()) {
        for (row, cell) in rows.iter_mut().zip(cells(array)) {
            row.extend(cell.map(|cell| (name.clone(), cell.trim_end_matches(".0").into())));
        }
    }
    rows
}

/// The valid_time, the keys and the value of each row that has one in a column.
fn values_in(batch: &RecordBatch, column: &str) -> Vec<[Option<String>; 4]> {
    let rows = filled_rows(batch).into_iter();
    let rows = rows.filter(|row| row.contains_key(column));
    rows.map(|mut row| ["valid_time", "fuel", "unit", column].map(|name| row.remove(name)))
        .collect()
}

fn check_triangle(library: &Library, symbol: &str, options: &ReadOptions) {
    let Ok(history) = library.history(symbol, &options.clone().columns(["x"])) else {
        return;
    };
    let triangle = library
        .triangle(symbol, &options.clone().columns(["x"]))
        .unwrap();
    let columns = names(&triangle).into_iter();
    let columns =
        BTreeMap::from_iter(columns.filter_map(|it| Some((it.parse::<Time>().ok()?, it))));
    assert_eq!(columns.is_empty(), history.num_rows() == 0);
    for time in (-1..=options.as_of.unwrap().nanos()).map(Time::from_nanos) {
        let read = library
            .read_as_of(symbol, &options.clone().as_of(time))
            .unwrap();
        let column = columns.range(..=time).next_back();
        let found = column.map_or(Vec::new(), |(_, name)| values_in(&triangle, name));
        assert_eq!(found, values_in(&read, "x"), "as of {time}");
    }
}

fn check_history_of_many(library: &Library, options: &ReadOptions) {
    let mut expected = Vec::new();
    for symbol in library.symbols().unwrap() {
        let mut rows = filled_rows(&library.history(&symbol, options).unwrap());
        for row in &mut rows {
            row.insert("symbol".into(), symbol.clone());
        }
        expected.extend(rows);
    }
    assert_eq!(
        filled_rows(&library.history_many(None, options).unwrap()),
        expected
    );
}

proptest! {
    #![proptest_config(seeded(50))]

    #[test]
    fn they_agree_with_a_read_at_each_as_of(seed: u64, kind in 0..WITH_LIBRARIES) {
        let dir = scratch();
        let mut random = Rng::with_seed(seed);
        let AnyStore { store, .. } = AnyStore::new(dir.path(), kind, &mut random);
        for library in store.libraries().unwrap() {
            let mut options = as_of(random.i64(0..2 * LAST_AS_OF)).exclude_reconstructed(random.bool());
            if !library.keys().is_empty() && random.bool() {
                options = options.where_keys(Where::new().any_of("unit", [2]));
            }
            check_replay(&library, &options.clone().provenance(random.bool()), &mut random);
            check_history_of_many(&library, &options.clone().stated(random.bool()));
            for symbol in library.symbols().unwrap() {
                if library.mode() != Mode::Events {
                    check_triangle(&library, &symbol, &options);
                }
            }
        }
    }
}
