//! Showing a time axis in another zone, or as a wall clock without one.

use std::sync::Arc;

use arrow_array::ArrayRef;
use vintagedb_format::{ColumnType, Field};

use super::labels::{time_array, time_labels, zone};
use crate::time::civil;
use crate::{Result, Time};

/// Gives a time axis the zone of this name. Its instants stay as they are.
pub(super) fn set_zone(axis: &mut Field, name: &str) -> Result<()> {
    let ColumnType::Timestamp(unit, _) = axis.ty else {
        return Err(invalid!("axis {:?} holds integers, which have no zone; leave out tz", axis.name));
    };
    // Other programs know a zone only by its proper spelling.
    let name = civil::zone(name)?.iana_name().unwrap_or(name).into();
    axis.ty = ColumnType::Timestamp(unit, Some(name));
    Ok(())
}

/// The same instants, in the zone of this name.
pub(super) fn in_zone(labels: &ArrayRef, axis: &str, name: &str) -> Result<ArrayRef> {
    let (ty, times) = time_labels(labels, axis)?;
    let mut axis = Field { name: axis.into(), ty };
    set_zone(&mut axis, name)?;
    time_array(&axis, &times, 0..times.len())
}

/// What a clock in the labels' own zone shows at each, without the zone. The hour that autumn repeats comes twice.
pub(super) fn zoneless(labels: &ArrayRef, axis: &str) -> Result<ArrayRef> {
    let (ty, times) = time_labels(labels, axis)?;
    let ColumnType::Timestamp(unit, Some(_)) = ty else { return Ok(Arc::clone(labels)) };
    let zone = zone(&Field { name: axis.into(), ty })?;
    let reading = |nanos: &i64| {
        let offset = zone.to_offset(Time::from_nanos(*nanos).timestamp());
        let reading = Time::checked(i128::from(*nanos) + i128::from(offset.seconds()) * 1_000_000_000)?;
        Ok(reading.nanos())
    };
    let readings = times.iter().map(reading).collect::<Result<Vec<_>>>()?;
    let axis = Field { name: axis.into(), ty: ColumnType::Timestamp(unit, None) };
    time_array(&axis, &readings, 0..readings.len())
}

/// Refuses clock readings that a panel cannot store, because the clocks went back between them.
pub(super) fn check_rising(readings: &ArrayRef, axis: &str) -> Result<()> {
    let (_, readings) = time_labels(readings, axis)?;
    let Some(pair) = readings.windows(2).find(|pair| pair[0] >= pair[1]) else { return Ok(()) };
    let repeated = jiff::tz::TimeZone::UTC.to_datetime(Time::from_nanos(pair[1]).timestamp());
    Err(invalid!(
        "the clocks go back, so {repeated} would come twice on a zoneless axis; keep the zone here, and read the panel zoneless"
    ))
}
