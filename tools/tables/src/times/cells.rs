//! The times in a column of text, or of numbers.

use std::cell::Cell;

use arrow_array::{Array, LargeStringArray};
use vintagedb::internals::Civil;
use vintagedb::{Error, Result};

use super::date_format::DateFormat;
use super::spelling::{self, Order};
use super::{Role, epoch_time};
use crate::numbers::{self, Mark};
use crate::{Reading, Sheet};

pub(super) struct TimeCells<'a> {
    reading: &'a Reading,
    sheet: &'a Sheet,
    at: usize,
    texts: LargeStringArray,
    role: Role,
    order: Order,
    has_warned: Cell<bool>,
}

fn not_a_time(cell: &str) -> Error {
    if numbers::could_be_number(cell) {
        return invalid!(
            "{cell:?} is not a time; if it counts from 1970, give its unit with --epoch, or else its layout with --date-format"
        );
    }
    invalid!("{cell:?} is not a time; correct it, or give its layout with --date-format")
}

impl<'a> TimeCells<'a> {
    /// Refuses a column whose cells can be read in two ways.
    pub fn new(reading: &'a Reading, sheet: &'a Sheet, at: usize, texts: LargeStringArray, role: Role) -> Result<Self> {
        let column = &sheet.columns[at];
        if let (None, Some(question)) = (column.evidence.order, &column.evidence.open_order) {
            return Err(question.clone());
        }
        column.evidence.numbered.check_months(&column.name).map_err(|question| sheet.blame(None, question))?;
        let order = column.evidence.order.unwrap_or(Order::DayFirst);
        Ok(Self { reading, sheet, at, texts, role, order, has_warned: Cell::new(false) })
    }

    /// A row's time, or `None` where it is missing.
    pub fn get(&self, row: usize) -> Result<Option<Civil>> {
        let mut cell = self.texts.value(row);
        if self.texts.is_null(row) || self.reading.is_missing(cell) {
            return Ok(None);
        }
        if !self.sheet.columns[self.at].evidence.has_undashed {
            cell = spelling::interval_start(cell).unwrap_or(cell);
        }
        let civil = match (self.since_epoch(cell), self.reading.stated_format()) {
            (Some(counted), _) => counted?,
            (None, Some(format)) => self.formatted(format, cell, row)?,
            (None, None) => spelling::parse(cell, self.order).ok_or_else(|| not_a_time(cell))?,
        };
        Ok(Some(civil))
    }

    /// The time of a cell that counts from 1970.
    fn since_epoch(&self, cell: &str) -> Option<Result<Civil>> {
        let unit = self.reading.epoch.filter(|_| self.role != Role::Value)?;
        // Beside epoch numbers, 20240105 is still a date, and not a moment of 1970.
        if cell.len() == 8 && Civil::recognise(cell).is_some() {
            return None;
        }
        Some(epoch_time(numbers::parse(cell, Mark::Point)?, unit))
    }

    fn formatted(&self, format: DateFormat, cell: &str, row: usize) -> Result<Civil> {
        let cell = numbers::as_written(cell).unwrap_or(cell);
        let cause = match format.parse(cell) {
            Ok(stamp) if self.role == Role::AsOf => return Ok(stamp.into_as_of()),
            Ok(stamp) => return Ok(stamp.civil),
            Err(cause) => cause,
        };
        let misfit = || format!("{cell:?} does not fit --date-format {:?} ({cause})", format.0);
        let Some(civil) = format.iso_instead(cell) else {
            return Err(invalid!("{}; correct the one or the other", misfit()));
        };
        if !self.has_warned.replace(true) {
            let warning = invalid!(
                "{}; ISO times and a workbook's date cells are read as they stand, this one as {}",
                misfit(),
                civil.start
            );
            let topic = format!("the format of column {}", self.sheet.columns[self.at].name);
            self.reading.warnings.add(topic, self.sheet.blame_cell(self.at, row, warning));
        }
        Ok(civil)
    }
}
