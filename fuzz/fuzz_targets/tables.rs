//! The table and time readers: any bytes give a table or an error, under any flags, whole or in
//! pieces.
#![no_main]

use std::time::Duration;

use vintagedb_tables::{Epoch, Meaning, Reading, Sheet, ValidTimes};

/// Beginnings that get the fuzzer past the header, and to a day on which the clocks change.
const STARTS: [&str; 8] = [
    "",
    "t,h,v\n2024-10-27,",
    "t;h;v\r\n31.03.2024 01:00;1;1,5\r\n31.03.2024 0",
    "t,h,v\n10/27/2024 1 a.m. CEST,1,2\n10/27/2024 ",
    "t\th\tv\n1947:Q1\t24:00\t",
    "{\"t\":\"2024-01-01T06\",\"h\":1}\n{\"t\":",
    "[{\"t\":1700000000,\"h\":",
    "t,h,v\n2024-10-27 02:00,Y,[1.5]\n2024-10-27 02:00",
];

/// Each bit turns one option on.
fn reading(flags: u8) -> Reading {
    let flag = |bit: u8| flags >> bit & 1 == 1;
    Reading {
        tz: flag(0).then(|| "Europe/Berlin".into()),
        hour_column: flag(1).then(|| "h".into()),
        hour_ending: flag(2).then_some(Duration::from_secs(3600)),
        dst_column: flag(3).then(|| "h".into()),
        epoch: flag(4).then_some(Epoch::S),
        date_format: flag(5).then(|| "%d/%m/%y %H".into()),
        encoding: flag(6).then(|| "windows-1252".into()),
        piece_bytes: flag(7).then_some(16),
        ..Reading::default()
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
    let [start, flags, rest @ ..] = bytes else {
        return;
    };
    let reading = reading(*flags);
    let _ = reading.as_of_in_name(&String::from_utf8_lossy(rest), None);

    let start = STARTS[usize::from(start % 8)];
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [start.as_bytes(), rest].concat()).unwrap();
    let Ok(sheet) = reading.read(&[file.path().into()]) else {
        return;
    };
    for at in 0..sheet.columns.len().min(4) {
        read_column(&reading, &sheet, at);
    }
});
