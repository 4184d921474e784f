//! What a panel does, against the model and case by case.

use std::sync::Arc;

use arrow_array::*;
use proptest::prelude::*;
use vintagedb::internals::{Dump, dump};
use vintagedb::{
    Axes, Dataset, ErrorKind, Mode, Panel, PanelOptions, PanelReadOptions, Store, Value, Variable,
};
use vintagedb_tests::files::{contents, scratch, size};
use vintagedb_tests::frames::*;
use vintagedb_tests::{panel_model, seeded};

proptest! {
    #![proptest_config(seeded(75))]

    #[test]
    fn random_operations_read_as_the_model_does(
        seeds in prop::collection::vec(any::<u64>().no_shrink(), 1..50),
    ) {
        panel_model::run(&seeds);
    }
}

pub const DAY: i64 = 86_400_000_000_000;

pub fn new_panel() -> (tempfile::TempDir, Store, Panel) {
    let dir = scratch();
    let store = Store::open(dir.path()).unwrap();
    let panel = store.panel("p");
    (dir, store, panel)
}

pub fn texts(labels: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from(labels.to_vec()))
}

pub fn floats(values: impl IntoIterator<Item = f64>) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(values))
}

/// A window of days with one variable, `x`.
pub fn days(days: impl IntoIterator<Item = i64>, symbols: &[&str], x: &[f64]) -> Dataset {
    Dataset::new(
        instants(days.into_iter().map(|day| day * DAY)),
        texts(symbols),
    )
    .with("x", Axes::Both, floats(x.to_vec()))
}

pub fn joined(array: &ArrayRef) -> String {
    cells(array)
        .into_iter()
        .map(|cell| cell.unwrap_or("null".into()))
        .collect::<Vec<_>>()
        .join(" ")
}

fn shown(panel: &Panel, name: &str) -> String {
    let read = panel.read(&PanelReadOptions::new()).unwrap();
    joined(if name == "symbol" {
        &read.symbol.labels
    } else {
        &read.variable(name).unwrap().values
    })
}

pub fn plain() -> PanelOptions {
    PanelOptions::new()
}

#[test]
fn shortening_and_growing_shows_fill_and_never_the_old_cells() {
    let (_dir, _, panel) = new_panel();
    panel
        .write(&days(0..2, &["A", "B"], &[1.0, 2.0, 3.0, 4.0]), &plain())
        .unwrap();
    panel
        .shorten_axis(&"1970-01-01".into(), None, &plain())
        .unwrap();
    panel
        .widen_and_append(&days([1], &["A"], &[5.0]), &plain())
        .unwrap();
    assert_eq!(shown(&panel, "x"), "1.0 2.0 5.0 NaN");
    panel
        .shorten_axis(&"A".into(), Some("symbol"), &plain())
        .unwrap();
    panel.extend_symbol_axis(&["B".into()], &plain()).unwrap();
    assert_eq!(shown(&panel, "x"), "1.0 NaN 5.0 NaN");
    assert_eq!(
        panel
            .shorten_axis(&"1970-01-02".into(), None, &plain())
            .unwrap(),
        None
    );
}

#[test]
fn a_window_lands_by_label() {
    let (_dir, _, panel) = new_panel();
    panel
        .write(&days([0], &["A", "B"], &[1.0, 2.0]), &plain())
        .unwrap();
    panel
        .widen_and_append(&days([1], &["B", "A", "C"], &[20.0, 10.0, 30.0]), &plain())
        .unwrap();
    assert_eq!(
        (shown(&panel, "symbol"), shown(&panel, "x")),
        ("A B C".into(), "1.0 2.0 NaN 10.0 20.0 30.0".into())
    );
}

#[test]
fn a_longer_label_is_its_own_and_a_written_zero_is_not_fill() {
    let (_dir, _, panel) = new_panel();
    panel.write(&days([0], &["foo"], &[0.0]), &plain()).unwrap();
    panel
        .widen_and_append(&days([1], &["foobar"], &[0.0]), &plain())
        .unwrap();
    assert_eq!(
        (shown(&panel, "symbol"), shown(&panel, "x")),
        ("foo foobar".into(), "0.0 NaN NaN 0.0".into())
    );
}

