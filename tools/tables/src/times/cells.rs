//! The times in a column of text, or of numbers.

use std::cell::Cell;

use arrow_array::{Array, LargeStringArray};
use vintagedb::internals::Civil;
use vintagedb::{Error, Result};

use super::Purpose;
use super::date_format::{DateFormat, Stamp};
use super::spelling::{self, Order};
use crate::numbers;
use crate::{Reading, Sheet};

impl Reading {
    pub(crate) fn stated_format(&self) -> Option<DateFormat<'_>> {
        self.date_format.as_deref().map(DateFormat)
    }

    /// The time in a cell that fits `--date-format`.
    pub(crate) fn formatted(&self, cell: &str) -> Option<Stamp> {
        self.stated_format()?.parse(numbers::as_written(cell)).ok()
    }

    /// The time in a cell that fits no `--date-format`. Beside one, only ISO is read: a stated
    /// order is not guessed again.
    pub(crate) fn unformatted(&self, cell: &str, order: Order) -> Option<Civil> {
        match self.stated_format() {
            Some(format) => format.iso_instead(cell),
            None => spelling::parse(cell, order),
        }
    }

    pub(crate) fn could_be_time(&self, cell: &str) -> bool {
        self.formatted(cell).is_some() || spelling::could_be_time(cell)
    }
}

fn not_a_time(cell: &str, reading: &Reading) -> Error {
    let advice = if reading.epoch.is_some() {
        "correct it"
    } else if numbers::could_be_number(cell) {
        "if it counts from 1970 or is a spreadsheet's day, give --epoch with its unit or excel, \
         or else its layout with --date-format"
    } else {
        "correct it, or give its layout with --date-format; if the line is a footer, remove it"
    };
    invalid!("{:?} is not a time; {advice}", numbers::as_written(cell))
}

pub(super) struct TimeTexts<'a> {
    reading: &'a Reading,
    sheet: &'a Sheet,
    at: usize,
    texts: LargeStringArray,
    purpose: Purpose,
    order: Order,
    has_warned: Cell<bool>,
}

impl<'a> TimeTexts<'a> {
    /// Refuses a column whose cells can be read in two ways.
    pub fn new(
        reading: &'a Reading,
        sheet: &'a Sheet,
        at: usize,
        texts: LargeStringArray,
        purpose: Purpose,
    ) -> Result<Self> {
        let column = &sheet.columns[at];
        let evidence = &column.evidence.times;
        if evidence.order.is_none()
            && let Some(question) = &evidence.open_order
        {
            return Err(question.clone());
        }
        let are_months = evidence
            .numbered
            .check_months(&column.name, reading.date_format.as_deref());
        are_months.map_err(|question| sheet.blame(None, question))?;
        Ok(Self {
            reading,
            sheet,
            at,
            texts,
            purpose,
            order: evidence.order.unwrap_or(Order::DayFirst),
            has_warned: Cell::new(false),
        })
    }

    /// A row's time, or `None` where it is missing.
    pub fn get(&self, row: usize) -> Result<Option<Civil>> {
        let mut cell = self.texts.value(row);
        if self.texts.is_null(row) || self.reading.is_missing(cell) {
            return Ok(None);
        }
        if !self.sheet.columns[self.at].evidence.times.has_undashed {
            cell = spelling::interval_start(cell).unwrap_or(cell);
        }
        if let Some(counted) = self.since_epoch(cell)? {
            return Ok(Some(counted));
        }
        let civil = match self.reading.stated_format() {
            Some(format) => self.formatted(format, cell, row)?,
            None => {
                spelling::parse(cell, self.order).ok_or_else(|| not_a_time(cell, self.reading))?
            }
        };
        Ok(Some(civil))
    }

    /// The time of a cell that is a count, or `None` for any other cell.
    fn since_epoch(&self, cell: &str) -> Result<Option<Civil>> {
        let Some(epoch) = self.reading.epoch else {
            return Ok(None);
        };
        if self.purpose == Purpose::Value {
            return Ok(None);
        }
        // Beside epoch numbers, 20240105 is still a date, and not a moment of 1970.
        if cell.len() == 8 && Civil::recognise(cell).is_some() {
            return Ok(None);
        }
        epoch.time(cell).transpose()
    }

    fn formatted(&self, format: DateFormat, cell: &str, row: usize) -> Result<Civil> {
        let cell = numbers::as_written(cell);
        let cause = match format.parse(cell) {
            Ok(stamp) if self.purpose == Purpose::AsOf => return Ok(stamp.into_as_of()),
            Ok(stamp) => return Ok(stamp.civil),
            Err(cause) => cause,
        };
        let misfit = || {
            format!(
                "{cell:?} does not fit --date-format {:?} ({cause})",
                format.0
            )
        };
        let Some(civil) = format.iso_instead(cell) else {
            return Err(invalid!("{}; correct the one or the other", misfit()));
        };
        if !self.has_warned.get() {
            self.warn_of_iso(&misfit(), &civil, row);
        }
        Ok(civil)
    }

    fn warn_of_iso(&self, misfit: &str, civil: &Civil, row: usize) {
        let warning = invalid!(
            "{misfit}; ISO times and a workbook's date cells are read as they stand, \
             this one as {}",
            civil.start
        );
        let topic = format!("the format of column {}", self.sheet.columns[self.at].name);
        self.reading
            .warnings
            .add(topic, self.sheet.blame_cell(self.at, row, warning));
        self.has_warned.set(true);
    }
}
