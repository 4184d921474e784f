//! What callers pass to the panel calls.

use super::value::Value;
use crate::schema::At;
use crate::{Known, Period, Time};

options! {
    /// When a panel operation became known, and how it fills the cells that it adds.
    PanelOptions {
        /// When it became known. The default is now. It may not precede the panel's last.
        as_of: Option<Time>,
        /// Accepts an as_of more than a day ahead of the clock.
        allow_future: bool,
        /// By variable, what the cells that this call adds without a value read as. A variable that
        /// this call creates keeps its entry as its fill value.
        fill_values: List<(String, Value)>,
        /// Times and symbols in a chunk, for a panel that this call creates or replaces. The
        /// default is 512 x 1,024.
        grid: Option<(u32, u32)>,
        /// For `pivot`: the IANA name of the time axis's zone. The default is UTC.
        tz: Option<String>,
        /// For `pivot`: stores what a clock in that zone shows, without the zone.
        zoneless: bool,
        /// When each time became known, in place of an as_of. For `write`, `create`, `append`,
        /// `widen_and_append` and `pivot`.
        known: Option<Known>,
    }
    hidden {
        /// Whether the as_of was written as a date alone, where that is known.
        as_of_is_date: Option<bool>,
    }
}

impl PanelOptions {
    /// The first version of the format that can hold such an operation.
    pub(crate) fn format(&self) -> u32 {
        if self.known.is_some() { 2 } else { 1 }
    }

    /// With its as_of as a user wrote it, which tells a date alone from midnight.
    #[doc(hidden)]
    pub fn dated(mut self, as_of: Option<Period>) -> Self {
        self.as_of = as_of.map(Period::as_of);
        self.as_of_is_date = as_of.map(Period::is_day);
        self
    }

    /// With one more fill value.
    pub fn fill_value(mut self, variable: impl Into<String>, value: impl Into<Value>) -> Self {
        let fill_values = self.fill_values.get_or_insert_default();
        fill_values.push((variable.into(), value.into()));
        self
    }
}

options! {
    /// Which part of a panel to read, and as of when.
    PanelReadOptions {
        /// The variables, in this order. Coordinates come along. The default is all.
        variables: List<String>,
        /// The first time label to include. A text that states no zone is in the zone of the
        /// axis.
        start: Option<Value>,
        /// The last time label to include. A text that is a date alone includes that whole day.
        end: Option<Value>,
        /// The symbols, in this order. The default is all.
        symbols: List<Value>,
        /// By the name of an axis other than time, its labels, in this order. The default is all.
        select: List<(String, Vec<Value>)>,
        /// Reads the axes, variables and cells of this moment.
        as_of: Option<Time>,
        /// Reads the store as it was after this commit or pin.
        at_commit: Option<At>,
        /// Shows the time axis in the zone of this IANA name, whose calendar then counts for a
        /// range and a period.
        tz: Option<String>,
        /// Gives the time labels as a clock in their zone shows them, without the zone.
        zoneless: bool,
    }
}

impl PanelReadOptions {
    /// With only these labels of one more axis.
    pub fn select_labels(
        mut self,
        axis: impl Into<String>,
        labels: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        let labels = labels.into_iter().map(Into::into).collect();
        self.select
            .get_or_insert_default()
            .push((axis.into(), labels));
        self
    }
}
