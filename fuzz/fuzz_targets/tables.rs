//! The table and time readers: any bytes give a table or an error, under any flags, whole or in
//! pieces.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use tempfile::TempDir;
use vintagedb::{ErrorKind, Store};
use vintagedb_tables::import::{Import, ImportOptions, Symbols};
use vintagedb_tables::{Meaning, Reading, Sheet, ValidTimes};

/// Beginnings that get the fuzzer past the header, and to a day on which the clocks change.
const STARTS: [&str; 16] = [
    "",
    "t,h,v\n2024-10-27,",
    "t;h;v\r\n31.03.2024 01:00;1;1,5\r\n31.03.2024 0",
    "t,h,v\n10/27/2024 1 a.m. CEST,1,2\n10/27/2024 ",
    "t\th\tv\n1947:Q1\t24:00\t",
    "{\"t\":\"2024-01-01T06\",\"h\":1}\n{\"t\":",
    "[{\"t\":1700000000,\"h\":",
    "t,h,v\n2024-10-27 02:00,Y,[1.5]\n2024-10-27 02:00",
    "t,h,v\nCodes:,5,2\n",
    "F,a,a,b\nN,X,Y,X\nt,,,\n2024-01-02,(1.5),2-,",
    ",v,v\nReleased,2024-01-25,",
    "y,q,h,v\n2023,4,",
    "t,h,i,v\n2024-10-27,3,4,1\n2024-10-27,",
    "t;e;v\n27.10.2024 01:00;27.10.2024 02:00;1\n27.10.2024 02:00;27.10.2024 0",
    "{\"in\":{\"a\":[{\"t\":45292.5,\"h\":NaN},",
    "{\"in\":[{\"a.b\":{\"t\":",
];

/// Each bit turns one option on.
fn reading(flags: u32) -> Reading {
    let flag = |bit: u8| flags >> bit & 1 == 1;
    let named = |bit, name: &str| flag(bit).then(|| name.to_owned());
    let epoch = named(4, if flag(8) { "excel" } else { "s" });
    let header_rows = match flags >> 9 & 7 {
        1 => vec![0],
        2 => vec![2],
        3 => vec![1, 2],
        4 => vec![1, 2, 3],
        _ => Vec::new(),
    };
    Reading {
        tz: named(0, "Europe/Berlin"),
        hour_column: named(1, "h"),
        hour_ending: flag(2).then_some(Duration::from_secs(3600)),
        dst_column: named(3, "h").filter(|_| flag(0)),
        date_format: named(5, "%d/%m/%y %H").filter(|_| epoch.is_none()),
        epoch: epoch.and_then(|unit| unit.parse().ok()),
        encoding: named(6, "windows-1252"),
        piece_bytes: flag(7).then_some(16),
        header_rows,
        skip_rows: flag(12).then_some(1),
        interval_column: named(13, if flag(1) { "i" } else { "h" }),
        interval: flag(13).then_some(Duration::from_secs(900)),
        records: named(14, if flag(15) { "in.{key}" } else { "in.a.b" }),
        as_of_row: named(16, if flag(15) { "2" } else { "Released" }),
        ..Reading::default()
    }
}

/// Imports a file as far as a dry run goes, which reads it in every role.
fn import(file: &Path, flags: u32) {
    static STORE: LazyLock<(TempDir, Store)> = LazyLock::new(|| {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        (folder, store)
    });
    let flag = |bit: u8| flags >> bit & 1 == 1;
    let mut options = ImportOptions {
        library: "l".into(),
        dry_run: true,
        reading: reading(flags),
        ..ImportOptions::default()
    };
    options.roles.symbols = match flag(17) {
        true => Symbols::Wide,
        false => Symbols::One("s".into()),
    };
    options.roles.time_column = flag(18).then(|| if flag(19) { "y,q" } else { "t" }.into());
    if let Ok(mut import) = Import::open(options, &[file.into()])
        && let Err(error) = import.load(&STORE.1)
    {
        let is_refusal = matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::NotFound);
        assert!(is_refusal, "{error}");
    }
}

/// Reads a column as values, as as_of and as valid times.
fn read_column(reading: &Reading, sheet: &Sheet, at: usize) {
    if let Ok(values) = reading.values(sheet, at) {
        assert_eq!(values.len(), sheet.rows());
    }
    let _ = reading.times(sheet, at, Meaning::AsOf(None));
    let mut times = ValidTimes::new(reading);
    if let Ok(kept) = times.without_skipped(sheet.clone(), at, &[])
        && let Ok(instants) = times.read(&kept, at, &[])
    {
        assert_eq!(instants.len(), kept.rows());
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [start, low, middle, high, rest @ ..] = bytes else {
        return;
    };
    let flags = u32::from_le_bytes([*low, *middle, *high, 0]);
    let reading = reading(flags);
    let _ = reading.as_of_in_name(&String::from_utf8_lossy(rest), None);

    let start = STARTS[usize::from(start % 16)];
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [start.as_bytes(), rest].concat()).unwrap();
    import(file.path(), flags);
    let Ok(sheet) = reading.read(&[file.path().into()]) else {
        return;
    };
    for at in 0..sheet.columns.len().min(4) {
        read_column(&reading, &sheet, at);
    }
});
