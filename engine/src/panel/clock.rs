//! Showing a time axis in another zone, or as a wall clock without one.

use std::sync::Arc;

use arrow_array::ArrayRef;
use jiff::tz::TimeZone;
use vintagedb_format::{ColumnType, Field};

use super::labels::{AxisLabels, time_array, time_labels};
use crate::columns::zone_of;
use crate::time::civil;
use crate::{Result, Time};

/// Gives a time axis the zone of this name. Its instants stay as they are.
pub(super) fn set_zone(axis: &mut Field, name: &str) -> Result<()> {
    let (unit, has_zone) = match &axis.ty {
        ColumnType::Timestamp(unit, zone) => (*unit, zone.is_some()),
        _ => {
            return Err(invalid!(
                "axis {:?} holds integers, which have no zone; leave out tz",
                axis.name
            ));
        }
    };
    if !has_zone {
        return Err(invalid!(
            "axis {:?} has no zone, so its labels are not instants that tz could convert; leave \
             out tz, or write the panel with times that have a zone",
            axis.name
        ));
    }
    // Other programs know a zone only by its proper spelling.
    let name = civil::zone(name)?.iana_name().unwrap_or(name).into();
    axis.ty = ColumnType::Timestamp(unit, Some(name));
    Ok(())
}

/// The same instants, in the zone of this name.
pub(super) fn in_zone(array: &ArrayRef, axis: &str, name: &str) -> Result<ArrayRef> {
    let AxisLabels { mut field, labels } = time_labels(array, axis)?;
    set_zone(&mut field, name)?;
    time_array(&field, &labels, true)
}

/// What a clock in the labels' own zone shows at each, without the zone. The hour that autumn
/// repeats comes twice.
pub(super) fn zoneless(array: &ArrayRef, axis: &str) -> Result<ArrayRef> {
    let AxisLabels { mut field, labels } = time_labels(array, axis)?;
    let ColumnType::Timestamp(unit, Some(_)) = field.ty else {
        return Ok(Arc::clone(array));
    };
    let zone = zone_of(&field.ty)?;
    let mut readings = Vec::with_capacity(labels.len());
    for nanos in labels {
        readings.push(Time::checked(reading(&zone, nanos))?.nanos());
    }
    field.ty = ColumnType::Timestamp(unit, None);
    time_array(&field, &readings, true)
}

/// What a clock in a zone shows at an instant, in nanoseconds from when it showed 1970.
pub(super) fn reading(zone: &TimeZone, nanos: i64) -> i128 {
    let offset = zone.to_offset(Time::from_nanos(nanos).timestamp());
    i128::from(nanos) + i128::from(offset.seconds()) * 1_000_000_000
}

/// Refuses clock readings that a panel cannot store, because the clocks went back between them.
pub(super) fn check_rising(readings: &ArrayRef, axis: &str) -> Result<()> {
    let readings = time_labels(readings, axis)?.labels;
    let Some(pair) = readings.windows(2).find(|pair| pair[0] >= pair[1]) else {
        return Ok(());
    };
    let repeated = TimeZone::UTC.to_datetime(Time::from_nanos(pair[1]).timestamp());
    Err(invalid!(
        "the clocks go back, so {repeated} would come twice on a zoneless axis; keep the zone \
         here, and read the panel zoneless"
    ))
}
