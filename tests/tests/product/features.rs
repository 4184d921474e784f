//! Every feature equals what a read as of each request gives, in every shape.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use fastrand::Rng;
use vintagedb::internals::{OsDisk, open_options};
use vintagedb::{
    Aggregate, Axes, Dataset, Feature, FeatureOptions, LoadOptions, Match, Mode, PanelOptions,
    PanelReadOptions, Store, Time, Where,
};
use vintagedb_tests::any_store::{AnyStore, KINDS, LAST_AS_OF};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::*;
use vintagedb_tests::naive_features::{SourceKind, Wanted, are_close, value};
use vintagedb_tests::shapes_model::model::KEYS;
use vintagedb_tests::{first_seed, roomy_tuning, soak_factor};

const AGGREGATES: [&str; 9] = [
    "first", "last", "count", "sum", "mean", "min", "max", "std", "prod",
];
const REQUESTS: usize = 24;

/// A column that features can be made of.
struct Target {
    kind: SourceKind,
    source: String,
    column: String,
    is_text: bool,
    has_times: bool,
    /// Its keys or further axes that hold integers.
    keys: Vec<String>,
}

/// What the requests are drawn from.
struct Field {
    symbols: Vec<String>,
    times: Range<i64>,
    as_ofs: Range<i64>,
    /// The longest lag, count and window.
    reach: usize,
}

struct Request {
    symbol: String,
    as_of: i64,
    time: i64,
    fuel: &'static str,
    keys: [(&'static str, i64); 3],
}

fn targets(store: &Store) -> Vec<Target> {
    let mut all = Vec::new();
    let mut add = |kind, source: &str, keys: &[String], history: RecordBatch| {
        for column in ["x", "y", "n", "s"] {
            all.extend(history.column_by_name(column).map(|_| Target {
                kind,
                source: source.into(),
                column: column.into(),
                is_text: column == "s",
                has_times: kind == SourceKind::Library,
                keys: keys.iter().filter(|key| *key != "fuel").cloned().collect(),
            }));
        }
    };
    for library in store.libraries().unwrap() {
        let history = library.history_many(None, &as_of(i64::MAX)).unwrap();
        add(SourceKind::Library, library.name(), library.keys(), history);
    }
    for table in store.tables().unwrap() {
        let (key, history) = (table.key().unwrap(), table.history(&as_of(i64::MAX)));
        if !key.is_empty() {
            add(SourceKind::Table, table.name(), &key, history.unwrap());
        }
    }
    for panel in store.panels().unwrap() {
        let outline = panel.info(&PanelReadOptions::new()).unwrap().outline;
        all.extend(outline.variables.into_iter().map(|variable| Target {
            kind: SourceKind::Panel,
            source: panel.name().into(),
            is_text: !variable.values.data_type().is_numeric(),
            has_times: variable.axes.has_time(),
            column: variable.name,
            keys: variable.further,
        }));
    }
    all
}

fn random_feature(target: &Target, field: &Field, random: &mut Rng) -> Feature {
    let mut feature = Feature::new(&target.source, &target.column);
    if random.u8(0..5) == 0 {
        feature.symbol = random.choice(&field.symbols).cloned();
    }
    if let Some(key) = random.choice(&target.keys).filter(|_| random.bool()) {
        feature = feature.where_keys(Where::new().any_of(key, [2]));
    }
    if !target.has_times {
        return feature;
    }
    let length = |random: &mut Rng| Duration::from_nanos(random.u64(1..=3 * field.reach as u64));
    match random.u8(0..5) {
        0 => {}
        1 | 2 => feature.last = Some(random.usize(1..=field.reach)),
        _ => feature.window = Some(length(random)),
    }
    if feature.window.is_none() {
        feature.lag = random.bool().then(|| random.usize(0..field.reach));
        match random.u8(0..6) {
            0 => feature.matching = Some(Match::Exact),
            1 => feature.tolerance = Some(length(random)),
            _ => {}
        }
    }
    if feature.window.is_some() || feature.last.is_some() {
        let choices = if target.is_text { 3 } else { AGGREGATES.len() };
        feature.agg = AGGREGATES[random.usize(..choices)].parse().ok();
        let is_counted = feature.agg != Some(Aggregate::Count) && random.bool();
        feature.min_count = is_counted.then(|| random.usize(0..=feature.last.unwrap_or(2).min(2)));
    }
    feature
}

fn random_request(field: &Field, has_times: bool, random: &mut Rng) -> Request {
    let as_of = random.i64(field.as_ofs.clone());
    let (fuel, unit) = KEYS[random.usize(..KEYS.len())];
    Request {
        symbol: random.choice(&field.symbols).unwrap().clone(),
        time: match has_times {
            true => random.i64(field.times.clone()),
            false => as_of,
        },
        keys: [
            ("unit", unit),
            ("member", random.i64(0..4)),
            ("lead", random.i64(0..4)),
        ],
        as_of,
        fuel,
    }
}

fn batch_of(requests: &[Request], has_times: bool, has_fuel: bool) -> RecordBatch {
    let texts = |text: fn(&Request) -> &str| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(requests.iter().map(text)))
    };
    let mut columns = vec![
        ("symbol", texts(|it| &it.symbol)),
        ("as_of", instants(requests.iter().map(|it| it.as_of))),
    ];
    columns.extend(has_times.then(|| ("valid_time", instants(requests.iter().map(|it| it.time)))));
    columns.extend(has_fuel.then(|| ("fuel", texts(|it| it.fuel))));
    for (at, (name, _)) in requests[0].keys.into_iter().enumerate() {
        let values = Int64Array::from_iter_values(requests.iter().map(|it| it.keys[at].1));
        columns.push((name, Arc::new(values)));
    }
    RecordBatch::try_from_iter(columns).unwrap()
}

