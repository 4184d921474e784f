//! What changed between two as_of.

use arrow_array::{RecordBatch, UInt64Array};
use vintagedb_format::Column;

use super::Question;
use crate::columns::{Table, to_arrow};
use crate::series::frame::{VALID_TIME, union};
use crate::series::read::Selection;
use crate::series::result_fields::Showing;
use crate::series::{Library, Place, ReadOptions};
use crate::{Result, Time};

impl Library {
    /// The rows that differ between the series as known at `since` and at the options' as_of: `valid_time`,
    /// `change` (`added`, `revised` or `removed`), and each column as `NAME_old` and `NAME_new`.
    pub fn diff(&self, symbol: &str, since: Time, options: &ReadOptions) -> Result<RecordBatch> {
        if let Some(as_of) = options.as_of.filter(|as_of| *as_of < since) {
            return Err(invalid!("the first as_of, {since}, is after the second, {as_of}; swap the two"));
        }
        if options.ahead.is_some() {
            return Err(invalid!("`ahead` does not apply to this read; leave it out"));
        }
        self.read(options, |view, library, selection| {
            let series = view.series(library, Some(&[symbol]), selection)?;
            let fields = view.result_fields(&series, selection, Showing::Ever, options.columns.as_deref())?;
            let side = |before| {
                let selected = view.select_series(&series[0], &Selection { before, ..*selection }, Question::Last)?;
                Ok::<_, crate::Error>((
                    selected.times()?,
                    fields.iter().map(|field| selected.column(field)).collect::<Result<Vec<Column>>>()?,
                ))
            };
            let ((old_times, old), (new_times, new)) = (side(Place::after(since.nanos()))?, side(selection.before)?);
            let mut lines = Vec::new();
            for time in union(&[&old_times, &new_times]) {
                let rows = [&old_times, &new_times].map(|times| times.binary_search(&time).ok());
                let change = match rows {
                    [Some(was), Some(is)] if old.iter().zip(&new).all(|(old, new)| old.same(was, new, is)) => continue,
                    [Some(_), Some(_)] => "revised",
                    [None, _] => "added",
                    [_, None] => "removed",
                };
                lines.push((time, change, rows));
            }
            let mut table = Table::default()
                .times(VALID_TIME, lines.iter().map(|line| line.0))
                .texts("change", lines.iter().map(|line| line.1));
            for (at, field) in fields.iter().enumerate() {
                for (side, (ending, columns)) in [("old", &old), ("new", &new)].into_iter().enumerate() {
                    let rows: UInt64Array = lines.iter().map(|line| line.2[side].map(|row| row as u64)).collect();
                    table = table.with(
                        &format!("{}_{ending}", field.name),
                        arrow_select::take::take(&to_arrow(&columns[at])?, &rows, None)?,
                    );
                }
            }
            table.finish()
        })
    }
}
