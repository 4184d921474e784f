//! The reader of ENTSO-E's XML: any bytes give a document or an error, and a document only finite
//! values.
#![no_main]

use vintagedb_entsoe::{Document, Zone};

/// A generated document, into which the input is spliced so that the fuzzer gets past its
/// structure.
const SEED: &[u8] = b"<D><type>A69</type><process.processType>A01</process.processType>\
    <TimeSeries><curveType>A03</curveType><MktPSRType><psrType>B16</psrType></MktPSRType><Period>\
    <timeInterval><start>2024-01-01T00:00Z</start><end>2024-01-02T00:00Z</end></timeInterval>\
    <resolution>PT15M</resolution>\
    <Point><position>1</position><quantity>1.5</quantity></Point>\
    <Point><position>9</position><quantity>2</quantity></Point>\
    </Period></TimeSeries></D>";

/// The seed, with `inserted` in place of some of its bytes.
fn spliced(position: u16, removed: u8, inserted: &[u8]) -> Vec<u8> {
    let start = usize::from(position) % SEED.len();
    let end = SEED.len().min(start + usize::from(removed));
    [&SEED[..start], inserted, &SEED[end..]].concat()
}

fn check(bytes: &[u8]) {
    let zone: Zone = "NL".parse().unwrap();
    let Ok(Document::Data { values, .. }) = Document::parse(bytes, &zone) else {
        return;
    };
    for curve in values.points.curves.values() {
        assert!(curve.values().all(|point| point.value.is_finite()));
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [high, low, removed, rest @ ..] = bytes else {
        return;
    };
    let position = u16::from_be_bytes([*high, *low]);
    check(rest);
    check(&spliced(position, *removed, rest));
});
