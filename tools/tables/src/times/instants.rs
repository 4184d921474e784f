//! The instants of times that are no valid times: as_of, and plain values.

use arrow_array::TimestampNanosecondArray;
use jiff::tz::TimeZone;
use vintagedb::internals::{self, Civil, Precision};
use vintagedb::{Period, Result};

use super::Purpose;
use super::beside::Beside;
use super::written::missing;
use crate::reading::zone_or_utc;
use crate::{Reading, Sheet};

/// A clock time, with its zone if it states one.
pub type TimeOfDay = (jiff::civil::Time, Option<TimeZone>);

/// A clock time, and after a space its zone if it has one.
pub fn time_of_day(text: &str) -> Result<TimeOfDay> {
    let words = text.trim().split_once(' ');
    let clock = words.map_or(text, |(clock, _)| clock);
    // The zeros let "8:30" pass.
    let Ok(time) = format!("{clock:0>5}").parse() else {
        return Err(invalid!("write it like \"08:30 America/New_York\""));
    };
    let zone = match words {
        Some((_, zone)) => Some(internals::zone(zone.trim())?),
        None => None,
    };
    Ok((time, zone))
}

/// An as_of at a time of day, if it is a date alone. Unless that states a zone, it is in `zone`.
pub fn date_at_time_of_day(
    as_of: &str,
    time: &TimeOfDay,
    zone: Option<&str>,
) -> Result<Option<Period>> {
    let date = Civil::recognise(as_of).filter(|it| it.precision == Precision::Day);
    let placed = |date| at_time_of_day(date, time).in_zone(&zone_or_utc(zone)?);
    date.map(placed).transpose()
}

fn at_time_of_day(date: Civil, (time, zone): &TimeOfDay) -> Civil {
    Civil {
        start: date.start.date().to_datetime(*time),
        precision: Precision::Instant,
        zone: zone.clone().or(date.zone),
    }
}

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
        if let Self::AsOf(Some(time)) = self
            && civil.precision == Precision::Day
        {
            civil = at_time_of_day(civil, time);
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
        let may_change = matches!(meaning, Meaning::Value) && zone.to_fixed_offset().is_err();
        let valid_times = sheet.valid_times.as_ref().filter(|_| may_change);
        let mut beside = valid_times
            .map(|it| Beside::new(it.values(), zone.clone(), |row| written(row).ok()?));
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
            let mut civil = written(row).map_err(blame)?;
            if let (Some(beside), Some(civil)) = (&mut beside, &mut civil) {
                beside.settle(row, civil);
            }
            instants.append_option(placer.nanos(civil).map_err(blame)?);
        }
        if let Some(row) = beside.and_then(|it| it.guessed) {
            let guess = invalid!(
                "the clock shows {:?} twice, and it is read as the likelier by its row's valid \
                 time; add its offset if that matters",
                sheet.cell(at, row)
            );
            let topic = format!("the repeated hour in column {}", sheet.columns[at].name);
            self.warnings.add(topic, sheet.blame_cell(at, row, guess));
        }
        Ok(Times {
            array: instants.finish().with_timezone("UTC"),
            has_days: placer.has_days,
        })
    }
}
