//! A snapshot shows nothing that came after its commit or its as_of.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use fastrand::Rng;
use proptest::prelude::*;
use vintagedb::internals::{self, store_behind};
use vintagedb::{
    Aggregate, Ahead, Attributes, Axes, Batches, Dataset, ErrorKind, Feature, FeatureOptions,
    Grouping, JoinOptions, Library, LoadOptions, Match, MetadataOptions, Method, Mode, OnMissing,
    Panel, PanelOptions, PanelReadOptions, ReadOptions, ReleaseOptions, ReplayOptions, Result,
    Snapshot, SnapshotOptions, Store, SymbolOptions, Table, TableOptions, Time,
};
use vintagedb_tests::any_store::{AnyStore, KINDS, LAST_AS_OF};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::*;
use vintagedb_tests::seeded;
use vintagedb_tests::series_model::SYMBOLS;

const FUTURE: i64 = 1000;

pub fn known_by(store: &Store, limit: i64) -> Snapshot {
    let options = SnapshotOptions::new().as_of(Time::from_nanos(limit));
    store.at(&options).unwrap()
}

/// A batch as text, with its types.
pub fn spelled(batch: RecordBatch) -> String {
    let columns = batch.columns().iter().map(|it| (it.data_type(), cells(it)));
    format!(
        "{:?}",
        Vec::from_iter(names(&batch).into_iter().zip(columns))
    )
}

pub fn all_batches(batches: Result<Batches>) -> Result<RecordBatch> {
    let batches = batches?;
    let schema = batches.schema();
    let all = batches.collect::<Result<Vec<_>>>()?;
    Ok(arrow_select::concat::concat_batches(&schema, &all).unwrap())
}

/// Each answer as text, and so is each refusal: its words could give away a later name.
#[derive(Default)]
struct Answers(Vec<(String, Result<String>)>);

impl Answers {
    fn note(&mut self, label: &str, answer: Result<impl std::fmt::Debug>) {
        self.0
            .push((label.into(), answer.map(|it| format!("{it:?}"))));
    }

    fn rows(&mut self, label: &str, rows: Result<RecordBatch>) {
        self.0.push((label.into(), rows.map(spelled)));
    }

    /// Every read of a snapshot, about names that it has and names that come later.
    fn of(then: &Snapshot) -> Self {
        let mut all = Self::default();
        let libraries = then.libraries().unwrap();
        all.note(
            "libraries",
            Ok(Vec::from_iter(libraries.iter().map(Library::name))),
        );
        all.note(
            "tables",
            then.tables()
                .map(|it| Vec::from_iter(it.iter().map(|it| it.name().to_owned()))),
        );
        all.note(
            "panels",
            then.panels()
                .map(|it| Vec::from_iter(it.iter().map(|it| it.name().to_owned()))),
        );
        let series = SYMBOLS.map(|(library, ..)| library);
        let series = std::collections::BTreeSet::from_iter(series);
        for name in series.into_iter().chain(["first", "second", "later"]) {
            match then.library(name) {
                Ok(library) => all.ask_library(&library),
                Err(error) => all.rows(name, Err(error)),
            }
        }
        for name in ["first", "second", "later table"] {
            all.ask_table(&then.table(name));
        }
        for name in ["p", "later panel"] {
            all.ask_panel(&then.panel(name));
        }
        for source in [
            "merge",
            "first",
            "second",
            "p",
            "later",
            "later table",
            "later panel",
        ] {
            all.ask_features(then, source);
        }
        all.rows("curve", then.read_curve("all", &as_of(FUTURE)));
        all
    }

    fn ask_features(&mut self, then: &Snapshot, source: &str) {
        let requests = ["a", "b", "z", "gas", "new"].map(|symbol| requests(symbol, true));
        let requests = arrow_select::concat::concat_batches(requests[0].schema_ref(), &requests);
        let mut requests = requests.unwrap();
        if then.tables().unwrap().iter().any(|it| it.name() == source) {
            // There the symbol stands for the fuel.
            requests.remove_column(3);
        }
        for column in ["x", "float", "late"] {
            let newest = Feature::new(source, column);
            for feature in [newest.clone().last(2).agg(Aggregate::Count), newest] {
                let matrix = then.features(&requests, &[("f", feature)], &FeatureOptions::new());
                self.rows("features", matrix);
            }
        }
    }

