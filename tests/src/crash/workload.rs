//! A seeded mix of every kind of write, and a digest of all that a store answers.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array, Float64Array, StringArray};
use fastrand::Rng;
use vintagedb::{
    Attributes, Axes, CompactOptions, Dataset, ErrorKind, Known, LoadOptions, MetadataOptions,
    Mode, PanelOptions, PanelReadOptions, ReadOptions, Result, Settings, Store, TableOptions, Time,
    VintageOptions,
};

use crate::frames::{cells, frame, instants, known_at, values};

pub const MAIN: &str = "main";
pub const BACKUP: &str = "backup";
const LIBRARIES: [(&str, Mode); 2] = [("merge", Mode::Merge), ("replace", Mode::Replace)];

fn window(random: &mut Rng, times: std::ops::Range<i64>) -> Dataset {
    let symbols: Vec<String> = (0..random.u8(2..6))
        .map(|symbol| symbol.to_string())
        .collect();
    let cells = Float64Array::from_iter_values(
        (0..times.clone().count() * symbols.len()).map(|_| random.f64()),
    );
    Dataset::new(instants(times), Arc::new(StringArray::from(symbols))).with(
        "x",
        Axes::Both,
        Arc::new(cells),
    )
}

/// A window on a further axis too, whose labels change from one window to the next.
fn cube(random: &mut Rng, times: std::ops::Range<i64>) -> Dataset {
    let first = random.i64(0..3);
    let members = arrow_array::Int64Array::from_iter_values(first..first + 2);
    let mut cube = window(random, times).with_axis("member", Arc::new(members));
    let cells = (0..cube.variables[0].values.len() * 2).map(|_| random.f64());
    let cells = Arc::new(Float64Array::from_iter_values(cells));
    cube.variables = vec![vintagedb::Variable::new("x", Axes::Both, cells).on(["member"])];
    cube
}

/// Changes a panel with a further axis.
fn change_cube(
    store: &Store,
    transaction: &mut vintagedb::Transaction,
    random: &mut Rng,
    step: i64,
) -> Result<Option<u64>> {
    let options = PanelOptions::new()
        .as_of(Time::from_nanos(step))
        .grid((2, 5));
    let mut panel = transaction.panel("cube");
    match random.u8(0..4) {
        0 if store.panel("cube").exists()? => panel.extend_axis("member", &[step.into()], &options),
        1 if store.panel("cube").exists()? => {
            let held = store.panel("cube").info(&PanelReadOptions::new())?.outline;
            let first = cells(&held.further[0].labels)[0]
                .clone()
                .unwrap_or_default();
            panel.shorten_axis(&first.into(), Some("member"), &options)
        }
        _ => panel.widen_and_append(&cube(random, step * 2..step * 2 + 2), &options),
    }
}

/// One commit of series and panels together, or now and then an abandoned one.
fn mixed_commit(store: &Store, random: &mut Rng, step: i64) -> Result<()> {
    let mut transaction = store.transaction()?;
    for (library, mode) in LIBRARIES {
        transaction.create_library(library, mode)?;
        for symbol in ["a", "b"].into_iter().take(random.usize(0..3)) {
            let rows: Vec<(i64, f64)> = (random.i64(0..6)..random.i64(6..12))
                .map(|time| (time, [0.5, random.f64()][random.usize(0..2)]))
                .collect();
            transaction.commit_vintage(
                library,
                symbol,
                &values(&rows),
                &known_at(random.i64(0..8))
                    .force(random.bool())
                    .fetched_at(Time::from_nanos(0)),
            )?;
        }
    }
    let options = PanelOptions::new()
        .as_of(Time::from_nanos(step))
        .grid((4, 3));
    match (random.u8(0..8), random.i64(1..10)) {
        (0, len) => transaction
            .panel("p")
            .write(&window(random, 0..len), &options),
        (1, _) if store.panel("p").exists()? => transaction.panel("p").shorten_axis(
            &Time::from_nanos(step * 10 - 18).into(),
            None,
            &options,
        ),
        (2..6, len) => transaction
            .panel("p")
            .widen_and_append(&window(random, step * 10..step * 10 + len), &options),
        _ => Ok(None),
    }?;
    if random.bool() {
        change_cube(store, &mut transaction, random, step)?;
    }
    if random.u8(0..8) > 0 {
        transaction.commit().map(drop)
    } else {
        Ok(())
    }
}

/// A ruled load of two symbols, and a ruled panel of its own.
fn ruled_commit(store: &Store, random: &mut Rng, step: i64) -> Result<()> {
    let known: Known = "0s after".parse()?;
    let times = Vec::from_iter((1..random.i64(2..step + 3)).flat_map(|time| [time, time]));
    let ids = StringArray::from_iter_values(["a", "b"].into_iter().cycle().take(times.len()));
    let cells = times
        .iter()
        .map(|_| [0.5, 0.5, random.f64()][random.usize(0..3)]);
    let columns: [(_, ArrayRef); 2] = [
        ("id", Arc::new(ids)),
        ("value", Arc::new(Float64Array::from_iter_values(cells))),
    ];
    let fetch = VintageOptions::new().fetched_at(Time::from_nanos(step));
    let options = LoadOptions::new()
        .symbol_column(["id"])
        .known(known.clone());

    let mut transaction = store.transaction()?;
    transaction.create_library("ruled", Mode::Merge)?;
    transaction.load("ruled", &frame(times, columns), &options.vintage(fetch))?;
    if random.bool() {
        let options = PanelOptions::new().known(known).grid((4, 3));
        transaction
            .panel("ruled")
            .write(&window(random, 1..6), &options)?;
    }
    transaction.commit().map(drop)
}

