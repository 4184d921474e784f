//! The backtest's questions: no leak, clock changes, routing and curves.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use fastrand::Rng;
use proptest::prelude::*;
use vintagedb::{Ahead, JoinOptions, Library, LoadOptions, Mode, ReadOptions, Store, Time, VintageOptions};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::*;
use vintagedb_tests::series_model::{AS_OFS, Model, SYMBOLS, TIMES};
use vintagedb_tests::{seeded, tiny};

use crate::command::filled;

/// Each row's cells that are not null, by name. A column's type follows the commit, so whole floats count as integers.
fn content(batch: vintagedb::Result<RecordBatch>) -> Vec<Vec<(String, String)>> {
    let batch = batch.unwrap();
    let columns: Vec<_> = names(&batch).into_iter().zip(batch.columns().iter().map(cells)).collect();
    let row = |row: usize| {
        columns
            .iter()
            .filter_map(move |(name, cells)| Some((name.clone(), cells[row].as_ref()?.trim_end_matches(".0").into())))
    };
    (0..batch.num_rows()).map(|at| row(at).collect()).collect()
}

/// Every kind of read that may see no further than `limit`.
fn all_reads(store: &Store, library: &Library, limit: i64) -> Vec<Vec<Vec<(String, String)>>> {
    let requests = (0..=limit).flat_map(|as_of| (0..TIMES).map(move |time| (as_of, time)));
    let requests = frame(
        requests.clone().map(|request| request.1),
        [
            ("as_of", instants(requests.clone().map(|request| request.0))),
            ("symbol", Arc::new(StringArray::from(vec!["a"; requests.count()])) as ArrayRef),
        ],
    );
    let ahead = Ahead::from(Duration::from_nanos(3));
    let reads = [false, true].into_iter().flat_map(|witnessed_only| {
        let open = ReadOptions::new().provenance(true).exclude_reconstructed(witnessed_only);
        let options = open.clone().as_of(Time::from_nanos(limit));
        [
            library.read_as_of("a", &options),
            library.read_many(None, &options),
            library.vintages("a", &options),
            library.history("a", &options),
            library.first_release("a", &options),
            library.diff("a", Time::from_nanos(limit / 2), &options),
            library.read_ahead("a", &ahead, &open.clone().end(Time::from_nanos(limit + 3))),
            library.asof_join(&requests, &JoinOptions::new().read(open.clone())),
            library.asof_join(&requests, &JoinOptions::new().matching(vintagedb::Match::Backward).read(open)),
            store.read_curve(library.name(), &options),
        ]
    });
    reads.map(content).collect()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn nothing_after_a_time_changes_what_was_known_at_it(seed: u64, favourite in prop::sample::select(vec![0, 2, 3]), limit in 0..AS_OFS - 1) {
        let (dir, mut random) = (scratch(), Rng::with_seed(seed));
        let store = tiny().open(dir.path()).unwrap();
        let (mut model, name) = (Model::create(&store).unwrap(), SYMBOLS[favourite].0);
        store.load_symbology(&format!("rules = [{{ prefix = 'X.', library = '{name}' }}]\ncurves.{name} = ['X.b', 'X.a']")).unwrap();
        let library = store.library(name).unwrap();
        while store.last_commit().unwrap() < 10 || library.symbols().unwrap().is_empty() {
            model.write_or_revert(&store, &mut random, favourite);
        }
        let (known, start) = (all_reads(&store, &library, limit), store.last_commit().unwrap());
        for _ in 0..8 {
            let later = known_at(random.i64(limit + 1..AS_OFS)).force(true).reconstructed(random.bool());
            let (times, symbol) = (random.i64(0..TIMES)..TIMES, ["a", "a", "b"][random.usize(0..3)]);
            let fractions = values(&times.clone().map(|time| (time, random.f64())).collect::<Vec<_>>())["value"].clone();
            match random.u8(0..5) {
                0 if library.mode() == Mode::Merge => drop(library.retract("a", &times.map(Time::from_nanos).collect::<Vec<_>>(), &later).unwrap()),
                1 if store.last_commit().unwrap() > start => drop(store.revert(store.last_commit().unwrap())),
                _ => {
                    let rows = frame(times, [(["x", "n", "new"][random.usize(0..3)], fractions)]);
                    library.load(&rows, &LoadOptions::new().symbol(symbol).vintage(later)).unwrap();
                }
            }
            prop_assert_eq!(&all_reads(&store, &library, limit), &known);
        }

        let copy = store.create_library("copy", Mode::Merge).unwrap();
        let history = library.history("a", &ReadOptions::new()).unwrap();
        copy.load(&history, &LoadOptions::new().symbol("a")).unwrap();
        for time in (0..AS_OFS).filter(|_| history.num_rows() > 0) {
            let sorted = |library: &Library| content(library.read_as_of("a", &as_of(time))).into_iter().map(std::collections::BTreeMap::from_iter).collect::<Vec<_>>();
            prop_assert_eq!(sorted(&copy), sorted(&library));
        }
    }
}

