//! Bounds that trade speed against space. None of them changes an answer.

/// The engine's bounds. Tests shrink them so that small data crosses every one.
///
/// The fields are encoded in the index's seal, so their order is part of the index's layout.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bincode::Encode, bincode::Decode)]
pub struct Tuning {
    /// Rows in a page that one large write makes. A read or an edit works on whole pages, so this
    /// bounds what a narrow one costs. A page that is found to hold more than twice as many is
    /// split, with its history.
    pub page_rows: usize,
    /// Rows at which a page that grows by appends is closed. Small, because it is imaged often.
    pub growing_page_rows: usize,
    /// The size of an image at which that happens sooner, so that a page of many columns is not
    /// written again and again.
    pub growing_page_bytes: usize,
    /// What reading one more delta costs besides its rows, counted in rows. It lets many tiny
    /// revisions earn an image as a few large ones do.
    pub delta_cost_rows: usize,
    /// The least cost of a page's deltas, in rows, that earns an image.
    ///
    /// Replaying every delta would make a read's cost grow with the history. So a page stores all
    /// its rows again, as an image, once the deltas since the last cost four times those rows. This
    /// floor keeps a small page from being imaged at almost every write.
    pub image_debt_rows: usize,
    /// Bytes of image that a delta pays for, besides half of what its own rows take.
    ///
    /// A page that grows by appends would otherwise hold its first rows in dozens of images. So when
    /// an image is written, the one before it stays only if the deltas that it stands for have paid.
    pub image_credit_bytes: usize,
    /// Vintages of one page that a commit edits in as_of order before it stops patching the later
    /// images after each, and makes them anew at its end.
    pub patched_edits: usize,
    /// Vintages that share a note of what they state in a page, and of how far their symbol had
    /// come. A repair, or a read at an earlier commit, passes at most so many for nothing.
    pub grouped_vintages: u64,
    /// Changes of a symbol's columns past which its entries share one history of them.
    pub listed_column_changes: usize,
    /// The most rows of a vintage that a load stores in a bundle with others. A larger one is worth
    /// records and index entries of its own.
    pub bundled_rows: usize,
    /// Rows below which a symbol's bundle is small. In the log it shares a record with those of
    /// other symbols, and in the index it takes in the next small one, so that a row a day does not
    /// cost an entry a day.
    pub small_bundle_rows: usize,
    /// The largest run that is copied into the index, which saves a read of the log. The index
    /// points into the log for larger ones.
    pub inline_bytes: usize,
    /// Records are gathered into frames of about this size, so that a large commit does not have to
    /// fit in memory.
    pub frame_bytes: usize,
    /// A commit starts a new segment once the last has this size. No commit spans two.
    pub segment_bytes: u64,
    /// Index entries held in memory past which a writer publishes them as a generation.
    ///
    /// An open replays the log from the last generation on, so this and the next three bound what it
    /// costs. A writer also publishes on closing, unless little is new.
    pub publish_entries: usize,
    /// Commits since the published index past which a writer publishes.
    pub publish_commits: u64,
    /// Log bytes since the published index past which a writer publishes.
    pub publish_bytes: u64,
    /// Work since the published index, counted in rows, past which a writer publishes. A small
    /// backfill can take as much as thousands of ordinary commits.
    pub publish_work: u64,
    /// The largest index whose tables are merged as part of publishing. A larger one's are merged on
    /// another thread, so that no commit waits for that.
    pub merge_bytes: u64,
    /// Segments of the log that a process keeps open and mapped.
    pub open_segments: usize,
    /// Index bytes held in memory past which a long commit or replay moves them to disk, as a
    /// generation that no other process sees.
    pub spill_bytes: usize,
    /// Words of a load's rows, of 8 bytes each, that are sorted in memory. Past that, sorted
    /// stretches wait in a temporary file under `index/` and are merged, so that a load does not
    /// have to fit in memory.
    pub sort_words: usize,
    /// The side of a tile, in cells. A read checks whole tiles, so small ones suit narrow reads,
    /// and large ones have less overhead.
    pub tile_side: usize,
    /// The most cells that a panel operation writes into the log and not into a chunk file, which
    /// would cost a small append a file and syncs of its own.
    pub log_cells: usize,
    /// Cells in one chunk file. It bounds the memory of a write, and of a pass over revisions.
    pub file_cells: usize,
    /// Changes to a panel after which its axes are stored whole, so that a read replays few edits.
    /// Long axes other than time wait for more changes, since they cost more to store.
    pub snapshot_changes: usize,
    /// Labels in a block of a time axis. A call reads only the blocks that it needs.
    pub time_block_labels: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            page_rows: 4096,
            growing_page_rows: 512,
            growing_page_bytes: 128 << 10,
            delta_cost_rows: 128,
            image_debt_rows: 2048,
            image_credit_bytes: 128,
            patched_edits: 8,
            grouped_vintages: 32,
            listed_column_changes: 8,
            bundled_rows: 256,
            small_bundle_rows: 32,
            inline_bytes: 256,
            frame_bytes: 1 << 20,
            segment_bytes: 256 << 20,
            publish_entries: 50_000,
            publish_commits: 1000,
            publish_bytes: 32 << 20,
            publish_work: 4_000_000,
            merge_bytes: 512 << 10,
            open_segments: 32,
            spill_bytes: 96 << 20,
            sort_words: 8 << 20,
            tile_side: 64,
            log_cells: 1 << 17,
            file_cells: 1 << 23,
            snapshot_changes: 64,
            time_block_labels: 4096,
        }
    }
}
