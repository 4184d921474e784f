//! Observations in a table: the portal's CSV downloads, and any other with a mapping.

use std::collections::HashMap;
use std::path::Path;

use arrow_array::Array;
use vintagedb::Result;
use vintagedb_tables::{Sheet, ValidTimes};

use super::Load;
use super::units::{RowUnits, check_header};
use crate::calendar::{MINUTE, YEARS, delivery_day, hour_of};
use crate::points::Point;
use crate::timeline::{floats, sums};
use crate::values::{OtherUnit, Values};
use crate::{Input, Mapping};

/// The words by which the portal's headers name the inputs, beside "day ahead".
const HEADERS: [(&str, Input); 5] = [
    ("price", Input::Price),
    ("load", Input::Load),
    ("solar", Input::Solar),
    ("onshore", Input::Onshore),
    ("offshore", Input::Offshore),
];

/// A row that is read: its place in the sheet, its time, its delivery day, and the longest period that it can stand for.
struct Row {
    at: usize,
    time: i64,
    day: i64,
    minutes: i64,
    /// Whether its cell states an end, so that `minutes` is its length.
    is_interval: bool,
}

impl Row {
    fn new(at: usize, time: i64, cell: &str) -> Result<Self> {
        if time % (15 * MINUTE) != 0 || !YEARS.contains(&time) {
            return Err(invalid!("the time is not a quarter-hour of the years 1990 to 2099; correct it"));
        }
        let (start, longest) = (time / MINUTE % 60, |minutes: i64| [60, 15, 30, 15][minutes as usize / 15]);
        let end = cell
            .replace('\u{2013}', "-")
            .split_once(" - ")
            .and_then(|(_, end)| end.split_once(':')?.1.get(..2)?.parse::<i64>().ok());
        let length = end.map(|end| (end - start).rem_euclid(60)).filter(|length| [0, 15, 30].contains(length));
        let minutes = length.map_or(60, longest).min(longest(start));
        Ok(Self { at, time, day: delivery_day(time).start, minutes, is_interval: length.is_some() })
    }
}

/// For each delivery day, the resolution of one input. It is hourly if no value of it lies off the hour;
/// otherwise it is that of the day's rows, or the input's finest where a single row cannot tell.
fn resolutions(rows: &[Row], values: &[Option<f64>]) -> HashMap<i64, i64> {
    let finest = rows.iter().filter(|row| values[row.at].is_some()).map(|row| row.minutes).min().unwrap_or(60);
    let mut days = HashMap::<i64, (i64, bool)>::new();
    for row in rows {
        days.entry(row.day)
            .and_modify(|day| *day = (day.0.min(row.minutes), true))
            .or_insert((row.minutes, row.is_interval));
    }
    days.into_iter()
        .map(|(day, (minutes, is_told))| (day, if is_told { minutes.max(finest) } else { finest }))
        .collect()
}

impl Load {
    /// The columns that add up to each input.
    fn columns(&self, sheet: &Sheet) -> Result<Vec<(Input, Vec<usize>)>> {
        let mapped = |mapping: &Mapping| {
            let columns = mapping
                .names(|name| sheet.find(name).is_some())
                .into_iter()
                .map(|name| sheet.require(name, "the mapping"));
            Ok((mapping.input, columns.collect::<Result<_>>()?))
        };
        let known = |at: usize| {
            let header = sheet.columns[at].name.to_lowercase().replace(['-', '_'], " ");
            let named = Input::ALL.into_iter().find(|input| sheet.find(input.name()) == Some(at));
            let worded = HEADERS.iter().find(|(word, _)| header.contains("day ahead") && header.contains(word));
            Some((named.or(worded.map(|(_, input)| *input))?, vec![at]))
        };
        match (&self.mappings[..], (0..sheet.columns.len()).filter_map(known).collect::<Vec<_>>()) {
            ([], known) if known.is_empty() => Err(sheet.complain(format!(
                "none of the columns {} is known as an input; say which are with --map (in Python, mapping), such as --map load_forecast=COLUMN",
                sheet.names()
            ))),
            ([], known) => Ok(known),
            (mappings, _) => mappings.iter().map(mapped).collect(),
        }
    }

