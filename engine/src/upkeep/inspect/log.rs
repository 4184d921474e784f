//! The log, record by record.

use arrow_array::RecordBatch;
use vintagedb_format::Run;
use vintagedb_format::log::{Data, PanelChange, PanelEdit, Record, Rows, Vintage};

use crate::catalog::describe;
use crate::columns::Table;
use crate::log::{Commit, Head, Log, Next};
use crate::{Error, Mode, Result, Time};

#[derive(Default)]
struct Line {
    commit: u64,
    committed_at: Option<i64>,
    position: u64,
    record: &'static str,
    /// The library or the panel.
    name: Option<String>,
    symbol: Option<String>,
    as_of: Option<i64>,
    detail: String,
}

pub(super) fn place(data: &Data) -> String {
    match data {
        Data::Inline(bytes) => format!("{} bytes inline", bytes.len()),
        Data::Blob { position, len } => format!("{len} bytes at log position {position}"),
    }
}

fn describe_vintage(vintage: &Vintage) -> String {
    let columns: Vec<String> =
        vintage.columns.iter().map(|column| format!("{}: {}", column.field.name, column.field.ty)).collect();
    let mut detail = format!(
        "version {}, fetched {}, columns [{}]",
        vintage.version,
        Time::from_nanos(vintage.fetched_at),
        columns.join(", ")
    );
    detail.extend(vintage.reconstructed.then_some(", reconstructed"));
    detail
        .extend([&vintage.source, &vintage.source_url].into_iter().flatten().map(|source| format!(", from {source}")));
    detail
}

fn describe_rows(log: &Log, rows: Rows, committed: u64) -> Result<String> {
    let restated = rows.restated.count();
    let Some(data) = rows.changed else { return Ok(format!("{restated} restated")) };
    let place = place(&data);
    let run = Run::parse(log.bytes(data, committed)?)?;
    Ok(format!("{} changed, {} removed, {restated} restated; {place}", run.rows(), run.removed_count()))
}

fn describe_change(change: &PanelChange) -> String {
    let describe = |edit: &PanelEdit| match edit {
        PanelEdit::Reset { time, symbol, grid } => {
            format!("reset to {} x {} on a grid of {} x {}", time.name, symbol.name, grid.0, grid.1)
        }
        PanelEdit::AddTimes(times) => format!("add {} times", times.count()),
        PanelEdit::AddSymbols(labels) => format!("add {} symbols", labels.count()),
        PanelEdit::OrderSymbols(_) => "reorder the symbols".into(),
        PanelEdit::KeepTimes(count) => format!("keep {count} times"),
        PanelEdit::KeepSymbols(count) => format!("keep {count} symbols"),
        PanelEdit::AddVariable(spec) => format!("add {}: {}", spec.field.name, spec.field.ty),
        PanelEdit::Fill { variable, from_slot, .. } => format!("fill variable {variable} from symbol slot {from_slot}"),
        PanelEdit::Attributes { owner, .. } => format!("set the attributes of {owner:?}"),
    };
    [change.operation.clone()].into_iter().chain(change.edits.iter().map(describe)).collect::<Vec<_>>().join(", ")
}

fn add_commit(log: &Log, commit: &Commit, lines: &mut Vec<Line>) -> Result<()> {
    commit.for_each_record(|position, record| {
        let line = |record, detail| Line {
            commit: commit.head.commit,
            committed_at: Some(commit.committed_at),
            position,
            record,
            detail,
            ..Line::default()
        };
        let line = match record {
            Record::Library { name, mode } => {
                Line { name: Some(name), ..line("library", format!("{} mode", Mode::from(mode))) }
            }
            Record::Vintage(vintage) => {
                let line = line("vintage", describe_vintage(&vintage));
                Line { name: Some(vintage.library), symbol: Some(vintage.symbol), as_of: Some(vintage.as_of), ..line }
            }
            Record::Rows(rows) => {
                let (name, symbol, as_of) =
                    lines.last().map(|last| (last.name.clone(), last.symbol.clone(), last.as_of)).unwrap_or_default();
                Line { name, symbol, as_of, ..line("rows", describe_rows(log, rows, commit.head.end)?) }
            }
            Record::Panel(change) => {
                let line = line("panel", describe_change(&change));
                Line { name: Some(change.name), as_of: Some(change.as_of), ..line }
            }
            Record::Cells(cells) => {
                let (name, as_of) = lines.last().map(|last| (last.name.clone(), last.as_of)).unwrap_or_default();
                let (rows, columns, place) = (cells.rows.count(), cells.columns.count(), super::chunks::place(&cells));
                Line {
                    name,
                    as_of,
                    ..line("cells", format!("variable {}, {rows} x {columns}; {place}", cells.variable))
                }
            }
            Record::Pin { name, commit } => Line {
                name: Some(name),
                ..line("pin", commit.map_or("removed".into(), |commit| format!("commit {commit}")))
            },
            Record::Symbology { toml } => line("symbology", format!("{} bytes", toml.len())),
            Record::Drop(target) => line("drop", describe(&target)),
            Record::Discarded { target, from, to } => {
                line("discarded", format!("{}, from commit {from} until {to}", describe(&target)))
            }
            Record::Revert { commit } => line("revert", format!("commit {commit}")),
        };
        lines.push(line);
        Ok(())
    })
}

pub(super) fn dump(log: &Log) -> Result<(RecordBatch, Option<Error>)> {
    let (mut lines, mut head) = (Vec::new(), Head::EMPTY);
    let damage = loop {
        match log.next(&head, 0) {
            Ok(Next::Commit(commit)) => match add_commit(log, &commit, &mut lines) {
                Ok(()) => head = commit.head,
                Err(error) => break Some(error),
            },
            Ok(Next::Unfinished(tail)) => {
                let detail = format!("{} bytes: {}", tail.end - tail.start, tail.flaw);
                lines.push(Line {
                    commit: head.commit + 1,
                    position: tail.start,
                    record: "unfinished",
                    detail,
                    ..Line::default()
                });
                break None;
            }
            Ok(Next::End) => break None,
            Err(error) => break Some(error),
        }
    };
    let table = Table::default()
        .numbers("commit", lines.iter().map(|line| line.commit))
        .times("committed_at", lines.iter().map(|line| line.committed_at))
        .numbers("position", lines.iter().map(|line| line.position))
        .texts("record", lines.iter().map(|line| line.record))
        .optional_texts("name", lines.iter().map(|line| line.name.as_ref()))
        .optional_texts("symbol", lines.iter().map(|line| line.symbol.as_ref()))
        .times("as_of", lines.iter().map(|line| line.as_of))
        .texts("detail", lines.iter().map(|line| &line.detail));
    Ok((table.finish()?, damage))
}
