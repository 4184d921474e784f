//! Publishing: writing the index entries that are in memory as a new generation, so that the next
//! open need not replay their commits. It needs no lock, and other processes may do it at once.

use super::recovery;
use crate::storage::State;
use crate::storage::index::Generation;
use crate::storage::log::Head;
use crate::{Result, Tuning};

/// How often publishing is tried while other processes delete the generations that it builds on.
const ATTEMPTS: usize = 8;

/// What an open would have to replay, or a bound on that.
#[derive(Debug, Clone, Copy)]
pub(super) struct Backlog {
    entries: usize,
    commits: u64,
    log_bytes: u64,
    work: u64,
}

impl Backlog {
    pub const NONE: Self = Self {
        entries: 0,
        commits: 0,
        log_bytes: 0,
        work: 0,
    };

    /// What a writer leaves for the next open when it closes.
    pub const ON_CLOSING: Self = Self {
        entries: 100,
        commits: 100,
        log_bytes: 1 << 20,
        work: 200_000,
    };

    /// What a writer lets gather between its commits.
    pub fn while_writing(tuning: &Tuning) -> Self {
        Self {
            entries: tuning.publish_entries,
            commits: tuning.publish_commits,
            log_bytes: tuning.publish_bytes,
            work: tuning.publish_work,
        }
    }

    /// Whether a state has more than this unpublished. What was spilled is always too much.
    pub fn is_exceeded_by(self, state: &State) -> bool {
        let published = match state.index.base() {
            Some(base) if base.is_private() => return true,
            Some(base) => base.seal.head,
            None => Head::EMPTY,
        };
        state.index.recent_entries() > self.entries
            || state.head.commit - published.commit > self.commits
            || state.head.end - published.end > self.log_bytes
            || state.unpublished_work > self.work
    }
}

/// This state or a later one, over a published generation that has all of this state's commits.
pub(super) fn published(mut state: State) -> Result<State> {
    let files = state.files.clone();
    let wanted = state.head.commit;
    let mut attempt = 1;
    loop {
        match state.publish() {
            Ok(()) => return Ok(state),
            Err(error) if error.is_in_index() => return recovery::rebuilt(&files, error.message()),
            Err(error) if error.is_shortage() || attempt == ATTEMPTS => return Err(error),
            // Another process has most likely published, and deleted the generation in use here.
            Err(_) => attempt += 1,
        }
        state = match recovery::newest_generation(&files)? {
            Some(newest) if newest.head.commit >= wanted => return Ok(newest),
            Some(newest) => recovery::replay(newest, 0)?,
            None if has_lost_its_base(&state) => recovery::replay_all(&files)?,
            None => state,
        };
    }
}

fn has_lost_its_base(state: &State) -> bool {
    state
        .index
        .base()
        .is_some_and(|base| Generation::read_seal(base.dir()).is_err())
}