#[test]
fn a_clock_time_on_the_day_before_follows_both_clock_changes() {
    const HOUR: i64 = 3_600_000_000_000;
    let (_dir, _, library) = crate::series::library(Mode::Merge);
    // Every half hour a vintage restates five days, each row with that vintage's own as_of in hours from the start.
    let cutoffs = |start: &str, ahead: &str| {
        let start = time(start).nanos();
        let rows = |value: f64| values(&(0..120).map(|hour| (start + hour * HOUR, value)).collect::<Vec<_>>());
        for step in 0..240 {
            library
                .commit_vintage(
                    &start.to_string(),
                    &rows(step as f64 / 2.0),
                    &VintageOptions::new().as_of(Time::from_nanos(start + step * HOUR / 2)),
                )
                .unwrap();
        }
        let read =
            pairs(&library.read_ahead(&start.to_string(), &ahead.parse().unwrap(), &ReadOptions::new()).unwrap());
        read.chunk_by(|row, next| row.1 == next.1).map(|day| (day.len(), day[0].1)).take(3).collect::<Vec<_>>()
    };
    // Each start is 00:00 in Berlin, two days before the change. The pairs are a day's hours and its cutoff.
    let (spring, autumn) = ("2024-03-28T23:00Z", "2024-10-24T22:00Z");
    assert_eq!(cutoffs(spring, "12:00 Europe/Berlin the day before"), [(24, 12.0), (23, 36.0), (24, 59.0)]);
    assert_eq!(cutoffs(autumn, "12:00 Europe/Berlin the day before"), [(24, 12.0), (25, 36.0), (24, 61.0)]);
    assert_eq!(cutoffs(spring, "02:30 Europe/Berlin")[2], (24, 49.5));
    assert_eq!(cutoffs(autumn, "02:30 Europe/Berlin")[2], (24, 50.5));
    assert_eq!(cutoffs(autumn, "24 hours ahead"), [(1, 0.0), (1, 1.0), (1, 2.0)]);
    assert!(["-1h", "noon", "12:00 Mars/Base", "1 month"].iter().all(|text| text.parse::<Ahead>().is_err()));
}

#[test]
fn the_commands_answer_the_same_questions() {
    let shell = filled();
    let column =
        |line: &str, name: &str| shell.json(line).iter().map(|row| row[name].to_string()).collect::<Vec<_>>().join(" ");
    assert_eq!(column("history s.vdb macro a", "value"), "1.5 1.25 null");
    assert_eq!(column("read s.vdb macro a --first-release", "value"), "1.5 null");
    assert_eq!(column("diff s.vdb macro a --since 2024-03-01", "change"), "\"revised\" \"added\"");
    shell.file("q.csv", "Symbol,As_Of,note\nb,2024-03-01,x\na,2024-02-01,y\na,2024-03-01,z\n");
    assert_eq!(column("join s.vdb macro q.csv", "value"), "7.0 null 1.5");
    assert_eq!(column("join s.vdb macro q.csv --tolerance 30d", "value"), "null null null");
    shell.file("q.csv", "symbol,as_of\na,2024-03-01\n,2024-03-01\n").refused(
        "join s.vdb macro q.csv",
        2,
        &["q.csv, line 3"],
    );
}

#[test]
fn an_instrument_id_stands_for_a_library_and_a_symbol() {
    let shell = filled();
    let toml = "curves.all = ['M.B', 'M.LATE', 'M.A', 'M.X.new', 'M.NEVER']\nrules = [{ prefix = 'M.', library = 'macro', lowercase = true }, \
                { prefix = 'M.X.', library = 'other' }]\n[instruments]\n'M.A' = { library = 'macro', symbol = 'b' }\n'M.B' = { library = 'macro', symbol = 'a' }\n";
    shell.file("s.toml", toml).ok("symbology s.vdb s.toml");
    assert_eq!(
        (shell.ok("symbology s.vdb"), shell.ok("read s.vdb M.A")),
        (toml.into(), shell.ok("read s.vdb macro b"))
    );
    shell.file("x.csv", "valid_time,value\n2024-01-01,3\n").ok("import s.vdb M.LATE x.csv --as-of 2024-06-01T10:00Z");
    shell.ok("import s.vdb M.X.new x.csv --as-of 2024-01-02T10:00Z");
    let symbols = |line: &str| {
        shell.json(line).iter().map(|row| row["symbol"].as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        (symbols("curve s.vdb all"), symbols("curve s.vdb all --as-of 2024-03-01")),
        ("a a late b new".into(), "a b new".into())
    );
    assert_eq!((symbols("ls s.vdb other"), shell.json("vintages s.vdb M.B").len()), ("new".into(), 2));
    assert!(shell.ok("retract s.vdb M.LATE 2024-01-01").contains("1 row retracted"));
    shell.refused("curve s.vdb none", 3, &["\"all\""]);
    shell.file("s.toml", "\n[[rules]]\nprefx = 'A'\n").refused(
        "symbology s.vdb s.toml",
        2,
        &["s.toml", "line 3", "prefx"],
    );
    shell.file("s.toml", "curves.x = ['A']\n").refused("symbology s.vdb s.toml", 2, &["\"A\""]);
}
