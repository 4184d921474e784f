//! Reading the contracts of a curve, which may lie in several libraries.

use arrow_array::RecordBatch;

use super::reading::Reading;
use super::scan::{Asked, Scan};
use super::symbols::Series;
use crate::schema::{Instrument, Vantage};
use crate::series::options::ReadOptions;
use crate::storage::State;
use crate::{ErrorKind, Result};

/// Every contract of a curve, in contract order, with a `symbol` column. Contracts that were not
/// yet known are left out.
pub(crate) fn read_curve(
    state: &State,
    commodity: &str,
    options: &ReadOptions,
    vantage: Vantage,
) -> Result<RecordBatch> {
    let reading = Reading::new(state, options, vantage)?;
    reading.long_frame(&contracts(reading, commodity)?)
}

/// The same as a scan.
pub(crate) fn scan_curve(
    state: &State,
    commodity: &str,
    options: &ReadOptions,
    vantage: Vantage,
) -> Result<Scan> {
    let reading = Reading::new(state, options, vantage)?;
    Scan::new(reading, contracts(reading, commodity)?, Asked::Known, true)
}

fn contracts(reading: Reading, commodity: &str) -> Result<Vec<Series>> {
    let at = reading.selection.at;
    let mut series = Vec::new();
    for contract in reading.reader.catalog().curve(commodity, at)? {
        // Discarded history must not pass for a contract that was not yet known.
        reading
            .reader
            .check_symbol_kept(&contract.library, &contract.symbol, at)?;
        match find_contract(reading, &contract) {
            Ok(found) => series.push(found),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    Ok(series)
}

fn find_contract(reading: Reading, contract: &Instrument) -> Result<Series> {
    let catalog = reading.reader.catalog();
    let library = catalog.series_library(&contract.library, reading.selection.at)?;
    reading.series(&library, &contract.symbol)
}
