//! What the cells of a column of text show of its type, gathered piece by piece.

use vintagedb::Error;
use vintagedb::internals::{Civil, Precision};

use crate::numbers::{self, Mark, Number};
use crate::times::numbered::NumberedPeriods;
use crate::times::spelling::{self, Order};
use crate::typing::{flag, list};
use crate::{Reading, Sheet};

/// Whether a column is meant to hold numbers, or times, is judged by this many cells.
const NUMBER_SAMPLE: usize = 1000;
const TIME_SAMPLE: usize = 50;

/// What the numbers are under one decimal mark.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Range {
    pub has_fractions: bool,
    pub least: i128,
    pub most: i128,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Evidence {
    /// Cells that are not missing.
    pub filled: usize,
    like_numbers: usize,
    like_times: usize,
    pub has_non_flags: bool,
    /// The length of the lists, while every cell is a list of that length.
    pub list_len: Option<usize>,

    pub has_codes: bool,
    /// The first cell such as `12345E107`, and whether any has a sign or a decimal mark, as no code does.
    code_with_e: Option<String>,
    has_sign_or_mark: bool,
    pub ranges: [Range; 2],
    /// The decimal mark that a cell proves, and one that another column does.
    pub mark: Option<Mark>,
    pub others_mark: Option<Mark>,
    /// What to say if nothing settles the mark, where it cannot be taken for a point.
    open_mark: Option<Error>,

    /// Files with and without semicolons do not speak for each other's mark. These tell of the last of
    /// them: whether it has semicolons and a point that is taken as decimal; and of those before it,
    /// their mark, and what to say if theirs is open or another.
    has_semicolons: Option<bool>,
    has_point: bool,
    earlier_mark: Option<Mark>,
    clash: Option<Error>,

    pub has_non_times: bool,
    pub has_instants: bool,
    /// Whether any cell names a week, a month, a quarter or a year.
    pub has_periods: bool,
    pub numbered: NumberedPeriods,
    /// Whether any cell is an interval `A - B`, and whether any is not `DATE 10:00-11:00`.
    pub has_intervals: bool,
    pub has_undashed: bool,
    /// Whether any time has a zone mark such as CEST, and the first clock time that has no zone.
    pub has_marks: bool,
    pub unzoned: Option<Error>,
    /// The order of day and month that a cell proves, and what to say if none does.
    pub order: Option<Order>,
    pub open_order: Option<Error>,
}

impl Evidence {
    pub fn is_mostly_numbers(&self) -> bool {
        self.like_numbers * 2 >= self.filled.min(NUMBER_SAMPLE)
    }

    pub fn is_all_numbers(&self) -> bool {
        self.like_numbers == self.filled.min(NUMBER_SAMPLE)
    }

    /// A cell that shows the column to hold codes, though it could be read as a number with an exponent.
    pub fn code_with_e(&self) -> Option<&str> {
        self.code_with_e.as_deref().filter(|_| !self.has_sign_or_mark)
    }

    pub fn is_mostly_times(&self) -> bool {
        self.filled > 0 && self.like_times * 2 >= self.filled.min(TIME_SAMPLE)
    }

    /// The decimal mark that the column shows, or else the other columns.
    pub fn decimal_mark(&self) -> Result<Mark, Error> {
        let mark = match (self.mark.or(self.others_mark), &self.open_mark) {
            (None, Some(open)) => return Err(open.clone()),
            (mark, _) => mark.or(self.has_point.then_some(Mark::Point)),
        };
        match (&self.clash, mark.zip(self.earlier_mark)) {
            (Some(clash), _) => Err(clash.clone()),
            (_, Some((mark, earlier))) if mark != earlier => {
                Err(invalid!("the files differ in their decimal mark; import them one by one, or give --decimal"))
            }
            _ => Ok(mark.or(self.earlier_mark).unwrap_or(Mark::Point)),
        }
    }

    fn observe_number(
        &mut self,
        cell: &str,
        stated: Option<Mark>,
        has_semicolons: bool,
        blame: &dyn Fn(Error) -> Error,
    ) {
        self.has_codes |= numbers::is_code(cell);
        if !self.has_sign_or_mark {
            self.has_sign_or_mark = cell.contains(['.', ',', '+', '-']);
            if self.code_with_e.is_none() && numbers::is_code_with_e(cell) {
                self.code_with_e = Some(cell.into());
            }
        }
        if self.mark.is_some_and(|mark| self.ranges[stated.unwrap_or(mark) as usize].has_fractions) {
            return;
        }
        let point = numbers::parse(cell, Mark::Point);
        let has_mark = cell.bytes().any(|byte| matches!(byte, b'.' | b','));
        let readings = [point, if has_mark { numbers::parse(cell, Mark::Comma) } else { point }];
        for (range, number) in self.ranges.iter_mut().zip(readings) {
            match number {
                Some(Number::Integer(integer)) => {
                    (range.least, range.most) = (range.least.min(integer), range.most.max(integer))
                }
                Some(Number::Float(_)) => range.has_fractions = true,
                None => {}
            }
        }
        match readings {
            _ if !has_mark || self.mark.is_some() => {}
            [Some(_), None] => self.mark = Some(Mark::Point),
            [None, Some(_)] => self.mark = Some(Mark::Comma),
            [Some(_), Some(_)] if self.open_mark.is_none() && (has_semicolons || cell.contains(',')) => {
                let advice = "give --decimal . or --decimal ,";
                self.open_mark =
                    Some(blame(invalid!("the mark in {cell:?} could be decimal or group thousands; {advice}")));
            }
            [Some(_), Some(_)] => self.has_point = true,
            _ => {}
        }
    }

