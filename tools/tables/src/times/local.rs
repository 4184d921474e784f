//! Valid times on a local clock: a date with an hour, periods named by their end, and the clock changes.

use std::cell::OnceCell;
use std::collections::HashSet;

use arrow_array::{Array, TimestampNanosecondArray};
use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use vintagedb::Result;
use vintagedb::internals::{Civil, Precision};

use super::{Role, Written, missing, spelling};
use crate::sheet::folded;
use crate::{Reading, Sheet};

/// What a column of hours is usually called.
const HOUR_NAMES: [&str; 8] =
    ["hour", "hr", "he", "hour_ending", "hourending", "hour_beginning", "delivery_hour", "deliveryhour"];

/// Reads the valid times of the sheets of one table, one sheet after another.
pub struct ValidTimes<'a> {
    reading: &'a Reading,
    /// Clock times near a change that a series has had an odd number of times.
    seen: HashSet<(String, DateTime)>,
    /// Whether each file is a vintage of its own, and so counts the repeated hour anew.
    pub are_files_apart: bool,
    /// What the DST column says in summer.
    summer_flag: Option<String>,
}

/// One sheet's column of valid times.
struct Clock<'a> {
    sheet: &'a Sheet,
    written: Written<'a>,
    zone: TimeZone,
    hours: Option<usize>,
    flags: Option<usize>,
    /// The length of the periods, where times name their ends.
    ending: Option<SignedDuration>,
    is_dates: bool,
    is_newest_first: OnceCell<bool>,
}

impl Clock<'_> {
    fn offset(&self, time: DateTime) -> AmbiguousOffset {
        self.zone.to_ambiguous_timestamp(time).offset()
    }

    /// Whether the times fall more often than they rise.
    fn is_newest_first(&self) -> bool {
        *self.is_newest_first.get_or_init(|| {
            let times: Vec<DateTime> =
                (0..self.sheet.rows()).filter_map(|row| Some(self.start(row).ok()?.start)).collect();
            times.windows(2).map(|pair| pair[1].cmp(&pair[0]) as i64).sum::<i64>() < 0
        })
    }

    fn flag(&self, row: usize) -> Option<String> {
        self.flags.map(|at| self.sheet.cell(at, row).to_lowercase())
    }

    /// The date with the hour of its row.
    fn with_hour(&self, date: Civil, cell: &str) -> Result<Civil> {
        let lower = cell.to_lowercase().replace('.', "");
        let word = lower
            .split(['-', '\u{2013}'])
            .next()
            .unwrap_or_default()
            .trim()
            .trim_start_matches("he")
            .trim_end_matches(['*', 'x']);
        let noon = [("am", false), ("pm", true)]
            .into_iter()
            .find_map(|(mark, is_late)| Some((word.strip_suffix(mark)?, is_late)));
        // A typed column spells the hour 1 as 1.0.
        let whole = cell.strip_suffix(".0").map(|hour| (hour, None));
        let (word, is_late) = whole.or(noon.map(|(word, is_late)| (word, Some(is_late)))).unwrap_or((word, None));
        let (time, ends_day) = spelling::clock(word.trim(), is_late).ok_or_else(|| {
            invalid!("{cell:?} is not an hour from 0 to 24 or a clock time; of a day of 25 hours, give the repeated hour twice")
        })?;
        if self.ending.is_some()
            && (lower.contains(['-', '\u{2013}']) || (!ends_day && time == jiff::civil::Time::midnight()))
        {
            return Err(invalid!(
                "{cell:?} is not the end of an hour of that date; write midnight as 24:00, or leave out --hour-ending"
            ));
        }
        if ends_day && self.ending.is_none() {
            return Err(invalid!("the hour {cell:?} suggests that hours are named by their end; give --hour-ending"));
        }
        if date.start.time() != jiff::civil::Time::midnight() || matches!(date.precision, Precision::Months(_)) {
            return Err(invalid!("--hour-column goes with dates, and this is no date alone; leave it out"));
        }
        let day = if ends_day {
            date.start.date().tomorrow().map_err(|error| invalid!("{error}"))?
        } else {
            date.start.date()
        };
        Ok(Civil { start: day.to_datetime(time), precision: Precision::Instant, zone: date.zone })
    }

    /// The clock's reading at the start of a row's period.
    fn start(&self, row: usize) -> Result<Civil> {
        let mut civil = (self.written)(row)?.ok_or_else(missing)?;
        if let Some(at) = self.hours {
            civil = self.with_hour(civil, &self.sheet.cell(at, row))?;
        }
        let Some(length) = self.ending else { return Ok(civil) };
        if self.is_dates && self.hours.is_none() {
            return Err(invalid!("--hour-ending needs the hours; name their column with --hour-column"));
        }
        if length == SignedDuration::from_hours(1) && civil.start.minute() != 0 {
            return Err(invalid!(
                "{} is not the end of an hour; give the length of the periods, as --hour-ending=15m",
                civil.start
            ));
        }
        let start = civil.start.checked_sub(length).map_err(|error| invalid!("{error}"))?;
        Ok(Civil { start, precision: Precision::Instant, zone: civil.zone })
    }
}

