//! The column names that have a meaning of their own.

pub(crate) const VALID_TIME: &str = "valid_time";
pub(crate) const SYMBOL: &str = "symbol";
pub(super) const RETRACTED: &str = "retracted";

pub(crate) const AS_OF: &str = "as_of";
pub(super) const VERSION: &str = "version";
pub(super) const SOURCE: &str = "source";
pub(super) const SOURCE_URL: &str = "source_url";
pub(super) const FETCHED_AT: &str = "fetched_at";
pub(super) const RECONSTRUCTED: &str = "vintage_reconstructed";

/// The columns that say where a row came from, in their usual order.
pub(crate) const PROVENANCE: [&str; 6] = [
    AS_OF,
    VERSION,
    SOURCE,
    SOURCE_URL,
    FETCHED_AT,
    RECONSTRUCTED,
];

/// In the history of a table without a key, what tells its rows apart and gives their order.
pub(super) const ROW_ORDER: &str = "row_order";
