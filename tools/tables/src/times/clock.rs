//! What a local clock shows at the start of each row's period: a date may come with an hour, and
//! a period may be named by its end. A numbered interval counts on from there.

use std::cell::OnceCell;

use jiff::civil::{DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use vintagedb::internals::{Civil, Precision};
use vintagedb::{Error, Period, Result};

use super::intervals::Intervals;
use super::written::{Written, missing};
use super::{Purpose, hours};
use crate::numbers::is_digits;
use crate::{Reading, Sheet};

/// The columns that only help to tell the time.
#[derive(Clone, Copy)]
pub(super) struct Helpers {
    pub hours: Option<usize>,
    pub dst_flags: Option<usize>,
    pub intervals: Option<Intervals>,
}

impl Helpers {
    pub fn find(reading: &Reading, sheet: &Sheet) -> Result<Self> {
        let intervals = reading.interval_column.as_deref();
        let intervals = sheet.require_if_named(intervals, "--interval-column")?;
        Ok(Self {
            hours: sheet.require_if_named(reading.hour_column.as_deref(), "--hour-column")?,
            dst_flags: sheet.require_if_named(reading.dst_column.as_deref(), "--dst-column")?,
            intervals: intervals.and_then(|column| Intervals::new(reading, column)),
        })
    }

    pub fn columns(self) -> [Option<usize>; 3] {
        [
            self.hours,
            self.dst_flags,
            self.intervals.map(|it| it.column),
        ]
    }
}

/// One sheet's column of valid times.
pub(super) struct Clock<'a> {
    sheet: &'a Sheet,
    at: usize,
    is_zone_stated: bool,
    written: Written<'a>,
    pub zone: TimeZone,
    pub helpers: Helpers,
    /// The length of the periods, where times name their ends.
    pub ending: Option<SignedDuration>,
    /// Whether the times are dates, with no column of hours or intervals to go with them.
    pub has_dates_alone: bool,
    is_newest_first: OnceCell<bool>,
}

fn holds_intervals(sheet: &Sheet, at: usize) -> bool {
    let evidence = &sheet.columns[at].evidence;
    evidence.times.has_intervals || (evidence.is_mostly_times() && !evidence.times.has_undashed)
}

impl<'a> Clock<'a> {
    pub fn new(reading: &'a Reading, sheet: &'a Sheet, at: usize) -> Result<Self> {
        let helpers = Helpers::find(reading, sheet)?;
        let ending = reading
            .hour_ending
            .map(SignedDuration::try_from)
            .transpose();
        let ending = ending.map_err(|error| invalid!("--hour-ending: {error}"))?;
        if ending.is_some() && holds_intervals(sheet, at) {
            return Err(sheet.complain(
                "the times are intervals, of which the start is taken; leave out --hour-ending",
            ));
        }
        Ok(Self {
            sheet,
            at,
            is_zone_stated: reading.tz.is_some(),
            written: reading.written(sheet, at, Purpose::ValidTime)?,
            zone: reading.zone_of(sheet, at)?,
            helpers,
            ending,
            has_dates_alone: sheet.holds_dates(at)
                && helpers.hours.is_none()
                && helpers.intervals.is_none(),
            is_newest_first: OnceCell::new(),
        })
    }

    /// The clock's reading at the start of a row's period, or of the hour or day that its interval
    /// lies in. An error names its cell.
    pub fn start(&self, row: usize) -> Result<Civil> {
        let blame = |column, error| self.sheet.blame_cell(column, row, error);
        let written = (self.written)(row).and_then(|civil| civil.ok_or_else(missing));
        let mut civil = written.map_err(|error| blame(self.at, error))?;
        if self.helpers.hours.is_some() || self.helpers.intervals.is_some() {
            civil = self.date_alone(civil).map_err(|it| blame(self.at, it))?;
        }
        if let Some(at) = self.helpers.hours {
            let with_hour = self.with_hour(civil, &self.sheet.cell(at, row));
            civil = with_hour.map_err(|error| blame(at, error))?;
        }
        match self.ending {
            Some(length) => {
                (self.start_before(civil, length)).map_err(|it| self.blame_clock(row, it))
            }
            None => Ok(civil),
        }
    }

    /// An error about the cell that has a row's time of day.
    fn blame_clock(&self, row: usize, error: Error) -> Error {
        let column = self.helpers.hours.unwrap_or(self.at);
        self.sheet.blame_cell(column, row, error)
    }

    /// The period that starts so.
    pub fn place(&self, row: usize, start: &Civil) -> Result<Period> {
        start.in_zone(&self.zone).map_err(|error| {
            let advice = self
                .advice_on_counted_hours()
                .filter(|_| self.is_skipped(row));
            let advised = advice.map(|advice| invalid!("{error}; {advice}"));
            self.blame_clock(row, advised.unwrap_or(error))
        })
    }

    /// The instant at which a row starts, given the period that `place` has found.
    pub fn instant(&self, row: usize, period: Period) -> Result<i64> {
        let Some(intervals) = self.helpers.intervals else {
            return Ok(period.start().nanos());
        };
        let start = intervals.start(&self.sheet.cell(intervals.column, row), period);
        start.map_err(|error| self.sheet.blame_cell(intervals.column, row, error))
    }

