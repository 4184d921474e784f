//! Which vintage a row came from.

/// The vintage that gave a row its value: its version, and whether it is reconstructed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Origin(pub u64);

impl Origin {
    /// Of a row that no vintage gave.
    pub const NONE: Self = Self(u64::MAX);

    pub fn new(version: u64, reconstructed: bool) -> Self {
        Self(version << 1 | u64::from(reconstructed))
    }

    pub fn version(self) -> u64 {
        self.0 >> 1
    }

    pub fn is_reconstructed(self) -> bool {
        self.0 & 1 == 1
    }
}