#[test]
fn a_finer_time_after_daily_labels_is_exact() {
    let (_dir, _, panel) = new_panel();
    let on =
        |times: ArrayRef| Dataset::new(times, texts(&["A"])).with("x", Axes::Both, floats([1.0]));
    let daily: ArrayRef = Arc::new(TimestampSecondArray::from(vec![0]));
    panel.append(&on(daily.clone()), &plain()).unwrap();
    assert_eq!(
        &panel.read(&PanelReadOptions::new()).unwrap().time.labels,
        &daily
    );
    panel
        .append(
            &on(Arc::new(TimestampMicrosecondArray::from(vec![
                30 * 3_600_000_000 + 1,
            ]))),
            &plain(),
        )
        .unwrap();
    assert_eq!(
        joined(&panel.read(&PanelReadOptions::new()).unwrap().time.labels),
        "1970-01-01T00:00:00 1970-01-02T06:00:00.000001"
    );
}

#[test]
fn digits_sort_by_number_and_integer_axes_refuse_tickers() {
    let (_dir, _, panel) = new_panel();
    panel
        .create(&days([0], &["14593", "7000"], &[1.0, 2.0]), &plain())
        .unwrap();
    assert_eq!(
        (shown(&panel, "symbol"), shown(&panel, "x")),
        ("7000 14593".into(), "2.0 1.0".into())
    );
    panel
        .create(
            &days([0], &["7000", "A", "14593"], &[1.0, 2.0, 3.0]),
            &plain(),
        )
        .unwrap();
    assert_eq!(shown(&panel, "symbol"), "14593 7000 A");

    let integers = |labels: Vec<i32>| Arc::new(Int32Array::from(labels)) as ArrayRef;
    panel
        .create(
            &Dataset::new(integers(vec![-1, 4]), integers(vec![14593, 7000])),
            &plain(),
        )
        .unwrap();
    assert_eq!(
        panel
            .extend_symbol_axis(&["07000".into(), 14593.into()], &plain())
            .unwrap(),
        None
    );
    assert!(
        panel
            .extend_symbol_axis(&["AAPL".into()], &plain())
            .unwrap_err()
            .message()
            .contains("\"AAPL\"")
    );
    let read = panel.read(&PanelReadOptions::new().start(0)).unwrap();
    assert_eq!(
        (&read.time.labels, &read.symbol.labels),
        (&integers(vec![4]), &integers(vec![7000, 14593]))
    );
}

#[test]
fn types_attributes_and_coordinates_come_back_as_given() {
    let (_dir, store, panel) = new_panel();
    let zoned = TimestampMicrosecondArray::from(vec![0, 1]).with_timezone("Europe/Berlin");
    let mut dataset = Dataset::new(Arc::new(zoned), texts(&["é", &"long".repeat(1000)]))
        .with(
            "flag",
            Axes::Both,
            Arc::new(BooleanArray::from(vec![true, false, false, true])),
        )
        .with(
            "large",
            Axes::Both,
            Arc::new(UInt64Array::from(vec![
                u64::MAX,
                0,
                1,
                9_007_199_254_740_993,
            ])),
        )
        .with(
            "listed",
            Axes::Symbol,
            Arc::new(TimestampSecondArray::from(vec![Some(-5), None])),
        )
        .with("note", Axes::Time, texts(&["", "holiday"]))
        .with("scale", Axes::Neither, Arc::new(Int8Array::from(vec![-3])));
    let attributes = serde_json::json!({"z": [1, 2.5, null], "a": "text"})
        .as_object()
        .unwrap()
        .clone();
    (dataset.time.name, dataset.variables[2].is_coordinate) = ("date".into(), true);
    (
        dataset.attributes,
        dataset.symbol.attributes,
        dataset.variables[1].attributes,
    ) = (attributes.clone(), attributes.clone(), attributes);
    panel.write(&dataset, &plain()).unwrap();
    store.rebuild().unwrap();
    assert_eq!(panel.read(&PanelReadOptions::new()).unwrap(), dataset);
    let head = panel
        .head(3, &PanelReadOptions::new().variables(["note"]))
        .unwrap();
    assert_eq!(
        (
            names(&head).join(" "),
            joined(&head["note"]),
            joined(&head["listed"]).len()
        ),
        ("date symbol note listed".into(), "  holiday".into(), 44)
    );
}

