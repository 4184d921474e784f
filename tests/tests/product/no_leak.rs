//! Nothing that became known after a time changes any read as of that time: not a value, a column
//! or a type.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Float64Array, Int64Array, NullArray, RecordBatch, StringArray};
use arrow_schema::DataType;
use fastrand::Rng;
use proptest::prelude::*;
use vintagedb::{
    Aggregate, Ahead, ErrorKind, Feature, FeatureOptions, JoinOptions, Known, Library, LoadOptions,
    Match, Mode, ReadOptions, ReleaseOptions, ReplayOptions, Result, Store, Time, VintageOptions,
};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::*;
use vintagedb_tests::series_model::{AS_OFS, Model, SYMBOLS, TIMES};
use vintagedb_tests::{seeded, tiny};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const COLUMNS: [&str; 4] = ["x", "n", "s", "new"];

/// One read and its result.
struct Answer {
    label: String,
    /// Whether any of its symbols had a vintage by the limit.
    is_known: bool,
    result: Result<RecordBatch>,
}

/// Reads that may see no further than `limit`.
struct Reader<'a> {
    store: &'a Store,
    library: &'a Library,
    limit: i64,
}

impl Reader<'_> {
    fn requests(&self, symbols: &[&str]) -> RecordBatch {
        let cells = (0..=self.limit).flat_map(|as_of| (0..TIMES).map(move |time| (as_of, time)));
        let names = symbols.iter().cycle().take(cells.clone().count());
        let names: ArrayRef = Arc::new(StringArray::from_iter_values(names.collect::<Vec<_>>()));
        frame(
            cells.clone().map(|cell| cell.1),
            [
                ("as_of", instants(cells.map(|cell| cell.0))),
                ("symbol", names),
            ],
        )
    }

    fn is_known(&self, symbol: &str, options: &ReadOptions) -> bool {
        let rows = ReadOptions::new().exclude_reconstructed(options.exclude_reconstructed);
        let rows = rows.as_of(Time::from_nanos(self.limit));
        let has = |result: Result<RecordBatch>| result.is_ok_and(|batch| batch.num_rows() > 0);
        has(self.library.vintages(symbol, &rows)) || has(self.library.history(symbol, &rows))
    }

    fn last_of_replay(&self, open: &ReadOptions) -> Result<RecordBatch> {
        let times = [self.limit / 2, self.limit].map(Time::from_nanos);
        let options = ReplayOptions::new().read(open.clone());
        let steps = self.library.replay(&times, None, &options)?;
        Ok(steps.collect::<Result<Vec<_>>>()?.remove(1).1)
    }

    /// They are named after their columns, whose types may be widened.
    fn features(&self, open: &ReadOptions) -> Result<RecordBatch> {
        let of = |column| Feature::new(self.library.name(), column);
        let window = of("x").window(Duration::from_nanos(9));
        let features = [
            ("x", of("x").lag(1)),
            ("x_old", of("x").last(2).agg(Aggregate::First)),
            ("count", window.agg(Aggregate::Count)),
        ];
        let options = FeatureOptions::new().exclude_reconstructed(open.exclude_reconstructed);
        (self.store).features(&self.requests(&["a", "b", "c"]), &features, &options)
    }

    /// Every kind of read, with these options and the limit.
    fn ask(&self, open: &ReadOptions) -> Vec<Answer> {
        let Self {
            store,
            library,
            limit,
        } = *self;
        let options = open.clone().as_of(Time::from_nanos(limit));
        let ahead = Ahead::from(Duration::from_nanos(3));
        let until_cutoff = open
            .clone()
            .start(Time::from_nanos(0))
            .end(Time::from_nanos(limit + 3));
        let join = JoinOptions::new().read(open.clone());
        let of_x = options.clone().columns(["x"]);
        let of_one = [
            ("read_as_of", library.read_as_of("a", &options)),
            ("vintages", library.vintages("a", &options)),
            ("history", library.history("a", &options)),
            ("first_release", library.first_release("a", &options)),
            (
                "diff",
                library.diff("a", Time::from_nanos(limit / 2), &options),
            ),
            ("read_ahead", library.read_ahead("a", &ahead, &until_cutoff)),
            (
                "exact join",
                library.asof_join(&self.requests(&["a"]), &join),
            ),
            (
                "stated",
                library.history("a", &options.clone().stated(true)),
            ),
            (
                "release",
                library.release("a", &ReleaseOptions::new().read(options.clone())),
            ),
            ("triangle", library.triangle("a", &of_x)),
        ];
        let of_many = [
            ("history_many", library.history_many(None, &options)),
            ("revision_summary", library.revision_summary(None, &of_x)),
            ("replay", self.last_of_replay(open)),
            ("features", self.features(open)),
            ("read_many", library.read_many(None, &options)),
            (
                "read_many by name",
                library.read_many(Some(&["b", "a"]), &options),
            ),
            (
                "read_many ahead",
                library.read_many(None, &until_cutoff.ahead(ahead)),
            ),
            (
                "backward join",
                library.asof_join(&self.requests(&["a", "b"]), &join.matching(Match::Backward)),
            ),
            ("read_curve", store.read_curve(library.name(), &options)),
        ];
        let answer = |(read, result), is_known| Answer {
            label: format!("{read} with {open:?}"),
            is_known,
            result,
        };
        let is_one_known = self.is_known("a", open);
        let is_any_known = is_one_known || self.is_known("b", open);
        let of_one = of_one.into_iter().map(|read| answer(read, is_one_known));
        of_one
            .chain(of_many.into_iter().map(|read| answer(read, is_any_known)))
            .collect()
    }

    fn ask_all(&self) -> Vec<Answer> {
        let plain = ReadOptions::new();
        let choices = [
            plain.clone().provenance(true),
            plain
                .clone()
                .start(Time::from_nanos(4))
                .end(Time::from_nanos(15)),
            plain.clone().columns(["x"]),
            plain.clone().columns(["s", "n"]).provenance(true),
            plain.columns(["new"]),
        ];
        let both_ways = |options: ReadOptions| {
            [false, true].map(|flag| options.clone().exclude_reconstructed(flag))
        };
        choices
            .into_iter()
            .flat_map(both_ways)
            .flat_map(|options| self.ask(&options))
            .collect()
    }

    /// The type of each column of each symbol, as `describe` spells it.
    fn types(&self) -> BTreeMap<(String, String), String> {
        let described = self.library.describe().unwrap();
        let symbols = described["symbol"].as_string::<i32>().iter().flatten();
        let mut types = BTreeMap::new();
        for (symbol, columns) in
            symbols.zip(described["columns"].as_string::<i32>().iter().flatten())
        {
            let columns = columns
                .split(", ")
                .filter_map(|column| column.split_once(": "));
            types.extend(columns.map(|(name, ty)| ((symbol.into(), name.into()), ty.into())));
        }
        types
    }
}

