//! The engine against its models: each four bytes seed one step of random work on series, on
//! another shape or on a panel.
#![no_main]

use vintagedb_tests::{panel_model, series_model, shapes_model};

const MOST_STEPS: usize = 30;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((kind, steps)) = bytes.split_first() else {
        return;
    };
    let seeds: Vec<u64> = steps
        .as_chunks()
        .0
        .iter()
        .take(MOST_STEPS)
        .map(|seed| u32::from_le_bytes(*seed).into())
        .collect();
    match usize::from(kind % 14) {
        favourite @ 0..4 => series_model::run(favourite, &seeds),
        shape @ 8.. => shapes_model::run(shapes_model::SHAPES[shape - 8], &seeds),
        _ => panel_model::run(&seeds),
    }
});
