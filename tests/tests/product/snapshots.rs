//! A snapshot shows nothing that came after its commit or its as_of, and neither does an extract of it.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use fastrand::Rng;
use proptest::prelude::*;
use vintagedb::internals::{self, Asked, store_behind};
use vintagedb::{
    Ahead, Attributes, Axes, Batches, CompactOptions, Dataset, ErrorKind, ExtractOptions, Grouping,
    JoinOptions, Library, LoadOptions, Match, MetadataOptions, Method, Mode, Panel, PanelOptions,
    PanelReadOptions, ReadOptions, Result, Snapshot, SnapshotOptions, Store, SymbolOptions, Table,
    TableOptions, Time,
};
use vintagedb_tests::any_store::{AnyStore, KINDS, LAST_AS_OF};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::*;
use vintagedb_tests::seeded;
use vintagedb_tests::series_model::SYMBOLS;

const FUTURE: i64 = 1000;

fn known_by(store: &Store, limit: i64) -> Snapshot {
    let options = SnapshotOptions::new().as_of(Time::from_nanos(limit));
    store.at(&options).unwrap()
}

/// A batch as text, with its types.
fn spelled(batch: RecordBatch) -> String {
    let columns = batch.columns().iter().map(|it| (it.data_type(), cells(it)));
    format!(
        "{:?}",
        Vec::from_iter(names(&batch).into_iter().zip(columns))
    )
}

