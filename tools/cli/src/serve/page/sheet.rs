//! One page of a table, with each cell as the text that is shown.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use jiff::SignedDuration;
use serde::Serialize;
use vintagedb::Result;

use super::address::Link;
use crate::output::Speller;
use crate::serve::body::failed;

const MOST_ROWS: usize = 500;
/// A page of many columns has fewer rows, so that a browser can still lay it out at once.
const MOST_CELLS: usize = 10_000;
const LEAST_ROWS: usize = 20;

#[derive(Default, Serialize)]
pub struct Sheet {
    pub headings: Vec<Heading>,
    pub lines: Vec<Line>,
    pub paging: Paging,
}

#[derive(Serialize)]
pub struct Heading {
    name: String,
    is_number: bool,
}

impl Heading {
    pub fn new(name: &str, ty: &DataType) -> Self {
        Self {
            name: name.into(),
            is_number: ty.is_numeric(),
        }
    }
}

#[derive(Default, Serialize)]
pub struct Line {
    /// `None` is a null.
    pub cells: Vec<Option<String>>,
    /// By their positions, what the cells that were revised held before.
    pub before: BTreeMap<usize, Option<String>>,
    /// The classes that colour it.
    pub marks: Vec<&'static str>,
    /// What a click on its first cell sets. It may be nothing.
    pub link: Link,
}

/// Where a page lies among all the rows, in the order in which they are shown.
#[derive(Default, Clone, Serialize)]
pub struct Paging {
    pub total: usize,
    /// From 1.
    pub page: usize,
    pub pages: usize,
    pub rows: Range<usize>,
}

impl Paging {
    /// The page of this number, or the nearest that there is.
    pub fn new(total: usize, page: usize, size: usize) -> Self {
        let pages = total.div_ceil(size).max(1);
        let page = page.clamp(1, pages);
        Self {
            total,
            page,
            pages,
            rows: (page - 1) * size..total.min(page * size),
        }
    }

    pub fn size_for(columns: usize) -> usize {
        (MOST_CELLS / columns.max(1)).clamp(LEAST_ROWS, MOST_ROWS)
    }
}

/// A column's values as the routes spell them, but a time that has no zone without its Z, and a duration
/// as one types it.
pub fn exact(column: &ArrayRef) -> Result<Vec<Option<String>>> {
    let speller = Speller::new(column).map_err(failed)?;
    let respelled = |text: String| match column.data_type() {
        DataType::Timestamp(_, None) => text.replace('Z', ""),
        DataType::Duration(_) => text
            .parse()
            .map_or(text, |length: SignedDuration| format!("{length:#}")),
        _ => text,
    };
    Ok((0..column.len())
        .map(|row| speller.get(row).map(respelled))
        .collect())
}

/// The same with times as short as all of them allow.
pub fn shown(column: &ArrayRef) -> Result<Vec<Option<String>>> {
    let mut texts = exact(column)?;
    if let DataType::Timestamp(..) = column.data_type() {
        shorten_times(texts.iter_mut().flatten().collect());
    }
    Ok(texts)
}

pub fn shorten_times(times: Vec<&mut String>) {
    let all_end_in = |end| {
        times
            .iter()
            .all(|time| time.trim_end_matches('Z').ends_with(end))
    };
    let are_dates = all_end_in("T00:00:00");
    let are_minutes = all_end_in(":00");
    for time in times {
        let zone = if time.ends_with('Z') { "Z" } else { "" };
        *time = match (time.split_once('T'), time.rsplit_once(':')) {
            (Some((date, _)), _) if are_dates => date.into(),
            (_, Some((minutes, _))) if are_minutes => format!("{minutes}{zone}"),
            _ => time.clone(),
        }
        .replace('T', " ");
    }
}

/// A time in UTC, for where a fraction of a second says nothing.
pub fn in_whole_seconds(time: &str) -> String {
    time.split_once('.')
        .map_or(time.into(), |(whole, _)| format!("{whole}Z"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn short<const N: usize>(times: [&str; N]) -> [String; N] {
        let mut times = times.map(String::from);
        shorten_times(times.iter_mut().collect());
        times
    }

    #[test]
    fn the_times_of_a_column_are_all_as_long() {
        assert_eq!(short(["2024-01-02T00:00:00Z"]), ["2024-01-02"]);
        assert_eq!(
            short(["2024-01-02T00:00:00Z", "2024-01-02T00:15:00Z"]),
            ["2024-01-02 00:00Z", "2024-01-02 00:15Z"]
        );
        assert_eq!(short(["2024-01-02T00:00:00.5"]), ["2024-01-02 00:00:00.5"]);
    }

    #[test]
    fn a_page_past_the_end_is_the_last() {
        assert_eq!(Paging::new(25, 9, 10).rows, 20..25);
        assert_eq!(Paging::new(0, 0, 10).rows, 0..0);
    }
}
