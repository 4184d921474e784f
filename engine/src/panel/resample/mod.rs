//! Grouping time labels, and reducing each variable over the groups.

mod grouping;
mod in_memory;
mod method;
mod tally;

pub use grouping::Grouping;
pub(super) use grouping::Groups;
pub use in_memory::reduce_groups;
pub use method::Method;
pub(super) use method::{Rules, methods};
pub(super) use tally::Tallies;