/// The batch with the integers of these columns as floats, and without a type where they are all null.
fn widened(batch: &RecordBatch, columns: &BTreeSet<String>) -> Vec<(String, ArrayRef)> {
    let widen = |(name, array): (String, &ArrayRef)| {
        let is_widened = columns.contains(name.split('_').next().unwrap());
        let array = match array.data_type() {
            _ if is_widened && array.logical_null_count() == array.len() => {
                Arc::new(NullArray::new(array.len()))
            }
            ty if is_widened && ty.is_integer() => {
                arrow_cast::cast(array, &DataType::Float64).unwrap()
            }
            _ => array.clone(),
        };
        (name, array)
    };
    names(batch)
        .into_iter()
        .zip(batch.columns())
        .map(widen)
        .collect()
}

/// Whole results are equal, but for the two exceptions in concepts.md.
fn assert_same(before: &Answer, after: &Answer, changed_types: &BTreeSet<String>) {
    let label = &before.label;
    match (&before.result, &after.result) {
        (Ok(old), Ok(new)) if before.is_known => {
            assert_eq!(
                widened(new, changed_types),
                widened(old, changed_types),
                "{label}"
            );
        }
        (Ok(old), Ok(new)) => assert_eq!(new.num_rows(), old.num_rows(), "{label}"),
        // A name that is not stored is refused, and the later writes and their reverts bring and
        // take names.
        (old, new) => {
            let errors = [old, new]
                .into_iter()
                .filter_map(|result| result.as_ref().err());
            errors.for_each(|error| {
                assert_eq!(error.kind(), ErrorKind::NotFound, "{label}: {error}")
            });
        }
    }
}

/// A column of integers, fractions or texts.
fn random_column(random: &mut Rng, rows: usize) -> ArrayRef {
    match random.u8(0..3) {
        0 => Arc::new(Int64Array::from_iter_values(
            (0..rows).map(|_| random.i64(0..9)),
        )),
        1 => Arc::new(Float64Array::from_iter_values(
            (0..rows).map(|_| random.f64()),
        )),
        _ => Arc::new(StringArray::from_iter_values(
            (0..rows).map(|_| random.alphabetic().to_string()),
        )),
    }
}

