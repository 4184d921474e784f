//! What a caller asks of a snapshot.

use crate::Time;
use crate::schema::At;

options! {
    /// Which commit a [`Snapshot`](super::Snapshot) is of, and up to when it knows anything.
    SnapshotOptions {
        /// A commit or a pin. The default is the newest.
        at_commit: Option<At>,
        /// In place of that, the last commit that was made by this instant.
        stored_by: Option<Time>,
        /// Hides all that became known after this instant.
        as_of: Option<Time>,
    }
}