/// One commit of keys, events, a table and metadata, with a column of decimals.
fn shaped_commit(store: &Store, random: &mut Rng, step: i64) -> Result<()> {
    let times = Vec::from_iter((0..random.i64(2..8)).map(|_| random.i64(0..4)));
    let fuels = times
        .iter()
        .map(|_| ["gas", "oil", "coal"][random.usize(0..3)]);
    let fuels: ArrayRef = Arc::new(StringArray::from_iter_values(fuels));
    let prices = Decimal128Array::from_iter_values(times.iter().map(|_| random.i128(0..3)));
    let mut rows = frame(times, [("fuel", fuels), ("price", Arc::new(prices) as _)]);
    let note = Attributes::from_iter([("step".into(), step.into())]);
    let as_of = Time::from_nanos(random.i64(0..8));
    let options = VintageOptions::new()
        .as_of(as_of)
        .fetched_at(as_of)
        .force(true)
        .metadata(note.clone());

    let mut transaction = store.transaction()?;
    transaction.create_keyed_library("keyed", Mode::Merge, &["fuel"])?;
    transaction.commit_vintage("keyed", "a", &rows, &options)?;
    transaction.set_metadata(
        "keyed",
        Some("a"),
        &note,
        &MetadataOptions::new().as_of(as_of),
    )?;
    transaction.create_library("events", Mode::Events)?;
    transaction.write_events(
        "events",
        "a",
        &rows,
        &options.clone().overwrite(random.bool()),
    )?;
    rows.remove_column(0);
    transaction.write_table("table", &rows, &TableOptions::new().vintage(options))?;
    transaction.commit().map(drop)
}

/// One more row and one more time of a panel, which a vacuum repacks.
fn daily_commit(store: &Store, step: i64) -> Result<()> {
    let mut transaction = store.transaction()?;
    transaction.create_library("daily", Mode::Merge)?;
    let options = known_at(step - STEPS as i64).fetched_at(Time::from_nanos(step));
    transaction.commit_vintage("daily", "a", &values(&[(step, 1.0)]), &options)?;
    let options = PanelOptions::new()
        .as_of(Time::from_nanos(step))
        .grid((8, 8));
    let day = window(&mut Rng::with_seed(0), step..step + 1);
    transaction.panel("daily").append(&day, &options)?;
    transaction.commit().map(drop)
}

/// What a step did beside committing.
#[derive(Debug, Clone, PartialEq)]
pub enum Copied {
    Nothing,
    Backup,
    /// A compacted copy in the directory of this name.
    Compacted(String),
}

/// Runs one step of the workload on the store `MAIN` under `root`.
pub fn step(store: &Store, root: &Path, seed: u64, step: u64) -> Result<Copied> {
    let mut random = Rng::with_seed(seed << 32 | step);
    let done = match (step, random.u8(0..16)) {
        (5 | 12 | 17, _) => return store.backup(root.join(BACKUP)).map(|_| Copied::Backup),
        (15, _) => {
            return store
                .compact(
                    root.join("compacted"),
                    &CompactOptions::new().discard_replaced_cells(seed & 1 == 0),
                )
                .map(|_| Copied::Compacted("compacted".into()));
        }
        (2.., 0 | 1) => store
            .revert(store.last_commit()?.saturating_sub(random.u64(0..2)))
            .map(drop),
        (2.., 2) => store.pin(&format!("pin {step}"), None).map(drop),
        (2.., 3) => store.drop_symbol("merge", "b").map(drop),
        (2.., 7) => store.library("merge").and_then(|library| {
            let flip = |settings: &mut Settings| {
                settings.keep_unchanged ^= true;
                Ok(())
            };
            library.configure(flip).map(drop)
        }),
        (_, 8 | 9) => daily_commit(store, step as i64),
        (_, 4..=6) => ruled_commit(store, &mut random, step as i64),
        (_, 12..15) => shaped_commit(store, &mut random, step as i64),
        (2.., 15) => store
            .library("keyed")
            .and_then(|library| library.rename("a", &format!("a {step}")))
            .map(drop),
        _ => mixed_commit(store, &mut random, step as i64),
    };
    match done {
        // A revert, a drop or a rename may find nothing to do.
        Err(error) if !matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::NotFound) => {
            Err(error)
        }
        _ => Ok(Copied::Nothing),
    }
}

pub const STEPS: u64 = 20;

/// Every series at several as_ofs, every table and panel, the metadata, settings and pins, as text.
pub fn digest(store: &Store) -> Result<String> {
    let mut text = format!("{:?}", store.pins()?);
    for library in store.libraries()? {
        for as_of in [2, 5, 8] {
            let read = library.read_many(
                None,
                &ReadOptions::new()
                    .as_of(Time::from_nanos(as_of))
                    .provenance(true),
            )?;
            write!(
                text,
                "{} {:?}",
                library.name(),
                read.columns().iter().map(cells).collect::<Vec<_>>()
            )
            .unwrap();
        }
        write!(text, "{:?}", library.settings()?).unwrap();
        for symbol in library.symbols()? {
            write!(
                text,
                "{:?}",
                library.metadata(Some(&symbol), &ReadOptions::new())?
            )
            .unwrap();
        }
    }
    for table in store.tables()? {
        let history = table.history(&ReadOptions::new())?;
        write!(
            text,
            "{:?}",
            Vec::from_iter(history.columns().iter().map(cells))
        )
        .unwrap();
    }
    for panel in store.panels()? {
        write!(
            text,
            "{:?}",
            panel
                .read(&PanelReadOptions::new())?
                .to_long()?
                .columns()
                .iter()
                .map(cells)
                .collect::<Vec<_>>()
        )
        .unwrap();
    }
    Ok(text)
}