/// Stores something that became known after the limit. Returns whether that made a commit.
fn write_later(library: &Library, limit: i64, random: &mut Rng) -> bool {
    let later = known_at(random.i64(limit + 1..AS_OFS))
        .force(true)
        .reconstructed(random.bool());
    let times = random.i64(0..TIMES)..TIMES;
    if library.mode() == Mode::Merge && random.u8(0..5) == 0 {
        library
            .retract(
                "a",
                &times.map(Time::from_nanos).collect::<Vec<_>>(),
                &later,
            )
            .unwrap();
        return true;
    }
    if library.mode() != Mode::Replace && random.bool() {
        return load_later(library, limit, random);
    }
    let column = (
        COLUMNS[random.usize(..COLUMNS.len())],
        random_column(random, times.clone().count()),
    );
    let options = LoadOptions::new()
        .symbol(NAMES[random.usize(..NAMES.len())])
        .vintage(later);
    let loaded = library.load(&frame(times, [column]), &options);
    // A type that does not fit the symbol's own column is refused.
    loaded
        .inspect_err(|error| assert_eq!(error.kind(), ErrorKind::InvalidInput))
        .is_ok()
}

/// Loads rows that a rule, or an as_of for each, dates after the limit. Returns whether that made a
/// commit that stored any.
fn load_later(library: &Library, limit: i64, random: &mut Rng) -> bool {
    let times = Vec::from_iter((limit + 1..TIMES).filter(|_| random.u8(0..3) > 0));
    let name = COLUMNS[random.usize(..COLUMNS.len())];
    let mut columns = vec![(name, random_column(random, times.len()))];
    let mut options = LoadOptions::new().symbol(NAMES[random.usize(..NAMES.len())]);
    if random.bool() {
        let fetched_at = Time::from_nanos(random.i64(limit + 1..TIMES));
        options = options
            .known("0s after".parse::<Known>().unwrap())
            .backfill(random.bool())
            .vintage(VintageOptions::new().fetched_at(fetched_at));
    } else {
        let as_ofs = times.iter().map(|_| random.i64(limit + 1..TIMES));
        columns.push(("published", instants(as_ofs)));
        options = options.as_of_column("published");
    }
    // A type that does not fit is refused, and so is a revision of what was fetched later.
    library
        .load(&frame(times, columns), &options)
        .inspect_err(|error| assert_eq!(error.kind(), ErrorKind::InvalidInput))
        .is_ok_and(|receipt| receipt.written > 0)
}

/// A store whose symbol `a` has a random history, and whose `b` is known from some time.
fn random_store(path: &std::path::Path, favourite: usize, random: &mut Rng) -> (Store, Library) {
    let store = tiny().open(path).unwrap();
    let mut model = Model::create(&store).unwrap();
    let name = SYMBOLS[favourite].0;
    let symbology = format!(
        "rules = [{{ prefix = 'X.', library = '{name}' }}]\ncurves.{name} = ['X.c', 'X.b', 'X.a']"
    );
    store.load_symbology(&symbology).unwrap();
    let library = store.library(name).unwrap();
    while store.last_commit().unwrap() < 10 || !library.symbols().unwrap().contains(&"a".into()) {
        model.write_or_revert(&store, random, favourite);
    }
    let rows = frame(
        [3],
        [("x", Arc::new(Float64Array::from(vec![0.5])) as ArrayRef)],
    );
    library
        .load(
            &rows,
            &LoadOptions::new()
                .symbol("b")
                .vintage(known_at(random.i64(0..AS_OFS))),
        )
        .unwrap();
    (store, library)
}

/// Each row's cells that are not null, as numbers where they are.
fn content(batch: &RecordBatch) -> Vec<BTreeMap<String, String>> {
    let columns = widened(batch, &["n".into(), "new".into()].into());
    let columns: Vec<_> = columns
        .iter()
        .map(|(name, array)| (name, cells(array)))
        .collect();
    let row = |row: usize| {
        columns
            .iter()
            .filter_map(move |(name, cells)| Some(((*name).clone(), cells[row].clone()?)))
    };
    (0..batch.num_rows()).map(|at| row(at).collect()).collect()
}

