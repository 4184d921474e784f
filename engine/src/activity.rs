//! How fresh a symbol or a panel is, and how it has changed since some commit.

/// The newest that it has. The times are `None` where it has no such thing.
#[derive(Default)]
pub(crate) struct Latest {
    pub valid_time: Option<i64>,
    pub as_of: Option<i64>,
    pub fetched_at: Option<i64>,
}

/// Rows of a series, or times of a panel.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Counts {
    pub added: u64,
    pub revised: u64,
    pub removed: u64,
}

/// What has become of it.
#[derive(Default)]
pub(crate) struct Difference {
    /// `None` where the earlier state is discarded.
    pub counts: Option<Counts>,
    /// The first and the last valid_time concerned.
    pub times: Option<(i64, i64)>,
    /// Whether a read as of an earlier time may now give another answer.
    pub is_rewritten: bool,
}

impl Difference {
    /// For something that cannot be compared with what it was.
    pub const UNKNOWN: Self = Self {
        counts: None,
        times: None,
        is_rewritten: true,
    };

    pub fn note_time(&mut self, time: i64) {
        let (first, last) = self.times.unwrap_or((time, time));
        self.times = Some((first.min(time), last.max(time)));
    }
}
