//! Taking times and values out of what a read returned.

use std::collections::BTreeSet;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_schema::Schema;
use vintagedb::internals::{Asked, Narrowing, Scan, scan_one};
use vintagedb::{Batches, Library, Mode, ReadOptions, Result};

use crate::lines::plotted;
use crate::picture::Point;

/// A column of times.
pub(super) fn nanos<'a>(frame: &'a RecordBatch, name: &str) -> Result<&'a [i64]> {
    let column = frame.column(frame.schema_ref().index_of(name)?);
    Ok(column.as_primitive::<TimestampNanosecondType>().values())
}

pub(super) fn seconds(nanos: i64) -> f64 {
    nanos.div_euclid(1000) as f64 / 1e6
}

/// The first column of numbers among those that were read.
pub(super) fn first_numeric(library: &Library, schema: &Schema, symbol: &str) -> Result<String> {
    // The values lie between the keys and the provenance, which starts with as_of.
    let fields = schema
        .fields()
        .iter()
        .skip_while(|field| field.name() == "valid_time" || library.keys().contains(field.name()));
    let values = fields.take_while(|field| field.name() != "as_of");
    if let Some(field) = values.clone().find(|field| field.data_type().is_numeric()) {
        return Ok(field.name().clone());
    }
    let names: Vec<&String> = values.map(|field| field.name()).collect();
    Err(invalid!(
        "none of the columns {names:?} of {symbol:?} holds numbers; choose one that does"
    ))
}

/// A column's values by a column of times. Where there is no finite number, the value is NaN.
pub(super) fn points(frame: &RecordBatch, times: &str, column: &str) -> Result<Vec<Point>> {
    let column = frame.column(frame.schema_ref().index_of(column)?);
    let point = |(time, y): (&i64, f64)| Point {
        x: seconds(*time),
        y,
    };
    Ok(nanos(frame, times)?
        .iter()
        .zip(plotted(column)?)
        .map(point)
        .collect())
}

/// Some columns of a scan, a batch at a time.
pub(super) fn only<'a>(scan: &Scan, names: impl IntoIterator<Item = &'a str>) -> Result<Batches> {
    scan.narrowed(&Narrowing {
        columns: Some(names.into_iter().map(Into::into).collect()),
        ..Narrowing::default()
    })
}

/// The as_of of the vintages that changed the chosen rows. Only a history tells those of a range,
/// and those of bars.
pub(super) fn vintages(library: &Library, symbol: &str, options: &ReadOptions) -> Result<Vec<i64>> {
    let has_range = options.start.is_some() || options.end.is_some();
    let mut listing = options.clone().columns([""; 0]);
    listing.ahead = None;
    let mut as_ofs = BTreeSet::<i64>::new();
    if has_range || library.mode() == Mode::Degenerate {
        for batch in scan_one(library, symbol, Asked::History, &listing)?.trickle()? {
            let batch = batch?;
            let alike = nanos(&batch, "as_of")?.chunk_by(PartialEq::eq);
            as_ofs.extend(alike.map(|alike| alike[0]));
        }
    } else {
        as_ofs.extend(nanos(&library.vintages(symbol, &listing)?, "as_of")?);
    }
    Ok(Vec::from_iter(as_ofs))
}
