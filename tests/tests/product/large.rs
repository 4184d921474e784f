//! What is read and loaded in pieces comes out as it does whole.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, NullArray, RecordBatch, StringArray};
use arrow_schema::DataType;
use proptest::prelude::*;
use vintagedb::{LoadOptions, Mode, ReadOptions, Store, VintageOptions};
use vintagedb_tables::{Reading, Table, ValidTimes};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::{as_of, cells, frame, instants, time, values};
use vintagedb_tests::{seeded, tiny};

/// Rows in no order, with repeats, of a few symbols and vintages.
fn long_frame(random: &mut fastrand::Rng) -> RecordBatch {
    let (rows, symbols, vintages) = (random.usize(1..400), random.u8(1..4), random.i64(1..5));
    let mut draw = |below: i64| (0..rows).map(|_| random.i64(0..below)).collect::<Vec<_>>();
    let (times, known, names, numbers) = (draw(90), draw(vintages), draw(symbols.into()), draw(4));
    let texts = |numbers: &[i64]| {
        Arc::new(StringArray::from_iter_values(
            numbers.iter().map(i64::to_string),
        )) as ArrayRef
    };
    let floats = numbers
        .iter()
        .map(|number| (*number > 0).then_some(*number as f64))
        .collect::<Float64Array>();
    frame(
        times,
        [
            ("id", texts(&names)),
            ("as_of", instants(known)),
            ("value", Arc::new(floats)),
            ("note", texts(&numbers)),
            ("none", Arc::new(NullArray::new(rows))),
        ],
    )
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn a_load_in_batches_equals_the_load_of_one_frame(
        seed: u64,
        mode in prop::sample::select(vec![Mode::Merge, Mode::Replace, Mode::Degenerate]),
    ) {
        let (dir, mut random) = (scratch(), fastrand::Rng::with_seed(seed));
        let (whole, pieces) = (
            Store::open(dir.path().join("whole"))?,
            tiny().open(dir.path().join("pieces"))?,
        );
        let (one, other) = (
            whole.create_library("l", mode)?,
            pieces.create_library("l", mode)?,
        );
        for force in [false, false, true] {
            let (long, step) = (long_frame(&mut random), random.usize(1..60));
            let fetched = VintageOptions::new().force(force);
            let options = LoadOptions::new()
                .symbol_column(["id"])
                .as_of_column("as_of")
                .vintage(fetched);
            let batches = || {
                (0..long.num_rows())
                    .step_by(step)
                    .map(|at| Ok(long.slice(at, step.min(long.num_rows() - at))))
            };
            prop_assert_eq!(
                pieces
                    .with_transaction(|tx| tx.load_batches("l", batches(), &options))?
                    .0,
                one.load(&long, &options)?
            );
            for known in 0..5 {
                prop_assert_eq!(
                    other.read_many(None, &as_of(known))?,
                    one.read_many(None, &as_of(known))?
                );
            }
        }
        pieces.verify()?;
    }
}

#[test]
fn a_vintage_in_parts_widens_and_names_its_bad_row() {
    let dir = scratch();
    let store = tiny().open(dir.path()).unwrap();
    let (library, options) = (
        store.create_library("l", Mode::Merge).unwrap(),
        LoadOptions::new().symbol("a"),
    );
    let integers = frame(
        [0],
        [(
            "value",
            Arc::new(arrow_array::Int64Array::from(vec![1])) as ArrayRef,
        )],
    );
    library
        .commit_vintage(
            "a",
            &integers,
            &VintageOptions::new().as_of(time("2020-01-01")),
        )
        .unwrap();
    let rows: Vec<(i64, f64)> = (0..500)
        .map(|at| (at, if at == 400 { 0.5 } else { at as f64 }))
        .collect();
    store
        .with_transaction(|tx| {
            tx.load_batches("l", rows.chunks(50).map(|rows| Ok(values(rows))), &options)
        })
        .unwrap();
    assert_eq!(
        vintagedb_tests::frames::pairs(&library.read_as_of("a", &ReadOptions::new()).unwrap()),
        rows
    );

    let texts = |bad| {
        frame(
            0..50,
            [(
                "value",
                Arc::new(StringArray::from_iter(
                    (0..50).map(|at| (bad && at == 7).then_some("x")),
                )) as ArrayRef,
            )],
        )
    };
    let refused = store
        .with_transaction(|tx| tx.load_batches("l", [Ok(texts(false)), Ok(texts(true))], &options))
        .unwrap_err();
    assert_eq!(refused.row(), Some(57), "{refused}");
    assert!(
        store
            .with_transaction(|tx| tx.load_batches(
                "l",
                [Ok(texts(false)), Ok(integers.clone())],
                &options
            ))
            .is_err()
    );
    assert_eq!(store.last_commit().unwrap(), 3);
}