fn naive(
    store: &Store,
    (target, feature): (&Target, &Feature),
    request: &Request,
    options: &FeatureOptions,
) -> Option<String> {
    let is_fixed = |key: &str| feature.where_keys == Some(Where::new().any_of(key, [2]));
    let wanted = Wanted {
        kind: target.kind,
        feature,
        symbol: feature.symbol.as_ref().unwrap_or(&request.symbol),
        keys: &(request.keys).map(|(key, own)| (key, if is_fixed(key) { 2 } else { own })),
        fuel: request.fuel,
    };
    let limit = options.as_of.map_or(i64::MAX, Time::nanos);
    let read = as_of(request.as_of.min(limit)).exclude_reconstructed(options.exclude_reconstructed);
    value(feature, &wanted.read(store, &read), request.time)
}

/// Compares some random features. Returns the kinds of source and the aggregates that gave a value.
fn compare(store: &Store, field: &Field, random: &mut Rng) -> Vec<(SourceKind, String)> {
    let targets = targets(store);
    let chosen = Vec::from_iter((0..8).filter_map(|_| random.choice(&targets)));
    let Some(Target { kind, .. }) = chosen.first() else {
        return Vec::new();
    };
    let named =
        |(at, target): (usize, &&Target)| (at.to_string(), random_feature(target, field, random));
    let features = Vec::from_iter(chosen.iter().enumerate().map(named));
    let has_times = random.u8(0..4) > 0;
    let requests = Vec::from_iter((0..REQUESTS).map(|_| random_request(field, has_times, random)));
    let batch = batch_of(&requests, has_times, *kind != SourceKind::Table);
    let mut options = FeatureOptions::new();
    options.exclude_reconstructed = *kind != SourceKind::Panel && random.u8(0..4) == 0;
    options.as_of =
        (random.u8(0..4) == 0).then(|| Time::from_nanos(random.i64(field.as_ofs.clone())));

    let matrix = match store.features(&batch, &features, &options) {
        // A panel that was replaced may have had other axes.
        Err(error) if *kind == SourceKind::Panel && error.message().contains(" axes") => {
            return Vec::new();
        }
        Err(error) if *kind == SourceKind::Panel && error.message().contains("no further axis") => {
            return Vec::new();
        }
        matrix => matrix.unwrap(),
    };
    assert_eq!(matrix.columns()[..batch.num_columns()], *batch.columns());
    let alone = store.features(&batch.slice(0, 1), &features, &options);
    let mut seen = Vec::new();
    for (target, (name, feature)) in chosen.into_iter().zip(&features) {
        let found = cells(&matrix[name.as_str()]);
        for (row, request) in requests.iter().enumerate() {
            let expected = naive(store, (target, feature), request, &options);
            let (found, as_of, time) = (&found[row], request.as_of, request.time);
            assert!(
                are_close(found, &expected),
                "{found:?} for {expected:?} at {time} as of {as_of}: {feature:?} {options:?}"
            );
            let aggregate = feature.agg.map_or("none".into(), |it| it.to_string());
            seen.extend(expected.filter(|it| it != "0").map(|_| (*kind, aggregate)));
        }
        // To the last bit, a value does not depend on what else is asked.
        if let Ok(alone) = &alone {
            let number =
                |cell: &Option<String>| cell.clone().map(|it| it.trim_end_matches(".0").to_owned());
            assert_eq!(number(&cells(&alone[name.as_str()])[0]), number(&found[0]));
        }
    }
    seen
}

fn seeds(count: u64) -> Range<u64> {
    first_seed()..first_seed() + count * u64::from(soak_factor())
}