    fn observe_unformatted(&mut self, cell: &str, reading: &Reading) -> Option<Civil> {
        let civil = reading.unformatted(cell, self.order.unwrap_or(Order::DayFirst))?;
        if civil.precision == Precision::Months(1) {
            self.numbered.observe(cell.trim());
        }
        Some(civil)
    }

    fn observe_time(&mut self, cell: &str, reading: &Reading, blame: &dyn Fn(Error) -> Error) {
        let start = spelling::interval_start(cell);
        (self.has_intervals, self.has_undashed) =
            (self.has_intervals || cell.contains(" - "), self.has_undashed || start.is_none());
        let cell = start.unwrap_or(cell);
        let is_year_first = cell.as_bytes().first_chunk::<4>().is_some_and(|year| year.iter().all(u8::is_ascii_digit));
        let mut civil = match reading.formatted(cell) {
            Some(stamp) => {
                self.has_periods |= stamp.is_week;
                Some(stamp.civil)
            }
            None => self.observe_unformatted(cell, reading),
        };
        if self.order.is_none() && !is_year_first && reading.date_format.is_none() {
            match (&civil, spelling::parse(cell, Order::MonthFirst)) {
                (Some(_), None) => self.order = Some(Order::DayFirst),
                (None, Some(other)) => (self.order, civil) = (Some(Order::MonthFirst), Some(other)),
                // Dots go with the day first wherever they are used.
                (Some(one), Some(other))
                    if one.start != other.start
                        && self.open_order.is_none()
                        && !cell.split(' ').next().is_some_and(|date| date.contains('.')) =>
                {
                    self.open_order = Some(blame(invalid!(
                        "{cell:?} could be day first or month first, and no other row settles it; give --date-format, such as %d/%m/%Y or %m/%d/%Y"
                    )));
                }
                _ => {}
            }
        }
        let Some(civil) = civil else { return self.has_non_times = true };
        self.has_instants |= civil.precision == Precision::Instant;
        self.has_periods |= matches!(civil.precision, Precision::Months(_));
        self.has_marks |=
            civil.zone.as_ref().is_some_and(|zone| zone.to_fixed_offset().is_ok_and(|offset| !offset.is_zero()));
        if start.is_none() && self.unzoned.is_none() && civil.precision == Precision::Instant && civil.zone.is_none() {
            self.unzoned =
                Some(blame(invalid!("{cell:?} states no zone, and other rows state one; give the zone with --tz")));
        }
    }

    pub fn observe(&mut self, sheet: &Sheet, at: usize, reading: &Reading) {
        let Some(texts) = sheet.columns[at].texts() else { return };
        let (stated, has_semicolons) =
            (reading.stated_mark(), sheet.origins.iter().any(|origin| origin.has_semicolons));
        if self.has_semicolons.replace(has_semicolons) == Some(!has_semicolons) {
            let has_shown = self.mark.is_some() || self.has_point;
            match self.decimal_mark() {
                Ok(mark) => self.earlier_mark = has_shown.then_some(mark).or(self.earlier_mark),
                Err(error) => self.clash = Some(error),
            }
            (self.mark, self.open_mark, self.has_point) = (None, None, false);
        }
        let mut previous = None;
        for (row, cell) in texts.iter().enumerate() {
            let Some(cell) = cell.filter(|cell| !reading.is_missing(cell)) else { continue };
            self.like_numbers += usize::from(
                self.filled < NUMBER_SAMPLE && (numbers::could_be_number(cell) || numbers::is_amount(cell)),
            );
            self.like_times += usize::from(self.filled < TIME_SAMPLE && reading.could_be_time(cell));
            self.filled += 1;
            if previous.replace(cell) == Some(cell) {
                continue;
            }
            let blame = |error| sheet.blame_cell(at, row, error);
            self.has_non_flags = self.has_non_flags || flag(cell).is_none();
            if self.filled == 1 || self.list_len.is_some() {
                let len = list(cell).map(|items| items.len());
                self.list_len = len.filter(|_| self.filled == 1 || len == self.list_len);
            }
            if self.filled < NUMBER_SAMPLE || self.is_mostly_numbers() {
                self.observe_number(cell, stated, has_semicolons, &blame);
            }
            if self.filled < TIME_SAMPLE || self.is_mostly_times() {
                self.observe_time(cell, reading, &blame);
            }
        }
    }
}
