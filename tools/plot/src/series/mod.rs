//! The pictures of a series: its vintages fanned out, one period's value by as_of, and its triangle.

mod columns;
mod fan;
mod keys;
mod revisions;
mod triangle;

use vintagedb::internals::{Asked, library_at_one_commit, scan_one};
use vintagedb::{Library, Period, ReadOptions, Result};

use crate::picture::Picture;
use keys::Combinations;

/// Which picture of a series to draw.
#[derive(Clone, Copy)]
pub enum View {
    /// The series, with its earlier vintages behind it.
    Fan,
    /// One period's value by as_of.
    Period(Period),
    /// Every value by valid_time and as_of.
    Triangle,
}

impl View {
    /// The one that a caller's arguments ask for.
    pub fn new(valid_time: Option<Period>, is_triangle: bool) -> Result<Self> {
        match (valid_time, is_triangle) {
            (None, false) => Ok(Self::Fan),
            (None, true) => Ok(Self::Triangle),
            (Some(period), false) => Ok(Self::Period(period)),
            (Some(_), true) => Err(invalid!(
                "a triangle shows many periods; give a range in place of the valid_time"
            )),
        }
    }
}

/// It shows the first of the chosen columns that holds numbers. Where the chosen rows have several
/// keys, a fan shows a line for each.
pub fn series(
    library: &Library,
    symbol: &str,
    view: View,
    options: &ReadOptions,
) -> Result<Picture> {
    let (library, options) = &library_at_one_commit(library, options)?;
    let draw = |title: &str, options: &ReadOptions| match view {
        View::Fan => fan::picture(library, symbol, title, options),
        View::Period(period) => revisions::picture(library, symbol, title, period, options),
        View::Triangle => triangle::picture(library, symbol, title, options),
    };
    if library.keys().is_empty() {
        return draw(symbol, options);
    }
    let scan = match view {
        View::Period(period) => {
            let within = options.clone().start(period.start()).end(period.end());
            scan_one(library, symbol, Asked::History, &within)?
        }
        View::Triangle => scan_one(library, symbol, Asked::FirstRelease, options)?,
        View::Fan => scan_one(library, symbol, Asked::Known, options)?,
    };
    let combinations = Combinations::of(library, &scan)?;
    if matches!(view, View::Fan) && combinations.are_several() {
        return combinations.picture(library, symbol, &scan);
    }
    combinations.check_at_most(1, symbol)?;
    let (title, options) = combinations.first(symbol, options);
    draw(&title, &options)
}