    /// Refuses a file that names another zone, or whose headers name another currency or unit.
    fn check_labels(&self, sheet: &Sheet, columns: &[(Input, Vec<usize>)]) -> Result<()> {
        let check_zone = |text: &str| text.rsplit_once("BZN|").map_or(Ok(()), |(_, zone)| self.zone.check(zone));
        for (input, parts) in columns {
            for at in parts {
                check_header(*input, &sheet.columns[*at].name).map_err(|error| sheet.blame(None, error))?;
            }
        }
        for column in &sheet.columns {
            check_zone(&column.name).map_err(|error| sheet.blame(None, error))?;
        }
        if let Some(area) = sheet.find("Area") {
            for row in 0..sheet.rows() {
                check_zone(&sheet.cell(area, row)).map_err(|error| sheet.blame_cell(area, row, error))?;
            }
        }
        Ok(())
    }

    /// The sum of some columns in each row.
    fn values(&self, sheet: &Sheet, columns: &[usize]) -> Result<Vec<Option<f64>>> {
        let column = |at: &usize| {
            floats(&self.reading.values(sheet, *at)?, &sheet.columns[*at].name)
                .map_err(|error| sheet.blame(None, error))
        };
        let parts = columns.iter().map(column).collect::<Result<Vec<_>>>()?;
        let is_empty: Vec<bool> = parts.iter().map(|part| part.null_count() == part.len()).collect();
        match is_empty.iter().position(|is_empty| *is_empty).filter(|_| is_empty.contains(&false)) {
            Some(at) => Err(sheet.complain(format!(
                "column {:?} has no value, so the sum has none; if the zone does not report it, leave it out of the mapping",
                sheet.columns[columns[at]].name
            ))),
            None => Ok(sums(&parts, sheet.rows())),
        }
    }

    pub(super) fn table(&self, path: &Path) -> Result<Values> {
        let (sheet, mut clock) = (self.reading.read(&[path.into()])?, ValidTimes::new(&self.reading));
        let (columns, sequence) = (self.columns(&sheet)?, sheet.find("Sequence"));
        self.check_labels(&sheet, &columns)?;
        let time = self.reading.time_column(&sheet, self.time_column.as_deref(), &[])?;
        if sheet.holds_dates(time) && self.reading.hour_column.is_none() {
            return Err(sheet.complain(
                "the times are dates alone, and the inputs are hourly; name the hours' column with --hour-column",
            ));
        }
        let sheet = clock.without_skipped(sheet, time, sequence.as_slice())?;
        let times = clock.read(&sheet, time, sequence.as_slice())?;
        // Sequence 2 is another auction.
        let wanted =
            (0..sheet.rows()).filter(|row| sequence.is_none_or(|at| !sheet.cell(at, *row).ends_with(['2', '3'])));
        let row = |at| {
            Row::new(at, times.value(at), &sheet.cell(time, at)).map_err(|error| sheet.blame_cell(time, at, error))
        };
        let rows = wanted.map(row).collect::<Result<Vec<_>>>()?;
        let mut read = Values::default();
        for (input, columns) in columns {
            let values = self.values(&sheet, &columns)?;
            add_input(&mut read, input, &sheet, &rows, &values)?;
        }
        Ok(read)
    }
}

/// Adds one input's value in each row, or passes it over where the row states another currency or unit.
fn add_input(read: &mut Values, input: Input, sheet: &Sheet, rows: &[Row], values: &[Option<f64>]) -> Result<()> {
    let minutes = resolutions(rows, values);
    let units = RowUnits::new(sheet);
    let mut seen = HashMap::new();
    for row in rows {
        let Some(value) = values[row.at] else { continue };
        if let Some(unit) = units.other(input, row.at) {
            read.passed_over.add(OtherUnit { input, unit }, [hour_of(row.time)]);
            continue;
        }
        if *seen.entry(row.time).or_insert(value) != value {
            let error = invalid!(
                "an earlier row has another {} for this time; if the times are local, give their zone with --tz",
                input.name()
            );
            return Err(sheet.blame(Some(row.at), error));
        }
        read.points.add(input, row.time, Point { minutes: minutes[&row.day], value });
    }
    Ok(())
}
