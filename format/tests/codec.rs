//! Every block returns the bits that it was given, is small where it should be, and survives
//! damage.

use arrow_buffer::NullBuffer;
use proptest::prelude::*;
use vintagedb_format::Ids;
use vintagedb_format::key::{Key, KeyReader};
use vintagedb_format::{Column, ColumnBuilder, ColumnType, Run, Times};

fn encoded(column: &Column) -> Vec<u8> {
    let mut block = Vec::new();
    assert_eq!(column.encode(&mut block), Ok(()));
    block
}

fn floats(values: impl Iterator<Item = f64>) -> Column {
    Column::new(
        ColumnType::FLOAT64,
        values.map(f64::to_bits).collect::<Vec<_>>(),
    )
}

/// A generated column of one of the shapes that the encodings are meant for, with odd words strewn
/// in.
fn shaped(shape: u8, rows: usize, odd_in_256: u8, seed: u64) -> Column {
    let mut random = fastrand::Rng::with_seed(seed);
    let odd = [
        0,
        1 << 63,
        u64::MAX,
        i64::MAX as u64,
        f64::NAN.to_bits(),
        f64::INFINITY.to_bits(),
        0x7ff0_0000_0000_0001,
    ];
    let mut walk = random.i64(-50_000..50_000);
    let width = random.u32(0..64);
    let mut word = |row: usize| {
        walk += random.i64(-20..=20);
        match shape {
            _ if random.u8(..) < odd_in_256 => odd[random.usize(..odd.len())],
            0 => (walk as f64 / 100.0).to_bits(),
            1 => f64::from(walk as f32 / 7.0).to_bits(),
            2 => random.f64().to_bits(),
            3 => u64::from((walk as f32 / 10.0).to_bits()),
            4 => walk as u64,
            5 => (row + row / 390 * 1050) as u64 * 60_000_000_000,
            6 => (row as u64 % 5)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .rotate_left(17),
            _ => random.u64(..) >> width,
        }
    };
    let (ty, keep) = match shape {
        0..=2 => (ColumnType::FLOAT64, u64::MAX),
        3 => (ColumnType::Float(4), u64::from(u32::MAX)),
        _ => (ColumnType::INT64, u64::MAX),
    };
    Column::new(
        ty,
        (0..rows).map(|row| word(row) & keep).collect::<Vec<_>>(),
    )
}

fn seeded() -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    ProptestConfig {
        cases: 3000,
        rng_seed,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_part_of_a_block_is_a_slice_of_the_whole(
        shape in 0..9_u8,
        rows in 0..1500_usize,
        odd in prop::sample::select(vec![0, 2, 60]),
        seed: u64,
        nulls: bool,
    ) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut column = match shape {
            8 => Column::of_texts((0..rows).map(|_| random.u8(..).to_string())),
            _ => shaped(shape, rows, odd, seed),
        };
        column.nulls = nulls.then(|| (0..rows).map(|_| random.bool()).collect::<NullBuffer>());
        let start = random.usize(..=rows);
        let wanted = start..random.usize(start..=rows);
        let mut part = ColumnBuilder::new(column.ty.clone(), Vec::new());
        part.push_part(&encoded(&column), rows, wanted.clone())?;
        let part = part.finish();
        prop_assert_eq!(part.rows(), wanted.len());
        for row in wanted {
            prop_assert!(part.same(row - start, &column, row));
        }
    }

    #[test]
    fn words_come_back_bit_for_bit(
        shape in 0..8_u8,
        rows in 0..1500_usize,
        odd in prop::sample::select(vec![0, 2, 60, 250]),
        seed: u64,
        nulls: bool,
    ) {
        let mut column = shaped(shape, rows, odd, seed);
        let mut random = fastrand::Rng::with_seed(seed);
        column.nulls = nulls.then(|| (0..rows).map(|_| random.bool()).collect::<NullBuffer>());
        let back = Column::decode(&encoded(&column), &column.ty, rows)?;
        for row in 0..rows {
            prop_assert_eq!(back.is_null(row), column.is_null(row));
            prop_assert!(
                column.is_null(row) || back.words[row] == column.words[row],
                "row {}",
                row
            );
        }
    }

    #[test]
    fn texts_come_back(texts in prop::collection::vec("[aé€]{0,3}", 0..200)) {
        let column = Column::of_texts(texts.iter().map(String::as_str));
        let back = Column::decode(&encoded(&column), &ColumnType::Text, texts.len())?;
        prop_assert_eq!(
            (0..texts.len())
                .map(|row| back.text(row))
                .collect::<Vec<_>>(),
            texts
        );
    }

    #[test]
    fn keys_sort_as_their_parts(
        a: (u64, i64),
        b: (u64, i64),
        names in ["[a-c]{1,3}", "[a-c]{1,3}"],
    ) {
        let key =
            |name: &str, parts: (u64, i64)| Key::new(b'k').name(name).number(parts.0).time(parts.1);
        prop_assert_eq!(
            key(&names[0], a).cmp(&key(&names[1], b)),
            (&names[0], a).cmp(&(&names[1], b))
        );
        prop_assert_eq!(key("x", (1, a.1)).cmp(&key("x", (1, b.1))), a.1.cmp(&b.1));
        let bytes = key(&names[0], a).to_vec();
        let mut reader = KeyReader::new(&bytes);
        prop_assert_eq!(
            (reader.name()?, reader.number()?, reader.time()?),
            (names[0].as_str(), a.0, a.1)
        );
    }
}