    fn ask_library(&mut self, library: &Library) {
        let far = Time::from_nanos(FUTURE);
        self.note(
            "symbols",
            library.find_symbols(&SymbolOptions::new().as_of(far)),
        );
        self.note("count", internals::symbol_count(library));
        self.note("metadata", library.metadata(None, &as_of(FUTURE)));
        self.rows("describe", library.describe());
        for options in [
            ReadOptions::new().provenance(true),
            as_of(FUTURE).exclude_reconstructed(true),
            as_of(FUTURE).columns(["late"]),
            as_of(-1),
        ] {
            self.rows("read_many", library.read_many(None, &options));
            self.rows("batches", all_batches(library.batches(None, &options)));
            self.rows("history_many", library.history_many(None, &options));
            let of_x = options.clone().columns(["x"]);
            self.rows("revision_summary", library.revision_summary(None, &of_x));
            let times = [1, FUTURE].map(Time::from_nanos);
            let replay = library.replay(&times, None, &ReplayOptions::new().read(options.clone()));
            let steps = replay.and_then(|steps| steps.map(|it| Ok(spelled(it?.1))).collect());
            self.note("replay", steps as Result<Vec<_>>);
            for symbol in ["a", "b", "z"] {
                self.ask_symbol(library, symbol, &options);
            }
        }
    }

    fn ask_symbol(&mut self, library: &Library, symbol: &str, options: &ReadOptions) {
        let ahead = Ahead::from(Duration::from_nanos(1));
        self.rows("read_as_of", library.read_as_of(symbol, options));
        self.rows("read_ahead", library.read_ahead(symbol, &ahead, options));
        self.rows("vintages", library.vintages(symbol, options));
        self.rows("history", library.history(symbol, options));
        self.rows("first_release", library.first_release(symbol, options));
        self.rows(
            "stated",
            library.history(symbol, &options.clone().stated(true)),
        );
        self.rows("triangle", library.triangle(symbol, options));
        self.rows(
            "triangle of x",
            library.triangle(symbol, &options.clone().columns(["x"])),
        );
        let release = ReleaseOptions::new().read(options.clone());
        self.rows("release", library.release(symbol, &release));
        self.note("metadata", library.metadata(Some(symbol), options));
        for since in [1, FUTURE - 1] {
            self.rows(
                "diff",
                library.diff(symbol, Time::from_nanos(since), options),
            );
        }
        let join = JoinOptions::new()
            .matching(Match::Backward)
            .read(options.clone());
        let requests = requests(symbol, !library.keys().is_empty());
        self.rows("asof_join", library.asof_join(&requests, &join));
        let lenient = join.missing(OnMissing::Null);
        self.rows("missing", library.asof_join(&requests, &lenient));
    }

    fn ask_table(&mut self, table: &Table) {
        let options = as_of(FUTURE);
        self.note("key", table.key());
        self.note("metadata", table.metadata(&options));
        self.rows("describe", table.describe());
        self.rows("read", table.read(&options));
        self.rows(
            "late column",
            table.read(&options.clone().columns(["late"])),
        );
        self.rows("batches", all_batches(table.batches(&options)));
        self.rows("history", table.history(&options));
        self.rows("vintages", table.vintages(&options));
        self.rows("diff", table.diff(Time::from_nanos(1), &options));
    }

