//! Models and helpers that the whole-product tests and the fuzz targets share.

pub mod any_store;
pub mod crash;
pub mod files;
pub mod frames;
pub mod naive_features;
pub mod panel_model;
pub mod series_model;
pub mod shapes_model;

use std::sync::Arc;

use vintagedb::OpenOptions;
use vintagedb::internals::{OsDisk, Tuning, open_options};

/// Bounds so small that a few rows cross every one of them.
pub fn tiny_tuning() -> Tuning {
    Tuning {
        page_rows: 3,
        growing_page_rows: 2,
        growing_page_bytes: 120,
        delta_cost_rows: 6,
        image_debt_rows: 12,
        image_credit_bytes: 16,
        patched_edits: 1,
        grouped_vintages: 2,
        listed_column_changes: 1,
        bundled_rows: 3,
        small_bundle_rows: 2,
        inline_bytes: 40,
        frame_bytes: 150,
        segment_bytes: 1500,
        publish_entries: 400,
        publish_commits: 1000,
        sort_words: 200,
        publish_bytes: 1 << 20,
        publish_work: 4_000_000,
        merge_bytes: 512 << 10,
        open_segments: 2,
        spill_bytes: 150_000,
        tile_side: 2,
        log_cells: 30,
        file_cells: 60,
        snapshot_changes: 3,
        time_block_labels: 4,
    }
}

/// Bounds with just enough room in a page for bundles to grow.
pub fn roomy_tuning() -> Tuning {
    Tuning {
        page_rows: 9,
        growing_page_rows: 8,
        image_debt_rows: 30,
        patched_edits: 3,
        bundled_rows: 6,
        small_bundle_rows: 4,
        inline_bytes: 90,
        sort_words: 2000,
        ..tiny_tuning()
    }
}

pub fn tiny() -> OpenOptions {
    open_options(tiny_tuning(), Arc::new(OsDisk))
}

/// Settings for a property test that draws the same cases on every run with one [`first_seed`].
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026 + first_seed());
    proptest::test_runner::Config {
        cases: cases * soak_factor(),
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Default::default()
    }
}

/// How many times the usual number of cases to run: `SOAK` in the environment, or 1.
pub fn soak_factor() -> u32 {
    std::env::var("SOAK")
        .ok()
        .and_then(|factor| factor.parse().ok())
        .unwrap_or(1)
}

/// Where the seeds of random tests start: `SEED` in the environment, or 0. `make soak` draws one,
/// and prints it.
pub fn first_seed() -> u64 {
    std::env::var("SEED").map_or(0, |seed| {
        seed.parse::<u32>()
            .expect("SEED is a number of 32 bits")
            .into()
    })
}