#[test]
fn common_columns_are_small() {
    let bytes = |shape| encoded(&shaped(shape, 4096, 0, 1)).len();
    assert!(
        bytes(0) < 4096,
        "cents take under a byte a value: {}",
        bytes(0)
    );
    assert!(bytes(1) < 4096 * 3, "widened singles: {}", bytes(1));
    assert!(
        bytes(2) < 4096 * 8,
        "noise is no larger than it was: {}",
        bytes(2)
    );
    assert!(bytes(5) < 160, "a trading day's minutes: {}", bytes(5));
    assert!(bytes(6) < 300, "a repeating pattern: {}", bytes(6));
    assert!(encoded(&floats((0..4096).map(|_| f64::NAN))).len() < 16);
    let hours: Vec<i64> = (0..4096)
        .map(|hour| 1_700_000_000_000_000_000 + hour * 3_600_000_000_000)
        .collect();
    assert!(vintagedb_format::wire::encode(&Times::new(&hours).unwrap()).len() < 24);
}

#[test]
fn a_run_cut_or_flipped_anywhere_never_panics() {
    let rows = 300;
    let times: Vec<i64> = shaped(5, rows, 0, 1)
        .words
        .iter()
        .map(|word| *word as i64)
        .collect();
    let mut columns: Vec<Column> = (0..8).map(|shape| shaped(shape, rows, 2, 3)).collect();
    columns.push(Column::of_texts(
        (0..rows).map(|row| format!("text {}", row % 40)),
    ));
    columns[0].nulls = Some((0..rows).map(|row| row % 7 != 0).collect());
    let names: Vec<String> = (0..columns.len()).map(|at| format!("c{at}")).collect();
    let run = Run::encode(
        Ids::new(&times, &[]),
        Ids::new(&[-5, 9], &[]),
        names.iter().map(String::as_str).zip(&columns),
    )
    .unwrap();
    let read = |bytes: Vec<u8>| {
        let run = Run::parse(bytes.into())?;
        run.names()
            .try_for_each(|name| run.column(name).map(drop))?;
        run.removed().and(run.times())
    };
    assert_eq!(read(run.clone()), Ok(times));
    assert!((0..run.len()).all(|len| read(run[..len].to_vec()).is_err()));
    let flipped = |bit: &usize| {
        let mut bytes = run.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        read(bytes).is_err()
    };
    assert!((0..run.len() * 8).filter(flipped).count() > 100);
}

#[test]
fn only_a_list_has_null_items() {
    let block = [3, 0, 0, 0x4f, 0, 0, 0, 0, 0x10, 1];
    assert!(Column::decode(&block, &ColumnType::INT64, 1780).is_err());
}

#[test]
fn a_size_past_a_limit_is_refused_before_it_is_allocated() {
    let terabyte = [0x80, 0x80, 0x80, 0x80, 0x80, 0x20];
    assert!(vintagedb_format::log::decode_records(&[&terabyte[..], &[1, 0]].concat()).is_err());
    assert!(Run::parse([&terabyte[..], &[0, 0, 0, 0]].concat().into()).is_err());
    let constant = [0, 255, 0, 0, 0];
    assert!(Column::decode(&constant, &ColumnType::List(8, 4096), 10).is_ok());
    assert!(Column::decode(&constant, &ColumnType::List(8, 4096), 8193).is_err());
}

#[test]
fn an_index_value_may_hold_a_run_as_large_as_a_frame() {
    use vintagedb_format::{limits, wire};
    let value = wire::encode(&vec![0_u8; limits::FRAME_BYTES]);
    assert_eq!(
        wire::decode_large::<Vec<u8>>(&value).unwrap().len(),
        limits::FRAME_BYTES
    );
}
