//! What a column's cells show if they are times: their kinds, their zones, and the order of day
//! and month.

use jiff::tz::TimeZone;
use vintagedb::Error;
use vintagedb::internals::{Civil, Precision};

use super::Blame;
use crate::Reading;
use crate::times::numbered::NumberedPeriods;
use crate::times::spelling::{self, Order};

#[derive(Debug, Clone, Default)]
pub(crate) struct TimeEvidence {
    pub has_non_times: bool,
    pub has_instants: bool,
    /// Whether any cell names a week, a month, a quarter or a year.
    pub has_periods: bool,
    pub numbered: NumberedPeriods,
    /// Whether any cell is an interval `A - B`.
    pub has_intervals: bool,
    /// Whether any cell is not `DATE 10:00-11:00`.
    pub has_undashed: bool,
    /// Whether any time has a zone mark such as CEST.
    pub has_zone_marks: bool,
    /// What to say of the first clock time that has no zone.
    pub unzoned: Option<Error>,
    /// The order of day and month that a cell proves.
    pub order: Option<Order>,
    /// What to say if none does.
    pub open_order: Option<Error>,
}

fn is_year_first(cell: &str) -> bool {
    let start = cell.as_bytes().first_chunk::<4>();
    start.is_some_and(|year| year.iter().all(u8::is_ascii_digit))
}

/// Dots go with the day first wherever they are used.
fn has_dotted_date(cell: &str) -> bool {
    cell.split(' ')
        .next()
        .is_some_and(|date| date.contains('.'))
}

fn is_offset_from_utc(zone: &TimeZone) -> bool {
    zone.to_fixed_offset().is_ok_and(|offset| !offset.is_zero())
}

impl TimeEvidence {
    pub(super) fn observe(&mut self, cell: &str, reading: &Reading, blame: Blame) {
        let interval_start = spelling::interval_start(cell);
        self.has_intervals = self.has_intervals || cell.contains(" - ");
        self.has_undashed |= interval_start.is_none();
        let cell = interval_start.unwrap_or(cell);

        let mut civil = self.read(cell, reading);
        if self.order.is_none() && !is_year_first(cell) && reading.date_format.is_none() {
            civil = self.observe_order(cell, civil, blame);
        }
        let Some(civil) = civil else {
            self.has_non_times = true;
            return;
        };
        let is_instant = civil.precision == Precision::Instant;
        self.has_instants |= is_instant;
        self.has_periods |= matches!(civil.precision, Precision::Months(_));
        self.has_zone_marks |= civil.zone.as_ref().is_some_and(is_offset_from_utc);
        let is_unzoned = is_instant && civil.zone.is_none() && interval_start.is_none();
        if is_unzoned && self.unzoned.is_none() {
            self.unzoned = Some(blame(invalid!(
                "{cell:?} states no zone, and other rows state one; give the zone with --tz"
            )));
        }
    }

    /// The time in a cell, with the day first unless the column has shown otherwise.
    fn read(&mut self, cell: &str, reading: &Reading) -> Option<Civil> {
        if let Some(stamp) = reading.formatted(cell) {
            self.has_periods |= stamp.is_week;
            return Some(stamp.civil);
        }
        let civil = reading.unformatted(cell, self.order.unwrap_or(Order::DayFirst))?;
        if civil.precision == Precision::Months(1) {
            self.numbered.observe(cell.trim());
        }
        Some(civil)
    }

    /// Reads a cell with the month first too, and gives the reading that stands.
    fn observe_order(
        &mut self,
        cell: &str,
        day_first: Option<Civil>,
        blame: Blame,
    ) -> Option<Civil> {
        let month_first = spelling::parse(cell, Order::MonthFirst);
        match (&day_first, &month_first) {
            (Some(_), None) => self.order = Some(Order::DayFirst),
            (None, Some(_)) => self.order = Some(Order::MonthFirst),
            (Some(one), Some(other)) if one.start != other.start => {
                self.leave_order_open(cell, blame)
            }
            _ => {}
        }
        day_first.or(month_first)
    }

    fn leave_order_open(&mut self, cell: &str, blame: Blame) {
        if self.open_order.is_none() && !has_dotted_date(cell) {
            self.open_order = Some(blame(invalid!(
                "{cell:?} could be day first or month first, and no other row settles it; \
                 give --date-format, such as %d/%m/%Y or %m/%d/%Y"
            )));
        }
    }
}
