//! The reader of ENTSO-E's XML: any bytes give a document or an error, and a document only finite values.
#![no_main]

use vintagedb_entsoe::Document;

/// A generated document, into which the input is spliced so that the fuzzer gets past its structure.
const SEED: &str = "<D><type>A69</type><process.processType>A01</process.processType><TimeSeries><curveType>A03</curveType>\
<MktPSRType><psrType>B16</psrType></MktPSRType><Period><timeInterval><start>2024-01-01T00:00Z</start>\
<end>2024-01-02T00:00Z</end></timeInterval><resolution>PT15M</resolution><Point><position>1</position>\
<quantity>1.5</quantity></Point><Point><position>9</position><quantity>2</quantity></Point></Period></TimeSeries></D>";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [high, low, cut, rest @ ..] = bytes else { return };
    let at = usize::from(u16::from_be_bytes([*high, *low])) % SEED.len();
    let spliced = [&SEED.as_bytes()[..at], rest, &SEED.as_bytes()[SEED.len().min(at + usize::from(*cut))..]].concat();
    for bytes in [rest, &spliced] {
        if let Ok(Document::Data { values, .. }) = Document::parse(bytes, &"NL".parse().unwrap()) {
            assert!(values.points.0.values().flatten().all(|(_, point)| point.value.is_finite()));
        }
    }
});