fn all_batches(batches: Result<Batches>) -> Result<RecordBatch> {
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
        all.rows("curve", then.read_curve("all", &as_of(FUTURE)));
        all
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
        self.note("metadata", library.metadata(Some(symbol), options));
        for since in [1, FUTURE - 1] {
            self.rows(
                "diff",
                library.diff(symbol, Time::from_nanos(since), options),
            );
        }
        let texts = |text| Arc::new(StringArray::from(vec![text; 3])) as ArrayRef;
        let mut columns = vec![
            ("symbol", texts(symbol)),
            ("as_of", instants([2, 7, FUTURE])),
        ];
        if !library.keys().is_empty() {
            columns.extend([
                ("fuel", texts("gas")),
                (
                    "unit",
                    Arc::new(arrow_array::Int64Array::from(vec![1; 3])) as ArrayRef,
                ),
            ]);
        }
        let join = JoinOptions::new()
            .matching(Match::Backward)
            .read(options.clone());
        self.rows(
            "asof_join",
            library.asof_join(&frame([9; 3], columns), &join),
        );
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

/// What an extract keeps: all but the numbers of commits and versions.
fn contents(then: &Snapshot) -> Vec<String> {
    let rows = |mut batch: RecordBatch| {
        batch.remove_column(batch.schema().index_of("version").unwrap());
        let rows = (0..batch.num_rows()).map(|row| {
            let cells = batch
                .columns()
                .iter()
                .map(|it| cells(&it.slice(row, 1)).remove(0));
            let named = names(&batch).into_iter().zip(cells);
            std::collections::BTreeMap::from_iter(named)
        });
        Vec::from_iter(rows.map(|row| format!("{row:?}")))
    };
    let all = ReadOptions::new().provenance(true);
    let mut contents = Vec::new();
    for library in then.libraries().unwrap() {
        for symbol in library.symbols().unwrap() {
            let history = library.history(&symbol, &all).unwrap();
            let mut as_ofs = nanos(&library.vintages(&symbol, &all).unwrap()["as_of"]);
            as_ofs.dedup();
            contents.push(format!("{as_ofs:?}"));
            // Keys get their types from the first row.
            if history.num_rows() == 0 && !library.keys().is_empty() {
                continue;
            }
            contents.push(format!("{:?}", names(&history)));
            contents.push(format!("{} {} {symbol}", library.name(), library.mode()));
            contents.extend(rows(history));
            contents.extend(rows(library.read_as_of(&symbol, &all).unwrap()));
            contents.push(format!("{:?}", library.metadata(Some(&symbol), &all)));
        }
    }
    for table in then.tables().unwrap() {
        contents.push(format!(
            "{} {:?} {:?}",
            table.name(),
            table.key(),
            table.metadata(&all)
        ));
        contents.push(spelled(table.read(&ReadOptions::new()).unwrap()));
        contents.extend(rows(
            table.vintages(&all).unwrap().project(&[0, 1]).unwrap(),
        ));
    }
    for panel in then.panels().unwrap() {
        contents.push(format!(
            "{:?}",
            panel
                .read(&PanelReadOptions::new())
                .unwrap()
                .to_long()
                .map(spelled)
        ));
    }
    contents
}

fn assert_same_contents(extract: &Snapshot, source: &Snapshot) {
    let [own, expected] = [extract, source].map(contents);
    let same = own
        .iter()
        .zip(&expected)
        .take_while(|(it, other)| it == other)
        .count();
    let context = &expected[same.saturating_sub(2)..same];
    assert_eq!(
        own.get(same),
        expected.get(same),
        "in {extract:?}, after {context:?}"
    );
}

proptest! {
    #![proptest_config(seeded(48))]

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

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn an_extract_reads_as_its_snapshot_at_every_as_of(seed: u64, kind in 0..KINDS, limit in 0..LAST_AS_OF) {
        let dir = scratch();
        let mut random = Rng::with_seed(seed);
        let AnyStore { store, .. } = AnyStore::new(&dir.path().join("all"), kind, &mut random);
        let last = store.last_commit().unwrap();
        prop_assume!(last > 0);
        let commit = SnapshotOptions::new().at_commit(random.u64(last.div_ceil(2)..=last));
        let at = |store: &Store, options: &SnapshotOptions, limit| {
            store.at(&options.clone().as_of(Time::from_nanos(limit))).unwrap()
        };
        let then = at(&store, &commit, limit);
        then.extract(dir.path().join("part"), &ExtractOptions::new()).unwrap();
        let part = Store::open(dir.path().join("part")).unwrap();
        part.verify().unwrap();
        let newest = SnapshotOptions::new();
        assert_same_contents(&part.at(&newest).unwrap(), &then);
        for earlier in 0..limit {
            assert_same_contents(&at(&part, &newest, earlier), &at(&store, &commit, earlier));
        }
    }

    #[test]
    fn batches_have_the_rows_of_the_whole_read(seed: u64, kind in 0..KINDS) {
        let dir = scratch();
        let mut random = Rng::with_seed(seed);
        let AnyStore { store, .. } = AnyStore::new(dir.path(), kind, &mut random);
        let limit = random.i64(0..2 * LAST_AS_OF);
        let options = as_of(limit).provenance(random.bool()).exclude_reconstructed(random.bool());
        let same = |batches: Result<Batches>, whole: Result<RecordBatch>| {
            assert_eq!(all_batches(batches).map(spelled).ok(), whole.map(spelled).ok());
        };
        for library in store.libraries().unwrap() {
            let ranged = options.clone().start(Time::from_nanos(2)).end(Time::from_nanos(random.i64(2..20)));
            for options in [options.clone(), options.clone().ahead(Duration::from_nanos(1)), ranged] {
                same(library.batches(None, &options), library.read_many(None, &options));
                check_partitions(&library, &options, random.usize(1..12));
                for symbol in library.symbols().unwrap() {
                    let scan = |asked| internals::scan_one(&library, &symbol, asked, &options)?.batches();
                    same(scan(Asked::History), library.history(&symbol, &options));
                    same(scan(Asked::FirstRelease), library.first_release(&symbol, &options));
                }
            }
        }
        for table in store.tables().unwrap() {
            same(table.batches(&options), table.read(&options));
            same(internals::scan_table(&table, Asked::History, &options).unwrap().batches(), table.history(&options));
        }
        for panel in store.panels().unwrap() {
            let options = PanelReadOptions::new().as_of(Time::from_nanos(limit));
            same(panel.batches(&options), panel.read(&options).unwrap().to_long());
        }
    }
}

fn check_partitions(library: &Library, options: &ReadOptions, rows: usize) {
    let Ok(scan) = internals::scan(library, None, Asked::Known, options) else {
        return;
    };
    let read = |partition| {
        let narrowing = internals::Narrowing {
            partition: Some(partition),
            ..Default::default()
        };
        all_batches(scan.narrowed(&narrowing)).unwrap()
    };
    let parts = Vec::from_iter(scan.partitions(rows).unwrap().into_iter().map(read));
    let joined = arrow_select::concat::concat_batches(scan.schema(), &parts).unwrap();
    assert_eq!(
        spelled(joined),
        spelled(library.read_many(None, options).unwrap())
    );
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

#[test]
fn an_extract_does_not_pass_off_discarded_cells_as_fills() {
    let (_dir, store, panel) = crate::panel::new_panel();
    let at = |as_of| PanelOptions::new().as_of(Time::from_nanos(as_of));
    panel
        .write(&crate::panel::days([1], &["a"], &[1.0]), &at(1))
        .unwrap();
    panel
        .revise(&crate::panel::days([1], &["a"], &[2.0]), &at(2))
        .unwrap();
    let other = scratch();
    let (flat, part) = (other.path().join("flat"), other.path().join("part"));
    store
        .compact(&flat, &CompactOptions::new().discard_replaced_cells(true))
        .unwrap();
    let flat = Store::open(flat).unwrap();
    let refused = known_by(&flat, 1).extract(&part, &ExtractOptions::new());
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::NotFound);
    known_by(&flat, 2)
        .extract(&part, &ExtractOptions::new())
        .unwrap();
    let part = Store::open(part).unwrap().panel("p");
    let read = |as_of| part.read(&PanelReadOptions::new().as_of(Time::from_nanos(as_of)));
    assert_eq!(
        read(2).unwrap(),
        panel.read(&PanelReadOptions::new()).unwrap()
    );
    assert_eq!(read(1).unwrap_err().kind(), ErrorKind::NotFound);
}
