//! How to open a store.

use std::sync::Arc;
use std::time::Duration;

use vintagedb_format::log::FORMAT_VERSION;

use crate::storage::disk::{Disk, OsDisk};
use crate::{Time, Tuning};

/// How to open a store.
#[derive(Debug, Clone)]
pub struct OpenOptions {
    pub(crate) read_only: bool,
    pub(super) create: bool,
    pub(crate) timeout: Duration,
    pub(crate) tuning: Tuning,
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) clock: fn() -> Time,
    /// The format of a store that is created.
    pub(crate) format: u32,
    /// Whether no other handle opens it, so that its index need be published only at the end.
    pub(crate) is_aside: bool,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self {
            read_only: false,
            create: true,
            timeout: Duration::from_secs(30),
            tuning: Tuning::default(),
            disk: Arc::new(OsDisk),
            clock: Time::now,
            format: FORMAT_VERSION,
            is_aside: false,
        }
    }
}

impl OpenOptions {
    /// For reading and writing, creating the store if it is missing, with a timeout of 30 seconds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses writes, and needs no permission to write. Such an open never creates a store.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// Whether a missing store is created, or is not found.
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }

    /// How long a write waits for another writer.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}
