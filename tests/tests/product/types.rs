//! Columns come back with the type and bits that they went in with.

use std::sync::Arc;

use arrow_array::types::{Float32Type, Float64Type, Int32Type};
use arrow_array::*;
use arrow_schema::{DataType, TimeUnit};
use vintagedb::{ErrorKind, Mode, ReadOptions};
use vintagedb_tests::frames::*;

use crate::series::library;

fn one(array: impl Array + 'static) -> RecordBatch {
    frame(0..array.len() as i64, [("c", Arc::new(array) as ArrayRef)])
}

#[test]
fn every_type_comes_back() {
    let (_dir, store, library) = library(Mode::Merge);
    let small = Int64Array::from(vec![Some(9), Some(0), None, Some(100), Some(1)]);
    let zoned = DataType::Timestamp(TimeUnit::Microsecond, Some("Europe/Berlin".into()));
    let mut arrays: Vec<ArrayRef> = {
        use DataType::*;
        let types = [
            Boolean,
            UInt8,
            UInt16,
            UInt32,
            Float16,
            Float32,
            Date64,
            Timestamp(TimeUnit::Second, None),
            zoned,
        ];
        types
            .iter()
            .map(|ty| arrow_cast::cast(&small, ty).unwrap())
            .collect()
    };
    let lists = [
        Some(vec![None, None]),
        Some(vec![Some(1.5), None]),
        None,
        Some(vec![Some(f32::NAN), Some(-0.0)]),
        Some(vec![None, None]),
    ];
    arrays.extend([
        Arc::new(Int8Array::from(vec![0, i8::MIN, -1, 0, i8::MAX])) as ArrayRef,
        Arc::new(Int16Array::from(vec![0, i16::MIN, -1, 0, i16::MAX])),
        Arc::new(Int32Array::from(vec![0, i32::MIN, -1, 0, i32::MAX])),
        Arc::new(Int64Array::from(vec![
            0,
            i64::MIN,
            9_007_199_254_740_993,
            0,
            i64::MAX,
        ])),
        Arc::new(UInt64Array::from(vec![0, u64::MAX, 1 << 63, 0, 1])),
        Arc::new(Float64Array::from(vec![
            None,
            Some(f64::from_bits(0xfff0_0000_0000_0001)),
            Some(-0.0),
            None,
            Some(f64::INFINITY),
        ])),
        Arc::new(StringArray::from(vec![
            None,
            Some(""),
            None,
            Some("größe\n"),
            Some("01"),
        ])),
        Arc::new(Date32Array::from(vec![0, -8401, 2_932_896, 0, 1])),
        Arc::new(NullArray::new(5)),
        Arc::new(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(lists, 2)),
    ]);
    let titles: Vec<String> = (0..arrays.len()).map(|at| format!("c{at}")).collect();
    let given = frame(0..5, titles.iter().map(String::as_str).zip(arrays)).slice(1, 4);
    library.commit_vintage("a", &given, &known_at(0)).unwrap();
    store.rebuild().unwrap();
    assert_eq!(
        library
            .read_as_of("a", &ReadOptions::new())
            .unwrap()
            .columns(),
        given.columns()
    );
    assert_eq!(
        library
            .commit_vintage("a", &given, &known_at(1))
            .unwrap()
            .commit,
        None
    );
}

#[test]
fn every_kind_of_text_arrives_as_text() {
    let (_dir, _, library) = library(Mode::Merge);
    let texts = vec![Some("b"), None, Some("a"), Some("b")];
    let frames = [
        one(LargeStringArray::from(texts.clone())),
        one(StringViewArray::from(texts.clone())),
        one(DictionaryArray::<Int32Type>::from_iter(texts.clone())),
    ];
    for (at, frame) in frames.iter().enumerate() {
        library
            .commit_vintage(&at.to_string(), frame, &known_at(0))
            .unwrap();
        assert_eq!(
            library
                .read_as_of(&at.to_string(), &ReadOptions::new())
                .unwrap()["c"]
                .as_ref(),
            &StringArray::from(texts.clone())
        );
    }
}

#[test]
fn a_slice_of_a_dictionary_brings_only_the_texts_that_it_uses() {
    let (_dir, _, library) = library(Mode::Merge);
    let too_long = "x".repeat((1 << 20) + 1);
    let texts = [Some(too_long.as_str()), Some("a"), Some("b"), None];
    let whole = DictionaryArray::<Int32Type>::from_iter(texts);
    for (symbol, start, rows) in [("text and null", 2, 2), ("null", 3, 1)] {
        let frame = one(whole.slice(start, rows));
        library
            .commit_vintage(symbol, &frame, &known_at(0))
            .unwrap();
        assert_eq!(
            library.read_as_of(symbol, &ReadOptions::new()).unwrap()["c"].as_ref(),
            &StringArray::from(texts[start..].to_vec())
        );
    }
}

