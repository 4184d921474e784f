//! Printing the report of an import.

use arrow_array::RecordBatch;
use vintagedb::internals::type_name;
use vintagedb::{LoadReceipt, Result};
use vintagedb_tables::import::{Preview, Report, TimeRange};

use crate::console::{counted, say, warn};
use crate::output::Output;

fn range_in_words(range: Option<TimeRange>) -> String {
    match range {
        Some(TimeRange { first, last }) => format!("{first} to {last}"),
        None => "none".into(),
    }
}

fn columns_in_words(rows: &RecordBatch) -> String {
    let mut columns = Vec::new();
    for field in rows.schema_ref().fields() {
        columns.push(format!(
            "{} ({})",
            field.name(),
            type_name(field.data_type())
        ));
    }
    columns.join(", ")
}

/// Shows how the files were understood.
pub fn show_files(report: &Report) -> Result<()> {
    let Some(Preview {
        file,
        format,
        time_source,
        rows,
        ..
    }) = &report.preview
    else {
        return Ok(());
    };
    if report.files > 1 {
        say(format_args!(
            "{file}: {format}; the first of {} files",
            report.files
        ));
    } else {
        say(format_args!("{file}: {format}"));
    }
    let valid_times = range_in_words(report.valid_times);
    say(format_args!("valid_time: {time_source}; {valid_times}"));
    if report.as_of.is_some() {
        say(format_args!("as_of: {}", range_in_words(report.as_of)));
    }
    let count = counted(report.rows, "row");
    say(format_args!("{count} of {}", columns_in_words(rows)));
    Output::default().write(rows)
}

pub fn warn_of_rows_not_stored(report: &Report) {
    let receipt = &report.receipt;
    if receipt.differing > 0 {
        let count = counted(receipt.differing, "vintage");
        warn(format_args!(
            "the store keeps {count} with the same as_of but different content; \
             give --force to replace what it has"
        ));
    }
    if receipt.duplicates_dropped > 0 {
        let count = counted(receipt.duplicates_dropped, "row");
        let dropped =
            format!("{count} dropped, where a later row has the same symbol, as_of and valid_time");
        match report.advice_on_dropped_rows() {
            Some(advice) => warn(format_args!("{dropped}; {advice}")),
            None => warn(dropped),
        }
    }
}

pub fn show_counts(outcome: &str, receipt: &LoadReceipt) {
    say(format_args!(
        "{outcome}: {} written, {} unchanged, {} existing, in {}; {} changed",
        counted(receipt.written, "vintage"),
        receipt.unchanged,
        receipt.existing,
        counted(receipt.symbols, "symbol"),
        counted(receipt.rows_changed, "row"),
    ));
}
