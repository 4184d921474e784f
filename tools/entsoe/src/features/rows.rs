//! The features themselves: residual load, lags by clock time, the calendar, and labels.

use std::collections::BTreeSet;
use std::f64::consts::TAU;
use std::sync::Arc;

use arrow_array::builder::Float64Builder;
use arrow_array::{Array, ArrayRef, BooleanArray, FixedSizeListArray, Float64Array, RecordBatch};
use arrow_schema::{DataType, Field};
use arrow_select::filter::filter_record_batch;
use jiff::tz::Offset;
use vintagedb::Result;

use super::Build;
use crate::Input;
use crate::calendar::{Hours, timestamp};
use crate::observations::instants;
use crate::timeline::Timeline;

pub(super) const LAGS: usize = 24;
/// The further lags of a set with a cutoff, which a bidder always has.
pub(super) const FAR_LAGS: [usize; 2] = [48, 168];
const NOW: i64 = i64::MAX;

/// How many rows were left out and why, and what a cutoff hides.
#[derive(Debug, Default)]
pub struct Report {
    pub hours: usize,
    /// The rows that are stored, and the reasons for the others, each with its count.
    pub complete: usize,
    pub skipped: Vec<(String, usize)>,
    /// The columns that are null because they were not yet known at the cutoff, each with its count of rows.
    pub not_yet_known: Vec<(String, usize)>,
    /// An input that the zone does not report at all, and that counts as none in the residual load.
    pub unreported: Option<&'static str>,
}

impl Report {
    /// What to do where a cutoff hides even last week's prices, as it does for all that was fetched long after delivery.
    pub fn advice(&self) -> Option<&'static str> {
        let hides = |(name, rows): &(String, usize)| name == "lagged_price_168" && rows * 2 > self.hours;
        self.not_yet_known.iter().any(hides).then_some(
            "most rows know nothing at the cutoff, since their inputs were stored after delivery; fetch or load them with backfill",
        )
    }
}

fn count(counts: &mut Vec<(String, usize)>, name: &str, more: usize) {
    match counts.iter_mut().find(|(held, _)| held == name) {
        Some((_, count)) => *count += more,
        None => counts.extend((more > 0).then(|| (name.into(), more))),
    }
}

enum Column {
    Plain(ArrayRef),
    /// Its lags from 1 on, which are stored as one list.
    Lags(Vec<Float64Array>),
    Label(ArrayRef),
}

pub struct Features {
    columns: Vec<(String, Column)>,
    /// For each row, whether it has all that a stored row needs.
    complete: BooleanArray,
    pub hours: Hours,
    pub report: Report,
}

impl Features {
    fn batch(columns: Vec<(String, ArrayRef)>) -> Result<RecordBatch> {
        Ok(RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, array)| (name, array, true)))?)
    }

    /// Every row that has its price and price lags, with a column for each lag, and with the labels.
    pub fn frame(&self) -> Result<RecordBatch> {
        let mut flat = Vec::new();
        for (name, column) in &self.columns {
            match column {
                Column::Plain(array) | Column::Label(array) => flat.push((name.clone(), array.clone())),
                Column::Lags(lags) => flat.extend(
                    lags.iter()
                        .zip(1..)
                        .map(|(array, lag)| (format!("{name}_{lag}"), Arc::new(array.clone()) as ArrayRef)),
                ),
            }
        }
        Self::batch(flat)
    }

    /// The complete rows of [`Self::frame`].
    pub fn complete_frame(&self) -> Result<RecordBatch> {
        Ok(filter_record_batch(&self.frame()?, &self.complete)?)
    }

    /// The complete rows, with lags as lists and without labels.
    pub(super) fn stored(&self) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for (name, column) in &self.columns {
            match column {
                Column::Plain(array) => columns.push((name.clone(), array.clone())),
                Column::Lags(lags) => {
                    let mut items = Float64Builder::with_capacity(self.complete.len() * LAGS);
                    for row in 0..self.complete.len() {
                        lags.iter().for_each(|lag| items.append_option(lag.is_valid(row).then(|| lag.value(row))));
                    }
                    let field = Field::new_list_field(DataType::Float64, true).into();
                    columns.push((
                        name.clone(),
                        Arc::new(FixedSizeListArray::try_new(field, LAGS as i32, Arc::new(items.finish()), None)?),
                    ));
                }
                Column::Label(_) => {}
            }
        }
        Ok(filter_record_batch(&Self::batch(columns)?, &self.complete)?)
    }
}

pub(super) struct Inputs {
    pub timelines: Vec<Timeline>,
    /// The position in the timelines of the first row's hour.
    pub offset: usize,
    pub unreported: Option<Input>,
}

/// A row's hour, its position in the timelines, and the moment at which its features have to be known.
struct Row {
    time: i64,
    at: usize,
    known_at: i64,
}