    fn ask_panel(&mut self, panel: &Panel) {
        let options = PanelReadOptions::new().as_of(Time::from_nanos(FUTURE));
        self.note("exists", panel.exists());
        self.note("info", panel.info(&options));
        self.note("read", panel.read(&options));
        self.note("late symbol", panel.read(&options.clone().symbols(["z"])));
        self.rows("head", panel.head(5, &options));
        self.rows("batches", all_batches(panel.batches(&options)));
        let counted = options.variables(["x"]);
        let by_day = Grouping::Period("day".into());
        self.note(
            "resample",
            panel.resample(&by_day, &[("x", Method::Count)], &counted),
        );
    }

    fn assert_same(&self, other: &Self, of_error: impl Fn(&vintagedb::Error) -> String) {
        assert_eq!(self.0.len(), other.0.len());
        for ((label, one), (_, other)) in self.0.iter().zip(&other.0) {
            assert_eq!(
                one.as_ref().map_err(&of_error),
                other.as_ref().map_err(&of_error),
                "{label}"
            );
        }
    }
}

/// Three for one symbol, of which the last is from the future.
fn requests(symbol: &str, has_keys: bool) -> RecordBatch {
    let texts = |text| Arc::new(StringArray::from(vec![text; 3])) as ArrayRef;
    let mut columns = vec![
        ("symbol", texts(symbol)),
        ("as_of", instants([2, 7, FUTURE])),
    ];
    if has_keys {
        let units = Arc::new(arrow_array::Int64Array::from(vec![2; 3]));
        columns.extend([("fuel", texts("gas")), ("unit", units as ArrayRef)]);
    }
    frame([9; 3], columns)
}

fn halves(rows: usize) -> ArrayRef {
    Arc::new(Float64Array::from(vec![0.5; rows]))
}