proptest! {
    #![proptest_config(seeded(23))]

    #[test]
    fn nothing_after_a_time_changes_what_was_known_at_it(
        seed: u64,
        favourite in prop::sample::select(vec![0, 2, 3]),
        limit in 0..AS_OFS - 1,
    ) {
        let dir = scratch();
        let mut random = Rng::with_seed(seed);
        let (store, library) = random_store(dir.path(), favourite, &mut random);
        let reader = Reader {
            store: &store,
            library: &library,
            limit,
        };
        let mut answers = reader.ask_all();
        let mut may_revert = false;
        for _ in 0..8 {
            let old_types = reader.types();
            if std::mem::take(&mut may_revert) && random.u8(0..4) == 0 {
                store.revert(store.last_commit().unwrap()).unwrap();
            } else {
                may_revert = write_later(&library, limit, &mut random);
            }
            let mut changed = reader.types();
            changed.retain(|column, ty| old_types.get(column).is_some_and(|old| old != ty));
            let changed = changed.into_keys().map(|(_, column)| column).collect();
            let before = std::mem::replace(&mut answers, reader.ask_all());
            before
                .iter()
                .zip(&answers)
                .for_each(|(before, after)| assert_same(before, after, &changed));
        }

        let copy = store.create_library("copy", Mode::Merge).unwrap();
        let history = library.history("a", &ReadOptions::new()).unwrap();
        copy.load(&history, &LoadOptions::new().symbol("a"))
            .unwrap();
        for time in (0..AS_OFS).filter(|_| history.num_rows() > 0) {
            let known =
                |library: &Library| content(&library.read_as_of("a", &as_of(time)).unwrap());
            prop_assert_eq!(known(&copy), known(&library));
        }
    }
}

#[test]
fn a_later_symbol_has_no_say_in_the_type_of_an_earlier_read() {
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["p"]));
    let fractions: ArrayRef = Arc::new(Float64Array::from(vec![0.5]));
    for later in [texts, fractions] {
        let (_dir, _, library) = crate::series::library(Mode::Merge);
        let integers: ArrayRef = Arc::new(Int64Array::from(vec![7]));
        library
            .commit_vintage("A", &frame([0], [("x", integers.clone())]), &known_at(1))
            .unwrap();
        library
            .commit_vintage("B", &frame([0], [("x", later)]), &known_at(6))
            .unwrap();
        assert_eq!(
            &library.read_many(None, &as_of(2).columns(["x"])).unwrap()["x"],
            &integers
        );
        assert_eq!(library.read_many(None, &as_of(0)).unwrap().num_rows(), 0);
    }
}

#[test]
fn a_type_that_is_widened_later_does_not_part_symbols_that_were_read_together() {
    let nulls: ArrayRef = Arc::new(NullArray::new(1));
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["p"]));
    let small: ArrayRef = Arc::new(Int64Array::from(vec![7]));
    let fractions: ArrayRef = Arc::new(Float64Array::from(vec![0.5]));
    let beyond_float: ArrayRef = Arc::new(Int64Array::from(vec![(1 << 60) + 1]));
    for (first, later) in [(nulls, texts), (small, fractions)] {
        let (_dir, _, library) = crate::series::library(Mode::Merge);
        library
            .commit_vintage(
                "A",
                &frame([0], [("x", beyond_float.clone())]),
                &known_at(1),
            )
            .unwrap();
        library
            .commit_vintage("B", &frame([0], [("x", first)]), &known_at(1))
            .unwrap();
        let before = library.read_many(None, &as_of(2)).unwrap();

        library
            .commit_vintage("B", &frame([0], [("x", later)]), &known_at(6))
            .unwrap();
        assert_eq!(library.read_many(None, &as_of(2)).unwrap(), before);
        assert_eq!(
            library.read_many(None, &as_of(6)).unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    }
}

#[test]
fn a_column_that_was_dropped_keeps_its_type_beside_a_later_symbol() {
    let (_dir, _, library) = crate::series::library(Mode::Replace);
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["p"]));
    let integers: ArrayRef = Arc::new(Int64Array::from(vec![7]));
    library
        .commit_vintage("B", &frame([0], [("x", texts)]), &known_at(6))
        .unwrap();
    library
        .commit_vintage("A", &frame([0], [("x", integers.clone())]), &known_at(1))
        .unwrap();
    library
        .commit_vintage("A", &frame([0], [("y", integers)]), &known_at(2))
        .unwrap();
    let read = library.read_many(None, &as_of(3).columns(["x"])).unwrap();
    assert_eq!(read["x"].data_type(), &DataType::Int64);
}