fn calendar(rows: &[Row]) -> Vec<(String, Column)> {
    let clocks: Vec<_> = rows.iter().map(|row| Offset::UTC.to_datetime(timestamp(row.time))).collect();
    type Place = fn(&jiff::civil::DateTime) -> i8;
    let cycles: [(&str, u8, Place); 3] = [
        ("hour_of_day", 24, |clock| clock.hour()),
        ("weekday", 7, |clock| clock.weekday().to_monday_zero_offset()),
        ("month", 12, |clock| clock.month() - 1),
    ];
    let mut columns = Vec::new();
    for (name, length, place) in cycles {
        for (suffix, wave) in [("sin", f64::sin as fn(f64) -> f64), ("cos", f64::cos)] {
            let values: Vec<f64> = (0..length).map(|at| wave(TAU * f64::from(at) / f64::from(length))).collect();
            let array = Float64Array::from_iter_values(clocks.iter().map(|clock| values[place(clock) as usize]));
            columns.push((format!("{name}_{suffix}"), Column::Plain(Arc::new(array))));
        }
    }
    columns
}

impl Inputs {
    fn value(&self, input: Input, at: usize, known_at: i64) -> Option<f64> {
        self.timelines[input as usize].at(at, known_at)
    }

    /// An input's value, or none of it where the zone does not report it.
    fn amount(&self, input: Input, at: usize, known_at: i64) -> Option<f64> {
        if self.unreported == Some(input) { Some(0.0) } else { self.value(input, at, known_at) }
    }

    fn residual(&self, at: usize, known_at: i64) -> Option<f64> {
        Some(
            self.amount(Input::Load, at, known_at)?
                - self.amount(Input::Wind, at, known_at)?
                - self.amount(Input::Solar, at, known_at)?,
        )
    }

    /// The rows of the frame, and which of them are complete. Under a cutoff, every hour is both.
    fn rows(&self, build: &Build, hours: Hours, report: &mut Report) -> (Vec<Row>, Vec<bool>) {
        let (mut rows, mut complete) = (Vec::new(), Vec::new());
        for (time, at) in hours.each().zip(self.offset..) {
            let lacks = |input: &Input| build.cutoff.is_none() && self.amount(*input, at, NOW).is_none();
            let lacks_lags =
                build.cutoff.is_none() && (1..=LAGS).any(|lag| self.value(Input::Price, at - lag, NOW).is_none());
            let lacking = match Input::HOURLY.into_iter().find(lacks) {
                Some(Input::Price) => Some(Input::Price.name()),
                _ if lacks_lags => Some("lagged_price"),
                other => other.map(Input::name),
            };
            lacking.into_iter().for_each(|name| count(&mut report.skipped, name, 1));
            if !lacks(&Input::Price) && !lacks_lags {
                rows.push(Row { time, at, known_at: build.cutoff.as_ref().map_or(NOW, |cutoff| cutoff.before(time)) });
                complete.push(lacking.is_none());
            }
        }
        (rows, complete)
    }

    pub fn features(&self, build: &Build, hours: Hours) -> Result<Features> {
        let mut report =
            Report { hours: hours.count(), unreported: self.unreported.map(Input::name), ..Report::default() };
        let (rows, complete) = self.rows(build, hours, &mut report);
        report.complete = complete.iter().filter(|is_complete| **is_complete).count();
        let mut known = |name: &str, lag: usize, value: &dyn Fn(usize, i64) -> Option<f64>| {
            let array: Float64Array = rows.iter().map(|row| value(row.at - lag, row.known_at)).collect();
            let hidden =
                rows.iter().enumerate().filter(|(at, row)| array.is_null(*at) && value(row.at - lag, NOW).is_some());
            count(&mut report.not_yet_known, name, hidden.count());
            array
        };
        let (price, residual) =
            (|at, known_at| self.value(Input::Price, at, known_at), |at, known_at| self.residual(at, known_at));
        let later =
            |hours: usize| Arc::new(rows.iter().map(|row| price(row.at + hours, NOW)).collect::<Float64Array>());
        let plain = |name: &str, array: ArrayRef| (name.to_owned(), Column::Plain(array));
        let mut columns =
            vec![plain("valid_time", instants(rows.iter().map(|row| row.time))), plain(Input::Price.name(), later(0))];
        for input in &Input::HOURLY[1..] {
            columns.push(plain(
                input.name(),
                Arc::new(known(input.name(), 0, &|at, known_at| self.value(*input, at, known_at))),
            ));
        }
        columns.push(plain("residual_load", Arc::new(known("residual_load", 0, &residual))));
        for (name, value) in
            [("lagged_price", &price as &dyn Fn(usize, i64) -> Option<f64>), ("lagged_residual_load", &residual)]
        {
            columns.push((
                name.into(),
                Column::Lags((1..=LAGS).map(|lag| known(&format!("{name}_{lag}"), lag, value)).collect()),
            ));
            for lag in FAR_LAGS.into_iter().filter(|_| build.cutoff.is_some()) {
                let name = format!("{name}_{lag}");
                columns.push(plain(&name, Arc::new(known(&name, lag, value))));
            }
        }
        columns.extend(calendar(&rows));
        let horizons: BTreeSet<usize> = build.horizons.iter().copied().collect();
        columns
            .extend(horizons.into_iter().map(|hours| (format!("target_price_{hours}"), Column::Label(later(hours)))));
        Ok(Features { columns, complete: complete.into(), hours, report })
    }
}