type Columns = Vec<(DataType, Vec<Option<String>>)>;

/// Each column's type and cells, as read in pieces of this size, and the number of pieces.
fn read_in_pieces(text: &str, piece_bytes: usize) -> vintagedb::Result<(Columns, usize)> {
    let (dir, reading) = (
        scratch(),
        Reading {
            piece_bytes: Some(piece_bytes),
            tz: Some("Europe/Berlin".into()),
            ..Reading::default()
        },
    );
    std::fs::write(dir.path().join("x"), text).unwrap();
    let (mut columns, mut times, mut count) = (Columns::new(), ValidTimes::new(&reading), 0);
    for sheet in Table::open(&reading, &[dir.path().join("x")])?.sheets() {
        let sheet = sheet?;
        for at in 0..sheet.columns.len() {
            let array = if at == 0 {
                Arc::new(times.read(&sheet, 0, &[])?)
            } else {
                reading.values(&sheet, at)?
            };
            columns.extend((count == 0).then(|| (array.data_type().clone(), Vec::new())));
            assert_eq!(columns[at].0, *array.data_type());
            columns[at].1.extend(cells(&array));
        }
        count += 1;
    }
    Ok((columns, count))
}

#[test]
fn the_last_row_of_a_long_file_has_its_say_in_the_types() {
    let rows = |line: &dyn Fn(usize, &str) -> String| {
        (0..1500)
            .map(|at| line(at, "01/02/2024 10:00"))
            .collect::<String>()
    };
    let csv = format!(
        "t,late,code,text,empty\r\n{}10/27/2024 02:00,0.5,007,\"a\r\nb\",1\r\n10/27/2024 \
         02:00,1,1,\u{e9},\r\n",
        rows(&|at, time| format!("{time},{at},{at},\"x\r\n{at}\",\r\n"))
    );
    let lines =
        rows(&|at, time| format!("{{\"t\": \"{time}\", \"late\": {at}, \"code\": {at}}}\n"))
            + "{\"t\": \"10/27/2024 02:00\", \"late\": 0.5, \"code\": \"007\", \"new\": true}\n";
    for text in [&csv, &lines] {
        let (whole, _) = read_in_pieces(text, 1 << 20).unwrap();
        assert_eq!(whole[0].1[0].as_deref(), Some("2024-01-02T09:00:00Z"));
        assert_eq!(
            [&whole[1].0, &whole[2].0],
            [&DataType::Float64, &DataType::LargeUtf8]
        );
        for piece_bytes in [1, 37, 4096] {
            let (pieces, count) = read_in_pieces(text, piece_bytes).unwrap();
            assert!(
                pieces == whole && count > 3,
                "{count} pieces of {piece_bytes} bytes"
            );
        }
    }
    for piece_bytes in [1, 37, 1 << 20] {
        let refused = read_in_pieces(
            &format!("{csv}10/28/2024 02:00,oops,1,a,1\r\n"),
            piece_bytes,
        )
        .unwrap_err();
        assert!(
            refused.to_string().contains("line 3005: column \"late\""),
            "{refused}"
        );
    }
}

#[test]
fn many_bars_of_one_instant_keep_their_marks_in_a_load_of_their_history() {
    let dir = scratch();
    let store = tiny().open(dir.path()).unwrap();
    let [bars, copy] =
        ["bars", "copy"].map(|name| store.create_library(name, Mode::Degenerate).unwrap());
    for (first, reconstructed) in [(0, true), (1, false)] {
        let rows = Vec::from_iter((first..600).step_by(2).map(|at| (at, 1.0)));
        let options = VintageOptions::new()
            .fetched_at(vintagedb::Time::from_nanos(700))
            .reconstructed(reconstructed);
        bars.write_bars("a", &values(&rows), &options).unwrap();
    }
    let history = bars.history("a", &ReadOptions::new()).unwrap();
    copy.load(&history, &LoadOptions::new().symbol("a"))
        .unwrap();
    let witnessed = ReadOptions::new().exclude_reconstructed(true);
    assert_eq!(copy.read_as_of("a", &witnessed).unwrap().num_rows(), 300);
}
