//! Column blocks, runs and releases: any bytes decode without a panic, and any words come back bit for bit.
#![no_main]

use vintagedb_format::{Column, ColumnType, Releases, Run};

fn assert_comes_back(column: &Column) {
    let mut block = Vec::new();
    column
        .encode(&mut block)
        .expect("the column is within the limits");
    let back = Column::decode(&block, &column.ty, column.rows()).expect("an encoded block decodes");
    assert!((0..column.rows()).all(|row| column.same(row, &back, row)));
    let is_kept = |at| column.is_word_null(at) || column.words[at] == back.words[at];
    assert!(column.ty == ColumnType::Text || (0..column.words.len()).all(is_kept));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [kind, low, high, block @ ..] = bytes else {
        return;
    };
    let types = [
        ColumnType::FLOAT64,
        ColumnType::Float(4),
        ColumnType::INT64,
        ColumnType::Text,
        ColumnType::List(8, 3),
        ColumnType::Decimal(38, 2),
    ];
    let ty = &types[usize::from(*kind) % types.len()];
    if let Ok(column) = Column::decode(
        block,
        ty,
        usize::from(u16::from_le_bytes([*low, *high]) % 2048),
    ) {
        assert_comes_back(&column);
    }
    if let Ok(run) = Run::parse(bytes.to_vec().into()) {
        let _ = (
            run.ids(),
            run.removed(),
            run.names().next().map(|name| run.column(name)),
        );
    }
    if let Ok(releases) = Releases::parse(bytes.to_vec().into()) {
        let run = releases.run();
        let _ = run.names().next().map(|name| run.column(name));
        let bare = releases
            .without_columns()
            .and_then(|bytes| Releases::parse(bytes.into()));
        assert_eq!(
            bare.and_then(|bare| bare.stamps()).ok(),
            releases.stamps().ok()
        );
    }
    let words = block
        .as_chunks()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word));
    // Small numbers become short decimals, which take another path through the codec than noise
    // does.
    let decimal = |word: u64| {
        if word & 7 > 0 {
            (f64::from((word >> 8) as i32) / 100.0).to_bits()
        } else {
            word
        }
    };
    assert_comes_back(&Column::new(
        ColumnType::FLOAT64,
        words.clone().map(decimal).collect::<Vec<_>>(),
    ));
    assert_comes_back(&Column::new(ColumnType::INT64, words.collect::<Vec<_>>()));
    let integers = block
        .as_chunks()
        .0
        .iter()
        .map(|bytes| i128::from_le_bytes(*bytes) >> (*low % 128));
    assert_comes_back(&Column::of_decimals(ColumnType::Decimal(38, 2), integers));
});