#[test]
fn a_refusal_names_the_offenders_and_the_way_out_and_changes_nothing() {
    let (dir, store, panel) = new_panel();
    let counts = |len| Arc::new(Int64Array::from(vec![7; len])) as ArrayRef;
    let window = |day, symbols: &[&str]| {
        days([day], symbols, &vec![1.0; symbols.len()]).with("n", Axes::Both, counts(symbols.len()))
    };
    panel.write(&window(5, &["A", "B"]), &plain()).unwrap();
    let (before, all) = (contents(dir.path()), PanelReadOptions::new());
    let single = Dataset::new(instants([6 * DAY]), texts(&["A", "B"]))
        .with("x", Axes::Both, Arc::new(Float32Array::from(vec![1.0; 2])))
        .with("n", Axes::Both, counts(2));
    let revised = days([5], &["A", "B"], &[1.0, 2.0]).with("n", Axes::Both, counts(2));
    let refusals = [
        (panel.append(&revised, &plain()), ["1970-01-06", "revise"]),
        (
            panel.append(&window(4, &["A", "B"]), &plain()),
            ["1970-01-05", "insert"],
        ),
        (
            panel.append(&window(6, &["B", "A"]), &plain()),
            ["another order", "widen_and_append"],
        ),
        (
            panel.append(&window(6, &["A", "C"]), &plain()),
            ["new symbols \"C\" and lacks \"B\"", "widen_and_append"],
        ),
        (
            panel.append(&single, &plain()),
            ["\"x\" is stored as float64 and arrives as float32", "write"],
        ),
        (
            panel.append(&days([6], &["A", "B"], &[1.0; 2]), &plain()),
            ["lacks the variables \"n\"", "write"],
        ),
        (
            panel.append(
                &window(6, &["A", "B"]).with("y", Axes::Both, counts(2)),
                &plain(),
            ),
            ["new variables \"y\"", "widen_data_vars"],
        ),
        (
            panel.append(&window(6, &["A", "B"]), &plain().as_of(time("2000-01-01"))),
            ["precedes", "later"],
        ),
        (
            panel.widen_and_append(&window(5, &["A", "B", "C"]), &plain().fill_value("n", 0)),
            ["overlaps", "revise"],
        ),
        (
            panel.widen_and_append(&window(6, &["A"]), &plain()),
            ["\"n\"", "fill_values"],
        ),
        (
            panel.extend_symbol_axis(&["C".into()], &plain()),
            ["\"n\"", "fill_values"],
        ),
        (
            panel.extend_symbol_axis(&["C".into()], &plain().fill_value("n", 0.5)),
            ["0.5", "int64"],
        ),
        (
            panel.widen_symbol_axis(&["C".into(), "A".into()], &plain()),
            ["drop the symbols \"B\"", "extend_symbol_axis"],
        ),
        (
            panel.widen_data_vars(&[Variable::new("m", Axes::Both, counts(0))], &plain()),
            ["\"m\"", "fill_values"],
        ),
        (
            panel.revise(&window(6, &["A"]), &plain()),
            ["1970-01-07", "append"],
        ),
        (
            panel.revise(&window(5, &["C"]), &plain()),
            ["\"C\"", "extend_symbol_axis"],
        ),
        (panel.insert(&revised, &plain()), ["1970-01-06", "revise"]),
        (
            panel.write(&days([1, 1], &["A"], &[1.0; 2]), &plain()),
            ["rise strictly", "sort"],
        ),
        (
            panel.write(&days([1], &["A", "A"], &[1.0; 2]), &plain()),
            ["\"A\"", "twice"],
        ),
        (
            panel.write(&days([1], &["A"], &[1.0; 2]), &plain()),
            ["\"x\"", "needs 1 values"],
        ),
        (
            panel.write(&window(1, &["A"]), &plain().grid((0, 5))),
            ["0 x 5", "another"],
        ),
    ];
    for (done, words) in refusals {
        let error = done.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput
                && words.iter().all(|words| error.message().contains(words)),
            "{error}"
        );
    }
    let missing = [
        store.panel("q").extend_symbol_axis(&[], &plain()).err(),
        panel.read(&all.clone().symbols(["A", "Z"])).err(),
        panel.read(&all.variables(["y"])).err(),
    ];
    assert!(missing.iter().all(|error| {
        error
            .as_ref()
            .is_some_and(|error| error.kind() == ErrorKind::NotFound)
    }));
    assert!(contents(dir.path()) == before);
}

