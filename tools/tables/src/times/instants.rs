//! The instants of times that are no valid times: as_of, and plain values.

use arrow_array::TimestampNanosecondArray;
use jiff::tz::TimeZone;
use vintagedb::Result;
use vintagedb::internals::{Civil, Precision};

use super::Purpose;
use super::written::missing;
use crate::{Reading, Sheet};

/// A clock time, with its zone if it states one.
pub type TimeOfDay = (jiff::civil::Time, Option<TimeZone>);

/// What a column's times stand for, where they are not valid times.
#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    /// When rows became known. A date alone takes this time of day, if there is one.
    AsOf(Option<&'a TimeOfDay>),
    /// Plain values, which may be missing.
    Value,
}

pub struct Times {
    pub array: TimestampNanosecondArray,
    /// Whether any was a date without a time of day.
    pub has_days: bool,
}

/// The instant of one time.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub nanos: i64,
    /// Whether it was a date without a time of day.
    pub is_day: bool,
}

impl Meaning<'_> {
    fn purpose(self) -> Purpose {
        match self {
            Self::AsOf(_) => Purpose::AsOf,
            Self::Value => Purpose::Value,
        }
    }

    /// Places one time, whose zone is `zone` unless it states its own.
    pub(crate) fn place(self, mut civil: Civil, zone: &TimeZone) -> Result<Placed> {
        if let Self::AsOf(Some((time, its_zone))) = self
            && civil.precision == Precision::Day
        {
            civil = Civil {
                start: civil.start.date().to_datetime(*time),
                precision: Precision::Instant,
                zone: its_zone.clone().or(civil.zone),
            };
        }
        let period = civil.in_zone(zone)?;
        let instant = match self {
            Self::AsOf(_) => period.as_of(),
            Self::Value => period.start(),
        };
        Ok(Placed {
            nanos: instant.nanos(),
            is_day: civil.precision == Precision::Day,
        })
    }
}

/// Places the times of one column. A run of equal times is placed once.
struct Placer<'a> {
    meaning: Meaning<'a>,
    zone: TimeZone,
    last_written: Option<Civil>,
    last_nanos: i64,
    has_days: bool,
}

impl Placer<'_> {
    fn nanos(&mut self, written: Option<Civil>) -> Result<Option<i64>> {
        let Some(civil) = written else {
            return match self.meaning {
                Meaning::AsOf(_) => Err(missing()),
                Meaning::Value => Ok(None),
            };
        };
        if self.last_written.as_ref() != Some(&civil) {
            let placed = self.meaning.place(civil.clone(), &self.zone)?;
            self.has_days |= placed.is_day;
            self.last_written = Some(civil);
            self.last_nanos = placed.nanos;
        }
        Ok(Some(self.last_nanos))
    }
}

impl Reading {
    /// The instants of a column that does not hold the valid times.
    pub fn times(&self, sheet: &Sheet, at: usize, meaning: Meaning) -> Result<Times> {
        let written = self.written(sheet, at, meaning.purpose())?;
        let zone = self.zone_of(sheet, at)?;
        let mut placer = Placer {
            meaning,
            zone,
            last_written: None,
            last_nanos: 0,
            has_days: false,
        };
        let mut instants = TimestampNanosecondArray::builder(sheet.rows());
        for row in 0..sheet.rows() {
            let blame = |error| sheet.blame_cell(at, row, error);
            let civil = written(row).map_err(blame)?;
            instants.append_option(placer.nanos(civil).map_err(blame)?);
        }
        Ok(Times {
            array: instants.finish().with_timezone("UTC"),
            has_days: placer.has_days,
        })
    }
}
