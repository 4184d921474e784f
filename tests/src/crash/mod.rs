//! Tools for breaking stores: a disk that records and fails, power cuts made from its record, and a
//! workload for both.

pub mod disk;
pub mod power;
pub mod workload;

/// Whether to run the long checks whole. Otherwise each runs a seeded slice.
pub fn is_soak() -> bool {
    crate::soak_factor() > 1
}
