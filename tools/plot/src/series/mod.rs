//! The two pictures of a series: its vintages fanned out, and one period's value by as_of.

mod columns;
mod fan;
mod lines;
mod revisions;

use vintagedb::{Library, Period, ReadOptions, Result};

use crate::picture::Picture;

/// A series with its vintages, or one valid_time's revisions. It shows the first of the chosen
/// columns that holds numbers.
pub fn series(
    library: &Library,
    symbol: &str,
    valid_time: Option<Period>,
    options: &ReadOptions,
) -> Result<Picture> {
    match valid_time {
        None => fan::picture(library, symbol, options),
        Some(period) => revisions::picture(library, symbol, period, options),
    }
}
