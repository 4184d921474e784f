//! A writer, a reader or a vacuum for the tests of several processes. Each commit puts its own
//! number into two symbols and a panel.

use std::sync::Arc;

use arrow_array::{Float64Array, StringArray};
use vintagedb::internals::{OsDisk, Tuning, open_options};
use vintagedb::{
    Axes, Dataset, Mode, OpenOptions, PanelOptions, PanelReadOptions, ReadOptions, Result, Store,
    Time, VacuumOptions,
};
use vintagedb_tests::frames::{cells, instants, known_at, pairs, values};

/// Small bounds, so that a short run publishes, compacts, seals and starts segments all the time.
fn options() -> OpenOptions {
    let tuning = Tuning {
        inline_bytes: 20,
        frame_bytes: 200,
        segment_bytes: 100_000,
        publish_entries: 150,
        ..Tuning::default()
    };
    open_options(tuning, Arc::new(OsDisk))
}

fn commit(store: &Store) -> Result<u64> {
    let mut transaction = store.transaction()?;
    let number = store.last_commit()? as i64 + 1;
    transaction.create_library("l", Mode::Merge)?;
    for symbol in ["a", "b"] {
        transaction.commit_vintage(
            "l",
            symbol,
            &values(&[(0, number as f64), (number, 1.0)]),
            &known_at(number),
        )?;
    }
    let window = Dataset::new(instants([number]), Arc::new(StringArray::from(vec!["a"])));
    transaction.panel("p").append(
        &window.with(
            "x",
            Axes::Both,
            Arc::new(Float64Array::from(vec![number as f64])),
        ),
        &PanelOptions::new().grid((16, 1)),
    )?;
    assert_eq!(transaction.commit()?, Some(number as u64));
    Ok(number as u64)
}

/// Checks that the newest commit is whole, with none missing before it, and returns its number.
fn check(store: &Store) -> Result<u64> {
    let (seen, library) = (store.last_commit()?, store.library("l")?);
    let both = pairs(&library.read_many(None, &ReadOptions::new().end(Time::from_nanos(0)))?);
    let number = both[0].1 as u64;
    assert!(
        number >= seen && both == [(0, number as f64); 2],
        "a torn view: {both:?} after commit {seen}"
    );
    assert_eq!(
        library
            .read_as_of("b", &ReadOptions::new().at_commit(number))?
            .num_rows() as u64,
        number + 1
    );
    let info = store
        .panel("p")
        .info(&PanelReadOptions::new().at_commit(number))?;
    assert_eq!(info.outline.time.labels.len() as u64, number);
    let last = store.panel("p").read(
        &PanelReadOptions::new()
            .at_commit(number)
            .start(Time::from_nanos(number as i64 - 20)),
    )?;
    assert_eq!(
        cells(&last.variables[0].values).pop().flatten(),
        Some(format!("{number}.0"))
    );
    Ok(number)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let say = |number: u64| println!("{number}");
    let open = |read_only| options().read_only(read_only).open(&arguments[2]);
    match arguments[1].as_str() {
        "write" => {
            let store = open(false)?;
            (0..arguments[3].parse().unwrap()).try_for_each(|_: u64| commit(&store).map(say))
        }
        "vacuum" => {
            let store = open(false)?;
            loop {
                say(store.vacuum(&VacuumOptions::new())?.commits);
            }
        }
        // Commits once for each line of input.
        "write-on-demand" => {
            let store = open(false)?;
            std::io::stdin()
                .lines()
                .try_for_each(|_| commit(&store).map(say))
        }
        // Checks once for each line of input, and opens the store anew when the line says so.
        _ => {
            let mut store = open(true)?;
            for line in std::io::stdin().lines() {
                if line.unwrap() == "reopen" {
                    store = open(true)?;
                }
                say(check(&store)?);
            }
            Ok(())
        }
    }
}
