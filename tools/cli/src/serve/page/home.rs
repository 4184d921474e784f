//! The first screen: what is stale, and what has changed lately.

use arrow_array::cast::AsArray;
use arrow_array::{BooleanArray, RecordBatch, UInt64Array};
use arrow_schema::DataType;
use arrow_select::take::take_record_batch;
use serde::Serialize;
use vintagedb::internals::status_and_changes;
use vintagedb::{Result, Store};

use super::address::{Address, Place};
use super::sheet::{Heading, Line, Paging, Sheet, exact, in_whole_seconds, shown};
use super::{Commit, snapshot_of};
use crate::commands::USUAL_SINCE;

const PAGE_ROWS: usize = 10;

#[derive(Serialize)]
pub struct Home {
    commit: Commit,
    stale: usize,
    status: Sheet,
    since: String,
    changes: Sheet,
}

pub fn home(store: &Store, address: &Address) -> Result<Home> {
    let since = address.since.as_deref().unwrap_or(USUAL_SINCE);
    let (commit, status, changes) = status_and_changes(store, &since.into())?;
    let times = ["last_valid_time", "last_as_of", "last_fetched_at"];
    let counts = [
        "added",
        "revised",
        "removed",
        "first_valid_time",
        "last_valid_time",
    ];
    Ok(Home {
        commit: Commit::of(&snapshot_of(store, Some(commit))?)?,
        stale: status["stale"].as_boolean().true_count(),
        status: sheet(&status, "stale", &times, address.page)?,
        since: since.into(),
        changes: sheet(&changes, "rewritten", &counts, address.changes_page)?,
    })
}

/// A page of the status or the changes, with some of its columns. The rows that have the `flag` come
/// first, and say so.
fn sheet(all: &RecordBatch, flag: &'static str, columns: &[&str], page: usize) -> Result<Sheet> {
    let paging = Paging::new(all.num_rows(), page, PAGE_ROWS);
    let order = flagged_first(all[flag].as_boolean());
    let rows = take_record_batch(all, &order.slice(paging.rows.start, paging.rows.len()))?;
    let mut lines = named_lines(&rows)?;
    for (line, is_flagged) in lines.iter_mut().zip(rows[flag].as_boolean().values()) {
        line.marks.extend(is_flagged.then_some(flag));
        line.cells.push(Some(line.marks.concat()));
    }
    let mut headings =
        Vec::from(["name", "kind", "note"].map(|name| Heading::new(name, &DataType::Utf8)));
    for name in columns {
        let column = &rows[*name];
        headings.push(Heading::new(name, column.data_type()));
        for (line, cell) in lines.iter_mut().zip(shown(column)?) {
            line.cells
                .push(Some(in_whole_seconds(&cell.unwrap_or_default())));
        }
    }
    Ok(Sheet {
        headings,
        lines,
        paging,
    })
}

fn flagged_first(flags: &BooleanArray) -> UInt64Array {
    let mut order = Vec::from_iter(0..flags.len() as u64);
    order.sort_by_key(|row| !flags.value(*row as usize));
    order.into()
}

/// For each row a line with its name, which leads to its view, and its kind.
fn named_lines(rows: &RecordBatch) -> Result<Vec<Line>> {
    let names = exact(&rows["library"])?.into_iter().flatten();
    let each = names
        .zip(exact(&rows["symbol"])?)
        .zip(exact(&rows["kind"])?);
    let line = |((name, symbol), kind): ((String, Option<String>), Option<String>)| {
        let title = symbol
            .as_ref()
            .map_or(name.clone(), |symbol| format!("{name} / {symbol}"));
        let place = match kind.as_deref() {
            Some("table") => Place::Table(name),
            Some("panel") => Place::Panel(name),
            _ => Place::Library(name),
        };
        let mut link = place.link();
        link.extend(symbol.map(|symbol| ("symbol", symbol)));
        Line {
            cells: vec![Some(title), kind],
            link,
            ..Line::default()
        }
    };
    Ok(each.map(line).collect())
}
