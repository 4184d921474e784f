//! Keys: any bytes are read without a panic, and what is read makes the same bytes again.
#![no_main]

use vintagedb_format::key::{Key, KeyReader};

libfuzzer_sys::fuzz_target!(|input: (Vec<u8>, Vec<u8>)| {
    let (parts, bytes) = input;
    let Some(kind) = bytes.first() else { return };
    let (mut reader, mut key) = (KeyReader::new(&bytes), Key::new(*kind));
    for part in parts {
        let longer = match part % 3 {
            0 => reader.number().map(|number| key.clone().number(number)),
            1 => reader.time().map(|time| key.clone().time(time)),
            _ => reader.name().map(|name| key.clone().name(name)),
        };
        let Ok(longer) = longer else { break };
        key = longer;
    }
    assert!(bytes.starts_with(key.as_ref()));
    assert!(*kind == u8::MAX || key.after().as_ref() > &bytes[..]);
});