/// Adds a library, a table and a panel, and to each that there is a symbol, a column, a row and
/// metadata, all known from one as_of.
fn write_later(store: &Store, later: i64) {
    let at = Time::from_nanos(later);
    let values = Attributes::from_iter([("note".into(), later.into())]);
    let dated = MetadataOptions::new().as_of(at);
    store.create_library("later", Mode::Merge).unwrap();
    let keys: [(&str, ArrayRef); 2] = [
        ("fuel", Arc::new(StringArray::from(vec!["new"]))),
        ("unit", Arc::new(arrow_array::Int64Array::from(vec![1]))),
    ];
    let columns = |has_keys: bool| {
        let keys = keys.iter().filter(move |_| has_keys).cloned();
        keys.chain([("late", halves(1))])
    };
    for library in store.libraries().unwrap() {
        let rows = frame([3], columns(!library.keys().is_empty()));
        for symbol in ["a", "b", "z"] {
            let options = LoadOptions::new()
                .symbol(symbol)
                .vintage(known_at(later).force(true));
            library.load(&rows, &options).unwrap();
            library.set_metadata(Some(symbol), &values, &dated).unwrap();
        }
        library.set_metadata(None, &values, &dated).unwrap();
    }
    for table in store
        .tables()
        .unwrap()
        .into_iter()
        .chain([store.table("later table")])
    {
        let has_keys = table.key().is_ok_and(|key| !key.is_empty());
        let rows = RecordBatch::try_from_iter(columns(has_keys)).unwrap();
        table
            .write(
                &rows,
                &TableOptions::new().vintage(known_at(later).force(true)),
            )
            .unwrap();
        table.set_metadata(&values, &dated).unwrap();
    }
    let symbols: ArrayRef = Arc::new(StringArray::from(vec!["z"]));
    let window = Dataset::new(instants([3]), symbols).with("late", Axes::Both, halves(1));
    for name in ["p", "later panel"] {
        let last = store
            .panel(name)
            .info(&PanelReadOptions::new())
            .map(|it| it.as_of);
        let options = PanelOptions::new().as_of(last.map_or(at, |last| last.max(at)));
        store.panel(name).write(&window, &options).unwrap();
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn nothing_after_its_as_of_changes_any_answer_or_refusal(seed: u64, kind in 0..KINDS, limit in 0..LAST_AS_OF) {
        let dir = scratch();
        let AnyStore { store, .. } = AnyStore::new(dir.path(), kind, &mut Rng::with_seed(seed));
        let rules = "rules = [{ prefix = 'X.', library = 'first' }]\ncurves.all = ['X.z', 'X.a']";
        store.load_symbology(rules).unwrap();
        let before = Answers::of(&known_by(&store, limit));
        write_later(&store, limit + 1);
        before.assert_same(&Answers::of(&known_by(&store, limit)), ToString::to_string);
        let after = known_by(&store, limit + 1).library("later").unwrap();
        prop_assert_eq!(after.symbols().unwrap(), ["a", "b", "z"]);
    }

    #[test]
    fn it_answers_the_same_while_a_writer_commits_reverts_and_drops(seed: u64, kind in 0..KINDS) {
        let dir = scratch();
        let mut random = Rng::with_seed(seed);
        let mut any = AnyStore::new(dir.path(), kind, &mut random);
        let store = any.store.clone();
        let then = store.at(&SnapshotOptions::new()).unwrap();
        let before = Answers::of(&then);
        let check = || before.assert_same(&Answers::of(&then), |error| format!("{:?}", error.kind()));
        std::thread::scope(|scope| {
            scope.spawn(check);
            (0..6).for_each(|_| any.change(&mut random));
            for commit in (1..=store.last_commit().unwrap()).rev().take(8) {
                // Not every commit has something to revert.
                let _ = store.revert(commit);
            }
            for held in store.libraries().unwrap() {
                store.drop_library(held.name()).unwrap();
            }
            for held in store.tables().unwrap() {
                store.drop_table(held.name()).unwrap();
            }
            for held in store.panels().unwrap() {
                store.drop_panel(held.name()).unwrap();
            }
        });
        check();
    }
}

#[test]
fn it_takes_no_write_and_no_later_commit() {
    let (_dir, store, library) = crate::series::library(Mode::Merge);
    library
        .commit_vintage("a", &values(&[(1, 1.0)]), &known_at(1))
        .unwrap();
    store.pin("early", None).unwrap();
    let then = store
        .at(&SnapshotOptions::new().at_commit("early"))
        .unwrap();
    library
        .commit_vintage("a", &values(&[(1, 2.0)]), &known_at(2))
        .unwrap();
    store.pin("late", None).unwrap();

    let old = then.library("l").unwrap();
    let read = |at: vintagedb::At| old.read_as_of("a", &ReadOptions::new().at_commit(at));
    assert_eq!(pairs(&read("early".into()).unwrap()), [(1, 1.0)]);
    let refusals = [
        read("late".into()).unwrap_err(),
        read(4.into()).unwrap_err(),
        read(99.into()).unwrap_err(),
        old.commit_vintage("a", &values(&[(1, 3.0)]), &known_at(3))
            .unwrap_err(),
        old.rename("a", "b").unwrap_err(),
        old.pivot("p", None, &ReadOptions::new(), &PanelOptions::new())
            .unwrap_err(),
        store_behind(&then).revert(2).unwrap_err(),
    ];
    for refusal in refusals {
        assert!(refusal.message().contains("snapshot"), "{refusal}");
    }
    assert_eq!(store.last_commit().unwrap(), 5);
}

#[test]
fn stored_by_finds_the_last_commit_made_by_then() {
    let (_dir, store, library) = crate::series::library(Mode::Merge);
    for as_of in 1..6 {
        library
            .commit_vintage("a", &values(&[(as_of, 1.0)]), &known_at(as_of))
            .unwrap();
    }
    let by = |nanos| store.at(&SnapshotOptions::new().stored_by(Time::from_nanos(nanos)));
    let times = nanos(&store.commits(None).unwrap()["committed_at"]);
    for (time, commit) in times.iter().zip(1..) {
        assert_eq!(by(*time).unwrap().commit(), commit);
        assert_eq!(by(time - 1).map_or(0, |it| it.commit()), commit - 1);
    }
    assert_eq!(by(times[0] - 1).unwrap_err().kind(), ErrorKind::NotFound);
}
