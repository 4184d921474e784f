//! Bounds that trade speed against space. None of them changes an answer.

/// The engine's bounds. Tests shrink them so that small data crosses every one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bincode::Encode, bincode::Decode)]
pub struct Tuning {
    /// Rows in a page that one large write makes. A page is split when it holds twice as many.
    pub page_rows: usize,
    /// Rows at which a page that grows by appends is closed. Small, because it is imaged often.
    pub growing_page_rows: usize,
    /// What reading one more delta costs, in rows.
    pub delta_cost_rows: usize,
    /// The least cost of a page's deltas, in rows, that earns an image.
    pub image_debt_rows: usize,
    /// The largest run that is copied into the index. The index points into the log for larger ones.
    pub inline_bytes: usize,
    /// Records are gathered into frames of about this size.
    pub frame_bytes: usize,
    /// A commit starts a new segment once the last has this size.
    pub segment_bytes: u64,
    /// Index entries held in memory at which a writer publishes them. It bounds what an open replays.
    pub publish_entries: usize,
    /// Commits past the published index at which a writer publishes.
    pub publish_commits: u64,
    /// Log bytes past the published index at which a writer publishes.
    pub publish_bytes: u64,
    /// Index bytes held in memory at which a long commit or replay moves them to disk.
    pub spill_bytes: usize,
    /// Words of a load's rows that are sorted in memory. Further rows wait in a temporary file.
    pub sort_words: usize,
    /// The side of a tile, in cells.
    pub tile_side: usize,
    /// The most cells that a panel operation writes into the log and not into a chunk file.
    pub log_cells: usize,
    /// Cells in one chunk file. It bounds the memory of a write.
    pub file_cells: usize,
    /// Changes to a panel after which its axes are stored whole.
    pub snapshot_changes: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            page_rows: 4096,
            growing_page_rows: 512,
            delta_cost_rows: 128,
            image_debt_rows: 2048,
            inline_bytes: 256,
            frame_bytes: 1 << 20,
            segment_bytes: 256 << 20,
            publish_entries: 50_000,
            publish_commits: 1000,
            publish_bytes: 32 << 20,
            spill_bytes: 96 << 20,
            sort_words: 8 << 20,
            tile_side: 64,
            log_cells: 1 << 17,
            file_cells: 1 << 23,
            snapshot_changes: 64,
        }
    }
}
