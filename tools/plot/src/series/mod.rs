//! The two pictures of a series: its vintages fanned out, and one period's value by as_of.

mod columns;
mod fan;
mod keys;
mod lines;
mod revisions;

use vintagedb::{Library, Period, ReadOptions, Result};

use crate::picture::Picture;
use keys::Combinations;

/// A series with its vintages, or one valid_time's revisions. It shows the first of the chosen
/// columns that holds numbers. Where the chosen rows have several keys, it shows a line for each.
pub fn series(
    library: &Library,
    symbol: &str,
    valid_time: Option<Period>,
    options: &ReadOptions,
) -> Result<Picture> {
    let draw = |title: &str, options: &ReadOptions| match valid_time {
        None => fan::picture(library, symbol, title, options),
        Some(period) => revisions::picture(library, symbol, title, period, options),
    };
    if library.keys().is_empty() {
        return draw(symbol, options);
    }
    let frame = match valid_time {
        Some(period) => library.history(
            symbol,
            &options.clone().start(period.start()).end(period.end()),
        )?,
        None => library.read_as_of(symbol, options)?,
    };
    let combinations = Combinations::of(library, &frame)?;
    if valid_time.is_none() && combinations.are_several() {
        return combinations.picture(library, symbol, &frame);
    }
    combinations.check_at_most(1, symbol)?;
    let (title, options) = combinations.first(symbol, options);
    draw(&title, &options)
}
