//! What a local clock shows at the start of each row's period: a date may come with an hour, and
//! a period may be named by its end.

use std::cell::OnceCell;

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};
use vintagedb::Result;
use vintagedb::internals::{Civil, Precision};

use super::written::{Written, missing};
use super::{Purpose, hours};
use crate::{Reading, Sheet};

/// The columns that only help to tell the time.
#[derive(Clone, Copy)]
pub(super) struct Helpers {
    pub hours: Option<usize>,
    pub dst_flags: Option<usize>,
}

impl Helpers {
    pub fn find(reading: &Reading, sheet: &Sheet) -> Result<Self> {
        Ok(Self {
            hours: sheet.require_if_named(reading.hour_column.as_deref(), "--hour-column")?,
            dst_flags: sheet.require_if_named(reading.dst_column.as_deref(), "--dst-column")?,
        })
    }

    pub fn columns(self) -> [Option<usize>; 2] {
        [self.hours, self.dst_flags]
    }
}

/// One sheet's column of valid times.
pub(super) struct Clock<'a> {
    sheet: &'a Sheet,
    written: Written<'a>,
    pub zone: TimeZone,
    pub helpers: Helpers,
    /// The length of the periods, where times name their ends.
    pub ending: Option<SignedDuration>,
    /// Whether the times are dates, with no column of hours to go with them.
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
            written: reading.written(sheet, at, Purpose::ValidTime)?,
            zone: reading.zone_of(sheet, at)?,
            helpers,
            ending,
            has_dates_alone: sheet.holds_dates(at) && helpers.hours.is_none(),
            is_newest_first: OnceCell::new(),
        })
    }

    /// The clock's reading at the start of a row's period.
    pub fn start(&self, row: usize) -> Result<Civil> {
        let mut civil = (self.written)(row)?.ok_or_else(missing)?;
        if let Some(at) = self.helpers.hours {
            civil = self.with_hour(civil, &self.sheet.cell(at, row))?;
        }
        match self.ending {
            Some(length) => self.start_before(civil, length),
            None => Ok(civil),
        }
    }

    /// The date with the hour of its row.
    fn with_hour(&self, date: Civil, cell: &str) -> Result<Civil> {
        let Some(hour) = hours::parse(cell) else {
            return Err(invalid!(
                "{cell:?} is not an hour from 0 to 24 or a clock time; \
                 of a day of 25 hours, give the repeated hour twice"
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
        if date.start.time() != Time::midnight() || matches!(date.precision, Precision::Months(_)) {
            return Err(invalid!(
                "--hour-column goes with dates, and this is no date alone; leave it out"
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

    /// Whether a row lies in the hour that spring skips.
    pub fn is_skipped(&self, row: usize) -> bool {
        let Ok(civil) = self.start(row) else {
            return false;
        };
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