    /// For hours that may be counted through their day, whatever the clock shows.
    fn advice_on_counted_hours(&self) -> Option<String> {
        let hours = self
            .helpers
            .hours
            .filter(|_| self.helpers.intervals.is_none())?;
        let others = match self.ending {
            Some(_) => "--hour-column and --hour-ending",
            None => "--hour-column",
        };
        Some(format!(
            "if the hours count from 1 to 23, 24 or 25, give --interval-column {:?} --interval 1h \
             in place of {others}",
            self.sheet.columns[hours].name
        ))
    }

    /// A time that an hour or an interval is to be added to.
    fn date_alone(&self, mut date: Civil) -> Result<Civil> {
        // Publishers write a local day as the instant of its midnight, or as midnight in UTC.
        let is_local = self.is_zone_stated && self.helpers.intervals.is_some();
        if is_local && date.start.time() != Time::midnight() && date.zone.is_some() {
            let instant =
                Timestamp::from_nanosecond(date.in_zone(&self.zone)?.start().nanos().into());
            date.start = instant.map_or(date.start, |it| self.zone.to_datetime(it));
        }
        let flag = match self.helpers.hours {
            Some(_) => "--hour-column",
            None => "--interval-column",
        };
        if date.start.time() != Time::midnight() || matches!(date.precision, Precision::Months(_)) {
            return Err(invalid!(
                "{flag} goes with dates, and this is no date alone; leave it out"
            ));
        }
        Ok(Civil {
            precision: Precision::Day,
            zone: date.zone.filter(|_| !is_local),
            ..date
        })
    }

    /// The date with the hour of its row.
    fn with_hour(&self, date: Civil, cell: &str) -> Result<Civil> {
        let Some(hour) = hours::parse(cell) else {
            let counted = self.advice_on_counted_hours().filter(|_| is_digits(cell));
            let advice = counted.unwrap_or("correct it".into());
            return Err(invalid!(
                "{cell:?} is not an hour from 0 to 24 or a clock time; {advice}"
            ));
        };
        if self.ending.is_some() && !hours::can_be_an_end(cell, hour) {
            return Err(invalid!(
                "{cell:?} is not the end of an hour of that date; \
                 write midnight as 24:00, or leave out --hour-ending"
            ));
        }
        if self.ending.is_none() && hour.ends_day {
            return Err(invalid!(
                "the hour {cell:?} suggests that hours are named by their end; give --hour-ending"
            ));
        }
        let start = hour
            .on(date.start.date())
            .map_err(|error| invalid!("{error}"))?;
        Ok(Civil {
            start,
            precision: Precision::Instant,
            zone: date.zone,
        })
    }

    /// The start of the period with this end.
    fn start_before(&self, end: Civil, length: SignedDuration) -> Result<Civil> {
        if self.has_dates_alone {
            return Err(invalid!(
                "--hour-ending needs the hours; name their column with --hour-column"
            ));
        }
        if length == SignedDuration::from_hours(1) && end.start.minute() != 0 {
            return Err(invalid!(
                "{} is not the end of an hour; \
                 give the length of the periods, as --hour-ending=15m",
                end.start
            ));
        }
        let start = end
            .start
            .checked_sub(length)
            .map_err(|error| invalid!("{error}"))?;
        Ok(Civil {
            start,
            precision: Precision::Instant,
            zone: end.zone,
        })
    }

    pub fn offset(&self, time: DateTime) -> AmbiguousOffset {
        self.zone.to_ambiguous_timestamp(time).offset()
    }

    /// Whether a row lies in the hour that spring skips, or past the end of its day.
    pub fn is_skipped(&self, row: usize) -> bool {
        let Ok(civil) = self.start(row) else {
            return false;
        };
        if let Some(intervals) = self.helpers.intervals.filter(|it| !it.are_within_hours) {
            let cell = self.sheet.cell(intervals.column, row);
            return (civil.in_zone(&self.zone)).is_ok_and(|day| intervals.is_beyond(&cell, day));
        }
        civil.zone.is_none()
            && civil.precision == Precision::Instant
            && matches!(self.offset(civil.start), AmbiguousOffset::Gap { .. })
    }

    /// Whether a row lies in summer time beyond doubt.
    fn is_summer(&self, row: usize) -> bool {
        let Ok(civil) = self.start(row) else {
            return false;
        };
        let placed = self.zone.to_ambiguous_timestamp(civil.start).unambiguous();
        placed.is_ok_and(|instant| self.zone.to_offset_info(instant).dst().is_dst())
    }

    /// What the DST column says in a row, in lower case.
    pub fn dst_flag(&self, row: usize) -> Option<String> {
        let at = self.helpers.dst_flags?;
        Some(self.sheet.cell(at, row).to_lowercase())
    }

    /// What the DST column says in summer, if a row shows it.
    pub fn summer_flag(&self) -> Option<String> {
        self.helpers.dst_flags?;
        let row = (0..self.sheet.rows()).find(|row| self.is_summer(*row))?;
        self.dst_flag(row)
    }

    pub fn is_newest_first(&self) -> bool {
        *self
            .is_newest_first
            .get_or_init(|| self.falls_more_often_than_it_rises())
    }

    fn falls_more_often_than_it_rises(&self) -> bool {
        let readable = (0..self.sheet.rows()).filter_map(|row| self.start(row).ok());
        let times: Vec<DateTime> = readable.map(|civil| civil.start).collect();
        let falls = times.windows(2).filter(|pair| pair[1] < pair[0]).count();
        let rises = times.windows(2).filter(|pair| pair[1] > pair[0]).count();
        falls > rises
    }
}