#[test]
fn reshaping_touches_no_chunk_and_writes_little_at_any_size() {
    for symbols in [100, 20_000] {
        let dir = scratch();
        let labels: Vec<String> = (0..symbols).map(|at| format!("S{:x}", at * 7919)).collect();
        let cells: Vec<f64> = (0..symbols * 60)
            .map(|cell| (cell * 31 % 1009) as f64)
            .collect();
        let panel = || Store::open(dir.path()).unwrap().panel("p");
        panel()
            .write(
                &days(
                    0..60,
                    &labels.iter().map(String::as_str).collect::<Vec<_>>(),
                    &cells,
                ),
                &plain(),
            )
            .unwrap();
        let chunks = contents(&dir.path().join("chunks"));
        let ten = |prefix: &str| {
            (0..10)
                .map(|at| Value::from(format!("{prefix}{at}")))
                .collect::<Vec<_>>()
        };
        let front = [
            ten("front"),
            labels.iter().map(Value::from).collect(),
            ten("new"),
        ]
        .concat();
        let operations: [&dyn Fn(Panel) -> vintagedb::Result<Option<u64>>; 5] = [
            &|panel| panel.extend_symbol_axis(&ten("new"), &plain()),
            &|panel| panel.widen_symbol_axis(&front, &plain()),
            &|panel| panel.shorten_axis(&"1970-02-19".into(), None, &plain()),
            &|panel| {
                panel.shorten_axis(&Value::from(&labels[symbols - 1]), Some("symbol"), &plain())
            },
            &|panel| panel.widen_data_vars(&[Variable::new("y", Axes::Both, floats([]))], &plain()),
        ];
        for operation in operations {
            let before = size(dir.path());
            assert!(operation(panel()).unwrap().is_some());
            assert!(size(dir.path()) < before + 64_000);
        }
        assert!(!chunks.is_empty() && contents(&dir.path().join("chunks")) == chunks);
    }
}

#[test]
fn small_appends_ride_in_the_log_until_they_fill_a_chunk() {
    let (dir, store, panel) = new_panel();
    for day in 0..8 {
        panel
            .append(&days([day], &["A"], &[day as f64]), &plain().grid((8, 4)))
            .unwrap();
        assert_eq!(
            contents(&dir.path().join("chunks")).len(),
            if day < 7 { 1 } else { 2 }
        );
    }
    assert_eq!(
        joined(&dump(&store, Dump::Chunks, None, None).unwrap()["times"]),
        "8 1 1 1 1 1 1 1 1"
    );
    assert_eq!(shown(&panel, "x"), "0.0 1.0 2.0 3.0 4.0 5.0 6.0 7.0");
}

#[test]
fn a_read_touches_only_the_tiles_that_it_needs() {
    let (dir, store, panel) = new_panel();
    let labels: Vec<String> = (0..128).map(|at| at.to_string()).collect();
    let cells: Vec<f64> = (0..128 * 128)
        .map(|cell| f64::from(cell * 31 % 1009))
        .collect();
    panel
        .write(
            &days(
                0..128,
                &labels.iter().map(String::as_str).collect::<Vec<_>>(),
                &cells,
            ),
            &plain(),
        )
        .unwrap();
    let (name, mut bytes) = contents(&dir.path().join("chunks")).pop_first().unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(dir.path().join("chunks").join(&name), bytes).unwrap();
    let all = PanelReadOptions::new;
    assert_eq!(
        panel.read(&all().symbols([3])).unwrap().variables[0]
            .values
            .len(),
        128
    );
    assert_eq!(
        (
            panel.read(&all().end("1970-01-01")).unwrap().variables[0]
                .values
                .len(),
            panel.head(200, &all()).unwrap().num_rows()
        ),
        (128, 200)
    );
    assert_eq!(panel.read(&all()).unwrap_err().kind(), ErrorKind::Corrupt);
    let found = store.verify().unwrap_err().to_string();
    assert!(
        found.contains(name.to_str().unwrap())
            && found.contains("variable \"x\", times 1970-01-01T00:00:00Z to 1970-05-08"),
        "{found}"
    );
}

#[test]
fn a_panel_and_a_series_share_one_commit() {
    let (dir, store, panel) = new_panel();
    for commits in [false, true] {
        let mut transaction = store.transaction().unwrap();
        transaction.create_library("l", Mode::Merge).unwrap();
        transaction
            .commit_vintage("l", "a", &values(&[(0, 1.0)]), &known_at(0))
            .unwrap();
        transaction
            .panel("p")
            .write(&days([0], &["A"], &[1.0]), &plain())
            .unwrap();
        assert!(!panel.exists().unwrap());
        assert_eq!(
            commits.then(|| transaction.commit().unwrap()),
            commits.then_some(Some(1))
        );
        assert_eq!(
            (
                panel.exists().unwrap(),
                store.library("l").is_ok(),
                contents(&dir.path().join("chunks")).len()
            ),
            (commits, commits, usize::from(commits))
        );
    }
    store.revert(1).unwrap();
    assert!(!panel.exists().unwrap() && store.library("l").unwrap().symbols().unwrap().is_empty());
}