#[test]
fn a_type_changes_only_where_nothing_is_lost() {
    let (_dir, store, library) = library(Mode::Merge);
    let second = |first: RecordBatch, second: RecordBatch| {
        let symbol = store.last_commit().unwrap().to_string();
        library
            .commit_vintage(&symbol, &first, &known_at(0))
            .unwrap();
        match library.commit_vintage(&symbol, &second, &known_at(1)) {
            Ok(_) => Ok(library.read_as_of(&symbol, &as_of(0)).unwrap()["c"]
                .data_type()
                .clone()),
            Err(error) => Err(error.to_string()),
        }
    };
    let (int, float) = (
        |value: i64| one(Int64Array::from(vec![value])),
        |value: f64| one(Float64Array::from(vec![value])),
    );
    let list = |len: usize| {
        one(
            FixedSizeListArray::from_iter_primitive::<Float64Type, _, _>(
                [Some(vec![Some(1.0); len])],
                len as i32,
            ),
        )
    };
    assert_eq!(second(int(1), float(2.0)), Ok(DataType::Int64));
    assert_eq!(second(int(1), float(2.5)), Ok(DataType::Float64));
    assert_eq!(second(float(1.5), int(2)), Ok(DataType::Float64));
    assert_eq!(
        second(one(Float32Array::from(vec![1.0])), float(0.5)),
        Ok(DataType::Float32)
    );
    assert_eq!(
        second(int(1), one(StringArray::new_null(1))),
        Ok(DataType::Int64)
    );
    assert_eq!(second(one(NullArray::new(1)), int(1)), Ok(DataType::Int64));
    assert_eq!(
        second(
            one(Date32Array::from(vec![1])),
            one(TimestampSecondArray::from(vec![86_400 * 2]))
        ),
        Ok(DataType::Date32)
    );
    for (held, given) in [
        (one(Int8Array::from(vec![1])), int(128)),
        (one(UInt8Array::from(vec![1])), int(-1)),
        (one(Float32Array::from(vec![1.0])), float(0.1)),
        (
            one(Date32Array::from(vec![1])),
            one(TimestampSecondArray::from(vec![1])),
        ),
        (
            one(Float64Array::new_null(1)),
            one(StringArray::from(vec!["1"])),
        ),
    ] {
        let wider = given["c"].data_type().clone();
        assert_eq!(second(held, given), Ok(wider));
    }
    for (refused, types) in [
        // The year 9999 lies beyond nanoseconds.
        (
            second(
                one(TimestampSecondArray::from(vec![253_402_300_799])),
                one(arrow_array::TimestampNanosecondArray::from(vec![1])),
            ),
            ["timestamp[s]", "timestamp[ns]"],
        ),
        (second(int((1 << 53) + 1), float(0.5)), ["int64", "float64"]),
        (second(float(0.5), int((1 << 53) + 1)), ["float64", "int64"]),
        (
            second(int(1), one(StringArray::from(vec!["1"]))),
            ["int64", "text"],
        ),
        (
            second(int(1), one(BooleanArray::from(vec![true]))),
            ["int64", "bool"],
        ),
        (
            second(list(2), list(3)),
            ["list[float64; 2]", "list[float64; 3]"],
        ),
    ] {
        let message = refused.unwrap_err();
        assert!(
            message.contains(&format!(
                "column \"c\" is stored as {} and arrives as {}",
                types[0], types[1]
            )),
            "{message}"
        );
    }
}

#[test]
fn a_reverted_type_is_forgotten() {
    let (_dir, store, library) = library(Mode::Merge);
    let wrong = library
        .commit_vintage("a", &one(StringArray::from(vec!["1.5"])), &known_at(0))
        .unwrap();
    store.revert(wrong.commit.unwrap()).unwrap();
    assert_eq!(
        library
            .commit_vintage("a", &one(Float64Array::from(vec![1.5])), &known_at(0))
            .unwrap()
            .version,
        Some(1)
    );
    assert_eq!(
        *library
            .read_as_of("a", &ReadOptions::new().at_commit(2))
            .unwrap()["c"]
            .data_type(),
        DataType::Utf8
    );
}

#[test]
fn a_valid_time_is_never_missing_or_wrapped() {
    let (_dir, _, library) = library(Mode::Merge);
    let arrays: [ArrayRef; 4] = [
        Arc::new(TimestampSecondArray::from(vec![Some(0), None])),
        Arc::new(TimestampSecondArray::from(vec![0, 253_402_214_400])),
        Arc::new(Date32Array::from(vec![0, -200_000])),
        Arc::new(TimestampNanosecondArray::from(vec![0, i64::MIN])),
    ];
    for array in arrays {
        let error = library
            .commit_vintage(
                "a",
                &RecordBatch::try_from_iter([("valid_time", array)]).unwrap(),
                &known_at(0),
            )
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.row()),
            (ErrorKind::InvalidInput, Some(1)),
            "{error}"
        );
    }
}
