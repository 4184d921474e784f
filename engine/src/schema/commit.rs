//! The value of the entry about a commit.

use bincode::{Decode, Encode};

use crate::storage::log::Head;

#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct CommitEntry {
    /// Where the log stood before it.
    pub before: Head,
    pub committed_at: i64,
    pub reverted_by: Option<u64>,
    /// The later commits that hold some of its vintages, repacked. They rise.
    pub repacked_in: Vec<u64>,
}
