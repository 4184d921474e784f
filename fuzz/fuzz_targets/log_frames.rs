//! Segment headers, frames and records. The checksums are mended, so that the input reaches the
//! decoders.
#![no_main]

use vintagedb_format::log::{
    Closing, Data, FrameHeader, FrameKind, PanelEdit, Record, SegmentHeader, decode_records,
    encode_records,
};
use vintagedb_format::{Releases, Run, wire};

fn read_records(payload: &[u8]) {
    for record in decode_records(payload).into_iter().flatten().flatten() {
        assert_eq!(
            wire::decode::<Record>(&wire::encode(&record)).as_ref(),
            Ok(&record)
        );
        if let Record::Panel(change) = &record {
            for edit in &change.edits {
                match edit {
                    PanelEdit::AddTimes(times) => drop(times.to_vec()),
                    PanelEdit::AddSymbols(labels) | PanelEdit::AddLabels { labels, .. } => {
                        drop(labels.to_vec())
                    }
                    PanelEdit::TimesKnown(from) | PanelEdit::LabelsKnown { from, .. } => {
                        drop(from.to_vec())
                    }
                    _ => {}
                }
            }
        }
        if let Record::Bundle(bundle) = &record
            && let Data::Inline(bytes) = &bundle.changed
        {
            let _ = Releases::parse(bytes.clone().into()).and_then(|releases| releases.stamps());
        }
        if let Record::Clears(clears) = &record {
            let _ = (clears.firsts.to_vec(), clears.lasts.to_vec());
        }
        if let Record::Keys(keys) = &record
            && let Data::Inline(bytes) = &keys.run
            && let Ok(run) = Run::parse(bytes.clone().into())
        {
            keys.fields
                .iter()
                .for_each(|key| drop(run.column(&key.name)));
        }
        if let Record::Rows(rows) = record {
            let _ = rows.restated.to_ids();
            if let Some(Data::Inline(bytes)) = rows.changed {
                let _ = Run::parse(bytes.into()).and_then(|run| run.ids());
            }
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let store = [7; 16];
    let _ = SegmentHeader::decode(bytes);
    let _ = FrameHeader::decode(bytes, &store, 40);

    let header =
        FrameHeader::new(FrameKind::Closing, 1, bytes).expect("the input is within the limit");
    assert_eq!(
        FrameHeader::decode(&header.encode(&store, 40), &store, 40),
        Ok(header)
    );
    assert_eq!(header.check(bytes), Ok(()));
    if let Ok((_, records)) = Closing::decode(bytes) {
        read_records(records);
    }
    let mut payload = Vec::new();
    encode_records(bytes, &mut payload).expect("the input is within the limit");
    read_records(&payload);
});