impl<'a> ValidTimes<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        Self { reading, seen: HashSet::new(), are_files_apart: false, summer_flag: None }
    }

    /// The columns that only help to tell the time.
    pub fn helpers(&self, sheet: &Sheet) -> Result<[Option<usize>; 2]> {
        let find = |name: &Option<String>, flag| name.as_ref().map(|name| sheet.require(name, flag)).transpose();
        Ok([find(&self.reading.hour_column, "--hour-column")?, find(&self.reading.dst_column, "--dst-column")?])
    }

    fn clock<'b>(&self, sheet: &'b Sheet, at: usize) -> Result<Clock<'b>>
    where
        'a: 'b,
    {
        let (reading, [hours, flags]) = (self.reading, self.helpers(sheet)?);
        let ending = reading
            .hour_ending
            .map(SignedDuration::try_from)
            .transpose()
            .map_err(|error| invalid!("--hour-ending: {error}"))?;
        let evidence = &sheet.columns[at].evidence;
        if ending.is_some() && (evidence.has_intervals || (evidence.is_mostly_times() && !evidence.has_undashed)) {
            return Err(sheet.complain("the times are intervals, of which the start is taken; leave out --hour-ending"));
        }
        let (written, zone) = (reading.written(sheet, at, Role::ValidTime)?, reading.zone_of(sheet, at)?);
        Ok(Clock {
            sheet,
            written,
            zone,
            hours,
            flags,
            ending,
            is_dates: sheet.holds_dates(at),
            is_newest_first: OnceCell::new(),
        })
    }

    /// The sheet without the rows that have no number and lie in the hour that spring skips. `keys` hold no values.
    pub fn without_skipped(&self, sheet: Sheet, at: usize, keys: &[usize]) -> Result<Sheet> {
        let clock = self.clock(&sheet, at)?;
        if clock.zone.to_fixed_offset().is_ok() {
            drop(clock);
            return Ok(sheet);
        }
        let is_key =
            |other: &usize| *other == at || keys.contains(other) || [clock.hours, clock.flags].contains(&Some(*other));
        let values = (0..sheet.columns.len()).filter(|other| !is_key(other)).map(|other| &sheet.columns[other]);
        let numbers = values.filter(|column| {
            if column.is_untyped { column.evidence.is_mostly_numbers() } else { column.array.data_type().is_numeric() }
        });
        let numbers: Vec<_> = numbers.map(|column| (&column.array, column.texts())).collect();
        let is_blank = |row| {
            numbers.iter().all(|(array, texts)| {
                array.is_null(row) || texts.as_ref().is_some_and(|texts| self.reading.is_missing(texts.value(row)))
            })
        };
        let is_skipped = |civil: Civil| {
            civil.zone.is_none()
                && civil.precision == Precision::Instant
                && matches!(clock.offset(civil.start), AmbiguousOffset::Gap { .. })
        };
        let kept: Vec<bool> = (0..sheet.rows())
            .map(|row| numbers.is_empty() || !is_blank(row) || !clock.start(row).is_ok_and(is_skipped))
            .collect();
        drop((clock, numbers));
        if kept.contains(&false) { sheet.filter(kept) } else { Ok(sheet) }
    }

    /// Whether a series has this clock time for the second time, or the fourth.
    fn repeats(&mut self, series: String, time: DateTime) -> bool {
        let key = (series, time);
        self.seen.remove(&key) || !self.seen.insert(key)
    }

    /// Some publishers name a period by what the clock shows at its end, so that the hour before a change has the odd name.
    fn by_end(
        &mut self,
        clock: &Clock,
        start: DateTime,
        length: SignedDuration,
        series: &dyn Fn() -> String,
    ) -> DateTime {
        let (end, hour) = (start.saturating_add(length), SignedDuration::from_hours(1));
        match (clock.offset(start), clock.offset(end)) {
            (AmbiguousOffset::Unambiguous { .. }, AmbiguousOffset::Gap { .. }) => {
                self.seen.insert((series(), start));
                start
            }
            (AmbiguousOffset::Gap { .. }, AmbiguousOffset::Unambiguous { .. })
                if !self.seen.contains(&(series(), start.saturating_sub(hour))) =>
            {
                start.saturating_sub(hour)
            }
            (AmbiguousOffset::Unambiguous { .. }, AmbiguousOffset::Fold { .. }) => {
                let later = start.saturating_add(hour);
                let is_later = if clock.is_newest_first() {
                    self.seen.contains(&(series(), later))
                } else {
                    self.repeats(series(), start)
                };
                if is_later { later } else { start }
            }
            _ => start,
        }
    }

    fn place(&mut self, clock: &Clock, row: usize, series: &dyn Fn() -> String) -> Result<Civil> {
        let mut civil = clock.start(row)?;
        if civil.zone.is_some() || civil.precision != Precision::Instant || clock.zone == TimeZone::UTC {
            return Ok(civil);
        }
        let labelled = civil.start;
        if let Some(length) = clock.ending {
            civil.start = self.by_end(clock, civil.start, length, series);
        }
        if let AmbiguousOffset::Fold { before, after } = clock.offset(civil.start) {
            let is_later = match (clock.flag(row), &self.summer_flag) {
                // Its flag tells of its end, which is the clock change itself.
                (Some(_), _) if civil.start != labelled => false,
                (Some(flag), Some(summer)) => flag != *summer,
                // Where no row shows what the flags mean, Y and N are taken as ERCOT means them, and others give way to the order.
                (Some(flag), None) if flag == "y" || flag == "n" => flag == "y",
                _ => self.repeats(series(), civil.start) != clock.is_newest_first(),
            };
            civil.zone = Some(TimeZone::fixed(if is_later { after } else { before }));
        }
        Ok(civil)
    }

    /// Refuses dates that repeat within a series beside a column of hours, of which one row a day would be kept.
    fn check_hours(
        &self,
        sheet: &Sheet,
        times: &TimestampNanosecondArray,
        series: &dyn Fn(usize) -> String,
    ) -> Result<()> {
        let is_hours = |at: &usize| {
            let cell = sheet.cell(*at, 0);
            HOUR_NAMES.contains(&&*folded(&sheet.columns[*at].name))
                || (cell.contains(':') && spelling::clock(&cell, None).is_some())
        };
        let Some(hours) = (0..sheet.columns.len()).find(is_hours) else { return Ok(()) };
        let mut seen = HashSet::new();
        match (0..sheet.rows()).find(|row| !seen.insert((series(*row), times.value(*row)))) {
            Some(row) => {
                let name = &sheet.columns[hours].name;
                Err(sheet.blame(
                    Some(row),
                    invalid!(
                        "the date repeats, and column {name:?} seems to hold its hours; name it with --hour-column"
                    ),
                ))
            }
            None => Ok(()),
        }
    }

    /// The start of each row's period. Rows with the same cells in the columns `keys` are one series,
    /// in which the second of two equal clock times in autumn is the later hour.
    pub fn read(&mut self, sheet: &Sheet, at: usize, keys: &[usize]) -> Result<TimestampNanosecondArray> {
        let clock = self.clock(sheet, at)?;
        let file = if self.are_files_apart { sheet.file() } else { "" };
        let series = |row| keys.iter().map(|key| sheet.cell(*key, row) + "\0").collect::<String>() + file;
        if clock.flags.is_some() && self.summer_flag.is_none() {
            let is_summer = |time| {
                let placed = clock.zone.to_ambiguous_timestamp(time).unambiguous();
                placed.is_ok_and(|instant| clock.zone.to_offset_info(instant).dst().is_dst())
            };
            let row = (0..sheet.rows()).find(|row| clock.start(*row).is_ok_and(|civil| is_summer(civil.start)));
            self.summer_flag = row.and_then(|row| clock.flag(row));
        }
        let (mut nanos, mut last) = (Vec::with_capacity(sheet.rows()), None::<Civil>);
        for row in 0..sheet.rows() {
            let instant =
                self.place(&clock, row, &|| series(row)).and_then(|civil| match last.as_ref() == Some(&civil) {
                    true => Ok(nanos[row - 1]),
                    false => Ok(last.insert(civil).in_zone(&clock.zone)?.start().nanos()),
                });
            nanos.push(instant.map_err(|error| sheet.blame_cell(at, row, error))?);
        }
        let times = TimestampNanosecondArray::from(nanos).with_timezone("UTC");
        if clock.is_dates && clock.hours.is_none() && !times.is_empty() {
            self.check_hours(sheet, &times, &series)?;
        }
        Ok(times)
    }
}