#[test]
fn every_option_and_aggregate_equals_a_read_as_of_each_request() {
    let mut seen = BTreeSet::new();
    for seed in seeds(15 * KINDS as u64) {
        println!("seed {seed}");
        let dir = scratch();
        let mut random = Rng::with_seed(seed);
        let AnyStore { store, .. } = AnyStore::new(dir.path(), seed as usize % KINDS, &mut random);
        let mut symbols = vec!["a".to_owned(), "b".into()];
        if !store.tables().unwrap().is_empty() {
            symbols.extend(KEYS.map(|(fuel, _)| fuel.into()));
        }
        for panel in store.panels().unwrap() {
            let outline = panel.info(&PanelReadOptions::new()).unwrap().outline;
            symbols.extend(cells(&outline.symbol.labels).into_iter().flatten());
        }
        let field = Field {
            symbols,
            times: -1..if random.bool() { 12 } else { 40 },
            as_ofs: -1..LAST_AS_OF + 4,
            reach: 4,
        };
        seen.extend(compare(&store, &field, &mut random));
    }
    // Libraries and panels with each aggregate and with none, and tables with none.
    assert_eq!(seen.len(), 2 * (AGGREGATES.len() + 1) + 1, "{seen:?}");
}

/// Values near 1, so that a long product stays finite. Some are null.
fn near_one(count: usize, random: &mut Rng) -> ArrayRef {
    let value = |_| (random.u8(0..40) > 0).then(|| 0.9 + random.f64() / 5.0);
    Arc::new(Float64Array::from_iter((0..count).map(value)))
}

fn revise_long_series(store: &Store, times: &[i64], random: &mut Rng) {
    let library = store.create_library("long", Mode::Merge).unwrap();
    for round in 0..14 {
        let options = known_at(if round == 0 { 0 } else { random.i64(1..9) }).force(true);
        let odds = if round == 0 { 18 } else { 1 };
        let chosen = Vec::from_iter(times.iter().copied().filter(|_| random.u8(0..20) < odds));
        if round % 4 == 3 {
            let chosen = Vec::from_iter(chosen.into_iter().map(Time::from_nanos));
            library.retract("a", &chosen, &options).unwrap();
            continue;
        }
        let signs = Int64Array::from_iter_values(chosen.iter().map(|_| 2 * random.i64(0..2) - 1));
        let columns = [
            ("x", near_one(chosen.len(), random)),
            ("n", Arc::new(signs) as _),
        ];
        library
            .commit_vintage("a", &frame(chosen, columns), &options)
            .unwrap();
    }
}

/// Batches of events at a few times, so that hundreds share one.
fn write_crowded_events(store: &Store, random: &mut Rng) {
    let library = store.create_library("long", Mode::Events).unwrap();
    for _ in 0..8 {
        let times = Vec::from_iter((0..100).map(|_| 70 * random.i64(0..6)));
        let rows = frame(times, [("x", near_one(100, random))]);
        let options = LoadOptions::new()
            .symbol("a")
            .vintage(known_at(random.i64(0..9)).force(true));
        library.load(&rows, &options).unwrap();
    }
}

fn grow_long_panel(store: &Store, times: &[i64], random: &mut Rng) {
    let panel = store.panel("long");
    let mut written = Vec::<i64>::new();
    for (as_of, times) in (0..).zip(times.chunks(60)) {
        let symbols = Arc::new(StringArray::from(vec!["a", "b"]));
        let window = Dataset::new(instants(times.to_vec()), symbols);
        let window = window.with("x", Axes::Both, near_one(2 * times.len(), random));
        let options = PanelOptions::new().as_of(Time::from_nanos(as_of));
        match as_of {
            0 => panel.write(&window, &options).unwrap(),
            _ => panel.append(&window, &options).unwrap(),
        };
        written.extend(times);
        for _ in 0..random.u8(0..3) {
            let chosen = Vec::from_iter(written.iter().copied().filter(|_| random.u8(0..9) == 0));
            let symbols = Arc::new(StringArray::from(vec!["a"]));
            let revised = near_one(chosen.len(), random);
            let window = Dataset::new(instants(chosen), symbols).with("x", Axes::Both, revised);
            panel.revise(&window, &options).unwrap();
        }
    }
}

#[test]
fn long_windows_follow_the_revisions_within_them() {
    for seed in seeds(16) {
        println!("seed {seed}");
        let dir = scratch();
        let mut random = Rng::with_seed(seed);
        let options = open_options(roomy_tuning(), Arc::new(OsDisk));
        let store = options.open(dir.path()).unwrap();
        let times = Vec::from_iter((-400..400).filter(|_| random.bool()));
        match seed % 4 {
            0 => grow_long_panel(&store, &times, &mut random),
            1 => write_crowded_events(&store, &mut random),
            _ => revise_long_series(&store, &times, &mut random),
        }
        let field = Field {
            symbols: vec!["a".into()],
            times: 0..420,
            as_ofs: 0..10,
            reach: 300,
        };
        assert!(!compare(&store, &field, &mut random).is_empty());
        // One window again and again, whose kept parts only its revisions can spoil.
        let time = field.times.end - 1;
        let field = Field {
            times: time..time + 1,
            reach: 600,
            ..field
        };
        compare(&store, &field, &mut random);
    }
}
